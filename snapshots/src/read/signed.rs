//! Checking who vouches for a snapshot.

use bytes::Bytes;

use crate::{
    Error, Location, MANIFEST, PublicKey, Result, Snapshot,
    manifest::date_of,
    sums::{SIGNATURE, SUMS, Sums, trusted_comment},
};

/// A snapshot's sums, whose signature has been checked.
pub(crate) struct Signed {
    pub(crate) sums: Sums,
    /// The sums and the signature as they are published.
    pub(crate) files: [(&'static str, Bytes); 2],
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
