//! Exact numbers.

use std::borrow::Cow;

/// A number in its one spelling: that of ECMAScript, but with every significant digit kept.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Number<'a>(Cow<'a, str>);

/// ECMAScript switches to an exponent past this many digits before the point.
const LONGEST_PLAIN: i128 = 21;

impl<'a> Number<'a> {
    /// `spelling` follows JSON's grammar. Gives `None` for an exponent beyond 64 bits.
    pub(super) fn new(spelling: &'a str) -> Option<Self> {
        let (sign, magnitude) = spelling.split_at(usize::from(spelling.starts_with('-')));
        if magnitude.len() as i128 <= LONGEST_PLAIN && magnitude.bytes().all(|byte| byte.is_ascii_digit()) {
            return Some(Self(Cow::Borrowed(if magnitude == "0" { magnitude } else { spelling })));
        }
        let (mantissa, exponent) = magnitude.split_once(['e', 'E']).unwrap_or((magnitude, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let padded = [whole, fraction].concat();
        let from_first_digit = padded.trim_start_matches('0');
        let digits = from_first_digit.trim_end_matches('0');
        if digits.is_empty() {
            return Some(Self(Cow::Borrowed("0")));
        }
        // The value is 0.DIGITS times ten to the power of `point`.
        let point =
            exponent.parse::<i128>().ok()?.checked_add(from_first_digit.len() as i128 - fraction.len() as i128)?;
        let power = i64::try_from(point.checked_sub(1)?).ok()?;
        let count = digits.len() as i128;
        let zeros = |count: i128| "0".repeat(count as usize);
        let text = if count == point || (count..=LONGEST_PLAIN).contains(&point) {
            format!("{sign}{digits}{}", zeros(point - count))
        } else if (1..count).contains(&point) {
            let (whole, fraction) = digits.split_at(point as usize);
            format!("{sign}{whole}.{fraction}")
        } else if (-5..=0).contains(&point) {
            format!("{sign}0.{}{digits}", zeros(-point))
        } else {
            let (first, rest) = digits.split_at(1);
            format!("{sign}{first}{}{rest}e{power:+}", if rest.is_empty() { "" } else { "." })
        };
        Some(Self(Cow::Owned(text)))
    }

    /// The canonical spelling.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}
