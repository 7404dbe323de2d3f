//! How the templates write values. Askama escapes whatever these return, but for the two that return HTML.

use std::fmt::Display;

use askama::{Result, Values, filter_fn, filters::Safe};
use jiff::{Timestamp, civil::Date};
use tooltrail_definitions::{Label, visible};

use crate::{
    block::{Block, Blocks},
    wording,
};

/// Someone else's name for something.
#[filter_fn]
pub fn line(name: impl Display, _: &dyn Values) -> Result<String> {
    Ok(wording::line(&name.to_string()))
}

/// Someone else's text.
#[filter_fn]
pub fn text(text: impl Display, _: &dyn Values) -> Result<String> {
    Ok(visible(&text.to_string()).into_owned())
}

#[filter_fn]
pub fn count(count: impl serde::Serialize, _: &dyn Values) -> Result<String> {
    Ok(wording::count(count))
}

#[filter_fn]
pub fn counted(count: impl serde::Serialize, _: &dyn Values, noun: &str) -> Result<String> {
    Ok(wording::counted(count, noun))
}

#[filter_fn]
pub fn day(date: &Date, _: &dyn Values) -> Result<String> {
    Ok(wording::day(*date))
}

#[filter_fn]
pub fn clock(time: &Timestamp, _: &dyn Values) -> Result<String> {
    Ok(time.strftime("%H:%M UTC").to_string())
}

#[filter_fn]
pub fn moment(time: &Timestamp, _: &dyn Values) -> Result<String> {
    Ok(time.strftime("%-d %b %Y, %H:%M UTC").to_string())
}

/// The class that colours a label.
#[filter_fn]
pub fn tone(label: &Label, _: &dyn Values) -> Result<&'static str> {
    Ok(if wording::is_weighty(*label) { "alert" } else { "main" })
}

/// Our own documentation, in which backticks mark code.
#[filter_fn]
pub fn rule(rule: &str, _: &dyn Values) -> Result<Safe<String>> {
    let escaped = askama::filters::escape(rule, askama::filters::Html)?.to_string();
    let runs = escaped.split('`').enumerate();
    Ok(Safe(runs.map(|(index, run)| if index % 2 == 1 { format!("<code>{run}</code>") } else { run.into() }).collect()))
}

#[filter_fn]
pub fn block(block: Block, values: &dyn Values) -> Result<Safe<String>> {
    Ok(Safe(askama::get_value::<Blocks>(values, Blocks::NAME)?.marked(block)))
}
