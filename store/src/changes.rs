//! Keeping the derived changes in step with the observations.

use std::{collections::HashMap, mem, ops::RangeInclusive};

use jiff::civil::Date;
use rayon::prelude::*;
use rusqlite::Connection;
use tooltrail_definitions::{Diff, Id, Labels, Toolset, ToolsetId};
use tooltrail_records::{
    Change, FieldChange, RecordError, ReportedChange, Row, Tally, Transition, mark_shared_edits, transitions,
};
use xxhash_rust::xxh3::Xxh3;

use crate::{
    Batch, Error, Result,
    codec::{self, Statements},
    facts,
    observations::Reader,
    packs::by_size,
    tallies, toolsets,
};

/// About this much of definitions is in memory while changes are worked out.
const COMPARED_BYTES: usize = 16 << 20;
/// Transitions are gathered up to this many, so that all cores have work.
const MOST_WAITING: usize = 4096;

type Pair = [ToolsetId; 2];

/// A transition that has no change yet.
struct Waiting {
    target: i64,
    basis: [u8; 16],
    transition: Transition,
}

/// A change in the form in which it is stored.
struct Derived {
    change: Change,
    json: String,
    field_changes: Vec<u8>,
    tallies: [Tally; 2],
}

impl Derived {
    fn new(change: Change, fields: &[FieldChange]) -> Result<Self> {
        let mut of_fields = Tally::default();
        fields.iter().for_each(|field| of_fields += tallies::of(field));
        Ok(Self {
            json: codec::to_json(&change)?,
            field_changes: codec::to_compressed_json(&fields)?,
            tallies: [tallies::of(&change), of_fields],
            change,
        })
    }
}

/// Changes whenever anything that a change is derived from does. If a compiler hashes differently, all that follows is
/// that the change is derived again.
fn basis(transition: &Transition) -> [u8; 16] {
    let mut hasher = Xxh3::new();
    std::hash::Hash::hash(transition, &mut hasher);
    hasher.digest128().to_le_bytes()
}

impl Batch<'_> {
    /// Brings the changes of every stale target up to date. Only transitions that are new are compared.
    pub(crate) fn derive(&mut self) -> Result<()> {
        let stale = self.heads.iter().filter(|(_, head)| head.stale);
        let mut stale: Vec<_> = stale.map(|(id, head)| (head.target, head.kind, *id)).collect();
        stale.sort_unstable();
        let (mut reader, mut waiting, mut labelled) = (Reader::default(), Vec::new(), HashMap::new());
        for (target, kind, id) in stale {
            let stored = self.db.all("SELECT basis, rowid FROM changes WHERE target = ?", [target], Ok)?;
            let mut outdated: HashMap<[u8; 16], i64> = stored.into_iter().collect();
            let mut new = Vec::new();
            for transition in transitions(kind, &reader.of_target(&self.db, id)?) {
                let basis = basis(&transition);
                if outdated.remove(&basis).is_none() {
                    new.push(Waiting { target, basis, transition });
                }
            }
            outdated.into_values().try_for_each(|row| self.withdraw(row))?;
            waiting.append(&mut new);
            if waiting.len() >= MOST_WAITING {
                self.add_changes(&mem::take(&mut waiting), &mut labelled)?;
            }
        }
        self.add_changes(&waiting, &mut labelled)?;
        self.label_reports(labelled)
    }

    fn add_changes(&mut self, waiting: &[Waiting], labelled: &mut HashMap<Pair, Labels>) -> Result<()> {
        let pair = |waiting: &Waiting| [waiting.transition.from_toolset, waiting.transition.to_toolset];
        let derive = |waiting: &Waiting, from: &Toolset, to: &Toolset| {
            let (change, fields) = waiting.transition.change(from, to).map_err(Error::damaged)?;
            Derived::new(change, &fields)
        };
        compare(&self.db, waiting, pair, derive, |waiting, Derived { change, json, field_changes, tallies }| {
            let row = (waiting.target, waiting.basis, change.changed_at.as_microsecond(), json, field_changes);
            self.db.run("INSERT INTO changes VALUES (?, ?, ?, ?, ?)", row)?;
            self.tallies.add::<Change>(change.changed_on, tallies[0]);
            self.tallies.add::<FieldChange>(change.changed_on, tallies[1]);
            self.added.changes += 1;
            if !self.unlabelled.is_empty() {
                labelled.insert(pair(waiting), change.labels.of_content());
            }
            Ok(())
        })
    }

    fn withdraw(&mut self, row: i64) -> Result<()> {
        let sql = "DELETE FROM changes WHERE rowid = ? RETURNING json, field_changes";
        let Some((json, fields)) = self.db.one::<(String, Vec<u8>)>(sql, [row])? else { return Ok(()) };
        let Derived { change, tallies, .. } =
            Derived::new(codec::from_json(json)?, &codec::from_compressed_json::<Vec<_>>(&fields)?)?;
        self.tallies.add::<Change>(change.changed_on, -tallies[0]);
        self.tallies.add::<FieldChange>(change.changed_on, -tallies[1]);
        self.added.changes_withdrawn += 1;
        Ok(())
    }

    /// `labelled` has the pairs that were just compared, which most reports repeat.
    fn label_reports(&mut self, mut labelled: HashMap<Pair, Labels>) -> Result<()> {
        let sides = |report: &ReportedChange| Some([report.from_toolset?, report.to_toolset?]);
        let keys = mem::take(&mut self.unlabelled);
        let reports = keys.iter().filter_map(|key| facts::get::<ReportedChange>(&self.db, key).transpose());
        let reports: Vec<_> = reports.collect::<Result<_>>()?;
        let unseen: Vec<_> = reports.iter().filter_map(sides).filter(|pair| !labelled.contains_key(pair)).collect();
        let label =
            |_: &Pair, from: &Toolset, to: &Toolset| Ok(Diff::between(from, to).map_err(Error::damaged)?.labels());
        compare(
            &self.db,
            &unseen,
            |pair| *pair,
            label,
            |pair, labels| {
                labelled.insert(*pair, labels);
                Ok(())
            },
        )?;
        for report in reports {
            let labels = sides(&report).map(|pair| labelled[&pair]);
            self.put(&ReportedChange { labels, ..report }, |_| true)?;
        }
        Ok(())
    }

    /// Drops everything that the rules gave, so that committing works it out again.
    pub(crate) fn forget_derived(&mut self) -> Result<()> {
        self.db.run("DELETE FROM changes", [])?;
        self.db.run("DELETE FROM tallies WHERE name IN (?, ?)", [Change::table().name, FieldChange::table().name])?;
        for id in self.db.all("SELECT target_id FROM targets", [], |(id,)| Ok(Id(id)))? {
            self.head(id)?.stale = true;
        }
        // Labels of other rules may not even parse, so reports lose theirs before they are read.
        let name = ReportedChange::table().name;
        let sql = "DELETE FROM facts WHERE name = ? RETURNING json_remove(json, '$.labels')";
        let reports: Vec<ReportedChange> = self.db.all(sql, [name], |(json,): (String,)| codec::from_json(json))?;
        self.db.run("DELETE FROM tallies WHERE name = ?", [name])?;
        reports.iter().try_for_each(|report| self.add_reported_change(report))
    }
}

