//! Names, numbers and dates as the site writes them.

use std::fmt;

use jiff::civil::Date;
use serde::Serialize;
use serde_json::json;
use tooltrail_definitions::{Label, visible_line};
use tooltrail_figures::show;

/// The bytes of a name, an address or a version that are shown.
const LONGEST_LINE: usize = 300;

/// Someone else's name for something, on one line, with nothing hidden in it.
pub fn line(name: &str) -> String {
    visible_line(&shortened(name, LONGEST_LINE)).into_owned()
}

/// The first `bytes` of a text or so, and an ellipsis if it has more.
pub fn shortened(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let head = &text[..text.floor_char_boundary(bytes)];
    format!("{}…", head.rfind(' ').filter(|space| *space > bytes / 2).map_or(head, |space| &head[..=space]))
}

/// Such as "23,821".
pub fn count(count: impl Serialize) -> String {
    show("count", &json!(count))
}

/// Such as "1 tool" or "1,200 tools".
pub fn counted(number: impl Serialize, noun: &str) -> String {
    format!("{} {}", count(&number), plural(&number, noun))
}

/// The noun as it goes with the number.
pub fn plural(number: impl Serialize, noun: &str) -> String {
    [noun, if json!(number) == 1 { "" } else { "s" }].concat()
}

/// Some of a whole. It displays as "13.4%".
#[derive(Hash)]
pub struct Share {
    pub part: u64,
    pub whole: u64,
}

impl Share {
    pub fn per_cent(&self) -> f64 {
        100.0 * self.part as f64 / self.whole as f64
    }
}

impl fmt::Display for Share {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&show("share", &json!(self.part as f64 / self.whole as f64)))
    }
}

/// Such as "29 Sep 2026".
pub fn day(date: Date) -> String {
    date.strftime("%-d %b %Y").to_string()
}

/// Whether a label tells of something that a reviewer would want to look at, and not only of where or how.
pub fn is_weighty(label: Label) -> bool {
    label <= Label::FellToZero
}

/// Our own words, which begin with an ASCII letter or a digit, as the start of a sentence.
pub fn capitalized(words: &str) -> String {
    words[..1].to_uppercase() + &words[1..]
}
