//! How a reply is wrapped, cut and surrounded.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    time::Duration,
};

use flate2::{
    Compression,
    read::{GzEncoder, ZlibEncoder},
};
use futures::{StreamExt, channel::mpsc::unbounded, stream};
use serde_json::{Value, json};

use super::{Cases, page, two};
use crate::fleet::{Host, Reply, Speaks, event};

#[test]
fn a_reply_is_found_however_it_is_framed() {
    let mut cases = Cases::new();
    let others = [
        r#"{"jsonrpc":"2.0","method":"notifications/message","params":{"result":{"tools":[]}}}"#,
        r#"{"jsonrpc":"2.0","id":99,"result":{"tools":[]}}"#,
        r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32700}}"#,
        "not JSON",
    ];
    let noise = format!("id: 1\ndata:\n\n: hello\n\nevent: ping\n\n{}data: @\n\n", others.map(event).concat());
    for (frame, finding) in [
        ("data:@\r\r", "2"),
        ("\u{feff}event: message\r\ndata: @\r\n\r\n", "2"),
        ("\n\nretry: soon\nunknown\ndata: @\n: between\ndata\n\n", "2"),
        ("data: [{\"method\":\"notifications/progress\"},\ndata: @]\n\n", "2"),
        (&noise, "2"),
        ("\u{feff}@", "2"),
        ("\n \n@\n", "2"),
        ("[@]", "2"),
        ("{\"method\":\"notifications/progress\"}\n@\n", "2"),
        ("data: @", "invalid_reply"),
        ("", "invalid_reply"),
    ] {
        for (kind, chunk_bytes) in [("text/event-stream", 1), ("application/json", 7), ("text/plain", usize::MAX)] {
            let frame = frame.to_owned();
            cases.listing(&format!("{frame:?} as {kind}"), finding, move |call| {
                let chunks =
                    Vec::from_iter(frame.replace('@', &two(call)).as_bytes().chunks(chunk_bytes).map(Vec::from));
                Reply::stream(stream::iter(chunks)).header("content-type", kind)
            });
        }
    }
    for (id, finding) in [("\"#\"", "2"), ("#.0", "2"), ("null", "2"), ("99", "invalid_reply")] {
        cases.listing(&format!("id {id}"), finding, move |call| {
            let id = id.replace('#', &call.message["id"].to_string());
            Reply::json(format!(r#"{{"id":{id},"result":{}}}"#, page(&["a", "b"], "")))
        });
    }
    cases.listing("stream left open", 2, |call| Reply::events(event(&two(call))).left_open());
    cases.listing("JSON left open", 2, |call| Reply::json(two(call)).left_open());
    cases.listing("stream breaks after the reply", 2, |call| Reply::events(event(&two(call))).broken());
    cases.listing("breaks in the reply", "connection_lost", |call| Reply::json(two(call)[..60].to_owned()).broken());
    cases.listing("ends in the reply", "invalid_reply", |call| Reply::json(two(call)[..60].to_owned()));
    cases.listing("Latin-1", 2, |call| Reply::json(Vec::from_iter(two(call).chars().map(|letter| letter as u8))));
    cases.check(2, "60");
}

#[test]
fn compressed_replies_are_read() {
    let mut cases = Cases::new();
    for encoding in ["gzip", "deflate", "zstd"] {
        cases.listing(encoding, 2, move |call| {
            let (text, mut packed) = (two(call), Vec::new());
            let mut encoder: Box<dyn Read> = match encoding {
                "gzip" => Box::new(GzEncoder::new(text.as_bytes(), Compression::fast())),
                "deflate" => Box::new(ZlibEncoder::new(text.as_bytes(), Compression::fast())),
                _ => Box::new(zstd::stream::read::Encoder::new(text.as_bytes(), 1).unwrap()),
            };
            encoder.read_to_end(&mut packed).unwrap();
            Reply::json(packed).header("content-encoding", encoding)
        });
    }
    cases.listing("no encoding", 2, |call| Reply::json(two(call)).header("content-encoding", "utf-8"));
    cases.listing("not gzip", "connection_lost", |call| Reply::json(two(call)).header("content-encoding", "gzip"));
    cases.check(1, "60");
}

#[test]
fn what_a_server_asks_first_is_answered() {
    let mut cases = Cases::new();
    let declined = json!({"error": {"code": -32601, "message": "Method not found"}});
    for (method, mut wanted) in [("ping", json!({"result": {}})), ("roots/list", declined)] {
        let mut held = None;
        cases.add(method, 2, Speaks::Sessions, move |call| match call.name() {
            "tools/list" => {
                let (sender, receiver) = unbounded();
                (wanted["jsonrpc"], wanted["id"]) = (json!("2.0"), call.message["id"].clone());
                let request = json!({"jsonrpc": "2.0", "id": call.message["id"], "method": method});
                sender.unbounded_send(event(&request.to_string())).unwrap();
                held = Some((sender, two(call)));
                Some(Reply::stream(receiver))
            }
            "POST" if call.message == wanted && call.header("mcp-session-id").is_some() => {
                held.take().map(|(sender, reply)| sender.unbounded_send(event(&reply)));
                Some(Reply::status(202))
            }
            _ => None,
        });
    }
    cases.check(2, "60");
}

#[test]
fn no_trickle_outlasts_the_deadline() {
    let mut cases = Cases::new();
    for drop in [": ping\n\n", " ", "data: {\"id\":\"p\",\"method\":\"ping\"}\n\n"] {
        cases.listing(drop, "timeout", move |_| {
            let tick = move |()| async move {
                tokio::time::sleep(Duration::from_millis(50)).await;
                drop
            };
            Reply::stream(stream::repeat(()).then(tick))
        });
    }
    cases.listing("silent list", "timeout", |_| Reply::silence());
    cases.add("silent", "timeout", Speaks::Json, |_| Some(Reply::silence()));
    cases.check(1, "2");
}

#[test]
fn loose_http_is_read() {
    let mut cases = Cases::new();
    let many = format!("HTTP/1.1 200 OK\r\n{}Connection: close\r\n\r\n", "Set-Cookie: a=b\r\n".repeat(300));
    for (name, head, finding) in [
        ("1.0 with no headers", "HTTP/1.0 200\n\n", "2"),
        ("hints first", "HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 201 Created\r\n\r\n", "2"),
        ("bad headers", "HTTP/1.1 200 OK\r\nA : b\r\nC: d\r\n e\r\nno colon\r\n\r\n", "2"),
        ("many headers", &many, "2"),
        ("length too short", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n", "not_mcp"),
        ("length too long", "HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n", "connection_lost"),
        ("not HTTP", "SSH-2.0-OpenSSH\r\n", "connection_lost"),
    ] {
        let (listener, head) = (TcpListener::bind((Host::unused_address(), 0)).unwrap(), head.to_owned());
        cases.fleet.list(name, &format!("http://{}/mcp", listener.local_addr().unwrap()));
        cases.expect(name, finding);
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let mut request = BufReader::new(&socket);
                let lines = request.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
                let length = lines.filter_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).last();
                let message: Value = serde_json::from_reader(request.take(length.unwrap_or(0))).unwrap_or_default();
                let result = page(&["a", "b"], r#","protocolVersion":"2025-03-26""#);
                let _ =
                    (&socket).write_all(format!(r#"{head}{{"id":{},"result":{result}}}"#, message["id"]).as_bytes());
            }
        });
    }
    cases.check(1, "60");
}
