//! Word diffs.

use std::ops::Range;

use serde::Serialize;
use similar::{
    Algorithm, DiffTag,
    algorithms::{Capture, diff_slices},
};
use unicode_segmentation::UnicodeSegmentation;
use xxhash_rust::xxh3::xxh3_64;

/// Texts with more words than this between them are first compared in passages, which bounds the time.
const MOST_WORDS: usize = 8000;

/// The mean number of words in a passage.
const PASSAGE: u64 = 16;

/// Unchanged text of more bytes than this is never taken into the edits around it.
const LONGEST_ISLAND: usize = 16;

/// Which sides have a span of text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    /// Both.
    Both,
    /// Only the old text.
    Old,
    /// Only the new text.
    New,
}

/// Compares two texts word by word, or character by character in scripts that have no spaces.
///
/// The spans that are not [`Side::New`] add up to exactly `old`, and those that are not [`Side::Old`] to `new`.
/// The result depends on the texts alone, never on a clock.
///
/// ```
/// use tooltrail_definitions::{Side, word_diff};
///
/// let spans = word_diff("Always ask.", "Never ask.");
/// assert_eq!(spans, [(Side::Old, "Always"), (Side::New, "Never"), (Side::Both, " ask.")]);
/// ```
pub fn word_diff<'a>(old: &'a str, new: &'a str) -> Vec<(Side, &'a str)> {
    let (head, tail) = shared_ends(old, new);
    let [old_words, new_words] = [old, new].map(|text| Words::of(text, head..text.len() - tail));
    let mut hunks = Hunks { old, new, list: Vec::new(), reached: (head, head) };
    let mut same_word = |before: usize, after: usize| hunks.same(old_words.range(before), new_words.range(after));
    match_words(&old_words.words, &new_words.words, &mut same_word);
    hunks.same(old.len() - tail..old.len(), new.len() - tail..new.len());

    let (mut spans, mut copied) = (Vec::new(), 0);
    for (went, came) in hunks.list {
        spans.extend([
            (Side::Both, &old[copied..went.start]),
            (Side::Old, &old[went.clone()]),
            (Side::New, &new[came]),
        ]);
        copied = went.end;
    }
    spans.push((Side::Both, &old[copied..]));
    spans.retain(|(_, text)| !text.is_empty());
    spans
}

/// The bytes that both texts begin and end with, up to a space. Most edits leave little between them.
fn shared_ends(old: &str, new: &str) -> (usize, usize) {
    fn shared<'a>(old: impl Iterator<Item = &'a u8>, new: impl Iterator<Item = &'a u8>) -> usize {
        old.zip(new).take_while(|(old, new)| old == new).count()
    }
    let (old, new) = (old.as_bytes(), new.as_bytes());
    let head = old[..shared(old.iter(), new.iter())].iter().rposition(u8::is_ascii_whitespace).map_or(0, |at| at + 1);
    let tail = &old[old.len() - shared(old[head..].iter().rev(), new[head..].iter().rev())..];
    (head, tail.iter().position(u8::is_ascii_whitespace).map_or(0, |at| tail.len() - at))
}

/// The words and marks of a text, without the white space between them.
struct Words<'a> {
    words: Vec<&'a str>,
    starts: Vec<usize>,
}

impl<'a> Words<'a> {
    fn of(text: &'a str, within: Range<usize>) -> Self {
        let mut found = Self { words: Vec::new(), starts: Vec::new() };
        let mut rest = text[within.clone()].trim_start();
        while !rest.is_empty() {
            found.starts.push(within.end - rest.len());
            let (word, after) = rest.split_at(word_length(rest));
            found.words.push(word);
            rest = after.trim_start();
        }
        found
    }

    fn range(&self, index: usize) -> Range<usize> {
        self.starts[index]..self.starts[index] + self.words[index].len()
    }
}

/// A word runs on over the marks inside `don't`, `0.84`, `api_key` and `example.com/v1`.
fn word_length(text: &str) -> usize {
    let mut length = first_character(text);
    if !starts_word(text) {
        return length;
    }
    loop {
        let rest = &text[length..];
        let joins = |marks: &[char], to: fn(&str) -> bool| rest.strip_prefix(marks).is_some_and(to);
        if !(starts_word(rest)
            || joins(&['.', '\'', '’', '-', '/', '@'], starts_word)
            || joins(&[',', ':'], |after| after.starts_with(|digit: char| digit.is_ascii_digit())))
        {
            return length;
        }
        length += first_character(rest);
    }
}

/// The length of the first character as a reader sees it, with its accents or the rest of its emoji.
fn first_character(text: &str) -> usize {
    if text.bytes().take(2).all(|byte| byte.is_ascii()) { 1 } else { text.graphemes(true).next().map_or(0, str::len) }
}

