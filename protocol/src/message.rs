//! JSON-RPC messages, told apart without reading or respelling what they carry.
//!
//! ```
//! use tooltrail_protocol::message::{Kind, Message};
//!
//! let ping = Message::parse(r#"{"jsonrpc": "2.0", "id": "a", "method": "ping"}"#).unwrap();
//! assert_eq!((ping.kind(), ping.method().as_deref()), (Kind::Request, Some("ping")));
//! assert!(Message::parse(r#"{"level": "info"}"#).is_none());
//! ```

use std::{collections::BTreeMap, fmt};

use serde_json::value::RawValue;
use tooltrail_definitions::json::Value;

/// The error code for a method that the receiver does not have.
pub const METHOD_NOT_FOUND: i64 = -32601;

/// A JSON object's members, each as the text that was sent. The last of a repeated key wins.
#[derive(Debug, Clone, Default)]
pub struct Members<'a>(BTreeMap<String, &'a RawValue>);

impl<'a> Members<'a> {
    /// The members of `text`, if it is one JSON object.
    pub fn parse(text: &'a str) -> Option<Self> {
        serde_json::from_str(text).ok().map(Self)
    }

    /// A member's JSON text, unless it is absent or null.
    pub fn get(&self, key: &str) -> Option<&'a str> {
        self.0.get(key).map(|value| value.get()).filter(|text| *text != "null")
    }

    /// A member that is a string, with U+FFFD for each lone surrogate.
    pub fn string(&self, key: &str) -> Option<String> {
        let text = self.get(key).filter(|text| text.starts_with('"'))?;
        Some(Value::parse(text).ok()?.as_text()?.decoded().into_owned())
    }

    /// A member that is a list of strings.
    pub fn strings(&self, key: &str) -> Option<Vec<String>> {
        serde_json::from_str(self.get(key)?).ok()
    }

    /// The members of a member; none unless it is an object.
    pub fn object(&self, key: &str) -> Self {
        self.get(key).and_then(Self::parse).unwrap_or_default()
    }
}

/// What a message is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// It wants a response.
    Request,
    /// It wants none.
    Notification,
    /// It holds a result or an error.
    Response,
}

/// One JSON-RPC message.
#[derive(Debug, Clone)]
pub struct Message<'a> {
    text: &'a str,
    kind: Kind,
    members: Members<'a>,
}

impl<'a> Message<'a> {
    /// The message that `text` is, if it is one object with a method, a result or an error.
    pub fn parse(text: &'a str) -> Option<Self> {
        let members = Members::parse(text)?;
        let kind = if members.0.contains_key("result") || members.get("error").is_some() {
            Kind::Response
        } else {
            members.get("method")?;
            if members.get("id").is_some() { Kind::Request } else { Kind::Notification }
        };
        Some(Self { text, kind, members })
    }

    /// The messages at the start of `text`: one, a batch, or several in a row.
    pub fn all(text: &'a str) -> Vec<Self> {
        if let Some(only) = Self::parse(text) {
            return vec![only];
        }
        let mut messages = Vec::new();
        for value in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>().map_while(Result::ok) {
            let batch = serde_json::from_str(value.get()).unwrap_or_else(|_| vec![value]);
            messages.extend(batch.into_iter().filter_map(|item| Self::parse(item.get())));
        }
        messages
    }

    /// The message as it was sent.
    pub fn text(&self) -> &'a str {
        self.text
    }

    /// What it is for.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Its members, such as `params`.
    pub fn members(&self) -> &Members<'a> {
        &self.members
    }

    /// Whether it names the JSON-RPC version, as a line of a JSON log does not.
    pub fn is_marked(&self) -> bool {
        self.members.get("jsonrpc").is_some()
    }

    /// The JSON text of its id, unless that is absent or null.
    pub fn id(&self) -> Option<&'a str> {
        self.members.get("id")
    }

    /// The method of a request or notification.
    pub fn method(&self) -> Option<String> {
        self.members.string("method")
    }

    /// Whether this is the response to request `id`. Some servers send a number back as `"1"` or `1.0`.
    pub fn answers(&self, id: u32) -> bool {
        self.kind == Kind::Response
            && self.id().and_then(|text| text.trim_matches('"').parse().ok()) == Some(f64::from(id))
    }

    /// A response's result as JSON text, or its error. A response with both is an error.
    pub fn result(&self) -> Result<&'a str, RpcError> {
        if self.members.get("error").is_none() {
            return Ok(self.members.get("result").unwrap_or("null"));
        }
        let error = self.members.object("error");
        Err(RpcError {
            code: error.get("code").and_then(|code| code.parse().ok()),
            message: error.string("message").or_else(|| self.members.string("error")).unwrap_or_default(),
            supported: error.object("data").strings("supported"),
        })
    }

    /// What a client with no capabilities says to a request: `{}` to a ping, and an error to anything else.
    pub fn courtesy_reply(&self) -> Option<String> {
        let id = self.id().filter(|_| self.kind == Kind::Request)?;
        Some(match self.method().as_deref() {
            Some("ping") => format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{}}}}"#),
            _ => error_response(id, METHOD_NOT_FOUND, "Method not found"),
        })
    }
}

/// The error in a response.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RpcError {
    /// Its code, if that is an integer.
    pub code: Option<i64>,
    /// Its message, in the server's words.
    pub message: String,
    /// The protocol versions that it offers instead.
    pub supported: Option<Vec<String>>,
}

impl fmt::Display for RpcError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("error")?;
        self.code.map_or(Ok(()), |code| write!(formatter, " {code}"))?;
        if self.message.is_empty() { Ok(()) } else { write!(formatter, ": {}", self.message) }
    }
}

/// A request. `id` and `params` are JSON text, and `method` needs no escapes.
pub fn request(id: impl fmt::Display, method: &str, params: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#)
}

/// An error in response to the request whose id has the JSON text `id`.
pub fn error_response(id: &str, code: i64, message: &str) -> String {
    let message = serde_json::Value::from(message);
    format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{{"code":{code},"message":{message}}}}}"#)
}
