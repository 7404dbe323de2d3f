//! What a person approved of each wrapped server, and what waits for approval. A pin is one JSON file.

mod status;
mod watch;

use std::{
    fmt,
    fs::{DirBuilder, File},
    os::unix::fs::DirBuilderExt,
    path::PathBuf,
    str::FromStr,
};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
pub use status::Status;
use tooltrail_definitions::Toolset;
pub(crate) use watch::Watch;

use crate::{
    FileError, LaunchId,
    files::{self, Readers},
    saved,
};

/// The name that a person gives a wrapped server. It is safe as a file's name and as a word in a command.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct PinId(String);

/// Text that cannot be a [`PinId`].
#[derive(Debug, thiserror::Error)]
#[error("an id is up to 100 letters, digits, dots, dashes and underscores, and starts with a letter or digit")]
pub struct InvalidPinId;

impl TryFrom<String> for PinId {
    type Error = InvalidPinId;

    fn try_from(text: String) -> Result<Self, InvalidPinId> {
        let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
        let starts_well = text.starts_with(|first: char| first.is_ascii_alphanumeric());
        if is_plain && starts_well && text.len() <= 100 { Ok(Self(text)) } else { Err(InvalidPinId) }
    }
}

impl FromStr for PinId {
    type Err = InvalidPinId;

    fn from_str(text: &str) -> Result<Self, InvalidPinId> {
        text.to_owned().try_into()
    }
}

impl fmt::Display for PinId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

/// Why a server's tools are withheld.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Block {
    /// Nothing has been approved yet.
    ApprovalRequired,
    /// A tool or the instructions differ from what was approved.
    DefinitionsChanged,
    /// The command or URL differs from what was approved.
    LaunchChanged,
    /// A person took the approval back.
    Revoked,
    /// The definitions or the pin could not be read, so nothing is known.
    CheckFailed,
}

impl Block {
    /// The reason in words.
    pub fn reason(self) -> &'static str {
        match self {
            Self::ApprovalRequired => "its definitions have not been approved yet",
            Self::DefinitionsChanged => "its definitions changed after they were approved",
            Self::LaunchChanged => "its launch changed after it was approved",
            Self::Revoked => "its approval was revoked",
            Self::CheckFailed => "its definitions could not be checked",
        }
    }
}

/// One server's approval.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pin {
    id: PinId,
    revoked: bool,
    approved: Option<State>,
    /// What was last seen, if that differs.
    pending: Option<State>,
}

/// A server at one time.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct State {
    /// When it was approved, or first seen.
    at: Timestamp,
    launch_id: LaunchId,
    /// The launch with its credentials masked.
    launch: String,
    #[serde(serialize_with = "saved::serialize::<2, _>", deserialize_with = "saved::deserialize")]
    definitions: Toolset,
}

impl Pin {
    fn new(id: &PinId) -> Self {
        Self { id: id.clone(), revoked: false, approved: None, pending: None }
    }

    /// What stands in the way of the server as it was last seen.
    pub fn block(&self) -> Option<Block> {
        match (&self.approved, &self.pending) {
            _ if self.revoked => Some(Block::Revoked),
            (None, _) => Some(Block::ApprovalRequired),
            (Some(old), Some(new)) if old.launch_id != new.launch_id => Some(Block::LaunchChanged),
            (Some(_), Some(_)) => Some(Block::DefinitionsChanged),
            (Some(_), None) => None,
        }
    }
}

/// Why a pin could not be read or changed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Its file could not be used.
    #[error(transparent)]
    File(#[from] FileError),
    /// No server has been wrapped with this id.
    #[error(
        "there is no pin `{0}` in {1}; `wrap` makes one at first contact, and needs the same --data as this command"
    )]
    Unknown(PinId, PathBuf),
    /// It is no longer what the person read.
    #[error("`{0}` changed while you were reading, so nothing was approved; review it again")]
    Moved(PinId),
}

/// A folder of pins.
#[derive(Debug, Clone)]
pub struct Pins {
    folder: PathBuf,
}

impl Pins {
    /// The pins in `folder`, which is made when the first is written.
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// Every pin, by id.
    pub fn all(&self) -> Result<Vec<Pin>, FileError> {
        files::json_files(&self.folder)?.iter().map(|path| files::read_versioned(path, "a pin")).collect()
    }

    /// The pin with this id.
    pub fn get(&self, id: &PinId) -> Result<Pin, Error> {
        self.find(id)?.ok_or_else(|| Error::Unknown(id.clone(), self.folder.clone()))
    }

    /// Approves exactly `shown`, unless the pin has moved since it was read.
    pub fn approve(&self, shown: &Pin, now: Timestamp) -> Result<(), Error> {
        self.update(&shown.id, |pin| {
            if pin != shown {
                return Err(Error::Moved(shown.id.clone()));
            }
            pin.approved = pin.pending.take().or(pin.approved.take()).map(|state| State { at: now, ..state });
            pin.revoked = false;
            Ok(())
        })?
    }

    /// Blocks the server, in conversations that are under way too, until it is approved again.
    pub fn revoke(&self, id: &PinId) -> Result<(), FileError> {
        self.update(id, |pin| pin.revoked = true)
    }

    fn path(&self, id: &PinId) -> PathBuf {
        self.folder.join(format!("{id}.json"))
    }

    fn find(&self, id: &PinId) -> Result<Option<Pin>, FileError> {
        // The file's name decides, so that a pin can be copied to another id.
        let pin: Option<Pin> = files::if_present(files::read_versioned(&self.path(id), "a pin"))?;
        Ok(pin.map(|pin| Pin { id: id.clone(), ..pin }))
    }

    /// Reads, changes and writes a pin while no other process does.
    fn update<T>(&self, id: &PinId, change: impl FnOnce(&mut Pin) -> T) -> Result<T, FileError> {
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&self.folder);
        let folder = made.and_then(|()| File::open(&self.folder)).and_then(|folder| folder.lock().map(|()| folder));
        let _locked = folder.map_err(|error| FileError::new(&self.folder, error))?;
        let before = self.find(id)?.unwrap_or_else(|| Pin::new(id));
        let mut pin = before.clone();
        let result = change(&mut pin);
        if pin != before {
            files::write_versioned(&self.path(id), &pin, Readers::Owner)?;
        }
        Ok(result)
    }
}
