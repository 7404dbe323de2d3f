use proptest::prelude::*;
use serde_json::json;
use tooltrail_definitions::{SavedError, Toolset};

use crate::{any_tools, seeded, toolset};

const A: &str = r#"{"name": "a", "inputSchema": {}}"#;
const B: &str = r#"{"name": "b"}"#;

fn reply(result: &str) -> String {
    format!(r#"{{"jsonrpc": "2.0", "id": 1, "result": {result}}}"#)
}

#[test]
fn every_shape_gives_the_same_list() {
    let whole = format!(r#"{{"tools": [{A}, {B}]}}"#);
    let pages =
        [format!(r#"{{"tools": [{A}], "nextCursor": "2"}}"#), format!(r#"{{"tools": [{B}], "nextCursor": null}}"#)];
    let [first, second] = pages.map(|page| reply(&page));
    for text in [
        format!("{A}\r\n\r\n{B}\r\n"),
        whole.clone(),
        format!("```json\n{whole}\n```\n"),
        format!(r#"{{"name": "files", "version": "1", "tools": [{B}, {A}]}}"#),
        r#"{"tools": {"a": {"inputSchema": {}}, "b": {}}}"#.to_owned(),
        reply(&whole),
        format!("{{\"jsonrpc\": \"2.0\", \"method\": \"ping\"}}\n{first}\n{second}"),
        format!("[{first}, {second}]"),
        format!("event: message\r\nid: 1\r\ndata: {}\r\n\r\n", reply(&whole)),
    ] {
        assert_eq!(
            Toolset::from_saved(&text).unwrap(),
            Toolset::parse(&format!("[{A}, {B}]"), None).unwrap(),
            "{text}"
        );
    }
}

#[test]
fn instructions_come_from_the_reply_to_initialize() {
    let text =
        [reply(r#"{"instructions": "Hi", "capabilities": {"tools": {}}}"#), reply(r#"{"tools": []}"#)].join("\n");
    assert_eq!(Toolset::from_saved(&text).unwrap(), Toolset::new(Vec::new(), Some("Hi".into())));
}

#[test]
fn what_is_not_one_whole_list_is_refused() {
    let error = |text: &str| Toolset::from_saved(text).unwrap_err();
    for text in ["", "{}", "[1, 2]", r#"{"mcpServers": {}}"#, r#"{"name": "files", "version": "1.0.0"}"#] {
        assert!(matches!(error(text), SavedError::NoTools), "{text}");
    }
    assert!(matches!(error(&format!(r#"{{"tools": [{A}], "nextCursor": "2"}}"#)), SavedError::Partial));
    assert!(matches!(error(&format!("[{A}]\n[{B}]")), SavedError::Several));
    assert!(error(r#"{"jsonrpc": "2.0", "error": {"message": "Sign in"}}"#).to_string().ends_with("Sign in"));
    for (text, ending) in [
        (format!("[\n{A},\n]"), "line 3 column 1; remove the comma before it"),
        (format!("// saved today\n[{A}]"), "JSON has no comments, so remove it"),
        (format!("[{A}"), "it is cut short"),
        (r#"[{"name": "é", "x": NaN}]"#.to_owned(), "at `NaN}]`"),
    ] {
        assert!(error(&text).to_string().ends_with(ending), "{}", error(&text));
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_list_is_read_back_and_no_start_of_it_is(tools in any_tools(), cut in any::<prop::sample::Index>()) {
        let text = format!("{:#}", json!({"result": {"tools": tools}}));
        prop_assert_eq!(Toolset::from_saved(&text).unwrap(), toolset(&tools));
        prop_assert!(Toolset::from_saved(&text[..text.floor_char_boundary(cut.index(text.len()))]).is_err());
    }
}
