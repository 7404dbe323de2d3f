//! Whether only numbers differ, and which of two is larger.

use std::{cmp::Ordering, sync::LazyLock};

use regex::Regex;

use super::pattern;
use crate::json::{Number, Text, Value};

static ADDRESS: LazyLock<Regex> = LazyLock::new(|| pattern(r"://|@|[A-Za-z0-9]\.[A-Za-z]{2}|[0-9](\.[0-9]+){3}"));

/// How far the differences seen so far go.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Numbers {
    Only,
    /// Digits, white space and separators.
    Loosely,
    More,
}

impl Numbers {
    /// Takes two more values into account. Lists are compared by position.
    pub fn and_values(self, old: &Value<'_>, new: &Value<'_>) -> Self {
        match (old, new) {
            _ if self == Self::More => self,
            (Value::Number(_), Value::Number(_)) => self,
            (Value::String(old), Value::String(new)) if old != new && halves(old).eq(halves(new)) => {
                self.and_texts(&old.decoded(), &new.decoded())
            }
            (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
                old.iter().zip(new).fold(self, |so_far, (old, new)| so_far.and_values(old, new))
            }
            (Value::Object(old), Value::Object(new)) if old.len() == new.len() => {
                old.iter().zip(new).fold(self, |so_far, (old, new)| {
                    if old.0 == new.0 { so_far.and_values(&old.1, &new.1) } else { Self::More }
                })
            }
            _ if old == new => self,
            _ => Self::More,
        }
    }

    /// Takes two more texts, which differ, into account.
    pub fn and_texts(self, old: &str, new: &str) -> Self {
        let other = |character: &char| !character.is_ascii_digit() && !is_separator(*character);
        if !old.chars().filter(other).eq(new.chars().filter(other)) {
            return Self::More;
        }
        let inked = |character: &char| !character.is_whitespace();
        let only = without_numbers(old).trim() == without_numbers(new).trim()
            && !old.chars().filter(inked).eq(new.chars().filter(inked))
            && addresses(old).eq(addresses(new));
        self.max(if only { Self::Only } else { Self::Loosely })
    }
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || matches!(character, '.' | ',' | ':' | '/' | '+' | '-')
}

/// The text without its digits and the separators that lead up to them.
fn without_numbers(text: &str) -> String {
    let mut pieces = text.split(|character: char| character.is_ascii_digit());
    let last = pieces.next_back();
    pieces.map(|piece| piece.trim_end_matches(is_separator)).chain(last).collect()
}

fn addresses(text: &str) -> impl Iterator<Item = &str> {
    text.split_whitespace().filter(|word| word.contains([':', '@', '.']) && ADDRESS.is_match(word))
}

/// The lone surrogates, which all decode to the same character.
fn halves<'a>(text: &'a Text<'_>) -> impl Iterator<Item = Option<&'a str>> {
    let escaped = if text.has_lone_surrogate() { text.escaped() } else { "" };
    escaped.split("\\ud").skip(1).map(|rest| rest.get(..3))
}

/// Compares exactly, whatever the size.
pub(super) fn compare(first: &Number<'_>, second: &Number<'_>) -> Ordering {
    match (first.as_str().strip_prefix('-'), second.as_str().strip_prefix('-')) {
        (Some(first), Some(second)) => magnitude(second).cmp(&magnitude(first)),
        (Some(_), None) => Ordering::Less,
        (None, Some(_)) => Ordering::Greater,
        (None, None) => magnitude(first.as_str()).cmp(&magnitude(second.as_str())),
    }
}

/// The place of a positive number's first digit, and its digits; nothing for zero.
fn magnitude(number: &str) -> Option<(i128, String)> {
    let (mantissa, exponent) = number.split_once('e').unwrap_or((number, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat();
    let zeros = digits.find(|digit| digit != '0')?;
    Some((exponent.parse::<i128>().ok()? + whole.len() as i128 - zeros as i128, digits.trim_matches('0').to_owned()))
}
