//! Every attempt to read a target.

use std::{hash::Hash, ops::RangeInclusive};

use jiff::{Timestamp, civil::Date};
use rusqlite::{Connection, Params};
use serde::{Serialize, de::DeserializeOwned};
use tooltrail_definitions::{Id, Toolset, ToolsetId};
use tooltrail_records::{Attempt, Kind, OK, Observation, RecordError, RunId, TargetId, to_microsecond, utc_date};

use crate::{
    Batch, Error, HashMap, Result,
    codec::{self, Statements},
    tallies,
    targets::{Read, Tried},
};

/// A cache of shared values is emptied at this size, since servers' error texts need never repeat.
const MOST_CACHED: usize = 20_000;

/// The periods that have observations, among those of the times ?1 to ?2. Each takes one seek.
const PERIODS: &str = "WITH RECURSIVE periods (period) AS (
    SELECT min(period) FROM observations WHERE period >= ?1 >> 41
    UNION ALL
    SELECT (SELECT min(period) FROM observations WHERE period > periods.period) FROM periods WHERE period < ?2 >> 41
)";

/// An attempt of our own.
#[derive(Debug, Clone)]
pub struct Sighting {
    /// What was tried.
    pub target_id: TargetId,
    /// When, by this machine's clock.
    pub at: Timestamp,
    /// The run that tried it.
    pub run_id: RunId,
    /// How it went.
    pub attempt: Attempt,
    /// What it found, if the outcome is `ok`.
    pub listed: Option<Listed>,
    /// A digest of the bytes that the list came from, which [`Known`](crate::Known) gives back the next night.
    pub wire_digest: Option<[u8; 32]>,
}

/// What a complete reading found.
#[derive(Debug, Clone)]
pub enum Listed {
    /// These tools, which the store may or may not have.
    Parsed(Toolset),
    /// A list that the store has.
    Known(ToolsetId),
}

impl Batch<'_> {
    /// Adds an attempt of our own. It is placed after the target's others even if the clock has gone back, since a
    /// wrong order would invent changes.
    pub fn record(&mut self, sighting: Sighting) -> Result<()> {
        let Sighting { target_id, at, run_id, attempt, listed, wire_digest } = sighting;
        let earliest = self.head(target_id)?.tried.as_ref().map_or(i64::MIN, |tried| tried.at + 1);
        let at = codec::time(at.as_microsecond().max(earliest))?;
        let toolset_id = match listed {
            Some(Listed::Parsed(toolset)) => Some(self.add_toolset(&toolset, utc_date(at)).map(|()| toolset.id())?),
            Some(Listed::Known(id)) => Some(id),
            None => None,
        };
        self.add_observation(target_id, at, Some(run_id), toolset_id, attempt)?;
        if let (Some(read), Some(_)) = (&mut self.head(target_id)?.read, toolset_id) {
            read.wire_digest = wire_digest;
        }
        Ok(())
    }

    /// Adds a complete reading that someone else made.
    pub fn add_reading(
        &mut self,
        target_id: TargetId,
        at: Timestamp,
        toolset: &Toolset,
        attempt: Attempt,
    ) -> Result<()> {
        self.add_toolset(toolset, utc_date(at))?;
        self.add_observation(target_id, at, None, Some(toolset.id()), attempt)
    }

    /// Adds an observation of a target and a tool list that are already there. One that the store has adds nothing;
    /// one with the time of a different reading is [`Error::SameTime`], and the batch can go on without it.
    pub fn add_observation(
        &mut self,
        target_id: TargetId,
        at: Timestamp,
        run_id: Option<RunId>,
        toolset_id: Option<ToolsetId>,
        attempt: Attempt,
    ) -> Result<()> {
        let (observed_at, observed_on) = (to_microsecond(at), utc_date(at));
        if (attempt.outcome == OK) != toolset_id.is_some() {
            return Err(Error::Inconsistent(observed_at));
        }
        let see = |id| self.see_toolset(id, observed_on)?.ok_or_else(|| Error::unknown("tool list", id));
        let stored = toolset_id.map(see).transpose()?;
        let (at, toolset) = (observed_at.as_microsecond(), stored.map(|stored| stored.number));
        let run = run_id.map(|id| self.runs.number(&self.db, &id)).transpose()?;
        let how = self.attempts.number(&self.db, &attempt)?;
        let target = self.head(target_id)?.target;
        let sql = "INSERT OR IGNORE INTO observations VALUES (?2 >> 41, ?1, ?2, ?3, ?4, ?5)";
        if self.db.run(sql, (target, at, run, toolset, how))? == 0 {
            let sql = "SELECT toolset FROM observations WHERE period = ?2 >> 41 AND target = ?1 AND observed_at = ?2";
            if self.db.one(sql, (target, at))? != Some((toolset,)) {
                return Err(Error::SameTime(observed_at));
            }
            self.added.already_known += 1;
            return Ok(());
        }

        let head = self.head(target_id)?;
        if head.tried.as_ref().is_none_or(|tried| tried.at < at) {
            head.tried = Some(Tried { at, run, attempt: how });
        }
        if let Some(toolset) = toolset {
            let newest = head.read.as_ref().is_none_or(|read| read.at < at);
            let same = head.read.as_ref().is_none_or(|read| read.toolset == toolset);
            // Packages are ordered by release, so any reading of one can land between two others.
            head.stale |= !(newest && same && head.kind == Kind::Remote);
            if newest {
                head.read = Some(Read { at, toolset, attempt: how, wire_digest: None });
            }
        }
        let tool_count = stored.map(|stored| stored.tool_count);
        let row = Observation { target_id, observed_at, observed_on, run_id, toolset_id, tool_count, attempt };
        self.tallies.add::<Observation>(observed_on, tallies::of(&row));
        self.added.observations += 1;
        Ok(())
    }
}

