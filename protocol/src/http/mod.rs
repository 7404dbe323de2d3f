//! Reading a server at a URL.
//!
//! ```no_run
//! use tooltrail_protocol::http;
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let client = http::client().build()?;
//! let reading = http::read(&client, &"https://mcp.example.com/mcp".parse()?, &http::Options::default()).await?;
//! println!("{} tools over {}", reading.toolset()?.tools().len(), reading.transport);
//! # Ok(()) }
//! ```

mod body;
mod ladder;
mod session;
mod wire;

use std::time::{Duration, SystemTime};

pub use body::{Messages, Piece};
use reqwest::{
    Client, ClientBuilder, Request, Response,
    header::{DATE, HeaderMap, HeaderName, RETRY_AFTER},
};
use url::Url;
pub use wire::get;

use crate::{Failure, Reading, Transport};

/// The header that carries a Streamable HTTP session's id.
pub const SESSION_HEADER: HeaderName = HeaderName::from_static("mcp-session-id");

/// The `Accept` header of every POST.
pub const ACCEPTED: &str = "application/json, text/event-stream";

/// How to read.
#[derive(Debug, Clone)]
pub struct Options {
    /// The time for everything, retries and fallbacks included.
    pub timeout: Duration,
    /// The transport to try first. The others follow if it fails. Without one, the newest is first.
    pub first: Option<Transport>,
    /// Headers such as credentials. They go only to the URL's own origin, wherever it redirects.
    pub headers: HeaderMap,
}

impl Default for Options {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(30), first: None, headers: HeaderMap::new() }
    }
}

/// What carries a reading's requests, each redirect and retry included. A [`Client`] from [`client`] is one, and
/// a crawler puts its rules in another.
pub trait Courier: Sync {
    /// Sends one request and follows no redirect.
    fn send(&self, request: Request) -> impl Future<Output = Result<Response, Failure>> + Send;

    /// Waits until a request may go to `url`. The reading's clock stops meanwhile.
    fn turn(&self, _url: &Url) -> impl Future<Output = Result<(), Failure>> + Send {
        async { Ok(()) }
    }

    /// Waits until the reading may have taken in `bytes` in all. Its clock stops meanwhile.
    fn room(&self, _bytes: usize) -> impl Future<Output = Result<(), Failure>> + Send {
        async { Ok(()) }
    }
}

impl Courier for Client {
    async fn send(&self, request: Request) -> Result<Response, Failure> {
        Ok(self.execute(request).await?)
    }
}

/// The settings that [`read`] needs of a client. Add your own, such as a Unix socket.
pub fn client() -> ClientBuilder {
    Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .user_agent(concat!("tooltrail/", env!("CARGO_PKG_VERSION")))
        .http1_allow_obsolete_multiline_headers_in_responses(true)
        .http1_allow_spaces_after_header_name_in_responses(true)
        .http1_ignore_invalid_headers_in_responses(true)
        .http1_max_headers(512)
        .http2_max_header_list_size(256 << 10)
        // What a server may send ahead while its reading waits for memory.
        .http2_initial_stream_window_size(256 << 10)
}

/// Reads the server at `url`, and closes any session that this opened.
pub async fn read(courier: &impl Courier, url: &Url, options: &Options) -> Result<Reading, Failure> {
    ladder::climb(&wire::Wire::new(courier, url, options), options.first).await
}

/// The wait that `Retry-After` asks for. A date is taken by the server's own clock where it gives that.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| headers.get(name)?.to_str().ok().map(str::trim);
    let date = |name| httpdate::parse_http_date(text(name)?).ok();
    match text(RETRY_AFTER)?.parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds.clamp(0.0, u32::MAX.into())).ok(),
        Err(_) => {
            Some(date(RETRY_AFTER)?.duration_since(date(DATE).unwrap_or_else(SystemTime::now)).unwrap_or_default())
        }
    }
}
