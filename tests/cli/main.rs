//! End-to-end tests that drive the binary. They are one program, so that they are linked once.

mod bucket;
mod crawl;
mod diffs;
mod figures;
mod fleet;
mod guard;
mod import;
mod packages;
mod site;
mod snapshots;
mod support;
mod unattended;
