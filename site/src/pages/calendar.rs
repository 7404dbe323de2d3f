//! The days that have changes.

use askama::Template;
use itertools::Itertools;
use jiff::{ToSpan, civil::Date};

use crate::{
    catalog::Item,
    file::{Head, Page},
    filters,
};

#[derive(Template, Hash)]
#[template(path = "calendar.html")]
pub struct Calendar {
    /// The latest year first, and its months in order.
    years: Vec<(i16, Vec<Month>)>,
}

#[derive(Hash)]
struct Month {
    first: Date,
    with_changes: Vec<Date>,
}

impl Month {
    fn days(&self) -> Vec<(Date, bool)> {
        let days = self.first.series(1.day()).take_while(|day| day.month() == self.first.month());
        days.map(|day| (day, self.with_changes.contains(&day))).collect()
    }
}

impl Calendar {
    pub fn new(newest_first: &[Item<'_>]) -> Self {
        let days = newest_first.iter().map(|item| item.change.changed_on).dedup().collect_vec();
        let year = |days: &[Date]| {
            let months = days.chunk_by(|one, next| one.month() == next.month()).rev();
            let month = |days: &[Date]| Month { first: days[0].first_of_month(), with_changes: days.to_vec() };
            (days[0].year(), months.map(month).collect())
        };
        Self { years: days.chunk_by(|one, next| one.year() == next.year()).map(year).collect() }
    }
}

impl Page for Calendar {
    fn location(&self) -> String {
        "days/index.html".to_owned()
    }

    fn head(&self) -> Head {
        Head::new("Changes", "Changes by day", "A calendar of every change to the tool definitions of MCP servers.")
    }
}
