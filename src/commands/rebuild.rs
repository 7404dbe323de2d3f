//! `tooltrail rebuild`.

use std::fmt;

use anyhow::Result;
use serde::Serialize;
use tooltrail_records::RULES_VERSION;

use crate::context::{Context, Ending};

/// Derive every change and label again from the stored readings
///
/// This also happens by itself when a new version of tooltrail has new rules. Publish afterwards to see the result.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  tooltrail rebuild && tooltrail publish")]
pub struct Args {}

#[derive(Serialize)]
struct Report {
    changes: u64,
    reported_changes: u64,
    rules_version: u32,
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { changes, reported_changes, rules_version } = self;
        write!(formatter, "Changes derived by rules version {rules_version}: {changes}.")?;
        if *reported_changes > 0 {
            write!(formatter, " Reported changes labelled: {reported_changes}.")?;
        }
        Ok(())
    }
}

pub async fn run(context: &Context, _: Args) -> Result<Ending> {
    let added = context.store()?.rebuild()?;
    let report =
        Report { changes: added.changes, reported_changes: added.reported_changes, rules_version: RULES_VERSION };
    context.report(&report)?;
    Ok(Ending::Done)
}
