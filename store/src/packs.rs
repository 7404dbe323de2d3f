//! Definitions, compressed in packs: a server's tools resemble each other, and one alone hardly compresses.

use std::{collections::HashMap, mem, ops::RangeInclusive};

use jiff::civil::Date;
use rayon::prelude::*;
use rusqlite::Connection;
use tooltrail_definitions::{Id, Tool, ToolId};
use tooltrail_records::{RecordError, Tally, ToolRow};

use crate::{
    Batch, Error, Result, View,
    codec::{self, Statements},
    tallies,
};

/// A pack is closed at this size. Larger packs compress better, and make each diff decompress more that it ignores.
const PACK_BYTES: usize = 32 << 10;
/// This much is compressed or decompressed at a time, on all cores.
const PARALLEL_BYTES: usize = 4 << 20;
/// More than a pack can have, since a line takes at least two bytes.
const LINES: i64 = 1 << 16;
/// This many rows of `tools` wait in memory, which is about 60 MB.
const MOST_UNSAVED: usize = 900_000;

/// Where a definition is: its pack times [`LINES`], plus its line.
pub(crate) type Place = i64;

/// A definition's row in `tools`.
#[derive(Clone, Copy)]
pub(crate) struct Located {
    place: Place,
    bytes: i64,
    day: Date,
}

#[derive(Default)]
struct Pack {
    ids: Vec<u8>,
    body: String,
}

/// The packs that a batch has not written yet.
pub(crate) struct Packer {
    first: i64,
    closed: Vec<Pack>,
    open: Pack,
}

impl Packer {
    pub(crate) fn new(db: &Connection) -> Result<Self> {
        let (first,) = db.one("SELECT coalesce(max(pack), 0) + 1 FROM packs", [])?.unwrap_or((1,));
        Ok(Self { first, closed: Vec::new(), open: Pack::default() })
    }

    fn push(&mut self, db: &Connection, tool: &Tool) -> Result<Place> {
        let place = (self.first + self.closed.len() as i64) * LINES + self.open.ids.as_chunks::<32>().0.len() as i64;
        self.open.ids.extend(tool.id().0);
        self.open.body.reserve((PACK_BYTES + PACK_BYTES / 4).saturating_sub(self.open.body.len()));
        self.open.body.extend([tool.definition(), "\n"]);
        if self.open.body.len() >= PACK_BYTES {
            self.closed.push(mem::take(&mut self.open));
            if self.closed.iter().map(|pack| pack.body.len()).sum::<usize>() >= PARALLEL_BYTES {
                self.finish(db)?;
            }
        }
        Ok(place)
    }

    /// The ids of the definitions at `places`, written or not, in ascending order. Nothing is decompressed.
    pub(crate) fn ids(&self, db: &Connection, places: &[Place]) -> Result<Vec<ToolId>> {
        let mut ids = Vec::with_capacity(places.len());
        for places in places.chunk_by(in_one_pack) {
            let pack = places[0] / LINES;
            let (all,) = match usize::try_from(pack - self.first) {
                Ok(unwritten) => (self.closed.get(unwritten).unwrap_or(&self.open).ids.clone(),),
                Err(_) => db.one("SELECT ids FROM packs WHERE pack = ?", [pack])?.ok_or_else(missing)?,
            };
            for place in places {
                ids.push(Id(*all.as_chunks().0.get((place % LINES) as usize).ok_or_else(missing)?));
            }
        }
        ids.sort_unstable();
        Ok(ids)
    }

    pub(crate) fn finish(&mut self, db: &Connection) -> Result<()> {
        let mut packs = mem::take(&mut self.closed);
        packs.extend(Some(mem::take(&mut self.open)).filter(|pack| !pack.ids.is_empty()));
        let bodies: Vec<_> = packs.par_iter().map(|pack| codec::compress(pack.body.as_bytes())).collect();
        for (pack, body) in packs.iter().zip(bodies) {
            db.run("INSERT INTO packs VALUES (?, ?, ?)", (self.first, &pack.ids, body?))?;
            self.first += 1;
        }
        Ok(())
    }
}

