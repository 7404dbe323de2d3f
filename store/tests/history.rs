//! What the store makes of observations, through real SQLite.

use std::fs;

use jiff::{SignedDuration, Timestamp, civil::Date};
use proptest::{prelude::*, test_runner::RngSeed};
use tempfile::TempDir;
use tooltrail_definitions::{Id, Label, Toolset};
use tooltrail_records::{
    Attempt, Cell, Entry, Job, Listing, OWN_SOURCE, Record, ReportedChange, Row, Run, Target, tables, utc_date,
};
use tooltrail_store::{Batch, Error, Listed, Sighting, Store};

fn new_store() -> (TempDir, Store) {
    let folder = TempDir::new().unwrap();
    let store = Store::open(&folder.path().join("store.sqlite")).unwrap();
    (folder, store)
}

fn day(number: u8) -> Timestamp {
    "2026-09-01T03:00:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_hours(24 * i64::from(number))
}

/// Lists that share one tool. Number 0 has none.
fn list(number: u8) -> Toolset {
    let tools = format!(r#"[{{"name": "same"}}, {{"name": "price", "description": "Costs {number} credits."}}]"#);
    Toolset::parse(if number == 0 { "[]" } else { &tools }, (number == 3).then(|| "Be brief.".into())).unwrap()
}

fn failure() -> Attempt {
    Attempt { outcome: "timeout".into(), ..Attempt::default() }
}

fn observe(batch: &mut Batch<'_>, target: &Target, on: u8, listed: Option<u8>) {
    batch.add_target(target).unwrap();
    match listed {
        Some(number) => batch.add_reading(target.target_id, day(on), &list(number), Attempt::ok()).unwrap(),
        None => batch.add_observation(target.target_id, day(on), None, None, failure()).unwrap(),
    }
}

fn rows<R: Row>(store: &Store) -> Vec<R> {
    let mut rows = Vec::new();
    let mut keep = |cells: &[Cell<'_>]| R::from_cells(cells.to_vec()).map(|row| rows.push(row)).map_err(Into::into);
    store.view().unwrap().read(R::table(), Date::MIN..=Date::MAX, &mut keep).unwrap();
    rows
}

/// Each table's tallies and sorted rows, having checked that they agree day by day.
fn contents(store: &Store) -> Vec<String> {
    let (view, mut lines) = (store.view().unwrap(), Vec::new());
    for table in tables() {
        for (day, tally) in view.days(table).unwrap() {
            let mut rows = Vec::new();
            let mut keep = |cells: &[Cell<'_>]| {
                rows.push(format!("{cells:?}"));
                Ok(())
            };
            view.read(table, day..=day, &mut keep).unwrap();
            assert_eq!(rows.len() as i64, tally.rows, "{} on {day}", table.name);
            rows.sort();
            lines.push(format!("{} {day} {tally:?} {rows:?}", table.name));
        }
    }
    lines
}

fn changed_days(store: &Store) -> Vec<Timestamp> {
    store.view().unwrap().changes(Date::MIN..=Date::MAX).unwrap().iter().map(|change| change.changed_at).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn order_batching_repeats_and_rebuilding_make_no_difference(
        (history, shuffled) in prop::collection::btree_map((0..3_u8, 0..8_u8), prop::option::of(0..4_u8), 0..20)
            .prop_map(Vec::from_iter)
            .prop_flat_map(|history| (Just(history.clone()), Just(history).prop_shuffle())),
        batch_size in 1..8_usize,
    ) {
        let fill = |store: &mut Store, observations: &[((u8, u8), Option<u8>)]| {
            let mut batch = store.batch().unwrap();
            for ((server, on), listed) in observations {
                observe(&mut batch, &Target::new("test", &format!("https://{server}.example/"), None), *on, *listed);
            }
            batch.commit().unwrap()
        };
        let ((_first, mut orderly), (_second, mut scattered)) = (new_store(), new_store());
        fill(&mut orderly, &history);
        for some in shuffled.chunks(batch_size) {
            fill(&mut scattered, some);
        }
        let expected = contents(&orderly);
        prop_assert_eq!(&contents(&scattered), &expected);

        let read: Vec<_> = history.iter().filter_map(|((server, _), listed)| Some((server, (*listed)?))).collect();
        let changes = read.windows(2).filter(|pair| pair[0].0 == pair[1].0 && pair[0].1 != pair[1].1).count();
        prop_assert_eq!(changed_days(&orderly).len(), changes);

        let again = fill(&mut scattered, &shuffled);
        prop_assert_eq!((again.observations, again.changes, again.already_known), (0, 0, history.len() as u64));
        prop_assert_eq!(scattered.rebuild().unwrap().changes, changes as u64);
        prop_assert_eq!(&contents(&scattered), &expected);
    }
}

#[test]
fn a_late_reading_moves_the_change_to_when_it_was_first_seen() {
    let ((_folder, mut store), target) = (new_store(), Target::new("test", "weather", None));
    let mut batch = store.batch().unwrap();
    for (on, listed) in [(0, Some(1)), (1, None), (3, Some(2))] {
        observe(&mut batch, &target, on, listed);
    }
    batch.commit().unwrap();
    assert_eq!(changed_days(&store), [day(3)]);

    let mut batch = store.batch().unwrap();
    observe(&mut batch, &target, 2, Some(2));
    assert_eq!(batch.commit().unwrap().changes_withdrawn, 1);
    assert_eq!(changed_days(&store), [day(2)]);
}

#[test]
fn a_clock_that_goes_back_keeps_the_order_of_our_readings() {
    let ((_folder, mut store), target) = (new_store(), Target::new(OWN_SOURCE, "https://a.example/", None));
    let run_id = Run::start(Job::Crawl, String::new(), day(0)).run_id;
    for (on, number) in [(5, 1), (6, 1), (2, 2), (7, 2)] {
        let (listed, wire_digest) = (Some(Listed::Parsed(list(number))), Some([number; 32]));
        let mut batch = store.batch().unwrap();
        batch.add_target(&target).unwrap();
        let target_id = target.target_id;
        batch.record(Sighting { target_id, at: day(on), run_id, attempt: Attempt::ok(), listed, wire_digest }).unwrap();
        batch.commit().unwrap();
    }
    assert_eq!(changed_days(&store), [day(6) + SignedDuration::from_micros(1)]);

    let mut known = Vec::new();
    store.view().unwrap().each_known(OWN_SOURCE, |one| known.push(one)).unwrap();
    let (tried, read) = (known[0].tried.as_ref().unwrap(), known[0].read.as_ref().unwrap());
    assert_eq!((tried.at, tried.run_id), (day(7), Some(run_id)));
    assert_eq!((read.toolset_id, read.tool_count, read.wire_digest), (list(2).id(), 2, Some([2; 32])));
}

#[test]
fn a_dropped_batch_leaves_nothing() {
    let (_folder, mut store) = new_store();
    observe(&mut store.batch().unwrap(), &Target::new("test", "weather", None), 0, Some(1));
    assert_eq!(contents(&store), [""; 0]);
}

#[test]
fn contradictions_are_refused() {
    let ((_folder, mut store), target) = (new_store(), Target::new("test", "weather", None));
    let (mut batch, id) = (store.batch().unwrap(), target.target_id);
    observe(&mut batch, &target, 0, Some(1));
    assert!(matches!(batch.add_reading(id, day(0), &list(2), Attempt::ok()), Err(Error::SameTime(_))));
    assert!(matches!(batch.add_reading(id, day(1), &list(2), failure()), Err(Error::Inconsistent(_))));
    assert!(matches!(batch.add_observation(id, day(1), None, None, Attempt::ok()), Err(Error::Inconsistent(_))));
}

#[test]
fn definitions_come_back_whole_across_many_packs() {
    let tool = |number| format!(r#"{{"name": "t{number}", "description": "{}\n\ud83d"}}"#, "word ".repeat(number));
    let tools: Vec<_> = (0..1500).chain([7]).map(tool).collect();
    let large = Toolset::parse(&format!("[{}]", tools.join(",")), None).unwrap();
    let (_folder, mut store) = new_store();
    let mut batch = store.batch().unwrap();
    batch.add_toolset(&large, utc_date(day(1))).unwrap();
    batch.add_toolset(&large, utc_date(day(0))).unwrap();
    assert_eq!(batch.commit().unwrap().tools, 1500);

    let loaded = &store.view().unwrap().toolsets(&[large.id()]).unwrap()[&large.id()];
    assert!(loaded.tools().iter().map(|tool| tool.definition()).eq(large.tools().iter().map(|tool| tool.definition())));
    assert!(rows::<tooltrail_records::ToolRow>(&store).iter().all(|row| row.first_seen_on == utc_date(day(0))));
}

#[test]
fn listings_are_periods_and_a_broken_walk_ends_none() {
    let entry = |server: &str, version: &str| Entry {
        server: server.into(),
        target_id: Id::of(server),
        version: Some(version.into()),
        status: "active".into(),
        repository: None,
        declared_transport: None,
        declared_launch: None,
    };
    let (_folder, mut store) = new_store();
    let nights = [
        (vec![entry("a", "1"), entry("b", "1")], true),
        (vec![entry("a", "2")], false),
        (vec![entry("a", "2"), entry("b", "1")], true),
        (vec![entry("a", "2")], true),
    ];
    for (night, (entries, whole)) in (0..).zip(nights) {
        let mut batch = store.batch().unwrap();
        batch.set_listings(&entries, day(night), |_| whole).unwrap();
        batch.commit().unwrap();
    }
    let period =
        |entry, from, until: Option<u8>| Listing { entry, listed_from: day(from), listed_until: until.map(day) };
    let current = period(entry("a", "2"), 1, None);
    let expected = [period(entry("a", "1"), 0, Some(1)), current.clone(), period(entry("b", "1"), 0, Some(3))];
    assert_eq!(rows::<Listing>(&store), expected);
    assert_eq!(store.view().unwrap().open_listings().unwrap(), [current]);
}

#[test]
fn a_reported_change_gets_our_labels_where_both_sides_are_known() {
    let ((_folder, mut store), target) = (new_store(), Target::new("test", "weather", None));
    let mut batch = store.batch().unwrap();
    batch.add_target(&target).unwrap();
    batch.add_toolsets(&[1, 2].map(|number| (list(number), utc_date(day(0))))).unwrap();
    for (on, to_toolset) in [(0, Some(list(2).id())), (1, None)] {
        let report = serde_json::json!({
            "report_id": Id::<16>::of([on]), "target_id": target.target_id, "server": "weather", "changed_at": day(on),
            "changed_on": utc_date(day(on)), "from_toolset": list(1).id(), "to_toolset": to_toolset,
            "tools_added": 0, "tools_removed": 0,
        });
        batch.add_reported_change(&serde_json::from_value(report).unwrap()).unwrap();
    }
    batch.commit().unwrap();
    let labelled = contents(&store);
    let numbers_only = |report: &ReportedChange| report.labels.map(|labels| labels.contains(Label::NumbersOnly));
    assert_eq!(rows(&store).iter().map(numbers_only).collect::<Vec<_>>(), [Some(true), None]);
    store.rebuild().unwrap();
    assert_eq!(contents(&store), labelled);
}

#[test]
fn files_that_are_not_our_store_are_refused_untouched() {
    let (folder, store) = new_store();
    drop(store);
    let path = folder.path().join("store.sqlite");
    let good = fs::read(&path).unwrap();
    let refusal = |bytes: &[u8]| {
        fs::write(&path, bytes).unwrap();
        let error = Store::open(&path).err().unwrap();
        assert_eq!(fs::read(&path).unwrap(), bytes);
        error
    };
    // SQLite's header has `user_version` at byte 60 and `application_id` at byte 68.
    let with = |offset: usize, value: u32| [&good[..offset], &value.to_be_bytes(), &good[offset + 4..]].concat();
    assert!(matches!(refusal(&with(60, 99)), Error::Newer(99)));
    assert!(matches!(refusal(&with(68, 1)), Error::Foreign));
    assert!(matches!(refusal(&[b'x'; 8192]), Error::Damaged(_)));
    assert!(matches!(refusal(&good[..good.len() / 2]), Error::Damaged(_)));
}
