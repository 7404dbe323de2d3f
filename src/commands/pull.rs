//! `tooltrail pull`.

use std::{fmt, path::PathBuf};

use anyhow::{Context as _, Result, anyhow};
use serde::Serialize;
use tooltrail_definitions::Id;
use tooltrail_snapshots::{Copied, Destination, Error, Location, Snapshot};

use crate::{
    context::{Context, Ending},
    reading::{PULLED, Trust, untrusted},
};

/// Make a checked copy of a snapshot on this machine, and print its folder
///
/// The signature and every checksum are checked, and only parts that the newest copy lacks are fetched. A folder of
/// copies takes one key's snapshots, so after the first pull another key is refused even without --key.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  tooltrail pull https://example.org/tooltrail --key minisign.pub
  tooltrail pull s3://example/tooltrail/2026-10-20 --to mirror/")]
pub struct Args {
    /// A dated snapshot, or a place whose latest to copy
    #[arg(value_name = "PATH or URL")]
    snapshot: Location,

    /// The folder that keeps the dated copies [default: pulled/ under --data, where read commands find them]
    #[arg(long, value_name = "DIR")]
    to: Option<PathBuf>,

    #[command(flatten)]
    trust: Trust,
}

#[derive(Serialize)]
struct Report {
    folder: Location,
    manifest_sha256: Id<32>,
    public_key: String,
    fetched: Copied,
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.folder.fmt(formatter)
    }
}

pub async fn run(context: &Context, Args { snapshot, to, trust }: Args) -> Result<Ending> {
    let copies = Destination::new(&to.unwrap_or_else(|| context.data.join(PULLED)).into())?;
    let original = Snapshot::open_signed(&snapshot, trust.key.as_ref()).await?;
    let is_first = copies.taken_names().await?.is_empty();
    let fetched = copies.receive(&original).await.map_err(|error| match error {
        Error::OtherKey { .. } => {
            anyhow!("{error}, which signed {snapshot}; to keep both, pull into another folder with --to")
        }
        other => other.into(),
    })?;
    let folder = copies.location().join(&original.manifest().name);
    if fetched.reused_parts > 0 {
        let checked = Snapshot::open(&folder).await?.check_files(Some(&original.key()?)).await;
        checked.with_context(|| format!("an earlier copy is damaged; delete {} and pull again", copies.location()))?;
    }
    if is_first && trust.key.is_none() {
        tracing::warn!("{}", untrusted(&original));
    }
    let public_key = original.manifest().public_key.clone();
    context.report(&Report { folder, manifest_sha256: original.id(), public_key, fetched })?;
    Ok(Ending::Done)
}
