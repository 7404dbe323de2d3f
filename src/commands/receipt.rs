//! `tooltrail receipt`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use tooltrail_guard::receipts::Receipts;

use crate::context::{Context, Ending};

/// Not available yet
#[derive(Debug, clap::Args)]
pub struct Args {}

pub async fn run(_context: &Context, _args: Args) -> Result<Ending> {
    bail!("`receipt` is not available yet")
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
