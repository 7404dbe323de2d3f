//! `tooltrail publish`.

mod key;

use std::{
    fmt,
    num::NonZeroUsize,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result, ensure};
use jiff::civil::Date;
use serde::Serialize;
use tooltrail_definitions::Id;
use tooltrail_records::{Observation, Row, utc_date};
use tooltrail_snapshots::{
    Copied, Destination, Draft, Edition, Error, Imprint, Location, PublicKey, Shelf, SigningKey, Snapshot,
};
use tooltrail_store::{Added, View};

use crate::{
    context::{Context, Ending},
    import,
    times::parse_date,
};

/// Where the hashes edition is kept, in the data folder.
pub const HASHES: &str = "snapshots-hashes";

/// Write the store as a dated, signed Parquet snapshot, and print its folder
///
/// A snapshot appears whole or not at all, and is never altered: the second of one date is DATE.2. Parts that did not
/// change are shared with the snapshot before, and are not uploaded again.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  tooltrail publish
  tooltrail publish --to /srv/www/tooltrail --publisher 'Example Lab' --license CC-BY-4.0
  tooltrail publish --to s3://example/tooltrail --edition hashes --keep 7")]
pub struct Args {
    #[command(flatten)]
    options: Options,
}

#[derive(Debug, Clone, Default, clap::Args)]
#[group(skip)]
pub struct Options {
    /// Also copy the snapshot to a folder, or to s3://BUCKET/PREFIX with credentials from the AWS_* variables
    #[arg(long, value_name = "DIR or URL")]
    pub to: Option<Location>,

    /// The date in the snapshot's name [default: today, in UTC]
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = parse_name_date)]
    pub date: Option<Date>,

    /// full, or hashes: only hashes, labels and counts are published, and the full edition stays under --data
    #[arg(long, default_value_t, value_parser = parse_edition)]
    pub edition: Edition,

    /// Whom citations should name [default: as in the snapshot before]
    #[arg(long, value_name = "NAME")]
    pub publisher: Option<String>,

    /// The SPDX id of the licence for your own work in the snapshot [default: as in the snapshot before]
    #[arg(long, value_name = "ID")]
    pub license: Option<String>,

    /// Then delete all but the newest N snapshots under --data [default: keep all]
    #[arg(long, value_name = "N")]
    pub keep: Option<NonZeroUsize>,

    /// Then delete all but the newest N snapshots at --to, though others may cite them [default: keep all]
    #[arg(long, value_name = "N")]
    pub keep_published: Option<NonZeroUsize>,

    #[command(flatten)]
    key: key::Options,
}

fn parse_name_date(text: &str) -> Result<Date> {
    let date = parse_date(text)?;
    ensure!(date.year() >= 0, "the year must not be negative");
    Ok(date)
}

fn parse_edition(text: &str) -> Result<Edition, &'static str> {
    text.trim().parse().map_err(|_| "the editions are full and hashes")
}

impl Options {
    /// Fails if the signing key is inside `folder`, which is to be public.
    pub fn keep_key_out_of(&self, context: &Context, folder: &Path) -> Result<()> {
        self.key.keep_out_of(context, [folder])
    }

    /// The key that our snapshots are signed by.
    pub fn public_key(&self, context: &Context) -> Result<PublicKey> {
        let missing = "there is no signing key; supply it with --signing-key-file or TOOLTRAIL_SIGNING_KEY";
        Ok(self.key.find(context)?.context(missing)?.public().clone())
    }
}

#[derive(Debug, Serialize)]
pub struct Report {
    /// Of the edition that is published.
    pub folder: PathBuf,
    name: String,
    edition: Edition,
    manifest_sha256: Id<32>,
    public_key: String,
    bytes: u64,
    written: Copied,
    to: Option<Location>,
    sent: Option<Copied>,
    pruned: Vec<Location>,
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.folder.display().fmt(formatter)
    }
}

pub async fn run(context: &Context, args: Args) -> Result<Ending> {
    context.report(&stage(context, &args.options).await?)?;
    Ok(Ending::Done)
}

