//! All that happened to one server.

mod event;
mod moves;
mod state;

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
};

pub use event::{Event, What};
use itertools::Itertools;
use jiff::Timestamp;
use serde::Serialize;
pub use state::{State, When};
use tooltrail_records::{Change, Kind, Listing, Observation, Reading, Stay, Target, TargetId, readings, stays};
use tooltrail_snapshots::Snapshot;

use crate::Result;

/// What one source saw of one registry name or address.
///
/// Under a name, an address that other names share shows only what happened while this one pointed to it.
#[derive(Debug, Clone, Serialize)]
pub struct Timeline {
    /// The name or address.
    pub server: String,
    /// Who made the readings.
    pub source: String,
    /// The addresses that it has had, those that it still has first.
    pub targets: Vec<Tracked>,
    /// Newest first.
    pub events: Vec<Event>,
}

/// One address of a server.
#[derive(Debug, Clone, Serialize)]
pub struct Tracked {
    /// The address.
    #[serde(flatten)]
    pub target: Target,
    /// Whether the server has left it.
    pub former: bool,
    /// How often it was tried.
    pub attempts: usize,
    /// How many of those attempts gave a whole list.
    pub readings: usize,
    /// The newest attempt.
    pub last: Option<Observation>,
    #[serde(skip)]
    observations: Vec<Observation>,
    #[serde(skip)]
    stays: Vec<Stay>,
    /// Whether what happened before its first stay belongs to this name too.
    #[serde(skip)]
    owns_the_past: bool,
}

/// The timelines of these registry names or addresses, by name and then source. An unknown one has none.
pub async fn timelines(snapshot: &Snapshot, servers: &[String]) -> Result<Vec<Timeline>> {
    let (listings, by_name, by_address) = futures::try_join!(
        snapshot.find::<Listing>("server", servers),
        snapshot.find::<Target>("server", servers),
        snapshot.find::<Target>("address", servers),
    )?;
    let mut members = BTreeSet::new();
    members.extend(listings.iter().map(|listing| (listing.entry.server.clone(), listing.entry.target_id)));
    members.extend(by_name.iter().map(|target| (target.server.clone(), target.target_id)));
    members.extend(by_address.iter().map(|target| (target.address.clone(), target.target_id)));
    let mut targets: HashMap<_, _> = by_name.into_iter().chain(by_address).map(|it| (it.target_id, it)).collect();
    let ids: Vec<_> = members.iter().map(|(_, id)| *id).unique().collect();
    let others: Vec<_> = ids.iter().filter(|id| !targets.contains_key(id)).collect();
    let (others, observations, changes) = futures::try_join!(
        snapshot.find::<Target>("target_id", others),
        snapshot.find::<Observation>("target_id", &ids),
        snapshot.find::<Change>("target_id", &ids),
    )?;
    targets.extend(others.into_iter().map(|target| (target.target_id, target)));
    let listings = listings.into_iter().into_group_map_by(|it| (it.entry.server.clone(), it.entry.target_id));
    let observations = observations.into_iter().into_group_map_by(|observation| observation.target_id);
    let changes = changes.into_iter().into_group_map_by(|change| change.target_id);

    let mut timelines = BTreeMap::new();
    for member in &members {
        let (server, id) = member;
        let Some(target) = targets.get(id) else { continue };
        let listings = rows(&listings, member);
        let tracked = Tracked::new(server, target, listings, rows(&observations, id));
        let timeline = timelines.entry((server, &target.source)).or_insert_with(|| Timeline {
            server: server.clone(),
            source: target.source.clone(),
            targets: Vec::new(),
            events: Vec::new(),
        });
        timeline.events.extend(event::of_target(&tracked, listings, rows(&changes, id)));
        timeline.targets.push(tracked);
    }
    let mut timelines: Vec<_> = timelines.into_values().collect();
    moves::add(snapshot, &mut timelines).await?;
    for timeline in &mut timelines {
        timeline.targets.sort_by_key(|tracked| (tracked.former, tracked.target.kind, tracked.target.address.clone()));
        // Of events at one time, such as versions released together, the one that was added last is the newest.
        timeline.events.reverse();
        timeline.events.sort_by_key(|event| Reverse(event.at));
    }
    Ok(timelines)
}

fn rows<'a, Key: Eq + std::hash::Hash, Row>(groups: &'a HashMap<Key, Vec<Row>>, key: &Key) -> &'a [Row] {
    groups.get(key).map_or(&[], Vec::as_slice)
}

impl Timeline {
    /// One of its targets.
    pub fn target(&self, id: TargetId) -> Option<&Target> {
        self.targets.iter().map(|tracked| &tracked.target).find(|target| target.target_id == id)
    }
}

impl Tracked {
    fn new(server: &str, target: &Target, listings: &[Listing], observations: &[Observation]) -> Self {
        let stays = stays(target, listings);
        let mut tracked = Self {
            target: target.clone(),
            former: stays.last().is_some_and(|stay| stay.until.is_some()),
            attempts: 0,
            readings: 0,
            last: None,
            observations: Vec::new(),
            stays,
            // A package's past comes with it, and so does that of an address which had no other name first.
            owns_the_past: target.kind != Kind::Remote || target.server == server,
        };
        let ours =
            observations.iter().filter(|it| tracked.had_the_name(it.attempt.released_at.unwrap_or(it.observed_at)));
        tracked.observations = ours.sorted_by_key(|it| it.observed_at).cloned().collect();
        tracked.attempts = tracked.observations.len();
        tracked.readings = tracked.observations.iter().filter(|it| it.toolset_id.is_some()).count();
        tracked.last = tracked.observations.last().cloned();
        tracked
    }

    /// Whether the name pointed here then. One that was never listed, such as an address, always did.
    fn had_the_name(&self, time: Timestamp) -> bool {
        let covers = |stay: &Stay| stay.from <= time && stay.until.is_none_or(|end| time < end);
        self.stays.first().is_none_or(|first| self.owns_the_past && time < first.from) || self.stays.iter().any(covers)
    }

    fn history(&self) -> Vec<Reading<'_>> {
        readings(self.target.kind, &self.observations)
    }
}
