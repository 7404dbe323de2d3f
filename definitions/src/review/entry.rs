//! One line of a review.

use std::collections::HashMap;

use serde::Serialize;

use super::{Detail, lookalikes, rank, values::NAMED_SCHEMAS};
use crate::{Content, Edit, Label, Labels, Path, Side, diff::Step, json::Value, rules::prose, word_diff};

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
    pub(super) detail: Detail,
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
    /// The JSON of one member of a tool that came or went.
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
        let is_headline = path == "description" || path == "instructions";
        let (kind, spans) = match (&edit.old, &edit.new) {
            _ if edit.labels.contains(Label::OrderOnly) => (EntryKind::Order, whole()),
            (None, _) | (_, None) if edit.path.is_item() => {
                path.truncate(path.len() - "[]".len());
                (EntryKind::Items, whole())
            }
            (Some(Content::Text(old)), Some(Content::Text(new))) if is_headline || is_prose(old) || is_prose(new) => {
                (EntryKind::Words, words(old, new).collect())
            }
            _ => (EntryKind::Value, whole()),
        };
        Self { path, kind, labels: edit.labels, spans, detail }
    }

    /// A whole definition: its description, its parameters, and then its other members.
    pub(super) fn of_definition(edit: &Edit<'_>, detail: Detail) -> Vec<Self> {
        let side = if edit.new.is_some() { Side::New } else { Side::Old };
        let mut entries = Vec::new();
        let mut add = |path: String, text: String, labels: Labels| {
            entries.push(Self { path, kind: EntryKind::Member, labels, spans: vec![Span { side, text }], detail });
        };
        match edit.new.as_ref().or(edit.old.as_ref()) {
            Some(Content::Json(definition @ Value::Object(_))) => {
                members(&Path::default(), definition, &[&["inputSchema"], &NAMED_SCHEMAS], &mut |path, value| {
                    add(path.to_string(), value.to_string(), prose::of_member(edit.labels, path, value));
                });
            }
            other => add("(not an object)".to_owned(), other.map(Content::to_json).unwrap_or_default(), edit.labels),
        }
        // The heading has the name, and the protocol allows no other type.
        entries.retain(|entry| match entry.path.as_str() {
            "name" => false,
            "inputSchema.type" => detail == Detail::Full || entry.spans[0].text != r#""object""#,
            "inputSchema.properties" => detail == Detail::Full || entry.spans[0].text != "{}",
            _ => true,
        });
        entries.sort_by_key(|entry| {
            (
                entry.path != "description",
                !entry.path.starts_with("inputSchema.properties"),
                !entry.path.starts_with("inputSchema"),
            )
        });
        entries
    }

    /// What the path and the pieces do not say: the other labels, characters that pass for others, and whether
    /// spacing changed unmarked.
    pub fn note(&self) -> String {
        let mut labels = self.labels;
        [Label::DescriptionChanged, Label::InstructionsChanged, Label::OrderOnly]
            .into_iter()
            .for_each(|label| labels.set(label, false));
        let respaced = self.rewraps().contains(&true).then(|| "spacing changed too".to_owned());
        Vec::from_iter(labels.shown().map(Label::title).chain(lookalikes::note(&self.spans)).chain(respaced)).join(", ")
    }
}

/// Hands over each member of an object. `opened` has, level by level, the keys whose own members take their place.
fn members<'a>(path: &Path<'a>, object: &Value<'a>, opened: &[&[&str]], add: &mut impl FnMut(&Path<'a>, &Value<'a>)) {
    let Value::Object(all) = object else { return };
    for (key, value) in all {
        let path = path.then(Step::Key(key.clone()));
        match (value, opened.split_first()) {
            (Value::Object(inner), Some((keys, rest))) if keys.contains(&key.escaped()) && !inner.is_empty() => {
                members(&path, value, rest, add)
            }
            _ => add(&path, value),
        }
    }
}

/// Whether a string reads as words, and not as one value such as `"integer"`.
pub(super) fn is_prose(text: &str) -> bool {
    text.contains(char::is_whitespace) || !text.is_ascii()
}
