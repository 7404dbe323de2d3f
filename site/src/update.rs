//! Writing the files that differ from what the ledger says is there.

use std::time::{Duration, Instant};

use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;
use tooltrail_records::RULES_VERSION;
use tooltrail_snapshots::Snapshot;

use crate::{
    Result, Settings,
    block::Blocks,
    file::File,
    host::Host,
    key::{CODE, key_of},
    ledger::{Ledger, Stale, Stamp},
    pages,
};

pub const LEDGER: &str = ".site/ledger";

/// How many blocks the files of one batch need, counting each file as one more. A night's fit in one batch.
const BATCH: usize = 50_000;
/// How many files are written between reports of progress.
const STRIDE: usize = 2000;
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

/// Makes the site's files these.
pub async fn update(
    host: &Host,
    snapshot: &Snapshot,
    settings: &Settings,
    files: &[Box<dyn File + '_>],
    progress: impl Fn(usize, usize),
) -> Result<Built> {
    let edition = snapshot.manifest().edition.to_string();
    let look = key_of(&(CODE, RULES_VERSION, edition));
    let style = key_of(&(look, &settings.title, &settings.url));
    let stamps: Vec<_> = files.par_iter().map(|file| Stamp::new(&file.path(), (style, file.inputs()))).collect();

    let mut ledger = host.read(LEDGER).await?.and_then(|bytes| Ledger::parse(&bytes)).unwrap_or_default();
    if settings.fresh {
        ledger.distrust();
    }
    let work = ledger.begin(&stamps);
    host.write(LEDGER, ledger.to_bytes()).await?;

    let needs = |stale: &Stale| files[stale.place].blocks();
    let (mut blocks, mut saved) = (Blocks::new(look, work.stale.iter().flat_map(needs)), Instant::now());
    for batch in batches(&work.stale, |stale| needs(stale).len() + 1) {
        let earlier = batch.iter().filter(|stale| stale.existed && !settings.fresh && !needs(stale).is_empty());
        let earlier = earlier.map(|stale| files[stale.place].path()).filter(|path| path.ends_with(".html"));
        host.read_each(earlier.collect(), |page| {
            str::from_utf8(page).into_iter().for_each(|page| blocks.harvest(page))
        })
        .await?;
        blocks.complete(snapshot, batch.iter().flat_map(needs).collect()).await?;

        for some in batch.chunks(STRIDE) {
            let make = |stale: &Stale| Ok((files[stale.place].path(), files[stale.place].content(settings, &blocks)?));
            host.write_each(some, make).await?;
            some.iter().for_each(|stale| ledger.written(stamps[stale.place]));
            progress(some.len(), work.stale.len());
            if saved.elapsed() > BETWEEN_SAVES {
                host.write(LEDGER, ledger.to_bytes()).await?;
                saved = Instant::now();
            }
        }
        blocks.clear();
    }

    let mut deleted = 0;
    for folder in pages::folders().filter(|folder| work.unwanted.is_in(folder)).collect_vec() {
        deleted += host.delete(&folder, |path| work.unwanted.has(path)).await?;
    }
    ledger.deleted(&work.unwanted);
    host.write(LEDGER, ledger.to_bytes()).await?;
    Ok(Built { files: files.len(), written: work.stale.len(), deleted })
}

fn batches(stale: &[Stale], weight: impl Fn(&Stale) -> usize) -> Vec<&[Stale]> {
    let mut filled = 0;
    let is_last = |stale: &Stale| {
        filled = if filled < BATCH { filled } else { 0 } + weight(stale);
        filled >= BATCH
    };
    stale.split_inclusive(is_last).collect()
}
