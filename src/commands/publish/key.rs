//! Where the signing key comes from.

use std::{
    env, fmt,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result, anyhow, ensure};
use tooltrail_snapshots::{Error, SigningKey, real_path};

use crate::{context::Context, text};

const OWN_KEY: &str = "signing.key";
const PASSWORD: &str = "TOOLTRAIL_SIGNING_PASSWORD";

#[derive(Clone, Default, clap::Args)]
#[group(skip)]
pub struct Options {
    /// The minisign secret key; or put its text in TOOLTRAIL_SIGNING_KEY, and any password in
    /// TOOLTRAIL_SIGNING_PASSWORD [default: signing.key under --data, made by the first publish]
    #[arg(long, value_name = "FILE")]
    signing_key_file: Option<PathBuf>,

    // Hidden, since other users can read a command line.
    #[arg(long, env = "TOOLTRAIL_SIGNING_KEY", hide = true)]
    signing_key: Option<String>,
}

impl fmt::Debug for Options {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Options").field("signing_key_file", &self.signing_key_file).finish_non_exhaustive()
    }
}

impl Options {
    /// The key that was supplied, or else the one in the data folder.
    pub fn find(&self, context: &Context) -> Result<Option<SigningKey>> {
        let parse = |text: &str| SigningKey::parse(text, env::var(PASSWORD).ok());
        let read = |file: &Path| {
            let key = text::read(file).map_err(anyhow::Error::from).and_then(|text| Ok(parse(&text)?));
            key.with_context(|| format!("cannot use the signing key {}", file.display()))
        };
        let own = context.data.join(OWN_KEY);
        match (&self.signing_key_file, &self.signing_key) {
            (Some(file), _) => read(file).map(Some),
            (None, Some(text)) => parse(text).map(Some).context("cannot use the key in TOOLTRAIL_SIGNING_KEY"),
            (None, None) => own.exists().then(|| read(&own)).transpose(),
        }
    }

    pub fn find_or_make(&self, context: &Context) -> Result<SigningKey> {
        loop {
            if let Some(key) = self.find(context)? {
                return Ok(key);
            }
            let (key, file) = (SigningKey::generate()?, context.data.join(OWN_KEY));
            if key.save(&file)? {
                tracing::info!(
                    "made the signing key {}; back it up, and give readers its public half, {}",
                    file.display(),
                    key.public()
                );
                return Ok(key);
            }
            ensure!(file.exists(), "{} is a link to nothing", file.display());
        }
    }

    /// Fails if the key's file, or the place for it, is in one of the folders that are published.
    pub fn keep_out_of<'a>(&self, context: &Context, public: impl IntoIterator<Item = &'a Path>) -> Result<()> {
        for folder in public {
            for file in self.signing_key_file.iter().chain([&context.data.join(OWN_KEY)]) {
                ensure!(
                    !real_path(file).starts_with(real_path(folder)),
                    "the signing key {} would be inside {}, which is published; keep the two apart",
                    file.display(),
                    folder.display()
                );
            }
        }
        Ok(())
    }
}

/// Says what to do when a destination has another key's snapshots.
pub fn advise(error: Error) -> anyhow::Error {
    match error {
        Error::OtherKey { .. } => anyhow!(
            "{error}; supply that key with --signing-key-file or TOOLTRAIL_SIGNING_KEY, or publish somewhere else"
        ),
        other => other.into(),
    }
}
