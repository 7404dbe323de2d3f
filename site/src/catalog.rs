//! The servers and their changes, without any definitions.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    hash::{Hash, Hasher},
};

use itertools::Itertools;

use jiff::civil::Date;
use rayon::prelude::*;
use tooltrail_definitions::{Label, Labels, ToolsetId};
use tooltrail_records::{Change, Kind, Listing, Move, Target, TargetId, moves, stays};
use tooltrail_snapshots::Snapshot;

use crate::{Result, block::Block, excerpt::Size, key::key_of, standing::Standing, wording::capitalized};

/// How many registry names, and how many other addresses, a server's page lists.
const MOST_RELATIVES: usize = 20;

pub struct Catalog {
    /// By name.
    pub servers: Vec<Server>,
    changes: Vec<Change>,
}

pub struct Server {
    pub target: Target,
    /// The last listing under each of its registry names, the current ones first.
    pub listings: Vec<Listing>,
    /// Other targets that have had one of its names.
    pub namesakes: Vec<Target>,
    pub moved_from: Option<Box<Former>>,
    pub standing: Option<Standing>,
    /// The places of its changes in the catalog, the oldest first.
    pub changes: Vec<usize>,
    pub last_changed_on: Option<Date>,
}

/// A remote that a server's name pointed to before, and what it listed when it was last read.
#[derive(Hash)]
pub struct Former {
    pub target: Target,
    pub toolset: ToolsetId,
}

pub async fn read(snapshot: &Snapshot, mut standings: BTreeMap<TargetId, Standing>) -> Result<Catalog> {
    let (mut targets, listings, changes) =
        futures::try_join!(snapshot.all::<Target>(), snapshot.all::<Listing>(), snapshot.all::<Change>())?;
    targets.sort_unstable_by(|one, other| (&one.server, one.target_id).cmp(&(&other.server, other.target_id)));
    let mut formers = formers(&targets, &listings, &standings);
    let mut listings = by_target(listings);
    let mut places = changes.iter().map(|change| change.target_id).zip(0..).into_group_map();
    let mut servers: Vec<_> = targets
        .into_iter()
        .map(|target| Server {
            listings: listings.remove(&target.target_id).unwrap_or_default(),
            namesakes: Vec::new(),
            moved_from: formers.remove(&target.target_id).map(Box::new),
            standing: standings.remove(&target.target_id),
            changes: places.remove(&target.target_id).unwrap_or_default(),
            last_changed_on: None,
            target,
        })
        .collect();
    let namesakes = namesakes(&servers);
    for (server, namesakes) in servers.iter_mut().zip(namesakes) {
        server.namesakes = namesakes;
        let order = |change: &Change| (change.changed_at, change.previous_at, change.change_id);
        server.changes.sort_by_key(|place| order(&changes[*place]));
        server.last_changed_on = server.changes.last().map(|place| changes[*place].changed_on);
    }
    Ok(Catalog { servers, changes })
}

/// Each target's last listing under each of its names.
fn by_target(mut listings: Vec<Listing>) -> HashMap<TargetId, Vec<Listing>> {
    listings.sort_by_cached_key(|it| (it.entry.target_id, it.listed_until.is_none(), it.listed_from));
    let last_of_each_name = |own: &[Listing]| {
        let last = own.iter().rev().unique_by(|listing| &listing.entry.server).take(MOST_RELATIVES).collect_vec();
        // Counted first, since a vector that grows would make room for four, and most targets have one.
        (own[0].entry.target_id, last.into_iter().cloned().collect())
    };
    listings.chunk_by(|one, next| one.entry.target_id == next.entry.target_id).map(last_of_each_name).collect()
}

fn namesakes(servers: &[Server]) -> Vec<Vec<Target>> {
    let named = servers.iter().flat_map(|server| server.names().map(move |name| (name, server))).into_group_map();
    let of = |server: &Server| {
        let others = server.names().flat_map(|name| &named[name]).map(|other| &other.target);
        let others = others.filter(|other| **other != server.target).unique_by(|other| other.target_id);
        others.take(MOST_RELATIVES).cloned().collect()
    };
    servers.par_iter().map(of).collect()
}

