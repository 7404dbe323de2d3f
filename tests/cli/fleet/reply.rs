//! What a host sends, and how.

use std::{io, time::Duration};

use axum::body::Body;
use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use http::{HeaderName, Response, StatusCode};
use tokio::time::sleep;

pub struct Reply {
    /// Without one, the connection is closed.
    response: Option<Response<Body>>,
    delay: Duration,
}

/// `data` as a server-sent event.
pub fn event(data: &str) -> String {
    format!("event: message\ndata: {data}\n\n")
}

impl Reply {
    pub fn status(status: u16) -> Self {
        Self::json("").with_status(status)
    }

    pub fn json(body: impl Into<Body>) -> Self {
        Self { response: Some(Response::new(body.into())), delay: Duration::ZERO }
            .header("content-type", "application/json")
    }

    /// An event stream of these chunks, which ends after the last.
    pub fn stream<C: Into<Bytes>>(chunks: impl Stream<Item = C> + Send + 'static) -> Self {
        let body = Body::from_stream(chunks.map(|chunk| io::Result::Ok(chunk.into())));
        Self::json(body).header("content-type", "text/event-stream")
    }

    /// An event stream with this text.
    pub fn events(text: impl Into<String>) -> Self {
        Self::stream(stream::iter([text.into()]))
    }

    pub fn redirect(status: u16, location: &str) -> Self {
        Self::status(status).header("location", location)
    }

    pub fn silence() -> Self {
        Self::status(200).after(Duration::from_secs(3600))
    }

    pub fn hang_up() -> Self {
        Self { response: None, delay: Duration::ZERO }
    }

    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    pub fn with_status(mut self, status: u16) -> Self {
        *self.response.as_mut().unwrap().status_mut() = StatusCode::from_u16(status).unwrap();
        self
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.response.as_mut().unwrap().headers_mut().insert(HeaderName::from_static(name), value.parse().unwrap());
        self
    }

    /// The body is sent, and never ended.
    pub fn left_open(self) -> Self {
        self.followed_by(stream::pending())
    }

    /// The body is sent, and then the connection breaks.
    pub fn broken(self) -> Self {
        self.followed_by(stream::once(async {
            sleep(Duration::from_millis(20)).await;
            Err(axum::Error::new("broken on purpose"))
        }))
    }

    fn followed_by(self, rest: impl Stream<Item = Result<Bytes, axum::Error>> + Send + 'static) -> Self {
        let extend = |body: Body| Body::from_stream(body.into_data_stream().chain(rest));
        Self { response: self.response.map(|response| response.map(extend)), ..self }
    }

    pub(super) async fn send(self) -> io::Result<Response<Body>> {
        if !self.delay.is_zero() {
            sleep(self.delay).await;
        }
        self.response.ok_or_else(|| io::ErrorKind::ConnectionAborted.into())
    }
}
