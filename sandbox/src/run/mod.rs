//! The run stage: one launch, in a container without a network.

mod http;
pub mod search;
mod tunnel;

use std::{io, pin::pin, time::Duration};

use itertools::Itertools;
use tokio::time::{sleep, timeout};
use tokio_util::io::InspectReader;
use tooltrail_protocol::{self as protocol, Outcome, Reading, stdio};

use crate::{
    Failure, Listed, Reason, Stage,
    container::{Container, Job, Output},
    failure::diagnose,
    launch::{Complaint, Entry},
    machine::Machine,
};

/// Says on stderr, in hexadecimal, which ports are listened on. It is nobody's child, so no server waits for it.
const WATCH_PORTS: &str = r#"(while sleep 0.4; do
    grep -hs ' 0A ' /proc/net/tcp /proc/net/tcp6 | while read -r _ at _; do echo "tooltrail-port:${at#*:}"; done
done >&2 2>/dev/null &); exec "$@""#;
const PORT: &str = "tooltrail-port:";
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);
/// The wait for the last words of a server that has closed its stdout.
const LAST_WORDS: Duration = Duration::from_secs(3);

const SIGNS: [(Reason, &[&str]); 5] = [
    (Reason::OutOfMemory, &["heap out of memory", "memoryerror", "cannot allocate memory", "allocation failed"]),
    (
        Reason::TooManyProcesses,
        &["can't start new thread", "cannot fork", "resource temporarily unavailable", "'eagain', syscall: 'spawn"],
    ),
    (
        Reason::NeedsBuild,
        &["could not locate the bindings file", "no native build was found", "build/release/", "postinstall"],
    ),
    (
        Reason::NeedsNetwork,
        &[
            "eai_again",
            "enotfound",
            "enetunreach",
            "econnrefused",
            "fetch failed",
            "name resolution",
            "network is unreachable",
            "connection refused",
            "connecterror",
        ],
    ),
    (
        Reason::NeedsConfiguration,
        &[
            "usage:",
            "is required",
            "are required",
            "missing required",
            "environment variable",
            "api key",
            "api_key",
            "not set",
            "field required",
        ],
    ),
];

/// A launch that listed nothing.
pub struct Miss {
    pub failure: Failure,
    pub complaint: Complaint,
}

impl From<io::Error> for Miss {
    fn from(error: io::Error) -> Self {
        Self { failure: Failure::of_machine(Stage::Run, error), complaint: Complaint::new("") }
    }
}

impl Miss {
    async fn of_server(failure: protocol::Failure, output: &Output) -> Self {
        let has_ended = failure.outcome == Outcome::Exited;
        let status = if has_ended { timeout(LAST_WORDS, output.ended()).await.ok().flatten() } else { None };
        let (stdout, stderr) = (output.stdout(), output.stderr());
        let lines = stdout.lines().filter(|line| !line.contains("\"jsonrpc\"")).chain(stderr.lines());
        let complaint = Complaint::new(&lines.filter(|line| !line.contains(PORT)).join("\n"));
        let is_explained = matches!(failure.outcome, Outcome::Exited | Outcome::RpcError);
        let sign = diagnose(complaint.text(), &SIGNS).filter(|_| is_explained);
        // A container's own end reaches us as a status. A signal came from outside, such as from a shutdown.
        let was_killed = status.is_some_and(|status| status.code().is_none()).then_some(Reason::SandboxError);
        let reason = output.breach().or(was_killed).or(sign).unwrap_or(Reason::Server(failure.outcome));
        let ending = match status.and_then(|status| status.code()) {
            _ if output.breach().is_some() => "it was stopped at a limit".to_owned(),
            Some(code) => format!("it exited with status {code}"),
            None => failure.detail,
        };
        let detail = format!("{}\n{ending}", complaint.text());
        Self { complaint: Complaint::new(&detail), failure: Failure::new(Stage::Run, reason, detail) }
    }
}

/// Lists the tools of `job`'s server: over stdio, or over HTTP if it listens on a port instead.
pub async fn list(machine: &Machine, job: &Job, entry: &Entry) -> Result<Listed, Miss> {
    let mut reading = converse(machine, job, entry, stdio::Opening::Initialize).await;
    if reading.as_ref().is_err_and(|(_, refused_opening)| *refused_opening) {
        reading = converse(machine, job, entry, stdio::Opening::Discover).await.or(reading);
    }
    let reading = reading.map_err(|(miss, _)| miss)?;
    match reading.toolset() {
        Ok(toolset) => Ok(Listed { toolset, transport: reading.transport, greeting: reading.greeting }),
        Err(failure) => Err(Miss::of_server(failure, &Output::default()).await),
    }
}

/// A miss comes with whether the other opening may do better.
async fn converse(
    machine: &Machine,
    job: &Job,
    entry: &Entry,
    opening: stdio::Opening,
) -> Result<Reading, (Miss, bool)> {
    let Container { stdin, stdout, output, alive: _alive } =
        start(machine, job.clone()).await.map_err(|error| (error.into(), false))?;
    let options = stdio::Options { opening, timeout: machine.settings.timeout, ..stdio::Options::default() };
    let mut over_stdio =
        pin!(stdio::read(InspectReader::new(stdout, |chunk| output.note_stdout(chunk)), stdin, &options));
    let over_http = async {
        listening(&output).await;
        http::read(machine, job, entry).await
    };
    // A server that answers on stdio may have a port as well, so stdio is never cut short by a miss there.
    let (result, http_miss) = tokio::select! {
        biased;
        () = output.breached() => (Err(protocol::Failure::new(Outcome::Exited, "")), None),
        result = &mut over_stdio => (result, None),
        result = over_http => match result {
            Ok(reading) if !output.stdout().contains("\"protocolVersion\"") => return Ok(reading),
            result => (over_stdio.await, result.err()),
        },
    };
    match (result, http_miss) {
        (Ok(reading), _) => Ok(reading),
        (Err(failure), Some(miss)) if failure.outcome == Outcome::Timeout => Err((miss, false)),
        (Err(failure), _) => {
            let refused_opening = stdio::refused_opening(&failure);
            Err((Miss::of_server(failure, &output).await, refused_opening))
        }
    }
}

async fn start(machine: &Machine, mut job: Job) -> io::Result<Container> {
    job.wrap(WATCH_PORTS, []);
    machine.engine.start(&job, &machine.session).await
}

/// The ports that a container listens on, once there are any.
async fn listening(output: &Output) -> Vec<u16> {
    loop {
        let said = output.stderr();
        let ports = said.split(PORT).skip(1).filter_map(|rest| u16::from_str_radix(rest.get(..4)?, 16).ok());
        let ports: Vec<_> = ports.sorted().dedup().collect();
        if !ports.is_empty() {
            return ports;
        }
        sleep(BETWEEN_LOOKS).await;
    }
}
