//! What a snapshot says of itself.

use std::{collections::BTreeMap, fmt::Display, ops::RangeInclusive};

use jiff::{Timestamp, civil::Date};
use serde::{Deserialize, Serialize};
use tooltrail_definitions::Id;
use tooltrail_records::{Dataset, Run, Table, tables};

use crate::{Edition, Error, Result, sums::is_plain_path};

/// The layout that this version reads and writes. It rises whenever a table or column comes, goes or changes.
pub const FORMAT_VERSION: u32 = 1;

/// The file that makes a folder a snapshot.
pub const MANIFEST: &str = "manifest.json";

/// The contents of `manifest.json`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    /// See [`FORMAT_VERSION`].
    pub format: u32,
    /// Its date, with `.2` for the second of that date, and so on.
    pub name: String,
    /// The date in its name.
    pub date: Date,
    /// When it was written.
    pub created_at: Timestamp,
    /// The version of tooltrail that wrote it.
    pub tooltrail_version: String,
    /// The version of the rules that gave its changes and labels.
    pub rules_version: u32,
    /// Whether it has servers' text.
    pub edition: Edition,
    /// Who publishes it.
    pub publisher: Option<String>,
    /// The licence of the publisher's own work in it.
    pub license: Option<String>,
    /// The minisign key that signed it.
    pub public_key: String,
    /// The snapshot before it.
    pub previous: Option<Link>,
    /// How many targets each source has.
    pub sources: BTreeMap<String, u64>,
    /// The newest run of each job, with what it covered.
    pub runs: Vec<Run>,
    /// The datasets that were imported, with the credit that they are due.
    pub datasets: Vec<Dataset>,
    /// Each table's files, oldest period first.
    pub tables: BTreeMap<String, Vec<Part>>,
}

/// Names one snapshot beyond doubt.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    /// Its name.
    pub name: String,
    /// The SHA-256 of its `manifest.json`.
    pub sha256: Id<32>,
}

/// One Parquet file, with all of a table's rows for some days.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    /// `TABLE/PERIOD-HASH.parquet`.
    pub path: String,
    /// How many rows it has.
    pub rows: u64,
    /// Its size.
    pub bytes: u64,
    /// The SHA-256 of the file.
    pub sha256: Id<32>,
    /// The first day that has a row.
    pub first_day: Date,
    /// The last day that has a row.
    pub last_day: Date,
    /// Tells the next publish that the rows are the same without its reading them.
    pub fingerprint: Id<16>,
}

impl Part {
    /// The days that it covers.
    pub fn days(&self) -> RangeInclusive<Date> {
        self.first_day..=self.last_day
    }

    /// Whether it may have rows of some of these days.
    pub fn overlaps(&self, days: &RangeInclusive<Date>) -> bool {
        self.first_day <= *days.end() && *days.start() <= self.last_day
    }

    /// The parts of all snapshots may share one pool, so a name must fix the content.
    pub(crate) fn path_of(table: &Table, period: &str, sha256: Id<32>) -> String {
        format!("{}/{period}-{sha256:.16}.parquet", table.name)
    }
}

impl Manifest {
    /// Reads a manifest that anyone may have written. Every name and path in the result is safe to join to a folder.
    pub(crate) fn parse(bytes: &[u8], file: impl Display) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let invalid = |why: &dyn Display| Error::damaged(&file, format!("is not a tooltrail manifest: {why}"));
        match serde_json::from_slice(bytes).map_err(|error| invalid(&error))? {
            Versioned { format } if format > FORMAT_VERSION => return Err(Error::Newer(format)),
            Versioned { .. } => {}
        }
        let manifest: Self = serde_json::from_slice(bytes).map_err(|error| invalid(&error))?;
        manifest.fault().map_or(Ok(manifest), |fault| Err(invalid(&fault)))
    }

    fn fault(&self) -> Option<String> {
        if date_of(&self.name) != Some(self.date) {
            return Some(format!("`{}` is not a name for the date {}", self.name, self.date));
        }
        if let Some(table) = tables().iter().find(|table| self.parts(table.name).is_empty()) {
            return Some(format!("the table `{}` has no file", table.name));
        }
        self.tables.iter().find_map(|(table, parts)| {
            if tables().iter().all(|known| known.name != table) {
                return Some(format!("format {} has no table `{table}`", self.format));
            }
            let is_its_own = |part: &&Part| {
                is_plain_path(&part.path)
                    && part.path.rsplit_once('/').is_some_and(|(folder, _)| folder == table)
                    && part.path.ends_with(".parquet")
            };
            if let Some(part) = parts.iter().find(|part| !is_its_own(part)) {
                return Some(format!("`{}` is not a Parquet file in the folder `{table}`", part.path));
            }
            let in_order = parts.iter().all(|part| part.first_day <= part.last_day)
                && parts.windows(2).all(|pair| pair[0].last_day < pair[1].first_day);
            (!in_order).then(|| format!("the parts of `{table}` overlap"))
        })
    }

    /// A table's files, oldest period first.
    pub fn parts(&self, table: &str) -> &[Part] {
        self.tables.get(table).map_or(&[], Vec::as_slice)
    }

    /// Every table's files.
    pub(crate) fn all_parts(&self) -> impl Iterator<Item = &Part> {
        self.tables.values().flatten()
    }

    /// How many rows a table has.
    pub fn rows(&self, table: &str) -> u64 {
        self.parts(table).iter().fold(0, |rows, part| rows.saturating_add(part.rows))
    }

    /// The size of all its tables.
    pub fn bytes(&self) -> u64 {
        self.all_parts().fold(0, |bytes, part| bytes.saturating_add(part.bytes))
    }
}

/// The date in a snapshot's name, if it is one.
pub(crate) fn date_of(name: &str) -> Option<Date> {
    let (date, number) = name.split_once('.').map_or((name, None), |(date, number)| (date, Some(number)));
    let is_number = |text: &str| (1..=6).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit());
    let parsed: Date = date.parse().ok()?;
    (parsed.year() >= 0 && parsed.to_string() == date && number.is_none_or(is_number)).then_some(parsed)
}

/// The name of the next snapshot of `date`. It follows all that are `taken`, so that a pruned name does not come back.
pub(crate) fn next_name<'a>(date: Date, taken: impl IntoIterator<Item = &'a String>) -> String {
    let number = |name: &String| name.split_once('.').and_then(|(_, number)| number.parse().ok()).unwrap_or(1_u32);
    match taken.into_iter().filter(|name| date_of(name) == Some(date)).map(number).max() {
        Some(last) => format!("{date}.{}", last + 1),
        None => date.to_string(),
    }
}

/// A value as the text of a published file.
pub(crate) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("every key is a string") + "\n"
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_next_name_is_new_and_has_its_date(taken in prop::collection::vec(r"2026-09-0[12](\.[0-9/a.]{0,4})?", 0..6)) {
            let date = Date::constant(2026, 9, 1);
            let name = next_name(date, &taken);
            prop_assert!(!taken.contains(&name));
            prop_assert_eq!(date_of(&name), Some(date));
            prop_assert!(taken.iter().all(|name| date_of(name).is_none() || is_plain_path(name)));
        }
    }
}
