//! What a client's messages lead to.

use serde_json::json;
use tooltrail_protocol::{
    message::{self, METHOD_NOT_FOUND, Message},
    modern,
};

use super::{Asked, Gate, Held, key};
use crate::wrap::replies::{self, STATUS_TOOL};

const PARSE_ERROR: i64 = -32700;

/// The keys of a request's `_meta` that a tool list may depend on.
const IDENTITY: [&str; 3] =
    [modern::VERSION_KEY, "io.modelcontextprotocol/clientCapabilities", "io.modelcontextprotocol/clientInfo"];

impl Gate {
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

    pub(super) fn forward(&mut self, id: &str, asked: Asked, text: &str) {
        self.asked.insert(key(id), (asked, id.to_owned()));
        self.to_server.push(text);
    }

    /// Forgets a request, and says whether the server never got it.
    fn cancel(&mut self, cancellation: &Message<'_>) -> bool {
        let Some(cancelled) = cancellation.members().object("params").get("requestId").map(key) else { return false };
        self.subscriptions.retain(|id| key(id) != cancelled);
        // This is how a client gives up on a call that hangs.
        if let Some((Asked::Call, _)) = self.asked.remove(&cancelled) {
            self.session.called(false);
        }
        let is_it = |held: &mut Held| matches!(held, Held::List { id } | Held::Call { id, .. } if key(id) == cancelled);
        let queues = self.checking.iter_mut().map(|(_, held, _)| held).chain([&mut self.waiting]);
        queues.map(|queue| queue.extract_if(.., is_it).count()).sum::<usize>() > 0
    }
}
