//! The readings that a dataset vouches for.
//!
//! HISTOR publishes no row for most readings, but its changes and each server's first and last reading say what was
//! listed when. It follows each registry name on its own, where we follow addresses.

use std::{
    collections::{BTreeMap, HashMap},
    mem,
};

use jiff::{SignedDuration, Timestamp};
use tooltrail_protocol::Outcome;
use tooltrail_records::{Attempt, OK};

use super::rows::{Change, Digest, PackageRun, Server};

/// The finest step of the record's clock. HISTOR's is a second.
pub const TICK: SignedDuration = SignedDuration::from_micros(1);

/// Everything that a dataset says of one registry name at one endpoint.
#[derive(Debug, Default)]
pub struct History {
    pub server: Server,
    /// Oldest first.
    pub changes: Vec<Change>,
    pub runs: Vec<PackageRun>,
}

/// One attempt. A successful one has no digest where HISTOR kept only the tools' names.
#[derive(Debug, Clone)]
pub struct Reading<'a> {
    pub digest: Option<&'a Digest>,
    pub attempt: Attempt,
    /// It is the subject of a change row.
    reported: bool,
}

pub type Timeline<'a> = BTreeMap<Timestamp, Reading<'a>>;

impl History {
    /// Puts the name that was read first before an address's other names.
    pub fn seniority(&self) -> impl Ord + use<> {
        let Server { first_pinned, first_listed, name, id, .. } = &self.server;
        (first_pinned.unwrap_or(Timestamp::MAX), *first_listed, name.clone(), id.clone())
    }

    fn timeline(&self) -> Timeline<'_> {
        let Self { server, changes, runs } = self;
        // Where rows tell of the same moment, the one that is inserted later knows more.
        let mut timeline = Timeline::new();
        let current = server.tool_set_digest.as_ref();
        if let Some((at, status)) =
            server.last_attempt.zip(server.last_status.as_deref().filter(|status| *status != OK))
        {
            let detail = server.last_detail.clone().filter(|detail| !detail.is_empty());
            let attempt = Attempt { detail, version: server.package_version.clone(), ..attempt(status) };
            timeline.insert(at, Reading { digest: None, attempt, reported: false });
        }
        if let Some(at) = server.last_observed {
            let version = server.package_version.clone().filter(|_| server.last_attempt == Some(at));
            let attempt = Attempt { version, ..attempt(OK) };
            timeline.insert(at, Reading { digest: current, attempt, reported: false });
        }

        // Each state is named by the change that began it. If it had no digest then, HISTOR may have given it one
        // since, which the next row shows.
        let (mut later, mut before) = (current, Timestamp::MAX);
        for change in changes.iter().rev() {
            let (version, server_version) = (change.to_package_version.clone(), change.to_server_version.clone());
            let attempt = Attempt { version, server_version, ..attempt(OK) };
            let digest = change.to_tool_set_digest.as_ref().or(later);
            before = change.observed_at.min(before);
            timeline.insert(before, Reading { digest, attempt, reported: true });
            (later, before) = (change.from_tool_set_digest.as_ref(), before.checked_sub(TICK).unwrap_or(before));
        }
        let first = server.first_pinned.or(server.first_listed.filter(|_| !changes.is_empty()));
        if let Some(at) = first.map(|at| at.min(before)).filter(|_| later.is_some()) {
            let version = changes.first().and_then(|change| change.from_package_version.clone());
            let server_version = changes.first().and_then(|change| change.from_server_version.clone());
            let attempt = Attempt { version, server_version, ..attempt(OK) };
            timeline.entry(at).or_insert(Reading { digest: None, attempt, reported: false }).found(later);
        }

        for run in runs {
            let attempt = Attempt {
                version: run.package_version.clone(),
                server_version: run.server_version.clone(),
                protocol_version: run.protocol_version.clone(),
                ..attempt(run.status.as_deref().unwrap_or(OK))
            };
            let known = timeline.remove(&run.observed_at);
            let detail = known.as_ref().and_then(|known| known.attempt.detail.clone());
            let reported = known.as_ref().is_some_and(|known| known.reported);
            let mut reading = Reading { digest: None, attempt: Attempt { detail, ..attempt }, reported };
            reading.found(known.and_then(|known| known.digest).or(run.tool_set_digest.as_ref()));
            timeline.insert(run.observed_at, reading);
        }
        timeline
    }
}

impl<'a> Reading<'a> {
    fn found(&mut self, digest: Option<&'a Digest>) {
        if digest.is_some() {
            (self.digest, self.attempt.detail, self.attempt.http_status) = (digest, None, None);
            self.attempt.outcome = OK.to_owned();
        }
    }
}

/// One timeline for an address, from its names in order of [`seniority`](History::seniority).
///
/// Each name was read on its own, so all their readings together would count a server that rotates its text once for
/// each name. A later name only takes over where the readings so far end.
pub fn of_address(names: &[History]) -> Timeline<'_> {
    let mut merged = Timeline::new();
    for name in names {
        let own = name.timeline();
        let Some((end, mut current)) = merged.iter().rev().find_map(|(at, reading)| Some((*at, reading.digest?)))
        else {
            merged = own;
            continue;
        };
        // While both were read, a difference that neither reported is one between replicas or connections.
        let mut overlaps = own.range(..=end).any(|(_, reading)| reading.digest.is_some());
        for (at, reading) in own.into_iter().filter(|(at, _)| *at > end) {
            overlaps &= !reading.reported;
            if let Some(digest) = reading.digest.filter(|digest| !overlaps || *digest == current) {
                current = digest;
                merged.insert(at, reading);
            }
        }
    }
    keep_changes_within_versions(&mut merged);
    merged
}

/// Of a package's version only the newest reading counts, which would lose a change that came without a release. So a
/// version that is read again after a change names only its earlier readings.
fn keep_changes_within_versions(timeline: &mut Timeline<'_>) {
    let (mut state, mut current, mut state_of_version) = (0, None, HashMap::new());
    for Reading { digest, attempt, .. } in timeline.values_mut().filter(|reading| reading.digest.is_some()) {
        state += usize::from(mem::replace(&mut current, *digest) != *digest);
        attempt.version.take_if(|version| *state_of_version.entry(version.clone()).or_insert(state) != state);
    }
}

/// HISTOR's status as an outcome. Its kinds of failure are not ours, so most keep its name for them.
fn attempt(status: &str) -> Attempt {
    let outcome = match status {
        "http-401" => Outcome::AuthRequired.to_string(),
        "undigestible" => OK.to_owned(),
        other => other.replace('-', "_"),
    };
    Attempt {
        outcome,
        http_status: status.strip_prefix("http-").and_then(|code| code.parse().ok()),
        ..Attempt::default()
    }
}
