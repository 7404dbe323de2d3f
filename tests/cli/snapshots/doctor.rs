//! What a dishonest publisher can do: change anything, then sum and sign it again.

use std::{fs, path::PathBuf};

use minisign::SecretKey;
use serde_json::{Value, json};
use tooltrail_definitions::Id;

use super::{copy, files, read_json, text};
use crate::support::Tracker;

pub struct Doctor<'a> {
    tracker: &'a Tracker,
    pub folder: PathBuf,
    pub manifest: Value,
}

impl<'a> Doctor<'a> {
    /// Works on a copy.
    pub fn new(tracker: &'a Tracker, snapshot: &std::path::Path) -> Self {
        let _ = fs::remove_dir_all(tracker.path("doctored"));
        let folder = copy(tracker, snapshot, "doctored");
        Self { tracker, manifest: read_json(folder.join("manifest.json")), folder }
    }

    /// Replaces a table by the rows of a query, in one part for the same days.
    pub fn rewrite(mut self, table: &str, sql: &str) -> Self {
        let snapshot = ["--snapshot", text(&self.folder)];
        self.tracker.ok(&[&["query", sql, "--output", "part.parquet"], &snapshot[..]].concat());
        let rows = self.tracker.json(&[&["query", sql], &snapshot[..]].concat()).as_array().unwrap().len();
        let (bytes, path) = (fs::read(self.tracker.path("part.parquet")).unwrap(), format!("{table}/doctored.parquet"));
        fs::remove_dir_all(self.folder.join(table)).unwrap();
        self.tracker.write(&format!("doctored/{path}"), &bytes);
        let parts = self.manifest["tables"][table].as_array().unwrap();
        self.manifest["tables"][table] = json!([{
            "path": path, "rows": rows, "bytes": bytes.len(), "sha256": Id::<32>::of(&bytes),
            "first_day": parts[0]["first_day"], "last_day": parts[parts.len() - 1]["last_day"], "fingerprint": Id::<16>::of(""),
        }]);
        self
    }

    pub fn edit(mut self, change: impl FnOnce(&mut Value)) -> Self {
        change(&mut self.manifest);
        self
    }

    pub fn sign(self) -> String {
        self.sign_with("")
    }

    /// Signs with the tracker's own key, and with more lines in the sums.
    pub fn sign_with(self, more_sums: &str) -> String {
        fs::write(self.folder.join("manifest.json"), self.manifest.to_string()).unwrap();
        let listed = files(&self.folder).into_iter().filter(|(path, _)| !path.starts_with("SHA256SUMS"));
        let sums = String::from_iter(listed.map(|(path, hash)| format!("{hash}  {path}\n"))) + more_sums;
        let key = fs::read_to_string(self.tracker.path("data/signing.key")).unwrap();
        let key = SecretKey::from_unencrypted_box(key.into()).unwrap();
        let comment = format!("tooltrail snapshot {}", self.manifest["name"].as_str().unwrap());
        let signature = minisign::sign(None, &key, sums.as_bytes(), Some(&comment), None).unwrap();
        fs::write(self.folder.join("SHA256SUMS"), sums).unwrap();
        fs::write(self.folder.join("SHA256SUMS.minisig"), signature.into_string()).unwrap();
        text(&self.folder).to_owned()
    }
}