fn tally(id: ToolId, day: Date, bytes: i64) -> Tally {
    tallies::of_content(id, day, 1, bytes)
}

impl Batch<'_> {
    /// Adds a definition that a reading had on `seen_on`, ahead of [`add_toolset_of`](Self::add_toolset_of).
    pub fn add_tool(&mut self, tool: &Tool, seen_on: Date) -> Result<()> {
        self.keep_tool(tool, seen_on).map(drop)
    }

    /// Gives the definition's place and size.
    pub(crate) fn keep_tool(&mut self, tool: &Tool, seen_on: Date) -> Result<(Place, i64)> {
        if let Some(known) = self.see_tool(tool.id(), seen_on)? {
            return Ok(known);
        }
        let (place, bytes) = (self.packer.push(&self.db, tool)?, tool.definition().len() as i64);
        self.unsaved_tools.insert(tool.id(), Located { place, bytes, day: seen_on });
        self.tallies.add::<ToolRow>(seen_on, tally(tool.id(), seen_on, bytes));
        self.added.tools += 1;
        Ok((place, bytes))
    }

    /// Gives a known definition's place and size, and dates it back if `seen_on` is earlier than it was known.
    pub(crate) fn see_tool(&mut self, id: ToolId, seen_on: Date) -> Result<Option<(Place, i64)>> {
        if self.unsaved_tools.len() >= MOST_UNSAVED {
            self.save_tools()?;
        }
        let sql = "SELECT place, bytes, day FROM tools WHERE tool_id = ?";
        let saved = || if self.has_saved_tools { self.db.one(sql, [id.0]) } else { Ok(None) };
        let Located { place, bytes, day } = match self.unsaved_tools.get(&id) {
            Some(unsaved) => *unsaved,
            None => match saved()? {
                Some((place, bytes, day)) => Located { place, bytes, day: codec::day(day)? },
                None => return Ok(None),
            },
        };
        if seen_on < day {
            self.unsaved_tools.insert(id, Located { place, bytes, day: seen_on });
            self.tallies.add::<ToolRow>(day, -tally(id, day, bytes));
            self.tallies.add::<ToolRow>(seen_on, tally(id, seen_on, bytes));
        }
        Ok(Some((place, bytes)))
    }

    /// Ids are random, so rows written as they came would each touch another page. In order they touch each once.
    pub(crate) fn save_tools(&mut self) -> Result<()> {
        self.has_saved_tools = true;
        let mut rows = Vec::from_iter(mem::take(&mut self.unsaved_tools));
        rows.par_sort_unstable_by(|first, second| first.0.cmp(&second.0));
        let mut statement = self.db.prepare_cached("REPLACE INTO tools VALUES (?, ?, ?, ?)")?;
        for (id, Located { place, bytes, day }) in rows {
            statement.execute((id.0, place, bytes, codec::day_number(day)))?;
        }
        Ok(())
    }
}

fn in_one_pack(first: &Place, second: &Place) -> bool {
    first / LINES == second / LINES
}

fn missing() -> Error {
    Error::damaged("a definition is missing")
}

/// The definitions at `places`.
pub(crate) fn load(db: &Connection, places: impl IntoIterator<Item = Place>) -> Result<HashMap<Place, Tool>> {
    let mut places = Vec::from_iter(places);
    places.sort_unstable();
    places.dedup();
    let mut tools = HashMap::with_capacity(places.len());
    let tool = |index: usize, id, definition: &str| (places[index], Tool::stored(id, definition.into()));
    unpack(db, &places, tool, |(place, tool)| Ok::<_, Error>(_ = tools.insert(place, tool)))?;
    Ok(tools)
}