/// Gives values their numbers in the table `shared`.
pub(crate) struct Interner<T>(HashMap<T, i64>);

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<T: Serialize + Hash + Eq + Clone> Interner<T> {
    fn number(&mut self, db: &Connection, value: &T) -> Result<i64> {
        if let Some(number) = self.0.get(value) {
            return Ok(*number);
        }
        let json = codec::to_json(value)?;
        let digest = Id::<16>::of(&json).0;
        let number = match db.one("SELECT shared FROM shared WHERE digest = ?", [digest])? {
            Some((number,)) => number,
            None => db.run("INSERT INTO shared VALUES (NULL, ?, ?)", (digest, json)).map(|_| db.last_insert_rowid())?,
        };
        remember(&mut self.0, value.clone(), number);
        Ok(number)
    }
}

/// Gives numbers in the table `shared` their values.
pub(crate) struct Resolver<T>(HashMap<i64, T>);

impl<T> Default for Resolver<T> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<T: DeserializeOwned + Clone> Resolver<T> {
    pub(crate) fn value(&mut self, db: &Connection, number: i64) -> Result<T> {
        if let Some(value) = self.0.get(&number) {
            return Ok(value.clone());
        }
        let json: Option<(String,)> = db.one("SELECT json FROM shared WHERE shared = ?", [number])?;
        let value: T = codec::from_json(json.ok_or_else(|| Error::damaged("a shared value is missing"))?.0)?;
        remember(&mut self.0, number, value.clone());
        Ok(value)
    }
}

fn remember<K: Hash + Eq, V>(cache: &mut HashMap<K, V>, key: K, value: V) {
    if cache.len() >= MOST_CACHED {
        cache.clear();
    }
    cache.insert(key, value);
}

/// Turns stored observations back into rows.
#[derive(Default)]
pub(crate) struct Reader {
    attempts: Resolver<Attempt>,
    runs: Resolver<RunId>,
}

impl Reader {
    /// All of a target's observations, oldest first.
    pub(crate) fn of_target(&mut self, db: &Connection, id: TargetId) -> Result<Vec<Observation>> {
        let mut all = Vec::new();
        self.each(db, "AND target_id = ?3", (i64::MIN, i64::MAX, id.0), |row| {
            all.push(row);
            Ok::<_, Error>(())
        })?;
        Ok(all)
    }

    pub(crate) fn read(
        &mut self,
        db: &Connection,
        days: &RangeInclusive<Date>,
        mut each: impl FnMut(&Observation) -> Result<(), RecordError>,
    ) -> Result<(), RecordError> {
        self.each(db, "", codec::time_bounds(days), |row| each(&row))
    }

    /// Hands over the observations from the time ?1 to ?2 that meet any `further` condition, by target and time.
    fn each<E: From<Error>>(
        &mut self,
        db: &Connection,
        further: &str,
        params: impl Params,
        mut each: impl FnMut(Observation) -> Result<(), E>,
    ) -> Result<(), E> {
        // A seek for each target and period yields the rows in order, with no sorting, however long history is.
        let sql = format!(
            "{PERIODS} SELECT target_id, observed_at, run, toolset_id, tool_count, attempt
             FROM targets CROSS JOIN observations USING (target) LEFT JOIN toolsets USING (toolset)
             WHERE period IN periods AND observed_at BETWEEN ?1 AND ?2 {further}
             ORDER BY target_id, period, observed_at"
        );
        type Stored = ([u8; 16], i64, Option<i64>, Option<[u8; 32]>, Option<u32>, i64);
        db.each(&sql, params, |(target_id, at, run, toolset_id, tool_count, attempt): Stored| {
            let observed_at = codec::time(at)?;
            each(Observation {
                target_id: Id(target_id),
                observed_at,
                observed_on: utc_date(observed_at),
                run_id: run.map(|run| self.runs.value(db, run)).transpose()?,
                toolset_id: toolset_id.map(Id),
                tool_count,
                attempt: self.attempts.value(db, attempt)?,
            })
        })
    }
}
