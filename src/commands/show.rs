//! `tooltrail show`.

use anyhow::{Context as _, Result};
use jiff::Timestamp;
use serde::Serialize;
use tooltrail_history::{Found, find_change, reviews};
use tooltrail_records::{ChangeId, Kind, Target};

use super::diff::output::{self, minute};
use crate::{
    context::{Context, Ending},
    reading,
};

/// Show one change: its labels, and every word and value that differs
///
/// What matters most comes first. `log` and `search` print the ids of changes.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  tooltrail show 3fa9c1e07b22
  tooltrail show 3fa9c1e07b22 --tool publish --full
  tooltrail show 3fa9c1e07b22 --format markdown")]
pub struct Args {
    /// A change's id, or its first digits
    change: String,

    #[command(flatten)]
    output: output::Options,
    #[command(flatten)]
    snapshot: reading::Choice,
}

/// What the diff does not say itself.
#[derive(Serialize)]
struct About<'a> {
    change_id: ChangeId,
    #[serde(flatten)]
    target: &'a Target,
    moved_from: Option<&'a str>,
    previous_at: Timestamp,
    changed_at: Timestamp,
    from_version: Option<&'a str>,
    to_version: Option<&'a str>,
    from_toolset: tooltrail_definitions::ToolsetId,
    to_toolset: tooltrail_definitions::ToolsetId,
}

pub async fn run(context: &Context, args: Args) -> Result<Ending> {
    let snapshot = args.snapshot.open(context).await?;
    let Found { change, target, moved_from } = find_change(&snapshot, &args.change).await?;
    let review = reviews(&snapshot, &[&change], args.output.scope.detail()).await?.pop().context("no diff")?;
    let about = About {
        change_id: change.change_id,
        target: &target,
        moved_from: moved_from.as_ref().map(|target| target.address.as_str()),
        previous_at: change.previous_at,
        changed_at: change.changed_at,
        from_version: change.from_version.as_deref(),
        to_version: change.to_version.as_deref(),
        from_toolset: change.from_toolset,
        to_toolset: change.to_toolset,
    };
    let when = if target.kind == Kind::Remote || change.to_version.is_none() {
        format!("between {} and {} UTC", minute(change.previous_at), minute(change.changed_at))
    } else {
        format!("released {} UTC", minute(change.changed_at))
    };
    let facts = [
        ("change", Some(change.change_id.to_string())),
        ("server", Some(target.server.clone())),
        ("moved from", about.moved_from.map(str::to_owned)),
        ("address", Some(target.address.clone()).filter(|address| *address != target.server)),
        ("version", change.versions()),
        ("when", Some(when)),
        ("source", Some(target.source.clone())),
    ];
    let facts: Vec<_> = facts.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
    args.output.report(context, about, &facts, review)?;
    Ok(Ending::Done)
}
