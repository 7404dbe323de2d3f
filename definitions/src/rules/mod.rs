//! The rules behind the labels that two readings decide alone.

mod addresses;
pub(crate) mod numbers;
pub(crate) mod prose;
pub(crate) mod schema;

pub(crate) fn pattern(source: &str) -> regex::Regex {
    regex::Regex::new(source).expect("the pattern is valid")
}
