//! Attempts to read a target.

use jiff::{Timestamp, civil::Date};
use tooltrail_definitions::ToolsetId;

use crate::{RunId, TargetId};

/// The outcome of a complete reading. The crates that read name every other outcome.
pub const OK: &str = "ok";

columns! {
    /// How an attempt went. It seldom differs from one night to the next.
    #[derive(Default)]
    pub struct Attempt {
        /// `ok`, or why there is no tool list, such as `auth_required` or `timeout`.
        pub outcome: String,
        /// More on a failure: the server's error, or the end of a package's stderr.
        pub detail: Option<String>,
        /// The HTTP status that ended a failed attempt.
        pub http_status: Option<u32>,
        /// The list had changed, and a second reading made at once disagreed with the first.
        pub unstable: bool,
        /// How the server was spoken to.
        pub transport: Option<String>,
        /// The protocol version that was agreed.
        pub protocol_version: Option<String>,
        /// The version that the server gave for itself.
        pub server_version: Option<String>,
        /// A package's version.
        pub version: Option<String>,
        /// When that version was released.
        pub released_at: Option<Timestamp>,
        /// `yanked` or `deprecated`, if that version is.
        pub withdrawn: Option<String>,
        /// The stage at which a package failed.
        pub stage: Option<String>,
        /// The command and variables that a package was started with, as JSON.
        pub launch: Option<String>,
        /// The interpreter that ran a package, and its version.
        pub runtime: Option<String>,
        /// The sandbox that a package ran in.
        pub sandbox: Option<String>,
        /// The checksum of the package's archive.
        pub checksum: Option<String>,
        /// The MCP SDK that was installed with a package, and its version.
        pub sdk_version: Option<String>,
    }
}

impl Attempt {
    /// A complete reading of which nothing more is known.
    pub fn ok() -> Self {
        Self { outcome: OK.to_owned(), ..Self::default() }
    }
}

columns! {
    /// One row for each target, or package version, tried in a run. Retries, other launches and a confirming second
    /// reading belong to the one row.
    pub struct Observation in "observations" {
        /// What was tried.
        pub target_id: TargetId,
        /// When. No two observations of a target share a time.
        pub observed_at: Timestamp,
        /// The UTC date of `observed_at`.
        pub observed_on: Date,
        /// The run that tried it; null if it was imported.
        pub run_id: Option<RunId>,
        /// What was read; null unless the outcome is `ok`.
        pub toolset_id: Option<ToolsetId>,
        /// How many tools were listed; null unless the outcome is `ok`.
        pub tool_count: Option<u32>,
        /// How it went.
        pub attempt: Attempt,
    }
}
