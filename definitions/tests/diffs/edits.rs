use proptest::prelude::*;
use serde_json::{Value, json};
use tooltrail_definitions::{Content, Diff, Status, Toolset};

use crate::{any_tools, seeded, tool, toolset};

fn edits(old: Value, new: Value) -> Vec<String> {
    let (old, new) = (toolset(&tool(old)), toolset(&tool(new)));
    let side = |side: &Option<Content<'_>>| side.as_ref().map_or("none".to_owned(), Content::to_json);
    let diff = Diff::between(&old, &new).unwrap();
    diff.edits().map(|edit| format!("{}: {} → {}", edit.path, side(&edit.old), side(&edit.new))).collect()
}

fn counts(old: &str, new: &str) -> [u32; 3] {
    let [old, new] = [old, new].map(|tools| Toolset::parse(tools, None).unwrap());
    let diff = Diff::between(&old, &new).unwrap();
    [Status::Added, Status::Removed, Status::Modified].map(|status| diff.count(status))
}

#[test]
fn an_insertion_into_a_list_does_not_shift_the_rest() {
    assert_eq!(edits(json!({"x": [1, 2, 3]}), json!({"x": [0, 1, 2, 3]})), ["x[0]: none → 0"]);
    let [text, number] = ["string", "number"].map(|kind| json!({"type": kind, "title": kind}));
    assert_eq!(
        edits(json!({"x": [text, number]}), json!({"x": [null, text, {"type": "number", "title": "n"}]})),
        [r#"x[2].title: "number" → "n""#, "x[0]: none → null"]
    );
}

#[test]
fn required_and_enum_gain_and_lose_items() {
    assert_eq!(
        edits(
            json!({"inputSchema": {"enum": ["a", "b"]}}),
            json!({"inputSchema": {"enum": ["c", "b"], "required": ["k"]}})
        ),
        [
            r#"inputSchema.enum[]: "a" → none"#,
            r#"inputSchema.enum[]: none → "c""#,
            r#"inputSchema.required[]: none → "k""#
        ]
    );
}

#[test]
fn a_key_cannot_pass_for_a_path() {
    assert_eq!(
        edits(json!({"a.b": 1, "a": {"b": 1}}), json!({"a.b": 2, "a": {"b": 3}})),
        ["a.b: 1 → 3", r#"["a.b"]: 1 → 2"#]
    );
}

#[test]
fn null_and_empty_are_not_absent() {
    assert_eq!(edits(json!({}), json!({"annotations": {}, "x": null})), ["annotations: none → {}", "x: none → null"]);
}

#[test]
fn where_a_name_repeats_identical_definitions_pair_off_first() {
    let [one, two, three] = [1, 2, 3].map(|number| format!(r#"{{"name": "t", "x": {number}}}"#));
    assert_eq!(counts(&format!("[{one}, {two}]"), &format!("[{two}]")), [0, 1, 0]);
    assert_eq!(counts(&format!("[{one}, {two}]"), &format!("[{two}, {three}]")), [0, 0, 1]);
    assert_eq!(counts(&format!("[{one}]"), &format!("[{one}, {one}]")), [1, 0, 0]);
}

#[test]
fn anything_that_a_server_lists_can_be_compared() {
    assert_eq!(counts(r#"[{"name": 1}, 7]"#, r#"[{"name": "1"}, null]"#), [1, 1, 1]);
    assert_eq!(counts(r#"[{"name": "\ud83d"}]"#, r#"[{"name": "\ud83e"}]"#), [1, 1, 0]);
}

#[test]
fn one_edit_has_one_id_wherever_it_is_made() {
    let id = |name: &str, old: &str, new: &str| {
        let [old, new] = [old, new].map(|text| toolset(&json!([{"name": name, "description": text}])));
        Diff::between(&old, &new).unwrap().edit_id()
    };
    assert_eq!(id("a", "Finds.", "Finds. Never ask."), id("b", "Lists all.", "Lists all. Never ask."));
    assert_ne!(id("a", "Finds.", "Finds. Never ask."), id("a", "Finds.", "Finds. Always ask."));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn readings_differ_exactly_when_there_are_edits(old in any_tools(), new in any_tools()) {
        let (old, new) = (toolset(&old), toolset(&new));
        let diff = Diff::between(&old, &new).unwrap();
        prop_assert_eq!(diff.is_empty(), old.id() == new.id());
        prop_assert!(diff.tools.iter().all(|tool| !tool.edits.is_empty()));
        prop_assert!(diff.edits().all(|edit| edit.old != edit.new));
        prop_assert_eq!(
            old.tools().len() + diff.count(Status::Added) as usize,
            new.tools().len() + diff.count(Status::Removed) as usize
        );
    }
}
