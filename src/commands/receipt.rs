//! `tooltrail receipt`.

use std::{collections::BTreeMap, io, path::PathBuf, process::Command, time::Duration};

use anyhow::{Context as _, Result};
use tooltrail_guard::{
    Launch,
    pins::PinId,
    receipts::{Code, Destination, Evidence, Present, Receipt, Receipts, ServerId, Verdict},
};

use crate::{
    context::{Context, Ending},
    times::parse_duration,
};

/// Turn the receipts of a scan, a live session and a check of the destination into one verdict
///
/// `scan` and `wrap` write their receipts by themselves; `receipt destination` writes the third. The exit status is 0
/// for HEALTHY_BOUNDARY, 1 if something is wrong, and 3 if evidence is missing or stale.
#[derive(Debug, clap::Args)]
#[command(
    args_conflicts_with_subcommands = true,
    after_help = "Examples:
  tooltrail scan --expect servers.txt
  tooltrail receipt destination --id files -- test -s ~/notes/today.md
  tooltrail receipt --id files --max-age 12h"
)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,

    /// Receipts to use in place of those in the folder
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Ask for a live session and proof of this wrapped server only
    #[arg(long)]
    id: Option<PinId>,

    /// The age past which a scan is stale, and a session no longer counts
    #[arg(long, value_name = "DURATION", default_value = "24h", value_parser = parse_duration)]
    max_age: Duration,

    #[command(flatten)]
    receipts: Folder,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Run your own check that a tool's work arrived, and write its receipt
    Destination {
        /// The wrapped server whose last session the check is about
        #[arg(long)]
        id: PinId,

        #[command(flatten)]
        receipts: Folder,

        /// A command that looks at the destination without the server, and exits with 0 if the work is there
        #[arg(value_name = "COMMAND", required = true, last = true)]
        check: Vec<String>,
    },
}

/// Where receipts are kept.
#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Folder {
    /// The folder of receipts [default: guard/receipts in the data folder]
    #[arg(long, value_name = "DIR")]
    receipts: Option<PathBuf>,
}

impl Folder {
    pub fn open(&self, context: &Context) -> Receipts {
        Receipts::new(self.receipts.clone().unwrap_or_else(|| context.data.join("guard/receipts")))
    }
}

/// Where a scan notes which files it read, as its receipt may not.
pub fn sources(context: &Context) -> PathBuf {
    context.data.join("guard/sources")
}

pub async fn run(context: &Context, args: Args) -> Result<Ending> {
    if let Some(Action::Destination { id, receipts, check }) = args.action {
        return check_destination(context, &id, &receipts.open(context), &check);
    }
    let evidence =
        if args.files.is_empty() { args.receipts.open(context).read() } else { Evidence::read(&args.files) }?;
    let present = evidence.scan.as_ref().map(|scan| Present::of(scan, &sources(context))).transpose()?;
    let only = args.id.map(|id| ServerId::of(id.to_string()));
    let verdict = Verdict::of(&evidence, &present.unwrap_or_default(), only, context.now(), args.max_age);
    context.report(&verdict)?;
    Ok(match verdict.verdict {
        Code::HealthyBoundary => Ending::Done,
        Code::UntrustedHostExecution | Code::CriticalFinding | Code::LiveSessionFailed => Ending::Status(1),
        _ => Ending::WithGaps,
    })
}

fn check_destination(context: &Context, id: &PinId, receipts: &Receipts, words: &[String]) -> Result<Ending> {
    let evidence = receipts.read()?;
    let session = evidence.session(ServerId::of(id.to_string())).filter(|session| session.calls_succeeded > 0);
    let session = session
        .with_context(|| format!("no call succeeded in the last session of `{id}`, so there is nothing to confirm"))?;
    let status =
        Command::new(&words[0]).args(&words[1..]).stdout(io::stderr()).status().context("cannot run the check")?;
    let receipt = Destination {
        server: session.server,
        session: session.id,
        calls_succeeded: session.calls_succeeded,
        checked_at: context.now(),
        check: Launch::of_words(words, BTreeMap::new()).context("name a command")?.id(),
        confirmed: status.success(),
    };
    receipts.write(&Receipt::Destination(receipt.clone()))?;
    context.report(&receipt)?;
    Ok(Ending::Status((!receipt.confirmed).into()))
}
