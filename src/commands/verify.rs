//! `tooltrail verify`.

use std::fmt;

use anyhow::{Context as _, Result, ensure};
use rayon::prelude::*;
use serde::Serialize;
use tempfile::TempDir;
use tooltrail_definitions::Id;
use tooltrail_records::{Change, FieldChange, RULES_VERSION, ReportedChange, Row, Target, ToolsetRow, tables};
use tooltrail_snapshots::{Destination, Edition, Location, Snapshot};
use tooltrail_store::{Store, View};

use crate::{
    context::{Context, Ending},
    import,
    reading::{Choice, Trust, untrusted},
};

const FIGURES: &str = "figures.json";
const TOOLSETS_AT_ONCE: usize = 512;

/// Check a snapshot's signature and files, and recompute its ids, changes, labels and figures
///
/// The snapshot's definitions and observations are imported into a temporary store, and every row of every table must
/// come out the same. So a snapshot that was doctored and signed again fails. The exit status is 1 for any fault, and 3
/// if another version of the rules made the snapshot, so that its changes cannot be recomputed.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  tooltrail verify
  tooltrail verify https://example.org/tooltrail --key minisign.pub
  tooltrail verify snapshots/2026-10-20 --since snapshots/2026-09-01")]
pub struct Args {
    /// A dated snapshot, or a place whose latest to check [default: the newest under --data]
    #[arg(value_name = "PATH or URL")]
    location: Option<Location>,

    #[arg(long, hide = true, conflicts_with = "location")]
    snapshot: Option<Location>,

    #[command(flatten)]
    trust: Trust,

    /// An earlier snapshot by the same key, all of whose observations must still be there
    #[arg(long, value_name = "PATH or URL")]
    since: Option<Location>,

    /// Check only the signature and the checksums
    #[arg(long)]
    files_only: bool,
}

#[derive(Serialize)]
struct Report {
    snapshot: Location,
    name: String,
    manifest_sha256: Id<32>,
    public_key: String,
    /// Whether the user named the key.
    key_trusted: bool,
    #[serde(skip)]
    signature: String,
    checked: Vec<String>,
    not_checked: Vec<String>,
    /// This version of tooltrail cannot check all that the snapshot has.
    #[serde(skip)]
    has_gaps: bool,
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = if self.has_gaps { "is only partly verified" } else { "is verified" };
        writeln!(formatter, "{} {verdict}.\n  manifest     {}", self.snapshot, self.manifest_sha256)?;
        writeln!(formatter, "  signature    {}", self.signature)?;
        self.checked.iter().try_for_each(|what| writeln!(formatter, "  checked      {what}"))?;
        self.not_checked.iter().try_for_each(|what| writeln!(formatter, "  not checked  {what}"))
    }
}

pub async fn run(context: &Context, args: Args) -> Result<Ending> {
    let snapshot = Choice { snapshot: args.location.clone().or(args.snapshot.clone()) }.open(context).await?;
    let report = verify(context, &snapshot, &args).await;
    let report = report.with_context(|| format!("{} failed verification", snapshot.manifest().name))?;
    context.report(&report)?;
    Ok(if report.has_gaps { Ending::WithGaps } else { Ending::Done })
}

