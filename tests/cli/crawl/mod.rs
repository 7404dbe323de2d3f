//! `tooltrail crawl`, against the fleet.

mod network;
mod nights;
mod odd;
mod politeness;
mod registry;
mod sdk;

use strum::VariantArray;
use tooltrail_crawler::Skip;
use tooltrail_definitions::json::MAX_DEPTH;
use tooltrail_protocol::{MAX_BYTES, MAX_PAGES, MAX_TOOLS, Outcome};

#[test]
fn the_manual_lists_every_outcome_and_cap() {
    let manual = include_str!("../../../docs/crawling.md").replace(',', "");
    let outcomes = Outcome::VARIANTS.iter().map(|outcome| format!("`{outcome}`"));
    let skips = Skip::VARIANTS.iter().map(|skip| format!("| `{skip}` |"));
    let caps =
        [format!("{} MiB", MAX_BYTES >> 20), MAX_PAGES.to_string(), MAX_TOOLS.to_string(), MAX_DEPTH.to_string()];
    for wanted in outcomes.chain(skips).chain(caps.map(|cap| format!("| {cap} | `too_"))) {
        assert!(manual.contains(&wanted), "{wanted}");
    }
}
