//! What can go wrong, and what to do about it.

use jiff::Timestamp;
use rusqlite::ErrorCode;

use crate::FORMAT_VERSION;

/// The result of using the store.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why the store could not be used. A batch that fails leaves it as it was.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file does not hold what was written to it.
    #[error("the store is damaged ({0}); move it aside and restore it with `tooltrail import SNAPSHOT`")]
    Damaged(String),
    /// A later version of tooltrail wrote the file.
    #[error("the store has format {0}, and this tooltrail knows only format {FORMAT_VERSION}; upgrade tooltrail")]
    Newer(i64),
    /// The file is some other program's database.
    #[error("this database is not a tooltrail store; choose another folder with --data")]
    Foreign,
    /// The disk is full or failing.
    #[error("the store cannot be written ({0}); free some disk space and run again, since nothing is half written")]
    Disk(String),
    /// The file or its folder is read-only.
    #[error("the store cannot be opened for writing; make its folder writable, or choose another with --data")]
    ReadOnly,
    /// Another process has been writing for too long.
    #[error("another process is writing to the store; run again when it has finished")]
    Busy,
    /// A row refers to one that was never added.
    #[error("there is no {what} with the id {id}")]
    Unknown {
        /// Such as "target".
        what: &'static str,
        /// Its id.
        id: String,
    },
    /// Two different readings of a target have the same time, so their order cannot be known.
    #[error("this server already has a different reading at {0}; give each reading its own time")]
    SameTime(Timestamp),
    /// An observation contradicts itself.
    #[error("an observation has a tool list exactly when its outcome is `ok`, but the one at {0} does not")]
    Inconsistent(Timestamp),
    /// Any other failure of SQLite.
    #[error("SQLite failed: {0}")]
    Sqlite(rusqlite::Error),
}

impl Error {
    pub(crate) fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string())
    }

    pub(crate) fn unknown(what: &'static str, id: impl ToString) -> Self {
        Self::Unknown { what, id: id.to_string() }
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::damaged(error),
            Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => Self::Disk(error.to_string()),
            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => Self::ReadOnly,
            Some(ErrorCode::DatabaseBusy) => Self::Busy,
            _ => Self::Sqlite(error),
        }
    }
}
