//! Figures as a person reads them.

use anstyle::Style;
use comfy_table::{CellAlignment, ContentArrangement, Table, presets::NOTHING};
use indicatif::HumanCount;
use itertools::Itertools;
use serde_json::Value;
use tooltrail_definitions::visible_line;

/// The columns of a wide terminal.
pub(crate) const WIDTH: u16 = 110;

/// A column's value as text that is safe in a terminal: `23,821`, `13.4%` for a share, and `-` for none.
pub fn show(column: &str, value: &Value) -> String {
    match (value, value.as_u64(), value.as_f64()) {
        (Value::Null, ..) => "-".to_owned(),
        (Value::String(text), ..) => visible_line(text).into_owned(),
        (.., Some(share)) if is_share(column) => percent(share),
        (_, Some(count), _) => HumanCount(count).to_string(),
        (.., Some(number)) => format!("{number:.1}"),
        _ => visible_line(&value.to_string()).into_owned(),
    }
}

pub(crate) fn is_share(column: &str) -> bool {
    column.ends_with("share")
}

/// Rounding never makes some look like none, or most like all.
pub(crate) fn percent(share: f64) -> String {
    match format!("{:.1}%", share * 100.0) {
        shown if shown == "0.0%" && share > 0.0 => "<0.1%".to_owned(),
        shown if shown == "100.0%" && share < 1.0 => ">99.9%".to_owned(),
        shown => shown,
    }
}

pub(crate) fn list(names: &[String]) -> String {
    match names {
        [] => "none".to_owned(),
        [only] => only.clone(),
        [most @ .., last] => format!("{} and {last}", most.join(", ")),
    }
}

pub(crate) fn heading(text: &str) -> String {
    let bold = Style::new().bold();
    format!("{bold}{}{bold:#}", visible_line(text))
}

pub(crate) fn aside(text: &str) -> String {
    let dim = Style::new().dimmed();
    format!("{dim}{}{dim:#}", paragraph(text, ""))
}

/// Text in lines that fit a terminal, each after `indent`.
pub(crate) fn paragraph(text: &str, indent: &str) -> String {
    let mut table = Table::new();
    table.load_style(NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
    table.set_width(table.width().map_or(WIDTH, |width| width.min(WIDTH)).saturating_sub(indent.len() as u16));
    table.add_row([visible_line(&text.split_whitespace().join(" "))]);
    table.lines().map(|line| format!("{indent}{}", line.trim())).join("\n")
}

/// Columns without rules between them. An empty header is left out.
pub(crate) fn table(
    header: Vec<String>,
    rows: impl IntoIterator<Item = Vec<String>>,
    is_number: impl Fn(usize) -> bool,
) -> String {
    let mut table = Table::new();
    table.load_style(NOTHING).add_rows(Some(header).filter(|header| !header.is_empty())).add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        column.set_cell_alignment(if is_number(index) { CellAlignment::Right } else { CellAlignment::Left });
    }
    table.trim_fmt()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_read_as_people_write_them() {
        let shares = [0.0, 0.0001, 0.134, 0.9999, 1.0].map(|share| show("share", &json!(share)));
        assert_eq!(shares, ["0.0%", "<0.1%", "13.4%", ">99.9%", "100.0%"]);
        let others = [json!(23821), json!(1.26), json!(null), json!("a\u{1b}[2J")].map(|value| show("x", &value));
        assert_eq!(others, ["23,821", "1.3", "-", "a<U+001B>[2J"]);
    }
}
