//! Why a reading gave no tool list.

use std::{error::Error, fmt::Display, io};

use reqwest::{StatusCode, header::WWW_AUTHENTICATE};

use crate::{MAX_BYTES, message::RpcError};

const MAX_DETAIL_CHARS: usize = 300;

/// A kind of failure. Its snake-case name, which `Display` and `Into<&str>` give, is published and stays as it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    /// HTTP 401, or 403 with a challenge.
    AuthRequired,
    /// HTTP 403 without a challenge, which is often a firewall.
    Forbidden,
    /// HTTP 402.
    PaymentRequired,
    /// HTTP 404 or 410.
    NotFound,
    /// HTTP 429 that outlasted the retries.
    RateLimited,
    /// HTTP 5xx.
    ServerError,
    /// Any other HTTP status that is no success.
    HttpError,
    /// Something answered, but not as an MCP server.
    NotMcp,
    /// The server and we have no protocol version in common.
    UnsupportedVersion,
    /// The server answered with a JSON-RPC error.
    RpcError,
    /// The server greeted us, but has no `tools/list` method.
    ToolsUnsupported,
    /// The server greeted us, but then sent no reply, or one that is no tool list.
    InvalidReply,
    /// The server forgot its session.
    SessionLost,
    /// The reading was not over by its deadline.
    Timeout,
    /// The host's name has no address.
    DnsError,
    /// No connection could be made.
    ConnectError,
    /// The TLS handshake failed, or the certificate is not trusted.
    TlsError,
    /// The connection broke, or what came over it was not HTTP or could not be decompressed.
    ConnectionLost,
    /// The process closed its output before it replied.
    Exited,
    /// Redirects went on too long, or led to something other than an HTTP URL.
    BadRedirect,
    /// A legacy SSE stream asked for messages to go to another origin.
    ForeignEndpoint,
    /// The address, or one that it led to, is not public.
    PrivateAddress,
    /// The address led to one whose owner has opted out.
    OptedOut,
    /// More than [`MAX_BYTES`] came.
    TooLarge,
    /// The list has more than [`MAX_PAGES`](crate::MAX_PAGES) pages.
    TooManyPages,
    /// The list has more than [`MAX_TOOLS`](crate::MAX_TOOLS) tools.
    TooManyTools,
    /// A definition nests deeper than [`MAX_DEPTH`](tooltrail_definitions::json::MAX_DEPTH).
    TooDeep,
    /// A page's cursor had been given before.
    CursorLoop,
}

/// A reading that gave no tool list.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{outcome}: {detail}")]
pub struct Failure {
    /// Its kind.
    pub outcome: Outcome,
    /// A short account, which may quote the server. It never holds a URL's path or query, or a header that we sent.
    pub detail: String,
    /// The HTTP status that ended it.
    pub http_status: Option<u16>,
    /// The JSON-RPC error that came with it.
    pub rpc: Option<Box<RpcError>>,
}

impl Failure {
    /// A failure with `detail` cut to a few lines' length.
    pub fn new(outcome: Outcome, detail: impl Display) -> Self {
        let detail = detail.to_string().chars().take(MAX_DETAIL_CHARS).collect();
        Self { outcome, detail, http_status: None, rpc: None }
    }

    /// The failure that an unsuccessful response stands for.
    pub fn of_response(response: &reqwest::Response) -> Self {
        let status = response.status();
        let outcome = match status {
            StatusCode::UNAUTHORIZED => Outcome::AuthRequired,
            StatusCode::FORBIDDEN if response.headers().contains_key(WWW_AUTHENTICATE) => Outcome::AuthRequired,
            StatusCode::FORBIDDEN => Outcome::Forbidden,
            StatusCode::PAYMENT_REQUIRED => Outcome::PaymentRequired,
            StatusCode::NOT_FOUND | StatusCode::GONE => Outcome::NotFound,
            StatusCode::TOO_MANY_REQUESTS => Outcome::RateLimited,
            _ if status.is_server_error() => Outcome::ServerError,
            _ => Outcome::HttpError,
        };
        Self { http_status: Some(status.as_u16()), ..Self::new(outcome, format_args!("HTTP {}", status.as_u16())) }
    }

    pub(crate) fn timeout() -> Self {
        Self::new(Outcome::Timeout, "no reply in time")
    }

    /// More than [`MAX_BYTES`] came.
    pub fn too_large() -> Self {
        Self::new(Outcome::TooLarge, format_args!("more than {} MiB", MAX_BYTES >> 20))
    }

    pub(crate) fn rpc_code(&self) -> Option<i64> {
        self.rpc.as_ref()?.code
    }

    /// The same failure, with the JSON-RPC error that the body of its response held.
    pub(crate) fn explained_by(self, error: RpcError) -> Self {
        let detail = Self::new(self.outcome, format_args!("{}, {error}", self.detail)).detail;
        Self { detail, rpc: Some(Box::new(error)), ..self }
    }
}

impl From<RpcError> for Failure {
    fn from(error: RpcError) -> Self {
        let failure = Self::new(Outcome::RpcError, &error);
        Self { rpc: Some(Box::new(error)), ..failure }
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let causes: Vec<_> = std::iter::successors(Some(&error as &dyn Error), |cause| cause_of(*cause)).collect();
        let outcome = if error.is_timeout() && !error.is_connect() {
            Outcome::Timeout
        } else if error.is_redirect() {
            Outcome::BadRedirect
        } else if !error.is_connect() && !error.is_builder() {
            Outcome::ConnectionLost
        } else if causes.iter().any(|cause| cause.is::<rustls::Error>()) {
            Outcome::TlsError
        } else if causes.iter().any(|cause| cause.to_string().starts_with("dns error")) {
            Outcome::DnsError
        } else {
            Outcome::ConnectError
        };
        Self::new(outcome, causes[causes.len() - 1])
    }
}

/// `source` passes over the error that an `io::Error` wraps.
fn cause_of<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
        Some(wrapped) => Some(wrapped),
        None => error.source(),
    }
}
