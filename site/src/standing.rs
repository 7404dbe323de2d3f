//! What the observations say of each server. They are most of a snapshot, so a night reads only the new parts.

use std::collections::BTreeMap;

use futures::TryStreamExt;
use jiff::{Timestamp, civil::Date};
use serde::{Deserialize, Serialize};
use tooltrail_definitions::{Id, ToolsetId};
use tooltrail_records::{Observation, Row, TargetId, utc_date};
use tooltrail_snapshots::{Part, Snapshot};

use crate::{Result, key::key_of};

/// Where one server stands. It stays the same through nights on which nothing happens, and so does its page.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Standing {
    /// The outcome of the last attempt.
    pub outcome: String,
    /// The first day of the attempts that have all had that outcome.
    pub since: Date,
    pub first: Option<Reading>,
    pub latest: Option<Reading>,
}

/// A complete reading.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Reading {
    /// When the list was first read or, for a package, released.
    pub at: Timestamp,
    pub toolset: ToolsetId,
    pub tools: u32,
    /// A package's version.
    pub version: Option<String>,
}

impl Reading {
    pub fn day(&self) -> Date {
        utc_date(self.at)
    }
}

/// Every server's standing, and which observations it comes from.
#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standings {
    /// The sum of the keys of each part's rows.
    parts: BTreeMap<Id<32>, u64>,
    newest: Option<Timestamp>,
    pub servers: BTreeMap<TargetId, Standing>,
}

impl Standings {
    /// The standings in `snapshot`. If it does more than add newer observations, they are worked out from nothing.
    pub async fn in_snapshot(mut self, snapshot: &Snapshot) -> Result<Self> {
        let parts = snapshot.manifest().parts(Observation::table().name);
        if !self.advance(snapshot, parts).await? {
            self = Self::default();
            self.advance(snapshot, parts).await?;
        }
        Ok(self)
    }

    /// Takes in the new parts, and says whether their old rows are just those of the parts that have gone.
    async fn advance(&mut self, snapshot: &Snapshot, parts: &[Part]) -> Result<bool> {
        let gone = self.parts.extract_if(.., |known, _| parts.iter().all(|part| part.sha256 != *known));
        let mut unaccounted = gone.fold(0u64, |sum, (_, keys)| sum.wrapping_add(keys));
        let known_until = self.newest;
        for part in parts {
            if self.parts.contains_key(&part.sha256) {
                continue;
            }
            let mut keys = 0u64;
            // Parts come in order of day, and a target's rows in a part in order of time.
            let mut batches = snapshot.scan::<Observation>(part);
            while let Some(batch) = batches.try_next().await? {
                for observation in batch {
                    let key = key_of(&observation);
                    keys = keys.wrapping_add(key);
                    if Some(observation.observed_at) <= known_until {
                        unaccounted = unaccounted.wrapping_sub(key);
                    } else {
                        self.add(observation);
                    }
                }
            }
            self.parts.insert(part.sha256, keys);
        }
        Ok(unaccounted == 0)
    }

    fn add(&mut self, observation: Observation) {
        let Observation { target_id, observed_at, observed_on: since, toolset_id, tool_count, attempt, .. } =
            observation;
        self.newest = self.newest.max(Some(observed_at));
        let blank = Standing { outcome: String::new(), since, first: None, latest: None };
        let standing = self.servers.entry(target_id).or_insert(blank);
        if standing.outcome != attempt.outcome {
            (standing.outcome, standing.since) = (attempt.outcome, since);
        }
        let Some((toolset, tools)) = toolset_id.zip(tool_count) else { return };
        let reading =
            Reading { at: attempt.released_at.unwrap_or(observed_at), toolset, tools, version: attempt.version };
        if standing.first.as_ref().is_none_or(|first| reading.at < first.at) {
            standing.first = Some(reading.clone());
        }
        let is_news = |latest: &Reading| (toolset, &reading.version) != (latest.toolset, &latest.version);
        if standing.latest.as_ref().is_none_or(|latest| reading.at >= latest.at && is_news(latest)) {
            standing.latest = Some(reading);
        }
    }
}
