//! What can go wrong, and what to do about it.

use std::{error::Error as StdError, fmt::Display, io, path::Path};

use tooltrail_records::RecordError;

use crate::FORMAT_VERSION;

/// The result of using a snapshot.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a snapshot could not be written, read or believed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Nothing has been published at this location.
    #[error("there is no snapshot at {0}")]
    Absent(String),
    /// Text that names no place for snapshots.
    #[error("{0}")]
    Location(String),
    /// A file could not be read or fetched.
    #[error("cannot read {file}")]
    Read {
        /// Its path or URL.
        file: String,
        /// Why not.
        source: Box<dyn StdError + Send + Sync>,
    },
    /// A file could not be written or uploaded.
    #[error("cannot write {file}")]
    Write {
        /// Its path or URL.
        file: String,
        /// Why not.
        source: Box<dyn StdError + Send + Sync>,
    },
    /// A file is missing, or is not what the snapshot says it is.
    #[error("{file} {fault}")]
    Damaged {
        /// Its path or URL.
        file: String,
        /// What is wrong with it.
        fault: String,
    },
    /// A later version of tooltrail wrote the snapshot.
    #[error("the snapshot has format {0}, and this tooltrail knows only format {FORMAT_VERSION}; upgrade tooltrail")]
    Newer(u32),
    /// A key cannot be used.
    #[error("{0}")]
    Key(String),
    /// Someone else signed what is at a location.
    #[error("{location} is signed by the key {found}, not by {expected}")]
    OtherKey {
        /// The snapshot.
        location: String,
        /// The key that signed it.
        found: String,
        /// The key that should have.
        expected: String,
    },
    /// Going on would lose, replace or give away something.
    #[error("{0}")]
    Refused(String),
    /// The hashes edition was asked for what it leaves out.
    #[error("this is the hashes edition of the snapshot, which leaves out definitions; use the full edition")]
    NoText,
    /// A query is wrong, or could not be answered.
    #[error("{0}")]
    Sql(String),
    /// An answer could not be handed over.
    #[error("cannot write the result")]
    Output(#[source] io::Error),
    /// The record that is being published failed.
    #[error("cannot read the store")]
    Record(#[source] RecordError),
}

impl Error {
    pub(crate) fn damaged(file: impl Display, fault: impl Display) -> Self {
        Self::Damaged { file: file.to_string(), fault: fault.to_string() }
    }

    pub(crate) fn read(file: impl Display, source: impl Into<Box<dyn StdError + Send + Sync>>) -> Self {
        Self::Read { file: file.to_string(), source: source.into() }
    }

    pub(crate) fn write(file: impl Display, source: impl Into<Box<dyn StdError + Send + Sync>>) -> Self {
        Self::Write { file: file.to_string(), source: source.into() }
    }

    /// Tells our own failures, which pass through [`Record::read`](tooltrail_records::Record::read), from the record's.
    pub(crate) fn of_record(error: RecordError) -> Self {
        error.downcast().map_or_else(Self::Record, |ours| *ours)
    }
}

/// Names the file that an operation failed on.
pub(crate) trait OnFile<T> {
    fn reading(self, path: &Path) -> Result<T>;
    fn writing(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<Box<dyn StdError + Send + Sync>>> OnFile<T> for Result<T, E> {
    fn reading(self, path: &Path) -> Result<T> {
        self.map_err(|error| Error::read(path.display(), error))
    }

    fn writing(self, path: &Path) -> Result<T> {
        self.map_err(|error| Error::write(path.display(), error))
    }
}
