//! A folder of snapshots. One appears whole, by a rename, or not at all.

use std::{
    env,
    fs::{self, File, TryLockError},
    io::{self, Write},
    num::NonZeroUsize,
    os::unix::fs::MetadataExt,
    path::{Component, Path, PathBuf},
};

use rayon::prelude::*;

use crate::{
    Error, Link, Location, MANIFEST, Part, Result, Snapshot,
    error::OnFile,
    index::{Entry, Index, dated_names},
    storage::Storage,
    sums::{SIGNATURE, hash_of_file},
};

/// Where a snapshot is put together or taken apart. Whatever a kill leaves there is cleared by the next writer.
const WORKBENCH: &str = ".unfinished";

/// A folder of snapshots that no other process is writing to.
pub struct Shelf {
    folder: PathBuf,
    pub(crate) index: Index,
    lock: File,
}

impl Shelf {
    /// Makes the folder if need be, and waits until no other process is writing to it.
    pub fn lock(folder: &Path) -> Result<Self> {
        let lock = fs::create_dir_all(folder).and_then(|()| File::open(folder)).writing(folder)?;
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            tracing::info!("waiting for another process that is writing to {}", folder.display());
            lock.lock().writing(folder)?;
        }
        Ok(Self { folder: folder.to_owned(), index: Index::of_folder(folder)?, lock })
    }

    pub(crate) fn location(&self) -> Location {
        self.folder.clone().into()
    }

    pub(crate) fn taken_names(&self) -> Result<Vec<String>> {
        dated_names(&self.folder)
    }

    /// The newest snapshot on it.
    pub async fn latest(&self) -> Result<Option<Snapshot>> {
        let Some(latest) = self.index.snapshots.last() else { return Ok(None) };
        self.open(&latest.link()).await.map(Some)
    }

    pub(crate) async fn open(&self, link: &Link) -> Result<Snapshot> {
        Snapshot::open_linked(&Storage::new(&self.location())?, link).await
    }

    /// An empty folder for the next snapshot.
    pub(crate) fn workbench(&self) -> Result<Workbench> {
        let folder = self.folder.join(WORKBENCH);
        match fs::remove_dir_all(&folder) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => fs::create_dir(&folder),
        }
        .writing(&folder)?;
        Ok(Workbench { folder })
    }

    /// Gives what is on the workbench its name, once it would survive a power cut, and then lists it.
    pub(crate) fn add(&mut self, workbench: Workbench, entry: Entry) -> Result<()> {
        sync(&workbench.folder).writing(&workbench.folder)?;
        let folder = self.folder.join(&entry.name);
        fs::rename(&workbench.folder, &folder).writing(&folder)?;
        self.index.add(entry);
        self.write_index()
    }

    /// Deletes all but the newest `keep` snapshots, and gives their names.
    pub(crate) fn prune(&mut self, keep: NonZeroUsize) -> Result<Vec<String>> {
        let names = self.index.prune(keep);
        self.write_index()?;
        for name in &names {
            let (workbench, folder) = (self.workbench()?, self.folder.join(name));
            fs::rename(&folder, workbench.folder.join(name)).writing(&folder)?;
        }
        Ok(names)
    }

    pub(crate) fn write_index(&self) -> Result<()> {
        let workbench = self.workbench()?;
        for (name, text) in self.index.files() {
            let (written, path) = (workbench.write(name, text.as_bytes())?, self.folder.join(name));
            written.sync_all().and_then(|()| fs::rename(workbench.folder.join(name), &path)).writing(&path)?;
        }
        self.lock.sync_all().writing(&self.folder)
    }
}

/// Where a path leads, with links followed as far as it exists.
pub fn real_path(path: &Path) -> PathBuf {
    let step = |mut real: PathBuf, component| {
        if component == Component::ParentDir {
            _ = real.pop()
        } else {
            real.push(component)
        }
        real.canonicalize().unwrap_or(real)
    };
    path.components().fold(env::current_dir().unwrap_or_default(), step)
}

/// Whether a path is a snapshot or leads into one.
pub fn is_in_snapshot(path: &Path) -> bool {
    real_path(path).ancestors().any(|above| [MANIFEST, SIGNATURE].iter().all(|file| above.join(file).exists()))
}

/// Flushes a folder and what is in it, but for files that an earlier snapshot has flushed.
fn sync(folder: &Path) -> io::Result<()> {
    fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?.par_iter().try_for_each(|entry| {
        match entry.metadata()? {
            inner if inner.is_dir() => sync(&entry.path()),
            file if file.nlink() == 1 => File::open(entry.path())?.sync_all(),
            _ => Ok(()),
        }
    })?;
    File::open(folder)?.sync_all()
}

/// A snapshot that is not whole yet. Dropping it deletes it.
pub(crate) struct Workbench {
    pub(crate) folder: PathBuf,
}

impl Workbench {
    /// Where a file goes, with its folder made.
    pub(crate) fn place(&self, path: &str) -> Result<PathBuf> {
        let path = self.folder.join(path);
        path.parent().map_or(Ok(()), fs::create_dir_all).writing(&path)?;
        Ok(path)
    }

    pub(crate) fn write(&self, path: &str, content: &[u8]) -> Result<File> {
        let path = self.place(path)?;
        File::create_new(&path).and_then(|mut file| file.write_all(content).map(|()| file)).writing(&path)
    }

    /// Shares a part of an earlier snapshot on this machine. Tells whether it could: the file may have been damaged.
    pub(crate) fn share(&self, earlier: &Snapshot, part: &Part) -> Result<bool> {
        let Some(folder) = earlier.location().as_folder() else { return Ok(false) };
        let (from, to) = (folder.join(&part.path), self.place(&part.path)?);
        if !is_intact(&from, part, &folder.join(SIGNATURE)).unwrap_or(false) {
            tracing::warn!("{}, so it is not reused", Error::damaged(from.display(), "is missing or altered"));
            return Ok(false);
        }
        fs::hard_link(&from, &to).or_else(|_| fs::copy(&from, &to).map(drop)).writing(&to)?;
        Ok(true)
    }
}

/// Hashing all history each night would cost too much, so only a file that is newer than its signature is hashed.
fn is_intact(file: &Path, part: &Part, signature: &Path) -> io::Result<bool> {
    let found = fs::symlink_metadata(file)?;
    Ok(found.is_file()
        && found.len() == part.bytes
        && (found.modified()? < fs::metadata(signature)?.modified()? || hash_of_file(file)? == part.sha256))
}

impl Drop for Workbench {
    fn drop(&mut self) {
        // It is gone if it became a snapshot, and otherwise the next writer tries again.
        let _ = fs::remove_dir_all(&self.folder);
    }
}
