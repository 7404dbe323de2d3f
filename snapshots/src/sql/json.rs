//! `json_extract_string`, named as in DuckDB, since definitions and changed values are JSON text.

use std::sync::Arc;

use datafusion::{
    arrow::{
        array::{AsArray, StringArray},
        datatypes::DataType,
    },
    common::exec_datafusion_err,
    error::Result,
    logical_expr::{ColumnarValue, ScalarUDF, Volatility, create_udf},
};
use tooltrail_definitions::json::Value;

#[derive(Debug, PartialEq, Eq)]
enum Step<'a> {
    Member(&'a str),
    Item(usize),
}

/// The steps of a path such as `$.properties."max days".enum[0]`.
fn steps(path: &str) -> Option<Vec<Step<'_>>> {
    let (mut rest, mut steps) = (path.strip_prefix('$')?, Vec::new());
    while !rest.is_empty() {
        let step;
        (step, rest) = if let Some(quoted) = rest.strip_prefix(".\"") {
            quoted.split_once('"').map(|(name, rest)| (Step::Member(name), rest))?
        } else if let Some(index) = rest.strip_prefix('[') {
            index.split_once(']').and_then(|(index, rest)| Some((Step::Item(index.parse().ok()?), rest)))?
        } else {
            let plain = rest.strip_prefix('.')?;
            let (name, rest) = plain.split_at(plain.find(['.', '[']).unwrap_or(plain.len()));
            (!["", "*"].contains(&name)).then_some((Step::Member(name), rest))?
        };
        steps.push(step);
    }
    Some(steps)
}

/// A string as its text, and anything else but null as JSON.
fn extract(json: &str, steps: &[Step<'_>]) -> Option<String> {
    let root = Value::parse(json).ok()?;
    let found = steps.iter().try_fold(&root, |value, step| match (step, value) {
        (Step::Member(name), _) => value.get(name),
        (Step::Item(index), Value::Array(items)) => items.get(*index),
        (Step::Item(_), _) => None,
    });
    match found? {
        Value::Null => None,
        Value::String(text) => Some(text.decoded().into_owned()),
        other => Some(other.to_string()),
    }
}

fn invoke(arguments: &[ColumnarValue]) -> Result<ColumnarValue> {
    let arrays = ColumnarValue::values_to_arrays(arguments)?;
    let values = arrays[0].as_string_view().iter().zip(arrays[1].as_string_view()).map(|(json, path)| {
        let Some((json, path)) = json.zip(path) else { return Ok(None) };
        let steps =
            steps(path).ok_or_else(|| exec_datafusion_err!("`{path}` is not a path like $.inputSchema.required[0]"))?;
        Ok(extract(json, &steps))
    });
    Ok(ColumnarValue::Array(Arc::new(values.collect::<Result<StringArray>>()?)))
}

pub(super) fn function() -> ScalarUDF {
    create_udf(
        "json_extract_string",
        vec![DataType::Utf8View; 2],
        DataType::Utf8,
        Volatility::Immutable,
        Arc::new(invoke),
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_path_leads_to_text_json_or_nothing() {
        let json = r#"{"a": [1, {"b.c": "x\ny", "d": null}], "e": {"f": true}}"#;
        for (path, expected) in [
            ("$.a[0]", Some("1")),
            (r#"$.a[1]."b.c""#, Some("x\ny")),
            ("$.e", Some(r#"{"f":true}"#)),
            ("$.a[1].d", None),
            ("$.e[0]", None),
            ("$.z.z", None),
        ] {
            assert_eq!(extract(json, &steps(path).unwrap()).as_deref(), expected, "{path}");
        }
        assert!(["a", "$a", "$.", "$.*", "$[*]", "$[1", "$.\"a"].iter().all(|path| steps(path).is_none()));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_path_that_is_written_is_read(names in prop::collection::vec(r"[a-c.\[\] é]{0,4}", 0..4), index: usize) {
            let path = names.iter().fold(format!("$[{index}]"), |path, name| format!("{path}.\"{name}\""));
            let expected = [Step::Item(index)].into_iter().chain(names.iter().map(|name| Step::Member(name)));
            prop_assert_eq!(steps(&path), Some(expected.collect()));
        }
    }
}
