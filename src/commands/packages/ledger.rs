//! Storing outcomes as they come, and accounting for every version.

use std::fmt::Display;

use anyhow::Result;
use jiff::Timestamp;
use tooltrail_records::{Run, to_microsecond};
use tooltrail_sandbox::{Due, Failure, Outcome, Reason, Releases};
use tooltrail_store::{Batch, Listed, Sighting, Store};

use super::{
    plan::{ASKED_TOPIC, Subject},
    report::{Report, Tried},
};
use crate::context::Context;

/// Of so many attempts on the registry's packages, one may fail through our fault without making a gap.
const ATTEMPTS_FOR_A_FAULT: u32 = 10;
const MOST_FAULTS_IN_A_ROW: usize = 50;

/// A run in progress.
pub struct Ledger {
    store: Store,
    pub report: Report,
    /// The user named the packages, and is told of each version.
    is_named: bool,
    gaps: Vec<String>,
    /// Failures of our machine or index.
    faults: Vec<Failure>,
    faults_in_a_row: usize,
    /// Packages whose index has been asked since the last commit.
    asked: Vec<String>,
}

impl Ledger {
    pub fn new(store: Store, run: Run, is_named: bool) -> Self {
        let gaps = Vec::from_iter(run.gap.clone());
        Self {
            store,
            report: Report::new(run),
            is_named,
            gaps,
            faults: Vec::new(),
            faults_in_a_row: 0,
            asked: Vec::new(),
        }
    }

    pub fn skip(&mut self, reason: &str, count: usize) {
        self.report.run.coverage.skip(reason, count as u32);
    }

    pub fn note_gap(&mut self, gap: impl Display) {
        let gap = gap.to_string();
        if !self.gaps.contains(&gap) {
            self.gaps.push(gap);
        }
    }

    /// Takes in an index's answer, and gives the versions that are due.
    pub fn sort_out(
        &mut self,
        context: &Context,
        subject: &Subject,
        releases: Result<Releases, Failure>,
        runtimes: &str,
    ) -> Result<Due> {
        let Subject { package, target, wanted, .. } = subject;
        self.asked.push(target.address.clone());
        let releases = match releases {
            Ok(releases) => releases,
            // A mistyped name is no part of the record.
            Err(Failure { reason, detail, .. }) if self.is_named => {
                self.skip(&reason.to_string(), 1);
                self.note_gap(format_args!("{package} cannot be listed ({reason}): {detail}"));
                return Ok(Due::default());
            }
            Err(failure) => return self.add(context, subject, failure.into()).map(|()| Due::default()),
        };
        let due = Due::new(package, releases, &self.store.view()?.observations(target.target_id)?, wanted, runtimes);
        self.report.settled += due.settled;
        due.skipped.iter().for_each(|(reason, count)| self.report.run.coverage.skip(reason, *count));
        for version in &due.missing {
            self.skip(&Reason::NotFound.to_string(), 1);
            self.note_gap(format_args!("{package} has no version {version}"));
        }
        Ok(due)
    }

    /// Stores one attempt.
    pub fn add(&mut self, context: &Context, subject: &Subject, outcome: Outcome) -> Result<()> {
        let attempt = outcome.attempt(self.report.sandbox.as_deref().unwrap_or_default());
        self.report.run.coverage.count(&attempt.outcome);
        self.report.versions.extend(self.is_named.then(|| Tried::new(&subject.package, &outcome)));
        let faults_before = self.faults.len();
        let listed = match outcome.result {
            Ok(listed) => Some(Listed::Parsed(listed.toolset)),
            Err(failure) => {
                // Some packages will always want a newer runtime, or more time, than this machine has.
                let is_expected = matches!(failure.reason, Reason::RuntimeMismatch | Reason::InstallTimeout);
                self.faults.extend((failure.reason.is_ours() && !is_expected).then_some(failure));
                None
            }
        };
        self.faults_in_a_row = if self.faults.len() > faults_before { self.faults_in_a_row + 1 } else { 0 };
        let (target_id, at, run_id) = (subject.target.target_id, context.now(), self.report.run.run_id);
        self.commit(at, |batch| {
            batch.add_target(&subject.target)?;
            batch.record(Sighting { target_id, at, run_id, attempt, listed, wire_digest: None })
        })
    }

    /// Whether going on would only fill the record with our own failures.
    pub fn is_hopeless(&self) -> bool {
        self.faults_in_a_row >= MOST_FAULTS_IN_A_ROW
    }

    /// Stores the run as it stands.
    pub fn save(&mut self, context: &Context) -> Result<()> {
        self.commit(context.now(), |_| Ok(()))
    }

    pub fn end(mut self, context: &Context) -> Result<Report> {
        let (faults, attempted) = (self.faults.len() as u32, self.report.run.coverage.attempted);
        let matters = self.is_named || self.is_hopeless();
        if let Some(last) = self.faults.pop().filter(|_| matters || faults * ATTEMPTS_FOR_A_FAULT > attempted) {
            self.note_gap(format_args!(
                "{faults} of {attempted} attempts failed through our machine or index, as in {last}"
            ));
        }
        let run = &mut self.report.run;
        run.gap = (!self.gaps.is_empty()).then(|| self.gaps.join("; "));
        run.finished_at = Some(to_microsecond(context.now()).max(run.started_at));
        self.save(context)?;
        self.report.versions.sort();
        Ok(self.report)
    }

    fn commit(
        &mut self,
        now: Timestamp,
        write: impl FnOnce(&mut Batch<'_>) -> tooltrail_store::Result<()>,
    ) -> Result<()> {
        let mut batch = self.store.batch()?;
        batch.put_run(&self.report.run)?;
        self.asked.drain(..).try_for_each(|address| batch.set_memo(ASKED_TOPIC, &address, &now))?;
        write(&mut batch)?;
        let added = batch.commit()?;
        self.report.changes += added.changes as i64 - added.changes_withdrawn as i64;
        Ok(())
    }
}
