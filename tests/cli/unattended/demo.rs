//! `demo`.

use serde_json::json;

use crate::support::Tracker;

#[test]
fn the_demo_tells_its_story_and_leaves_the_real_data_alone() {
    let tracker = Tracker::new();
    let (text, errors) = tracker.ends(0, &["demo", "--into", "demo"]);
    assert!(text.contains("never ask") && text.contains("tooltrail --data demo stats"), "{text}");
    assert_eq!(errors, "");
    assert!(!tracker.path("data").exists() && !tracker.path("home").exists());
    assert!(tracker.path("demo/site/index.html").exists());

    let rows =
        |sql: &str| tracker.ok(&["--data", "demo", "query", sql, "--format", "csv"]).replace("example.demo/", "");
    for (label, servers) in [
        ("directive_increase", "app-builder"),
        ("numbers_only", "calendar jobs shop"),
        ("limit_widened", "calendar"),
        ("new_required_parameter", "papers"),
        ("safety_hint_dropped", "files"),
    ] {
        let found = rows(&format!(
            "select distinct server from changes join targets using (target_id) where {label} order by 1"
        ));
        assert_eq!(found.lines().skip(1).collect::<Vec<_>>().join(" "), servers, "{label}");
    }
    let weather = "select count(*) filter (where outcome <> 'ok') as down, count(distinct toolset_id) as lists,
        count(distinct observed_on) as days from observations join targets using (target_id) where server like '%weather'";
    assert_eq!(rows(weather), "down,lists,days\n1,1,14\n");
    assert_eq!(tracker.json(&["--data", "demo", "stats"])["changes"], json!(12));
    assert!(tracker.fails(&["demo", "--into", "demo"]).contains("not empty"));
}
