//! End-to-end tests of packages.
