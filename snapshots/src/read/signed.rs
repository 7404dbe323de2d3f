//! Checking who vouches for a snapshot.

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};

use crate::{
    Error, Location, MANIFEST, PublicKey, Result, Snapshot,
    manifest::date_of,
    storage::{AT_ONCE, LARGEST_DOCUMENT},
    sums::{SIGNATURE, SUMS, Sums, trusted_comment},
};

const MOST_DOCUMENTS: usize = 1000;

/// A snapshot's sums, whose signature has been checked.
pub(crate) struct Signed {
    sums: Sums,
    /// The sums and the signature as they are published.
    files: [(&'static str, Bytes); 2],
}

impl Signed {
    /// Every file but the parts, each checked: the listed ones, the sums, the signature, and last the manifest.
    pub(crate) async fn documents(self, snapshot: &Snapshot) -> Result<Vec<(String, Bytes)>> {
        let Self { sums: Sums(mut listed), files } = self;
        for part in snapshot.manifest().all_parts() {
            listed.remove(&part.path);
        }
        if listed.len() > MOST_DOCUMENTS {
            let fault = format!("lists more than {MOST_DOCUMENTS} files beside the tables");
            return Err(Error::damaged(snapshot.location().join(SUMS), fault));
        }
        if let Some(path) = listed.keys().find(|path| path.ends_with(".parquet")) {
            return Err(Error::damaged(snapshot.location().join(path), "is not in the manifest"));
        }
        let fetch = |(path, sha256): (String, _)| async move {
            let mut content = Vec::new();
            snapshot.0.folder.copy_checked(&path, LARGEST_DOCUMENT, sha256, &mut content).await?;
            Ok::<_, Error>((path, Bytes::from(content)))
        };
        let mut fetched = stream::iter(listed).map(fetch).buffered(AT_ONCE).boxed();
        let (mut documents, mut bytes) = (Vec::new(), 0);
        while let Some((path, content)) = fetched.try_next().await? {
            bytes += content.len() as u64;
            if bytes > 4 * LARGEST_DOCUMENT {
                return Err(Error::damaged(snapshot.location(), "has far too much beside its tables"));
            }
            documents.push((path, content));
        }
        documents.extend(files.map(|(path, content)| (path.to_owned(), content)));
        documents.sort_by_key(|(path, _)| path == MANIFEST);
        Ok(documents)
    }
}

impl Snapshot {
    /// Opens a snapshot whose manifest is signed by `key`, or without one, by the key that it names itself. The parts
    /// are not hashed.
    pub async fn open_signed(location: &Location, key: Option<&PublicKey>) -> Result<Self> {
        let snapshot = Self::open(location).await?;
        snapshot.signed(key).await?;
        Ok(snapshot)
    }

    /// The key that the manifest names.
    pub fn key(&self) -> Result<PublicKey> {
        let invalid = |_| Error::damaged(self.location().join(MANIFEST), "has no minisign key as its `public_key`");
        self.manifest().public_key.parse().map_err(invalid)
    }

    pub(crate) async fn signed(&self, expected: Option<&PublicKey>) -> Result<Signed> {
        let (folder, manifest, key) = (&self.0.folder, self.manifest(), self.key()?);
        let damaged = |file: &str, fault: &str| Error::damaged(self.location().join(file), fault);
        if let Some(expected) = expected.filter(|expected| **expected != key) {
            let (location, found, expected) = (self.location().to_string(), key.to_string(), expected.to_string());
            return Err(Error::OtherKey { location, found, expected });
        }
        let read = |file| async move { folder.read(file).await?.ok_or_else(|| folder.missing(file)) };
        let (listed, signature) = futures::try_join!(read(SUMS), read(SIGNATURE))?;
        let comment = key.check(&listed, &signature).ok_or_else(|| damaged(SUMS, "does not match its signature"))?;
        if comment != trusted_comment(&manifest.name) {
            return Err(damaged(SIGNATURE, &format!("was made for `{comment}`, not for {}", manifest.name)));
        }
        if self.location().last_segment().is_some_and(|name| date_of(name).is_some() && name != manifest.name) {
            return Err(Error::damaged(self.location(), format!("holds another date's snapshot: {}", manifest.name)));
        }
        let sums = Sums::parse(&listed).map_err(|fault| damaged(SUMS, &fault))?;
        if sums.0.get(MANIFEST) != Some(&self.id()) {
            return Err(damaged(MANIFEST, "does not match its checksum"));
        }
        if let Some(part) = manifest.all_parts().find(|part| sums.0.get(&part.path) != Some(&part.sha256)) {
            return Err(damaged(SUMS, &format!("and the manifest disagree on {}", part.path)));
        }
        Ok(Signed { sums, files: [(SUMS, listed), (SIGNATURE, signature)] })
    }
}
