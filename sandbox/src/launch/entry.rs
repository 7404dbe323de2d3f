//! What a registry entry says of starting its package. Anyone can publish one, so any part may be of any shape.

use std::collections::BTreeMap;

use serde_json::Value;
use tooltrail_records::is_secret_name;

use super::{is_ours_to_set, placeholder::placeholder};
use crate::container::DATA;

const MOST_INPUTS: usize = 100;
const LONGEST_VALUE: usize = 1000;

/// How much of what an entry offers is passed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// What it fixes or requires.
    Required,
    /// Also its defaults, and keys that it calls optional: many are not.
    Generous,
}

/// One of the `packages` of a `server.json`.
pub struct Entry(Value);

impl Entry {
    pub fn parse(json: Option<&str>) -> Self {
        Self(json.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default())
    }

    pub fn args(&self, extent: Extent) -> Vec<String> {
        let words = inputs(&self.0["packageArguments"]).flat_map(|input| {
            let name = text(&input["name"]).filter(|_| input["type"] != "positional");
            let Some(name) = name else { return Vec::from_iter(value(input, extent)) };
            let option = if name.starts_with('-') { name } else { format!("--{name}") };
            let takes_nothing =
                ["value", "default", "valueHint", "format", "choices"].iter().all(|key| input[key].is_null());
            let is_switch = input["format"] == "boolean" || (takes_nothing && placeholder(&option) == placeholder(""));
            match value(input, extent) {
                Some(value) if is_switch => Vec::from_iter((value != "false" || takes_nothing).then_some(option)),
                Some(value) => vec![option, value],
                None => Vec::new(),
            }
        });
        words.collect()
    }

    pub fn variables(&self, extent: Extent) -> BTreeMap<String, String> {
        named(&self.0["environmentVariables"], extent).filter(|(name, _)| is_ours_to_set(name)).collect()
    }

    pub fn headers(&self) -> Vec<(String, String)> {
        named(&self.0["transport"]["headers"], Extent::Required).collect()
    }

    /// The path at which it says that it serves HTTP.
    pub fn path(&self) -> Option<String> {
        let url = text(&self.0["transport"]["url"])?;
        let (_, rest) = url.split_once("://")?;
        Some(rest[rest.find('/')?..].to_owned())
    }
}

fn inputs(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten().filter(|input| input.is_object()).take(MOST_INPUTS)
}

fn named(list: &Value, extent: Extent) -> impl Iterator<Item = (String, String)> {
    inputs(list).filter_map(move |input| text(&input["name"]).zip(value(input, extent)))
}

fn text(value: &Value) -> Option<String> {
    let text = match value {
        Value::String(text) => text.trim().to_owned(),
        Value::Number(_) | Value::Bool(_) => value.to_string(),
        _ => return None,
    };
    (!text.is_empty() && text.len() <= LONGEST_VALUE && !text.contains('\0')).then_some(text)
}

/// What to pass for an input, if anything.
fn value(input: &Value, extent: Extent) -> Option<String> {
    let name = text(&input["name"]).or_else(|| text(&input["valueHint"])).unwrap_or_default();
    if let Some(mut fixed) = text(&input["value"]) {
        for (name, variable) in input["variables"].as_object().into_iter().flatten().take(MOST_INPUTS) {
            fixed = fixed.replacen(&format!("{{{name}}}"), &stand_in(name, variable), 1);
        }
        return Some(fixed);
    }
    let is_offered = text(&input["default"]).is_some() || input["isSecret"] == true || is_secret_name(&name);
    (input["isRequired"] == true || (extent == Extent::Generous && is_offered)).then(|| stand_in(&name, input))
}

fn stand_in(name: &str, input: &Value) -> String {
    let guess = placeholder(name);
    // Their own examples of a path are of their own machines.
    if input["format"] == "filepath" || guess.starts_with(DATA) {
        return if guess.starts_with(DATA) { guess } else { DATA.to_owned() };
    }
    let given = [&input["default"], &input["choices"][0], &input["placeholder"]].into_iter().find_map(text);
    given.unwrap_or_else(|| match input["format"].as_str() {
        Some("number") if guess.parse::<u32>().is_err() => "1".to_owned(),
        Some("boolean") => "false".to_owned(),
        _ => guess,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_is_fixed_or_required_is_passed_at_first() {
        let entry = Entry(json!({
            "transport": {"type": "sse", "url": "http://localhost:{port}/api/sse"},
            "packageArguments": [
                {"type": "", "value": "mcp"},
                {"type": "named", "name": "port", "isRequired": true, "default": 8089},
                {"type": "named", "name": "--stdio", "isRequired": true},
                {"type": "named", "name": "--debug", "format": "boolean", "default": "false"},
                {"type": "named", "name": "--mode", "default": "fast"},
                {"type": "positional", "valueHint": "target", "format": "filepath", "isRequired": true, "default": "/Users/me"},
                {"type": "positional", "value": "{a}:{b}", "variables": {"a": {"choices": ["x", "y"]}}},
            ],
            "environmentVariables": [
                {"name": "BASE_URL", "isRequired": true},
                {"name": "API_KEY"},
                {"name": "HOME", "value": "/root"},
                {"name": "https_proxy", "isRequired": true},
                {"name": "", "isRequired": true},
            ],
        }));
        assert_eq!(entry.args(Extent::Required), ["mcp", "--port", "8089", "--stdio", DATA, "x:{b}"]);
        assert_eq!(entry.args(Extent::Generous), ["mcp", "--port", "8089", "--stdio", "--mode", "fast", DATA, "x:{b}"]);
        assert!(entry.variables(Extent::Required).keys().eq(["BASE_URL"]));
        assert!(entry.variables(Extent::Generous).keys().eq(["API_KEY", "BASE_URL"]));
        assert_eq!(entry.path().as_deref(), Some("/api/sse"));
    }

    proptest! {
        #[test]
        fn whatever_is_declared_can_be_passed(name in "[a-cA_=\\x00 -]{0,4}", value in "[a{}\\x00]{0,4}") {
            let input = json!([{"name": name, "value": value, "isRequired": true}, 7]);
            let entry = Entry(json!({"packageArguments": input, "environmentVariables": input}));
            prop_assert!(!entry.args(Extent::Generous).concat().contains('\0'));
            for (name, value) in entry.variables(Extent::Generous) {
                prop_assert!(!name.contains(['=', '\0', ' ']) && !value.contains('\0'));
            }
        }
    }
}
