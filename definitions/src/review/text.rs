//! A review as text for a terminal.

use std::{fmt, sync::LazyLock};

use anstyle::{AnsiColor, Style};
use itertools::Itertools;
use regex::{Captures, Regex};

use super::{Entry, Piece, Review, Role, Section};
use crate::{Status, rules::pattern, visible_line};

const STRONG: Style = Style::new().bold();
const FAINT: Style = Style::new().dimmed();
const LABEL: Style = AnsiColor::Yellow.on_default();
const PATH: Style = AnsiColor::Cyan.on_default();
const REMOVED: Style = AnsiColor::Red.on_default();
const ADDED: Style = AnsiColor::Green.on_default();

/// Starts each line of a server's text of several lines, which therefore cannot pass for a line of ours.
const GUTTER: &str = "      │ ";

/// What opens one of our marks, with any backslashes inside it.
static OPENING: LazyLock<Regex> = LazyLock::new(|| pattern(r"\[\\*[-…]|\{\\*\+|<\\*U\+"));
static CLOSING: LazyLock<Regex> = LazyLock::new(|| pattern(r"-\\*\]|\+\\*\}"));

impl fmt::Display for Review {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "{STRONG}{}{STRONG:#}", self.summary())?;
        let labels = self.labels.titles();
        if !labels.is_empty() {
            writeln!(formatter, "{LABEL}{labels}{LABEL:#}")?;
        }
        self.sections.iter().try_for_each(|section| write!(formatter, "\n{section}"))
    }
}

impl fmt::Display for Section {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, style) = match self.status {
            Status::Modified => ('~', STRONG),
            Status::Added => ('+', ADDED.bold()),
            Status::Removed => ('-', REMOVED.bold()),
        };
        write!(
            formatter,
            "{style}{sign} {}{style:#}",
            self.heading_with(|name| visible_line(&defused(name, &OPENING)).into_owned())
        )?;
        if self.status != Status::Modified {
            write!(formatter, " {FAINT}({}){FAINT:#}", self.status)?;
            write_note(formatter, &self.labels.titles())?;
        }
        writeln!(formatter)?;
        self.entries.iter().try_for_each(|entry| writeln!(formatter, "    {entry}"))?;
        self.hidden_note().map_or(Ok(()), |note| writeln!(formatter, "    {LABEL}… {note}{LABEL:#}"))
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{PATH}{}{PATH:#}:", visible_line(&defused(&self.path, &OPENING)))?;
        let text: String = self.pieces().iter().map(marked).collect();
        if !text.contains('\n') {
            write!(formatter, " {text}")?;
            return write_note(formatter, &self.note());
        }
        write_note(formatter, &self.note())?;
        text.split_terminator('\n').try_for_each(|line| write!(formatter, "\n{FAINT}{GUTTER}{FAINT:#}{line}"))
    }
}

/// Each line of an edit has marks of its own, so that it can be read without the lines above it.
fn marked(piece: &Piece<'_>) -> String {
    let (style, open, close) = match piece.role {
        Role::Note => (FAINT, "", ""),
        Role::Kept => (Style::new(), "", ""),
        Role::Removed if piece.is_prose => (REMOVED, "[-", "-]"),
        Role::Added if piece.is_prose => (ADDED, "{+", "+}"),
        Role::Removed => (REMOVED, "", ""),
        Role::Added => (ADDED, "", ""),
    };
    let text = match piece.role {
        Role::Note => piece.text.to_string(),
        _ if close.is_empty() => defused(&piece.text, &OPENING),
        _ => defused(&defused(&piece.text, &OPENING), &CLOSING),
    };
    let text = piece.role.show(&text);
    // The indent of the line after an edit is no news.
    let has_words = !piece.text.trim().is_empty();
    let line = |line: &str| match piece.role {
        Role::Removed if has_words && line.trim().is_empty() => String::new(),
        _ if line.is_empty() || has_words && line.trim().is_empty() => line.to_owned(),
        _ => format!("{style}{open}{line}{close}{style:#}"),
    };
    text.split('\n').map(line).join("\n")
}

fn write_note(formatter: &mut fmt::Formatter<'_>, note: &str) -> fmt::Result {
    if note.is_empty() { Ok(()) } else { write!(formatter, "  {LABEL}({note}){LABEL:#}") }
}

/// Puts one more backslash inside each of the `marks`: `{+` becomes `{\+`.
fn defused(text: &str, marks: &Regex) -> String {
    marks.replace_all(text, |found: &Captures<'_>| format!("{}\\{}", &found[0][..1], &found[0][1..])).into_owned()
}
