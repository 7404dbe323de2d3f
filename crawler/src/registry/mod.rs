//! Listing a registry through its `/v0.1/servers` API.

mod row;

use std::{
    collections::{BTreeMap, HashSet},
    time::Duration,
};

use reqwest::{Client, redirect::Policy};
pub use row::{Address, DELETED, Server};
use serde_json::value::RawValue;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tooltrail_protocol::{Failure, MAX_BYTES, Outcome, http::retry_after, message::Members};
use url::Url;

use crate::{Network, is_loopback};

const MAX_PAGES: usize = 100_000;
const PAGE_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_RETRIES: u32 = 5;
const FIRST_WAIT: Duration = Duration::from_secs(2);
/// A registry on this machine has no network trouble to wait out.
const FIRST_WAIT_ON_LOOPBACK: Duration = Duration::from_millis(50);
const LONGEST_WAIT: Duration = Duration::from_secs(300);
/// Each HTTP 429 adds this to the pause between pages, up to ten times.
const SLOWING: Duration = Duration::from_millis(100);

/// What a registry says.
#[derive(Debug, Default)]
pub struct Walk {
    /// The current version of each server, by name.
    pub servers: BTreeMap<String, Server>,
    /// How many rows were seen, of all versions.
    pub rows: usize,
    /// How many of those could not be understood.
    pub bad_rows: usize,
    /// Why the listing broke off, if it did. Then nothing follows from a server's absence.
    pub gap: Option<String>,
}

/// Pages through the whole registry at `base`, one request at a time. `progress` hears of each page's rows.
pub async fn walk(network: &Network, base: &Url, stop: &CancellationToken, progress: impl Fn(usize)) -> Walk {
    let mut walk = Walk::default();
    let ending = stop.run_until_cancelled(walk.read_pages(network, base, progress)).await;
    let why = ending.map_or(Some("the run was stopped".to_owned()), |ending| ending.err().map(|why| why.to_string()));
    if let Some(why) = why {
        walk.gap = Some(format!("the registry listing broke off after {} rows ({why})", walk.rows));
        // The current version of any other may be in the part that did not come.
        walk.servers.retain(|_, server| server.is_latest());
    }
    walk
}

impl Walk {
    async fn read_pages(&mut self, network: &Network, base: &Url, progress: impl Fn(usize)) -> Result<(), Failure> {
        let client =
            network.client(base, is_loopback(base))?.redirect(Policy::limited(5)).timeout(PAGE_TIMEOUT).build()?;
        let first_wait = if is_loopback(base) { FIRST_WAIT_ON_LOOPBACK } else { FIRST_WAIT };
        let mut pager = Pager { client, first_wait, pace: Duration::ZERO };
        let (mut cursor, mut cursors) = (None::<String>, HashSet::new());
        for _ in 0..MAX_PAGES {
            let before = self.rows;
            cursor = pager.get(&page_url(base, cursor.as_deref()), |page| self.add_page(page)).await?;
            progress(self.rows - before);
            match &cursor {
                None => return Ok(()),
                Some(cursor) if cursors.insert(cursor.clone()) => {}
                Some(_) => return Err(Failure::new(Outcome::CursorLoop, "a cursor came twice")),
            }
        }
        Err(Failure::new(Outcome::TooManyPages, format_args!("more than {MAX_PAGES} pages")))
    }

    /// Takes in a page, and gives the next one's cursor.
    fn add_page(&mut self, page: &str) -> Result<Option<String>, Failure> {
        let invalid = || Failure::new(Outcome::InvalidReply, "the reply is not a page of servers");
        let page = Members::parse(page.trim_start_matches('\u{feff}')).ok_or_else(invalid)?;
        let metadata = page.object("metadata");
        // Go writes an empty list as null.
        let rows = page.get("servers").or(metadata.get("count").filter(|count| *count == "0").map(|_| "[]"));
        let rows: Vec<&RawValue> = rows.and_then(|rows| serde_json::from_str(rows).ok()).ok_or_else(invalid)?;
        for row in rows {
            self.rows += 1;
            let parsed = Server::parse(row.get());
            self.bad_rows += usize::from(parsed.as_ref().is_none_or(|(_, server)| server.is_damaged));
            if let Some((name, server)) = parsed
                && self.servers.get(&name).is_none_or(|known| server.supersedes(known))
            {
                self.servers.insert(name, server);
            }
        }
        let cursor = |key| metadata.string(key).or_else(|| metadata.get(key).map(str::to_owned));
        Ok(cursor("nextCursor").or_else(|| cursor("next_cursor")).filter(|cursor| !cursor.is_empty()))
    }
}

/// People give the registry's root, or the address of its list.
fn page_url(base: &Url, cursor: Option<&str>) -> Url {
    let mut url = base.clone();
    let path = base.path().trim_end_matches('/').trim_end_matches("/servers");
    let version = if path.ends_with("/v0") || path.ends_with("/v0.1") { "" } else { "/v0.1" };
    url.set_path(&format!("{path}{version}/servers"));
    let query = [("limit", Some("100")), ("include_deleted", Some("true")), ("cursor", cursor)];
    url.query_pairs_mut().extend_pairs(query.into_iter().filter_map(|(key, value)| Some((key, value?))));
    url
}

struct Pager {
    client: Client,
    first_wait: Duration,
    pace: Duration,
}

impl Pager {
    /// What `read` makes of a page, asked for again while the fault may pass.
    async fn get<T>(&mut self, url: &Url, mut read: impl FnMut(&str) -> Result<T, Failure>) -> Result<T, Failure> {
        let (mut retries, mut wait) = (0, self.pace);
        loop {
            if !wait.is_zero() {
                sleep(wait).await;
            }
            let mut asked = None;
            let failure = match self.fetch(url, &mut asked).await.and_then(|page| read(&String::from_utf8_lossy(&page)))
            {
                Ok(value) => return Ok(value),
                Err(failure) => failure,
            };
            if failure.outcome == Outcome::RateLimited {
                self.pace = (self.pace + SLOWING).min(SLOWING * 10);
            }
            wait = (self.first_wait * (1 << retries)).max(asked.unwrap_or_default());
            retries += if failure.outcome == Outcome::Timeout { 2 } else { 1 };
            let is_refusal = matches!(failure.http_status, Some(400..=407 | 409..=428));
            if is_refusal || retries > MAX_RETRIES || wait > LONGEST_WAIT {
                return Err(failure);
            }
        }
    }

    async fn fetch(&self, url: &Url, asked_wait: &mut Option<Duration>) -> Result<Vec<u8>, Failure> {
        let mut response = self.client.get(url.clone()).header("accept", "application/json").send().await?;
        if !response.status().is_success() {
            *asked_wait = retry_after(response.headers());
            return Err(Failure::of_response(&response));
        }
        let mut page = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            page.extend_from_slice(&chunk);
            if page.len() > MAX_BYTES {
                return Err(Failure::too_large());
            }
        }
        Ok(page)
    }
}
