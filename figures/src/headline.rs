//! The figures that come first.

use std::fmt;

use indicatif::HumanCount;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use tooltrail_snapshots::Snapshot;

use crate::{Figure, Query, Result, Scope, text};

/// One source's row of `queries/headline.sql`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Headline {
    /// Who made the readings.
    pub source: String,
    /// Servers that the source knows of, readable or not.
    pub servers: u64,
    /// Complete readings that differ from the complete one before.
    pub changes: u64,
    /// Servers with a change.
    pub servers_changed: u64,
    /// Operators of those servers.
    pub operators_changed: u64,
    /// Changes in which nothing but numbers differs.
    pub numbers_only: u64,
    /// Of all changes, if there are any.
    pub numbers_only_share: Option<f64>,
    /// Changes in which a tool's description gained directive words.
    pub directive_increases: u64,
    /// Servers with such a change.
    pub directive_servers: u64,
    /// The day of the first change.
    pub first_day: Option<Date>,
    /// The day of the last change.
    pub last_day: Option<Date>,
}

impl Headline {
    /// The figures of the scope's source, or else of the one that [`Scope::resolve`] picks.
    pub async fn of(snapshot: &Snapshot, scope: &Scope) -> Result<Self> {
        let scope = scope.clone().resolve(snapshot)?;
        let row = Figure::compute(snapshot, "headline", &scope).await?.typed()?.pop();
        Ok(row.unwrap_or_else(|| Self { source: scope.source.unwrap_or_default(), ..Self::default() }))
    }
}

impl fmt::Display for Headline {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let days = self.first_day.zip(self.last_day);
        let days =
            days.map(|(first, last)| if first == last { format!("on {last}") } else { format!("{first} to {last}") });
        let known = format!("of {} known", HumanCount(self.servers));
        let share = self.numbers_only_share.map(text::percent);
        let rows = [
            ("Changes", self.changes, days),
            ("Servers that changed", self.servers_changed, Some(known)),
            ("Operators of those", self.operators_changed, None),
            ("Only numbers changed", self.numbers_only, share.map(|share| format!("{share} of all changes"))),
            (
                "More directive words",
                self.directive_increases,
                (self.directive_servers > 0)
                    .then(|| format!("on {} of the servers", HumanCount(self.directive_servers))),
            ),
        ];
        let rows =
            rows.map(|(name, count, more)| vec![name.into(), HumanCount(count).to_string(), more.unwrap_or_default()]);
        writeln!(formatter, "{}", text::table(Vec::new(), rows, |index| index == 1))
    }
}

/// The files that a snapshot ships beside its tables, each as its path and content: every query, and `figures.json` with
/// each source's headline figures. The same tables always give the same files.
pub async fn published(snapshot: &Snapshot) -> Result<Vec<(String, String)>> {
    #[derive(Serialize)]
    struct Figures {
        query: String,
        rows: Figure,
    }
    let rows = Figure::compute(snapshot, "headline", &Scope::default()).await?;
    let figures = serde_json::to_string_pretty(&Figures { query: rows.query.path(), rows })? + "\n";
    let queries = Query::all().iter().map(|query| (query.path(), query.text.to_owned()));
    Ok(queries.chain([("figures.json".to_owned(), figures)]).collect())
}
