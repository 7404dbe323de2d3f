//! Bringing a site up to date with a snapshot.

use std::time::{Duration, Instant};

use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;
use tooltrail_records::{RULES_VERSION, Run};
use tooltrail_snapshots::{Destination, Location, Snapshot};

use crate::{
    Error, Result, Settings,
    block::Blocks,
    catalog,
    counted::Counted,
    file::File,
    host::Host,
    key::key_of,
    ledger::{Ledger, Stamp},
    pages,
    standing::Standings,
};

const LEDGER: &str = ".site/ledger";
const STANDINGS: &str = ".site/standings.json";

/// How many files share one search for definitions. A night's fit in one batch.
const BATCH: usize = 4000;
const BETWEEN_SAVES: Duration = Duration::from_secs(20);

/// What a build did.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Built {
    /// The pages, feeds and assets that the site has.
    pub files: usize,
    /// Those that were new or had changed.
    pub written: usize,
    /// Files of an earlier build that are no longer part of the site.
    pub deleted: usize,
}

/// Puts `snapshot` at `to` unless it is there, and makes the pages there its own, writing only those that differ.
///
/// `progress` is told how many more files have been written, and how many are to be in all. The future can be dropped,
/// or the process killed, at any moment: the next build carries on.
pub async fn build(
    snapshot: &Snapshot,
    to: &Destination,
    settings: &Settings,
    progress: impl Fn(usize, usize),
) -> Result<Built> {
    let host = Host::new(to)?;
    if host.read("index.html").await?.is_some() && host.read(LEDGER).await?.is_none() {
        return Err(Error::Foreign(to.location().clone()));
    }
    to.receive(snapshot).await?;
    let snapshot = &match (snapshot.location(), to.location().join(&snapshot.manifest().name)) {
        (Location::Web(_) | Location::Bucket(_), nearer @ Location::Folder(_)) => Snapshot::open(&nearer).await?,
        _ => snapshot.clone(),
    };
    let _lock = host.prepare()?;
    let mut ledger = host.read(LEDGER).await?.and_then(|bytes| Ledger::parse(&bytes)).unwrap_or_default();
    let mut known = host.read(STANDINGS).await?.and_then(|bytes| serde_json::from_slice::<Standings>(&bytes).ok());
    if settings.fresh {
        ledger.distrust();
        known = None;
    }
    let standings = known.unwrap_or_default().in_snapshot(snapshot).await?;
    host.write(STANDINGS, serde_json::to_vec(&standings).expect("every key is a string")).await?;

    let runs = async { Ok(snapshot.all::<Run>().await?) };
    let (servers, sources, runs) =
        futures::try_join!(catalog::servers(snapshot, standings.servers), Counted::all(snapshot), runs)?;
    let timelines = catalog::timelines(&servers, &sources[0].source);
    let files = pages::all(
        snapshot,
        pages::Data::new(snapshot, to, settings.url.as_ref()),
        &sources,
        &runs,
        &servers,
        &timelines,
    )?;

    let look = key_of(&(
        env!("CARGO_PKG_VERSION"),
        env!("SITE_SOURCES"),
        RULES_VERSION,
        snapshot.manifest().edition.to_string(),
    ));
    let style = key_of(&(look, &settings.title, &settings.url));
    let stamp = |file: &dyn File| Stamp { path: key_of(&file.path()), inputs: key_of(&(style, file.inputs())) };
    let stamps: Vec<_> = files.par_iter().map(|file| stamp(&**file)).collect();
    let work = ledger.begin(&stamps);
    host.write(LEDGER, ledger.to_bytes()).await?;

    let mut saved = Instant::now();
    for batch in work.stale.chunks(BATCH) {
        let mut blocks = Blocks::new(look);
        let needed = batch.iter().flat_map(|(place, _)| files[*place].blocks()).collect();
        let earlier = batch.iter().filter(|(_, existed)| *existed && !settings.fresh).map(|(place, _)| &files[*place]);
        let earlier = earlier.map(|file| file.path()).filter(|path| path.ends_with(".html")).collect_vec();
        host.read_each(earlier, |page| blocks.harvest(&String::from_utf8_lossy(page))).await?;
        blocks.complete(snapshot, needed).await?;

        let make = |(place, _): &(usize, bool)| Ok((files[*place].path(), files[*place].content(settings, &blocks)?));
        host.write_each(batch, make).await?;
        batch.iter().for_each(|(place, _)| ledger.written(stamps[*place]));
        progress(batch.len(), work.stale.len());
        if saved.elapsed() > BETWEEN_SAVES {
            host.write(LEDGER, ledger.to_bytes()).await?;
            saved = Instant::now();
        }
    }
    let mut deleted = 0;
    if !work.unwanted.is_empty() {
        deleted = host.delete(|path| work.unwanted.contains(&key_of(path))).await?;
        ledger.deleted(&work.unwanted);
    }
    host.write(LEDGER, ledger.to_bytes()).await?;
    Ok(Built { files: files.len(), written: work.stale.len(), deleted })
}
