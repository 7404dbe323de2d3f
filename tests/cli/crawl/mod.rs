//! End-to-end tests of crawl.
