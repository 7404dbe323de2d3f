//! What the runs read, and what they could not.

use std::cmp::Reverse;

use askama::Template;
use itertools::Itertools;
use jiff::ToSpan;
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
const JOBS: [(Job, &str); 2] = [(Job::Crawl, "Remote servers"), (Job::Packages, "Package versions")];
/// Few enough for a bar a day: the sum of a week's nights would count each server seven times.
const CHARTED_DAYS: i64 = 120;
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

impl<'a> JobRuns<'a> {
    /// `None` if the job has had nothing to read.
    fn new(job: Job, name: &'static str, newest_first: &[&'a Run]) -> Result<Option<Self>> {
        let runs = newest_first.iter().filter(|run| run.job == job).collect_vec();
        if runs.iter().all(|run| run.coverage.listed == 0) {
            return Ok(None);
        }
        let since = utc_date(runs[0].started_at).saturating_sub(CHARTED_DAYS.days());
        let days = runs.iter().map(|Run { started_at, coverage, .. }| {
            (utc_date(*started_at), [coverage.read, coverage.failed, coverage.skipped].map(u64::from).to_vec())
        });
        let sql = format!(
            "SELECT started_at, \"read\", failed, skipped\nFROM runs\n\
             WHERE job = '{job}' AND started_at >= '{since}T00:00:00Z'\nORDER BY started_at;"
        );
        let chart = Chart::new(name, &SERIES, &sql, &days.filter(|(day, _)| *day >= since).collect_vec());
        Ok(chart.map(|chart| chart.render()).transpose()?.map(|chart| Self { name, last: runs[0], chart }))
    }
}

impl<'a> Coverage<'a> {
    pub fn new(runs: &'a [Run], servers: &'a [Server]) -> Result<Self> {
        let newest_first = runs.iter().sorted_by_key(|run| Reverse((run.started_at, run.run_id))).collect_vec();
        let jobs = JOBS.into_iter().filter_map(|(job, name)| JobRuns::new(job, name, &newest_first).transpose());
        let jobs = jobs.try_collect()?;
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
