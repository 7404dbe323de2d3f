//! Where a site's files are kept: a folder or a bucket.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use futures::{StreamExt, TryStreamExt, stream};
use object_store::{Attribute, Attributes, ObjectStore, ObjectStoreExt};
use rayon::prelude::*;
use tooltrail_snapshots::{Destination, Location};

use crate::{Error, Result};

/// Where a file is written before it gets its name. What a kill leaves there is cleared by the next build.
const UNFINISHED: &str = ".site/unfinished";

const REQUESTS_AT_ONCE: usize = 32;
/// How many files are in memory at a time.
const FILES_AT_ONCE: usize = 256;

pub struct Host {
    location: Location,
    files: Files,
}

enum Files {
    /// Written without the object store, which would hop between threads several times for each small file.
    Folder(PathBuf),
    Bucket(Arc<dyn ObjectStore>),
}

impl Host {
    pub fn new(destination: &Destination) -> Result<Self> {
        let location = destination.location().clone();
        let files = match location.as_folder() {
            Some(root) => Files::Folder(root.to_owned()),
            None => Files::Bucket(destination.store()?),
        };
        Ok(Self { location, files })
    }

    /// For a folder, waits until no other build is writing to it, and gives a lock that keeps others waiting.
    pub fn prepare(&self) -> Result<Option<File>> {
        self.location.as_folder().map(prepare).transpose().map_err(self.blame(UNFINISHED))
    }

    fn blame<E: std::error::Error + Send + Sync + 'static>(&self, path: &str) -> impl FnOnce(E) -> Error {
        move |error| Error::Host { file: self.location.join(path), source: error.into() }
    }

    /// A file, if it is there.
    pub async fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        match &self.files {
            Files::Folder(root) => match fs::read(root.join(path)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
                read => read.map(Some).map_err(self.blame(path)),
            },
            Files::Bucket(store) => match async { store.get(&path.into()).await?.bytes().await }.await {
                Err(object_store::Error::NotFound { .. }) => Ok(None),
                read => read.map(|bytes| Some(bytes.into())).map_err(self.blame(path)),
            },
        }
    }

    /// Hands over those of the files that are there, in any order.
    pub async fn read_each(&self, paths: Vec<String>, mut take: impl FnMut(&[u8])) -> Result<()> {
        let mut files = stream::iter(paths).map(async |path| self.read(&path).await).buffer_unordered(REQUESTS_AT_ONCE);
        while let Some(file) = files.try_next().await? {
            file.as_deref().map(&mut take);
        }
        Ok(())
    }

    /// A reader sees the old file or the new, never a part.
    pub async fn write(&self, path: &str, content: Vec<u8>) -> Result<()> {
        match &self.files {
            Files::Folder(root) => replace(root, path, &content).map_err(self.blame(path)),
            Files::Bucket(store) => {
                let headers = Attributes::from_iter([
                    (Attribute::ContentType, media_type(path)),
                    (Attribute::CacheControl, "no-cache"),
                ]);
                store.put_opts(&path.into(), content.into(), headers.into()).await.map(drop).map_err(self.blame(path))
            }
        }
    }

    /// Makes a path and its content from each item, on all cores, and writes it.
    pub async fn write_each<T: Sync>(
        &self,
        items: &[T],
        make: impl Fn(&T) -> Result<(String, String)> + Sync,
    ) -> Result<()> {
        for items in items.chunks(FILES_AT_ONCE) {
            let made = items.par_iter().map(&make);
            if let Files::Folder(root) = &self.files {
                made.try_for_each(|made| {
                    made.and_then(|(path, content)| replace(root, &path, content.as_bytes()).map_err(self.blame(&path)))
                })?;
                // This is where a build that is no longer wanted ends.
                tokio::task::yield_now().await;
            } else {
                let upload = async |(path, content): (String, String)| self.write(&path, content.into()).await;
                stream::iter(made.collect::<Vec<_>>()).try_for_each_concurrent(REQUESTS_AT_ONCE, upload).await?;
            }
        }
        Ok(())
    }

    /// Deletes the files directly in `folder` whose paths are `unwanted`, and says how many there were.
    pub async fn delete(&self, folder: &str, unwanted: impl Fn(&str) -> bool) -> Result<usize> {
        match &self.files {
            Files::Folder(root) => sweep(root, folder, unwanted).map_err(self.blame(folder)),
            Files::Bucket(store) => {
                let listed = store.list_with_delimiter(Some(&folder.into())).await.map_err(self.blame(folder))?;
                let paths = listed.objects.into_iter().map(|object| object.location);
                let paths: Vec<_> = paths.filter(|path| unwanted(path.as_ref())).map(Ok).collect();
                let gone = store.delete_stream(stream::iter(paths).boxed()).try_collect::<Vec<_>>();
                Ok(gone.await.map_err(self.blame(folder))?.len())
            }
        }
    }
}

/// Locks a site's folder, and gives the lock.
fn prepare(root: &Path) -> io::Result<File> {
    let unfinished = root.join(UNFINISHED);
    fs::create_dir_all(&unfinished)?;
    let lock = File::open(&unfinished)?;
    lock.lock()?;
    fs::read_dir(&unfinished)?.try_for_each(|left| fs::remove_file(left?.path()))?;
    Ok(lock)
}

fn replace(root: &Path, path: &str, content: &[u8]) -> io::Result<()> {
    let (unfinished, file) = (root.join(UNFINISHED).join(path.replace('/', "_")), root.join(path));
    fs::write(&unfinished, content)?;
    fs::rename(&unfinished, &file).or_else(|_| {
        file.parent().map(fs::create_dir_all).transpose()?;
        fs::rename(&unfinished, &file)
    })
}

fn sweep(root: &Path, folder: &str, unwanted: impl Fn(&str) -> bool) -> io::Result<usize> {
    let entries = match fs::read_dir(root.join(folder)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(0),
        entries => entries?,
    };
    let mut deleted = 0;
    for entry in entries {
        let entry = entry?;
        if unwanted(&format!("{folder}/{}", entry.file_name().display())) {
            fs::remove_file(entry.path())?;
            deleted += 1;
        }
    }
    // This fails unless the folder is now empty.
    let _ = fs::remove_dir(root.join(folder));
    Ok(deleted)
}

fn media_type(path: &str) -> &'static str {
    match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("atom") => "application/atom+xml; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("json") => "application/json",
        Some("svg") => "image/svg+xml",
        _ => "application/octet-stream",
    }
}
