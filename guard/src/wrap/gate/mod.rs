//! What passes between a client and a server, and what waits for a check. It reads and writes no stream itself.
//!
//! A client's `tools/list` is never forwarded: it is answered with the very pages that a check judged, so a server
//! gains nothing by telling the two apart. A `tools/call` waits for a check that starts after it arrived.

mod client;
mod server;
mod verdicts;

use std::{
    collections::HashMap,
    mem,
    sync::Arc,
    time::{Duration, Instant},
};

use tooltrail_definitions::json::Value;
use tooltrail_protocol::{Failure, Outcome};

use super::{
    check::{Check, Definitions, Page},
    lines::Outbox,
    replies::Refusal,
};
use crate::{
    pins::{Block, Watch},
    receipts::Session,
};

/// A client's request that the server has yet to answer.
#[derive(Clone, Copy, PartialEq)]
enum Asked {
    Initialize,
    Discover,
    Call,
    Other,
}

/// A message that waits for a verdict. Ids are JSON text.
#[derive(PartialEq)]
enum Held {
    List {
        id: String,
    },
    Call {
        id: String,
        tool: String,
        always_quote: bool,
        text: String,
    },
    Result {
        id: String,
        succeeded: bool,
        text: String,
    },
    Announcement(String),
    /// Nothing to pass on, but a reason to look.
    Doubt,
}

pub(super) struct Gate {
    pub to_client: Outbox,
    pub to_server: Outbox,
    pub session: Session,
    watch: Watch,
    audit_only: bool,
    timeout: Duration,
    /// Whether a server is there at all.
    is_launched: bool,
    refusal: Option<Refusal>,
    /// By [`key`], with the id as it was sent.
    asked: HashMap<String, (Asked, String)>,
    /// What the next check is to release.
    waiting: Vec<Held>,
    /// The check under way, what it is to release, and since when the server has had time for it.
    checking: Option<(Check, Vec<Held>, Instant)>,
    definitions: Option<Arc<Definitions>>,
    /// The listing whose first page the client has.
    pages: Vec<Page>,
    /// Whether the client has been told that the tools are withheld.
    knows_of_block: bool,
    meta: Option<String>,
    instructions: Option<String>,
    subscriptions: Vec<String>,
}

impl Gate {
    pub fn new(watch: Watch, mut session: Session, audit_only: bool, timeout: Duration) -> Self {
        let barred = watch.bars_launch().map(|block| Refusal { block, cause: None });
        if let Some(refusal) = &barred {
            tracing::warn!("{}", log_line(refusal.block, audit_only));
            session.judged(None, Some(refusal.block));
        }
        let refusal = barred.filter(|_| !audit_only);
        Self {
            to_client: Outbox::default(),
            to_server: Outbox::default(),
            session,
            watch,
            audit_only,
            timeout,
            is_launched: refusal.is_none(),
            refusal,
            asked: HashMap::new(),
            waiting: Vec::new(),
            checking: None,
            definitions: None,
            pages: Vec::new(),
            knows_of_block: false,
            meta: None,
            instructions: None,
            subscriptions: Vec::new(),
        }
    }

    pub fn is_launched(&self) -> bool {
        self.is_launched
    }

    /// Whether no request or result waits for a check.
    pub fn is_idle(&self) -> bool {
        let checking = self.checking.iter().flat_map(|(_, held, _)| held);
        checking.chain(&self.waiting).all(|held| matches!(held, Held::Announcement(_) | Held::Doubt))
    }

    /// Whether the server owes the client an answer, other than to a subscription.
    pub fn is_owed(&self) -> bool {
        self.asked.len() > self.subscriptions.len()
    }

    /// The receipt of a conversation that is over. A call that never got its result has failed.
    pub fn into_session(mut self) -> Session {
        self.asked.values().filter(|(asked, _)| *asked == Asked::Call).for_each(|_| self.session.called(false));
        self.session
    }

    /// Starts a check if a request or a result waits for one. An announcement alone waits for [`Self::tick`], so
    /// that a server which announces a change whenever it is listed cannot keep us spinning.
    fn advance(&mut self) {
        if self.waiting.iter().any(|held| !matches!(held, Held::Announcement(_))) {
            self.start_check();
        }
    }

    fn start_check(&mut self) {
        if !self.is_launched {
            mem::take(&mut self.waiting).into_iter().for_each(|held| self.release(held));
        } else if self.checking.is_none() && !self.is_asked(Asked::Initialize) {
            let check = Check::start(self.meta.clone(), self.instructions.clone(), &mut self.to_server);
            self.checking = Some((check, mem::take(&mut self.waiting), Instant::now()));
        }
    }

    fn is_asked(&self, kind: Asked) -> bool {
        self.asked.values().any(|(asked, _)| *asked == kind)
    }

    /// Notices a server's silence, an announcement, and a person's approval or revocation.
    pub fn tick(&mut self) {
        let is_busy = self.is_asked(Asked::Call);
        match &mut self.checking {
            // Many servers do one thing at a time, and a call may rightly take long.
            Some((.., since)) if is_busy => *since = Instant::now(),
            Some((.., since)) if since.elapsed() > self.timeout => {
                self.conclude(Some(Failure::new(Outcome::Timeout, "the server did not list its tools in time")));
            }
            _ => {}
        }
        if self.checking.is_none() && self.watch.has_moved() && self.rejudge() {
            self.waiting.push(Held::Doubt);
        }
        if !self.waiting.is_empty() {
            self.start_check();
        }
    }

    /// Whether the pin now says otherwise of the definitions last seen.
    fn rejudge(&mut self) -> bool {
        let verdict = self.definitions.as_ref().map(|last| self.watch.judge(&last.toolset));
        verdict.is_some_and(|verdict| verdict.unwrap_or(Some(Block::CheckFailed)) != self.session.blocked)
    }
}

/// One spelling for a JSON id or cursor. Some servers send the id `1` back as `"1"` or `1.0`.
fn key(json: &str) -> String {
    Value::parse(json).map_or_else(|_| json.to_owned(), |value| value.to_string().trim_matches('"').to_owned())
}

/// It names no server: a client files each one's log under its name.
fn log_line(block: Block, audit_only: bool) -> String {
    let verb = if audit_only { "would be" } else { "is" };
    format!("the server {verb} blocked: {} ({block}); see `tooltrail pins status`", block.reason())
}
