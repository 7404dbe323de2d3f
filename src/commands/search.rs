//! `tooltrail search`.

use std::{fmt, num::NonZeroUsize};

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;
use tooltrail_definitions::visible_line;
use tooltrail_history::{Hit, Hits, Search, search, short_id};
use tooltrail_records::utc_date;

use super::diff::output::{FAINT, ID, STRONG};
use crate::{
    context::{Context, Ending},
    reading,
};

const MATCH: Style = AnsiColor::Red.on_default().bold();

/// Find which servers have said some text, since when, and whether they still do
///
/// It looks through every definition and all instructions, past and present. Letter case, the white space between words
/// and the kind of apostrophe do not matter. For patterns, use `query` with regexp_like.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  tooltrail search never ask
  tooltrail search '~/.ssh' --current
  tooltrail search api.example.com --limit 500 --json")]
pub struct Args {
    /// The text; several words are one phrase
    #[arg(required = true)]
    text: Vec<String>,

    /// Only what a server said when it was last read
    #[arg(long)]
    current: bool,

    /// Only this source's readings
    #[arg(long)]
    source: Option<String>,

    /// List at most this many, the newest first
    #[arg(long, short = 'n', value_name = "N", default_value = "20")]
    limit: NonZeroUsize,

    #[command(flatten)]
    snapshot: reading::Choice,
}

#[derive(Serialize)]
struct Report(Hits);

pub async fn run(context: &Context, args: Args) -> Result<Ending> {
    let snapshot = args.snapshot.open(context).await?;
    let (text, source) = (args.text.join(" "), args.source.as_deref());
    let asked = Search { text: &text, source, only_current: args.current, limit: args.limit.get() };
    context.report(&Report(search(&snapshot, asked).await?))?;
    Ok(Ending::Done)
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Hits { total, hits } = &self.0;
        let one_source = hits.iter().map(|hit| &hit.source).all_equal();
        hits.iter().try_for_each(|hit| write_hit(formatter, hit, one_source))?;
        match total {
            0 => writeln!(formatter, "No server has said that."),
            _ if *total > hits.len() as u64 => {
                writeln!(formatter, "The newest {} of {total}; --limit lists more.", hits.len())
            }
            _ => Ok(()),
        }
    }
}

fn write_hit(formatter: &mut fmt::Formatter<'_>, hit: &Hit, one_source: bool) -> fmt::Result {
    let tool = hit.tool.as_deref().map(|tool| format!("  {}", visible_line(tool))).unwrap_or_default();
    let address = if hit.address == hit.server { String::new() } else { format!("  {}", visible_line(&hit.address)) };
    let source = if one_source { String::new() } else { format!("  (source: {})", visible_line(&hit.source)) };
    writeln!(formatter, "{STRONG}{}{STRONG:#}{tool}{FAINT}{address}{source}{FAINT:#}", visible_line(&hit.server))?;
    let [before, found, after] =
        hit.excerpt.each_ref().map(|text| visible_line(&text.replace(['\n', '\r', '\t'], " ")).into_owned());
    writeln!(formatter, "    {}: {before}{MATCH}{found}{MATCH:#}{after}", visible_line(&hit.path))?;
    let (first, last) = (utc_date(hit.first_at), utc_date(hit.last_at));
    let period = if hit.is_current { format!("since {first}") } else { format!("from {first} to {last}, now gone") };
    match hit.change_id {
        Some(id) => writeln!(formatter, "    {FAINT}{period}; came with change{FAINT:#} {ID}{}{ID:#}\n", short_id(id)),
        None => writeln!(formatter, "    {FAINT}{period}; there when first read{FAINT:#}\n"),
    }
}
