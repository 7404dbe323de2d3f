//! The made-up world that `demo` reads.

pub mod fleet;
pub mod story;
