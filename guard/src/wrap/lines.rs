//! Messages on a byte stream, one a line.

use std::io;

use bytes::BytesMut;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};

/// The longest message that passes, in either direction.
pub(super) const MAX_LINE_BYTES: usize = 128 << 20;

pub(super) type Reader = Box<dyn AsyncRead + Send + Unpin>;
pub(super) type Writer = Box<dyn AsyncWrite + Send + Unpin>;

/// One side of the conversation.
pub(super) struct Peer {
    pub lines: Lines,
    pub writer: Writer,
}

impl Peer {
    pub fn new(reader: Reader, writer: Writer) -> Self {
        Self { lines: Lines { reader: BufReader::with_capacity(64 << 10, reader), line: Vec::new() }, writer }
    }

    /// The two ends of a stream in memory.
    pub fn pair() -> [Self; 2] {
        <[_; 2]>::from(tokio::io::duplex(64 << 10)).map(|end| {
            let (reader, writer) = tokio::io::split(end);
            Self::new(Box::new(reader), Box::new(writer))
        })
    }
}

pub(super) struct Lines {
    pub reader: BufReader<Reader>,
    line: Vec<u8>,
}

impl Lines {
    /// The next line, or none at the end. Nothing is lost if this is cancelled.
    pub async fn next(&mut self) -> io::Result<Option<String>> {
        let room = MAX_LINE_BYTES + 1 - self.line.len();
        (&mut self.reader).take(room as u64).read_until(b'\n', &mut self.line).await?;
        if self.line.len() > MAX_LINE_BYTES {
            return Err(io::Error::other(format!("a message is longer than {} MiB", MAX_LINE_BYTES >> 20)));
        }
        let line = String::from_utf8(std::mem::take(&mut self.line));
        let line = line.unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
        Ok((!line.is_empty()).then_some(line))
    }
}

/// Messages that are yet to be written.
#[derive(Default)]
pub(super) struct Outbox(BytesMut);

impl Outbox {
    /// A line end in valid JSON is white space. Left there, it would let one message smuggle in another.
    pub fn push(&mut self, message: &str) {
        let message = message.trim_end();
        if message.contains('\r') || message.contains('\n') {
            self.0.extend_from_slice(message.replace(['\r', '\n'], " ").as_bytes());
        } else {
            self.0.extend_from_slice(message.as_bytes());
        }
        self.0.extend_from_slice(b"\n");
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether its reader has fallen so far behind that the other side has to wait.
    pub fn is_full(&self) -> bool {
        self.0.len() > MAX_LINE_BYTES / 8
    }

    /// Writes some of it. Nothing is lost or repeated if this is cancelled, and on an error all of it is dropped.
    pub async fn write_some(&mut self, writer: &mut Writer) -> io::Result<()> {
        writer.write_buf(&mut self.0).await.map(drop).inspect_err(|_| self.0.clear())
    }

    pub async fn write_all(&mut self, writer: &mut Writer) -> io::Result<()> {
        writer.write_all_buf(&mut self.0).await?;
        writer.flush().await
    }
}
