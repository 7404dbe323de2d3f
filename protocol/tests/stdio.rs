//! Servers on pipes.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, duplex};
use tooltrail_protocol::{
    Failure, MAX_BYTES, Outcome, Reading,
    stdio::{self, Opening, Options},
};

fn quick() -> Options {
    let wait = Duration::from_millis(20);
    Options { settle: wait, settle_when_empty: wait, ..Options::default() }
}

/// Reads a server that writes whatever `answer` gives for each message, and keeps its output open.
async fn read(options: Options, mut answer: impl FnMut(&Value) -> String + Send + 'static) -> Result<Reading, Failure> {
    let ((input, requests), (output, mut replies)) = (duplex(1 << 16), duplex(1 << 16));
    tokio::spawn(async move {
        let mut lines = BufReader::new(requests).lines();
        while let Ok(Some(line)) = lines.next_line().await {
            let _ = replies.write_all(answer(&serde_json::from_str(&line).unwrap()).as_bytes()).await;
        }
    });
    stdio::read(output, input, &options).await
}

fn result(request: &Value, result: Value) -> String {
    format!("{}\n", json!({"jsonrpc": "2.0", "id": request["id"], "result": result}))
}

fn plain(request: &Value, tools: usize) -> String {
    match request["method"].as_str() {
        Some("initialize") => result(request, json!({"protocolVersion": "2025-06-18", "serverInfo": {"version": "7"}})),
        Some("tools/list") => result(request, json!({"tools": vec![json!({"name": "a"}); tools]})),
        _ => String::new(),
    }
}

fn count(reading: Result<Reading, Failure>) -> usize {
    reading.unwrap().toolset().unwrap().tools().len()
}

#[tokio::test]
async fn noise_around_a_reply_is_skipped() {
    for noise in
        ["Listening\n", "{\"id\":1,\"error\":\"a log\"}\n[1,2]\n", "\u{feff}", "Starting {server}... ", "\r\n\n"]
    {
        let marked_first = move |request: &Value| {
            let reply = plain(request, 2).replacen('{', r#"{"jsonrpc":"2.0","#, 1);
            format!("{noise}{reply}")
        };
        assert_eq!(count(read(quick(), marked_first).await), 2, "{noise:?}");
    }
}

#[tokio::test]
async fn replies_need_no_newline() {
    let framed = |request: &Value| format!("Content-Length: 1\r\n\r\n{}", plain(request, 1).trim_end());
    assert_eq!(count(read(quick(), framed).await), 1);
}

#[tokio::test]
async fn a_huge_line_is_read_up_to_the_cap() {
    assert_eq!(count(read(quick(), |request| plain(request, 20_000)).await), 20_000);
    let failure = read(quick(), |_| "x".repeat(MAX_BYTES + 1)).await.unwrap_err();
    assert_eq!(failure.outcome, Outcome::TooLarge);
}

#[tokio::test]
async fn late_tools_are_waited_for() {
    let mut listings = 0;
    let growing = move |request: &Value| {
        listings += usize::from(request["method"] == "tools/list");
        let notice = "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/tools/list_changed\"}\n";
        plain(request, listings.saturating_sub(1).min(3)) + if matches!(listings, 2 | 3) { notice } else { "" }
    };
    assert_eq!(count(read(quick(), growing).await), 3);
}

#[tokio::test]
async fn a_ping_with_our_own_id_is_answered_first() {
    let mut held = String::new();
    let pinging = move |request: &Value| match request["method"].as_str() {
        Some("notifications/initialized") => {
            "{\"jsonrpc\":\"2.0\",\"id\":null,\"error\":{\"code\":-32601}}\n".to_owned()
        }
        Some(_) => {
            held = plain(request, 1);
            format!("{}\n", json!({"jsonrpc": "2.0", "id": request["id"], "method": "ping"}))
        }
        None if request["result"] == json!({}) => held.clone(),
        None => String::new(),
    };
    assert_eq!(count(read(quick(), pinging).await), 1);
}

#[tokio::test]
async fn a_modern_server_refuses_the_handshake_and_takes_discovery() {
    let modern = |request: &Value| {
        if request["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"] != "2026-07-28" {
            let error = json!({"code": -32022, "data": {"supported": ["2026-07-28"]}});
            return format!("{}\n", json!({"jsonrpc": "2.0", "id": request["id"], "error": error}));
        }
        result(request, json!({"supportedVersions": ["2026-07-28"], "instructions": "Hello", "tools": []}))
    };
    assert!(stdio::refused_opening(&read(quick(), modern).await.unwrap_err()));
    let reading = read(Options { opening: Opening::Discover, ..quick() }, modern).await.unwrap();
    assert_eq!(reading.greeting.instructions.as_deref(), Some("Hello"));
}

#[tokio::test]
async fn silence_and_exit_differ() {
    let silent = read(Options { timeout: Duration::from_millis(50), ..quick() }, |_| String::new()).await;
    assert_eq!(silent.unwrap_err().outcome, Outcome::Timeout);
    let exited = stdio::read("Usage: server KEY".as_bytes(), tokio::io::sink(), &quick()).await;
    assert_eq!(exited.unwrap_err().outcome, Outcome::Exited);
}
