//! When a name pointed to an address, and when it moved to another.

use std::collections::HashSet;

use itertools::Itertools;
use jiff::Timestamp;
use tooltrail_records::{Kind, Listing, TargetId, Transition};

use super::Tracked;

/// An unbroken time for which a name pointed to a target, whatever its version and status.
#[derive(Debug, Clone, Copy)]
pub(super) struct Stay {
    pub from: Timestamp,
    pub until: Option<Timestamp>,
    /// Whether what happened before `from` belongs to this name too.
    pub owns_the_past: bool,
}

/// A name left one address for another.
pub(super) struct Move {
    pub from: TargetId,
    pub to: TargetId,
    pub left_at: Timestamp,
    /// When it had both left and arrived.
    pub at: Timestamp,
    /// From what the old address last listed to what the new one then did, if both were read.
    pub step: Option<Transition>,
}

/// The stays in one name's listings of one target, oldest first.
pub(super) fn of_listings(listings: &[Listing]) -> Vec<Stay> {
    let stays = listings.iter().map(|it| Stay { from: it.listed_from, until: it.listed_until, owns_the_past: false });
    let joined = stays.sorted_by_key(|stay| stay.from).coalesce(|first, second| {
        let until = first.until.zip(second.until).map(|(first, second)| first.max(second));
        if first.until.is_none_or(|end| end >= second.from) {
            Ok(Stay { until, ..first })
        } else {
            Err((first, second))
        }
    });
    joined.collect()
}

/// Whether the name pointed to the target then. One that was never listed, such as an address, always did.
pub(super) fn cover(stays: &[Stay], time: Timestamp) -> bool {
    let covers = |stay: &Stay| (stay.owns_the_past || stay.from <= time) && stay.until.is_none_or(|end| time < end);
    stays.is_empty() || stays.iter().any(covers)
}

/// Pairs each stay that ended with the nearest in time that began later and outlasted it, at another address.
///
/// So a move may overlap or leave a gap, but dropping one of two addresses that came together is no move.
pub(super) fn moves(targets: &[Tracked]) -> Vec<Move> {
    let stays: Vec<_> = targets.iter().flat_map(|it| it.stays.iter().map(move |stay| (it, stay))).collect();
    let ended = stays.iter().filter_map(|(old, stay)| Some((stay.until?, *old, stay.from)));
    let (mut moves, mut taken) = (Vec::new(), HashSet::new());
    for (left_at, old, since) in ended.sorted_by_key(|(left_at, ..)| *left_at) {
        let is_other_kind = |new: &Tracked| new.target.kind != old.target.kind;
        let successors = stays.iter().enumerate().filter(|(index, (new, stay))| {
            !taken.contains(index)
                && stay.until.is_none_or(|end| end > left_at)
                && if is_other_kind(new) { stay.from >= left_at } else { stay.from > since }
        });
        let nearest =
            successors.min_by_key(|(_, (new, stay))| (stay.from.duration_since(left_at).abs(), is_other_kind(new)));
        let Some((index, (new, stay))) = nearest else { continue };
        taken.insert(index);
        let (from, to, at) = (old.target.target_id, new.target.target_id, left_at.max(stay.from));
        if from != to {
            moves.push(Move { from, to, left_at, at, step: step(old, left_at, new, at, stay.until) });
        }
    }
    moves
}

fn step(
    old: &Tracked,
    left_at: Timestamp,
    new: &Tracked,
    at: Timestamp,
    until: Option<Timestamp>,
) -> Option<Transition> {
    let from = old.history().into_iter().rfind(|reading| reading.at < left_at)?;
    let history = new.history();
    let (earlier, later) = history.split_at(history.partition_point(|reading| reading.at < at));
    let next = later.first().filter(|reading| until.is_none_or(|end| reading.at < end));
    // A package gives the version that was already out, and a remote whatever it says next.
    let to = if new.target.kind == Kind::Remote { next } else { earlier.last().or(next) }?;
    Some(Transition::between(new.target.kind, from, *to))
}
