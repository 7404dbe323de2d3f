//! Turns a snapshot into static pages and Atom feeds for any web host.
//!
//! [`build`] brings a folder or bucket up to date with a snapshot. It keeps a ledger there of what each file was made
//! from, so a night writes only what changed, on any machine, and gives the same files as a build from nothing.
//! [`Preview`] serves a folder on loopback.
//!
//! ```
//! use tooltrail_site::{Settings, build};
//! use tooltrail_snapshots::Destination;
//!
//! # tokio::runtime::Runtime::new()?.block_on(async {
//! let folder = tempfile::tempdir()?;
//! let store = tooltrail_store::Store::open(&folder.path().join("store.sqlite"))?;
//! let snapshot = tooltrail_snapshots::publish(&store.view()?, &folder.path().join("snapshots")).await?;
//!
//! let (site, settings) = (Destination::new(&folder.path().join("site").into())?, Settings::default());
//! assert!(build(&snapshot, &site, &settings, |_, _| ()).await?.written > 0);
//! assert_eq!(build(&snapshot, &site, &settings, |_, _| ()).await?.written, 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! # })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod block;
mod build;
mod catalog;
mod chart;
mod counted;
mod excerpt;
mod feed;
mod file;
mod filters;
mod host;
mod key;
mod ledger;
mod pages;
mod serve;
mod standing;
mod update;
mod wording;

pub use build::build;
pub use serve::Preview;
use tooltrail_snapshots::Location;
pub use update::Built;
use url::Url;

/// What a publisher chooses about a site.
#[derive(Debug, Clone)]
pub struct Settings {
    /// The name at the top of each page.
    pub title: String,
    /// Where the public finds the site, ending in `/`. With it, feeds and examples have whole addresses.
    pub url: Option<Url>,
    /// Write every file, whatever the ledger says.
    pub fresh: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { title: "tooltrail".to_owned(), url: None, fresh: false }
    }
}

/// Why a site could not be built.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The snapshot could not be read, or the destination reached.
    #[error(transparent)]
    Snapshot(#[from] tooltrail_snapshots::Error),
    /// A figure could not be worked out.
    #[error(transparent)]
    Figure(#[from] tooltrail_figures::Error),
    /// The snapshot lacks a reading that it refers to, or a definition is not JSON.
    #[error("the snapshot is damaged: {0}; check it with `tooltrail verify`")]
    Damaged(String),
    /// A file of the site could not be read, written or deleted.
    #[error("cannot update {file}")]
    Host {
        /// Which.
        file: Location,
        /// What went wrong.
        source: Box<dyn std::error::Error + Send + Sync>,
    },
    /// The destination has someone else's pages.
    #[error(
        "{0} has an index.html that tooltrail did not write; choose another place for the site, or remove that file"
    )]
    Foreign(Location),
    /// A template could not be filled in.
    #[error(transparent)]
    Template(#[from] askama::Error),
}

/// A result with this crate's error.
pub type Result<T, E = Error> = std::result::Result<T, E>;
