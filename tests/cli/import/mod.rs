//! `import` of JSON Lines, and `rebuild`.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use serde_json::json;

use crate::support::Tracker;

const FIRST: &str =
    r#"{"server":"café","observed_at":"2026-09-01T03:00:00Z","tools":[{"name":"a","description":"1"}]}"#;
const SECOND: &str =
    r#"{"server":"café","observed_at":"2026-09-02T03:00:00Z","tools":[{"name":"a","description":"2"}]}"#;

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn files_as_people_save_them_hold_the_same_observations() {
    let tracker = Tracker::new();
    let clean = format!("{FIRST}\n{SECOND}\n");
    tracker.write("clean.jsonl", &clean);
    let added = tracker.json(&["import", "clean.jsonl"]);
    assert_eq!((&added["observations"], &added["changes"]), (&json!(2), &json!(1)));

    let variants = [
        format!("\u{feff}{SECOND}\r\n\r\n  \r\n\u{feff}{FIRST}").into_bytes(),
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        [gzip(&format!("{FIRST}\n")), gzip(SECOND)].concat(),
        clean.replace("observed_at", "observedAt").replace("server", "Server").into_bytes(),
        clean.replace("T03:00:00Z", " 05:00+02:00").into_bytes(),
    ];
    for variant in variants {
        tracker.write("variant", variant);
        let added = tracker.json(&["import", "variant"]);
        assert_eq!((&added["already_known"], &added["observations"]), (&json!(2), &json!(0)));
    }
}

#[test]
fn a_bad_line_is_named_and_nothing_is_kept() {
    let tracker = Tracker::new();
    // Enough lines to fill several blocks before the bad one.
    let padding = format!("{}\n", " ".repeat(1 << 20)).repeat(5);
    for (line, cause) in [
        (SECOND.replace("]}", "]").into_bytes(), "not JSON"),
        (b"[1]".to_vec(), "each line must be one object"),
        (SECOND.replace("tools", "tool").into_bytes(), "`tools` is missing"),
        (SECOND.replace("2026-09-02T03:00:00Z", "02/09/2026").into_bytes(), "the day or the month first"),
        (SECOND.replace("09-02", "09-01").into_bytes(), "already has a different reading at 2026-09-01T03:00:00Z"),
        (SECOND.replace(r#""2""#, &"[".repeat(2000)).into_bytes(), "nested more than 1024 levels"),
        (b"{\"server\":\"caf\xe9\"}".to_vec(), "not UTF-8"),
        (vec![b'x'; 70 << 20], "longer than the limit of 64 MiB"),
    ] {
        tracker.write("bad.jsonl", [FIRST.as_bytes(), b"\n", padding.as_bytes(), &line].concat());
        let message = tracker.fails(&["import", "bad.jsonl"]);
        assert!(message.contains("bad.jsonl: line 7: ") && message.contains(cause), "{message}");
    }
    let whole = gzip(&format!("{FIRST}\n{SECOND}\n"));
    tracker.write("cut.gz", &whole[..whole.len() - 4]);
    assert!(tracker.fails(&["import", "cut.gz"]).contains("cannot be read past line"));

    tracker.write("good.jsonl", FIRST);
    assert_eq!(tracker.json(&["import", "good.jsonl"])["targets"], 1);
}

#[test]
fn sources_are_never_compared_and_ours_cannot_be_claimed() {
    let tracker = Tracker::new();
    tracker.write("first", FIRST);
    tracker.write("second", SECOND);
    tracker.ok(&["import", "first", "--source", "one"]);
    assert_eq!(tracker.json(&["import", "second", "--source", "other"])["changes"], 0);
    assert!(tracker.ends(2, &["import", "first", "--source", "Tooltrail"]).1.contains("its own readings"));
}

#[test]
fn rebuilding_gives_the_same_changes() {
    let tracker = Tracker::new();
    tracker.write("lines", format!("{FIRST}\n{SECOND}"));
    tracker.ok(&["import", "lines"]);
    let changes = || {
        tracker.publish();
        tracker.rows("select * from changes")
    };
    let before = changes();
    assert_eq!(tracker.json(&["rebuild"])["changes"], 1);
    assert_eq!((before.len(), changes()), (1, before));
}
