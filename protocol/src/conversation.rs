//! What is said, whatever carries it.

use crate::{
    CLIENT_INFO, Failure, Greeting, Outcome, Pages,
    message::{METHOD_NOT_FOUND, Members, RpcError},
    modern,
    pages::EMPTY_CURSOR,
};

/// The revisions that have a handshake, newest first.
pub(crate) const LEGACY_VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const UNSUPPORTED_VERSION: i64 = -32022;
const INVALID_PARAMS: i64 = -32602;

pub(crate) const INITIALIZED: &str = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;

/// A way to reach one server.
pub(crate) trait Channel {
    /// Sends a request and gives the JSON text of its result.
    async fn request(&mut self, method: &'static str, params: &str) -> Result<String, Failure>;
}

/// Opens a conversation of revision 2026-07-28.
pub(crate) async fn discover(channel: &mut impl Channel) -> Result<Greeting, Failure> {
    let result = channel.request("server/discover", &params(true, None)).await.map_err(as_opening)?;
    let result = Members::parse(&result).unwrap_or_default();
    let Some(versions) = result.strings("supportedVersions") else {
        return Err(Failure::new(Outcome::NotMcp, "the reply to server/discover names no versions"));
    };
    if !versions.iter().any(|version| version == modern::VERSION) {
        let message = format!("the server speaks {}", versions.join(", "));
        let refusal = RpcError { code: Some(UNSUPPORTED_VERSION), message, supported: Some(versions) };
        return Err(as_opening(refusal.into()));
    }
    Ok(Greeting { protocol_version: Some(modern::VERSION.to_owned()), ..Greeting::new(&result) })
}

/// Asks for a handshake at `version` or an older one. The caller finishes it by sending [`INITIALIZED`].
pub(crate) async fn initialize(channel: &mut impl Channel, mut version: &'static str) -> Result<Greeting, Failure> {
    let result = loop {
        let params = format!(r#"{{"protocolVersion":"{version}","capabilities":{{}},"clientInfo":{CLIENT_INFO}}}"#);
        match channel.request("initialize", &params).await.map_err(as_opening) {
            Ok(result) => break result,
            // A server should answer with a version of its own, but some refuse one that they do not know.
            Err(failure) if failure.outcome == Outcome::UnsupportedVersion => {
                version = older_than(version, &failure).ok_or(failure)?;
            }
            Err(failure) => return Err(failure),
        }
    };
    let result = Members::parse(&result).unwrap_or_default();
    if ["protocolVersion", "capabilities", "serverInfo"].iter().all(|key| result.get(key).is_none()) {
        return Err(Failure::new(Outcome::NotMcp, "the reply to initialize is no handshake"));
    }
    Ok(Greeting::new(&result))
}

/// Whether a refusal of `server/discover` proves that a handshake would do no better.
pub(crate) fn rules_out_handshake(failure: &Failure) -> bool {
    matches!(failure.rpc_code(), Some(-32021 | -32020))
        || !LEGACY_VERSIONS.iter().any(|version| may_speak(failure, version))
}

/// The next version to offer, after `refusal` of `version`.
pub(crate) fn older_than(version: &str, refusal: &Failure) -> Option<&'static str> {
    LEGACY_VERSIONS.into_iter().find(|older| *older < version && may_speak(refusal, older))
}

fn may_speak(refusal: &Failure, version: &str) -> bool {
    let supported = refusal.rpc.as_ref().and_then(|error| error.supported.as_ref());
    supported.is_none_or(|supported| supported.is_empty() || supported.iter().any(|offered| offered == version))
}

fn is_about_version(failure: &Failure) -> bool {
    failure.rpc.as_ref().is_some_and(|error| {
        let message = error.message.to_lowercase();
        error.code == Some(UNSUPPORTED_VERSION)
            || error.supported.is_some()
            || message.contains("version") && ["protocol", "support"].iter().any(|word| message.contains(word))
    })
}

/// What a failure means when it is the first thing that a server says.
fn as_opening(failure: Failure) -> Failure {
    let outcome = match failure.outcome {
        Outcome::RpcError | Outcome::HttpError if is_about_version(&failure) => Outcome::UnsupportedVersion,
        Outcome::InvalidReply => Outcome::NotMcp,
        outcome => outcome,
    };
    Failure { outcome, ..failure }
}

/// What a failure of `tools/list` means.
fn as_listing(failure: Failure) -> Failure {
    let outcome = match failure.outcome {
        _ if failure.rpc_code() == Some(METHOD_NOT_FOUND) => Outcome::ToolsUnsupported,
        Outcome::HttpError if is_about_version(&failure) => Outcome::UnsupportedVersion,
        outcome => outcome,
    };
    Failure { outcome, ..failure }
}

/// Lists every page. It asks whatever the greeting's capabilities say, since servers leave them out.
pub(crate) async fn list(channel: &mut impl Channel, greeting: &Greeting) -> Result<Pages, Failure> {
    let is_modern = greeting.protocol_version.as_deref() == Some(modern::VERSION);
    let (mut pages, mut cursor) = (Pages::default(), None);
    loop {
        cursor = match channel.request("tools/list", &params(is_modern, cursor.as_deref())).await {
            Ok(result) => pages.push(&result)?,
            // A server that calls its own empty cursor invalid meant "the end" by it.
            Err(failure) if cursor.as_deref() == Some(EMPTY_CURSOR) && failure.rpc_code() == Some(INVALID_PARAMS) => {
                None
            }
            Err(failure) => return Err(as_listing(failure)),
        };
        if cursor.is_none() {
            return Ok(pages);
        }
    }
}

fn params(is_modern: bool, cursor: Option<&str>) -> String {
    let meta = is_modern.then(|| format!(r#""_meta":{}"#, modern::meta()));
    let members: Vec<_> = meta.into_iter().chain(cursor.map(|cursor| format!(r#""cursor":{cursor}"#))).collect();
    format!("{{{}}}", members.join(","))
}
