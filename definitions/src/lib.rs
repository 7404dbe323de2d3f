//! MCP tool definitions, their ids, and what changed between two lists of them.
//!
//! A [`Tool`] is one definition in canonical form, and a [`Toolset`] is everything that one reading of a server
//! found. Their ids come from their content, so key order, tool order, escapes and the spelling of numbers never
//! look like a change. The crate does no I/O.
//!
//! ```
//! use tooltrail_definitions::Toolset;
//!
//! let monday = Toolset::parse(r#"[{"name": "search", "inputSchema": {"maximum": 1e3}}]"#, None)?;
//! let tuesday = Toolset::parse(r#"[{"inputSchema": {"maximum": 1000}, "name": "search"}]"#, None)?;
//! assert_eq!(monday.id(), tuesday.id());
//! # Ok::<(), tooltrail_definitions::Error>(())
//! ```

mod diff;
mod digest;
mod id;
pub mod json;
mod label;
mod review;
mod rules;
mod saved;
mod tool;
mod toolset;
mod visible;
mod words;

pub use diff::{Content, Diff, Edit, Path, Status, ToolDiff};
pub use id::{Id, InvalidId, ToolId, ToolsetId};
pub use label::{Label, Labels};
pub use review::{Detail, Entry, EntryKind, Piece, Review, Role, Section, Span, counted, markdown_code, summary};
pub use rules::prose::directive_count;
pub use saved::SavedError;
pub use tool::Tool;
pub use toolset::Toolset;
pub use visible::{unseen, visible, visible_line};
pub use words::{Side, word_diff};

/// Why some text is not a list of tools.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The text is not JSON, or is past a limit.
    #[error(transparent)]
    Json(#[from] json::Error),
    /// The text is JSON, but not an array.
    #[error("the tools are not a JSON array")]
    NotAList,
}
