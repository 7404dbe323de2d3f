//! What all the requests of one reading share: a deadline, a budget of bytes, cookies, redirects and retries.

use std::{
    pin::pin,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use bytes::Bytes;
use cookie_store::{CookieStore, RawCookie};
use futures::{FutureExt, future::poll_immediate};
use reqwest::{
    Method, Request, Response, StatusCode,
    header::{ACCEPT, CONTENT_TYPE, COOKIE, HeaderMap, HeaderValue, LOCATION, SET_COOKIE},
};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use url::Url;

use super::{Courier, Messages, Options, Piece, retry_after};
use crate::{Failure, MAX_BYTES, Outcome};

const MAX_REDIRECTS: usize = 10;
/// Retries of one request after HTTP 429, or 503 with `Retry-After`.
const MAX_RETRIES: u32 = 3;
const UNSTATED_WAIT: Duration = Duration::from_secs(1);
/// A response that ends this soon after its reply leaves its connection fit for the next request.
pub(super) const LINGER: Duration = Duration::from_millis(50);

pub(super) struct Wire<'a, C> {
    courier: &'a C,
    pub url: &'a Url,
    options: &'a Options,
    state: Mutex<State>,
}

/// How much of a reading's time the step in hand may take.
#[derive(Clone, Copy)]
pub(super) enum Patience {
    /// A third of the timeout: the step may go unanswered, and we can do without it.
    Short,
    /// All but a little, for one more transport.
    Long,
    Full,
}

struct State {
    deadline: Instant,
    /// Time that is kept back for what comes after the step in hand.
    reserve: Duration,
    bytes: usize,
    cookies: Option<CookieStore>,
}

/// Gets the first `limit` bytes of a document, with the redirects, retries and deadline of a reading.
pub async fn get(courier: &impl Courier, url: &Url, options: &Options, limit: usize) -> Result<Vec<u8>, Failure> {
    let wire = Wire::new(courier, url, options);
    let headers = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static("*/*"))]);
    let mut response = wire.send(Method::GET, url, headers, None).await?;
    let refusal = (!response.status().is_success()).then(|| Failure::of_response(&response));
    if let Some(refusal) = refusal {
        wire.finish(Messages::new(response)).await;
        return Err(refusal);
    }
    let mut document = Vec::new();
    while document.len() < limit
        && let Some(chunk) = wire.timed(async { Ok(response.chunk().await?) }).await?
    {
        document.extend_from_slice(&chunk[..chunk.len().min(limit - document.len())]);
        wire.count(chunk.len()).await?;
    }
    Ok(document)
}

