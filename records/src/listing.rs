//! What the registry said.

use jiff::Timestamp;

use crate::TargetId;

columns! {
    /// What the registry says of one of a server's addresses.
    pub struct Entry {
        /// The registry name.
        pub server: String,
        /// The target that the name points to.
        pub target_id: TargetId,
        /// The server's version in the registry.
        pub version: Option<String>,
        /// `active`, `deprecated` or `deleted`.
        pub status: String,
        /// The source repository that the entry names.
        pub repository: Option<String>,
        /// The transport that the entry declares.
        pub declared_transport: Option<String>,
        /// For a package, how the entry says to launch it, as JSON.
        pub declared_launch: Option<String>,
    }
}

columns! {
    /// One row for each period in which a registry name pointed to a target, with one version and status.
    pub struct Listing in "listings" {
        /// What the registry said.
        pub entry: Entry,
        /// When the registry was first seen to say so.
        pub listed_from: Timestamp,
        /// When it was first seen not to; null while it still does.
        pub listed_until: Option<Timestamp>,
    }
}
