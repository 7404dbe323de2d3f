//! Checking a snapshot: its files against its signature, and its rows against what they should be.

mod hashes;
mod rows;

use std::{fs, io};

use futures::{StreamExt, TryStreamExt, stream};

use crate::{Error, Part, PublicKey, Result, Snapshot, error::OnFile, storage::AT_ONCE};

impl Snapshot {
    /// Checks the signature, by `key` or else by the key that the snapshot names, and the checksum of every file. Gives
    /// how many files there are.
    pub async fn check_files(&self, key: Option<&PublicKey>) -> Result<usize> {
        let documents = self.signed(key).await?.documents(self).await?.len();
        let check = |Part { path, bytes, sha256, .. }| {
            let parts = self.0.parts.clone();
            tokio::spawn(async move { parts.copy_checked(&path, bytes, sha256, io::sink()).await })
        };
        let parts = Vec::from_iter(self.manifest().all_parts().cloned());
        let files = documents + parts.len();
        let mut checks = stream::iter(parts).map(check).buffered(AT_ONCE).boxed();
        while let Some(checked) = checks.try_next().await.map_err(|panic| Error::read(self.location(), panic))? {
            checked?;
        }
        self.has_no_stray_part()?;
        Ok(files)
    }

    /// Other readers take `TABLE/*.parquet`, so a file that is only lying there would add rows for them.
    fn has_no_stray_part(&self) -> Result<()> {
        let own_folder = self.location().as_folder().filter(|_| self.parts_location() == self.location());
        let Some(folder) = own_folder else { return Ok(()) };
        for (table, parts) in &self.manifest().tables {
            let files = folder.join(table);
            for entry in fs::read_dir(&files).reading(&files)? {
                let entry = entry.reading(&files)?;
                let path = entry.path();
                let may_be_read =
                    path.is_dir() || path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("parquet"));
                if may_be_read && parts.iter().all(|part| !path.ends_with(&part.path)) {
                    return Err(Error::damaged(path.display(), "is not in the manifest"));
                }
            }
        }
        Ok(())
    }
}
