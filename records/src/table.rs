//! How a struct becomes a table.

use crate::{Cell, ColumnType, Field, InvalidCell};

/// A table's name, meaning and columns.
#[derive(Debug, PartialEq, Eq)]
pub struct Table {
    /// Its name in SQL, and its folder in a snapshot.
    pub name: &'static str,
    /// What one row is.
    pub doc: String,
    /// Its columns, in order.
    pub columns: Vec<Column>,
}

/// A column's name, meaning and type.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Column {
    /// Its name in SQL.
    pub name: &'static str,
    /// What it holds.
    pub doc: String,
    /// The type of its values.
    pub kind: ColumnType,
    /// Whether it can be null.
    pub nullable: bool,
}

/// A row of a table.
pub trait Row: Field + Send + 'static {
    /// The table that it belongs to.
    fn table() -> &'static Table;

    /// One cell for each column.
    fn cells(&self) -> Vec<Cell<'_>> {
        let mut cells = Vec::with_capacity(Self::table().columns.len());
        self.write(&mut cells);
        cells
    }

    /// The row with these cells, one for each column.
    fn from_cells<'a>(cells: impl IntoIterator<Item = Cell<'a>>) -> Result<Self, InvalidCell> {
        Self::read(&mut cells.into_iter())
    }
}

/// Documentation comments as one line.
pub(crate) fn prose(lines: &str) -> String {
    lines.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Declares a struct whose fields are columns. With a name it is a table; without, a group of columns in one.
macro_rules! columns {
    (
        $(#[doc = $doc:literal])+
        $(#[derive($($derive:path),+)])?
        pub struct $row:ident $(in $table:literal)? {
            $($(#[doc = $field_doc:literal])+ pub $field:ident: $type:ty,)+
        }
    ) => {
        $(#[doc = $doc])+
        #[derive(Debug, Clone, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize $($(, $derive)+)?)]
        pub struct $row {
            $($(#[doc = $field_doc])+ pub $field: $type,)+
        }

        impl $crate::Field for $row {
            fn columns(_: &'static str, _: &str, out: &mut Vec<$crate::Column>) {
                $(<$type as $crate::Field>::columns(stringify!($field), concat!($($field_doc),+), out);)+
            }

            fn write<'a>(&'a self, out: &mut Vec<$crate::Cell<'a>>) {
                $($crate::Field::write(&self.$field, out);)+
            }

            fn read<'a>(cells: &mut impl Iterator<Item = $crate::Cell<'a>>) -> Result<Self, $crate::InvalidCell> {
                Ok(Self {
                    $($field: $crate::Field::read(cells).map_err(|error| error.in_column(stringify!($field)))?,)+
                })
            }
        }

        columns!(@table $row, concat!($($doc),+) $(, $table)?);
    };
    (@table $row:ident, $doc:expr) => {};
    (@table $row:ident, $doc:expr, $table:literal) => {
        impl $crate::Row for $row {
            fn table() -> &'static $crate::Table {
                static TABLE: std::sync::LazyLock<$crate::Table> = std::sync::LazyLock::new(|| {
                    let mut columns = Vec::new();
                    <$row as $crate::Field>::columns($table, $doc, &mut columns);
                    $crate::Table { name: $table, doc: $crate::table::prose($doc), columns }
                });
                &TABLE
            }
        }
    };
}

/// Declares an enum that is stored by its snake-case name.
macro_rules! names {
    ($(#[$attribute:meta])* pub enum $name:ident { $($(#[$variant_attribute:meta])* $variant:ident,)+ }) => {
        $(#[$attribute])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        #[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantNames)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case", ascii_case_insensitive)]
        pub enum $name {
            $($(#[$variant_attribute])* $variant,)+
        }

        scalar!($name, Text, |value| $crate::Cell::Text(<&str>::from(value).into()), $crate::Cell::Text(text) => text.parse().ok());
    };
}

/// Makes a type a single column: its column type, how it becomes a cell, and how it is read from one.
macro_rules! scalar {
    ($type:ty, $kind:ident, |$value:ident| $cell:expr, $pattern:pat => $read:expr) => {
        impl $crate::Field for $type {
            fn columns(name: &'static str, doc: &str, out: &mut Vec<$crate::Column>) {
                let doc = $crate::table::prose(doc);
                out.push($crate::Column { name, doc, kind: $crate::ColumnType::$kind, nullable: false });
            }

            fn write<'a>(&'a self, out: &mut Vec<$crate::Cell<'a>>) {
                let $value = self;
                out.push($cell);
            }

            fn read<'a>(cells: &mut impl Iterator<Item = $crate::Cell<'a>>) -> Result<Self, $crate::InvalidCell> {
                match cells.next() {
                    Some($pattern) => $read,
                    _ => None,
                }
                .ok_or($crate::InvalidCell { column: None })
            }
        }
    };
}
