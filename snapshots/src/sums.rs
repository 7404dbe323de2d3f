//! `SHA256SUMS`, as `sha256sum` writes and reads it.

use std::{
    collections::BTreeMap,
    fmt,
    fs::File,
    io::{self, BufReader, Write},
    path::Path,
};

use sha2::{Digest, Sha256};
use tooltrail_definitions::Id;

pub(crate) const SUMS: &str = "SHA256SUMS";
pub(crate) const SIGNATURE: &str = "SHA256SUMS.minisig";

/// Far more than the parts of a century.
const MOST_FILES: usize = 100_000;

/// The hash of every file of a snapshot, by path.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Sums(pub(crate) BTreeMap<String, Id<32>>);

/// What is signed along with the sums, so that an old snapshot cannot pass for a new one.
pub(crate) fn trusted_comment(name: &str) -> String {
    format!("tooltrail snapshot {name}")
}

/// Whether a path stays in its folder, and means the same in a file system, a URL and a bucket.
pub(crate) fn is_plain_path(path: &str) -> bool {
    let is_plain = |name: &str| {
        name.starts_with(|first: char| first.is_ascii_alphanumeric())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
    };
    path.len() <= 200 && path.split('/').all(is_plain)
}

impl Sums {
    /// Fails with what is wrong with the file.
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, String> {
        let mut sums = BTreeMap::new();
        for (index, line) in String::from_utf8_lossy(bytes).lines().enumerate() {
            let entry = line.split_once(' ').and_then(|(hash, path)| Some((hash.parse().ok()?, path.get(1..)?)));
            match entry {
                _ if index >= MOST_FILES => return Err(format!("lists more than {MOST_FILES} files")),
                Some((hash, path)) if is_plain_path(path) && ![SUMS, SIGNATURE].contains(&path) => {
                    if sums.insert(path.to_owned(), hash).is_some() {
                        return Err(format!("lists {path} twice"));
                    }
                }
                _ => return Err(format!("has no hash and path of a file in the snapshot on line {}", index + 1)),
            }
        }
        Ok(Self(sums))
    }
}

impl fmt::Display for Sums {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(path, hash)| writeln!(formatter, "{hash}  {path}"))
    }
}

/// Hashes and counts what is written through it.
pub(crate) struct Hashing<W> {
    inner: W,
    pub(crate) bytes: u64,
    hasher: Sha256,
}

impl<W> Hashing<W> {
    pub(crate) fn new(inner: W) -> Self {
        Self { inner, bytes: 0, hasher: Sha256::new() }
    }

    pub(crate) fn hash(&self) -> Id<32> {
        Id(self.hasher.clone().finalize().into())
    }
}

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.inner.write(bytes)?;
        self.hasher.update(&bytes[..written]);
        self.bytes += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

pub(crate) fn hash_of_file(path: &Path) -> io::Result<Id<32>> {
    let mut hashing = Hashing::new(io::sink());
    io::copy(&mut BufReader::with_capacity(1 << 18, File::open(path)?), &mut hashing)?;
    Ok(hashing.hash())
}

#[cfg(test)]
mod tests {
    use std::path::Component;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn what_is_written_is_read(paths in prop::collection::btree_set("[a-z][a-z._-]{0,5}(/[a-z0-9]{1,5}){0,2}", 0..8)) {
            let sums = Sums(paths.into_iter().map(|path| (path.clone(), Id::of(path))).collect());
            prop_assert_eq!(Sums::parse(sums.to_string().as_bytes()), Ok(sums));
        }

        #[test]
        fn no_path_that_is_read_leaves_its_folder(path in r"(a|\.\.|\.|/|\\|%2e|:|é| ){0,6}") {
            for path in Sums::parse(format!("{}  {path}", Id::<32>::of("")).as_bytes()).unwrap_or_default().0.keys() {
                prop_assert!(Path::new(path).components().all(|part| matches!(part, Component::Normal(_))));
                prop_assert!(!path.is_empty() && !path.contains(['\\', '%', ':']));
            }
        }
    }
}
