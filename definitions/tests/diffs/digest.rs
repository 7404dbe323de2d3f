//! mcp-tool-set-digest/1, against a plain reading of its steps.

use base64::{Engine, engine::general_purpose::STANDARD};
use proptest::prelude::*;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tooltrail_definitions::Toolset;

use crate::{any_tools, seeded, toolset};

fn digest(tools: &str) -> Option<String> {
    Toolset::parse(tools, None).unwrap().interop_digest()
}

fn by_the_steps(tools: &Value) -> String {
    let entry = |tool: &Value| {
        let mut entry =
            json!({"name": tool["name"], "description": tool["description"].as_str().unwrap_or(""), "inputSchema": {}});
        for schema in ["inputSchema", "outputSchema"].into_iter().filter(|schema| tool[schema].is_object()) {
            entry[schema] = tool[schema].clone();
        }
        let name: Vec<_> = tool["name"].as_str().unwrap().encode_utf16().collect();
        (name, serde_json_canonicalizer::to_string(&entry).unwrap())
    };
    let mut entries: Vec<_> = tools.as_array().unwrap().iter().map(entry).collect();
    entries.sort();
    let text = format!("[{}]", Vec::from_iter(entries.into_iter().map(|(_, text)| text)).join(","));
    format!("sha256-{}", STANDARD.encode(Sha256::digest(text)))
}

#[test]
fn keys_and_names_sort_in_utf_16_and_numbers_are_doubles() {
    let text = r#"[{"name": "\uff21", "title": "dropped", "outputSchema": {"\uff21": 1, "😀": 2, "\n": 3, " ": 4, "a\"": 5}},
        {"name": "😀", "description": 7, "inputSchema": {"a": [9007199254740993.0, 1e21, 0.1000000000000000055, 1e-7]}}]"#;
    assert_eq!(digest(text), Some(by_the_steps(&serde_json::from_str(text).unwrap())));
}

#[test]
fn only_the_members_that_it_covers_can_make_it_undefined() {
    let nested = |levels: usize| format!(r#"{{"a": {}{}}}"#, "[".repeat(levels - 1), "]".repeat(levels - 1));
    let with = |member: &str, value: &str| digest(&format!(r#"[{{"name": "t", "{member}": {value}}}]"#));
    for value in [r#"{"a": 1e400}"#, r#"{"a": "\ud83d"}"#, r#"{"\ud83d": 1}"#, &nested(511), &nested(700)] {
        assert_eq!(with("inputSchema", value), None);
        assert_eq!(with("_meta", value), digest(r#"[{"name": "t"}]"#));
    }
    assert!(with("inputSchema", &nested(510)).is_some());
    for tools in ["[7]", "[{}]", r#"[{"name": ""}]"#, r#"[{"name": 1}]"#, r#"[{"name": "\ud83d"}]"#] {
        assert_eq!(digest(tools), None, "{tools}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_quick_way_agrees_with_the_steps(tools in any_tools()) {
        prop_assert_eq!(toolset(&tools).interop_digest(), Some(by_the_steps(&tools)));
    }
}