impl<'a, C: Courier> Wire<'a, C> {
    pub fn new(courier: &'a C, url: &'a Url, options: &'a Options) -> Self {
        let state =
            State { deadline: Instant::now() + options.timeout, reserve: Duration::ZERO, bytes: 0, cookies: None };
        Self { courier, url, options, state: Mutex::new(state) }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn time_left(&self) -> Duration {
        self.state().deadline.saturating_duration_since(Instant::now())
    }

    pub fn set_patience(&self, patience: Patience) {
        let reserve = match patience {
            Patience::Short => self.time_left().saturating_sub(self.options.timeout / 3),
            Patience::Long => (self.options.timeout / 6).min(self.time_left() / 4),
            Patience::Full => Duration::ZERO,
        };
        self.state().reserve = reserve;
    }

    /// Allows exactly `time` from now.
    pub fn allow(&self, time: Duration) {
        let mut state = self.state();
        (state.deadline, state.reserve) = (Instant::now() + time, Duration::ZERO);
    }

    async fn timed<T>(&self, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        let mut work = pin!(work);
        loop {
            let limit = {
                let state = self.state();
                state.deadline - state.reserve
            };
            if limit <= Instant::now() {
                return Err(Failure::timeout());
            }
            // The deadline may have moved by the time that this one passes.
            if let Ok(done) = timeout_at(limit, &mut work).await {
                return done;
            }
        }
    }

    /// Time spent in our own queues is not the server's.
    async fn untimed(&self, wait: impl Future<Output = Result<(), Failure>>) -> Result<(), Failure> {
        let mut wait = pin!(wait);
        if let Some(done) = poll_immediate(&mut wait).await {
            return done;
        }
        let start = Instant::now();
        wait.inspect(|_| self.state().deadline += start.elapsed()).await
    }

    /// Sleeps, unless the deadline would pass first.
    pub async fn pause(&self, wait: Duration) -> bool {
        let fits = wait < self.time_left();
        if fits {
            sleep(wait).await;
            let mut state = self.state();
            state.reserve = state.reserve.saturating_sub(wait);
        }
        fits
    }

    async fn count(&self, more: usize) -> Result<(), Failure> {
        let bytes = {
            let mut state = self.state();
            state.bytes += more;
            state.bytes
        };
        if bytes > MAX_BYTES { Err(Failure::too_large()) } else { self.untimed(self.courier.room(bytes)).await }
    }

    /// The response after any redirects and waits, whatever its status.
    pub async fn send(
        &self,
        mut method: Method,
        url: &Url,
        mut headers: HeaderMap,
        mut body: Option<Bytes>,
    ) -> Result<Response, Failure> {
        let (mut redirected, mut redirects, mut retries, mut may_resend) = (None, 0, 0, true);
        loop {
            let url = redirected.as_ref().unwrap_or(url);
            self.untimed(self.courier.turn(url)).await?;
            let request = self.request(method.clone(), url, headers.clone(), body.clone());
            let response = match self.timed(self.courier.send(request)).await {
                // A server may close a kept connection just as we use it, and nothing that we send does harm twice.
                Err(failure) if failure.outcome == Outcome::ConnectionLost && std::mem::take(&mut may_resend) => {
                    continue;
                }
                response => response?,
            };
            self.count(self.keep_cookies(&response)).await?;
            let status = response.status();
            if let Some(next) = redirect(&response)? {
                redirects += 1;
                if redirects > MAX_REDIRECTS {
                    return Err(Failure::new(
                        Outcome::BadRedirect,
                        format_args!("more than {MAX_REDIRECTS} redirects"),
                    ));
                }
                // A browser would turn to GET on 301 and 302 as well, which no MCP server can mean.
                if status == StatusCode::SEE_OTHER && method == Method::POST {
                    (method, body) = (Method::GET, None);
                    headers.remove(CONTENT_TYPE);
                }
                redirected = Some(next);
                self.finish(Messages::new(response)).await;
                continue;
            }
            let wait = match status {
                StatusCode::TOO_MANY_REQUESTS => {
                    retry_after(response.headers()).or(Some(UNSTATED_WAIT * (1 << retries)))
                }
                StatusCode::SERVICE_UNAVAILABLE => retry_after(response.headers()),
                _ => None,
            };
            let Some(wait) = wait else { return Ok(response) };
            if retries == MAX_RETRIES || !self.pause(wait).await {
                // Nothing more may be asked of a server that has said to stay away.
                self.allow(Duration::ZERO);
                return Err(Failure::of_response(&response));
            }
            retries += 1;
        }
    }

    fn request(&self, method: Method, url: &Url, mut headers: HeaderMap, body: Option<Bytes>) -> Request {
        if !self.options.headers.is_empty() && url.origin() == self.url.origin() {
            let ours = std::mem::replace(&mut headers, self.options.headers.clone());
            headers.extend(ours);
        }
        if let Some(cookies) = &self.state().cookies {
            let given = headers.get(COOKIE).and_then(|value| value.to_str().ok()).map(str::to_owned);
            let kept = cookies.get_request_values(url).map(|(name, value)| format!("{name}={value}"));
            let line = given.into_iter().chain(kept).collect::<Vec<_>>().join("; ");
            if let Some(value) = HeaderValue::from_str(&line).ok().filter(|value| !value.is_empty()) {
                headers.insert(COOKIE, value);
            }
        }
        let mut request = Request::new(method, url.clone());
        (*request.headers_mut(), *request.body_mut()) = (headers, body.map(Into::into));
        request
    }

    /// A load balancer's cookie keeps a session on the replica that knows it. Gives the bytes kept.
    fn keep_cookies(&self, response: &Response) -> usize {
        let mut bytes = 0;
        for line in response.headers().get_all(SET_COOKIE).iter().filter_map(|line| line.to_str().ok()) {
            if let Ok(mut cookie) = RawCookie::parse(line) {
                cookie.unset_domain();
                let _ = self.state().cookies.get_or_insert_default().insert_raw(&cookie, response.url());
                bytes += line.len();
            }
        }
        bytes
    }

    /// [`Messages::next`], within the deadline and the budget.
    pub async fn next(&self, messages: &mut Messages) -> Result<Option<Piece>, Failure> {
        loop {
            let piece = messages.ready()?;
            if piece.is_some() || messages.has_ended() {
                return Ok(piece);
            }
            self.count(self.timed(messages.pull()).await?).await?;
        }
    }

    /// Reads what little is left of a response, so that its connection can be used again.
    pub async fn finish(&self, mut messages: Messages) {
        let drain = async {
            let mut bytes = 0;
            while bytes < 64 << 10
                && !messages.has_ended()
                && let Ok(more) = messages.pull().await
            {
                bytes += more;
            }
        };
        let _ = timeout(LINGER, drain).await;
    }
}

fn redirect(response: &Response) -> Result<Option<Url>, Failure> {
    let is_redirect = matches!(response.status().as_u16(), 301..=303 | 307 | 308);
    let Some(location) = response.headers().get(LOCATION).filter(|_| is_redirect) else { return Ok(None) };
    match response.url().join(&String::from_utf8_lossy(location.as_bytes())) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(Some(url)),
        _ => Err(Failure::new(Outcome::BadRedirect, "a redirect to something other than an HTTP URL")),
    }
}
