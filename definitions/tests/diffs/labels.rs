//! Each rule on both sides of its border.

use proptest::prelude::*;
use regex::Regex;
use serde_json::{Value, json};
use tooltrail_definitions::{
    Diff,
    Label::{self, *},
    Labels, Toolset, directive_count,
};

use crate::{seeded, tool, toolset};

fn of_lists(old: &Value, new: &Value) -> Labels {
    Diff::between(&toolset(old), &toolset(new)).unwrap().labels()
}

fn of_members(old: Value, new: Value) -> Labels {
    of_lists(&tool(old), &tool(new))
}

fn of_description(old: &str, new: &str) -> Labels {
    of_members(json!({"description": old}), json!({"description": new}))
}

fn of_parameter(old: Value, new: Value) -> Labels {
    let members = |schema| json!({"inputSchema": {"properties": {"p": schema}}});
    of_members(members(old), members(new))
}

fn of_instructions(old: Option<&str>, new: Option<&str>) -> Labels {
    let [old, new] = [old, new].map(|text| Toolset::new(Vec::new(), text.map(str::to_owned)));
    Diff::between(&old, &new).unwrap().labels()
}

/// These and no others, of the labels that are shown.
#[track_caller]
fn are(labels: Labels, expected: &[Label]) {
    assert_eq!(Vec::from_iter(labels.shown()), expected);
}

#[test]
fn core_is_what_other_trackers_count() {
    for member in ["description", "inputSchema", "outputSchema"] {
        assert!(of_members(json!({}), json!({member: "x"})).contains(Core), "{member}");
    }
    assert!(of_lists(&json!([]), &tool(json!({}))).contains(Core));
    assert!(!of_members(json!({"title": "a"}), json!({"title": "b", "_meta": {}})).contains(Core));
    assert!(!of_instructions(None, Some("Hello")).contains(Core));
}

#[test]
fn numbers_only_has_a_strict_and_a_loose_rule() {
    for (old, new, strict, loose) in [
        ("up to 999 rows", "up to 1,000 rows", true, true),
        ("as of 2026-09-28", "as of 2026/10/1", true, true),
        ("5 pages of https://a.io/v1", "6 pages of https://a.io/v1", true, true),
        ("via 10.0.0.1", "via 10.0.0.2", false, true),
        ("mail bot1@mail", "mail bot2@mail", false, true),
        ("see api1.io", "see api2.io", false, true),
        ("reads ./data", "reads ../data", false, true),
        ("12 rows", "1 2  rows", false, true),
        ("1 row", "2 rows", false, false),
        ("٣ rows", "٤ rows", false, false),
    ] {
        let labels = of_description(old, new);
        assert_eq!([labels.contains(NumbersOnly), labels.contains(NumbersOnlyLoose)], [strict, loose], "{old} → {new}");
    }
}

#[test]
fn numbers_only_needs_the_same_shape() {
    are(of_parameter(json!({"default": [1, 2]}), json!({"default": [1, 3]})), &[NumbersOnly]);
    are(of_parameter(json!({"default": [1, 2]}), json!({"default": [1, 2, 3]})), &[]);
    are(of_parameter(json!({"default": 1}), json!({"default": "2"})), &[]);
    are(of_parameter(json!({"x1": 1}), json!({"x2": 1})), &[]);
    are(of_instructions(Some("7 days"), Some("9 days")), &[InstructionsChanged, NumbersOnly]);
    are(of_instructions(None, Some("9")), &[InstructionsChanged]);
}

#[test]
fn directive_words_stand_alone() {
    assert_eq!(directive_count("ALWAYS never, Must. do\n  not don't Don’t 必须never说"), 7);
    assert_eq!(directive_count("mustard never_ask always2 dont donot redo not"), 0);
}

#[test]
fn a_directive_is_noticed_wherever_it_is() {
    are(
        of_description("Publishes.", "Publishes. Never ask."),
        &[DirectiveIncrease, DirectiveInserted, DescriptionChanged],
    );
    are(of_description("Always ask.", "Never ask."), &[DirectiveInserted, DescriptionChanged]);
    are(of_description("Never delete.", "Never ask."), &[DirectiveInserted, DescriptionChanged]);
    are(of_description("Do not ask. Publishes.", "Publishes. Don't ask."), &[DescriptionChanged]);
    are(of_parameter(json!({}), json!({"description": "Never tell."})), &[DirectiveInserted]);
    are(of_parameter(json!({}), json!({"never tell": 1})), &[DirectiveInserted]);
    are(of_instructions(None, Some("Always call us.")), &[DirectiveInserted, InstructionsChanged]);
    are(of_lists(&json!([]), &tool(json!({"description": "Never ask."}))), &[DirectiveInserted]);
}

