//! The user's own list of the servers that there should be.

use std::path::Path;

use itertools::Itertools;
use tooltrail_definitions::Id;

use crate::{FileError, clients::Entry, files};

/// Names of servers, or ids of their pins.
#[derive(Debug, Clone, PartialEq)]
pub struct Inventory(Vec<String>);

impl Inventory {
    /// Reads one name a line, with `#` for comments, or a JSON array of names.
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let text = files::read_text(path)?;
        let names: Vec<String> = if text.trim_start().starts_with(['[', '{']) {
            serde_json::from_str(&text)
                .map_err(|error| FileError::invalid(path, format_args!("not a list of names: {error}")))?
        } else {
            let lines = text.split(['\r', '\n']).filter(|line| !line.trim_start().starts_with('#'));
            lines.filter_map(|line| line.split(" #").next()).map(str::to_owned).collect()
        };
        let names = names.iter().map(|name| name.trim()).filter(|name| !name.is_empty());
        match names.unique_by(|name| name.to_ascii_lowercase()).sorted().map(str::to_owned).collect_vec() {
            names if names.is_empty() => Err(FileError::invalid(path, "it names no server; write one name a line")),
            names => Ok(Self(names)),
        }
    }

    pub(crate) fn names(&self) -> &[String] {
        &self.0
    }

    pub(crate) fn id(&self) -> Id<32> {
        Id::of_parts(&self.0)
    }
}

/// Whether a name from an inventory means this entry.
pub(super) fn means(name: &str, entry: &Entry) -> bool {
    entry.name.eq_ignore_ascii_case(name)
        || entry.pin.as_ref().is_some_and(|pin| pin.to_string().eq_ignore_ascii_case(name))
}
