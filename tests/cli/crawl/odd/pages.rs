//! Lists, cursors and tools.

use serde_json::Value;

use super::{Cases, page};
use crate::fleet::Reply;

#[test]
fn a_list_is_whole_or_it_is_a_failure() {
    let mut cases = Cases::new();
    for (name, key, cursor) in [
        ("opaque", "nextCursor", r#""a b+/=\"\u0000é""#),
        ("empty and real", "nextCursor", r#""""#),
        ("number", "nextCursor", "0"),
        ("object", "nextCursor", r#"{"at":1}"#),
        ("snake case", "next_cursor", r#""b""#),
    ] {
        cases.result(name, 3, move |call| match &call.message["params"]["cursor"] {
            sent if *sent == serde_json::from_str::<Value>(cursor).unwrap() => page(&["b", "c"], ""),
            _ => page(&["a"], &format!(r#","{key}":{cursor}"#)),
        });
    }
    for end in ["null", "false", r#""""#] {
        cases.result(&format!("ends with {end}"), 2, move |call| match call.cursor() {
            Some("b") => page(&["b"], &format!(r#","nextCursor":{end}"#)),
            _ => page(&["a"], r#","nextCursor":"b""#),
        });
    }
    cases.result("empty page between", 2, |call| match call.cursor() {
        None => page(&["a"], r#","nextCursor":"b""#),
        Some("b") => page(&[], r#","nextCursor":"c""#),
        Some(_) => page(&["c"], ""),
    });
    cases.result("same cursor", "cursor_loop", |_| page(&["a"], r#","nextCursor":"b""#));
    cases.result("two cursors in turn", "cursor_loop", |call| {
        page(&["a"], if call.cursor() == Some("b") { r#","nextCursor":"c""# } else { r#","nextCursor":"b""# })
    });
    for (cursor, code, finding) in [("", -32602, "1"), ("", -32603, "rpc_error"), ("b", -32602, "rpc_error")] {
        cases.listing(&format!("cursor {cursor:?} gets {code}"), finding, move |call| match call.cursor() {
            None => Reply::json(call.result(&page(&["a"], &format!(r#","nextCursor":"{cursor}""#)))),
            Some(_) => Reply::json(call.error(code, "Invalid cursor", Value::Null)),
        });
    }
    for (status, finding) in [(401, "auth_required"), (500, "server_error"), (204, "invalid_reply")] {
        cases.listing(&format!("second page gets {status}"), finding, move |call| match call.cursor() {
            None => Reply::json(call.result(&page(&["a"], r#","nextCursor":"b""#))),
            Some(_) => Reply::status(status),
        });
    }
    cases.check(2, "60");
}

#[test]
fn any_tool_is_kept_and_nothing_else_passes_for_a_list() {
    let mut cases = Cases::new();
    for (result, finding) in [
        (r#"{"tools":[]}"#, "0"),
        (r#"{"tools":[{"name":"a"},{"name":"a"}]}"#, "2"),
        (r#"{"tools":[null,7,"a",[],{},{"name":1,"inputSchema":"none"}]}"#, "6"),
        (r#"{"tools":[{"name":"\ud83d","\udc00":"\u0000","maximum":1e99999,"name":"twice"}]}"#, "1"),
        (r#"{"tools":[{}],"resultType":"complete","ttlMs":0}"#, "1"),
        (r#"{"tools":[{}],"resultType":"input_required"}"#, "invalid_reply"),
        (r#"{"tools":[],"isError":true}"#, "invalid_reply"),
        (r#"{"tools":[{"maximum":NaN}]}"#, "invalid_reply"),
        (r#"{"tools":{"a":{}}}"#, "invalid_reply"),
        (r#"{"tools":null}"#, "invalid_reply"),
        (r#"{"tools":[]},"error":{"code":-32603}"#, "rpc_error"),
        (r#"{"tools":[{}]},"error":null"#, "1"),
        ("{}", "invalid_reply"),
        ("null", "invalid_reply"),
    ] {
        cases.result(result, finding, |_| result.to_owned());
    }
    cases.listing("no such method", "tools_unsupported", |call| Reply::json(call.error(-32601, "", Value::Null)));
    cases.listing("a list in an error", "server_error", |call| Reply::json(super::two(call)).with_status(500));
    cases.check(2, "60");
}
