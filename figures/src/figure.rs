//! What a query gave.

use std::fmt;

use itertools::izip;
use serde::{Serialize, Serializer, de::DeserializeOwned};
use serde_json::{Map, Value};
use tooltrail_snapshots::Snapshot;

use crate::{Error, Query, Result, Scope, text};

/// A query's rows, and the SQL that gave them. It is serialized as its rows, each an object.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Figure {
    /// The file that it comes from.
    pub query: &'static Query,
    /// Exactly what ran.
    pub sql: String,
    /// The names of its columns.
    pub columns: Vec<String>,
    /// Each row's values, in the order of `columns`. A date is ISO 8601 text, and a share is between 0 and 1.
    pub rows: Vec<Vec<Value>>,
}

impl Figure {
    /// Runs the query with this name.
    pub async fn compute(snapshot: &Snapshot, name: &str, scope: &Scope) -> Result<Self> {
        let query = Query::named(name).ok_or_else(|| Error::UnknownQuery(name.to_owned()))?;
        let sql = query.sql(scope);
        let in_order = |mut row: Map<_, _>| query.columns().map(|name| row.remove(name).unwrap_or_default()).collect();
        let rows = snapshot.query(&sql, &[]).await?.into_iter().map(in_order).collect();
        Ok(Self { query, sql, columns: query.columns().map(str::to_owned).collect(), rows })
    }

    /// The rows as structs whose fields are named like columns.
    pub fn typed<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        Ok(serde_json::from_value(serde_json::to_value(self)?)?)
    }
}

impl Serialize for Figure {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct Object<'a>(&'a [String], &'a [Value]);

        impl Serialize for Object<'_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_map(self.0.iter().zip(self.1))
            }
        }
        serializer.collect_seq(self.rows.iter().map(|row| Object(&self.columns, row)))
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "{}", text::heading(&self.query.title))?;
        if self.rows.is_empty() {
            return writeln!(formatter, "There is nothing to count.");
        }
        // Every figure starts with its source, which is worth a column only where there are several.
        let first =
            usize::from(self.query.name != "by_source" && self.rows.iter().all(|row| row[0] == self.rows[0][0]));
        let columns = &self.columns[first..];
        let cells =
            |row: &Vec<Value>| columns.iter().zip(&row[first..]).map(|(name, it)| text::show(name, it)).collect();
        let header: Vec<_> = columns.iter().map(|name| name.replace('_', " ")).collect();
        let meaning = |name| self.query.meaning(name).unwrap_or_default();
        let is_number = |index: usize| !self.rows[0][first + index].is_string();
        if let ([row], true) = (self.rows.as_slice(), header.join("  ").len() > text::WIDTH.into()) {
            let lines =
                izip!(header, cells(row), columns).map(|(title, value, name)| vec![title, value, meaning(name).into()]);
            writeln!(formatter, "{}", text::table(Vec::new(), lines, |index| index == 1))?;
        } else {
            writeln!(formatter, "{}", text::table(header.clone(), self.rows.iter().map(cells), is_number))?;
            for (title, name) in header.iter().zip(columns).filter(|(_, name)| text::is_share(name)) {
                writeln!(formatter, "{}", text::aside(&format!("{title}: {}", meaning(name))))?;
            }
        }
        writeln!(formatter, "{}", text::aside(&self.query.note))
    }
}
