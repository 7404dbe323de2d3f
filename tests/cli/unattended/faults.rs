//! A machine, a registry or a destination that fails.

use std::fs;

use assert_cmd::assert::OutputAssertExt;
use predicates::str::contains;

use super::{World, wrapped};
use crate::fleet::Reply;

#[test]
fn a_registry_that_fails_half_way_delists_nobody_and_the_night_is_published() {
    let world = World::new(2);
    let unreadable = |number| crate::fleet::row(&format!("empty{number}"), [0; 0].into(), serde_json::json!({}));
    world.fleet.rows.lock().unwrap().splice(1..1, (0..150).map(unreadable));
    world.run(0, &[]);
    world.set_day(1);
    world.fleet.break_registry(|call| call.query("cursor").map(|_| Reply::status(400)));
    assert!(world.run(3, &[]).1.contains("crawl has a gap"));
    world.assert_whole(1);
    assert_eq!(world.count("listings where listed_until is null"), 2);
}

#[test]
fn a_destination_that_fails_costs_no_reading() {
    let (world, nightly) = (World::new(2), ["--to", "public"]);
    let (public, aside) = (world.tracker.path("public"), world.tracker.path("aside"));
    world.run(0, &nightly);
    world.set_day(1);
    fs::rename(&public, &aside).unwrap();
    fs::write(&public, "in the way").unwrap();
    assert!(world.run(1, &nightly).1.contains("publish failed"));
    fs::remove_file(&public).unwrap();
    fs::rename(&aside, &public).unwrap();
    world.tracker.ok(&["verify", "public"]);

    world.set_day(2);
    world.run(0, &nightly);
    world.assert_whole(2);
    assert_eq!(world.tracker.json(&["stats", "--snapshot", "public"])["changes"], 4);
}

#[test]
fn a_stage_that_fails_does_not_cost_the_others() {
    let world = World::new(1);
    world.run(0, &[]);
    world.set_day(1);
    fs::remove_dir_all(world.tracker.path("data/site")).unwrap();
    world.tracker.write("data/site", "in the way");
    assert!(world.run(3, &[]).1.contains("site failed"));
    world.assert_whole(1);
}

#[test]
fn a_damaged_store_is_refused_and_comes_back_from_a_snapshot() {
    let world = World::new(2);
    for day in 0..2 {
        world.set_day(day);
        world.run(0, &[]);
    }
    let store = world.tracker.path("data/store.sqlite");
    let whole = fs::read(&store).unwrap();
    let overwritten = |from: usize| [&whole[..from], &vec![0xa5; whole.len() - from]].concat();
    for damaged in [overwritten(0), overwritten(4096), whole[..whole.len() / 2].to_vec()] {
        fs::write(&store, &damaged).unwrap();
        let (_, errors) = world.run(1, &[]);
        assert!(errors.contains("store.sqlite") && errors.contains("restore it with `tooltrail import"), "{errors}");
        assert!(world.tracker.fails(&["status", "--check"]).contains("damaged"));
        assert!(fs::read(&store).unwrap() == damaged, "the damaged file was written to");
    }

    fs::rename(&store, world.tracker.path("damaged.sqlite")).unwrap();
    world.tracker.ok(&["import", "data/snapshots"]);
    world.set_day(2);
    world.run(0, &[]);
    world.assert_whole(2);
}

#[test]
fn a_store_that_has_gone_missing_comes_back_from_the_last_snapshot() {
    let world = World::new(2);
    for day in 0..3 {
        world.set_day(day);
        world.run(0, &[]);
        fs::remove_file(world.tracker.path("data/store.sqlite")).unwrap();
    }
    world.assert_whole(2);
}

#[test]
fn a_store_from_a_newer_version_is_refused_untouched() {
    let world = World::new(1);
    world.run(0, &[]);
    let store = world.tracker.path("data/store.sqlite");
    let mut newer = fs::read(&store).unwrap();
    // The low byte of SQLite's `user_version`.
    newer[63] = 99;
    fs::write(&store, &newer).unwrap();
    let (_, errors) = world.run(1, &[]);
    assert!(errors.contains("format 99") && errors.contains("upgrade tooltrail"), "{errors}");
    assert!(fs::read(&store).unwrap() == newer);
}

#[test]
#[ignore = "needs faketime"]
fn a_clock_that_jumps_back_keeps_the_order_of_nights() {
    let world = World::new(2);
    for (day, shift) in ["+0d", "-3d", "-400d", "+0d"].into_iter().enumerate() {
        world.set_day(day);
        wrapped(&["faketime", "--exclude-monotonic", "-f", shift], &world.command(&["--to", "public"]))
            .assert()
            .success();
        world.assert_whole(day);
        assert_eq!(world.tracker.json(&["stats", "--snapshot", "public"])["changes"], 2 * day);
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_read_only_folder_is_named_and_can_still_be_read() {
    let world = World::new(1);
    world.run(0, &[]);
    let data = world.tracker.path("data");
    let read_only = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", data.to_str().unwrap(), data.to_str().unwrap()];
    for command in [world.command(&[]), world.tracker.command(&["publish"]), world.tracker.command(&["rebuild"])] {
        wrapped(&read_only, &command).assert().code(1).stderr(contains(data.to_str().unwrap()));
    }
    wrapped(&read_only, &world.tracker.command(&["stats"])).assert().success();
    world.set_day(1);
    world.run(0, &[]);
    world.assert_whole(1);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_disk_that_fills_at_any_point_loses_and_invents_nothing() {
    // The data folder moves to a small disk with `$0` KiB left, and moves back with whatever the night did to it.
    const ON_A_FULL_DISK: &str = r#"cp -a data small/ && head -c "$0"K /dev/zero > small/room
        cat /dev/zero > small/ballast 2> /dev/null; rm small/room
        "$@" --data small/data; status=$?
        rm -r data && cp -a small/data . && exit $status"#;
    let world = World::new(4);
    world.run(0, &[]);
    let small = world.tracker.path("small");
    let disk = ["bwrap", "--dev-bind", "/", "/", "--size", "33554432", "--tmpfs", small.to_str().unwrap()];
    let mut statuses = Vec::new();
    for (day, room) in (1..).zip(["0", "36", "80", "160", "240", "320", "480", "4096"]) {
        world.set_day(day);
        let night = wrapped(&[&disk[..], &["sh", "-c", ON_A_FULL_DISK, room]].concat(), &world.command(&[])).output();
        let (status, errors) = night.map(|night| (night.status.code(), String::from_utf8(night.stderr))).unwrap();
        assert!(status == Some(0) || errors.as_ref().unwrap().contains(" space"), "{room} KiB: {errors:?}");
        statuses.push(status.unwrap());
        world.run(0, &[]);
    }
    assert!(
        matches!(statuses[..], [1, .., 0]) && statuses.iter().all(|status| [0, 1, 3].contains(status)),
        "{statuses:?}"
    );
    world.assert_whole(statuses.len());
}
