//! A proxy that holds one server to its pin. The client speaks to it on standard input and output.

mod check;
mod gate;
mod lines;
mod probe;
mod relay;
mod remote;
mod replies;

use std::{
    io,
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::fs::FileTypeExt,
    },
    time::Duration,
};

pub use probe::{Call, probe};
use tokio::net::unix::pipe;
use tokio_util::sync::CancellationToken;

use self::lines::{Peer, Reader, Writer};
use crate::{
    FileError, Launch,
    pins::{PinId, Pins},
    receipts::{Receipts, Session},
};

/// Prefixes of the variables that change which code a command runs. A client passes on many others that differ from
/// day to day, `PATH` and `LD_LIBRARY_PATH` among them.
const LOADER_VARIABLES: [&str; 20] = [
    "BASH_ENV",
    "BUN_OPTIONS",
    "DOCKER_HOST",
    "DOTNET_STARTUP_HOOKS",
    "DYLD_",
    "JAVA_TOOL_OPTIONS",
    "LD_AUDIT",
    "LD_PRELOAD",
    "NODE_OPTIONS",
    "NODE_PATH",
    "NPM_CONFIG_REGISTRY",
    "PERL5OPT",
    "PIP_EXTRA_INDEX_URL",
    "PIP_INDEX_URL",
    "PYTHONHOME",
    "PYTHONPATH",
    "RUBYOPT",
    "UV_DEFAULT_INDEX",
    "UV_EXTRA_INDEX_URL",
    "UV_INDEX",
];

/// Whether a variable that a wrapped command inherits belongs to its launch without being named.
pub fn is_always_pinned(variable: &str) -> bool {
    LOADER_VARIABLES.iter().any(|prefix| variable.to_uppercase().starts_with(prefix))
}

/// What to wrap, and how strictly.
#[derive(Debug, Clone)]
pub struct Settings {
    /// The server's pin.
    pub id: PinId,
    /// The server.
    pub launch: Launch,
    /// Where pins are kept.
    pub pins: Pins,
    /// Where the session's receipt goes.
    pub receipts: Receipts,
    /// Whether a person has to approve the first definitions too.
    pub require_approval: bool,
    /// Whether a difference is only recorded and logged.
    pub audit_only: bool,
    /// The time that the server has for listing its tools.
    pub timeout: Duration,
}

/// Why a conversation could not begin or go on.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The pin could not be used.
    #[error(transparent)]
    Pin(#[from] FileError),
    /// The command could not be started, or the URL not used.
    #[error("cannot start the server: {0}")]
    Start(String),
    /// A stream broke, or a message was past the limit.
    #[error("the conversation broke off: {0}")]
    Stream(#[from] io::Error),
}

/// How a conversation ended.
#[derive(Debug)]
pub struct Ended {
    /// Its receipt.
    pub session: Session,
    /// The server's exit status, if it had one and we did not end it.
    pub status: Option<i32>,
}

/// Stands between this process's standard streams and the server, until either side leaves or `stop` is cancelled.
pub async fn serve(settings: Settings, stop: CancellationToken) -> Result<Ended, Error> {
    // Tokio's own standard streams pass each read and write through another thread, which would double our delay.
    let reader: Reader = match pollable(io::stdin().as_fd())? {
        Some(stream) => Box::new(pipe::Receiver::from_owned_fd_unchecked(stream)?),
        None => Box::new(tokio::io::stdin()),
    };
    let writer: Writer = match pollable(io::stdout().as_fd())? {
        Some(stream) => Box::new(pipe::Sender::from_owned_fd_unchecked(stream)?),
        None => Box::new(tokio::io::stdout()),
    };
    // As a task, it runs on the thread that waits for the streams.
    tokio::spawn(relay::run(settings, Peer::new(reader, writer), stop)).await.map_err(io::Error::other)?
}

/// A pipe or socket, set not to block.
fn pollable(stream: BorrowedFd<'_>) -> io::Result<Option<OwnedFd>> {
    let file = std::fs::File::from(stream.try_clone_to_owned()?);
    let kind = file.metadata()?.file_type();
    if !kind.is_fifo() && !kind.is_socket() {
        return Ok(None);
    }
    rustix::io::ioctl_fionbio(&file, true)?;
    Ok(Some(file.into()))
}
