//! JSON as a server meant it, with one spelling for each value.
//!
//! General JSON libraries round large numbers and refuse half a surrogate pair. Servers send both, and a record
//! of what they said has to tell `9223372036854775807` from `9223372036854775806`.
//!
//! The canonical form, which [`Value`] displays, has no white space, members sorted by the bytes of their escaped
//! keys (the last of a repeated key wins, as in JavaScript and Python), the escapes of RFC 8785 and exact numbers.

mod number;
mod parse;
mod text;

use std::fmt;

pub use number::Number;
pub(crate) use parse::plain_length;
pub use parse::{members, texts};
pub use text::Text;

/// The deepest nesting of arrays and objects that is read. mcp-tool-set-digest/1 allows 512 levels in the members
/// that it covers, and more in the others.
pub const MAX_DEPTH: usize = 1024;

/// Why text could not be read as JSON.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The text breaks JSON's grammar.
    #[error("not JSON: expected {expected} at byte {offset}")]
    Syntax {
        /// What would have been valid there.
        expected: &'static str,
        /// Bytes from the start of the text.
        offset: usize,
    },
    /// Arrays and objects nest deeper than [`MAX_DEPTH`].
    #[error("JSON nested more than {MAX_DEPTH} levels deep")]
    TooDeep,
}

/// A JSON value that borrows from the text it was read from. Values are equal when their canonical forms are.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Value<'a> {
    /// `null`.
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// A number of any size.
    Number(Number<'a>),
    /// A string.
    String(Text<'a>),
    /// An array.
    Array(Vec<Value<'a>>),
    /// An object's members, sorted by key, each key once.
    Object(Vec<(Text<'a>, Value<'a>)>),
}

impl<'a> Value<'a> {
    /// Reads one JSON value.
    pub fn parse(text: &'a str) -> Result<Self, Error> {
        parse::document(text)
    }

    /// An object's member. `key` must need no escapes.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let Self::Object(members) = self else { return None };
        members.binary_search_by(|(name, _)| name.escaped().cmp(key)).ok().map(|index| &members[index].1)
    }

    /// The string, if this is one.
    pub fn as_text(&self) -> Option<&Text<'a>> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    /// Appends the canonical form.
    pub fn write(&self, out: &mut String) {
        match self {
            Self::Null => out.push_str("null"),
            Self::Bool(value) => out.push_str(if *value { "true" } else { "false" }),
            Self::Number(number) => out.push_str(number.as_str()),
            Self::String(text) => text.write(out),
            Self::Array(items) => write_list(out, ['[', ']'], items, Self::write),
            Self::Object(members) => write_list(out, ['{', '}'], members, |(key, value), out| {
                key.write(out);
                out.push(':');
                value.write(out);
            }),
        }
    }
}

fn write_list<T>(out: &mut String, [open, close]: [char; 2], items: &[T], write: impl Fn(&T, &mut String)) {
    out.push(open);
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            out.push(',');
        }
        write(item, out);
    }
    out.push(close);
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        self.write(&mut text);
        formatter.write_str(&text)
    }
}
