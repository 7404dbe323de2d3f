//! A server at a URL, made to look like one on a pair of pipes. The client's messages decide the era.

mod headers;
mod link;

use std::{collections::HashMap, sync::Arc, time::Duration};

use tokio::{
    select,
    sync::mpsc,
    task::{AbortHandle, JoinSet},
};
use tooltrail_protocol::message::{Kind, Message};

use self::link::Link;
use super::lines::{Lines, Outbox, Peer};
use crate::Remote;

/// How long a notification may hold up the messages after it.
const ORDERING: Duration = Duration::from_secs(5);

/// Nothing is sent until the first message is written.
pub(super) fn connect(remote: &Remote) -> Result<Peer, String> {
    let (heard, mut said) = mpsc::channel::<String>(16);
    let link = Arc::new(Link::new(remote, heard)?);
    let [ours, Peer { lines, mut writer }] = Peer::pair();
    tokio::spawn(send_all(lines, link));
    // This ends, and with it the server's output, when the last holder of the link has gone.
    tokio::spawn(async move {
        let mut outbox = Outbox::default();
        while let Some(message) = said.recv().await {
            outbox.push(&message);
            if outbox.write_all(&mut writer).await.is_err() {
                break;
            }
        }
    });
    Ok(ours)
}

async fn send_all(mut lines: Lines, link: Arc<Link>) {
    let (mut requests, mut streams) = (JoinSet::new(), JoinSet::new());
    // In the era without sessions, closing a request's response is how it is cancelled.
    let mut cancellable = HashMap::<String, AbortHandle>::new();
    while let Some(Ok(Some(line))) = link.lost.run_until_cancelled(lines.next()).await {
        while requests.try_join_next().is_some() {}
        cancellable.retain(|_, request| !request.is_finished());
        let Some(message) = Message::parse(&line) else { continue };
        let (method, params) = (message.method().unwrap_or_default(), message.members().object("params"));
        if message.kind() != Kind::Request {
            let cancelled = params.get("requestId").filter(|_| method == "notifications/cancelled");
            match cancelled.and_then(|id| cancellable.remove(id)) {
                Some(request) => request.abort(),
                None => drop(tokio::time::timeout(ORDERING, link.tell(&message)).await),
            }
            if method == "notifications/initialized" {
                streams.spawn(Arc::clone(&link).listen());
            }
        } else if method == "initialize" {
            if let Some(stream) = link.initialize(&message).await {
                streams.spawn(Arc::clone(&link).follow(stream));
            }
        } else {
            let id = message.id().filter(|_| link.is_stateless(&method, &params)).map(str::to_owned);
            let tasks = if method == "subscriptions/listen" { &mut streams } else { &mut requests };
            let request = tasks.spawn(Arc::clone(&link).ask(line.clone()));
            cancellable.extend(id.map(|id| (id, request)));
        }
    }
    select! {
        _ = requests.join_all() => link.close().await,
        () = link.lost.cancelled() => {}
    }
}
