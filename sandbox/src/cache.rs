//! The folder of downloads and installed versions.
//!
//! Only `shared` is mounted, as one mount, so that installers can hard-link from `downloads` into a tree. A server
//! sees its own tree alone, read-only, and so cannot reach the downloads through those links.

use std::{
    fs::{self, DirBuilder, File, Permissions, TryLockError},
    io,
    os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, chown},
    path::{Path, PathBuf},
    sync::Mutex,
    time::{Duration, Instant},
};

use tokio::{task::spawn_blocking, time::sleep};
use walkdir::WalkDir;

use crate::{
    container::Mount,
    session::{NOBODY, Session, is_root},
    toolchain::entries,
};

/// Where installers see the `shared` folder.
const INSIDE: &str = "/cache";
/// Where they keep downloads.
pub const DOWNLOADS: &str = "/cache/downloads";
/// The most disk that installing one version may take.
pub const LARGEST_INSTALL: u64 = 2 << 30;
const BETWEEN_MEASUREMENTS: Duration = Duration::from_secs(30);

pub struct Cache {
    root: PathBuf,
    /// This session's trees.
    trees: PathBuf,
    /// Tells other processes that they are in use.
    _trees_lock: File,
    limit: u64,
    /// Since when the downloads may have grown unmeasured.
    growing_since: Mutex<Option<Instant>>,
}

/// A folder for one installed version, removed when this is dropped.
pub struct Tree {
    pub path: PathBuf,
    /// Its path for an installer.
    pub inside: String,
}

impl Cache {
    pub async fn open(root: &Path, limit: u64, session: &Session) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(root)?;
        let root = root.canonicalize()?;
        fs::write(root.join("CACHEDIR.TAG"), "Signature: 8a477f597d28d172789f06886806bc55\n")?;
        for folder in ["shared", "shared/downloads", "shared/trees"] {
            make_for_installer(&root.join(folder))?;
        }
        let all_trees = root.join("shared/trees");
        let sweeping = File::open(&all_trees)?;
        sweeping.lock()?;
        // A power cut leaves no janitor.
        for abandoned in
            entries(&all_trees).iter().filter(|trees| File::open(trees).is_ok_and(|it| it.try_lock().is_ok()))
        {
            let _ = fs::remove_dir_all(abandoned);
        }
        let trees = all_trees.join(session.id());
        session.own_folder(&trees).await?;
        make_for_installer(&trees)?;
        let _trees_lock = File::open(&trees)?;
        _trees_lock.lock()?;
        Ok(Self { root, trees, _trees_lock, limit, growing_since: Mutex::default() })
    }

    pub fn mount(&self) -> Mount {
        Mount { source: self.root.join("shared"), target: INSIDE.into(), writable: true }
    }

    pub fn new_tree(&self, name: &str) -> io::Result<Tree> {
        let path = self.trees.join(name);
        make_for_installer(&path)?;
        let inside = Path::new(INSIDE).join(path.strip_prefix(self.root.join("shared")).map_err(io::Error::other)?);
        Ok(Tree { inside: inside.to_string_lossy().into_owned(), path })
    }

    /// Keeps every process from emptying the downloads while the result lives.
    pub async fn hold(&self) -> io::Result<File> {
        let is_due = {
            let mut since = self.growing_since.lock().expect("nothing panics with the lock");
            let is_due = since.get_or_insert_with(Instant::now).elapsed() > BETWEEN_MEASUREMENTS;
            is_due.then(|| *since = Some(Instant::now())).is_some()
        };
        if is_due {
            self.trim().await?;
        }
        // Whoever waits to empty them holds the gate, so that a stream of installs cannot keep it waiting.
        let _gate = locked(&self.root.join("shared"), File::try_lock_shared).await?;
        locked(&self.root, File::try_lock_shared).await
    }

    /// Empties the downloads if they have outgrown the limit. Shared dependencies come back in seconds, which is
    /// cheaper than tracking use inside two installers' caches.
    pub async fn trim(&self) -> io::Result<()> {
        let has_grown = self.growing_since.lock().expect("nothing panics with the lock").is_some();
        let downloads = self.root.join("shared/downloads");
        if has_grown && size(downloads.clone()).await > self.limit {
            let _gate = locked(&self.root.join("shared"), File::try_lock).await?;
            let _alone = locked(&self.root, File::try_lock).await?;
            // Moved first, so that being killed half-way leaves no package with files missing.
            let discarded = self.trees.join("discarded");
            fs::rename(&downloads, &discarded)?;
            make_for_installer(&downloads)?;
            spawn_blocking(|| fs::remove_dir_all(discarded)).await??;
        }
        Ok(())
    }

    /// Returns if the cache grows by more than one install may add.
    pub async fn overrun(&self) {
        let free = || rustix::fs::statvfs(&self.root).map_or(0, |disk| disk.f_bavail.saturating_mul(disk.f_frsize));
        let (mut free_before, mut size_at_first) = (free(), None);
        loop {
            sleep(Duration::from_millis(500)).await;
            // Free space is quick to ask for, but others use the disk too: it only tells when to measure.
            if free_before.saturating_sub(free()) > LARGEST_INSTALL / 4 {
                let size = size(self.root.clone()).await;
                if size.saturating_sub(*size_at_first.get_or_insert(size)) > LARGEST_INSTALL * 3 / 4 {
                    return;
                }
                free_before = free();
            }
        }
    }
}

async fn locked(path: &Path, try_lock: fn(&File) -> Result<(), TryLockError>) -> io::Result<File> {
    let file = File::open(path)?;
    loop {
        match try_lock(&file) {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => sleep(Duration::from_millis(50)).await,
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
}

/// The disk that a folder takes, with each hard link counted for its share.
async fn size(folder: PathBuf) -> u64 {
    let files = WalkDir::new(folder).into_iter().flatten().filter_map(|entry| entry.metadata().ok());
    let share = |file: fs::Metadata| file.blocks() * 512 / if file.is_dir() { 1 } else { file.nlink().max(1) };
    spawn_blocking(move || files.map(share).sum()).await.unwrap_or_default()
}

fn make_for_installer(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    if folder.is_symlink() {
        return Err(io::Error::other(format!("{} is a link", folder.display())));
    }
    fs::set_permissions(folder, Permissions::from_mode(0o755))?;
    if is_root() { chown(folder, Some(NOBODY), Some(NOBODY)) } else { Ok(()) }
}

impl Drop for Tree {
    fn drop(&mut self) {
        let path = std::mem::take(&mut self.path);
        // What this leaves, the janitor removes.
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn_blocking(|| fs::remove_dir_all(path));
        }
    }
}
