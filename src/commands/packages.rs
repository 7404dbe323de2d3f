//! `tooltrail packages`.

mod ledger;
pub mod options;
mod plan;
mod report;
mod schedule;

use anyhow::Result;
use itertools::Itertools;
use ledger::Ledger;
pub use options::Options;
use plan::Subject;
pub use report::Report;
use tooltrail_records::{Job, Run};
use tooltrail_sandbox::{Sandbox, Spec};

use super::crawl::listing;
use crate::context::{Context, Ending};

/// Run npm and PyPI servers in containers, and read each version's tools
///
/// With no SPEC, it works through the registry's packages: new versions first, then back through history, until the
/// budget is spent. The next call goes on from there. A version that fails is data. The exit status is 3 if there is
/// no sandbox, the index cannot be reached, or something that a SPEC names does not exist.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  tooltrail packages npm:@modelcontextprotocol/server-filesystem --arg /tmp
  tooltrail packages pypi:mcp-server-time@2025.9.25 --again all
  tooltrail packages --budget 3h --sandbox podman")]
pub struct Args {
    /// npm:NAME or pypi:NAME for a package's whole history, with @VERSION for just that one
    #[arg(value_name = "SPEC")]
    specs: Vec<Spec>,

    /// An argument for each SPEC's server, in place of the registry's. It is published, so give no secret
    #[arg(long = "arg", value_name = "ARG", allow_hyphen_values = true, requires = "specs")]
    args: Vec<String>,

    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    listing: listing::Options,
}

pub async fn run(context: &Context, Args { specs, args, options, listing }: Args) -> Result<Ending> {
    let report = if specs.is_empty() {
        stage(context, &listing, &options, false).await?
    } else {
        let store = context.store()?;
        let packages = specs.iter().map(|spec| &spec.package).unique().join(" ");
        let run = Run::start(Job::Packages, format!("{packages}{options}"), context.now());
        let subjects = plan::named(&store.view()?, &specs, &args, &options)?;
        read(context, Ledger::new(store, run, true), subjects, &options, options.budget).await?
    };
    context.report(&report)?;
    Ok(if report.run.gap.is_some() { Ending::WithGaps } else { Ending::Done })
}

/// Reads the registry's packages, and lists it first unless it `is_listed` by a crawl just now.
pub async fn stage(
    context: &Context,
    listing: &listing::Options,
    options: &Options,
    is_listed: bool,
) -> Result<Report> {
    let mut store = context.store()?;
    let gap = if is_listed { None } else { listing::refresh(context, &mut store, listing).await?.gap };
    let mut run = Run { gap, ..Run::start(Job::Packages, format!("{listing}{options}"), context.now()) };
    let subjects = plan::listed(&store.view()?, listing, options, &mut run.coverage)?;
    let budget = options.budget.unwrap_or(Options::NIGHTLY_BUDGET);
    read(context, Ledger::new(store, run, false), subjects, options, Some(budget)).await
}

async fn read(
    context: &Context,
    mut ledger: Ledger,
    subjects: Vec<Subject>,
    options: &Options,
    budget: Option<std::time::Duration>,
) -> Result<Report> {
    ledger.report.packages = subjects.len();
    if !subjects.is_empty() {
        match Sandbox::open(options.settings(context)).await {
            Ok(sandbox) => schedule::work(context, sandbox, subjects, &mut ledger, options.jobs(), budget).await?,
            Err(unavailable) => {
                ledger.skip("no_sandbox", subjects.len());
                ledger.note_gap(unavailable);
            }
        }
    }
    ledger.end(context)
}
