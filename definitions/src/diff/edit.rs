//! One value that differs.

use std::{borrow::Cow, fmt};

use xxhash_rust::xxh3::xxh3_64;

use super::Path;
use crate::{Label, Labels, json::Value};

/// One value that came, went or was replaced.
///
/// A list whose remaining items changed places has an edit of its own, labelled [`Label::OrderOnly`], that holds
/// the whole list on both sides.
#[derive(Debug, Clone)]
pub struct Edit<'a> {
    /// Where in the tool it is.
    pub path: Path<'a>,
    /// What was there.
    pub old: Option<Content<'a>>,
    /// What is there now.
    pub new: Option<Content<'a>>,
    /// The labels that this edit is a cause of, or that would hold if it were the only one.
    pub labels: Labels,
}

/// One side of an edit. It displays as bare text or as JSON.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Content<'a> {
    /// A string.
    Text(Cow<'a, str>),
    /// Any other value, or a string with half a surrogate pair, which only JSON can spell.
    Json(Value<'a>),
}

impl<'a> Edit<'a> {
    pub(super) fn new(path: Path<'a>, old: Option<Value<'a>>, new: Option<Value<'a>>) -> Self {
        Self { path, old: old.map(Content::from), new: new.map(Content::from), labels: Labels::default() }
    }

    pub(super) fn of_instructions(old: Option<&'a str>, new: Option<&'a str>) -> Self {
        let [old, new] = [old, new].map(|text| text.map(|text| Content::Text(text.into())));
        Self { path: Path::instructions(), old, new, labels: Labels::from_iter([Label::InstructionsChanged]) }
    }

    /// Both sides, if both are text.
    pub fn texts(&self) -> Option<(&str, &str)> {
        match (&self.old, &self.new) {
            (Some(Content::Text(old)), Some(Content::Text(new))) => Some((old, new)),
            _ => None,
        }
    }

    pub(super) fn is_layout(&self) -> bool {
        self.labels.contains(Label::OrderOnly) || self.labels.contains(Label::WhitespaceOnly)
    }

    /// The path, and the sum of the new words' hashes less that of the old: words on both sides cancel out.
    pub(super) fn fingerprint(&self) -> [u64; 2] {
        let sum = |side: &Option<Content<'_>>| match side {
            None => 0,
            Some(Content::Text(text)) => {
                text.split_whitespace().map(|word| xxh3_64(word.as_bytes())).fold(0, u64::wrapping_add)
            }
            Some(Content::Json(value)) => xxh3_64(value.to_string().as_bytes()),
        };
        [self.path.fingerprint(), sum(&self.new).wrapping_sub(sum(&self.old))]
    }
}

impl Content<'_> {
    /// The value as canonical JSON.
    pub fn to_json(&self) -> String {
        match self {
            Self::Text(text) => serde_json::Value::from(&**text).to_string(),
            Self::Json(value) => value.to_string(),
        }
    }
}

impl<'a> From<Value<'a>> for Content<'a> {
    fn from(value: Value<'a>) -> Self {
        match value {
            Value::String(text) if !text.has_lone_surrogate() => Self::Text(text.decoded().into_owned().into()),
            value => Self::Json(value),
        }
    }
}

impl fmt::Display for Content<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => text.fmt(formatter),
            Self::Json(value) => value.fmt(formatter),
        }
    }
}
