//! What a run over packages says when it ends.

use std::fmt;

use jiff::Timestamp;
use serde::Serialize;
use tooltrail_definitions::visible_line;
use tooltrail_records::{OK, Run};
use tooltrail_sandbox::{Outcome, Package};

/// How much of a failure's account is shown. The record has all of it.
const LAST_LINES: usize = 4;

#[derive(Debug, Serialize)]
pub struct Report {
    /// Its coverage, and its gap if it has one.
    #[serde(flatten)]
    pub run: Run,
    /// The sandbox that was chosen, if one was needed and found.
    pub sandbox: Option<String>,
    pub packages: usize,
    /// Versions that earlier runs have dealt with.
    pub settled: u32,
    /// How many more changes the record has than before. A version that is read again can take one away.
    pub changes: i64,
    /// Each version that was tried, if the user named the packages.
    pub versions: Vec<Tried>,
}

#[derive(Debug, Serialize, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tried {
    package: String,
    released_at: Option<Timestamp>,
    version: Option<String>,
    outcome: String,
    tool_count: Option<usize>,
    stage: Option<String>,
    detail: Option<String>,
}

impl Report {
    pub(super) fn new(run: Run) -> Self {
        Self { run, sandbox: None, packages: 0, settled: 0, changes: 0, versions: Vec::new() }
    }
}

impl Tried {
    pub(super) fn new(package: &Package, outcome: &Outcome) -> Self {
        let failure = outcome.result.as_ref().err();
        Self {
            package: package.to_string(),
            released_at: outcome.release.as_ref().map(|release| release.released_at),
            version: outcome.version.clone(),
            outcome: failure.map_or(OK.to_owned(), |failure| failure.reason.to_string()),
            tool_count: outcome.result.as_ref().ok().map(|listed| listed.toolset.tools().len()),
            stage: failure.map(|failure| failure.stage.to_string()),
            detail: failure.map(|failure| failure.detail.clone()),
        }
    }
}

impl fmt::Display for Tried {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { package, released_at, version, outcome, tool_count, stage, detail } = self;
        released_at.map_or(Ok(()), |time| write!(formatter, "{}  ", time.strftime("%F")))?;
        write!(formatter, "{package}")?;
        version.as_ref().map_or(Ok(()), |version| write!(formatter, "@{}", visible_line(version)))?;
        match (tool_count, stage) {
            (Some(1), _) => write!(formatter, "  1 tool")?,
            (Some(count), _) => write!(formatter, "  {count} tools")?,
            (None, stage) => write!(formatter, "  {outcome} at the {} stage", stage.as_deref().unwrap_or_default())?,
        }
        let lines: Vec<_> = detail.iter().flat_map(|detail| detail.lines()).collect();
        let last = &lines[lines.len().saturating_sub(LAST_LINES)..];
        last.iter().try_for_each(|line| write!(formatter, "\n    {}", visible_line(line)))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { run, sandbox, packages, settled, changes, versions } = self;
        versions.iter().try_for_each(|tried| writeln!(formatter, "{tried}"))?;
        write!(formatter, "Packages: {packages}; versions read: {}", run.coverage.read)?;
        write!(formatter, "; done before: {settled}; new changes: {changes}")?;
        sandbox.as_ref().map_or(Ok(()), |sandbox| write!(formatter, "; sandbox: {sandbox}"))?;
        write!(formatter, ".\n{run}")
    }
}
