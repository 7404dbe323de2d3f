//! Storing visits as they come, and accounting for every listed remote.

use std::{
    collections::HashMap,
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use tokio::sync::mpsc::{Receiver, error::TryRecvError};
use tooltrail_crawler::{Finding, List, Skip, Visit};
use tooltrail_definitions::Id;
use tooltrail_protocol::Outcome;
use tooltrail_records::{Run, TargetId};
use tooltrail_store::{Added, Batch, Known, Listed, Sighting, Store};

use super::{REFUSALS, Report, listing::Census};
use crate::{context::Context, logging::Progress};

/// The most work that SIGKILL leaves to be done again.
const BETWEEN_COMMITS: Duration = Duration::from_secs(1);
/// Waking for each visit would cost more than storing it.
const BETWEEN_LOOKS: Duration = Duration::from_millis(10);
const READ_LATELY: SignedDuration = SignedDuration::from_hours(7 * 24);
/// Fewer operators than this can be down together by chance.
const FEWEST_FOR_AN_OUTAGE: usize = 10;

/// A run in progress.
pub struct Ledger {
    run: Run,
    is_resumed: bool,
    census: Census,
    /// The remotes still to come, each with its operator.
    awaited: HashMap<TargetId, Id<8>>,
    operators: HashMap<Id<8>, Signs>,
}

/// What an operator tells of our own network.
#[derive(Default)]
struct Signs {
    was_read_lately: bool,
    is_tried: bool,
    has_answered: bool,
}

impl Ledger {
    pub fn new(run: Run, is_resumed: bool, census: Census) -> Self {
        let run = Run { coverage: Default::default(), ..run };
        Self { run, is_resumed, census, awaited: HashMap::new(), operators: HashMap::new() }
    }

    pub fn run(&self) -> &Run {
        &self.run
    }

    /// Counts a remote that is not tried.
    pub fn skip(&mut self, reason: Skip) {
        self.run.coverage.skip(reason, 1);
    }

    /// Counts a remote that has been tried.
    pub fn count(&mut self, outcome: &str) {
        self.run.coverage.count(outcome);
    }

    /// Notes a remote that is about to be visited.
    pub fn expect(&mut self, known: &Known, now: Timestamp) {
        let operator = Id::of(&known.target.operator);
        self.awaited.insert(known.target.target_id, operator);
        let lately = known.read.as_ref().is_some_and(|read| now.duration_since(read.at) < READ_LATELY);
        self.operators.entry(operator).or_default().was_read_lately |= lately;
    }

    /// Stores visits until there are no more. Each commit holds the run's coverage so far, so it adds up at any moment.
    pub fn keep(mut self, context: &Context, mut store: Store, mut visits: Receiver<Visit>) -> Result<Report> {
        let progress = Progress::new(context, "servers tried", self.awaited.len() as u64);
        let mut added = commit(store.batch()?, &self.so_far())?;
        // No transaction is open while we wait, so other commands can write when only slow servers are left.
        while let Some(first) = visits.blocking_recv() {
            let (mut batch, mut next, start) = (store.batch()?, Ok(first), Instant::now());
            loop {
                match next {
                    Ok(visit) => {
                        self.record(&mut batch, visit, context.now())?;
                        progress.advance(1);
                    }
                    Err(TryRecvError::Empty) => sleep(BETWEEN_LOOKS),
                    Err(TryRecvError::Disconnected) => break,
                }
                if start.elapsed() >= BETWEEN_COMMITS {
                    break;
                }
                next = visits.try_recv();
            }
            if self.awaited.is_empty() {
                return self.end(context, batch, added);
            }
            added += commit(batch, &self.so_far())?;
        }
        self.end(context, store.batch()?, added)
    }

    fn end(&self, context: &Context, batch: Batch<'_>, mut added: Added) -> Result<Report> {
        let run = self.ended(context.now());
        added += commit(batch, &run)?;
        Ok(Report { run, resumed: self.is_resumed, registry: self.census, changes: added.changes })
    }

    fn record(&mut self, batch: &mut Batch<'_>, visit: Visit, at: Timestamp) -> Result<()> {
        let Visit { target_id, finding, .. } = visit;
        let operator = self.awaited.remove(&target_id);
        let Finding { attempt, list } = match finding {
            Ok(finding) => finding,
            Err(reason) => {
                self.skip(reason);
                if reason == Skip::RobotsTxt {
                    batch.set_memo(REFUSALS, &target_id.to_string(), &at)?;
                }
                return Ok(());
            }
        };
        self.count(&attempt.outcome);
        let is = |outcome: Outcome| attempt.outcome == <&str>::from(outcome);
        if let Some(signs) = operator.and_then(|operator| self.operators.get_mut(&operator))
            && !is(Outcome::PrivateAddress)
        {
            use Outcome::{ConnectError, ConnectionLost, DnsError, Timeout, TlsError};
            signs.is_tried = true;
            signs.has_answered |= ![DnsError, ConnectError, TlsError, ConnectionLost, Timeout].into_iter().any(is);
        }
        let (listed, wire_digest) = match list {
            Some((List::Unchanged(id), digest)) => (Some(Listed::Known(id)), Some(digest.0)),
            Some((List::New(toolset), digest)) => (Some(Listed::Parsed(toolset)), Some(digest.0)),
            None => (None, None),
        };
        Ok(batch.record(Sighting { target_id, at, run_id: self.run.run_id, attempt, listed, wire_digest })?)
    }

    fn so_far(&self) -> Run {
        let mut run = self.run.clone();
        run.coverage.skip(Skip::NotReached, self.awaited.len() as u32);
        run
    }

    /// A run that was stopped stays unfinished, so that the next call resumes it.
    fn ended(&self, now: Timestamp) -> Run {
        let (run, left) = (self.so_far(), self.awaited.len());
        let stopped = (left > 0).then(|| format!("the run was stopped with {left} remotes still to read"));
        let gaps: Vec<_> = [self.outage(), run.gap.clone(), stopped].into_iter().flatten().collect();
        Run {
            finished_at: (left == 0).then(|| tooltrail_records::to_microsecond(now).max(run.started_at)),
            gap: (!gaps.is_empty()).then(|| gaps.join("; ")),
            ..run
        }
    }

    /// Says so if the silence is too wide to be the servers' own.
    fn outage(&self) -> Option<String> {
        let silence = |counts: fn(&Signs) -> bool| {
            let tried = || self.operators.values().filter(move |signs| signs.is_tried && counts(signs));
            (tried().filter(|signs| !signs.has_answered).count(), tried().count())
        };
        let evidence = match (silence(|signs| signs.was_read_lately), silence(|_| true)) {
            ((silent, all), _) if silent * 2 > all && all >= FEWEST_FOR_AN_OUTAGE => {
                format!("{silent} of the {all} operators that were read this week did not answer")
            }
            (_, (silent, all)) if silent == all && all >= FEWEST_FOR_AN_OUTAGE && self.run.coverage.read == 0 => {
                format!("none of {all} operators answered")
            }
            _ => return None,
        };
        tracing::error!("our own network seems to be down: {evidence}; check DNS, the proxy and the certificates");
        Some(format!("our own network seems to be down: {evidence}"))
    }
}

fn commit(mut batch: Batch<'_>, run: &Run) -> Result<Added> {
    batch.put_run(run)?;
    Ok(batch.commit()?)
}
