//! Runs and what they covered.

use std::{cmp::Reverse, collections::BTreeMap, fmt};

use jiff::Timestamp;
use tooltrail_definitions::{Id, visible_line};

/// The id of a run's job, options and start.
pub type RunId = Id<16>;

names! {
    /// What a run set out to do.
    pub enum Job {
        /// Read the registry's remote servers.
        Crawl,
        /// Read package versions.
        Packages,
    }
}

columns! {
    /// What became of everything that a run could have read: `listed` is `read` plus `failed` plus `skipped`.
    #[derive(Default)]
    pub struct Coverage {
        /// Remotes, or package versions, that were due to be read.
        pub listed: u32,
        /// Those that were tried: `read` plus `failed`.
        pub attempted: u32,
        /// Those that gave a whole tool list.
        pub read: u32,
        /// Those that were tried and gave none.
        pub failed: u32,
        /// Those that were not tried.
        pub skipped: u32,
        /// How many failed with each outcome, as a JSON object.
        pub failed_by_outcome: BTreeMap<String, u32>,
        /// How many were skipped for each reason, as a JSON object.
        pub skipped_by_reason: BTreeMap<String, u32>,
    }
}

columns! {
    /// One row for each run of `crawl` or `packages`.
    pub struct Run in "runs" {
        /// From the job, the options and the start.
        pub run_id: RunId,
        /// `crawl` or `packages`.
        pub job: Job,
        /// The version of tooltrail that ran.
        pub tooltrail_version: String,
        /// The options that decide what is read and how, without credentials.
        pub options: String,
        /// When it began.
        pub started_at: Timestamp,
        /// When it ended; null if it was killed or is still going.
        pub finished_at: Option<Timestamp>,
        /// What it covered.
        pub coverage: Coverage,
        /// What kept it from being whole, such as a registry listing that broke off; null for a whole run.
        pub gap: Option<String>,
    }
}

impl Run {
    /// A run that begins `now`.
    pub fn start(job: Job, options: String, now: Timestamp) -> Self {
        let started_at = crate::to_microsecond(now);
        Self {
            run_id: Id::of_parts([job.into(), options.as_str(), &started_at.to_string()]),
            job,
            tooltrail_version: env!("CARGO_PKG_VERSION").to_owned(),
            options,
            started_at,
            finished_at: None,
            coverage: Coverage::default(),
            gap: None,
        }
    }
}

impl Coverage {
    /// Counts something that was tried.
    pub fn count(&mut self, outcome: &str) {
        self.listed += 1;
        self.attempted += 1;
        if outcome == crate::OK {
            self.read += 1;
        } else {
            self.failed += 1;
            *self.failed_by_outcome.entry(outcome.to_owned()).or_default() += 1;
        }
    }

    /// Counts things that were not tried.
    pub fn skip(&mut self, reason: impl ToString, count: u32) {
        if count > 0 {
            self.listed += count;
            self.skipped += count;
            *self.skipped_by_reason.entry(reason.to_string()).or_default() += count;
        }
    }
}

/// A line each for what failed, what was skipped and the gap, where there is any.
impl fmt::Display for Run {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Coverage { failed, failed_by_outcome, skipped, skipped_by_reason, .. } = &self.coverage;
        for (title, total, counts) in [("Failed", failed, failed_by_outcome), ("Skipped", skipped, skipped_by_reason)] {
            let mut largest_first: Vec<_> = counts.iter().collect();
            largest_first.sort_by_key(|(_, count)| Reverse(**count));
            let parts: Vec<_> = largest_first.iter().map(|(name, count)| format!("{name} {count}")).collect();
            if *total > 0 {
                writeln!(formatter, "{title}: {total} ({}).", visible_line(&parts.join(", ")))?;
            }
        }
        self.gap.as_ref().map_or(Ok(()), |gap| writeln!(formatter, "Gap: {}.", visible_line(gap)))
    }
}
