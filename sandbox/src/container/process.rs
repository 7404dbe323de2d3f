//! A running container: its pipes, what it has written, and its end.

use std::{
    io,
    path::{Path, PathBuf},
    process::{ExitStatus, Stdio},
    sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError, mpsc},
    time::Duration,
};

use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{Child, ChildStderr, ChildStdin, ChildStdout, Command},
    runtime::Handle,
    sync::{oneshot, watch},
    time::timeout,
};
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::TaskTracker,
};

use super::{Job, watchdog};
use crate::{Reason, toolchain::ask};

/// The line on stderr that parts the engine's words from the command's.
pub const STARTED: &str = "tooltrail-container-started";
const LONGEST_START: Duration = Duration::from_secs(120);
const MOST_OUTPUT: usize = 2 * tooltrail_protocol::MAX_BYTES;
const TAIL: usize = 8 << 10;

/// How a back end starts, caps and removes one container.
pub struct Plan {
    pub command: Command,
    pub watch: Watch,
    /// The command that removes it, where killing the child does not.
    pub removal: Option<Vec<String>>,
}

/// Who enforces the caps on memory and processes.
pub enum Watch {
    Kernel,
    /// The watchdog, over the child's descendants.
    Child,
    /// The watchdog, over the descendants of the process whose id is in this file.
    PidFile(PathBuf),
}

/// Dropping this kills everything in the container.
pub struct Container {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub output: Arc<Output>,
    /// Keeps the container alive when the pipes are moved out.
    pub alive: DropGuard,
}

/// What a container has written, and how it ended.
#[derive(Default)]
pub struct Output {
    written: Mutex<Written>,
    state: watch::Sender<State>,
}

#[derive(Default)]
struct Written {
    bytes: usize,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

#[derive(Default, Clone, Copy)]
struct State {
    breach: Option<Reason>,
    status: Option<ExitStatus>,
}

impl Output {
    fn written(&self) -> MutexGuard<'_, Written> {
        self.written.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Counts what was read from stdout, and keeps its end.
    pub fn note_stdout(&self, chunk: &[u8]) {
        self.note(chunk, |written| &mut written.stdout);
    }

    /// Counts output towards its cap.
    pub fn count(&self, bytes: usize) {
        let mut written = self.written();
        written.bytes += bytes;
        if written.bytes > MOST_OUTPUT {
            self.note_breach(Reason::TooMuchOutput);
        }
    }

    fn note(&self, chunk: &[u8], tail: fn(&mut Written) -> &mut Vec<u8>) {
        self.count(chunk.len());
        let mut written = self.written();
        let tail = tail(&mut written);
        tail.extend_from_slice(&chunk[chunk.len().saturating_sub(TAIL)..]);
        tail.drain(..tail.len().saturating_sub(TAIL));
    }

    fn note_breach(&self, reason: Reason) {
        self.state.send_modify(|state| state.breach = state.breach.or(Some(reason)));
    }

    pub fn stdout(&self) -> String {
        String::from_utf8_lossy(&self.written().stdout).into_owned()
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.written().stderr).into_owned()
    }

    /// The cap that it broke, for which it is killed.
    pub fn breach(&self) -> Option<Reason> {
        self.state.borrow().breach
    }

    pub async fn breached(&self) {
        let _ = self.state.subscribe().wait_for(|state| state.breach.is_some()).await;
    }

    /// Waits until it has ended and all of its stderr is in.
    pub async fn ended(&self) -> Option<ExitStatus> {
        self.state.subscribe().wait_for(|state| state.status.is_some()).await.ok()?.status
    }
}

impl Container {
    pub(super) async fn start(mut plan: Plan, job: &Job, removals: TaskTracker) -> io::Result<Self> {
        // In a group of its own, so that Ctrl-C does not look like a server's crash.
        plan.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        plan.command.kill_on_drop(true);
        let (output, dropped) = (Arc::<Output>::default(), CancellationToken::new());
        let alive = dropped.clone().drop_guard();
        let (started, start) = oneshot::channel();
        removals.spawn(supervise(plan, job.memory, output.clone(), started, dropped));
        let start = timeout(LONGEST_START, start).await.map_err(|_| io::Error::other("the container did not start"))?;
        let (stdin, stdout) = start.map_err(io::Error::other)??;
        Ok(Self { stdin, stdout, output, alive })
    }

