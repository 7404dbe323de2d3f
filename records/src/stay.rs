//! When a registry name pointed to a target, and when it moved to another.

use std::collections::HashSet;

use itertools::Itertools;
use jiff::Timestamp;

use crate::{Kind, Listing, Target, TargetId};

/// An unbroken time for which a name pointed to a target, whatever its version and status.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stay {
    /// The target.
    pub target_id: TargetId,
    /// Its kind.
    pub kind: Kind,
    /// When the registry was first seen to say so.
    pub from: Timestamp,
    /// When it was first seen not to.
    pub until: Option<Timestamp>,
}

/// A name left one target for another.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Move {
    /// The target that it left.
    pub from: TargetId,
    /// When it left.
    pub left_at: Timestamp,
    /// Where it went.
    pub to: Stay,
}

impl Move {
    /// When it had both left and arrived.
    pub fn at(&self) -> Timestamp {
        self.left_at.max(self.to.from)
    }
}

/// The stays in one name's listings of `target`, oldest first.
pub fn stays<'a>(target: &Target, listings: impl IntoIterator<Item = &'a Listing>) -> Vec<Stay> {
    let periods = listings.into_iter().map(|listing| (listing.listed_from, listing.listed_until));
    let joined = periods.sorted_by_key(|(from, _)| *from).coalesce(|first, second| match first {
        (_, Some(end)) if end < second.0 => Err((first, second)),
        (from, until) => Ok((from, until.zip(second.1).map(|(first, second)| first.max(second)))),
    });
    joined.map(|(from, until)| Stay { target_id: target.target_id, kind: target.kind, from, until }).collect()
}

/// Pairs each of a name's stays that ended with the nearest in time that began later and outlasted it.
///
/// So a move may overlap or leave a gap, but dropping one of two addresses that came together is no move.
pub fn moves(stays: &[Stay]) -> Vec<Move> {
    let ended = stays.iter().filter_map(|stay| Some((stay.until?, stay)));
    let (mut moves, mut taken) = (Vec::new(), HashSet::new());
    for (left_at, old) in ended.sorted_by_key(|(left_at, old)| (*left_at, old.target_id)) {
        let successors = stays.iter().enumerate().filter(|(index, new)| {
            !taken.contains(index)
                && new.until.is_none_or(|end| end > left_at)
                && if new.kind == old.kind { new.from > old.from } else { new.from >= left_at }
        });
        let distance = |new: &Stay| (new.from.duration_since(left_at).abs(), new.kind != old.kind, new.target_id);
        let Some((index, new)) = successors.min_by_key(|(_, new)| distance(new)) else { continue };
        taken.insert(index);
        if old.target_id != new.target_id {
            moves.push(Move { from: old.target_id, left_at, to: *new });
        }
    }
    moves
}
