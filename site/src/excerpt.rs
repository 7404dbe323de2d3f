//! A review or a list of tools as HTML, cut to the room that a page has for it.

use askama::Template;
use itertools::Itertools;
use tooltrail_definitions::{Entry, EntryKind, Label, Labels, Piece, Review, Role, Section, Status, Toolset};

use crate::{
    filters,
    wording::{counted, line, shortened},
};

/// What a heading or a path costs of an excerpt's room.
const LINE: usize = 80;
/// The bytes of unchanged text that a gist has before its first edit.
const LEAD_IN: usize = 100;

const MOST_TOOLS: usize = 200;
const LONGEST_DESCRIPTION: usize = 4000;

/// How much of a diff to show.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Size {
    /// A few lines for a list, beginning with what has this label.
    Gist(Option<Label>),
    /// A screenful, for a timeline.
    Excerpt,
    /// All of it, unless that would stall a browser.
    Whole,
}

impl Size {
    /// About how many bytes of text.
    fn room(self) -> usize {
        match self {
            Self::Gist(_) => 480,
            Self::Excerpt => 2400,
            Self::Whole => 1 << 20,
        }
    }

    fn leads_with(self, labels: Labels) -> bool {
        matches!(self, Self::Gist(Some(label)) if labels.contains(label))
    }
}

#[derive(Template)]
#[template(path = "diff.html")]
pub struct Excerpt {
    tools: Vec<ToolPart>,
    rest: Option<String>,
    /// Whether there is more of it than there was room for.
    is_cut: bool,
}

struct ToolPart {
    heading: String,
    status: Status,
    note: String,
    values: Vec<ValuePart>,
    hidden: Option<String>,
}

struct ValuePart {
    path: String,
    note: String,
    runs: Vec<Run>,
}

struct Run {
    role: Role,
    is_prose: bool,
    text: String,
}

impl Run {
    fn tag(&self) -> Option<&'static str> {
        match self.role {
            Role::Kept => None,
            Role::Removed => Some("del"),
            Role::Added => Some("ins"),
            Role::Note => Some("i"),
        }
    }
}

impl Excerpt {
    pub fn new(review: &Review, size: Size) -> Self {
        let mut room = Room { size, bytes: size.room() };
        let sections = review.sections.iter().sorted_by_key(|section| !size.leads_with(section.labels));
        let tools: Vec<_> = sections.map_while(|section| room.section(section)).collect();
        let values = |section: &Section| section.entries.len().max(1);
        let shown: usize = tools.iter().map(|tool| tool.values.len().max(1)).sum();
        let left_out = review.sections.iter().map(values).sum::<usize>() - shown;
        Self {
            tools,
            is_cut: left_out > 0 || room.bytes == 0,
            rest: (left_out > 0).then(|| format!("and {}", counted(left_out, "more value"))),
        }
    }
}

struct Room {
    size: Size,
    bytes: usize,
}

impl Room {
    /// Takes the room for a line, if there would be room for `more` after it.
    fn take_line(&mut self, more: usize) -> Option<()> {
        self.bytes = self.bytes.checked_sub(LINE + more)? + more;
        Some(())
    }

    fn section(&mut self, section: &Section) -> Option<ToolPart> {
        self.take_line(2 * LINE)?;
        let size = self.size;
        let entries = section.entries.iter().sorted_by_key(|entry| !size.leads_with(entry.labels));
        let values: Vec<_> = entries.map_while(|entry| self.entry(entry)).collect();
        Some(ToolPart {
            heading: shortened(&section.heading(), size.room() / 4),
            status: section.status,
            note: if section.status == Status::Modified { String::new() } else { section.labels.titles() },
            hidden: section.hidden_note().filter(|_| values.len() == section.entries.len()),
            values,
        })
    }

    fn entry(&mut self, entry: &Entry) -> Option<ValuePart> {
        self.take_line(LINE)?;
        let mut runs = Vec::new();
        let mut pieces = entry.pieces();
        if matches!(self.size, Size::Gist(_)) && entry.kind == EntryKind::Words {
            let first_edit = pieces.iter().position(|piece| matches!(piece.role, Role::Added | Role::Removed));
            runs.extend(lead_in(pieces.drain(..first_edit.unwrap_or(0)).as_slice()));
        }
        for piece in pieces {
            let text = piece.to_string();
            if self.bytes == 0 {
                runs.push(Run { role: Role::Note, is_prose: true, text: " […]".to_owned() });
                break;
            }
            // A line break takes up room as a few words do.
            let cost = text.len() + text.matches('\n').count() * LINE / 2;
            let fitting = if cost <= self.bytes { text.len() } else { text.len() * self.bytes / cost };
            runs.push(Run { role: piece.role, is_prose: piece.is_prose, text: shortened(&text, fitting) });
            if fitting < text.len() {
                self.bytes = 0;
                break;
            }
            self.bytes -= cost;
        }
        Some(ValuePart { path: line(&entry.path), note: entry.note(), runs })
    }
}

/// The last few words of the unchanged text before an edit, so that a gist gets to the edit.
fn lead_in(unchanged: &[Piece<'_>]) -> Option<Run> {
    let text = unchanged.last()?.to_string();
    let tail = &text[text.ceil_char_boundary(text.len().saturating_sub(LEAD_IN))..];
    let tail = if tail.len() < text.len() { tail.split_once(' ').map_or(tail, |(_, words)| words) } else { tail };
    let gap = if tail.len() < text.len() || unchanged.len() > 1 { "… " } else { "" };
    Some(Run { role: Role::Kept, is_prose: true, text: [gap, tail.trim_start()].concat() })
}

/// A server's tools by name, each with its description.
#[derive(Template)]
#[template(path = "tools.html")]
pub struct ToolList {
    instructions: Option<String>,
    tools: Vec<(String, String)>,
    left_out: usize,
}

impl ToolList {
    pub fn new(toolset: &Toolset) -> Self {
        let described = toolset.tools().iter().map(|tool| {
            let (name, description) = (tool.text("name"), tool.text("description"));
            let description = description.as_deref().unwrap_or("(no description)");
            (name.unwrap_or_else(|| "(no name)".to_owned()), shortened(description, LONGEST_DESCRIPTION))
        });
        Self {
            instructions: toolset.instructions().map(|text| shortened(text, LONGEST_DESCRIPTION)),
            tools: described.k_smallest(MOST_TOOLS).collect(),
            left_out: toolset.tools().len().saturating_sub(MOST_TOOLS),
        }
    }
}
