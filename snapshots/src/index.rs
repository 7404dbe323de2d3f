//! The two files that change: `index.json` lists the snapshots at a location, and `latest.json` names the newest.

use std::{collections::BTreeSet, fs, io, num::NonZeroUsize, path::Path};

use jiff::Timestamp;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tooltrail_definitions::Id;

use crate::{
    Error, Link, MANIFEST, Manifest, Result,
    error::OnFile,
    manifest::{date_of, to_json},
    storage::{Storage, read_document},
};

pub(crate) const INDEX: &str = "index.json";
pub(crate) const LATEST: &str = "latest.json";

/// One snapshot in the index. Nothing here is signed: it only says where to look.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) name: String,
    /// Of its manifest.
    pub(crate) sha256: Id<32>,
    pub(crate) created_at: Timestamp,
    pub(crate) bytes: u64,
}

impl Entry {
    pub(crate) fn new(manifest: &Manifest, sha256: Id<32>) -> Self {
        Self { name: manifest.name.clone(), sha256, created_at: manifest.created_at, bytes: manifest.bytes() }
    }

    pub(crate) fn link(&self) -> Link {
        Link { name: self.name.clone(), sha256: self.sha256 }
    }

    /// The newest snapshot at a location that holds several.
    pub(crate) async fn latest(root: &Storage) -> Result<Option<Self>> {
        if let Some(folder) = root.location().as_folder() {
            return Ok(Index::of_folder(folder)?.snapshots.pop());
        }
        match fetch::<Self>(root, LATEST).await? {
            Some(entry) if date_of(&entry.name).is_none() => Err(misnamed(root, LATEST)),
            entry => Ok(entry),
        }
    }
}

/// The snapshots at one location, oldest first.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Index {
    pub(crate) snapshots: Vec<Entry>,
}

impl Index {
    /// What is really in a folder: a kill may have kept a snapshot out of the index, and anyone may delete one.
    pub(crate) fn of_folder(folder: &Path) -> Result<Self> {
        let written = read_document(folder, INDEX).ok().flatten().map(|bytes| serde_json::from_slice(&bytes));
        let is_foreign = matches!(written, Some(Err(_)));
        let mut index: Self = written.and_then(Result::ok).unwrap_or_default();
        let mut unlisted = BTreeSet::from_iter(dated_names(folder)?);
        index.snapshots.retain(|entry| unlisted.remove(&entry.name));
        for name in unlisted {
            let entry = |bytes: Vec<u8>| {
                let manifest = Manifest::parse(&bytes, folder.join(&name).join(MANIFEST).display())?;
                Ok(Entry { name: name.clone(), ..Entry::new(&manifest, Id::of(bytes)) })
            };
            match read_document(&folder.join(&name), MANIFEST).and_then(|bytes| bytes.map(entry).transpose()) {
                Ok(entry) => entry.into_iter().for_each(|entry| index.add(entry)),
                Err(newer @ Error::Newer(_)) => return Err(newer),
                Err(error) => tracing::warn!("{error}"),
            }
        }
        // Beside snapshots, an index that cannot be read is a damaged one of ours, and is made again.
        if is_foreign && index.snapshots.is_empty() {
            return Err(Error::damaged(folder.join(INDEX).display(), "is not tooltrail's; choose another folder"));
        }
        Ok(index)
    }

    pub(crate) async fn fetch(root: &Storage) -> Result<Self> {
        let index = fetch::<Self>(root, INDEX).await?.unwrap_or_default();
        let well_named = index.snapshots.iter().all(|entry| date_of(&entry.name).is_some());
        if well_named { Ok(index) } else { Err(misnamed(root, INDEX)) }
    }

    pub(crate) fn add(&mut self, entry: Entry) {
        self.snapshots.retain(|other| other.name != entry.name);
        let place = self.snapshots.partition_point(|other| other.created_at <= entry.created_at);
        self.snapshots.insert(place, entry);
    }

    /// Drops all but the newest `keep`, and gives their names.
    pub(crate) fn prune(&mut self, keep: NonZeroUsize) -> Vec<String> {
        self.snapshots.drain(..self.snapshots.len().saturating_sub(keep.get())).map(|entry| entry.name).collect()
    }

    /// The files to write, in order.
    pub(crate) fn files(&self) -> impl Iterator<Item = (&'static str, String)> {
        [(INDEX, to_json(self))].into_iter().chain(self.snapshots.last().map(|latest| (LATEST, to_json(latest))))
    }
}

/// Everything in a folder that is named like a snapshot.
pub(crate) fn dated_names(folder: &Path) -> Result<Vec<String>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Vec::new(),
        entries => entries.and_then(Iterator::collect).reading(folder)?,
    };
    let names = entries.into_iter().filter_map(|entry| entry.file_name().into_string().ok());
    Ok(names.filter(|name| date_of(name).is_some()).collect())
}

async fn fetch<T: DeserializeOwned>(root: &Storage, file: &str) -> Result<Option<T>> {
    let invalid = |error| Error::damaged(root.location().join(file), format!("is not tooltrail's: {error}"));
    root.read(file).await?.map(|bytes| serde_json::from_slice(&bytes).map_err(invalid)).transpose()
}

fn misnamed(root: &Storage, file: &str) -> Error {
    Error::damaged(root.location().join(file), "names something other than a dated snapshot")
}
