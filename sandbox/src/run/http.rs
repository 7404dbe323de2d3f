//! Reading a server that listens on a port inside its container.

use std::{
    fs,
    sync::{
        LazyLock,
        atomic::{AtomicU16, Ordering},
    },
};

use itertools::Itertools;
use regex::Regex;
use tokio::{net::UnixListener, time::timeout};
use tokio_util::io::InspectReader;
use tooltrail_protocol::{self as protocol, Outcome, Reading, http};

use super::{Miss, listening, start, tunnel};
use crate::{
    container::{Container, Job, Output},
    launch::Entry,
    machine::Machine,
};

/// The relay gets the pipes, and ends with the server. Some servers end when their stdin does.
const BESIDE_RELAY: &str = r#"relay=$1; shift; sleep infinity | { "$@" >&2; kill $$; } & exec $relay"#;
const USUAL_PATHS: [&str; 3] = ["/mcp", "/sse", "/"];
const MOST_PORTS: usize = 3;
const MOST_LOGGED_PATHS: usize = 3;

static LOGGED_PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"http://(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):\d+(/[\w/.-]*\w)").expect("it is valid")
});

/// Starts `job` anew with a relay beside it, and reads it at each likely address.
pub async fn read(machine: &Machine, job: &Job, entry: &Entry) -> Result<Reading, Miss> {
    let (interpreter, relay) = match job.programs.first() {
        Some(("node", _)) => ("node", machine.session.share("relay.js", include_str!("relay.js"))?),
        _ => ("python3 -IS", machine.session.share("relay.py", include_str!("relay.py"))?),
    };
    let mut job = job.clone();
    job.wrap(BESIDE_RELAY, [format!("{interpreter} {}", relay.target.display())]);
    job.mounts.push(relay);
    let Container { stdin, stdout, output, alive: _alive } = start(machine, job).await?;

    let socket = machine.session.folder.join(machine.session.new_number().to_string());
    let (listener, port) = (UnixListener::bind(&socket)?, AtomicU16::new(0));
    let client = http::client().no_proxy().tls_certs_only([]).pool_max_idle_per_host(0).unix_socket(socket.clone());
    let client = client.build().map_err(std::io::Error::other)?;
    let stdout = InspectReader::new(stdout, |chunk| output.count(chunk.len()));
    let asking = timeout(machine.settings.timeout, ask(&client, &port, &output, entry));
    let result = tokio::select! {
        result = asking => result.unwrap_or_else(|_| Err(protocol::Failure::new(Outcome::Timeout, "no reply in time"))),
        _ = tunnel::carry(listener, &port, stdin, stdout) => Err(protocol::Failure::new(Outcome::Exited, "the server ended")),
    };
    let _ = fs::remove_file(socket);
    match result {
        Ok(reading) => Ok(reading),
        Err(failure) => Err(Miss::of_server(failure, &output).await),
    }
}

async fn ask(
    client: &reqwest::Client,
    port: &AtomicU16,
    output: &Output,
    entry: &Entry,
) -> Result<Reading, protocol::Failure> {
    let ports = listening(output).await;
    let log = output.stderr();
    let logged = LOGGED_PATH.captures_iter(&log).map(|found| found[1].to_owned()).unique().take(MOST_LOGGED_PATHS);
    let paths: Vec<_> = entry.path().into_iter().chain(USUAL_PATHS.map(str::to_owned)).chain(logged).unique().collect();
    let headers = entry.headers().into_iter().filter_map(|(name, value)| name.parse().ok().zip(value.parse().ok()));
    let options = http::Options { headers: headers.collect(), ..http::Options::default() };
    let mut verdict = protocol::Failure::new(Outcome::NotMcp, "it listens on a port, but no usual path speaks MCP");
    for (number, path) in ports.into_iter().take(MOST_PORTS).cartesian_product(paths) {
        let Ok(url) = format!("http://localhost:{number}{path}").parse() else { continue };
        port.store(number, Ordering::Relaxed);
        match http::read(client, &url, &options).await {
            Ok(reading) => return Ok(reading),
            Err(failure) if verdict.outcome == Outcome::NotMcp && !is_elsewhere(&failure) => verdict = failure,
            Err(_) => {}
        }
    }
    Err(verdict)
}

fn is_elsewhere(failure: &protocol::Failure) -> bool {
    matches!(failure.outcome, Outcome::NotFound | Outcome::NotMcp | Outcome::ConnectionLost)
}
