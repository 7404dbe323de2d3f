//! What a figure is about.

use std::fmt;

use itertools::Itertools;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use tooltrail_definitions::visible_line;
use tooltrail_records::{Kind, OWN_SOURCE};
use tooltrail_snapshots::Snapshot;

use crate::{Error, Figure, Result, text};

/// The part of a snapshot that a figure counts. The default is all of it, with each source in rows of its own.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scope {
    /// Only this source.
    pub source: Option<String>,
    /// Only servers of this kind.
    pub kind: Option<Kind>,
    /// From this UTC date on.
    pub from: Option<Date>,
    /// Up to and including this UTC date.
    pub to: Option<Date>,
    /// Only changes with the label `core`.
    pub core: bool,
    /// Not these operators.
    pub without: Vec<String>,
    /// How many rows a ranking has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub top: Option<u32>,
}

#[derive(Deserialize)]
struct Operator {
    operator: String,
}

impl Scope {
    /// The same, with one source that the snapshot has: the one that is named, else our own readings, else the only one.
    pub fn resolve(self, snapshot: &Snapshot) -> Result<Self> {
        let known = Vec::from_iter(snapshot.manifest().sources.keys().cloned());
        let find = |wanted: &str| {
            let in_any_case = || known.iter().filter(|source| source.eq_ignore_ascii_case(wanted)).exactly_one().ok();
            known.iter().find(|source| *source == wanted).or_else(in_any_case).cloned()
        };
        let source = match (self.source, known.as_slice()) {
            (Some(own), []) if own == OWN_SOURCE => own,
            (Some(wanted), _) => find(wanted.trim()).ok_or(Error::UnknownSource { wanted, known })?,
            (None, []) => OWN_SOURCE.to_owned(),
            (None, [only]) => only.clone(),
            (None, _) => find(OWN_SOURCE).ok_or(Error::SeveralSources(known))?,
        };
        Ok(Self { source: Some(source), ..self })
    }

    /// The operators that it leaves out but that no target has, which are likely to be misspelt.
    pub async fn unknown_operators(&self, snapshot: &Snapshot) -> Result<Vec<&String>> {
        let Some(listed) = self.literal("without") else { return Ok(Vec::new()) };
        let sql = format!("SELECT DISTINCT operator FROM targets WHERE operator IN ({listed})");
        let known: Vec<Operator> = snapshot.query(&sql, &[]).await?;
        Ok(self.without.iter().filter(|name| known.iter().all(|row| row.operator != **name)).collect())
    }

    /// The same, less the `count` operators that have the most changes in it.
    pub async fn without_largest(mut self, snapshot: &Snapshot, count: u32) -> Result<Self> {
        let largest = Figure::compute(snapshot, "by_operator", &Self { top: Some(count), ..self.clone() }).await?;
        self.without.extend(largest.typed::<Operator>()?.into_iter().map(|row| row.operator));
        Ok(self)
    }

    /// The SQL for one of a query's slots, if this scope sets it.
    pub(crate) fn literal(&self, slot: &str) -> Option<String> {
        match slot {
            "source" => self.source.as_ref().map(quoted),
            "kind" => self.kind.map(quoted),
            "from" => self.from.map(quoted),
            "to" => self.to.map(quoted),
            "core" => self.core.then(|| "true".to_owned()),
            "without" => (!self.without.is_empty()).then(|| self.without.iter().map(quoted).join(", ")),
            "top" => self.top.map(|top| top.to_string()),
            _ => None,
        }
    }
}

fn quoted(value: impl ToString) -> String {
    format!("'{}'", value.to_string().replace('\'', "''"))
}

impl fmt::Display for Scope {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            Some(self.source.as_ref().map_or("every source".to_owned(), |source| format!("source {source}"))),
            self.kind.map(|kind| format!("{kind} servers")),
            self.from.map(|from| format!("from {from}")),
            self.to.map(|to| format!("to {to}")),
            self.core.then(|| "core changes".to_owned()),
            (!self.without.is_empty()).then(|| format!("without {}", text::list(&self.without))),
        ];
        formatter.write_str(&visible_line(&parts.into_iter().flatten().join(", ")))
    }
}
