//! What differs between two readings, as data.

mod edit;
mod lists;
mod path;
pub(crate) mod walk;

use std::collections::{BTreeMap, BTreeSet};

pub use edit::{Content, Edit};
use itertools::{EitherOrBoth, Itertools};
pub use path::Path;
pub(crate) use path::Step;
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    Error, Id, Label, Labels, Tool, Toolset,
    json::Value,
    rules::{numbers::Numbers, prose},
};

/// The members that [`Label::Core`] is about.
const CORE: [&str; 3] = ["description", "inputSchema", "outputSchema"];

/// Every value that differs between two readings, and the labels that follow from those readings alone.
///
/// ```
/// use tooltrail_definitions::{Diff, Label, Toolset};
///
/// let old = Toolset::parse(r#"[{"name": "export", "inputSchema": {"maxItems": 7}}]"#, None)?;
/// let new = Toolset::parse(r#"[{"name": "export", "inputSchema": {"maxItems": 365}}]"#, None)?;
/// let diff = Diff::between(&old, &new)?;
/// assert!(diff.labels().contains(Label::LimitWidened) && diff.labels().contains(Label::NumbersOnly));
/// assert_eq!(diff.tools[0].edits[0].path.to_string(), "inputSchema.maxItems");
/// # Ok::<(), tooltrail_definitions::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Diff<'a> {
    /// The tools that were added, removed or modified, by name.
    pub tools: Vec<ToolDiff<'a>>,
    /// The server's instructions, if they differ.
    pub instructions: Option<Edit<'a>>,
    labels: Labels,
}

/// What became of one tool.
#[derive(Debug, Clone)]
pub struct ToolDiff<'a> {
    /// Its name; the JSON of one that is not a string, and empty if it has none.
    pub name: String,
    /// Whether it came, went or was edited.
    pub status: Status,
    /// The values that differ. A tool that came or went has one edit, of its whole definition.
    pub edits: Vec<Edit<'a>>,
}

impl ToolDiff<'_> {
    /// The labels of all its edits.
    pub fn labels(&self) -> Labels {
        self.edits.iter().map(|edit| edit.labels).collect()
    }
}

/// Which sides have a tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    /// Both, with different definitions.
    Modified,
    /// Only the new side.
    Added,
    /// Only the old side.
    Removed,
}

impl<'a> Diff<'a> {
    /// Compares two readings. Only tools that differ are parsed.
    ///
    /// This fails only if [`Tool::stored`] was given something that is not JSON.
    pub fn between(old: &'a Toolset, new: &'a Toolset) -> Result<Self, Error> {
        let mut diff = Self { tools: Vec::new(), instructions: None, labels: Labels::default() };
        let mut numbers = Numbers::Only;
        for (name, [olds, news]) in unmatched_by_name(old, new)? {
            let name = name.map_or_else(String::new, |(_, shown)| shown);
            for pair in olds.into_iter().zip_longest(news) {
                let (status, edits) = match pair {
                    EitherOrBoth::Both(old, new) => {
                        numbers = numbers.and_values(&old, &new);
                        diff.labels.set(Label::Core, diff.labels.contains(Label::Core) || differ_in_core(&old, &new));
                        (Status::Modified, walk::edits(&old, &new))
                    }
                    EitherOrBoth::Left(old) => (Status::Removed, vec![Edit::new(Path::default(), Some(old), None)]),
                    EitherOrBoth::Right(new) => (Status::Added, vec![Edit::new(Path::default(), None, Some(new))]),
                };
                if status != Status::Modified {
                    numbers = Numbers::More;
                    diff.labels.set(Label::Core, true);
                }
                diff.tools.push(ToolDiff { name: name.clone(), status, edits });
            }
        }
        if old.instructions() != new.instructions() {
            numbers = match old.instructions().zip(new.instructions()) {
                Some((old, new)) => numbers.and_texts(old, new),
                None => Numbers::More,
            };
            diff.instructions = Some(Edit::of_instructions(old.instructions(), new.instructions()));
        }
        prose::label(&mut diff, old)?;
        diff.gather_labels(numbers);
        diff.labels.set(Label::FellToZero, new.tools().is_empty() && !old.tools().is_empty());
        Ok(diff)
    }

    fn gather_labels(&mut self, numbers: Numbers) {
        let of_edits: Labels = self.edits().map(|edit| edit.labels).collect();
        let layout_only = self.edits().all(Edit::is_layout);
        self.labels |= of_edits;
        for label in [Label::OrderOnly, Label::WhitespaceOnly] {
            self.labels.set(label, layout_only && of_edits.contains(label));
        }
        self.labels.set(Label::NumbersOnly, !self.is_empty() && numbers == Numbers::Only);
        self.labels.set(Label::NumbersOnlyLoose, !self.is_empty() && numbers != Numbers::More);
    }

    /// What is true of the whole.
    pub fn labels(&self) -> Labels {
        self.labels
    }

    /// Whether the two readings are the same.
    pub fn is_empty(&self) -> bool {
        self.tools.is_empty() && self.instructions.is_none()
    }

    /// How many tools have this status.
    pub fn count(&self, status: Status) -> u32 {
        self.tools.iter().filter(|tool| tool.status == status).count() as u32
    }

    /// Every edit: that of the instructions, then those of each tool.
    pub fn edits(&self) -> impl Iterator<Item = &Edit<'a>> {
        self.instructions.iter().chain(self.tools.iter().flat_map(|tool| &tool.edits))
    }

    /// An id that two changes share if tools of the same names came and went, and the same words or values came and
    /// went at the same paths, in whichever tools and beside whatever other text.
    pub fn edit_id(&self) -> Id<16> {
        let mut marks: BTreeSet<_> = self.instructions.iter().map(Edit::fingerprint).collect();
        for tool in &self.tools {
            match tool.status {
                Status::Modified => marks.extend(tool.edits.iter().map(Edit::fingerprint)),
                status => marks.extend([[status as u64, xxh3_64(tool.name.as_bytes())]]),
            }
        }
        Id::of_parts(marks.into_iter().flatten().map(u64::to_be_bytes))
    }
}

fn differ_in_core(old: &Value<'_>, new: &Value<'_>) -> bool {
    CORE.iter().any(|member| old.get(member) != new.get(member))
}

/// A name's exact JSON, and how it is shown.
type Name = Option<(String, String)>;

/// The old and the new definitions of each name, but for those that both sides have.
fn unmatched_by_name<'a>(old: &'a Toolset, new: &'a Toolset) -> Result<BTreeMap<Name, [Vec<Value<'a>>; 2]>, Error> {
    let merged = old.tools().iter().merge_join_by(new.tools(), |old, new| old.id().cmp(&new.id()));
    let unmatched = merged.filter_map(|pair| match pair {
        EitherOrBoth::Both(..) => None,
        EitherOrBoth::Left(tool) => Some((0, tool)),
        EitherOrBoth::Right(tool) => Some((1, tool)),
    });
    let mut named = BTreeMap::<Name, [Vec<_>; 2]>::new();
    // Where a name repeats, the order of the text pairs like with like, which the order of ids would not.
    for (side, tool) in unmatched.sorted_by_key(|(_, tool): &(usize, &'a Tool)| tool.definition()) {
        let value = tool.value()?;
        let name = value.get("name").map(|name| (name.to_string(), Content::from(name.clone()).to_string()));
        named.entry(name).or_default()[side].push(value);
    }
    Ok(named)
}
