//! An answer as a table, CSV, JSON or Parquet. Each is written as the rows come.

use std::{
    borrow::Cow,
    io::{self, Write},
};

use datafusion::{
    arrow::{
        array::RecordBatch,
        datatypes::DataType,
        error::ArrowError,
        json::{
            WriterBuilder,
            writer::{JsonArray, JsonFormat, LineDelimited},
        },
        util::display::{ArrayFormatter, FormatOptions},
    },
    parquet::{
        arrow::{ArrowWriter, arrow_writer::ArrowWriterOptions},
        basic::{Compression, ZstdLevel},
        errors::ParquetError,
        file::properties::WriterProperties,
    },
};
use futures::future::BoxFuture;
use tooltrail_definitions::visible_line;
use unicode_width::UnicodeWidthStr;

use super::Answer;
use crate::{Error, Result};

/// A table's columns are as wide as these first rows need.
const MEASURED_ROWS: usize = 1000;
/// A longer value is shown whole, and pushes the rest of its own line along.
const WIDEST_COLUMN: usize = 64;
const PARQUET_GROUP_BYTES: usize = 64 << 20;

/// How an answer is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Format {
    /// Aligned columns, with control and invisible characters spelled out.
    Table,
    /// RFC 4180, in which no text can be taken for a formula.
    Csv,
    /// An array of objects.
    Json,
    /// An object on each line.
    Jsonl,
    /// One Parquet file.
    Parquet,
}

impl Answer {
    /// Writes every row to `out`.
    pub fn write<'a>(self, format: Format, mut out: &'a mut (dyn Write + Send)) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let out = &mut out;
            match format {
                Format::Table => self.table(out).await?,
                Format::Csv => self.csv(out).await?,
                Format::Json => {
                    self.json::<JsonArray>(out).await?;
                    writeln!(out).map_err(Error::Output)?;
                }
                Format::Jsonl => self.json::<LineDelimited>(out).await?,
                Format::Parquet => self.parquet(out).await?,
            }
            out.flush().map_err(Error::Output)
        })
    }

    async fn table(mut self, out: &mut impl Write) -> Result<()> {
        let schema = self.schema.clone();
        let shown = |text: &str| visible_line(text).into_owned();
        let mut lines = vec![Vec::from_iter(schema.fields().iter().map(|field| shown(field.name())))];
        let mut widths = None;
        loop {
            let batch = self.next().await?;
            if let Some(batch) = &batch {
                each_row(batch, "NULL", |row| {
                    lines.push(row.iter().map(|text| shown(text)).collect());
                    Ok(())
                })?;
                if widths.is_none() && lines.len() <= MEASURED_ROWS {
                    continue;
                }
            }
            let widths = widths.get_or_insert_with(|| {
                let width = |column: usize| lines.iter().map(|line| line[column].width()).max().unwrap_or(0);
                let widths = Vec::from_iter((0..schema.fields().len()).map(|column| width(column).min(WIDEST_COLUMN)));
                lines.insert(1, widths.iter().map(|width| "-".repeat(*width)).collect());
                widths
            });
            for line in lines.drain(..) {
                let mut text = String::new();
                for ((value, width), field) in line.iter().zip(&*widths).zip(schema.fields()) {
                    let padding = " ".repeat(width.saturating_sub(value.width()));
                    text.extend(
                        if field.data_type().is_numeric() { [&padding, value] } else { [value, &padding] }
                            .map(String::as_str),
                    );
                    text.push_str("  ");
                }
                writeln!(out, "{}", text.trim_end()).map_err(Error::Output)?;
            }
            if batch.is_none() {
                return Ok(());
            }
        }
    }

    async fn csv(mut self, out: &mut impl Write) -> Result<()> {
        let schema = self.schema.clone();
        let is_text = Vec::from_iter(schema.fields().iter().map(|field| may_be_text(field.data_type())));
        let mut writer = csv::Writer::from_writer(out);
        let failed = |error: csv::Error| match error.into_kind() {
            csv::ErrorKind::Io(error) => Error::Output(error),
            other => Error::Output(io::Error::other(format!("{other:?}"))),
        };
        // The header waits for the first rows, so that a query that fails prints nothing.
        let mut batch = self.next().await?;
        writer.write_record(schema.fields().iter().map(|field| defused(field.name()).into_owned())).map_err(failed)?;
        while let Some(rows) = batch {
            each_row(&rows, "", |row| {
                for (value, is_text) in row.iter().zip(&is_text) {
                    writer
                        .write_field(if *is_text { defused(value) } else { value.into() }.as_bytes())
                        .map_err(failed)?;
                }
                writer.write_record(None::<&[u8]>).map_err(failed)
            })?;
            batch = self.next().await?;
        }
        writer.flush().map_err(Error::Output)
    }

    async fn json<F: JsonFormat>(mut self, out: &mut impl Write) -> Result<()> {
        let mut writer = WriterBuilder::new().with_explicit_nulls(true).build::<_, F>(out);
        while let Some(batch) = self.next().await? {
            writer.write(&batch).map_err(of_arrow)?;
        }
        writer.finish().map_err(of_arrow)
    }

    async fn parquet(mut self, out: &mut (impl Write + Send)) -> Result<()> {
        let failed = |error| match error {
            ParquetError::External(cause) => Error::Output(cause.downcast().map_or_else(io::Error::other, |io| *io)),
            other => Error::Sql(other.to_string()),
        };
        let properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_max_row_group_bytes(Some(PARQUET_GROUP_BYTES));
        let options = ArrowWriterOptions::new().with_properties(properties.build()).with_skip_arrow_metadata(true);
        let mut writer = ArrowWriter::try_new_with_options(out, self.schema.clone(), options).map_err(failed)?;
        while let Some(batch) = self.next().await? {
            writer.write(&batch).map_err(failed)?;
        }
        writer.close().map(drop).map_err(failed)
    }
}

fn each_row(batch: &RecordBatch, null: &str, mut each: impl FnMut(&[String]) -> Result<()>) -> Result<()> {
    let options = FormatOptions::new().with_null(null);
    let formatters = batch.columns().iter().map(|column| ArrayFormatter::try_new(column, &options));
    let formatters: Vec<_> = formatters.collect::<Result<_, _>>().map_err(of_arrow)?;
    let mut values = vec![String::new(); formatters.len()];
    (0..batch.num_rows()).try_for_each(|row| {
        for (formatter, value) in formatters.iter().zip(&mut values) {
            value.clear();
            formatter.value(row).write(value).map_err(of_arrow)?;
        }
        each(&values)
    })
}

fn may_be_text(kind: &DataType) -> bool {
    !kind.is_numeric() && !kind.is_temporal()
}

/// Text that a spreadsheet would run as a formula, with an apostrophe before it.
fn defused(text: &str) -> Cow<'_, str> {
    const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
    if text.starts_with(['\t', '\r', '\n']) || text.trim_start().starts_with(FORMULA_STARTS) {
        format!("'{text}").into()
    } else {
        text.into()
    }
}

fn of_arrow(error: ArrowError) -> Error {
    match error {
        ArrowError::IoError(_, error) => Error::Output(error),
        other => Error::Sql(other.to_string()),
    }
}
