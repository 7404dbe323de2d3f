//! Each source's published figures, ready for a page.

use std::cmp::Reverse;

use askama::Template;
use futures::future::try_join_all;
use itertools::Itertools;
use jiff::civil::Date;
use serde::Deserialize;
use tooltrail_definitions::Label;
use tooltrail_figures::{Figure, Headline, Scope, show};
use tooltrail_records::OWN_SOURCE;
use tooltrail_snapshots::Snapshot;

use crate::{
    Result,
    chart::{Chart, Series},
    filters,
    wording::{Share, count, counted, day, plural},
};

/// The queries that are shown as they come.
const TABLES: [&str; 2] = ["by_operator", "without_largest"];

const SERIES: [Series; 3] = [
    Series { name: "directive increase", tone: "alert" },
    Series { name: "other", tone: "main" },
    Series { name: "numbers only", tone: "minor" },
];

#[derive(Hash)]
pub struct Counted {
    pub source: String,
    pub numbers: [Number; 4],
    pub numbers_sql: String,
    /// As HTML. `None` if nothing has changed.
    pub chart: Option<String>,
    /// Every label's share of the changes.
    pub labels: Vec<(Label, Share)>,
    pub labels_sql: String,
    /// As HTML.
    pub tables: Vec<String>,
}

#[derive(Hash)]
pub struct Number {
    pub value: String,
    pub name: String,
    pub base: String,
}

#[derive(Deserialize)]
struct Day {
    day: Date,
    changes: u64,
    numbers_only: u64,
    directive_increases: u64,
}

#[derive(Deserialize)]
struct Labelled {
    label: Label,
    changes: u64,
}

impl Counted {
    /// One for each source, and at least one. Our own readings come first, and then the source with the most servers.
    pub async fn all(snapshot: &Snapshot) -> Result<Vec<Self>> {
        let sources = snapshot.manifest().sources.iter();
        let sources = sources.sorted_by_key(|(source, servers)| (*source != OWN_SOURCE, Reverse(**servers)));
        let mut all = Vec::new();
        for source in sources.map(|(source, _)| source.as_str()).pad_using(1, |_| OWN_SOURCE) {
            all.push(Self::of(snapshot, source).await?);
        }
        Ok(all)
    }

    async fn of(snapshot: &Snapshot, source: &str) -> Result<Self> {
        let scope = Scope { source: Some(source.to_owned()), ..Scope::default() };
        let figure = |name| Figure::compute(snapshot, name, &scope);
        let (headline, by_day, by_label, tables) = futures::try_join!(
            figure("headline"),
            figure("by_day"),
            figure("by_label"),
            try_join_all(TABLES.map(figure))
        )?;

        let totals: Headline = headline.typed()?.pop().unwrap_or_default();
        // The parts add up to the changes, even in the freak case that has both labels: `never1` to `never 2`.
        let stacked = |Day { day, changes, numbers_only, directive_increases }| {
            let rest = changes - directive_increases;
            (day, vec![directive_increases, rest.saturating_sub(numbers_only), numbers_only.min(rest)])
        };
        let days = by_day.typed()?.into_iter().map(stacked).collect_vec();
        let labelled: Vec<Labelled> = by_label.typed()?;
        let share = |label| {
            let part = labelled.iter().find(|row| row.label == label).map_or(0, |row| row.changes);
            (label, Share { part, whole: totals.changes })
        };
        Ok(Self {
            source: source.to_owned(),
            numbers: numbers(&totals),
            numbers_sql: headline.sql,
            chart: Chart::new("Changes", &SERIES, &by_day.sql, &days).map(|chart| chart.render()).transpose()?,
            labels: Label::ALL.iter().copied().map(share).collect(),
            labels_sql: by_label.sql,
            tables: tables.iter().map(|figure| Table { figure }.render()).try_collect()?,
        })
    }
}

fn numbers(totals: &Headline) -> [Number; 4] {
    let number = |value, noun, base| Number { value: count(value), name: plural(value, noun), base };
    let since = totals.first_day.map_or("none yet".to_owned(), |first| format!("since {}", day(first)));
    let on_servers = counted(totals.directive_servers, "server");
    [
        number(totals.servers, "server", format!("{} of them changed", count(totals.servers_changed))),
        number(totals.changes, "change", since),
        number(totals.directive_increases, "directive increase", format!("more words like “never”, on {on_servers}")),
        Number {
            value: Share { part: totals.numbers_only, whole: totals.changes }.to_string(),
            name: "changed only numbers".to_owned(),
            base: format!("{} of the {}", count(totals.numbers_only), counted(totals.changes, "change")),
        },
    ]
}

#[derive(Template)]
#[template(path = "figure.html")]
struct Table<'a> {
    figure: &'a Figure,
}
