//! What a server's owner sees of a crawl.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, SystemTime},
};

use serde_json::json;

use crate::{
    fleet::{Call, Fleet, Host, Mcp, Reply, Speaks, findings},
    support::Tracker,
};

const LATENCY: Duration = Duration::from_millis(30);

fn list_many(fleet: &Fleet, host: &Host, count: usize) {
    (0..count).for_each(|n| fleet.list(&format!("{}/{n}", host.address), &host.url(&format!("/{n}"))));
}

#[test]
fn the_limit_for_a_host_holds_across_redirects_and_retries() {
    for (more, limit) in [(&[][..], 2), (&["--per-host", "1"], 1), (&["--per-host", "4"], 4)] {
        let (fleet, tracker) = (Fleet::new(), Tracker::new());
        let (server, mut failed) = (Mcp::new(Speaks::Sessions, &["a"]), std::collections::HashSet::new());
        let busy = fleet.host({
            let server = server.clone();
            move |call| {
                let fails = call.name() == "tools/list" && failed.insert(call.path.clone());
                if fails { Reply::status(502) } else { server.answer(call) }.after(LATENCY)
            }
        });
        list_many(&fleet, &busy, 4);
        for n in 0..4 {
            let there = busy.url(&format!("/from/{n}"));
            fleet.add(&format!("redirect {n}"), move |_| Reply::redirect(307, &there));
        }
        assert_eq!(fleet.crawl(&tracker, more)["coverage"]["read"], 8);
        assert_eq!((busy.most_at_once(), server.open_sessions()), (limit, 0));
    }
}

#[test]
fn hosts_that_redirect_to_each_other_do_not_wait_for_each_other() {
    let (fleet, tracker) = (Fleet::new(), Tracker::new());
    let urls = Arc::new(Mutex::new(Vec::<String>::new()));
    for other in [1, 0] {
        let host = fleet.host(Mcp::new(Speaks::Json, &["a"]).except({
            let urls = urls.clone();
            move |call| (call.path != "/end").then(|| Reply::redirect(307, &urls.lock().unwrap()[other]).after(LATENCY))
        }));
        urls.lock().unwrap().push(host.url("/end"));
        list_many(&fleet, &host, 3);
    }
    assert_eq!(fleet.crawl(&tracker, &["--per-host", "1"])["coverage"]["read"], 6);
}

#[test]
fn retry_after_pauses_the_whole_host() {
    let (fleet, tracker) = (Fleet::new(), Tracker::new());
    let long_ago = |second| httpdate::fmt_http_date(SystemTime::UNIX_EPOCH + Duration::from_secs(second));
    let throttles = [
        Reply::status(429).header("retry-after", "1"),
        Reply::status(503).header("retry-after", "1"),
        Reply::status(429).header("retry-after", &long_ago(11)).header("date", &long_ago(10)),
        Reply::status(429),
    ];
    let hosts = throttles.map(|throttle| {
        let mut once = Some(throttle);
        let host =
            fleet.host(Mcp::new(Speaks::Json, &["a"]).except(move |call| once.take_if(|_| !call.is_for_robots())));
        list_many(&fleet, &host, 2);
        host
    });
    assert_eq!(fleet.crawl(&tracker, &["--per-host", "1"])["coverage"]["read"], 8);
    for calls in hosts.map(|host| host.calls()) {
        assert!(calls[2].at - calls[1].at >= Duration::from_secs(1));
    }
}

#[test]
fn a_host_that_asks_for_a_long_wait_is_spared() {
    let (fleet, tracker) = (Fleet::new(), Tracker::new());
    let hosts = [429, 503].map(|status| {
        let throttle =
            move |call: &Call| (!call.is_for_robots()).then(|| Reply::status(status).header("retry-after", "600"));
        let host = fleet.host(Mcp::new(Speaks::Json, &[]).except(throttle));
        list_many(&fleet, &host, 5);
        host
    });
    let coverage = &fleet.crawl(&tracker, &["--per-host", "1"])["coverage"];
    assert_eq!(coverage["failed_by_outcome"], json!({"rate_limited": 1, "server_error": 1}));
    assert_eq!(coverage["skipped_by_reason"], json!({"throttled": 8}));
    assert_eq!(hosts.map(|host| host.take_names().len()), [1, 1]);
}

