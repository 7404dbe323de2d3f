//! SQL over a snapshot, through DataFusion.

mod errors;
mod output;
mod table;

use std::sync::Arc;

use datafusion::{
    arrow::{array::RecordBatch, datatypes::SchemaRef},
    common::ScalarValue,
    error::DataFusionError,
    execution::SendableRecordBatchStream,
    prelude::{SQLOptions, SessionConfig, SessionContext},
};
use futures::TryStreamExt;
pub use output::Format;
use serde::de::DeserializeOwned;
use tooltrail_records::{Cell, Row, tables};

use crate::{Error, Result, Snapshot, columns};

/// The value of each `$name` in a query. Names that the query lacks are ignored.
pub type Params<'a> = [(&'a str, Cell<'a>)];

/// The rows of a query, which come as they are worked out.
pub struct Answer {
    batches: SendableRecordBatchStream,
}

impl Answer {
    fn schema(&self) -> SchemaRef {
        self.batches.schema()
    }

    async fn next(&mut self) -> Result<Option<RecordBatch>> {
        self.batches.try_next().await.map_err(errors::explain)
    }
}

impl Snapshot {
    /// Starts a query. Anything that would write, or read another file, is refused.
    pub async fn ask(&self, sql: &str, params: &Params<'_>) -> Result<Answer> {
        let read_only = SQLOptions::new().with_allow_ddl(false).with_allow_dml(false).with_allow_statements(false);
        let values = Vec::from_iter(params.iter().map(|(name, cell)| (*name, scalar(cell))));
        let start = async {
            let frame = self.engine().sql_with_options(sql, read_only).await?;
            frame.with_param_values(values)?.execute_stream().await
        };
        Ok(Answer { batches: Box::pin(start).await.map_err(errors::explain)? })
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

    fn engine(&self) -> &SessionContext {
        self.0.engine.get_or_init(|| {
            let mut config = SessionConfig::new().with_information_schema(true);
            config.options_mut().execution.time_zone = columns::UTC.parse().ok();
            let engine = SessionContext::new_with_config(config);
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
