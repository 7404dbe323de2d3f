//! A HISTOR dataset folder. docs/histor.md says what becomes of each of its rows.

mod manifest;
mod rows;
mod timeline;

use std::{collections::HashMap, fs::File, path::Path};

use anyhow::{Context as _, Result};
use itertools::Itertools;
use jiff::civil::Date;
pub use manifest::is_dataset;
use serde::de::DeserializeOwned;
use tooltrail_definitions::{Id, Toolset, ToolsetId};
use tooltrail_records::{OK, ReportedChange, Target, utc_date};
use tooltrail_store::{Added, Batch, Error};

use self::{
    manifest::Checked,
    rows::Digest,
    timeline::{History, Reading, TICK, Timeline},
};
use super::jsonl;
use crate::{context::Context, logging::Progress};

/// The outcome of a reading that succeeded, but whose tool list the dataset does not have.
const NOT_KEPT: &str = "not_kept";

/// An address, and its registry names in order of seniority.
struct Address {
    target: Target,
    names: Vec<History>,
}

type Kept<'a> = HashMap<&'a Digest, ToolsetId>;

/// Adds the dataset in `folder` to the store under `source`: all of it, or nothing.
pub fn import(context: &Context, folder: &Path, source: &str) -> Result<Added> {
    let dataset = Checked::open(folder)?;
    let addresses = addresses(&dataset, source)?;

    let mut store = context.store()?;
    let mut batch = store.bulk()?;
    batch.add_dataset(&dataset.credit(source))?;
    let kept = add_toolsets(context, &mut batch, &dataset, &first_seen(&addresses))?;
    for Address { target, names } in &addresses {
        batch.add_target(target)?;
        add_readings(&mut batch, target, timeline::of_address(names), &kept)?;
        names.iter().try_for_each(|name| add_reported_changes(&mut batch, target, name, &kept))?;
    }
    let added = batch.commit()?;
    if let left_out @ 1.. = dataset.rows("extras_changes") {
        tracing::info!("{left_out} changes to annotations and other extras, which HISTOR keeps apart, are left out");
    }
    Ok(added)
}

fn read<T: Send>(
    path: &Path,
    parse: impl Fn(&str) -> Result<T> + Sync,
    take: impl FnMut(Vec<T>) -> Result<()>,
) -> Result<()> {
    let read = || jsonl::read(File::open(path)?, |_, line| parse(line), take);
    read().with_context(|| path.display().to_string())
}

fn each_row<R: DeserializeOwned + Send>(path: &Path, mut each: impl FnMut(R) -> Result<()>) -> Result<()> {
    read(path, |line| Ok(serde_json::from_str(line)?), |rows| rows.into_iter().try_for_each(&mut each))
}

fn addresses(dataset: &Checked, source: &str) -> Result<Vec<Address>> {
    let mut histories = HashMap::new();
    each_row(&dataset.required("servers")?, |server: rows::Server| {
        histories.insert(server.id.clone(), History { server, ..History::default() });
        Ok(())
    })?;
    let unknown = |id: &str| format!("a row names the server `{id}`, which the dataset lacks");
    each_row(&dataset.required("changes")?, |change: rows::Change| {
        histories.get_mut(&change.server_id).with_context(|| unknown(&change.server_id))?.changes.push(change);
        Ok(())
    })?;
    if let Some(path) = dataset.table("package_observations") {
        each_row(&path, |run: rows::PackageRun| {
            histories.get_mut(&run.server_id).with_context(|| unknown(&run.server_id))?.runs.push(run);
            Ok(())
        })?;
    }

    let mut addresses = HashMap::new();
    for mut history in histories.into_values().sorted_by_cached_key(History::seniority) {
        history.changes.sort_by_key(|change| (change.observed_at, change.id));
        let rows::Server { name, endpoint, .. } = &history.server;
        let target = Target::new(source, endpoint.as_ref().filter(|text| !text.is_empty()).unwrap_or(name), Some(name));
        addresses.entry(target.target_id).or_insert(Address { target, names: Vec::new() }).names.push(history);
    }
    Ok(addresses.into_values().sorted_by_key(|address| address.target.target_id).collect())
}

