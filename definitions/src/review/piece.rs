//! An entry in pieces that any medium can write out.

use std::{borrow::Cow, fmt};

use super::{Entry, EntryKind, Span, values::opened};
use crate::{Side, visible, visible::code_point};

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
    /// In an edit, unusual spaces are spelled out. White space that is all of one is drawn, and its line feeds break
    /// the line only where the new text does.
    pub(super) fn show(self, text: &str) -> Cow<'_, str> {
        if !matches!(self, Self::Removed | Self::Added) {
            return visible(text);
        }
        let (is_blank, mut shown) = (text.trim().is_empty(), String::new());
        for character in visible(text).chars() {
            match character {
                '\n' if is_blank => shown += if self == Self::Added { "↵\n" } else { "↵" },
                '\t' if is_blank => shown += &code_point(character),
                _ if character.is_whitespace() && !character.is_ascii() => shown += &code_point(character),
                _ => shown.push(character),
            }
        }
        shown.into()
    }
}

impl<'a> Piece<'a> {
    pub(super) fn prose(role: Role, text: impl Into<Cow<'a, str>>) -> Self {
        Self { role, is_prose: true, text: text.into() }
    }

    pub(super) fn json(role: Role, text: impl Into<Cow<'a, str>>) -> Self {
        Self { role, is_prose: false, text: text.into() }
    }

    pub(super) fn note(text: impl Into<Cow<'a, str>>) -> Self {
        Self::prose(Role::Note, text)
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
            (EntryKind::Value, [span]) => [vec![Piece::note(span.verb())], opened(span.role(), &span.text)].concat(),
            (EntryKind::Value, [old, new]) => vec![old.json(), Piece::note(" → "), new.json()],
            (EntryKind::Order, [old, new]) => {
                vec![Piece::note("reordered "), old.json(), Piece::note(" → "), new.json()]
            }
            _ => self.items(),
        }
    }

    fn items(&self) -> Vec<Piece<'_>> {
        let mut pieces = Vec::new();
        for side in [Side::New, Side::Old] {
            for (index, span) in self.spans.iter().filter(|span| span.side == side).enumerate() {
                let separator = if pieces.is_empty() { "" } else { "; " };
                let before = if index > 0 { Piece::note(", ") } else { Piece::note([separator, span.verb()].concat()) };
                pieces.extend([before, span.json()]);
            }
        }
        pieces
    }
}

impl Span {
    pub(super) fn role(&self) -> Role {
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
        Piece::json(self.role(), &*self.text)
    }
}
