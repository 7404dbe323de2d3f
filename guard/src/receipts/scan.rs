//! The receipt of a scan.

use std::{
    collections::BTreeMap,
    env,
    fs::File,
    io::{self, BufRead, BufReader},
};

use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tooltrail_definitions::{Id, ToolsetId};

use super::{ServerId, server_id};
use crate::{
    LaunchId,
    findings::Rule,
    scan::{Drift, Place, Report},
};

/// What a scan covered and found.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Scan {
    /// When it began.
    pub scanned_at: Timestamp,
    /// What made it.
    pub scanner: Scanner,
    /// A hash of where it looked.
    pub sources: Id<16>,
    /// A hash of which servers were configured, and how.
    pub manifest: Id<32>,
    /// A hash of the user's inventory.
    pub inventory: Option<Id<32>>,
    /// How many servers the inventory has. What was found never stands in for that.
    pub expected: Option<usize>,
    /// How many of those were read.
    pub read: Option<usize>,
    /// Those that were not found.
    pub missing: Vec<ServerId>,
    /// How many configurations could not be read.
    pub unreadable_files: usize,
    /// The servers that are switched on.
    pub servers: Vec<Scanned>,
}

/// The program that scanned.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Scanner {
    /// Its release.
    pub version: String,
    /// The SHA-256 of its executable.
    pub sha256: Id<32>,
}

/// One server in a scan.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Scanned {
    /// The hash of its pin's id if it is wrapped, and else of its name.
    pub server: ServerId,
    /// The hash of its launch.
    pub launch: LaunchId,
    /// Whether the inventory has it.
    pub expected: Option<bool>,
    /// Where it ran.
    pub place: Option<Place>,
    /// The code of why it was not read.
    pub gap: Option<String>,
    /// The definitions that were read.
    pub toolset: Option<ToolsetId>,
    /// How many tools they have.
    pub tools: Option<usize>,
    /// How often each rule fired.
    pub findings: BTreeMap<Rule, usize>,
    /// How many of those findings failed the scan.
    pub failing_findings: usize,
    /// How it departed from a lock that it was held to.
    pub drift: Option<Drift>,
}

impl Scan {
    pub(super) fn of(report: &Report, scanned_at: Timestamp, scanner: Scanner, sources: Id<16>) -> Self {
        let switched_on = report.servers.iter().filter(|server| !server.is_switched_off());
        let servers = switched_on.map(|server| Scanned {
            server: server_id(&server.entry),
            launch: server.entry.launch_id,
            expected: server.expected,
            place: server.place,
            gap: server.gap.as_ref().map(|gap| gap.code.clone()),
            toolset: server.toolset_id,
            tools: server.tools,
            findings: server.findings.iter().counts_by(|finding| finding.rule).into_iter().collect(),
            failing_findings: server.failing_findings,
            drift: server.drift.filter(|_| !report.updating_lock),
        });
        let coverage = report.coverage.as_ref();
        Self {
            scanned_at,
            scanner,
            sources,
            manifest: report.manifest,
            inventory: coverage.map(|coverage| coverage.inventory),
            expected: coverage.map(|coverage| coverage.expected),
            read: coverage.map(|coverage| coverage.read),
            missing: coverage.iter().flat_map(|coverage| &coverage.missing).map(ServerId::of).collect(),
            unreadable_files: report.unreadable.len(),
            servers: servers.collect(),
        }
    }
}

impl Scanner {
    /// This program.
    pub fn running() -> io::Result<Self> {
        let mut file = BufReader::with_capacity(256 << 10, File::open(env::current_exe()?)?);
        let mut hasher = Sha256::new();
        while let chunk @ [_, ..] = file.fill_buf()? {
            hasher.update(chunk);
            let length = chunk.len();
            file.consume(length);
        }
        Ok(Self { version: env!("CARGO_PKG_VERSION").to_owned(), sha256: Id(hasher.finalize().into()) })
    }
}
