//! Probes, versions, redirects and refusals.

use serde_json::{Value, json};

use super::Cases;
use crate::fleet::{Call, Host, Mcp, Reply, Speaks};

const PROBE: &str = "server/discover";

fn agreeing_to(call: &Call, version: &Value) -> Reply {
    Reply::json(call.result(&json!({"protocolVersion": version, "capabilities": {}}).to_string()))
}

#[test]
fn an_old_server_may_refuse_the_probe_in_any_way() {
    let mut cases = Cases::new();
    for status in [202, 204, 400, 401, 403, 404, 405, 415, 500, 503] {
        cases.on(PROBE, &format!("probe gets {status}"), 1, move |_| Reply::status(status));
    }
    for body in ["Bad Request", r#"{"error":{"code":"bad"}}"#, r#"{"id":"server-error","error":{"code":-32600}}"#] {
        cases.on(PROBE, body, 1, move |_| Reply::json(body).with_status(400));
    }
    for result in ["{}", "null", r#"{"supportedVersions":["2025-06-18"]}"#] {
        cases.on(PROBE, result, 1, move |call| Reply::json(call.result(result)));
    }
    cases.add("answers it, but wants a handshake", 1, Speaks::Sessions, |call| {
        (call.name() == PROBE).then(|| Reply::json(call.result(r#"{"supportedVersions":["2026-07-28"]}"#)))
    });
    cases.on(PROBE, "hangs up", 1, |_| Reply::hang_up());
    cases.add("gives a session id", 1, Speaks::Sessions, |call| {
        (call.name() == PROBE).then(|| Reply::json(call.result("{}")).header("mcp-session-id", "stray"))
    });
    for (code, offered, finding) in
        [(-32022, "2025-06-18", "1"), (-32022, "2031-01-01", "unsupported_version"), (-32021, "", "http_error")]
    {
        let data = if offered.is_empty() { Value::Null } else { json!({"supported": [offered]}) };
        cases.on(PROBE, &format!("{code} {offered}"), finding, move |call| {
            Reply::json(call.error(code, "No", data.clone())).with_status(400)
        });
    }
    cases.check(2, "60");
}

#[test]
fn silence_at_one_step_leaves_time_for_the_next() {
    let mut cases = Cases::new();
    for request in [PROBE, "notifications/initialized", "DELETE"] {
        cases.add(request, 1, Speaks::Sessions, move |call| (call.name() == request).then(Reply::silence));
    }
    cases.add("legacy stream", 1, Speaks::Sse, |call| {
        (call.name() == "initialize" && call.path == "/mcp").then(Reply::silence)
    });
    cases.on(PROBE, "refusal left open", 1, |_| Reply::status(400).left_open());
    cases.check(1, "15");
}

#[test]
fn a_handshake_is_finished_at_a_version_that_both_speak() {
    let mut cases = Cases::new();
    for version in [json!("2024-11-05"), json!("2099-01-01"), json!("1.0\n"), json!(1), Value::Null] {
        cases.on("initialize", &format!("agrees to {version}"), 1, move |call| agreeing_to(call, &version));
    }
    let refusal = |call: &Call| Reply::json(call.error(-32000, "Unsupported protocol version", Value::Null));
    cases.add("refuses newer versions", 1, Speaks::Json, move |call| {
        (call.message["params"]["protocolVersion"].as_str()? != "2024-11-05").then(|| refusal(call))
    });
    cases.add("agrees, and then refuses", 1, Speaks::Json, move |call| match call.header("mcp-protocol-version") {
        None => Some(agreeing_to(call, &call.message["params"]["protocolVersion"])),
        Some("2025-03-26") => None,
        Some(_) => Some(refusal(call).with_status(400)),
    });
    cases.on("initialize", "refuses every version", "unsupported_version", refusal);
    for status in [200, 204, 400, 404, 500] {
        cases.on("notifications/initialized", &format!("notice gets {status}"), 1, move |_| Reply::status(status));
    }
    cases.on("notifications/initialized", "notice opens a stream", 1, |_| Reply::events(": hi\n\n").left_open());
    cases.check(2, "60");
}

#[test]
fn each_refusal_has_its_outcome() {
    let mut cases = Cases::new();
    for (status, finding) in [
        (401, "auth_required"),
        (402, "payment_required"),
        (403, "forbidden"),
        (404, "not_found"),
        (405, "not_mcp"),
        (410, "not_found"),
        (418, "http_error"),
        (502, "server_error"),
    ] {
        cases.add(&status.to_string(), finding, Speaks::Json, move |_| Some(Reply::status(status)));
    }
    cases.add("challenge", "auth_required", Speaks::Json, |_| {
        Some(Reply::status(403).header("www-authenticate", "Bearer"))
    });
    cases.listing("greets anyone", "auth_required", |_| Reply::status(401));
    cases
        .add("guarded stream", "auth_required", Speaks::Sse, |call| (call.name() == "GET").then(|| Reply::status(401)));
    cases.add("guarded modern", "auth_required", Speaks::Modern, |call| {
        (call.name() == PROBE).then(|| Reply::status(401))
    });
    cases.add("web page", "not_mcp", Speaks::Json, |_| Some(Reply::json("<!doctype html>\n\n<p>Hello")));
    cases.add("other API", "not_mcp", Speaks::Json, |_| Some(Reply::json(r#"{"result":"ok","tools":[]}"#)));
    cases.add("echo", "not_mcp", Speaks::Json, |call| Some(Reply::json(call.message.to_string())));
    cases.add("hangs up", "connection_lost", Speaks::Json, |_| Some(Reply::hang_up()));
    let closed = std::net::TcpListener::bind((Host::unused_address(), 0)).unwrap().local_addr().unwrap();
    cases.fleet.list("closed", &format!("http://{closed}/mcp"));
    cases.expect("closed", "connect_error");
    cases.check(2, "60");
}

#[test]
fn redirects_keep_the_method_and_the_body() {
    let mut cases = Cases::new();
    for (status, speaks) in [(301, Speaks::Json), (302, Speaks::Modern), (307, Speaks::Sessions), (308, Speaks::Sse)] {
        cases.add(&format!("{status} to a slash"), 1, speaks, move |call| {
            (call.path == "/mcp").then(|| Reply::redirect(status, "mcp/"))
        });
        let elsewhere = cases.fleet.host(Mcp::new(speaks, &["a", "b"]).handler()).url("/v2/mcp");
        cases.add(&format!("{status} elsewhere"), 2, speaks, move |_| Some(Reply::redirect(status, &elsewhere)));
    }
    cases.add("loop", "bad_redirect", Speaks::Json, |_| Some(Reply::redirect(307, "/mcp")));
    cases.add("not HTTP", "bad_redirect", Speaks::Json, |_| Some(Reply::redirect(307, "ftp:nowhere")));
    cases.add("nowhere", "http_error", Speaks::Json, |_| Some(Reply::status(307)));
    cases.add("to a login page", "not_mcp", Speaks::Json, |call| {
        Some(if call.path == "/login" { Reply::json("<form>") } else { Reply::redirect(303, "/login") })
    });
    cases.check(2, "60");
}
