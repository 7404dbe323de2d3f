//! What the runs read, and what they could not.

use std::cmp::Reverse;

use askama::Template;
use itertools::Itertools;
use tooltrail_records::{Job, OK, Run, utc_date};

use crate::{
    Result,
    catalog::Server,
    chart::{Chart, Series},
    file::{Head, Page},
    filters,
    wording::Share,
};

const SERIES: [Series; 3] = [
    Series { name: "read", tone: "main" },
    Series { name: "failed", tone: "alert" },
    Series { name: "skipped", tone: "minor" },
];
const MOST_GAPS: usize = 20;

#[derive(Template, Hash)]
#[template(path = "coverage.html")]
pub struct Coverage<'a> {
    jobs: Vec<JobRuns<'a>>,
    /// For each source, the commonest outcome first.
    standings: Vec<(&'a str, Vec<(&'a str, Share)>)>,
    gaps: Vec<&'a Run>,
}

#[derive(Hash)]
struct JobRuns<'a> {
    name: &'static str,
    last: &'a Run,
    chart: String,
}

impl<'a> Coverage<'a> {
    pub fn new(runs: &'a [Run], servers: &'a [Server]) -> Result<Self> {
        let newest_first = runs.iter().sorted_by_key(|run| Reverse((run.started_at, run.run_id))).collect_vec();
        let mut jobs = Vec::new();
        for (job, name) in [(Job::Crawl, "Remote servers"), (Job::Packages, "Package versions")] {
            let runs = newest_first.iter().filter(|run| run.job == job).collect_vec();
            let days = runs.iter().map(|Run { started_at, coverage, .. }| {
                (utc_date(*started_at), [coverage.read, coverage.failed, coverage.skipped].map(u64::from).to_vec())
            });
            let sql = format!(
                "SELECT started_at, \"read\", failed, skipped\nFROM runs\nWHERE job = '{job}'\nORDER BY started_at;"
            );
            if let Some(chart) = Chart::new(name, &SERIES, &sql, &days.collect_vec()) {
                jobs.push(JobRuns { name, last: runs[0], chart: chart.render()? });
            }
        }
        let by_source = servers.iter().into_group_map_by(|server| server.target.source.as_str());
        let gaps = newest_first.into_iter().filter(|run| run.gap.is_some() || run.finished_at.is_none());
        Ok(Self {
            jobs,
            standings: by_source
                .into_iter()
                .map(|(source, servers)| (source, outcomes(&servers)))
                .sorted_by_key(|(source, _)| *source)
                .collect(),
            gaps: gaps.take(MOST_GAPS).collect(),
        })
    }
}

fn outcomes<'a>(servers: &[&'a Server]) -> Vec<(&'a str, Share)> {
    let counts =
        servers.iter().counts_by(|server| server.standing.as_ref().map_or("not tried", |standing| &standing.outcome));
    let counts = counts.into_iter().sorted_by_key(|(name, count)| (Reverse(*count), *name));
    counts.map(|(name, count)| (name, Share { part: count as u64, whole: servers.len() as u64 })).collect()
}

fn tone_of(outcome: &str) -> &'static str {
    if outcome == OK { "main" } else { "alert" }
}

impl Page for Coverage<'_> {
    fn location(&self) -> String {
        "coverage.html".to_owned()
    }

    fn head(&self) -> Head {
        Head::new("Coverage", "Coverage", "Which MCP servers could be read, and why the others could not.")
    }
}
