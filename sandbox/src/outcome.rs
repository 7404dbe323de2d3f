//! What came of one version, and under which conditions.

use tooltrail_definitions::Toolset;
use tooltrail_protocol::{Greeting, Transport};
use tooltrail_records::{Attempt, OK};

use crate::{Failure, Launch, Release, installed::Installed};

/// A whole tool list.
#[derive(Debug, Clone)]
pub struct Listed {
    /// The tools and instructions.
    pub toolset: Toolset,
    /// How the server was spoken to.
    pub transport: Transport,
    /// What it said of itself.
    pub greeting: Greeting,
}

/// One attempt to read a server, with whatever was known by the time that it ended.
#[derive(Debug, Clone)]
pub struct Outcome {
    /// The tools, or why there are none.
    pub result: Result<Listed, Failure>,
    /// The version of the package that was tried.
    pub version: Option<String>,
    /// What the index says of that version, if it was read as part of a history.
    pub release: Option<Release>,
    /// The launch that listed the tools, or the one whose failure is reported.
    pub launch: Option<Launch>,
    /// The interpreter and its version. After a mismatch, every one that was on offer.
    pub runtime: Option<String>,
    /// The MCP SDKs that were installed with it, and their versions.
    pub sdk_version: Option<String>,
}

impl From<Failure> for Outcome {
    fn from(failure: Failure) -> Self {
        Self::of_result(Err(failure))
    }
}

impl Outcome {
    pub(crate) fn of_result(result: Result<Listed, Failure>) -> Self {
        Self { result, version: None, release: None, launch: None, runtime: None, sdk_version: None }
    }

    pub(crate) fn of_installed(installed: Installed, launch: Option<Launch>, result: Result<Listed, Failure>) -> Self {
        let Installed { version, runtime, sdk_version, later, .. } = installed;
        let launch = launch.map(|launch| Launch { later, ..launch });
        Self { result, version: Some(version), release: None, launch, runtime: Some(runtime), sdk_version }
    }

    /// The attempt as it is recorded. `sandbox` is the [name](crate::Sandbox::name) of the one that made it.
    pub fn attempt(&self, sandbox: &str) -> Attempt {
        let (listed, failure, release) = (self.result.as_ref().ok(), self.result.as_ref().err(), self.release.as_ref());
        Attempt {
            outcome: failure.map_or(OK.to_owned(), |failure| failure.reason.to_string()),
            detail: failure.map(|failure| failure.detail.clone()),
            stage: failure.map(|failure| failure.stage.to_string()),
            transport: listed.map(|listed| listed.transport.to_string()),
            protocol_version: listed.and_then(|listed| listed.greeting.protocol_version.clone()),
            server_version: listed.and_then(|listed| listed.greeting.server_version.clone()),
            version: self.version.clone(),
            released_at: release.map(|release| release.released_at),
            withdrawn: release.and_then(|release| release.withdrawn).map(str::to_owned),
            checksum: release.and_then(|release| release.checksum.clone()),
            launch: self.launch.as_ref().and_then(|launch| serde_json::to_string(launch).ok()),
            runtime: self.runtime.clone(),
            sandbox: Some(sandbox.to_owned()),
            sdk_version: self.sdk_version.clone(),
            ..Attempt::default()
        }
    }
}
