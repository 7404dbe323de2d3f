//! Stacked bars over time, as SVG that needs neither a script nor an inline style.

use std::collections::BTreeMap;

use askama::Template;
use jiff::{Span, ToSpan, civil::Date};

use crate::{filters, wording};

/// Pixels from the top to the highest grid line, and to the axis.
const CEILING: f64 = 8.0;
const FLOOR: f64 = 190.0;

const MOST_BARS: i32 = 130;
/// Per cent of the chart's width.
const WIDEST_BAR: f64 = 5.5;
const MOST_TICKS: usize = 8;
const GRID_STEPS: u64 = 5;

pub struct Series {
    pub name: &'static str,
    /// The class that colours it.
    pub tone: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Period {
    Day,
    Week,
    Month,
    Year,
}

impl Period {
    /// The shortest of which these days make few enough.
    fn fitting(first: Date, last: Date) -> Self {
        let days = (last - first).get_days();
        let lengths = [(Self::Day, 1), (Self::Week, 7), (Self::Month, 30)];
        lengths.into_iter().find(|(_, length)| days / length < MOST_BARS).map_or(Self::Year, |(period, _)| period)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Day => "day",
            Self::Week => "week",
            Self::Month => "month",
            Self::Year => "year",
        }
    }

    fn length(self) -> Span {
        match self {
            Self::Day => 1.day(),
            Self::Week => 1.week(),
            Self::Month => 1.month(),
            Self::Year => 1.year(),
        }
    }

    fn start(self, date: Date) -> Date {
        match self {
            Self::Day => date,
            Self::Week => date.saturating_sub(date.weekday().to_monday_zero_offset().days()),
            Self::Month => date.first_of_month(),
            Self::Year => date.first_of_year(),
        }
    }

    /// How to write the start of one: in full, and on the axis.
    fn formats(self) -> [&'static str; 2] {
        match self {
            Self::Day => ["%-d %b %Y", "%-d %b"],
            Self::Week => ["Week of %-d %b %Y", "%b %Y"],
            Self::Month => ["%B %Y", "%b %Y"],
            Self::Year => ["%Y", "%Y"],
        }
    }
}

struct Bar {
    name: String,
    /// Per cent of the width.
    left: f64,
    values: Vec<u64>,
}

#[derive(Template)]
#[template(path = "chart.html")]
pub struct Chart<'a> {
    name: &'a str,
    series: &'a [Series],
    sql: &'a str,
    period: Period,
    bars: Vec<Bar>,
    /// Per cent of the width that each bar has to itself, and that it fills.
    slot: f64,
    width: f64,
    pixels_a_unit: f64,
    grid: Vec<(f64, String)>,
    ticks: Vec<(f64, String)>,
}

impl<'a> Chart<'a> {
    /// `days` has a value of each series for some days, which are added up by period. `None` if it is empty.
    pub fn new(name: &'a str, series: &'a [Series], sql: &'a str, days: &[(Date, Vec<u64>)]) -> Option<Self> {
        let dates = days.iter().map(|(date, _)| *date);
        let (first, last) = (dates.clone().min()?, dates.max()?);
        let period = Period::fitting(first, last);
        let starts = period.start(first).series(period.length()).take_while(|start| *start <= last);
        let mut sums: BTreeMap<_, _> = starts.map(|start| (start, vec![0; series.len()])).collect();
        for (date, values) in days {
            sums.get_mut(&period.start(*date))?.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
        }

        let highest = sums.values().map(|values| values.iter().sum::<u64>()).max()?.max(1);
        let step = round_step(highest.div_ceil(GRID_STEPS));
        let steps = highest.div_ceil(step);
        let pixels_a_unit = (FLOOR - CEILING) / (steps * step) as f64;
        let grid = (0..=steps).map(|line| (FLOOR - (line * step) as f64 * pixels_a_unit, abbreviated(line * step)));

        let slot = 100.0 / sums.len() as f64;
        let [in_full, on_axis] = period.formats();
        let apart = sums.len().div_ceil(MOST_TICKS);
        let ticks = sums.keys().enumerate().step_by(apart);
        let ticks = ticks.map(|(place, start)| ((place as f64 + 0.5) * slot, start.strftime(on_axis).to_string()));
        Some(Self {
            grid: grid.collect(),
            ticks: ticks.collect(),
            bars: Vec::from_iter(sums.into_iter().enumerate().map(|(place, (start, values))| Bar {
                name: start.strftime(in_full).to_string(),
                left: place as f64 * slot,
                values,
            })),
            width: WIDEST_BAR.min(slot * 0.76),
            name,
            series,
            sql,
            period,
            slot,
            pixels_a_unit,
        })
    }

    /// The class, top and height of each of a bar's parts, from the axis up.
    fn stack(&self, bar: &Bar) -> Vec<(&'static str, f64, f64)> {
        let mut top = FLOOR;
        let parts = self.series.iter().zip(&bar.values).filter(|(_, value)| **value > 0);
        Vec::from_iter(parts.map(|(series, value)| {
            let height = *value as f64 * self.pixels_a_unit;
            top -= height;
            (series.tone, top, height)
        }))
    }

    fn reading(&self, bar: &Bar) -> String {
        let parts = self.series.iter().zip(&bar.values);
        Vec::from_iter(parts.map(|(series, value)| format!("{} {}", wording::count(value), series.name))).join(", ")
    }
}

/// The least of 1, 2, 5, 10, 20 and so on that is at least `least`.
fn round_step(least: u64) -> u64 {
    let power = 10u64.pow(least.ilog10());
    [1, 2, 5].into_iter().map(|digit| digit * power).find(|step| *step >= least).unwrap_or(10 * power)
}

/// A round number in the few characters that an axis has room for.
fn abbreviated(value: u64) -> String {
    match value {
        ..10_000 => wording::count(value),
        10_000..1_000_000 => format!("{}k", value as f64 / 1e3),
        _ => format!("{}M", value as f64 / 1e6),
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    const SERIES: [Series; 2] = [Series { name: "read", tone: "main" }, Series { name: "failed", tone: "alert" }];

    #[test]
    fn a_day_without_a_row_keeps_its_place() {
        let days = [(date(2026, 9, 29), vec![3, 4]), (date(2026, 10, 1), vec![1, 0])];
        let chart = Chart::new("", &SERIES, "", &days).unwrap();
        let readings: Vec<_> = chart.bars.iter().map(|bar| format!("{}: {}", bar.name, chart.reading(bar))).collect();
        assert_eq!(
            readings,
            ["29 Sep 2026: 3 read, 4 failed", "30 Sep 2026: 0 read, 0 failed", "1 Oct 2026: 1 read, 0 failed"]
        );
        assert_eq!(Vec::from_iter(chart.grid.iter().map(|(_, value)| value)), ["0", "2", "4", "6", "8"]);
        assert_eq!(chart.stack(&chart.bars[0]), [("main", 121.75, 68.25), ("alert", 30.75, 91.0)]);
    }

    #[test]
    fn a_long_history_has_few_bars_and_the_same_total() {
        for (length, period) in [(130, Period::Day), (365, Period::Week), (3000, Period::Month), (20_000, Period::Year)]
        {
            let days: Vec<_> = date(2026, 1, 1).series(1.day()).take(length).map(|day| (day, vec![2, 1])).collect();
            let chart = Chart::new("", &SERIES, "", &days).unwrap();
            assert_eq!(chart.period, period);
            assert_eq!(chart.bars.iter().flat_map(|bar| &bar.values).sum::<u64>(), 3 * length as u64);
        }
    }
}
