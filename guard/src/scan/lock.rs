//! The lock file: each server's name, a hash of its launch, and all that a model will read from it.

use std::path::Path;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use tooltrail_definitions::{Detail, Review, Toolset};

use super::Report;
use crate::{
    FileError, LaunchId,
    clients::Entry,
    files::{self, Readers},
    saved,
};

/// What a project has reviewed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Lock {
    servers: Vec<Locked>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Locked {
    name: String,
    launch_id: LaunchId,
    #[serde(serialize_with = "saved::serialize::<3, _>", deserialize_with = "saved::deserialize")]
    definitions: Toolset,
}

/// How a server departs from the lock.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Drift {
    /// The lock has no server of its name.
    UnknownServer,
    /// Its command, arguments, variables, URL or headers differ.
    LaunchChanged,
    /// A tool or the instructions differ.
    DefinitionsChanged,
}

impl Drift {
    pub(super) fn statement(self) -> &'static str {
        match self {
            Self::UnknownServer => "The server is not in the lock file.",
            Self::LaunchChanged => {
                "The server's command, arguments, variables, URL or headers differ from the lock file's."
            }
            Self::DefinitionsChanged => "The server's definitions differ from the lock file's.",
        }
    }
}

impl Lock {
    /// Reads a lock file, if there is one.
    pub fn read(path: &Path) -> Result<Option<Self>, FileError> {
        files::if_present(files::read_versioned(path, "a lock file"))
    }

    /// Writes it in an order and a layout that keep a diff small.
    pub fn write(&self, path: &Path) -> Result<(), FileError> {
        files::write_versioned(path, self, Readers::Anyone)
    }

    fn named<'a>(&'a self, entry: &'a Entry) -> impl Iterator<Item = &'a Locked> {
        self.servers.iter().filter(|locked| locked.name == entry.name)
    }

    /// What can be told without starting or contacting the server.
    pub(super) fn launch_drift(&self, entry: &Entry) -> Option<Drift> {
        match self.named(entry).map(|locked| locked.launch_id == entry.launch_id).max() {
            None => Some(Drift::UnknownServer),
            Some(false) => Some(Drift::LaunchChanged),
            Some(true) => None,
        }
    }

    /// How `definitions` differ from those locked under the entry's name.
    pub(super) fn changes(&self, entry: &Entry, definitions: &Toolset) -> Option<Review> {
        let likeness = |locked: &&Locked| (locked.launch_id == entry.launch_id, locked.definitions == *definitions);
        crate::review(&self.named(entry).max_by_key(likeness)?.definitions, definitions, Detail::Full)
    }

    /// The names that no configuration has any more.
    pub(super) fn unused(&self, entries: &[Entry]) -> Vec<String> {
        let names = self.servers.iter().map(|locked| &locked.name).dedup();
        names.filter(|name| entries.iter().all(|entry| entry.name != **name)).cloned().collect()
    }

    /// The lock for what a scan read. A server that it could not read, or that has a failing finding, stays as it was.
    pub fn updated(&self, report: &Report) -> Self {
        let mut servers = Vec::new();
        for server in &report.servers {
            match server.definitions.clone().filter(|_| server.failing_findings == 0) {
                Some(definitions) => {
                    servers.push(Locked {
                        name: server.entry.name.clone(),
                        launch_id: server.entry.launch_id,
                        definitions,
                    });
                }
                None => servers.extend(self.named(&server.entry).cloned()),
            }
        }
        // It may be in the file that could not be read.
        let unused = self.servers.iter().filter(|locked| report.unused_in_lock.contains(&locked.name));
        servers.extend(unused.filter(|_| !report.unreadable.is_empty()).cloned());
        servers.sort_by_key(|locked| (locked.name.clone(), locked.launch_id, locked.definitions.id()));
        servers.dedup();
        Self { servers }
    }
}
