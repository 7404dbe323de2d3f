//! From three kinds of receipt to one verdict and one next action.

use std::{fmt, time::Duration};

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use tooltrail_definitions::visible_line;

use super::{Evidence, Present, Scan, Scanned, ServerId, Session};
use crate::scan::{Gap, Place};

/// How far ahead of ours the clock of a receipt's maker may be.
const SKEW: SignedDuration = SignedDuration::from_mins(5);

/// What the receipts show. Of several that hold, the first here is the verdict.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Code {
    /// A command that the inventory does not vouch for ran on the host.
    UntrustedHostExecution,
    /// A server needed a person's agreement, and did not get it.
    ServerDeclined,
    /// A finding failed the scan, or a server departed from the lock.
    CriticalFinding,
    /// The configurations or definitions have moved since the scan, or it is too old.
    StaleScan,
    /// There is no scan or no inventory, or something was not read for another reason than being declined.
    IncompleteScan,
    /// The scan is clean, and there is nothing more: no session has gone wrong, and some server has yet to be used.
    ScannerPassOnly,
    /// A live session was blocked, broke, or ended with a failed call.
    LiveSessionFailed,
    /// A tool reported success, and nothing at the destination confirms it.
    DestinationUnproven,
    /// The scan is clean and fresh, and each server's work was confirmed at its destination.
    HealthyBoundary,
}

/// The one thing that the receipts come to.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Verdict {
    /// What holds.
    pub verdict: Code,
    /// Why, in a sentence.
    pub reason: &'static str,
    /// The servers that it is about, by name where that is known and else by id.
    pub servers: Vec<String>,
    /// What to do.
    pub next_action: &'static str,
}

/// A code, why it holds, what to do, and for which servers; none if it is about the whole.
struct Ground(Code, &'static str, &'static str, Option<Vec<ServerId>>);

const SCAN_AGAIN: &str = "Run `tooltrail scan` again.";

impl Verdict {
    /// The whole scan always counts. With `only`, no other server needs a session or proof.
    pub fn of(
        evidence: &Evidence,
        present: &Present,
        only: Option<ServerId>,
        now: Timestamp,
        max_age: Duration,
    ) -> Self {
        let is_fresh = |at: Timestamp| {
            (-SKEW..=max_age.try_into().unwrap_or(SignedDuration::MAX)).contains(&now.duration_since(at))
        };
        let Ground(verdict, reason, next_action, servers) = match &evidence.scan {
            None => Ground(
                Code::IncompleteScan,
                "There is no receipt of a scan.",
                "Run `tooltrail scan --expect FILE`.",
                None,
            ),
            Some(scan) => {
                let session = |id| {
                    // What a server listed before the scan is no news, and no evidence about what it lists now.
                    let is_current =
                        |session: &&Session| session.updated_at >= scan.scanned_at || agrees(scan, session);
                    evidence.session(id).filter(|session| is_fresh(session.updated_at)).filter(is_current)
                };
                let ids = only
                    .map_or_else(|| scan.servers.iter().map(|server| server.server).unique().collect(), |id| vec![id]);
                let live = ids.into_iter().map(|id| (id, session(id))).collect_vec();
                let grounds = of_scan(scan, present, &live, is_fresh(scan.scanned_at))
                    .into_iter()
                    .chain(of_sessions(evidence, &live));
                { grounds }.find(|ground| ground.3.as_ref().is_none_or(|servers| !servers.is_empty())).unwrap_or(
                    Ground(
                        Code::HealthyBoundary,
                        "The scan is clean and fresh, the live session worked, and the destination confirms it.",
                        "Nothing, until the scan is too old.",
                        None,
                    ),
                )
            }
        };
        let name = |id: ServerId| present.names.get(&id).cloned().unwrap_or_else(|| id.to_string());
        Self { verdict, reason, next_action, servers: servers.into_iter().flatten().unique().map(name).collect() }
    }
}

/// Whether a session saw nothing but what the scan read.
fn agrees(scan: &Scan, session: &Session) -> bool {
    let mut read =
        scan.servers.iter().filter(|server| server.server == session.server && server.toolset.is_some()).peekable();
    session.toolset.is_none() || read.peek().is_none() || read.any(|server| server.toolset == session.toolset)
}

type Live<'a> = [(ServerId, Option<&'a Session>)];

fn with_session(live: &Live<'_>, test: impl Fn(&Session) -> bool) -> Option<Vec<ServerId>> {
    Some(live.iter().filter(|(_, session)| session.is_some_and(&test)).map(|(id, _)| *id).collect())
}

/// As a whole, if `holds`; else for no server, which is not at all.
fn whole(holds: bool) -> Option<Vec<ServerId>> {
    (!holds).then(Vec::new)
}

