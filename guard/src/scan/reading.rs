//! Getting the tools of each configured server, in the safest way that works.

use std::{net::SocketAddr, process::Stdio, sync::Arc, time::Duration};

use reqwest::{
    Client, Request, Response,
    dns::{Addrs, Name, Resolve, Resolving},
};
use serde::{Deserialize, Serialize};
use tooltrail_crawler::is_public;
use tooltrail_definitions::Toolset;
use tooltrail_protocol::{
    Failure, Outcome, Transport,
    http::{self, Courier},
    stdio::{self, Opening},
};
use tooltrail_sandbox::{Configured, Reason, Sandbox};
use url::{Host, Url};

use super::Gap;
use crate::{Program, Remote, clients::Setup, process::Process};

/// Where a server ran, or was tried.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    /// At its URL.
    Remote,
    /// In a container without a network or the user's files.
    Sandbox,
    /// On this machine, as the user.
    Host,
}

/// One try at a server.
#[derive(Clone)]
pub(super) struct Attempt {
    pub place: Option<Place>,
    pub result: Result<Toolset, Gap>,
    /// The version of the package that a runner such as `npx` chose.
    pub version: Option<String>,
}

impl Attempt {
    pub fn untried(gap: Gap) -> Self {
        Self { place: None, result: Err(gap), version: None }
    }

    fn at(place: Place, result: Result<Toolset, Gap>) -> Self {
        Self { place: Some(place), result, version: None }
    }
}

pub(super) async fn remote(remote: &Remote, is_sse: bool, timeout: Duration, public_only: bool) -> Attempt {
    let read = async {
        let (url, headers) = remote.parse().map_err(|why| Gap::new(Gap::INVALID, why))?;
        let client = crate::launch::client_for(&url);
        let client = if public_only { client.no_proxy().dns_resolver(Arc::new(PublicNames)) } else { client };
        let courier = Wary { client: client.build().map_err(Failure::from)?, public_only };
        let options = http::Options { timeout, first: is_sse.then_some(Transport::Sse), headers };
        Ok(http::read(&courier, &url, &options).await?.toolset()?)
    };
    Attempt::at(Place::Remote, read.await)
}

struct Wary {
    client: Client,
    public_only: bool,
}

impl Courier for Wary {
    async fn send(&self, request: Request) -> Result<Response, Failure> {
        self.client.send(request).await.map_err(|failure| match failure.detail == NOT_PUBLIC {
            true => Failure::new(Outcome::PrivateAddress, NOT_PUBLIC),
            false => failure,
        })
    }

    async fn turn(&self, url: &Url) -> Result<(), Failure> {
        let is_allowed = match url.host().filter(|_| self.public_only) {
            Some(Host::Ipv4(address)) => is_public(address.into()),
            Some(Host::Ipv6(address)) => is_public(address.into()),
            _ => true,
        };
        if is_allowed { Ok(()) } else { Err(Failure::new(Outcome::PrivateAddress, NOT_PUBLIC)) }
    }
}

const NOT_PUBLIC: &str = "the address is not public";

/// Judges the very addresses that a connection is made to.
struct PublicNames;

impl Resolve for PublicNames {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let addresses: Vec<SocketAddr> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            let are_public = addresses.iter().all(|address| is_public(address.ip()));
            if are_public { Ok(Box::new(addresses.into_iter()) as Addrs) } else { Err(NOT_PUBLIC.into()) }
        })
    }
}

pub(super) fn configured(program: &Program, setup: &Setup) -> Configured {
    let Program { command, args, env: variables, .. } = program.clone();
    Configured { command, args, variables, directory: setup.directory.clone() }
}

pub(super) async fn sandboxed(sandbox: &Sandbox, program: &Program, setup: &Setup) -> Attempt {
    let outcome = sandbox.read_configured(&configured(program, setup)).await;
    match outcome.result {
        Err(failure) if failure.reason == Reason::NoEntryPoint => {
            Attempt::untried(Gap::new(Gap::DECLINED, failure.detail))
        }
        result => {
            let result =
                result.map(|listed| listed.toolset).map_err(|failure| Gap::new(failure.reason, failure.detail));
            Attempt { version: outcome.version, ..Attempt::at(Place::Sandbox, result) }
        }
    }
}

/// Only for a command that a person has agreed to.
pub(super) async fn on_host(program: &Program, setup: &Setup, timeout: Duration) -> Attempt {
    let read = async |opening| {
        let started = Process::start(program, |command| {
            command.current_dir(&setup.directory).stderr(Stdio::null());
        });
        let (process, output, input) =
            started.map_err(|error| Failure::new(Outcome::Exited, format_args!("it cannot be started: {error}")))?;
        let reading = stdio::read(output, input, &stdio::Options { opening, timeout, ..Default::default() }).await;
        process.end(Duration::from_millis(200)).await;
        reading?.toolset()
    };
    let result = match read(Opening::Initialize).await {
        Err(failure) if stdio::refused_opening(&failure) => read(Opening::Discover).await.map_err(|_| failure),
        result => result,
    };
    Attempt::at(Place::Host, result.map_err(Gap::from))
}
