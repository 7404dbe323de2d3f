//! `scan --snapshot`.

use serde_json::json;

use super::{machine::Machine, stage::tool};

#[test]
fn the_record_says_how_often_a_server_changes_and_whether_you_get_the_same() {
    let machine = Machine::new();
    let (served, unknown) = (machine.remote(""), machine.remote("Other."));
    let line = |day, text| json!({"server": served.url, "observed_at": format!("2026-09-0{day}T00:00:00Z"), "tools": [tool("search", text)]});
    machine.import(&[
        line(1, "Finds notes."),
        line(2, "Finds letters."),
        line(3, "Finds mail."),
        line(4, "Finds mail."),
    ]);
    let snapshot = machine.publish();
    let args = ["--snapshot", snapshot.to_str().unwrap()];
    machine
        .configure(json!({"known": {"url": format!("{}?api_key=mine", served.url)}, "unknown": {"url": unknown.url}}));

    for (description, expected) in
        [("Finds mail.", "same"), ("Finds notes.", "seen_before"), ("Finds your mail.", "different")]
    {
        served.describe(description);
        let report = machine.report(0, &args);
        let record = &report["servers"][0]["record"];
        assert_eq!((&record["served"], &record["changes"]), (&json!(expected), &json!(2)));
        assert_eq!(record["difference"].is_null(), expected == "same");
        assert!(report["servers"][1]["record"].is_null());
    }
    let text = machine.scan(0, &args);
    for said in ["2 changes since 2026-09-01", "never seen; its reading is of 2026-09-04", "{+your", "no reading of it"]
    {
        assert!(text.contains(said), "{said}\n{text}");
    }
}
