//! How to get, check and cite the snapshot, which is published beside the pages.

use std::hash::{Hash, Hasher};

use askama::Template;
use indicatif::DecimalBytes;
use tooltrail_records::tables;
use tooltrail_snapshots::{Destination, Edition, Snapshot};
use url::Url;

use crate::{
    file::{Head, Page},
    filters,
};

/// A snapshot's small files, and what each is for.
const DOCUMENTS: [(&str, &str); 6] = [
    ("README.md", "The dataset card: method, gaps and licence"),
    ("manifest.json", "Every file, with its hash"),
    ("datapackage.json", "The tables’ schemas, as a Frictionless data package"),
    ("CITATION.cff", "How to cite it"),
    ("SHA256SUMS", "Checksums of all the files"),
    ("SHA256SUMS.minisig", "The signature on those"),
];

#[derive(Template)]
#[template(path = "data.html")]
pub struct Data<'a> {
    snapshot: &'a Snapshot,
    /// The folder beside the pages that has its parts.
    parts: &'a str,
    /// What to write for the site in a command.
    url: &'a str,
}

impl<'a> Data<'a> {
    pub fn new(snapshot: &'a Snapshot, to: &Destination, url: Option<&'a Url>) -> Self {
        Self { snapshot, parts: to.parts_folder(snapshot), url: url.map_or("THIS-SITE/", Url::as_str) }
    }
}

impl Hash for Data<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (self.snapshot.id(), self.parts).hash(hasher);
    }
}

impl Page for Data<'_> {
    fn location(&self) -> String {
        "data.html".to_owned()
    }

    fn head(&self) -> Head {
        Head::new("Data", "Data", "Download, verify and cite the record of MCP tool definitions, as signed Parquet.")
    }
}
