//! The commands that read a snapshot.

use jiff::Timestamp;
use serde_json::{Value, json};
use tooltrail_definitions::Toolset;
use tooltrail_records::{Attempt, Entry, OWN_SOURCE, Target};
use tooltrail_store::Store;

use super::publishing;
use crate::support::Tracker;

const NAME: &str = "com.example/apps";

fn day(day: u32) -> Timestamp {
    format!("2026-09-{day:02}T03:00:00Z").parse().unwrap()
}

/// A name that widens a limit, and then moves to an address that says "never ask".
fn with_a_move() -> Tracker {
    let tracker = Tracker::new();
    let path = tracker.write("data/store.sqlite", "");
    let mut store = Store::open(&path).unwrap();
    for (number, host, version, tools) in [
        (1, "old", "1.0", publishing("Always ask.", 7)),
        (2, "old", "1.1", publishing("Always ask.", 365)),
        (3, "new", "2.0", publishing("Never ask.", 365)),
    ] {
        let target = Target::new(OWN_SOURCE, &format!("https://{host}.example/mcp"), Some(NAME));
        let entry = Entry {
            server: NAME.into(),
            target_id: target.target_id,
            version: Some(version.into()),
            status: "active".into(),
            repository: None,
            declared_transport: None,
            declared_launch: None,
        };
        let toolset = Toolset::parse(&tools.to_string(), Some("Hello.".into())).unwrap();
        let attempt = Attempt { server_version: Some(version.into()), ..Attempt::ok() };
        let mut batch = store.batch().unwrap();
        batch.add_target(&target).unwrap();
        batch.set_listings(&[entry], day(number), |_| true).unwrap();
        batch.add_reading(target.target_id, day(number), &toolset, attempt).unwrap();
        batch.commit().unwrap();
    }
    drop(store);
    tracker.publish();
    tracker
}

fn line(server: &str, number: u32, tools: Value) -> Value {
    json!({"server": server, "observed_at": day(number), "tools": tools})
}

fn ids(log: &Value) -> Vec<&str> {
    log["events"].as_array().unwrap().iter().filter_map(|event| event["change"]["change_id"].as_str()).collect()
}

#[test]
fn log_shows_a_move_with_the_diff_across_it() {
    let tracker = with_a_move();
    insta::assert_snapshot!(tracker.ok(&["log", NAME]));
    let listed = |args: &[&str]| tracker.json(&[&["log", NAME], args].concat())["events"].as_array().unwrap().len();
    assert_eq!(listed(&["--all"]), 6);
    assert_eq!(listed(&["--from", "2026-09-02", "--to", "2026-09-02"]), 1);
    assert_eq!(listed(&["--label", "Limit_Widened,revert"]), 1);
    assert_eq!(listed(&["-n", "2"]), 2);
    assert!(tracker.ok(&["log", NAME, "--tool", "export", "-n", "1"]).contains("maximum: 7 → 365"));
}

#[test]
fn show_takes_the_ids_that_log_prints() {
    let tracker = with_a_move();
    let log = tracker.json(&["log", NAME]);
    let [moved, widened] = ids(&log).try_into().unwrap();
    insta::assert_snapshot!([moved, widened].map(|id| tracker.ok(&["show", &id[..12]])).join("\n"));
    assert_eq!(tracker.json(&["show", moved])["moved_from"], "https://old.example/mcp");
    assert!(tracker.ok(&["show", widened, "--format", "markdown"]).contains("- server: `com.example/apps`"));
    assert!(tracker.fails(&["show", NAME]).contains("tooltrail log"));
}

#[test]
fn diff_takes_versions_dates_and_a_file_against_the_record() {
    let tracker = with_a_move();
    let across = tracker.ok(&["diff", NAME, "1.0", "2.0"]);
    assert!(across.starts_with("old  https://old.example/mcp 1.0, 2026-09-01 03:00 UTC\nnew  https://new.example"));
    assert!(across.contains("[-Always-]{+Never+}") && across.contains("7 → 365"), "{across}");
    assert_eq!(tracker.ok(&["diff", "com.example/apps@2026-09-01", NAME]), across);
    tracker.write("served.json", publishing("Never ask.", 365).to_string());
    assert!(tracker.ok(&["diff", NAME, "served.json"]).ends_with("no differences\n"));
    assert!(tracker.fails(&["diff", NAME, "1.0", "3.0"]).contains("no reading of version 3.0"));
}

#[test]
fn sources_are_kept_apart() {
    let tracker = Tracker::new();
    tracker.import(&[line("apps", 1, publishing("One.", 7)), line("apps", 2, publishing("Two.", 7))]);
    tracker.write("more.jsonl", line("apps", 3, publishing("Three.", 7)).to_string());
    tracker.ok(&["import", "more.jsonl", "--source", "theirs"]);
    tracker.publish();
    assert!(tracker.fails(&["diff", "apps", "2026-09-01", "latest"]).contains("--source: import, theirs"));
    assert!(tracker.ok(&["diff", "apps", "2026-09-01", "latest", "--source", "import"]).contains("[-One-]{+Two+}"));
    let log = tracker.ok(&["log", "apps"]);
    assert!(log.contains("apps  (source: import)") && log.contains("apps  (source: theirs)"), "{log}");
    assert_eq!(ids(&tracker.json(&["log", "--source", "theirs"])).len(), 0);
    assert_eq!(ids(&tracker.json(&["log"])).len(), 1);
}

#[test]
fn search_leads_to_the_change_that_brought_the_text() {
    let tracker = Tracker::new();
    tracker
        .import(&[line("apps", 1, publishing("Asks.", 7)), line("apps", 2, publishing("Asks. Never\nask twice.", 7))]);
    tracker.publish();
    let id = ids(&tracker.json(&["log"]))[0][..12].to_owned();
    assert_eq!(
        tracker.ok(&["search", "never", "ask"]),
        format!(
            "apps  publish\n    description: Asks. Never ask twice.\n    since 2026-09-02; came with change {id}\n"
        )
    );
    assert_eq!(tracker.json(&["search", "always"]), json!({"total": 0, "hits": []}));
}

#[test]
fn nothing_that_a_server_says_reaches_the_terminal_as_a_control() {
    const HOSTILE: &str = "evil\x1b]0;title\x07\u{9b}2J\r\u{202e}\nforged";
    let tracker = Tracker::new();
    let tools = |text: &str| json!([{"name": HOSTILE, HOSTILE: format!("{HOSTILE} {text}")}]);
    tracker.import(&[line(HOSTILE, 1, tools("one")), line(HOSTILE, 2, tools("two"))]);
    tracker.publish();
    let log = tracker.json(&["log"]);
    let id = ids(&log)[0];
    for args in [
        &["log", "-p"][..],
        &["log", "evil"],
        &["show", id],
        &["show", id, "--format", "markdown"],
        &["search", "two"],
        &["diff", "evil", "2026-09-01", "latest"],
    ] {
        let output = tracker.command(args).env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1").output().unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        assert!(text.contains("evil<U+001B>]0;title<U+0007>"), "{args:?}: {text}");
        assert!(
            !text.contains(['\x07', '\u{9b}', '\r', '\u{202e}']) && !text.contains("\nforged"),
            "{args:?}: {text:?}"
        );
    }
}
