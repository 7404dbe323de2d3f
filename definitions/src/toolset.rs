//! Everything that one reading of a server found.

use crate::{Error, Tool, ToolId, ToolsetId, json::Value};

/// A server's tools, in no particular order, and its instructions.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Toolset {
    id: ToolsetId,
    tools: Vec<Tool>,
    instructions: Option<String>,
}

impl Toolset {
    /// The set of these tools. A tool listed twice counts twice.
    pub fn new(mut tools: Vec<Tool>, instructions: Option<String>) -> Self {
        tools.sort_by_key(Tool::id);
        let ids: Vec<_> = tools.iter().map(Tool::id).collect();
        Self { id: Self::id_of(&ids, instructions.as_deref()), tools, instructions }
    }

    /// Reads a JSON array of tools.
    pub fn parse(tools: &str, instructions: Option<String>) -> Result<Self, Error> {
        Self::from_value(&Value::parse(tools)?, instructions)
    }

    /// The set of the tools in this array.
    pub fn from_value(tools: &Value<'_>, instructions: Option<String>) -> Result<Self, Error> {
        let Value::Array(tools) = tools else { return Err(Error::NotAList) };
        Ok(Self::new(tools.iter().map(Tool::new).collect(), instructions))
    }

    /// The id of the set with these tools, in ascending order of id, and instructions.
    pub fn id_of(tools: &[ToolId], instructions: Option<&str>) -> ToolsetId {
        let ids: Vec<u8> = tools.iter().flat_map(|id| id.0).collect();
        ToolsetId::of_parts([ids.as_slice()].into_iter().chain(instructions.map(str::as_bytes)))
    }

    /// An id that is the same exactly when no tool and no instruction differs.
    pub fn id(&self) -> ToolsetId {
        self.id
    }

    /// The tools, in ascending order of id.
    pub fn tools(&self) -> &[Tool] {
        &self.tools
    }

    /// What the server tells a model about itself.
    pub fn instructions(&self) -> Option<&str> {
        self.instructions.as_deref()
    }
}
