//! Opening a snapshot.

mod lookup;
mod part;
mod signed;

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use datafusion::prelude::SessionContext;
pub(crate) use part::PartFile;
pub(crate) use signed::Signed;

use tooltrail_definitions::Id;

use crate::{Error, Link, Location, MANIFEST, Manifest, Result, index::Entry, manifest::date_of, storage::Storage};

/// Beside the dated folders of a bucket, the one folder that holds all their parts.
pub(crate) const POOL: &str = "parts";

/// One dated snapshot, wherever it is. Cloning it is cheap.
#[derive(Clone)]
pub struct Snapshot(pub(crate) Arc<Inner>);

pub(crate) struct Inner {
    pub(crate) folder: Storage,
    /// What the paths of parts are relative to: the folder, or the pool.
    pub(crate) parts: Storage,
    manifest: Manifest,
    id: Id<32>,
    /// One for each part, in the manifest's order.
    files: Vec<PartFile>,
    pub(crate) engine: OnceLock<SessionContext>,
}

impl Snapshot {
    /// Opens the dated snapshot at `location`, or the latest of those there. Nothing is verified.
    pub async fn open(location: &Location) -> Result<Self> {
        Self::open_in(Storage::new(location)?).await
    }

    pub(crate) async fn open_in(storage: Storage) -> Result<Self> {
        // A public bucket answers 403 for what is not there, so the likelier file is asked for first.
        let location = storage.location();
        let dated_first = location.as_folder().is_some() || location.last_segment().and_then(date_of).is_some();
        if dated_first && let Some(manifest) = storage.read(MANIFEST).await? {
            return Self::with_manifest(storage, &manifest).await;
        }
        let latest = Entry::latest(&storage).await;
        if let Ok(Some(latest)) = latest {
            return Self::open_linked(&storage, &latest.link()).await;
        }
        match storage.read(MANIFEST).await {
            Ok(Some(manifest)) => Self::with_manifest(storage, &manifest).await,
            other => Err(latest.err().or(other.err()).unwrap_or_else(|| Error::Absent(location.to_string()))),
        }
    }

    /// Opens one of the snapshots under `root`.
    pub(crate) async fn open_linked(root: &Storage, link: &Link) -> Result<Self> {
        let folder = root.child(&link.name);
        let manifest = folder.read(MANIFEST).await?.ok_or_else(|| folder.missing(MANIFEST))?;
        let snapshot = Self::with_manifest(folder, &manifest).await?;
        if snapshot.id() != link.sha256 {
            return Err(Error::damaged(snapshot.location().join(MANIFEST), "is not the one that the index names"));
        }
        Ok(snapshot)
    }

    async fn with_manifest(folder: Storage, bytes: &Bytes) -> Result<Self> {
        let manifest = Manifest::parse(bytes, folder.location().join(MANIFEST))?;
        let pool = folder.parent().child(POOL);
        let pooled = match (folder.location(), pool.location()) {
            (Location::Folder(folder), Location::Folder(pool)) => {
                pool.is_dir() && manifest.tables.keys().all(|table| !folder.join(table).exists())
            }
            _ => {
                let smallest = manifest.all_parts().min_by_key(|part| part.bytes).expect("every table has a part");
                folder.range(&smallest.path, 0..1, smallest.bytes).await.is_err()
                    && pool.range(&smallest.path, 0..1, smallest.bytes).await.is_ok()
            }
        };
        let parts = if pooled { pool } else { folder.clone() };
        Ok(Self::new(folder, parts, manifest, Id::of(bytes)))
    }

    pub(crate) fn new(folder: Storage, parts: Storage, manifest: Manifest, id: Id<32>) -> Self {
        let files = manifest.all_parts().map(|part| PartFile::new(parts.clone(), part.clone())).collect();
        Self(Arc::new(Inner { folder, parts, manifest, id, files, engine: OnceLock::new() }))
    }

    /// Where its dated folder is.
    pub fn location(&self) -> &Location {
        self.0.folder.location()
    }

    /// What the paths of its parts are relative to: its own folder, or the pool beside it.
    pub fn parts_location(&self) -> &Location {
        self.0.parts.location()
    }

    /// What it says of itself.
    pub fn manifest(&self) -> &Manifest {
        &self.0.manifest
    }

    /// The SHA-256 of its manifest, which covers every table.
    pub fn id(&self) -> Id<32> {
        self.0.id
    }

    pub(crate) fn entry(&self) -> Entry {
        Entry::new(self.manifest(), self.id())
    }

    /// One of its small files, such as `README.md`, if it has it.
    pub async fn document(&self, path: &str) -> Result<Option<Bytes>> {
        self.0.folder.read(path).await
    }

    pub(crate) fn all_files(&self) -> &[PartFile] {
        &self.0.files
    }

    pub(crate) fn files(&self, table: &str) -> impl Iterator<Item = &PartFile> {
        self.0.files.iter().filter(move |file| file.part().path.split('/').next() == Some(table))
    }
}