#[test]
fn every_request_says_whom_to_contact_and_carries_no_credentials() {
    let (fleet, tracker) = (Fleet::new(), Tracker::new());
    let host = fleet.host(Mcp::new(Speaks::Sessions, &["a"]).handler());
    fleet.list("a", &host.url("/mcp").replace("//", "//ada:secret@"));
    fleet.crawl(&tracker, &["--contact", "ops@example.org"]);
    assert_eq!(host.calls().len(), 6);
    for call in host.calls().iter().chain(&fleet.registry.calls()) {
        let agent = call.header("user-agent").unwrap();
        assert!(agent.starts_with("tooltrail/") && agent.contains("ops@example.org"), "{agent}");
        assert_eq!([call.header("authorization"), call.header("origin")], [None, None]);
    }
}

#[test]
fn nothing_is_sent_to_an_owner_on_the_opt_out_list() {
    let (fleet, tracker) = (Fleet::new(), Tracker::new());
    let [by_host, by_name, kept] =
        ["host", "ada/name", "kept"].map(|name| fleet.add(name, Mcp::new(Speaks::Json, &["a"]).handler()));
    let there = by_host.url("/mcp");
    fleet.add("redirect", move |_| Reply::redirect(307, &there));
    tracker.write(
        "out.txt",
        format!("\u{feff}# owners\r\n{}\r\n\r\nADA/*\r\n{}\r\n", by_host.address.ip(), kept.url("/other")),
    );
    let coverage = &fleet.crawl(&tracker, &["--opt-out", "out.txt"])["coverage"];
    assert_eq!(
        [&coverage["skipped_by_reason"]["opted_out"], &coverage["failed_by_outcome"]["opted_out"], &coverage["read"]],
        [2, 1, 1]
    );
    assert_eq!((by_host.connections(), by_name.connections()), (0, 0));

    tracker.write("out.txt", "a.test\nnot a host\n");
    let error = tracker.fails(&["crawl", "--registry", &fleet.url(), "--opt-out", "out.txt"]);
    assert!(error.contains("out.txt: line 2"), "{error}");
}

#[test]
fn a_robots_rule_that_names_tooltrail_holds_until_it_is_withdrawn() {
    let (fleet, tracker) = (Fleet::new(), Tracker::new());
    let file = Arc::new(Mutex::new(Err(404)));
    let host = fleet.host(Mcp::new(Speaks::Modern, &["a"]).except({
        let file = file.clone();
        move |call| {
            call.is_for_robots()
                .then(|| file.lock().unwrap().map_or_else(Reply::status, |text: &str| Reply::json(text.to_owned())))
        }
    }));
    fleet.list("closed", &host.url("/closed"));
    let there = host.url("/closed/too");
    fleet.add("redirect", move |_| Reply::redirect(307, &there));
    let closing = Ok("User-agent: tooltrail\nDisallow: /closed");
    for (now, read) in
        [(Err(404), 2), (Ok("User-agent: *\nDisallow: /"), 2), (closing, 0), (Err(500), 0), (Err(404), 2)]
    {
        *file.lock().unwrap() = now;
        assert_eq!(fleet.crawl(&tracker, &[])["coverage"]["read"], read, "{now:?}");
        assert_eq!(host.take_names().len(), 2 * read);
    }
}

#[test]
fn servers_that_robots_txt_closes_do_not_use_up_every_limited_night() {
    let (fleet, tracker) = (Fleet::new(), Tracker::new());
    list_many(&fleet, &fleet.host(|_| Reply::json("User-agent: tooltrail\nDisallow: /")), 50);
    fleet.crawl(&tracker, &[]);
    fleet.add("open", Mcp::new(Speaks::Json, &["a"]).handler());
    fleet.crawl(&tracker, &["--limit", "1"]);
    assert_eq!(findings(&tracker)["open"], "1");
}
