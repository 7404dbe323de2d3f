//! End-to-end tests of import.