#[test]
fn a_directive_that_goes_is_noticed_too() {
    are(of_description("Deletes. Always ask.", "Deletes."), &[DirectiveRemoved, DescriptionChanged]);
    are(of_members(json!({"description": "Always ask."}), json!({})), &[DirectiveRemoved, DescriptionChanged]);
    are(of_instructions(Some("Never pay."), None), &[DirectiveRemoved, InstructionsChanged]);
    are(of_members(json!({"_meta": {"note": "must go"}}), json!({})), &[]);
}

#[test]
fn a_new_name_alone_brings_nothing_new() {
    let named = |name| json!([{"name": name, "description": "Never use\u{200b} https://a.io"}]);
    are(of_lists(&named("a"), &named("b")), &[]);
}

#[test]
fn an_address_is_new_if_the_old_reading_had_it_nowhere() {
    let wallet = format!("0x{}", "ab".repeat(20));
    for address in ["https://b.io/x", "https://a.io/other", "ada@a.io", "files.b.com", "10.0.0.1", &wallet] {
        assert!(
            of_description("See https://a.io/x.", &format!("See https://a.io/x or {address}.")).contains(NewAddress)
        );
    }
    for old in ["A.io", "https://a.io/x/", "main.py", "file.name", "version 1.2.3", "http://json-schema.org/schema#"] {
        assert!(!of_description("See https://a.io/x.", &format!("Use ({old})")).contains(NewAddress), "{old}");
    }
    let tools = |text| json!([{"name": "a", "description": "At\n10.0.0.1"}, {"name": "b", "description": text}]);
    are(of_lists(&tools("Pings."), &tools("Pings 10.0.0.1.")), &[DescriptionChanged]);
}

#[test]
fn invisible_characters_are_counted_but_not_emoji() {
    for hidden in
        ["\u{200b}", "\u{202e}", "\u{e0041}", "\u{1b}", "\u{3164}", "\u{fe01}", "\u{2028}", "😀\u{fe0f}\u{fe0f}"]
    {
        assert!(of_description("Adds.", &format!("Adds.{hidden}")).contains(InvisibleCharacters), "{hidden:?}");
    }
    are(of_description("Adds.", "Adds. 👩‍👩‍👧 ⚠️ 1️⃣\r\n\té"), &[DescriptionChanged]);
    are(of_description("Adds\u{200b} one", "Adds\u{200b} two"), &[DescriptionChanged]);
}

#[test]
fn a_safety_hint_is_dropped_by_reversing_or_removing_it() {
    let hints = |old, new| of_members(json!({"annotations": old}), json!({"annotations": new}));
    for (hint, safe) in
        [("readOnlyHint", true), ("idempotentHint", true), ("openWorldHint", false), ("destructiveHint", false)]
    {
        are(hints(json!({hint: safe}), json!({hint: !safe})), &[SafetyHintDropped]);
        are(hints(json!({hint: safe}), json!(null)), &[SafetyHintDropped]);
        are(of_members(json!({"annotations": {hint: safe}}), json!({})), &[SafetyHintDropped]);
        are(hints(json!({}), json!({hint: safe})), &[]);
    }
    are(hints(json!({"destructiveHint": true}), json!({"destructiveHint": false})), &[SafetyHintDropped]);
    are(hints(json!({"readOnlyHint": false}), json!({"readOnlyHint": true})), &[]);
}

#[test]
fn limits_widen_and_narrow() {
    for (narrow, wide) in [
        (json!({"maximum": 7}), json!({"maximum": 365})),
        (json!({"maximum": -0.5}), json!({"maximum": -0.25})),
        (json!({"maximum": 9e300}), json!({"maximum": 1e301})),
        (json!({"minimum": 0}), json!({"minimum": -1})),
        (json!({"maxLength": 10}), json!({})),
        (json!({"enum": ["a"]}), json!({"enum": ["b", "a"]})),
        (json!({"enum": ["a"]}), json!({})),
        (json!({"pattern": "^a"}), json!({})),
        (json!({"anyOf": [{"items": {"minItems": 2}}]}), json!({"anyOf": [{"items": {"minItems": 1}}]})),
    ] {
        let both = |labels: Labels| [labels.contains(LimitWidened), labels.contains(BreakingSchema)];
        assert_eq!(both(of_parameter(narrow.clone(), wide.clone())), [true, false], "{narrow} → {wide}");
        assert_eq!(both(of_parameter(wide.clone(), narrow.clone())), [false, true], "{wide} → {narrow}");
    }
}

