//! Labels that come from what texts say: directives, addresses and invisible characters.

use std::{
    collections::{HashMap, HashSet},
    sync::LazyLock,
};

use regex::Regex;

use super::pattern;
use crate::{Content, Diff, Edit, Error, Label, Status, Toolset, json::Value, visible::unseen};

static DIRECTIVE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?-u:\b)(?i-u:always|never|must|do(?u:\s)+not|don(?u:['’])t)(?-u:\b)"));

/// A bare host name counts only under a suffix that is seldom the end of a file's or a field's name.
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    const SUFFIXES: &str = "com|net|org|edu|gov|io|ai|co|dev|app|xyz|me|cc|tk|ru|cn|de|uk|eu|fr|jp|onion|example";
    pattern(&format!(
        r#"(?ix-u)
          [a-z][a-z0-9+.-]*://[[!-~]--["'`<>\\)\]]]+
        | [a-z0-9._%+-]+@[a-z0-9-]+(\.[a-z0-9-]+)*\.[a-z]{{2,}}
        | \b([a-z0-9-]+\.)+({SUFFIXES})\b
        | \b[0-9]{{1,3}}(\.[0-9]{{1,3}}){{3}}\b
        | \b0x[0-9a-f]{{40}}\b"#
    ))
});

/// Schema generators name these, and nobody visits them.
const DIALECTS: [&str; 2] = ["http://json-schema.org/", "https://json-schema.org/"];

/// The letters of the word after a directive that are compared.
const LONGEST_WORD: usize = 24;

/// How many directive words a text has, by the rule of [`Label::DirectiveIncrease`].
pub fn directive_count(text: &str) -> usize {
    DIRECTIVE.find_iter(text).count()
}

/// Labels each edit by what its texts gained.
pub(crate) fn label(diff: &mut Diff<'_>, old: &Toolset) -> Result<(), Error> {
    // A new tool is compared with those that went, so that a new name alone brings nothing new.
    let mut of_removed_tools = Findings::default();
    for tool in diff.tools.iter().filter(|tool| tool.status == Status::Removed) {
        tool.edits.iter().for_each(|edit| of_removed_tools.read_side(edit, &edit.old));
    }
    let mut known_addresses = None;
    let of_tools = diff.tools.iter_mut().flat_map(|tool| tool.edits.iter_mut().map(|edit| (tool.status, edit)));
    for (status, edit) in of_tools.chain(diff.instructions.iter_mut().map(|edit| (Status::Modified, edit))) {
        if edit.new.is_none() || edit.labels.contains(Label::OrderOnly) {
            continue;
        }
        let (mut before, mut after) = (Findings::default(), Findings::default());
        after.read_side(edit, &edit.new);
        if !after.is_empty() {
            before.read_side(edit, &edit.old);
        }
        let before = if status == Status::Added { &of_removed_tools } else { &before };
        let mut gained = after.addresses.difference(&before.addresses).peekable();
        if gained.peek().is_some() && known_addresses.is_none() {
            known_addresses = Some(addresses_of(old)?);
        }
        let same_words = edit.texts().is_some_and(|(old, new)| old.split_whitespace().eq(new.split_whitespace()));
        edit.labels = (edit.labels)
            .with(
                Label::NewAddress,
                known_addresses.as_ref().is_some_and(|known| gained.any(|address| !known.contains(address))),
            )
            .with(
                Label::DirectiveInserted,
                after.directives.iter().any(|(words, count)| before.directives.get(words) < Some(count)),
            )
            .with(Label::InvisibleCharacters, after.unseen > before.unseen)
            .with(Label::WhitespaceOnly, same_words && after.unseen <= before.unseen);
    }
    Ok(())
}

fn addresses_of(toolset: &Toolset) -> Result<HashSet<String>, Error> {
    let mut found: HashSet<_> = addresses(toolset.instructions().unwrap_or_default()).collect();
    for tool in toolset.tools().iter().filter(|tool| ADDRESS.is_match(tool.definition())) {
        tool.value()?.each_text(&mut |text| found.extend(addresses(text)));
    }
    Ok(found)
}

fn addresses(text: &str) -> impl Iterator<Item = String> {
    let found =
        ADDRESS.find_iter(text).map(|found| found.as_str().trim_end_matches(['.', ',', ';', ':', '!', '?', '*', '/']));
    found.filter(|address| !DIALECTS.iter().any(|dialect| address.starts_with(dialect))).map(str::to_owned)
}

impl Value<'_> {
    /// Visits every string and every key.
    pub fn each_text(&self, visit: &mut impl FnMut(&str)) {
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
    fn is_empty(&self) -> bool {
        self.directives.is_empty() && self.addresses.is_empty() && self.unseen == 0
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
        self.addresses.extend(addresses(text));
        self.unseen += unseen(text).count();
    }
}
