//! Published figures beside ours.

use std::{collections::HashMap, fmt};

use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Map, Value};
use tooltrail_definitions::{Side, visible_line, word_diff};
use tooltrail_records::Dataset;
use tooltrail_snapshots::{Manifest, Snapshot};

use crate::{
    Error, Query, Result, Scope, Study,
    claims::{Amount, Claim, Data},
    query, text,
};

type Rows = Vec<Map<String, Value>>;

/// A study, recounted on one source of a snapshot.
#[derive(Debug, Clone, Serialize)]
pub struct Reproduction {
    title: String,
    citation: Option<String>,
    note: Option<String>,
    dataset: String,
    source: String,
    comparable: bool,
    why_not: Option<String>,
    claims: Vec<Recount>,
}

#[derive(Debug, Clone, Serialize)]
struct Recount {
    figure: String,
    published: Amount,
    withdrawn: bool,
    /// Rounded as `published` is.
    ours: Option<Amount>,
    exact: Value,
    /// Only for the study's own dataset.
    difference: Option<String>,
    rule: String,
    query: Option<String>,
    column: Option<String>,
    sql: Option<String>,
}

impl Reproduction {
    /// Recounts `study` on `source`. Without one, it takes the source that holds the study's dataset, else the only one
    /// that holds any dataset, else the one that `stats` would.
    pub async fn of(snapshot: &Snapshot, study: &Study, source: Option<String>) -> Result<Self> {
        let (data, datasets) = (&study.dataset, &snapshot.manifest().datasets);
        let source = source.or_else(|| data.likely_source(snapshot.manifest()).cloned());
        let source = Scope { source, ..Scope::default() }.resolve(snapshot)?.source.unwrap_or_default();
        let why_not = data.unlike(&source, datasets);

        let (mut claims, mut results) = (Vec::new(), HashMap::new());
        for claim in &study.claims {
            let mut recount = claim.recount(snapshot, &source, &mut results).await?;
            recount.difference.take_if(|_| why_not.is_some());
            claims.push(recount);
        }
        let Study { title, citation, note, .. } = study.clone();
        let (dataset, comparable) = (data.name.clone(), why_not.is_none());
        Ok(Self { title, citation, note, dataset, source, comparable, why_not, claims })
    }

    /// The SQL behind its figures, each statement once.
    pub fn sql(&self) -> impl Iterator<Item = &str> {
        self.claims.iter().filter_map(|claim| claim.sql.as_deref()).unique()
    }
}

impl Data {
    fn is_imported(&self) -> bool {
        self.signed_by.is_some() || self.created_at.is_some()
    }

    fn is(&self, dataset: &Dataset) -> bool {
        self.is_imported() && (&self.signed_by, self.created_at) == (&dataset.signed_by, dataset.created_at)
    }

    fn likely_source<'a>(&'a self, Manifest { datasets, sources, .. }: &'a Manifest) -> Option<&'a String> {
        let holding = datasets.iter().filter(|dataset| self.is(dataset)).map(|dataset| &dataset.source);
        let holding = holding.min_by_key(|source| self.unlike(source, datasets).is_some());
        let mut imported = datasets.iter().filter(|_| self.is_imported()).map(|dataset| &dataset.source);
        let named = self.source.as_ref().filter(|source| sources.contains_key(*source));
        holding.or(named).or_else(|| imported.all_equal_value().ok())
    }

    /// Why figures from `source` say nothing about the study's, if they do not.
    fn unlike(&self, source: &str, datasets: &[Dataset]) -> Option<String> {
        let held: Vec<_> = datasets.iter().filter(|dataset| dataset.source == source).collect();
        let why = match held[..] {
            _ if !self.is_imported() && self.source.as_deref() == Some(source) => return None,
            _ if !self.is_imported() => "is not the one that it names",
            [only] if self.is(only) => return None,
            _ if held.iter().any(|dataset| self.is(dataset)) => {
                "holds other datasets too; import that one alone, under a --source of its own"
            }
            [] => "holds no imported dataset; import that one, then publish",
            _ => "holds another dataset",
        };
        Some(format!("The study counted {}, and the source {source} {why}.", self.name))
    }
}

