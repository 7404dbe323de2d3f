//! Which files the site has, and what each was made from.

use std::{collections::HashSet, hash::Hash};

use itertools::{EitherOrBoth, Itertools};
use rayon::prelude::*;

use crate::key::key_of;

/// Another layout would get another number. A ledger that cannot be read only costs a full build.
const HEADER: &[u8; 16] = b"tooltrail site 1";

/// The inputs of a file that may be missing, or may be from any build.
const UNKNOWN: u64 = 0;

/// The keys of a file's path, folder and inputs. To delete it, its folder is searched for its path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    path: u64,
    folder: u64,
    inputs: u64,
}

impl Stamp {
    pub fn new(path: &str, inputs: impl Hash) -> Self {
        let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
        Self { path: key_of(path), folder: key_of(folder), inputs: key_of(&inputs) }
    }
}

/// A stamp for each file, in order of `path`.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Ledger(Vec<Stamp>);

/// What it takes to get from the files in a ledger to those that are wanted.
#[derive(Default)]
pub struct Work {
    /// In the order in which they are wanted.
    pub stale: Vec<Stale>,
    pub unwanted: Unwanted,
}

/// A file to write.
pub struct Stale {
    /// Its place among those that are wanted.
    pub place: usize,
    /// Whether there may be an earlier version of it.
    pub existed: bool,
}

/// The files to delete.
#[derive(Default)]
pub struct Unwanted {
    paths: HashSet<u64>,
    folders: HashSet<u64>,
}

impl Unwanted {
    pub fn has(&self, path: &str) -> bool {
        self.paths.contains(&key_of(path))
    }

    pub fn is_in(&self, folder: &str) -> bool {
        self.folders.contains(&key_of(folder))
    }
}

impl Ledger {
    /// `None` if the bytes are not a ledger of this layout.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let (numbers, []) = bytes.strip_prefix(HEADER)?.as_chunks() else { return None };
        let (stamps, []) = numbers.as_chunks() else { return None };
        let stamps = stamps.iter().map(|numbers| numbers.map(u64::from_le_bytes));
        let stamps: Vec<_> = stamps.map(|[path, folder, inputs]| Stamp { path, folder, inputs }).collect();
        stamps.is_sorted_by_key(|stamp| stamp.path).then_some(Self(stamps))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(HEADER.len() + size_of_val(self.0.as_slice()));
        bytes.extend(HEADER);
        for Stamp { path, folder, inputs } in &self.0 {
            bytes.extend([path, folder, inputs].map(|number| number.to_le_bytes()).as_flattened());
        }
        bytes
    }

    /// Trusts no file to be as it was written.
    pub fn distrust(&mut self) {
        self.0.iter_mut().for_each(|stamp| stamp.inputs = UNKNOWN);
    }

    /// Finds the work, and vouches no longer for any file that the work will touch. If the ledger is saved before
    /// the work begins, it stays true wherever the work is cut off.
    pub fn begin(&mut self, wanted: &[Stamp]) -> Work {
        let (mut work, mut wanted) = (Work::default(), wanted.iter().copied().zip(0..).collect_vec());
        wanted.par_sort_unstable_by_key(|(stamp, _)| stamp.path);
        let pairs = self.0.iter().merge_join_by(wanted, |had, (wanted, _)| had.path.cmp(&wanted.path));
        let stamps = pairs.map(|pair| match pair {
            EitherOrBoth::Both(had, (wanted, _)) if *had == wanted => wanted,
            EitherOrBoth::Both(_, (wanted, place)) | EitherOrBoth::Right((wanted, place)) => {
                work.stale.push(Stale { place, existed: pair.is_both() });
                Stamp { inputs: UNKNOWN, ..wanted }
            }
            EitherOrBoth::Left(had) => {
                work.unwanted.paths.insert(had.path);
                work.unwanted.folders.insert(had.folder);
                Stamp { inputs: UNKNOWN, ..*had }
            }
        });
        self.0 = stamps.collect();
        work.stale.sort_unstable_by_key(|stale| stale.place);
        work
    }

    /// Notes that a file of the work has been written.
    pub fn written(&mut self, stamp: Stamp) {
        if let Ok(place) = self.0.binary_search_by_key(&stamp.path, |had| had.path) {
            self.0[place] = stamp;
        }
    }

    pub fn deleted(&mut self, unwanted: &Unwanted) {
        self.0.retain(|stamp| !unwanted.paths.contains(&stamp.path));
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::{collection, prelude::*, test_runner::RngSeed};

    use super::*;

    /// Each file's path and content.
    type Site = Vec<(String, u8)>;

    fn site() -> impl Strategy<Value = Site> {
        collection::btree_map("[ab]/[a-e]", 0..2u8, 0..8).prop_map(Vec::from_iter).prop_shuffle()
    }

    fn stamps(site: &Site) -> Vec<Stamp> {
        site.iter().map(|(path, content)| Stamp::new(path, content)).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_build_repairs_any_that_were_cut_off(cut_off in collection::vec((site(), 0..8usize), 0..4), last in site()) {
            let (mut saved, mut files) = (Ledger::default().to_bytes(), BTreeMap::new());
            for (site, writes) in cut_off {
                let (mut ledger, wanted) = (Ledger::parse(&saved).unwrap(), stamps(&site));
                for Stale { place, .. } in ledger.begin(&wanted).stale.into_iter().take(writes) {
                    saved = ledger.to_bytes();
                    files.extend([site[place].clone()]);
                    ledger.written(wanted[place]);
                }
            }
            let Work { stale, unwanted } = Ledger::parse(&saved).unwrap().begin(&stamps(&last));
            files.extend(stale.iter().map(|stale| last[stale.place].clone()));
            files.retain(|path, _| !(unwanted.is_in(&path[..1]) && unwanted.has(path)));
            prop_assert_eq!(files, BTreeMap::from_iter(last));
        }

        #[test]
        fn any_bytes_are_refused_or_read_whole(bytes in collection::vec(0..2u8, 0..80)) {
            prop_assert_eq!(Ledger::parse(&bytes), None);
            let bytes = [&HEADER[..], &bytes].concat();
            prop_assert!(Ledger::parse(&bytes).is_none_or(|ledger| ledger.to_bytes() == bytes));
        }
    }
}
