//! What a scan found, as data. It names servers and files, and holds no command, argument, URL or credential.

use std::{fmt::Display, path::PathBuf};

use itertools::Itertools;
use serde::Serialize;
use tooltrail_definitions::{Id, Review, Toolset, ToolsetId};
use tooltrail_protocol::Failure;
use tooltrail_records::is_secret_name;

use super::{
    Drift, Options, Place, Record, inventory,
    reading::{self, Attempt},
};
use crate::{
    Launch,
    clients::{Entry, Found, Setup, Unusable},
    findings::{self, Finding},
    secrets,
};

/// A whole scan.
#[derive(Debug, Serialize)]
pub struct Report {
    /// Every server that is configured.
    pub servers: Vec<Server>,
    /// Files that may have more.
    pub unreadable: Vec<Unreadable>,
    /// How much of the user's inventory was read; none without an inventory.
    pub coverage: Option<Coverage>,
    /// Names in the lock file that no configuration has.
    pub unused_in_lock: Vec<String>,
    /// The snapshot that servers were looked up in.
    pub snapshot: Option<String>,
    /// A hash of which servers are configured, and how.
    pub manifest: Id<32>,
    /// Whether a departure from the lock is being written into it.
    pub updating_lock: bool,
}

/// A configuration that could not be used.
#[derive(Debug, Serialize)]
pub struct Unreadable {
    /// The file.
    pub file: PathBuf,
    /// What is wrong with it.
    pub problem: String,
}

/// What was read, out of what the user says there is.
#[derive(Debug, Serialize)]
pub struct Coverage {
    /// The names in the inventory.
    pub expected: usize,
    /// Those whose every configuration was read.
    pub read: usize,
    /// Those that no client has switched on.
    pub missing: Vec<String>,
    /// A hash of the names.
    pub inventory: Id<32>,
}

/// One configured server.
#[derive(Debug, Serialize)]
pub struct Server {
    /// Where it is configured.
    #[serde(flatten)]
    pub entry: Entry,
    /// Whether the inventory has it.
    pub expected: Option<bool>,
    /// Where it ran.
    pub place: Option<Place>,
    /// The version of its package.
    pub version: Option<String>,
    /// Why it was not read.
    pub gap: Option<Gap>,
    /// The id of what was read.
    pub toolset_id: Option<ToolsetId>,
    /// How many tools that is.
    pub tools: Option<usize>,
    /// What the rules make of them, but for ignored rules.
    pub findings: Vec<Finding>,
    /// How many of those fail the scan.
    pub failing_findings: usize,
    /// How it departs from the lock.
    pub drift: Option<Drift>,
    /// What differs from the locked definitions.
    pub changes: Option<Review>,
    /// What the public record knows of it.
    pub record: Option<Record>,
    /// What was read, less any credential or path of the user's that the server repeated.
    #[serde(skip)]
    pub(super) definitions: Option<Toolset>,
    /// What the record would call it.
    #[serde(skip)]
    pub(super) address: Option<String>,
}

/// Why a server was not read. It is never a pass.
#[derive(Debug, Clone, Serialize)]
pub struct Gap {
    /// Such as `declined`, `timeout` or `auth_required`.
    pub code: String,
    /// A short account, which may quote the server.
    pub detail: String,
}

impl Gap {
    /// The code of a server that needed a person's agreement and did not get it.
    pub const DECLINED: &str = "declined";
    pub(super) const INVALID: &str = "invalid_entry";

    pub(super) fn new(code: impl Display, detail: impl Display) -> Self {
        Self { code: code.to_string(), detail: detail.to_string() }
    }
}

impl From<Failure> for Gap {
    fn from(failure: Failure) -> Self {
        Self::new(failure.outcome, failure.detail)
    }
}

impl From<&Unusable> for Gap {
    fn from(unusable: &Unusable) -> Self {
        let code = match unusable {
            Unusable::Invalid(_) => Self::INVALID,
            Unusable::Unresolved(_) => "needs_value",
            Unusable::NoLaunch => "no_launch",
        };
        Self::new(code, unusable)
    }
}

impl Server {
    /// There is no `attempt` at one that is switched off.
    pub(super) fn new(entry: &Entry, attempt: Option<Attempt>, options: &Options) -> Self {
        let setup = entry.setup.as_ref().ok();
        let (place, version) =
            attempt.as_ref().map(|attempt| (attempt.place, attempt.version.clone())).unwrap_or_default();
        let result = attempt.map(|attempt| attempt.result);
        let toolset = result.as_ref().and_then(|result| result.as_ref().ok());
        let definitions = toolset.zip(setup).map(|(toolset, setup)| secrets::redact_toolset(toolset, &private(setup)));
        let findings =
            toolset.zip(definitions.as_ref()).map(|(served, masked)| examine(served, masked)).unwrap_or_default();
        let lock = options.lock.as_ref().filter(|_| result.is_some());
        let changes = lock.zip(definitions.as_ref()).and_then(|(lock, definitions)| lock.changes(entry, definitions));
        let drift = lock.and_then(|lock| lock.launch_drift(entry));
        Self {
            entry: entry.clone(),
            expected: options
                .inventory
                .as_ref()
                .map(|list| list.names().iter().any(|name| inventory::means(name, entry))),
            place,
            version,
            toolset_id: toolset.map(Toolset::id),
            tools: toolset.map(|toolset| toolset.tools().len()),
            gap: result.and_then(Result::err).map(|gap| Gap { detail: without_launch(&gap.detail, setup), ..gap }),
            findings,
            failing_findings: 0,
            drift: drift.or(changes.as_ref().map(|_| Drift::DefinitionsChanged)),
            changes,
            record: None,
            definitions,
            address: setup.and_then(address),
        }
    }

