//! Word diffs.

use std::{hash::Hash, mem, ops::Range};

use imara_diff::{Algorithm, Diff, InternedInput, Interner};
use serde::Serialize;
use unicode_segmentation::UnicodeSegmentation;
use xxhash_rust::xxh3::xxh3_64;

/// The most words or passages that are compared at once, which keeps the time in proportion to the texts.
const MOST_AT_ONCE: usize = 4000;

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
    hunks.slide();

    let (mut spans, mut copied) = (Vec::with_capacity(5 * hunks.list.len() + 1), 0);
    for (went, came) in hunks.list {
        spans.push((Side::Both, &old[copied..went.start]));
        let starts_line = went.start == 0 || old[..went.start].ends_with('\n');
        if went.is_empty() || came.is_empty() {
            spans.extend([(Side::Old, &old[went.clone()]), (Side::New, &new[came])]);
        } else {
            by_lines(&old[went.clone()], &new[came], starts_line, &mut spans);
        }
        copied = went.end;
    }
    spans.push((Side::Both, &old[copied..]));
    spans.retain(|(_, text)| !text.is_empty());
    spans
}

/// Where several lines are replaced, the end of the first stays on its line, and so does the start of the last.
fn by_lines<'a>(mut went: &'a str, mut came: &'a str, mut starts_line: bool, spans: &mut Vec<(Side, &'a str)>) {
    if !starts_line && let Some((old, new)) = went.split_once('\n').zip(came.split_once('\n')) {
        spans.extend([(Side::Old, old.0), (Side::New, new.0), (Side::Both, "\n")]);
        (went, came, starts_line) = (old.1, new.1, true);
    }
    let last_line = |text: &str| text.rfind('\n').filter(|_| starts_line).map_or(0, |at| at + 1);
    let (went, came) = (went.split_at(last_line(went)), came.split_at(last_line(came)));
    spans.extend([(Side::Old, went.0), (Side::New, came.0), (Side::Old, went.1), (Side::New, came.1)]);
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
        let room = within.len() / 4;
        let mut found = Self { words: Vec::with_capacity(room), starts: Vec::with_capacity(room) };
        let mut rest = text[within.clone()].trim_start();
        while !rest.is_empty() {
            found.starts.push(within.end - rest.len());
            // Most words are plain letters between single spaces.
            let letters = rest.bytes().take_while(u8::is_ascii_alphanumeric).count();
            let (word, after) = match rest.as_bytes()[letters..] {
                [b' ', b'!'..=b'~', ..] => (&rest[..letters], &rest[letters + 1..]),
                _ => {
                    let (word, after) = rest.split_at(word_length(rest));
                    (word, after.trim_start())
                }
            };
            found.words.push(word);
            rest = after;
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
        // An accent after the last of these letters belongs to it, so that one is left to the slow way.
        let letters = text[length..].bytes().take_while(u8::is_ascii_alphanumeric).count();
        match text.as_bytes().get(length + letters) {
            None | Some(b' ' | b'\n') => return length + letters,
            _ => length += letters.saturating_sub(1),
        }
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
    if old.len() + new.len() <= MOST_AT_ONCE {
        return match_items(old, new, same);
    }
    // Passages end at words chosen by content, so an insertion moves no later border.
    let mean_length = (4 * (old.len() + new.len()) / MOST_AT_ONCE) as u64;
    let ends_passage = |word: &&str| xxh3_64(word.as_bytes()).is_multiple_of(mean_length);
    let [old_passages, new_passages] = [old, new].map(|words| Vec::from_iter(words.split_inclusive(ends_passage)));
    let [old_starts, new_starts] = [&old_passages, &new_passages].map(|passages| {
        Vec::from_iter(passages.iter().scan(0, |end, passage| Some(mem::replace(end, *end + passage.len()))))
    });
    let mut reached = (0, 0);
    let mut anchor = |before: usize, after: usize, length: usize| {
        let (went, came) = (&old[reached.0..before], &new[reached.1..after]);
        match_items(went, came, &mut |before, after| same(reached.0 + before, reached.1 + after));
        (0..length).for_each(|word| same(before + word, after + word));
        reached = (before + length, after + length);
    };
    match_items(&old_passages, &new_passages, &mut |before, after| {
        anchor(old_starts[before], new_starts[after], old_passages[before].len());
    });
    anchor(old.len(), new.len(), 0);
}

/// Myers' algorithm, on as many equal shares of each side as keep it quick.
fn match_items<T: Eq + Hash>(old: &[T], new: &[T], same: &mut dyn FnMut(usize, usize)) {
    let shares = (old.len() + new.len()).div_ceil(MOST_AT_ONCE);
    for share in 0..shares {
        let [went, came] = [old, new].map(|items| items.len() * share / shares..items.len() * (share + 1) / shares);
        let mut input = InternedInput { before: Vec::new(), after: Vec::new(), interner: Interner::new(0) };
        input.reserve(went.len() as u32, came.len() as u32);
        input.update_before(old[went.clone()].iter());
        input.update_after(new[came.clone()].iter());
        let diff = Diff::compute(Algorithm::Myers, &input);
        let before = went.zip(0..).filter(|(_, index)| !diff.is_removed(*index));
        let after = came.zip(0..).filter(|(_, index)| !diff.is_added(*index));
        before.zip(after).for_each(|((before, _), (after, _))| same(before, after));
    }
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

    /// Text that only came or only went can often be placed in several ways. Whole sentences read best:
    /// `Reads it.{+ Deletes it.+}` rather than `Reads it{+. Deletes it+}.`
    fn slide(&mut self) {
        for index in 0..self.list.len() {
            let (went, came) = self.list[index].clone();
            let (text, span) = match (went.is_empty(), came.is_empty()) {
                (true, _) => (self.new, &came),
                (_, true) => (self.old, &went),
                _ => continue,
            };
            // Only the near half of the unchanged text on each side is looked at, so edits stay apart.
            let room_before = index.checked_sub(1).map_or(went.start, |last| (went.start - self.list[last].0.end) / 2);
            let room_after =
                self.list.get(index + 1).map_or(self.old.len() - went.end, |next| (next.0.start - went.end) / 2);
            let same = |offset: usize| text.as_bytes()[offset] == text.as_bytes()[offset + span.len()];
            let back = (1..=room_before).take_while(|step| same(span.start - step)).count();
            let forward = (0..room_after).take_while(|step| same(span.start + step)).count();
            let score = |start: usize| Some(border(text, start)? + border(text, start + span.len())?);
            let best =
                (span.start - back..=span.start + forward).max_by_key(|start| (score(*start), *start == span.start));
            let moved = |range: &Range<usize>| {
                let start = range.start + best.unwrap_or(span.start) - span.start;
                start..start + range.len()
            };
            self.list[index] = (moved(&went), moved(&came));
        }
    }

    fn is_island(&self, between: Range<usize>, around: [(&Range<usize>, &Range<usize>); 2]) -> bool {
        let smaller = around.map(|(went, came)| went.len().max(came.len())).into_iter().min().unwrap_or(0);
        let replaces = around.iter().any(|(went, came)| !went.is_empty() && !came.is_empty());
        let text = &self.old[between];
        replaces && text.len() <= LONGEST_ISLAND && text.trim().len() * 2 <= smaller
    }
}

/// How natural a place this is for an edit to begin or end; nothing inside a character.
fn border(text: &str, offset: usize) -> Option<u8> {
    let (before, after) = text.split_at_checked(offset)?;
    Some(match before.chars().next_back().zip(after.chars().next()) {
        None | Some(('\n', _) | (_, '\n')) => 5,
        Some(('.' | '!' | '?', ' ') | ('。', _)) => 4,
        Some((last, next)) if last.is_whitespace() || next.is_whitespace() => 2,
        Some((last, next)) => u8::from(!last.is_alphanumeric() || !next.is_alphanumeric()),
    })
}

fn shared_space(pairs: impl Iterator<Item = (char, char)>) -> usize {
    pairs.take_while(|(old, new)| old == new && old.is_whitespace()).map(|(space, _)| space.len_utf8()).sum()
}
