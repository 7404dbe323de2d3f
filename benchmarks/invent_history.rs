//! Gives a store that has had one real night a made-up past, for benchmarks: `invent_history STORE NIGHTS`.
//!
//! Each target is tried on every earlier night with the outcome that it really had, and about one list in eighteen
//! changes each night, which is 240,000 changes a year for 20,000 servers.

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use jiff::SignedDuration;
use tooltrail_definitions::{Tool, Toolset};
use tooltrail_records::{Job, OWN_SOURCE, Run, utc_date};
use tooltrail_store::{Batch, Known, Store};

const CHANCE_OF_A_CHANGE: f64 = 0.055;

#[derive(Parser)]
struct Args {
    store: PathBuf,
    nights: i32,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let mut store = Store::open(&args.store)?;
    let mut known = Vec::new();
    store.view()?.each_known(OWN_SOURCE, |one| known.push(one))?;
    let real = store.view()?.runs()?.swap_remove(0);
    let earlier = |nights: i32| {
        let start = real.started_at - SignedDuration::from_hours(24) * nights;
        Run {
            finished_at: Some(start),
            coverage: real.coverage.clone(),
            ..Run::start(Job::Crawl, String::new(), start)
        }
    };
    let runs: Vec<_> = (1..=args.nights).rev().map(earlier).collect();

    let (mut batch, mut dice) = (store.bulk()?, fastrand::Rng::with_seed(1));
    runs.iter().try_for_each(|run| batch.put_run(run))?;
    known.iter().try_for_each(|known| invent(&mut batch, known, &runs, &mut dice))?;
    println!("{}", batch.commit()?);
    Ok(())
}

fn invent(batch: &mut Batch<'_>, known: &Known, runs: &[Run], dice: &mut fastrand::Rng) -> Result<()> {
    let Some(tried) = &known.tried else { return Ok(()) };
    let real = known.read.as_ref().map(|read| read.toolset_id);
    let real = batch.toolsets(real.as_slice())?.into_values().next();
    let mut listed = None;
    for run in runs {
        let at = run.started_at + SignedDuration::from_micros(dice.i64(0..600_000_000));
        if let Some(real) = real.as_ref().filter(|_| listed.is_none() || dice.f64() < CHANCE_OF_A_CHANGE) {
            let verb = ["Counts", "Counts", "Always counts", "Estimates"][dice.usize(..4)];
            let description = format!("{verb} the {} records that this server holds.", dice.u32(..));
            let counter =
                serde_json::json!({"name": "count", "description": description, "inputSchema": {"type": "object"}});
            let toolset = Toolset::new([real.tools(), &[Tool::parse(&counter.to_string())?]].concat(), None);
            batch.add_toolset(&toolset, utc_date(at))?;
            listed = Some(toolset.id());
        }
        batch.add_observation(known.target.target_id, at, Some(run.run_id), listed, (*tried.attempt).clone())?;
    }
    Ok(())
}
