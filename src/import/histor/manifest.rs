//! A dataset's manifest: who signed it, and whether the files are the ones that it names.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, BufRead, BufReader},
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result, bail, ensure};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use ed25519_dalek::{Signature, VerifyingKey};
use encoding_rs_io::DecodeReaderBytesBuilder;
use jiff::Timestamp;
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};
use tooltrail_definitions::Id;
use tooltrail_records::Dataset;

const FAMILY: &str = "histor.dataset/";
const FORMAT: &str = "histor.dataset/v1";
/// The key of the log that HISTOR's makers run.
const PUBLIC_LOG: &str = "did:key:z6Mkw1CVxsPj9utYp7VXWEbuuGM9Ev47itwKu1UfKd5ByxR9";
/// The multicodec prefix of an Ed25519 public key.
const ED25519: [u8; 2] = [0xed, 0x01];
const LARGEST_MANIFEST: u64 = 1 << 20;

/// A dataset whose signature and checksums hold.
pub struct Checked {
    folder: PathBuf,
    id: Id<32>,
    manifest: Manifest,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Manifest {
    log: String,
    created_at: Option<Timestamp>,
    license: Option<String>,
    source: Option<String>,
    files: BTreeMap<String, Listed>,
}

#[derive(Deserialize)]
struct Listed {
    sha256: Id<32>,
    rows: Option<u64>,
}

/// Whether `folder` says that it is a HISTOR dataset, or has the files of one.
pub fn is_dataset(folder: &Path) -> bool {
    let says_so = |members: Map<_, _>| format_of(&members).starts_with(FAMILY);
    folder.join("toolsets.jsonl.gz").exists() || members(folder).is_ok_and(says_so)
}

fn members(folder: &Path) -> Result<Map<String, Value>> {
    let file = io::Read::take(File::open(folder.join("manifest.json"))?, LARGEST_MANIFEST);
    Ok(serde_json::from_reader(BufReader::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(file)))?)
}

fn format_of(members: &Map<String, Value>) -> &str {
    members.get("type").and_then(Value::as_str).unwrap_or_default()
}

impl Checked {
    pub fn open(folder: &Path) -> Result<Self> {
        let (id, manifest) = signed(folder).with_context(|| folder.join("manifest.json").display().to_string())?;
        manifest.files.par_iter().try_for_each(|(name, listed)| check_file(folder, name, listed.sha256))?;
        if manifest.log != PUBLIC_LOG {
            tracing::warn!("signed by {}, which is not the key of HISTOR's public log", manifest.log);
        }
        Ok(Self { folder: folder.to_owned(), id, manifest })
    }

    /// A table's file, if the manifest lists it. Nothing vouches for any other.
    pub fn table(&self, name: &str) -> Option<PathBuf> {
        let file = file_of(name);
        self.manifest.files.contains_key(&file).then(|| self.folder.join(file))
    }

    /// A table that every dataset has.
    pub fn required(&self, name: &str) -> Result<PathBuf> {
        self.table(name)
            .with_context(|| format!("the manifest of {} lists no {}", self.folder.display(), file_of(name)))
    }

    /// How many rows the manifest says that a table has.
    pub fn rows(&self, name: &str) -> u64 {
        self.manifest.files.get(&file_of(name)).and_then(|listed| listed.rows).unwrap_or_default()
    }

    pub fn credit(&self, source: &str) -> Dataset {
        let Manifest { log, created_at, license, source: site, .. } = &self.manifest;
        let maker = if log == PUBLIC_LOG { "HISTOR's public log" } else { "A HISTOR log" };
        Dataset {
            dataset_id: self.id,
            source: source.to_owned(),
            credit: site.as_ref().map_or_else(|| maker.to_owned(), |site| format!("{maker}, {site}")),
            license: license.clone(),
            created_at: *created_at,
            signed_by: Some(log.clone()),
        }
    }
}

fn file_of(table: &str) -> String {
    format!("{table}.jsonl.gz")
}

fn signed(folder: &Path) -> Result<(Id<32>, Manifest)> {
    let mut members = members(folder)?;
    let format = format_of(&members);
    ensure!(format == FORMAT, "its type is `{format}`, and this version of tooltrail reads only `{FORMAT}`");
    let signature = members.remove("signature").unwrap_or_default();
    let signature = signature["value"].as_str().context("it is not signed")?;
    let covered = serde_json_canonicalizer::to_vec(&members)?;
    let manifest: Manifest = serde_path_to_error::deserialize(serde_json::from_slice::<Value>(&covered)?)?;
    let key = public_key(&manifest.log).context("its `log` is not the did:key of an Ed25519 key")?;
    let signature = URL_SAFE_NO_PAD.decode(signature).ok().and_then(|bytes| Signature::from_slice(&bytes).ok());
    if signature.is_none_or(|signature| key.verify_strict(&covered, &signature).is_err()) {
        bail!("its signature does not hold, so it was altered after signing; download the dataset again");
    }
    Ok((Id::of(covered), manifest))
}

fn public_key(did: &str) -> Option<VerifyingKey> {
    let mut bytes = [0; ED25519.len() + 32];
    let length = bs58::decode(did.strip_prefix("did:key:z")?).onto(&mut bytes).ok()?;
    VerifyingKey::try_from(bytes[..length].strip_prefix(&ED25519)?).ok()
}

fn check_file(folder: &Path, name: &str, expected: Id<32>) -> Result<()> {
    // Anyone can sign a manifest.
    ensure!(Path::new(name).file_name() == Some(name.as_ref()), "the manifest lists `{name}`, outside its folder");
    let path = folder.join(name);
    ensure!(path.is_file(), "{} is missing, and the manifest lists it; download the whole dataset", path.display());
    if checksum(&path).with_context(|| path.display().to_string())? != expected {
        bail!("{} does not have the checksum that the manifest gives; download it again", path.display());
    }
    Ok(())
}

fn checksum(path: &Path) -> io::Result<Id<32>> {
    let (mut file, mut hasher) = (BufReader::with_capacity(1 << 18, File::open(path)?), Sha256::new());
    while let bytes @ [_, ..] = file.fill_buf()? {
        hasher.update(bytes);
        let length = bytes.len();
        file.consume(length);
    }
    Ok(Id(hasher.finalize().into()))
}
