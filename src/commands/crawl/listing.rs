//! Walking the registry and keeping what it says, for `crawl` and `packages`.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fmt,
};

use anyhow::Result;
use serde::Serialize;
use tooltrail_crawler::{
    Contact, Network, Skip,
    registry::{self, Server, Walk},
};
use tooltrail_records::{Entry, OWN_SOURCE, Shard, Target, TargetId, without_credentials};
use tooltrail_store::{Known, Store};
use url::Url;

use crate::{context::Context, logging::Progress};

/// With fewer names than this, the loss of half says little.
const FEWEST_FOR_A_WAVE: usize = 20;
const WAVE_MEMO: (&str, &str) = ("registry", "lost most names");

#[derive(Debug, Clone, clap::Args)]
#[group(skip)]
pub struct Options {
    /// The MCP registry to list
    #[arg(long, value_name = "URL", default_value = "https://registry.modelcontextprotocol.io", value_parser = parse_registry)]
    pub registry: Url,

    /// Do only this share of the work, split by operator; I counts from 0
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,

    /// A URL or e-mail address for the User-Agent, where servers' owners can reach you
    #[arg(long, value_name = "ADDRESS")]
    pub contact: Option<Contact>,
}

fn parse_registry(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("give a URL that starts with https:// or http://")
}

impl Options {
    pub fn network(&self) -> Network {
        Network::new(self.contact.as_ref())
    }

    /// Whether `target` is in our share.
    pub fn holds(&self, target: &Target) -> bool {
        self.shard.is_none_or(|shard| shard.holds(target))
    }
}

/// The options that decide what is listed, without credentials.
impl fmt::Display for Options {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "--registry {}", without_credentials(&self.registry))?;
        self.shard.map_or(Ok(()), |shard| write!(formatter, " --shard {shard}"))
    }
}

/// What the registry held, in all shards.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Census {
    /// Distinct names.
    pub servers: usize,
    /// Those with no remote, npm package or PyPI package.
    pub without_address: usize,
    /// Rows, of any version, that could not be understood.
    pub bad_rows: usize,
}

/// Our share of the registry. It includes what the store knew and a broken listing could not confirm.
#[derive(Default)]
pub struct Listed {
    /// Each name and target, once.
    pub entries: Vec<Entry>,
    /// The targets of `entries`, and those that were listed once.
    pub known: HashMap<TargetId, Known>,
    /// URLs whose query holds what looks like a credential. They are read as listed, and stored without it.
    pub full_urls: HashMap<TargetId, String>,
    /// Addresses that can be no target.
    pub unusable: HashMap<String, Skip>,
    pub census: Census,
    /// Why the listing cannot be taken for whole.
    pub gap: Option<String>,
}

/// Walks the registry, and stores its remotes and packages as targets and listings.
pub async fn refresh(context: &Context, store: &mut Store, options: &Options) -> Result<Listed> {
    let progress = Progress::new(context, "registry rows listed", 0);
    let advance = |rows: usize| {
        progress.expect(rows as u64);
        progress.advance(rows as u64);
    };
    let Walk { servers, bad_rows, gap, .. } =
        registry::walk(&options.network(), &options.registry, &context.stop, advance).await;
    let without_address = servers.values().filter(|server| server.addresses.is_empty()).count();
    let mut listed =
        Listed { census: Census { servers: servers.len(), without_address, bad_rows }, gap, ..Listed::default() };

    let view = store.view()?;
    view.each_known(OWN_SOURCE, |known| {
        if options.holds(&known.target) {
            listed.known.insert(known.target.target_id, known);
        }
    })?;
    let mut open: Vec<_> = view.open_listings()?.into_iter().map(|listing| listing.entry).collect();
    open.retain(|entry| listed.known.contains_key(&entry.target_id));
    drop(view);

    let mut batch = store.batch()?;
    if listed.gap.is_none() {
        // A registry that has been reset lists without a fault. One that says the same twice is believed.
        let (wave, (topic, key)) = (wave(&open, &servers), WAVE_MEMO);
        let seen_before = batch.memo(topic, key)? == Some(true);
        batch.set_memo(topic, key, &wave.is_some())?;
        listed.gap = wave.filter(|_| !seen_before);
    }
    let is_whole = listed.gap.is_none();
    let damaged: HashSet<_> =
        servers.iter().filter(|(_, server)| server.is_damaged).map(|(name, _)| name.clone()).collect();
    let is_doubtful = |entry: &Entry| !is_whole || damaged.contains(&entry.server);
    open.retain(is_doubtful);

    for (name, server) in servers {
        for target in listed.add(&name, server, options) {
            batch.add_target(&target)?;
        }
    }
    batch.set_listings(&listed.entries, context.now(), |entry| {
        listed.known.contains_key(&entry.target_id) && !is_doubtful(entry)
    })?;
    batch.commit()?;

    if !open.is_empty() {
        let fresh: HashSet<_> = listed.entries.iter().map(|entry| (&entry.server, entry.target_id)).collect();
        open.retain(|entry| !fresh.contains(&(&entry.server, entry.target_id)));
        listed.entries.append(&mut open);
    }
    if let Some(gap) = &listed.gap {
        tracing::warn!("{gap}; nobody is delisted, and the servers already known are still read");
    }
    Ok(listed)
}

/// Says so if most of the names that were listed are gone.
fn wave(open: &[Entry], servers: &BTreeMap<String, Server>) -> Option<String> {
    let names: HashSet<_> = open.iter().map(|entry| &entry.server).collect();
    let (known, gone) = (names.len(), names.into_iter().filter(|name| !servers.contains_key(*name)).count());
    (known >= FEWEST_FOR_A_WAVE && gone * 2 > known)
        .then(|| format!("the registry lacks {gone} of the {known} names that it listed before"))
}

impl Listed {
    /// Takes in a server's addresses, and gives the targets among them that are new.
    fn add(&mut self, name: &str, server: Server, options: &Options) -> Vec<Target> {
        let (mut new, mut seen) = (Vec::new(), HashSet::new());
        for address in server.addresses {
            let target = Target::new(OWN_SOURCE, &address.text, Some(name));
            let target_id = target.target_id;
            if !options.holds(&target) {
                continue;
            }
            if let Some(flaw) = address.flaw {
                self.unusable.insert(address.text, flaw);
                continue;
            }
            if !seen.insert(target_id) {
                continue;
            }
            if address.text != target.address && server.status != registry::DELETED {
                self.full_urls.entry(target_id).or_insert(address.text);
            }
            // A package that was read by hand has no registry name yet.
            if self.known.get(&target_id).is_none_or(|known| known.target.server == known.target.address) {
                new.push(target.clone());
                let known = self.known.entry(target_id).or_insert(Known { target, tried: None, read: None });
                known.target.server = name.to_owned();
            }
            self.entries.push(Entry {
                server: name.to_owned(),
                target_id,
                version: server.version.clone(),
                status: server.status.clone(),
                repository: server.repository.clone(),
                declared_transport: address.transport,
                declared_launch: address.launch,
            });
        }
        new
    }
}
