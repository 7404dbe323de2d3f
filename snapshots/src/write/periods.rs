//! Cutting a table into parts.
//!
//! The cuts follow from the record alone, so the same store always gives the same files. They follow the calendar, so
//! a late row disturbs only its own period. A night writes its own day; when a month ends its days are joined once,
//! which makes them several times smaller, since ids repeat from day to day.

use jiff::civil::Date;
use tooltrail_records::{Tally, UNDATED};

/// A period with up to this much, uncompressed, is cheaper to write again each night than to keep in pieces.
const SMALL_BYTES: i64 = 2 << 20;
/// The most that is joined into a year that has ended.
const YEAR_BYTES: i64 = 32 << 20;
/// The most that is joined into a month that has ended.
const MONTH_BYTES: i64 = 512 << 20;

/// The days that make one part.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Period {
    /// `all`, `undated`, or a year, month or day.
    pub(super) name: String,
    pub(super) first_day: Date,
    pub(super) last_day: Date,
    pub(super) tally: Tally,
}

type Days = [(Date, Tally)];

impl Period {
    fn of(name: String, days: &Days) -> Self {
        let mut tally = Tally::default();
        days.iter().for_each(|(_, day)| tally += *day);
        let [first_day, last_day] = [days.first(), days.last()].map(|day| day.map_or(UNDATED, |(date, _)| *date));
        Self { name, first_day, last_day, tally }
    }
}

/// The periods of a table with rows on `days`, where `today` is the day of the record's newest observation.
pub(super) fn cut(days: &Days, today: Date) -> Vec<Period> {
    let all = Period::of("all".into(), days);
    if all.tally.bytes <= SMALL_BYTES || (all.first_day, all.last_day) == (UNDATED, UNDATED) {
        return vec![all];
    }
    let named = |days: &Days, format| match days {
        [(UNDATED, _)] => Period::of("undated".into(), days),
        // A name may not start with the sign of a year before 0.
        _ => Period::of(days[0].0.strftime(format).to_string().trim_start_matches('-').to_owned(), days),
    };
    let fits = |period: &Period, ended: bool, limit| period.tally.bytes <= if ended { limit } else { SMALL_BYTES };
    let mut periods = Vec::new();
    for days in days.chunk_by(|one, next| one.0.year() == next.0.year()) {
        let year = named(days, "%Y");
        if fits(&year, year.last_day.last_of_year() < today, YEAR_BYTES) {
            periods.push(year);
            continue;
        }
        for days in days.chunk_by(|one, next| one.0.month() == next.0.month()) {
            let month = named(days, "%Y-%m");
            if fits(&month, month.last_day.last_of_month() < today, MONTH_BYTES) {
                periods.push(month);
            } else {
                periods.extend(days.chunks(1).map(|day| named(day, "%Y-%m-%d")));
            }
        }
    }
    periods
}
