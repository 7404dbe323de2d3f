//! `tooltrail run`.

use anyhow::{Result, bail};

use crate::context::{Context, Ending};

/// Not available yet
#[derive(Debug, clap::Args)]
pub struct Args {}

pub async fn run(_context: &Context, _args: Args) -> Result<Ending> {
    bail!("`run` is not available yet")
}