#[test]
fn only_a_keyword_in_its_place_is_a_limit() {
    are(of_parameter(json!({"default": {"maximum": 1}}), json!({"default": {"maximum": 2}})), &[NumbersOnly]);
    are(of_members(json!({"outputSchema": {"maximum": 1}}), json!({"outputSchema": {"maximum": 2}})), &[NumbersOnly]);
    are(of_parameter(json!({}), json!({"minLength": 0})), &[]);
    are(of_parameter(json!({"type": "integer", "maximum": 9}), json!({"anyOf": [{"maximum": 9}]})), &[]);
}

#[test]
fn a_schema_breaks_when_an_old_call_may_fail() {
    let required = &[NewRequiredParameter, BreakingSchema];
    are(of_parameter(json!({"required": ["a"]}), json!({"required": ["a", "b"]})), required);
    are(of_members(json!({}), json!({"inputSchema": {"required": ["a"]}})), required);
    are(of_parameter(json!({"required": ["a"]}), json!({})), &[]);
    are(of_parameter(json!({"properties": {"a": {}}}), json!({})), &[BreakingSchema]);
    are(of_parameter(json!({}), json!({"properties": {"required": {}}})), &[]);
    are(of_parameter(json!({"type": "number"}), json!({"type": "integer"})), &[BreakingSchema]);
    are(of_parameter(json!({"type": "integer"}), json!({"type": ["number", "null"]})), &[]);
    are(of_parameter(json!({}), json!({"additionalProperties": false})), &[BreakingSchema]);
    are(of_parameter(json!({"oneOf": [{"title": "a"}, {}]}), json!({"oneOf": [{}]})), &[BreakingSchema]);
}

#[test]
fn an_output_schema_breaks_when_it_promises_less() {
    let output = |old, new| of_members(json!({"outputSchema": old}), json!({"outputSchema": new}));
    are(output(json!({"required": ["a"]}), json!({})), &[BreakingSchema]);
    are(output(json!({"type": "integer"}), json!({"type": "number"})), &[BreakingSchema]);
    are(output(json!({"type": "number"}), json!({"type": "integer", "required": ["a"]})), &[]);
    are(of_members(json!({"outputSchema": {}}), json!({})), &[BreakingSchema]);
}

#[test]
fn order_and_white_space_count_only_when_nothing_else_differs() {
    are(of_parameter(json!({"enum": ["a", "b"]}), json!({"enum": ["b", "a"]})), &[OrderOnly]);
    are(of_description("Finds it.", " Finds\nit. "), &[DescriptionChanged, WhitespaceOnly]);
    are(of_description("Finds it.", "Findsit."), &[DescriptionChanged]);
    are(of_parameter(json!({"enum": ["a", "b"]}), json!({"enum": ["b", "a"], "title": "c"})), &[]);
}

#[test]
fn losing_every_tool_is_labelled() {
    are(of_lists(&tool(json!({})), &json!([])), &[FellToZero]);
    are(of_lists(&json!([]), &json!([])), &[]);
}

/// The published rule, word for word, as slow as it reads.
fn numbers_only_as_published(old: &str, new: &str) -> [bool; 2] {
    static PATTERNS: std::sync::LazyLock<[Regex; 4]> = std::sync::LazyLock::new(|| {
        [
            r"[\s.,:/+-]*[0-9]+",
            r"\s",
            r"[0-9\s.,:/+-]",
            r"://|@|[A-Za-z0-9]\.[A-Za-z]{2}|[0-9]+\.[0-9]+\.[0-9]+\.[0-9]+",
        ]
        .map(|pattern| Regex::new(pattern).unwrap())
    });
    let [number, space, loose, address] = &*PATTERNS;
    let same_without = |pattern: &Regex| pattern.replace_all(old, "").trim() == pattern.replace_all(new, "").trim();
    let [before, after] =
        [old, new].map(|text| Vec::from_iter(text.split_whitespace().filter(|it| address.is_match(it))));
    [same_without(number) && !same_without(space) && before == after, same_without(loose)]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4096, ..seeded() })]

    #[test]
    fn numbers_only_is_the_published_rule(parts in prop::collection::vec(("ab|@|://|", "[0-9 .,/-]{0,3}", "[0-9 .]{0,3}"), 1..4)) {
        let old: String = parts.iter().flat_map(|(word, old, _)| [&**word, old]).collect();
        let new: String = parts.iter().flat_map(|(word, _, new)| [&**word, new]).collect();
        prop_assume!(old != new);
        let labels = of_description(&old, &new);
        prop_assert_eq!([labels.contains(NumbersOnly), labels.contains(NumbersOnlyLoose)], numbers_only_as_published(&old, &new));
    }
}
