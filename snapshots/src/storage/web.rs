//! Any web host, including one that ignores `Range` or sends no lengths.

use std::{
    collections::HashMap,
    fs::File,
    io::Write,
    ops::Range,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use reqwest::{Client, Response, StatusCode, header::RANGE};
use url::Url;

use super::{Cause, Chunks, slice};

const PATIENCE: Duration = Duration::from_secs(30);
const PAUSES_BETWEEN_TRIES: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(1)];

#[derive(Debug, Clone)]
pub(super) struct Web {
    client: Client,
    /// Files that came whole when a range was asked for, kept on disk so that each comes once.
    whole: Arc<Mutex<HashMap<Url, Arc<File>>>>,
}

impl Web {
    pub(super) fn new() -> reqwest::Result<Self> {
        let client = Client::builder()
            .user_agent(concat!("tooltrail/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(PATIENCE)
            .read_timeout(PATIENCE);
        // A range of a compressed response is not a range of the file.
        let client = client.no_gzip().no_brotli().no_deflate().no_zstd().build()?;
        Ok(Self { client, whole: Arc::default() })
    }

    async fn get(&self, url: &Url, range: Option<&Range<u64>>) -> reqwest::Result<Option<Response>> {
        let mut pauses = PAUSES_BETWEEN_TRIES.into_iter();
        loop {
            let mut request = self.client.get(url.clone());
            if let Some(range) = range {
                request = request.header(RANGE, format!("bytes={}-{}", range.start, range.end - 1));
            }
            let error = match request.send().await.and_then(Response::error_for_status) {
                Ok(response) => return Ok(Some(response)),
                Err(error) if error.status() == Some(StatusCode::NOT_FOUND) => return Ok(None),
                Err(error) => error.without_url(),
            };
            let passing = |status: StatusCode| status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
            match pauses.next().filter(|_| error.status().is_none_or(passing) && !error.is_timeout()) {
                Some(pause) => tokio::time::sleep(pause).await,
                None => return Err(error),
            }
        }
    }

    pub(super) async fn chunks(&self, url: Url) -> Result<Option<Chunks>, Cause> {
        let chunks = |response: Response| response.bytes_stream().map_err(|error| error.without_url().into()).boxed();
        Ok(self.get(&url, None).await?.map(chunks))
    }

    pub(super) async fn range(&self, url: Url, range: Range<u64>, size: u64) -> Result<Option<Bytes>, Cause> {
        let whole = || self.whole.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = whole().get(&url).cloned();
        if let Some(file) = kept {
            return slice(&file, range, size).map(Some);
        }
        if range.is_empty() {
            return Ok(Some(Bytes::new()));
        }
        let Some(response) = self.get(&url, Some(&range)).await? else { return Ok(None) };
        let wanted = range.end - range.start;
        if response.status() == StatusCode::PARTIAL_CONTENT || wanted == size {
            return Ok(Some(receive(response, wanted, Vec::new()).await?.into()));
        }
        let file = Arc::new(receive(response, size, tempfile::tempfile()?).await?);
        whole().insert(url, file.clone());
        slice(&file, range, size).map(Some)
    }
}

async fn receive<W: Write>(mut response: Response, expected: u64, mut out: W) -> Result<W, Cause> {
    let mut received = 0;
    while received <= expected
        && let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)?
    {
        received += chunk.len() as u64;
        out.write_all(&chunk)?;
    }
    if received == expected {
        Ok(out)
    } else {
        Err(format!("the host did not send the {expected} bytes asked for").into())
    }
}
