//! One server's part in a crawl: reading it, and reading it again if it seems to have changed.

use std::time::Duration;

use tokio::time::{Instant, sleep};
use tooltrail_definitions::{Id, Toolset, ToolsetId};
use tooltrail_protocol::{Failure, Greeting, Outcome, Reading, Transport, http};
use tooltrail_records::{Attempt, OK, Target, TargetId};
use url::Url;

use crate::{
    lane::{Heeding, Lane},
    memory::Room,
};

/// A gateway that lists nothing may still be starting.
const AFTER_EMPTY_LIST: Duration = Duration::from_millis(500);
/// A larger list is parsed away from the thread that serves the sockets.
const LARGEST_PARSED_IN_PLACE: usize = 256 << 10;

/// A server to read.
#[derive(Debug, Clone)]
pub struct Remote {
    /// Its id.
    pub target_id: TargetId,
    /// Its URL.
    pub url: String,
    /// Who runs it.
    pub operator: String,
    /// The transport to try first.
    pub transport: Option<Transport>,
    /// Its last complete reading.
    pub previous: Option<Previous>,
    /// Its owner kept us out last time, which stands for as long as `robots.txt` cannot be fetched.
    pub was_refused: bool,
}

impl Remote {
    /// A server of which nothing is known.
    pub fn new(target: Target) -> Self {
        let Target { target_id, address, operator, .. } = target;
        Self { target_id, url: address, operator, transport: None, previous: None, was_refused: false }
    }
}

/// A server's last complete reading.
#[derive(Debug, Clone, Copy)]
pub struct Previous {
    /// What it found.
    pub toolset_id: ToolsetId,
    /// How many tools that is.
    pub tool_count: u32,
    /// Its [`Reading::digest`].
    pub digest: Option<Id<32>>,
}

/// Why a listed remote was not tried. Its snake-case name is published.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Skip {
    /// Every entry that lists it is deleted.
    Deleted,
    /// Its URL has a variable with no value.
    UrlTemplate,
    /// Its address is not an HTTP URL.
    InvalidUrl,
    /// It is on the opt-out list.
    OptedOut,
    /// Its `robots.txt` closes it to tooltrail.
    RobotsTxt,
    /// Its host has asked us to stay away.
    Throttled,
    /// Many of its operator's servers kept us waiting, and none answered.
    Unresponsive,
    /// The run's limit went to servers that had waited longer.
    OverLimit,
    /// The run ended first.
    NotReached,
}

/// What became of one [`Remote`].
#[derive(Debug)]
pub struct Visit {
    /// Its id.
    pub target_id: TargetId,
    /// What trying it found, or why it was not tried.
    pub finding: Result<Finding, Skip>,
    _room: Room,
}

/// One observation's worth of trying.
#[derive(Debug)]
pub struct Finding {
    /// How it went.
    pub attempt: Attempt,
    /// The tools and their [`Reading::digest`], if the outcome is `ok`.
    pub list: Option<(List, Id<32>)>,
}

/// The tools of a complete reading.
#[derive(Debug)]
pub enum List {
    /// Those of the previous one.
    Unchanged(ToolsetId),
    /// Others.
    New(Toolset),
}

impl List {
    fn id(&self) -> ToolsetId {
        match self {
            Self::Unchanged(id) => *id,
            Self::New(toolset) => toolset.id(),
        }
    }

    fn is_newly_empty(&self) -> bool {
        matches!(self, Self::New(toolset) if toolset.tools().is_empty())
    }
}

struct Read {
    list: List,
    digest: Id<32>,
    transport: Transport,
    greeting: Greeting,
    unstable: bool,
}

pub(crate) async fn visit(lane: &Lane, remote: &Remote) -> Visit {
    let finding = find(lane, remote).await;
    Visit { target_id: remote.target_id, finding, _room: lane.leave().await }
}

