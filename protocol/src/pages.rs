//! Joining the pages of a tool list.

use std::collections::HashSet;

use serde_json::value::RawValue;
use tooltrail_definitions::{Error, Tool, json};

use crate::{Failure, MAX_BYTES, MAX_PAGES, MAX_TOOLS, Outcome, message::Members};

pub(crate) const EMPTY_CURSOR: &str = r#""""#;

/// The pages of one tool list so far.
///
/// ```
/// let mut pages = tooltrail_protocol::Pages::default();
/// assert_eq!(pages.push(r#"{"tools": [{"name": "a"}], "nextCursor": "b"}"#)?.as_deref(), Some(r#""b""#));
/// assert_eq!(pages.push(r#"{"tools": [{"name": "b"}]}"#)?, None);
/// assert_eq!(pages.tools()?.len(), 2);
/// # Ok::<(), tooltrail_protocol::Failure>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct Pages {
    arrays: Vec<String>,
    cursors: HashSet<String>,
    follows_empty_cursor: bool,
    bytes: usize,
}

impl Pages {
    /// Takes the `result` of a `tools/list`. Gives the JSON text of the cursor to ask for next, or none at the end.
    pub fn push(&mut self, result: &str) -> Result<Option<String>, Failure> {
        self.bytes += result.len();
        if self.bytes > MAX_BYTES {
            return Err(Failure::too_large());
        }
        let result = Members::parse(result).unwrap_or_default();
        if let Some(kind) = result.string("resultType").filter(|kind| kind != "complete") {
            return Err(Failure::new(Outcome::InvalidReply, format_args!("the result's type is {kind}")));
        }
        let tools = result.get("tools").filter(|tools| tools.starts_with('[') && result.get("isError") != Some("true"));
        let tools = tools.ok_or_else(|| Failure::new(Outcome::InvalidReply, "the result has no list of tools"))?;
        // Python servers that forget their aliases spell it so, and their first page must not pass for the list.
        let cursor = result.get("nextCursor").or(result.get("next_cursor")).filter(|cursor| *cursor != "false");

        // An empty cursor is a real one by the protocol, but some servers mean "the end" and start over if asked.
        if self.follows_empty_cursor
            && (names(tools) == names(&self.arrays[0]) || is_empty(tools) && cursor == Some(EMPTY_CURSOR))
        {
            return Ok(None);
        }
        self.arrays.push(tools.to_owned());
        let Some(cursor) = cursor else { return Ok(None) };
        if !self.cursors.insert(cursor.to_owned()) {
            return Err(Failure::new(Outcome::CursorLoop, format_args!("page {} repeats a cursor", self.arrays.len())));
        }
        if self.arrays.len() == MAX_PAGES {
            return Err(Failure::new(Outcome::TooManyPages, format_args!("more than {MAX_PAGES} pages")));
        }
        self.follows_empty_cursor = cursor == EMPTY_CURSOR;
        Ok(Some(cursor.to_owned()))
    }

    /// Whether no page has a tool.
    pub fn is_empty(&self) -> bool {
        self.texts().all(is_empty)
    }

    /// The size of the results, in bytes.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Each page's JSON array of tools, as it was sent.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.arrays.iter().map(String::as_str)
    }

    /// The tools in the order in which they were sent.
    pub fn tools(&self) -> Result<Vec<Tool>, Failure> {
        let definitions: Vec<_> = self.texts().flat_map(items).take(MAX_TOOLS + 1).collect();
        if definitions.len() > MAX_TOOLS {
            return Err(Failure::new(Outcome::TooManyTools, format_args!("more than {MAX_TOOLS} tools")));
        }
        definitions.into_iter().map(Tool::parse).collect::<Result<_, _>>().map_err(|error| match error {
            Error::Json(json::Error::TooDeep) => Failure::new(Outcome::TooDeep, error),
            _ => Failure::new(Outcome::InvalidReply, error),
        })
    }
}

/// The items of a valid JSON array, one at a time, so that millions of them cost no memory.
fn items(array: &str) -> impl Iterator<Item = &str> {
    let mut rest = array;
    std::iter::from_fn(move || {
        let after_separator = rest.trim_start().strip_prefix(['[', ','])?;
        let mut values = serde_json::Deserializer::from_str(after_separator).into_iter::<&RawValue>();
        let item = values.next()?.ok()?.get();
        rest = &after_separator[values.byte_offset()..];
        Some(item)
    })
}

fn is_empty(array: &str) -> bool {
    array[1..].trim_start().starts_with(']')
}

/// What tells a page from another even when its order or its descriptions differ each time.
fn names(array: &str) -> Vec<&str> {
    let name = |tool| Members::parse(tool).and_then(|members| members.get("name")).unwrap_or(tool);
    let mut names: Vec<_> = items(array).take(MAX_TOOLS + 1).map(name).collect();
    names.sort_unstable();
    names
}
