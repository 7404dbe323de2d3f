//! One Parquet file, read by ranges.

use std::{ops::Range, sync::Arc};

use bytes::Bytes;
use datafusion::{
    arrow::datatypes::DataType,
    parquet::{
        arrow::{
            ParquetRecordBatchStreamBuilder,
            arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions},
            async_reader::AsyncFileReader,
        },
        errors::{ParquetError, Result as ParquetResult},
        file::metadata::{PageIndexPolicy, ParquetMetaData, ParquetMetaDataReader},
    },
};
use futures::{FutureExt, future::BoxFuture};
use tokio::sync::OnceCell;
use tooltrail_records::Table;

use crate::{Error, Part, Result, columns, storage::Storage};

/// Over a network, this much of a file's end is fetched at once: it has the footer, the page index and the filters.
const TAIL_BYTES: Range<u64> = 32 << 10..1 << 20;
/// Ranges that are closer than this go in one request.
const GAP_BYTES: u64 = 64 << 10;
const LARGEST_IN_MEMORY: u64 = 2 << 30;

/// A part, with what has been learnt of it.
#[derive(Debug, Clone)]
pub(crate) struct PartFile(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    storage: Storage,
    part: Part,
    /// Where the bytes that are kept in memory begin. They run to the file's end.
    tail_start: u64,
    tail: OnceCell<Bytes>,
    metadata: OnceCell<Arc<ParquetMetaData>>,
}

impl PartFile {
    pub(crate) fn new(storage: Storage, part: Part) -> Self {
        let tail_start = match storage.location().as_folder() {
            Some(_) => part.bytes,
            None => part.bytes.saturating_sub((part.bytes / 100).clamp(TAIL_BYTES.start, TAIL_BYTES.end)),
        };
        Self(Arc::new(Inner { storage, part, tail_start, tail: OnceCell::new(), metadata: OnceCell::new() }))
    }

    /// The whole file, if it matches its checksum.
    pub(crate) async fn whole(&self) -> Result<Bytes> {
        let (Inner { storage, part, .. }, mut content) = (&*self.0, Vec::new());
        if part.bytes > LARGEST_IN_MEMORY {
            return Err(self.damaged(format!("is past the limit of {} GiB for one part", LARGEST_IN_MEMORY >> 30)));
        }
        storage.copy_checked(&part.path, part.bytes, part.sha256, &mut content).await?;
        Ok(content.into())
    }

    /// The same file, read from a copy in memory that matches its checksum.
    pub(crate) async fn checked(&self) -> Result<Self> {
        let (storage, part, tail) = (self.0.storage.clone(), self.part().clone(), self.whole().await?.into());
        Ok(Self(Arc::new(Inner { storage, part, tail_start: 0, tail, metadata: OnceCell::new() })))
    }

    pub(crate) fn part(&self) -> &Part {
        &self.0.part
    }

    pub(crate) fn damaged(&self, fault: impl std::fmt::Display) -> Error {
        Error::damaged(self.0.storage.location().join(&self.part().path), fault)
    }

    /// Our own error if reading failed, or else that the bytes are not what we write.
    pub(crate) fn blame(&self, error: impl Into<ParquetError>) -> Error {
        let cause = match error.into() {
            ParquetError::External(cause) => match cause.downcast() {
                Ok(ours) => return *ours,
                Err(cause) => cause.to_string(),
            },
            other => other.to_string(),
        };
        self.damaged(format!("is damaged ({cause}); `tooltrail verify` checks the whole snapshot"))
    }

    /// A reader of the file's rows. Columns that a later version added are there too.
    pub(crate) async fn reader(&self, table: &Table) -> Result<ParquetRecordBatchStreamBuilder<Self>> {
        let open = async {
            let metadata = self.metadata().await?;
            let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
            let as_ours = options.clone().with_schema(columns::schema(table, &DataType::Utf8View));
            ArrowReaderMetadata::try_new(metadata.clone(), as_ours)
                .or_else(|_| ArrowReaderMetadata::try_new(metadata, options))
        };
        let metadata = open.await.map_err(|error| self.blame(error))?;
        Ok(ParquetRecordBatchStreamBuilder::new_with_metadata(self.clone(), metadata))
    }

    async fn metadata(&self) -> ParquetResult<Arc<ParquetMetaData>> {
        let load = || async {
            let reader = ParquetMetaDataReader::new().with_offset_index_policy(PageIndexPolicy::Optional);
            let metadata = reader.load_and_finish(&mut self.clone(), self.part().bytes).await?;
            let (found, stated) = (metadata.file_metadata().num_rows(), self.part().rows);
            if u64::try_from(found) != Ok(stated) {
                return Err(external(self.damaged(format!("has {found} rows where the manifest says {stated}"))));
            }
            Ok(Arc::new(metadata))
        };
        self.0.metadata.get_or_try_init(load).await.cloned()
    }

    async fn bytes(&self, range: Range<u64>) -> Result<Bytes> {
        let Inner { storage, part: Part { path, bytes: size, .. }, tail, .. } = &*self.0;
        let tail_start = self.0.tail_start;
        let in_tail = tail_start <= range.start && range.start <= range.end && range.end <= *size;
        if !in_tail {
            return storage.range(path, range, *size).await;
        }
        let tail = tail.get_or_try_init(|| storage.range(path, tail_start..*size, *size)).await?;
        cut(tail, tail_start, &range).ok_or_else(|| self.damaged("is shorter than the manifest says"))
    }

    async fn several(&self, ranges: Vec<Range<u64>>) -> Result<Vec<Bytes>> {
        let mut sorted = ranges.clone();
        sorted.sort_by_key(|range| range.start);
        let mut spans = Vec::<Range<u64>>::new();
        for range in sorted {
            match spans.last_mut() {
                Some(span) if range.start <= span.end.saturating_add(GAP_BYTES) => span.end = span.end.max(range.end),
                _ => spans.push(range),
            }
        }
        let fetched = futures::future::try_join_all(spans.iter().map(|span| self.bytes(span.clone()))).await?;
        let piece = |range: &Range<u64>| {
            let span = spans.partition_point(|span| span.start <= range.start) - 1;
            cut(&fetched[span], spans[span].start, range).ok_or_else(|| self.damaged("points past its own end"))
        };
        ranges.iter().map(piece).collect()
    }
}

/// The part of `bytes`, which begin at `start` in their file, that is `range` of the file.
fn cut(bytes: &Bytes, start: u64, range: &Range<u64>) -> Option<Bytes> {
    let within =
        usize::try_from(range.start.checked_sub(start)?).ok()?..usize::try_from(range.end.checked_sub(start)?).ok()?;
    bytes.get(within).map(|piece| bytes.slice_ref(piece))
}

fn external(error: Error) -> ParquetError {
    ParquetError::External(Box::new(error))
}

impl AsyncFileReader for PartFile {
    fn get_bytes(&mut self, range: Range<u64>) -> BoxFuture<'_, ParquetResult<Bytes>> {
        self.bytes(range).map(|bytes| bytes.map_err(external)).boxed()
    }

    fn get_byte_ranges(&mut self, ranges: Vec<Range<u64>>) -> BoxFuture<'_, ParquetResult<Vec<Bytes>>> {
        self.several(ranges).map(|pieces| pieces.map_err(external)).boxed()
    }

    fn get_metadata<'a>(
        &'a mut self,
        _: Option<&'a ArrowReaderOptions>,
    ) -> BoxFuture<'a, ParquetResult<Arc<ParquetMetaData>>> {
        self.metadata().map(|metadata| metadata.map_err(|error| external(self.blame(error)))).boxed()
    }
}
