//! Hostile sizes. Work that grew with the square of these would never finish.

use serde_json::{Value, json};
use tooltrail_definitions::{Detail, Diff, Label, Review, Side, Toolset, json::MAX_DEPTH, word_diff};

use crate::{review, tool, words::rebuilt};

/// About a megabyte of words from a vocabulary of this size.
fn essay(seed: u64, vocabulary: u32) -> String {
    let mut dice = fastrand::Rng::with_seed(seed);
    (0..200_000).map(|_| format!("w{:03} ", dice.u32(..vocabulary))).collect()
}

#[test]
fn a_rewritten_megabyte_rebuilds_and_is_the_same_each_time() {
    let (old, new) = (essay(1, 5000), essay(2, 5000));
    let spans = word_diff(&old, &new);
    assert!(rebuilt(&spans) == [old.as_str(), &new]);
    assert!(spans == word_diff(&old, &new));
}

#[test]
fn small_edits_far_apart_in_a_megabyte_stay_small() {
    let old = essay(1, 5000);
    let new = format!(
        "First. {}never {}Last.",
        &old[..old[..500_000].rfind(' ').unwrap() + 1],
        &old[old[..500_000].rfind(' ').unwrap() + 1..]
    );
    let edits: Vec<_> = word_diff(&old, &new).into_iter().filter(|(side, _)| *side != Side::Both).collect();
    assert_eq!(Vec::from_iter(edits.iter().map(|(_, text)| text.trim())), ["First.", "never", "Last."]);
}

#[test]
fn one_long_word_of_addresses_is_read_once() {
    let text = "a.com+1.1.1.1+".repeat(20_000);
    let review = review(&tool(json!({"description": ""})), &tool(json!({"description": text})), Detail::Brief);
    assert!(review.labels.contains(Label::NewAddress));
}

#[test]
fn long_lists_are_lined_up() {
    let side = |start: u32| tool(json!({"inputSchema": {"enum": Value::from_iter(start..start + 50_000)}}));
    let review = review(&side(0), &side(25_000), Detail::Brief);
    assert_eq!(review.sections[0].hidden, 49_800);
}

#[test]
fn the_deepest_definition_fits_a_threads_stack() {
    for (open, close) in [(r#"{"properties":"#, "}"), ("[", "]")] {
        let side = |name: &str, leaf: &str| {
            let levels = MAX_DEPTH - 2;
            let schema = format!("{}{leaf}{}", open.repeat(levels), close.repeat(levels));
            Toolset::parse(&format!(r#"[{{"name": "{name}", "inputSchema": {schema}}}]"#), None).unwrap()
        };
        let old = side("t", "1");
        for new in [side("t", r#""never a.io""#), side("u", "1")] {
            let review = Review::new(&Diff::between(&old, &new).unwrap(), Detail::Full);
            assert!(review.to_string().contains("inputSchema") && new.interop_digest().is_none() == (open != "["));
        }
    }
}
