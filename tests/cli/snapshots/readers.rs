//! Snapshots in other people's programs.

use super::*;

#[test]
#[ignore = "needs Python with duckdb, pandas, polars and pyarrow"]
fn the_manuals_snippets_give_the_same_answer_in_duckdb_pandas_and_polars() {
    let (tracker, snippets) = (tracker(), code_blocks("python"));
    let snapshot = tracker.publish();
    assert_eq!(snippets.len(), 3);
    for snippet in snippets {
        let (printed, _) = ends(0, Command::new("python3").args(["-c", snippet]).current_dir(&snapshot));
        assert_eq!(printed, "[('shop', 2), ('news', 1)]\n", "{snippet}");
    }
}

#[test]
#[ignore = "needs Python with duckdb, pandas, polars, pyarrow and pyyaml"]
fn every_table_and_description_opens_elsewhere() {
    let tracker = tracker();
    super::import::add_the_rest(&tracker);
    for edition in ["full", "hashes"] {
        let snapshot = publish(
            &tracker,
            "2026-09-02",
            &["--edition", edition, "--publisher", "A: \"b\"\n#c\u{85}", "--license", "CC0-1.0"],
        );
        tracker.ok(&["query", "SELECT * FROM changes", "--output", "result.parquet", "--snapshot", text(&snapshot)]);
        let mut python = Command::new("python3");
        python.args(["-c", include_str!("elsewhere.py")]).arg(tracker.path("result.parquet"));
        assert_eq!(ends(0, python.current_dir(snapshot).env("TZ", "Pacific/Auckland")).0, "11 tables agree\n");
    }
}
