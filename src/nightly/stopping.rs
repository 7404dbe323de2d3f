//! Ending early with nothing lost: on a signal, or at a deadline.

use std::{io, process, time::Duration};

use tokio::{
    signal::unix::{SignalKind, signal},
    time::sleep,
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

/// Publishing gets this long past a deadline that was too short to leave it time.
const GRACE: Duration = Duration::from_secs(60);

/// The first SIGTERM or Ctrl-C cancels `stop`. The second ends the process, which loses only the readings in flight.
pub fn on_signal(stop: CancellationToken) -> io::Result<()> {
    let (terminate, interrupt) = (SignalKind::terminate(), SignalKind::interrupt());
    let (mut terminations, mut interruptions) = (signal(terminate)?, signal(interrupt)?);
    tokio::spawn(async move {
        let mut next = async || {
            tokio::select! {
                _ = terminations.recv() => terminate,
                _ = interruptions.recv() => interrupt,
            }
        };
        next().await;
        tracing::warn!("stopping; what was read is kept, and the next run goes on from there");
        stop.cancel();
        process::exit(128 + next().await.as_raw_value());
    });
    Ok(())
}

/// Cancels `stop` in time to publish, and ends the process if it still overruns. Dropping the handle calls both off.
pub fn at_deadline(stop: CancellationToken, deadline: Duration) -> AbortOnDropHandle<()> {
    let for_publishing = deadline / 10;
    AbortOnDropHandle::new(tokio::spawn(async move {
        sleep(deadline - for_publishing).await;
        tracing::warn!("the deadline is near, so reading stops; the next run goes on from there");
        stop.cancel();
        sleep(for_publishing + GRACE).await;
        tracing::error!("the run is past its deadline, and ends here; what was read is kept; raise --deadline");
        process::exit(1);
    }))
}
