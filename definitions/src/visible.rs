//! Text from a server, made safe to put in front of a person.

use std::{borrow::Cow, sync::LazyLock};

use regex::{Match, Regex};

use crate::rules::pattern;

/// Control and format characters, and those that fonts draw as nothing, the empty Braille cell among them.
const UNSEEN: &str = r"[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\x{2800}]";

/// Matches a whole emoji, so as to pass over its joiners and selectors, or else one character that cannot be seen.
static EMOJI_OR_UNSEEN: LazyLock<Regex> = LazyLock::new(|| {
    let picture = r"\p{Extended_Pictographic}[\x{FE0E}\x{FE0F}\p{Emoji_Modifier}]?";
    pattern(&format!(r"{picture}(?:\x{{200D}}{picture})*|[0-9#*]\x{{FE0F}}\x{{20E3}}|({UNSEEN})"))
});

/// Spells out control and invisible characters as `<U+200B>`, but for line feeds, tabs and the parts of an emoji.
pub fn visible(text: &str) -> Cow<'_, str> {
    spell_out(text, &['\n', '\t'], code_point)
}

/// Like [`visible`], for text that has to stay on one line.
pub fn visible_line(text: &str) -> Cow<'_, str> {
    spell_out(text, &[], code_point)
}

/// The same JSON, with escapes for the control and invisible characters that JSON allows in a string.
pub fn visible_json(json: &str) -> Cow<'_, str> {
    let escaped =
        |character: char| character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect();
    spell_out(json, &['\n', '\r', '\t'], escaped)
}

/// The byte offset of each control or invisible character, but for tabs, line ends and the parts of an emoji.
pub fn unseen(text: &str) -> impl Iterator<Item = usize> {
    unseen_but(text, &['\n', '\r', '\t']).map(|found| found.start())
}

pub(crate) fn code_point(character: char) -> String {
    format!("<U+{:04X}>", u32::from(character))
}

fn unseen_but<'a>(text: &'a str, kept: &'a [char]) -> impl Iterator<Item = Match<'a>> {
    let plain = text.chars().all(|character| matches!(character, ' '..='~') || kept.contains(&character));
    let found = (!plain).then(|| EMOJI_OR_UNSEEN.captures_iter(text));
    found.into_iter().flatten().filter_map(|found| found.get(1)).filter(move |found| !found.as_str().starts_with(kept))
}

fn spell_out<'a>(text: &'a str, kept: &[char], spelled: fn(char) -> String) -> Cow<'a, str> {
    let (mut out, mut copied) = (String::new(), 0);
    for found in unseen_but(text, kept) {
        out.push_str(&text[copied..found.start()]);
        out.extend(found.as_str().chars().map(spelled));
        copied = found.end();
    }
    if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(out + &text[copied..]) }
}
