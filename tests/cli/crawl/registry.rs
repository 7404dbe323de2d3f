//! Listing the registry.

use std::{collections::BTreeMap, time::Duration};

use serde_json::{Value, json};

use crate::{
    fleet::{Call, Fleet, Host, Mcp, Reply, Speaks, findings, row, store},
    support::Tracker,
};

fn server(fleet: &Fleet) -> Host {
    fleet.host(Mcp::new(Speaks::Modern, &["a"]).handler())
}

fn remotes(host: &Host, paths: &[&str]) -> Value {
    paths.iter().map(|path| json!({"type": "streamable-http", "url": host.url(path)})).collect()
}

/// The paths that have been read, each as often as it was.
fn paths_read(host: &Host) -> Vec<String> {
    let listings = host.calls().into_iter().filter(|call| call.name() == "tools/list");
    itertools::sorted(listings.map(|call| call.uri.to_string())).collect()
}

fn listed(tracker: &Tracker) -> Vec<String> {
    store(tracker).view().unwrap().open_listings().unwrap().into_iter().map(|open| open.entry.server).collect()
}

fn with_servers(count: usize) -> (Fleet, Tracker) {
    let (fleet, tracker) = (Fleet::new(), Tracker::new());
    let host = server(&fleet);
    (0..count).for_each(|n| fleet.list(&format!("s{n:03}"), &host.url(&format!("/{n}"))));
    (fleet, tracker)
}

#[test]
fn the_current_version_of_each_name_is_read_and_every_remote_is_counted() {
    let (fleet, tracker) = (Fleet::new(), Tracker::new());
    let host = server(&fleet);
    let version = |name, path, official| row(name, remotes(&host, &[path]), official);
    let old = |at: &str| json!({"isLatest": false, "publishedAt": format!("2026-01-01T00:00:00.{at}Z")});
    let template = |url: String, variables| json!([{"type": "sse", "url": url, "variables": variables}]);
    *fleet.rows.lock().unwrap() = vec![
        version("latest", "/latest", json!({"publishedAt": "2025-01-01T00:00:00Z"})),
        version("latest", "/published-later", old("1")),
        version("unflagged", "/newest", old("1234")),
        version("unflagged", "/older", old("123")),
        version("withdrawn", "/left", old("1")),
        version("withdrawn", "/withdrawn", json!({"status": "deleted"})),
        version("deleted", "/deleted", json!({"status": "deleted"})),
        version("deprecated", "/deprecated", json!({"status": "deprecated"})),
        version("sharing", "/latest#same", json!({})),
        version("keyed", "/keyed?api_key=hunter2&v=1", json!({})),
        row("several", remotes(&host, &["/one", "/two", "/one"]), json!({})),
        row("filled", template(host.url("/{region}"), json!({"region": {"default": "eu"}})), json!({})),
        row("unfilled", template(host.url("/{tenant}"), json!({"tenant": {"placeholder": "acme"}})), json!({})),
        row("partly bad", json!([{"url": "mailto:a@b"}, {"url": host.url("/good")}]), json!({})),
        row("no address", Value::Null, json!({})),
        row("bad remotes", json!("none"), json!({})),
        json!({"server": {"name": 7}}),
        Value::Null,
    ];
    let report = fleet.crawl(&tracker, &[]);
    let read =
        ["/deprecated", "/eu", "/good", "/keyed?api_key=hunter2&v=1", "/latest", "/left", "/newest", "/one", "/two"];
    assert_eq!(paths_read(&host), read);
    assert_eq!(report["registry"], json!({"servers": 13, "without_address": 2, "bad_rows": 3}));
    let coverage = json!({
        "listed": 12, "attempted": 9, "read": 9, "failed": 0, "skipped": 3, "failed_by_outcome": {},
        "skipped_by_reason": {"deleted": 1, "invalid_url": 1, "url_template": 1},
    });
    assert_eq!(report["coverage"], coverage);
    assert_eq!(json!(store(&tracker).view().unwrap().runs().unwrap()[0].coverage), coverage);
    let stored = std::fs::read(tracker.path("data/store.sqlite")).unwrap();
    assert!(
        String::from_utf8_lossy(&stored).contains("/keyed?v=1")
            && !String::from_utf8_lossy(&stored).contains("hunter2")
    );
}

