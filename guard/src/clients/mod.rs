//! The servers that clients are configured with. Nothing here starts or contacts one.

mod document;
mod known;
mod search;
mod setup;
mod variables;

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};
use tooltrail_definitions::Id;
pub use variables::expand;

use crate::{FileError, Launch, LaunchId, pins::PinId};

/// A program that starts MCP servers for a model.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[allow(missing_docs, reason = "they are the products' names")]
pub enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    Vscode,
    Windsurf,
    Codex,
    Gemini,
    Zed,
}

/// Whose configuration a server is in.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Scope {
    /// An administrator's.
    System,
    /// The user's, even where it applies to one project only.
    User,
    /// A project's, so written by whoever can commit to it.
    Project,
    /// An installed plugin's or extension's.
    Plugin,
}

/// Where to look.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Places {
    /// The only files to read, if there are any.
    pub files: Vec<PathBuf>,
    /// The user's home folder.
    pub home: PathBuf,
    /// The values of those of [`Self::MOVING_VARIABLES`] that are set.
    pub moved: BTreeMap<String, PathBuf>,
    /// The folder that has `etc`.
    pub system_root: PathBuf,
    /// The project in hand.
    pub project: PathBuf,
    /// Whether to look in the other projects that clients remember too.
    pub remembered_projects: bool,
    /// Only these clients, if there are any.
    pub clients: Vec<Client>,
    /// Only these scopes, if there are any.
    pub scopes: Vec<Scope>,
}

impl Places {
    /// The variables that take a client's files out of their usual place in the home folder.
    pub const MOVING_VARIABLES: [&str; 3] = ["XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"];

    /// Reads every configuration there. `environment` gives the variables that they refer to.
    pub fn search(&self, environment: &dyn Fn(&str) -> Option<String>) -> Found {
        search::run(self, environment)
    }
}

/// All that the configurations say.
#[derive(Debug, Default)]
pub struct Found {
    /// The servers, file by file and then by name.
    pub entries: Vec<Entry>,
    /// The files that are there but could not be understood.
    pub unreadable: Vec<FileError>,
}

impl Found {
    /// A hash that moves when a server comes, goes, is switched on or off, or is launched otherwise. It passes over
    /// the rest of the files, which clients rewrite all the time.
    pub fn manifest(&self) -> Id<32> {
        let mut parts: Vec<_> =
            self.entries.iter().map(|entry| format!("{} {} {}", entry.launch_id, entry.disabled, entry.name)).collect();
        parts.sort();
        Id::of_parts(parts.into_iter().chain([self.unreadable.len().to_string()]))
    }
}

/// One server in one file.
#[derive(Debug, Clone, Serialize)]
pub struct Entry {
    /// Its name there.
    pub name: String,
    /// The clients that read the file; none if it is no file of theirs.
    pub clients: Vec<Client>,
    /// Whose file it is; none if it was named rather than found.
    pub scope: Option<Scope>,
    /// The file.
    pub file: PathBuf,
    /// The line that names it.
    pub line: usize,
    /// Whether it is switched off, in a way that its clients honour.
    pub disabled: bool,
    /// The id of its launch as written, so the same on every machine.
    pub launch_id: LaunchId,
    /// Its pin, if it is behind `tooltrail wrap`.
    pub pin: Option<PinId>,
    /// How to reach it.
    #[serde(skip)]
    pub setup: Result<Setup, Unusable>,
}

/// A launch that is ready to use: with its variables' values, and without `tooltrail wrap` around it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Setup {
    /// The command or URL.
    pub launch: Launch,
    /// The folder that a command starts in.
    pub directory: PathBuf,
    /// Whether a URL is declared to have the oldest transport.
    pub is_sse: bool,
    /// The variables and files of this machine that went into it, and their values.
    pub(crate) borrowed: BTreeMap<String, String>,
}

/// Why an entry gives no launch.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Unusable {
    /// It is malformed.
    #[error("{0}")]
    Invalid(String),
    /// It needs a variable that is not set, or a value that the client asks a person for.
    #[error("it needs a value for ${{{0}}}")]
    Unresolved(String),
    /// An extension decides how it is started.
    #[error("it names no command or URL")]
    NoLaunch,
}
