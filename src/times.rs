//! Times as people write them.

use std::time::Duration;

use jiff::{
    Span, SpanRelativeTo, Timestamp,
    civil::{Date, Time},
    fmt::{rfc2822, strtime, temporal::Pieces},
    tz::Offset,
};

/// Dates that can be read only one way: the year is first, or the month has a name.
const DATES: [&str; 10] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d %B %Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%B %d, %Y",
    "%b %d, %Y",
    "%B %d %Y",
    "%b %d %Y",
];
const CLOCKS: [&str; 6] = ["", " %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p", "T%H:%M:%S%.f"];
const ZONES: [&str; 5] = ["", "Z", "%:z", " %:z", " %z"];

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidTime {
    #[error("`{0}` could have the day or the month first; write it like 2026-09-29T03:00:00Z")]
    Ambiguous(String),
    #[error("`{0}` is not a time; write it like 2026-09-29T03:00:00Z")]
    Unknown(String),
    #[error("`{0}` is not a length of time; give a unit, like 90s, 45m, 6h or 2d")]
    Length(String),
}

/// A time without a zone is UTC, and a date alone is its midnight.
pub fn parse_time(text: &str) -> Result<Timestamp, InvalidTime> {
    let text = text.trim();
    let zoneless =
        ["UTC", "GMT", "utc", "gmt"].iter().find_map(|zone| text.strip_suffix(zone)).unwrap_or(text).trim_end();
    let time = iso_8601(zoneless)
        .or_else(|| rfc2822::DateTimeParser::new().parse_timestamp(text).ok())
        .or_else(|| since_1970(text))
        .or_else(|| written_out(zoneless));
    // A year such as 29 comes from a two-digit year or a day that was taken for one.
    time.filter(|time| *time >= Timestamp::UNIX_EPOCH).ok_or_else(|| {
        let shown = text.chars().take(60).collect();
        let numbers: Vec<_> = text.split(['/', '.', '-', ' ']).take(3).map(str::parse::<u16>).collect();
        match numbers[..] {
            [Ok(..=31), Ok(..=31), Ok(_)] => InvalidTime::Ambiguous(shown),
            _ => InvalidTime::Unknown(shown),
        }
    })
}

/// The UTC date of a time.
pub fn parse_date(text: &str) -> Result<Date, InvalidTime> {
    parse_time(text).map(tooltrail_records::utc_date)
}

/// A length of time such as `90s`, `45 min`, `1h30m` or `2d`.
pub fn parse_duration(text: &str) -> Result<Duration, InvalidTime> {
    let length = text
        .trim()
        .to_lowercase()
        .parse::<Span>()
        .and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    length.ok().and_then(|length| length.try_into().ok()).ok_or_else(|| InvalidTime::Length(text.to_owned()))
}

fn iso_8601(text: &str) -> Option<Timestamp> {
    let pieces = Pieces::parse(text).ok()?;
    let offset = pieces.to_numeric_offset().or(pieces.time_zone_annotation().is_none().then_some(Offset::UTC))?;
    offset.to_timestamp(pieces.date().to_datetime(pieces.time().unwrap_or(Time::midnight()))).ok()
}

/// Seconds or milliseconds, which differ by three digits for any time from 2001 to 2286.
fn since_1970(text: &str) -> Option<Timestamp> {
    let unit = match text.split('.').next()?.len() {
        10 => "s",
        13 => "ms",
        _ => return None,
    };
    text.parse::<f64>().ok()?;
    Timestamp::from_duration(format!("{text}{unit}").parse().ok()?).ok()
}

fn written_out(text: &str) -> Option<Timestamp> {
    let parsed = itertools::iproduct!(DATES, CLOCKS, ZONES)
        .find_map(|(date, clock, zone)| strtime::parse([date, clock, zone].concat(), text).ok())?;
    parsed.offset().unwrap_or(Offset::UTC).to_timestamp(parsed.to_datetime().ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_time_agree() {
        for text in [
            "2026-09-29T15:04:00Z",
            "2026-09-29t15:04:00z",
            "2026-09-29 15:04",
            " 2026-09-29T15:04:00.000 ",
            "2026-09-29 15:04:00 UTC",
            "2026-09-29T17:04:00+02:00",
            "2026-09-29 17:04:00 +0200",
            "20260929T150400Z",
            "2026/9/29 15:04",
            "29 Sep 2026 15:04:00",
            "September 29, 2026 3:04 PM",
            "Tue, 29 Sep 2026 15:04:00 GMT",
            "1790694240",
            "1790694240.0",
            "1790694240000",
        ] {
            assert_eq!(parse_time(text).map(|time| time.to_string()).as_deref(), Ok("2026-09-29T15:04:00Z"), "{text}");
        }
    }

    #[test]
    fn a_date_is_its_midnight() {
        assert_eq!(parse_time("29-Sep-2026").unwrap().to_string(), "2026-09-29T00:00:00Z");
    }

    #[test]
    fn doubtful_times_are_refused() {
        for text in ["01/02/2026", "1.2.2026 10:00", "01-02-26", "26/09/29"] {
            assert_eq!(parse_time(text), Err(InvalidTime::Ambiguous(text.into())));
        }
        for text in ["", "yesterday", "2026-02-30", "45564", "2026-09-29T10:00[Europe/Paris]"] {
            assert_eq!(parse_time(text), Err(InvalidTime::Unknown(text.into())));
        }
    }
}
