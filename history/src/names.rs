//! Finding a server by what a person calls it.

use std::collections::BTreeSet;

use tooltrail_records::{Listing, OWN_SOURCE, Target};
use tooltrail_snapshots::Snapshot;

use crate::{Error, Result, Timeline, timelines};

/// The timelines, one for each source, of the server with this registry name or address; failing that, of the only
/// one whose name or address holds it, in any letter case.
pub async fn find_server(snapshot: &Snapshot, asked: &str) -> Result<Vec<Timeline>> {
    // A URL may be typed with the credentials that the record drops.
    let asked = Target::new("", asked.trim(), None).address;
    let exact = timelines(snapshot, std::slice::from_ref(&asked)).await?;
    if !exact.is_empty() {
        return Ok(exact);
    }
    let (targets, listings) = futures::try_join!(snapshot.all::<Target>(), snapshot.all::<Listing>())?;
    // Each name that might be typed, and the one whose timeline it leads to.
    let of_targets = targets.iter().flat_map(|it| [(&it.server, &it.server), (&it.address, &it.server)]);
    let names: Vec<_> = of_targets.chain(listings.iter().map(|it| (&it.entry.server, &it.entry.server))).collect();
    let spellings = [folded(&asked), folded(&Target::new(OWN_SOURCE, &asked, None).address)];
    let named = |fits: fn(&str, &str) -> bool| -> BTreeSet<_> {
        let fitting = names.iter().filter(|(typed, _)| {
            let typed = folded(typed);
            spellings.iter().any(|asked| fits(&typed, asked))
        });
        fitting.map(|(_, name)| (*name).clone()).collect()
    };
    let whole = named(|typed, asked| typed == asked || typed.split_once(':').is_some_and(|(_, name)| name == asked));
    let names = if whole.is_empty() { named(|typed, asked| typed.contains(asked)) } else { whole };
    match names.len() {
        0 => Err(Error::UnknownServer(asked)),
        1 => timelines(snapshot, &Vec::from_iter(names)).await,
        _ => Err(Error::ambiguous(&asked, "servers", names.iter())),
    }
}

fn folded(name: &str) -> String {
    name.trim_end_matches('/').to_lowercase().replace('_', "-")
}
