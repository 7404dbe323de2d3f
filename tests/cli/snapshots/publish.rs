use std::{fs, os::unix::fs::MetadataExt};

use serde_json::json;

use super::*;

#[test]
fn a_snapshot_describes_itself_and_names_the_one_before() {
    let tracker = tracker();
    let first = publish(&tracker, "2026-09-02", &["--publisher", "Example \"Lab\"", "--license", "CC-BY-4.0"]);
    let before = files(&first);
    let second = publish(&tracker, "2026-09-02", &[]);

    assert_eq!(second, tracker.path("data/snapshots/2026-09-02.2"));
    assert_eq!(files(&first), before);
    let manifest = read_json(second.join("manifest.json"));
    assert_eq!(manifest["previous"], json!({"name": "2026-09-02", "sha256": before["manifest.json"]}));
    assert_eq!((&manifest["format"], &manifest["sources"]), (&json!(1), &json!({"import": 2})));
    says(fs::read_to_string(second.join("CITATION.cff")).unwrap(), r#"- name: "Example \"Lab\"""#);
    says(fs::read_to_string(second.join("README.md")).unwrap(), "Observations run from 2026-08-01 to 2026-09-02.");
    assert!(second.join("queries/headline.sql").exists());
    assert_eq!(read_json(tracker.path("data/snapshots/latest.json"))["name"], "2026-09-02.2");
    assert_eq!(read_json(tracker.path("data/snapshots/index.json"))["snapshots"][0]["name"], "2026-09-02");
}

#[test]
fn an_empty_store_gives_every_table() {
    let tracker = Tracker::new();
    assert_eq!(parts(&tracker.publish()).len(), tooltrail_records::tables().len());
    assert_eq!(tracker.rows("SELECT count(*) FROM changes JOIN targets USING (target_id)"), ["0"]);
    tracker.ok(&["verify"]);
}

#[test]
fn parts_that_did_not_change_are_shared_and_the_bytes_follow_from_the_store() {
    let tracker = tracker();
    let first = publish(&tracker, "2026-09-02", &["--to", "public"]);
    tracker.import(&[reading("news", "2026-09-03", 8)]);
    let report = tracker.json(&["publish", "--date", "2026-09-03", "--to", "public"]);
    let second = parts(&tracker.path("data/snapshots/2026-09-03"));

    assert_eq!((&report["written"]["new_parts"], &report["sent"]["new_parts"]), (&json!(1), &json!(1)));
    for path in second.keys().filter(|path| !path.starts_with("observations/2026-09")) {
        for root in ["data/snapshots", "public"] {
            let inode = |date| fs::metadata(tracker.path(root).join(date).join(path)).unwrap().ino();
            assert_eq!(inode("2026-09-02"), inode("2026-09-03"), "{path}");
        }
    }
    fs::remove_dir_all(first.parent().unwrap()).unwrap();
    assert_eq!(parts(&publish(&tracker, "2027-05-05", &[])), second);
}

#[test]
fn late_data_and_a_new_month_give_what_a_first_publish_would() {
    let tracker = tracker();
    tracker.publish();
    tracker.import(&[reading("news", "2026-08-10", 9), reading("shop", "2026-10-01", 3)]);
    let next = tracker.publish();
    tracker.ok(&["verify", text(&next)]);
    let reusing = parts(&next);
    fs::remove_dir_all(tracker.path("data/snapshots")).unwrap();
    assert_eq!(parts(&tracker.publish()), reusing);
}

#[test]
fn a_reading_from_the_far_future_does_not_end_the_present_month() {
    let tracker = tracker();
    tracker.import(&[reading("clock", "2999-01-01", 1)]);
    let observed =
        Vec::from_iter(parts(&tracker.publish()).into_keys().filter(|path| path.starts_with("observations")));
    let periods = Vec::from_iter(observed.iter().map(|path| path.rsplit_once('-').unwrap().0));
    assert_eq!(periods, ["observations/2026-08", "observations/2026-09", "observations/2999-01"]);
}

#[test]
fn a_damaged_part_is_written_again_and_not_shared() {
    let tracker = tracker();
    let first = tracker.publish();
    for (index, path) in parts(&first).keys().enumerate() {
        let path = first.join(path);
        match index % 2 {
            0 => fs::write(&path, vec![0; fs::read(&path).unwrap().len()]).unwrap(),
            _ => fs::remove_file(path).unwrap(),
        }
    }
    tracker.import(&[reading("news", "2026-08-05", 7)]);
    tracker.ok(&["verify", text(&tracker.publish())]);
}

#[test]
fn the_snapshot_published_last_is_the_latest_whatever_its_date() {
    let tracker = tracker();
    publish(&tracker, "2026-09-02", &[]);
    tracker.import(&[reading("news", "2026-09-03", 9)]);
    publish(&tracker, "2020-01-01", &[]);
    assert_eq!(tracker.rows("SELECT count(*) FROM changes"), ["4"]);
}

#[test]
fn a_store_that_has_lost_observations_is_not_published_over_them() {
    let tracker = tracker();
    publish(&tracker, "2026-09-02", &["--to", "public"]);
    let before = files(&tracker.path("public"));
    // As many observations on the same days, but other ones.
    let days = ["2026-08-01", "2026-08-02", "2026-08-20", "2026-09-01", "2026-09-02"];
    let other = Tracker::new();
    other.import(&days.map(|day| [reading("one", day, 1), reading("two", day, 1)]).concat());
    let (to, key) = (tracker.path("public"), tracker.path("data/signing.key"));
    let again = ["publish", "--to", text(&to), "--signing-key-file", text(&key)];

    says(other.fails(&again), "would lose them; restore them with `tooltrail import");
    assert_eq!(files(&to), before);
    other.ok(&["import", text(&to)]);
    other.ok(&again);
    other.ok(&["verify", text(&to), "--since", text(&to.join("2026-09-02"))]);
}

#[test]
fn old_snapshots_are_deleted_only_on_request_and_their_names_do_not_return() {
    let tracker = tracker();
    tracker.write("public/notes.txt", "mine");
    for _ in 0..2 {
        publish(&tracker, "2026-09-02", &["--to", "public"]);
    }
    publish(&tracker, "2026-09-02", &["--to", "public", "--keep", "1"]);
    assert_eq!(names(&tracker.path("data/snapshots")), ["2026-09-02.3", "index.json", "latest.json"]);
    assert!(tracker.path("public/2026-09-02").exists());

    publish(&tracker, "2026-09-02", &["--to", "public", "--keep-published", "2"]);
    assert_eq!(
        names(&tracker.path("public")),
        ["2026-09-02.3", "2026-09-02.4", "index.json", "latest.json", "notes.txt"]
    );
    tracker.ok(&["verify", "public/2026-09-02.3"]);
    tracker.ends(2, &["publish", "--keep", "0"]);
}

#[test]
fn the_hashes_edition_has_every_row_and_none_of_the_text() {
    let tracker = tracker();
    publish(&tracker, "2026-09-02", &["--edition", "hashes", "--to", "public"]);
    let ask = |sql: &str, snapshot| tracker.ok(&["query", sql, "--format", "jsonl", "--snapshot", snapshot]);
    for table in tooltrail_records::tables() {
        let [full, hashes] =
            ["data/snapshots", "public"].map(|from| ask(&format!("SELECT * FROM {}", table.name), from));
        assert_eq!(full.lines().count(), hashes.lines().count());
        assert!(!hashes.contains(CANARY), "{hashes}");
    }
    for path in files(&tracker.path("public")).keys() {
        assert!(
            !String::from_utf8_lossy(&fs::read(tracker.path("public").join(path)).unwrap()).contains(CANARY),
            "{path}"
        );
    }
    says(ask("SELECT * FROM tools", "data/snapshots"), CANARY);
    assert_eq!(tracker.json(&["stats", "--snapshot", "public"])["directive_increases"], 1);
    says(tracker.ok(&["verify", "public"]), "not checked  labels");
    says(Tracker::new().fails(&["import", text(&tracker.path("public"))]), "hashes edition");
    says(tracker.fails(&["publish", "--to", "public"]), "holds the hashes edition");
}

#[test]
fn a_place_that_cannot_be_written_is_refused_before_any_work() {
    let tracker = tracker();
    says(tracker.fails(&["publish", "--to", "http://127.0.0.1:1/x"]), "can only be read");
    says(tracker.ends(2, &["publish", "--to", "ftp://127.0.0.1/x"]).1, "`ftp://` is not supported");
    tracker.write("website/index.json", r#"{"pages": []}"#);
    says(tracker.fails(&["publish", "--to", "website"]), "index.json is not tooltrail's");
    assert!(!tracker.path("data/snapshots").exists());
    says(tracker.fails(&["publish", "--to", text(&tracker.publish().join("more"))]), "a snapshot is never altered");
}
