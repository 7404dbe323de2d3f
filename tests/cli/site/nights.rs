//! A site that is brought up to date is the same as one built from nothing.

use std::{fs, path::Path, process::Stdio, thread::sleep, time::Duration};

use super::{add_hostile, files, page, reading, server_stem, small_record};
use crate::support::Tracker;

/// Brings the site up to date with `snapshot`, checks it against a new one, and says how many files that wrote.
#[track_caller]
fn update(tracker: &Tracker, snapshot: &Path) -> u64 {
    let build = |to| tracker.json(&["site", "--snapshot", snapshot.to_str().unwrap(), "--to", to]);
    let written = build("data/site")["written"].as_u64().unwrap();
    build("new");
    let (updated, new) = (files(&tracker.path("data/site")), files(&tracker.path("new")));
    assert_eq!(Vec::from_iter(updated.keys()), Vec::from_iter(new.keys()));
    updated.iter().for_each(|(path, content)| assert!(*content == new[path], "{path} differs"));
    fs::remove_dir_all(tracker.path("new")).unwrap();
    written
}

#[test]
fn nights_late_readings_and_going_back_all_give_the_same_site() {
    let tracker = small_record();
    add_hostile(&tracker);
    let busy = |days: std::ops::Range<u32>| {
        Vec::from_iter(days.map(|day| reading("busy", day, &format!("Knows {day} things."))))
    };
    tracker.import(&busy(6..21));
    let first = tracker.publish();
    update(&tracker, &first);

    // The fifteenth change moves ten to a page of their own.
    tracker.import(&busy(21..22));
    update(&tracker, &tracker.publish());
    assert!(page(&tracker, &format!("{}-1.html", server_stem("busy"))).contains("<del>6</del><ins>7</ins>"));

    // A late reading splits a change in two, and another comes before a first one.
    tracker.import(&[reading("notes", 2, "Publishes a note."), reading("busy", 1, "Knows nothing.")]);
    update(&tracker, &tracker.publish());
    update(&tracker, &first);
    assert_eq!(update(&tracker, &first), 0);
}

#[test]
fn a_night_writes_only_what_changed() {
    let tracker = Tracker::new();
    let night = |day| {
        Vec::from_iter(
            (0..40).map(|server| reading(&format!("server {server}"), day, if day == 1 { "Old." } else { "New." })),
        )
    };
    tracker.import(&[night(1), night(2)].concat());
    assert!(update(&tracker, &tracker.publish()) > 120);

    tracker.import(&night(3));
    assert_eq!(update(&tracker, &tracker.publish()), 1, "only the page about the snapshot");

    let timeline = tracker.path("data/site").join(server_stem("server 7") + ".html");
    let modified = || fs::metadata(&timeline).unwrap().modified().unwrap();
    let before = modified();
    tracker.import(&[reading("server 8", 4, "Newer.")]);
    assert!(update(&tracker, &tracker.publish()) < 20);
    assert_eq!(modified(), before);
}

#[test]
fn a_diff_is_made_once_unless_a_fresh_build_is_asked_for() {
    let tracker = small_record();
    tracker.publish();
    tracker.ok(&["site"]);
    let path = format!("{}.html", server_stem("npm:weather"));
    tracker.write(&format!("data/site/{path}"), page(&tracker, &path).replace("<del>120<", "<del>kept<"));
    tracker.import(&[reading("npm:weather", 9, "Covers the world.")]);
    tracker.publish();
    tracker.ok(&["site"]);
    assert!(page(&tracker, &path).contains("<del>kept<") && page(&tracker, &path).contains("the world"));

    fs::remove_file(tracker.path("data/site/coverage.html")).unwrap();
    tracker.ok(&["site", "--fresh"]);
    assert!(page(&tracker, &path).contains("<del>120<") && page(&tracker, "coverage.html").contains("<h1>"));
}

#[test]
fn a_killed_build_is_repaired_by_the_next_even_of_another_snapshot() {
    let tracker = small_record();
    let small = tracker.publish();
    update(&tracker, &small);
    let many = |day, text: &'static str| (0..300).map(move |server| reading(&format!("server {server}"), day, text));
    tracker.import(&Vec::from_iter(many(1, "Old.").chain(many(2, "New."))));
    let large = tracker.publish();

    for next in [&small, &large] {
        let mut build = tracker.command(&["site"]).stdout(Stdio::null()).spawn().unwrap();
        let early = tracker.path("data/site").join(server_stem("server 0") + ".html");
        while !early.exists() && build.try_wait().unwrap().is_none() {
            sleep(Duration::from_millis(1));
        }
        build.kill().and_then(|()| build.wait()).unwrap();
        tracker.write("data/site/.site/unfinished/index.html", "<!doctype");
        update(&tracker, next);
    }
}

#[test]
fn damaged_state_costs_one_full_build() {
    let tracker = small_record();
    let snapshot = tracker.publish();
    let all = update(&tracker, &snapshot);
    tracker.write("data/site/.site/ledger", "");
    tracker.write("data/site/.site/standings.json", "{\"parts\"");
    assert_eq!(update(&tracker, &snapshot), all);
}
