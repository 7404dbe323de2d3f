//! Publishing is all or nothing.

use std::{fs, process::Stdio, thread, time::Instant};

use super::*;

/// Everything that is named like a snapshot is one, and the pointer names one of them.
#[track_caller]
fn is_sound(tracker: &Tracker, root: &str) {
    let root = tracker.path(root);
    for name in names(&root).iter().filter(|name| name.starts_with('2')) {
        tracker.ok(&["verify", text(&root.join(name)), "--files-only"]);
    }
    let latest = read_json(root.join("latest.json"));
    let manifest = fs::read(root.join(latest["name"].as_str().unwrap()).join("manifest.json")).unwrap();
    assert_eq!(latest["sha256"], Id::<32>::of(manifest).to_string());
}

#[test]
fn a_kill_at_any_moment_leaves_only_whole_snapshots() {
    const KILLS: u32 = 16;
    let (tracker, start) = (tracker(), Instant::now());
    let again = ["publish", "--to", "public", "--keep", "2", "--keep-published", "2"];
    tracker.ok(&again);
    let takes = start.elapsed();
    for kill in 0..KILLS {
        tracker.import(&[reading("news", &format!("2026-09-{}", 10 + kill), kill)]);
        let mut victim = tracker.command(&again).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        thread::sleep(takes * kill / KILLS);
        victim.kill().unwrap();
        victim.wait().unwrap();
        is_sound(&tracker, "data/snapshots");
        is_sound(&tracker, "public");
    }
    tracker.ok(&again);
    says(tracker.ok(&["verify", "public"]), "19 changes");
    assert_eq!(names(&tracker.path("public")).len(), 4);
}

#[test]
fn a_snapshot_that_a_kill_kept_out_of_the_index_is_found() {
    let tracker = tracker();
    publish(&tracker, "2026-09-02", &[]);
    let pointers = ["data/snapshots/index.json", "data/snapshots/latest.json"]
        .map(|file| (file, fs::read(tracker.path(file)).unwrap()));
    tracker.import(&[reading("news", "2026-09-03", 9)]);
    publish(&tracker, "2026-09-03", &[]);
    pointers.into_iter().for_each(|(file, old)| _ = tracker.write(file, old));
    tracker.write("data/snapshots/.unfinished/changes/2026-09", "half");

    assert_eq!(tracker.rows("SELECT count(*) FROM changes"), ["4"]);
    assert_eq!(read_json(publish(&tracker, "2026-09-04", &[]).join("manifest.json"))["previous"]["name"], "2026-09-03");
    assert_eq!(
        names(&tracker.path("data/snapshots")),
        ["2026-09-02", "2026-09-03", "2026-09-04", "index.json", "latest.json"]
    );
}

#[test]
fn publishers_at_the_same_moment_take_turns() {
    let tracker = tracker();
    let mut folders = thread::scope(|scope| {
        [(); 3].map(|()| scope.spawn(|| publish(&tracker, "2026-09-02", &[]))).map(|it| it.join().unwrap())
    });
    folders.sort();
    assert_eq!(folders, ["", ".2", ".3"].map(|number| tracker.path(format!("data/snapshots/2026-09-02{number}"))));
    is_sound(&tracker, "data/snapshots");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_full_disk_leaves_nothing_half_written() {
    let tracker = tracker();
    for (full, kibibytes) in [("data/snapshots", 16), ("data/snapshots", 160), ("public", 16), ("public", 160)] {
        fs::create_dir_all(tracker.path(full)).unwrap();
        let script = format!(r#"! "$0" --data data publish --to public && ls -A {full}"#);
        let mut command = Command::new("bwrap");
        command
            .args(["--dev-bind", "/", "/", "--size", &(kibibytes << 10).to_string(), "--tmpfs"])
            .arg(tracker.path(full));
        command.args(["sh", "-c", &script, env!("CARGO_BIN_EXE_tooltrail")]).current_dir(tracker.path("."));
        let (left, error) = ends(0, &mut command);
        says(error, "No space left on device");
        assert_eq!(left, "");
    }
    tracker.ok(&["publish", "--to", "public"]);
    is_sound(&tracker, "public");
}
