//! End-to-end tests of unattended.
