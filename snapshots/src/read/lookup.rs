//! Rows by key, without the SQL engine and without reading what cannot hold the key.

use std::{
    collections::{HashMap, HashSet},
    ops::RangeInclusive,
    sync::Arc,
};

use datafusion::{
    arrow::{
        array::{AsArray, BooleanArray, RecordBatch},
        compute::cast,
        datatypes::DataType,
    },
    parquet::{
        arrow::{
            ParquetRecordBatchStreamBuilder, ProjectionMask,
            arrow_reader::{ArrowPredicateFn, RowFilter},
        },
        errors::ParquetError,
    },
};
use foldhash::fast::RandomState;
use futures::{Stream, StreamExt, TryStreamExt, future::BoxFuture, stream};
use jiff::civil::Date;
use tooltrail_definitions::{Tool, ToolId, Toolset, ToolsetId};
use tooltrail_records::{Row, Table, ToolRow, ToolsetRow, ToolsetTool};

use super::PartFile;
use crate::{Edition, Error, Part, Result, Snapshot, columns, storage::AT_ONCE};

const ALWAYS: RangeInclusive<Date> = Date::MIN..=Date::MAX;
const BATCH_ROWS: usize = 4096;

type Reader = ParquetRecordBatchStreamBuilder<PartFile>;
/// A column and its keys, or else every row.
type Wanted = Option<(String, Arc<Keys>)>;

/// The values of a text column that are wanted.
enum Keys {
    /// In order, and as a set.
    Exactly(Vec<String>, HashSet<String, RandomState>),
    StartingWith(String),
}

impl Keys {
    fn has(&self, value: &str) -> bool {
        match self {
            Self::Exactly(_, keys) => keys.contains(value),
            Self::StartingWith(prefix) => value.starts_with(prefix),
        }
    }

    /// Whether a row group may have a key, by its least and greatest value and then by its Bloom filter.
    async fn may_be_in(&self, reader: &mut Reader, group: usize, column: usize) -> Result<bool, ParquetError> {
        let metadata = reader.metadata().clone();
        let statistics = metadata.row_group(group).column(column).statistics();
        let bounds = statistics.and_then(|known| known.min_bytes_opt().zip(known.max_bytes_opt()));
        let (least, greatest) = bounds.unwrap_or((b"", b"\xff"));
        match self {
            Self::StartingWith(prefix) => {
                Ok(prefix.as_bytes() <= greatest && &least[..least.len().min(prefix.len())] <= prefix.as_bytes())
            }
            Self::Exactly(sorted, _) => {
                let from = &sorted[sorted.partition_point(|key| key.as_bytes() < least)..];
                let within = &from[..from.partition_point(|key| key.as_bytes() <= greatest)];
                if within.is_empty() {
                    return Ok(false);
                }
                let filter = reader.get_row_group_column_bloom_filter(group, column).await?;
                Ok(filter.is_none_or(|filter| within.iter().any(|key| filter.check(key.as_str()))))
            }
        }
    }

    /// Has `reader` decode the key column first, and the others only where it matches.
    async fn narrow(self: Arc<Self>, mut reader: Reader, column: &str) -> Result<Reader, ParquetError> {
        let leaf = reader.parquet_schema().columns().iter().position(|leaf| leaf.name() == column);
        let leaf = leaf.ok_or_else(|| ParquetError::General(format!("it has no column `{column}`")))?;
        let mut groups = Vec::new();
        for group in 0..reader.metadata().num_row_groups() {
            if self.may_be_in(&mut reader, group, leaf).await? {
                groups.push(group);
            }
        }
        let matches = move |batch: RecordBatch| {
            let values = cast(batch.column(0), &DataType::Utf8View)?;
            Ok(BooleanArray::from_unary(values.as_string_view(), |value| self.has(value)))
        };
        let matches = ArrowPredicateFn::new(ProjectionMask::leaves(reader.parquet_schema(), [leaf]), matches);
        Ok(reader.with_row_groups(groups).with_row_filter(RowFilter::new(vec![Box::new(matches)])))
    }
}

impl PartFile {
    fn stream(&self, reader: Reader) -> Result<impl Stream<Item = Result<RecordBatch>> + use<>> {
        let file = self.clone();
        let batches = reader.with_batch_size(BATCH_ROWS).build().map_err(|error| self.blame(error))?;
        Ok(batches.map_err(move |error| file.blame(error)))
    }

    pub(crate) async fn batches(&self, table: &Table) -> Result<impl Stream<Item = Result<RecordBatch>> + use<>> {
        self.stream(self.reader(table).await?)
    }

    fn decode<R: Row>(&self, batch: &RecordBatch) -> Result<Vec<R>> {
        columns::rows(batch).map_err(|error| self.blame(error))
    }

    fn matching(self, table: &'static Table, wanted: Wanted) -> BoxFuture<'static, Result<Vec<RecordBatch>>> {
        Box::pin(async move {
            let mut reader = self.reader(table).await?;
            if let Some((column, keys)) = wanted {
                reader = keys.narrow(reader, &column).await.map_err(|error| self.blame(error))?;
            }
            self.stream(reader)?.try_collect().await
        })
    }
}

impl Snapshot {
    /// The rows whose text `column` is one of `keys`, in the order of the files.
    pub async fn find<R: Row>(&self, column: &str, keys: impl IntoIterator<Item = impl ToString>) -> Result<Vec<R>> {
        self.find_on(ALWAYS, column, keys).await
    }

