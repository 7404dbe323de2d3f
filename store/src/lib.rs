//! The SQLite store: observations, each definition once, and the changes derived from them.
//!
//! A [`Batch`] writes, all or nothing, and derives changes when it commits, so observations may come in any order. A
//! [`View`] reads one consistent state, and is the [`Record`](tooltrail_records::Record) that gets published.
//!
//! ```
//! use tooltrail_definitions::Toolset;
//! use tooltrail_records::{Attempt, Target};
//! use tooltrail_store::Store;
//!
//! let folder = tempfile::tempdir()?;
//! let mut store = Store::open(&folder.path().join("store.sqlite"))?;
//! let target = Target::new("import", "weather", None);
//! let mut batch = store.batch()?;
//! batch.add_target(&target)?;
//! for (time, tools) in [("2026-09-02T03:00Z", r#"[{"name": "forecast"}]"#), ("2026-09-01T03:00Z", "[]")] {
//!     batch.add_reading(target.target_id, time.parse()?, &Toolset::parse(tools, None)?, Attempt::ok())?;
//! }
//! assert_eq!(batch.commit()?.changes, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod batch;
mod changes;
mod codec;
mod error;
mod facts;
mod known;
mod memos;
mod observations;
mod packs;
mod tallies;
mod targets;
mod toolsets;
mod view;

use std::{path::Path, time::Duration};

pub use batch::{Added, Batch};
pub use error::{Error, Result};
pub use known::{Known, LastRead, LastTried};
pub use observations::{Listed, Sighting};
use rusqlite::{Connection, TransactionBehavior};
use tooltrail_records::RULES_VERSION;
pub use view::View;

/// The layout that this version reads and writes.
pub const FORMAT_VERSION: i64 = 2;

/// What takes a store from each earlier format to the next.
const MIGRATIONS: [&str; FORMAT_VERSION as usize - 1] = [include_str!("migrations/from_1.sql")];

/// "TTRL", which tells our files from other SQLite databases.
const APPLICATION_ID: i64 = 0x5454_524c;
const LONGEST_WAIT_FOR_A_WRITER: Duration = Duration::from_secs(60);
const CACHE_KIB: i64 = 24 << 10;
const BULK_CACHE_KIB: i64 = 192 << 10;

/// For the maps that every row goes through, where the standard hash would take a tenth of the time.
type HashMap<K, V> = std::collections::HashMap<K, V, foldhash::fast::RandomState>;

/// An open store. Several processes may read it while one writes.
pub struct Store {
    db: Connection,
}

impl Store {
    /// Opens the store at `path`, or makes it. An earlier format is migrated, and changes that were labelled by other
    /// rules are derived again.
    pub fn open(path: &Path) -> Result<Self> {
        let mut db = Connection::open(path)?;
        db.busy_timeout(LONGEST_WAIT_FOR_A_WRITER)?;
        db.set_prepared_statement_cache_capacity(64);
        db.pragma_update(None, "cache_size", -CACHE_KIB)?;
        if format_of(&db)? != Some(FORMAT_VERSION) {
            db.pragma_update(None, "journal_mode", "wal")?;
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            // Another process may have got there first.
            match format_of(&transaction)? {
                None => transaction.execute_batch(include_str!("schema.sql"))?,
                Some(format) => transaction.execute_batch(&MIGRATIONS[format as usize - 1..].concat())?,
            }
            transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
            transaction.pragma_update(None, "user_version", FORMAT_VERSION)?;
            transaction.commit()?;
        }
        let mut store = Self { db };
        if store.view()?.memo("store", "rules")? != Some(RULES_VERSION) {
            store.rebuild()?;
        }
        Ok(store)
    }

    /// Begins to write. Nothing is kept unless the batch is committed.
    pub fn batch(&mut self) -> Result<Batch<'_>> {
        Batch::new(self.db.transaction_with_behavior(TransactionBehavior::Immediate)?)
    }

    /// Like [`batch`](Self::batch), with more memory for SQLite: for imports.
    pub fn bulk(&mut self) -> Result<Batch<'_>> {
        self.db.pragma_update(None, "cache_size", -BULK_CACHE_KIB)?;
        self.batch()
    }

    /// Begins to read. Later writes by other processes are not seen.
    pub fn view(&self) -> Result<View<'_>> {
        Ok(View { db: self.db.unchecked_transaction()?, newest_tools: Default::default() })
    }

    /// Derives every change, and the labels of every reported one, again.
    pub fn rebuild(&mut self) -> Result<Added> {
        let mut batch = self.batch()?;
        batch.forget_derived()?;
        batch.set_memo("store", "rules", &RULES_VERSION)?;
        batch.commit()
    }

    /// Reads the whole file, and fails if SQLite finds it damaged.
    pub fn check(&self) -> Result<()> {
        match self.db.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))? {
            verdict if verdict == "ok" => Ok(()),
            verdict => Err(Error::Damaged(verdict)),
        }
    }
}

/// None if the file is empty. Anything else but a store that we can read is an error.
fn format_of(db: &Connection) -> Result<Option<i64>> {
    let header = "SELECT * FROM pragma_application_id, pragma_user_version, (SELECT count(*) FROM sqlite_schema)";
    match db.query_row(header, [], |row| <(i64, i64, i64)>::try_from(row))? {
        (0, 0, 0) => Ok(None),
        (APPLICATION_ID, found @ 1..=FORMAT_VERSION, _) => Ok(Some(found)),
        (APPLICATION_ID, found, _) if found > FORMAT_VERSION => Err(Error::Newer(found)),
        _ => Err(Error::Foreign),
    }
}
