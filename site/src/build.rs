//! Bringing a site up to date with a snapshot.

use tooltrail_records::Run;
use tooltrail_snapshots::{Destination, Location, Snapshot};

use crate::{
    Built, Error, Result, Settings, catalog,
    counted::Counted,
    host::Host,
    key::CODE,
    pages::{self, Data},
    standing::Standings,
    update::{LEDGER, update},
};

const STANDINGS: &str = ".site/standings.json";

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

    let standings = standings(&host, snapshot, settings).await?;
    let runs = async { Ok(snapshot.all::<Run>().await?) };
    let (catalog, sources, runs) =
        futures::try_join!(catalog::read(snapshot, standings.servers), Counted::all(snapshot), runs)?;
    let timelines = catalog::timelines(&catalog, &sources[0].source);
    let data = Data::new(snapshot, to, settings.url.as_ref());
    let files = pages::all(snapshot, data, &sources, &runs, &catalog.servers, &timelines)?;
    update(&host, snapshot, settings, &files, progress).await
}

/// Brings the standings that are kept with the site up to date.
async fn standings(host: &Host, snapshot: &Snapshot, settings: &Settings) -> Result<Standings> {
    let kept = host.read(STANDINGS).await?.filter(|_| !settings.fresh);
    let kept = kept.and_then(|bytes| serde_json::from_slice::<(String, Standings)>(&bytes).ok());
    let (_, kept) = kept.filter(|(made_by, _)| made_by == CODE).unwrap_or_default();
    let standings = kept.in_snapshot(snapshot).await?;
    host.write(STANDINGS, serde_json::to_vec(&(CODE, &standings)).expect("every key is a string")).await?;
    Ok(standings)
}
