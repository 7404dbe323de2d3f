//! End-to-end tests of diffs.
