//! Snapshots that someone made to harm their reader.

use std::{fs, os::unix::fs::symlink};

use super::{doctor::Doctor, *};

/// Every way of taking a snapshot in must fail with these words, and leave nothing behind.
#[track_caller]
fn is_refused(snapshot: &str, words: &str) {
    let reader = Tracker::new();
    for command in ["verify", "pull", "import"] {
        says(reader.fails(&[command, snapshot]), words);
    }
    assert_eq!(files(&reader.path(".")), BTreeMap::new());
}

#[test]
fn a_manifest_cannot_reach_outside_its_folder() {
    let tracker = tracker();
    let snapshot = tracker.publish();
    let outside = tracker.path("outside.parquet");
    for path in [
        "../outside.parquet",
        "changes/../../outside.parquet",
        text(&outside),
        "changes/%2e%2e.parquet",
        "http://127.0.0.1:1/x.parquet",
        "tools/x.parquet",
    ] {
        let doctored = Doctor::new(&tracker, &snapshot)
            .edit(|manifest| manifest["tables"]["changes"][0]["path"] = path.into())
            .sign();
        is_refused(&doctored, "is not a Parquet file in the folder `changes`");
        tracker.fails(&["query", "SELECT * FROM changes", "--snapshot", &doctored]);
    }
    let doctored = Doctor::new(&tracker, &snapshot).edit(|manifest| manifest["name"] = "../../escaped".into());
    is_refused(&doctored.sign(), "is not a name for the date");
    let line = format!("{}  ../../escaped\n", Id::<32>::of(""));
    is_refused(&Doctor::new(&tracker, &snapshot).sign_with(&line), "has no hash and path of a file in the snapshot");
}

#[test]
fn a_link_or_a_pipe_is_not_followed() {
    let tracker = tracker();
    let snapshot = copy(&tracker, &tracker.publish(), "copy");
    let part = snapshot.join(parts(&snapshot).into_keys().next().unwrap());
    fs::rename(&part, tracker.path("outside")).unwrap();
    symlink(tracker.path("outside"), &part).unwrap();
    is_refused(text(&snapshot), "a link to something outside the snapshot");
    fs::remove_file(&part).unwrap();
    ends(0, Command::new("mkfifo").arg(&part));
    is_refused(text(&snapshot), "not a plain file");
}

#[test]
fn a_newer_format_and_an_endless_file_are_refused() {
    let tracker = tracker();
    let doctored = Doctor::new(&tracker, &tracker.publish()).edit(|manifest| {
        manifest["format"] = 2.into();
        manifest["tables"] = "reshaped".into();
    });
    let doctored = doctored.sign();
    is_refused(&doctored, "upgrade tooltrail");
    fs::File::create(Path::new(&doctored).join("manifest.json")).unwrap().set_len(64 << 20).unwrap();
    says(tracker.fails(&["verify", &doctored]), "is longer than");
    fs::rename(&doctored, tracker.path("data/snapshots/2099-01-01")).unwrap();
    says(tracker.ends(0, &["query", "SELECT count(*) FROM changes"]).1, "is longer than");
}

#[test]
fn a_part_that_is_not_parquet_is_named() {
    let tracker = tracker();
    let snapshot = tracker.publish();
    let path = parts(&snapshot).into_keys().next().unwrap();
    let size = fs::read(snapshot.join(&path)).unwrap().len();
    fs::write(snapshot.join(&path), vec![b'x'; size]).unwrap();
    says(tracker.fails(&["query", "SELECT * FROM changes"]), &format!("{path} is damaged"));
    says(tracker.fails(&["log", "shop"]), &format!("{path} is damaged"));
}
