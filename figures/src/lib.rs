//! tooltrail's published figures, each from one SQL file.
//!
//! A [`Query`] is a file of `queries/`, which runs unchanged in DuckDB. A [`Scope`] narrows it, and a [`Figure`] is
//! what it gave on a snapshot, with the SQL that gave it. A [`Study`] holds figures that someone else published, to be
//! recounted. No figure is worked out anywhere but in SQL.
//!
//! ```
//! use tooltrail_figures::{Query, Scope};
//!
//! let query = Query::named("by_day").unwrap();
//! let scope = Scope { source: Some("histor".into()), from: "2026-10-01".parse().ok(), ..Scope::default() };
//! assert_eq!(query.title, "Changes by day");
//! assert!(query.sql(&scope).contains("source = 'histor'"));
//! assert!(query.sql(&scope).contains("BETWEEN DATE '2026-10-01'"));
//! ```

mod claims;
mod figure;
mod headline;
mod query;
mod reproduce;
mod scope;
mod text;

pub use claims::{InvalidClaims, Study};
pub use figure::Figure;
pub use headline::{Headline, published};
pub use query::Query;
pub use reproduce::Reproduction;
pub use scope::Scope;
pub use text::show;

/// Why there is no figure.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The snapshot could not be read, or the SQL could not run.
    #[error(transparent)]
    Snapshot(#[from] tooltrail_snapshots::Error),
    /// No query has this name.
    #[error("there is no query named `{0}`")]
    UnknownQuery(String),
    /// The snapshot lacks the source that was asked for.
    #[error("this snapshot has no source `{wanted}`; it has {}", text::list(.known))]
    UnknownSource {
        /// The source that was asked for.
        wanted: String,
        /// Those that it has.
        known: Vec<String>,
    },
    /// No source is the obvious one.
    #[error("this snapshot has the sources {}, which are never added up; choose one with --source", text::list(.0))]
    SeveralSources(Vec<String>),
    /// Rows do not have the shape that was asked for.
    #[error(transparent)]
    Rows(#[from] serde_json::Error),
    /// A claim could not be recounted.
    #[error("cannot recount `{figure}`: {cause}")]
    Claim {
        /// What the claim is about.
        figure: String,
        /// What went wrong.
        cause: String,
    },
}

/// The result of working out a figure.
pub type Result<T, E = Error> = std::result::Result<T, E>;
