//! The servers that clients are configured with.

mod variables;

pub use variables::expand;
