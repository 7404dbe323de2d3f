//! `run`, `status` and `demo`, left alone.

mod cluster;
mod demo;
mod faults;
mod formats;
mod manual;
mod reporting;
mod settings;
mod stopping;
mod webhook;

use std::{
    fs,
    process::{Child, Command, Stdio},
    thread::sleep,
    time::{Duration, Instant},
};

use crate::{
    fleet::{Fleet, Mcp, Speaks},
    support::Tracker,
};

/// A tracker, and a registry whose servers `s0`, `s1`, … change when they are told to.
struct World {
    tracker: Tracker,
    fleet: Fleet,
    servers: Vec<Mcp>,
}

impl World {
    fn new(servers: usize) -> Self {
        let fleet = Fleet::new();
        let servers: Vec<_> = (0..servers).map(|_| Mcp::new(Speaks::Sessions, &["day_0"])).collect();
        for (number, server) in servers.iter().enumerate() {
            fleet.add(&format!("s{number}"), server.handler());
        }
        let tracker = Tracker::new();
        tracker.write("settings.toml", format!("registry = '{}'\nallow-private = true\n", fleet.url()));
        Self { tracker, fleet, servers }
    }

    /// Gives every server a list that it has not had before.
    fn set_day(&self, day: usize) {
        self.servers.iter().for_each(|server| server.set_tools(&[&format!("day_{day}")]));
    }

    fn command(&self, more: &[&str]) -> Command {
        self.tracker.command(&with_run(more))
    }

    /// Runs a night that must end with `status`, and gives its stdout and stderr.
    #[track_caller]
    fn run(&self, status: i32, more: &[&str]) -> (String, String) {
        self.tracker.ends(status, &with_run(more))
    }

    fn start(&self, more: &[&str]) -> Child {
        self.command(more).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    /// How many rows the newest snapshot has `from` somewhere.
    #[track_caller]
    fn count(&self, from: &str) -> usize {
        self.tracker.rows(&format!("select count(*) from {from}"))[0].parse().unwrap()
    }

    /// Every snapshot verifies, and the newest has each server's one change from each day to the next, and no other.
    #[track_caller]
    fn assert_whole(&self, last_day: usize) {
        for entry in fs::read_dir(self.tracker.path("data/snapshots")).unwrap().map(Result::unwrap) {
            if entry.file_name().to_string_lossy().starts_with(|first: char| first.is_ascii_digit()) {
                self.tracker.ok(&["verify", entry.path().to_str().unwrap()]);
            }
        }
        let added = "select tool, count(*) from field_changes where old_value is null group by tool order by tool";
        let expected: Vec<_> = (1..=last_day).map(|day| format!("day_{day},{}", self.servers.len())).collect();
        assert_eq!((self.tracker.rows(added), self.count("changes")), (expected, last_day * self.servers.len()));
    }
}

fn with_run<'a>(more: &[&'a str]) -> Vec<&'a str> {
    [&["run", "--config", "settings.toml"], more].concat()
}

#[track_caller]
fn wait_until(mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never came about");
        sleep(Duration::from_millis(10));
    }
}

/// `command`, started by `wrapper`, such as `faketime`.
fn wrapped(wrapper: &[&str], command: &Command) -> Command {
    let mut wrapped = Command::new(wrapper[0]);
    wrapped.args(&wrapper[1..]).arg(command.get_program()).args(command.get_args());
    wrapped.current_dir(command.get_current_dir().unwrap());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => wrapped.env(name, value),
            None => wrapped.env_remove(name),
        };
    }
    wrapped
}
