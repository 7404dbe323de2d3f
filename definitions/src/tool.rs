//! One tool's definition.

use std::sync::Arc;

use serde::{Serialize, Serializer, ser};
use serde_json::value::RawValue;

use crate::{
    Error, ToolId,
    json::{self, Value},
};

/// A tool's whole definition in canonical form. Anything that a server lists is kept, valid by the protocol or not.
#[derive(Debug, Clone)]
pub struct Tool {
    id: ToolId,
    definition: Arc<str>,
}

impl Tool {
    /// Reads one definition.
    pub fn parse(text: &str) -> Result<Self, Error> {
        Ok(Self::new(&Value::parse(text)?))
    }

    /// The tool with this definition.
    pub fn new(definition: &Value<'_>) -> Self {
        let mut text = String::with_capacity(1024);
        definition.write(&mut text);
        Self::stored(ToolId::of(&text), text.into())
    }

    /// A tool whose [`id`](Self::id) and [`definition`](Self::definition) were kept earlier. Nothing is checked.
    pub fn stored(id: ToolId, definition: Arc<str>) -> Self {
        Self { id, definition }
    }

    /// The SHA-256 of [`definition`](Self::definition).
    pub fn id(&self) -> ToolId {
        self.id
    }

    /// Every member, as canonical JSON.
    pub fn definition(&self) -> &str {
        &self.definition
    }

    /// A top-level member such as `name`, if it is a string.
    pub fn text(&self, key: &str) -> Option<String> {
        let (_, value) = json::members(&self.definition).find(|(name, _)| *name == key)?;
        Some(Value::parse(value).ok()?.as_text()?.decoded().into_owned())
    }

    /// The definition as a tree. This fails only if [`stored`](Self::stored) was given something else.
    pub fn value(&self) -> Result<Value<'_>, json::Error> {
        Value::parse(&self.definition)
    }
}

impl PartialEq for Tool {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Tool {}

impl Serialize for Tool {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::from_str::<&RawValue>(&self.definition).map_err(ser::Error::custom)?.serialize(serializer)
    }
}
