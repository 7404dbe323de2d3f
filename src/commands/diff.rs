//! `tooltrail diff`.

mod operand;
pub mod output;

use anyhow::{Context as _, Result, bail, ensure};
use itertools::Itertools;
use operand::Operand;
use serde::Serialize;
use tokio::sync::OnceCell;
use tooltrail_definitions::{Diff, Review, Toolset};
use tooltrail_history::{State, Timeline, When, find_server};
use tooltrail_records::OWN_SOURCE;
use tooltrail_snapshots::Snapshot;

use crate::{
    context::{Context, Ending},
    reading,
};

/// Compare two tool lists: saved files, or versions or dates of a server
///
/// A file may hold an array of tools, an object with `tools`, or replies to tools/list; `-` is standard input. A server
/// is its registry name or address, with @VERSION or @DATE for anything but its newest reading. A date means the end of
/// that day, in UTC.
#[derive(Debug, clap::Args)]
#[command(
    override_usage = "tooltrail diff [OPTIONS] <OLD> <NEW>\n       tooltrail diff [OPTIONS] <SERVER> <OLD> <NEW>",
    after_help = "Examples:
  tooltrail diff approved.json today.json
  tooltrail diff npm:@acme/files 1.2.0 2.0.0
  tooltrail diff com.example/weather@2026-09-01 com.example/weather --format markdown
  tooltrail diff com.example/weather what-i-was-served.json --exit-code"
)]
pub struct Args {
    /// Two of FILE or SERVER[@WHEN]; or a SERVER and two versions or dates
    #[arg(value_name = "SIDE", required = true, num_args = 2..=3)]
    sides: Vec<String>,

    /// Exit with status 1 if the two differ
    #[arg(long)]
    exit_code: bool,

    /// Whose readings to use [default: tooltrail's own, or the only ones]
    #[arg(long)]
    source: Option<String>,

    #[command(flatten)]
    output: output::Options,
    #[command(flatten)]
    snapshot: reading::Choice,
}

/// The sides that came from the record.
#[derive(Serialize)]
struct About {
    #[serde(skip_serializing_if = "Option::is_none")]
    old: Option<State>,
    #[serde(skip_serializing_if = "Option::is_none")]
    new: Option<State>,
}

pub async fn run(context: &Context, args: Args) -> Result<Ending> {
    let [old, new] = match args.sides.as_slice() {
        [server, old, new] => [Operand::recorded(server, old)?, Operand::recorded(server, new)?],
        [old, new] => [Operand::parse(old)?, Operand::parse(new)?],
        _ => bail!("give two sides"),
    };
    ensure!([&old, &new] != [&Operand::Stdin; 2], "only one side can be standard input");
    let mut loader = Loader { context, args: &args, snapshot: OnceCell::new(), source: args.source.clone() };
    let (mut old_tools, old) = loader.load(&old).await?;
    let (mut new_tools, new) = loader.load(&new).await?;
    match (&old, &new) {
        (Some(_), None) => leave_out_instructions(&mut old_tools, &new_tools),
        (None, Some(_)) => leave_out_instructions(&mut new_tools, &old_tools),
        _ => {}
    }

    let diff = Diff::between(&old_tools, &new_tools)?;
    let facts = [("old", &old), ("new", &new)].map(|(side, state)| Some((side, describe(state.as_ref()?))));
    let facts: Vec<_> = facts.into_iter().flatten().collect();
    args.output.report(context, About { old, new }, &facts, Review::new(&diff, args.output.scope.detail()))?;
    Ok(if args.exit_code && !diff.is_empty() { Ending::Status(1) } else { Ending::Done })
}

/// A reply to tools/list never has the instructions, which is no sign that they went.
fn leave_out_instructions(recorded: &mut Toolset, saved: &Toolset) {
    if recorded.instructions().is_some() && saved.instructions().is_none() {
        tracing::warn!("the file has no instructions, so only the tools are compared");
        *recorded = Toolset::new(recorded.tools().to_vec(), None);
    }
}

fn describe(State { address, at, version, .. }: &State) -> String {
    let version = version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
    format!("{address}{version}, {} UTC", output::minute(*at))
}

/// Opens the snapshot only if a side needs it, and keeps both sides to one source.
struct Loader<'a> {
    context: &'a Context,
    args: &'a Args,
    snapshot: OnceCell<Snapshot>,
    source: Option<String>,
}

impl Loader<'_> {
    async fn load(&mut self, operand: &Operand) -> Result<(Toolset, Option<State>)> {
        match operand {
            Operand::Stdin => Ok((operand::read_stdin()?, None)),
            Operand::File(path) => Ok((operand::read_file(path)?, None)),
            Operand::Recorded { server, when } => self.recorded(server, when).await,
        }
    }

    async fn recorded(&mut self, server: &str, when: &When) -> Result<(Toolset, Option<State>)> {
        let not_a_file = || match self.args.sides.len() {
            2 => format!("`{server}` is not a file, so it was taken for a server"),
            _ => format!("`{server}` is the first of three sides, so it was taken for a server"),
        };
        let snapshot = self.snapshot.get_or_try_init(|| self.args.snapshot.open(self.context));
        let snapshot = snapshot.await.with_context(not_a_file)?;
        let timelines = find_server(snapshot, server).await.with_context(not_a_file)?;
        let timeline = of_source(timelines, self.source.as_deref())?;
        let state = timeline.state(when)?;
        let toolset = snapshot.toolsets(&[state.toolset_id]).await?.remove(&state.toolset_id);
        self.source = Some(timeline.source);
        Ok((toolset.context("the snapshot lacks that reading; check it with `tooltrail verify`")?, Some(state)))
    }
}

/// One source's timeline of a server: that which was asked for, or else our own, or the only one.
fn of_source(mut timelines: Vec<Timeline>, source: Option<&str>) -> Result<Timeline> {
    let sources = timelines.iter().map(|timeline| &timeline.source).join(", ");
    let asked = timelines.iter().position(|timeline| timeline.source == source.unwrap_or(OWN_SOURCE));
    match (asked.or((source.is_none() && timelines.len() == 1).then_some(0)), source) {
        (Some(index), _) => Ok(timelines.swap_remove(index)),
        (None, Some(source)) => bail!("the source {source} has no readings of this server; these have: {sources}"),
        (None, None) => bail!("several sources have read this server; choose one with --source: {sources}"),
    }
}
