//! Sessions, streams that outlive a request, and faults that pass.

use std::collections::HashSet;

use futures::channel::mpsc::unbounded;
use serde_json::Value;

use super::{Cases, two};
use crate::fleet::{Call, Mcp, Reply, Speaks, event};

#[test]
fn a_fault_that_passes_costs_no_reading() {
    let mut cases = Cases::new();
    type Fault = fn(&Call) -> Reply;
    let faults: [(&str, Fault); 5] = [
        ("hang-up", |_| Reply::hang_up()),
        ("502", |_| Reply::status(502)),
        ("408", |_| Reply::status(408)),
        ("429", |_| Reply::status(429).header("retry-after", "0")),
        ("break", |_| Reply::json("{").broken()),
    ];
    let steps = [
        (Speaks::Sessions, "initialize"),
        (Speaks::Sessions, "tools/list"),
        (Speaks::Modern, "tools/list"),
        (Speaks::Sse, "tools/list"),
    ];
    for ((name, fault), (speaks, request)) in itertools::iproduct!(faults, steps) {
        let mut once = Some(fault);
        cases.add(&format!("{name} at {request} of {speaks:?}"), 1, speaks, move |call| {
            once.take_if(|_| call.name() == request).map(|fault| fault(call))
        });
    }
    for (name, fault) in faults {
        let mut once = Some(fault);
        cases.add(&format!("{name} at first"), 1, Speaks::Modern, move |call| once.take().map(|fault| fault(call)));
    }
    let mut once = Some(());
    cases.add("internal error", 1, Speaks::Json, move |call| {
        once.take_if(|()| call.name() == "tools/list").map(|()| Reply::json(call.error(-32603, "Busy", Value::Null)))
    });
    let mut used = HashSet::new();
    cases.add("one request a connection", 1, Speaks::Sessions, move |call| {
        (!used.insert(call.connection)).then(Reply::hang_up)
    });
    cases.check(1, "60");
}

#[test]
fn a_session_is_kept_or_started_again_once() {
    let mut cases = Cases::new();
    let mut once = Some(());
    cases.add("forgets once", 1, Speaks::Sessions, move |call| {
        once.take_if(|()| call.name() == "tools/list").map(|()| Reply::status(404))
    });
    let forgetful = cases.add("forgets always", "session_lost", Speaks::Sessions, |call| {
        (call.name() == "tools/list")
            .then(|| Reply::json(call.error(-32000, "No session", Value::Null)).with_status(400))
    });
    let replica = Mcp::new(Speaks::Sessions, &["a", "b"]);
    cases.add("sticky", 2, Speaks::Sessions, move |call| match call.name() {
        "initialize" => Some(replica.answer(call).header("set-cookie", "replica=2; Path=/; HttpOnly")),
        _ => (call.header("cookie") == Some("replica=2")).then(|| replica.answer(call)),
    });
    let (server, mut issued) = (Mcp::new(Speaks::Json, &["a"]), 0);
    cases.add("a new id each time", 1, Speaks::Json, move |call| {
        if call.name() != "initialize" && call.header("mcp-session-id") != Some(&issued.to_string()) {
            return Some(Reply::status(404));
        }
        issued += 1;
        Some(server.answer(call).header("mcp-session-id", &issued.to_string()))
    });
    cases.add("cannot be closed", 1, Speaks::Sessions, |call| (call.name() == "DELETE").then(Reply::hang_up));
    cases.check(2, "60");
    assert_eq!(forgetful.take_names().iter().filter(|name| *name == "initialize").count(), 4);
}

#[test]
fn a_reply_may_come_on_another_stream() {
    let mut cases = Cases::new();
    let mut held = String::new();
    cases.add("resumed", 2, Speaks::Sessions, move |call| match (call.name(), call.header("last-event-id")) {
        ("tools/list", _) => {
            held = two(call);
            Some(Reply::events("id: 7\nretry: 10\ndata:\n\n"))
        }
        ("GET", Some("7")) => Some(Reply::events("id: 8\ndata:\n\n").broken()),
        ("GET", Some("8")) => Some(Reply::events(event(&held)).left_open()),
        _ => None,
    });
    cases.listing("cannot be resumed", "invalid_reply", |_| Reply::events("id: 7\ndata:\n\n"));
    let mut listener = None;
    cases.add("standing stream", 2, Speaks::Sessions, move |call| match call.name() {
        "GET" => {
            let (sender, receiver) = unbounded();
            listener = Some(sender);
            Some(Reply::stream(receiver))
        }
        "tools/list" => {
            listener.as_ref().map(|sender| sender.unbounded_send(event(&two(call))));
            Some(Reply::status(202))
        }
        _ => None,
    });
    cases.check(2, "60");
}

#[test]
fn a_legacy_stream_names_an_endpoint_at_its_own_origin() {
    let mut cases = Cases::new();
    let stranger = cases.fleet.host(|_| Reply::status(202));
    for (name, endpoint, finding) in [
        ("absolute", "http://HOST/post".to_owned(), "1"),
        ("quoted", "\"/post\"".to_owned(), "1"),
        ("foreign", stranger.url("/post"), "foreign_endpoint"),
        ("foreign without a scheme", format!("//{}/post", stranger.address), "foreign_endpoint"),
    ] {
        // It puts its replies in the responses to our POSTs, as some do.
        cases.add(name, finding, Speaks::Json, move |call| {
            let endpoint = endpoint.replace("HOST", call.header("host").unwrap());
            (call.path == "/mcp")
                .then(|| Reply::events(format!(": hi\n\nevent: endpoint\ndata: {endpoint}\n\n")).left_open())
        });
    }
    cases.add("stream ends", "not_mcp", Speaks::Sse, |call| match call.name() {
        "GET" => Some(Reply::events("event: endpoint\ndata: /post\n\n")),
        _ => (call.path == "/post").then(|| Reply::status(202)),
    });
    cases.check(2, "60");
    assert_eq!(stranger.connections(), 0);
}
