//! Tool lists in the shapes in which people save them.

use std::borrow::Cow;

use serde_json::value::RawValue;

use crate::{
    Content, Tool, Toolset,
    json::{self, Value},
};

/// Why saved text is not one whole list of tools.
#[derive(Debug, thiserror::Error)]
pub enum SavedError {
    /// It is not JSON.
    #[error("not JSON: {cause}{hint}")]
    Syntax {
        /// What is wrong, and on which line.
        cause: serde_json::Error,
        /// The likely reason, or the text at that place.
        hint: String,
    },
    /// It is past a limit.
    #[error(transparent)]
    Limit(#[from] json::Error),
    /// Nothing in it is a tool or a list of them.
    #[error("no list of tools: expected an array of tools, an object with `tools`, or a reply to tools/list")]
    NoTools,
    /// It has the server's error and no list.
    #[error("no list of tools, but an error from the server: {0}")]
    Refused(String),
    /// Its last page names another.
    #[error("only a part of the list: its last page has a `nextCursor`; save the other pages after it")]
    Partial,
    /// It has several lists that are not pages of one.
    #[error("more than one list of tools; keep each in a file of its own")]
    Several,
}

impl Toolset {
    /// Reads a list of tools as someone saved it:
    ///
    /// - an array of tools, one tool, or one tool after another;
    /// - an object with `tools` (an array, or an object of tools by name) and perhaps `instructions`;
    /// - JSON-RPC messages, one after another, in an array or as server-sent events. The pages of `tools/list` are
    ///   joined, and the instructions come from the reply to `initialize`.
    ///
    /// ```
    /// use tooltrail_definitions::Toolset;
    ///
    /// let reply = Toolset::from_saved(r#"data: {"jsonrpc": "2.0", "id": 1, "result": {"tools": [{"name": "a"}]}}"#)?;
    /// assert_eq!(reply, Toolset::from_saved(r#"[{"name": "a"}]"#)?);
    /// # Ok::<(), tooltrail_definitions::SavedError>(())
    /// ```
    pub fn from_saved(text: &str) -> Result<Self, SavedError> {
        let mut found = Found::default();
        let text = without_framing(text);
        for document in serde_json::Deserializer::from_str(&text).into_iter::<&RawValue>() {
            let document = document.map_err(|cause| SavedError::Syntax { hint: hint(&text, &cause), cause })?;
            found.take(&Value::parse(document.get())?)?;
        }
        match found.state {
            State::Nothing => Err(found.error.map_or(SavedError::NoTools, SavedError::Refused)),
            State::MorePages => Err(SavedError::Partial),
            State::SingleTools | State::Whole => Ok(Self::new(found.tools, found.instructions)),
        }
    }
}

/// The data of server-sent events, or what a Markdown fence holds, each on the line where it was. No line of JSON can
/// start as theirs do.
fn without_framing(text: &str) -> Cow<'_, str> {
    if text.lines().any(|line| line.starts_with("data:")) {
        text.lines().flat_map(|line| [line.strip_prefix("data:").unwrap_or_default(), "\n"]).collect()
    } else if text.trim_start().starts_with("```") {
        text.lines().flat_map(|line| [if line.starts_with("```") { "" } else { line }, "\n"]).collect()
    } else {
        text.into()
    }
}

fn hint(text: &str, error: &serde_json::Error) -> String {
    let line: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let (before, rest) = text.split_at(text.floor_char_boundary(line + error.column().saturating_sub(1)));
    match rest.chars().next() {
        _ if error.is_eof() => "; it is cut short".to_owned(),
        Some('/' | '#') => "; JSON has no comments, so remove it".to_owned(),
        Some(']' | '}') if before.trim_end().ends_with(',') => "; remove the comma before it".to_owned(),
        _ => format!(", at `{}`", String::from_iter(rest.chars().take_while(|it| !matches!(it, '\r' | '\n')).take(20))),
    }
}

#[derive(Default)]
struct Found {
    state: State,
    tools: Vec<Tool>,
    instructions: Option<String>,
    error: Option<String>,
}

#[derive(Default, Clone, Copy, PartialEq)]
enum State {
    #[default]
    Nothing,
    SingleTools,
    MorePages,
    Whole,
}

impl Found {
    fn take(&mut self, document: &Value<'_>) -> Result<(), SavedError> {
        let is_wrapper =
            |item: &Value<'_>| ["jsonrpc", "tools"].iter().any(|key| item.get(key).is_some()) && !is_tool(item);
        match document {
            Value::Array(items) if items.iter().any(is_wrapper) => items.iter().try_for_each(|item| self.take(item)),
            Value::Array(items) if items.is_empty() || items.iter().any(|item| item.get("name").is_some()) => {
                self.add(items.iter().map(Tool::new), State::Whole)
            }
            _ if is_tool(document) => self.add([Tool::new(document)], State::SingleTools),
            _ => self.take_message(document),
        }
    }

    fn take_message(&mut self, message: &Value<'_>) -> Result<(), SavedError> {
        if let Some(error) = message.get("error").filter(|error| **error != Value::Null) {
            let said = Content::from(error.get("message").unwrap_or(error).clone()).to_string();
            self.error = Some(said.chars().take(200).collect());
        }
        let result = message.get("result").unwrap_or(message);
        if let Some(text) = result.get("instructions").and_then(Value::as_text) {
            self.instructions = Some(text.decoded().into_owned());
        }
        let cursor = ["nextCursor", "next_cursor"].iter().find_map(|key| result.get(key)?.as_text());
        let state =
            if cursor.is_some_and(|cursor| !cursor.escaped().is_empty()) { State::MorePages } else { State::Whole };
        match result.get("tools") {
            Some(Value::Array(tools)) => self.add(tools.iter().map(Tool::new), state),
            Some(Value::Object(tools)) if tools.iter().all(|(_, tool)| matches!(tool, Value::Object(_))) => {
                let named = tools.iter().map(|(name, tool)| {
                    // Of a repeated key the last is kept, so a tool's own name wins.
                    let members = tool.to_string();
                    let comma = if members == "{}" { "" } else { "," };
                    let text = format!(r#"{{"name":"{}"{comma}{}"#, name.escaped(), &members[1..]);
                    Ok(Tool::new(&Value::parse(&text)?))
                });
                self.add(named.collect::<Result<Vec<_>, json::Error>>()?, state)
            }
            _ => Ok(()),
        }
    }

    fn add(&mut self, tools: impl IntoIterator<Item = Tool>, state: State) -> Result<(), SavedError> {
        if self.state == State::Whole
            || self.state != State::Nothing && (self.state == State::SingleTools) != (state == State::SingleTools)
        {
            return Err(SavedError::Several);
        }
        self.tools.extend(tools);
        self.state = state;
        Ok(())
    }
}

/// Other files have a name and a description too, such as a `package.json` or a registry entry, but with a version.
fn is_tool(value: &Value<'_>) -> bool {
    let has = |key| value.get(key).is_some();
    has("name") && (has("inputSchema") || has("input_schema") || !(has("tools") || has("version")))
}
