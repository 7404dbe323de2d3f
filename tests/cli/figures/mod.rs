//! End-to-end tests of figures.
