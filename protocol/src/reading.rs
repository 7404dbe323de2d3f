//! What a conversation found.

use tooltrail_definitions::{Id, Toolset};

use crate::{Failure, Pages, message::Members, modern};

/// How a server is spoken to. `Display` and `FromStr` use the published names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Transport {
    /// Revision 2026-07-28 over HTTP, which has no handshake or session.
    StatelessHttp,
    /// Streamable HTTP with a handshake, from 2025-03-26 to 2025-11-25.
    StreamableHttp,
    /// The HTTP+SSE transport of 2024-11-05.
    Sse,
    /// A process's standard input and output.
    Stdio,
}

/// What a server says of itself before it lists anything.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Greeting {
    /// The protocol version that was agreed.
    pub protocol_version: Option<String>,
    /// The name that it gives itself.
    pub server_name: Option<String>,
    /// The version that it gives itself.
    pub server_version: Option<String>,
    /// What it tells a model about itself.
    pub instructions: Option<String>,
}

impl Greeting {
    /// Reads the result of `initialize` or of `server/discover`.
    pub fn new(result: &Members<'_>) -> Self {
        let info = match result.get("serverInfo") {
            Some(_) => result.object("serverInfo"),
            None => result.object("_meta").object("io.modelcontextprotocol/serverInfo"),
        };
        let discovered = result.get("supportedVersions").map(|_| modern::VERSION.to_owned());
        let short = |text: String| text.chars().take(200).collect();
        Self {
            protocol_version: result.string("protocolVersion").map(short).or(discovered),
            server_name: info.string("name").map(short),
            server_version: info.string("version").map(short),
            // Instructions that are not a string can still change.
            instructions: result.string("instructions").or_else(|| result.get("instructions").map(str::to_owned)),
        }
    }
}

/// A server's whole tool list, still as the text that it sent.
#[derive(Debug, Clone)]
pub struct Reading {
    /// How it was read.
    pub transport: Transport,
    /// What the server said of itself.
    pub greeting: Greeting,
    /// The list.
    pub pages: Pages,
}

impl Reading {
    /// A digest of the list's bytes and the instructions. Equal digests mean equal toolsets, at no cost in parsing.
    pub fn digest(&self) -> Id<32> {
        let instructions = self.greeting.instructions.as_deref();
        let head = [if instructions.is_some() { "instructions" } else { "" }, instructions.unwrap_or_default()];
        Id::of_parts(head.into_iter().chain(self.pages.texts()))
    }

    /// Parses the list. This fails if it has too many tools or nests too deep.
    pub fn toolset(&self) -> Result<Toolset, Failure> {
        Ok(Toolset::new(self.pages.tools()?, self.greeting.instructions.clone()))
    }
}
