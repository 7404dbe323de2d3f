//! One configuration file: JSON with or without comments, or TOML.

use std::{collections::HashMap, path::Path, sync::LazyLock};

use jsonc_parser::ParseOptions;
use regex::Regex;
use serde_json::{Map, Value};

use super::known::is_toml;
use crate::{FileError, files};

/// The keys that clients keep their servers under.
const TABLES: [&[&str]; 6] =
    [&["mcpServers"], &["servers"], &["mcp_servers"], &["context_servers"], &["mcp", "servers"], &["mcp.servers"]];

/// A key that opens an object in JSON, or a server in TOML.
static OPENING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""([^"\n]*)"\s*:\s*\{|mcp_servers\.["']?([^"'\].\n]+)|(?m-u:^\s*([\w-]+)\s*=\s*\{)"#)
        .expect("the pattern is valid")
});

pub(super) struct Document {
    pub root: Value,
    /// The lines on which each key opens an object.
    openings: HashMap<String, Vec<usize>>,
}

impl Document {
    /// An error says where, and quotes nothing: the line may hold a credential.
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let text = files::read_text(path)?;
        let root = if is_toml(path) { from_toml(&text) } else { from_json(&text) };
        let root = root.map_err(|why| FileError::invalid(path, why))?;
        if !root.is_object() && !root.is_null() {
            return Err(FileError::invalid(path, "it is not a JSON object"));
        }
        let (mut openings, mut line, mut counted) = (HashMap::<_, Vec<_>>::new(), 1, 0);
        for key in OPENING.captures_iter(&text).filter_map(|found| found.iter().skip(1).flatten().next()) {
            line += text[counted..key.start()].matches('\n').count();
            counted = key.start();
            openings.entry(key.as_str().to_owned()).or_default().push(line);
        }
        Ok(Self { root, openings })
    }

    /// The line of the last of `keys`, each of which is inside the one before.
    pub fn line(&self, keys: &[&str]) -> usize {
        keys.iter().fold(1, |line, key| {
            let lines = self.openings.get(*key).map_or(&[][..], Vec::as_slice);
            lines.get(lines.partition_point(|earlier| *earlier < line)).copied().unwrap_or(line)
        })
    }
}

fn from_json(text: &str) -> Result<Value, String> {
    // Comments and trailing commas are in real files. What else the parser could overlook, no client does.
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    serde_json::from_str(text).or_else(|_| jsonc_parser::parse_to_serde_value(text, &options)).map_err(|error| {
        format!("not JSON at line {}, column {}: {}", error.line_display(), error.column_display(), error.kind())
    })
}

fn from_toml(text: &str) -> Result<Value, String> {
    toml::from_str(text).map_err(|error: toml::de::Error| {
        let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
        format!("not TOML at line {}: {}", 1 + before.iter().filter(|byte| **byte == b'\n').count(), error.message())
    })
}

/// A member that is not null. Another letter case will do, as a server is better looked at than overlooked.
pub(super) fn member<'a>(object: &'a Value, key: &str) -> Option<&'a Value> {
    let members = object.as_object()?;
    let alike = || members.iter().find(|(name, _)| name.trim().eq_ignore_ascii_case(key)).map(|(_, value)| value);
    members.get(key).or_else(alike).filter(|value| !value.is_null())
}

pub(super) fn member_at<'a>(object: &'a Value, keys: &[&str]) -> Option<&'a Value> {
    keys.iter().try_fold(object, |object, key| member(object, key))
}

/// Each table of servers in `object`, with its key.
pub(super) fn tables(object: &Value) -> impl Iterator<Item = (&'static str, &Value)> {
    TABLES.iter().filter_map(|keys| Some((*keys.last()?, member_at(object, keys)?)))
}

/// The members of an object; none of anything else.
pub(super) fn members(value: Option<&Value>) -> impl Iterator<Item = (&String, &Value)> {
    value.and_then(Value::as_object).into_iter().flat_map(Map::iter)
}

/// Whether `list` is a list that has `name`.
pub(super) fn lists(list: Option<&Value>, name: &str) -> bool {
    list.and_then(Value::as_array).is_some_and(|list| list.iter().any(|item| item == name))
}
