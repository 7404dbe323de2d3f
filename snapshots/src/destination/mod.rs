//! Putting snapshots somewhere else. A reader there sees a snapshot whole or not at all.

mod bucket;
mod folder;

use std::{fmt, fs, num::NonZeroUsize, path::PathBuf, sync::Arc};

use object_store::{ObjectStore, local::LocalFileSystem, prefix::PrefixStore};
use serde::Serialize;

use self::bucket::Pool;
use crate::{
    Edition, Error, Location, Part, PublicKey, Result, Shelf, Snapshot,
    error::OnFile,
    index::{Entry, dated_names},
    is_in_snapshot,
    read::POOL,
    storage::{Storage, bucket::key},
};

/// A folder or a bucket that holds one publisher's snapshots, of one edition.
///
/// In a folder each dated snapshot is whole, and shares its parts with the others by hard link. In a bucket the dated
/// folders have everything but the parts, which are in one pool.
#[derive(Debug, Clone)]
pub struct Destination {
    root: Storage,
    kind: Kind,
}

#[derive(Debug, Clone)]
enum Kind {
    Folder(PathBuf),
    Bucket(Pool),
}

/// What copying a snapshot took.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Copied {
    /// Parts that were not there yet.
    pub new_parts: usize,
    /// Their size.
    pub new_bytes: u64,
    /// Parts that were.
    pub reused_parts: usize,
}

impl Copied {
    /// The count for a snapshot of which these parts are new.
    pub(crate) fn of<'a>(snapshot: &Snapshot, new: impl IntoIterator<Item = &'a Part>) -> Self {
        let (new_parts, new_bytes) =
            new.into_iter().fold((0, 0), |(parts, bytes), part| (parts + 1, bytes + part.bytes));
        Self { new_parts, new_bytes, reused_parts: snapshot.manifest().all_parts().count() - new_parts }
    }
}

impl fmt::Display for Copied {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { new_parts, new_bytes, reused_parts } = self;
        write!(formatter, "new parts: {new_parts} ({:.1} MB); reused: {reused_parts}", *new_bytes as f64 / 1e6)
    }
}

impl Destination {
    /// Checks that `location` is of a kind that can be written to. Nothing is read or made yet.
    pub fn new(location: &Location) -> Result<Self> {
        let root = Storage::new(location)?;
        let kind = match (location, root.bucket()) {
            (Location::Folder(folder), _) if is_in_snapshot(folder) => {
                return Err(Error::Refused(format!("{location} is in a snapshot, and a snapshot is never altered")));
            }
            (Location::Folder(folder), _) => Kind::Folder(folder.clone()),
            (Location::Bucket(url), Some(bucket)) if !bucket.anonymous => Kind::Bucket(Pool {
                root: root.clone(),
                store: Arc::new(PrefixStore::new(bucket.store.clone(), key(url))),
            }),
            (Location::Bucket(_), _) => {
                let how = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and outside AWS also AWS_ENDPOINT_URL";
                return Err(Error::Location(format!("there are no credentials to write to {location}; {how}")));
            }
            (Location::Web(_), _) => {
                let how = "give the folder that it serves, or an s3:// address";
                return Err(Error::Location(format!("{location} is a web address, which can only be read; {how}")));
            }
        };
        Ok(Self { root, kind })
    }

    /// Where it is.
    pub fn location(&self) -> &Location {
        self.root.location()
    }

    /// Its files, for what is published beside the snapshots. A folder is made if it is not there.
    pub fn store(&self) -> Result<Arc<dyn ObjectStore>> {
        match &self.kind {
            Kind::Bucket(pool) => Ok(pool.store.clone()),
            Kind::Folder(folder) => {
                fs::create_dir_all(folder).writing(folder)?;
                Ok(Arc::new(LocalFileSystem::new_with_prefix(folder).writing(folder)?))
            }
        }
    }

    /// The folder, relative to its root, that the paths of a snapshot's parts start from.
    pub fn parts_folder<'a>(&self, snapshot: &'a Snapshot) -> &'a str {
        if matches!(self.kind, Kind::Bucket(_)) { POOL } else { &snapshot.manifest().name }
    }

    /// Its newest snapshot, if it has one. One of another key or edition is an error.
    pub async fn latest(&self, key: &PublicKey, edition: Edition) -> Result<Option<Snapshot>> {
        let Some(latest) = Entry::latest(&self.root).await? else { return Ok(None) };
        let latest = Snapshot::open_linked(&self.root, &latest.link()).await?;
        latest.signed(Some(key)).await?;
        match latest.manifest().edition {
            found if found == edition => Ok(Some(latest)),
            found => Err(Error::Refused(format!(
                "{} holds the {found} edition, and this is the {edition} edition; each needs a place of its own",
                self.location()
            ))),
        }
    }

    /// The names that are in use, if only by an upload that broke off.
    pub async fn taken_names(&self) -> Result<Vec<String>> {
        match &self.kind {
            Kind::Folder(folder) => dated_names(folder),
            Kind::Bucket(pool) => pool.dated_names().await,
        }
    }

    /// Copies a snapshot here, checking its signature and every file that is copied. Doing so again copies nothing.
    pub async fn receive(&self, snapshot: &Snapshot) -> Result<Copied> {
        let signed = snapshot.signed(None).await?;
        let latest = self.latest(&snapshot.key()?, snapshot.manifest().edition).await?;
        match &self.kind {
            Kind::Folder(folder) => folder::receive(Shelf::lock(folder)?, snapshot, signed, latest).await,
            Kind::Bucket(_) if latest.is_some_and(|latest| latest.id() == snapshot.id()) => {
                Ok(Copied::of(snapshot, []))
            }
            Kind::Bucket(pool) => pool.receive(snapshot, signed).await,
        }
    }

    /// Deletes all but the newest `keep` snapshots, with the parts that only they had, and gives their names.
    pub async fn prune(&self, keep: NonZeroUsize) -> Result<Vec<String>> {
        match &self.kind {
            Kind::Folder(folder) => Shelf::lock(folder)?.prune(keep),
            Kind::Bucket(pool) => pool.prune(keep).await,
        }
    }
}

fn name_in_use(at: &Location) -> Error {
    Error::Refused(format!("{at} is already another snapshot, and a snapshot is never replaced"))
}
