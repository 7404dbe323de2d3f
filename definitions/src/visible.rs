//! Text from a server, made safe to put in front of a person.

use std::{borrow::Cow, sync::LazyLock};

use regex::{Captures, Regex};

static UNSEEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]").expect("the pattern is valid")
});

/// Spells out control and invisible characters as `<U+200B>`, but for line feeds and tabs.
pub fn visible(text: &str) -> Cow<'_, str> {
    spell_out(text, &['\n', '\t'])
}

/// Like [`visible`], for text that has to stay on one line.
pub fn visible_line(text: &str) -> Cow<'_, str> {
    spell_out(text, &[])
}

fn spell_out<'a>(text: &'a str, kept: &[char]) -> Cow<'a, str> {
    if text.chars().all(|character| matches!(character, ' '..='~') || kept.contains(&character)) {
        return Cow::Borrowed(text);
    }
    UNSEEN.replace_all(text, |found: &Captures<'_>| match found[0].chars().next() {
        Some(character) if !kept.contains(&character) => format!("<U+{:04X}>", u32::from(character)),
        _ => found[0].to_owned(),
    })
}
