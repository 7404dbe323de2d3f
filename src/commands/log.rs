//! `tooltrail log`.

mod report;

use std::{cmp::Reverse, ops::RangeInclusive};

use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use itertools::Itertools;
use jiff::civil::Date;
use report::{Line, Report};
use tooltrail_definitions::Label;
use tooltrail_history::{Event, Found, What, find_server, recent_changes, reviews};
use tooltrail_records::{Change, utc_date};
use tooltrail_snapshots::Snapshot;

use super::diff::output::Scope;
use crate::{
    context::{Context, Ending},
    reading,
    times::parse_date,
};

/// How many changes are listed when no server is named.
const RECENT: usize = 50;

/// List a server's history, or the newest changes of all servers
///
/// The newest come first, and times are UTC. When a name has moved to another address, the move is listed with the diff
/// across it.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  tooltrail log com.example/weather
  tooltrail log npm:@acme/files --patch --from 2026-09-01
  tooltrail log com.example/weather --tool publish
  tooltrail log --label directive_increase --limit 20")]
#[command(mut_arg("tool", |tool| tool.requires("server")))]
pub struct Args {
    /// A registry name, an address, or a part of one that only one server has
    server: Option<String>,

    /// Show each change's diff
    #[arg(long, short)]
    patch: bool,

    /// Also list the registry's versions, failed readings and recoveries
    #[arg(long, requires = "server")]
    all: bool,

    /// Only changes with this label; if repeated, with any of them
    #[arg(long, value_name = "LABEL", ignore_case = true, value_delimiter = ',', value_parser = label_parser())]
    label: Vec<Label>,

    /// Only from this UTC date on
    #[arg(long, value_name = "DATE", value_parser = parse_date)]
    from: Option<Date>,

    /// Only up to and including this UTC date
    #[arg(long, value_name = "DATE", value_parser = parse_date)]
    to: Option<Date>,

    /// List at most this many [default: all of one server's, or 50]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,

    /// Only this source's readings
    #[arg(long)]
    source: Option<String>,

    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    snapshot: reading::Choice,
}

fn label_parser() -> impl TypedValueParser<Value = Label> {
    PossibleValuesParser::new(Label::ALL.iter().map(|label| label.name())).try_map(|name| name.to_lowercase().parse())
}

pub async fn run(context: &Context, args: Args) -> Result<Ending> {
    let snapshot = args.snapshot.open(context).await?;
    let mut report = match &args.server {
        Some(server) => args.of_server(&snapshot, server).await?,
        None => args.of_all(&snapshot).await?,
    };
    // Only its diff tells whether a change touched a tool.
    let limit = args.limit.unwrap_or(usize::MAX);
    if args.scope.tool.is_empty() {
        report.events.truncate(limit);
    }
    args.add_diffs(&snapshot, &mut report.events).await?;
    report.events.truncate(limit);
    context.report(&report)?;
    Ok(Ending::Done)
}

impl Args {
    fn days(&self) -> RangeInclusive<Date> {
        self.from.unwrap_or(Date::MIN)..=self.to.unwrap_or(Date::MAX)
    }

    fn has_label(&self, change: Option<&Change>) -> bool {
        self.label.is_empty()
            || change.is_some_and(|change| self.label.iter().any(|label| change.labels.contains(*label)))
    }

    async fn of_server(&self, snapshot: &Snapshot, server: &str) -> Result<Report> {
        let mut timelines = find_server(snapshot, server).await?;
        let sources = timelines.iter().map(|timeline| &timeline.source).join(", ");
        timelines.retain(|timeline| self.source.as_ref().is_none_or(|source| *source == timeline.source));
        ensure!(!timelines.is_empty(), "that source has no readings of this server; these have: {sources}");
        let mut report = Report::default();
        for timeline in timelines {
            let line = |event: &Event| {
                let moved_from = if let What::Moved { from, .. } = event.what { timeline.target(from) } else { None };
                Some(Line::new(event.clone(), &timeline.server, timeline.target(event.target_id)?, moved_from))
            };
            report.events.extend(timeline.events.iter().filter(|event| self.lists(event)).filter_map(line));
            report.targets.extend(timeline.targets);
            report.server = Some(timeline.server);
        }
        report.events.sort_by_key(|line| Reverse(line.event.at));
        Ok(report)
    }

    fn lists(&self, event: &Event) -> bool {
        let is_routine = match &event.what {
            What::Listed { status, .. } => status == "active",
            what => matches!(what, What::Failing { .. } | What::Recovered),
        };
        (self.all || !is_routine) && self.days().contains(&utc_date(event.at)) && self.has_label(event.change())
    }

    async fn of_all(&self, snapshot: &Snapshot) -> Result<Report> {
        let (source, limit) = (self.source.as_deref(), self.limit.unwrap_or(RECENT));
        let changes =
            recent_changes(snapshot, self.days(), source, limit, |change| self.has_label(Some(change))).await?;
        let line = |Found { change, target, .. }| {
            let event = Event { at: change.changed_at, target_id: change.target_id, what: What::Changed(change) };
            Line::new(event, &target.server, &target, None)
        };
        Ok(Report { events: changes.into_iter().map(line).collect(), ..Report::default() })
    }

    async fn add_diffs(&self, snapshot: &Snapshot, lines: &mut Vec<Line>) -> Result<()> {
        let all = self.patch || self.scope.full || !self.scope.tool.is_empty();
        let wanted = |line: &&mut Line| line.event.change().is_some() && (all || line.moved_from.is_some());
        let mut wanted: Vec<_> = lines.iter_mut().filter(wanted).collect();
        let changes: Vec<_> = wanted.iter().filter_map(|line| line.event.change()).collect();
        let reviews = reviews(snapshot, &changes, self.scope.detail()).await?;
        for (line, mut review) in wanted.iter_mut().zip(reviews) {
            self.scope.narrow(&mut review);
            line.diff = Some(review);
        }
        if !self.scope.tool.is_empty() {
            lines.retain(|line| line.diff.as_ref().is_some_and(|review| !review.sections.is_empty()));
        }
        Ok(())
    }
}
