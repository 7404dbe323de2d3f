//! Cells to Arrow arrays, and back.

use std::sync::Arc;

use datafusion::arrow::{
    array::{
        Array, ArrayRef, AsArray, BooleanArray, BooleanBuilder, Date32Array, Date32Builder, Int64Array, Int64Builder,
        RecordBatch, StringBuilder, StringViewArray, TimestampMicrosecondArray, TimestampMicrosecondBuilder,
    },
    compute::{CastOptions, cast_with_options},
    datatypes::{DataType, Field, Schema, SchemaRef, TimeUnit},
    error::ArrowError,
};
use jiff::{SignedDuration, Timestamp, civil::Date};
use tooltrail_records::{Cell, ColumnType, Row, Table};

const EPOCH: Date = Date::constant(1970, 1, 1);
const SECONDS_A_DAY: i64 = 86_400;

/// The zone of every time. As an offset, it needs no database of zones.
pub(crate) const UTC: &str = "+00:00";

fn data_type(kind: ColumnType, text: &DataType) -> DataType {
    match kind {
        ColumnType::Text => text.clone(),
        ColumnType::Integer => DataType::Int64,
        ColumnType::Boolean => DataType::Boolean,
        ColumnType::Time => DataType::Timestamp(TimeUnit::Microsecond, Some(UTC.into())),
        ColumnType::Date => DataType::Date32,
    }
}

/// A table's schema, with its text laid out as `text`. The layout does not show in a file.
pub(crate) fn schema(table: &Table, text: &DataType) -> SchemaRef {
    let fields =
        table.columns.iter().map(|column| Field::new(column.name, data_type(column.kind, text), column.nullable));
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

pub(crate) fn day_number(date: Date) -> i32 {
    (date.duration_since(EPOCH).as_secs() / SECONDS_A_DAY) as i32
}

enum Builder {
    Text(StringBuilder),
    Integer(Int64Builder),
    Boolean(BooleanBuilder),
    Time(TimestampMicrosecondBuilder),
    Date(Date32Builder),
}

/// Gathers rows into a batch.
pub(crate) struct Gatherer {
    pub(crate) schema: SchemaRef,
    builders: Vec<Builder>,
    pub(crate) rows: usize,
    pub(crate) text_bytes: usize,
}

impl Gatherer {
    pub(crate) fn new(table: &Table) -> Self {
        let builders = table.columns.iter().map(|column| match column.kind {
            ColumnType::Text => Builder::Text(StringBuilder::new()),
            ColumnType::Integer => Builder::Integer(Int64Builder::new()),
            ColumnType::Boolean => Builder::Boolean(BooleanBuilder::new()),
            ColumnType::Time => Builder::Time(TimestampMicrosecondBuilder::new().with_timezone(UTC)),
            ColumnType::Date => Builder::Date(Date32Builder::new()),
        });
        Self { schema: schema(table, &DataType::Utf8), builders: builders.collect(), rows: 0, text_bytes: 0 }
    }

    pub(crate) fn push<'a>(&mut self, cells: impl Iterator<Item = &'a Cell<'a>>) {
        self.rows += 1;
        for pair in self.builders.iter_mut().zip(cells) {
            match pair {
                (Builder::Text(out), Cell::Text(text)) => {
                    self.text_bytes += text.len();
                    out.append_value(text);
                }
                (Builder::Integer(out), Cell::Integer(number)) => out.append_value(*number),
                (Builder::Boolean(out), Cell::Boolean(holds)) => out.append_value(*holds),
                (Builder::Time(out), Cell::Time(time)) => out.append_value(time.as_microsecond()),
                (Builder::Date(out), Cell::Date(date)) => out.append_value(day_number(*date)),
                (Builder::Text(out), _) => out.append_null(),
                (Builder::Integer(out), _) => out.append_null(),
                (Builder::Boolean(out), _) => out.append_null(),
                (Builder::Time(out), _) => out.append_null(),
                (Builder::Date(out), _) => out.append_null(),
            }
        }
    }

    /// The rows so far, which it then forgets.
    pub(crate) fn take(&mut self) -> Result<RecordBatch, ArrowError> {
        let rows = std::mem::take(&mut self.rows);
        self.text_bytes = 0;
        let arrays = self.builders.iter_mut().map(|builder| -> ArrayRef {
            match builder {
                Builder::Text(out) => {
                    // The next batch will be much the same size, and growing to it would copy everything twice.
                    let next = StringBuilder::with_capacity(rows + rows / 8, out.values_slice().len() * 9 / 8);
                    Arc::new(std::mem::replace(out, next).finish())
                }
                Builder::Integer(out) => Arc::new(out.finish()),
                Builder::Boolean(out) => Arc::new(out.finish()),
                Builder::Time(out) => Arc::new(out.finish()),
                Builder::Date(out) => Arc::new(out.finish()),
            }
        });
        RecordBatch::try_new(self.schema.clone(), arrays.collect())
    }
}

/// A batch's columns, found by name and brought to a table's types.
pub(crate) struct Cells {
    columns: Vec<Typed>,
    pub(crate) rows: usize,
}

enum Typed {
    Text(StringViewArray),
    Integer(Int64Array),
    Boolean(BooleanArray),
    Time(TimestampMicrosecondArray),
    Date(Date32Array),
}

impl Cells {
    pub(crate) fn new(table: &Table, batch: &RecordBatch) -> Result<Self, ArrowError> {
        let strictly = CastOptions { safe: false, ..CastOptions::default() };
        let columns = table.columns.iter().map(|column| {
            let array = batch.column(batch.schema_ref().index_of(column.name)?);
            let array = cast_with_options(array, &data_type(column.kind, &DataType::Utf8View), &strictly)?;
            Ok(match column.kind {
                ColumnType::Text => Typed::Text(array.as_string_view().clone()),
                ColumnType::Integer => Typed::Integer(array.as_primitive().clone()),
                ColumnType::Boolean => Typed::Boolean(array.as_boolean().clone()),
                ColumnType::Time => Typed::Time(array.as_primitive().clone()),
                ColumnType::Date => Typed::Date(array.as_primitive().clone()),
            })
        });
        Ok(Self { columns: columns.collect::<Result<_, ArrowError>>()?, rows: batch.num_rows() })
    }

    /// A time or date beyond the year 9999 is null.
    pub(crate) fn row(&self, row: usize) -> impl Iterator<Item = Cell<'_>> {
        self.columns.iter().map(move |column| match column {
            Typed::Text(array) if array.is_valid(row) => Cell::Text(array.value(row).into()),
            Typed::Integer(array) if array.is_valid(row) => Cell::Integer(array.value(row)),
            Typed::Boolean(array) if array.is_valid(row) => Cell::Boolean(array.value(row)),
            Typed::Time(array) if array.is_valid(row) => {
                Timestamp::from_microsecond(array.value(row)).map_or(Cell::Null, Cell::Time)
            }
            Typed::Date(array) if array.is_valid(row) => {
                let since_epoch = SignedDuration::from_secs(i64::from(array.value(row)) * SECONDS_A_DAY);
                EPOCH.checked_add(since_epoch).map_or(Cell::Null, Cell::Date)
            }
            _ => Cell::Null,
        })
    }
}

pub(crate) fn rows<R: Row>(batch: &RecordBatch) -> Result<Vec<R>, ArrowError> {
    let (cells, mut rows) = (Cells::new(R::table(), batch)?, Vec::with_capacity(batch.num_rows()));
    for row in 0..cells.rows {
        rows.push(R::from_cells(cells.row(row)).map_err(|error| ArrowError::ParseError(error.to_string()))?);
    }
    Ok(rows)
}
