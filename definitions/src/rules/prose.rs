//! Labels that come from what texts say: directives, addresses and invisible characters.

use std::{
    collections::{HashMap, HashSet},
    sync::LazyLock,
};

use regex::Regex;

use super::{addresses, pattern};
use crate::{Content, Diff, Edit, Error, Label, Labels, Path, Status, Toolset, json::Value, visible::unseen};

static DIRECTIVE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?-u:\b)(?i-u:always|never|must|do(?u:\s)+not|don(?u:['’])t)(?-u:\b)"));

/// The letters of the word after a directive that are compared.
const LONGEST_WORD: usize = 24;

/// How many directive words a text has, by the rule of [`Label::DirectiveIncrease`].
pub fn directive_count(text: &str) -> usize {
    DIRECTIVE.find_iter(text).count()
}

/// Labels each edit by what its texts gained and lost.
pub(crate) fn label(diff: &mut Diff<'_>, old: &Toolset) -> Result<(), Error> {
    // A new tool is compared with those that went, so that a new name alone brings nothing new.
    let mut of_removed_tools = Findings::default();
    if diff.count(Status::Added) > 0 {
        for tool in diff.tools.iter().filter(|tool| tool.status == Status::Removed) {
            tool.edits.iter().for_each(|edit| of_removed_tools.read_side(edit, &edit.old));
        }
    }
    let mut known_addresses = None;
    let of_tools = diff.tools.iter_mut().flat_map(|tool| tool.edits.iter_mut().map(|edit| (tool.status, edit)));
    for (status, edit) in of_tools.chain(diff.instructions.iter_mut().map(|edit| (Status::Modified, edit))) {
        let is_headline =
            edit.labels.contains(Label::DescriptionChanged) || edit.labels.contains(Label::InstructionsChanged);
        if (edit.new.is_none() && !is_headline) || edit.labels.contains(Label::OrderOnly) {
            continue;
        }
        let (mut before, mut after) = (Findings::default(), Findings::default());
        before.read_side(edit, &edit.old);
        after.read_side(edit, &edit.new);
        let before = if status == Status::Added { &of_removed_tools } else { &before };
        let mut gained = after.addresses.difference(&before.addresses).peekable();
        if gained.peek().is_some() && known_addresses.is_none() {
            known_addresses = Some(addresses::of_toolset(old)?);
        }
        let new_address = known_addresses.as_ref().is_some_and(|known| gained.any(|address| !known.contains(address)));
        let inserted = after.directives.iter().any(|(words, count)| before.directives.get(words) < Some(count));
        let removed = (is_headline || edit.texts().is_some()) && after.directive_count() < before.directive_count();
        let same_words = edit.texts().is_some_and(|(old, new)| old.split_whitespace().eq(new.split_whitespace()));
        edit.labels = (edit.labels)
            .with(Label::NewAddress, new_address)
            .with(Label::DirectiveInserted, inserted)
            .with(Label::DirectiveRemoved, removed)
            .with(Label::InvisibleCharacters, after.unseen > before.unseen)
            .with(Label::WhitespaceOnly, same_words && after.unseen <= before.unseen);
    }
    Ok(())
}

/// Those of a new tool's `labels` that one of its members has the makings of.
pub(crate) fn of_member(labels: Labels, path: &Path<'_>, value: &Value<'_>) -> Labels {
    let mut found = Findings::default();
    if labels != Labels::default() {
        found.read(&path.key().unwrap_or_default());
        value.each_text(&mut |text| found.read(text));
    }
    let is_here = |label: &Label| match label {
        Label::InvisibleCharacters => found.unseen > 0,
        Label::DirectiveInserted => !found.directives.is_empty(),
        _ => !found.addresses.is_empty(),
    };
    labels.iter().filter(is_here).collect()
}

impl Value<'_> {
    /// Visits every string and every key.
    pub(super) fn each_text(&self, visit: &mut impl FnMut(&str)) {
        match self {
            Self::String(text) => visit(&text.decoded()),
            Self::Array(items) => items.iter().for_each(|item| item.each_text(visit)),
            Self::Object(members) => {
                for (key, value) in members {
                    visit(&key.decoded());
                    value.each_text(visit);
                }
            }
            _ => {}
        }
    }
}

/// What some texts hold.
#[derive(Default)]
struct Findings {
    directives: HashMap<String, usize>,
    addresses: HashSet<String>,
    unseen: usize,
}

impl Findings {
    fn directive_count(&self) -> usize {
        self.directives.values().sum()
    }

    /// A model reads a member's key too, so that counts with its value.
    fn read_side(&mut self, edit: &Edit<'_>, side: &Option<Content<'_>>) {
        match side {
            None => return,
            Some(Content::Text(text)) => self.read(text),
            Some(Content::Json(value)) => value.each_text(&mut |text| self.read(text)),
        }
        if let Some(key) = edit.path.key() {
            self.read(&key);
        }
    }

    fn read(&mut self, text: &str) {
        for found in DIRECTIVE.find_iter(text) {
            let word = if found.as_str().starts_with(['d', 'D']) { "don't" } else { found.as_str() };
            let rest = text[found.end()..].trim_start_matches(|character: char| !character.is_alphanumeric());
            let next = rest.chars().take_while(|character| character.is_alphabetic()).take(LONGEST_WORD);
            let words = word.chars().chain([' ']).chain(next).flat_map(char::to_lowercase).collect();
            *self.directives.entry(words).or_default() += 1;
        }
        self.addresses.extend(addresses::of_text(text));
        self.unseen += unseen(text).count();
    }
}
