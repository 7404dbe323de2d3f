//! Which packages a run looks at, and in what order.

use std::collections::HashMap;

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;
use tooltrail_crawler::registry::DELETED;
use tooltrail_records::{Coverage, Entry, OWN_SOURCE, Target, TargetId};
use tooltrail_sandbox::{Hints, Package, Spec, Wanted};
use tooltrail_store::View;

use super::Options;
use crate::commands::crawl::listing;

/// When each package's index was last asked, by its address.
pub const ASKED_TOPIC: &str = "index asked";

/// A package, and what to do with it.
pub struct Subject {
    pub package: Package,
    pub target: Target,
    pub hints: Hints,
    pub wanted: Wanted,
}

/// The packages of `specs`, in the order given.
pub fn named(view: &View<'_>, specs: &[Spec], args: &[String], options: &Options) -> Result<Vec<Subject>> {
    let mut entries = entries(view)?;
    let subject = |package: &Package| {
        let own = || specs.iter().filter(|spec| spec.package == *package);
        let target = Target::new(OWN_SOURCE, &package.to_string(), None);
        let entry = entries.remove(&target.target_id).and_then(|entry| entry.declared_launch);
        let wanted = Wanted {
            history: own().any(|spec| spec.version.is_none()),
            versions: own().filter_map(|spec| spec.version.clone()).collect(),
            args: args.to_vec(),
            ..options.wanted()
        };
        Subject { package: package.clone(), target, hints: Hints { args: args.to_vec(), entry }, wanted }
    };
    Ok(specs.iter().map(|spec| &spec.package).unique().map(subject).collect())
}

/// Our share of the registry's packages, the longest unasked first, so that a short budget starves none.
pub fn listed(
    view: &View<'_>,
    listing: &listing::Options,
    options: &Options,
    coverage: &mut Coverage,
) -> Result<Vec<Subject>> {
    let mut subjects = Vec::new();
    for (id, entry) in entries(view)? {
        let Some(target) = view.target(id)?.filter(|target| listing.holds(target)) else { continue };
        match target.address.parse::<Spec>().ok().filter(|spec| spec.package.to_string() == target.address) {
            _ if entry.status == DELETED => coverage.skip(DELETED, 1),
            None => coverage.skip("invalid_name", 1),
            Some(Spec { package, .. }) => {
                let hints = Hints { args: Vec::new(), entry: entry.declared_launch };
                subjects.push(Subject { package, target, hints, wanted: Wanted { history: true, ..options.wanted() } });
            }
        }
    }
    let asked: HashMap<_, Timestamp> = view.memos(ASKED_TOPIC)?.into_iter().collect();
    subjects.sort_by_cached_key(|subject| (asked.get(&subject.target.address), subject.target.target_id));
    Ok(subjects)
}

/// One entry for each listed package. Of several names for one, the same live one is taken every night.
fn entries(view: &View<'_>) -> Result<HashMap<TargetId, Entry>> {
    let entries = view.open_listings()?.into_iter().map(|listing| listing.entry);
    let packages =
        entries.filter(|entry| entry.declared_launch.is_some()).into_grouping_map_by(|entry| entry.target_id);
    Ok(packages.min_by_key(|_, entry| (entry.status == DELETED, entry.server.clone())))
}
