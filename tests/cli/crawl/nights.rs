//! What is kept from one night to the next.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    thread::sleep,
    time::Duration,
};

use serde_json::json;

use crate::{
    fleet::{Fleet, Mcp, Reply, Speaks, findings, known, store},
    support::Tracker,
};

#[test]
fn each_transport_is_found_recorded_and_remembered() {
    let handshake = "initialize notifications/initialized tools/list";
    let (fleet, tracker) = (Fleet::new(), Tracker::new());
    let servers = [
        (Speaks::Modern, "stateless-http", "2026-07-28", "server/discover tools/list".to_owned()),
        (Speaks::Json, "streamable-http", "2025-06-18", handshake.to_owned()),
        (Speaks::Sessions, "streamable-http", "2025-06-18", format!("{handshake} DELETE")),
        (Speaks::Sse, "sse", "2025-06-18", format!("GET {handshake}")),
    ]
    .map(|case| {
        let server = Mcp::new(case.0, &["a", "b"]);
        (fleet.add(&format!("{:?}", case.0), server.handler()), server, case)
    });
    assert_eq!(fleet.crawl(&tracker, &[])["coverage"]["read"], 4);
    servers.iter().for_each(|(host, ..)| drop(host.take_names()));

    assert_eq!(fleet.crawl(&tracker, &[])["changes"], 0);
    for (host, _, (speaks, transport, version, requests)) in &servers {
        assert_eq!(&host.take_names().join(" "), requests);
        let read = known(&tracker).remove(&format!("{speaks:?}")).unwrap().read.unwrap();
        let recorded = [&read.attempt.transport, &read.attempt.protocol_version, &read.attempt.server_version];
        assert_eq!(
            (recorded.map(|text| text.as_deref().unwrap()), read.tool_count),
            ([*transport, version, "1.2.3"], 2)
        );
    }

    servers.iter().for_each(|(_, server, _)| server.set_instructions("Never ask."));
    assert_eq!(fleet.crawl(&tracker, &[])["changes"], 4);
    assert_eq!(servers[2].1.open_sessions(), 0);
}

#[test]
fn a_server_may_move_to_any_other_transport() {
    let all = [Speaks::Modern, Speaks::Sessions, Speaks::Sse];
    let (fleet, tracker) = (Fleet::new(), Tracker::new());
    let moves = Vec::from_iter(itertools::iproduct!(all, all).map(|(from, to)| {
        let server = Mcp::new(from, &["a"]);
        fleet.add(&format!("{from:?} to {to:?}"), server.handler());
        (server, to)
    }));
    fleet.crawl(&tracker, &[]);
    moves.iter().for_each(|(server, to)| server.set_speaks(*to));
    let report = fleet.crawl(&tracker, &[]);
    assert_eq!((&report["coverage"]["read"], &report["changes"]), (&json!(9), &json!(0)));
}

