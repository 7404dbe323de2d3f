//! The messages in a response, whether it is JSON or a stream of events.

use std::time::Duration;

use bytes::Bytes;
use futures::{FutureExt, StreamExt, channel::mpsc};
use reqwest::Response;
use sse_stream::SseByteStream;

use crate::{
    Failure, MAX_BYTES, Outcome,
    message::{Kind, Message},
};

/// How long a body of unknown length may pause before what has come is looked at.
pub(super) const PAUSE: Duration = Duration::from_millis(500);

type Text = Result<Bytes, std::convert::Infallible>;

/// An event, or the whole of a body that is not a stream.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Piece {
    /// The event's type, if it names one.
    pub event: Option<String>,
    /// Its text, for [`Message::all`]. It may be empty.
    pub data: String,
}

/// Reads a response piece by piece, each of at most [`MAX_BYTES`].
///
/// It goes by how the body starts, since servers mislabel it. A byte-order mark is dropped and bytes that are not
/// UTF-8 become U+FFFD, as in a browser.
pub struct Messages {
    response: Response,
    decoder: encoding_rs::Decoder,
    /// The text so far, unless it has turned out to be a stream.
    text: String,
    examined: usize,
    events: Option<(mpsc::UnboundedSender<Text>, SseByteStream<mpsc::UnboundedReceiver<Text>>)>,
    unfinished_bytes: usize,
    has_length: bool,
    ended: bool,
    last_event_id: Option<String>,
    retry: Option<Duration>,
}

impl Messages {
    /// Reads the body of `response`.
    pub fn new(response: Response) -> Self {
        Self {
            has_length: response.content_length().is_some(),
            response,
            decoder: encoding_rs::UTF_8.new_decoder(),
            text: String::new(),
            examined: 0,
            events: None,
            unfinished_bytes: 0,
            ended: false,
            last_event_id: None,
            retry: None,
        }
    }

    /// The next piece, or none at the end. Nothing is lost if this is cancelled.
    pub async fn next(&mut self) -> Result<Option<Piece>, Failure> {
        loop {
            let piece = self.ready()?;
            if piece.is_some() || self.ended {
                return Ok(piece);
            }
            self.pull().await?;
        }
    }

    /// The id to resume a broken stream from, and how long the server asked us to wait first.
    pub fn resumption(&self) -> Option<(&str, Option<Duration>)> {
        Some((self.last_event_id.as_deref().filter(|id| !id.is_empty())?, self.retry))
    }

    pub(super) fn has_ended(&self) -> bool {
        self.ended
    }

    /// The next piece among the bytes that have come.
    pub(super) fn ready(&mut self) -> Result<Option<Piece>, Failure> {
        let piece = match &mut self.events {
            None => (self.ended && !self.text.is_empty())
                .then(|| Piece { event: None, data: std::mem::take(&mut self.text) }),
            Some((_, events)) => {
                let Some(event) = events.next().now_or_never().flatten() else { return Ok(None) };
                let event = event.map_err(|error| Failure::new(Outcome::InvalidReply, error))?;
                self.last_event_id = event.id.or(self.last_event_id.take());
                self.retry = event.retry.map(Duration::from_millis).or(self.retry);
                self.unfinished_bytes = 0;
                Some(Piece { event: event.event, data: event.data.unwrap_or_default() })
            }
        };
        Ok(piece)
    }

    /// Takes in more of the body, and says how many bytes that was.
    pub(super) async fn pull(&mut self) -> Result<usize, Failure> {
        let chunk = if self.has_length || self.text.len() <= self.examined {
            self.response.chunk().await?
        } else if let Ok(chunk) = tokio::time::timeout(PAUSE, self.response.chunk()).await {
            chunk?
        } else {
            // Some servers send their JSON and never end the response.
            self.examined = self.text.len();
            self.ended = Message::all(&self.text).iter().any(|message| message.kind() == Kind::Response);
            return Ok(0);
        };
        self.ended = chunk.is_none();
        let chunk = chunk.unwrap_or_default();
        self.unfinished_bytes += chunk.len();
        if self.unfinished_bytes > MAX_BYTES {
            return Err(Failure::too_large());
        }
        self.decode(&chunk);
        Ok(chunk.len())
    }

    fn decode(&mut self, mut chunk: &[u8]) {
        let undecided = self.events.is_none() && self.text.is_empty();
        loop {
            self.text.reserve(chunk.len() + 8);
            let (result, read, _) = self.decoder.decode_to_string(chunk, &mut self.text, self.ended);
            chunk = &chunk[read..];
            if result == encoding_rs::CoderResult::InputEmpty {
                break;
            }
        }
        if undecided {
            self.text.drain(..self.text.len() - self.text.trim_start().len());
            if !self.text.is_empty() && !self.text.starts_with(['{', '[']) {
                let (sender, receiver) = mpsc::unbounded();
                self.events = Some((sender, SseByteStream::new(receiver)));
            }
        }
        if let Some((sender, _)) = &self.events {
            // The receiver is ours, so this cannot fail.
            let _ = sender.unbounded_send(Ok(std::mem::take(&mut self.text).into()));
        }
    }
}
