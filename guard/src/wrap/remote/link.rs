//! The HTTP requests of one conversation, over any of the three transports.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use reqwest::{
    Client, Method, RequestBuilder, Response, StatusCode,
    header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue},
    redirect::Policy,
};
use tokio::{
    sync::mpsc::Sender,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;
use tooltrail_protocol::{
    Failure, Outcome,
    http::{ACCEPTED, Messages, SESSION_HEADER},
    message::{self, Kind, Members, Message},
    modern,
};
use url::Url;

use super::headers::Mirrors;
use crate::Remote;

const TRANSPORT_ERROR: i64 = -32000;
const MAX_REDIRECTS: usize = 5;
const CONNECTING: Duration = Duration::from_secs(30);
const CLOSING: Duration = Duration::from_secs(1);
const BEFORE_RECONNECTING: Duration = Duration::from_secs(1);

pub(super) struct Link {
    client: Client,
    url: Url,
    heard: Sender<String>,
    state: Mutex<State>,
    /// Cancelled when the server has ended the session, so that the client has to start another.
    pub lost: CancellationToken,
}

#[derive(Default)]
struct State {
    /// What the handshake agreed: the version and the session's id.
    agreed: HeaderMap,
    /// Where a legacy SSE stream wants messages.
    endpoint: Option<Url>,
    mirrors: Mirrors,
}

impl Link {
    pub fn new(remote: &Remote, heard: Sender<String>) -> Result<Self, String> {
        let (url, headers) = remote.parse()?;
        let origin = url.origin();
        // Another origin is not the server that was approved, and must not get its credentials.
        let redirects = Policy::custom(move |attempt| {
            let keeps_method = matches!(attempt.status().as_u16(), 307 | 308);
            let is_safe = keeps_method && attempt.url().origin() == origin && attempt.previous().len() <= MAX_REDIRECTS;
            if is_safe { attempt.follow() } else { attempt.stop() }
        });
        let client =
            crate::launch::client_for(&url).redirect(redirects).default_headers(headers).connect_timeout(CONNECTING);
        let client = client.build().map_err(|error| error.to_string())?;
        Ok(Self { client, url, heard, state: Mutex::default(), lost: CancellationToken::new() })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_stateless(&self, method: &str, params: &Members<'_>) -> bool {
        self.state().mirrors.headers(method, params).is_some()
    }

    fn request(&self, method: Method) -> RequestBuilder {
        let state = self.state();
        self.client.request(method, state.endpoint.as_ref().unwrap_or(&self.url).clone()).headers(state.agreed.clone())
    }

    async fn post(&self, message: &Message<'_>) -> Result<Response, Failure> {
        let params = message.members().object("params");
        let mirrored = self.state().mirrors.headers(&message.method().unwrap_or_default(), &params);
        let request = self.request(Method::POST).header(ACCEPT, ACCEPTED).header(CONTENT_TYPE, "application/json");
        Ok(request.headers(mirrored.unwrap_or_default()).body(message.text().to_owned()).send().await?)
    }

    async fn get(&self, last_event: Option<&str>) -> Result<Messages, Failure> {
        let last_event = last_event.and_then(|id| HeaderValue::from_str(id).ok());
        let request = self.request(Method::GET).header(ACCEPT, "text/event-stream");
        let response =
            last_event.into_iter().fold(request, |request, id| request.header("last-event-id", id)).send().await?;
        if response.status().is_success() { Ok(Messages::new(response)) } else { Err(Failure::of_response(&response)) }
    }

    /// Sends a notification or a response. Nobody waits to hear that it failed.
    pub async fn tell(&self, message: &Message<'_>) {
        let _ = self.post(message).await;
    }

    /// Makes the handshake. Gives the stream that replies come on if the server has only the oldest transport.
    pub async fn initialize(&self, request: &Message<'_>) -> Option<Messages> {
        let mut legacy = None;
        let answered = async {
            let mut response = self.post(request).await?;
            if matches!(response.status().as_u16(), 400 | 404 | 405)
                && let Ok(Some(stream)) = timeout(CONNECTING, self.find_endpoint()).await
            {
                legacy = Some(stream);
                response = self.post(request).await?;
            }
            let session = response.headers().get(SESSION_HEADER).filter(|_| response.status().is_success());
            self.state().agreed.extend(session.map(|id| (SESSION_HEADER, id.clone())));
            self.pass_on(request, response).await
        };
        self.report(request, answered.await).await;
        legacy
    }

    async fn find_endpoint(&self) -> Option<Messages> {
        let mut stream = self.get(None).await.ok()?;
        loop {
            let piece = stream.next().await.ok()??;
            if piece.event.as_deref() == Some("endpoint") {
                let endpoint = self.url.join(piece.data.trim()).ok().filter(|url| url.origin() == self.url.origin())?;
                self.state().endpoint = Some(endpoint);
                return Some(stream);
            }
        }
    }

    /// Sends a request, and passes on all that comes in reply.
    pub async fn ask(self: Arc<Self>, line: String) {
        let Some(request) = Message::parse(&line) else { return };
        let answered = async { self.pass_on(&request, self.post(&request).await?).await }.await;
        let had_session = self.state().agreed.contains_key(SESSION_HEADER);
        let is_lost = had_session && answered.as_ref().is_err_and(|failure| failure.http_status == Some(404));
        self.report(&request, answered).await;
        if is_lost {
            self.lost.cancel();
        }
    }

    async fn report(&self, request: &Message<'_>, answered: Result<(), Failure>) {
        if let Err(failure) = answered {
            let text = format!("tooltrail could not get an answer from the server: {failure}");
            self.hear(message::error_response(request.id().unwrap_or("null"), TRANSPORT_ERROR, &text)).await;
        }
    }

    async fn pass_on(&self, request: &Message<'_>, response: Response) -> Result<(), Failure> {
        let refusal = (!response.status().is_success()).then(|| Failure::of_response(&response));
        let is_deferred = response.status() == StatusCode::ACCEPTED || self.state().endpoint.is_some();
        let mut body = Messages::new(response);
        if let Some(refusal) = refusal {
            // A client tells the eras apart by such an error, whose id is often missing.
            let text = body.next().await.ok().flatten().unwrap_or_default().data;
            let error = Message::parse(&text).filter(|reply| reply.result().is_err_and(|error| error.code.is_some()));
            let is_about_session = refusal.http_status == Some(404) && self.state().agreed.contains_key(SESSION_HEADER);
            let error =
                error.and_then(|reply| reply.members().get("error")).filter(|_| !is_about_session).ok_or(refusal)?;
            let id = request.id().unwrap_or("null");
            self.hear(crate::wrap::replies::response(id, &format!(r#""error":{error}"#))).await;
            return Ok(());
        }
        loop {
            let ended = self.until_reply(request, &mut body).await;
            let resumption = body.resumption().map(|(event, wait)| (event.to_owned(), wait));
            match (ended, resumption) {
                (Ok(true), _) => {
                    // What is read to its end leaves its connection free for the next request.
                    tokio::spawn(timeout(CLOSING, async move { while let Ok(Some(_)) = body.next().await {} }));
                    return Ok(());
                }
                _ if is_deferred => return Ok(()),
                (_, Some((event, wait))) => {
                    sleep(wait.unwrap_or(BEFORE_RECONNECTING)).await;
                    body = self.get(Some(&event)).await?;
                }
                (ended, None) => {
                    return ended.and(Err(Failure::new(Outcome::InvalidReply, "the response has no reply")));
                }
            }
        }
    }

    /// Says whether the reply came.
    async fn until_reply(&self, request: &Message<'_>, body: &mut Messages) -> Result<bool, Failure> {
        while let Some(piece) = body.next().await? {
            let messages = Message::all(&piece.data);
            let reply = messages.iter().find(|message| message.kind() == Kind::Response);
            match (request.method().as_deref(), reply.map(Message::result)) {
                (Some("tools/list"), Some(Ok(result))) => self.state().mirrors.learn(result),
                (Some("initialize"), Some(Ok(result))) => {
                    let version = Members::parse(result).and_then(|result| result.string("protocolVersion"));
                    let version = version.and_then(|version| HeaderValue::try_from(version).ok());
                    self.state().agreed.extend(version.map(|version| (modern::VERSION_HEADER, version)));
                }
                _ => {}
            }
            let is_answered = reply.is_some();
            self.hear(piece.data).await;
            if is_answered {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Keeps open the stream on which a server with a session speaks first, if it offers one.
    pub async fn listen(self: Arc<Self>) {
        let (mut last_event, mut wait) = (None, BEFORE_RECONNECTING);
        while self.state().endpoint.is_none() {
            match self.get(last_event.as_deref()).await {
                Ok(mut stream) => {
                    wait = if self.drain(&mut stream).await { BEFORE_RECONNECTING } else { wait * 2 };
                    last_event = stream.resumption().map(|(event, _)| event.to_owned()).or(last_event);
                }
                Err(failure) if failure.http_status.is_some_and(|status| status < 500) => return,
                Err(_) => wait *= 2,
            }
            wait = wait.min(CONNECTING);
            sleep(wait).await;
        }
    }

    /// Passes on a legacy SSE stream, whose end is the session's.
    pub async fn follow(self: Arc<Self>, mut stream: Messages) {
        self.drain(&mut stream).await;
        self.lost.cancel();
    }

    /// Says whether anything came.
    async fn drain(&self, stream: &mut Messages) -> bool {
        let mut any = false;
        while let Ok(Some(piece)) = stream.next().await {
            any = true;
            self.hear(piece.data).await;
        }
        any
    }

    async fn hear(&self, text: String) {
        // It fails only once the conversation is over.
        let _ = self.heard.send(text).await;
    }

    pub async fn close(&self) {
        if self.state().agreed.contains_key(SESSION_HEADER) {
            let _ = self.request(Method::DELETE).timeout(CLOSING).send().await;
        }
    }
}
