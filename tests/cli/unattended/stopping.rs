//! Signals, the deadline and the lock.

use std::{
    process::Child,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread::sleep,
    time::Instant,
};

use assert_cmd::assert::OutputAssertExt;
use predicates::str::contains;
use rustix::process::{Pid, Signal, kill_process};

use super::{World, wait_until};
use crate::fleet::{Mcp, Reply, Speaks, findings};

/// Adds a server that says nothing for as long as the result is true.
fn add_stalling(world: &World) -> Arc<AtomicBool> {
    let stalls = Arc::new(AtomicBool::new(true));
    let fault = {
        let stalls = stalls.clone();
        move |_: &_| stalls.load(Relaxed).then(Reply::silence)
    };
    world.fleet.add("stalling", Mcp::new(Speaks::Json, &["a"]).except(fault));
    stalls
}

/// Starts a night, and waits until it has stored all but the stalling server.
fn start_and_stall(world: &World) -> Child {
    let night = world.start(&["--timeout", "600"]);
    wait_until(|| world.tracker.path("data/store.sqlite").exists());
    wait_until(|| findings(&world.tracker).values().filter(|found| *found == "1").count() == world.servers.len());
    night
}

#[test]
fn sigterm_publishes_what_was_read_and_the_next_run_goes_on() {
    let world = World::new(3);
    let stalls = add_stalling(&world);
    let night = start_and_stall(&world);
    kill_process(Pid::from_child(&night), Signal::TERM).unwrap();
    night.wait_with_output().unwrap().assert().code(3).stderr(contains("stopped with 1 remotes still to read"));
    assert_eq!(world.tracker.rows("select listed, read, skipped from runs where job = 'crawl'"), ["4,3,1"]);

    stalls.store(false, Relaxed);
    world.run(0, &["--timeout", "600"]);
    assert_eq!((world.count("observations"), world.count("runs where job = 'crawl'")), (4, 1));
}

#[test]
fn the_deadline_ends_the_reading_and_the_night_is_still_published() {
    let world = World::new(2);
    add_stalling(&world);
    let (_, errors) = world.run(3, &["--timeout", "600", "--deadline", "5s"]);
    assert!(errors.contains("the deadline is near"), "{errors}");
    assert_eq!(world.tracker.rows("select outcome, count(*) from observations group by 1"), ["ok,2"]);
}

#[test]
fn a_second_run_is_refused_until_the_first_has_gone() {
    let world = World::new(1);
    let stalls = add_stalling(&world);
    let mut first = start_and_stall(&world);
    for command in ["run", "crawl", "packages"] {
        assert!(world.tracker.fails(&[command, "--config", "settings.toml"]).contains("another run is still going"));
    }
    first.kill().unwrap();
    first.wait().unwrap();
    stalls.store(false, Relaxed);
    world.run(0, &[]);
}

#[test]
fn sigkill_at_any_moment_loses_and_invents_nothing() {
    let (world, mut dice) = (World::new(12), fastrand::Rng::with_seed(8));
    let nightly = ["--to", "public"];
    let start = Instant::now();
    world.run(0, &nightly);
    let one_night = start.elapsed();
    for day in 1..=3 {
        world.set_day(day);
        for _ in 0..5 {
            let mut night = world.start(&nightly);
            sleep(one_night.mul_f64(dice.f64()));
            night.kill().unwrap();
            night.wait().unwrap();
        }
        world.run(0, &nightly);
    }
    world.assert_whole(3);
    world.tracker.ok(&["verify", "public"]);
    assert_eq!(world.tracker.json(&["stats", "--snapshot", "public"])["changes"], 36);
}
