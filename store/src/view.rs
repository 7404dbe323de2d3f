//! One consistent state of the store.

use std::{cell::RefCell, collections::HashMap, ops::RangeInclusive};

use jiff::civil::Date;
use rusqlite::Transaction;
use tooltrail_definitions::{Toolset, ToolsetId};
use tooltrail_records::{
    Cell, Change, Dataset, FieldChange, Listing, Observation, Record, RecordError, ReportedChange, Row, Run, Table,
    Tally, Target, TargetId, ToolRow, ToolsetRow, ToolsetTool, UNDATED,
};

use crate::{
    Error, Result, changes, codec::Statements, facts, observations::Reader, packs, tallies, targets, toolsets,
};

/// The store as it was when it was first read from.
pub struct View<'a> {
    pub(crate) db: Transaction<'a>,
    pub(crate) newest_tools: RefCell<packs::Newest>,
}

impl View<'_> {
    /// The target with this id.
    pub fn target(&self, id: TargetId) -> Result<Option<Target>> {
        targets::get(&self.db, id)
    }

    /// All of a target's observations, oldest first.
    pub fn observations(&self, id: TargetId) -> Result<Vec<Observation>> {
        Reader::default().of_target(&self.db, id)
    }

    /// The changes of some days, by target and time.
    pub fn changes(&self, days: RangeInclusive<Date>) -> Result<Vec<Change>> {
        changes::of_days(&self.db, &days)
    }

    /// How many rows a table has.
    pub fn rows(&self, table: &Table) -> Result<i64> {
        Ok(tallies::days(&self.db, table)?.iter().map(|(_, tally)| tally.rows).sum())
    }

    /// The readings with these ids.
    pub fn toolsets(&self, ids: &[ToolsetId]) -> Result<HashMap<ToolsetId, Toolset>> {
        toolsets::load(&self.db, ids.iter().copied())
    }
}

impl Record for View<'_> {
    fn days(&self, table: &Table) -> Result<Vec<(Date, Tally)>, RecordError> {
        Ok(tallies::days(&self.db, table)?)
    }

    fn read(
        &self,
        table: &Table,
        days: RangeInclusive<Date>,
        each: &mut dyn FnMut(&[Cell<'_>]) -> Result<(), RecordError>,
    ) -> Result<(), RecordError> {
        let (db, days) = (&*self.db, &days);
        let is = |other: &Table| table.name == other.name;
        if is(Target::table()) {
            let sql = format!("SELECT {} FROM targets WHERE ? ORDER BY target_id", targets::COLUMNS);
            db.each(&sql, [days.contains(&UNDATED)], |stored| each(&targets::from_stored(stored)?.cells()))
        } else if is(Listing::table()) {
            facts::read(db, days, |row: Listing| each(&row.cells()))
        } else if is(Run::table()) {
            facts::read(db, days, |row: Run| each(&row.cells()))
        } else if is(Dataset::table()) {
            facts::read(db, days, |row: Dataset| each(&row.cells()))
        } else if is(ReportedChange::table()) {
            facts::read(db, days, |row: ReportedChange| each(&row.cells()))
        } else if is(ToolRow::table()) {
            packs::read(self, days, |row| each(&row.cells()))
        } else if is(ToolsetRow::table()) {
            toolsets::read(db, days, |row| each(&row.cells()))
        } else if is(ToolsetTool::table()) {
            toolsets::read_tools(db, days, |row| each(&row.cells()))
        } else if is(Observation::table()) {
            Reader::default().read(db, days, |row| each(&row.cells()))
        } else if is(Change::table()) {
            changes::of_days(db, days)?.iter().try_for_each(|row| each(&row.cells()))
        } else if is(FieldChange::table()) {
            changes::read_fields(db, days, |row| each(&row.cells()))
        } else {
            Err(Error::unknown("table", table.name).into())
        }
    }
}
