//! What a crawl says when it ends.

use std::{collections::BTreeMap, fmt};

use itertools::Itertools;
use serde::Serialize;
use tooltrail_definitions::visible_line;
use tooltrail_records::Run;

use super::listing::Census;

#[derive(Debug, Serialize)]
pub struct Report {
    /// Its coverage, and its gap if it has one.
    #[serde(flatten)]
    pub run: Run,
    /// It went on with a run that had been interrupted.
    pub resumed: bool,
    pub registry: Census,
    /// The changes that this call found.
    pub changes: u64,
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { run: Run { coverage, gap, started_at, .. }, resumed, registry, changes } = self;
        if *resumed {
            writeln!(formatter, "Resumed the run that began at {started_at:.0}.")?;
        }
        write!(formatter, "Servers in the registry: {}", registry.servers)?;
        let oddities = [("with nothing to read", registry.without_address), ("rows not understood", registry.bad_rows)];
        for (what, count) in oddities.into_iter().filter(|(_, count)| *count > 0) {
            write!(formatter, "; {what}: {count}")?;
        }
        writeln!(formatter, ".\nRemotes: {}; read: {}; changed: {changes}.", coverage.listed, coverage.read)?;
        breakdown(formatter, "Failed", &coverage.failed_by_outcome)?;
        breakdown(formatter, "Skipped", &coverage.skipped_by_reason)?;
        if coverage.read == 0 && coverage.failed_by_outcome.contains_key("private_address") {
            writeln!(formatter, "To read servers on your own network, pass --allow-private.")?;
        }
        gap.as_ref().map_or(Ok(()), |gap| writeln!(formatter, "Gap: {}.", visible_line(gap)))
    }
}

fn breakdown(formatter: &mut fmt::Formatter<'_>, title: &str, counts: &BTreeMap<String, u32>) -> fmt::Result {
    let largest_first = counts.iter().sorted_by_key(|(_, count)| std::cmp::Reverse(**count));
    let parts = largest_first.map(|(name, count)| format!("{name} {count}")).join(", ");
    if parts.is_empty() { Ok(()) } else { writeln!(formatter, "{title}: {} ({parts}).", counts.values().sum::<u32>()) }
}