async fn find(lane: &Lane, remote: &Remote) -> Result<Finding, Skip> {
    let url = Url::parse(&remote.url).map_err(|_| Skip::InvalidUrl)?;
    let (origin, settings) = (lane.origin(&url), &lane.shared.settings);
    let courier = Heeding { lane, was_refused: remote.was_refused };
    if settings.opt_outs.covers_url(&url) {
        return Err(Skip::OptedOut);
    } else if origin.is_throttled(settings.timeout) {
        return Err(Skip::Throttled);
    } else if origin.operator.is_unresponsive() {
        return Err(Skip::Unresponsive);
    } else if courier.is_refused(&url).await {
        return Err(Skip::RobotsTxt);
    }
    let start = Instant::now();
    let read = confirmed(&courier, &url, remote).await;
    origin.note_reading(read.as_ref().is_err_and(|failure| failure.outcome == Outcome::RateLimited));
    if read.is_err() && start.elapsed() >= lane.shared.connect_timeout() {
        origin.operator.note_silence();
    }
    let (attempt, list) = match read {
        Ok(Read { list, digest, transport, greeting: Greeting { protocol_version, server_version, .. }, unstable }) => {
            let (outcome, transport) = (OK.to_owned(), Some(transport.to_string()));
            let attempt =
                Attempt { outcome, unstable, transport, protocol_version, server_version, ..Attempt::default() };
            (attempt, Some((list, digest)))
        }
        Err(Failure { outcome, detail, http_status, .. }) => {
            let (outcome, http_status) = (outcome.to_string(), http_status.map(u32::from));
            (Attempt { outcome, detail: Some(detail), http_status, ..Attempt::default() }, None)
        }
    };
    Ok(Finding { attempt, list })
}

/// A reading, checked by a second one if it is a change or is empty.
async fn confirmed(courier: &Heeding<'_>, url: &Url, remote: &Remote) -> Result<Read, Failure> {
    let previous = remote.previous;
    let mut first = read(courier, url, remote.transport, previous, None).await?;
    let is_empty = first.list.is_newly_empty();
    if !is_empty && previous.is_none_or(|previous| previous.toolset_id == first.list.id()) {
        return Ok(first);
    }
    if is_empty {
        sleep(AFTER_EMPTY_LIST).await;
    }
    match read(courier, url, Some(first.transport), previous, Some((first.digest, first.list.id()))).await {
        Ok(second) if second.list.id() == first.list.id() => {}
        Ok(second) if is_empty => return Ok(Read { unstable: true, ..second }),
        Ok(_) => first.unstable = true,
        // An outage must not pass for the removal of every tool.
        Err(failure) if is_empty && previous.is_some_and(|previous| previous.tool_count > 0) => return Err(failure),
        Err(_) => {}
    }
    Ok(first)
}

/// One reading. Bytes that have been seen before, in `previous` or as `just_read`, are not parsed.
async fn read(
    courier: &Heeding<'_>,
    url: &Url,
    first: Option<Transport>,
    previous: Option<Previous>,
    just_read: Option<(Id<32>, ToolsetId)>,
) -> Result<Read, Failure> {
    let options = http::Options { timeout: courier.lane.shared.settings.timeout, first, ..Default::default() };
    let reading = Box::pin(http::read(courier, url, &options)).await?;
    let (digest, transport, greeting) = (reading.digest(), reading.transport, reading.greeting.clone());
    let earlier = previous.and_then(|previous| Some((previous.digest?, previous.toolset_id)));
    let list = match [earlier, just_read].into_iter().flatten().find(|(seen, _)| *seen == digest) {
        Some((_, id)) => List::Unchanged(id),
        None => match parse(reading).await? {
            toolset if previous.is_some_and(|previous| previous.toolset_id == toolset.id()) => {
                List::Unchanged(toolset.id())
            }
            toolset => List::New(toolset),
        },
    };
    Ok(Read { list, digest, transport, greeting, unstable: false })
}

async fn parse(reading: Reading) -> Result<Toolset, Failure> {
    if reading.pages.bytes() <= LARGEST_PARSED_IN_PLACE {
        return reading.toolset();
    }
    let parsed = tokio::task::spawn_blocking(move || reading.toolset()).await;
    parsed.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
