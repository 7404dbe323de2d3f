//! Lines up the items of two lists, so that an insertion does not shift the rest.

use std::{cmp::Reverse, collections::HashMap};

use itertools::{EitherOrBoth, Itertools};

use crate::json::Value;

/// Beyond this many candidate pairs, items are not compared for likeness.
const MOST_CANDIDATES: usize = 1024;

pub(super) struct Pairing {
    /// The indexes of items that went, came or were edited.
    pub pairs: Vec<EitherOrBoth<usize>>,
    /// Whether the items on both sides are in another order.
    pub reordered: bool,
}

/// Equal items pair off first. If items are `editable`, the most alike of the rest pair off next, and then the last
/// in their order if both sides have as many.
pub(super) fn line_up(old: &[Value<'_>], new: &[Value<'_>], editable: bool) -> Pairing {
    let head = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(old, new)| old == new).count();

    let mut waiting = HashMap::<_, Vec<usize>>::new();
    (head..old.len() - tail).rev().for_each(|index| waiting.entry(&old[index]).or_default().push(index));
    let (mut equal, mut came) = (Vec::new(), Vec::new());
    for (index, item) in new.iter().enumerate().take(new.len() - tail).skip(head) {
        match waiting.get_mut(item).and_then(Vec::pop) {
            Some(before) => equal.push((before, index)),
            None => came.push(index),
        }
    }
    let mut went: Vec<_> = waiting.into_values().flatten().sorted().collect();

    let mut edited = Vec::new();
    if editable && went.len().saturating_mul(came.len()) <= MOST_CANDIDATES {
        let candidates = went.iter().copied().cartesian_product(came.iter().copied());
        let scored = candidates.map(|(before, after)| (Reverse(likeness(&old[before], &new[after])), before, after));
        for (_, before, after) in scored.filter(|(score, ..)| score.0 > 0).sorted() {
            if went.contains(&before) && came.contains(&after) {
                went.retain(|index| *index != before);
                came.retain(|index| *index != after);
                edited.push((before, after));
            }
        }
    }
    let reordered = !equal.iter().chain(&edited).sorted().map(|(_, after)| after).is_sorted();
    if editable && went.len() == came.len() {
        edited.extend(went.drain(..).zip(came.drain(..)));
    }

    let edited = edited.into_iter().sorted().map(|(before, after)| EitherOrBoth::Both(before, after));
    let (went, came) = (went.into_iter().map(EitherOrBoth::Left), came.into_iter().map(EitherOrBoth::Right));
    Pairing { pairs: went.chain(edited).chain(came).collect(), reordered }
}

/// How many members two objects have in common, looking one level into members that differ.
fn likeness(old: &Value<'_>, new: &Value<'_>) -> usize {
    let inner = |(old, new)| shared_members(old, new).filter(|(old, new)| old == new).count();
    shared_members(old, new).map(|(old, new)| if old == new { 1 } else { inner((old, new)) }).sum()
}

fn shared_members<'v, 'a>(
    old: &'v Value<'a>,
    new: &'v Value<'a>,
) -> impl Iterator<Item = (&'v Value<'a>, &'v Value<'a>)> {
    let [old, new] = [old, new].map(|value| if let Value::Object(members) = value { members.as_slice() } else { &[] });
    let merged = old.iter().merge_join_by(new, |old, new| old.0.cmp(&new.0));
    merged.filter_map(EitherOrBoth::both).map(|(old, new)| (&old.1, &new.1))
}