/// The tool sets that are needed, each with the first day on which it is.
fn first_seen(addresses: &[Address]) -> HashMap<&Digest, Date> {
    // Timelines are quick to make again, and too large to keep.
    let timelines = addresses.iter().flat_map(|address| timeline::of_address(&address.names));
    let read = timelines.map(|(at, reading)| (reading.digest, at));
    let changes = addresses.iter().flat_map(|address| &address.names).flat_map(|name| &name.changes);
    let reported = changes.flat_map(|change| {
        [&change.from_tool_set_digest, &change.to_tool_set_digest].map(|side| (side.as_ref(), change.observed_at))
    });
    read.chain(reported).filter_map(|(digest, at)| Some((digest?, utc_date(at)))).into_grouping_map().min()
}

fn add_toolsets<'a>(
    context: &Context,
    batch: &mut Batch<'_>,
    dataset: &Checked,
    wanted: &HashMap<&'a Digest, Date>,
) -> Result<Kept<'a>> {
    let progress = Progress::new(context, "tool sets read", dataset.rows("toolsets"));
    let mut kept = Kept::new();
    let parse = |line: &str| {
        let row: rows::ToolSet = serde_json::from_str(line)?;
        let Some(((digest, day), tools)) = wanted.get_key_value(&row.digest).zip(row.tools_json) else {
            return Ok(None);
        };
        Ok(Some((*digest, (Toolset::parse(&tools, None).context("toolsJson")?, *day))))
    };
    read(&dataset.required("toolsets")?, parse, |rows| {
        progress.advance(rows.len() as u64);
        let (digests, toolsets): (Vec<_>, Vec<_>) = rows.into_iter().flatten().unzip();
        kept.extend(digests.into_iter().zip(toolsets.iter().map(|(toolset, _)| toolset.id())));
        Ok(batch.add_toolsets(&toolsets)?)
    })?;
    Ok(kept)
}

fn add_readings(batch: &mut Batch<'_>, target: &Target, timeline: Timeline<'_>, kept: &Kept<'_>) -> Result<()> {
    for (mut at, Reading { digest, mut attempt, .. }) in timeline {
        let toolset = digest.and_then(|digest| kept.get(digest)).copied();
        if attempt.outcome == OK && toolset.is_none() {
            // A later dataset may have this reading's tool list, so its own time stays free.
            (attempt.outcome, at) = (NOT_KEPT.to_owned(), at.checked_add(TICK)?);
        }
        match batch.add_observation(target.target_id, at, None, toolset, attempt) {
            // An earlier dataset has another name's reading in the same second, which serves as well.
            Ok(()) | Err(Error::SameTime(_)) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

fn add_reported_changes(batch: &mut Batch<'_>, target: &Target, name: &History, kept: &Kept<'_>) -> Result<()> {
    let side = |digest: &Option<Digest>| kept.get(digest.as_ref()?).copied();
    let count = |names: &Option<Vec<_>>| u32::try_from(names.as_ref().map_or(0, Vec::len));
    // Rows of one second are told apart by their order, which does not depend on how a log numbers them.
    for (order, change) in name.changes.chunk_by(|a, b| a.observed_at == b.observed_at).flat_map(|same| (0..).zip(same))
    {
        let key = [&target.source, &name.server.id, &change.observed_at.to_string(), &u32::to_string(&order)];
        batch.add_reported_change(&ReportedChange {
            report_id: Id::of_parts(key),
            target_id: target.target_id,
            server: name.server.name.clone(),
            changed_at: change.observed_at,
            changed_on: utc_date(change.observed_at),
            from_toolset: side(&change.from_tool_set_digest),
            to_toolset: side(&change.to_tool_set_digest),
            tools_added: count(&change.summary.added)?,
            tools_removed: count(&change.summary.removed)?,
            labels: None,
        })?;
    }
    Ok(())
}
