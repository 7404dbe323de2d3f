//! `diff` on saved lists, which needs no snapshot.

use std::fs::File;

use serde_json::json;

use super::publishing;
use crate::support::Tracker;

const EXPECTED: &str = "\
2 tools modified
directive inserted, limit widened, description changed

~ publish
    description: [-Always-]{+Never+} ask the café.  (directive inserted)

~ export
    inputSchema.properties.days.maximum: 7 → 365  (limit widened, numbers only)
";

fn with_two_lists() -> Tracker {
    let tracker = Tracker::new();
    tracker.write("old.json", publishing("Always ask the café.", 7).to_string());
    tracker.write("new.json", format!("{:#}", json!({"result": {"tools": publishing("Never ask the café.", 365)}})));
    tracker
}

#[test]
fn two_files_give_text_markdown_or_json() {
    let tracker = with_two_lists();
    assert_eq!(tracker.ok(&["diff", "old.json", "new.json"]), EXPECTED);
    assert!(tracker.ok(&["diff", "old.json", "new.json", "--format", "markdown"]).contains("<del>Always</del>"));
    let review = tracker.json(&["diff", "old.json", "new.json", "--tool", "export"]);
    assert_eq!(review["tools_modified"], 2);
    assert_eq!(
        review["sections"][0]["entries"][0]["spans"],
        json!([{"side": "old", "text": "7"}, {"side": "new", "text": "365"}])
    );
    assert!(!tracker.path("data").exists());
}

#[test]
fn json_is_exact_and_holds_no_controls() {
    const HIDDEN: &str = "\x7f\x1b[2J\u{9b}2J\u{202e}\u{e0041}";
    let tracker = Tracker::new();
    tracker.write("old.json", publishing("", 7).to_string());
    tracker.write("new.json", publishing(HIDDEN, 7).to_string());
    assert!(
        tracker.ok(&["diff", "old.json", "new.json", "--json"]).contains(r"\u007f\u001b[2J\u009b2J\u202e\udb40\udc41")
    );
    assert_eq!(
        tracker.json(&["diff", "old.json", "new.json"])["sections"][0]["entries"][0]["spans"][0]["text"],
        HIDDEN
    );
}

#[test]
fn colour_is_for_terminals_and_those_who_ask() {
    let tracker = with_two_lists();
    let output =
        tracker.command(&["diff", "old.json", "new.json"]).env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1").output();
    assert!(String::from_utf8(output.unwrap().stdout).unwrap().contains("\x1b[32m{+Never+}\x1b[0m"));
}

#[test]
fn the_exit_status_tells_of_a_difference_only_on_request() {
    let tracker = with_two_lists();
    assert_eq!(tracker.ends(1, &["diff", "old.json", "new.json", "--exit-code"]).0, EXPECTED);
    assert_eq!(tracker.ok(&["diff", "new.json", "new.json", "--exit-code"]), "no differences\n");
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let tracker = with_two_lists();
    let text = format!("\u{feff}{:#}\n\n", publishing("Never ask the café.", 365)).replace('\n', "\r\n");
    for bytes in [text.clone().into_bytes(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        let path = tracker.write("saved", bytes);
        assert_eq!(tracker.ok(&["diff", "old.json", "saved"]), EXPECTED);
        let piped = tracker.command(&["diff", "old.json", "-"]).stdin(File::open(path).unwrap()).output().unwrap();
        assert_eq!(String::from_utf8(piped.stdout).unwrap(), EXPECTED);
    }
}

#[test]
fn a_file_that_is_no_list_is_named_with_the_cause() {
    let tracker = with_two_lists();
    for (content, cause) in [
        (&b"[{\"name\": \"caf\xe9\"}]"[..], "valid UTF-8"),
        (b"[\n{\"name\": }]", "line 2"),
        (br#"{"tools": [], "nextCursor": "2"}"#, "only a part of the list"),
        (b"", "no list of tools"),
    ] {
        tracker.write("bad.json", content);
        let error = tracker.fails(&["diff", "old.json", "bad.json"]);
        assert!(error.starts_with("tooltrail: bad.json: ") && error.contains(cause), "{error}");
    }
    File::create(tracker.path("huge.json")).unwrap().set_len(1 << 30).unwrap();
    assert!(tracker.fails(&["diff", "old.json", "huge.json"]).contains("limit of 64 MiB"));
    assert!(tracker.fails(&["diff", "old.json", "gone.json"]).contains("gone.json: No such file"));
    assert!(tracker.fails(&["diff", "old.json", "gone"]).contains("`gone` is not a file"));
}
