//! Servers that keep to the protocol, and refuse a client that does not.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use futures::channel::mpsc::{UnboundedSender, unbounded};
use serde_json::{Value, json};

use super::{Call, Reply, event};

const MODERN: &str = "2026-07-28";
const LEGACY: &str = "2025-06-18";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Speaks {
    /// Revision 2026-07-28 alone.
    Modern,
    /// Streamable HTTP, with JSON replies and no sessions.
    Json,
    /// Streamable HTTP, with sessions and event streams.
    Sessions,
    /// HTTP+SSE.
    Sse,
}

/// Clones are the same server.
#[derive(Clone)]
pub struct Mcp(Arc<Mutex<State>>);

struct State {
    speaks: Speaks,
    tools: String,
    instructions: Option<String>,
    last_session: u32,
    /// Each with its stream, if it is a legacy one.
    sessions: HashMap<String, Option<UnboundedSender<String>>>,
}

/// The JSON array of tools with these names.
pub fn tools(names: &[&str]) -> String {
    Value::from_iter(names.iter().map(|name| json!({"name": name, "inputSchema": {"type": "object"}}))).to_string()
}

impl Mcp {
    pub fn new(speaks: Speaks, names: &[&str]) -> Self {
        let state =
            State { speaks, tools: tools(names), instructions: None, last_session: 0, sessions: HashMap::new() };
        Self(Arc::new(Mutex::new(state)))
    }

    pub fn set_tools(&self, names: &[&str]) {
        self.set_definitions(&tools(names));
    }

    /// Lists this JSON array from now on.
    pub fn set_definitions(&self, array: &str) {
        self.0.lock().unwrap().tools = array.to_owned();
    }

    pub fn set_instructions(&self, instructions: &str) {
        self.0.lock().unwrap().instructions = Some(instructions.to_owned());
    }

    pub fn set_speaks(&self, speaks: Speaks) {
        self.0.lock().unwrap().speaks = speaks;
    }

    pub fn open_sessions(&self) -> usize {
        let is_open = |stream: &&Option<UnboundedSender<_>>| stream.as_ref().is_none_or(|stream| !stream.is_closed());
        self.0.lock().unwrap().sessions.values().filter(is_open).count()
    }

    pub fn handler(&self) -> impl FnMut(&Call) -> Reply + Send + use<> {
        self.except(|_| None)
    }

    /// A handler that gives whatever `fault` answers, and otherwise behaves.
    pub fn except<F>(&self, mut fault: F) -> impl FnMut(&Call) -> Reply + Send + use<F>
    where
        F: FnMut(&Call) -> Option<Reply> + Send,
    {
        let server = self.clone();
        move |call| fault(call).unwrap_or_else(|| server.answer(call))
    }

    pub fn answer(&self, call: &Call) -> Reply {
        let mut state = self.0.lock().unwrap();
        match state.speaks {
            _ if call.is_for_robots() => Reply::status(404),
            Speaks::Sse => state.sse(call),
            Speaks::Sessions => state.session(call),
            _ if call.message.is_null() => Reply::status(405),
            Speaks::Modern => state.modern(call),
            Speaks::Json => state.response(call).map_or_else(|| Reply::status(202), Reply::json),
        }
    }
}

impl State {
    fn response(&self, call: &Call) -> Option<String> {
        let info = json!({"name": "fleet", "version": "1.2.3"});
        let mut greeting = json!({"capabilities": {"tools": {}}, "instructions": self.instructions});
        match (call.message["method"].as_str()?, self.speaks == Speaks::Modern) {
            _ if call.message["id"].is_null() => return None,
            ("tools/list", _) => return Some(call.result(&format!(r#"{{"tools":{}}}"#, self.tools))),
            ("initialize", false) => (greeting["protocolVersion"], greeting["serverInfo"]) = (json!(LEGACY), info),
            ("server/discover", true) => {
                greeting["supportedVersions"] = json!([MODERN]);
                greeting["_meta"] = json!({"io.modelcontextprotocol/serverInfo": info});
            }
            _ => return Some(call.error(-32601, "Method not found", Value::Null)),
        }
        Some(call.result(&greeting.to_string()))
    }

    fn modern(&self, call: &Call) -> Reply {
        let meta = &call.message["params"]["_meta"];
        let refusal = if meta["io.modelcontextprotocol/protocolVersion"] != MODERN {
            call.error(-32022, "Unsupported protocol version", json!({"supported": [MODERN]}))
        } else if [call.header("mcp-protocol-version"), call.header("mcp-method")] != [Some(MODERN), Some(call.name())]
        {
            call.error(-32020, "Header mismatch", Value::Null)
        } else if meta["io.modelcontextprotocol/clientCapabilities"] != json!({}) {
            call.error(-32602, "Invalid params", Value::Null)
        } else {
            return Reply::json(self.response(call).unwrap_or_default());
        };
        Reply::json(refusal).with_status(400)
    }

    fn open(&mut self, stream: Option<UnboundedSender<String>>) -> String {
        self.last_session += 1;
        self.sessions.insert(self.last_session.to_string(), stream);
        self.last_session.to_string()
    }

    fn session(&mut self, call: &Call) -> Reply {
        let reply = self.response(call).map_or_else(|| Reply::status(202), |response| Reply::events(event(&response)));
        match (call.name(), call.header("mcp-session-id")) {
            ("GET", _) => Reply::status(405),
            ("initialize", None) => reply.header("mcp-session-id", &self.open(None)),
            (_, Some(id)) if !self.sessions.contains_key(id) => Reply::status(404),
            ("DELETE", Some(id)) => {
                self.sessions.remove(id);
                Reply::status(200)
            }
            (_, Some(_)) if call.header("mcp-protocol-version") == Some(LEGACY) => reply,
            _ => Reply::json(call.error(-32000, "Bad Request", Value::Null)).with_status(400),
        }
    }

    fn sse(&mut self, call: &Call) -> Reply {
        if call.name() == "GET" {
            let (sender, receiver) = unbounded();
            let id = self.open(Some(sender.clone()));
            sender.unbounded_send(format!("event: endpoint\ndata: messages?session={id}\n\n")).unwrap();
            return Reply::stream(receiver);
        }
        let stream = call.query("session").and_then(|id| self.sessions.get(&id)?.clone());
        let Some(stream) = stream else { return Reply::status(405) };
        let _ = self.response(call).map(|response| stream.unbounded_send(event(&response)));
        Reply::status(202)
    }
}
