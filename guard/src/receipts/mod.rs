//! Evidence without content, and the one verdict that follows from it.
//!
//! A [`Scan`], a live [`Session`] and a check of the [`Destination`] each leave a receipt. It holds only ids, hashes,
//! counts, codes and times, so it can be handed to someone who may not know which servers there are.

mod scan;
mod session;
mod sources;
mod verdict;

use std::{
    fmt,
    path::{Path, PathBuf},
};

use jiff::Timestamp;
pub use scan::{Scan, Scanned, Scanner};
use serde::{Deserialize, Serialize};
pub use session::Session;
pub use sources::{Present, Sources};
use tooltrail_definitions::Id;
pub use verdict::{Code, Verdict};

use crate::{
    FileError,
    clients::Entry,
    files::{self, Readers},
};

/// A hash of a server's name or of its pin's id.
pub type ServerId = Id<8>;

fn server_id(entry: &Entry) -> ServerId {
    ServerId::of(entry.pin.as_ref().map_or_else(|| entry.name.clone(), ToString::to_string))
}

/// One receipt.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Receipt {
    /// What a scan covered.
    Scan(Scan),
    /// What happened in one conversation.
    Session(Session),
    /// What the user found where a tool's work should have arrived.
    Destination(Destination),
}

/// The outcome of the user's own check that a tool did what it reported.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Destination {
    /// The server.
    pub server: ServerId,
    /// The conversation that the check is about.
    pub session: Id<8>,
    /// How many of its calls had succeeded by then. The check proves nothing about a later one.
    pub calls_succeeded: u64,
    /// When it was made.
    pub checked_at: Timestamp,
    /// The hash of its command.
    pub check: crate::LaunchId,
    /// Whether it found what it looked for.
    pub confirmed: bool,
}

impl fmt::Display for Destination {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(if self.confirmed {
            "The check confirms the session's work."
        } else {
            "The check did not find the session's work."
        })
    }
}

/// Receipts of all kinds, the latest of each kind and server.
#[derive(Debug, Clone, Default)]
pub struct Evidence {
    /// The scan.
    pub scan: Option<Scan>,
    sessions: Vec<Session>,
    destinations: Vec<Destination>,
}

impl Evidence {
    /// Reads these receipts.
    pub fn read(files: &[impl AsRef<Path>]) -> Result<Self, FileError> {
        let mut evidence = Self::default();
        for file in files {
            match files::read_versioned(file.as_ref(), "a receipt")? {
                Receipt::Scan(scan) => {
                    evidence.scan = evidence.scan.into_iter().chain([scan]).max_by_key(|scan| scan.scanned_at)
                }
                Receipt::Session(session) => evidence.sessions.push(session),
                Receipt::Destination(destination) => evidence.destinations.push(destination),
            }
        }
        Ok(evidence)
    }

    /// The latest conversation with a server.
    pub fn session(&self, server: ServerId) -> Option<&Session> {
        self.sessions.iter().filter(|session| session.server == server).max_by_key(|session| session.updated_at)
    }

    /// The latest check that covers all of a conversation's calls.
    fn destination(&self, session: &Session) -> Option<&Destination> {
        let covers =
            |check: &&Destination| (check.session, check.calls_succeeded) == (session.id, session.calls_succeeded);
        self.destinations.iter().filter(covers).max_by_key(|check| check.checked_at)
    }
}

/// A folder with the latest receipt of each kind and server.
#[derive(Debug, Clone)]
pub struct Receipts {
    folder: PathBuf,
}

impl Receipts {
    /// The receipts in `folder`, which is made when the first is written.
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// Reads them all.
    pub fn read(&self) -> Result<Evidence, FileError> {
        Evidence::read(&files::json_files(&self.folder)?)
    }

    /// Keeps `receipt` in place of the last of its kind and server.
    pub fn write(&self, receipt: &Receipt) -> Result<(), FileError> {
        let path = self.folder.join(match receipt {
            Receipt::Scan(_) => "scan.json".to_owned(),
            Receipt::Session(session) => format!("session-{}.json", session.server),
            Receipt::Destination(check) => format!("destination-{}.json", check.server),
        });
        files::write_versioned(&path, receipt, Readers::Anyone)
    }

    pub(crate) fn write_session(&self, session: &Session) -> Result<(), FileError> {
        self.write(&Receipt::Session(Session { updated_at: Timestamp::now(), ..session.clone() }))
    }
}
