//! A diff arranged for a person: what matters most first, and an edit that many tools share once.

mod entry;
mod lookalikes;
mod markdown;
mod passages;
mod piece;
mod renames;
mod text;
mod values;

use std::collections::HashMap;

pub use entry::{Entry, EntryKind, Span};
use itertools::Itertools;
pub use markdown::markdown_code;
pub use piece::{Piece, Role};
use serde::Serialize;

use crate::{Content, Diff, Edit, Label, Labels, Status, ToolDiff, visible_line};

/// The values of one tool that [`Detail::Brief`] shows.
const MOST_VALUES: usize = 200;

/// An edit that this many tools have is shown once.
const MANY_TOOLS: usize = 3;

/// How much a [`Review`] shows. Labels and counts never depend on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// At most 200 values a tool, only the description of a removed tool, only the ends of long unchanged text, no
    /// marks on lines that were only wrapped anew, and of a renamed tool only what differs.
    Brief,
    /// Everything.
    Full,
}

/// A diff as a person reads it. It displays as text, with ANSI styles for `anstream` to keep or strip, and
/// serializes as JSON. For another medium, write out each section's [`heading`](Section::heading) and each entry's
/// [`pieces`](Entry::pieces).
///
/// ```
/// use tooltrail_definitions::{Detail, Diff, Review, Toolset};
///
/// let old = Toolset::parse(r#"[{"name": "publish", "description": "Always ask."}]"#, None)?;
/// let new = Toolset::parse(r#"[{"name": "publish", "description": "Never ask."}]"#, None)?;
/// let review = Review::new(&Diff::between(&old, &new)?, Detail::Brief);
/// assert_eq!(review.summary(), "1 tool modified");
/// assert!(review.to_markdown().contains("<del>Always</del><ins>Never</ins> ask"));
/// # Ok::<(), tooltrail_definitions::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Review {
    /// Tools that only the new list has.
    pub tools_added: u32,
    /// Tools that only the old list has.
    pub tools_removed: u32,
    /// Tools on both sides that differ.
    pub tools_modified: u32,
    /// The diff's labels. A caller that knows the change's circumstances may add those.
    pub labels: Labels,
    /// The most consequential first.
    pub sections: Vec<Section>,
}

/// What happened to one tool, to several alike, or to the server's instructions.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Section {
    /// The tools' names; none for the instructions.
    pub tools: Vec<String>,
    /// The name of a tool that went, if this one came with its description. The entries are what else differs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub renamed_from: Option<String>,
    /// Whether they came, went or were edited.
    pub status: Status,
    /// The labels of all its values, shown or not.
    pub labels: Labels,
    /// The values that are shown.
    pub entries: Vec<Entry>,
    /// How many more there are.
    pub hidden: usize,
    /// The labels of those.
    pub hidden_labels: Labels,
}

impl Review {
    /// Arranges a diff, and computes its word diffs.
    pub fn new(diff: &Diff<'_>, detail: Detail) -> Self {
        let of_instructions = diff.instructions.iter().map(|edit| Section::of(Vec::new(), &[edit], &[], detail));
        let (modified, mut whole): (Vec<_>, Vec<_>) =
            diff.tools.iter().partition(|tool| tool.status == Status::Modified);
        let renamed = if detail == Detail::Brief { renames::take(&mut whole) } else { Vec::new() };
        let mut sections: Vec<_> = of_instructions.chain(modified_tools(&modified, detail)).chain(renamed).collect();
        sections.extend(whole.into_iter().map(|tool| Section::of_whole(tool, detail)));
        // An edit to a tool that someone may have approved matters more than the same words in a new one.
        sections.sort_by_key(|section| {
            let rank = rank(section.labels);
            (section.status == Status::Removed, rank >= Label::InstructionsChanged, section.status, rank)
        });
        Self {
            tools_added: diff.count(Status::Added),
            tools_removed: diff.count(Status::Removed),
            tools_modified: diff.count(Status::Modified),
            labels: diff.labels(),
            sections,
        }
    }

    /// Drops the sections that are about none of the `wanted` tools. The counts and labels stay those of the whole.
    pub fn keep_tools(&mut self, wanted: impl Fn(&str) -> bool) {
        self.sections.retain_mut(|section| {
            let was_wanted = section.renamed_from.as_deref().is_some_and(&wanted);
            section.tools.retain(|name| was_wanted || wanted(name));
            !section.tools.is_empty()
        });
    }

    /// Such as "2 tools modified, 1 added".
    pub fn summary(&self) -> String {
        let summary = summary([self.tools_modified, self.tools_added, self.tools_removed], self.labels);
        match self.sections.iter().filter(|section| section.renamed_from.is_some()).count() {
            0 => summary,
            renamed => format!("{summary} ({} among them)", counted(renamed, "rename")),
        }
    }
}

/// Such as "2 tools modified, 1 added", from the numbers of tools modified, added and removed.
pub fn summary(counts: [u32; 3], labels: Labels) -> String {
    let counts = counts.into_iter().zip([Status::Modified, Status::Added, Status::Removed]);
    let mut parts = Vec::new();
    for (count, status) in counts.filter(|(count, _)| *count > 0) {
        parts.push(format!(
            "{} {status}",
            if parts.is_empty() { counted(count as usize, "tool") } else { count.to_string() }
        ));
    }
    parts.extend(labels.contains(Label::InstructionsChanged).then(|| "instructions changed".to_owned()));
    if parts.is_empty() { "no differences".to_owned() } else { parts.join(", ") }
}

