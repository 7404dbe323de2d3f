//! `tooltrail completions`.

use std::io::{self, Write};

use anyhow::Result;
use clap_complete::Shell;

use crate::{
    context::{Context, Ending},
    settings,
};

/// Print a script that completes commands and flags in a shell
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  tooltrail completions bash > ~/.local/share/bash-completion/completions/tooltrail
  tooltrail completions fish > ~/.config/fish/completions/tooltrail.fish")]
pub struct Args {
    /// The shell
    shell: Shell,
}

pub async fn run(_: &Context, args: Args) -> Result<Ending> {
    // Written in a second step, because the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut settings::command(), "tooltrail", &mut script);
    io::stdout().write_all(&script)?;
    Ok(Ending::Done)
}
