//! One line of a review, in pieces that any medium can write out.

use std::{borrow::Cow, collections::HashMap, fmt};

use serde::Serialize;

use super::{Detail, counted, rank};
use crate::{Content, Edit, Label, Labels, Path, Side, diff::Step, json::Value, visible, word_diff};

/// The bytes of unchanged text that [`Detail::Brief`] keeps beside an edit.
const CONTEXT: usize = 120;

/// Unchanged text is left out only if that saves this many bytes.
const SHORTEST_GAP: usize = 160;

/// One value that differs, or the items that one list gained and lost.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Entry {
    /// Where in the tool it is.
    pub path: String,
    /// What the spans are.
    pub kind: EntryKind,
    /// The labels that it is a cause of, or that would hold if it alone differed.
    pub labels: Labels,
    /// What went, came and stayed, exactly as the server sent it.
    pub spans: Vec<Span>,
    #[serde(skip)]
    detail: Detail,
}

/// What the spans of an [`Entry`] are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryKind {
    /// Text: those that are not `new` add up to the old text, and those that are not `old` to the new.
    Words,
    /// The JSON of the old value, of the new one, or of each.
    Value,
    /// The JSON of each item that a list lost or gained.
    Items,
    /// The JSON of a list in its old order and in its new.
    Order,
    /// A member of a tool that came or went: the text of a string, and otherwise JSON.
    Member,
}

/// Some text, and which sides have it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Span {
    /// Which sides have it.
    pub side: Side,
    /// The text.
    pub text: String,
}

/// A run of one role. It displays with control and invisible characters spelled out; line feeds and tabs remain.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Piece<'a> {
    /// How to set it apart.
    pub role: Role,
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

impl fmt::Display for Piece<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        visible(&self.text).fmt(formatter)
    }
}

impl Entry {
    /// The entries for these edits, the most consequential first.
    pub(super) fn of_edits(edits: &[&Edit<'_>], detail: Detail) -> Vec<Self> {
        let mut entries = Vec::<Self>::new();
        let mut lists = HashMap::new();
        for edit in edits {
            let entry = Self::of_edit(edit, detail);
            let is_items = entry.kind == EntryKind::Items;
            let place =
                if is_items { *lists.entry(entry.path.clone()).or_insert(entries.len()) } else { entries.len() };
            match entries.get_mut(place) {
                Some(list) => {
                    list.labels |= entry.labels;
                    list.spans.extend(entry.spans);
                }
                None => entries.push(entry),
            }
        }
        entries.sort_by_key(|entry| rank(entry.labels));
        entries
    }

    fn of_edit(edit: &Edit<'_>, detail: Detail) -> Self {
        let mut path = edit.path.to_string();
        let words = |old, new| word_diff(old, new).into_iter().map(|(side, text)| Span { side, text: text.to_owned() });
        let whole = || {
            let sides = [(Side::Old, &edit.old), (Side::New, &edit.new)];
            sides.into_iter().filter_map(|(side, value)| Some(Span { side, text: value.as_ref()?.to_json() })).collect()
        };
        let is_prose = |text: &str| text.contains(char::is_whitespace) || !text.is_ascii();
        let is_headline =
            edit.labels.contains(Label::DescriptionChanged) || edit.labels.contains(Label::InstructionsChanged);
        let (kind, spans) = match (&edit.old, &edit.new) {
            _ if edit.labels.contains(Label::OrderOnly) => (EntryKind::Order, whole()),
            (None, _) | (_, None) if edit.path.is_item() => {
                path.truncate(path.len() - "[]".len());
                (EntryKind::Items, whole())
            }
            (Some(Content::Text(old)), Some(Content::Text(new))) if is_headline || is_prose(old) || is_prose(new) => {
                (EntryKind::Words, words(old, new).collect())
            }
            (None, Some(Content::Text(new))) if is_headline && !new.is_empty() => {
                (EntryKind::Words, words("", new).collect())
            }
            (Some(Content::Text(old)), None) if is_headline && !old.is_empty() => {
                (EntryKind::Words, words(old, "").collect())
            }
            _ => (EntryKind::Value, whole()),
        };
        Self { path, kind, labels: edit.labels, spans, detail }
    }

    /// A whole definition: its description, its parameters, and then its other members.
    pub(super) fn of_definition(edit: &Edit<'_>) -> Vec<Self> {
        let side = if edit.new.is_some() { Side::New } else { Side::Old };
        let mut entries = Vec::new();
        let mut add = |path: String, text: String| {
            let (spans, labels) = (vec![Span { side, text }], Labels::default());
            entries.push(Self { path, kind: EntryKind::Member, labels, spans, detail: Detail::Full });
        };
        match edit.new.as_ref().or(edit.old.as_ref()) {
            Some(Content::Json(definition @ Value::Object(_))) => {
                members(&Path::default(), definition, &["inputSchema", "properties"], &mut add)
            }
            other => add("(not an object)".to_owned(), other.map(Content::to_json).unwrap_or_default()),
        }
        entries.retain(|entry| entry.path != "name");
        entries.sort_by_key(|entry| (entry.path != "description", !entry.path.starts_with("inputSchema.properties")));
        entries
    }

    /// The titles of the labels that say more than the path does.
    pub fn note(&self) -> String {
        let mut labels = self.labels;
        [Label::DescriptionChanged, Label::InstructionsChanged, Label::OrderOnly]
            .into_iter()
            .for_each(|label| labels.set(label, false));
        labels.titles()
    }

    /// What follows the path: `7 → 365`, `added "key"`, or the words of a text.
    pub fn pieces(&self) -> Vec<Piece<'_>> {
        let mut pieces = Vec::new();
        let of = |side| self.spans.iter().filter(move |span| span.side == side).map(Span::piece);
        match (self.kind, self.spans.as_slice()) {
            (EntryKind::Member, spans) => {
                pieces.extend(spans.iter().map(|span| Piece { role: Role::Kept, ..span.piece() }))
            }
            (EntryKind::Words, spans) => {
                for (index, span) in spans.iter().enumerate() {
                    let keep = |beside_edit| if beside_edit { CONTEXT } else { 0 };
                    match (span.side, self.detail) {
                        (Side::Both, Detail::Brief) => {
                            pieces.extend(shortened(&span.text, keep(index > 0), keep(index + 1 < spans.len())))
                        }
                        _ => pieces.push(span.piece()),
                    }
                }
            }
            (EntryKind::Value, [old, new]) => pieces.extend([old.piece(), note(" → "), new.piece()]),
            (EntryKind::Order, [old, new]) => {
                pieces.extend([note("reordered "), old.piece(), note(" → "), new.piece()])
            }
            _ => {
                for (side, verb) in [(Side::New, "added "), (Side::Old, "removed ")] {
                    for (index, piece) in of(side).enumerate() {
                        let lead = if index > 0 {
                            ", ".into()
                        } else if pieces.is_empty() {
                            verb.into()
                        } else {
                            format!("; {verb}")
                        };
                        pieces.extend([note(lead), piece]);
                    }
                }
            }
        }
        pieces
    }
}