    /// Like [`find`](Self::find), in only the parts that cover some of `days`. Rows of other days may come too.
    async fn find_on<R: Row>(
        &self,
        days: RangeInclusive<Date>,
        column: &str,
        keys: impl IntoIterator<Item = impl ToString>,
    ) -> Result<Vec<R>> {
        let keys: HashSet<_, _> = keys.into_iter().map(|key| key.to_string()).collect();
        let mut sorted = Vec::from_iter(keys.iter().cloned());
        sorted.sort_unstable();
        let chosen = |part: &Part| !keys.is_empty() && part.overlaps(&days);
        let files = self.choose::<R>(chosen);
        gather(files, Some((column.to_owned(), Arc::new(Keys::Exactly(sorted, keys))))).await
    }

    /// The rows whose text `column` starts with `prefix`.
    pub async fn find_prefix<R: Row>(&self, column: &str, prefix: &str) -> Result<Vec<R>> {
        gather(self.choose::<R>(|_| true), Some((column.to_owned(), Arc::new(Keys::StartingWith(prefix.to_owned())))))
            .await
    }

    /// Every row of a table.
    pub async fn all<R: Row>(&self) -> Result<Vec<R>> {
        gather(self.choose::<R>(|_| true), None).await
    }

    /// Every row of one of a table's parts.
    pub async fn part<R: Row>(&self, part: &Part) -> Result<Vec<R>> {
        gather(self.choose::<R>(|other| other == part), None).await
    }

    /// The rows of one of a table's parts, a few thousand at a time, once the whole file has matched its checksum.
    pub fn scan<R: Row>(&self, part: &Part) -> impl Stream<Item = Result<Vec<R>>> + use<R> {
        let rows = |file: PartFile| async move {
            let batches = file.checked().await?.batches(R::table()).await?;
            Ok::<_, Error>(batches.map(move |batch| file.decode(&batch?)))
        };
        Box::pin(stream::iter(self.choose::<R>(|other| other == part)).then(rows).try_flatten())
    }

    /// The readings with these ids, where the snapshot has them. Each is checked against its id.
    pub async fn toolsets(&self, ids: &[ToolsetId]) -> Result<HashMap<ToolsetId, Toolset>> {
        if self.manifest().edition == Edition::Hashes {
            return Err(Error::NoText);
        }
        let rows = self.find::<ToolsetRow>("toolset_id", ids).await?;
        let Some(last) = rows.iter().map(|row| row.first_seen_on).max() else { return Ok(HashMap::new()) };
        // Each part is asked only for its own readings, since a thousand ids would get past any Bloom filter.
        let of_part = |part: &Part| {
            let ids = rows.iter().filter(|row| part.days().contains(&row.first_seen_on)).map(|row| row.toolset_id);
            self.find_on::<ToolsetTool>(part.days(), "toolset_id", Vec::from_iter(ids))
        };
        let members = Vec::from_iter(self.manifest().parts(ToolsetTool::table().name).iter().map(of_part));
        let members: Vec<_> = stream::iter(members).buffered(AT_ONCE).try_concat().await?;
        let wanted = Vec::from_iter(members.iter().map(|member| member.tool_id));
        let tools = self.find_on::<ToolRow>(Date::MIN..=last, "tool_id", wanted).await?;
        let tool = |row: ToolRow| (row.tool_id, Tool::stored(ToolId::of(&row.definition), row.definition.into()));
        let tools: HashMap<_, _> = tools.into_iter().map(tool).collect();
        let mut of_toolset = HashMap::<_, Vec<_>>::new();
        for member in members {
            of_toolset.entry(member.toolset_id).or_default().extend(tools.get(&member.tool_id).cloned());
        }
        let assemble = |ToolsetRow { toolset_id, instructions, .. }| {
            let toolset = Toolset::new(of_toolset.remove(&toolset_id).unwrap_or_default(), instructions);
            let altered = || Error::damaged(self.location(), format!("has an altered tool list: {toolset_id}"));
            (toolset.id() == toolset_id).then_some((toolset_id, toolset)).ok_or_else(altered)
        };
        rows.into_iter().map(assemble).collect()
    }

    fn choose<R: Row>(&self, chosen: impl Fn(&Part) -> bool) -> Vec<PartFile> {
        self.files(R::table().name).filter(|file| chosen(file.part())).cloned().collect()
    }
}

/// Reads the files on all cores.
async fn gather<R: Row>(files: Vec<PartFile>, wanted: Wanted) -> Result<Vec<R>> {
    let table = R::table();
    let read = |file: PartFile| {
        let batches = file.clone().matching(table, wanted.clone());
        async move { batches.await?.into_iter().map(|batch| file.decode(&batch)).collect::<Result<Vec<_>>>() }
    };
    let tasks = Vec::from_iter(files.into_iter().map(read));
    let (mut results, mut batches) = (stream::iter(tasks).map(tokio::spawn).buffered(AT_ONCE).boxed(), Vec::new());
    while let Some(result) = results.next().await {
        batches.extend(result.map_err(|panic| Error::read(format!("the table `{}`", table.name), panic))??);
    }
    let mut rows = Vec::with_capacity(batches.iter().map(Vec::len).sum());
    batches.into_iter().for_each(|mut batch| rows.append(&mut batch));
    Ok(rows)
}
