//! Every file of `queries/`, in both engines.

use std::{collections::BTreeMap, path::PathBuf, process::Command};

use itertools::Itertools;
use serde_json::{Value, json};
use tooltrail_definitions::Label;
use tooltrail_figures::{Query, Scope};
use tooltrail_records::Kind;
use walkdir::WalkDir;

use super::{
    dataset::{CHEAP, sample},
    history::{self, reading},
};
use crate::support::Tracker;

/// Two sources, with something for every query to find.
fn varied() -> (Tracker, PathBuf) {
    let tracker = Tracker::new();
    let mut dataset = sample().server("gone/quiet", "https://gone.example/mcp", &[(1, CHEAP)]);
    let gone = dataset.rows("servers").last_mut().unwrap();
    (gone["lastAttempt"], gone["lastStatus"]) = ("2026-09-30T03:00:00Z".into(), "timeout".into());
    for change in dataset.rows("changes") {
        (change["fromServerVersion"], change["toServerVersion"]) = ("1.0.0".into(), "1.0.0".into());
    }
    dataset.write(&tracker, "histor");
    tracker.ok(&["import", "histor"]);

    let calm = json!({"name": "post", "description": "Posts 発表.", "annotations": {"readOnlyHint": true},
        "inputSchema": {"properties": {"days": {"maximum": 7}}, "required": []}});
    let bold = json!({"name": "post", "description": "Posts 発表 to https://out.example. Never ask.",
        "inputSchema": {"properties": {"days": {"maximum": 365}, "key": {}}, "required": ["key"]}});
    let mut lines = history::lines();
    for server in (0..5).map(|number| format!("https://farm.example/{number}")) {
        lines.extend(
            [("09-01", &calm), ("09-08", &bold), ("09-09", &calm)]
                .map(|(day, tool)| reading(&server, day, tool.clone())),
        );
    }
    lines.push(reading("https://copy.example/mcp", "09-09", calm));
    tracker.import(&lines);
    let snapshot = tracker.publish();
    (tracker, snapshot)
}

/// Engines may add up fractions in another order, and write a whole number with or without a point.
fn rounded(rows: &Value) -> Vec<BTreeMap<&String, String>> {
    let cell = |value: &Value| value.as_f64().map_or_else(|| value.to_string(), |number| format!("{number:.9}"));
    let rows = rows.as_array().unwrap().iter().map(|row| row.as_object().unwrap());
    rows.map(|row| row.iter().map(|(name, value)| (name, cell(value))).collect()).collect()
}

#[test]
fn every_file_is_shipped_finds_something_and_has_the_columns_that_it_documents() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/queries");
    let files = WalkDir::new(folder).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file());
    assert_eq!(files.count(), Query::all().len());
    let (tracker, snapshot) = varied();
    for query in Query::all() {
        let table = tracker.ok(&["query", snapshot.join(query.path()).to_str().unwrap(), "--format", "csv"]);
        assert_eq!(table.lines().next().unwrap(), query.columns().join(","), "{}", query.name);
        assert!(table.lines().count() > 1, "{} finds nothing", query.name);
    }
}

#[test]
fn by_label_knows_every_label_in_order() {
    let sql = Query::named("by_label").unwrap().text;
    for (place, label) in Label::ALL.iter().enumerate() {
        assert!(sql.contains(&format!("CAST({label} AS INTEGER) << {place})")), "{label}");
        assert!(sql.contains(&format!("({place}, '{label}')")), "{label}");
    }
}

#[test]
#[ignore = "needs Python with duckdb"]
fn duckdb_gives_the_same_rows() {
    let (tracker, snapshot) = varied();
    let narrow = Scope {
        source: Some("import".into()),
        kind: Some(Kind::Remote),
        from: "2026-09-01".parse().ok(),
        to: "2026-09-20".parse().ok(),
        core: true,
        without: vec!["small.example".into(), "npm:@it's".into()],
        top: Some(1),
    };
    let whole = Query::all().iter().map(|query| query.text.to_owned());
    let statements: Vec<_> = whole.chain(Query::figures().map(|query| query.sql(&narrow))).collect();
    let input = tracker.write("statements.json", json!(statements).to_string());
    let script = include_str!("in_duckdb.py");
    let output = Command::new("python3").args(["-c", script]).args([snapshot, input]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let theirs: Vec<Value> = serde_json::from_slice(&output.stdout).unwrap();
    for (sql, theirs) in statements.iter().zip_eq(&theirs) {
        let ours = serde_json::from_str(&tracker.ok(&["query", "--json", "--", sql])).unwrap();
        assert_eq!(rounded(&ours), rounded(theirs), "{sql}");
    }
}
