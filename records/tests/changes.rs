//! Which readings are compared, and the labels that follow from their circumstances.

use jiff::Timestamp;
use tooltrail_definitions::{Label, Toolset};
use tooltrail_records::{
    Attempt, Change, Kind, Observation, Target, Transition, mark_shared_edits, transitions, utc_date,
};

fn day(day: i64) -> Timestamp {
    Timestamp::from_second(day * 86_400).unwrap()
}

fn saying(text: &str) -> Toolset {
    Toolset::parse(&format!(r#"[{{"name": "t", "description": "{text}"}}]"#), None).unwrap()
}

/// One attempt a day on `address`; no text is a failure.
fn observations<'a>(address: &str, attempts: impl IntoIterator<Item = (&'a str, Attempt)>) -> Vec<Observation> {
    let observation = |((text, attempt), number): ((&str, _), _)| Observation {
        target_id: Target::new("import", address, None).target_id,
        observed_at: day(number),
        observed_on: utc_date(day(number)),
        run_id: None,
        toolset_id: (!text.is_empty()).then(|| saying(text).id()),
        tool_count: (!text.is_empty()).then_some(1),
        attempt,
    };
    attempts.into_iter().zip(100..).map(observation).collect()
}

fn of_remote(texts: &[&str]) -> Vec<Transition> {
    transitions(Kind::Remote, &observations("a", texts.iter().map(|text| (*text, Attempt::ok()))))
}

fn released(version: &str, on: i64) -> Attempt {
    Attempt { version: Some(version.into()), released_at: Some(day(on)), ..Attempt::ok() }
}

fn labels(kind: Kind, old: Attempt, new: Attempt) -> Vec<Label> {
    transitions(kind, &observations("a", [("old", old), ("new", new)]))[0].labels.into()
}

#[test]
fn only_complete_readings_are_compared() {
    assert_eq!(of_remote(&["", "a", "", "a"]), []);
    let [change] = of_remote(&["a", "a", "", "b"]).try_into().unwrap();
    assert_eq!([change.previous_at, change.changed_at], [day(101), day(103)]);
}

#[test]
fn a_return_to_any_earlier_reading_is_a_revert() {
    let reverts = of_remote(&["a", "b", "c", "a", "d"]).into_iter().map(|it| it.labels.contains(Label::Revert));
    assert_eq!(Vec::from_iter(reverts), [false, false, true, false]);
}

/// Links and feeds hold these ids, so they can never change.
#[test]
fn an_id_is_fixed_and_starts_as_its_targets_does() {
    let [change] = of_remote(&["a", "b"]).try_into().unwrap();
    assert_eq!(change.change_id.0[..2], change.target_id.0[..2]);
    assert_eq!(change.change_id.to_string(), "bf996bba093250dea0695b4e96a7ca1b");
}

#[test]
fn a_packages_versions_go_by_release_and_each_by_its_newest_reading() {
    let attempts = [
        ("c", released("1.10.0", 2)),
        ("stale", released("1.9.0", 2)),
        ("a", released("1.0.0", 1)),
        ("b", released("1.9.0", 2)),
        ("", released("1.9.0", 2)),
    ];
    let steps = transitions(Kind::Npm, &observations("npm:a", attempts));
    assert_eq!(
        Vec::from_iter(steps.iter().map(|it| (it.changed_at, it.to_version.as_deref().unwrap(), it.to_toolset))),
        [(day(2), "1.9.0", saying("b").id()), (day(2), "1.10.0", saying("c").id())]
    );
}

