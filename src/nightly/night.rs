//! How each stage of a night went.

use std::{fmt, time::Instant};

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tooltrail_store::{Store, View};

use crate::context::{Context, Ending};

const MEMO: (&str, &str) = ("nightly", "last");

/// The stages in their order. Those that `--skip` does not know happen only when needed or asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Stage {
    #[value(skip)]
    Open,
    #[value(skip)]
    Merge,
    Crawl,
    Packages,
    Publish,
    Site,
    Webhook,
    #[value(skip)]
    Close,
}

/// What a stage gives back.
pub trait StageReport: Serialize + fmt::Display {
    /// What kept it from being whole.
    fn gap(&self) -> Option<String> {
        None
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct StageEnd {
    pub stage: Stage,
    pub seconds: f64,
    /// It ended with an error, and has no report.
    failed: bool,
    /// The error, or the gap.
    pub problem: Option<String>,
    report: serde_json::Value,
    #[serde(skip)]
    summary: String,
}

/// A night as it is reported, and kept for `status`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Night {
    pub started_at: Timestamp,
    pub stages: Vec<StageEnd>,
    /// When the newest night without a problem began, which may be this one.
    pub last_good_at: Option<Timestamp>,
}

impl Night {
    /// The newest night that came to its end in this store.
    pub fn last(view: &View<'_>) -> tooltrail_store::Result<Option<Self>> {
        view.memo(MEMO.0, MEMO.1)
    }

    pub fn problems(&self) -> impl Iterator<Item = String> {
        self.stages.iter().filter_map(|end| {
            let verb = if end.failed { "failed" } else { "has a gap" };
            Some(format!("{} {verb}: {}", end.stage, end.problem.as_ref()?))
        })
    }

    /// A night that could not publish has failed. Any other problem is a gap.
    pub fn ending(&self) -> Ending {
        if self.stages.iter().any(|end| end.failed && matches!(end.stage, Stage::Open | Stage::Publish)) {
            Ending::Status(1)
        } else if self.problems().next().is_some() {
            Ending::WithGaps
        } else {
            Ending::Done
        }
    }

    fn keep(&mut self, store: &mut Store) -> tooltrail_store::Result<()> {
        let earlier = Self::last(&store.view()?)?.and_then(|last| last.last_good_at);
        self.last_good_at = if self.ending() == Ending::Done { Some(self.started_at) } else { earlier };
        let mut batch = store.batch()?;
        batch.set_memo(MEMO.0, MEMO.1, self)?;
        batch.commit().map(drop)
    }
}

impl fmt::Display for Night {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for StageEnd { stage, seconds, summary, .. } in self.stages.iter().filter(|end| !end.summary.is_empty()) {
            writeln!(formatter, "{stage} ({seconds:.1} s)")?;
            summary.trim_end().lines().try_for_each(|line| writeln!(formatter, "  {line}"))?;
        }
        Ok(())
    }
}

/// A night that is under way.
pub struct Stages<'a> {
    context: &'a Context,
    skipped: &'a [Stage],
    night: Night,
}

impl<'a> Stages<'a> {
    pub fn begin(context: &'a Context, skipped: &'a [Stage]) -> Self {
        Self { context, skipped, night: Night { started_at: context.now(), stages: Vec::new(), last_good_at: None } }
    }

    /// Runs a stage, unless it is skipped, and notes how it went. Its failure is no reason to leave out the next.
    pub async fn run<R: StageReport>(&mut self, stage: Stage, work: impl Future<Output = Result<R>>) -> Option<R> {
        if self.skipped.contains(&stage) {
            return None;
        }
        let began = Instant::now();
        let result = Box::pin(work).await;
        let seconds = began.elapsed().as_secs_f64();
        match result {
            Ok(report) => {
                let (json, summary) = (serde_json::to_value(&report).unwrap_or_default(), report.to_string());
                let end = StageEnd { stage, seconds, failed: false, problem: report.gap(), report: json, summary };
                self.night.stages.push(end);
                Some(report)
            }
            Err(error) => {
                self.fail(stage, seconds, error);
                None
            }
        }
    }

    /// Keeps the night in the store, and hands it to `export`, with the store if that can be read.
    pub fn end(mut self, export: impl FnOnce(&Night, Option<&View<'_>>) -> Result<()>) -> Night {
        // A store that does not open has been reported by the first stage.
        let mut store = self.context.store().ok();
        let kept = store.as_mut().map_or(Ok(()), |store| self.night.keep(store));
        let exported = export(&self.night, store.as_ref().and_then(|store| store.view().ok()).as_ref());
        if let Err(error) = kept.map_err(Into::into).and(exported) {
            self.fail(Stage::Close, 0.0, error);
        }
        self.night
    }

    fn fail(&mut self, stage: Stage, seconds: f64, error: anyhow::Error) {
        let problem = Some(format!("{:#}", self.context.locate(error)));
        let (report, summary) = Default::default();
        self.night.stages.push(StageEnd { stage, seconds, failed: true, problem, report, summary });
    }
}
