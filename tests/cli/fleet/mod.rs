//! A registry and its remote servers on loopback, each host at its own address, which note all that they are asked.
//!
//! ```ignore
//! let (fleet, tracker) = (Fleet::new(), Tracker::new());
//! let weather = Mcp::new(Speaks::Sessions, &["forecast"]);
//! fleet.add("weather", weather.handler());
//! fleet.add("down", |_| Reply::status(503));
//! fleet.crawl(&tracker, &[]);
//! weather.set_tools(&["forecast", "alerts"]);
//! assert_eq!(fleet.crawl(&tracker, &[])["changes"], 1);
//! ```

mod host;
mod mcp;
mod reply;

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

pub use host::{Call, Host};
pub use mcp::{Mcp, Speaks, tools};
pub use reply::{Reply, event};
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};
use tooltrail_records::OWN_SOURCE;
use tooltrail_store::{Known, Store};

use crate::support::Tracker;

const OFFICIAL: &str = "io.modelcontextprotocol.registry/official";

type Fault = Box<dyn FnMut(&Call) -> Option<Reply> + Send>;

pub struct Fleet {
    pub registry: Host,
    /// The registry's rows, in the order in which it lists them.
    pub rows: Arc<Mutex<Vec<Value>>>,
    fault: Arc<Mutex<Fault>>,
    pub runtime: Runtime,
}

impl Fleet {
    pub fn new() -> Self {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let (rows, fault) =
            (Arc::<Mutex<Vec<Value>>>::default(), Arc::new(Mutex::new(Box::new(|_: &Call| None) as Fault)));
        let registry = Host::start(&runtime, Host::unused_address(), None, {
            let (rows, fault) = (rows.clone(), fault.clone());
            move |call| fault.lock().unwrap()(call).unwrap_or_else(|| page(&rows.lock().unwrap(), call))
        });
        Self { registry, rows, fault, runtime }
    }

    /// The address to pass as `--registry`.
    pub fn url(&self) -> String {
        self.registry.url("")
    }

    /// Starts a host that the registry does not list.
    pub fn host(&self, answer: impl FnMut(&Call) -> Reply + Send + 'static) -> Host {
        Host::start(&self.runtime, Host::unused_address(), None, answer)
    }

    /// Starts a host without a `robots.txt`, and lists its `/mcp` as `name`.
    pub fn add(&self, name: &str, mut answer: impl FnMut(&Call) -> Reply + Send + 'static) -> Host {
        let host = self.host(move |call| if call.is_for_robots() { Reply::status(404) } else { answer(call) });
        self.list(name, &host.url("/mcp"));
        host
    }

    /// Lists `url` as the one remote of `name`.
    pub fn list(&self, name: &str, url: &str) {
        self.rows.lock().unwrap().push(row(name, json!([{"type": "streamable-http", "url": url}]), json!({})));
    }

    pub fn delist(&self, name: &str) {
        self.rows.lock().unwrap().retain(|row| row["server"]["name"] != name);
    }

    /// From now on, the registry gives whatever `fault` answers in place of a page.
    pub fn break_registry(&self, fault: impl FnMut(&Call) -> Option<Reply> + Send + 'static) {
        *self.fault.lock().unwrap() = Box::new(fault);
    }

    /// Crawls, which must end with status 0, and gives the report.
    #[track_caller]
    pub fn crawl(&self, tracker: &Tracker, more: &[&str]) -> Value {
        self.crawl_ends(0, tracker, more)
    }

    #[track_caller]
    pub fn crawl_ends(&self, status: i32, tracker: &Tracker, more: &[&str]) -> Value {
        let url = self.url();
        let args = [&["crawl", "--json", "--allow-private", "--registry", &url], more].concat();
        serde_json::from_str(&tracker.ends(status, &args).0).unwrap()
    }
}

/// A row for the latest, active version of `name`, unless the members of `official` say otherwise.
pub fn row(name: &str, remotes: Value, official: Value) -> Value {
    let mut meta = json!({"status": "active", "publishedAt": "2026-09-01T00:00:00.5Z", "isLatest": true});
    meta.as_object_mut().unwrap().extend(official.as_object().unwrap().clone());
    json!({"server": {"name": name, "version": "1.0.0", "remotes": remotes}, "_meta": {OFFICIAL: meta}})
}

/// As in the official registry, a full last page still has a cursor, and a cursor needs encoding.
fn page(rows: &[Value], call: &Call) -> Reply {
    if call.path != "/v0.1/servers" {
        return Reply::status(404);
    }
    let shows_deleted = call.query("include_deleted").as_deref() == Some("true");
    let limit: usize = call.query("limit").map_or(30, |limit| limit.parse().unwrap());
    let from: usize = call.query("cursor").map_or(0, |cursor| cursor.strip_prefix("a/b+&").unwrap().parse().unwrap());
    let shown = rows.iter().filter(|row| shows_deleted || row["_meta"][OFFICIAL]["status"] != "deleted");
    let servers: Vec<_> = shown.skip(from).take(limit).collect();
    let cursor = (servers.len() == limit).then(|| format!("a/b+&{}", from + limit));
    Reply::json(json!({"servers": servers, "metadata": {"count": servers.len(), "nextCursor": cursor}}).to_string())
}

pub fn store(tracker: &Tracker) -> Store {
    Store::open(&tracker.path("data/store.sqlite")).unwrap()
}

/// What the store knows of each target, by its first name.
pub fn known(tracker: &Tracker) -> BTreeMap<String, Known> {
    let mut all = BTreeMap::new();
    store(tracker)
        .view()
        .unwrap()
        .each_known(OWN_SOURCE, |known| drop(all.insert(known.target.server.clone(), known)))
        .unwrap();
    all
}

/// Each target's newest observation, by its first name: how many tools it listed, or else its outcome.
pub fn findings(tracker: &Tracker) -> BTreeMap<String, String> {
    let finding = |known: Known| match known.tried {
        Some(tried) if tried.attempt.outcome == "ok" => known.read.unwrap().tool_count.to_string(),
        Some(tried) => tried.attempt.outcome.clone(),
        None => "untried".to_owned(),
    };
    known(tracker).into_iter().map(|(name, known)| (name, finding(known))).collect()
}
