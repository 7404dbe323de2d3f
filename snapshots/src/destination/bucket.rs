//! Uploading a snapshot: parts, then the other files, then the manifest, which makes it a snapshot, then the pointers.

use std::{
    collections::{HashMap, HashSet},
    num::NonZeroUsize,
    sync::Arc,
};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use object_store::{Attribute, Attributes, ObjectStore, ObjectStoreExt, PutMode, PutOptions, path::Path};
use tokio::sync::Semaphore;
use tooltrail_records::tables;

use super::{Copied, name_in_use};
use crate::{
    Error, MANIFEST, Manifest, Result, Snapshot,
    index::Index,
    manifest::date_of,
    read::{POOL, PartFile, Signed},
    storage::{AT_ONCE, Storage},
};

const KEEP_FOR_GOOD: &str = "public, max-age=31536000, immutable";
const KEEP_BRIEFLY: &str = "public, max-age=60";
/// A part is in memory while it is sent.
const MEBIBYTES_IN_FLIGHT: u32 = 256;

#[derive(Debug, Clone)]
pub(super) struct Pool {
    pub(super) root: Storage,
    /// With the root as its prefix.
    pub(super) store: Arc<dyn ObjectStore>,
}

impl Pool {
    pub(super) async fn dated_names(&self) -> Result<Vec<String>> {
        let listed =
            self.store.list_with_delimiter(None).await.map_err(|error| Error::read(self.root.location(), error))?;
        let names = listed.common_prefixes.iter().filter_map(Path::filename).filter(|name| date_of(name).is_some());
        Ok(names.map(str::to_owned).collect())
    }

    /// The size of each object in a folder, by its path from the root.
    async fn list(&self, folder: &str) -> Result<HashMap<String, u64>> {
        let sizes = self.store.list(Some(&folder.into())).map_ok(|object| (object.location.into(), object.size));
        sizes.try_collect().await.map_err(|error| Error::read(self.root.location().join(folder), error))
    }

    pub(super) async fn receive(&self, snapshot: &Snapshot, signed: Signed) -> Result<Copied> {
        let (there, memory) = (self.list(POOL).await?, Semaphore::new(MEBIBYTES_IN_FLIGHT as usize));
        let is_new = |file: &&PartFile| there.get(&format!("{POOL}/{}", file.part().path)) != Some(&file.part().bytes);
        let new = Vec::from_iter(snapshot.all_files().iter().filter(is_new));
        all(new.iter().map(|file| self.put_part(file, &memory)).collect()).await?;

        let (name, mut documents) = (&snapshot.manifest().name, signed.documents(snapshot).await?);
        for documents in [documents.drain(..documents.len() - 1).collect(), documents] {
            all(documents.into_iter().map(|(path, content)| self.create(name, path, content)).collect()).await?;
        }
        let mut index = Index::fetch(&self.root).await?;
        index.add(snapshot.entry());
        self.write_index(&index).await?;
        Ok(Copied::of(snapshot, new.iter().map(|file| file.part())))
    }

    async fn put_part(&self, file: &PartFile, memory: &Semaphore) -> Result<()> {
        let _held = memory.acquire_many((file.part().bytes >> 20).min(MEBIBYTES_IN_FLIGHT.into()) as u32).await;
        self.overwrite(&format!("{POOL}/{}", file.part().path), file.whole().await?, KEEP_FOR_GOOD).await
    }

    /// Writes a file of a dated folder, unless it is there. If another is there in its place, that is an error.
    async fn create(&self, name: &str, file: String, content: Bytes) -> Result<()> {
        let path = format!("{name}/{file}");
        match self.put(&path, content.clone(), KEEP_FOR_GOOD, PutMode::Create).await {
            Ok(()) => Ok(()),
            // Storage without conditional writes is asked first instead.
            Err(object_store::Error::AlreadyExists { .. } | object_store::Error::NotImplemented { .. }) => {
                match self.root.read(&path).await? {
                    None => self.overwrite(&path, content, KEEP_FOR_GOOD).await,
                    Some(there) if there == content => Ok(()),
                    Some(_) => Err(name_in_use(&self.root.location().join(name))),
                }
            }
            Err(error) => Err(self.failed(&path, error)),
        }
    }

    async fn overwrite(&self, path: &str, content: Bytes, caching: &'static str) -> Result<()> {
        self.put(path, content, caching, PutMode::Overwrite).await.map_err(|error| self.failed(path, error))
    }

    async fn put(&self, path: &str, content: Bytes, caching: &'static str, mode: PutMode) -> object_store::Result<()> {
        let media_type = match path.rsplit_once('.') {
            Some((_, "parquet")) => "application/vnd.apache.parquet",
            Some((_, "json")) => "application/json",
            _ => "text/plain; charset=utf-8",
        };
        let attributes =
            Attributes::from_iter([(Attribute::ContentType, media_type), (Attribute::CacheControl, caching)]);
        let options = PutOptions { mode, attributes, ..PutOptions::default() };
        self.store.put_opts(&path.into(), content.into(), options).await.map(drop)
    }

    async fn write_index(&self, index: &Index) -> Result<()> {
        for (path, text) in Vec::from_iter(index.files()) {
            self.overwrite(path, text.into(), KEEP_BRIEFLY).await?;
        }
        Ok(())
    }

    /// The index changes last, so that a pruning that broke off is finished by the next.
    pub(super) async fn prune(&self, keep: NonZeroUsize) -> Result<Vec<String>> {
        let mut index = Index::fetch(&self.root).await?;
        let pruned = index.prune(keep);
        if pruned.is_empty() {
            return Ok(pruned);
        }
        for name in &pruned {
            let (manifest, rest) = self.list(name).await?.into_keys().partition(|path| path.ends_with(MANIFEST));
            self.delete(manifest).await?;
            self.delete(rest).await?;
        }
        let kept = self.dated_names().await?.into_iter().chain(index.snapshots.iter().map(|entry| entry.name.clone()));
        let mut unused = self.list(POOL).await?;
        for name in HashSet::<String>::from_iter(kept) {
            let folder = self.root.child(&name);
            let Some(bytes) = folder.read(MANIFEST).await? else { continue };
            for part in Manifest::parse(&bytes, folder.location().join(MANIFEST))?.all_parts() {
                unused.remove(&format!("{POOL}/{}", part.path));
            }
        }
        let is_ours = |path: &String| tables().iter().any(|table| path.starts_with(&format!("{POOL}/{}/", table.name)));
        self.delete(unused.into_keys().filter(is_ours).collect()).await?;
        self.write_index(&index).await?;
        Ok(pruned)
    }

    async fn delete(&self, paths: Vec<String>) -> Result<()> {
        let delete = |path: String| async move {
            self.store.delete(&path.as_str().into()).await.map_err(|error| self.failed(&path, error))
        };
        all(paths.into_iter().map(delete).collect()).await
    }

    fn failed(&self, path: &str, error: object_store::Error) -> Error {
        Error::write(self.root.location().join(path), error)
    }
}

async fn all(requests: Vec<impl Future<Output = Result<()>>>) -> Result<()> {
    stream::iter(requests).buffer_unordered(AT_ONCE).try_collect().await
}
