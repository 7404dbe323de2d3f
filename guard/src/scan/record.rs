//! What the public record knows of a scanned server.

use std::fmt;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use tooltrail_definitions::{Detail, Review, counted};
use tooltrail_records::{Change, OWN_SOURCE, Observation, Target, utc_date};
use tooltrail_snapshots::{Edition, Error, Snapshot};

use super::Server;

const RECENT_DAYS: i64 = 30;

/// One source's history of a server, beside what the user is served.
#[derive(Debug, Clone, Serialize)]
pub struct Record {
    /// The server's name in the record, for `tooltrail log`.
    pub server: String,
    /// Who made the readings.
    pub source: String,
    /// The first reading; for a package, the first release that was read.
    pub since: Timestamp,
    /// The reading that the user's is compared with.
    pub compared_with: Timestamp,
    /// How often it has changed.
    pub changes: usize,
    /// How many of those were in the snapshot's last 30 days.
    pub recent_changes: usize,
    /// When it last did.
    pub last_changed: Option<Timestamp>,
    /// How the user's definitions compare, if they were read.
    pub served: Option<Served>,
    /// What they have that the record's do not.
    pub difference: Option<Review>,
}

/// The user's definitions against the record's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Served {
    /// They are those of the latest reading, or of the reading of the same version.
    Same,
    /// They are those of another reading.
    SeenBefore,
    /// The record has not read the package's version that the user has.
    VersionNotRead,
    /// The record has never seen them.
    Different,
}

/// Adds its record to each server that has one.
pub(super) async fn look_up(snapshot: &Snapshot, servers: &mut [Server]) -> Result<(), Error> {
    let targets =
        snapshot.find::<Target>("address", servers.iter().filter_map(|server| server.address.as_ref())).await?;
    let ids = targets.iter().map(|target| target.target_id).collect_vec();
    let (observations, changes) = futures::try_join!(
        snapshot.find::<Observation>("target_id", &ids),
        snapshot.find::<Change>("target_id", &ids)
    )?;
    let readings = observations.into_iter().filter(|observation| observation.toolset_id.is_some());
    let readings = readings
        .sorted_by_key(|reading| (time(reading), reading.observed_at))
        .into_group_map_by(|reading| reading.target_id);
    let changes = changes.into_iter().map(|change| (change.target_id, change.changed_at)).into_group_map();
    let recently = snapshot.manifest().created_at - SignedDuration::from_hours(RECENT_DAYS * 24);

    for server in servers {
        let known = targets.iter().filter(|target| Some(&target.address) == server.address.as_ref());
        let known = known.filter_map(|target| Some((target, readings.get(&target.target_id)?)));
        // Sources are never mixed. Our own readings come first, and then the freshest.
        let best = known.max_by_key(|(target, readings)| (target.source == OWN_SOURCE, readings.last().map(time)));
        let Some((target, readings)) = best else { continue };
        let has_versions = readings.iter().any(|reading| reading.attempt.version.is_some()) && server.version.is_some();
        let of_version = readings.iter().rfind(|reading| has_versions && reading.attempt.version == server.version);
        let counterpart = of_version.unwrap_or(&readings[readings.len() - 1]);
        let served = server.toolset_id.map(|id| match id {
            _ if counterpart.toolset_id == Some(id) => Served::Same,
            _ if readings.iter().any(|reading| reading.toolset_id == Some(id)) => Served::SeenBefore,
            _ if has_versions && of_version.is_none() => Served::VersionNotRead,
            _ => Served::Different,
        });
        let has_text = snapshot.manifest().edition == Edition::Full;
        let difference = match counterpart.toolset_id.zip(server.definitions.as_ref()) {
            Some((id, ours)) if has_text && served != Some(Served::Same) => {
                snapshot.toolsets(&[id]).await?.get(&id).and_then(|theirs| crate::review(theirs, ours, Detail::Brief))
            }
            _ => None,
        };
        let times = changes.get(&target.target_id).map_or(&[][..], Vec::as_slice);
        server.record = Some(Record {
            server: target.server.clone(),
            source: target.source.clone(),
            since: time(&readings[0]),
            compared_with: time(counterpart),
            changes: times.len(),
            recent_changes: times.iter().filter(|at| **at >= recently).count(),
            last_changed: times.iter().max().copied(),
            served,
            difference,
        });
    }
    Ok(())
}

fn time(reading: &Observation) -> Timestamp {
    reading.attempt.released_at.unwrap_or(reading.observed_at)
}

/// It holds none of a server's words.
impl fmt::Display for Record {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "The record has {} since {}", counted(self.changes, "change"), utc_date(self.since))?;
        if let Some(last) = self.last_changed {
            write!(out, ", {} in its last {RECENT_DAYS} days, the latest on {}", self.recent_changes, utc_date(last))?;
        }
        let day = utc_date(self.compared_with);
        match self.served {
            None => write!(out, "."),
            Some(Served::Same) => write!(out, ". You are served what it has for {day}."),
            Some(Served::SeenBefore) => {
                write!(out, ". You are served something that it has seen, but not what it has for {day}.")
            }
            Some(Served::VersionNotRead) => {
                write!(out, ". It has not read your version, which differs from that of {day}.")
            }
            Some(Served::Different) => {
                write!(out, ". You are served something that it has never seen; its reading is of {day}.")
            }
        }
    }
}
