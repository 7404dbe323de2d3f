//! A pin as a person or an agent reads it.

use std::fmt;

use jiff::Timestamp;
use serde::Serialize;
use tooltrail_definitions::{Detail, Review, Toolset, counted, visible_line};

use super::{Block, Pin, PinId};
use crate::findings::{self, Finding};

/// Where a server stands, and what approving it would let through.
#[derive(Debug, Serialize)]
pub struct Status {
    /// The server.
    pub id: PinId,
    /// Why it is blocked, if it is.
    pub blocked: Option<Block>,
    /// When it was last approved.
    pub approved_at: Option<Timestamp>,
    /// How many tools it was last seen with.
    pub tools: usize,
    /// The approved launch, if the one last seen is another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approved_launch: Option<String>,
    /// The launch last seen, with its credentials masked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub launch: Option<String>,
    /// What differs from the approved definitions. With no approval in force, that is all of them.
    pub changes: Option<Review>,
    /// What the rules make of the definitions last seen.
    pub findings: Vec<Finding>,
}

impl Status {
    /// Works out the diff and the findings.
    pub fn of(pin: &Pin, detail: Detail) -> Self {
        let nothing = Toolset::new(Vec::new(), None);
        let latest = pin.pending.as_ref().or(pin.approved.as_ref());
        let new = latest.map_or(&nothing, |state| &state.definitions);
        let old = pin.approved.as_ref().filter(|_| !pin.revoked).map_or(&nothing, |state| &state.definitions);
        let moved = pin.approved.as_ref().filter(|old| latest.is_some_and(|new| new.launch_id != old.launch_id));
        Self {
            id: pin.id.clone(),
            blocked: pin.block(),
            approved_at: pin.approved.as_ref().map(|state| state.at),
            tools: new.tools().len(),
            approved_launch: moved.map(|state| state.launch.clone()),
            launch: latest.map(|state| state.launch.clone()),
            changes: crate::review(old, new, detail),
            findings: findings::examine(new),
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.blocked {
            Some(block) => writeln!(out, "{} is blocked: {} ({block})", self.id, block.reason())?,
            None => writeln!(out, "{} is approved, with {}", self.id, counted(self.tools, "tool"))?,
        }
        if let Some(at) = self.approved_at {
            writeln!(out, "  last approved  {at:.0}")?;
        }
        if let Some(launch) = &self.approved_launch {
            writeln!(out, "  launch was     {}", visible_line(launch))?;
        }
        if let Some(launch) = &self.launch {
            writeln!(out, "  launch         {}", visible_line(launch))?;
        }
        if let Some(changes) = &self.changes {
            writeln!(out, "\n{}", changes.to_string().trim_end())?;
        }
        if !self.findings.is_empty() {
            writeln!(out, "\nFindings:")?;
        }
        self.findings.iter().try_for_each(|finding| writeln!(out, "  {finding}"))
    }
}
