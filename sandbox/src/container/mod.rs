//! One interface to bubblewrap, podman and Docker.

mod bubblewrap;
mod oci;
mod process;
#[cfg(target_os = "linux")]
mod seccomp;
mod watchdog;

use std::{
    collections::BTreeMap,
    io,
    path::{Path, PathBuf},
    time::Duration,
};

pub use process::{Container, Output};
use tokio_util::task::TaskTracker;

use crate::{Backend, Settings, session::Session, toolchain::Toolchain};

/// Where bubblewrap links the host's programs by their usual names.
const LINKS: &str = "/opt/bin";
/// The PATH of every container.
pub const PATH: &str = "/opt/bin:/usr/local/bin:/usr/bin:/bin";
/// An empty folder, for servers that want to be given one.
pub const DATA: &str = "/tmp/data";
/// Processes and threads.
const MOST_TASKS: u64 = 256;
const SHARED_MEMORY: u64 = 16 << 20;

/// A file or folder of the host's that a container sees.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mount {
    pub source: PathBuf,
    pub target: PathBuf,
    pub writable: bool,
}

impl Mount {
    pub fn read_only(source: impl Into<PathBuf>, target: impl Into<PathBuf>) -> Self {
        Self { source: source.into(), target: target.into(), writable: false }
    }

    pub fn in_place(path: &Path) -> Self {
        Self::read_only(path, path)
    }
}

/// A command to run in a container. By default it has no network, and sees the system's programs alone.
#[derive(Debug, Clone)]
pub struct Job {
    /// Only installers may have one.
    pub network: bool,
    pub command: Vec<String>,
    /// What stands before the variables are set, since a shell would drop those with names such as `A-B`.
    pub wrappers: Vec<String>,
    /// These show in the host's list of processes, so none may be secret.
    pub variables: BTreeMap<String, String>,
    pub directory: PathBuf,
    pub mounts: Vec<Mount>,
    /// Programs of the [`Toolchain`], and the names by which the PATH finds them.
    pub programs: Vec<(&'static str, PathBuf)>,
    /// Empty, writable folders besides `/tmp`.
    pub scratch: Vec<PathBuf>,
    pub memory: u64,
    /// The size of `/tmp`.
    pub disk: u64,
    /// When the container ends of itself, should nobody be left to end it. Zero is never.
    pub lifetime: Duration,
}

impl Job {
    /// A `/tmp` that can hold a package.
    pub const ROOMY: u64 = 512 << 20;

    pub fn new(command: impl IntoIterator<Item = impl Into<String>>, memory: u64, lifetime: Duration) -> Self {
        let variables = [("PATH", PATH), ("HOME", "/tmp"), ("TZ", "UTC"), ("LANG", "C.UTF-8"), ("PYTHONHASHSEED", "0")];
        Self {
            network: false,
            command: command.into_iter().map(Into::into).collect(),
            wrappers: Vec::new(),
            variables: variables.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
            directory: "/tmp".into(),
            mounts: Vec::new(),
            programs: Vec::new(),
            scratch: vec![DATA.into()],
            memory,
            disk: 128 << 20,
            lifetime,
        }
    }

    /// Puts a shell script in front, whose arguments are `args` and then the command.
    pub fn wrap<const N: usize>(&mut self, script: &str, args: [String; N]) {
        self.wrappers.splice(..0, strings(["/bin/sh", "-c", script, "sh"]).into_iter().chain(args));
    }

