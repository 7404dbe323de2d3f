//! One module for each command.

pub mod completions;
pub mod crawl;
pub mod demo;
pub mod diff;
pub mod import;
pub mod log;
pub mod packages;
pub mod pins;
pub mod publish;
pub mod pull;
pub mod query;
pub mod rebuild;
pub mod receipt;
pub mod reproduce;
pub mod run;
pub mod scan;
pub mod search;
pub mod show;
pub mod site;
pub mod stats;
pub mod status;
pub mod verify;
pub mod wrap;
