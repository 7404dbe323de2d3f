//! Strings that may hold half a surrogate pair.

use std::{borrow::Cow, fmt::Write};

/// A JSON string, held with canonical escapes so that a lone surrogate survives and most text needs no copy.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text<'a>(Cow<'a, str>);

/// The characters with a short escape, and the letter after the backslash.
const SHORT_ESCAPES: [(char, u8); 7] =
    [('"', b'"'), ('\\', b'\\'), ('\n', b'n'), ('\r', b'r'), ('\t', b't'), ('\u{8}', b'b'), ('\u{c}', b'f')];

enum Piece<'a> {
    Plain(&'a str),
    Escaped(char),
    LoneSurrogate(u16),
}

impl<'a> Text<'a> {
    /// `escaped` has only the short escapes that the canonical form uses.
    pub(super) fn canonical(escaped: &'a str) -> Self {
        Self(Cow::Borrowed(escaped))
    }

    /// `escaped` has valid escapes of any kind.
    pub(super) fn respelled(escaped: &str) -> Self {
        let mut out = String::with_capacity(escaped.len());
        for piece in pieces(escaped) {
            // Writing to a string cannot fail.
            let _ = match piece {
                Piece::Plain(text) => out.write_str(text),
                Piece::LoneSurrogate(unit) => write!(out, "\\u{unit:04x}"),
                Piece::Escaped(character) => match SHORT_ESCAPES.iter().find(|(short, _)| *short == character) {
                    Some((_, letter)) => write!(out, "\\{}", char::from(*letter)),
                    None if character < ' ' => write!(out, "\\u{:04x}", u32::from(character)),
                    None => out.write_char(character),
                },
            };
        }
        Self(Cow::Owned(out))
    }

    /// What stands between the quotes in the canonical form.
    pub fn escaped(&self) -> &str {
        &self.0
    }

    /// The text itself, with U+FFFD for each lone surrogate.
    pub fn decoded(&self) -> Cow<'_, str> {
        if !self.0.contains('\\') {
            return Cow::Borrowed(&self.0);
        }
        let mut out = String::with_capacity(self.0.len());
        for piece in pieces(&self.0) {
            match piece {
                Piece::Plain(text) => out.push_str(text),
                Piece::Escaped(character) => out.push(character),
                Piece::LoneSurrogate(_) => out.push(char::REPLACEMENT_CHARACTER),
            }
        }
        Cow::Owned(out)
    }

    /// Whether this holds half a surrogate pair, which no Unicode text can.
    pub fn has_lone_surrogate(&self) -> bool {
        pieces(&self.0).any(|piece| matches!(piece, Piece::LoneSurrogate(_)))
    }

    pub(super) fn write(&self, out: &mut String) {
        out.push('"');
        out.push_str(&self.0);
        out.push('"');
    }
}

/// The UTF-16 unit that a `\uXXXX` at the start of `text` stands for.
pub(super) fn escaped_unit(text: &str) -> Option<u16> {
    let digits = text.strip_prefix("\\u")?.get(..4).filter(|digits| !digits.starts_with('+'))?;
    u16::from_str_radix(digits, 16).ok()
}

fn pieces(mut rest: &str) -> impl Iterator<Item = Piece<'_>> {
    const UNIT: usize = r"\uXXXX".len();
    std::iter::from_fn(move || {
        let (piece, length) = if let Some(unit) = escaped_unit(rest) {
            match char::decode_utf16([unit].into_iter().chain(escaped_unit(&rest[UNIT..]))).next()? {
                Ok(character) => (Piece::Escaped(character), UNIT * character.len_utf16()),
                Err(_) => (Piece::LoneSurrogate(unit), UNIT),
            }
        } else if let [b'\\', letter, ..] = rest.as_bytes() {
            let short = SHORT_ESCAPES.iter().find(|(_, short)| short == letter);
            (Piece::Escaped(short.map_or('/', |(character, _)| *character)), 2)
        } else {
            let length = rest.find('\\').unwrap_or(rest.len());
            (Piece::Plain(&rest[..length]), length)
        };
        rest = &rest[length..];
        (length > 0).then_some(piece)
    })
}