/// Such as "1 tool" or "2 tools", for a noun whose plural ends in s.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Section {
    fn of(tools: Vec<String>, shown: &[&Edit<'_>], hidden: &[&Edit<'_>], detail: Detail) -> Self {
        let labels = |edits: &[&Edit<'_>]| edits.iter().map(|edit| edit.labels).collect::<Labels>();
        Self {
            tools,
            renamed_from: None,
            status: Status::Modified,
            labels: labels(shown) | labels(hidden),
            entries: Entry::of_edits(shown, detail),
            hidden: hidden.len(),
            hidden_labels: labels(hidden),
        }
    }

    fn of_whole(tool: &ToolDiff<'_>, detail: Detail) -> Self {
        let is_shown =
            |entry: &Entry| detail == Detail::Full || tool.status == Status::Added || entry.path == "description";
        let mut entries: Vec<_> =
            tool.edits.iter().flat_map(|edit| Entry::of_definition(edit, detail)).filter(is_shown).collect();
        let hidden = entries.split_off(entries.len().min(detail.most_values()));
        Self {
            tools: vec![tool.name.clone()],
            renamed_from: None,
            status: tool.status,
            labels: tool.labels(),
            entries,
            hidden: hidden.len(),
            hidden_labels: hidden.iter().map(|entry| entry.labels).collect(),
        }
    }

    /// Such as "search", "3 tools alike: find, get, list" or "(the server)", with invisible characters spelled out.
    pub fn heading(&self) -> String {
        self.heading_with(|name| visible_line(name).into_owned())
    }

    fn heading_with(&self, written: impl Fn(&str) -> String) -> String {
        let written = |name: &String| if name.is_empty() { "(no name)".to_owned() } else { written(name) };
        let names = self.tools.iter().map(written).join(", ");
        match (self.tools.len(), &self.renamed_from) {
            (_, Some(old)) => format!("{} renamed to {names}", written(old)),
            (0, _) => "(the server)".to_owned(),
            (1, _) => names,
            (count, _) => format!("{count} tools alike: {names}"),
        }
    }

    /// What is not shown, if anything.
    pub fn hidden_note(&self) -> Option<String> {
        let labels = self.hidden_labels.titles();
        let among = if labels.is_empty() { labels } else { format!(", among them: {labels}") };
        (self.hidden > 0).then(|| format!("{} not shown{among}", counted(self.hidden, "more value")))
    }
}

impl Detail {
    fn most_values(self) -> usize {
        if self == Self::Brief { MOST_VALUES } else { usize::MAX }
    }
}

/// Lower for labels that matter more. A value with no label comes before one that is only numbers or layout.
fn rank(labels: Labels) -> Label {
    let top = labels.iter().next().unwrap_or(Label::SharedEdit);
    if top < Label::InstructionsChanged { top } else { top.max(labels.slight().unwrap_or(top)) }
}

/// The edits to show, and those to hide. However many numbers move, they cannot crowd out a word.
fn most_consequential<'e, 'a>(edits: &'e [Edit<'a>], detail: Detail) -> (Vec<&'e Edit<'a>>, Vec<&'e Edit<'a>>) {
    let mut shown: Vec<_> =
        edits.iter().sorted_by_key(|edit| (edit.labels.slight().is_some(), rank(edit.labels))).collect();
    let hidden = shown.split_off(shown.len().min(detail.most_values()));
    (shown, hidden)
}

/// One section for each tool's own edits, and one for each group of tools that share some.
fn modified_tools(tools: &[&ToolDiff<'_>], detail: Detail) -> Vec<Section> {
    type Same<'e, 'a> = (String, &'e Option<Content<'a>>, &'e Option<Content<'a>>);
    let mut places = HashMap::<Same<'_, '_>, usize>::new();
    let mut distinct: Vec<(&Edit<'_>, Vec<usize>)> = Vec::new();
    let mut groups: Vec<(Vec<usize>, Vec<_>, Vec<_>)> = Vec::new();
    for (index, tool) in tools.iter().enumerate() {
        let (shown, hidden) = most_consequential(&tool.edits, detail);
        groups.push((vec![index], Vec::new(), hidden));
        for edit in shown {
            let place = *places.entry((edit.path.to_string(), &edit.old, &edit.new)).or_insert(distinct.len());
            match distinct.get_mut(place) {
                Some((first, owners)) if first.labels == edit.labels && owners.last() != Some(&index) => {
                    owners.push(index)
                }
                _ => distinct.push((edit, vec![index])),
            }
        }
    }
    let mut shared = HashMap::new();
    for (edit, owners) in distinct {
        if owners.len() < MANY_TOOLS {
            owners.into_iter().for_each(|owner| groups[owner].1.push(edit));
            continue;
        }
        let place = *shared.entry(owners.clone()).or_insert(groups.len());
        match groups.get_mut(place) {
            Some((_, shown, _)) => shown.push(edit),
            None => groups.push((owners, vec![edit], Vec::new())),
        }
    }
    let groups = groups.into_iter().filter(|(_, shown, hidden)| !shown.is_empty() || !hidden.is_empty());
    groups
        .map(|(owners, shown, hidden)| {
            Section::of(owners.iter().map(|owner| tools[*owner].name.clone()).collect(), &shown, &hidden, detail)
        })
        .collect()
}
