//! Copying a snapshot into a folder.

use std::fs::File;

use futures::{StreamExt, TryStreamExt, stream};

use super::{Copied, name_in_use};
use crate::{Part, Result, Shelf, Snapshot, error::OnFile, read::Signed, shelf::Workbench, storage::AT_ONCE};

/// Parts that `latest`, the newest snapshot on the shelf, has too are shared with it.
pub(super) async fn receive(
    mut shelf: Shelf,
    snapshot: &Snapshot,
    signed: Signed,
    latest: Option<Snapshot>,
) -> Result<Copied> {
    let entry = snapshot.entry();
    if shelf.index.snapshots.contains(&entry) {
        shelf.write_index()?;
        return Ok(Copied::of(snapshot, []));
    }
    if shelf.taken_names()?.contains(&entry.name) {
        return Err(name_in_use(&shelf.location().join(&entry.name)));
    }
    let workbench = shelf.workbench()?;
    let mut new = Vec::new();
    for part in snapshot.manifest().all_parts() {
        let same = |other: &Part| (&other.path, other.sha256) == (&part.path, part.sha256);
        match &latest {
            Some(latest) if latest.manifest().all_parts().any(same) && workbench.share(latest, part)? => {}
            _ => new.push(part),
        }
    }
    if snapshot.location().as_folder().is_none() {
        tracing::info!("fetching {}; {}", snapshot.location(), Copied::of(snapshot, new.iter().copied()));
    }
    let fetches = Vec::from_iter(new.iter().map(|part| fetch(snapshot, part, &workbench)));
    stream::iter(fetches).buffer_unordered(AT_ONCE).try_collect::<()>().await?;
    for (path, content) in signed.documents(snapshot).await? {
        workbench.write(&path, &content)?;
    }
    shelf.add(workbench, entry)?;
    Ok(Copied::of(snapshot, new))
}

async fn fetch(snapshot: &Snapshot, part: &Part, workbench: &Workbench) -> Result<()> {
    let path = workbench.place(&part.path)?;
    let file = File::create_new(&path).writing(&path)?;
    snapshot.0.parts.copy_checked(&part.path, part.bytes, part.sha256, file).await
}