    /// The command within its limits. The variables are set last, so that they act on nothing of ours.
    fn confined(&self, tasks: Option<u64>) -> Vec<String> {
        let greeting =
            format!("umask 022; echo 1000 2>/dev/null >/proc/self/oom_score_adj; echo {} >&2", process::STARTED);
        let largest_file = if self.network { crate::cache::LARGEST_INSTALL } else { self.disk };
        let lifetime = self.lifetime.as_secs().to_string();
        let shell = format!("{greeting}; exec \"$@\"");
        let mut words =
            strings(["/bin/sh", "-c", &shell, "sh", "timeout", "-s", "KILL", &lifetime, "prlimit", "--core=0"]);
        // Thread stacks and untouched buffers count as data, so this is only the backstop of the memory cap.
        words.extend([format!("--data={}", self.memory.saturating_mul(4)), format!("--fsize={largest_file}")]);
        words.extend(tasks.map(|tasks| format!("--nproc={tasks}")));
        words.extend(self.wrappers.iter().cloned());
        words.extend(strings(["env", "-i", "--"]));
        words.extend(self.variables.iter().map(|(name, value)| format!("{name}={value}")));
        words.extend(self.command.iter().cloned());
        words
    }
}

/// Shell commands that set `variables`.
pub fn exports(variables: impl Iterator<Item = (String, String)>) -> String {
    let export = |(name, value)| Some(format!("export {}\n", shlex::try_quote(&format!("{name}={value}")).ok()?));
    variables.filter_map(export).collect()
}

fn strings<const N: usize>(words: [&str; N]) -> Vec<String> {
    words.map(str::to_owned).into()
}

/// A back end that has been seen to work.
pub struct Engine {
    kind: Kind,
    pub toolchain: Toolchain,
    removals: TaskTracker,
}

enum Kind {
    Bubblewrap(bubblewrap::Bubblewrap),
    Oci(oci::Oci),
}

impl Engine {
    /// The back end that the settings ask for; or else, for each that was tried, what is wrong and what to do.
    pub async fn choose(settings: &Settings, session: &Session) -> Result<Self, Vec<String>> {
        let (mut problems, mut incomplete) = (Vec::new(), None);
        for backend in settings.backend.candidates() {
            match Self::probe(backend, settings, session).await {
                Ok(engine) if engine.toolchain.is_complete() => return Ok(engine),
                Ok(engine) => incomplete = incomplete.or(Some(engine)),
                Err(problem) => problems.push(format!("{backend}: {problem}")),
            }
        }
        incomplete.ok_or(problems)
    }

    pub async fn probe(backend: Backend, settings: &Settings, session: &Session) -> Result<Self, String> {
        let engine = |kind| Self { kind, toolchain: Toolchain::default(), removals: TaskTracker::new() };
        let job = Job::new(["sh", "-c", crate::toolchain::IMAGE_SURVEY], settings.memory, Duration::from_secs(60));
        if backend == Backend::Bubblewrap {
            let engine = engine(Kind::Bubblewrap(bubblewrap::Bubblewrap::find(session)?));
            let job = Job { command: strings(["true"]), ..job };
            engine.output(&job, "", session).await.map_err(|said| format!("{said} ({})", bubblewrap::ADVICE))?;
            return Ok(Self { toolchain: Toolchain::on_host().await, ..engine });
        }
        let mut problem = String::new();
        for candidate in oci::Oci::candidates(backend, settings, session).await? {
            let engine = engine(Kind::Oci(candidate));
            match engine.output(&job, "", session).await {
                Ok(survey) => return Ok(Self { toolchain: Toolchain::in_image(&survey), ..engine }),
                Err(said) => problem = said,
            }
        }
        Err(problem)
    }

    /// Such as `bubblewrap` or `podman/runsc`.
    pub fn name(&self) -> String {
        match &self.kind {
            Kind::Bubblewrap(_) => Backend::Bubblewrap.to_string(),
            Kind::Oci(oci) => oci.name(),
        }
    }

    /// Whether the toolchain is the host's and not an image's.
    pub fn uses_host(&self) -> bool {
        matches!(self.kind, Kind::Bubblewrap(_))
    }

    /// Returns once the job's command is about to run, so that whatever goes wrong later is the command's doing.
    pub async fn start(&self, job: &Job, session: &Session) -> io::Result<Container> {
        let plan = match &self.kind {
            Kind::Bubblewrap(bubblewrap) => bubblewrap.plan(job, session),
            Kind::Oci(oci) => oci.plan(job, session)?,
        };
        Container::start(plan, job, self.removals.clone()).await
    }

    /// The stdout of a job that succeeds, and otherwise the end of its stderr.
    pub async fn output(&self, job: &Job, input: &str, session: &Session) -> Result<String, String> {
        self.start(job, session).await.map_err(|error| error.to_string())?.finish(input).await
    }

    /// Waits until the containers that were dropped are gone.
    pub async fn settle(&self) {
        self.removals.close();
        self.removals.wait().await;
    }
}