/// Writes the next snapshot, and copies it to the destination.
pub async fn stage(context: &Context, options: &Options) -> Result<Report> {
    let destination = options.to.as_ref().map(Destination::new).transpose()?;
    let mut shelves = vec![(Edition::Full, context.snapshots())];
    shelves.extend((options.edition == Edition::Hashes).then(|| (Edition::Hashes, context.data.join(HASHES))));
    let public = shelves.iter().map(|(_, folder)| folder.as_path());
    options.key.keep_out_of(context, public.chain(options.to.as_ref().and_then(Location::as_folder)))?;

    let store = context.store()?;
    let key = options.key.find_or_make(context)?;
    let (mut published, mut taken_names) = (None, Vec::new());
    if let Some(destination) = &destination {
        published = destination.latest(key.public(), options.edition).await.map_err(key::advise)?;
        taken_names = destination.taken_names().await?;
    }
    let mut newest = None;
    for (edition, folder) in &shelves {
        let now = context.now();
        let imprint = Imprint {
            date: options.date.unwrap_or(utc_date(now)),
            now,
            edition: *edition,
            publisher: options.publisher.clone(),
            license: options.license.clone(),
            previous: published.clone().filter(|_| *edition == options.edition),
            taken_names: taken_names.clone(),
        };
        newest = Some(write(&store.view()?, folder, imprint, &key).await?);
    }
    let (snapshot, written) = newest.context("no edition was written")?;
    let (manifest, folder) = (snapshot.manifest(), PathBuf::from(snapshot.location().to_string()));
    tracing::info!("wrote {}; {written}", manifest.name);

    if manifest.rows(Observation::table().name) == 0 {
        tracing::warn!(
            "the store in {} has no observations; add some with `crawl` or `import`",
            context.data.display()
        );
    }

    let (mut sent, mut pruned) = (None, Vec::new());
    if let Some(destination) = &destination {
        let failed = || format!("{} is written, but was not published to {}", folder.display(), destination.location());
        let copied = destination.receive(&snapshot).await.with_context(failed)?;
        tracing::info!("published to {}; {copied}", destination.location());
        sent = Some(copied);
        pruned = prune(destination, options.keep_published).await?;
    }
    for (_, folder) in shelves {
        pruned.extend(prune(&Destination::new(&folder.into())?, options.keep).await?);
    }
    Ok(Report {
        folder,
        name: manifest.name.clone(),
        edition: manifest.edition,
        manifest_sha256: snapshot.id(),
        public_key: manifest.public_key.clone(),
        bytes: manifest.bytes(),
        written,
        to: options.to.clone(),
        sent,
        pruned,
    })
}

/// Puts the next snapshot in `folder`. It follows the destination's newest, or else the folder's.
async fn write(view: &View<'_>, folder: &Path, mut imprint: Imprint, key: &SigningKey) -> Result<(Snapshot, Copied)> {
    let mut shelf = Shelf::lock(folder)?;
    let earlier = match shelf.latest().await {
        Err(damaged @ Error::Damaged { .. }) => {
            tracing::warn!("{damaged}, so nothing of that snapshot is reused");
            None
        }
        latest => latest?,
    };
    if let Some(earlier) = earlier.as_ref().filter(|earlier| earlier.manifest().public_key != key.public().to_string())
    {
        tracing::warn!(
            "{} was signed by another key; readers will need the new one, {}",
            earlier.location(),
            key.public()
        );
    }
    imprint.previous = imprint.previous.or(earlier.clone());
    let draft = Draft::write(&shelf, view, imprint, earlier.as_ref(), key.public()).await?;
    let (figures, written) = (tooltrail_figures::published(draft.snapshot()).await?, draft.written);
    Ok((draft.seal(&mut shelf, figures, key).await?, written))
}

async fn prune(place: &Destination, keep: Option<NonZeroUsize>) -> Result<Vec<Location>> {
    let Some(keep) = keep else { return Ok(Vec::new()) };
    let failed = || format!("the snapshot is published, but old ones at {} could not be deleted", place.location());
    let pruned =
        Vec::from_iter(place.prune(keep).await.with_context(failed)?.iter().map(|name| place.location().join(name)));
    pruned.iter().for_each(|old| tracing::info!("deleted {old}"));
    Ok(pruned)
}

/// Gives the store whatever history it lacks of the newest snapshots under the data folder and at the destination.
/// `None` means that nothing is published yet, or that nothing was lacking.
pub async fn restore(context: &Context, options: &Options) -> Result<Option<Added>> {
    let (shelf, mut restored) = (Location::from(context.snapshots()), None);
    for place in [Some(&shelf), options.to.as_ref()].into_iter().flatten() {
        let latest = match Snapshot::open(place).await {
            Err(Error::Absent(_)) => continue,
            opened => opened?,
        };
        if !lacks(&context.store()?.view()?, &latest).await? {
            continue;
        }
        let mut from = latest.location().clone();
        ensure!(
            latest.manifest().edition == Edition::Full,
            "the store lacks history that {from} has, and the hashes edition cannot restore it; import the full edition"
        );
        let key = if *place == shelf { latest.key()? } else { options.public_key(context)? };
        if *place != shelf && latest.key()? == key {
            // With a copy here, tonight's snapshot shares its parts in place of writing all history again.
            match Destination::new(&shelf)?.receive(&latest).await {
                Ok(_) => from = shelf.join(&latest.manifest().name),
                Err(Error::Refused(_) | Error::OtherKey { .. }) => {}
                Err(error) => return Err(error.into()),
            }
        }
        *restored.get_or_insert_default() += import::snapshot::import(context, &from, Some(&key)).await?;
    }
    Ok(restored)
}

async fn lacks(view: &View<'_>, snapshot: &Snapshot) -> Result<bool> {
    let runs = view.runs()?;
    let lacks_a_run = snapshot.manifest().runs.iter().any(|run| runs.iter().all(|known| known.run_id != run.run_id));
    Ok(lacks_a_run || !snapshot.is_held_by(view).await?)
}
