//! `stats`, `reproduce`, the shipped queries, and `import` of a HISTOR dataset.

mod dataset;
mod histor;
mod history;
mod queries;
mod reproduce;
mod stats;
