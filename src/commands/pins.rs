//! `tooltrail pins`.

use std::{
    fmt,
    io::{self, IsTerminal, Write},
};

use anyhow::{Result, ensure};
use serde::Serialize;
use tooltrail_definitions::Detail;
use tooltrail_guard::pins::{PinId, Pins, Status};

use crate::context::{Context, Ending};

/// Review, approve or revoke the definitions of wrapped servers
///
/// Each shows the diff first. Approving needs a terminal and applies to exactly what was shown. A terminal is not
/// authentication: a program that runs as you can open one.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  tooltrail pins status
  tooltrail pins approve --id files
  tooltrail pins revoke --id files")]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Show which servers are blocked, and what changed
    Status {
        /// Only this server
        #[arg(long)]
        id: Option<PinId>,
    },
    /// Show what changed, and ask whether to approve it
    Approve {
        /// The server
        #[arg(long)]
        id: PinId,
    },
    /// Block a server until it is approved again
    Revoke {
        /// The server
        #[arg(long)]
        id: PinId,
    },
}

pub fn pins(context: &Context) -> Pins {
    Pins::new(context.data.join("guard/pins"))
}

pub async fn run(context: &Context, args: Args) -> Result<Ending> {
    let pins = pins(context);
    match args.action.unwrap_or(Action::Status { id: None }) {
        Action::Status { id: Some(id) } => context.report(&Status::of(&pins.get(&id)?, Detail::Full))?,
        Action::Status { id: None } => {
            context.report(&All(pins.all()?.iter().map(|pin| Status::of(pin, Detail::Brief)).collect()))?;
        }
        Action::Approve { id } => approve(context, &pins, &id).await?,
        Action::Revoke { id } => {
            context.report(&Status::of(&pins.get(&id)?, Detail::Full))?;
            pins.revoke(&id)?;
            eprintln!("Revoked. {id} is blocked until it is approved again.");
        }
    }
    Ok(Ending::Done)
}

async fn approve(context: &Context, pins: &Pins, id: &PinId) -> Result<()> {
    let shown = pins.get(id)?;
    context.report(&Status::of(&shown, Detail::Full))?;
    if shown.block().is_none() {
        eprintln!("There is nothing to approve.");
        return Ok(());
    }
    ensure!(
        io::stdout().is_terminal() && has_terminal(),
        "approving needs a person at a terminal; nothing was approved"
    );
    let phrase = format!("approve {id}");
    ensure!(ask(format!("\nType `{phrase}` to approve exactly this: ")).await? == phrase, "nothing was approved");
    pins.approve(&shown, context.now())?;
    eprintln!("Approved.");
    Ok(())
}

/// Whether a question can be put to a person.
pub fn has_terminal() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Puts a question on the terminal. What was typed before it was shown is no answer to it.
pub async fn ask(question: String) -> io::Result<String> {
    rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush)?;
    io::stderr().write_all(question.as_bytes())?;
    let answer = tokio::task::spawn_blocking(|| io::stdin().lines().next().transpose()).await??.unwrap_or_default();
    Ok(answer.trim().to_owned())
}

#[derive(Serialize)]
struct All(Vec<Status>);

impl fmt::Display for All {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return out.write_str("No server is pinned. `tooltrail wrap` pins one at first contact.");
        }
        self.0.iter().try_for_each(|status| writeln!(out, "{status}"))
    }
}
