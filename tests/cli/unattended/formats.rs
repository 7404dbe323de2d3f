//! What each released format holds still opens, whole.
//!
//! `tests/formats/N.tar.gz` is the store and the last snapshot of a `demo` by the first version whose store had
//! format N.

use std::fs::File;

use flate2::read::GzDecoder;
use itertools::Itertools;
use tooltrail_records::{Change, FieldChange, Row, tables};

use crate::support::Tracker;

fn unpacked(format: i64) -> Tracker {
    let tracker = Tracker::new();
    let archive = File::open(format!("{}/tests/formats/{format}.tar.gz", env!("CARGO_MANIFEST_DIR"))).unwrap();
    tar::Archive::new(GzDecoder::new(archive)).unpack(tracker.path("old")).unwrap();
    tracker
}

/// The rows that are facts. Changes are left out, since newer rules may label them otherwise.
fn facts(tracker: &Tracker, snapshot: &str) -> Vec<String> {
    let derived = [Change::table().name, FieldChange::table().name];
    let rows = |table: &str| {
        let csv = tracker.ok(&["query", &format!("select * from {table}"), "--format", "csv", "--snapshot", snapshot]);
        csv.lines().sorted().join("\n")
    };
    tables().iter().map(|table| table.name).filter(|name| !derived.contains(name)).map(rows).collect()
}

#[test]
fn each_format_of_store_and_snapshot_opens_whole() {
    for format in 1..=tooltrail_store::FORMAT_VERSION {
        let tracker = unpacked(format);
        tracker.ok(&["verify", "old/snapshot"]);
        tracker.ok(&["publish", "--data", "old"]);
        tracker.ok(&["import", "old/snapshot"]);
        tracker.publish();
        let kept = facts(&tracker, "old/snapshot");
        for snapshot in ["old/snapshots", "data/snapshots"] {
            assert_eq!(facts(&tracker, snapshot), kept, "format {format} in {snapshot}");
            let figures = tracker.json(&["stats", "--snapshot", snapshot]);
            assert_eq!([&figures["changes"], &figures["numbers_only"], &figures["directive_increases"]], [12, 6, 1]);
        }
        assert_eq!(tracker.rows("select count(*), count(toolset_id) from observations"), ["126,111"]);
    }
}
