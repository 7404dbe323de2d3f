//! `tooltrail demo`.

use std::{
    fmt, fs,
    io::{self, IsTerminal},
    path::PathBuf,
};

use anyhow::{Context as _, Result, bail, ensure};
use clap::{Args as _, FromArgMatches};
use indicatif::{MultiProgress, ProgressDrawTarget};
use jiff::{SignedDuration, civil::Date};
use serde::Serialize;
use tooltrail_definitions::{Detail, Review};
use tooltrail_figures::{Headline, Scope};
use tooltrail_history::{reviews, short_id};
use tooltrail_records::{Change, utc_date};
use tracing::{instrument::WithSubscriber, subscriber::NoSubscriber};

use super::{run, site};
use crate::{
    context::{Context, Ending},
    demo::{
        fleet::Fleet,
        story::{DAYS, EVENTS, SERVERS},
    },
    logging::Progress,
    reading::Choice,
};

/// See it all work, offline, on two weeks of some made-up servers
///
/// Each night is a real `run`, against a registry and servers on loopback. Your own data folder is left alone.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  tooltrail demo
  tooltrail demo --into demo --no-serve")]
pub struct Args {
    /// A new or empty folder for the demo's data [default: a new temporary folder, which is kept]
    #[arg(long, value_name = "DIR")]
    into: Option<PathBuf>,

    /// End without serving the site, which a terminal otherwise gets
    #[arg(long)]
    no_serve: bool,
}

#[derive(Serialize)]
struct Report {
    data: PathBuf,
    events: Vec<(Date, &'static str)>,
    /// The change that the story ends on.
    change: String,
    diff: Review,
    figures: Headline,
}

pub async fn run(context: &Context, args: Args) -> Result<Ending> {
    let context = Context { data: new_folder(args.into)?, ..context.clone() };
    // Each night's own log lines would bury the story.
    let events = live_the_story(&context).with_subscriber(NoSubscriber::new()).await?;

    let snapshot = Choice::default().open(&context).await?;
    let changes: Vec<Change> = snapshot.rows("SELECT * FROM changes WHERE directive_increase", &[]).await?;
    let change = changes.first().context("the story has no new directive")?;
    context.report(&Report {
        data: context.data.clone(),
        events,
        change: short_id(change.change_id),
        diff: reviews(&snapshot, &[change], Detail::Brief).await?.remove(0),
        figures: Headline::of(&snapshot, &Scope::default()).await?,
    })?;
    if !args.no_serve && !context.json && io::stdout().is_terminal() {
        site::serve(&context, &site::folder(&context), 0).await?;
    }
    Ok(Ending::Done)
}

fn new_folder(chosen: Option<PathBuf>) -> Result<PathBuf> {
    let Some(folder) = chosen else { return Ok(tempfile::TempDir::with_prefix("tooltrail-demo-")?.keep()) };
    let is_empty = fs::read_dir(&folder).map_or(true, |mut entries| entries.next().is_none());
    ensure!(is_empty, "{} is not empty; choose a new folder with --into", folder.display());
    Ok(folder)
}

/// Runs each night, with the clock turned back to it, and gives the dates of the story's events.
async fn live_the_story(context: &Context) -> Result<Vec<(Date, &'static str)>> {
    let fleet = Fleet::start().await.context("the demo's servers cannot listen on loopback")?;
    let flags = ["run", "--registry", &fleet.registry(), "--allow-private"];
    // The user's variables are for the real record: the demo must not publish to their bucket or sign with their key.
    let command = run::Args::augment_args(clap::Command::new("run")).mut_args(|arg| arg.env(None));
    let args = run::Args::from_arg_matches(&command.try_get_matches_from(flags)?)?;

    let (progress, mut events) = (Progress::new(context, "nights", DAYS as u64), Vec::new());
    for day in 0..DAYS {
        let clock_behind = SignedDuration::from_hours(24 * (DAYS - 1 - day) as i64);
        let bars = MultiProgress::with_draw_target(ProgressDrawTarget::hidden());
        let context = Context { clock_behind, bars, ..context.clone() };
        fleet.set_day(day);
        let night = run::night(&context, &args).await;
        if let Some(problem) = night.problems().next() {
            bail!(problem);
        }
        let told = EVENTS.iter().filter(|(on, _)| *on == day);
        events.extend(told.map(|(_, event)| (utc_date(night.started_at), *event)));
        progress.advance(1);
    }
    Ok(events)
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "Read {} made-up servers on {DAYS} nights.\n", SERVERS.len())?;
        self.events.iter().try_for_each(|(date, event)| writeln!(formatter, "  {date}  {event}"))?;
        let Self { change, diff, figures, .. } = self;
        writeln!(formatter, "\nThat last change, {change}:\n\n{diff}\n{figures}\nTry next:")?;
        let data = self.data.to_string_lossy();
        let tooltrail = format!("{} --data {}", program(), shlex::try_quote(&data).map_err(|_| fmt::Error)?);
        let query =
            "query \"select server, changed_on from changes join targets using (target_id) where limit_widened\"";
        ["stats", "log calendar", &format!("show {change}"), "search \"never ask\"", query, "site --serve"]
            .iter()
            .try_for_each(|command| writeln!(formatter, "  {tooltrail} {command}"))
    }
}

/// How this program was started, since someone who came by `cargo run` has no `tooltrail` on their path.
fn program() -> String {
    let started_as = std::env::args().next().unwrap_or_default();
    shlex::try_quote(&started_as).map_or_else(|_| "tooltrail".to_owned(), String::from)
}
