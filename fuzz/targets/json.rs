//! Our JSON parser agrees with serde_json, and the short cuts through canonical text agree with parsing it.

#![no_main]

use serde::de::IgnoredAny;
use tooltrail_definitions::{
    Toolset,
    json::{Error, Value, members},
};

libfuzzer_sys::fuzz_target!(|text: &str| {
    members(text).for_each(drop);
    let _ = Toolset::from_saved(text);
    let is_valid = serde_json::from_str::<IgnoredAny>(text).is_ok();
    match Value::parse(text) {
        Ok(value) => {
            assert!(is_valid);
            check(text, &value);
        }
        Err(Error::TooDeep) => {}
        Err(Error::Syntax { expected, .. }) => assert!(!is_valid || expected.contains("exponent")),
    }
});

fn check(text: &str, value: &Value<'_>) {
    let canonical = value.to_string();
    assert_eq!(Value::parse(&canonical).as_ref(), Ok(value));
    if let (Ok(theirs), Some(ours)) = (serde_json::from_str::<String>(text), value.as_text()) {
        assert_eq!(ours.decoded(), theirs);
    }
    if let (Ok(theirs), Value::Number(ours)) = (text.trim().parse::<f64>(), value) {
        assert_eq!(ours.as_str().parse(), Ok(theirs));
    }
    if let Value::Object(parsed) = value {
        let skipped = members(&canonical).map(|(key, value)| (key, value.to_owned()));
        assert!(skipped.eq(parsed.iter().map(|(key, value)| (key.escaped(), value.to_string()))));
    }
    // A long number makes the digest rewrite a member that it would otherwise copy. Both ways must refuse the same.
    let digest = |last: &str| {
        let tools = format!(r#"[{{"name":"t","inputSchema":{{"a":{canonical},"z":{last}}}}}]"#);
        Toolset::parse(&tools, None).ok()?.interop_digest()
    };
    assert_eq!(digest("1"), digest("1.00000000000000000001"));
}