#[test]
fn a_name_that_moves_or_leaves_is_no_longer_read_where_it_was() {
    let (fleet, tracker) = (Fleet::new(), Tracker::new());
    let (old, new) = (server(&fleet), server(&fleet));
    fleet.list("moves", &old.url("/a"));
    fleet.list("leaves", &old.url("/b"));
    fleet.crawl(&tracker, &[]);
    fleet.delist("moves");
    fleet.delist("leaves");
    fleet.list("moves", &new.url("/a"));
    assert_eq!(fleet.crawl(&tracker, &[])["changes"], 0);
    assert_eq!((paths_read(&old).len(), paths_read(&new).len(), listed(&tracker)), (2, 1, vec!["moves".to_owned()]));
}

#[test]
fn paging_waits_out_faults_that_pass() {
    let (fleet, tracker) = with_servers(200);
    let throttle = Reply::status(429).header("retry-after", "1");
    let mut faults =
        [None, Some(throttle), Some(Reply::hang_up()), None, Some(Reply::json("{\"servers\":["))].into_iter();
    fleet.break_registry(move |_| faults.next().flatten());
    assert_eq!(fleet.crawl(&tracker, &["--limit", "1"])["coverage"]["listed"], 200);
    let calls = fleet.registry.calls();
    assert_eq!((calls.len(), fleet.registry.most_at_once()), (6, 1));
    assert!(calls[2].at - calls[1].at >= Duration::from_secs(1));
}

#[test]
fn a_listing_that_breaks_off_is_a_gap_and_delists_nobody() {
    let (fleet, tracker) = with_servers(120);
    fleet.crawl(&tracker, &[]);
    type Fault = fn(&Call) -> Option<Reply>;
    let faults: [(&str, Fault); 4] = [
        ("after 100 rows (server_error", |call| call.query("cursor").map(|_| Reply::status(500))),
        ("after 0 rows (rate_limited", |_| Some(Reply::status(429).header("retry-after", "9999"))),
        ("cursor_loop", |_| Some(Reply::json(r#"{"servers":[],"metadata":{"nextCursor":"a"}}"#))),
        ("lacks 120 of the 120 names", |_| Some(Reply::json(r#"{"servers":null,"metadata":{"count":0}}"#))),
    ];
    for (gap, fault) in faults {
        fleet.break_registry(fault);
        let report = fleet.crawl_ends(3, &tracker, &[]);
        assert!(report["gap"].as_str().unwrap().contains(gap), "{report}");
        assert_eq!((&report["coverage"]["read"], listed(&tracker).len()), (&json!(120), 120));
    }
}

#[test]
fn a_damaged_row_keeps_the_address_that_it_had() {
    let (fleet, tracker) = with_servers(1);
    fleet.crawl(&tracker, &[]);
    fleet.rows.lock().unwrap()[0]["server"]["remotes"] = json!({"url": 1});
    assert_eq!(fleet.crawl(&tracker, &[])["coverage"]["read"], 1);
}

#[test]
fn shards_split_the_operators_between_them() {
    let fleet = Fleet::new();
    for n in 0..12 {
        let host = server(&fleet);
        ["a", "b"].iter().for_each(|path| fleet.list(&format!("{n}/{path}"), &host.url(&format!("/{path}"))));
    }
    let mut shard_of = BTreeMap::new();
    for shard in ["0/2", "1/2"] {
        let tracker = Tracker::new();
        fleet.crawl(&tracker, &["--shard", shard]);
        findings(&tracker).into_keys().for_each(|name| assert_eq!(shard_of.insert(name, shard), None));
    }
    assert!((0..12).all(|n| shard_of[&format!("{n}/a")] == shard_of[&format!("{n}/b")]));
}
