//! Changes, which are derived from observations.

use jiff::{Timestamp, civil::Date};
use tooltrail_definitions::{Id, Labels, ToolsetId};

use crate::TargetId;

/// The id of a target, a time and the two sides of a change.
pub type ChangeId = Id<16>;

columns! {
    /// One row for each complete reading of a target that differs from the complete one before it.
    pub struct Change in "changes" {
        /// From the target, the time and both sides.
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
        /// Its labels.
        pub labels: Labels,
    }
}

columns! {
    /// One row for each value that differs in a change.
    pub struct FieldChange in "field_changes" {
        /// The change.
        pub change_id: ChangeId,
        /// The tool's name; null for the server's instructions.
        pub tool: Option<String>,
        /// Where the value is, such as `inputSchema.properties.days.maximum`.
        pub path: String,
        /// The value before; null if there was none.
        pub old_value: Option<String>,
        /// The value after; null if there is none.
        pub new_value: Option<String>,
    }
}
