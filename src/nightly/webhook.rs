//! Tells a webhook of watched servers' changes: each once, and only what is news.

use std::{collections::HashMap, fmt, time::Duration};

use anyhow::{Result, ensure};
use glob::Pattern;
use jiff::{SignedDuration, Timestamp, civil::Date};
use reqwest::{Client, StatusCode, redirect};
use serde::Serialize;
use tooltrail_definitions::{Detail, Diff, Label, Review, visible_line};
use tooltrail_records::{Change, Kind, OWN_SOURCE, Target, TargetId, utc_date};
use tooltrail_store::{Store, View};
use url::Url;

use super::night::StageReport;
use crate::context::Context;

/// A change that could not be delivered for this long is given up.
const NEWS_FOR: SignedDuration = SignedDuration::from_hours(14 * 24);
const LONGEST_DIFF: usize = 16_000;
const TIMEOUT: Duration = Duration::from_secs(20);
const WATCHED_SINCE: &str = "webhook_watched_since";
const SENT: &str = "webhook_sent";

#[derive(Debug, Clone, Default, clap::Args)]
#[group(skip)]
pub struct Options {
    /// POST each new change of a watched server here, as JSON
    #[arg(long, value_name = "URL")]
    pub webhook: Option<Url>,

    /// A registry name, address or operator to watch, where * stands for anything; repeat it for more
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    watch: Vec<Pattern>,
}

#[derive(Serialize)]
pub struct Report {
    sent: usize,
    waiting: usize,
    error: Option<String>,
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Changes sent: {}.", self.sent)
    }
}

impl StageReport for Report {
    fn gap(&self) -> Option<String> {
        self.error.as_ref().map(|error| format!("{error}; changes that wait for the next run: {}", self.waiting))
    }
}

#[derive(Serialize)]
struct Message<'a> {
    /// One line for a chat room.
    text: String,
    server: &'a str,
    address: &'a str,
    #[serde(flatten)]
    change: &'a Change,
    diff: String,
}

/// Notes the patterns that are new, before the night's readings, so that a run that is killed loses no news.
pub fn begin_watching(store: &mut Store, options: &Options, now: Timestamp) -> tooltrail_store::Result<()> {
    let mut batch = store.batch()?;
    let known: HashMap<String, Timestamp> = batch.memo(WATCHED_SINCE, "")?.unwrap_or_default();
    let since = |pattern: &Pattern| (pattern.to_string(), known.get(pattern.as_str()).copied().unwrap_or(now));
    batch.set_memo(WATCHED_SINCE, "", &options.watch.iter().map(since).collect::<HashMap<_, _>>())?;
    batch.commit().map(drop)
}

pub async fn stage(context: &Context, url: &Url, options: &Options) -> Result<Report> {
    ensure!(!options.watch.is_empty(), "no server is watched; name some with --watch, or all with --watch '*'");
    let mut store = context.store()?;
    let news = news(&store.view()?, &options.watch, context.now())?;
    let client = Client::builder().timeout(TIMEOUT).redirect(redirect::Policy::none()).build()?;
    let mut report = Report { sent: 0, waiting: news.len(), error: None };
    for (target, change) in &news {
        let message = message(&store.view()?, target, change)?;
        let request = client.post(url.clone()).header("Idempotency-Key", change.change_id.to_string()).json(&message);

        // A webhook's address is its password, so it stays out of messages.
        match request.send().await.map(|reply| reply.status()).map_err(reqwest::Error::without_url) {
            Ok(status) if status.is_success() => {
                let mut batch = store.batch()?;
                batch.set_memo(SENT, &delivery_key(change), &true)?;
                batch.commit()?;
                (report.sent, report.waiting) = (report.sent + 1, report.waiting - 1);
            }
            Ok(status) => {
                report.error = Some(format!("the webhook answered {status}"));
                // One message that it dislikes must not hold up the others.
                if !matches!(
                    status,
                    StatusCode::BAD_REQUEST | StatusCode::PAYLOAD_TOO_LARGE | StatusCode::UNPROCESSABLE_ENTITY
                ) {
                    break;
                }
            }
            Err(error) => {
                report.error = Some(format!("the webhook cannot be reached: {:#}", anyhow::Error::from(error)));
                break;
            }
        }
    }
    Ok(report)
}

/// Not the change's id, which moves when an older package version is filled in before it.
fn delivery_key(change: &Change) -> String {
    format!("{} {}", change.target_id, change.changed_at)
}

/// The watched changes that have not been sent, oldest first.
fn news(view: &View<'_>, patterns: &[Pattern], now: Timestamp) -> Result<Vec<(Target, Change)>> {
    let since: HashMap<String, Timestamp> = view.memo(WATCHED_SINCE, "")?.unwrap_or_default();
    let mut names = HashMap::<TargetId, Vec<String>>::new();
    for listing in view.open_listings()? {
        names.entry(listing.entry.target_id).or_default().push(listing.entry.server);
    }
    let mut news = Vec::new();
    for change in view.changes(utc_date(now - NEWS_FOR)..=Date::MAX)? {
        let Some(target) = view.target(change.target_id)?.filter(|target| target.source == OWN_SOURCE) else {
            continue;
        };
        let listed_as = names.get(&target.target_id).into_iter().flatten();
        let names: Vec<_> = [&target.server, &target.address, &target.operator].into_iter().chain(listed_as).collect();
        let matching = patterns
            .iter()
            .filter(|pattern| names.iter().any(|name| *name == pattern.as_str() || pattern.matches(name)));
        let Some(watched_since) = matching.filter_map(|pattern| since.get(pattern.as_str()).copied()).min() else {
            continue;
        };
        if view.memo::<bool>(SENT, &delivery_key(&change))?.is_none()
            && found_at(view, &target, &change)? >= Some(watched_since)
        {
            news.push((target, change));
        }
    }
    news.sort_by_key(|(_, change)| change.changed_at);
    Ok(news)
}

/// When we first saw the change. A package's release from before we knew the package is history, and has no such time.
fn found_at(view: &View<'_>, target: &Target, change: &Change) -> Result<Option<Timestamp>> {
    if target.kind == Kind::Remote {
        return Ok(Some(change.changed_at));
    }
    let observations = view.observations(target.target_id)?;
    let was_tracked = observations.first().is_some_and(|first| first.observed_at < change.changed_at);
    let reading =
        observations.iter().find(|seen| seen.toolset_id.is_some() && seen.attempt.version == change.to_version);
    Ok(reading.filter(|_| was_tracked).map(|reading| reading.observed_at))
}

fn message<'a>(view: &View<'_>, target: &'a Target, change: &'a Change) -> Result<Message<'a>> {
    let toolsets = view.toolsets(&[change.from_toolset, change.to_toolset])?;
    let review =
        Review::new(&Diff::between(&toolsets[&change.from_toolset], &toolsets[&change.to_toolset])?, Detail::Brief);
    let mut diff = anstream::adapter::strip_str(&review.to_string()).to_string();
    if diff.len() > LONGEST_DIFF {
        diff.truncate(diff.floor_char_boundary(LONGEST_DIFF));
        diff += &format!("\n… see the rest with `tooltrail show {}`", change.change_id);
    }
    // Chat services read `<…>` as a link or a mention, and `@name` as a mention; inside backticks they read nothing.
    let name = visible_line(&target.server).replace(['<', '>', '&', '`'], "_");
    let labels: Vec<_> = change.labels.iter().map(Label::name).collect();
    let text = format!("`{name}` changed ({}): `tooltrail show {}`", labels.join(", "), change.change_id);
    Ok(Message { text, server: &target.server, address: &target.address, change, diff })
}
