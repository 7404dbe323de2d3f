//! The small tables, whose rows are kept as they are published: listings, runs, datasets and reported changes.

use std::{
    collections::{BTreeMap, HashMap},
    ops::RangeInclusive,
};

use jiff::{SignedDuration, Timestamp, civil::Date};
use rusqlite::Connection;
use serde::{Serialize, de::DeserializeOwned};
use tooltrail_records::{Dataset, Entry, Listing, ReportedChange, Row, Run, UNDATED, to_microsecond, utc_date};

use crate::{
    Batch, Error, Result, View,
    codec::{self, Statements},
    tallies,
};

pub(crate) trait Fact: Row + Serialize + DeserializeOwned + PartialEq {
    /// Tells it from the other rows of its table, and orders it among them.
    fn key(&self) -> Vec<u8>;

    fn day(&self) -> Date {
        UNDATED
    }
}

fn sortable(time: Timestamp) -> [u8; 8] {
    (time.as_microsecond() ^ i64::MIN).to_be_bytes()
}

impl Fact for Listing {
    fn key(&self) -> Vec<u8> {
        [self.entry.server.as_bytes(), &[0], &sortable(self.listed_from), &self.entry.target_id.0].concat()
    }

    fn day(&self) -> Date {
        self.listed_until.map_or(UNDATED, utc_date)
    }
}

impl Fact for Run {
    fn key(&self) -> Vec<u8> {
        [&sortable(self.started_at)[..], &self.run_id.0].concat()
    }
}

impl Fact for Dataset {
    fn key(&self) -> Vec<u8> {
        [self.source.as_bytes(), &[0], &self.dataset_id.0].concat()
    }
}

impl Fact for ReportedChange {
    fn key(&self) -> Vec<u8> {
        [&self.target_id.0[..], &sortable(self.changed_at), &self.report_id.0].concat()
    }

    fn day(&self) -> Date {
        self.changed_on
    }
}

pub(crate) fn get<F: Fact>(db: &Connection, key: &[u8]) -> Result<Option<F>> {
    let stored: Option<(String,)> =
        db.one("SELECT json FROM facts WHERE name = ? AND key = ?", (F::table().name, key))?;
    stored.map(|(json,)| codec::from_json(json)).transpose()
}

pub(crate) fn read<F: Fact, E: From<Error>>(
    db: &Connection,
    days: &RangeInclusive<Date>,
    mut each: impl FnMut(F) -> Result<(), E>,
) -> Result<(), E> {
    let sql = "SELECT json FROM facts INDEXED BY facts_by_day WHERE name = ? AND day BETWEEN ? AND ? ORDER BY key";
    let [first, last] = codec::day_bounds(days);
    db.each(sql, (F::table().name, first, last), |(json,): (String,)| each(codec::from_json(json)?))
}

fn undated<F: Fact>(db: &Connection) -> Result<Vec<F>> {
    let mut all = Vec::new();
    read(db, &(UNDATED..=UNDATED), |fact| {
        all.push(fact);
        Ok::<_, Error>(())
    })?;
    Ok(all)
}

impl View<'_> {
    /// What the registry says now, as far as we know, in the order of names.
    pub fn open_listings(&self) -> Result<Vec<Listing>> {
        undated(&self.db)
    }

    /// Every run, oldest first.
    pub fn runs(&self) -> Result<Vec<Run>> {
        undated(&self.db)
    }

    /// The newest run of each job.
    pub fn newest_runs(&self) -> Result<Vec<Run>> {
        let newest: BTreeMap<_, _> = self.runs()?.into_iter().map(|run| (run.job, run)).collect();
        Ok(newest.into_values().collect())
    }
}

impl Batch<'_> {
    /// Keeps a run, or its newer state. A finished run stays finished.
    pub fn put_run(&mut self, run: &Run) -> Result<()> {
        self.put(run, |known| run.finished_at.is_some() || known.finished_at.is_none()).map(drop)
    }

    /// Keeps the credit for an imported dataset.
    pub fn add_dataset(&mut self, dataset: &Dataset) -> Result<()> {
        self.put(dataset, |_| false).map(drop)
    }

    /// Keeps a change that a dataset reports. Its labels are ours, and are worked out when the batch commits.
    pub fn add_reported_change(&mut self, change: &ReportedChange) -> Result<()> {
        if self.put(&ReportedChange { labels: None, ..change.clone() }, |_| false)? {
            self.unlabelled.push(change.key());
            self.added.reported_changes += 1;
        }
        Ok(())
    }

    /// Keeps a listing from a snapshot. One that has ended stays ended.
    pub fn add_listing(&mut self, listing: &Listing) -> Result<()> {
        self.put(listing, |known| known.listed_until.is_none()).map(drop)
    }

    /// Notes what the registry says at `now`. A name and target that `entries` lacks is delisted only if `may_end`
    /// agrees, which it must not after a listing that broke off. Where they repeat, the first counts.
    pub fn set_listings(&mut self, entries: &[Entry], now: Timestamp, may_end: impl Fn(&Entry) -> bool) -> Result<()> {
        let mut fresh: HashMap<_, _> =
            entries.iter().rev().map(|entry| ((entry.server.as_str(), entry.target_id), (entry, true))).collect();
        let (mut now, mut ended) = (to_microsecond(now), Vec::new());
        read(&self.db, &(UNDATED..=UNDATED), |open: Listing| {
            // If the clock has gone back, periods still follow each other.
            now = now.max(open.listed_from + SignedDuration::from_micros(1));
            let current = fresh.get(&(open.entry.server.as_str(), open.entry.target_id)).map(|(entry, _)| *entry);
            match current {
                Some(entry) if *entry == open.entry => {
                    fresh.insert((&entry.server, entry.target_id), (entry, false));
                }
                None if !may_end(&open.entry) => {}
                _ => ended.push(open),
            }
            Ok::<_, Error>(())
        })?;
        let ended = ended.into_iter().map(|open| Listing { listed_until: Some(now), ..open });
        let begun = fresh.into_values().filter(|(_, is_new)| *is_new);
        let begun = begun.map(|(entry, _)| Listing { entry: entry.clone(), listed_from: now, listed_until: None });
        ended.chain(begun).try_for_each(|listing| self.add_listing(&listing))
    }

    /// Writes `fact` if it is new, or if `replaces` the one with its key. Tells whether it did.
    pub(crate) fn put<F: Fact>(&mut self, fact: &F, replaces: impl FnOnce(&F) -> bool) -> Result<bool> {
        let key = fact.key();
        if let Some(known) = get::<F>(&self.db, &key)? {
            if known == *fact || !replaces(&known) {
                return Ok(false);
            }
            self.tallies.add::<F>(known.day(), -tallies::of(&known));
        }
        let row = (F::table().name, key, codec::day_number(fact.day()), codec::to_json(fact)?);
        self.db.run("REPLACE INTO facts VALUES (?, ?, ?, ?)", row)?;
        self.tallies.add::<F>(fact.day(), tallies::of(fact));
        Ok(true)
    }
}