/// Runs `make` on all cores for the definition at each of `places`, which ascend, and hands over the results in order.
fn unpack<T: Send, E: From<Error>>(
    db: &Connection,
    places: &[Place],
    make: impl Fn(usize, ToolId, &str) -> T + Sync,
    mut take: impl FnMut(T) -> Result<(), E>,
) -> Result<(), E> {
    let with_start = |next: &mut usize, places| Some((mem::replace(next, *next + <[Place]>::len(places)), places));
    let by_pack = Vec::from_iter(places.chunk_by(in_one_pack).scan(0, with_start));
    let of_pack = |(start, places): (usize, &[Place]), (ids, body): (Vec<u8>, Vec<u8>)| {
        let body = codec::decompress(&body)?;
        let ends = Vec::from_iter(memchr::memchr_iter(b'\n', &body));
        let of_place = |(index, place): (usize, &Place)| {
            let line = (place % LINES) as usize;
            let (id, end) = ids.as_chunks().0.get(line).zip(ends.get(line)).ok_or_else(missing)?;
            let text = &body[ends[..line].last().map_or(0, |before| before + 1)..*end];
            Ok(make(index, Id(*id), simdutf8::basic::from_utf8(text).map_err(Error::damaged)?))
        };
        (start..).zip(places).map(of_place).collect::<Result<Vec<_>>>()
    };
    for group in by_pack.chunks(PARALLEL_BYTES / PACK_BYTES) {
        let read =
            |place: Place| db.one("SELECT ids, body FROM packs WHERE pack = ?", [place / LINES])?.ok_or_else(missing);
        let stored = group.iter().map(|(_, places)| read(places[0])).collect::<Result<Vec<_>>>()?;
        for made in group.par_iter().zip(stored).map(|(wanted, pack)| of_pack(*wanted, pack)).collect::<Vec<_>>() {
            made?.into_iter().try_for_each(&mut take)?;
        }
    }
    Ok(())
}

/// The places of the definitions that were first seen from some day on, in order.
///
/// Finding them takes a scan of the whole table, which costs a night less than an index would cost an import.
/// A publisher asks for one period after another, so the scan for its first serves for the rest.
#[derive(Default)]
pub(crate) struct Newest(Option<(Date, Vec<(Place, Date)>)>);

impl Newest {
    fn on(&mut self, db: &Connection, days: &RangeInclusive<Date>) -> Result<(Vec<Place>, Vec<Date>)> {
        if self.0.as_ref().is_none_or(|(since, _)| days.start() < since) {
            let (sql, since) = ("SELECT place, day FROM tools WHERE day >= ?", codec::day_number(*days.start()));
            let mut found = db.all(sql, [since], |(place, day)| Ok((place, codec::day(day)?)))?;
            found.par_sort_unstable();
            self.0 = Some((*days.start(), found));
        }
        Ok(self.0.iter().flat_map(|(_, found)| found).filter(|(_, day)| days.contains(day)).copied().unzip())
    }
}

/// Hands over the definitions first seen on `days`, in the order in which they arrived.
pub(crate) fn read(
    view: &View<'_>,
    days: &RangeInclusive<Date>,
    mut each: impl FnMut(&ToolRow) -> Result<(), RecordError>,
) -> Result<(), RecordError> {
    let (places, days) = view.newest_tools.borrow_mut().on(&view.db, days)?;
    unpack(&view.db, &places, |index, id, definition| ToolRow::new(id, definition, days[index]), |row| each(&row))
}

/// Cuts `items` into runs that each end with the item that takes them to `limit`.
pub(crate) fn by_size<T>(mut items: &[T], limit: usize, size: impl Fn(&T) -> usize) -> impl Iterator<Item = &[T]> {
    std::iter::from_fn(move || {
        let mut total = 0;
        let full = items.iter().position(|item| {
            total += size(item);
            total >= limit
        });
        items.split_off(..full.map_or(items.len(), |last| last + 1)).filter(|group| !group.is_empty())
    })
}