/// Runs `work` on all cores for the two readings of each item, a bounded amount at a time, and hands over the results in
/// order.
fn compare<T: Sync, R: Send>(
    db: &Connection,
    items: &[T],
    pair: impl Fn(&T) -> Pair + Sync,
    work: impl Fn(&T, &Toolset, &Toolset) -> Result<R> + Sync,
    mut take: impl FnMut(&T, R) -> Result<()>,
) -> Result<()> {
    let bytes = |id| Ok(toolsets::find(db, id)?.ok_or_else(|| Error::unknown("tool list", id))?.bytes as usize);
    let sized = items.iter().map(|item| Ok((item, pair(item).into_iter().map(bytes).sum::<Result<usize>>()?)));
    for group in by_size(&sized.collect::<Result<Vec<_>>>()?, COMPARED_BYTES, |(_, bytes)| *bytes) {
        let loaded = toolsets::load(db, group.iter().flat_map(|(item, _)| pair(item)))?;
        let work = |(item, _): &(&T, usize)| {
            let [from, to] = pair(item).map(|id| &loaded[&id]);
            work(item, from, to)
        };
        let results: Vec<_> = group.par_iter().map(work).collect();
        group.iter().zip(results).try_for_each(|((item, _), result)| take(item, result?))?;
    }
    Ok(())
}

const OF_DAYS: &str = "WHERE changed_at BETWEEN ? AND ? ORDER BY target_id, changed_at, json ->> 'change_id'";

/// One label depends on other targets' changes of the same day, so it is set here rather than stored.
pub(crate) fn of_days(db: &Connection, days: &RangeInclusive<Date>) -> Result<Vec<Change>> {
    let sql = format!("SELECT json, source, operator FROM changes CROSS JOIN targets USING (target) {OF_DAYS}");
    let mut owners = HashMap::new();
    let mut changes =
        db.all(&sql, codec::time_bounds(days), |(json, source, operator): (String, String, String)| {
            let change: Change = codec::from_json(json)?;
            owners.insert(change.target_id, (source, operator));
            Ok(change)
        })?;
    mark_shared_edits(&mut changes, |id| &owners[&id]);
    Ok(changes)
}

pub(crate) fn read_fields(
    db: &Connection,
    days: &RangeInclusive<Date>,
    mut each: impl FnMut(&FieldChange) -> Result<(), RecordError>,
) -> Result<(), RecordError> {
    let sql = format!("SELECT field_changes FROM changes CROSS JOIN targets USING (target) {OF_DAYS}");
    db.each(&sql, codec::time_bounds(days), |(fields,): (Vec<u8>,)| {
        codec::from_compressed_json::<Vec<FieldChange>>(&fields)?.iter().try_for_each(&mut each)
    })
}
