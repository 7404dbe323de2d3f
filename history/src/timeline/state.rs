//! What a server listed at a version or a time.

use std::fmt;

use itertools::Itertools;
use jiff::Timestamp;
use serde::Serialize;
use tooltrail_definitions::ToolsetId;
use tooltrail_records::{Reading, utc_date};

use super::{Timeline, Tracked};
use crate::{Error, Result};

/// How many versions an error offers.
const MOST_VERSIONS: usize = 12;

/// A place in a server's history.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum When {
    /// The newest reading.
    Latest,
    /// The newest reading of this version, with or without a `v` in front.
    Version(String),
    /// The newest reading made, or version released, by this time.
    Time(Timestamp),
}

/// One reading of a server.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct State {
    /// Where it was read.
    pub address: String,
    /// When it was read; for a package's version, when that was released.
    pub at: Timestamp,
    /// The package's version, or the one that the server gave for itself.
    pub version: Option<String>,
    /// What was read.
    pub toolset_id: ToolsetId,
}

impl Timeline {
    /// What the server listed then, at whichever address it had. Several addresses must agree.
    pub fn state(&self, when: &When) -> Result<State> {
        let found = self.targets.iter().filter_map(|tracked| Some((tracked, tracked.reading(when)?)));
        let is_listed = |(tracked, _): &(&Tracked, _)| match when {
            When::Time(time) => tracked.had_the_name(*time),
            _ => !tracked.former,
        };
        let found = found.max_set_by_key(|found| (is_listed(found), (!is_listed(found)).then_some(found.1.at)));
        let Some((tracked, reading)) = found.first() else {
            return Err(Error::NotRead { server: self.server.clone(), when: when.clone(), known: self.known(when) });
        };
        if found.iter().any(|(_, other)| other.toolset != reading.toolset) {
            let addresses = found.iter().map(|(tracked, _)| &tracked.target.address);
            return Err(Error::ambiguous(&self.server, "addresses with different tools", addresses));
        }
        let (address, version) = (tracked.target.address.clone(), reading.version().map(str::to_owned));
        Ok(State { address, at: reading.at, version, toolset_id: reading.toolset })
    }

    fn known(&self, when: &When) -> String {
        let history: Vec<_> = self.targets.iter().flat_map(Tracked::history).sorted_by_key(|it| it.at).collect();
        let versions = history.iter().rev().filter_map(Reading::version).unique().take(MOST_VERSIONS).join(", ");
        match (history.first(), when) {
            (None, _) => "it has never been read".to_owned(),
            (_, When::Version(_)) if !versions.is_empty() => format!("the newest that were read are {versions}"),
            (_, When::Version(_)) => "it gives no versions, so name a date such as 2026-09-29".to_owned(),
            (Some(first), _) => format!("its first is of {}", utc_date(first.at)),
        }
    }
}

impl Tracked {
    fn reading(&self, when: &When) -> Option<Reading<'_>> {
        self.history().into_iter().rfind(|reading| match when {
            When::Latest => true,
            When::Version(asked) => reading.version().is_some_and(|version| bare(version) == bare(asked)),
            When::Time(time) => reading.at <= *time,
        })
    }
}

fn bare(version: &str) -> &str {
    version.strip_prefix(['v', 'V']).unwrap_or(version)
}

impl fmt::Display for When {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Latest => formatter.write_str("yet"),
            Self::Version(version) => write!(formatter, "of version {version}"),
            Self::Time(time) => write!(formatter, "by {time:.0}"),
        }
    }
}
