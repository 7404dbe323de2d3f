//! Reading files from a folder, a web host or a bucket.

pub(crate) mod bucket;
mod web;

use std::{
    fmt::Display,
    fs::{self, File},
    io::{self, Read, Write},
    ops::Range,
    os::unix::fs::FileExt,
    path::Path,
};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use object_store::ObjectStoreExt;
use tooltrail_definitions::Id;
use tooltrail_records::RecordError as Cause;

use self::{bucket::Bucket, web::Web};
use crate::{Error, Location, Result, error::OnFile, sums::Hashing};

/// The limit for any file but a Parquet part, whose size the manifest gives.
pub(crate) const LARGEST_DOCUMENT: u64 = 32 << 20;

/// How many files are fetched or sent at a time.
pub(crate) const AT_ONCE: usize = 8;

const CHUNK_BYTES: u64 = 1 << 20;

type Chunks = BoxStream<'static, Result<Bytes, Cause>>;

/// The files below one location.
#[derive(Debug, Clone)]
pub(crate) struct Storage {
    location: Location,
    client: Client,
}

#[derive(Debug, Clone)]
enum Client {
    Disk,
    Web(Web),
    Bucket(Bucket),
}

/// One file, and the means to read it.
enum Place<'a> {
    Disk(&'a Path, &'a str),
    Web(&'a Web, url::Url),
    Bucket(&'a Bucket, object_store::path::Path),
}

impl Storage {
    pub(crate) fn new(location: &Location) -> Result<Self> {
        let client = match location {
            Location::Folder(_) => Client::Disk,
            Location::Web(_) => Client::Web(Web::new().map_err(|error| Error::read(location, error))?),
            Location::Bucket(url) => Client::Bucket(Bucket::new(url)?),
        };
        Ok(Self { location: location.clone(), client })
    }

    pub(crate) fn location(&self) -> &Location {
        &self.location
    }

    pub(crate) fn bucket(&self) -> Option<&Bucket> {
        if let Client::Bucket(bucket) = &self.client { Some(bucket) } else { None }
    }

    pub(crate) fn child(&self, name: &str) -> Self {
        Self { location: self.location.join(name), client: self.client.clone() }
    }

    pub(crate) fn parent(&self) -> Self {
        Self { location: self.location.parent(), client: self.client.clone() }
    }

    fn place<'a>(&'a self, path: &'a str) -> Place<'a> {
        match (&self.client, &self.location, self.location.join(path)) {
            (Client::Disk, Location::Folder(folder), _) => Place::Disk(folder, path),
            (Client::Web(web), _, Location::Web(url)) => Place::Web(web, url),
            (Client::Bucket(bucket), _, Location::Bucket(url)) => Place::Bucket(bucket, bucket::key(&url)),
            _ => unreachable!("the client was made for the location"),
        }
    }

    pub(crate) fn missing(&self, path: &str) -> Error {
        Error::damaged(self.location.join(path), "is missing")
    }

    /// A small file, if it is there.
    pub(crate) async fn read(&self, path: &str) -> Result<Option<Bytes>> {
        let mut content = Vec::new();
        Ok(self.copy(path, LARGEST_DOCUMENT, &mut content).await?.then(|| content.into()))
    }

    /// Writes a file of at most `limit` bytes to `out`, and fails unless it has this hash.
    pub(crate) async fn copy_checked(
        &self,
        path: &str,
        limit: u64,
        sha256: Id<32>,
        out: impl Write + Send,
    ) -> Result<()> {
        let mut hashing = Hashing::new(out);
        if !self.copy(path, limit, &mut hashing).await? {
            Err(self.missing(path))
        } else if hashing.hash() != sha256 {
            Err(Error::damaged(self.location.join(path), "does not match its checksum"))
        } else {
            Ok(())
        }
    }

    /// Writes a file of at most `limit` bytes to `out`, and tells whether it is there.
    async fn copy(&self, path: &str, limit: u64, out: &mut (impl Write + Send)) -> Result<bool> {
        let file = self.location.join(path);
        let Some(mut chunks) = self.chunks(path).await.map_err(|error| Error::read(&file, error))? else {
            return Ok(false);
        };
        let mut left = limit;
        while let Some(chunk) = chunks.try_next().await.map_err(|error| Error::read(&file, error))? {
            left = left.checked_sub(chunk.len() as u64).ok_or_else(|| too_long(&file, limit))?;
            out.write_all(&chunk).map_err(|error| Error::write(format!("a copy of {file}"), error))?;
        }
        Ok(true)
    }

    async fn chunks(&self, path: &str) -> Result<Option<Chunks>, Cause> {
        Ok(match self.place(path) {
            Place::Disk(folder, path) => open(folder, path)?.map(|file| {
                let next = move || {
                    let mut chunk = Vec::new();
                    let read = (&file).take(CHUNK_BYTES).read_to_end(&mut chunk);
                    read.map(|bytes| (bytes > 0).then(|| chunk.into())).map_err(Cause::from).transpose()
                };
                futures::stream::iter(std::iter::from_fn(next)).boxed()
            }),
            Place::Web(web, url) => web.chunks(url).await?,
            Place::Bucket(bucket, key) => match bucket.store.get(&key).await {
                Err(object_store::Error::NotFound { .. }) => None,
                found => Some(found?.into_stream().err_into().boxed()),
            },
        })
    }

    /// Some bytes of a file that should have `size` in all.
    pub(crate) async fn range(&self, path: &str, range: Range<u64>, size: u64) -> Result<Bytes> {
        let fetch = async {
            if range.start > range.end || range.end > size {
                return Err(Cause::from("it points past its own end"));
            }
            match self.place(path) {
                Place::Disk(folder, path) => open(folder, path)?.map(|file| slice(&file, range, size)).transpose(),
                Place::Web(web, url) => web.range(url, range, size).await,
                Place::Bucket(bucket, key) => match bucket.store.get_range(&key, range).await {
                    Err(object_store::Error::NotFound { .. }) => Ok(None),
                    found => Ok(Some(found?)),
                },
            }
        };
        fetch.await.map_err(|error| Error::read(self.location.join(path), error))?.ok_or_else(|| self.missing(path))
    }
}

fn too_long(file: impl Display, limit: u64) -> Error {
    Error::damaged(file, format!("is longer than {limit} bytes"))
}

/// Like [`Storage::read`], for a folder.
pub(crate) fn read_document(folder: &Path, path: &str) -> Result<Option<Vec<u8>>> {
    let (whole_path, mut content) = (folder.join(path), Vec::new());
    let Some(file) = open(folder, path).reading(&whole_path)? else { return Ok(None) };
    let length = file.take(LARGEST_DOCUMENT + 1).read_to_end(&mut content).reading(&whole_path)?;
    if length as u64 > LARGEST_DOCUMENT {
        Err(too_long(whole_path.display(), LARGEST_DOCUMENT))
    } else {
        Ok(Some(content))
    }
}

/// Opens a file, unless a link leads out of its folder, or it is a pipe or a device, which may never end.
fn open(folder: &Path, path: &str) -> Result<Option<File>, Cause> {
    let real = match folder.join(path).canonicalize() {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        real => real?,
    };
    if !real.starts_with(folder.canonicalize()?) {
        Err("it is a link to something outside the snapshot".into())
    } else if !fs::metadata(&real)?.is_file() {
        Err("it is not a plain file".into())
    } else {
        Ok(Some(File::open(real)?))
    }
}

fn slice(file: &File, range: Range<u64>, size: u64) -> Result<Bytes, Cause> {
    let found = file.metadata()?.len();
    if found != size {
        return Err(format!("it has {found} bytes where the manifest says {size}").into());
    }
    let mut bytes = vec![0; usize::try_from(range.end - range.start)?];
    file.read_exact_at(&mut bytes, range.start)?;
    Ok(bytes.into())
}
