//! Readings from files.

pub mod histor;
mod jsonl;
pub mod lines;
pub mod snapshot;
