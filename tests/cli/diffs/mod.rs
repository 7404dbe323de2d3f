//! `diff`, `log`, `show` and `search`.

mod files;
mod record;

use serde_json::{Value, json};

fn publishing(description: &str, days: u32) -> Value {
    json!([
        {"name": "publish", "description": description},
        {"name": "export", "inputSchema": {"properties": {"days": {"maximum": days}}}},
    ])
}
