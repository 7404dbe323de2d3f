//! Changes, which are derived from observations.

mod fields;
mod transition;

use std::{
    collections::{HashMap, HashSet},
    hash::Hash,
};

use jiff::{Timestamp, civil::Date};
use tooltrail_definitions::{Id, Label, Labels, ToolsetId, summary};
pub use transition::{Reading, Transition, readings, transitions};

use crate::TargetId;

/// Rises whenever the same observations would give other changes, labels or field changes.
pub const RULES_VERSION: u32 = 1;

/// How many hexadecimal digits a change's id shares with its target's.
pub const TARGET_DIGITS: usize = 4;

/// How many of an operator's targets must make one edit for [`Label::SharedEdit`].
const MANY_TARGETS: usize = 5;

/// The id of a target, a time and the two sides of a change. It begins as the target's id does, so rows in order of
/// target can be looked up by it.
pub type ChangeId = Id<16>;

columns! {
    /// One row for each complete reading of a target that differs from the complete one before it.
    pub struct Change in "changes" {
        /// From the target, the time and both sides. Its first four digits are those of `target_id`.
        pub change_id: ChangeId,
        /// What changed.
        pub target_id: TargetId,
        /// When the new list was first read; for a package, when its version was released.
        pub changed_at: Timestamp,
        /// The UTC date of `changed_at`.
        pub changed_on: Date,
        /// When the old list was last read or released. The change happened between then and `changed_at`.
        pub previous_at: Timestamp,
        /// The reading before.
        pub from_toolset: ToolsetId,
        /// The reading after.
        pub to_toolset: ToolsetId,
        /// The package's version before, or else the version that the server gave for itself.
        pub from_version: Option<String>,
        /// The same, after.
        pub to_version: Option<String>,
        /// Tools that only the new list has.
        pub tools_added: u32,
        /// Tools that only the old list has.
        pub tools_removed: u32,
        /// Tools on both sides that differ.
        pub tools_modified: u32,
        /// Values that differ, counting a tool that came or went as one. `field_changes` has the first 10,000.
        pub values_changed: u32,
        /// The same for changes in which the same words or values came and went at the same paths, in any tools.
        pub edit_id: Id<16>,
        /// Its labels.
        pub labels: Labels,
    }
}

impl Change {
    /// Such as "2 tools modified, 1 added".
    pub fn summary(&self) -> String {
        summary([self.tools_modified, self.tools_added, self.tools_removed], self.labels)
    }

    /// Such as "1.2.0 → 1.3.0", or the one version that both sides have; nothing if neither has any.
    pub fn versions(&self) -> Option<String> {
        match [&self.from_version, &self.to_version].map(Option::as_deref) {
            [from, to] if from == to => to.map(str::to_owned),
            [from, to] => Some(format!("{} → {}", from.unwrap_or("none"), to.unwrap_or("none"))),
        }
    }
}

columns! {
    /// One row for each value that differs in a change.
    pub struct FieldChange in "field_changes" {
        /// The change.
        pub change_id: ChangeId,
        /// The tool's name; null for the server's instructions.
        pub tool: Option<String>,
        /// Where the value is, such as `inputSchema.properties.days.maximum`, or `inputSchema.required[]` for an item of
        /// a list whose order means nothing. A tool that came or went has one row, at `name`.
        pub path: String,
        /// The value before, as JSON; null if there was none.
        pub old_value: Option<String>,
        /// The value after, as JSON; null if there is none.
        pub new_value: Option<String>,
        /// The labels that this value is a cause of, or that would hold if it alone differed, joined by spaces.
        pub labels: String,
    }
}

/// Sets or clears [`Label::SharedEdit`] on each of `changes`, which must be all those of some whole days.
///
/// `group_of` gives a target's source and operator.
pub fn mark_shared_edits<Group: Hash + Eq>(changes: &mut [Change], group_of: impl Fn(TargetId) -> Group) {
    let key = |change: &Change| (change.changed_on, change.edit_id, group_of(change.target_id));
    let mut targets = HashMap::<_, HashSet<_>>::new();
    for change in changes.iter() {
        targets.entry(key(change)).or_default().insert(change.target_id);
    }
    for change in changes {
        change.labels.set(Label::SharedEdit, targets[&key(change)].len() >= MANY_TARGETS);
    }
}
