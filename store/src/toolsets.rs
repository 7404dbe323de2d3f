//! Distinct readings.

use std::{
    collections::{HashMap, hash_map::Entry},
    ops::RangeInclusive,
};

use jiff::civil::Date;
use rayon::prelude::*;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use tooltrail_definitions::{Id, ToolId, Toolset, ToolsetId};
use tooltrail_records::{RecordError, Tally, ToolsetRow, ToolsetTool};

use crate::{
    Batch, Error, Result,
    codec::{self, Statements},
    packs::{self, Packer, Place},
    tallies,
};

/// About what a row of `toolsets` or `toolset_tools` takes, beside any instructions.
const ROW_BYTES: i64 = 128;

#[derive(Serialize, Deserialize)]
struct Contents {
    /// In ascending order, each as its distance from the one before, which is mostly 1.
    steps: Vec<Place>,
    instructions: Option<String>,
}

impl Contents {
    fn new(mut places: Vec<Place>, instructions: Option<String>) -> Self {
        places.sort_unstable();
        let steps = places.iter().scan(0, |last, place| Some(place - std::mem::replace(last, *place))).collect();
        Self { steps, instructions }
    }

    fn load(db: &Connection, id: ToolsetId) -> Result<Self> {
        let stored: Option<(Vec<u8>,)> = db.one("SELECT contents FROM toolsets WHERE toolset_id = ?", [id.0])?;
        codec::from_compressed_json(&stored.ok_or_else(|| Error::unknown("tool list", id))?.0)
    }

    fn places(&self) -> Vec<Place> {
        let add = |place: &mut Place, step: &Place| {
            *place += step;
            Some(*place)
        };
        self.steps.iter().scan(0, add).collect()
    }
}

/// What an observation needs to know of its reading.
#[derive(Clone, Copy)]
pub(crate) struct Stored {
    pub(crate) number: i64,
    pub(crate) tool_count: u32,
    /// The size of its definitions and instructions.
    pub(crate) bytes: u32,
    day: Date,
}

pub(crate) fn find(db: &Connection, id: ToolsetId) -> Result<Option<Stored>> {
    let stored = db.one("SELECT toolset, tool_count, bytes, day FROM toolsets WHERE toolset_id = ?", [id.0])?;
    stored
        .map(|(number, tool_count, bytes, day)| Ok(Stored { number, tool_count, bytes, day: codec::day(day)? }))
        .transpose()
}

impl Batch<'_> {
    /// Adds a reading's tools and instructions, as seen on `seen_on` or, if an observation says so, earlier.
    pub fn add_toolset(&mut self, toolset: &Toolset, seen_on: Date) -> Result<()> {
        self.keep_toolset(toolset, seen_on, || toolset.interop_digest())
    }

    /// Like [`add_toolset`](Self::add_toolset) for many, using all cores.
    pub fn add_toolsets(&mut self, toolsets: &[(Toolset, Date)]) -> Result<()> {
        let known: Vec<_> = toolsets.iter().map(|(set, _)| find(&self.db, set.id())).collect::<Result<_>>()?;
        let digest =
            |((set, _), known): (&(Toolset, Date), Option<_>)| known.map_or_else(|| set.interop_digest(), |_| None);
        let digests: Vec<_> = toolsets.par_iter().zip(known).map(digest).collect();
        toolsets.iter().zip(digests).try_for_each(|((set, day), digest)| self.keep_toolset(set, *day, || digest))
    }

    /// Adds a reading whose definitions are already there, and gives the id that its contents really have.
    pub fn add_toolset_of(&mut self, row: &ToolsetRow, tools: &[ToolId]) -> Result<ToolsetId> {
        let mut tools = tools.to_vec();
        tools.sort_unstable();
        let toolset_id = Toolset::id_of(&tools, row.instructions.as_deref());
        if self.see_toolset(toolset_id, row.first_seen_on)?.is_none() {
            let see = |id: &ToolId| self.see_tool(*id, row.first_seen_on)?.ok_or_else(|| Error::unknown("tool", id));
            let tools = tools.iter().map(see).collect::<Result<_>>()?;
            self.insert_toolset(ToolsetRow { toolset_id, ..row.clone() }, tools)?;
        }
        Ok(toolset_id)
    }

    /// The readings with these ids.
    pub fn toolsets(&mut self, ids: &[ToolsetId]) -> Result<HashMap<ToolsetId, Toolset>> {
        self.packer.finish(&self.db)?;
        load(&self.db, ids.iter().copied())
    }

    fn keep_toolset(
        &mut self,
        toolset: &Toolset,
        seen_on: Date,
        digest: impl FnOnce() -> Option<String>,
    ) -> Result<()> {
        if self.see_toolset(toolset.id(), seen_on)?.is_some() {
            return Ok(());
        }
        let tools = toolset.tools().iter().map(|tool| self.keep_tool(tool, seen_on)).collect::<Result<_>>()?;
        let row = ToolsetRow {
            toolset_id: toolset.id(),
            instructions: toolset.instructions().map(str::to_owned),
            interop_digest: digest(),
            first_seen_on: seen_on,
        };
        self.insert_toolset(row, tools)
    }

    fn insert_toolset(&mut self, row: ToolsetRow, tools: Vec<(Place, i64)>) -> Result<()> {
        let ToolsetRow { toolset_id, instructions, interop_digest, first_seen_on } = row;
        let bytes = tools.iter().map(|(_, bytes)| bytes).sum::<i64>() + text_bytes(&instructions);
        let contents = Contents::new(tools.iter().map(|(place, _)| *place).collect(), instructions);
        let compressed = codec::to_compressed_json(&contents)?;
        let row =
            (toolset_id.0, codec::day_number(first_seen_on), tools.len() as i64, bytes, interop_digest, compressed);
        self.db.run("INSERT INTO toolsets VALUES (NULL, ?, ?, ?, ?, ?, ?)", row)?;
        self.tally_toolset(toolset_id, &contents, first_seen_on, |tally| tally);
        self.added.toolsets += 1;
        Ok(())
    }

    /// Finds a known reading, and dates it and its tools back if `seen_on` is earlier than it was known.
    pub(crate) fn see_toolset(&mut self, id: ToolsetId, seen_on: Date) -> Result<Option<Stored>> {
        let found = match self.last_toolset {
            Some((last, stored)) if last == id => Some(stored),
            _ => find(&self.db, id)?,
        };
        let Some(stored) = found else { return Ok(None) };
        if seen_on < stored.day {
            let contents = Contents::load(&self.db, id)?;
            self.db
                .run("UPDATE toolsets SET day = ? WHERE toolset = ?", (codec::day_number(seen_on), stored.number))?;
            self.tally_toolset(id, &contents, stored.day, |tally| -tally);
            self.tally_toolset(id, &contents, seen_on, |tally| tally);
            for tool in self.packer.ids(&self.db, &contents.places())? {
                self.see_tool(tool, seen_on)?;
            }
        }
        self.last_toolset = Some((id, Stored { day: stored.day.min(seen_on), ..stored }));
        Ok(Some(stored))
    }

    fn tally_toolset(&mut self, id: ToolsetId, contents: &Contents, day: Date, sign: fn(Tally) -> Tally) {
        let (tools, bytes) = (contents.steps.len() as i64, ROW_BYTES + text_bytes(&contents.instructions));
        self.tallies.add::<ToolsetRow>(day, sign(tallies::of_content(id, day, 1, bytes)));
        self.tallies.add::<ToolsetTool>(day, sign(tallies::of_content(id, day, tools, tools * ROW_BYTES)));
    }
}

