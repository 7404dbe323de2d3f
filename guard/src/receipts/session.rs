//! The receipt of a live conversation.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tooltrail_definitions::{Id, ToolsetId};

use super::ServerId;
use crate::pins::{Block, PinId};

/// What happened between a client and a wrapped server.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Session {
    /// Tells this conversation from any other.
    pub id: Id<8>,
    /// The hash of the pin's id.
    pub server: ServerId,
    /// When the conversation began.
    pub started_at: Timestamp,
    /// When the receipt was written.
    pub updated_at: Timestamp,
    /// The definitions that were last seen.
    pub toolset: Option<ToolsetId>,
    /// Why the server was blocked at the last check.
    pub blocked: Option<Block>,
    /// Whether the server could not be started, or failed while the client was still there.
    pub broke: bool,
    /// Calls that gave a result.
    pub calls_succeeded: u64,
    /// Calls that gave an error, or a result marked as one.
    pub calls_failed: u64,
    /// Calls that were not made, or whose result was withheld.
    pub calls_refused: u64,
    /// Whether the last call, if there was one, failed or was refused.
    pub last_call_failed: bool,
}

impl Session {
    pub(crate) fn start(pin: &PinId) -> Self {
        let now = Timestamp::now();
        Self {
            id: Id(fastrand::u64(..).to_be_bytes()),
            server: ServerId::of(pin.to_string()),
            started_at: now,
            updated_at: now,
            toolset: None,
            blocked: None,
            broke: false,
            calls_succeeded: 0,
            calls_failed: 0,
            calls_refused: 0,
            last_call_failed: false,
        }
    }

    /// Whether it ended, or now stands, in any way other than working.
    pub fn has_failed(&self) -> bool {
        self.broke || self.blocked.is_some() || self.last_call_failed || self.toolset.is_none()
    }

    /// Whether anything has been learnt of the server. A client that only probes for the era learns nothing.
    pub(crate) fn has_news(&self) -> bool {
        self.broke || self.blocked.is_some() || self.toolset.is_some()
    }

    pub(crate) fn judged(&mut self, toolset: Option<ToolsetId>, block: Option<Block>) {
        (self.toolset, self.blocked) = (toolset, block);
    }

    pub(crate) fn called(&mut self, succeeded: bool) {
        *if succeeded { &mut self.calls_succeeded } else { &mut self.calls_failed } += 1;
        self.last_call_failed = !succeeded;
    }

    pub(crate) fn refused(&mut self) {
        self.calls_refused += 1;
        self.last_call_failed = true;
    }
}
