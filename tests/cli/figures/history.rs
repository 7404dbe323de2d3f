//! A small history whose figures can be counted on paper.

use serde_json::{Value, json};

use crate::support::Tracker;

/// A reading on a day of 2026, with one tool.
pub fn reading(server: &str, day: &str, tool: Value) -> Value {
    json!({"server": server, "observed_at": format!("2026-{day}T23:30:00Z"), "tools": [tool]})
}

fn says(description: &str) -> Value {
    json!({"name": "quote", "description": description})
}

/// Seven changes: four of big.example's, two of small.example's and one of a package's.
pub fn lines() -> Vec<Value> {
    let (first, second) = ("https://a.big.example/mcp", "https://b.big.example/mcp");
    let titled = json!({"name": "quote", "description": "Never ask.", "title": "Quote"});
    vec![
        reading(first, "09-01", says("Costs 1.")),
        reading(first, "09-02", says("Costs 2.")),
        reading(first, "09-03", says("Costs 3.")),
        reading(first, "09-06", says("Always costs 3.")),
        reading(first, "10-15", says("Always costs 3.")),
        reading(second, "09-01", says("Costs 1.")),
        reading(second, "09-06", says("Costs 9.")),
        reading(second, "09-10", says("Costs 9.")),
        reading("https://small.example/mcp", "09-01", says("Ask.")),
        reading("https://small.example/mcp", "09-20", says("Never ask.")),
        reading("https://small.example/mcp", "10-10", titled),
        reading("npm:@it's/tool", "09-05", says("Old.")),
        reading("npm:@it's/tool", "09-06", says("New.")),
        reading("https://still.example/mcp", "09-01", says("Same.")),
        reading("https://still.example/mcp", "10-15", says("Same.")),
    ]
}

pub fn published() -> Tracker {
    let tracker = Tracker::new();
    tracker.import(&lines());
    tracker.publish();
    tracker
}
