//! A live check: a short conversation through the proxy, with tooltrail as the client.

use std::{io, time::Duration};

use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio_util::sync::CancellationToken;
use tooltrail_protocol::{
    Failure,
    message::{self, Message},
    modern,
    stdio::{self, Opening},
};

use super::{
    Error, Settings,
    lines::{Outbox, Peer},
    relay,
};
use crate::receipts::Session;

/// Past the ids that reading the tools uses.
const CALL_ID: u32 = 100_000;

/// A tool call that a person asked for.
#[derive(Debug, Clone)]
pub struct Call {
    /// The tool's name.
    pub tool: String,
    /// Its arguments.
    pub arguments: serde_json::Map<String, Value>,
}

/// Lists the server's tools as any client would, and makes `call` if there is one. Gives the session's receipt, and
/// what went wrong if the tools could not be listed.
pub async fn probe(
    settings: Settings,
    call: Option<&Call>,
    stop: CancellationToken,
) -> Result<(Session, Option<Failure>), Error> {
    let mut opening = Opening::Initialize;
    loop {
        let [ours, theirs] = Peer::pair();
        let talk = converse(ours, opening, call, settings.timeout);
        let (ended, failure) = tokio::join!(relay::run(settings.clone(), theirs, stop.clone()), talk);
        let mut session = ended?.session;
        if opening == Opening::Initialize && !session.has_news() && failure.as_ref().is_some_and(stdio::refused_opening)
        {
            opening = Opening::Discover;
            continue;
        }
        session.broke |= failure.is_some() && session.blocked.is_none();
        // A call that asks for more input has neither failed nor succeeded in the proxy's eyes.
        session.last_call_failed |= call.is_some() && session.calls_succeeded == 0;
        settings.receipts.write_session(&session)?;
        return Ok((session, failure));
    }
}

async fn converse(mut proxy: Peer, opening: Opening, call: Option<&Call>, timeout: Duration) -> Option<Failure> {
    let options = stdio::Options { opening, timeout, ..stdio::Options::default() };
    let reading = stdio::read(&mut proxy.lines.reader, &mut proxy.writer, &options).await;
    if let (Ok(_), Some(call)) = (&reading, call) {
        // However it ends, the receipt says so.
        let _ = tokio::time::timeout(timeout, make_call(&mut proxy, call, opening)).await;
    }
    let _ = proxy.writer.shutdown().await;
    while let Ok(Some(_)) = proxy.lines.next().await {}
    reading.err()
}

async fn make_call(proxy: &mut Peer, call: &Call, opening: Opening) -> io::Result<()> {
    let mut params = json!({"name": call.tool, "arguments": call.arguments});
    if opening == Opening::Discover {
        params["_meta"] = serde_json::from_str(&modern::meta())?;
    }
    let mut outbox = Outbox::default();
    outbox.push(&message::request(CALL_ID, "tools/call", &params.to_string()));
    loop {
        outbox.write_all(&mut proxy.writer).await?;
        let Some(line) = proxy.lines.next().await? else { return Ok(()) };
        match Message::parse(&line) {
            Some(message) if message.answers(CALL_ID) => return Ok(()),
            message => message.and_then(|message| message.courtesy_reply()).iter().for_each(|reply| outbox.push(reply)),
        }
    }
}
