//! Cutting a table into parts.
//!
//! The cuts follow from the record alone, so the same store always gives the same files. They follow the calendar, so
//! a late row disturbs only its own period. A night writes its own day. When a month ends its days are joined, which
//! makes them several times smaller, since ids repeat from day to day.

use jiff::civil::Date;
use tooltrail_records::{Tally, UNDATED};

/// While the present month has at most this much, uncompressed, it is one part, which each night writes again.
const TAIL_BYTES: i64 = 512 << 10;
/// Months that have ended are joined, all of them or a year's, while they have at most this much.
const MONTHS_BYTES: i64 = 16 << 20;
/// A month with more than this stays in days.
const MONTH_BYTES: i64 = 512 << 20;
const SMALL_RECORD_BYTES: i64 = 32 << 20;

/// The days that make one part.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Period {
    /// `all` for a table without dates, `undated`, a day, a month, or the first and last of several months.
    pub(super) name: String,
    pub(super) first_day: Date,
    pub(super) last_day: Date,
    pub(super) tally: Tally,
    pub(super) effort: Effort,
}

/// How hard a part is compressed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray)]
pub(crate) enum Effort {
    /// For a large record, in which no small part could save enough to be worth waiting for.
    Quick,
    /// For a small record's present month.
    Careful,
    /// For a small record's ended months, where the slowest compression costs little, and seldom.
    Archive,
}

type Days = [(Date, Tally)];

impl Period {
    fn of(days: &Days, format: &str) -> Self {
        let mut tally = Tally::default();
        days.iter().for_each(|(_, day)| tally += *day);
        let [first_day, last_day] = [days.first(), days.last()].map(|day| day.map_or(UNDATED, |(date, _)| *date));
        // A file's name may not start with the sign of a year before 0.
        let [first, last] = [first_day, last_day].map(|day| day.strftime(format).to_string());
        let name = if first == last { first } else { format!("{first}_{last}") };
        Self {
            name: name.strip_prefix('-').map_or(name.clone(), |name| format!("bc{name}")),
            first_day,
            last_day,
            tally,
            effort: Effort::Quick,
        }
    }

    /// One period for these days, unless they have more than `limit`.
    fn joined(days: &Days, limit: i64) -> Option<Self> {
        Some(Self::of(days, "%Y-%m")).filter(|period| period.tally.bytes <= limit)
    }
}

/// The periods of a table with rows on `days`, where `today` is the day of the record's newest observation so far,
/// and `record_bytes` the size of all its tables.
pub(super) fn cut(days: &Days, today: Date, record_bytes: i64) -> Vec<Period> {
    let mut periods = by_calendar(days, today);
    for period in periods.iter_mut().filter(|_| record_bytes <= SMALL_RECORD_BYTES) {
        let has_ended = period.first_day != UNDATED && period.last_day < today.first_of_month();
        period.effort = if has_ended { Effort::Archive } else { Effort::Careful };
    }
    periods
}

fn by_calendar(days: &Days, today: Date) -> Vec<Period> {
    let (undated, dated) = match days {
        [] | [(UNDATED, _)] => return vec![Period::of(days, "all")],
        [(UNDATED, _), dated @ ..] => (Some(Period::of(&days[..1], "undated")), dated),
        _ => (None, days),
    };
    let (ended, present) = dated.split_at(dated.partition_point(|(day, _)| *day < today.first_of_month()));
    let mut periods = Vec::from_iter(undated);
    match Period::joined(ended, MONTHS_BYTES) {
        Some(all) if !ended.is_empty() => periods.push(all),
        _ => {
            for year in ended.chunk_by(|one, next| one.0.year() == next.0.year()) {
                periods.extend(
                    Period::joined(year, MONTHS_BYTES).map_or_else(|| months(year, MONTH_BYTES), |year| vec![year]),
                );
            }
        }
    }
    periods.extend(months(present, TAIL_BYTES));
    periods
}

/// A period for each month, or for each day of one that has more than `limit`.
fn months(days: &Days, limit: i64) -> Vec<Period> {
    let of_month = |month: &Days| match Period::joined(month, limit) {
        Some(whole) => vec![whole],
        None => month.chunks(1).map(|day| Period::of(day, "%Y-%m-%d")).collect(),
    };
    days.chunk_by(|one, next| one.0.first_of_month() == next.0.first_of_month()).flat_map(of_month).collect()
}

#[cfg(test)]
mod tests {
    use jiff::{ToSpan, civil::date};
    use proptest::prelude::*;

    use super::*;
    use crate::sums::is_plain_path;

    fn nightly(first: Date, nights: usize, bytes: i64) -> Vec<(Date, Tally)> {
        first.series(1.day()).take(nights).map(|day| (day, Tally { rows: 1, bytes, fingerprint: 1 })).collect()
    }

    fn names(days: &Days) -> Vec<String> {
        by_calendar(days, days.last().map_or(UNDATED, |(day, _)| *day)).into_iter().map(|period| period.name).collect()
    }

    #[test]
    fn a_large_table_has_ended_months_and_a_tail_of_days() {
        let days = nightly(date(2026, 11, 1), 63, 5 << 20);
        assert_eq!(names(&days), ["2026-11", "2026-12", "2027-01-01", "2027-01-02"]);
    }

    #[test]
    fn a_small_table_has_its_past_and_its_present_month() {
        assert_eq!(names(&nightly(date(2026, 11, 1), 63, 1000)), ["2026-11_2026-12", "2027-01"]);
        assert_eq!(names(&[]), ["all"]);
        assert_eq!(names(&[nightly(UNDATED, 1, 9), nightly(date(2027, 1, 1), 2, 9)].concat()), ["undated", "2027-01"]);
    }

    #[test]
    fn only_a_small_record_is_worth_slow_compression() {
        let days = nightly(date(2026, 11, 1), 63, 1000);
        let efforts = |bytes| Vec::from_iter(cut(&days, date(2027, 1, 2), bytes).iter().map(|period| period.effort));
        assert_eq!(efforts(1 << 20), [Effort::Archive, Effort::Careful]);
        assert_eq!(efforts(1 << 30), [Effort::Quick; 2]);
    }

    #[test]
    fn over_a_year_a_row_is_written_about_twice() {
        let (days, mut written) = (nightly(date(2026, 1, 1), 365, 5 << 20), 0);
        for night in 1..=days.len() {
            let before = by_calendar(&days[..night - 1], days[night.saturating_sub(2)].0);
            let new =
                by_calendar(&days[..night], days[night - 1].0).into_iter().filter(|period| !before.contains(period));
            written += new.map(|period| period.tally.rows).sum::<i64>();
        }
        assert_eq!(written, 365 + 334);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_day_is_in_one_period(
            sizes in prop::collection::btree_map(prop_oneof![-900_000..900_000, -40..400_i32], 1..300_i64 << 20, 1..60),
            today in -40..400_i32,
        ) {
            let day = |number: i32| UNDATED + number.days();
            let days = Vec::from_iter(sizes.into_iter().map(|(number, bytes)| (day(number), Tally { rows: 1, bytes, fingerprint: 1 })));
            let periods = by_calendar(&days, day(today));
            prop_assert_eq!(periods.iter().map(|period| period.tally.rows).sum::<i64>(), days.len() as i64);
            prop_assert!(periods.windows(2).all(|pair| pair[0].last_day < pair[1].first_day && pair[0].name != pair[1].name));
            prop_assert!(periods.iter().all(|period| is_plain_path(&period.name)));
        }
    }
}
