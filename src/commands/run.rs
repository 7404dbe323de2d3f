//! `tooltrail run`.

use std::{fmt, path::PathBuf, time::Duration};

use anyhow::{Context as _, Result};
use serde::Serialize;
use tokio_util::sync::CancellationToken;
use tooltrail_snapshots::Location;
use tooltrail_store::Added;

use super::{crawl, packages, publish, site};
use crate::{
    context::{Context, Ending},
    import,
    nightly::{
        metrics,
        night::{Night, Stage, StageReport, Stages},
        stopping, webhook,
    },
    times::parse_duration,
};

/// Do a night's work: crawl, packages, publish and site
///
/// A stage that fails does not stop the others. Without a terminal, a good night prints nothing. The exit status is 1
/// if nothing was published, and 3 if some other stage failed or has a gap.
///
/// Each flag is also a key of the --config file, and a variable: --per-host is `per-host` and TOOLTRAIL_PER_HOST.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  tooltrail run --contact mailto:you@example.org
  tooltrail run --config tooltrail.toml
  tooltrail run --shard 0/3 --to s3://bucket/shards/0 --skip site")]
pub struct Args {
    /// The time for the whole run; reading stops after nine tenths of it, and what was read is published
    #[arg(long, value_name = "DURATION", default_value = "6h", value_parser = parse_duration)]
    deadline: Duration,

    /// Leave a stage out; repeat it for more
    #[arg(long, value_name = "STAGE", value_delimiter = ',', ignore_case = true)]
    skip: Vec<Stage>,

    /// First import the latest snapshot here, which our own key must have signed; repeat it for each shard
    #[arg(long, value_name = "DIR or URL", value_delimiter = ',')]
    merge: Vec<Location>,

    /// Where to write the night's Prometheus metrics [default: tooltrail.prom in the data folder]
    #[arg(long, value_name = "FILE")]
    metrics: Option<PathBuf>,

    #[command(flatten)]
    webhook: webhook::Options,
    #[command(flatten, next_help_heading = "Registry")]
    listing: crawl::listing::Options,
    #[command(flatten, next_help_heading = "Crawl")]
    crawl: crawl::Options,
    #[command(flatten, next_help_heading = "Packages")]
    packages: packages::Options,
    #[command(flatten, next_help_heading = "Publish")]
    publish: publish::Options,
    #[command(flatten, next_help_heading = "Site")]
    site: site::Options,
}

pub async fn run(context: &Context, args: Args) -> Result<Ending> {
    let night = night(context, &args).await;
    if context.json || !context.quiet {
        context.report(&night)?;
    }
    night.problems().for_each(|problem| tracing::error!("{problem}"));
    Ok(night.ending())
}

/// Runs the stages, and leaves word of how they went for `status` and Prometheus.
pub async fn night(context: &Context, args: &Args) -> Night {
    let _deadline = stopping::at_deadline(context.stop.clone(), args.deadline);
    // Stopping ends only the reading: on a disk that is thrown away, what is not published is lost.
    let unstoppable = Context { stop: CancellationToken::new(), ..context.clone() };
    let mut stages = Stages::begin(context, &args.skip);
    if stages.run(Stage::Open, open(context, args)).await.is_some() {
        for shard in &args.merge {
            stages.run(Stage::Merge, merge(context, shard, &args.publish)).await;
        }
        read(context, args, &mut stages).await;
        tell(&unstoppable, args, &mut stages).await;
    }
    let file = args.metrics.clone().unwrap_or_else(|| context.data.join("tooltrail.prom"));
    stages.end(|night, view| metrics::write(&file, night, view))
}

/// Gets the store ready, with the history that the destination has and it lacks.
async fn open(context: &Context, args: &Args) -> Result<Restored> {
    let mut store = context.store()?;
    webhook::begin_watching(&mut store, &args.webhook, context.now())?;
    match publish::restore(context, &args.publish).await {
        Ok(added) => Ok(Restored { added, error: None }),
        // Without history every reading would be a first one, and the night could not be published anyway.
        Err(error) if store.view()?.runs()?.is_empty() => Err(error.context("history cannot be restored from --to")),
        Err(error) => Ok(Restored { added: None, error: Some(format!("{error:#}")) }),
    }
}

async fn merge(context: &Context, shard: &Location, options: &publish::Options) -> Result<Added> {
    let key = options.public_key(context)?;
    import::snapshot::import(context, shard, Some(&key)).await.with_context(|| format!("cannot import {shard}"))
}

async fn read(context: &Context, args: &Args, stages: &mut Stages<'_>) {
    let is_listed = stages.run(Stage::Crawl, crawl::stage(context, &args.listing, &args.crawl)).await.is_some();
    stages.run(Stage::Packages, packages::stage(context, &args.listing, &args.packages, is_listed)).await;
}

async fn tell(context: &Context, args: &Args, stages: &mut Stages<'_>) {
    let published = stages.run(Stage::Publish, publish::stage(context, &args.publish)).await;
    if let Some(publish::Report { folder, .. }) = &published {
        stages.run(Stage::Site, site::stage(context, folder, args.publish.to.as_ref(), &args.site)).await;
    }
    if let Some(url) = &args.webhook.webhook {
        stages.run(Stage::Webhook, webhook::stage(context, url, &args.webhook)).await;
    }
}

#[derive(Serialize)]
struct Restored {
    added: Option<Added>,
    error: Option<String>,
}

impl fmt::Display for Restored {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.added.map_or(Ok(()), |added| write!(formatter, "Restored from the destination. {added}"))
    }
}

impl StageReport for Restored {
    fn gap(&self) -> Option<String> {
        self.error.as_ref().map(|error| format!("the destination cannot be compared with the store: {error}"))
    }
}

impl StageReport for crawl::Report {
    fn gap(&self) -> Option<String> {
        self.run.gap.clone()
    }
}

impl StageReport for packages::Report {
    fn gap(&self) -> Option<String> {
        self.run.gap.clone()
    }
}

impl StageReport for Added {}
impl StageReport for publish::Report {}
impl StageReport for site::Report {}
