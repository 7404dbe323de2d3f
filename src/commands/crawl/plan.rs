//! Which remotes a run reads, and in what order.

use std::{collections::HashMap, num::NonZeroUsize};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use tooltrail_crawler::{OptOuts, Previous, Remote, Skip, registry::DELETED};
use tooltrail_definitions::Id;
use tooltrail_protocol::{Outcome, Transport};
use tooltrail_records::{Job, Kind, Run, TargetId};
use tooltrail_store::{Known, Store};

use super::{REFUSALS, ledger::Ledger, listing::Listed};

const RESUMED_WITHIN: SignedDuration = SignedDuration::from_hours(6);

/// What the names that share a target say of it.
#[derive(Default)]
struct Claims {
    is_live: bool,
    is_opted_out: bool,
    declares_sse: bool,
}

/// The remotes to read, the longest untried first, and a ledger that accounts for all the others.
pub fn make(
    store: &Store,
    listed: Listed,
    new_run: Run,
    limit: Option<NonZeroUsize>,
    opt_outs: &OptOuts,
) -> Result<(Vec<Remote>, Ledger)> {
    let Listed { entries, mut known, mut full_urls, unusable, census, gap } = listed;
    let now = new_run.started_at;
    let interrupted = interrupted(store.view()?.runs()?, &new_run, &known);
    let is_resumed = interrupted.is_some();
    let mut ledger = Ledger::new(Run { gap, ..interrupted.unwrap_or(new_run) }, is_resumed, census);
    unusable.into_values().for_each(|flaw| ledger.skip(flaw));

    let mut claims = HashMap::<TargetId, Claims>::new();
    for entry in entries {
        let claims = claims.entry(entry.target_id).or_default();
        claims.is_live |= entry.status != DELETED;
        claims.is_opted_out |= opt_outs.covers_name(&entry.server);
        claims.declares_sse |= entry.declared_transport.as_deref() == Some("sse");
    }
    let mut due = Vec::with_capacity(claims.len());
    for (id, claims) in claims {
        let Some(known) = known.remove(&id).filter(|known| known.target.kind == Kind::Remote) else { continue };
        let run = ledger.run();
        // A run with other options may have tried it since.
        let done = known.tried.as_ref().filter(|tried| {
            is_resumed && (tried.run_id == Some(run.run_id) || (run.started_at..now).contains(&tried.at))
        });
        match done {
            Some(tried) => ledger.count(&tried.attempt.outcome),
            None if !claims.is_live => ledger.skip(Skip::Deleted),
            None if claims.is_opted_out || is_opted_out(&known, opt_outs) => ledger.skip(Skip::OptedOut),
            None => due.push((known, claims.declares_sse)),
        }
    }

    let refusals = refusals(store)?;
    let refused_at = |known: &Known| refusals.get(&known.target.target_id).copied();
    // The store files new targets by name, and writing them in that order touches far fewer of its pages.
    due.sort_by_cached_key(|(known, _)| (tried_at(known).max(refused_at(known)), known.target.server.clone()));
    let room = limit.map_or(usize::MAX, |limit| limit.get().saturating_sub(ledger.run().coverage.attempted as usize));
    due.drain(room.min(due.len())..).for_each(|_| ledger.skip(Skip::OverLimit));
    let remotes = due.into_iter().map(|(known, declares_sse)| {
        ledger.expect(&known, now);
        let (transport, full_url) = (first_transport(&known, declares_sse), full_urls.remove(&known.target.target_id));
        let was_refused = refused_at(&known) > tried_at(&known) || ended_in(&known, &[Outcome::OptedOut]);
        let previous = known.read.map(|read| Previous {
            toolset_id: read.toolset_id,
            tool_count: read.tool_count,
            digest: read.wire_digest.map(Id),
        });
        let remote = Remote::new(known.target);
        Remote { url: full_url.unwrap_or(remote.url), transport, previous, was_refused, ..remote }
    });
    Ok((remotes.collect(), ledger))
}

fn refusals(store: &Store) -> Result<HashMap<TargetId, Timestamp>> {
    Ok(store.view()?.memos(REFUSALS)?.into_iter().filter_map(|(id, at)| Some((id.parse().ok()?, at))).collect())
}

fn tried_at(known: &Known) -> Option<Timestamp> {
    known.tried.as_ref().map(|tried| tried.at)
}

fn ended_in(known: &Known, outcomes: &[Outcome]) -> bool {
    known
        .tried
        .as_ref()
        .is_some_and(|tried| outcomes.iter().any(|outcome| tried.attempt.outcome == <&str>::from(outcome)))
}

fn is_opted_out(known: &Known, opt_outs: &OptOuts) -> bool {
    !opt_outs.is_empty() && known.target.address.parse().is_ok_and(|url| opt_outs.covers_url(&url))
}

/// The unfinished run with the same options, if it was still at work not long ago.
fn interrupted(runs: Vec<Run>, new_run: &Run, known: &HashMap<TargetId, Known>) -> Option<Run> {
    let run = runs.into_iter().rfind(|run| run.job == Job::Crawl && run.options == new_run.options)?;
    let tried =
        known.values().filter_map(|known| known.tried.as_ref()).filter(|tried| tried.run_id == Some(run.run_id));
    let last_at_work: Timestamp = tried.map(|tried| tried.at).fold(run.started_at, Timestamp::max);
    (run.finished_at.is_none() && new_run.started_at.duration_since(last_at_work).abs() < RESUMED_WITHIN).then_some(run)
}

/// What worked last. Keeping to it saves requests, and keeps a server that speaks several revisions in one.
fn first_transport(known: &Known, declares_sse: bool) -> Option<Transport> {
    let worked = known.read.as_ref().and_then(|read| read.attempt.transport.as_ref()?.parse().ok());
    // Only the handshake's refusal is final, so one request is enough to see that nothing has changed.
    let refused = ended_in(known, &[Outcome::AuthRequired, Outcome::Forbidden, Outcome::PaymentRequired]);
    // A slow server may get through in time without the probe.
    let was_slow = !declares_sse && ended_in(known, &[Outcome::Timeout]);
    worked.or((refused || was_slow).then_some(Transport::StreamableHttp)).or(declares_sse.then_some(Transport::Sse))
}
