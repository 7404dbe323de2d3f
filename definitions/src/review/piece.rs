//! An entry in pieces that any medium can write out.

use std::{borrow::Cow, fmt};

use super::{Detail, Entry, EntryKind, Span, counted, entry::is_prose};
use crate::{Content, Side, json::Value, visible};

/// The bytes of unchanged text that [`Detail::Brief`] keeps beside an edit.
const CONTEXT: usize = 120;

/// Unchanged text is left out only if that saves this many bytes.
const SHORTEST_GAP: usize = 160;

/// A run of one role. It displays with control and invisible characters spelled out; line feeds and tabs remain.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Piece<'a> {
    /// How to set it apart.
    pub role: Role,
    /// Whether it is running text; otherwise it is JSON.
    pub is_prose: bool,
    pub(super) text: Cow<'a, str>,
}

/// What a [`Piece`] is. It displays in lower case, as a class name for a page.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    /// The server's text, which both sides have or which needs no marking.
    Kept,
    /// The server's text that went.
    Removed,
    /// The server's text that came.
    Added,
    /// Our own words, such as an arrow.
    Note,
}

impl Role {
    /// A line feed that is all of an edit is drawn, and breaks the line only where the new text does.
    pub(super) fn show(self, text: &str) -> Cow<'_, str> {
        match self {
            Self::Removed if text.trim().is_empty() => visible(text).replace('\n', "↵").into(),
            Self::Added if text.trim().is_empty() => visible(text).replace('\n', "↵\n").into(),
            _ => visible(text),
        }
    }
}

impl fmt::Display for Piece<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.role.show(&self.text).fmt(formatter)
    }
}

impl Entry {
    /// What follows the path: `7 → 365`, `added "key"`, or the words of a text.
    pub fn pieces(&self) -> Vec<Piece<'_>> {
        match (self.kind, self.spans.as_slice()) {
            (EntryKind::Words, _) => self.words(),
            (EntryKind::Member, [span]) => opened(Role::Kept, &span.text),
            (EntryKind::Value, [span]) => [vec![note(span.verb())], opened(span.role(), &span.text)].concat(),
            (EntryKind::Value, [old, new]) => vec![old.json(), note(" → "), new.json()],
            (EntryKind::Order, [old, new]) => vec![note("reordered "), old.json(), note(" → "), new.json()],
            _ => self.items(),
        }
    }

    fn words(&self) -> Vec<Piece<'_>> {
        let context = |beside_edit| if beside_edit { CONTEXT } else { 0 };
        let pieces = self.spans.iter().enumerate().flat_map(|(index, span)| match (span.side, self.detail) {
            (Side::Both, Detail::Brief) => {
                shortened(&span.text, context(index > 0), context(index + 1 < self.spans.len()))
            }
            _ => vec![prose(span.role(), &*span.text)],
        });
        pieces.filter(|piece| !piece.text.is_empty()).collect()
    }

    fn items(&self) -> Vec<Piece<'_>> {
        let mut pieces = Vec::new();
        for side in [Side::New, Side::Old] {
            for (index, span) in self.spans.iter().filter(|span| span.side == side).enumerate() {
                let separator = if pieces.is_empty() { "" } else { "; " };
                pieces.extend([
                    if index > 0 { note(", ") } else { note([separator, span.verb()].concat()) },
                    span.json(),
                ]);
            }
        }
        pieces
    }
}

impl Span {
    fn role(&self) -> Role {
        match self.side {
            Side::Both => Role::Kept,
            Side::Old => Role::Removed,
            Side::New => Role::Added,
        }
    }

    fn verb(&self) -> &'static str {
        if self.side == Side::Old { "removed " } else { "added " }
    }

    fn json(&self) -> Piece<'_> {
        json(self.role(), &*self.text)
    }
}

fn prose<'a>(role: Role, text: impl Into<Cow<'a, str>>) -> Piece<'a> {
    Piece { role, is_prose: true, text: text.into() }
}

fn json<'a>(role: Role, text: impl Into<Cow<'a, str>>) -> Piece<'a> {
    Piece { role, is_prose: false, text: text.into() }
}

fn note<'a>(text: impl Into<Cow<'a, str>>) -> Piece<'a> {
    prose(Role::Note, text)
}

/// A value with its prose out of the quotes and escapes: a string's own, or a parameter's description.
fn opened(role: Role, value: &str) -> Vec<Piece<'_>> {
    let words = |value: &Value<'_>| match Content::from(value.clone()) {
        Content::Text(text) if is_prose(&text) => Some(prose(role, text.into_owned())),
        _ => None,
    };
    match Value::parse(value) {
        Ok(text @ Value::String(_)) if let Some(words) = words(&text) => vec![words],
        Ok(Value::Object(mut members))
            if let Some(index) = members.iter().position(|(key, _)| key.escaped() == "description")
                && let Some(words) = words(&members[index].1) =>
        {
            members.remove(index);
            vec![json(role, Value::Object(members).to_string()), note(" · "), words]
        }
        _ => vec![json(role, value)],
    }
}

/// Unchanged text with about `head` bytes of its start and `tail` of its end, in whole words.
fn shortened(text: &str, head: usize, tail: usize) -> Vec<Piece<'_>> {
    if text.len() < head + SHORTEST_GAP + tail {
        return vec![prose(Role::Kept, text)];
    }
    let (head, tail) = (&text[..text.floor_char_boundary(head)], &text[text.floor_char_boundary(text.len() - tail)..]);
    let head = &head[..head.rfind([' ', '\n']).map_or(head.len(), |space| space + 1)];
    let tail = &tail[tail.find([' ', '\n']).unwrap_or(0)..];
    let left_out = counted(text[head.len()..text.len() - tail.len()].chars().count(), "unchanged character");
    vec![prose(Role::Kept, head), note(format!("[… {left_out} …]")), prose(Role::Kept, tail)]
}
