//! `tooltrail site`.

use std::{
    cell::OnceCell,
    fmt,
    num::NonZeroUsize,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result, anyhow, bail};
use indicatif::HumanCount;
use serde::Serialize;
use tooltrail_site::{Built, Preview, Settings};
use tooltrail_snapshots::{Destination, Error, Location, Snapshot};
use url::Url;

use crate::{
    commands::publish,
    context::{Context, Ending},
    logging::Progress,
    reading::Choice,
};

/// Turn a snapshot into static pages and Atom feeds for any web host
///
/// The snapshot is published beside the pages, for download. Only files that have changed are written, and a build that
/// was cut off is finished by the next.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  tooltrail site --serve
  tooltrail site --to /var/www/mcp --site-url https://example.org/mcp/
  tooltrail site --to s3://bucket/record --site-title \"MCP watch\"")]
pub struct Args {
    #[command(flatten)]
    snapshot: Choice,

    /// A folder or an s3:// address for the site [default: site/ under --data]
    #[arg(long, visible_alias = "out", value_name = "DIR or URL")]
    to: Option<Location>,

    /// Then serve the site on loopback until interrupted
    #[arg(long)]
    serve: bool,

    /// The port for --serve; 0 is any that is free
    #[arg(long, default_value_t = 8000, requires = "serve")]
    port: u16,

    /// Write every file again, such as after some were deleted by hand
    #[arg(long)]
    fresh: bool,

    #[command(flatten)]
    options: Options,
}

#[derive(Debug, Clone, Default, clap::Args)]
#[group(skip)]
pub struct Options {
    /// The name at the top of each page [default: tooltrail]
    #[arg(long, value_name = "TEXT")]
    pub site_title: Option<String>,

    /// Where the public finds the site. Without it, the links in feeds are relative, which some readers cannot follow
    #[arg(long, value_name = "URL", value_parser = parse_site_url)]
    pub site_url: Option<Url>,
}

fn parse_site_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(&format!("{}/", text.trim().trim_end_matches("/index.html").trim_end_matches('/'))).ok();
    let is_public = |url: &Url| url.query().is_none() && tooltrail_records::without_credentials(url) == *url;
    url.filter(|url| matches!(url.scheme(), "http" | "https") && is_public(url))
        .ok_or("give an address like https://example.org/mcp/, without credentials or a query")
}

impl Options {
    fn settings(&self, fresh: bool) -> Settings {
        let title = self.site_title.clone().unwrap_or(Settings::default().title);
        Settings { title, url: self.site_url.clone(), fresh }
    }
}

#[derive(Debug, Serialize)]
pub struct Report {
    pub site: Location,
    pub snapshot: String,
    #[serde(flatten)]
    pub built: Built,
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { site, snapshot, built } = self;
        let [files, written, deleted] =
            [built.files, built.written, built.deleted].map(|count| HumanCount(count as u64));
        write!(formatter, "The site of {snapshot} is in {site}: wrote {written} of its {files} files")?;
        if built.deleted > 0 { write!(formatter, ", and deleted {deleted}.") } else { write!(formatter, ".") }
    }
}

/// Where the site goes unless it is told otherwise.
pub fn folder(context: &Context) -> PathBuf {
    context.data.join("site")
}

pub async fn run(context: &Context, args: Args) -> Result<Ending> {
    if args.serve && args.to.as_ref().is_some_and(|to| to.as_folder().is_none()) {
        bail!("--serve previews only a folder; leave it out, or give --to a folder");
    }
    if let Some(folder) = args.to.as_ref().and_then(Location::as_folder) {
        publish::Options::default().keep_key_out_of(context, folder)?;
    }
    let snapshot = chosen(context, &args.snapshot).await?;
    let report = build(context, &snapshot, args.to.as_ref(), &args.options.settings(args.fresh)).await?;
    context.report(&report)?;
    if let Some(folder) = report.site.as_folder().filter(|_| args.serve) {
        serve(context, folder, args.port).await?;
    }
    Ok(Ending::Done)
}

/// Unless a snapshot is named, a publisher who last left servers' text out of a snapshot gets a site without it.
async fn chosen(context: &Context, choice: &Choice) -> Result<Snapshot> {
    let snapshot = choice.open(context).await?;
    if choice.snapshot.is_some() {
        return Ok(snapshot);
    }
    match Snapshot::open(&context.data.join(publish::HASHES).into()).await {
        Ok(hashes) if hashes.manifest().created_at >= snapshot.manifest().created_at => Ok(hashes),
        Ok(_) | Err(Error::Absent(_)) => Ok(snapshot),
        Err(error) => Err(error.into()),
    }
}

/// Brings the site up to date with the snapshot in the folder `snapshot`.
pub async fn stage(context: &Context, snapshot: &Path, to: Option<&Location>, options: &Options) -> Result<Report> {
    let snapshot = Snapshot::open(&snapshot.to_owned().into()).await?;
    build(context, &snapshot, to, &options.settings(false)).await
}

async fn build(context: &Context, snapshot: &Snapshot, to: Option<&Location>, settings: &Settings) -> Result<Report> {
    let site = to.cloned().unwrap_or_else(|| folder(context).into());
    let destination = Destination::new(&site)?;
    let bar = OnceCell::new();
    let advance = |more: usize, total: usize| {
        bar.get_or_init(|| Progress::new(context, "files written", total as u64)).advance(more as u64);
    };
    let built =
        context.stop.run_until_cancelled(tooltrail_site::build(snapshot, &destination, settings, advance)).await;
    let built = built.context("stopped before the site was whole; the next build will finish it")?.map_err(advise)?;
    // The data folder has the earlier snapshots already, and copies of them would outlast their pruning.
    if to.is_none() && Snapshot::open(&site).await?.id() == snapshot.id() {
        destination.prune(NonZeroUsize::MIN).await?;
    }
    Ok(Report { site, snapshot: snapshot.manifest().name.clone(), built })
}

fn advise(error: tooltrail_site::Error) -> anyhow::Error {
    match error {
        tooltrail_site::Error::Snapshot(Error::OtherKey { .. } | Error::Refused(_)) => {
            anyhow!("{error}; give this snapshot's site another place with --to")
        }
        other => other.into(),
    }
}

/// Serves a site on loopback until the command is stopped.
pub async fn serve(context: &Context, folder: &Path, port: u16) -> Result<()> {
    let preview = Preview::bind(port).await;
    let preview = preview.with_context(|| format!("cannot listen on port {port}; choose another with --port"))?;
    eprintln!("The site is at {} until you press Ctrl-C.", preview.url());
    Ok(context.stop.run_until_cancelled(preview.serve(folder)).await.unwrap_or(Ok(()))?)
}
