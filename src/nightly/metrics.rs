//! The night in Prometheus's text format, for node_exporter's textfile collector.

use std::{
    fmt::Write as _,
    fs::Permissions,
    io::Write as _,
    os::unix::fs::PermissionsExt,
    path::{self, Path},
};

use anyhow::{Context as _, Result};
use jiff::Timestamp;
use tooltrail_records::{Coverage, Run, tables};
use tooltrail_store::View;

use super::night::{Night, StageEnd};

#[derive(Default)]
struct Gauges(String);

type Labels<'a> = &'a [(&'a str, &'a str)];

impl Gauges {
    fn family(&mut self, name: &'static str, help: &str) -> impl FnMut(Labels<'_>, f64) + use<'_> {
        // Writing to a string cannot fail.
        let _ = writeln!(self.0, "# HELP tooltrail_{name} {help}\n# TYPE tooltrail_{name} gauge");
        move |labels, value| {
            let escaped = |text: &str| text.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n");
            let labels: Vec<_> = labels.iter().map(|(label, text)| format!(r#"{label}="{}""#, escaped(text))).collect();
            let labels = if labels.is_empty() { String::new() } else { format!("{{{}}}", labels.join(",")) };
            let _ = writeln!(self.0, "tooltrail_{name}{labels} {value}");
        }
    }

    fn of_stages(&mut self, name: &'static str, help: &str, night: &Night, value: impl Fn(&[StageEnd]) -> f64) {
        let mut gauge = self.family(name, help);
        // Merging is a stage for each shard, and a series may stand only once.
        for ends in night.stages.chunk_by(|one, next| one.stage == next.stage) {
            gauge(&[("stage", &ends[0].stage.to_string())], value(ends));
        }
    }

    fn of_runs(&mut self, runs: &[Run]) {
        let mut gauge =
            self.family("targets", "Remotes or package versions in the night's runs, by what became of them.");
        for Run { job, coverage: Coverage { read, failed_by_outcome, skipped_by_reason, .. }, .. } in runs {
            let failed = failed_by_outcome.iter().map(|(reason, count)| ("failed", reason.as_str(), *count));
            let skipped = skipped_by_reason.iter().map(|(reason, count)| ("skipped", reason.as_str(), *count));
            for (state, reason, count) in [("read", "ok", *read)].into_iter().chain(failed).chain(skipped) {
                // Prometheus keeps the label `job` for itself.
                gauge(&[("stage", job.into()), ("state", state), ("reason", reason)], count.into());
            }
        }
    }
}

/// Replaces `file` in one step, so that the collector never reads half. `view` is missing if the store is unusable.
pub fn write(file: &Path, night: &Night, view: Option<&View<'_>>) -> Result<()> {
    let mut gauges = Gauges::default();
    let seconds = |time: Timestamp| time.as_second() as f64;
    gauges.family("last_night_timestamp_seconds", "When the last night began.")(&[], seconds(night.started_at));
    let good = night.last_good_at.map_or(0.0, seconds);
    gauges.family("last_good_night_timestamp_seconds", "When the last night with no failure or gap began.")(&[], good);
    gauges.of_stages("stage_ok", "1 if the stage had no failure or gap.", night, |ends| {
        ends.iter().all(|end| end.problem.is_none()).into()
    });
    gauges.of_stages("stage_duration_seconds", "How long the stage took.", night, |ends| {
        ends.iter().map(|end| end.seconds).sum()
    });
    if let Some(view) = view {
        let tonight = |run: &Run| run.finished_at.is_none_or(|end| end >= night.started_at);
        gauges.of_runs(&view.newest_runs()?.into_iter().filter(tonight).collect::<Vec<_>>());
        let mut gauge = gauges.family("rows", "Rows in each table of the record.");
        for table in tables() {
            gauge(&[("table", table.name)], view.rows(table)? as f64);
        }
    }
    let replace = || -> Result<()> {
        let folder = path::absolute(file)?.with_file_name("");
        let mut draft = tempfile::Builder::new().permissions(Permissions::from_mode(0o644)).tempfile_in(folder)?;
        draft.write_all(gauges.0.as_bytes())?;
        Ok(draft.persist(file).map(drop)?)
    };
    replace().with_context(|| format!("cannot write {}; choose another file with --metrics", file.display()))
}
