//! Which files the site has, and what each was made from.

use std::collections::HashSet;

use itertools::{EitherOrBoth, Itertools};

/// Another layout would get another number. A ledger that cannot be read only costs a full build.
const HEADER: &[u8; 16] = b"tooltrail site 1";

/// The inputs of a file that may be missing, or may be from any build.
const UNKNOWN: u64 = 0;

/// The keys of a file's path and of its inputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp {
    pub path: u64,
    pub inputs: u64,
}

/// A stamp for each file, in order.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Ledger(Vec<Stamp>);

/// What it takes to get from the files in a ledger to those that are wanted.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Work {
    /// The place of each file to write among those wanted, in order, and whether there may be an earlier version.
    pub stale: Vec<(usize, bool)>,
    /// The keys of the paths to delete.
    pub unwanted: HashSet<u64>,
}

impl Ledger {
    /// `None` if the bytes are not a ledger of this layout.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let (numbers, []) = bytes.strip_prefix(HEADER)?.as_chunks() else { return None };
        let stamps = numbers.iter().map(|number| u64::from_le_bytes(*number)).tuples();
        let stamps: Vec<_> = stamps.map(|(path, inputs)| Stamp { path, inputs }).collect();
        stamps.is_sorted_by(|one, next| one.path < next.path).then_some(Self(stamps))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let numbers: Vec<_> = self.0.iter().map(|stamp| [stamp.path, stamp.inputs].map(u64::to_le_bytes)).collect();
        [HEADER, numbers.as_flattened().as_flattened()].concat()
    }

    /// Trusts no file to be as it was written.
    pub fn distrust(&mut self) {
        self.0.iter_mut().for_each(|stamp| stamp.inputs = UNKNOWN);
    }

    /// Finds the work, and vouches no longer for any file that the work will touch. If the ledger is saved before
    /// the work begins, it stays true wherever the work is cut off.
    pub fn begin(&mut self, wanted: &[Stamp]) -> Work {
        let mut work = Work::default();
        let wanted = wanted.iter().copied().zip(0..).sorted_unstable();
        let pairs = self.0.iter().merge_join_by(wanted, |had, (wanted, _)| had.path.cmp(&wanted.path));
        let stamps = pairs.map(|pair| match pair {
            EitherOrBoth::Both(had, (wanted, _)) if *had == wanted => wanted,
            EitherOrBoth::Both(_, (wanted, place)) | EitherOrBoth::Right((wanted, place)) => {
                work.stale.push((place, pair.is_both()));
                Stamp { inputs: UNKNOWN, ..wanted }
            }
            EitherOrBoth::Left(had) => {
                work.unwanted.insert(had.path);
                Stamp { inputs: UNKNOWN, ..*had }
            }
        });
        self.0 = stamps.collect();
        work.stale.sort_unstable();
        work
    }

    /// Notes that a file of the work has been written.
    pub fn written(&mut self, stamp: Stamp) {
        if let Ok(place) = self.0.binary_search_by_key(&stamp.path, |had| had.path) {
            self.0[place] = stamp;
        }
    }

    pub fn deleted(&mut self, paths: &HashSet<u64>) {
        self.0.retain(|stamp| !paths.contains(&stamp.path));
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::{collection, prelude::*, test_runner::RngSeed};

    use super::*;

    fn stamps() -> impl Strategy<Value = Vec<Stamp>> {
        let files = collection::btree_map(0..12u64, 1..3u64, 0..12);
        files
            .prop_map(|files| Vec::from_iter(files.into_iter().map(|(path, inputs)| Stamp { path, inputs })))
            .prop_shuffle()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_build_repairs_any_that_were_cut_off(cut_off in collection::vec((stamps(), 0..12usize), 0..4), last in stamps()) {
            let (mut saved, mut files) = (Ledger::default().to_bytes(), BTreeMap::new());
            for (wanted, writes) in cut_off {
                let mut ledger = Ledger::parse(&saved).unwrap();
                let work = ledger.begin(&wanted);
                for (place, _) in work.stale.into_iter().take(writes) {
                    saved = ledger.to_bytes();
                    files.insert(wanted[place].path, wanted[place].inputs);
                    ledger.written(wanted[place]);
                }
            }
            let work = Ledger::parse(&saved).unwrap().begin(&last);
            files.extend(work.stale.iter().map(|(place, _)| (last[*place].path, last[*place].inputs)));
            files.retain(|path, _| !work.unwanted.contains(path));
            prop_assert_eq!(files, last.iter().map(|stamp| (stamp.path, stamp.inputs)).collect());
        }

        #[test]
        fn any_bytes_are_refused_or_in_order(bytes in collection::vec(0..2u8, 0..70)) {
            prop_assert_eq!(Ledger::parse(&bytes), None);
            let ledger = Ledger::parse(&[&HEADER[..], &bytes].concat());
            prop_assert!(ledger.is_none_or(|ledger| ledger.0.is_sorted() && ledger.0.len() == bytes.len() / 16));
        }
    }
}
