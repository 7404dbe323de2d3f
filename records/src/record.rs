//! The tables as a publisher reads them: by day, so that it can leave alone the days that it already has.

use std::ops::RangeInclusive;

use jiff::{Timestamp, civil::Date, tz::Offset};

use crate::{Cell, Table};

/// The day under which a table with no history, such as `targets`, files all its rows.
pub const UNDATED: Date = Date::constant(1970, 1, 1);

/// A time's UTC date.
pub fn utc_date(time: Timestamp) -> Date {
    Offset::UTC.to_datetime(time).date()
}

/// A time as precisely as the record keeps it.
pub fn to_microsecond(time: Timestamp) -> Timestamp {
    Timestamp::from_microsecond(time.as_microsecond()).unwrap_or(time)
}

/// A summary of some rows. Tallies add up in any order.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tally {
    /// How many rows there are.
    pub rows: i64,
    /// About how many bytes their values take, uncompressed.
    pub bytes: i64,
    /// Equal for the same rows in any store, and otherwise different.
    pub fingerprint: u128,
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.rows += other.rows;
        self.bytes += other.bytes;
        self.fingerprint = self.fingerprint.wrapping_add(other.fingerprint);
    }
}

impl std::ops::Neg for Tally {
    type Output = Self;

    fn neg(self) -> Self {
        Self { rows: -self.rows, bytes: -self.bytes, fingerprint: self.fingerprint.wrapping_neg() }
    }
}

/// A failure of whatever keeps the record, or of whatever takes its rows.
pub type RecordError = Box<dyn std::error::Error + Send + Sync>;

/// A consistent view of every table.
///
/// A row's day is its `observed_on`, `changed_on` or `first_seen_on`. `field_changes` go with their change and
/// `toolset_tools` with their reading. A listing that has ended goes by `listed_until`. Other rows are [`UNDATED`].
pub trait Record {
    /// The days on which `table` has rows, in order.
    fn days(&self, table: &Table) -> Result<Vec<(Date, Tally)>, RecordError>;

    /// Hands over each row of those days, always in the same order: observations and changes by target and time,
    /// `field_changes` in the order of their changes, and definitions in the order in which they arrived, which keeps
    /// like beside like.
    fn read(
        &self,
        table: &Table,
        days: RangeInclusive<Date>,
        each: &mut dyn FnMut(&[Cell<'_>]) -> Result<(), RecordError>,
    ) -> Result<(), RecordError>;
}
