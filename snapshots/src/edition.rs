//! What each edition of a snapshot leaves out.

use serde::{Deserialize, Serialize};
use tooltrail_records::{Cell, Column, Table};

/// The columns that hold what servers wrote.
const SERVERS_TEXT: [(&str, &[&str]); 4] = [
    ("tools", &["name", "description", "definition"]),
    ("toolsets", &["instructions"]),
    ("observations", &["detail"]),
    ("field_changes", &["tool", "path", "old_value", "new_value"]),
];

/// How much of the record a snapshot has. Both editions have the same tables, columns and rows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Edition {
    /// Everything.
    #[default]
    Full,
    /// Hashes, labels and counts, without the text that servers wrote, which nothing licenses.
    Hashes,
}

impl Edition {
    /// What this edition has in place of every value of a column: null, or `''` where null is not allowed.
    pub(crate) fn stand_in(self, table: &Table, column: &Column) -> Option<Cell<'static>> {
        let listed = SERVERS_TEXT.iter().any(|(name, columns)| *name == table.name && columns.contains(&column.name));
        (self == Self::Hashes && listed).then(|| if column.nullable { Cell::Null } else { Cell::Text("".into()) })
    }

    /// The [`stand_in`](Self::stand_in) of each column.
    pub(crate) fn stand_ins(self, table: &Table) -> Vec<Option<Cell<'static>>> {
        table.columns.iter().map(|column| self.stand_in(table, column)).collect()
    }
}