    /// Gives it `input` and lets it end. The result is its stdout if it succeeds, and otherwise the end of its stderr.
    pub async fn finish(self, input: &str) -> Result<String, String> {
        let Self { mut stdin, stdout, output, alive: _alive } = self;
        let _ = stdin.write_all(input.as_bytes()).await;
        drop(stdin);
        let mut text = String::new();
        let _ = stdout.take(MOST_OUTPUT as u64).read_to_string(&mut text).await;
        if output.ended().await.is_some_and(|status| status.success()) { Ok(text) } else { Err(output.stderr()) }
    }
}

type Started = oneshot::Sender<io::Result<(ChildStdin, ChildStdout)>>;

/// Owns the child from its start to its removal, whatever becomes of whoever asked for it.
async fn supervise(plan: Plan, memory: u64, output: Arc<Output>, started: Started, dropped: CancellationToken) {
    let mut child = match spawn(plan.command).await {
        Ok(child) => child,
        Err(error) => return drop(started.send(Err(error))),
    };
    let mut stderr = BufReader::new(child.stderr.take().expect("it is piped"));
    let pipes = child.stdin.take().zip(child.stdout.take()).expect("they are piped");
    // Stopping an engine half-way through a start would leave pieces behind.
    let start = timeout(LONGEST_START, until_started(&mut stderr)).await.unwrap_or_else(|late| Err(late.into()));
    let _ = started.send(start.map(|()| pipes));

    let own = child.id();
    let watching = async {
        let root = match &plan.watch {
            Watch::Kernel => return std::future::pending().await,
            Watch::Child => own,
            Watch::PidFile(file) => pid_in(file).await,
        };
        match root {
            Some(root) => watchdog::watch(root, memory).await,
            // Nothing may run unwatched.
            None => Reason::SandboxError,
        }
    };
    let life = async {
        drain(&mut stderr, &output).await;
        child.wait().await
    };
    let has_ended = tokio::select! {
        _ = life => true,
        reason = watching => { output.note_breach(reason); false }
        () = output.breached() => false,
        () = dropped.cancelled() => false,
    };
    if !has_ended {
        drop(stderr);
        if let Some([engine, args @ ..]) = plan.removal.as_deref() {
            let _ = ask(engine.as_ref(), &args.iter().map(String::as_str).collect::<Vec<_>>()).await;
        }
        let _ = child.start_kill();
    }
    let status = child.wait().await.unwrap_or_default();
    // 128 + SIGKILL, and not from us: the kernel enforced the cap.
    if has_ended && matches!(plan.watch, Watch::Kernel) && status.code() == Some(137) {
        output.note_breach(Reason::OutOfMemory);
    }
    output.state.send_modify(|state| state.status = Some(status));
}

/// podman may write the file just after the command has started.
async fn pid_in(file: &Path) -> Option<u32> {
    for _ in 0..500 {
        if let Some(pid) = std::fs::read_to_string(file).ok().and_then(|pid| pid.trim().parse().ok()) {
            let _ = std::fs::remove_file(file);
            return Some(pid);
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    None
}

async fn until_started(stderr: &mut BufReader<ChildStderr>) -> io::Result<()> {
    let (mut line, mut last) = (String::new(), "the container ended before its command began".to_owned());
    while stderr.read_line(&mut line).await? > 0 {
        match line.trim() {
            STARTED => return Ok(()),
            "" => {}
            said => last = said.to_owned(),
        }
        line.clear();
    }
    Err(io::Error::other(last))
}

async fn drain(stderr: &mut BufReader<ChildStderr>, output: &Output) {
    while let Ok(chunk @ [_, ..]) = stderr.fill_buf().await {
        let length = chunk.len();
        output.note(chunk, |written| &mut written.stderr);
        stderr.consume(length);
    }
}

/// bubblewrap dies with the *thread* that started it, so one thread that never ends starts them all.
async fn spawn(command: Command) -> io::Result<Child> {
    type Request = (Command, Handle, oneshot::Sender<io::Result<Child>>);
    static SPAWNER: LazyLock<mpsc::Sender<Request>> = LazyLock::new(|| {
        let (sender, requests) = mpsc::channel::<Request>();
        std::thread::spawn(move || {
            for (mut command, runtime, reply) in requests {
                let _within = runtime.enter();
                let _ = reply.send(command.spawn());
            }
        });
        sender
    });
    let (reply, child) = oneshot::channel();
    SPAWNER.send((command, Handle::current(), reply)).map_err(|_| io::Error::other("no process can be started"))?;
    child.await.map_err(io::Error::other)?
}
