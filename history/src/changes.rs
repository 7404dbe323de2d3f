//! Finding changes, and loading their diffs.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    ops::RangeInclusive,
};

use itertools::Itertools;
use jiff::civil::Date;
use rayon::prelude::*;
use tooltrail_definitions::{Detail, Diff, Review, Toolset, ToolsetId};
use tooltrail_records::{Change, ChangeId, Listing, Row, TARGET_DIGITS, Target, TargetId};
use tooltrail_snapshots::Snapshot;

use crate::{Error, Result, What, timelines};

/// Among a million changes, about one id in 300 million has a twin of this length.
const SHORT_DIGITS: usize = 12;
const FEWEST_DIGITS: usize = 6;

/// The definitions of this many changes are in memory at once.
const AT_ONCE: usize = 1024;

/// The start of an id, which is enough for [`find_change`].
pub fn short_id(id: ChangeId) -> String {
    format!("{id:.SHORT_DIGITS$}")
}

/// A change, and where it happened.
#[derive(Debug, Clone)]
pub struct Found {
    /// The change.
    pub change: Change,
    /// Its target. If a name moved there, `server` is that name.
    pub target: Target,
    /// The address that the name left, if this is the difference across a move. That is no row of `changes`.
    pub moved_from: Option<Target>,
}

/// The one change whose id starts with `id`.
pub async fn find_change(snapshot: &Snapshot, id: &str) -> Result<Found> {
    let start = id.trim().to_ascii_lowercase();
    if start.len() < FEWEST_DIGITS || !start.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return Err(Error::NotAnId(id.to_owned()));
    }
    let changes = snapshot.find_prefix::<Change>("change_id", &start).await?;
    let found = if changes.is_empty() { moves(snapshot, &start).await? } else { placed(snapshot, changes).await? };
    match <[_; 1]>::try_from(found) {
        Ok([found]) => Ok(found),
        Err(none) if none.is_empty() => Err(Error::UnknownChange(start)),
        Err(several) => Err(Error::ambiguous(id, "changes", several.iter().map(|found| found.change.change_id))),
    }
}

async fn placed(snapshot: &Snapshot, changes: Vec<Change>) -> Result<Vec<Found>> {
    let targets = snapshot.find::<Target>("target_id", changes.iter().map(|change| change.target_id)).await?;
    let targets: HashMap<_, _> = targets.into_iter().map(|target| (target.target_id, target)).collect();
    let place = |change: Change| {
        let target = targets.get(&change.target_id).ok_or_else(|| missing("target", change.target_id))?;
        Ok(Found { change, target: target.clone(), moved_from: None })
    };
    changes.into_iter().map(place).collect()
}

async fn moves(snapshot: &Snapshot, start: &str) -> Result<Vec<Found>> {
    let listings = snapshot.find_prefix::<Listing>("target_id", &start[..TARGET_DIGITS]).await?;
    let names: Vec<_> = listings.into_iter().map(|listing| listing.entry.server).unique().collect();
    let mut found = Vec::new();
    for timeline in timelines(snapshot, &names).await? {
        for event in &timeline.events {
            if let What::Moved { from, change: Some(change), .. } = &event.what
                && change.change_id.to_string().starts_with(start)
                && let Some(to) = timeline.target(event.target_id)
            {
                let target = Target { server: timeline.server.clone(), ..to.clone() };
                found.push(Found { change: change.clone(), target, moved_from: timeline.target(*from).cloned() });
            }
        }
    }
    Ok(found.into_iter().unique_by(|found| found.change.change_id).collect())
}

/// The newest `limit` changes on those days that are `wanted`, newest first. Older parts are read only if need be.
pub async fn recent_changes(
    snapshot: &Snapshot,
    days: RangeInclusive<Date>,
    source: Option<&str>,
    limit: usize,
    wanted: impl Fn(&Change) -> bool,
) -> Result<Vec<Found>> {
    let targets: Option<HashSet<TargetId>> = match source {
        Some(source) => {
            Some(snapshot.find::<Target>("source", [source]).await?.iter().map(|it| it.target_id).collect())
        }
        None => None,
    };
    let parts = snapshot.manifest().tables.get(Change::table().name).into_iter().flatten();
    let parts = parts.filter(|part| part.overlaps(&days));
    let mut changes = Vec::<Change>::new();
    for part in parts.sorted_by_key(|part| Reverse(part.last_day)) {
        if changes.len() >= limit && changes.last().is_none_or(|oldest| oldest.changed_on > part.last_day) {
            break;
        }
        changes.extend(snapshot.part::<Change>(part).await?.into_iter().filter(|change| {
            days.contains(&change.changed_on)
                && targets.as_ref().is_none_or(|targets| targets.contains(&change.target_id))
                && wanted(change)
        }));
        changes.sort_unstable_by_key(|change| (Reverse(change.changed_at), change.change_id));
        changes.truncate(limit);
    }
    placed(snapshot, changes).await
}

/// The diff of each change, in the same order, with the labels that the change has.
pub async fn reviews(snapshot: &Snapshot, changes: &[&Change], detail: Detail) -> Result<Vec<Review>> {
    let mut reviews = Vec::with_capacity(changes.len());
    for changes in changes.chunks(AT_ONCE) {
        let sides = changes.iter().map(|change| [change.from_toolset, change.to_toolset]);
        let toolsets = Toolsets::load(snapshot, sides.flatten().collect()).await?;
        let review = |change: &&Change| {
            let diff = Diff::between(toolsets.get(change.from_toolset)?, toolsets.get(change.to_toolset)?)?;
            Ok(Review { labels: change.labels, ..Review::new(&diff, detail) })
        };
        reviews.extend(changes.par_iter().map(review).collect::<Result<Vec<_>>>()?);
    }
    Ok(reviews)
}

pub(crate) struct Toolsets(HashMap<ToolsetId, Toolset>);

impl Toolsets {
    pub async fn load(snapshot: &Snapshot, mut ids: Vec<ToolsetId>) -> Result<Self> {
        ids.sort_unstable();
        ids.dedup();
        Ok(Self(if ids.is_empty() { HashMap::new() } else { snapshot.toolsets(&ids).await? }))
    }

    pub fn get(&self, id: ToolsetId) -> Result<&Toolset> {
        self.0.get(&id).ok_or_else(|| missing("tool list", id))
    }
}

fn missing(what: &str, id: impl std::fmt::Display) -> Error {
    Error::Damaged(format!("it lacks the {what} {id}"))
}
