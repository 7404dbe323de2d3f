//! `tooltrail status`.

use std::{fmt, time::Duration};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use tooltrail_definitions::visible_line;
use tooltrail_records::{Change, Coverage, Job, Observation, Row, Run, Target};
use tooltrail_sandbox::{Need, Readiness};
use tooltrail_store::Store;

use super::packages::options::SandboxOptions;
use crate::{
    context::{Context, Ending},
    nightly::night::Night,
    times::parse_duration,
};

/// The reasons for skipping that a later night makes up for.
const PUT_OFF: [&str; 4] = ["not_reached", "over_limit", "over_budget", "no_sandbox"];

/// Show the last runs, their coverage, the backlog, and what this machine lacks
///
/// The exit status is 1 if the last good night is older than --max-age, or there has been none. A good night is a `run`
/// with no failure or gap; where `run` is not used, it is a whole crawl.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  tooltrail status
  tooltrail status --max-age 2d --json
  tooltrail status --check")]
pub struct Args {
    /// How old the last good night may be
    #[arg(long, value_name = "DURATION", default_value = "36h", value_parser = parse_duration)]
    max_age: Duration,

    /// Also read the whole store, to see whether it is damaged
    #[arg(long)]
    check: bool,

    #[command(flatten, next_help_heading = "Sandbox")]
    sandbox: SandboxOptions,
}

#[derive(Default, Serialize)]
struct Report {
    data: String,
    /// Why the exit status is not 0.
    alarm: Option<String>,
    last_good_night: Option<Timestamp>,
    /// Those of the last `run`.
    problems: Vec<String>,
    targets: i64,
    observations: i64,
    changes: i64,
    /// The newest of each job.
    runs: Vec<Run>,
    /// Remotes and package versions that those runs had no time or room for.
    backlog: u32,
    can_run_packages: bool,
    sandbox: Option<String>,
    needs: Vec<Need>,
}

pub async fn run(context: &Context, args: Args) -> Result<Ending> {
    let machine = Readiness::check(&args.sandbox.settings(context)).await;
    let mut report = Report {
        data: context.data.display().to_string(),
        can_run_packages: machine.is_ready(),
        sandbox: machine.sandbox,
        needs: machine.needs,
        ..Report::default()
    };
    if context.store_path().exists() {
        let store = context.store()?;
        if args.check {
            store.check()?;
        }
        report.read(&store)?;
    }
    report.alarm = alarm(report.last_good_night, context.now(), args.max_age);
    context.report(&report)?;
    Ok(if report.alarm.is_some() { Ending::Status(1) } else { Ending::Done })
}

fn alarm(last_good: Option<Timestamp>, now: Timestamp, max_age: Duration) -> Option<String> {
    let Some(age) = last_good.map(|time| now.duration_since(time)) else {
        return Some("there has been no good night yet; start one with `tooltrail run`".to_owned());
    };
    let rounded = SignedDuration::from_secs(age.as_secs()).abs();
    // A night from the far future would otherwise keep the alarm quiet until then.
    let side = if age.is_negative() { "in the future, so the clock is or was wrong" } else { "old" };
    (age.unsigned_abs() > max_age).then(|| format!("the last good night is {rounded:#} {side}"))
}

impl Report {
    fn read(&mut self, store: &Store) -> tooltrail_store::Result<()> {
        let view = store.view()?;
        self.targets = view.rows(Target::table())?;
        self.observations = view.rows(Observation::table())?;
        self.changes = view.rows(Change::table())?;
        self.runs = view.newest_runs()?;
        let skipped = self.runs.iter().flat_map(|run| &run.coverage.skipped_by_reason);
        self.backlog = skipped.filter(|(reason, _)| PUT_OFF.contains(&reason.as_str())).map(|(_, count)| count).sum();
        if let Some(night) = Night::last(&view)? {
            (self.last_good_night, self.problems) = (night.last_good_at, night.problems().collect());
        } else {
            let is_whole = |run: &Run| run.job == Job::Crawl && run.gap.is_none();
            self.last_good_night =
                view.runs()?.into_iter().filter(is_whole).filter_map(|run| run.finished_at).next_back();
        }
        Ok(())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { data, targets, observations, changes, .. } = self;
        writeln!(formatter, "Data in {data}: targets {targets}; observations {observations}; changes {changes}.")?;
        if let Some(time) = self.last_good_night {
            writeln!(formatter, "Last good night: {time:.0}.")?;
        }
        for run @ Run { job, started_at, finished_at, coverage: Coverage { read, listed, .. }, .. } in &self.runs {
            let state = if finished_at.is_some() { "" } else { ", unfinished" };
            writeln!(formatter, "\nLast {job}: {started_at:.0}{state}; read {read} of {listed}.")?;
            write!(formatter, "{run}")?;
        }
        self.problems.iter().try_for_each(|problem| writeln!(formatter, "Last night, {}", visible_line(problem)))?;
        if self.backlog > 0 {
            writeln!(formatter, "Backlog: {} remotes and package versions wait for a later night.", self.backlog)?;
        }
        match &self.sandbox {
            Some(sandbox) => writeln!(formatter, "\nPackages run in {sandbox}.")?,
            None => writeln!(formatter, "\nPackages cannot run here until one of the sandboxes works.")?,
        }
        for Need { name, is_met, detail } in &self.needs {
            writeln!(
                formatter,
                "  {name:<10}  {:<7}  {}",
                if *is_met { "ok" } else { "missing" },
                visible_line(detail)
            )?;
        }
        self.alarm.as_ref().map_or(Ok(()), |alarm| writeln!(formatter, "\nAlarm: {alarm}."))
    }
}
