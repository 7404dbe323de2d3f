//! The order of a crawl, and how much of it goes on at once.

use std::{
    collections::{HashMap, VecDeque},
    io,
    panic::resume_unwind,
    pin::pin,
    sync::{Arc, Mutex},
    time::Duration,
};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::{
    runtime::Builder,
    sync::{Semaphore, mpsc::Sender},
    task::{JoinError, JoinSet, spawn_blocking},
    time::timeout,
};
use tokio_util::sync::CancellationToken;

use crate::{
    Network, Remote, Settings, Visit,
    lane::{Lane, Shared},
    lock,
    visit::visit,
};

/// How many lanes may be under [`YOUTH`] old. An older one is waiting on the network, not on us, and makes way
/// for a new one, so hosts that stall cost the others a moment each and not a whole timeout.
const YOUNG_LANES: usize = 128;
const YOUTH: Duration = Duration::from_millis(500);
const MAX_LANES: u64 = 4096;
/// A stream, a POST beside it, a second address family or a lookup, and one that is still closing.
const FILES_PER_LANE: u64 = 4;
const FILES_FOR_THE_REST: u64 = 64;
/// An operator with this many servers starts at once, since the longest queue decides when the crawl ends.
const LONG_QUEUE: usize = 16;

/// Reads each of `remotes` and sends what became of it. Those that come first are read first, as far as operators'
/// limits allow. It ends early if the receiver is dropped, and dropping it ends every reading.
pub async fn crawl(
    network: Network,
    settings: Settings,
    remotes: Vec<Remote>,
    visits: Sender<Visit>,
) -> io::Result<()> {
    let dropped = CancellationToken::new();
    let _guard = dropped.clone().drop_guard();
    // One thread keeps up with the network, and handing each request between several is a large part of its cost.
    let alone = spawn_blocking(move || {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(dropped.run_until_cancelled(run_lanes(network, settings, remotes, visits)));
        Ok(())
    });
    alone.await.unwrap_or_else(|error| resume_unwind(error.into_panic()))
}

async fn run_lanes(network: Network, settings: Settings, remotes: Vec<Remote>, visits: Sender<Visit>) {
    let per_host = settings.per_host;
    let shared = Arc::new(Shared::new(network, settings));
    let (young, most_lanes) = (Arc::new(Semaphore::new(YOUNG_LANES)), most_lanes());
    let mut lanes = JoinSet::new();
    let work = async {
        for queue in queues(remotes) {
            let width = queue.len().min(per_host);
            let queue = Arc::new(Mutex::new(queue));
            for _ in 0..width {
                let youth = young.clone().acquire_owned().await;
                while let Some(ended) = lanes.try_join_next() {
                    rethrow(ended);
                }
                if lanes.len() >= most_lanes
                    && let Some(ended) = lanes.join_next().await
                {
                    rethrow(ended);
                }
                let (lane, queue, visits) = (Lane::new(shared.clone()), queue.clone(), visits.clone());
                lanes.spawn(async move {
                    let mut work = pin!(drain(&lane, &queue, &visits));
                    while timeout(YOUTH, &mut work).await.is_err() {
                        // While the receiver is behind, more lanes would only fill memory.
                        if visits.capacity() > 0 {
                            drop(youth);
                            return work.await;
                        }
                    }
                });
            }
        }
        while let Some(ended) = lanes.join_next().await {
            rethrow(ended);
        }
    };
    tokio::select! {
        () = work => {}
        () = visits.closed() => {}
    }
}

async fn drain(lane: &Lane, queue: &Mutex<VecDeque<Remote>>, visits: &Sender<Visit>) {
    let next = || lock(queue).pop_front();
    while let Some(remote) = next()
        && visits.send(visit(lane, &remote).await).await.is_ok()
    {}
}

fn rethrow(ended: Result<(), JoinError>) {
    if let Err(Ok(panic)) = ended.map_err(JoinError::try_into_panic) {
        resume_unwind(panic);
    }
}

/// A queue for each operator: the long ones by length, then the others in the order of their first servers.
fn queues(remotes: Vec<Remote>) -> Vec<VecDeque<Remote>> {
    let (mut places, mut queues) = (HashMap::new(), Vec::new());
    for mut remote in remotes {
        let place = *places.entry(std::mem::take(&mut remote.operator)).or_insert_with(|| {
            queues.push(VecDeque::with_capacity(1));
            queues.len() - 1
        });
        queues[place].push_back(remote);
    }
    queues.sort_by_key(|queue| std::cmp::Reverse(queue.len().max(LONG_QUEUE - 1)));
    queues
}

/// As many as the limit on open files allows, once that is raised as far as is useful and permitted.
fn most_lanes() -> usize {
    let wanted = MAX_LANES * FILES_PER_LANE + FILES_FOR_THE_REST;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let (current, raised) = (current.unwrap_or(wanted), maximum.unwrap_or(wanted).min(wanted));
    let is_raised = raised > current && setrlimit(Resource::Nofile, Rlimit { current: Some(raised), maximum }).is_ok();
    let files = if is_raised { raised } else { current };
    (files.saturating_sub(FILES_FOR_THE_REST) / FILES_PER_LANE).clamp(1, MAX_LANES) as usize
}
