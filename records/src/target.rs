//! What is read, and who runs it.

use std::{fmt, str::FromStr};

use itertools::Itertools;
use tooltrail_definitions::Id;
use url::{Host, Url};

use crate::is_secret_name;

/// The id of a source and an address.
pub type TargetId = Id<16>;

/// The source of tooltrail's own readings.
pub const OWN_SOURCE: &str = "tooltrail";

names! {
    /// Where a server runs from.
    pub enum Kind {
        /// A server that someone else hosts.
        Remote,
        /// An npm package.
        Npm,
        /// A PyPI package.
        Pypi,
    }
}

columns! {
    /// One row for each address in each source. An address that several registry names share is one target.
    pub struct Target in "targets" {
        /// From the source and the address.
        pub target_id: TargetId,
        /// Who made the readings: `tooltrail`, or the label of an import. Sources are never compared.
        pub source: String,
        /// `remote`, `npm` or `pypi`.
        pub kind: Kind,
        /// A URL without credentials, `npm:NAME`, `pypi:NAME`, or the `server` of imported lines.
        pub address: String,
        /// Its first registry name; without one, the address.
        pub server: String,
        /// A remote's registrable domain or whole IP address, an npm scope, or else the package or address.
        pub operator: String,
    }
}

impl Target {
    /// The target at `address`, which loses any credentials first.
    pub fn new(source: &str, address: &str, server: Option<&str>) -> Self {
        let as_url = |text| Url::parse(text).ok().filter(Url::has_host);
        let (kind, address, operator) = match (as_url(address), address.split_once(':')) {
            (Some(url), _) => {
                let bare = without_credentials(&url);
                // Spellings of one URL are one server to read, but an import's names are its author's.
                let as_given = source != OWN_SOURCE && bare == url;
                (Kind::Remote, if as_given { address.to_owned() } else { bare.into() }, operator_of(&url))
            }
            (None, Some((prefix @ ("npm" | "pypi"), name))) => {
                // Installers take an archive's URL for a name.
                let name = as_url(name).map_or_else(|| name.to_owned(), |url| without_credentials(&url).into());
                let scope = name.split_once('/').filter(|_| prefix == "npm" && name.starts_with('@'));
                let kind = if prefix == "npm" { Kind::Npm } else { Kind::Pypi };
                (kind, format!("{prefix}:{name}"), scope.map(|(scope, _)| format!("npm:{scope}")))
            }
            _ => (Kind::Remote, address.to_owned(), None),
        };
        Self {
            target_id: Id::of_parts([source, &address]),
            source: source.to_owned(),
            kind,
            server: server.unwrap_or(&address).to_owned(),
            operator: operator.unwrap_or_else(|| address.clone()),
            address,
        }
    }

    /// Whether its kind and operator follow from its address. The Public Suffix List changes, so any domain that the
    /// host is in may once have been the registrable one.
    pub fn fits_its_address(&self) -> bool {
        let now = Self::new(&self.source, &self.address, None);
        let is_in_domain = |url: Url| {
            let host = url.domain().map(|host| format!(".{}", host.trim_end_matches('.')));
            self.operator.contains('.') && host.is_some_and(|host| host.ends_with(&format!(".{}", self.operator)))
        };
        self.kind == now.kind && (self.operator == now.operator || Url::parse(&self.address).is_ok_and(is_in_domain))
    }
}

/// A URL's registrable domain, or its whole host if it has none.
pub fn operator_of(url: &Url) -> Option<String> {
    Some(match url.host()? {
        Host::Domain(name) => {
            let name = name.trim_end_matches('.');
            psl::domain_str(name).unwrap_or(name).to_owned()
        }
        address => address.to_string(),
    })
}

/// A URL without its user, password and fragment, and without query parameters that are named like secrets.
pub fn without_credentials(url: &Url) -> Url {
    let mut bare = url.clone();
    // These fail only for a URL that cannot have a user.
    let _ = (bare.set_username(""), bare.set_password(None));
    bare.set_fragment(None);
    if let Some(query) = url.query() {
        let is_secret =
            |pair: &str| url::form_urlencoded::parse(pair.as_bytes()).any(|(name, _)| is_secret_name(&name));
        let kept: Vec<_> = query.split('&').filter(|pair| !is_secret(pair)).collect();
        bare.set_query(Some(kept.join("&").as_str()).filter(|query| !query.is_empty()));
    }
    bare
}

/// A Python distribution's name as PEP 503 spells it.
pub fn pypi_name(name: &str) -> String {
    name.split(['-', '_', '.']).filter(|word| !word.is_empty()).join("-").to_ascii_lowercase()
}

/// One of several machines' share of the work. It goes by operator, so that only one machine talks to each.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shard {
    index: u32,
    count: u32,
}

/// Text that is not a shard.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("a shard is I/N, where I counts from 0 and is below N, such as 0/3")]
pub struct InvalidShard;

impl Shard {
    /// Whether this shard reads `target`.
    pub fn holds(self, target: &Target) -> bool {
        u64::from_be_bytes(Id::of(&target.operator).0) % u64::from(self.count) == u64::from(self.index)
    }
}

impl FromStr for Shard {
    type Err = InvalidShard;

    fn from_str(text: &str) -> Result<Self, InvalidShard> {
        let (index, count) = text.split_once('/').ok_or(InvalidShard)?;
        match (index.trim().parse(), count.trim().parse()) {
            (Ok(index), Ok(count)) if index < count => Ok(Self { index, count }),
            _ => Err(InvalidShard),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.index, self.count)
    }
}
