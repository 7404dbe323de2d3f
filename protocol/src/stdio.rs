//! Reading a server over its standard input and output.

use std::time::Duration;

use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    time::{Instant, timeout, timeout_at},
};

use crate::{
    Failure, Greeting, MAX_BYTES, Outcome, Pages, Reading, Transport,
    conversation::{self, Channel},
    message::{self, Kind, Message},
};

/// How long output may pause before a line without its newline is looked at.
const PAUSE: Duration = Duration::from_millis(200);
const MAX_LISTINGS: usize = 10;
/// The longest wait for a further listing, when a whole one is in hand.
const RELISTING: Duration = Duration::from_secs(5);

/// The first request. Some servers exit on the wrong one, so try the other in a new process.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Opening {
    /// The handshake of every revision up to 2025-11-25.
    #[default]
    Initialize,
    /// `server/discover` of 2026-07-28.
    Discover,
}

/// How to read.
#[derive(Debug, Clone)]
pub struct Options {
    /// The first request.
    pub opening: Opening,
    /// The time for everything, the server's start included.
    pub timeout: Duration,
    /// How long to wait for tools that are registered late, before listing again. With zero, there is one listing.
    pub settle: Duration,
    /// The same, after an empty list.
    pub settle_when_empty: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            opening: Opening::default(),
            timeout: Duration::from_secs(30),
            settle: Duration::from_millis(300),
            settle_when_empty: Duration::from_secs(2),
        }
    }
}

/// Whether `failure` is a refusal of the opening, so that the other one may work in a new process.
pub fn refused_opening(failure: &Failure) -> bool {
    matches!(failure.outcome, Outcome::UnsupportedVersion | Outcome::RpcError | Outcome::NotMcp)
}

/// Reads the server that writes to `output` and reads from `input`. The caller drains its stderr, and ends it.
pub async fn read(
    output: impl AsyncRead + Unpin,
    input: impl AsyncWrite + Unpin,
    options: &Options,
) -> Result<Reading, Failure> {
    let deadline = Instant::now() + options.timeout;
    let output = BufReader::with_capacity(64 << 10, output);
    let mut pipes = Pipes { output, input, line: Vec::new(), deadline, last_id: 0, list_changed: false };
    let greeting = match options.opening {
        Opening::Discover => conversation::discover(&mut pipes).await?,
        Opening::Initialize => {
            let greeting = conversation::initialize(&mut pipes, conversation::LEGACY_VERSIONS[0]).await?;
            pipes.write(conversation::INITIALIZED).await;
            greeting
        }
    };
    let pages = settled_list(&mut pipes, &greeting, options).await?;
    Ok(Reading { transport: Transport::Stdio, greeting, pages })
}

async fn settled_list(
    pipes: &mut Pipes<impl AsyncRead + Unpin, impl AsyncWrite + Unpin>,
    greeting: &Greeting,
    options: &Options,
) -> Result<Pages, Failure> {
    let deadline = pipes.deadline;
    let mut pages = conversation::list(pipes, greeting).await?;
    for _ in 1..MAX_LISTINGS {
        let wait = if pages.is_empty() { options.settle_when_empty } else { options.settle };
        if wait.is_zero() {
            break;
        }
        pipes.deadline = deadline.min(Instant::now() + wait);
        while !pipes.list_changed && pipes.listen(None).await.is_ok() {}
        let announced = std::mem::take(&mut pipes.list_changed);
        pipes.deadline = deadline.min(Instant::now() + RELISTING);
        let Ok(again) = conversation::list(pipes, greeting).await else { break };
        let same = again.texts().eq(pages.texts());
        pages = again;
        if same && !announced && !pipes.list_changed {
            break;
        }
    }
    Ok(pages)
}

struct Pipes<R, W> {
    output: BufReader<R>,
    input: W,
    line: Vec<u8>,
    deadline: Instant,
    last_id: u32,
    list_changed: bool,
}

impl<R: AsyncRead + Unpin, W: AsyncWrite + Unpin> Pipes<R, W> {
    /// A write that fails is not reported: what the server wrote before it left, or its silence, says more.
    async fn write(&mut self, message: &str) {
        let line = format!("{message}\n");
        let write = async {
            self.input.write_all(line.as_bytes()).await?;
            self.input.flush().await
        };
        let _ = timeout_at(self.deadline, write).await;
    }

    /// Deals with the next line, and gives the result for `awaited` if it is there.
    async fn listen(&mut self, awaited: Option<u32>) -> Result<Option<String>, Failure> {
        let line = self.next_line().await?;
        let mut reply = None;
        for message in messages_in(&line) {
            // Only the first request can have caused an error without an id; later, a notification may have.
            let refuses_opening = awaited == Some(1) && message.id().is_none() && message.result().is_err();
            if refuses_opening || awaited.is_some_and(|id| message.answers(id)) {
                reply = Some(message.result()?.to_owned());
            } else if let Some(courtesy) = message.courtesy_reply() {
                self.write(&courtesy).await;
            } else if message.kind() == Kind::Notification {
                self.list_changed |= message.method().as_deref() == Some("notifications/tools/list_changed");
            }
        }
        Ok(reply)
    }

    async fn next_line(&mut self) -> Result<String, Failure> {
        let mut examined = 0;
        loop {
            let left = self.deadline.saturating_duration_since(Instant::now());
            if left.is_zero() {
                return Err(Failure::timeout());
            }
            let mut output = (&mut self.output).take((MAX_BYTES + 1 - self.line.len()) as u64);
            let read = timeout(PAUSE.min(left), output.read_until(b'\n', &mut self.line)).await;
            if self.line.len() > MAX_BYTES {
                return Err(Failure::too_large());
            }
            let is_whole = match read {
                Ok(_) if self.line.is_empty() => {
                    return Err(Failure::new(Outcome::Exited, "the server closed its output before it replied"));
                }
                Ok(_) => true,
                Err(_) => self.line.len() > examined && !messages_in(&String::from_utf8_lossy(&self.line)).is_empty(),
            };
            if is_whole {
                return Ok(String::from_utf8_lossy(&std::mem::take(&mut self.line)).into_owned());
            }
            examined = self.line.len();
        }
    }
}

/// A banner that lacks its newline shares a line with the message after it.
fn messages_in(line: &str) -> Vec<Message<'_>> {
    let starts = [Some(0), line.find('{'), line.find(r#"{"jsonrpc""#)];
    let marked = |start| Message::all(&line[start..]).into_iter().filter(Message::is_marked).collect::<Vec<_>>();
    starts.into_iter().flatten().map(marked).find(|messages| !messages.is_empty()).unwrap_or_default()
}

impl<R: AsyncRead + Unpin, W: AsyncWrite + Unpin> Channel for Pipes<R, W> {
    async fn request(&mut self, method: &'static str, params: &str) -> Result<String, Failure> {
        self.last_id += 1;
        self.write(&message::request(self.last_id, method, params)).await;
        loop {
            if let Some(result) = self.listen(Some(self.last_id)).await? {
                return Ok(result);
            }
        }
    }
}
