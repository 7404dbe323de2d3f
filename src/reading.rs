//! The snapshot that a command reads.

use anyhow::{Result, bail};
use tooltrail_snapshots::{Error, Location, Snapshot};

use crate::context::Context;

/// Where `pull` keeps copies, in the data folder.
pub const PULLED: &str = "pulled";

#[derive(Debug, Clone, Default, clap::Args)]
#[group(skip)]
pub struct Choice {
    /// The snapshot to read, or a place whose latest to read [default: the newest under --data]
    #[arg(long, value_name = "PATH or URL", env = "TOOLTRAIL_SNAPSHOT", hide_env_values = true)]
    pub snapshot: Option<Location>,
}

impl Choice {
    pub async fn open(&self, context: &Context) -> Result<Snapshot> {
        if let Some(location) = &self.snapshot {
            return Ok(Snapshot::open(location).await?);
        }
        for folder in [context.snapshots(), context.data.join(PULLED)] {
            match Snapshot::open(&folder.into()).await {
                Err(Error::Absent(_)) => {}
                opened => return Ok(opened?),
            }
        }
        bail!(
            "there is no snapshot in {} yet; make one with `tooltrail publish`, fetch one with `tooltrail pull URL`, \
             or name one with --snapshot",
            context.data.display()
        )
    }
}
