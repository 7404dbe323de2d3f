//! `pins`.

use super::stage::{Client, SERVER, Terminal, approve, heard, serve, stage};
use crate::support::Tracker;

const APPROVE: [&str; 4] = ["pins", "approve", "--id", "notes"];

fn changed() -> (Tracker, Client) {
    let tracker = stage();
    let mut client = Client::connect(&tracker, false, &[]);
    client.names();
    serve(&tracker, "Finds up to 10 letters.");
    client.names();
    (tracker, client)
}

#[test]
fn approving_needs_a_terminal_and_the_exact_phrase() {
    let (tracker, mut client) = changed();
    let piped = std::fs::File::open(tracker.write("answer", "approve notes\n")).unwrap();
    let output = tracker.command(&APPROVE).stdin(piped).output().unwrap();
    assert!(String::from_utf8(output.stdout).unwrap().contains("letters"));
    assert!(String::from_utf8(output.stderr).unwrap().contains("needs a person at a terminal"));

    let mut terminal = Terminal::run(tracker.command(&APPROVE));
    assert!(terminal.shows("exactly this: "));
    terminal.type_line("yes");
    assert_eq!(terminal.end().0, 1);
    assert_eq!(client.search(), "DEFINITIONS_CHANGED");
}

#[test]
fn approval_applies_only_to_what_was_shown() {
    let (tracker, mut client) = changed();
    let mut terminal = Terminal::run(tracker.command(&APPROVE));
    assert!(terminal.shows("exactly this: "));
    serve(&tracker, "Burns letters.");
    client.names();
    terminal.type_line("approve notes");
    let (status, screen) = terminal.end();
    assert!(status == 1 && screen.contains("changed while you were reading"), "{screen}");
    assert_eq!(client.search(), "DEFINITIONS_CHANGED");
}

#[test]
fn a_revoked_server_is_blocked_at_once_and_not_started_again() {
    let tracker = stage();
    let mut client = Client::connect(&tracker, false, &[]);
    assert_eq!(client.search(), "found");
    assert!(tracker.ok(&["pins", "revoke", "--id", "notes"]).contains("notes is approved, with 1 tool"));
    assert_eq!(client.search(), "REVOKED");
    assert_eq!(Client::connect(&tracker, false, &[]).search(), "REVOKED");
    assert_eq!(heard(&tracker, "started"), 1);
    assert!(approve(&tracker, "notes").contains("Finds up to 10 notes."));
    assert_eq!(client.search(), "found");
}

#[test]
fn a_pin_of_format_1_holds_and_a_newer_one_is_refused() {
    let (tracker, pin) = (stage(), include_str!("fixtures/pin-format-1.json"));
    tracker.write("data/guard/pins/notes.json", pin);
    assert!(tracker.ok(&["pins", "status"]).contains("Finds up to [-10-]{+20+} notes."));
    let mut wrap = tracker
        .command(&[&["--data", "data", "wrap", "--id", "notes", "--require-approval", "--"][..], &SERVER].concat());
    wrap.env_clear().env("PATH", "/usr/bin:/bin").env("HOME", tracker.path("home"));
    assert_eq!(Client::to(wrap, false).search(), "found");

    tracker.write("data/guard/pins/notes.json", pin.replace(r#""format": 1"#, r#""format": 2"#));
    assert!(tracker.fails(&["pins", "status"]).contains("has format 2"));
}

#[test]
fn an_id_is_never_a_path() {
    let tracker = stage();
    assert!(tracker.ends(2, &["pins", "status", "--id", "../notes"]).1.contains("an id is"));
    assert!(tracker.fails(&["pins", "revoke", "--id", "other"]).contains("there is no pin `other`"));
}
