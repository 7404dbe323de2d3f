//! A running summary of each published table, by day.

use jiff::civil::Date;
use rusqlite::Connection;
use tooltrail_records::{Cell, Row, Table, Tally};
use xxhash_rust::xxh3::xxh3_128;

use crate::{
    HashMap, Result,
    codec::{self, Statements},
};

/// The tally of one row.
pub(crate) fn of(row: &impl Row) -> Tally {
    let mut bytes = Vec::with_capacity(256);
    for cell in row.cells() {
        let (tag, number, text) = match &cell {
            Cell::Null => (0, None, ""),
            Cell::Text(text) => (1, Some(text.len() as i64), text.as_ref()),
            Cell::Integer(number) => (2, Some(*number), ""),
            Cell::Boolean(holds) => (3 + u8::from(*holds), None, ""),
            Cell::Time(time) => (5, Some(time.as_microsecond()), ""),
            Cell::Date(day) => (6, Some(codec::day_number(*day)), ""),
        };
        bytes.push(tag);
        bytes.extend(number.into_iter().flat_map(i64::to_le_bytes));
        bytes.extend_from_slice(text.as_bytes());
    }
    Tally { rows: 1, bytes: bytes.len() as i64, fingerprint: xxh3_128(&bytes) }
}

/// The tally of rows that follow from a content id and their day.
pub(crate) fn of_content(id: impl AsRef<[u8]>, day: Date, rows: i64, bytes: i64) -> Tally {
    let fingerprint = xxhash_rust::xxh3::xxh3_128_with_seed(id.as_ref(), codec::day_number(day) as u64);
    Tally { rows, bytes, fingerprint: if rows == 0 { 0 } else { fingerprint } }
}

type Stored = (i64, i64, i64, [u8; 16]);

fn from_stored((_, rows, bytes, fingerprint): Stored) -> Tally {
    Tally { rows, bytes, fingerprint: u128::from_le_bytes(fingerprint) }
}

pub(crate) fn days(db: &Connection, table: &Table) -> Result<Vec<(Date, Tally)>> {
    let sql = "SELECT day, rows, bytes, fingerprint FROM tallies WHERE name = ? AND rows > 0 ORDER BY day";
    db.all(sql, [table.name], |stored: Stored| Ok((codec::day(stored.0)?, from_stored(stored))))
}

/// What a batch adds to the tallies, or takes from them.
#[derive(Default)]
pub(crate) struct Tallies(HashMap<(&'static str, Date), Tally>);

impl Tallies {
    pub(crate) fn add<R: Row>(&mut self, day: Date, tally: Tally) {
        *self.0.entry((R::table().name, day)).or_default() += tally;
    }

    pub(crate) fn save(self, db: &Connection) -> Result<()> {
        for ((name, day), mut tally) in self.0 {
            let day = codec::day_number(day);
            let sql = "SELECT day, rows, bytes, fingerprint FROM tallies WHERE name = ? AND day = ?";
            tally += db.one(sql, (name, day))?.map(from_stored).unwrap_or_default();
            let row = (name, day, tally.rows, tally.bytes, tally.fingerprint.to_le_bytes());
            db.run("REPLACE INTO tallies VALUES (?, ?, ?, ?, ?)", row)?;
        }
        Ok(())
    }
}
