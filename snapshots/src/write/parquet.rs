//! Writing one part. Row groups are compressed on all cores while the next is read.

use std::{
    collections::VecDeque,
    fs::{self, File},
    path::{Path, PathBuf},
    sync::{Arc, mpsc},
};

use datafusion::{
    arrow::array::RecordBatch,
    parquet::{
        arrow::{
            ArrowSchemaConverter,
            arrow_writer::{ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves},
        },
        errors::Result as ParquetResult,
        file::{properties::WriterProperties, writer::SerializedFileWriter},
    },
};
use rayon::prelude::*;
use tooltrail_definitions::Id;
use tooltrail_records::{Record, Table};

use super::{
    layout::{GROUP_TEXT_BYTES, group_rows, properties},
    periods::Period,
};
use crate::{Edition, Error, Part, Result, columns::Gatherer, error::OnFile, shelf::Workbench, sums::Hashing};

const MOST_GROUPS_IN_FLIGHT: usize = 4;

struct Writer {
    file: SerializedFileWriter<Hashing<File>>,
    factory: ArrowRowGroupWriterFactory,
    in_flight: VecDeque<mpsc::Receiver<ParquetResult<Vec<ArrowColumnChunk>>>>,
    groups: usize,
}

impl Writer {
    fn new(path: &Path, properties: WriterProperties, rows: &Gatherer) -> ParquetResult<Self> {
        let root = ArrowSchemaConverter::new().convert(&rows.schema)?.root_schema_ptr();
        let file = SerializedFileWriter::new(Hashing::new(File::create_new(path)?), root, Arc::new(properties))?;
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

    fn finish(mut self) -> ParquetResult<Hashing<File>> {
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

/// A period of a table whose rows have all been read, and some of which are still being compressed.
pub(super) struct Unfinished {
    table: &'static Table,
    period: Period,
    fingerprint: Id<16>,
    rows: u64,
    unnamed: PathBuf,
    writer: Writer,
}

impl Unfinished {
    pub(super) fn read(
        workbench: &Workbench,
        record: &dyn Record,
        (table, period): (&'static Table, Period),
        edition: Edition,
        fingerprint: Id<16>,
    ) -> Result<Self> {
        let unnamed = workbench.place(&format!("{}/{}", table.name, period.name))?;
        let (mut gathered, stand_ins, mut rows) = (Gatherer::new(table), edition.stand_ins(table), 0);
        let mut writer = Writer::new(&unnamed, properties(table, &period), &gathered).writing(&unnamed)?;
        let read = record.read(table, period.first_day..=period.last_day, &mut |cells| {
            rows += 1;
            gathered.push(cells.iter().zip(&stand_ins).map(|(cell, stand_in)| stand_in.as_ref().unwrap_or(cell)));
            if gathered.rows >= group_rows(table) || gathered.text_bytes >= GROUP_TEXT_BYTES {
                writer.add_group(&mut gathered).writing(&unnamed)?;
            }
            Ok(())
        });
        read.map_err(Error::of_record)?;
        if gathered.rows > 0 {
            writer.add_group(&mut gathered).writing(&unnamed)?;
        }
        Ok(Self { table, period, fingerprint, rows, unnamed, writer })
    }

    pub(super) fn finish(self, workbench: &Workbench) -> Result<(&'static Table, Part)> {
        let Self { table, period: Period { name, first_day, last_day, .. }, fingerprint, rows, unnamed, writer } = self;
        let file = writer.finish().writing(&unnamed)?;
        let sha256 = file.hash();
        let path = Part::path_of(table, &name, sha256);
        fs::rename(&unnamed, workbench.folder.join(&path)).writing(&unnamed)?;
        Ok((table, Part { path, rows, bytes: file.bytes, sha256, first_day, last_day, fingerprint }))
    }
}
