//! SQL over a snapshot, through DataFusion.

mod errors;
mod json;
mod output;
mod table;

use std::{collections::HashSet, sync::Arc};

use datafusion::{
    arrow::{
        array::RecordBatch,
        datatypes::{Schema, SchemaRef},
    },
    common::ScalarValue,
    error::DataFusionError,
    execution::{SendableRecordBatchStream, memory_pool::FairSpillPool, runtime_env::RuntimeEnvBuilder},
    prelude::{SQLOptions, SessionConfig, SessionContext},
    sql::parser::DFParser,
};
use futures::{FutureExt, TryStreamExt, future::BoxFuture};
pub use output::Format;
use serde::de::DeserializeOwned;
use tooltrail_records::{Cell, Row, tables};

use crate::{Error, Result, Snapshot, columns};

const DEFAULT_MEMORY_BYTES: usize = 2 << 30;

/// The value of each `$name` in a query. Names that the query lacks are ignored.
pub type Params<'a> = [(&'a str, Cell<'a>)];

/// The rows of a query, which come as they are worked out.
pub struct Answer {
    schema: SchemaRef,
    batches: SendableRecordBatchStream,
}

impl Answer {
    /// A name that repeats, as after a join, gets a number: JSON and Parquet could keep only one such column.
    fn new(batches: SendableRecordBatchStream) -> Self {
        let (schema, mut taken) = (batches.schema(), HashSet::new());
        let fields = schema.fields().iter().map(|field| {
            let numbered = (1..).map(|number| format!("{}_{number}", field.name()));
            let mut names =
                [field.name().clone()].into_iter().chain(numbered.filter(|name| schema.index_of(name).is_err()));
            field.as_ref().clone().with_name(names.find(|name| taken.insert(name.clone())).unwrap_or_default())
        });
        Self { schema: Arc::new(Schema::new(Vec::from_iter(fields))), batches }
    }

    async fn next(&mut self) -> Result<Option<RecordBatch>> {
        let renamed = |batch: RecordBatch| Ok(RecordBatch::try_new(self.schema.clone(), batch.columns().to_vec())?);
        self.batches.try_next().await.and_then(|batch| batch.map(renamed).transpose()).map_err(errors::explain)
    }
}

impl Snapshot {
    /// Starts a query. Anything that would write, or read another file, is refused.
    pub fn ask<'a>(&'a self, sql: &'a str, params: &'a Params<'a>) -> BoxFuture<'a, Result<Answer>> {
        // An `async fn` is compiled again in each crate that calls it, and this one takes much of the planner along.
        self.start(sql, params).boxed()
    }

    async fn start(&self, sql: &str, params: &Params<'_>) -> Result<Answer> {
        match DFParser::parse_sql(sql).map_err(errors::explain)?.len() {
            0 => return Err(Error::Sql("there is no query, only comments or space".into())),
            1 => {}
            _ => return Err(Error::Sql("give one query at a time; use WITH to build one from several".into())),
        }
        let read_only = SQLOptions::new().with_allow_ddl(false).with_allow_dml(false).with_allow_statements(false);
        let values = Vec::from_iter(params.iter().map(|(name, cell)| (*name, scalar(cell))));
        let start = async {
            let frame = self.engine(DEFAULT_MEMORY_BYTES).sql_with_options(sql, read_only).await?;
            frame.with_param_values(values)?.execute_stream().await
        };
        let answer = Answer::new(start.await.map_err(errors::explain)?);
        if answer.schema.fields().is_empty() {
            return Err(Error::Sql("the query has no columns; begin it with SELECT *".into()));
        }
        Ok(answer)
    }

    /// The same snapshot, whose queries may use this much memory before they spill to disk, in place of 2 GiB.
    pub fn with_memory(&self, bytes: usize) -> Self {
        let fresh = Self::new(self.0.folder.clone(), self.0.parts.clone(), self.manifest().clone(), self.id());
        fresh.engine(bytes);
        fresh
    }

    /// The rows of a query that has all the columns of `R`'s table.
    pub async fn rows<R: Row>(&self, sql: &str, params: &Params<'_>) -> Result<Vec<R>> {
        let (mut answer, mut batches) = (self.ask(sql, params).await?, Vec::new());
        while let Some(batch) = answer.next().await? {
            batches.push(batch);
        }
        let mut rows = Vec::new();
        for batch in batches {
            rows.append(&mut columns::rows(&batch).map_err(|error| errors::explain(DataFusionError::from(error)))?);
        }
        Ok(rows)
    }

    /// The rows of a query, each read as a JSON object with a member for each column.
    pub async fn query<T: DeserializeOwned>(&self, sql: &str, params: &Params<'_>) -> Result<Vec<T>> {
        let mut json = Vec::new();
        self.ask(sql, params).await?.write(Format::Json, &mut json).await?;
        serde_json::from_slice(&json)
            .map_err(|error| Error::Sql(format!("a query gave other rows than expected: {error}")))
    }

    fn engine(&self, memory_bytes: usize) -> &SessionContext {
        self.0.engine.get_or_init(|| {
            let mut config = SessionConfig::new().with_information_schema(true);
            config.options_mut().execution.time_zone = columns::UTC.parse().ok();
            let memory = Arc::new(FairSpillPool::new(memory_bytes));
            let runtime = RuntimeEnvBuilder::new().with_memory_pool(memory).build_arc();
            let engine = SessionContext::new_with_config_rt(config, runtime.expect("nothing is opened yet"));
            engine.register_udf(json::function());
            for table in tables() {
                let parts = table::Parts::new(table, self.files(table.name).cloned().collect());
                engine.register_table(table.name, Arc::new(parts)).expect("each table has its own name");
            }
            engine
        })
    }
}

fn scalar(cell: &Cell<'_>) -> ScalarValue {
    match cell {
        Cell::Null => ScalarValue::Null,
        Cell::Text(text) => ScalarValue::Utf8(Some(text.to_string())),
        Cell::Integer(number) => ScalarValue::Int64(Some(*number)),
        Cell::Boolean(holds) => ScalarValue::Boolean(Some(*holds)),
        Cell::Time(time) => ScalarValue::TimestampMicrosecond(Some(time.as_microsecond()), Some(columns::UTC.into())),
        Cell::Date(date) => ScalarValue::Date32(Some(columns::day_number(*date))),
    }
}
