//! Dated, signed Parquet snapshots of the record: writing them, copying them, checking them and asking them.
//!
//! A [`Snapshot`] is read where it lies, in a folder, on a web host or in a bucket, and only the bytes that a question
//! needs are fetched. A [`Shelf`] is a folder of snapshots that share their unchanged parts, and a [`Draft`] is the next
//! one on it. This is the only crate that knows Arrow and DataFusion.
//!
//! ```
//! use tooltrail_records::{Cell, Target};
//!
//! # tokio::runtime::Runtime::new()?.block_on(async {
//! let folder = tempfile::tempdir()?;
//! let mut store = tooltrail_store::Store::open(&folder.path().join("store.sqlite"))?;
//! let weather = Target::new("import", "weather", None);
//! let mut batch = store.batch()?;
//! batch.add_target(&weather)?;
//! batch.commit()?;
//!
//! let snapshot = tooltrail_snapshots::publish(&store.view()?, &folder.path().join("snapshots")).await?;
//! assert_eq!(snapshot.find::<Target>("server", ["weather"]).await?, [weather.clone()]);
//! let sql = "SELECT * FROM targets WHERE source = $source";
//! assert_eq!(snapshot.rows::<Target>(sql, &[("source", Cell::Text("import".into()))]).await?, [weather]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! # })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod audit;
mod columns;
mod describe;
mod destination;
mod edition;
mod error;
mod index;
mod keys;
mod location;
mod manifest;
mod read;
mod shelf;
mod sql;
mod storage;
mod sums;
mod write;

pub use describe::{sql_type, table_page, tables_page};
pub use destination::{Copied, Destination};
pub use edition::Edition;
pub use error::{Error, Result};
pub use keys::{PublicKey, SigningKey};
pub use location::Location;
pub use manifest::{FORMAT_VERSION, Link, MANIFEST, Manifest, Part};
pub use read::Snapshot;
pub use shelf::{Shelf, is_in_snapshot, real_path};
pub use sql::{Answer, Format, Params};
pub use write::{Draft, Imprint, publish};

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
