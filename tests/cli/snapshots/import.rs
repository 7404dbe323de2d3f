use std::fs;

use jiff::Timestamp;
use tooltrail_definitions::Toolset;
use tooltrail_records::{Attempt, Dataset, Entry, Job, OWN_SOURCE, ReportedChange, Run, Target, utc_date};
use tooltrail_store::{Listed, Sighting, Store};

use super::{doctor::Doctor, *};

/// Adds a row to each table that imported lines leave empty.
pub fn add_the_rest(tracker: &Tracker) {
    let mut store = Store::open(&tracker.path("data/store.sqlite")).unwrap();
    let (mut batch, at) = (store.batch().unwrap(), "2026-09-02T04:05:06.789012Z".parse::<Timestamp>().unwrap());
    let (target, run) = (
        Target::new(OWN_SOURCE, "npm:@example/notes", Some("com.example/notes")),
        Run::start(Job::Packages, "all".into(), at),
    );
    let target_id = target.target_id;
    batch.add_target(&target).unwrap();
    batch.put_run(&run).unwrap();
    let odd = r#"[{"name": "a", "big": 123456789012345678901234567890, "half": "\ud800"}, {"name": 7}, {"name": 7}]"#;
    let lists = [Toolset::parse(odd, Some(String::new())).unwrap(), Toolset::parse("[]", None).unwrap()];
    for (version, list) in [("1.0.0", Some(&lists[0])), ("1.1.0", None), ("1.2.0", Some(&lists[1]))] {
        let failed = Attempt { outcome: "timeout".into(), detail: Some("no\0answer".into()), ..Attempt::default() };
        let attempt = Attempt { version: Some(version.into()), ..list.map_or(failed, |_| Attempt::ok()) };
        let listed = list.cloned().map(Listed::Parsed);
        batch.record(Sighting { target_id, at, run_id: run.run_id, attempt, listed, wire_digest: None }).unwrap();
    }
    for (status, time) in [("active", "2026-08-01T00:00Z"), ("deprecated", "2026-09-01T00:00Z")] {
        let (server, status) = (target.server.clone(), status.to_owned());
        let entry = Entry {
            server,
            target_id,
            status,
            version: None,
            repository: None,
            declared_transport: None,
            declared_launch: None,
        };
        batch.set_listings(&[entry], time.parse().unwrap(), |_| true).unwrap();
    }
    let (source, credit) = ("peer".to_owned(), "A peer's dataset".to_owned());
    batch
        .add_dataset(&Dataset {
            dataset_id: Id::of("peer"),
            source,
            credit,
            license: None,
            created_at: Some(at),
            signed_by: None,
        })
        .unwrap();
    let report = ReportedChange {
        report_id: Id::of("report"),
        target_id,
        server: target.server,
        changed_at: at,
        changed_on: utc_date(at),
        from_toolset: Some(lists[0].id()),
        to_toolset: Some(lists[1].id()),
        tools_added: 0,
        tools_removed: 3,
        labels: None,
    };
    batch.add_reported_change(&report).unwrap();
    batch.commit().unwrap();
}

#[test]
fn importing_a_snapshot_rebuilds_the_store_with_nothing_lost() {
    let (tracker, restored) = (tracker(), Tracker::new());
    add_the_rest(&tracker);
    let snapshot = tracker.publish();
    for (table, parts) in read_json(snapshot.join("manifest.json"))["tables"].as_object().unwrap() {
        assert_ne!(parts[0]["rows"], 0, "{table}");
    }
    says(fs::read_to_string(snapshot.join("README.md")).unwrap(), "A peer's dataset");
    tracker.ok(&["verify"]);

    assert_eq!(restored.json(&["import", text(&snapshot)])["observations"], 9);
    let again = restored.json(&["import", text(snapshot.parent().unwrap())]);
    assert_eq!((again["observations"].as_u64(), again["already_known"].as_u64()), (Some(0), Some(9)));
    assert_eq!(parts(&restored.publish()), parts(&snapshot));
}

#[test]
fn shards_imported_in_any_order_give_the_whole() {
    let lines = ["a", "b"].map(|server| [reading(server, "2026-08-01", 1), reading(server, "2026-09-01", 2)]);
    let (whole, merged) = (Tracker::new(), Tracker::new());
    whole.import(&lines.concat());
    for own in lines.iter().rev() {
        let shard = Tracker::new();
        for line in own {
            shard.import(std::slice::from_ref(line));
            merged.ok(&["import", text(&shard.publish())]);
        }
    }
    assert_eq!(parts(&merged.publish()), parts(&whole.publish()));
}

#[test]
fn a_fault_late_in_a_snapshot_leaves_the_store_as_it_was() {
    let (tracker, reader) = (tracker(), Tracker::new());
    let snapshot = tracker.publish();
    let sql = "SELECT * REPLACE (repeat('0', 64) AS toolset_id) FROM observations";
    says(
        reader.fails(&["import", &Doctor::new(&tracker, &snapshot).rewrite("observations", sql).sign()]),
        "there is no tool list",
    );
    let own_key = reader.publish().join("minisign.pub");
    assert_eq!(reader.rows("SELECT count(*) FROM tools"), ["0"]);

    says(reader.fails(&["import", text(&snapshot), "--key", text(&own_key)]), "is signed by the key");
    says(reader.fails(&["import", text(&snapshot), "--source", "mine"]), "keeps its own sources");
    assert_eq!(reader.json(&["import", text(&snapshot)])["changes"], 3);
}
