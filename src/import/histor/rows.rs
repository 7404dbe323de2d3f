//! The rows of HISTOR's tables, as far as we read them. Any member but a row's keys may be absent or null.

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, de};

/// HISTOR's name for a tool set.
pub type Digest = String;

/// A registry name and one of its endpoints.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Server {
    pub id: String,
    pub name: String,
    pub endpoint: Option<String>,
    pub first_listed: Option<Timestamp>,
    pub first_pinned: Option<Timestamp>,
    pub last_observed: Option<Timestamp>,
    pub last_attempt: Option<Timestamp>,
    pub last_status: Option<String>,
    pub last_detail: Option<String>,
    pub tool_set_digest: Option<Digest>,
    pub package_version: Option<String>,
}

/// A change. A digest is null where HISTOR kept only the tools' names.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    pub id: Option<i64>,
    pub server_id: String,
    pub observed_at: Timestamp,
    pub from_tool_set_digest: Option<Digest>,
    pub to_tool_set_digest: Option<Digest>,
    pub from_package_version: Option<String>,
    pub to_package_version: Option<String>,
    pub from_server_version: Option<String>,
    pub to_server_version: Option<String>,
    #[serde(default, rename = "summaryJson", deserialize_with = "summary")]
    pub summary: Summary,
}

/// Which tools came and went.
#[derive(Debug, Default, Deserialize)]
pub struct Summary {
    pub added: Option<Vec<de::IgnoredAny>>,
    pub removed: Option<Vec<de::IgnoredAny>>,
}

fn summary<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Summary, D::Error> {
    let summary = Option::<String>::deserialize(deserializer)?.map(|text| serde_json::from_str(&text)).transpose();
    Ok(summary.map_err(|error| de::Error::custom(format!("summaryJson: {error}")))?.unwrap_or_default())
}

/// One run of a package.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PackageRun {
    pub server_id: String,
    pub observed_at: Timestamp,
    pub status: Option<String>,
    pub package_version: Option<String>,
    pub tool_set_digest: Option<Digest>,
    pub server_version: Option<String>,
    pub protocol_version: Option<String>,
}

/// A tool set: of each tool, its name, description and schemas.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolSet {
    pub digest: Digest,
    pub tools_json: Option<String>,
}
