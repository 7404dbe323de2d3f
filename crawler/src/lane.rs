//! The one path that every request to a server takes.

use std::{
    net::{IpAddr, SocketAddr},
    sync::{Arc, Mutex},
    time::Duration,
};

use reqwest::{Client, Request, Response, StatusCode};
use tokio::{sync::OwnedSemaphorePermit, time::timeout};
use tooltrail_protocol::{
    Failure, Outcome,
    http::{self, Courier},
};
use url::{Host, Position, Url};

use crate::{
    Network, Settings, lock,
    memory::{Memory, Room},
    operator::{Origin, Origins},
    robots::{self, Rules},
};

const LONGEST_CONNECT: Duration = Duration::from_secs(8);
/// Servers that redirect to each other could otherwise keep lanes waiting on one another for ever.
const LONGEST_QUEUEING: Duration = Duration::from_secs(15 * 60);

/// What all lanes share.
pub(crate) struct Shared {
    pub(crate) settings: Settings,
    network: Network,
    origins: Origins,
    memory: Memory,
}

impl Shared {
    pub(crate) fn new(network: Network, settings: Settings) -> Self {
        Self { origins: Origins::new(settings.per_host), memory: Memory::new(), network, settings }
    }

    pub(crate) fn connect_timeout(&self) -> Duration {
        LONGEST_CONNECT.min(self.settings.timeout)
    }
}

/// Reads one server after another. It talks to one origin at a time, and holds one of that operator's turns.
pub(crate) struct Lane {
    pub(crate) shared: Arc<Shared>,
    state: Mutex<State>,
    room: tokio::sync::Mutex<Room>,
}

#[derive(Default)]
struct State {
    /// The start of the last URL, up to its path, and its origin.
    at: Option<(String, Arc<Origin>)>,
    client: Option<Client>,
    turn: Option<OwnedSemaphorePermit>,
}

impl Lane {
    pub(crate) fn new(shared: Arc<Shared>) -> Self {
        Self { shared, state: Mutex::default(), room: tokio::sync::Mutex::default() }
    }

    /// Moves to `url`'s origin, which closes the connections to any other.
    pub(crate) fn origin(&self, url: &Url) -> Arc<Origin> {
        let (mut state, start) = (lock(&self.state), &url[..Position::BeforePath]);
        if let Some((_, origin)) = state.at.as_ref().filter(|(at, _)| at == start) {
            return origin.clone();
        }
        let origin = self.shared.origins.of(url);
        // A lane never waits for one operator while it holds another's turn.
        (state.at, state.client, state.turn) = (Some((start.to_owned(), origin.clone())), None, None);
        origin
    }

    /// Gives up the turn, and hands over the room of the visit that has ended.
    pub(crate) async fn leave(&self) -> Room {
        lock(&self.state).turn = None;
        std::mem::take(&mut *self.room.lock().await)
    }

    /// Whether `robots.txt` lets us read `url`, if that is known. The first lane to ask fetches it.
    async fn robots_allow(&self, url: &Url) -> Option<bool> {
        let origin = self.origin(url);
        if let Some(rules) = origin.robots.get() {
            return rules.allow(url);
        }
        // The lane that is fetching it may be waiting for this turn.
        lock(&self.state).turn = None;
        let file = url.join("/robots.txt").ok()?;
        let options = http::Options { timeout: self.shared.settings.timeout / 3, ..Default::default() };
        let fetch = async || Rules::new(Box::pin(http::get(self, &file, &options, robots::MAX_BYTES)).await);
        origin.robots.get_or_init(fetch).await.allow(url)
    }