fn of_scan(scan: &Scan, present: &Present, live: &Live<'_>, is_fresh: bool) -> Vec<Ground> {
    use Code::*;
    let those = |test: fn(&Scanned) -> bool| {
        Some(scan.servers.iter().filter(|server| test(server)).map(|server| server.server).collect())
    };
    let unscanned = live.iter().map(|(id, _)| *id).filter(|id| scan.servers.iter().all(|server| server.server != *id));
    vec![
        Ground(
            UntrustedHostExecution,
            "A command that is not in your inventory ran on the host.",
            "Review what it could reach, and rotate those credentials; if you do trust it, add it to the inventory and scan again.",
            those(|server| server.place == Some(Place::Host) && server.expected == Some(false)),
        ),
        Ground(
            ServerDeclined,
            "A server was declined, so nothing is known of its tools.",
            "Scan in a terminal and agree to it, or remove it from the client.",
            those(|server| server.gap.as_deref() == Some(Gap::DECLINED)),
        ),
        Ground(
            CriticalFinding,
            "A definition has a finding that fails the scan.",
            "Switch the server off until you have read the finding in the output of `tooltrail scan`.",
            those(|server| server.failing_findings > 0),
        ),
        Ground(
            CriticalFinding,
            "A server departs from the lock file.",
            "Read the diff in the output of `tooltrail scan --lock`.",
            those(|server| server.drift.is_some()),
        ),
        Ground(
            StaleScan,
            "The configurations or the inventory have changed since the scan.",
            SCAN_AGAIN,
            whole(present.is_unchanged == Some(false)),
        ),
        Ground(
            StaleScan,
            "A live session saw other definitions than the scan did.",
            SCAN_AGAIN,
            with_session(live, |session| !agrees(scan, session)),
        ),
        Ground(StaleScan, "The scan is too old, or dated in the future.", SCAN_AGAIN, whole(!is_fresh)),
        Ground(
            StaleScan,
            "The scan was made with another data folder, so its configurations cannot be looked at again.",
            "Run `tooltrail receipt` where the scan was made, with the same --data.",
            whole(present.is_unchanged.is_none()),
        ),
        Ground(
            IncompleteScan,
            "A server could not be read.",
            "Fix what `tooltrail scan` says of it, and scan again.",
            those(|server| server.gap.is_some()),
        ),
        Ground(
            IncompleteScan,
            "A configuration could not be read.",
            "Fix the file that `tooltrail scan` names, and scan again.",
            whole(scan.unreadable_files > 0),
        ),
        Ground(
            IncompleteScan,
            "A server that you expect was not found.",
            "Give `tooltrail scan` the file that configures it, or take it out of the inventory.",
            Some(scan.missing.iter().copied().chain(unscanned).collect()),
        ),
        Ground(
            IncompleteScan,
            "The scan had no inventory, so it cannot tell what it missed.",
            "List your servers in a file, one a line, and run `tooltrail scan --expect FILE`.",
            whole(scan.expected.is_none()),
        ),
    ]
}

fn of_sessions(evidence: &Evidence, live: &Live<'_>) -> Vec<Ground> {
    use Code::*;
    let confirms = |session: &Session| evidence.destination(session).map(|check| check.confirmed);
    let unused = live.iter().filter(|(_, session)| session.is_none_or(|session| session.calls_succeeded == 0));
    vec![
        Ground(
            LiveSessionFailed,
            "The server was blocked in its last live session.",
            "Run `tooltrail pins status`.",
            with_session(live, |session| session.blocked.is_some() && !session.broke),
        ),
        Ground(
            LiveSessionFailed,
            "The last live session broke, or its last call failed.",
            "Find the cause with `tooltrail wrap --check`, or in the client's log.",
            with_session(live, Session::has_failed),
        ),
        Ground(
            DestinationUnproven,
            "A tool reported success, and your check did not find its work at the destination.",
            "Look at the destination yourself before you rely on the tool.",
            with_session(live, |session| confirms(session) == Some(false)),
        ),
        Ground(
            DestinationUnproven,
            "A tool reported success, and nothing at the destination has confirmed it.",
            "Run `tooltrail receipt destination --id ID -- YOUR-CHECK`.",
            with_session(live, |session| session.calls_succeeded > 0 && confirms(session).is_none()),
        ),
        // It comes last because it means a clean scan alone: a session that went wrong says more.
        Ground(
            ScannerPassOnly,
            "The scan is clean, and no tool of the server has been seen to work.",
            "Call one of its tools through `tooltrail wrap`, from your client or with `wrap --check --call TOOL`.",
            Some(unused.map(|(id, _)| *id).collect()),
        ),
    ]
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{}\n{}", self.verdict, self.reason)?;
        if !self.servers.is_empty() {
            writeln!(out, "Servers: {}", visible_line(&self.servers.join(", ")))?;
        }
        writeln!(out, "Next: {}", self.next_action)
    }
}
