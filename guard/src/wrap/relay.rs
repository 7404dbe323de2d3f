//! Starting the server, and moving bytes between both sides and the gate.

use std::{io, time::Duration};

use tokio::{
    io::AsyncWriteExt,
    select,
    time::{Instant, MissedTickBehavior, interval, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{Ended, Error, Settings, gate::Gate, lines::Peer, remote};
use crate::{Launch, pins::Watch, process::Process, receipts::Session};

const TICK: Duration = Duration::from_millis(200);
/// How long a server has to leave once its input is closed, and a client to take what is left for it.
const PARTING: Duration = Duration::from_secs(2);
/// The least time between two writes of a receipt, which is kept fresh because clients kill their servers.
const BETWEEN_RECEIPTS: Duration = Duration::from_secs(1);

pub(super) async fn run(settings: Settings, mut client: Peer, stop: CancellationToken) -> Result<Ended, Error> {
    let watch = Watch::start(settings.pins.clone(), &settings.id, settings.launch.clone(), settings.require_approval)?;
    let mut gate = Gate::new(watch, Session::start(&settings.id), settings.audit_only, settings.timeout);
    let mut keeper = Keeper { settings: &settings, kept: gate.session.clone(), at: None };
    let ended = async {
        let (mut server, process) = if gate.is_launched() { start(&settings.launch)? } else { (absent(), None) };
        let relayed = stop.run_until_cancelled(relay(&mut gate, &mut client, &mut server, &mut keeper)).await;
        let _ = timeout(PARTING, gate.to_client.write_all(&mut client.writer)).await;
        server.writer = Box::new(tokio::io::sink());
        let patience = if relayed.is_some() { PARTING } else { Duration::ZERO };
        let status = match process {
            Some(process) => process.end(patience).await,
            None => None,
        };
        let left_first = relayed.transpose()?.unwrap_or_default();
        Ok((if left_first { status.or(Some(1)) } else { status }, left_first))
    };
    let ended: Result<_, Error> = ended.await;
    let session = Session { broke: !matches!(ended, Ok((_, false) | (Some(0), true))), ..gate.into_session() };
    keeper.keep(&session);
    Ok(Ended { status: ended?.0, session })
}

fn start(launch: &Launch) -> Result<(Peer, Option<Process>), Error> {
    match launch {
        Launch::Program(program) => {
            let (process, output, input) =
                Process::start(program, |_| {}).map_err(|error| Error::Start(error.to_string()))?;
            Ok((Peer::new(Box::new(output), Box::new(input)), Some(process)))
        }
        Launch::Remote(remote) => Ok((remote::connect(remote).map_err(Error::Start)?, None)),
    }
}

/// Stands for a server that may not be started: it says nothing, and leaves when its input is closed.
fn absent() -> Peer {
    let [ours, mut theirs] = Peer::pair();
    tokio::spawn(async move { while let Ok(Some(_)) = theirs.lines.next().await {} });
    ours
}

/// Says whether the server left before the client did.
async fn relay(gate: &mut Gate, client: &mut Peer, server: &mut Peer, keeper: &mut Keeper<'_>) -> io::Result<bool> {
    let mut ticks = interval(TICK);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let (mut client_left, mut input_closed) = (None::<Instant>, false);
    loop {
        select! {
            biased;
            written = gate.to_client.write_some(&mut client.writer), if !gate.to_client.is_empty() => {
                if written.is_err() {
                    return Ok(false);
                }
            }
            // If the server has gone, its output will say so.
            _ = gate.to_server.write_some(&mut server.writer), if !gate.to_server.is_empty() => {}
            _ = ticks.tick() => {
                gate.tick();
                keeper.refresh(&gate.session);
                let patience = if gate.is_owed() || !gate.is_idle() { keeper.settings.timeout } else { Duration::ZERO };
                if client_left.is_some_and(|at| at.elapsed() > PARTING + patience) {
                    return Ok(false);
                }
            }
            line = client.lines.next(), if client_left.is_none() && !gate.to_server.is_full() => match line? {
                Some(line) => gate.client_said(&line),
                None => client_left = Some(Instant::now()),
            },
            line = server.lines.next(), if !gate.to_client.is_full() => match line? {
                Some(line) => gate.server_said(&line),
                None => {
                    gate.server_left();
                    return Ok(!input_closed);
                }
            },
        }
        // A client may close its output and still wait for its answers.
        if client_left.is_some() && !input_closed && gate.is_idle() && gate.to_server.is_empty() {
            let _ = server.writer.shutdown().await;
            (server.writer, input_closed) = (Box::new(tokio::io::sink()), true);
        }
    }
}

/// Keeps a session's receipt up to date. A conversation that never came to the tools leaves none.
struct Keeper<'a> {
    settings: &'a Settings,
    kept: Session,
    at: Option<Instant>,
}

impl Keeper<'_> {
    fn refresh(&mut self, session: &Session) {
        if self.at.is_none_or(|at| at.elapsed() > BETWEEN_RECEIPTS) {
            self.keep(session);
        }
    }

    fn keep(&mut self, session: &Session) {
        if session.has_news() && (self.at.is_none() || *session != self.kept) {
            (self.kept, self.at) = (session.clone(), Some(Instant::now()));
            if let Err(error) = self.settings.receipts.write_session(session) {
                tracing::warn!("cannot write the session's receipt: {error}");
            }
        }
    }
}