    /// A client that can reach `url`'s host only at the addresses that were checked, so that a second lookup
    /// cannot give others. A proxy looks the name up itself, but is never asked for one that we found private.
    async fn connect(&self, url: &Url) -> Result<Client, Failure> {
        let Shared { settings, network, .. } = &*self.shared;
        let no_address = |why: &dyn std::fmt::Display| Failure::new(Outcome::DnsError, why);
        let addresses: Vec<IpAddr> = match url.host() {
            Some(Host::Ipv4(address)) => vec![address.into()],
            Some(Host::Ipv6(address)) => vec![address.into()],
            Some(Host::Domain(name)) => {
                (network.resolver)(name.to_owned()).await.map_err(|error| no_address(&error))?
            }
            None => Vec::new(),
        };
        if addresses.is_empty() {
            return Err(no_address(&"the name has no address"));
        }
        // The detail is published, so it does not say what our own resolver made of the name.
        if !addresses.iter().copied().all(settings.may_reach) {
            return Err(Failure::new(Outcome::PrivateAddress, "not a public address"));
        }
        let is_local = addresses.iter().all(IpAddr::is_loopback);
        let mut client = network.client(url, is_local)?.connect_timeout(self.shared.connect_timeout());
        if let Some(name) = url.domain() {
            let addresses: Vec<_> = addresses.into_iter().map(|address| SocketAddr::new(address, 0)).collect();
            client = client.resolve_to_addrs(name, &addresses);
        }
        // The client goes when the lane moves on, so its connections need no timers or keep-alive probes.
        let client = client.pool_idle_timeout(None).tcp_keepalive(None).tcp_keepalive_interval(None);
        Ok(client.tcp_keepalive_retries(None).build()?)
    }
}

async fn queued<T>(wait: impl Future<Output = T>) -> Result<T, Failure> {
    timeout(LONGEST_QUEUEING, wait).await.map_err(|_| Failure::new(Outcome::Timeout, "no turn came in time"))
}

impl Courier for Lane {
    async fn turn(&self, url: &Url) -> Result<(), Failure> {
        if self.shared.settings.opt_outs.covers_url(url) {
            return Err(Failure::new(Outcome::OptedOut, "led to an address on the opt-out list"));
        }
        let origin = self.origin(url);
        if lock(&self.state).turn.is_none() {
            let turn = queued(origin.operator.turns.clone().acquire_owned()).await?.ok();
            lock(&self.state).turn = turn;
        }
        loop {
            match origin.pause_left() {
                Duration::ZERO => return Ok(()),
                wait if wait <= self.shared.settings.timeout => tokio::time::sleep(wait).await,
                _ => return Err(Failure::new(Outcome::RateLimited, "the host has asked us to wait")),
            }
        }
    }

    async fn send(&self, request: Request) -> Result<Response, Failure> {
        let origin = self.origin(request.url());
        let client = lock(&self.state).client.clone();
        let client = match client {
            Some(client) => client,
            None => {
                let client = Box::pin(self.connect(request.url())).await?;
                lock(&self.state).client.insert(client).clone()
            }
        };
        let response = client.execute(request).await?;
        origin.operator.note_answer();
        if matches!(response.status(), StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE)
            && let Some(wait) = http::retry_after(response.headers())
        {
            origin.pause(wait);
        }
        Ok(response)
    }

    async fn room(&self, bytes: usize) -> Result<(), Failure> {
        queued(self.shared.memory.widen(&mut *self.room.lock().await, bytes)).await
    }
}

/// A lane that also asks `robots.txt`, wherever a reading is sent.
pub(crate) struct Heeding<'a> {
    pub(crate) lane: &'a Lane,
    /// A refusal stands for as long as the file cannot be fetched.
    pub(crate) was_refused: bool,
}

impl Heeding<'_> {
    pub(crate) async fn is_refused(&self, url: &Url) -> bool {
        self.lane.robots_allow(url).await.map_or(self.was_refused, |is_allowed| !is_allowed)
    }
}

impl Courier for Heeding<'_> {
    async fn turn(&self, url: &Url) -> Result<(), Failure> {
        if !self.lane.shared.settings.opt_outs.covers_url(url) && self.is_refused(url).await {
            return Err(Failure::new(Outcome::OptedOut, "led to an address that robots.txt closes to tooltrail"));
        }
        self.lane.turn(url).await
    }

    fn send(&self, request: Request) -> impl Future<Output = Result<Response, Failure>> + Send {
        self.lane.send(request)
    }

    fn room(&self, bytes: usize) -> impl Future<Output = Result<(), Failure>> + Send {
        self.lane.room(bytes)
    }
}
