//! `tooltrail query`.

use std::io::{self, BufWriter};

use anyhow::Result;
use tooltrail_snapshots::Format;

use crate::{
    context::{Context, Ending},
    reading::Choice,
};

/// Ask a snapshot a question in SQL
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The query
    sql: String,

    /// table, csv, json, jsonl or parquet
    #[arg(long, default_value = "table")]
    format: Format,

    #[command(flatten)]
    snapshot: Choice,
}

pub async fn run(context: &Context, args: Args) -> Result<Ending> {
    let answer = args.snapshot.open(context).await?.ask(&args.sql, &[]).await?;
    answer.write(if context.json { Format::Json } else { args.format }, &mut BufWriter::new(io::stdout())).await?;
    Ok(Ending::Done)
}
