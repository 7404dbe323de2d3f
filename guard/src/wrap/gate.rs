//! What passes between a client and a server, and what waits for a check. It reads and writes no stream itself.
//!
//! A client's `tools/list` is never forwarded: it is answered with the very pages that a check judged, so a server
//! gains nothing by telling the two apart. A `tools/call` waits for a check that starts after it arrived.

use std::{
    collections::HashMap,
    mem,
    sync::Arc,
    time::{Duration, Instant},
};

use serde_json::json;
use tooltrail_definitions::json::Value;
use tooltrail_protocol::{
    Failure, Greeting, Outcome,
    message::{self, Kind, METHOD_NOT_FOUND, Members, Message},
    modern,
};

use super::{
    check::{Check, Definitions, Listing, Page},
    lines::Outbox,
    replies::{self, INVALID_PARAMS, LIST_CHANGED, Refusal, STATUS_TOOL, SUBSCRIPTION_KEY},
};
use crate::{
    pins::{Block, Watch},
    receipts::Session,
};

const PARSE_ERROR: i64 = -32700;
const INTERNAL_ERROR: i64 = -32603;

/// The keys of a request's `_meta` that a tool list may depend on.
const IDENTITY: [&str; 3] =
    [modern::VERSION_KEY, "io.modelcontextprotocol/clientCapabilities", "io.modelcontextprotocol/clientInfo"];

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

    pub fn client_said(&mut self, line: &str) {
        let messages = Message::all(line);
        if messages.is_empty() && !line.trim().is_empty() {
            self.to_client.push(&message::error_response("null", PARSE_ERROR, "Parse error"));
        }
        for message in messages {
            let method = message.method().unwrap_or_default();
            match (message.id(), method.as_str()) {
                (Some(id), _) if !method.is_empty() => self.request(id, &method, &message),
                // A server might carry it out, though nobody waits for the result.
                (None, "tools/call") => {}
                (None, "notifications/cancelled") if self.cancel(&message) => {}
                _ if self.is_launched => self.to_server.push(message.text()),
                _ => {}
            }
        }
        self.advance();
    }

    fn request(&mut self, id: &str, method: &str, request: &Message<'_>) {
        let params = request.members().object("params");
        let meta = params.object("_meta");
        self.meta = meta.get(modern::VERSION_KEY).map(|_| {
            let members = IDENTITY.iter().filter_map(|key| Some(format!(r#""{key}":{}"#, meta.get(key)?)));
            format!("{{{}}}", members.collect::<Vec<_>>().join(","))
        });
        let asked = match method {
            "tools/list" => {
                return match params.get("cursor") {
                    Some(cursor) => self.serve_page(id, Some(cursor)),
                    None => self.waiting.push(Held::List { id: id.to_owned() }),
                };
            }
            "tools/call" => {
                let tool = params.string("name").unwrap_or_default();
                let always_quote = tool == STATUS_TOOL && params.object("arguments").get("quote") == Some("true");
                return self.waiting.push(Held::Call {
                    id: id.to_owned(),
                    tool,
                    always_quote,
                    text: request.text().to_owned(),
                });
            }
            "initialize" => Asked::Initialize,
            "server/discover" => Asked::Discover,
            _ => Asked::Other,
        };
        match self.refusal.as_ref().filter(|_| !self.is_launched) {
            None => self.forward(id, asked, request.text()),
            Some(refusal) => {
                let notice = refusal.explain(self.watch.id());
                self.to_client.push(&match asked {
                    Asked::Other if method == "ping" => replies::result(id, json!({}), false),
                    Asked::Other => message::error_response(id, METHOD_NOT_FOUND, &notice),
                    _ => replies::result(id, replies::own_greeting(request, &notice), self.meta.is_some()),
                });
            }
        }
    }

    fn forward(&mut self, id: &str, asked: Asked, text: &str) {
        self.asked.insert(key(id), (asked, id.to_owned()));
        self.to_server.push(text);
    }

    /// Forgets a request, and says whether the server never got it.
    fn cancel(&mut self, cancellation: &Message<'_>) -> bool {
        let Some(cancelled) = cancellation.members().object("params").get("requestId").map(key) else { return false };
        self.subscriptions.retain(|id| key(id) != cancelled);
        self.asked.remove(&cancelled);
        let is_it = |held: &mut Held| matches!(held, Held::List { id } | Held::Call { id, .. } if key(id) == cancelled);
        let queues = self.checking.iter_mut().map(|(_, held, _)| held).chain([&mut self.waiting]);
        queues.map(|queue| queue.extract_if(.., is_it).count()).sum::<usize>() > 0
    }

    /// A line that is no message is dropped: a client with a laxer parser might find a tool list in it.
    pub fn server_said(&mut self, line: &str) {
        for message in Message::all(line) {
            if message.kind() == Kind::Response {
                self.response(&message);
                continue;
            }
            match message.method().as_deref() {
                Some(LIST_CHANGED) => {
                    let held = Held::Announcement(message.text().to_owned());
                    if !self.waiting.contains(&held) {
                        self.waiting.push(held);
                    }
                }
                Some("notifications/subscriptions/acknowledged") => {
                    let params = message.members().object("params");
                    let is_for_tools = params.object("notifications").get("toolsListChanged") == Some("true");
                    let id = params.object("_meta").get(SUBSCRIPTION_KEY);
                    let id = id.filter(|id| is_for_tools && self.asked.contains_key(&key(id)));
                    self.subscriptions.extend(id.map(str::to_owned));
                    self.to_client.push(message.text());
                }
                // Some clients take anything that has an id and a method that is not text for a response.
                None => {}
                Some(_) => self.to_client.push(message.text()),
            }
        }
        self.advance();
    }

    fn response(&mut self, response: &Message<'_>) {
        if let Some((check, ..)) = &mut self.checking {
            match check.take(response, &mut self.to_server) {
                Ok(false) => {}
                Ok(true) if !check.is_done() => return,
                Ok(true) => return self.conclude(None),
                Err(failure) => return self.conclude(Some(failure)),
            }
        }
        // A response to what the server was never asked could pass for the answer to a `tools/list`.
        let Some((asked, id)) = response.id().and_then(|id| self.asked.remove(&key(id))) else {
            if response.id().is_none() && response.members().get("result").is_none() {
                self.to_client.push(response.text());
            }
            return;
        };
        match (asked, response.members().get("result")) {
            (Asked::Initialize | Asked::Discover, Some(result)) => self.greeting(asked, &id, result, response.text()),
            (Asked::Call, result) => {
                let members = result.and_then(Members::parse).filter(|_| response.result().is_ok());
                if members
                    .as_ref()
                    .and_then(|result| result.string("resultType"))
                    .is_some_and(|kind| kind != "complete")
                {
                    // The call is not over: the client will make it again, and that is checked.
                    return self.to_client.push(response.text());
                }
                let succeeded = members.is_some_and(|result| result.get("isError") != Some("true"));
                let held = Held::Result { id, succeeded, text: response.text().to_owned() };
                let in_doubt = [&mut self.waiting]
                    .into_iter()
                    .chain(self.checking.as_mut().map(|(_, held, _)| held))
                    .find(|queue| queue.iter().any(|held| matches!(held, Held::Announcement(_))));
                match in_doubt {
                    Some(queue) => queue.push(held),
                    None => self.release(held),
                }
            }
            _ => {
                self.subscriptions.retain(|subscription| key(subscription) != key(&id));
                self.to_client.push(response.text());
            }
        }
    }

    fn greeting(&mut self, asked: Asked, id: &str, result: &str, text: &str) {
        let instructions = Greeting::new(&Members::parse(result).unwrap_or_default()).instructions;
        if instructions.is_none() || self.audit_only || self.watch.admits(instructions.as_deref()) {
            self.to_client.push(text);
        } else {
            let notice = format!(
                "tooltrail withheld this server's instructions, which are not approved. The tool {STATUS_TOOL} says more."
            );
            self.to_client.push(&replies::response(id, &replies::greeting_with(result, &notice)));
        }
        if asked == Asked::Initialize {
            self.instructions = instructions;
        }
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

    fn conclude(&mut self, failure: Option<Failure>) {
        let Some((check, held, _)) = self.checking.take() else { return };
        let listing = failure.map_or_else(|| check.finish(self.definitions.as_ref()), Err);
        let verdict = listing.map_err(|failure| failure.to_string()).and_then(|Listing { pages, definitions }| {
            let block = self.watch.judge(&definitions.toolset).map_err(|error| error.to_string())?;
            if held.iter().any(|held| matches!(held, Held::List { .. })) {
                self.pages = if block.is_none() || self.audit_only { pages } else { Vec::new() };
            }
            self.definitions = Some(definitions);
            Ok(block)
        });
        let refusal = match verdict {
            Ok(block) => block.map(|block| Refusal { block, cause: None }),
            Err(cause) => Some(Refusal { block: Block::CheckFailed, cause: Some(cause) }),
        };
        let block = refusal.as_ref().map(|refusal| refusal.block);
        match block {
            _ if block == self.session.blocked => {}
            Some(block) => tracing::warn!("{}", log_line(block, self.audit_only)),
            None => tracing::info!("the server matches its pin again"),
        }
        self.session.judged(self.definitions.as_ref().map(|last| last.toolset.id()), block);
        self.refusal = refusal.filter(|refusal| !self.audit_only || refusal.cause.is_some());

        let will_hear = held.iter().any(|held| matches!(held, Held::List { .. } | Held::Announcement(_)));
        held.into_iter().for_each(|held| self.release(held));
        let is_blocked = self.refusal.is_some();
        if block != Some(Block::CheckFailed)
            && mem::replace(&mut self.knows_of_block, is_blocked) != is_blocked
            && !will_hear
        {
            self.announce();
        }
    }

    /// Tells the client to list again, since its tools have been withheld or given back.
    fn announce(&mut self) {
        match self.meta {
            None => self.to_client.push(&replies::list_changed(None)),
            Some(_) => self.subscriptions.iter().for_each(|id| self.to_client.push(&replies::list_changed(Some(id)))),
        }
    }

    fn release(&mut self, held: Held) {
        let (server, is_modern) = (self.watch.id(), self.meta.is_some());
        let reply = match (held, &self.refusal) {
            (Held::Doubt, _) => return,
            (Held::Announcement(text), _) => text,
            (Held::List { id }, _) => return self.serve_page(&id, None),
            (Held::Call { id, tool, always_quote, .. }, Some(refusal)) if tool == STATUS_TOOL => {
                replies::result(&id, refusal.status(self.watch.pin(), always_quote), is_modern)
            }
            (Held::Call { id, .. }, Some(refusal)) => {
                self.session.refused();
                refusal.error(&id, server, "The call was not made.")
            }
            (Held::Call { id, tool, text, .. }, None) => {
                if self.audit_only || self.definitions.as_ref().is_some_and(|approved| approved.names.contains(&tool)) {
                    return self.forward(&id, Asked::Call, &text);
                } else if tool == STATUS_TOOL {
                    let text = format!("The server `{server}` is approved. List its tools again.");
                    replies::result(&id, json!({"content": [{"type": "text", "text": text}]}), is_modern)
                } else {
                    self.session.refused();
                    message::error_response(
                        &id,
                        INVALID_PARAMS,
                        "Unknown tool: it is not among the approved definitions",
                    )
                }
            }
            (Held::Result { id, .. }, Some(refusal)) if !self.audit_only => {
                self.session.refused();
                refusal.error(&id, server, "The call was made before that was known, and its result is withheld.")
            }
            (Held::Result { succeeded, text, .. }, _) => {
                self.session.called(succeeded);
                text
            }
        };
        self.to_client.push(&reply);
    }

    fn serve_page(&mut self, id: &str, cursor: Option<&str>) {
        let page = self.pages.iter().find(|page| page.cursor.as_deref().map(key) == cursor.map(key));
        self.to_client.push(&match (&self.refusal, page) {
            (Some(refusal), _) if cursor.is_none() && refusal.cause.is_none() => {
                replies::result(id, replies::status_tool_only(self.watch.id()), self.meta.is_some())
            }
            (Some(refusal), _) => refusal.error(id, self.watch.id(), "No tools are listed."),
            (None, Some(page)) => replies::response(id, &page.member),
            (None, None) => message::error_response(id, INVALID_PARAMS, "Invalid cursor"),
        });
    }

    /// Answers everything that is still open, now that the server has gone.
    pub fn server_left(&mut self) {
        for (_, (asked, id)) in self.asked.drain() {
            if asked == Asked::Call {
                self.session.called(false);
            }
            self.to_client.push(&message::error_response(&id, INTERNAL_ERROR, "The server has gone"));
        }
        while !self.is_idle() {
            self.start_check();
            self.conclude(Some(Failure::new(Outcome::Exited, "the server has gone")));
        }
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
