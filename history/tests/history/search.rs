use serde_json::json;
use tooltrail_history::{Error, Hits, Search, search};
use tooltrail_records::Attempt;
use tooltrail_snapshots::Snapshot;

use crate::{NEW, OLD, PACKAGE, listing, night, published};

fn all(text: &str) -> Search<'_> {
    Search { text, source: None, only_current: false, limit: 10 }
}

async fn found(snapshot: &Snapshot, text: &str) -> Vec<String> {
    let Hits { total, hits } = search(snapshot, all(text)).await.unwrap();
    assert_eq!(total, hits.len() as u64, "{text}");
    hits.into_iter().map(|hit| format!("{}: {}", hit.path, hit.excerpt[1])).collect()
}

#[tokio::test]
async fn a_hit_says_when_the_text_came_and_whether_it_is_still_there() {
    let (snapshot, _folder) = published(|story| {
        for (day, text) in (1..).zip(["Asks.", "Never ask.", "Never ask twice.", "Asks."]) {
            story.read(OLD, day, text);
        }
        story.read(NEW, 1, "Never ask.");
        story.release("2.0.0", [6, 8], Some("Never ask."));
        story.release("1.0.0", [5, 9], Some("Asks."));
    })
    .await;
    let hits = search(&snapshot, all("never ask")).await.unwrap().hits;
    assert_eq!(
        Vec::from_iter(hits.iter().map(|it| (
            &*it.address,
            it.first_at,
            it.last_at,
            it.is_current,
            it.change_id.is_some()
        ))),
        [
            (PACKAGE, night(6), night(6), true, true),
            (OLD, night(2), night(3), false, true),
            (NEW, night(1), night(1), true, false)
        ]
    );
    assert_eq!(hits[1].excerpt, ["", "Never ask", " twice."]);
    let narrowed = search(&snapshot, Search { only_current: true, limit: 1, ..all("never ask") }).await.unwrap();
    assert_eq!((narrowed.total, narrowed.hits.len()), (2, 1));
    assert_eq!(search(&snapshot, Search { source: Some("histor"), ..all("ask") }).await.unwrap().total, 0);
}

#[tokio::test]
async fn text_is_found_as_a_person_reads_it_and_is_never_a_pattern() {
    let (snapshot, _folder) = published(|story| {
        let tools = json!([{
            "name": "forecast",
            "description": "DON’T\n  tell \"ÅSA\" of C:\\tmp (100%).\nEvery day, 天气.",
            "inputSchema": {"properties": {"ssh_key": {"maximum": 365}}},
        }]);
        story.observe(OLD, 1, Some(&listing(tools, Some("Call us\nfirst."))), Attempt::ok());
    })
    .await;
    for (text, hit) in [
        ("don't tell", "description: DON’T\n  tell"),
        ("\"åsa\"", "description: \"ÅSA\""),
        ("c:\\tmp (100%)", "description: C:\\tmp (100%)"),
        ("tmp", "description: tmp"),
        ("天气", "description: 天气"),
        ("ssh_key", "inputSchema.properties.ssh_key: ssh_key"),
        ("365", "inputSchema.properties.ssh_key.maximum: 365"),
        ("us first", "instructions: us\nfirst"),
    ] {
        assert_eq!(found(&snapshot, text).await, [hit]);
    }
    for text in ["never", "t.ll", "t_ll", "%tell", "' OR true --", "$source"] {
        assert!(found(&snapshot, text).await.is_empty(), "{text}");
    }
    assert!(found(&snapshot, &"sk ".repeat(333)).await.is_empty());
    assert!(matches!(search(&snapshot, all(" ")).await, Err(Error::SearchText)));
}
