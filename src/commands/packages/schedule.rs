//! Asking indexes and reading versions, side by side, until the work or the time runs out.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use anyhow::Result;
use tokio::{task::JoinSet, time::sleep};
use tooltrail_sandbox::{Due, Release, Sandbox};

use super::{ledger::Ledger, plan::Subject};
use crate::{context::Context, logging::Progress};

const INDEX_REQUESTS_AT_ONCE: usize = 8;

#[derive(PartialEq, Eq, PartialOrd, Ord, Clone, Copy)]
enum Urgency {
    New,
    History,
    Again,
}

/// Versions by urgency, then by how far back they lie, then by package: no long history holds up the others.
type Queue = BTreeMap<(Urgency, usize, usize), (Arc<Subject>, Release)>;

/// Each version is stored as it ends. Those that are running when the time is up are left for the next call.
pub async fn work(
    context: &Context,
    sandbox: Sandbox,
    subjects: Vec<Subject>,
    ledger: &mut Ledger,
    jobs: usize,
    budget: Option<Duration>,
) -> Result<()> {
    let sandbox = Arc::new(sandbox);
    ledger.report.sandbox = Some(sandbox.name());
    let mut unasked = possible(subjects, &sandbox, ledger).into_iter().map(Arc::new).enumerate();
    let (mut asking, mut reading, mut queue) = (JoinSet::new(), JoinSet::new(), Queue::new());
    let progress = Progress::new(context, "versions tried", 0);
    let mut deadline = std::pin::pin!(sleep(budget.unwrap_or(Duration::MAX)));
    let working = async {
        ledger.save(context)?;
        while !ledger.is_hopeless() {
            for (place, subject) in unasked.by_ref().take(INDEX_REQUESTS_AT_ONCE - asking.len()) {
                let sandbox = sandbox.clone();
                asking.spawn(async move { (sandbox.releases(&subject.package).await, place, subject) });
            }
            // Until every index has answered, some new version may be unknown.
            while reading.len() < jobs
                && let Some(next) = queue.first_entry().filter(|next| next.key().0 == Urgency::New || asking.is_empty())
            {
                let ((subject, release), sandbox) = (next.remove(), sandbox.clone());
                reading.spawn(async move { (sandbox.read(&subject.package, &release, &subject.hints).await, subject) });
            }
            if asking.is_empty() && reading.is_empty() {
                break;
            }
            tokio::select! {
                biased;
                () = context.stop.cancelled() => break,
                () = &mut deadline => return Ok("over_budget"),
                Some(read) = reading.join_next() => {
                    let (outcome, subject) = read?;
                    ledger.add(context, &subject, outcome)?;
                    progress.advance(1);
                }
                Some(asked) = asking.join_next() => {
                    let (releases, place, subject) = asked?;
                    let runtimes = sandbox.runtimes(subject.package.ecosystem());
                    let Due { new, history, again, .. } = ledger.sort_out(context, &subject, releases, &runtimes)?;
                    for (urgency, releases) in [(Urgency::New, new), (Urgency::History, history), (Urgency::Again, again)] {
                        progress.expect(releases.len() as u64);
                        let task = |(depth, release)| ((urgency, depth, place), (subject.clone(), release));
                        queue.extend(releases.into_iter().enumerate().map(task));
                    }
                }
            }
        }
        Ok("not_reached")
    };
    let ending: Result<&str> = working.await;
    let left = unasked.len() + asking.len() + reading.len() + queue.len();
    tokio::join!(asking.shutdown(), reading.shutdown());
    sandbox.close().await;
    ledger.skip(ending?, left);
    if left > 0 && context.stop.is_cancelled() {
        ledger.note_gap(format_args!("the run was stopped with {left} still to read"));
    }
    Ok(())
}

/// Those of `subjects` that the sandbox has the tools for.
fn possible(mut subjects: Vec<Subject>, sandbox: &Sandbox, ledger: &mut Ledger) -> Vec<Subject> {
    subjects.retain(|subject| {
        let Some(lack) = sandbox.lacks(subject.package.ecosystem()) else { return true };
        ledger.skip("toolchain_missing", 1);
        ledger.note_gap(lack);
        false
    });
    subjects
}
