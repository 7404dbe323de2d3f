//! `tooltrail reproduce`.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result};
use serde::Serialize;
use tooltrail_definitions::visible;
use tooltrail_figures::{Reproduction, Study};

use crate::{
    context::{Context, Ending},
    reading::Choice,
    text,
};

/// Recount published figures, and show them beside ours
///
/// Each comes with the rule that we count by, its query and the difference. On any dataset but the one that a study
/// counted, the figures are marked as not comparable.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  tooltrail import histor-2026-10-20/ && tooltrail publish && tooltrail reproduce
  tooltrail reproduce --claims my-paper.toml --explain")]
pub struct Args {
    /// A TOML file of claims to recount; may be repeated [default: the claims that come with tooltrail]
    #[arg(long, value_name = "FILE")]
    claims: Vec<PathBuf>,

    /// Whose readings to count [default: the source that holds a study's dataset]
    #[arg(long, value_name = "LABEL")]
    source: Option<String>,

    /// Also print the SQL behind the figures
    #[arg(long)]
    explain: bool,

    #[command(flatten)]
    snapshot: Choice,
}

#[derive(Serialize)]
struct Report {
    snapshot: String,
    studies: Vec<Reproduction>,
    #[serde(skip)]
    explain: bool,
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for study in &self.studies {
            writeln!(formatter, "{study}")?;
            study.sql().filter(|_| self.explain).try_for_each(|sql| writeln!(formatter, "{}", visible(sql)))?;
        }
        Ok(())
    }
}

fn read(path: &Path) -> Result<Vec<Study>> {
    Ok(Study::parse(&text::read(path)?)?)
}

pub async fn run(context: &Context, args: Args) -> Result<Ending> {
    let mut studies = if args.claims.is_empty() { Study::shipped() } else { Vec::new() };
    for path in &args.claims {
        studies.extend(read(path).with_context(|| format!("cannot use the claims in {}", path.display()))?);
    }
    let snapshot = args.snapshot.open(context).await?;
    let mut report = Report { snapshot: snapshot.manifest().name.clone(), studies: Vec::new(), explain: args.explain };
    for study in &studies {
        report.studies.push(Reproduction::of(&snapshot, study, args.source.clone()).await?);
    }
    context.report(&report)?;
    Ok(Ending::Done)
}
