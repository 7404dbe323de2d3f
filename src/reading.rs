//! The snapshot that a command reads.

use std::path::Path;

use anyhow::{Result, bail};
use tooltrail_snapshots::{Error, Location, PublicKey, Snapshot};

use crate::{context::Context, text};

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

#[derive(Debug, Clone, clap::Args)]
#[group(skip)]
pub struct Trust {
    /// The publisher's minisign public key, or a file that holds it; a snapshot signed by any other is refused
    #[arg(long, value_name = "KEY or FILE", value_parser = parse_key)]
    pub key: Option<PublicKey>,
}

fn parse_key(given: &str) -> Result<PublicKey> {
    let file = Path::new(given);
    Ok(if file.exists() { text::read(file)?.parse()? } else { given.parse()? })
}

/// What to say of a signature that was checked with the snapshot's own key.
pub fn untrusted(snapshot: &Snapshot) -> String {
    format!(
        "signed by {}, which is only the snapshot's own key; to know who published it, pass their key with --key",
        snapshot.manifest().public_key
    )
}