async fn verify(context: &Context, original: &Snapshot, args: &Args) -> Result<Report> {
    let (manifest, key) = (original.manifest(), args.trust.key.as_ref());
    let scratch = TempDir::with_prefix("tooltrail-verify-").context("cannot make a temporary folder; set TMPDIR")?;
    let mut snapshot = original.clone();
    if original.location().as_folder().is_none() && !args.files_only {
        // Each part is read more than once, so it is fetched first.
        let copy = Destination::new(&scratch.path().join("copy").into())?;
        copy.receive(&Snapshot::open_signed(original.location(), key).await?).await?;
        snapshot = Snapshot::open(copy.location()).await?;
        ensure!(snapshot.id() == original.id(), "its manifest changed while it was being read");
    }
    let files = snapshot.check_files(key).await?;
    let mut report = Report {
        snapshot: original.location().clone(),
        name: manifest.name.clone(),
        manifest_sha256: original.id(),
        public_key: manifest.public_key.clone(),
        key_trusted: key.is_some(),
        signature: key.map_or_else(|| untrusted(original), |key| format!("signed by {key}, the key that you trust")),
        checked: vec![format!("the checksums of {files} files")],
        not_checked: Vec::new(),
        has_gaps: false,
    };
    if let Some(earlier) = &args.since {
        let earlier = Snapshot::open_signed(earlier, Some(&snapshot.key()?)).await?;
        snapshot.check_keeps(&earlier).await?;
        let (name, count) = (&earlier.manifest().name, earlier.manifest().rows("observations"));
        report.checked.push(format!("the observations of {name} ({count}), which are all still there"));
    }
    if args.files_only {
        report.not_checked.push("ids, changes, labels and figures, as --files-only asks".into());
        return Ok(report);
    }
    if manifest.rules_version != RULES_VERSION {
        let (version, tooltrail) = (manifest.rules_version, manifest.tooltrail_version.escape_debug());
        report.not_checked.push(format!("changes and labels, which follow rules {version}; use tooltrail {tooltrail}"));
        report.has_gaps = true;
    }
    match manifest.edition {
        Edition::Full => {
            let mut store = Store::open(&scratch.path().join("store.sqlite"))?;
            import::snapshot::load(context, &snapshot, &mut store).await?;
            recompute(&snapshot, &store.view()?, &mut report).await?;
        }
        Edition::Hashes if report.has_gaps => {}
        Edition::Hashes => {
            snapshot.check_hashes_edition().await?;
            report.checked.push(format!("the ids of {} changes, from the observations", manifest.rows("changes")));
            report
                .not_checked
                .push("labels and the ids of definitions, since the hashes edition has no definitions".into());
        }
    }
    check_figures(&snapshot, &mut report).await?;
    Ok(report)
}

/// Compares the snapshot with a store that was rebuilt from its facts.
async fn recompute(snapshot: &Snapshot, rebuilt: &View<'_>, report: &mut Report) -> Result<()> {
    let by_rules = [Change::table(), FieldChange::table(), ReportedChange::table()];
    for table in tables().into_iter().filter(|table| !(report.has_gaps && by_rules.contains(table))) {
        snapshot.check_table(table, rebuilt).await?;
    }
    snapshot.check_summary(rebuilt)?;
    for target in snapshot.all::<Target>().await? {
        ensure!(target.fits_its_address(), "the target {} has a wrong `kind` or `operator`", target.target_id);
    }
    let manifest = snapshot.manifest();
    for part in manifest.parts(ToolsetRow::table().name) {
        for rows in snapshot.part::<ToolsetRow>(part).await?.chunks(TOOLSETS_AT_ONCE) {
            let toolsets = rebuilt.toolsets(&Vec::from_iter(rows.iter().map(|row| row.toolset_id)))?;
            rows.par_iter().try_for_each(|ToolsetRow { toolset_id, interop_digest, .. }| {
                let is_right = toolsets[toolset_id].interop_digest() == *interop_digest;
                ensure!(is_right, "the tool list {toolset_id} has a wrong `interop_digest`");
                Ok(())
            })?;
        }
    }
    let [targets, tools, toolsets, changes] =
        ["targets", "tools", "toolsets", "changes"].map(|table| manifest.rows(table));
    report.checked.push(format!("the ids of {targets} targets, {tools} definitions and {toolsets} tool lists"));
    if !report.has_gaps {
        report.checked.push(format!("{changes} changes and their labels, recomputed from the definitions"));
    }
    Ok(())
}

async fn check_figures(snapshot: &Snapshot, report: &mut Report) -> Result<()> {
    let ours = tooltrail_figures::published(snapshot).await?.into_iter().find(|(path, _)| path == FIGURES);
    let parse = |bytes: &[u8]| serde_json::from_slice::<serde_json::Value>(bytes).ok();
    let stated = snapshot.document(FIGURES).await?;
    let version = snapshot.manifest().tooltrail_version.escape_debug().to_string();
    if stated.and_then(|bytes| parse(&bytes)) == ours.and_then(|(_, text)| parse(text.as_bytes())) {
        report.checked.push(format!("{FIGURES}, recomputed from the tables"));
    } else {
        ensure!(
            version != env!("CARGO_PKG_VERSION"),
            "{FIGURES} is not what the tables give; `tooltrail stats` shows that"
        );
        report.not_checked.push(format!("{FIGURES}, which is not what this version computes; use tooltrail {version}"));
        report.has_gaps = true;
    }
    Ok(())
}
