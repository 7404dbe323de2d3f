//! End-to-end tests of `packages`, with real containers and a local index.

mod cleanup;
mod history;
pub mod index;
mod installing;
mod isolation;
mod launches;

use std::process::{Command, Output};

use index::Index;
use serde_json::{Value, json};

use crate::support::Tracker;

/// A tracker whose npm and uv use a local index.
struct Bench {
    tracker: Tracker,
    index: Index,
}

impl Bench {
    fn new() -> Self {
        Self { tracker: Tracker::new(), index: Index::start() }
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.tracker.command(&["packages", "--json", "--registry", &self.index.url]);
        self.index.serve(command.args(args), &self.tracker);
        command
    }

    /// The report of a run that must end with `status`.
    #[track_caller]
    fn packages(&self, status: i32, args: &[&str]) -> Value {
        report(status, self.command(args).output().unwrap())
    }

    /// Publishes, and gives the rows of a query.
    #[track_caller]
    fn rows(&self, sql: &str) -> Vec<String> {
        self.tracker.publish();
        self.tracker.rows(sql)
    }

    /// `ADDRESS,TOOL,DESCRIPTION` for each tool that was read.
    #[track_caller]
    fn tools(&self) -> Vec<String> {
        self.rows(
            "SELECT address, name, description FROM observations JOIN targets USING (target_id)
             JOIN toolset_tools USING (toolset_id) JOIN tools USING (tool_id) ORDER BY address, released_at, name",
        )
    }
}

#[track_caller]
fn report(status: i32, Output { status: ended, stdout, stderr }: Output) -> Value {
    let (stdout, stderr) = (String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap());
    assert_eq!(ended.code(), Some(status), "{stdout}\n{stderr}");
    assert!(!(stdout.clone() + &stderr).contains(index::TOKEN), "{stdout}\n{stderr}");
    serde_json::from_str(&stdout).unwrap()
}

/// Checks `PACKAGE OUTCOME` for each version in a report.
#[track_caller]
fn assert_outcomes(report: &Value, wanted: &[&str]) {
    let line = |tried: &Value| format!("{} {}", tried["package"].as_str().unwrap(), tried["outcome"].as_str().unwrap());
    assert_eq!(report["versions"].as_array().unwrap().iter().map(line).collect::<Vec<_>>(), wanted, "{report:#}");
}

#[test]
fn without_a_sandbox_nothing_is_run_and_the_user_is_told_how_to_get_one() {
    let bench = Bench::new();
    bench.index.npm("a@1.0.0", 1, "serve({})");
    let report = report(3, bench.command(&["npm:a"]).env("PATH", bench.tracker.path("nothing")).output().unwrap());
    assert!(report["gap"].as_str().unwrap().contains("apt-get install bubblewrap"), "{report}");
    assert_eq!(bench.index.asked(), [""; 0]);
}

#[test]
fn a_registry_without_packages_needs_no_sandbox() {
    let bench = Bench::new();
    bench.index.register(json!({"registryType": "oci", "identifier": "a"}));
    bench.index.register(json!({"registryType": "npm", "identifier": "../a"}));
    let report = report(0, bench.command(&[]).env("PATH", bench.tracker.path("nothing")).output().unwrap());
    assert_eq!((&report["gap"], &report["coverage"]["skipped_by_reason"]), (&Value::Null, &json!({"invalid_name": 1})));
}

#[test]
fn wrong_usage_is_explained() {
    let tracker = Tracker::new();
    assert!(tracker.ends(2, &["packages", "left-pad"]).1.contains("npm:NAME or pypi:NAME"));
    assert!(tracker.ends(2, &["packages", "npm:a", "--memory", "512"]).1.contains("at least 64M"));
    assert!(tracker.ends(2, &["packages", "npm:a", "--sandbox", "none"]).1.contains("bubblewrap"));
}
