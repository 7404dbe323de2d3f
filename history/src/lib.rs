//! A snapshot as people read it: a server's timeline, a change with its diff, and where some text was said.
//!
//! [`timelines`] and [`reviews`] take many servers or changes at once, and look rows up by key. Only [`search`]
//! reads whole tables.
//!
//! ```no_run
//! use tooltrail_definitions::Detail;
//! use tooltrail_history::{Event, reviews, timelines};
//!
//! # async fn print(snapshot: &tooltrail_snapshots::Snapshot) -> tooltrail_history::Result<()> {
//! for timeline in timelines(snapshot, &["com.example/weather".to_owned()]).await? {
//!     let changes: Vec<_> = timeline.events.iter().filter_map(Event::change).collect();
//!     for review in reviews(snapshot, &changes, Detail::Brief).await? {
//!         println!("{review}");
//!     }
//! }
//! # Ok(())
//! # }
//! ```

mod changes;
mod names;
mod search;
mod timeline;

pub use changes::{Found, find_change, recent_changes, reviews, short_id};
pub use names::find_server;
pub use search::{Hit, Hits, Search, search};
pub use timeline::{Event, State, Timeline, Tracked, What, When, timelines};

/// Why something could not be read from a snapshot. Text from the snapshot is in it as it was written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The snapshot's files could not be read.
    #[error(transparent)]
    Snapshot(#[from] tooltrail_snapshots::Error),
    /// A row refers to one that is not there, or a definition is not JSON.
    #[error("the snapshot is damaged: {0}; check it with `tooltrail verify`")]
    Damaged(String),
    /// The text cannot be the start of a change's id.
    #[error("`{0}` is not a change's id: give at least 6 of the hexadecimal digits that `tooltrail log` prints")]
    NotAnId(String),
    /// No change has this id.
    #[error("no change in this snapshot has the id {0}")]
    UnknownChange(String),
    /// No server has this name or address.
    #[error("no server in this snapshot has `{0}` in its name or address")]
    UnknownServer(String),
    /// Several things go by this name.
    #[error("`{asked}` could mean {count} {things}; name one of them:\n  {}", .some.join("\n  "))]
    Ambiguous {
        /// What was asked for.
        asked: String,
        /// What they are, in the plural.
        things: &'static str,
        /// How many there are.
        count: usize,
        /// The first few.
        some: Vec<String>,
    },
    /// The server was not read at that version or by that time.
    #[error("{server} has no reading {when}; {known}")]
    NotRead {
        /// The server.
        server: String,
        /// What was asked for.
        when: When,
        /// What there is.
        known: String,
    },
    /// There is nothing to search for, or far too much.
    #[error("give between 1 and {} characters to search for", search::LONGEST_TEXT)]
    SearchText,
}

/// A result with this crate's error.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    fn ambiguous(asked: &str, things: &'static str, choices: impl ExactSizeIterator<Item = impl ToString>) -> Self {
        const MOST_CHOICES: usize = 20;
        let count = choices.len();
        let line = |choice: String| tooltrail_definitions::visible_line(&choice).into_owned();
        let some = choices.take(MOST_CHOICES).map(|choice| line(choice.to_string())).collect();
        Self::Ambiguous { asked: asked.to_owned(), things, count, some }
    }
}

impl From<tooltrail_definitions::Error> for Error {
    fn from(error: tooltrail_definitions::Error) -> Self {
        Self::Damaged(format!("a definition is {error}"))
    }
}
