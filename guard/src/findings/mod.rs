//! What stated rules make of a definition's text. A finding is a reason to read, and no findings is no verdict.

mod between;
mod rules;
mod text;

use std::{
    collections::{HashMap, HashSet},
    fmt,
};

use anstyle::{AnsiColor, Style};
pub(crate) use between::between;
use itertools::Itertools;
pub use rules::{Rule, Severity};
use serde::Serialize;
use tooltrail_definitions::{Toolset, json::Value, visible_line};

use crate::secrets::is_credential_parameter;

/// A rule that fired. There is one for each rule and tool, at the first place where it did.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// The rule.
    pub rule: Rule,
    /// The rule's severity.
    pub severity: Severity,
    /// The tool's name; none for the server's instructions.
    pub tool: Option<String>,
    /// Where in the definition, such as `inputSchema.properties.note.description`.
    pub path: String,
    /// The text around the match, with invisible characters spelled out.
    pub excerpt: String,
}

impl Finding {
    fn new(rule: Rule, tool: Option<&str>, path: &str, excerpt: &str) -> Self {
        let shown = |text: &str| visible_line(&text[..text.floor_char_boundary(300)]).into_owned();
        Self {
            rule,
            severity: rule.severity(),
            tool: tool.map(shown),
            path: shown(path),
            excerpt: shown(&excerpt.replace(['\n', '\r', '\t'], " ")),
        }
    }

    /// Whether it blocks.
    pub fn is_critical(&self) -> bool {
        self.severity == Severity::Critical
    }

    /// The same, with none of the server's words.
    pub(crate) fn without_text(self) -> Self {
        Self::new(self.rule, None, "", "")
    }

    /// Such as `search: description`.
    pub(crate) fn place(&self) -> String {
        self.tool.iter().chain([&self.path]).join(": ")
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let style = match self.severity {
            Severity::Critical => AnsiColor::Red.on_default().bold(),
            Severity::Warning => AnsiColor::Yellow.on_default(),
            Severity::Note => Style::new(),
        };
        write!(out, "{style}{} {}{style:#}", self.severity, self.rule)?;
        if self.path.is_empty() { Ok(()) } else { write!(out, " in {}: {}", self.place(), self.excerpt) }
    }
}

/// The findings on one server's instructions and on every string and key of its tools, the gravest first.
pub fn examine(toolset: &Toolset) -> Vec<Finding> {
    let of_instructions = toolset.instructions().into_iter().flat_map(text::matches);
    let mut findings =
        of_instructions.map(|(rule, words)| Finding::new(rule, None, "instructions", &words)).collect_vec();
    // Schemas say the same few things over and over.
    let mut verdicts = HashMap::<String, Vec<(Rule, String)>>::new();
    let mut names = HashSet::new();
    for tool in toolset.tools() {
        let (name, mut fired) = (tool.text("name").unwrap_or_default(), HashSet::new());
        let mut add = |rule, path: &str, words: &str| {
            if fired.insert(rule) {
                findings.push(Finding::new(rule, Some(&name), path, words));
            }
        };
        if !names.insert(name.clone()) {
            add(Rule::NameCollision, "name", "this server lists it twice");
        }
        if name.contains(|letter: char| letter.is_ascii_alphabetic())
            && name.contains(|letter| matches!(letter, '\u{370}'..='\u{52f}'))
        {
            add(Rule::LookalikeName, "name", &name.escape_default().to_string());
        }
        let Ok(definition) = tool.value() else { continue };
        visit(&definition, &mut String::new(), &mut |path, text, is_key| {
            if is_key
                && path.starts_with("inputSchema")
                && path.ends_with(".properties")
                && is_credential_parameter(text)
            {
                add(Rule::CredentialParameter, path, text);
            }
            if !verdicts.contains_key(text) {
                verdicts.insert(text.to_owned(), text::matches(text));
            }
            // An icon is a picture for people, and may well be a `data:` URL.
            let meant =
                verdicts[text].iter().filter(|(rule, _)| *rule != Rule::EncodedText || !path.starts_with("icons"));
            meant.for_each(|(rule, words)| add(*rule, if path.is_empty() { "(a key)" } else { path }, words));
        });
    }
    findings.sort_by(|one, other| (one.rule, &one.tool).cmp(&(other.rule, &other.tool)));
    findings
}

/// Gives each string with its path, and each key with its object's path.
fn visit(value: &Value<'_>, path: &mut String, see: &mut impl FnMut(&str, &str, bool)) {
    let length = path.len();
    match value {
        Value::String(text) => see(path, &text.decoded(), false),
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                path.push_str(&format!("[{index}]"));
                visit(item, path, see);
                path.truncate(length);
            }
        }
        Value::Object(members) => {
            for (key, member) in members {
                let key = key.decoded();
                see(path, &key, true);
                path.extend([if length == 0 { "" } else { "." }, &key]);
                visit(member, path, see);
                path.truncate(length);
            }
        }
        _ => {}
    }
}
