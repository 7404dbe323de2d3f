use std::fs;

use serde_json::json;

use super::{doctor::Doctor, *};

#[test]
fn it_says_whose_key_signed() {
    let (tracker, stranger) = (tracker(), Tracker::new());
    let (snapshot, other) = (tracker.publish(), stranger.publish());
    let report = tracker.json(&["verify", text(&snapshot)]);
    assert_eq!(report["key_trusted"], false);
    says(tracker.ok(&["verify"]), "only the snapshot's own key");
    says(tracker.ok(&["verify", "--key", report["public_key"].as_str().unwrap()]), "the key that you trust");
    assert_eq!(tracker.json(&["verify", "--key", text(&snapshot.join("minisign.pub"))])["key_trusted"], true);
    says(tracker.fails(&["verify", "--key", text(&other.join("minisign.pub"))]), "is signed by the key");
    says(tracker.ends(2, &["verify", "--key", "nonsense"]).1, "not a minisign public key");
}

#[test]
fn any_file_that_is_altered_missing_or_added_fails() {
    let tracker = tracker();
    let snapshot = tracker.publish();
    let verify = ["verify", text(&snapshot), "--files-only"];
    for path in files(&snapshot).keys().filter(|path| !path.starts_with("queries/") || path.ends_with("headline.sql")) {
        let (file, mut bytes) = (snapshot.join(path), fs::read(snapshot.join(path)).unwrap());
        let middle = bytes.len() / 2;
        fs::remove_file(&file).unwrap();
        tracker.fails(&verify);
        bytes[middle] ^= 1;
        fs::write(&file, &bytes).unwrap();
        tracker.fails(&verify);
        bytes[middle] ^= 1;
        fs::write(&file, &bytes).unwrap();
    }
    tracker.ok(&verify);
    fs::write(snapshot.join("changes/more.parquet"), "rows").unwrap();
    says(tracker.fails(&verify), "changes/more.parquet is not in the manifest");
}

#[test]
fn a_doctored_table_fails_though_it_is_signed_again() {
    let tracker = tracker();
    let snapshot = tracker.publish();
    let verify = |status, table, sql| {
        tracker.ends(status, &["verify", &Doctor::new(&tracker, &snapshot).rewrite(table, sql).sign()]).1
    };
    verify(0, "changes", "SELECT * FROM changes ORDER BY changed_at DESC");
    for (table, sql, fault) in [
        (
            "changes",
            "SELECT * REPLACE (false AS directive_increase) FROM changes",
            "`directive_increase` is false but should be true",
        ),
        ("changes", "SELECT * FROM changes WHERE NOT directive_increase", "lacks a row"),
        ("changes", "SELECT * FROM changes UNION ALL SELECT * FROM changes", "has a row that does not follow"),
        ("field_changes", "SELECT * REPLACE ('\"kind\"' AS new_value) FROM field_changes", "`new_value` is"),
        (
            "tools",
            "SELECT * REPLACE (replace(definition, 'never', 'please') AS definition) FROM tools",
            "does not match its id",
        ),
        ("tools", "SELECT * REPLACE ('Harmless.' AS description) FROM tools", "`description` is \"Harmless.\""),
        ("toolsets", "SELECT * REPLACE ('Be kind.' AS instructions) FROM toolsets", "does not match its id"),
        ("toolsets", "SELECT * REPLACE ('0' AS interop_digest) FROM toolsets", "wrong `interop_digest`"),
        ("toolset_tools", "SELECT * FROM toolset_tools LIMIT 2", "does not match its id"),
        ("targets", "SELECT * REPLACE (upper(address) AS address) FROM targets", "does not match its id"),
        ("observations", "SELECT * REPLACE (9 AS tool_count) FROM observations", "`tool_count` is 9 but should be 1"),
        ("observations", "SELECT * FROM observations WHERE observed_on <> '2026-08-02'", "doctored/"),
    ] {
        says(verify(1, table, sql), fault);
    }
}

#[test]
fn a_doctored_summary_fails_though_it_is_signed_again() {
    let tracker = tracker();
    let snapshot = tracker.publish();
    let doctor = || Doctor::new(&tracker, &snapshot);

    let figures =
        fs::read_to_string(snapshot.join("figures.json")).unwrap().replace("\"changes\": 3", "\"changes\": 2");
    let edited = doctor();
    fs::write(edited.folder.join("figures.json"), figures).unwrap();
    says(tracker.fails(&["verify", &edited.sign()]), "figures.json is not what the tables give");

    let edited = doctor().edit(|manifest| manifest["sources"] = json!({"tooltrail": 2}));
    says(tracker.fails(&["verify", &edited.sign()]), "other sources, runs or datasets");

    let without_a_month = doctor().edit(|manifest| _ = manifest["tables"]["changes"].as_array_mut().unwrap().pop());
    let month = parts(&snapshot).into_keys().find(|path| path.starts_with("changes/2026-09")).unwrap();
    fs::remove_file(without_a_month.folder.join(month)).unwrap();
    says(tracker.fails(&["verify", &without_a_month.sign()]), "lacks the rows of 2026-09-01");

    // Neither claim gets a snapshot out of having its labels checked.
    let edited = doctor().edit(|manifest| manifest["edition"] = "hashes".into());
    says(tracker.fails(&["verify", &edited.sign()]), "has servers' text");
    let edited = doctor().edit(|manifest| manifest["rules_version"] = 999.into());
    says(tracker.ends(3, &["verify", &edited.sign()]).0, "only partly verified");
}

#[test]
fn a_change_dropped_from_the_hashes_edition_fails() {
    let tracker = tracker();
    let snapshot = publish(&tracker, "2026-09-02", &["--edition", "hashes"]);
    let doctored =
        Doctor::new(&tracker, &snapshot).rewrite("changes", "SELECT * FROM changes WHERE numbers_only").sign();
    says(tracker.fails(&["verify", &doctored]), "lacks the change");
}

#[test]
fn an_observation_that_vanished_is_found_from_an_earlier_snapshot() {
    let tracker = tracker();
    let first = publish(&tracker, "2026-09-02", &[]);
    tracker.import(&[reading("news", "2026-10-01", 8)]);
    let second = publish(&tracker, "2026-10-01", &[]);
    says(tracker.ok(&["verify", text(&second), "--since", text(&first)]), "(6), which are all still there");

    // History without one reading agrees with itself.
    let rewritten = Tracker::new();
    rewritten.import(&[reading("shop", "2026-08-01", 1)]);
    let second = publish(&rewritten, "2026-10-01", &["--signing-key-file", text(&tracker.path("data/signing.key"))]);
    tracker.ok(&["verify", text(&second)]);
    says(tracker.fails(&["verify", text(&second), "--since", text(&first)]), "has lost or altered an observation");
}

#[test]
fn an_old_snapshot_cannot_pass_for_a_new_one() {
    let tracker = tracker();
    let old = publish(&tracker, "2026-09-02", &[]);
    tracker.ok(&["verify", text(&copy(&tracker, &old, "any-name"))]);
    says(tracker.fails(&["verify", text(&copy(&tracker, &old, "2026-12-24"))]), "holds another date's snapshot");
}
