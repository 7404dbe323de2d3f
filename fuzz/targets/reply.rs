//! Bytes from a server or the registry, as an HTTP body, on stdio, as pages of a list and as a registry row.

#![no_main]

use std::{convert::Infallible, sync::LazyLock};

use tokio::runtime::{Builder, Runtime};
use tooltrail_crawler::registry::Server;
use tooltrail_protocol::{Greeting, Pages, http::Messages, message::Message, stdio};
use tooltrail_records::{OWN_SOURCE, Target};

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    RUNTIME.block_on(async {
        assert_eq!(pieces(bytes, 1 + bytes.len() % 7).await, pieces(bytes, usize::MAX).await);
        if let Ok(reading) = stdio::read(bytes, tokio::io::sink(), &stdio::Options::default()).await {
            let _ = reading.toolset();
        }
    });
    let text = String::from_utf8_lossy(bytes);
    let mut pages = Pages::default();
    for message in Message::all(&text) {
        Greeting::new(message.members());
        assert!(message.courtesy_reply().is_none_or(|reply| Message::parse(&reply).is_some()));
        if message.result().is_ok_and(|result| pages.push(result).is_ok()) {
            assert!(pages.tools().ok().is_none_or(|tools| tools.is_empty() == pages.is_empty()));
        }
    }
    let addresses = Server::parse(&text).into_iter().flat_map(|(_, server)| server.addresses);
    for address in addresses.filter(|address| address.flaw.is_none()) {
        let target = Target::new(OWN_SOURCE, &address.text, None);
        assert_eq!(Target::new(OWN_SOURCE, &target.address, None), target);
    }
});

/// The data of each piece of a body that the network cuts every `cut` bytes, or nothing if it is refused.
async fn pieces(body: &[u8], cut: usize) -> Option<Vec<String>> {
    let chunks = Vec::from_iter(body.chunks(cut).map(|chunk| Ok::<_, Infallible>(chunk.to_vec())));
    let body = reqwest::Body::wrap_stream(futures::stream::iter(chunks));
    let (mut messages, mut all) = (Messages::new(http::Response::new(body).into()), Vec::new());
    while let Some(piece) = messages.next().await.ok()? {
        all.push(piece.data);
    }
    Some(all)
}
