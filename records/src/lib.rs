//! The public record's tables, declared once, and the changes that its observations imply.
//!
//! Each table is a struct that implements [`Row`]. Its fields' documentation is the published documentation of
//! the columns, and the store and the Parquet files both follow from it. [`Record`] is how a publisher reads the
//! tables from whatever keeps them. The crate does no I/O.
//!
//! ```
//! use tooltrail_records::{OWN_SOURCE, Row, Target};
//!
//! let target = Target::new(OWN_SOURCE, "https://ada:secret@mcp.eu.example.com/v1", None);
//! assert_eq!(target.address, "https://mcp.eu.example.com/v1");
//! assert_eq!(target.operator, "example.com");
//! assert_eq!(Target::table().name, "targets");
//! ```

#[macro_use]
mod table;

mod change;
mod definition;
mod field;
mod imported;
mod listing;
mod observation;
mod record;
mod run;
mod secret;
mod stay;
mod target;

pub use change::*;
pub use definition::*;
pub use field::{Cell, ColumnType, Field, InvalidCell};
pub use imported::*;
pub use listing::*;
pub use observation::*;
pub use record::*;
pub use run::*;
pub use secret::*;
pub use stay::*;
pub use table::{Column, Row, Table};
pub use target::*;

/// Every table of a snapshot, each after those that it refers to.
pub fn tables() -> [&'static Table; 11] {
    [
        Target::table(),
        Listing::table(),
        Run::table(),
        Dataset::table(),
        ToolRow::table(),
        ToolsetRow::table(),
        ToolsetTool::table(),
        Observation::table(),
        Change::table(),
        FieldChange::table(),
        ReportedChange::table(),
    ]
}