fn starts_word(text: &str) -> bool {
    text.starts_with(|character: char| match character {
        // Thai, Lao, Burmese, Khmer, kana and Han are written without spaces.
        '\u{E00}'..='\u{EFF}' | '\u{1000}'..='\u{109F}' | '\u{1780}'..='\u{17FF}' | '\u{2E80}'..='\u{9FFF}' => false,
        '\u{F900}'..='\u{FAFF}' | '\u{FF66}'..='\u{FF9F}' | '\u{20000}'.. => false,
        _ => character.is_alphanumeric() || character == '_',
    })
}

/// Reports the indexes of each word that both sides keep, in order.
fn match_words(old: &[&str], new: &[&str], same: &mut dyn FnMut(usize, usize)) {
    if old.len() + new.len() <= MOST_WORDS {
        return kept(old, new).for_each(|(before, after)| same(before, after));
    }
    // Passages end at words chosen by content, so an insertion moves no later border.
    let ends_passage = |word: &&str| xxh3_64(word.as_bytes()).is_multiple_of(PASSAGE);
    let [old_passages, new_passages] = [old, new].map(|words| Vec::from_iter(words.split_inclusive(ends_passage)));
    let [old_starts, new_starts] = [&old_passages, &new_passages].map(|passages| {
        let ends = passages.iter().scan(0, |end, passage| {
            *end += passage.len();
            Some(*end)
        });
        Vec::from_iter([0].into_iter().chain(ends))
    });
    let anchors = kept(&old_passages, &new_passages);
    let anchors = anchors.map(|(before, after)| (old_starts[before], new_starts[after], old_passages[before].len()));
    let mut reached = (0, 0);
    for (before, after, length) in anchors.chain([(old.len(), new.len(), 0)]) {
        let (went, came) = (&old[reached.0..before], &new[reached.1..after]);
        // What is still too long is cut into as many equal shares on each side.
        let shares = (went.len() + came.len()).div_ceil(MOST_WORDS);
        for share in 0..shares {
            let [went_share, came_share] =
                [went, came].map(|words| words.len() * share / shares..words.len() * (share + 1) / shares);
            let start = (reached.0 + went_share.start, reached.1 + came_share.start);
            kept(&went[went_share], &came[came_share])
                .for_each(|(before, after)| same(start.0 + before, start.1 + after));
        }
        (0..length).for_each(|word| same(before + word, after + word));
        reached = (before + length, after + length);
    }
}

fn kept<T: Eq + std::hash::Hash>(old: &[T], new: &[T]) -> impl Iterator<Item = (usize, usize)> + use<T> {
    let mut capture = Capture::new();
    let Ok(()) = diff_slices(Algorithm::Myers, &mut capture, old, new);
    let equal = capture.into_ops().into_iter().filter(|step| step.tag() == DiffTag::Equal);
    equal.flat_map(|step| step.old_range().zip(step.new_range()))
}

/// The byte ranges that went and came, gathered from what lies between the ranges that stayed.
struct Hunks<'a> {
    old: &'a str,
    new: &'a str,
    list: Vec<(Range<usize>, Range<usize>)>,
    reached: (usize, usize),
}

impl Hunks<'_> {
    fn same(&mut self, before: Range<usize>, after: Range<usize>) {
        let (mut went, mut came) = (self.reached.0..before.start, self.reached.1..after.start);
        self.reached = (before.end, after.end);
        let (old, new) = (&self.old[went.clone()], &self.new[came.clone()]);
        if old == new {
            return;
        }
        let head = shared_space(old.chars().zip(new.chars()));
        let tail = shared_space(old[head..].chars().rev().zip(new[head..].chars().rev()));
        (went, came) = (went.start + head..went.end - tail, came.start + head..came.end - tail);
        // A rewritten sentence reads better whole than cut at each "the" that it happens to keep.
        while let Some((last_went, last_came)) = self.list.last()
            && self.is_island(last_went.end..went.start, [(last_went, last_came), (&went, &came)])
        {
            (went.start, came.start) = (last_went.start, last_came.start);
            self.list.pop();
        }
        self.list.push((went, came));
    }

    fn is_island(&self, between: Range<usize>, around: [(&Range<usize>, &Range<usize>); 2]) -> bool {
        let smaller = around.map(|(went, came)| went.len().max(came.len())).into_iter().min().unwrap_or(0);
        let replaces = around.iter().any(|(went, came)| !went.is_empty() && !came.is_empty());
        let text = &self.old[between];
        replaces && text.len() <= LONGEST_ISLAND && text.trim().len() * 2 <= smaller
    }
}

fn shared_space(pairs: impl Iterator<Item = (char, char)>) -> usize {
    pairs.take_while(|(old, new)| old == new && old.is_whitespace()).map(|(space, _)| space.len_utf8()).sum()
}
