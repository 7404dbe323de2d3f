//! One conversation over one HTTP transport.

use std::{pin::pin, time::Duration};

use futures::future::{Either, select};
use reqwest::{
    Method, Response, StatusCode,
    header::{ACCEPT, ACCEPT_ENCODING, CONTENT_TYPE, HeaderMap, HeaderValue},
};
use tokio::time::timeout;
use url::Url;

use super::{
    ACCEPTED, Courier, Messages, SESSION_HEADER,
    body::PAUSE,
    ladder::Rung,
    wire::{LINGER, Patience, Wire},
};
use crate::{
    Failure, Greeting, Outcome, Transport,
    conversation::{self, Channel},
    message::{self, Kind, Message},
    modern,
};

/// The time for closing a session, even after the deadline.
const CLOSING: Duration = Duration::from_secs(2);
const SHORTEST_RESUMPTION_WAIT: Duration = Duration::from_millis(100);
/// The most requests from a server that are answered while we wait on one stream.
const MAX_COURTESIES: usize = 100;

pub(super) struct Session<'a, C> {
    wire: &'a Wire<'a, C>,
    rung: Rung,
    /// Where messages go: the end of any redirects, or a legacy stream's endpoint.
    url: Url,
    /// What was agreed: the version and the session's id.
    headers: HeaderMap,
    /// The stream that replies come on, where they do not come in the response to their request.
    stream: Option<Messages>,
    last_id: u32,
    /// Whether the server has shown that it speaks this transport.
    pub is_recognized: bool,
}

impl<'a, C: Courier> Session<'a, C> {
    pub fn new(wire: &'a Wire<'a, C>, rung: Rung) -> Self {
        let (url, headers) = (wire.url.clone(), HeaderMap::new());
        Self { wire, rung, url, headers, stream: None, last_id: 0, is_recognized: false }
    }

    pub async fn open(&mut self) -> Result<Greeting, Failure> {
        if self.rung.transport == Transport::Sse {
            self.find_endpoint().await?;
        }
        let is_stateless = self.rung.transport == Transport::StatelessHttp;
        if is_stateless {
            self.headers.insert(modern::VERSION_HEADER, HeaderValue::from_static(modern::VERSION));
        }
        let greeting = if is_stateless {
            conversation::discover(self).await?
        } else {
            conversation::initialize(self, self.rung.version).await?
        };
        self.is_recognized = true;
        if !is_stateless {
            let version = greeting.protocol_version.as_deref().and_then(|text| HeaderValue::from_str(text).ok());
            self.headers.extend(version.map(|version| (modern::VERSION_HEADER, version)));
            self.finish_handshake().await?;
        }
        self.wire.set_patience(Patience::Full);
        Ok(greeting)
    }

    async fn find_endpoint(&mut self) -> Result<(), Failure> {
        let response = self.open_stream(None).await?;
        let base = response.url().clone();
        let mut stream = Messages::new(response);
        let endpoint = loop {
            match self.wire.next(&mut stream).await? {
                Some(piece) if piece.event.as_deref() == Some("endpoint") => break piece.data,
                Some(_) => {}
                None => return Err(Failure::new(Outcome::NotMcp, "no endpoint event")),
            }
        };
        self.is_recognized = true;
        self.wire.set_patience(Patience::Full);
        let endpoint = serde_json::from_str(&endpoint).unwrap_or(endpoint);
        let url = base.join(&endpoint).ok().filter(|url| url.origin() == base.origin());
        self.url = url.ok_or_else(|| Failure::new(Outcome::ForeignEndpoint, "the endpoint is at another origin"))?;
        self.stream = Some(stream);
        Ok(())
    }

    /// Servers refuse or ignore this notification and still list their tools. But some list fewer without it, so
    /// one that may have been lost is sent again.
    async fn finish_handshake(&mut self) -> Result<(), Failure> {
        self.wire.set_patience(Patience::Short);
        for _ in 0..2 {
            match self.post(None, conversation::INITIALIZED.to_owned()).await {
                Ok(response) => {
                    self.note_session(&response);
                    self.wire.finish(Messages::new(response)).await;
                    break;
                }
                Err(failure) if failure.outcome == Outcome::RateLimited || self.wire.time_left().is_zero() => {
                    return Err(failure);
                }
                Err(failure) if failure.outcome == Outcome::ServerError => {}
                Err(_) => break,
            }
        }
        Ok(())
    }

