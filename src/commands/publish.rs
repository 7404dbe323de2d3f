//! `tooltrail publish`.

use std::{fmt, path::PathBuf};

use anyhow::Result;
use jiff::civil::Date;
use serde::Serialize;
use tooltrail_records::utc_date;
use tooltrail_snapshots::{Draft, Edition, Imprint, Shelf, SigningKey};

use crate::{
    context::{Context, Ending},
    times::parse_date,
};

/// Write the store as a dated, signed snapshot, and print its folder
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    options: Options,
}

#[derive(Debug, Clone, Default, clap::Args)]
#[group(skip)]
pub struct Options {
    /// The date in the snapshot's name [default: today, in UTC]
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = parse_date)]
    pub date: Option<Date>,
}

#[derive(Debug, Serialize)]
pub struct Report {
    pub folder: PathBuf,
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

pub async fn stage(context: &Context, options: &Options) -> Result<Report> {
    let path = context.data.join("signing.key");
    if !path.exists() {
        SigningKey::generate()?.save(&path)?;
    }
    let key = SigningKey::parse(&std::fs::read_to_string(path)?, None)?;
    let mut shelf = Shelf::lock(&context.snapshots())?;
    let (previous, now) = (shelf.latest().await?, context.now());
    let imprint = Imprint {
        date: options.date.unwrap_or(utc_date(now)),
        now,
        edition: Edition::Full,
        publisher: None,
        license: None,
        previous: previous.clone(),
        taken_names: Vec::new(),
    };
    let draft = Draft::write(&shelf, &context.store()?.view()?, imprint, previous.as_ref(), key.public())?;
    let snapshot = draft.seal(&mut shelf, Vec::new(), &key).await?;
    Ok(Report { folder: context.snapshots().join(&snapshot.manifest().name) })
}
