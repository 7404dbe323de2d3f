//! `stats`.

use std::fs;

use itertools::Itertools;
use serde_json::{Value, json};

use super::{dataset::sample, history};
use crate::support::Tracker;

/// Some members of a JSON object, joined by spaces.
fn pick(row: &Value, columns: &str) -> String {
    let text = |column| row[column].as_str().map_or_else(|| row[column].to_string(), str::to_owned);
    columns.split(' ').map(text).join(" ")
}

fn figure(tracker: &Tracker, args: &[&str], columns: &str) -> Vec<String> {
    let report = tracker.json(&[&["stats"], args].concat());
    report[args[0]].as_array().unwrap().iter().map(|row| pick(row, columns)).collect()
}

#[test]
fn options_narrow_the_headline() {
    let tracker = history::published();
    let columns = "changes servers_changed operators_changed numbers_only directive_increases directive_servers";
    for (options, expected) in [
        ("", "7 4 3 3 2 2"),
        ("--from 2026-09-06 --to 2026-09-20", "4 4 3 1 2 2"),
        ("--to 2026/9/2", "1 1 1 1 0 0"),
        ("--core", "6 4 3 3 2 2"),
        ("--kind NPM", "1 1 1 0 0 0"),
        ("--kind pypi", "0 0 0 0 0 0"),
        ("--without npm:@it's --without small.example", "4 2 1 3 1 1"),
        ("--without-largest 1", "3 2 2 0 1 1"),
        ("--without-largest 1 --from 2026-09-07", "0 0 0 0 0 0"),
    ] {
        let args: Vec<_> = ["stats"].into_iter().chain(options.split_whitespace()).collect();
        assert_eq!(pick(&tracker.json(&args), columns), expected, "{options}");
    }
    assert_eq!(tracker.json(&["stats", "--core"])["numbers_only_share"], 0.5);
    assert_eq!(tracker.json(&["stats", "--from", "2027-01-01"])["numbers_only_share"], Value::Null);
}

#[test]
fn breakdowns_count_changes_servers_and_operators() {
    let tracker = history::published();
    assert_eq!(
        figure(&tracker, &["by_day"], "day changes servers operators"),
        ["2026-09-02 1 1 1", "2026-09-03 1 1 1", "2026-09-06 3 3 2", "2026-09-20 1 1 1", "2026-10-10 1 1 1"]
    );
    assert_eq!(figure(&tracker, &["by_kind"], "kind changes servers operators"), ["remote 6 3 2", "npm 1 1 1"]);
    assert_eq!(
        figure(&tracker, &["by_operator", "--top", "2"], "operator changes servers"),
        ["big.example 4 2", "small.example 2 1"]
    );
    assert_eq!(figure(&tracker, &["without_largest"], "left_out changes servers operators"), ["0 7 4 3", "1 3 2 2"]);
    let labels = figure(&tracker, &["by_label"], "label changes servers operators");
    for expected in ["directive_increase 2 2 2", "numbers_only 3 2 1", "core 6 4 3"] {
        assert!(labels.iter().any(|row| row == expected), "{expected} in {labels:?}");
    }
}

#[test]
fn times_count_only_servers_that_were_watched_long_enough() {
    let tracker = history::published();
    assert_eq!(figure(&tracker, &["time_between"], "intervals servers median_days"), ["3 2 3.0"]);
    assert_eq!(figure(&tracker, &["first_sight"], "within_days watched changed"), ["1 5 2", "7 4 2", "30 3 2"]);
}

#[test]
fn text_names_the_base_of_each_share() {
    let text = history::published().ok(&["stats", "--all"]);
    insta::assert_snapshot!(text.split_once(", ").unwrap().1);
}

#[test]
fn sources_are_never_added_up() {
    let tracker = sample().published();
    assert_eq!(pick(&tracker.json(&["stats"]), "source changes"), "histor 4");
    tracker.import(&history::lines());
    let snapshot = tracker.publish();
    assert!(tracker.fails(&["stats"]).contains("histor and import, which are never added up"));
    assert!(tracker.fails(&["stats", "--source", "other"]).contains("it has histor and import"));
    assert_eq!(pick(&tracker.json(&["stats", "--source", "Import"]), "source changes"), "import 7");
    assert_eq!(figure(&tracker, &["by_source"], "source changes"), ["histor 4", "import 7"]);

    let shipped: Value = serde_json::from_slice(&fs::read(snapshot.join("figures.json")).unwrap()).unwrap();
    assert_eq!([0, 1].map(|row| pick(&shipped["rows"][row], "source changes")), ["histor 4", "import 7"]);
}

#[test]
fn an_empty_snapshot_has_figures_of_zero() {
    let tracker = Tracker::new();
    tracker.import(&[]);
    tracker.publish();
    assert_eq!(pick(&tracker.json(&["stats", "--all"]), "source changes by_day"), "tooltrail 0 []");
}

#[test]
fn options_that_would_quietly_count_the_wrong_thing_are_refused() {
    let tracker = history::published();
    assert!(tracker.fails(&["stats", "--from", "2026-10-01", "--to", "2026-09-01"]).contains("is after"));
    assert!(tracker.fails(&["stats", "--without", "a.big.example"]).contains("no server has the operator"));
    assert!(tracker.ends(2, &["stats", "--from", "01/02/2026"]).1.contains("day or the month first"));
}

#[test]
fn the_sql_that_is_explained_gives_the_figure() {
    let tracker = Tracker::new();
    let source = r"x\' OR ''='' /*top*/1 $a --";
    tracker.write("lines.jsonl", history::lines().iter().join("\n"));
    tracker.ok(&["import", "lines.jsonl", "--source", source]);
    tracker.ok(&["import", "lines.jsonl"]);
    tracker.publish();
    let args = ["stats", "by_kind", "--source", source, "--without-largest", "1", "--to", "2026-09-30"];
    let sql = tracker.ok(&[&args[..], &["--explain"]].concat());
    let rows: Value = serde_json::from_str(&tracker.ok(&["query", "--json", "--", &sql])).unwrap();
    assert_eq!((rows.as_array().unwrap().len(), &rows[0]["changes"]), (2, &json!(1)));
    assert_eq!(rows, tracker.json(&args)["by_kind"]);
}