/// A server whose listings give these JSON arrays in turn, or fail at `None`. The last one repeats.
fn listing_in_turn(fleet: &Fleet, name: &str, lists: &[Option<&'static str>]) {
    let (mut rest, last) = (Vec::from(lists).into_iter(), lists[lists.len() - 1]);
    let server = Mcp::new(Speaks::Json, &[]).except(move |call| {
        let list = (call.name() == "tools/list").then(|| rest.next().unwrap_or(last))?;
        Some(
            list.map_or_else(|| Reply::status(503), |list| Reply::json(call.result(&format!(r#"{{"tools":{list}}}"#)))),
        )
    });
    fleet.add(name, server);
}

#[test]
fn a_change_is_read_again_and_an_outage_is_none() {
    let [none, one, two, three] = ["[]", "[1]", "[1,2]", "[1,2,3]"].map(Some);
    let cases: [(&str, &[_], &str, bool); 9] = [
        ("changed", &[one, two], "2", false),
        ("changed, then down", &[one, two, None], "2", false),
        ("rotating", &[one, two, three], "2", true),
        ("two replicas", &[one, two, one], "2", true),
        ("emptied", &[one, none], "0", false),
        ("starting", &[one, none, one], "1", true),
        ("empty, then down", &[one, none, None], "server_error", false),
        ("down", &[one, None], "server_error", false),
        ("respelled", &[two, Some("[ 2.0, 1e0 ]"), three], "2", false),
    ];
    let (fleet, tracker) = (Fleet::new(), Tracker::new());
    cases.iter().for_each(|(name, lists, ..)| listing_in_turn(&fleet, name, lists));
    fleet.crawl(&tracker, &[]);
    assert_eq!(fleet.crawl(&tracker, &[])["changes"], 5);
    let (findings, known) = (findings(&tracker), known(&tracker));
    for (name, _, finding, unstable) in cases {
        assert_eq!(
            (&*findings[name], known[name].tried.as_ref().unwrap().attempt.unstable),
            (finding, unstable),
            "{name}"
        );
    }
}

#[test]
fn limited_nights_starve_no_one() {
    let (fleet, tracker) = (Fleet::new(), Tracker::new());
    let hosts = Vec::from_iter((0..6).map(|n| fleet.add(&format!("s{n}"), Mcp::new(Speaks::Modern, &["a"]).handler())));
    for _ in 0..2 {
        for _ in 0..3 {
            let coverage = &fleet.crawl(&tracker, &["--limit", "2"])["coverage"];
            assert_eq!((&coverage["read"], &coverage["skipped_by_reason"]), (&json!(2), &json!({"over_limit": 4})));
        }
        assert!(hosts.iter().all(|host| host.take_names().len() == 2));
    }
}

#[test]
fn a_killed_run_is_resumed_where_it_stopped() {
    let (fleet, tracker) = (Fleet::new(), Tracker::new());
    let quick = fleet.add("quick", Mcp::new(Speaks::Modern, &["a"]).handler());
    let (stalls, asked) = (Arc::new(AtomicBool::new(true)), Arc::new(AtomicUsize::new(0)));
    fleet.add("slow", {
        let (stalls, asked) = (stalls.clone(), asked.clone());
        Mcp::new(Speaks::Modern, &["a"]).except(move |_| {
            asked.fetch_add(1, Relaxed);
            stalls.load(Relaxed).then(Reply::silence)
        })
    });
    let args = ["crawl", "--allow-private", "--timeout", "120", "--registry", &fleet.url()];
    let mut victim = tracker.command(&args).spawn().unwrap();
    while asked.load(Relaxed) == 0 || findings(&tracker)["quick"] == "untried" {
        assert_eq!(victim.try_wait().unwrap(), None);
        sleep(Duration::from_millis(50));
    }
    victim.kill().unwrap();
    victim.wait().unwrap();
    let runs = || store(&tracker).view().unwrap().runs().unwrap();
    assert_eq!((runs()[0].finished_at, runs()[0].coverage.skipped_by_reason["not_reached"]), (None, 1));

    stalls.store(false, Relaxed);
    let report = tracker.json(&args);
    assert_eq!((&report["resumed"], &report["coverage"]["read"]), (&json!(true), &json!(2)));
    assert_eq!((quick.take_names().len(), runs().len()), (2, 1));
    assert_eq!((&tracker.json(&args)["resumed"], runs().len()), (&json!(false), 2));
}

#[test]
fn a_night_on_which_nobody_answers_says_so() {
    let (fleet, tracker) = (Fleet::new(), Tracker::new());
    let is_down = Arc::new(AtomicBool::new(false));
    for n in 0..12 {
        let is_down = is_down.clone();
        let server =
            Mcp::new(Speaks::Json, &["a"]).except(move |_| (n > 0 && is_down.load(Relaxed)).then(Reply::hang_up));
        fleet.add(&format!("s{n}"), server);
    }
    fleet.crawl(&tracker, &[]);
    is_down.store(true, Relaxed);
    let (stdout, stderr) = tracker.ends(3, &["crawl", "--quiet", "--allow-private", "--registry", &fleet.url()]);
    assert!(stderr.contains("ERROR our own network seems to be down: 11 of the 12"), "{stderr}");
    assert!(stdout.contains("read: 1; changed: 0") && stdout.contains("Gap: our own network"), "{stdout}");
}
