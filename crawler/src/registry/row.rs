//! One row of the registry: a version of a server. Anyone can publish one, so each part stands or falls alone.

use jiff::Timestamp;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::value::RawValue;
use tooltrail_protocol::message::Members;
use tooltrail_records::{pypi_name, without_credentials};
use url::Url;

use crate::Skip;

/// The status of an entry that its publisher or a moderator has withdrawn.
pub const DELETED: &str = "deleted";
const ACTIVE: &str = "active";
const OFFICIAL: &str = "io.modelcontextprotocol.registry/official";
const MAX_URL_BYTES: usize = 4096;
const NOT_IN_A_VARIABLE: &AsciiSet = &CONTROLS.add(b' ').add(b'#');

/// A version of a server.
#[derive(Debug, Clone)]
pub struct Server {
    /// The version.
    pub version: Option<String>,
    /// `active`, `deprecated` or `deleted`.
    pub status: String,
    /// Its source repository.
    pub repository: Option<String>,
    /// Its remotes, then its npm and PyPI packages, those that use stdio first.
    pub addresses: Vec<Address>,
    /// Part of the row could not be understood, so an address that it lacks may still be meant.
    pub is_damaged: bool,
    is_latest: bool,
    published_at: Option<Timestamp>,
}

/// Somewhere that a server can be read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Address {
    /// A URL, `npm:NAME` or `pypi:NAME`.
    pub text: String,
    /// Why it cannot be read, if so.
    pub flaw: Option<Skip>,
    /// The transport that the entry declares.
    pub transport: Option<String>,
    /// A package's entry, as JSON.
    pub launch: Option<String>,
}

impl Server {
    /// A row's name and the rest of it, unless it has no name.
    pub fn parse(row: &str) -> Option<(String, Self)> {
        let row = Members::parse(row)?;
        // Early versions of the API had no wrapper around the server.
        let nested = row.get("server").and_then(Members::parse);
        let server = nested.as_ref().unwrap_or(&row);
        let name = server.string("name").filter(|name| !name.is_empty())?;
        let official = row.object("_meta").object(OFFICIAL);

        let mut is_damaged = false;
        let mut list = |key| {
            let items = serde_json::from_str::<Vec<&RawValue>>(server.get(key).unwrap_or("[]"));
            is_damaged |= items.is_err();
            items.unwrap_or_default().into_iter().map(RawValue::get)
        };
        let mut addresses: Vec<_> = list("remotes").map(remote).collect();
        let mut packages: Vec<_> = list("packages").filter_map(package).collect();
        packages.sort_by_key(|package| package.transport.as_deref().is_some_and(|transport| transport != "stdio"));
        addresses.append(&mut packages);
        addresses.shrink_to_fit();

        let repository = server.object("repository").string("url").filter(|url| !url.is_empty());
        let public = |text: String| match Url::parse(&text) {
            Ok(url) if without_credentials(&url) != url => without_credentials(&url).into(),
            _ => text,
        };
        let status = official.string("status").or_else(|| server.string("status"));
        let server = Self {
            version: server.string("version"),
            status: status.map_or_else(|| ACTIVE.to_owned(), |status| status.to_lowercase()),
            repository: repository.map(public),
            addresses,
            is_damaged,
            is_latest: official.get("isLatest") == Some("true"),
            published_at: official.string("publishedAt").and_then(|time| time.parse().ok()),
        };
        Some((name, server))
    }

    pub(super) fn is_latest(&self) -> bool {
        self.is_latest
    }

    /// The latest version counts. Where the flag is missing, doubled or on a deleted row, the newest active one does.
    pub(super) fn supersedes(&self, other: &Self) -> bool {
        let rank = |row: &Self| (row.status != DELETED, row.is_latest, row.status == ACTIVE, row.published_at);
        rank(self) >= rank(other)
    }
}

fn remote(entry: &str) -> Address {
    let entry = Members::parse(entry).unwrap_or_default();
    let text = filled(entry.string("url").unwrap_or_default().trim(), &entry.object("variables"));
    let is_http = |url: &Url| matches!(url.scheme(), "http" | "https") && url.as_str().len() <= MAX_URL_BYTES;
    let (text, flaw) = match Url::parse(&text).ok().filter(is_http) {
        Some(mut url) if !is_template(url.as_str()) => {
            // These fail only for a URL that cannot have a user.
            let _ = (url.set_username(""), url.set_password(None));
            (url.into(), None)
        }
        // Only a credential was left to fill in, and some servers list their tools without one.
        Some(url) if !is_template(without_credentials(&url).as_str()) => (without_credentials(&url).into(), None),
        _ if is_template(&text) => (text, Some(Skip::UrlTemplate)),
        _ => (text, Some(Skip::InvalidUrl)),
    };
    Address { text, flaw, transport: entry.string("type"), launch: None }
}

fn is_template(url: &str) -> bool {
    // A brace before a quote opens JSON in a query, not a variable.
    let opens_variable = |rest: &str| rest.starts_with(|next: char| next.is_ascii_alphabetic() || next == '_');
    ["{", "%7B"].iter().any(|brace| url.split(brace).skip(1).any(opens_variable))
}

/// `template` with each `{name}` that has a fixed or default value.
fn filled(template: &str, variables: &Members<'_>) -> String {
    let mut parts = template.split('{');
    let mut url = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let known = part.split_once('}').filter(|_| url.len() <= MAX_URL_BYTES).and_then(|(name, rest)| {
            let input = variables.object(name);
            Some((input.string("value").or_else(|| input.string("default")).filter(|value| !value.is_empty())?, rest))
        });
        match known {
            Some((value, rest)) => url.extend(utf8_percent_encode(&value, NOT_IN_A_VARIABLE).chain([rest])),
            None => url.extend(["{", part]),
        }
    }
    url
}

fn package(text: &str) -> Option<Address> {
    let entry = Members::parse(text)?;
    let name = entry.string("identifier")?;
    let name = name.trim();
    let address = match entry.string("registryType")?.to_lowercase().as_str() {
        _ if name.is_empty() || name.contains(':') => return None,
        "npm" => format!("npm:{name}"),
        "pypi" => format!("pypi:{}", pypi_name(name)),
        _ => return None,
    };
    let launch = tooltrail_definitions::json::Value::parse(text).ok().map(|entry| entry.to_string());
    Some(Address { text: address, flaw: None, transport: entry.object("transport").string("type"), launch })
}
