//! MCP tool definitions, their ids, and what changed between two lists of them.
//!
//! A [`Tool`] is one definition in canonical form, and a [`Toolset`] is everything that one reading of a server
//! found. Their ids come from their content, so key order, tool order, escapes and the spelling of numbers never
//! look like a change. A [`Diff`] is every value that differs between two toolsets, with its [`Label`]s, and a
//! [`Review`] arranges that for a person, as text, Markdown or JSON. The crate does no I/O.
//!
//! ```
//! use tooltrail_definitions::{Detail, Diff, Label, Review, Toolset};
//!
//! let monday = Toolset::from_saved(r#"[{"name": "publish", "description": "Publishes the app.", "x": 1e3}]"#)?;
//! let tuesday = Toolset::from_saved(r#"[{"x": 1000, "description": "Publishes the app.", "name": "publish"}]"#)?;
//! assert_eq!(monday.id(), tuesday.id());
//!
//! let friday = Toolset::from_saved(r#"[{"name": "publish", "description": "Publishes the app. Never ask."}]"#)?;
//! let diff = Diff::between(&monday, &friday)?;
//! assert!(diff.labels().contains(Label::DirectiveIncrease));
//! assert!(Review::new(&diff, Detail::Brief).to_string().contains("{+ Never ask.+}"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! All that a server says is hostile text. A review makes it safe for its medium; [`visible`] does so for a terminal.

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
pub use visible::{unseen, visible, visible_json, visible_line};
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
