//! Which transport to try next, and what to report when none works.

use std::time::Duration;

use super::{
    Courier,
    session::Session,
    wire::{Patience, Wire},
};
use crate::{
    Failure, Outcome, Reading,
    Transport::{self, Sse, StatelessHttp, StreamableHttp},
    conversation::{self, LEGACY_VERSIONS},
};

const BEFORE_RETRY: Duration = Duration::from_millis(200);

/// One way to try a server.
#[derive(Clone, Copy)]
pub(super) struct Rung {
    pub transport: Transport,
    /// The time for the server to show that it speaks the transport.
    pub patience: Patience,
    /// The version that a handshake offers.
    pub version: &'static str,
    pub is_retry: bool,
}

struct Refusal {
    transport: Transport,
    failure: Failure,
    /// The server has shown that it speaks this transport.
    is_recognized: bool,
}

pub(super) async fn climb(wire: &Wire<'_, impl Courier>, first: Option<Transport>) -> Result<Reading, Failure> {
    let order = match first {
        Some(StreamableHttp) => [StreamableHttp, StatelessHttp, Sse],
        Some(Sse) => [Sse, StatelessHttp, StreamableHttp],
        _ => [StatelessHttp, StreamableHttp, Sse],
    };
    let (mut refusals, mut may_retry) = (Vec::<Refusal>::new(), true);
    for transport in order {
        let patience = match transport {
            StreamableHttp if first == Some(Sse) => Patience::Full,
            StreamableHttp => Patience::Long,
            StatelessHttp if first == Some(StatelessHttp) => Patience::Long,
            // Servers meet a probe or a GET that they do not know with silence.
            _ => Patience::Short,
        };
        let mut rung = Rung::new(transport, patience);
        let refusal = loop {
            let refusal = match attempt(wire, rung).await {
                Ok(reading) => return Ok(reading),
                Err(refusal) => refusal,
            };
            // Retrying before falling back keeps a hiccup from changing the era, which can change the list.
            let is_expected = refusal.is_recognized || transport == StreamableHttp || first == Some(transport);
            if let Some(version) = refusal.older_version(rung.version) {
                rung.version = version;
            } else if may_retry && is_expected && refusal.may_pass() && wire.pause(BEFORE_RETRY).await {
                (may_retry, rung.is_retry) = (false, true);
            } else {
                break refusal;
            }
        };
        if refusal.is_final() {
            return Err(refusal.failure);
        }
        refusals.push(refusal);
        if wire.time_left().is_zero() {
            return Err(verdict(refusals));
        }
    }
    // Nothing else worked, so a guess that met silence was perhaps only slow, or one that met a fault unlucky.
    let is_open = |refusal: &Refusal| refusal.failure.outcome == Outcome::Timeout || may_retry && refusal.may_pass();
    if let Some(open) = refusals.iter_mut().find(|refusal| is_open(refusal)) {
        *open = match attempt(wire, Rung::new(open.transport, Patience::Full)).await {
            Ok(reading) => return Ok(reading),
            Err(refusal) if refusal.is_final() => return Err(refusal.failure),
            Err(refusal) => refusal,
        };
    }
    Err(verdict(refusals))
}

async fn attempt(wire: &Wire<'_, impl Courier>, rung: Rung) -> Result<Reading, Refusal> {
    let Rung { transport, patience, .. } = rung;
    wire.set_patience(patience);
    let mut session = Session::new(wire, rung);
    let reading = async {
        let greeting = session.open().await?;
        let pages = conversation::list(&mut session, &greeting).await?;
        Ok(Reading { transport, greeting, pages })
    };
    let reading = reading.await.map_err(|failure| Refusal { transport, failure, is_recognized: session.is_recognized });
    wire.set_patience(Patience::Full);
    session.close().await;
    reading
}

impl Rung {
    fn new(transport: Transport, patience: Patience) -> Self {
        Self { transport, patience, version: LEGACY_VERSIONS[0], is_retry: false }
    }
}

impl Refusal {
    /// A gateway may pass on a handshake at a version that it then refuses itself.
    fn older_version(&self, offered: &str) -> Option<&'static str> {
        let went_back = self.is_recognized && self.failure.outcome == Outcome::UnsupportedVersion;
        conversation::older_than(offered, &self.failure).filter(|_| went_back && self.transport == StreamableHttp)
    }

    fn may_pass(&self) -> bool {
        use Outcome::*;
        match self.failure.outcome {
            SessionLost | ConnectionLost | ServerError | DnsError | ConnectError => true,
            InvalidReply | RpcError => self.is_recognized,
            _ => self.failure.http_status == Some(408),
        }
    }

    fn is_final(&self) -> bool {
        use Outcome::*;
        let is_stateless = self.transport == StatelessHttp;
        match self.failure.outcome {
            // A gateway may pass on the answer to a probe, and still want a handshake itself.
            HttpError | UnsupportedVersion if is_stateless => conversation::rules_out_handshake(&self.failure),
            _ if self.is_recognized => true,
            DnsError | ConnectError | TlsError | RateLimited | PrivateAddress | OptedOut | TooLarge => true,
            // Gateways refuse a method that they do not know as they refuse a stranger.
            AuthRequired | Forbidden | PaymentRequired => self.transport == StreamableHttp,
            _ => is_stateless && conversation::rules_out_handshake(&self.failure),
        }
    }
}

/// The refusal that says most, which is as a rule the handshake's, followed by the others' outcomes.
fn verdict(mut refusals: Vec<Refusal>) -> Failure {
    let refused_version = |refusal: &Refusal| refusal.failure.outcome == Outcome::UnsupportedVersion;
    let is_modern = refusals.iter().any(|refusal| {
        let supported = refusal.failure.rpc.as_ref().and_then(|error| error.supported.as_ref());
        refused_version(refusal) && supported.is_some_and(|versions| versions == &[crate::modern::VERSION])
    });
    refusals.sort_by_key(|refusal| match (refusal.transport, refusal.failure.outcome) {
        (StatelessHttp, _) if is_modern || refusal.is_recognized => 0,
        (Sse, Outcome::AuthRequired) => 1,
        (StreamableHttp, _) => 2,
        (Sse, _) => 3,
        _ => 4,
    });
    let mut failure = refusals.remove(0).failure;
    // A web site takes no POST.
    if failure.http_status == Some(405) {
        failure.outcome = Outcome::NotMcp;
    }
    for other in refusals {
        failure.detail += &format!("; {}: {}", other.transport, other.failure.outcome);
    }
    failure
}
