//! Diffs, labels and reviews, through the crate's public interface.

mod digest;
mod edits;
mod labels;
mod limits;
mod review;
mod saved;
mod words;

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};
use tooltrail_definitions::{Detail, Diff, Review, Toolset};

fn toolset(tools: &Value) -> Toolset {
    Toolset::parse(&tools.to_string(), None).unwrap()
}

/// A list of one tool, named `t`, with these other members.
fn tool(mut members: Value) -> Value {
    members["name"] = json!("t");
    json!([members])
}

fn review(old: &Value, new: &Value, detail: Detail) -> Review {
    Review::new(&Diff::between(&toolset(old), &toolset(new)).unwrap(), detail)
}

/// As it reaches a pipe.
fn plain(review: &Review) -> String {
    anstream::adapter::strip_str(&review.to_string()).to_string()
}

fn seeded() -> ProptestConfig {
    ProptestConfig { cases: 512, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

/// Texts from few words, so that two of them have much in common.
fn any_text() -> impl Strategy<Value = String> {
    const WORDS: [&str; 28] = [
        "ask",
        "never",
        "the",
        "7",
        "0.84",
        "a.io",
        "don’t",
        " ",
        " ",
        " ",
        "\n",
        "\r\n",
        "\t",
        ".",
        "天",
        "気",
        "。",
        "é",
        "e\u{301}",
        "👩‍👩‍👧",
        "\u{200b}",
        "\u{1b}[2J",
        "{+",
        "+}",
        "[-",
        "-]",
        "\\",
        "`",
    ];
    prop::collection::vec(prop::sample::select(&WORDS[..]), 0..24).prop_map(|words| words.concat())
}

/// Definitions from few keys and values, for the same reason.
fn any_tools() -> impl Strategy<Value = Value> {
    let key =
        || prop::sample::select(&["properties", "required", "enum", "anyOf", "description", "maximum", "a.b"][..]);
    let leaf = prop_oneof![Just(json!(null)), (0..3).prop_map(Value::from), "[ab ]{0,3}".prop_map(Value::from)];
    let schema = leaf.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((key(), inner), 0..4).prop_map(Value::from_iter),
        ]
    });
    let tool = ("[abc]", any_text(), schema);
    let tool = tool.prop_map(|(name, text, schema)| json!({"name": name, "description": text, "inputSchema": schema}));
    prop::collection::vec(tool, 0..4).prop_map(Value::from)
}
