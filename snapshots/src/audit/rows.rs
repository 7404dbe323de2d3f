//! Comparing tables row by row, in any order, one part at a time.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    ops::RangeInclusive,
};

use futures::TryStreamExt;
use jiff::civil::Date;
use strum::VariantArray;
use tooltrail_records::{Cell, Observation, Record, Row, Table, Tally};

use crate::{
    Edition, Error, MANIFEST, Result, Snapshot,
    columns::Cells,
    read::PartFile,
    write::{Effort, Summary, fingerprint},
};

const LONGEST_SHOWN: usize = 80;

type OwnedRow = Vec<Cell<'static>>;

/// How many times each row is expected. The hash has a secret key, so nobody can make two rows collide.
#[derive(Default)]
struct Expected {
    hasher: RandomState,
    counts: HashMap<u64, u32, foldhash::fast::RandomState>,
}

impl Expected {
    fn add(&mut self, row: &[Cell<'_>]) {
        *self.counts.entry(self.hasher.hash_one(row)).or_default() += 1;
    }

    /// Ticks a row off, and tells whether it was expected.
    fn take(&mut self, row: &[Cell<'_>]) -> bool {
        let count = self.counts.get_mut(&self.hasher.hash_one(row)).filter(|count| **count > 0);
        count.map(|count| *count -= 1).is_some()
    }

    fn is_met(&self) -> bool {
        self.counts.values().all(|count| *count == 0)
    }
}

impl PartFile {
    /// Hands over each row as `edition` has it.
    pub(super) async fn each_row(
        &self,
        table: &Table,
        edition: Edition,
        mut each: impl FnMut(&[Cell<'_>]),
    ) -> Result<()> {
        let (mut batches, stand_ins) = (self.checked().await?.batches(table).await?, edition.stand_ins(table));
        while let Some(batch) = batches.try_next().await? {
            let (cells, mut row) = (Cells::new(table, &batch).map_err(|error| self.blame(error))?, Vec::new());
            for index in 0..cells.rows {
                row.clear();
                row.extend(cells.row(index).zip(&stand_ins).map(|(cell, stand_in)| stand_in.clone().unwrap_or(cell)));
                each(&row);
            }
        }
        Ok(())
    }
}

impl Snapshot {
    /// Checks that a table has exactly the rows of `record`, which was rebuilt from the snapshot's own facts.
    pub async fn check_table(&self, table: &Table, record: &dyn Record) -> Result<()> {
        for file in self.files(table.name) {
            let (days, mut expected, mut extra) = (file.part().days(), Expected::default(), None);
            read(record, table, days.clone(), |row| expected.add(row))?;
            let tick = |row: &[Cell<'_>]| {
                if !expected.take(row) {
                    extra.get_or_insert_with(|| owned(row));
                }
            };
            file.each_row(table, Edition::Full, tick).await?;
            if extra.is_none() && expected.is_met() {
                continue;
            }
            // Of the rows that are missing, the one most like the extra row is the one that was altered.
            let likeness =
                |row: &[Cell<'_>]| extra.iter().flatten().zip(row).filter(|(one, other)| one == other).count();
            let mut missing = None::<OwnedRow>;
            read(record, table, days, |row| {
                if expected.take(row) && missing.as_ref().is_none_or(|best| likeness(best) < likeness(row)) {
                    missing = Some(owned(row));
                }
            })?;
            return Err(file.damaged(difference(table, extra, missing)));
        }
        let parts = self.manifest().parts(table.name);
        let days = record.days(table).map_err(Error::Record)?;
        match days.iter().find(|(day, _)| parts.iter().all(|part| !part.days().contains(day))) {
            Some((day, _)) => Err(Error::damaged(self.location().join(table.name), format!("lacks the rows of {day}"))),
            None => Ok(()),
        }
    }

    /// Checks that the manifest's sources, coverage and credit are those of `record`.
    pub fn check_summary(&self, record: &dyn Record) -> Result<()> {
        let stated = self.manifest().clone();
        if Summary::of(record)? == (Summary { sources: stated.sources, runs: stated.runs, datasets: stated.datasets }) {
            return Ok(());
        }
        Err(Error::damaged(self.location().join(MANIFEST), "has other sources, runs or datasets than the tables"))
    }

    /// Whether `record` has every observation of this snapshot. Only parts whose days have since changed are read.
    pub async fn is_held_by(&self, record: &dyn Record) -> Result<bool> {
        let table = Observation::table();
        let days = record.days(table).map_err(Error::Record)?;
        for file in self.files(table.name) {
            let (part, mut tally, mut expected) = (file.part(), Tally::default(), Expected::default());
            days.iter().filter(|(day, _)| part.days().contains(day)).for_each(|(_, day)| tally += *day);
            if part.rows > tally.rows.unsigned_abs() {
                return Ok(false);
            }
            let written_now = |effort: &Effort| fingerprint(table, tally, self.manifest().edition, *effort);
            if Effort::VARIANTS.iter().any(|effort| written_now(effort) == part.fingerprint) {
                continue;
            }
            // An observation is its target and its time, which are its first two columns.
            match file.each_row(table, Edition::Full, |row| expected.add(&row[..2])).await {
                Err(damaged @ Error::Damaged { .. }) => tracing::warn!("{damaged}"),
                other => other?,
            }
            read(record, table, part.days(), |row| _ = expected.take(&row[..2]))?;
            if !expected.is_met() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Checks that every observation of an earlier snapshot is in this one, unaltered.
    pub async fn check_keeps(&self, earlier: &Self) -> Result<()> {
        let (table, link) = (Observation::table(), self.manifest().previous.as_ref());
        if link.is_some_and(|link| link.name == earlier.manifest().name && link.sha256 != earlier.id()) {
            let fault = format!("follows another {} than {}", earlier.manifest().name, earlier.location());
            return Err(Error::damaged(self.location(), fault));
        }
        let edition =
            if self.manifest().edition == earlier.manifest().edition { Edition::Full } else { Edition::Hashes };
        for old in earlier.files(table.name) {
            if self.files(table.name).any(|new| new.part().sha256 == old.part().sha256) {
                continue;
            }
            let (old, mut expected, mut lost) = (old.checked().await?, Expected::default(), Vec::new());
            old.each_row(table, edition, |row| expected.add(row)).await?;
            for new in self.files(table.name).filter(|new| new.part().overlaps(&old.part().days())) {
                new.each_row(table, edition, |row| _ = expected.take(row)).await?;
            }
            if !expected.is_met() {
                old.each_row(table, edition, |row| {
                    lost.extend((lost.is_empty() && expected.take(row)).then(|| identify(table, row)))
                })
                .await?;
                let fault =
                    format!("has lost or altered an observation of {}: {}", earlier.manifest().name, lost.concat());
                return Err(Error::damaged(self.location(), fault));
            }
        }
        Ok(())
    }
}

fn read(
    record: &dyn Record,
    table: &Table,
    days: RangeInclusive<Date>,
    mut each: impl FnMut(&[Cell<'_>]),
) -> Result<()> {
    let read = record.read(table, days, &mut |row| {
        each(row);
        Ok(())
    });
    read.map_err(Error::Record)
}

fn owned(row: &[Cell<'_>]) -> OwnedRow {
    let own = |cell: &Cell<'_>| match *cell {
        Cell::Null => Cell::Null,
        Cell::Text(ref text) => Cell::Text(text.to_string().into()),
        Cell::Integer(number) => Cell::Integer(number),
        Cell::Boolean(holds) => Cell::Boolean(holds),
        Cell::Time(time) => Cell::Time(time),
        Cell::Date(date) => Cell::Date(date),
    };
    row.iter().map(own).collect()
}

fn difference(table: &Table, extra: Option<OwnedRow>, missing: Option<OwnedRow>) -> String {
    match (extra, missing) {
        (Some(found), Some(right)) if found[0] == right[0] => {
            let cells = table.columns.iter().zip(found.iter().zip(&right)).filter(|(_, (found, right))| found != right);
            let wrong = cells.map(|(column, (found, right))| {
                format!("`{}` is {} but should be {}", column.name, shown(found), shown(right))
            });
            format!("has an altered row ({}): {}", identify(table, &found), Vec::from_iter(wrong).join("; "))
        }
        (Some(found), _) => {
            format!("has a row that does not follow from the rest of the snapshot ({})", identify(table, &found))
        }
        (None, right) => format!(
            "lacks a row that follows from the rest of the snapshot ({})",
            identify(table, &right.unwrap_or_default())
        ),
    }
}

/// Every table's first two columns come close to telling its rows apart.
fn identify(table: &Table, row: &[Cell<'_>]) -> String {
    let named = table.columns.iter().zip(row).take(2).map(|(column, cell)| format!("{} {}", column.name, shown(cell)));
    Vec::from_iter(named).join(", ")
}

fn shown(cell: &Cell<'_>) -> String {
    match cell {
        Cell::Null => "null".to_owned(),
        Cell::Text(text) => format!("{:?}", &text[..text.floor_char_boundary(LONGEST_SHOWN)]),
        Cell::Integer(number) => number.to_string(),
        Cell::Boolean(holds) => holds.to_string(),
        Cell::Time(time) => time.to_string(),
        Cell::Date(date) => date.to_string(),
    }
}
