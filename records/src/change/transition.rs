//! Which readings of a target are compared, and what their circumstances say of the change.

use std::{
    cmp::Ordering,
    collections::{HashMap, HashSet},
};

use itertools::Itertools;
use jiff::Timestamp;
use tooltrail_definitions::{Diff, Error, Id, Label, Labels, Status, Toolset, ToolsetId};

use super::{Change, ChangeId, FieldChange, TARGET_DIGITS, fields};
use crate::{Attempt, Kind, Observation, TargetId, utc_date};

/// Two complete readings of a target that follow one another and differ: all that is known of a change before
/// its definitions are read. Equal transitions give equal changes.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Transition {
    /// The id of its change.
    pub change_id: ChangeId,
    /// What changed.
    pub target_id: TargetId,
    /// When the new list was first read or released.
    pub changed_at: Timestamp,
    /// When the old list was last read or released.
    pub previous_at: Timestamp,
    /// The reading before.
    pub from_toolset: ToolsetId,
    /// The reading after.
    pub to_toolset: ToolsetId,
    /// The version before.
    pub from_version: Option<String>,
    /// The version after.
    pub to_version: Option<String>,
    /// The labels that follow from the observations.
    pub labels: Labels,
}

/// A complete reading at its place in a target's history.
#[derive(Debug, Clone, Copy)]
pub struct Reading<'a> {
    /// When it was made; for a package's version, when that was released, or else first read.
    pub at: Timestamp,
    /// What was read.
    pub toolset: ToolsetId,
    /// How it was read.
    pub observation: &'a Observation,
}

impl<'a> Reading<'a> {
    /// The package's version, or else the version that the server gave for itself.
    pub fn version(&self) -> Option<&'a str> {
        let Attempt { version, server_version, .. } = &self.observation.attempt;
        version.as_deref().or(server_version.as_deref())
    }
}

/// A target's history, given all its observations in the order in which they were made: each complete reading of a
/// remote, or the newest complete reading of each version of a package, by release.
pub fn readings(kind: Kind, observations: &[Observation]) -> Vec<Reading<'_>> {
    let mut history = Vec::<Reading<'_>>::new();
    let mut places = HashMap::new();
    for observation in observations {
        let Some(toolset) = observation.toolset_id else { continue };
        let version = observation.attempt.version.as_deref().filter(|_| kind != Kind::Remote);
        let released_at = version.and(observation.attempt.released_at);
        let place = version.map_or(history.len(), |version| *places.entry(version).or_insert(history.len()));
        match history.get_mut(place) {
            Some(earlier) => *earlier = Reading { at: released_at.unwrap_or(earlier.at), toolset, observation },
            None => history.push(Reading { at: released_at.unwrap_or(observation.observed_at), toolset, observation }),
        }
    }
    history.sort_by_key(|reading| reading.at);
    for same_time in history.chunk_by_mut(|first, second| first.at == second.at).filter(|run| run.len() > 1) {
        same_time.sort_by_cached_key(|reading| {
            (reading.version().and_then(|text| Version::parse(kind, text)), reading.version())
        });
    }
    history
}

/// The transitions in a target's [`readings`].
pub fn transitions(kind: Kind, observations: &[Observation]) -> Vec<Transition> {
    let mut seen = HashSet::new();
    let history = readings(kind, observations);
    let differing = history.windows(2).filter(|pair| pair[0].toolset != pair[1].toolset);
    differing
        .map(|pair| {
            seen.insert(pair[0].toolset);
            let mut transition = Transition::between(kind, pair[0], pair[1]);
            transition.labels.set(Label::Revert, seen.contains(&pair[1].toolset));
            transition
        })
        .collect()
}

impl Transition {
    /// The step from one reading to another, whether or not they follow one another.
    pub fn between(kind: Kind, from: Reading<'_>, to: Reading<'_>) -> Self {
        let (old, new) = (&from.observation.attempt, &to.observation.attempt);
        let differs = |old: &Option<String>, new: &Option<String>| old.is_some() && new.is_some() && old != new;
        let [old_version, new_version] = [from, to].map(|side| Version::parse(kind, side.version()?));
        let order = old_version.zip(new_version).map(|(old, new)| new.cmp(&old));
        let conditions_changed = differs(&old.transport, &new.transport)
            || differs(&old.protocol_version, &new.protocol_version)
            || differs(&old.launch, &new.launch)
            || differs(&series(&old.runtime), &series(&new.runtime));
        let target_id = to.observation.target_id;
        let time = to.at.as_microsecond().to_be_bytes();
        let mut change_id = Id::of_parts([target_id.as_ref(), &time, from.toolset.as_ref(), to.toolset.as_ref()]);
        change_id.0[..TARGET_DIGITS / 2].copy_from_slice(&target_id.0[..TARGET_DIGITS / 2]);
        Self {
            change_id,
            target_id,
            changed_at: to.at,
            previous_at: from.at,
            from_toolset: from.toolset,
            to_toolset: to.toolset,
            from_version: from.version().map(str::to_owned),
            to_version: to.version().map(str::to_owned),
            labels: Labels::default()
                .with(Label::Unstable, new.unstable)
                .with(Label::NoVersionBump, from.version().is_some() && from.version() == to.version())
                .with(Label::VersionLowered, order == Some(Ordering::Less))
                .with(Label::SdkChanged, differs(&old.sdk_version, &new.sdk_version))
                .with(Label::ConditionsChanged, conditions_changed),
        }
    }

    /// Its change, given its two readings. [`Label::SharedEdit`] is left to [`mark_shared_edits`](crate::mark_shared_edits).
    pub fn change(&self, from: &Toolset, to: &Toolset) -> Result<(Change, Vec<FieldChange>), Error> {
        let diff = Diff::between(from, to)?;
        let change = Change {
            change_id: self.change_id,
            target_id: self.target_id,
            changed_at: self.changed_at,
            changed_on: utc_date(self.changed_at),
            previous_at: self.previous_at,
            from_toolset: self.from_toolset,
            to_toolset: self.to_toolset,
            from_version: self.from_version.clone(),
            to_version: self.to_version.clone(),
            tools_added: diff.count(Status::Added),
            tools_removed: diff.count(Status::Removed),
            tools_modified: diff.count(Status::Modified),
            values_changed: diff.edits().count() as u32,
            edit_id: diff.edit_id(),
            labels: self.labels | diff.labels(),
        };
        Ok((change, fields::rows(self.change_id, &diff)))
    }
}

/// "python 3.13" of "python 3.13.1". That series dedents docstrings, but no patch release alters what a server lists.
fn series(runtime: &Option<String>) -> Option<String> {
    runtime.as_ref().map(|runtime| runtime.split('.').take(2).join("."))
}

/// A version in the scheme of its kind of target. Build metadata has no order, and is dropped.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Version {
    Semantic(semver::Version),
    Python(pep440_rs::Version),
}

impl Version {
    fn parse(kind: Kind, text: &str) -> Option<Self> {
        if kind == Kind::Pypi {
            return text.parse().ok().map(Self::Python);
        }
        text.trim_start_matches('v').split('+').next()?.parse().ok().map(Self::Semantic)
    }
}
