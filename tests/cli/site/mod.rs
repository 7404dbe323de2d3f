//! End-to-end tests of site.
