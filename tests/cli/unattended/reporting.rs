//! What a night says of itself: its output, its metrics and `status`.

use std::{fs, process::Command};

use assert_cmd::assert::OutputAssertExt;
use serde_json::Value;

use super::World;
use crate::fleet::Reply;

fn metric(world: &World, series: &str) -> f64 {
    let text = fs::read_to_string(world.tracker.path("data/tooltrail.prom")).unwrap();
    let value = text.lines().find_map(|line| line.strip_prefix(&format!("tooltrail_{series} ")));
    value.unwrap_or_else(|| panic!("no {series} in {text}")).parse().unwrap()
}

#[test]
fn a_good_night_is_silent_unless_asked() {
    let world = World::new(1);
    world.fleet.add("gone", |_| Reply::status(404));
    assert_eq!(world.run(0, &[]), (String::new(), String::new()));
    assert!(world.run(0, &["--verbose"]).0.contains("Remotes: 2; read: 1"));
    let night: Value = serde_json::from_str(&world.run(0, &["--json", "--skip", "Site"]).0).unwrap();
    let stages: Vec<_> = night["stages"].as_array().unwrap().iter().map(|end| &end["stage"]).collect();
    assert_eq!(stages, ["open", "crawl", "packages", "publish"]);
}

#[test]
fn metrics_and_status_keep_the_last_good_night_through_a_bad_one() {
    let world = World::new(2);
    world.fleet.add("locked", |_| Reply::status(401));
    assert!(world.tracker.ends(1, &["status"]).0.contains("no good night yet"));
    assert!(!world.tracker.path("data").exists());

    world.run(0, &[]);
    let good = metric(&world, "last_good_night_timestamp_seconds");
    assert_eq!(good, metric(&world, "last_night_timestamp_seconds"));
    assert_eq!(metric(&world, r#"targets{stage="crawl",state="read",reason="ok"}"#), 2.0);
    assert_eq!(metric(&world, r#"targets{stage="crawl",state="failed",reason="auth_required"}"#), 1.0);
    let status = world.tracker.json(&["status"]);

    world.fleet.break_registry(|_| Some(Reply::status(404)));
    world.run(3, &[]);
    assert_eq!(metric(&world, "last_good_night_timestamp_seconds"), good);
    assert_eq!(metric(&world, r#"stage_ok{stage="crawl"}"#), 0.0);
    assert_eq!(metric(&world, r#"stage_ok{stage="publish"}"#), 1.0);
    assert_eq!(metric(&world, r#"rows{table="observations"}"#), 6.0);
    assert_eq!(world.tracker.json(&["status"])["last_good_night"], status["last_good_night"]);
    let (text, _) = world.tracker.ends(1, &["status", "--max-age", "1ms"]);
    assert!(text.contains("Last night, crawl has a gap") && text.contains("Alarm: the last good night is"), "{text}");
}

#[test]
fn a_whole_crawl_is_a_good_night_where_run_is_not_used() {
    let world = World::new(1);
    world.fleet.crawl(&world.tracker, &[]);
    assert!(world.tracker.ok(&["status"]).contains("read 1 of 1"));
}

#[test]
#[ignore = "needs promtool"]
fn prometheus_accepts_the_metrics() {
    let world = World::new(1);
    world.run(0, &["--to", "public"]);
    world.run(0, &["--merge", "public,public", "--metrics", "night.prom"]);
    let metrics = fs::File::open(world.tracker.path("night.prom")).unwrap();
    Command::new("promtool").args(["check", "metrics"]).stdin(metrics).assert().success();
}
