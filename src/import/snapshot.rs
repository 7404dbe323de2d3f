//! A snapshot's facts. Its changes and labels are not taken over: the store derives them again.

use std::collections::{HashMap, HashSet};

use anyhow::{Context as _, Result, ensure};
use futures::TryStreamExt;
use rayon::prelude::*;
use tooltrail_definitions::{Id, Tool};
use tooltrail_records::{
    Dataset, Listing, Observation, ReportedChange, Row, Run, Target, ToolRow, ToolsetRow, ToolsetTool,
};
use tooltrail_snapshots::{Edition, Error, Location, Part, PublicKey, Snapshot};
use tooltrail_store::{Added, Batch, Store};

use crate::{context::Context, logging::Progress, reading::untrusted};

/// The memos that list the parts whose rows the store has, by hash.
const IMPORTED: &str = "imported parts";

/// Adds all of a snapshot that is signed by `key`, or without one by its own, or else nothing.
pub async fn import(context: &Context, location: &Location, key: Option<&PublicKey>) -> Result<Added> {
    let snapshot = match Snapshot::open_signed(location, key).await {
        Err(absent @ Error::Absent(_)) if location.as_folder().is_some() => {
            return Err(absent)
                .context("this folder is neither a snapshot nor a HISTOR dataset; each has a manifest.json");
        }
        opened => opened?,
    };
    ensure!(snapshot.manifest().edition == Edition::Full, Error::NoText);
    if location.as_folder().is_some() {
        snapshot.check_files(key).await?;
    }
    if key.is_none() {
        tracing::warn!("{}", untrusted(&snapshot));
    }
    load(context, &snapshot, &mut context.store()?).await
}

/// Adds every row, or none. Each part is checked against its checksum, and each id against what it is the id of.
pub async fn load(context: &Context, snapshot: &Snapshot, store: &mut Store) -> Result<Added> {
    let mut loader = Loader { snapshot, batch: store.bulk()?, progress: Progress::new(context, "rows read", 0) };
    loader.table(add_targets).await?;
    loader.each(|batch, listing: Listing| batch.add_listing(&listing)).await?;
    loader.each(|batch, run: Run| batch.put_run(&run)).await?;
    loader.each(|batch, dataset: Dataset| batch.add_dataset(&dataset)).await?;
    loader.table(add_tools).await?;
    loader.toolsets().await?;
    let observe = |batch: &mut Batch<'_>, row: Observation| {
        batch.add_observation(row.target_id, row.observed_at, row.run_id, row.toolset_id, row.attempt)
    };
    let skipped = loader.each(observe).await?;
    loader.each(|batch, change: ReportedChange| batch.add_reported_change(&change)).await?;
    let added = loader.batch.commit().map_err(|error| blame(error, snapshot.location()))?;
    Ok(Added { already_known: added.already_known + skipped, ..added })
}

struct Loader<'a> {
    snapshot: &'a Snapshot,
    batch: Batch<'a>,
    progress: Progress,
}

impl<'a> Loader<'a> {
    /// The parts of a table that the store has not had before, which it is taken to have from now on.
    fn new_parts<R: Row>(&mut self) -> Result<Vec<&'a Part>> {
        let mut new = Vec::new();
        for part in self.snapshot.manifest().parts(R::table().name) {
            let key = format!("{} {}", R::table().name, part.sha256);
            if self.batch.memo::<bool>(IMPORTED, &key)?.is_none() {
                self.batch.set_memo(IMPORTED, &key, &true)?;
                self.progress.expect(part.rows);
                new.push(part);
            }
        }
        Ok(new)
    }

    /// Hands over the rows of a table's new parts, and gives how many rows the other parts have.
    async fn table<R: Row>(&mut self, add: impl Fn(&mut Batch<'_>, Vec<R>) -> Result<()>) -> Result<u64> {
        let mut skipped = self.snapshot.manifest().rows(R::table().name);
        for part in self.new_parts::<R>()? {
            let mut batches = self.snapshot.scan::<R>(part);
            while let Some(rows) = batches.try_next().await? {
                self.progress.advance(rows.len() as u64);
                add(&mut self.batch, rows).map_err(|error| blame(error, self.file(part)))?;
            }
            skipped = skipped.saturating_sub(part.rows);
        }
        Ok(skipped)
    }

    async fn each<R: Row>(&mut self, add: impl Fn(&mut Batch<'_>, R) -> tooltrail_store::Result<()>) -> Result<u64> {
        self.table(|batch, rows| Ok(rows.into_iter().try_for_each(|row| add(batch, row))?)).await
    }

    async fn toolsets(&mut self) -> Result<()> {
        let snapshot = self.snapshot;
        for part in self.new_parts::<ToolsetRow>()? {
            let rows: Vec<ToolsetRow> = snapshot.scan(part).try_concat().await?;
            let (wanted, mut tools) =
                (HashSet::<_>::from_iter(rows.iter().map(|row| row.toolset_id)), HashMap::<_, Vec<_>>::new());
            for of_tools in
                snapshot.manifest().parts(ToolsetTool::table().name).iter().filter(|other| other.overlaps(&part.days()))
            {
                let mut batches = snapshot.scan::<ToolsetTool>(of_tools);
                while let Some(members) = batches.try_next().await? {
                    for member in members.into_iter().filter(|member| wanted.contains(&member.toolset_id)) {
                        tools.entry(member.toolset_id).or_default().push(member.tool_id);
                    }
                }
            }
            let added = rows.iter().try_for_each(|row| {
                let id = self.batch.add_toolset_of(row, tools.get(&row.toolset_id).map_or(&[], Vec::as_slice))?;
                ensure!(id == row.toolset_id, "the tool list {} does not match its id", row.toolset_id);
                Ok(())
            });
            added.map_err(|error| blame(error, self.file(part)))?;
            self.progress.advance(part.rows);
        }
        Ok(())
    }

    fn file(&self, part: &Part) -> Location {
        self.snapshot.parts_location().join(&part.path)
    }
}

fn add_targets(batch: &mut Batch<'_>, targets: Vec<Target>) -> Result<()> {
    targets.iter().try_for_each(|target| {
        let Target { target_id, source, address, .. } = target;
        ensure!(*target_id == Id::of_parts([source, address]), "the target {target_id} does not match its id");
        Ok(batch.add_target(target)?)
    })
}

fn add_tools(batch: &mut Batch<'_>, rows: Vec<ToolRow>) -> Result<()> {
    let parse = |row: &ToolRow| {
        let tool = Tool::parse(&row.definition).ok().filter(|tool| tool.id() == row.tool_id);
        tool.with_context(|| format!("the definition of the tool {} does not match its id", row.tool_id))
    };
    let tools: Vec<_> = rows.par_iter().map(parse).collect();
    rows.iter().zip(tools).try_for_each(|(row, tool)| Ok(batch.add_tool(&tool?, row.first_seen_on)?))
}

/// Puts a fault down to the snapshot, unless it is the store's own.
fn blame(error: impl Into<anyhow::Error>, file: impl ToString) -> anyhow::Error {
    use tooltrail_store::Error::{Inconsistent, SameTime, Unknown};
    let error = error.into();
    match error.downcast_ref() {
        None | Some(Unknown { .. } | SameTime(_) | Inconsistent(_)) => anyhow::anyhow!("{}: {error}", file.to_string()),
        Some(_) => error,
    }
}
