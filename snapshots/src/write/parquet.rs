//! Writing one part. Row groups are compressed on all cores while the next is read.

use std::{
    collections::VecDeque,
    fs::{self, File},
    path::Path,
    sync::{Arc, mpsc},
};

use datafusion::{
    arrow::array::RecordBatch,
    parquet::{
        arrow::{
            ArrowSchemaConverter,
            arrow_writer::{ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves},
        },
        basic::{Compression, Encoding, ZstdLevel},
        errors::Result as ParquetResult,
        file::{
            properties::{BloomFilterPosition, EnabledStatistics, WriterProperties},
            writer::SerializedFileWriter,
        },
    },
};
use rayon::prelude::*;
use tooltrail_definitions::Id;
use tooltrail_records::{ColumnType, Record, Table};

use super::periods::Period;
use crate::{Edition, Error, Part, Result, columns::Gatherer, error::OnFile, shelf::Workbench, sums::Hashing};

/// Row groups are the unit that a look-up skips, so they are smaller than a pure scan would want.
const GROUP_ROWS: usize = 32 << 10;
const GROUP_TEXT_BYTES: usize = 16 << 20;
/// Each page is compressed alone, and definitions find their near copies only in a large one.
const PAGE_BYTES: usize = 4 << 20;
const ZSTD_LEVEL: i32 = 9;
const MOST_GROUPS_IN_FLIGHT: usize = 4;

/// Ids that rows are looked up by but not sorted by. They get Bloom filters.
const LOOKED_UP: [(&str, &str); 5] = [
    ("tools", "tool_id"),
    ("toolsets", "toolset_id"),
    ("toolset_tools", "toolset_id"),
    ("changes", "change_id"),
    ("field_changes", "change_id"),
];
/// Columns whose values seldom repeat exactly, so that a dictionary only adds to them.
const DISTINCT: [(&str, &str); 6] = [
    ("targets", "target_id"),
    ("tools", "tool_id"),
    ("tools", "description"),
    ("tools", "definition"),
    ("toolsets", "toolset_id"),
    ("changes", "change_id"),
];

fn properties(table: &Table) -> ParquetResult<WriterProperties> {
    let mut properties = WriterProperties::builder()
        .set_created_by("tooltrail".into())
        .set_compression(Compression::ZSTD(ZstdLevel::try_new(ZSTD_LEVEL)?))
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_data_page_size_limit(PAGE_BYTES)
        .set_data_page_row_count_limit(GROUP_ROWS)
        .set_dictionary_page_size_limit(PAGE_BYTES)
        .set_bloom_filter_position(BloomFilterPosition::End);
    for column in &table.columns {
        let (key, path) = ((table.name, column.name), || column.name.into());
        if LOOKED_UP.contains(&key) {
            properties = properties
                .set_column_bloom_filter_fpp(path(), 0.005)
                .set_column_bloom_filter_max_ndv(path(), GROUP_ROWS as u64);
        }
        if DISTINCT.contains(&key) || column.kind == ColumnType::Time {
            properties =
                properties.set_column_dictionary_enabled(path(), false).set_column_encoding(path(), Encoding::PLAIN);
        }
    }
    Ok(properties.build())
}

struct Writer {
    file: SerializedFileWriter<Hashing<File>>,
    factory: ArrowRowGroupWriterFactory,
    in_flight: VecDeque<mpsc::Receiver<ParquetResult<Vec<ArrowColumnChunk>>>>,
    groups: usize,
}

impl Writer {
    fn new(path: &Path, table: &Table, rows: &Gatherer) -> ParquetResult<Self> {
        let root = ArrowSchemaConverter::new().convert(&rows.schema)?.root_schema_ptr();
        let file =
            SerializedFileWriter::new(Hashing::new(File::create_new(path)?), root, Arc::new(properties(table)?))?;
        let factory = ArrowRowGroupWriterFactory::try_new(&file, rows.schema.clone())?;
        Ok(Self { file, factory, in_flight: VecDeque::new(), groups: 0 })
    }

    fn add_group(&mut self, rows: &mut Gatherer) -> ParquetResult<()> {
        let (batch, columns) = (rows.take()?, self.factory.create_column_writers(self.groups)?);
        let (sender, receiver) = mpsc::channel();
        rayon::spawn(move || _ = sender.send(encode(&batch, columns)));
        self.in_flight.push_back(receiver);
        self.groups += 1;
        self.drain(MOST_GROUPS_IN_FLIGHT - 1)
    }

    fn drain(&mut self, leave: usize) -> ParquetResult<()> {
        for encoded in self.in_flight.drain(..self.in_flight.len().saturating_sub(leave)) {
            let mut group = self.file.next_row_group()?;
            for chunk in encoded.recv().expect("the encoder answers")? {
                chunk.append_to_row_group(&mut group)?;
            }
            group.close()?;
        }
        Ok(())
    }

    fn finish(mut self, rows: &mut Gatherer) -> ParquetResult<Hashing<File>> {
        if rows.rows > 0 {
            self.add_group(rows)?;
        }
        self.drain(0)?;
        self.file.into_inner()
    }
}

fn encode(batch: &RecordBatch, columns: Vec<ArrowColumnWriter>) -> ParquetResult<Vec<ArrowColumnChunk>> {
    let encode = |(index, mut column): (usize, ArrowColumnWriter)| {
        let leaves = compute_leaves(batch.schema_ref().field(index), batch.column(index))?;
        leaves.iter().try_for_each(|leaf| column.write(leaf))?;
        column.close()
    };
    columns.into_par_iter().enumerate().map(encode).collect()
}

/// Writes a period of a table.
pub(super) fn write(
    workbench: &Workbench,
    record: &dyn Record,
    (table, period): (&Table, &Period),
    edition: Edition,
    fingerprint: Id<16>,
) -> Result<Part> {
    let unnamed = workbench.place(&format!("{}/{}", table.name, period.name))?;
    let (mut gathered, stand_ins, mut rows) = (Gatherer::new(table), edition.stand_ins(table), 0);
    let mut writer = Writer::new(&unnamed, table, &gathered).writing(&unnamed)?;
    let read = record.read(table, period.first_day..=period.last_day, &mut |cells| {
        rows += 1;
        gathered.push(cells.iter().zip(&stand_ins).map(|(cell, stand_in)| stand_in.as_ref().unwrap_or(cell)));
        if gathered.rows >= GROUP_ROWS || gathered.text_bytes >= GROUP_TEXT_BYTES {
            writer.add_group(&mut gathered).writing(&unnamed)?;
        }
        Ok(())
    });
    read.map_err(Error::of_record)?;
    let file = writer.finish(&mut gathered).writing(&unnamed)?;
    let sha256 = file.hash();
    let path = Part::path_of(table, &period.name, sha256);
    fs::rename(&unnamed, workbench.folder.join(&path)).writing(&unnamed)?;
    Ok(Part {
        path,
        rows,
        bytes: file.bytes,
        sha256,
        first_day: period.first_day,
        last_day: period.last_day,
        fingerprint,
    })
}
