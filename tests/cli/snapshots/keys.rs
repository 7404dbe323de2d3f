use std::{fs, os::unix::fs::PermissionsExt};

use super::*;

fn key_of(snapshot: &Path) -> String {
    read_json(snapshot.join("manifest.json"))["public_key"].as_str().unwrap().to_owned()
}

#[test]
fn the_first_publish_makes_a_key_that_only_its_owner_reads_and_nothing_published_has() {
    let tracker = tracker();
    let (first, second) = (publish(&tracker, "2026-09-02", &["--to", "public"]), tracker.publish());
    assert_eq!(key_of(&first), key_of(&second));
    let file = tracker.path("data/signing.key");
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    let secret = fs::read_to_string(file).unwrap().lines().nth(1).unwrap().to_owned();
    for path in files(&tracker.path("public")).keys() {
        assert!(!String::from_utf8_lossy(&fs::read(tracker.path("public").join(path)).unwrap()).contains(&secret));
    }
    for around in ["data", ".", "public/../data", "new/../data"] {
        says(tracker.fails(&["publish", "--to", around]), "which is published");
    }
}

#[test]
fn a_key_is_supplied_by_file_or_by_variable_however_it_was_saved() {
    let tracker = tracker();
    let (key, secret) = (key_of(&tracker.publish()), fs::read_to_string(tracker.path("data/signing.key")).unwrap());
    let other = Tracker::new();
    other.write("windows.key", format!("\u{feff}{}\r\n", secret.replace('\n', "\r\n")));
    assert_eq!(other.json(&["publish", "--signing-key-file", "windows.key"])["public_key"], key);
    for value in [secret.as_str(), secret.lines().nth(1).unwrap(), &secret.replace('\n', " ")] {
        says(ends(0, other.command(&["publish", "--json"]).env("TOOLTRAIL_SIGNING_KEY", value)).0, &key);
    }
    assert!(!other.path("data/signing.key").exists());

    let cut_short = &secret[..secret.len() - 9];
    let (_, error) = ends(1, other.command(&["publish"]).env("TOOLTRAIL_SIGNING_KEY", cut_short));
    says(&error, "cannot use the key in TOOLTRAIL_SIGNING_KEY");
    assert!(!error.contains(&cut_short[cut_short.len() - 40..]));
    says(other.fails(&["publish", "--signing-key-file", "nowhere.key"]), "nowhere.key");
    ends(1, other.command(&["publish"]).env("TOOLTRAIL_SIGNING_KEY", ""));
}

#[test]
fn a_destination_signed_by_another_key_is_refused() {
    let (ours, theirs) = (tracker(), tracker());
    let key = key_of(&publish(&theirs, "2026-09-02", &["--to", "public"]));
    let before = files(&theirs.path("public"));
    says(ours.fails(&["publish", "--to", text(&theirs.path("public"))]), &format!("is signed by the key {key}"));
    assert_eq!(files(&theirs.path("public")), before);
}

#[test]
#[ignore = "needs minisign"]
fn the_stock_tools_make_keys_for_it_and_check_it() {
    let tracker = tracker();
    let shell =
        |status, script: &str| ends(status, Command::new("sh").args(["-ec", script]).current_dir(tracker.path("."))).0;
    shell(0, "minisign -GW -s plain.key -p plain.pub");
    let snapshot = publish(&tracker, "2026-09-02", &["--signing-key-file", "plain.key", "--to", "public"]);
    let check = "cd public/2026-09-02; minisign -Vm SHA256SUMS -p ../../plain.pub; sha256sum --strict -c SHA256SUMS";
    let said = shell(0, check);
    says(&said, "Trusted comment: tooltrail snapshot 2026-09-02");
    assert_eq!(said.matches(": OK").count(), files(&snapshot).len() - 2);
    shell(0, "cd public/2026-09-02; minisign -Vm SHA256SUMS");
    tracker.ok(&["verify", "public", "--key", "plain.pub"]);
    shell(0, "echo >> public/2026-09-02/SHA256SUMS");
    shell(1, check);

    // The key that tooltrail makes is one that minisign can use.
    let own = tracker.publish();
    shell(0, "minisign -R -s data/signing.key -p own.pub");
    tracker.ok(&["verify", text(&own), "--key", "own.pub"]);
}
