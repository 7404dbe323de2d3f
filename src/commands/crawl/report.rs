//! What a crawl says when it ends.

use std::fmt;

use serde::Serialize;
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
        let Self { run: run @ Run { coverage, started_at, .. }, resumed, registry, changes } = self;
        if *resumed {
            writeln!(formatter, "Resumed the run that began at {started_at:.0}.")?;
        }
        write!(formatter, "Servers in the registry: {}", registry.servers)?;
        let oddities = [("with nothing to read", registry.without_address), ("rows not understood", registry.bad_rows)];
        for (what, count) in oddities.into_iter().filter(|(_, count)| *count > 0) {
            write!(formatter, "; {what}: {count}")?;
        }
        writeln!(formatter, ".\nRemotes: {}; read: {}; changed: {changes}.", coverage.listed, coverage.read)?;
        write!(formatter, "{run}")?;
        if coverage.read == 0 && coverage.failed_by_outcome.contains_key("private_address") {
            writeln!(formatter, "To read servers on your own network, pass --allow-private.")?;
        }
        Ok(())
    }
}
