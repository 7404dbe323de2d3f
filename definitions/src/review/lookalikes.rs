//! Edits that the eye cannot see: an accent written another way, or a Cyrillic letter in a Latin word.

use std::collections::BTreeSet;

use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

use super::Span;
use crate::Side;

const MOST_NAMED: usize = 5;

/// Names the characters behind such edits, if there are any.
pub(super) fn note(spans: &[Span]) -> Option<String> {
    let mut found = BTreeSet::new();
    for (old, new) in spans.iter().tuple_windows().filter(|(old, new)| (old.side, new.side) == (Side::Old, Side::New)) {
        if old.text.nfkc().eq(new.text.nfkc()) {
            let [old, new] = [old, new].map(|span| BTreeSet::from_iter(span.text.chars()));
            found.extend(old.symmetric_difference(&new).filter(|it| !it.is_ascii() && !it.is_whitespace()));
        }
    }
    let is_greek_or_cyrillic = |letter: &char| matches!(letter, '\u{370}'..='\u{52F}');
    for span in spans.iter().filter(|span| span.side == Side::New && !span.text.is_ascii()) {
        let words = span.text.split(|character: char| !character.is_alphabetic());
        let latin = words.filter(|word| word.chars().filter(char::is_ascii).count() > 1);
        found.extend(latin.flat_map(str::chars).filter(is_greek_or_cyrillic));
    }
    let named = found.iter().take(MOST_NAMED).map(|character| format!("U+{:04X}", u32::from(*character))).join(" ");
    (!found.is_empty()).then(|| format!("look-alike characters: {named}"))
}
