//! What servers said, each thing once.

use jiff::civil::Date;
use tooltrail_definitions::{ToolId, ToolsetId, json};

columns! {
    /// One row for each distinct definition.
    pub struct ToolRow in "tools" {
        /// The SHA-256 of `definition`.
        pub tool_id: ToolId,
        /// Its name, if that is a string.
        pub name: Option<String>,
        /// Its top-level description, if that is a string.
        pub description: Option<String>,
        /// All its members, as canonical JSON.
        pub definition: String,
        /// The date of the earliest observation that has it.
        pub first_seen_on: Date,
    }
}

impl ToolRow {
    /// The row of a definition in canonical form.
    pub fn new(tool_id: ToolId, definition: &str, first_seen_on: Date) -> Self {
        let [name, description] = json::texts(definition, ["name", "description"]);
        Self { tool_id, name, description, definition: definition.to_owned(), first_seen_on }
    }
}

columns! {
    /// One row for each distinct reading: a list of tools, in any order, and the server's instructions.
    pub struct ToolsetRow in "toolsets" {
        /// From its tools' ids and its instructions.
        pub toolset_id: ToolsetId,
        /// What the server tells a model about itself.
        pub instructions: Option<String>,
        /// Its mcp-tool-set-digest/1; null where that is undefined.
        pub interop_digest: Option<String>,
        /// The date of the earliest observation that has it.
        pub first_seen_on: Date,
    }
}

columns! {
    /// One row for each tool in each reading. A tool that was listed twice has two.
    pub struct ToolsetTool in "toolset_tools" {
        /// The reading.
        pub toolset_id: ToolsetId,
        /// The tool.
        pub tool_id: ToolId,
    }
}