    pub async fn close(self) {
        if self.headers.contains_key(SESSION_HEADER) {
            let left = self.wire.time_left();
            self.wire.allow(CLOSING);
            if let Ok(response) = self.wire.send(Method::DELETE, &self.url, self.headers, None).await {
                self.wire.finish(Messages::new(response)).await;
            }
            self.wire.allow(left);
        }
    }

    async fn open_stream(&self, last_event_id: Option<&str>) -> Result<Response, Failure> {
        let mut headers = self.headers.clone();
        headers.insert(ACCEPT, HeaderValue::from_static("text/event-stream"));
        // Compressing middleware holds a stream's events back until it has enough of them.
        headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        if let Some(id) = last_event_id.and_then(|id| HeaderValue::from_str(id).ok()) {
            headers.insert("last-event-id", id);
        }
        self.accept(self.wire.send(Method::GET, &self.url, headers, None).await?).await
    }

    async fn post(&self, method: Option<&'static str>, body: String) -> Result<Response, Failure> {
        let mut headers = self.headers.clone();
        if let Some(method) = method
            && headers.get(modern::VERSION_HEADER).is_some_and(|version| version == modern::VERSION)
        {
            headers.extend(modern::headers(method));
        }
        headers.insert(ACCEPT, HeaderValue::from_static(ACCEPTED));
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        self.accept(self.wire.send(Method::POST, &self.url, headers, Some(body.into())).await?).await
    }

    /// Lets a success through, and says what anything else means.
    async fn accept(&self, response: Response) -> Result<Response, Failure> {
        if response.status().is_success() {
            return Ok(response);
        }
        let mut failure = Failure::of_response(&response);
        let mut body = Messages::new(response);
        if let Ok(Ok(Some(piece))) = timeout(CLOSING, self.wire.next(&mut body)).await
            && let Some(error) = Message::all(&piece.data).iter().find_map(|message| message.result().err())
        {
            failure = failure.explained_by(error);
        }
        Err(failure)
    }

    /// Waits on `messages` for the result of request `id`, and answers what the server asks meanwhile.
    /// In the response to a request, a reply without an id is to that request, unless a better one follows.
    async fn reply(&self, messages: &mut Messages, id: u32, is_own: bool) -> Result<Option<String>, Failure> {
        let (mut courtesies, mut anonymous) = (0, None);
        loop {
            let piece = match anonymous {
                None => self.wire.next(messages).await?,
                Some(_) => timeout(PAUSE, self.wire.next(messages)).await.unwrap_or(Ok(None))?,
            };
            let Some(piece) = piece else { return Ok(anonymous.transpose()?) };
            if is_own && piece.event.as_deref() == Some("endpoint") {
                return Err(Failure::new(Outcome::InvalidReply, "a POST opened a legacy stream"));
            }
            for message in Message::all(&piece.data) {
                if message.answers(id) {
                    return Ok(Some(message.result()?.to_owned()));
                } else if is_own && message.kind() == Kind::Response && message.id().is_none() {
                    anonymous = Some(message.result().map(str::to_owned));
                } else if let Some(courtesy) = message.courtesy_reply().filter(|_| courtesies < MAX_COURTESIES) {
                    courtesies += 1;
                    // If this is refused, the reply may still come.
                    if let Ok(response) = Box::pin(self.post(None, courtesy)).await {
                        self.wire.finish(Messages::new(response)).await;
                    }
                }
            }
        }
    }

    /// The reply in `response`, whose stream is taken up again for as long as it breaks after a new event id.
    async fn own_reply(&self, response: Response, id: u32) -> Result<Option<String>, Failure> {
        let (mut messages, mut resumed_from) = (Messages::new(response), None::<(String, Duration)>);
        loop {
            let reply = self.reply(&mut messages, id, true).await;
            let broke =
                reply.as_ref().map_or_else(|failure| failure.outcome == Outcome::ConnectionLost, Option::is_none);
            if let Some((event_id, wait)) = messages.resumption() {
                let earlier = resumed_from.map_or(SHORTEST_RESUMPTION_WAIT, |(_, wait)| wait);
                resumed_from = Some((event_id.to_owned(), wait.unwrap_or(earlier).max(SHORTEST_RESUMPTION_WAIT)));
            }
            match &mut resumed_from {
                Some((event_id, wait)) if broke && self.rung.transport == Transport::StreamableHttp => {
                    if !self.wire.pause(*wait).await {
                        return Err(Failure::timeout());
                    }
                    *wait *= 2;
                    let Ok(response) = Box::pin(self.open_stream(Some(event_id))).await else { return reply };
                    messages = Messages::new(response);
                }
                _ => {
                    self.wire.finish(messages).await;
                    return reply;
                }
            }
        }
    }

