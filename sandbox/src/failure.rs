//! Why a version gave no tool list.

use std::{fmt::Display, io};

const LONGEST_DETAIL: usize = 1000;

/// How far a version got.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Stage {
    /// Asking the index for the package's versions.
    Index,
    /// Installing it and its dependencies.
    Install,
    /// Finding something in it to start.
    Launch,
    /// Starting it and listing its tools.
    Run,
}

/// A kind of failure. Its snake-case name is published as the outcome, and stays as it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Reason {
    /// The container could not be made, or was killed from outside.
    SandboxError,
    /// The sandbox lacks Node.js and npm, or uv and Python.
    ToolchainMissing,
    /// The index could not be reached, refused us, or sent something damaged.
    IndexError,
    /// Our disk is full.
    DiskFull,
    /// Installing took too long.
    InstallTimeout,
    /// It needs a version of Node.js or Python that the sandbox lacks.
    RuntimeMismatch,
    /// The index has no such package or version.
    NotFound,
    /// The index does not say when the versions were released.
    NoReleaseTimes,
    /// No set of dependencies fitted at the time of the release.
    Unresolvable,
    /// It, or a dependency, has no wheel or needs its install script: either would run its code with a network.
    NeedsBuild,
    /// It depends on a git repository, a URL or a folder.
    ForeignDependency,
    /// It is for another operating system or processor.
    UnsupportedPlatform,
    /// Installing it took too much disk.
    InstallTooLarge,
    /// It could not be installed for another reason.
    InstallFailed,
    /// It has no program to start.
    NoEntryPoint,
    /// It ended, asking for a key, a variable or an argument.
    NeedsConfiguration,
    /// It ended, having tried to reach the network.
    NeedsNetwork,
    /// It used more memory than it may.
    OutOfMemory,
    /// It started more processes and threads than it may.
    TooManyProcesses,
    /// It wrote more to stdout and stderr than it may.
    TooMuchOutput,
    /// The conversation with it failed, as one with a remote server can.
    #[strum(transparent)]
    Server(tooltrail_protocol::Outcome),
}

impl Reason {
    pub(crate) const OURS: [Self; 6] = [
        Self::SandboxError,
        Self::ToolchainMissing,
        Self::IndexError,
        Self::DiskFull,
        Self::InstallTimeout,
        Self::RuntimeMismatch,
    ];

    /// Whether the cause lies with our machine or our index, so that the version is worth another try.
    pub fn is_ours(self) -> bool {
        Self::OURS.contains(&self)
    }

    /// Whether a server was stopped at one of the sandbox's limits.
    pub(crate) fn is_limit(self) -> bool {
        matches!(self, Self::OutOfMemory | Self::TooManyProcesses | Self::TooMuchOutput)
    }
}

/// An attempt that gave no tool list.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{reason} at the {stage} stage: {detail}")]
pub struct Failure {
    /// How far it got.
    pub stage: Stage,
    /// What kind of failure it was.
    pub reason: Reason,
    /// A short account, or the end of what was written to stderr. It holds no credential of an index.
    pub detail: String,
}

impl Failure {
    /// A failure with the end of `detail`.
    pub(crate) fn new(stage: Stage, reason: Reason, detail: impl Display) -> Self {
        let detail = detail.to_string();
        let detail = detail.trim();
        let start = detail.ceil_char_boundary(detail.len().saturating_sub(LONGEST_DETAIL));
        Self { stage, reason, detail: detail[start..].to_owned() }
    }

    /// A fault of our own machine.
    pub(crate) fn of_machine(stage: Stage, error: io::Error) -> Self {
        let is_full = matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded);
        Self::new(stage, if is_full { Reason::DiskFull } else { Reason::SandboxError }, error)
    }
}

/// The first reason one of whose signs, all in lower case, begins a word of `text`.
pub(crate) fn diagnose(text: &str, signs: &[(Reason, &[&str])]) -> Option<Reason> {
    let text = text.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
    let is_there = |sign: &&str| text.match_indices(sign).any(|(at, _)| !text[..at].ends_with(char::is_alphabetic));
    signs.iter().find(|(_, signs)| signs.iter().any(is_there)).map(|(reason, _)| *reason)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sign_inside_a_word_is_none() {
        let signs = [(Reason::NeedsNetwork, &["enotfound"][..])];
        assert_eq!(diagnose("ModuleNotFoundError: yaml", &signs), None);
        assert_eq!(diagnose("getaddrinfo ENOTFOUND a", &signs), Some(Reason::NeedsNetwork));
    }
}
