//! npm packages, through the user's own registries.

mod worker;

use std::{
    collections::BTreeMap,
    hash::{BuildHasher, RandomState},
    num::NonZeroUsize,
    sync::Arc,
    thread::available_parallelism,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::sync::{Mutex, OnceCell};
use url::Url;
use worker::Worker;

use crate::{
    Failure, Package, Reason, Release, Releases, Stage,
    installed::{Installed, Order, Program, TREE, sdk_version},
    machine::Machine,
    redact::redact,
    toolchain::{Toolchain, ask, head, is_binary},
};

const SDKS: [&str; 4] = ["@modelcontextprotocol/sdk", "@modelcontextprotocol/server", "fastmcp", "mcp-framework"];
/// Starting servers takes more time than installing them, and fewer workers share more.
const CORES_FOR_A_WORKER: usize = 4;

pub struct Npm {
    settings: OnceCell<Value>,
    workers: Vec<Mutex<Option<Arc<Worker>>>>,
    hasher: RandomState,
}

#[derive(Deserialize)]
struct Listing {
    listed: Vec<Listed>,
    unpublished: Vec<String>,
}

#[derive(Deserialize)]
struct Listed {
    version: String,
    time: Option<String>,
    deprecated: bool,
    checksum: Option<String>,
}

#[derive(Deserialize)]
struct Built {
    version: String,
    bins: BTreeMap<String, String>,
    packages: Vec<(String, String)>,
    fits_runtime: bool,
}

impl Npm {
    pub fn new() -> Self {
        let count = available_parallelism().map_or(1, NonZeroUsize::get).div_ceil(CORES_FOR_A_WORKER);
        let workers = (0..count).map(|_| Mutex::default()).collect();
        Self { settings: OnceCell::new(), workers, hasher: RandomState::new() }
    }

    pub async fn releases(&self, machine: &Machine, package: &Package) -> Result<Releases, Failure> {
        let Listing { listed, unpublished } =
            self.ask(machine, Stage::Index, package, json!({"name": package.name()})).await?;
        let mut releases = Releases { unpublished, ..Releases::default() };
        for Listed { version, time, deprecated, checksum } in listed {
            let Ok(number) = version.parse::<semver::Version>() else { continue };
            match time.and_then(|time| time.parse::<Timestamp>().ok()) {
                Some(released_at) => {
                    let (prerelease, withdrawn) = (!number.pre.is_empty(), deprecated.then_some("deprecated"));
                    releases.published.push(Release { version, released_at, prerelease, withdrawn, checksum });
                }
                None => releases.undated.push(version),
            }
        }
        Ok(releases)
    }

    pub async fn install(&self, machine: &Machine, order: &Order) -> Result<Installed, Failure> {
        let (name, tree) = (order.package.name(), machine.new_tree()?);
        let request = json!({"name": name, "specs": order.requirements, "before": order.cutoff, "tree": tree.inside});
        let built: Built = self.ask(machine, Stage::Install, &order.package, request).await?;
        let program = |(bin, file): (String, String)| {
            let file = format!("node_modules/{name}/{file}");
            let (on_host, inside) = (tree.path.join(&file), format!("{TREE}/{file}"));
            let first_line = String::from_utf8_lossy(&head(&on_host, 200)).lines().next()?.to_owned();
            // Most of what is written for Bun runs on Node.js too.
            let says_how = ["/usr/bin/env", "/bin/sh", "/bin/bash"].iter().any(|path| first_line.contains(path));
            let runs_itself =
                is_binary(&on_host) || (first_line.starts_with("#!") && says_how && !first_line.contains("bun"));
            Some(Program { name: bin, command: if runs_itself { vec![inside] } else { vec!["node".into(), inside] } })
        };
        let toolchain = &machine.engine.toolchain;
        Ok(Installed {
            version: built.version,
            programs: built.bins.into_iter().filter_map(program).collect(),
            interpreter: ("node", toolchain.node.clone().unwrap_or_default()),
            bin: "node_modules/.bin",
            runtime: toolchain.runtimes(order.package.ecosystem()),
            fits_runtime: built.fits_runtime,
            sdk_version: sdk_version(built.packages, &SDKS),
            later: Vec::new(),
            tree,
        })
    }

    async fn ask<T: DeserializeOwned>(
        &self,
        machine: &Machine,
        stage: Stage,
        package: &Package,
        request: Value,
    ) -> Result<T, Failure> {
        let settings = self.settings.get_or_try_init(|| user_settings(machine));
        let settings = settings.await.map_err(|said| Failure::new(stage, Reason::IndexError, redact(&said, &[])))?;
        let start = async || Worker::start(machine, settings).await.map_err(|error| Failure::of_machine(stage, error));
        let shared = {
            let mut slot = self.workers[self.hasher.hash_one(package) as usize % self.workers.len()].lock().await;
            match slot.take_if(|worker| !worker.is_fit()).map_or(slot.clone(), |_| None) {
                Some(worker) => worker,
                None => slot.insert(Arc::new(start().await?)).clone(),
            }
        };
        let reply = match shared.ask(request.clone()).await {
            // Another package's request may have been its end.
            Err(_) => start().await?.ask(request).await,
            reply => reply,
        };
        let failure = |reason, said: &str| Failure::new(stage, reason, redact(said, &secrets(settings)));
        let reply = reply.map_err(|said| failure(Reason::SandboxError, &said))?;
        let done = reply.done.ok_or_else(|| failure(reason(&reply.code, stage), &reply.message))?;
        serde_json::from_value(done).map_err(|error| failure(reason("", stage), &error.to_string()))
    }

    /// Ends the workers.
    pub async fn close(&self) {
        for worker in &self.workers {
            worker.lock().await.take();
        }
    }
}

/// A machine that leaves npm to the image has npm's defaults.
async fn user_settings(machine: &Machine) -> Result<Value, String> {
    let host = if machine.engine.uses_host() { machine.engine.toolchain.clone() } else { Toolchain::on_host().await };
    let (Some(node), Some(npm)) = (host.node, host.npm) else { return Ok(json!({})) };
    let said = ask(&node, &["--eval", include_str!("settings.js"), &npm.to_string_lossy()]).await;
    said.ok()
        .and_then(|text| serde_json::from_str(&text).ok())
        .ok_or_else(|| "npm's settings cannot be read; `npm config list` shows what is wrong with them".to_owned())
}

fn secrets(settings: &Value) -> Vec<String> {
    let values = settings.as_object().into_iter().flatten().filter_map(|(name, value)| Some((name, value.as_str()?)));
    let spellings = |(name, value): (&String, &str)| {
        let is_secret = name.rsplit(':').next().is_some_and(|last| last.starts_with('_'));
        let decoded = BASE64_STANDARD.decode(value).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        let in_url = Url::parse(value).ok().and_then(|url| url.password().map(str::to_owned));
        [Some(value.to_owned()), decoded].into_iter().flatten().filter(move |_| is_secret).chain(in_url)
    };
    values.flat_map(spellings).collect()
}

/// What one of npm's error codes means.
fn reason(code: &str, stage: Stage) -> Reason {
    const OF_THE_NETWORK: [&str; 12] = [
        "ECONN",
        "EAI_",
        "ENOTFOUND",
        "ENET",
        "EHOST",
        "EPIPE",
        "TIME",
        "CERT",
        "SSL",
        "UNABLE_TO",
        "FETCH",
        "EINTEGRITY",
    ];
    let is_status = code.strip_prefix('E').is_some_and(|status| status.parse::<u16>().is_ok());
    match code {
        "E404" | "E410" | "E451" if stage == Stage::Index => Reason::NotFound,
        "E404" | "E410" | "E451" | "ETARGET" | "ENOVERSIONS" | "ERESOLVE" => Reason::Unresolvable,
        "EFOREIGN" | "EUNSUPPORTEDPROTOCOL" => Reason::ForeignDependency,
        "EBADPLATFORM" => Reason::UnsupportedPlatform,
        "ENOSPC" | "EDQUOT" => Reason::DiskFull,
        "EFBIG" => Reason::InstallTooLarge,
        "EACCES" | "EPERM" | "EROFS" | "EMFILE" | "EMLINK" | "EXDEV" | "EIO" | "ENOMEM" => Reason::SandboxError,
        _ if stage == Stage::Index || is_status => Reason::IndexError,
        _ if OF_THE_NETWORK.iter().any(|sign| code.contains(sign)) => Reason::IndexError,
        _ => Reason::InstallFailed,
    }
}
