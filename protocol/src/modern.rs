//! What revision 2026-07-28 puts on every request, in place of a handshake.

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use crate::CLIENT_INFO;

/// The revision.
pub const VERSION: &str = "2026-07-28";

/// The key of the protocol version in a request's `params._meta`.
pub const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";

/// The header that names the protocol version, in this revision and after an older one's handshake.
pub const VERSION_HEADER: HeaderName = HeaderName::from_static("mcp-protocol-version");

/// The header that repeats a request's method.
pub const METHOD_HEADER: HeaderName = HeaderName::from_static("mcp-method");

/// The JSON text of our `params._meta`.
pub fn meta() -> String {
    format!(
        r#"{{"{VERSION_KEY}":"{VERSION}","io.modelcontextprotocol/clientCapabilities":{{}},"io.modelcontextprotocol/clientInfo":{CLIENT_INFO}}}"#
    )
}

/// The headers of a request for `method`.
pub fn headers(method: &str) -> HeaderMap {
    let method = HeaderValue::from_str(method).ok().map(|method| (METHOD_HEADER, method));
    [(VERSION_HEADER, HeaderValue::from_static(VERSION))].into_iter().chain(method).collect()
}
