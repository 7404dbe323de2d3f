//! One read-only MCP conversation: greet a server, list its tools, and leave. No tool is ever called.
//!
//! [`http::read`] reads a URL over whichever [`Transport`] it speaks, and [`stdio::read`] reads a process's pipes.
//! Either gives a whole [`Reading`] or a [`Failure`] with a stable [`Outcome`], never part of a list. A proxy can
//! build on [`message`], [`Pages`], [`modern`] and [`http::Messages`].
//!
//! ```
//! use tooltrail_protocol::stdio;
//!
//! let said = r#"Listening on stdio
//! {"jsonrpc": "2.0", "id": 1, "result": {"protocolVersion": "2025-06-18", "instructions": "Ask first."}}
//! {"jsonrpc": "2.0", "id": 2, "result": {"tools": [{"name": "search"}]}}"#;
//! # tokio::runtime::Runtime::new().unwrap().block_on(async {
//! let reading = stdio::read(said.as_bytes(), tokio::io::sink(), &stdio::Options::default()).await?;
//! assert_eq!(reading.greeting.protocol_version.as_deref(), Some("2025-06-18"));
//! assert_eq!(reading.toolset()?.tools().len(), 1);
//! # Ok::<(), tooltrail_protocol::Failure>(()) }).unwrap();
//! ```

mod conversation;
mod failure;
pub mod http;
pub mod message;
pub mod modern;
mod pages;
mod reading;
pub mod stdio;

pub use failure::{Failure, Outcome};
pub use pages::Pages;
pub use reading::{Greeting, Reading, Transport};

/// The most bytes that one reading may take in, counted after decompression.
pub const MAX_BYTES: usize = 32 << 20;

/// The most pages of one tool list.
pub const MAX_PAGES: usize = 1000;

/// The most tools in one list.
pub const MAX_TOOLS: usize = 50_000;

/// How we introduce ourselves. A list can depend on who asks, so this does not follow our releases.
const CLIENT_INFO: &str = r#"{"name":"tooltrail","version":"1"}"#;
