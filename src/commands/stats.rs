//! `tooltrail stats`.

use std::{collections::BTreeMap, fmt};

use anyhow::{Result, bail, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use futures::{future::try_join_all, try_join};
use itertools::Itertools;
use jiff::civil::Date;
use serde::Serialize;
use tooltrail_definitions::visible;
use tooltrail_figures::{Figure, Headline, Query, Scope};
use tooltrail_records::Kind;

use crate::{
    context::{Context, Ending},
    reading::Choice,
    times::parse_date,
};

const HEADLINE: &str = "headline";
const BY_SOURCE: &str = "by_source";

/// Count changes: headline figures, breakdowns, and the SQL behind each
///
/// Sources are never added up. Every figure comes from one SQL file, which the snapshot ships and DuckDB can run.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  tooltrail stats
  tooltrail stats by_day by_label --from 2026-10-01
  tooltrail stats --source histor --core --without-largest 3
  tooltrail stats time_between --explain")]
pub struct Args {
    /// The figures to show [default: headline]
    #[arg(value_name = "FIGURE", value_parser = figure_names(), ignore_case = true)]
    figures: Vec<&'static Query>,

    /// Show every figure
    #[arg(long, conflicts_with = "figures")]
    all: bool,

    /// Print the SQL behind the figures, with these options written in
    #[arg(long)]
    explain: bool,

    /// Count from this UTC date on
    #[arg(long, value_name = "DATE", value_parser = parse_date)]
    from: Option<Date>,

    /// Count up to and including this UTC date
    #[arg(long, value_name = "DATE", value_parser = parse_date)]
    to: Option<Date>,

    /// Whose readings to count [default: our own, or the only source]
    #[arg(long, value_name = "LABEL")]
    source: Option<String>,

    /// Count only servers of this kind
    #[arg(long, value_parser = kinds(), ignore_case = true)]
    kind: Option<Kind>,

    /// Count only what HISTOR does: tools that came or went, descriptions and schemas
    #[arg(long)]
    core: bool,

    /// Leave out this operator; may be repeated
    #[arg(long, value_name = "OPERATOR")]
    without: Vec<String>,

    /// Leave out the N operators with the most changes
    #[arg(long, value_name = "N")]
    without_largest: Option<u32>,

    /// How many operators by_operator lists [default: 10]
    #[arg(long, value_name = "N")]
    top: Option<u32>,

    #[command(flatten)]
    snapshot: Choice,
}

fn figure_names() -> impl TypedValueParser<Value = &'static Query> {
    let value = |query: &Query| PossibleValue::new(query.name).alias(query.name.replace('_', "-")).help(&query.title);
    PossibleValuesParser::new(Query::figures().map(value))
        .try_map(|name| Query::named(&name).ok_or("there is no such figure"))
}

fn kinds() -> impl TypedValueParser<Value = Kind> {
    PossibleValuesParser::new(<Kind as strum::VariantNames>::VARIANTS).try_map(|name| name.parse::<Kind>())
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    headline: Option<Headline>,
    snapshot: String,
    scope: Scope,
    #[serde(flatten, serialize_with = "by_name")]
    figures: Vec<Figure>,
}

fn by_name<S: serde::Serializer>(figures: &[Figure], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(figures.iter().map(|figure| (figure.query.name, figure)))
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "Snapshot {}, {}", visible(&self.snapshot), self.scope)?;
        self.headline.iter().try_for_each(|headline| write!(formatter, "\n{headline}"))?;
        self.figures.iter().try_for_each(|figure| write!(formatter, "\n{figure}"))
    }
}

/// Each figure's SQL, by name.
#[derive(Serialize)]
struct Explanation(BTreeMap<&'static str, String>);

impl fmt::Display for Explanation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.values().try_for_each(|sql| writeln!(formatter, "{}", visible(sql)))
    }
}

pub async fn run(context: &Context, args: Args) -> Result<Ending> {
    let Args { figures, all, explain, from, to, source, kind, core, without, without_largest, top, snapshot } = args;
    if let Some((from, to)) = from.zip(to) {
        ensure!(from <= to, "--from {from} is after --to {to}");
    }
    let figures: Vec<_> = match figures.is_empty() {
        true => Query::figures().filter(|query| all || query.name == HEADLINE).collect(),
        false => figures.into_iter().unique_by(|query| query.name).collect(),
    };

    let snapshot = snapshot.open(context).await?;
    let mut scope = Scope { source: source.clone(), kind, from, to, core, without, top };
    if source.is_some() || without_largest.is_some() || figures.iter().any(|query| query.name != BY_SOURCE) {
        scope = scope.resolve(&snapshot)?;
    }
    if let Some(operator) = scope.unknown_operators(&snapshot).await?.first() {
        bail!("no server has the operator `{operator}`; `tooltrail stats by_operator` lists the largest");
    }
    if let Some(count) = without_largest {
        scope = scope.without_largest(&snapshot, count).await?;
    }
    // This one figure is there to set the sources side by side.
    let every_source = Scope { source: scope.source.clone().filter(|_| source.is_some()), ..scope.clone() };
    let scope_of = |query: &Query| if query.name == BY_SOURCE { &every_source } else { &scope };

    if explain {
        context.report(&Explanation(figures.iter().map(|query| (query.name, query.sql(scope_of(query)))).collect()))?;
        return Ok(Ending::Done);
    }
    let wants_headline = figures.iter().any(|query| query.name == HEADLINE) || context.json && scope.source.is_some();
    let headline = async { if wants_headline { Headline::of(&snapshot, &scope).await.map(Some) } else { Ok(None) } };
    let others = figures.iter().filter(|query| query.name != HEADLINE);
    let others = others.map(|query| Figure::compute(&snapshot, query.name, scope_of(query)));
    let (headline, figures) = try_join!(headline, try_join_all(others))?;
    context.report(&Report { headline, snapshot: snapshot.manifest().name.clone(), scope, figures })?;
    Ok(Ending::Done)
}
