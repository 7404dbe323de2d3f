//! Every file of the site, and what each is made from.

mod calendar;
mod coverage;
mod data;
mod directory;
mod list;
mod overview;
mod server;

use rayon::prelude::*;
use tooltrail_records::Run;
use tooltrail_snapshots::Snapshot;

pub use self::data::Data;
use crate::{
    Result,
    catalog::{Item, Server},
    counted::Counted,
    file::{File, Plain},
};

pub type Files<'a> = Vec<Box<dyn File + 'a>>;

const ASSETS: [(&str, &str); 4] = [
    ("assets/site.css", include_str!("../../assets/site.css")),
    ("assets/site.js", include_str!("../../assets/site.js")),
    ("assets/icon.svg", include_str!("../../assets/icon.svg")),
    // Spares GitHub Pages from taking every file for a Jekyll source.
    (".nojekyll", ""),
];

/// Every folder with files that come and go.
pub fn folders() -> impl Iterator<Item = String> {
    let by_id = (0..=u8::MAX).flat_map(|digits| ["changes", "servers"].map(|kind| format!("{kind}/{digits:02x}")));
    by_id.chain(["assets", "days", "labels", "servers", "sources"].map(str::to_owned))
}

/// The files in the order to write them: a page comes after those that it links to, where it can.
///
/// `sources` begins with the one for the front page.
pub fn all<'a>(
    snapshot: &'a Snapshot,
    data: Data<'a>,
    sources: &'a [Counted],
    runs: &'a [Run],
    servers: &'a [Server],
    timelines: &'a [Vec<Item<'a>>],
) -> Result<Files<'a>> {
    let mut newest_first: Vec<_> = timelines.iter().flatten().map(|item| (item.change.changed_at, *item)).collect();
    // Stable, so that changes of one moment stay in the order of their servers' names.
    newest_first.par_sort_by_key(|(time, _)| std::cmp::Reverse(*time));
    let newest_first: Vec<_> = newest_first.into_iter().map(|(_, item)| item).collect();

    let mut files: Files<'a> = Vec::new();
    for (path, content) in ASSETS {
        files.push(Box::new(Plain(path, content)));
    }
    let has_text = snapshot.manifest().edition == tooltrail_snapshots::Edition::Full;
    files.par_extend(servers.par_iter().zip(timelines).flat_map_iter(|(of, items)| server::files(of, items, has_text)));
    files.extend(list::files(&newest_first));
    files.push(Box::new(calendar::Calendar::new(&newest_first)));
    files.extend(directory::files(servers));
    files.push(Box::new(coverage::Coverage::new(runs, servers)?));
    files.push(Box::new(data));
    files.extend(overview::files(sources, &newest_first, snapshot.manifest().date));
    Ok(files)
}
