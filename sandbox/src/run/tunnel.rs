//! Connections into a container that has no network, over its stdin and stdout.
//!
//! A line to the relay is `NUMBER PORT BASE64`, and one from it `NUMBER BASE64`. A connection opens with its first
//! line, and closes with one that has no data.

use std::{
    collections::HashMap,
    io,
    sync::atomic::{AtomicU16, Ordering},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use futures::{StreamExt, TryStreamExt, stream};
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt},
    net::UnixListener,
    sync::mpsc,
    task::JoinSet,
};
use tokio_util::{
    codec::{FramedRead, LinesCodec},
    io::ReaderStream,
};

const LONGEST_LINE: usize = 1 << 20;

/// Carries each connection to `listener` on to `port`, until the relay ends or talks nonsense.
pub async fn carry(
    listener: UnixListener,
    port: &AtomicU16,
    mut to_relay: impl AsyncWrite + Unpin,
    from_relay: impl AsyncRead + Unpin,
) -> io::Result<()> {
    let mut lines = FramedRead::new(from_relay, LinesCodec::new_with_max_length(LONGEST_LINE));
    let (mut outgoing, mut incoming, mut writers) = (stream::SelectAll::new(), HashMap::new(), JoinSet::new());
    loop {
        tokio::select! {
            accepted = listener.accept() => {
                let (number, port) = (writers.len().to_string(), port.load(Ordering::Relaxed));
                let ((reader, mut writer), (sender, mut chunks)) = (accepted?.0.into_split(), mpsc::unbounded_channel::<Vec<u8>>());
                incoming.insert(number.clone(), sender);
                // One stream that nobody reads yet must not hold up the others. The cap on output bounds the queue.
                writers.spawn(async move { while let Some(chunk) = chunks.recv().await && writer.write_all(&chunk).await.is_ok() {} });
                let data = ReaderStream::new(reader).map_ok(|chunk| BASE64_STANDARD.encode(chunk)).map(Result::unwrap_or_default);
                outgoing.push(data.chain(stream::iter([String::new()])).map(move |data| format!("{number} {port} {data}\n")));
            }
            Some(line) = outgoing.next() => to_relay.write_all(line.as_bytes()).await?,
            line = lines.next() => {
                let line = line.ok_or(io::ErrorKind::UnexpectedEof)?.map_err(io::Error::other)?;
                let (number, data) = line.split_once(' ').ok_or(io::ErrorKind::InvalidData)?;
                let chunk = BASE64_STANDARD.decode(data).map_err(io::Error::other)?;
                if chunk.is_empty() || incoming.get(number).is_some_and(|sender| sender.send(chunk).is_err()) {
                    incoming.remove(number);
                }
            }
        }
    }
}
