//! The Rust types that can be columns.

use std::{borrow::Cow, collections::BTreeMap};

use jiff::{Timestamp, civil::Date};
use tooltrail_definitions::{Id, Label, Labels};

use crate::Column;

/// The type of a column's values.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ColumnType {
    /// UTF-8 text.
    Text,
    /// A signed 64-bit integer.
    Integer,
    /// True or false.
    Boolean,
    /// A moment, in microseconds, UTC.
    Time,
    /// A UTC date.
    Date,
}

/// One value of one column.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Cell<'a> {
    /// Unknown, or not applicable.
    Null,
    /// Of a [`ColumnType::Text`] column.
    Text(Cow<'a, str>),
    /// Of a [`ColumnType::Integer`] column.
    Integer(i64),
    /// Of a [`ColumnType::Boolean`] column.
    Boolean(bool),
    /// Of a [`ColumnType::Time`] column.
    Time(Timestamp),
    /// Of a [`ColumnType::Date`] column.
    Date(Date),
}

/// A cell that is missing, or holds what its column cannot.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("column `{}` holds a value that it cannot have", column.unwrap_or("?"))]
pub struct InvalidCell {
    pub(crate) column: Option<&'static str>,
}

impl InvalidCell {
    pub(crate) fn in_column(self, name: &'static str) -> Self {
        Self { column: self.column.or(Some(name)) }
    }
}

/// A value that fills one column or several.
pub trait Field: Sized {
    /// Appends its columns, given the name and documentation of the field that holds it.
    fn columns(name: &'static str, doc: &str, out: &mut Vec<Column>);

    /// Appends a cell for each of its columns.
    fn write<'a>(&'a self, out: &mut Vec<Cell<'a>>);

    /// Takes a cell for each of its columns.
    fn read<'a>(cells: &mut impl Iterator<Item = Cell<'a>>) -> Result<Self, InvalidCell>;
}

scalar!(String, Text, |text| Cell::Text(text.into()), Cell::Text(text) => Some(text.into_owned()));
scalar!(u32, Integer, |count| Cell::Integer((*count).into()), Cell::Integer(count) => count.try_into().ok());
scalar!(bool, Boolean, |holds| Cell::Boolean(*holds), Cell::Boolean(holds) => Some(holds));
scalar!(Timestamp, Time, |time| Cell::Time(*time), Cell::Time(time) => Some(time));
scalar!(Date, Date, |date| Cell::Date(*date), Cell::Date(date) => Some(date));
scalar!(Id<16>, Text, |id| Cell::Text(id.to_hex().into()), Cell::Text(text) => text.parse().ok());
scalar!(Id<32>, Text, |id| Cell::Text(id.to_hex().into()), Cell::Text(text) => text.parse().ok());
scalar!(
    BTreeMap<String, u32>,
    Text,
    |counts| Cell::Text(serde_json::json!(counts).to_string().into()),
    Cell::Text(text) => serde_json::from_str(&text).ok()
);

/// Makes optional values of single columns.
macro_rules! nullable {
    ($($type:ty),+) => {$(
        impl Field for Option<$type> {
            fn columns(name: &'static str, doc: &str, out: &mut Vec<Column>) {
                nullable_columns::<$type>(name, doc, out);
            }

            fn write<'a>(&'a self, out: &mut Vec<Cell<'a>>) {
                match self {
                    Some(value) => value.write(out),
                    None => out.push(Cell::Null),
                }
            }

            fn read<'a>(cells: &mut impl Iterator<Item = Cell<'a>>) -> Result<Self, InvalidCell> {
                match cells.next() {
                    Some(Cell::Null) => Ok(None),
                    cell => Field::read(&mut cell.into_iter()).map(Some),
                }
            }
        }
    )+};
}

nullable!(String, u32, bool, Timestamp, Id<16>, Id<32>);

fn nullable_columns<T: Field>(name: &'static str, doc: &str, out: &mut Vec<Column>) {
    let first = out.len();
    T::columns(name, doc, out);
    out[first..].iter_mut().for_each(|column| column.nullable = true);
}

impl Field for Labels {
    fn columns(_: &'static str, _: &str, out: &mut Vec<Column>) {
        Label::ALL.iter().for_each(|label| bool::columns(label.name(), label.rule(), out));
    }

    fn write<'a>(&'a self, out: &mut Vec<Cell<'a>>) {
        out.extend(Label::ALL.iter().map(|label| Cell::Boolean(self.contains(*label))));
    }

    fn read<'a>(cells: &mut impl Iterator<Item = Cell<'a>>) -> Result<Self, InvalidCell> {
        Option::<Self>::read(cells)?.ok_or(InvalidCell { column: None })
    }
}

impl Field for Option<Labels> {
    fn columns(name: &'static str, doc: &str, out: &mut Vec<Column>) {
        nullable_columns::<Labels>(name, doc, out);
    }

    fn write<'a>(&'a self, out: &mut Vec<Cell<'a>>) {
        match self {
            Some(labels) => labels.write(out),
            None => out.extend(Label::ALL.iter().map(|_| Cell::Null)),
        }
    }

    fn read<'a>(cells: &mut impl Iterator<Item = Cell<'a>>) -> Result<Self, InvalidCell> {
        let mut labels = None;
        for label in Label::ALL {
            if let Some(holds) = Option::<bool>::read(cells).map_err(|error| error.in_column(label.name()))? {
                labels.get_or_insert_with(Labels::default).set(*label, holds);
            }
        }
        Ok(labels)
    }
}
