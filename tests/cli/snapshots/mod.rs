//! End-to-end tests of snapshots.
