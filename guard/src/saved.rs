//! A toolset as pins and lock files hold it: exact, and laid out for a person who reads it in a diff.

use itertools::Itertools;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::value::RawValue;
use tooltrail_definitions::{Tool, Toolset, json::Value, visible_json};

/// What a reader wants to see first.
const LEADING: [&str; 4] = ["name", "title", "description", "type"];

#[derive(Serialize, Deserialize)]
struct Saved {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    instructions: Option<Box<RawValue>>,
    tools: Vec<Box<RawValue>>,
}

/// Writes a toolset that is `DEPTH` levels inside its document.
pub(crate) fn serialize<const DEPTH: usize, S: Serializer>(
    toolset: &Toolset,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let raw = |text: String| RawValue::from_string(visible_json(&text).into_owned()).map_err(ser::Error::custom);
    let tools = toolset.tools().iter().sorted_by_cached_key(|tool| tool.text("name")).map(|tool| {
        let mut text = String::new();
        indent(&tool.value().map_err(ser::Error::custom)?, DEPTH + 2, &mut text);
        raw(text)
    });
    let instructions = toolset.instructions().map(|text| raw(serde_json::Value::from(text).to_string()));
    Saved { instructions: instructions.transpose()?, tools: tools.try_collect()? }.serialize(serializer)
}

pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Toolset, D::Error> {
    let saved = Saved::deserialize(deserializer)?;
    let tools = saved.tools.iter().map(|tool| Tool::parse(tool.get())).try_collect().map_err(de::Error::custom)?;
    let instructions = saved.instructions.map(|text| serde_json::from_str(text.get()));
    Ok(Toolset::new(tools, instructions.transpose().map_err(de::Error::custom)?))
}

/// One member or item a line. Unlike `serde_json`, this keeps every digit and lone surrogate.
fn indent(value: &Value<'_>, depth: usize, out: &mut String) {
    let (brackets, items): (_, Vec<_>) = match value {
        Value::Array(items) if !items.is_empty() => (['[', ']'], items.iter().map(|item| (None, item)).collect()),
        Value::Object(members) if !members.is_empty() => {
            let place = |key: &str| LEADING.iter().position(|leading| *leading == key).unwrap_or(LEADING.len());
            let members = members.iter().sorted_by_key(|(key, _)| place(key.escaped()));
            (['{', '}'], members.map(|(key, value)| (Some(key), value)).collect())
        }
        _ => return value.write(out),
    };
    out.push(brackets[0]);
    for (index, (key, item)) in items.into_iter().enumerate() {
        out.push_str(if index == 0 { "\n" } else { ",\n" });
        out.push_str(&"  ".repeat(depth + 1));
        out.extend(key.map(|key| format!("\"{}\": ", key.escaped())));
        indent(item, depth + 1, out);
    }
    out.push('\n');
    out.push_str(&"  ".repeat(depth));
    out.push(brackets[1]);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[derive(Serialize, Deserialize)]
    struct Holder(#[serde(serialize_with = "serialize::<0, _>", deserialize_with = "deserialize")] Toolset);

    fn written_and_read(toolset: &Toolset) -> (String, Toolset) {
        let text = serde_json::to_string_pretty(&Holder(toolset.clone())).unwrap();
        let Holder(read) = serde_json::from_str(&text).unwrap();
        (text, read)
    }

    #[test]
    fn what_json_libraries_lose_is_kept_and_what_is_hidden_shows() {
        let tools = "[{\"a\": [9223372036854775807123, \"\\ud800\"], \"name\": \"x\u{200b}\u{e0041}\"}]";
        let toolset = Toolset::parse(tools, Some("\u{202e}".into())).unwrap();
        let (text, read) = written_and_read(&toolset);
        assert_eq!(read, toolset);
        assert!(text.is_ascii() && text.contains("    {\n      \"name\": \"x\\u200b\\udb40\\udc41\",\n"), "{text}");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn any_text_survives(key in any::<String>(), text in "(?s).{0,20}", instructions in any::<Option<String>>()) {
            let tools = serde_json::json!([{"name": text, "inputSchema": {key: [text, {}, []]}}]);
            let toolset = Toolset::parse(&tools.to_string(), instructions).unwrap();
            prop_assert_eq!(written_and_read(&toolset).1, toolset);
        }
    }
}
