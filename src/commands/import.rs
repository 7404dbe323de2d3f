//! `tooltrail import`.

use std::{fs::File, io, path::Path};

use anyhow::{Context as _, Result, bail, ensure};
use tooltrail_records::OWN_SOURCE;
use tooltrail_snapshots::Location;
use tooltrail_store::Added;

use crate::{
    context::{Context, Ending},
    import::{histor, lines, snapshot},
    reading::Trust,
};

/// Add readings from JSON Lines, a HISTOR dataset or a snapshot
///
/// A line is {"server", "observed_at", "tools", "instructions"?}; the file may be gzipped, and its lines may come in
/// any order. An import is all or nothing, and importing twice adds nothing.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  tooltrail import history.jsonl.gz --source archive
  tooltrail import histor-2026-10-20/
  tooltrail import backup/snapshots/2026-10-20")]
pub struct Args {
    /// A file of JSON Lines (- for stdin), a HISTOR folder, or a snapshot's folder or URL
    path: String,

    /// Who made the readings; sources are never compared or added up [default: import, or histor]
    #[arg(long, value_name = "LABEL", value_parser = source_label)]
    source: Option<String>,

    #[command(flatten)]
    trust: Trust,
}

fn source_label(label: &str) -> Result<String> {
    match label.trim() {
        "" => bail!("a source needs a name"),
        label if label.eq_ignore_ascii_case(OWN_SOURCE) => bail!("`{OWN_SOURCE}` is kept for its own readings"),
        label => Ok(label.to_owned()),
    }
}

pub async fn run(context: &Context, args: Args) -> Result<Ending> {
    let shown =
        args.path.parse().map_or(args.path.clone(), |without_credentials: Location| without_credentials.to_string());
    let added = import(context, &args).await.with_context(|| format!("nothing was imported from {shown}"))?;
    context.report(&added)?;
    Ok(Ending::Done)
}

async fn import(context: &Context, Args { path, source, trust }: &Args) -> Result<Added> {
    let lines_source = source.as_deref().unwrap_or("import");
    let is_snapshot = path.contains("://") || Path::new(path).is_dir() && !histor::is_dataset(Path::new(path));
    ensure!(is_snapshot || trust.key.is_none(), "--key is for snapshots, and this is not one");
    if is_snapshot {
        ensure!(source.is_none(), "a snapshot keeps its own sources; leave out --source");
        snapshot::import(context, &path.parse()?, trust.key.as_ref()).await
    } else if path == "-" {
        lines::import(&mut context.store()?, io::stdin(), lines_source)
    } else if histor::is_dataset(Path::new(path)) {
        histor::import(context, Path::new(path), source.as_deref().unwrap_or("histor"))
    } else {
        let file = File::open(path)?;
        lines::import(&mut context.store()?, file, lines_source)
    }
}