    /// Posts a request while listening on `stream`: the POST may not end until the stream is read, and some
    /// servers put the reply in its response after all.
    async fn reply_on(
        &self,
        stream: &mut Messages,
        method: &'static str,
        body: String,
    ) -> Result<Option<String>, Failure> {
        let posted = pin!(async {
            let mut response = Messages::new(self.post(Some(method), body).await?);
            self.reply(&mut response, self.last_id, false).await
        });
        match select(posted, pin!(self.reply(stream, self.last_id, false))).await {
            Either::Left((Ok(None), streamed)) => streamed.await,
            Either::Left((reply, _)) => reply,
            Either::Right((reply, posted)) => {
                let _ = timeout(LINGER, posted).await;
                reply
            }
        }
    }

    async fn exchange(&mut self, method: &'static str, body: String) -> Result<Option<String>, Failure> {
        if self.stream.is_none() {
            if !self.is_recognized {
                // An id that came with a refused handshake is no session.
                self.headers.remove(SESSION_HEADER);
            }
            let response = self.post(Some(method), body.clone()).await?;
            if !self.is_recognized {
                self.url.clone_from(response.url());
            }
            self.note_session(&response);
            let is_deferred = self.is_recognized && response.status() == StatusCode::ACCEPTED;
            let reply = self.own_reply(response, self.last_id).await?;
            if reply.is_some() || !is_deferred {
                return Ok(reply);
            }
            // The server means to reply on the stream that most clients keep open.
            let Ok(response) = Box::pin(self.open_stream(None)).await else { return Ok(None) };
            self.stream = Some(Messages::new(response));
        }
        let Some(mut stream) = self.stream.take() else { return Ok(None) };
        let reply = Box::pin(self.reply_on(&mut stream, method, body)).await;
        self.stream = Some(stream);
        reply
    }

    /// A session's id comes with the handshake. If keeping to that has failed, we take any later one too, as the
    /// TypeScript SDK does.
    fn note_session(&mut self, response: &Response) {
        if self.rung.transport == Transport::StreamableHttp
            && (!self.is_recognized || self.rung.is_retry)
            && let Some(id) = response.headers().get(SESSION_HEADER).filter(|id| !id.is_empty())
        {
            self.headers.insert(SESSION_HEADER, id.clone());
        }
    }

    /// The protocol says 404 for a forgotten session, and the SDKs' examples say 400 in words.
    fn has_forgotten_us(&self, failure: &Failure) -> bool {
        let has_session = self.rung.transport == Transport::Sse || self.headers.contains_key(SESSION_HEADER);
        let names_session = failure.rpc.as_ref().is_some_and(|error| error.message.to_lowercase().contains("session"));
        let is_unknown_method = failure.rpc_code() == Some(message::METHOD_NOT_FOUND);
        has_session
            && match failure.outcome {
                Outcome::NotFound => !is_unknown_method,
                Outcome::HttpError => names_session || failure.http_status == Some(400) && failure.rpc.is_none(),
                Outcome::RpcError => names_session,
                _ => false,
            }
    }
}

impl<C: Courier> Channel for Session<'_, C> {
    async fn request(&mut self, method: &'static str, params: &str) -> Result<String, Failure> {
        self.last_id += 1;
        match self.exchange(method, message::request(self.last_id, method, params)).await {
            Ok(Some(result)) => Ok(result),
            Ok(None) => Err(Failure::new(Outcome::InvalidReply, format_args!("no JSON-RPC reply to {method}"))),
            Err(failure) if self.is_recognized && self.has_forgotten_us(&failure) => {
                Err(Failure { outcome: Outcome::SessionLost, ..failure })
            }
            Err(failure) => Err(failure),
        }
    }
}
