//! Other people's datasets.

use jiff::{Timestamp, civil::Date};
use tooltrail_definitions::{Id, Labels, ToolsetId};

use crate::TargetId;

columns! {
    /// One row for each dataset that was imported, with the credit that it is due.
    pub struct Dataset in "datasets" {
        /// The SHA-256 of what its manifest's signature covers.
        pub dataset_id: Id<32>,
        /// The source that its targets have.
        pub source: String,
        /// Who made it, and where it is published.
        pub credit: String,
        /// Its licence.
        pub license: Option<String>,
        /// When it was made.
        pub created_at: Option<Timestamp>,
        /// The key whose signature on it was checked.
        pub signed_by: Option<String>,
    }
}

columns! {
    /// One row for each change that an imported dataset itself reports, kept as a fact.
    pub struct ReportedChange in "reported_changes" {
        /// From the source and the dataset's own row.
        pub report_id: Id<16>,
        /// What changed.
        pub target_id: TargetId,
        /// The name that the dataset gives it. A dataset may report one change under each of an address's names.
        pub server: String,
        /// When the dataset says that it changed.
        pub changed_at: Timestamp,
        /// The UTC date of `changed_at`.
        pub changed_on: Date,
        /// The reading before, if the dataset has it.
        pub from_toolset: Option<ToolsetId>,
        /// The reading after, if the dataset has it.
        pub to_toolset: Option<ToolsetId>,
        /// Tools that the dataset says were added, which it may know even where it has no reading.
        pub tools_added: u32,
        /// Tools that the dataset says were removed.
        pub tools_removed: u32,
        /// Our labels, where both sides are known.
        pub labels: Option<Labels>,
    }
}
