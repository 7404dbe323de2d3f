//! A table for DataFusion, from the manifest alone: nothing is listed, and no file is opened until it is scanned.

use std::sync::Arc;

use datafusion::{
    arrow::datatypes::{DataType, SchemaRef},
    catalog::{Session, TableProvider},
    common::{Statistics, internal_datafusion_err, stats::Precision},
    datasource::{
        TableType,
        listing::PartitionedFile,
        physical_plan::{FileGroup, FileScanConfigBuilder, ParquetFileReaderFactory, ParquetSource},
        source::DataSourceExec,
    },
    error::Result,
    execution::object_store::ObjectStoreUrl,
    logical_expr::Expr,
    parquet::arrow::async_reader::AsyncFileReader,
    physical_plan::{ExecutionPlan, metrics::ExecutionPlanMetricsSet},
};
use tooltrail_records::Table;

use crate::{columns, read::PartFile};

#[derive(Debug, Clone)]
pub(super) struct Parts {
    schema: SchemaRef,
    files: Vec<PartFile>,
}

impl Parts {
    pub(super) fn new(table: &Table, files: Vec<PartFile>) -> Self {
        Self { schema: columns::schema(table, &DataType::Utf8View), files }
    }
}

#[async_trait::async_trait]
impl TableProvider for Parts {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&[usize]>,
        _: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let source = ParquetSource::new(self.schema.clone())
            .with_table_parquet_options(state.table_options().parquet.clone())
            .with_parquet_file_reader_factory(Arc::new(self.clone()));
        let parts = || self.files.iter().map(PartFile::part);
        // The planner builds a join on its smaller side.
        let rows = parts().fold(0_usize, |rows, part| rows.saturating_add(part.rows as usize));
        let statistics = Statistics::new_unknown(&self.schema).with_num_rows(Precision::Inexact(rows));
        let files = parts().map(|part| PartitionedFile::new(&part.path, part.bytes));
        let scan = FileScanConfigBuilder::new(ObjectStoreUrl::local_filesystem(), Arc::new(source))
            .with_file_group(FileGroup::new(files.collect()))
            .with_statistics(statistics)
            .with_projection_indices(projection.map(<[_]>::to_vec))?
            .with_limit(limit);
        Ok(DataSourceExec::from_data_source(scan.build()))
    }
}

impl ParquetFileReaderFactory for Parts {
    fn create_reader(
        &self,
        _: usize,
        wanted: PartitionedFile,
        _: Option<usize>,
        _: &ExecutionPlanMetricsSet,
    ) -> Result<Box<dyn AsyncFileReader + Send>> {
        let file = self.files.iter().find(|file| file.part().path == wanted.path().as_ref());
        Ok(Box::new(file.ok_or_else(|| internal_datafusion_err!("{} is not a part", wanted.path()))?.clone()))
    }
}
