//! What `log` prints.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;
use tooltrail_definitions::{Review, counted, visible_line};
use tooltrail_history::{Event, Tracked, short_id};
use tooltrail_records::{Observation, Target};

use crate::commands::diff::output::{FAINT, ID, STRONG, minute};

const LABELS: anstyle::Style = anstyle::AnsiColor::Yellow.on_default();

/// The width of a time and a short id, with the space after each.
const MARGIN: usize = 32;

#[derive(Default, Serialize)]
pub struct Report {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<Tracked>,
    pub events: Vec<Line>,
}

#[derive(Serialize)]
pub struct Line {
    server: String,
    address: String,
    source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<String>,
    #[serde(flatten)]
    pub event: Event,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<Review>,
}

impl Line {
    pub fn new(event: Event, server: &str, target: &Target, moved_from: Option<&Target>) -> Self {
        Self {
            server: server.to_owned(),
            address: target.address.clone(),
            source: target.source.clone(),
            moved_from: moved_from.map(|target| target.address.clone()),
            event,
            diff: None,
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(server) = &self.server else {
            return self.write_lines(formatter, None, !self.events.iter().map(|line| &line.source).all_equal());
        };
        for targets in self.targets.chunk_by(|first, second| first.target.source == second.target.source) {
            let source = &targets[0].target.source;
            let (name, label) = (visible_line(server), visible_line(source));
            writeln!(formatter, "{STRONG}{name}{STRONG:#}  {FAINT}(source: {label}){FAINT:#}")?;
            for tracked in targets {
                let address = &tracked.target.address;
                let address = if address == server { String::new() } else { format!("{address}: ") };
                writeln!(formatter, "  {}", visible_line(&(address + &standing(tracked))))?;
            }
            writeln!(formatter)?;
            self.write_lines(formatter, Some(source), targets.len() > 1)?;
            writeln!(formatter)?;
        }
        Ok(())
    }
}

impl Report {
    /// A line `needs_place` among those of several addresses of one server, or of several sources.
    fn write_lines(&self, formatter: &mut fmt::Formatter<'_>, source: Option<&str>, needs_place: bool) -> fmt::Result {
        let mut lines = self.events.iter().filter(|line| source.is_none_or(|source| line.source == source)).peekable();
        if lines.peek().is_none() {
            writeln!(formatter, "Nothing to list.")?;
        }
        lines.try_for_each(|line| self.write_line(formatter, line, needs_place))
    }

    fn write_line(&self, formatter: &mut fmt::Formatter<'_>, line: &Line, needs_place: bool) -> fmt::Result {
        let change = line.event.change();
        let id = change.map(|change| short_id(change.change_id)).unwrap_or_default();
        write!(formatter, "{}  {ID}{id:12}{ID:#}  ", minute(line.event.at))?;
        if self.server.is_none() {
            write!(formatter, "{STRONG}{}{STRONG:#}  ", visible_line(&line.server))?;
        }
        if let Some(versions) = change.and_then(|change| change.versions()) {
            write!(formatter, "{}  ", visible_line(&versions))?;
        }
        writeln!(formatter, "{}", line.event.what)?;
        let mut write_more =
            |style, text: &str| writeln!(formatter, "{:MARGIN$}{style}{}{style:#}", "", visible_line(text));
        if let Some(from) = &line.moved_from {
            write_more(STRONG, &format!("{from} → {}", line.address))?;
        } else if needs_place && self.server.is_none() {
            write_more(FAINT, &format!("source: {}", line.source))?;
        } else if needs_place {
            write_more(FAINT, &line.address)?;
        }
        if let Some(labels) = change.map(|change| change.labels.titles()).filter(|labels| !labels.is_empty()) {
            write_more(LABELS, &labels)?;
        }
        let Some(review) = &line.diff else { return Ok(()) };
        review.sections.iter().try_for_each(|section| write!(formatter, "\n{section}"))?;
        writeln!(formatter)
    }
}

/// How reading an address has gone.
fn standing(tracked: &Tracked) -> String {
    let former = if tracked.former { "no longer listed; " } else { "" };
    let Some(Observation { observed_on, attempt, toolset_id, .. }) = &tracked.last else {
        return format!("{former}not tried yet");
    };
    let last = match toolset_id {
        Some(_) => format!("last on {observed_on}"),
        None => format!("the last, on {observed_on}, ended in {}", attempt.outcome.replace('_', " ")),
    };
    format!("{former}read in {} of {}, {last}", tracked.readings, counted(tracked.attempts, "attempt"))
}