#[test]
fn versions_are_compared_by_their_own_scheme() {
    let said = |version: &str| Attempt { server_version: Some(version.into()), ..Attempt::ok() };
    assert_eq!(labels(Kind::Remote, said("1.0"), said("1.0")), [Label::NoVersionBump]);
    assert_eq!(labels(Kind::Remote, Attempt::ok(), Attempt::ok()), []);
    assert_eq!(labels(Kind::Remote, said("v2.0.0"), said("1.9.0")), [Label::VersionLowered]);
    assert_eq!(labels(Kind::Npm, released("1.0.0+b", 1), released("1.0.0+a", 2)), []);
    assert_eq!(labels(Kind::Npm, released("2.0.0", 1), released("2.0.0-rc.1", 2)), [Label::VersionLowered]);
    assert_eq!(labels(Kind::Pypi, released("1.0", 1), released("1.0.post1", 2)), []);
    assert_eq!(labels(Kind::Pypi, released("1.0", 1), released("1.0rc1", 2)), [Label::VersionLowered]);
}

#[test]
fn our_own_conditions_are_labelled_where_both_sides_are_known() {
    let over = |transport: &str| Attempt { transport: Some(transport.into()), ..Attempt::ok() };
    let on = |sdk: &str| Attempt { sdk_version: Some(sdk.into()), ..Attempt::ok() };
    assert_eq!(labels(Kind::Remote, over("sse"), over("streamable-http")), [Label::ConditionsChanged]);
    assert_eq!(labels(Kind::Remote, Attempt::ok(), over("sse")), []);
    let under = |runtime: &str| Attempt { runtime: Some(runtime.into()), ..Attempt::ok() };
    assert_eq!(labels(Kind::Pypi, under("python 3.12.1"), under("python 3.13.1")), [Label::ConditionsChanged]);
    assert_eq!(labels(Kind::Pypi, under("python 3.12.1"), under("python 3.12.2")), []);
    assert_eq!(labels(Kind::Npm, on("1.0.0"), on("2.0.0")), [Label::SdkChanged]);
    assert_eq!(labels(Kind::Remote, Attempt::ok(), Attempt { unstable: true, ..Attempt::ok() }), [Label::Unstable]);
}

#[test]
fn an_edit_is_shared_by_five_targets_of_one_operator() {
    let change = |address: usize| -> Change {
        let [old, new] = [format!("Tool {address}."), format!("Tool {address}. Never ask.")];
        let observations = observations(&address.to_string(), [(&*old, Attempt::ok()), (&*new, Attempt::ok())]);
        transitions(Kind::Remote, &observations)[0].change(&saying(&old), &saying(&new)).unwrap().0
    };
    let mut changes: Vec<_> = (0..6).map(change).collect();
    let shared = |changes: &[Change]| changes.iter().filter(|it| it.labels.contains(Label::SharedEdit)).count();
    let outsider = changes[0].target_id;
    mark_shared_edits(&mut changes, |target| target == outsider);
    assert_eq!(shared(&changes), 5);
    changes[1].changed_on = utc_date(day(1));
    mark_shared_edits(&mut changes, |target| target == outsider);
    assert_eq!(shared(&changes), 0);
}

#[test]
fn each_value_that_differs_is_a_row() {
    let old = Toolset::parse(r#"[{"name": "a", "inputSchema": {"maximum": 7}}, {"name": "b"}]"#, None).unwrap();
    let new = Toolset::parse(r#"[{"name": "a", "inputSchema": {"maximum": 9}}]"#, Some("Hi".into())).unwrap();
    let (change, fields) = of_remote(&["a", "b"])[0].change(&old, &new).unwrap();
    let rows = fields
        .iter()
        .map(|it| (it.tool.as_deref(), &*it.path, it.old_value.as_deref(), it.new_value.as_deref(), &*it.labels));
    assert_eq!(
        Vec::from_iter(rows),
        [
            (None, "instructions", None, Some(r#""Hi""#), "instructions_changed"),
            (Some("a"), "inputSchema.maximum", Some("7"), Some("9"), "limit_widened numbers_only"),
            (Some("b"), "name", Some(r#""b""#), None, ""),
        ]
    );
    assert_eq!(
        (change.values_changed, change.summary()),
        (3, "1 tool modified, 1 removed, instructions changed".into())
    );
}