/// For each remote that was first read because its name moved there, the remote that the name left.
fn formers(
    targets: &[Target],
    listings: &[Listing],
    standings: &BTreeMap<TargetId, Standing>,
) -> HashMap<TargetId, Former> {
    let targets: HashMap<_, _> = targets.iter().map(|target| (target.target_id, target)).collect();
    let former = |name: &str, moved: Move| {
        let (old, new) = (*targets.get(&moved.from)?, *targets.get(&moved.to.target_id)?);
        let first = standings.get(&new.target_id)?.first.as_ref()?;
        let toolset = standings.get(&old.target_id)?.latest.as_ref()?.toolset;
        let is_its_start = new.server == name && moved.at() <= first.at;
        (is_its_start && [old.kind, new.kind] == [Kind::Remote; 2])
            .then(|| (new.target_id, Former { target: old.clone(), toolset }))
    };
    let mut formers = HashMap::new();
    let ended = listings.iter().filter(|listing| listing.listed_until.is_some());
    let have_left: HashSet<_> = ended.map(|listing| &listing.entry.server).collect();
    let listings = listings.iter().filter(|listing| have_left.contains(&listing.entry.server));
    for (name, listings) in listings.into_group_map_by(|listing| listing.entry.server.as_str()) {
        let by_target = listings.into_iter().into_group_map_by(|listing| listing.entry.target_id);
        let stays = by_target.into_iter().filter_map(|(id, listings)| Some(stays(targets.get(&id)?, listings)));
        formers.extend(moves(&stays.concat()).into_iter().filter_map(|moved| former(name, moved)));
    }
    formers
}

/// A server's page. Two digits of its id make a folder, since some hosts limit the files in one.
pub fn server_path(id: TargetId) -> String {
    format!("servers/{id:.2}/{id}.html")
}

impl Server {
    pub fn path(&self) -> String {
        server_path(self.target.target_id)
    }

    pub fn feed_path(&self) -> String {
        self.path().replace(".html", ".atom")
    }

    /// Its first name, and then its others.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let others = self.listings.iter().map(|listing| listing.entry.server.as_str());
        [self.target.server.as_str()].into_iter().chain(others.filter(|name| *name != self.target.server))
    }
}

/// A change, with what any page needs to show it.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub target: &'a Target,
    pub change: &'a Change,
    /// A copy, which spares the lists of each label a look at every change.
    pub labels: Labels,
    /// Whether it is from the source that the front page counts.
    of_main_source: bool,
    /// Each change is on several pages, and is hashed once for them all.
    key: u64,
}

impl Hash for Item<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.key.hash(hasher);
    }
}

/// Each server's changes.
pub fn timelines<'a>(catalog: &'a Catalog, main_source: &str) -> Vec<Vec<Item<'a>>> {
    let timeline = |Server { target, changes, .. }: &'a Server| {
        let of_main_source = target.source == main_source;
        let shared = key_of(&(target, of_main_source));
        let changes = changes.iter().map(|place| &catalog.changes[*place]);
        changes
            .map(|change| Item {
                target,
                change,
                labels: change.labels,
                of_main_source,
                key: key_of(&(shared, change)),
            })
            .collect()
    };
    catalog.servers.par_iter().map(timeline).collect()
}

impl Item<'_> {
    pub fn path(&self) -> String {
        format!("changes/{id:.2}/{id}.html", id = self.change.change_id)
    }

    pub fn server_path(&self) -> String {
        server_path(self.target.target_id)
    }

    pub fn diff(&self, size: Size) -> Block {
        Block::Diff([self.change.from_toolset, self.change.to_toolset], size)
    }

    pub fn summary(&self) -> String {
        capitalized(&self.change.summary())
    }

    /// Its source, unless that goes without saying.
    pub fn shown_source(&self) -> Option<&str> {
        (!self.of_main_source).then_some(&self.target.source)
    }

    pub fn label_names(&self) -> String {
        self.change.labels.shown().map(Label::name).join(" ")
    }

    pub fn is_slight(&self) -> bool {
        self.change.labels.slight().is_some()
    }
}
