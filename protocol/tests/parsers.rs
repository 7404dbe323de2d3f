//! Properties of everything that reads a server's bytes.

use std::{convert::Infallible, time::Duration};

use futures::stream;
use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};
use reqwest::header::{HeaderMap, RETRY_AFTER};
use serde_json::{Value, json};
use tooltrail_definitions::Toolset;
use tooltrail_protocol::{
    Greeting, Pages,
    http::{Messages, retry_after},
    message::Message,
    stdio,
};

fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(work)
}

/// The data of each piece of `body`, when the network cuts it every `cut` bytes.
fn pieces(body: &[u8], cut: usize) -> Vec<String> {
    let chunks = Vec::from_iter(body.chunks(cut).map(|chunk| Ok::<_, Infallible>(chunk.to_vec())));
    let mut messages = Messages::new(http::Response::new(reqwest::Body::wrap_stream(stream::iter(chunks))).into());
    block_on(async {
        let mut all = Vec::new();
        while let Some(piece) = messages.next().await.unwrap() {
            all.push(piece.data);
        }
        all
    })
}

fn value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<i64>().prop_map(Value::from),
        "[]\\[{},\"\\\\ é\n]{0,6}".prop_map(Value::from)
    ];
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(Value::from),
            vec((select(&["name", "id", "result", "tools"][..]), inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

/// Scraps of the protocol, in any order.
fn scraps() -> impl Strategy<Value = Vec<u8>> {
    let words = r#"{ } [ ] , : " \ \ud83d null 1 data: id: event: retry: "id":1 "result": "error": "method": "tools":[
        "nextCursor":"" {"jsonrpc":"2.0", {"id":1,"result":{"tools":[]}}"#;
    let words = words.split_whitespace().chain(["\n", "\r", "\n\n", " ", "é", "\u{feff}"]).map(str::as_bytes);
    vec(select(Vec::from_iter(words.chain([&b"\xff"[..], b"\xfe", b"\xe2\x82"]))), 0..24)
        .prop_map(|words| words.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn events_come_out_as_they_went_in(
        events in vec(vec("[a-z{: é€😀]{0,8}", 1..3), 0..4),
        newline in select(&["\n", "\r", "\r\n"][..]),
        start in select(&["", "\u{feff}", ": hello\n"][..]),
        cut in 1..20usize,
    ) {
        let lines = events.iter().flat_map(|lines| lines.iter().map(|line| format!("data: {line}{newline}")).chain([newline.to_owned()]));
        let body = format!("{start}{}", String::from_iter(lines));
        prop_assert_eq!(pieces(body.as_bytes(), cut), Vec::from_iter(events.iter().map(|lines| lines.join("\n"))));
    }

    #[test]
    fn where_a_body_is_cut_makes_no_difference(body in scraps(), cut in 1..6usize) {
        prop_assert_eq!(pieces(&body, cut), pieces(&body, usize::MAX));
    }

    #[test]
    fn a_result_is_handed_on_whole_and_part_of_a_message_is_none(result in value(), id: u32, kept in 0.0..1.0) {
        let text = json!({"jsonrpc": "2.0", "id": id, "result": result}).to_string();
        for (wrapped, count) in [(text.clone(), 1), (format!("[{text}, 7, {text}]"), 2), (format!("{text}\n{text}"), 2)] {
            let messages = Message::all(&wrapped);
            prop_assert_eq!(messages.len(), count);
            prop_assert!(messages.iter().all(|message| message.answers(id) && message.result() == Ok(&result.to_string())));
        }
        prop_assert!(Message::all(&text[..text.floor_char_boundary((text.len() as f64 * kept) as usize)]).is_empty());
    }

    #[test]
    fn paging_never_changes_a_list(pages in vec(vec(value(), 0..4), 1..5)) {
        let mut joined = Pages::default();
        for (number, tools) in pages.iter().enumerate() {
            let cursor = (number + 1 < pages.len()).then(|| json!(number.to_string()));
            let next = joined.push(&format!("{:#}", json!({"tools": tools, "nextCursor": cursor})))?;
            prop_assert_eq!(next, cursor.map(|cursor| cursor.to_string()));
        }
        prop_assert_eq!(Toolset::new(joined.tools()?, None), Toolset::parse(&json!(pages.concat()).to_string(), None)?);
    }

    #[test]
    fn scraps_are_no_reading_and_earn_only_valid_replies(bytes in scraps()) {
        let text = String::from_utf8_lossy(&bytes);
        for message in Message::all(&text) {
            let _ = (message.result(), Greeting::new(message.members()));
            prop_assert!(message.courtesy_reply().is_none_or(|reply| Message::parse(&reply).is_some()));
        }
        let (mut pages, page) = (Pages::default(), format!(r#"{{"tools":[{text}]}}"#));
        prop_assert!(pages.push(&page).is_err() || pages.tools().is_ok());
        prop_assert!(block_on(stdio::read(&bytes[..], tokio::io::sink(), &stdio::Options::default())).is_err());
    }

    #[test]
    fn any_retry_after_can_be_added_to_a_clock(text in "-?[0-9]{0,25}(\\.5|e400)?|NaN|inf|[ -~]{0,30}", seconds: u32) {
        let wait = |text: &str| retry_after(&HeaderMap::from_iter([(RETRY_AFTER, text.parse().unwrap())]));
        prop_assert!(wait(&text).is_none_or(|wait| std::time::Instant::now().checked_add(wait).is_some()));
        prop_assert_eq!(wait(&format!(" {seconds} ")), Some(Duration::from_secs(seconds.into())));
    }
}
