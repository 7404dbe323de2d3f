//! One tool's definition.

use std::sync::Arc;

use serde::{Serialize, Serializer, ser};
use serde_json::value::RawValue;

use crate::{
    Error, Path, ToolId,
    diff::Step,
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
        let [text] = json::texts(&self.definition, [key]);
        text
    }

    /// The path and text of each key, string or other single value that is `wanted`.
    pub fn find_texts(&self, wanted: impl Fn(&str) -> bool) -> Result<Vec<(String, String)>, Error> {
        let mut found = Vec::new();
        each_place(&Path::default(), &self.value()?, &mut |path, text| {
            found.extend(wanted(text).then(|| (path.to_string(), text.to_owned())));
        });
        Ok(found)
    }

    /// The definition as a tree. This fails only if [`stored`](Self::stored) was given something else.
    pub fn value(&self) -> Result<Value<'_>, json::Error> {
        Value::parse(&self.definition)
    }
}

fn each_place<'a>(path: &Path<'a>, value: &Value<'a>, visit: &mut impl FnMut(&Path<'a>, &str)) {
    match value {
        Value::Object(members) => {
            for (key, value) in members {
                let path = path.then(Step::Key(key.clone()));
                visit(&path, &key.decoded());
                each_place(&path, value, visit);
            }
        }
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(index, item)| each_place(&path.then(Step::Index(index)), item, visit));
        }
        Value::String(text) => visit(path, &text.decoded()),
        other => visit(path, &other.to_string()),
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
