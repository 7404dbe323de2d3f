//! Holding one running server to its pin.

use std::{fs, os::unix::fs::MetadataExt};

use jiff::Timestamp;
use tooltrail_definitions::{Toolset, ToolsetId};

use super::{Block, Pin, PinId, Pins, State};
use crate::{FileError, Launch, findings};

/// Enough of a file's metadata to tell that it was replaced, edited or removed.
type Stamp = Option<(u64, u64, i64, i64)>;

pub(crate) struct Watch {
    pins: Pins,
    launch: Launch,
    /// Whether definitions with no critical finding are approved at first contact.
    trusts_first: bool,
    /// The pin as it was last read. What is pending in it is what this process saw.
    pin: Pin,
    stamp: Stamp,
    judged: Option<ToolsetId>,
}

impl Watch {
    /// Reads the pin, and records a changed launch in it.
    pub fn start(pins: Pins, id: &PinId, launch: Launch, require_approval: bool) -> Result<Self, FileError> {
        let mut watch = Self {
            pins: pins.clone(),
            launch,
            trusts_first: !require_approval,
            pin: Pin::new(id),
            stamp: None,
            judged: None,
        };
        watch.stamp = watch.current_stamp();
        watch.pin = pins.update(id, |pin| {
            let moved = pin.approved.as_ref().filter(|approved| approved.launch_id != watch.launch.id());
            let seen = moved.map(|approved| watch.state(approved.definitions.clone()));
            if let Some(seen) = &seen
                && pin.pending.as_ref().is_none_or(|pending| pending.launch_id != seen.launch_id)
            {
                pin.pending = Some(seen.clone());
            }
            // Once something has been held back, only a person lets the server in.
            watch.trusts_first &= pin.approved.is_none() && pin.pending.is_none();
            Pin { pending: seen, ..pin.clone() }
        })?;
        Ok(watch)
    }

    pub fn pin(&self) -> &Pin {
        &self.pin
    }

    pub fn id(&self) -> &PinId {
        &self.pin.id
    }

    /// What forbids even starting the server.
    pub fn bars_launch(&self) -> Option<Block> {
        self.pin.block().filter(|block| matches!(block, Block::Revoked | Block::LaunchChanged))
    }

    /// Whether instructions may reach the client, which gets them before any tool can be listed.
    pub fn admits(&self, instructions: Option<&str>) -> bool {
        let Ok(pin) = self.pins.find(self.id()) else { return false };
        match pin {
            Some(Pin { revoked: false, approved: Some(approved), .. }) => {
                approved.definitions.instructions() == instructions
            }
            Some(_) => false,
            None => self.trusts_first && is_clean(&Toolset::new(Vec::new(), instructions.map(str::to_owned))),
        }
    }

    /// Whether someone has written to the pin since it was last read.
    pub fn has_moved(&self) -> bool {
        self.stamp != self.current_stamp()
    }

    /// Compares what the server lists now with its pin, and records a difference there.
    pub fn judge(&mut self, toolset: &Toolset) -> Result<Option<Block>, FileError> {
        let stamp = self.current_stamp();
        let is_news = self.judged != Some(toolset.id());
        if is_news || stamp != self.stamp {
            let seen = self.state(toolset.clone());
            let is_seen = |state: &State| state.launch_id == seen.launch_id && state.definitions.id() == toolset.id();
            self.pin = self.pins.update(self.id(), |pin| {
                if self.trusts_first && *pin == Pin::new(self.id()) && is_clean(toolset) {
                    pin.approved = Some(seen.clone());
                }
                let pending = (!pin.approved.as_ref().is_some_and(is_seen)).then(|| seen.clone());
                // Two conversations may see two versions. Neither keeps overwriting what the other recorded.
                if (is_news || pin.pending.is_none())
                    && !(pending.is_some() && pin.pending.as_ref().is_some_and(is_seen))
                {
                    pin.pending.clone_from(&pending);
                }
                Pin { pending, ..pin.clone() }
            })?;
            (self.stamp, self.judged, self.trusts_first) = (stamp, Some(toolset.id()), false);
        }
        Ok(self.pin.block())
    }

    fn state(&self, definitions: Toolset) -> State {
        State { at: Timestamp::now(), launch_id: self.launch.id(), launch: self.launch.to_string(), definitions }
    }

    fn current_stamp(&self) -> Stamp {
        let file = fs::metadata(self.pins.path(self.id())).ok()?;
        Some((file.ino(), file.size(), file.ctime(), file.ctime_nsec()))
    }
}

fn is_clean(toolset: &Toolset) -> bool {
    !findings::examine(toolset).iter().any(findings::Finding::is_critical)
}
