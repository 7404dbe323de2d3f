//! `diff`, `log`, `show` and `search`.

mod files;
mod record;

use serde_json::{Value, json};
use tooltrail_definitions::Label;

fn publishing(description: &str, days: u32) -> Value {
    json!([
        {"name": "publish", "description": description},
        {"name": "export", "inputSchema": {"properties": {"days": {"maximum": days}}}},
    ])
}

#[test]
fn the_manual_has_each_labels_rule_in_order() {
    let row = |label: &Label| format!("| `{label}` | {} |\n", label.rule().trim().replace('\n', " "));
    let table: String = Label::ALL.iter().map(row).collect();
    assert!(include_str!("../../../docs/labels.md").contains(&table), "docs/labels.md should have:\n{table}");
}
