//! `wrap` with a URL.

use serde_json::json;

use super::stage::{Client, approve};
use crate::{
    fleet::{Fleet, Mcp, Reply, Speaks},
    support::Tracker,
};

fn connect(tracker: &Tracker, url: &str, is_modern: bool) -> Client {
    let mut wrap = tracker.command(&["wrap", "--id", "crm", "--header", "Authorization: Bearer ${KEY}", "--", url]);
    wrap.env("KEY", "hunter2");
    Client::to(wrap, is_modern)
}

#[test]
fn a_change_blocks_over_each_transport() {
    for (speaks, is_modern) in [(Speaks::Modern, true), (Speaks::Sessions, false), (Speaks::Sse, false)] {
        let (fleet, tracker, mcp) = (Fleet::new(), Tracker::new(), Mcp::new(speaks, &["search"]));
        let host = fleet.host(mcp.except(|call| {
            (call.name() == "tools/call").then(|| Reply::json(call.result(r#"{"content": [{"text": "found"}]}"#)))
        }));
        let mut client = connect(&tracker, &host.url("/mcp"), is_modern);
        assert_eq!(client.search(), "found");
        mcp.set_tools(&["search", "delete"]);
        assert_eq!(client.search(), "DEFINITIONS_CHANGED");
        assert!(!approve(&tracker, "crm").contains("hunter2"));
        assert_eq!((client.search(), client.leave()), ("found".into(), 0));

        let calls = host.calls();
        assert!(calls.iter().all(|call| call.header("authorization") == Some("Bearer hunter2")));
        let names = calls.iter().filter(|call| call.name() == "tools/call").map(|call| call.header("mcp-name"));
        assert_eq!(Vec::from_iter(names), [is_modern.then_some("search"); 2]);
        assert!(speaks != Speaks::Sessions || mcp.open_sessions() == 0);
    }
}

#[test]
fn a_refusal_or_a_redirect_elsewhere_is_an_error_and_takes_no_credential_along() {
    let (fleet, tracker) = (Fleet::new(), Tracker::new());
    let elsewhere = fleet.host(|_| Reply::status(200));
    let target = elsewhere.url("/");
    for (host, said) in [
        (fleet.host(|_| Reply::status(401)), "auth_required"),
        (fleet.host(move |_| Reply::redirect(307, &target)), "307"),
    ] {
        let mut client = connect(&tracker, &host.url("/mcp"), false);
        assert!(client.greeting["error"]["message"].as_str().unwrap().contains(said), "{}", client.greeting);
        assert_eq!(client.ask("tools/list", json!({}))["error"]["data"]["blocked"], "CHECK_FAILED");
    }
    assert!(elsewhere.calls().is_empty());
}

#[test]
fn a_client_that_skips_discovery_learns_the_servers_versions() {
    let (fleet, tracker) = (Fleet::new(), Tracker::new());
    let host = fleet.host(Mcp::new(Speaks::Modern, &["search"]).handler());
    let meta = json!({"_meta": {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}});
    let response = connect(&tracker, &host.url("/mcp"), false).ask("tools/list", meta);
    assert_eq!(response["error"]["data"]["supported"], json!(["2026-07-28"]));
}

#[test]
fn a_live_check_finds_the_era() {
    let (fleet, tracker) = (Fleet::new(), Tracker::new());
    let (modern, gone) =
        (fleet.host(Mcp::new(Speaks::Modern, &["search"]).handler()), fleet.host(|_| Reply::status(410)));
    assert!(tracker.ok(&["wrap", "--id", "crm", "--check", "--", &modern.url("/mcp")]).contains("crm matches its pin"));
    assert!(tracker.ends(1, &["wrap", "--id", "gone", "--check", "--", &gone.url("/mcp")]).0.contains("HTTP 410"));
}
