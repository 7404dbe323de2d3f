//! The entries of a timeline.

use std::{collections::HashSet, fmt};

use itertools::Itertools;
use jiff::Timestamp;
use serde::Serialize;
use tooltrail_definitions::{ToolsetId, counted, visible_line};
use tooltrail_records::{Change, Listing, Observation, TargetId};

use super::Tracked;

/// Something that happened at one of a server's addresses.
#[derive(Debug, Clone, Serialize)]
pub struct Event {
    /// When it was first seen; for a package's version, when that was released.
    pub at: Timestamp,
    /// Where.
    pub target_id: TargetId,
    /// What it was.
    #[serde(flatten)]
    pub what: What,
}

/// What happened. It displays as one line, with invisible characters spelled out.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum What {
    /// The registry began to list the address under this name, or gave it another version or status.
    Listed {
        /// The registry's version of the server.
        version: Option<String>,
        /// `active`, `deprecated` or `deleted`.
        status: String,
    },
    /// The registry stopped listing the address under this name.
    Unlisted,
    /// The first whole reading, which is no change.
    FirstRead {
        /// What was read.
        toolset: ToolsetId,
        /// How many tools it has.
        tools: u32,
        /// The package's version, or the one that the server gave for itself.
        version: Option<String>,
    },
    /// The tools or instructions changed.
    #[serde(serialize_with = "as_member")]
    Changed(Change),
    /// The name came to this address from another.
    Moved {
        /// The address that it left.
        from: TargetId,
        /// Whether both list the same; unknown if either was not read.
        same_tools: Option<bool>,
        /// The difference between them. It is no row of `changes`, and is not counted in any figure.
        change: Option<Change>,
    },
    /// Attempts in a row failed alike, or one version of a package was never read.
    Failing {
        /// How they ended.
        outcome: String,
        /// How many there were.
        attempts: usize,
        /// The package's version.
        version: Option<String>,
    },
    /// A remote was read again after failing.
    Recovered,
}

/// Puts a change where a move has its own.
fn as_member<S: serde::Serializer>(change: &Change, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map([("change", change)])
}

impl Event {
    /// The change, or the difference across the move.
    pub fn change(&self) -> Option<&Change> {
        match &self.what {
            What::Changed(change) | What::Moved { change: Some(change), .. } => Some(change),
            _ => None,
        }
    }
}

impl fmt::Display for What {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let at = |version: &Option<String>| version.as_ref().map(|it| format!(" at version {it}")).unwrap_or_default();
        let line = match self {
            Self::Listed { version, status } if status == "active" => format!("listed{}", at(version)),
            Self::Listed { version, status } => format!("listed as {status}{}", at(version)),
            Self::Unlisted => "no longer listed".to_owned(),
            Self::FirstRead { tools, version, .. } => {
                format!("first read{}: {}", at(version), counted(*tools as usize, "tool"))
            }
            Self::Changed(change) => change.summary(),
            Self::Moved { change: Some(change), .. } => format!("moved: {}", change.summary()),
            Self::Moved { same_tools: Some(true), .. } => "moved, with the same tools".to_owned(),
            Self::Moved { same_tools: Some(false), .. } => "moved, with other tools".to_owned(),
            Self::Moved { same_tools: None, .. } => "moved; one of the addresses has no reading to compare".to_owned(),
            Self::Failing { outcome, attempts, version } => {
                format!("not read{}: {}, {}", at(version), outcome.replace('_', " "), counted(*attempts, "attempt"))
            }
            Self::Recovered => "read again".to_owned(),
        };
        formatter.write_str(&visible_line(&line))
    }
}

/// Everything but moves. Of events at one time, the later come last.
pub(super) fn of_target(tracked: &Tracked, listings: &[Listing], changes: &[Change]) -> Vec<Event> {
    let listed = listings.iter().map(|Listing { entry, listed_from, .. }| {
        (*listed_from, What::Listed { version: entry.version.clone(), status: entry.status.clone() })
    });
    let unlisted = tracked.stays.iter().filter_map(|stay| Some((stay.until?, What::Unlisted)));
    let history = tracked.history();
    let changes = changes.iter().filter(|change| tracked.had_the_name(change.changed_at));
    // An address that had another name first may have been read before.
    let first = history.first().filter(|first| changes.clone().all(|change| change.previous_at >= first.at));
    let place = |change: &&Change| {
        let same_time = history.iter().skip(history.partition_point(|reading| reading.at < change.changed_at));
        (change.changed_at, same_time.take_while(|reading| reading.version() != change.to_version.as_deref()).count())
    };
    let changed = changes.sorted_by_cached_key(place).map(|change| (change.changed_at, What::Changed(change.clone())));
    let first = first.map(|reading| {
        let (tools, version) = (reading.observation.tool_count.unwrap_or(0), reading.version().map(str::to_owned));
        (reading.at, What::FirstRead { toolset: reading.toolset, tools, version })
    });
    let recoveries =
        recoveries(&tracked.observations).filter(|(at, _)| history.first().is_some_and(|first| first.at < *at));
    let events =
        listed.chain(failures(&tracked.observations)).chain(recoveries).chain(first).chain(changed).chain(unlisted);
    events.map(|(at, what)| Event { at, target_id: tracked.target.target_id, what }).collect()
}

fn failures(observations: &[Observation]) -> Vec<(Timestamp, What)> {
    let read: HashSet<_> =
        observations.iter().filter(|it| it.toolset_id.is_some()).map(|it| &it.attempt.version).collect();
    // The sort is stable, and a remote has no versions, so its attempts stay in order.
    let attempts = observations.iter().filter(|it| it.attempt.version.is_none() || !read.contains(&it.attempt.version));
    let attempts: Vec<_> = attempts.sorted_by_key(|it| &it.attempt.version).collect();
    let runs = attempts.chunk_by(|first, second| {
        (&first.attempt.version, &first.attempt.outcome) == (&second.attempt.version, &second.attempt.outcome)
    });
    let failing = runs.filter(|run| run[0].toolset_id.is_none()).map(|run| {
        let Observation { observed_at, attempt, .. } = run[0];
        let (outcome, version) = (attempt.outcome.clone(), attempt.version.clone());
        (attempt.released_at.unwrap_or(*observed_at), What::Failing { outcome, attempts: run.len(), version })
    });
    failing.collect()
}

fn recoveries(observations: &[Observation]) -> impl Iterator<Item = (Timestamp, What)> {
    let pairs = observations.iter().filter(|it| it.attempt.version.is_none()).tuple_windows();
    let recovered = pairs.filter(|(before, after)| before.toolset_id.is_none() && after.toolset_id.is_some());
    recovered.map(|(_, after)| (after.observed_at, What::Recovered))
}
