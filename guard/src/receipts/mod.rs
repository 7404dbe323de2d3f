//! Evidence without content, and the one verdict that follows from it.
//!
//! A scan, a live [`Session`] and a check of the destination each leave a receipt. It holds only ids, hashes, counts,
//! codes and times, so it can be handed to someone who may not know which servers there are.

mod session;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
pub use session::Session;
use tooltrail_definitions::Id;

use crate::{
    FileError,
    files::{self, Readers},
};

/// A hash of a server's name or of its pin's id.
pub type ServerId = Id<8>;

/// One receipt.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Receipt {
    /// What happened in one conversation.
    Session(Session),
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

    /// Keeps `receipt` in place of the last of its kind and server, and says where.
    pub fn write(&self, receipt: &Receipt) -> Result<PathBuf, FileError> {
        let path = self.folder.join(match receipt {
            Receipt::Session(session) => format!("session-{}.json", session.server),
        });
        files::write_versioned(&path, receipt, Readers::Anyone).map(|()| path)
    }

    pub(crate) fn write_session(&self, session: &Session) -> Result<PathBuf, FileError> {
        self.write(&Receipt::Session(Session { updated_at: jiff::Timestamp::now(), ..session.clone() }))
    }
}