fn text_bytes(text: &Option<String>) -> i64 {
    text.as_deref().map_or(0, str::len) as i64
}

pub(crate) fn load(db: &Connection, ids: impl IntoIterator<Item = ToolsetId>) -> Result<HashMap<ToolsetId, Toolset>> {
    let mut wanted = HashMap::new();
    for id in ids {
        if let Entry::Vacant(place) = wanted.entry(id) {
            place.insert(Contents::load(db, id)?);
        }
    }
    let tools = packs::load(db, wanted.values().flat_map(Contents::places))?;
    let assemble = |(id, contents): (ToolsetId, Contents)| {
        let own = contents.places().iter().map(|place| tools[place].clone()).collect();
        let toolset = Toolset::new(own, contents.instructions);
        if toolset.id() == id { Ok((id, toolset)) } else { Err(Error::damaged(format!("tool list {id} has changed"))) }
    };
    wanted.into_par_iter().map(assemble).collect()
}

/// Hands over the readings first seen on `days`, in the order in which they arrived, each with its tools' places.
fn each_toolset(
    db: &Connection,
    days: &RangeInclusive<Date>,
    mut each: impl FnMut(ToolsetRow, Vec<Place>) -> Result<(), RecordError>,
) -> Result<(), RecordError> {
    let sql = "SELECT toolset_id, day, interop_digest, contents FROM toolsets
               WHERE toolset IN (SELECT toolset FROM toolsets WHERE day BETWEEN ? AND ?) ORDER BY toolset";
    db.each(sql, codec::day_bounds(days), |(id, day, interop_digest, contents): (_, _, _, Vec<u8>)| {
        let contents: Contents = codec::from_compressed_json(&contents)?;
        let (places, instructions) = (contents.places(), contents.instructions);
        each(ToolsetRow { toolset_id: Id(id), instructions, interop_digest, first_seen_on: codec::day(day)? }, places)
    })
}

pub(crate) fn read(
    db: &Connection,
    days: &RangeInclusive<Date>,
    mut each: impl FnMut(&ToolsetRow) -> Result<(), RecordError>,
) -> Result<(), RecordError> {
    each_toolset(db, days, |row, _| each(&row))
}

pub(crate) fn read_tools(
    db: &Connection,
    days: &RangeInclusive<Date>,
    mut each: impl FnMut(&ToolsetTool) -> Result<(), RecordError>,
) -> Result<(), RecordError> {
    let packs = Packer::new(db)?;
    each_toolset(db, days, |ToolsetRow { toolset_id, .. }, places| {
        packs.ids(db, &places)?.into_iter().try_for_each(|tool_id| each(&ToolsetTool { toolset_id, tool_id }))
    })
}