impl Span {
    fn piece(&self) -> Piece<'_> {
        let role = match self.side {
            Side::Both => Role::Kept,
            Side::Old => Role::Removed,
            Side::New => Role::Added,
        };
        Piece { role, text: self.text.as_str().into() }
    }
}

fn note<'a>(text: impl Into<Cow<'a, str>>) -> Piece<'a> {
    Piece { role: Role::Note, text: text.into() }
}

/// Unchanged text with about `head` bytes of its start and `tail` of its end, in whole words.
fn shortened(text: &str, head: usize, tail: usize) -> Vec<Piece<'_>> {
    let kept = |text| Piece { role: Role::Kept, text: Cow::Borrowed(text) };
    if text.len() < head + SHORTEST_GAP + tail {
        return vec![kept(text)];
    }
    let (head, tail) = (&text[..text.floor_char_boundary(head)], &text[text.floor_char_boundary(text.len() - tail)..]);
    let head = &head[..head.rfind([' ', '\n']).map_or(head.len(), |space| space + 1)];
    let tail = &tail[tail.find([' ', '\n']).unwrap_or(0)..];
    let left_out = text[head.len()..text.len() - tail.len()].chars().count();
    let mut pieces = vec![kept(head), note(format!("[… {} …]", counted(left_out, "unchanged character"))), kept(tail)];
    pieces.retain(|piece| !piece.text.is_empty());
    pieces
}

/// Hands over each member of an object, and in place of the one that `opened` leads to, its members.
fn members<'a>(path: &Path<'a>, object: &Value<'a>, opened: &[&str], add: &mut impl FnMut(String, String)) {
    let Value::Object(all) = object else { return };
    for (key, value) in all {
        let path = path.then(Step::Key(key.clone()));
        match (value, opened.split_first()) {
            (Value::Object(inner), Some((first, rest))) if key.escaped() == *first && !inner.is_empty() => {
                members(&path, value, rest, add)
            }
            _ => add(path.to_string(), Content::from(value.clone()).to_string()),
        }
    }
}
