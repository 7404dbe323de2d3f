//! Canonical JSON, against fixed cases and against serde_json.

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value as Reference, json};
use tooltrail_definitions::{
    Id, Tool, Toolset,
    json::{Error, MAX_DEPTH, Value, members},
};

fn canonical(text: &str) -> String {
    Value::parse(text).unwrap().to_string()
}

#[test]
fn each_number_has_one_spelling() {
    for (spellings, expected) in [
        (&["1", "1.0", "1e0", "10E-1", "0.01e+2"][..], "1"),
        (&["0", "-0", "0.000", "-0e99999999999999999999999999999999999999999"], "0"),
        (&["-1.50", "-15e-1"], "-1.5"),
        (&["1e20"], "100000000000000000000"),
        (&["1e21", "1000000000000000000000"], "1e+21"),
        (&["1e-6"], "0.000001"),
        (&["0.00000012"], "1.2e-7"),
        (&["1e400", "10e399"], "1e+400"),
        (&["1.8446744073709551617e19"], "18446744073709551617"),
        (&["123456789012345678901234567891.0"], "123456789012345678901234567891"),
        (&["0.1000000000000000000000001"], "0.1000000000000000000000001"),
    ] {
        spellings.iter().for_each(|spelling| assert_eq!(canonical(spelling), expected, "{spelling}"));
    }
}

#[test]
fn each_string_has_one_spelling_and_half_a_pair_survives() {
    assert_eq!(canonical(r#""caf\u00E9 \/ \u000a \u001F \uD83D\uDE00 \u005cn""#), r#""café / \n \u001f 😀 \\n""#);
    assert_eq!(canonical(r#""\uD83D\u0041\uDE00""#), r#""\ud83dA\ude00""#);
    assert_ne!(Tool::parse(r#""\ud83d""#), Tool::parse(r#""\ud83e""#));
    assert_eq!(Tool::parse(r#"{"name": "a\ud83d"}"#).unwrap().text("name").unwrap(), "a\u{fffd}");
}

#[test]
fn the_last_of_a_repeated_key_wins() {
    assert_eq!(canonical(r#"{"b": 1, "a": 2, "\u0062": 3}"#), r#"{"a":2,"b":3}"#);
}

#[test]
fn nesting_has_a_limit() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert_eq!(canonical(&nested(MAX_DEPTH)), nested(MAX_DEPTH));
    assert_eq!(Value::parse(&nested(1_000_000)), Err(Error::TooDeep));
}

/// Snapshots, pins and lock files hold these ids, so they can never change.
#[test]
fn ids_are_fixed() {
    let toolset = Toolset::parse(r#"[{"name": "a"}]"#, Some("Hi".into())).unwrap();
    assert_eq!(toolset.tools()[0].id().to_string(), "d9d719b27480b55cd4918020e7473e716ed3569c8adafe926cf9b10b4f8ef064");
    assert_eq!(toolset.id().to_string(), "caa7e34e0f00f341c1c131661b741fbcca507a211a74496d8ee1bd260f936c7e");
}

#[test]
fn an_id_is_its_digits_alone() {
    assert_eq!("0a1b".parse(), Ok(Id([0x0a, 0x1b])));
    for text in ["0x0a1b", "0x0a", "0a1", "0a1b2c", ""] {
        assert!(text.parse::<Id<2>>().is_err(), "{text}");
    }
}

fn any_json() -> impl Strategy<Value = Reference> {
    let text = || "[a-c\"\\\\/\n\u{1}é😀 ,:{}\\]]{0,20}";
    let leaf = prop_oneof![
        Just(json!(null)),
        any::<bool>().prop_map(Reference::from),
        any::<i64>().prop_map(Reference::from),
        any::<i32>().prop_map(|halves| json!(f64::from(halves) + 0.5)),
        text().prop_map(Reference::from),
    ];
    leaf.prop_recursive(4, 32, 5, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Reference::from),
            prop::collection::vec((text(), inner), 0..5).prop_map(Reference::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 512, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn the_canonical_form_keeps_the_value_and_is_its_own(value in any_json()) {
        let text = canonical(&format!("{value:#}"));
        prop_assert_eq!(&serde_json::from_str::<Reference>(&text).unwrap(), &value);
        prop_assert_eq!(canonical(&text), text);
    }

    #[test]
    fn skipping_finds_the_members_that_parsing_does(value in any_json()) {
        let text = canonical(&json!({"a\"": value, "b": 1, "c": value}).to_string());
        let Ok(Value::Object(parsed)) = Value::parse(&text) else { panic!("{text}") };
        let parsed: Vec<_> = parsed.iter().map(|(key, value)| (key.escaped(), value.to_string())).collect();
        prop_assert_eq!(members(&text).map(|(key, value)| (key, value.to_owned())).collect::<Vec<_>>(), parsed);
    }

    #[test]
    fn damaged_text_is_judged_as_serde_json_judges_it(
        value in any_json(),
        place in any::<prop::sample::Index>(),
        cut in 0..3_usize,
        inserted in "[-+.0-9eEu\"\\\\,:\\[\\]{} \né]{0,3}",
    ) {
        let mut text: Vec<char> = value.to_string().chars().collect();
        let start = place.index(text.len());
        text.splice(start..text.len().min(start + cut), inserted.chars());
        let text = String::from_iter(text);
        // Only a panic could fail here: this text is not canonical.
        members(&text).for_each(drop);
        let valid = serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok();
        prop_assert_eq!(Value::parse(&text).is_ok(), valid, "{}", text);
    }
}
