//! Runs and what they covered.

use std::collections::BTreeMap;

use jiff::Timestamp;
use tooltrail_definitions::Id;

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
