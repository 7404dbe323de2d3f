//! Readings from files.

pub mod histor;
pub mod snapshot;