impl Claim {
    /// `results` keeps what each statement gave, since several claims often share one.
    async fn recount(&self, snapshot: &Snapshot, source: &str, results: &mut HashMap<String, Rows>) -> Result<Recount> {
        let failed = |cause: String| Error::Claim { figure: self.figure.clone(), cause };
        let query = self.query.as_deref().and_then(Query::named);
        let scope = Scope { source: Some(source.to_owned()), ..self.scope.clone() };
        let sql = query.map(|query| query.text).or(self.sql.as_deref()).map(|sql| query::fill(sql, &scope));
        let mut exact = Value::Null;
        if let Some(sql) = &sql {
            if !results.contains_key(sql) {
                results.insert(sql.clone(), snapshot.query(sql, &[]).await.map_err(|error| failed(error.to_string()))?);
            }
            exact = self.value_in(&results[sql]).map_err(failed)?;
        }
        let ours = self.published.like(&exact);
        if ours.is_none() && !exact.is_null() {
            return Err(failed(format!("its query gives {exact}, which is nothing like {}", self.published)));
        }
        Ok(Recount {
            figure: self.figure.clone(),
            published: self.published,
            withdrawn: self.withdrawn,
            ours,
            exact,
            difference: ours.map(|ours| ours.difference(self.published)),
            rule: self.rule.clone(),
            query: query.map(Query::path),
            column: self.column.clone(),
            sql,
        })
    }

    fn value_in(&self, rows: &Rows) -> Result<Value, String> {
        fn cell<'a>(row: &'a Map<String, Value>, column: &str) -> Result<&'a Value, String> {
            row.get(column).ok_or_else(|| format!("its query has no column `{column}`"))
        }
        match (&self.column, &self.rebuild, rows.as_slice()) {
            (Some(column), _, [row]) => cell(row, column).cloned(),
            (Some(_), _, [_, _, ..]) => Err(format!("its query gives {} rows, and a figure needs one", rows.len())),
            (_, Some([old, new]), [_, ..]) => {
                let rebuilt = |row| Ok(cell(row, old)?.as_str().zip(cell(row, new)?.as_str()).is_some_and(rebuilds));
                let count = rows.par_iter().map(|row| rebuilt(row).map(u64::from)).sum::<Result<u64, String>>();
                count.map(Value::from)
            }
            _ => Ok(Value::Null),
        }
    }
}

fn rebuilds((old, new): (&str, &str)) -> bool {
    let spans = word_diff(old, new);
    let without = |side| spans.iter().filter(|span| span.0 != side).map(|span| span.1).collect::<String>();
    without(Side::New) == old && without(Side::Old) == new
}

impl fmt::Display for Reproduction {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "{}", text::heading(&self.title))?;
        for line in [&self.citation, &self.note].into_iter().flatten() {
            writeln!(formatter, "{}", text::aside(line))?;
        }
        let verdict = match &self.why_not {
            Some(why) => format!("These figures are not comparable. {why}"),
            None => format!("Recounted on the same data: {}, in the source {}.", self.dataset, self.source),
        };
        writeln!(formatter, "\n{}\n", text::paragraph(&verdict, ""))?;

        let row = |(number, claim): (usize, &Recount)| {
            let unknown = if self.comparable { "-" } else { "not comparable" };
            let difference = claim.difference.as_deref().unwrap_or(unknown);
            vec![
                number.to_string(),
                visible_line(&claim.figure).into_owned(),
                claim.published.to_string(),
                claim.ours.map_or("-".to_owned(), |ours| ours.to_string()),
                match (claim.withdrawn, &claim.difference) {
                    (true, Some(_)) => format!("{difference}, withdrawn"),
                    (true, None) => "withdrawn".to_owned(),
                    (false, _) => difference.to_owned(),
                },
            ]
        };
        let header = ["", "figure", "published", "ours", "difference"].map(str::to_owned).into();
        let table = text::table(header, (1..).zip(&self.claims).map(row), |index| matches!(index, 0 | 2 | 3));
        writeln!(formatter, "{table}\n\n{}", text::heading("Rules"))?;

        for (number, claim) in (1..).zip(&self.claims) {
            writeln!(formatter, "{number:>2}  {}", text::paragraph(&claim.rule, "    ").trim_start())?;
            if claim.sql.is_some() {
                let query = claim.query.as_deref().unwrap_or("the claim's own SQL");
                let part = claim.column.as_ref().map_or("each row".to_owned(), |column| format!("column {column}"));
                writeln!(formatter, "    {}", text::aside(&format!("{query}, {part}")))?;
            }
        }
        Ok(())
    }
}
