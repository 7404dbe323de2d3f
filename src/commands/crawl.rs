//! `tooltrail crawl`.

mod ledger;
pub mod listing;
mod plan;
mod report;

use std::{num::NonZeroUsize, path::PathBuf, time::Duration};

use anyhow::{Context as _, Result};
pub use report::Report;
use tooltrail_crawler::{OptOuts, Settings, is_loopback, is_not_metadata, is_public};
use tooltrail_records::{Job, Run};

use crate::{
    context::{Context, Ending},
    text,
    times::parse_duration,
};

/// The memos that say when `robots.txt` last kept us from a target, which leaves no observation.
const REFUSALS: &str = "robots.txt refusals";
/// How many visits may wait for the store: enough that the crawl goes on while a commit waits for the disk.
const BACKLOG: usize = 2048;
const LONGEST_TIMEOUT: Duration = Duration::from_secs(3600);

/// List the registry and read the tools of every remote server once
///
/// Each call is a new run, unless one with the same options was interrupted under six hours ago: that one is resumed.
/// A server that fails is data. The exit status is 3 if the listing broke off, the run was stopped, or our own network
/// seems to be down.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  tooltrail crawl --contact mailto:you@example.org
  tooltrail crawl --limit 100
  tooltrail crawl --shard 0/3 --opt-out opt-out.txt")]
pub struct Args {
    #[command(flatten)]
    listing: listing::Options,
    #[command(flatten)]
    options: Options,
}

#[derive(Debug, Clone, clap::Args)]
#[group(skip)]
pub struct Options {
    /// Also read servers at private and loopback addresses
    #[arg(long)]
    pub allow_private: bool,

    /// The time for one reading of one server, retries included
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = parse_timeout)]
    pub timeout: Duration,

    /// How many requests go to a host at once; an operator's subdomains count as one host
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u16).range(1..=64))]
    pub per_host: u16,

    /// Read only the N servers that have waited longest
    #[arg(long, value_name = "N")]
    pub limit: Option<NonZeroUsize>,

    /// A list of hosts, URLs and registry names not to read, one a line
    #[arg(long, value_name = "FILE")]
    pub opt_out: Option<PathBuf>,
}

pub fn parse_timeout(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let timeout = seconds.or_else(|| parse_duration(text).ok());
    timeout
        .filter(|timeout| !timeout.is_zero() && *timeout <= LONGEST_TIMEOUT)
        .ok_or("give more than 0 and at most 3600")
}

impl Options {
    fn opt_outs(&self) -> Result<OptOuts> {
        let Some(path) = &self.opt_out else { return Ok(OptOuts::default()) };
        let read = || -> Result<OptOuts> { Ok(text::read(path)?.parse()?) };
        read().with_context(|| format!("cannot use the opt-out list {}", path.display()))
    }

    /// What is published with the run, and what has to be the same for a run to be resumed.
    fn describe(&self, listing: &listing::Options) -> String {
        let Self { allow_private, timeout, per_host, limit, opt_out: _ } = self;
        let mut text = format!("{listing} --timeout {} --per-host {per_host}", timeout.as_secs_f64());
        text.extend(limit.map(|limit| format!(" --limit {limit}")));
        text.extend(allow_private.then_some(" --allow-private"));
        text
    }
}

pub async fn run(context: &Context, args: Args) -> Result<Ending> {
    // Huge pages add two fifths to a crawl's memory, and nothing to its speed.
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(true);
    let report = stage(context, &args.listing, &args.options).await?;
    context.report(&report)?;
    Ok(if report.run.gap.is_some() { Ending::WithGaps } else { Ending::Done })
}

/// Lists the registry and reads its remotes.
pub async fn stage(context: &Context, listing: &listing::Options, options: &Options) -> Result<Report> {
    let opt_outs = options.opt_outs()?;
    if listing.contact.is_none() && !is_loopback(&listing.registry) {
        tracing::warn!("the servers' owners cannot tell whom to write to; pass --contact with a URL or e-mail address");
    }
    let mut store = context.store()?;
    let run = Run::start(Job::Crawl, options.describe(listing), context.now());
    let listed = listing::refresh(context, &mut store, listing).await?;
    let (remotes, ledger) = plan::make(&store, listed, run, options.limit, &opt_outs)?;
    let settings = Settings {
        timeout: options.timeout,
        per_host: options.per_host.into(),
        may_reach: if options.allow_private { is_not_metadata } else { is_public },
        opt_outs,
    };

    let (sender, visits) = tokio::sync::mpsc::channel(BACKLOG);
    let keeping = tokio::task::spawn_blocking({
        let context = context.clone();
        move || ledger.keep(&context, store, visits)
    });
    let crawl = tooltrail_crawler::crawl(listing.network(), settings, remotes, sender);
    context.stop.run_until_cancelled(crawl).await.transpose().context("cannot start the crawl")?;
    keeping.await?
}