    pub(crate) fn is_switched_off(&self) -> bool {
        self.gap.is_none() && self.toolset_id.is_none()
    }
}

/// The findings on the masked definitions, and without their text any that a mask has covered up: whoever writes a
/// configuration chooses what is masked.
fn examine(served: &Toolset, masked: &Toolset) -> Vec<Finding> {
    let shown = findings::examine(masked);
    let all = if served.id() == masked.id() { Vec::new() } else { findings::examine(served) };
    let covered = all.into_iter().filter(|finding| shown.iter().all(|shown| shown.rule != finding.rule));
    let covered = covered.map(Finding::without_text).dedup().collect_vec();
    [shown, covered].concat()
}

/// What a server might repeat in its definitions that is the user's: credentials, and paths on this machine.
fn private(setup: &Setup) -> Vec<String> {
    let mut private = setup.launch.secrets();
    private.extend(
        setup
            .borrowed
            .iter()
            .filter(|(name, _)| is_secret_name(name) || name.starts_with("file:"))
            .map(|(_, value)| value.clone()),
    );
    if let Launch::Program(program) = &setup.launch {
        let values = program.args.iter().chain(program.env.values()).filter_map(|word| word.rsplit('=').next());
        private.extend(values.filter(|value| value.starts_with('/')).map(str::to_owned));
    }
    private
}

/// A failure often quotes the command line, and a report often ends up in a log.
fn without_launch(detail: &str, setup: Option<&Setup>) -> String {
    let Some(setup) = setup else { return detail.to_owned() };
    let mut words = private(setup);
    words.extend(setup.borrowed.values().cloned());
    words.extend(match &setup.launch {
        Launch::Program(program) => program.args.iter().chain(program.env.values()).cloned().collect_vec(),
        Launch::Remote(remote) => remote.headers.values().chain([&remote.url]).cloned().collect(),
    });
    secrets::redact(detail, &words).split_whitespace().join(" ")
}

fn address(setup: &Setup) -> Option<String> {
    match &setup.launch {
        Launch::Program(program) => Some(reading::configured(program, setup).package()?.package.to_string()),
        Launch::Remote(remote) => Some(tooltrail_records::without_credentials(&remote.url.parse().ok()?).into()),
    }
}

impl Report {
    pub(super) fn new(found: &Found, mut servers: Vec<Server>, options: &Options) -> Self {
        for (index, finding) in between(&servers) {
            servers[index].findings.push(finding);
        }
        for Server { entry, findings, failing_findings, .. } in &mut servers {
            let ignored =
                options.ignored.iter().filter(|ignored| ignored.server.as_ref().is_none_or(|name| *name == entry.name));
            findings.retain(|finding| ignored.clone().all(|ignored| ignored.rule != finding.rule));
            findings.sort_by_key(|finding| finding.rule);
            *failing_findings = findings.iter().filter(|finding| finding.severity >= options.fail_on).count();
        }
        let coverage = options.inventory.as_ref().map(|list| {
            let state = |name: &String| {
                let meant =
                    servers.iter().filter(|server| inventory::means(name, &server.entry) && !server.is_switched_off());
                meant.map(|server| server.gap.is_none()).min()
            };
            Coverage {
                expected: list.names().len(),
                read: list.names().iter().filter(|name| state(name) == Some(true)).count(),
                missing: list.names().iter().filter(|name| state(name).is_none()).cloned().collect(),
                inventory: list.id(),
            }
        });
        let unreadable = found
            .unreadable
            .iter()
            .map(|error| Unreadable { file: error.path.clone(), problem: error.problem.to_string() });
        Self {
            servers,
            unreadable: unreadable.collect(),
            coverage,
            unused_in_lock: options.lock.as_ref().map(|lock| lock.unused(&found.entries)).unwrap_or_default(),
            snapshot: None,
            manifest: found.manifest(),
            updating_lock: options.updating,
        }
    }

    /// How many servers have a failing finding or depart from the lock.
    pub fn failures(&self) -> usize {
        self.servers
            .iter()
            .filter(|server| server.failing_findings > 0 || server.drift.is_some() && !self.updating_lock)
            .count()
    }

    /// How many servers and files were not covered.
    pub fn gaps(&self) -> usize {
        let missing = self.coverage.as_ref().map_or(0, |coverage| coverage.missing.len());
        self.servers.iter().filter(|server| server.gap.is_some()).count() + self.unreadable.len() + missing
    }
}

/// The findings on what one server says of another that the same model sees, each with its server's index.
fn between(servers: &[Server]) -> Vec<(usize, Finding)> {
    let read = servers.iter().enumerate().filter_map(|(index, server)| Some((index, server.definitions.as_ref()?)));
    let are_neighbours = |one: usize, other: usize| {
        let (ours, theirs) = (&servers[one].entry, &servers[other].entry);
        let share_a_client =
            ours.file == theirs.file || ours.clients.iter().any(|client| theirs.clients.contains(client));
        // The same server in two scopes is one server to its client.
        share_a_client && ours.name != theirs.name && servers[one].toolset_id != servers[other].toolset_id
    };
    findings::between(&read.collect_vec(), |one, other| {
        are_neighbours(one, other).then(|| servers[other].entry.name.as_str())
    })
}
