//! Containers made by podman or Docker from an image.

use std::{io, path::PathBuf};

use serde_json::Value;
use tokio::process::Command;

use super::{
    Job, MOST_TASKS, Mount, SHARED_MEMORY,
    process::{Plan, Watch},
    watchdog,
};
use crate::{
    Backend, Settings,
    session::{ETC, NOBODY, Session, is_root},
    toolchain::{ask, file_name, which},
};

const GVISOR: &str = "runsc";

#[derive(Clone)]
pub struct Oci {
    backend: Backend,
    program: PathBuf,
    image: String,
    /// For servers; none is the engine's default.
    runtime: Option<String>,
    /// For installers, since gVisor cannot share the host's network.
    plain_runtime: Option<String>,
    rootless: bool,
    /// Whether the kernel enforces the engine's caps on memory and processes.
    has_cgroups: bool,
}

impl Oci {
    /// The engine with each runtime that may work, best first.
    pub async fn candidates(backend: Backend, settings: &Settings, session: &Session) -> Result<Vec<Self>, String> {
        let program = which(&backend.to_string()).ok_or("it is not installed")?;
        let image = settings.image.clone();
        let inspect = ["image", "inspect", "--format", "{{.Id}}", "--", &image];
        let (info, found) = tokio::join!(ask(&program, &["info", "--format", "{{json .}}"]), ask(&program, &inspect));
        let info: Value = serde_json::from_str(&info.map_err(last_line)?).unwrap_or_default();
        if let Some(error) = info["ServerErrors"][0].as_str() {
            return Err(error.to_owned());
        }
        let build = format!("{backend} build --tag {image} --file sandbox/Containerfile sandbox");
        found.map_err(|_| format!("it has no image {image} (in tooltrail's source: {build})"))?;

        let (host, is_podman) = (&info["host"], backend == Backend::Podman);
        let controls = |name: &str| host["cgroupControllers"].as_array().is_some_and(|all| all.contains(&name.into()));
        let rootless = host["security"]["rootless"] == true || info["SecurityOptions"].to_string().contains("rootless");
        let has_cgroups = match backend {
            Backend::Podman => controls("memory") && controls("pids") && (!rootless || host["cgroupVersion"] == "v2"),
            _ => info["MemoryLimit"] == true && info["PidsLimit"] == true,
        };
        if !has_cgroups && !is_podman {
            return Err("it cannot cap memory and processes (give it cgroups)".to_owned());
        }
        if !has_cgroups {
            watchdog::check()?;
        }
        if info["store"]["graphDriverName"] == "vfs" {
            tracing::warn!(
                "podman copies the whole image for each container; set driver = \"overlay\" in storage.conf"
            );
        }
        session.own_containers(&program).await.map_err(|error| error.to_string())?;

        let has = |name: &str| if is_podman { which(name).is_some() } else { !info["Runtimes"][name].is_null() };
        // crun, podman's usual default, refuses machines that mix the two versions of cgroups.
        let plain_runtime = (is_podman && host["cgroupVersion"] == "v1" && has("runc")).then(|| "runc".to_owned());
        let runtimes = match &settings.oci_runtime {
            Some(chosen) => vec![Some(chosen.clone())],
            None if has(GVISOR) && has_cgroups => vec![Some(GVISOR.to_owned()), plain_runtime.clone()],
            None => vec![plain_runtime.clone()],
        };
        let engine = Self { backend, program, image, runtime: None, plain_runtime, rootless, has_cgroups };
        Ok(runtimes.into_iter().map(|runtime| Self { runtime, ..engine.clone() }).collect())
    }

    pub fn name(&self) -> String {
        match &self.runtime {
            Some(runtime) => format!("{}/{}", self.backend, file_name(runtime.as_ref())),
            None => self.backend.to_string(),
        }
    }

    pub fn plan(&self, job: &Job, session: &Session) -> io::Result<Plan> {
        let (name, is_podman) = (session.new_name(), self.backend == Backend::Podman);
        let runtime = if job.network { &self.plain_runtime } else { &self.runtime };
        let is_gvisor = runtime.as_ref().is_some_and(|runtime| runtime.ends_with(GVISOR));
        let mut command = Command::new(&self.program);
        command.current_dir(&session.folder).arg("run").args(runtime.iter().flat_map(|runtime| ["--runtime", runtime]));
        command.args(["--rm", "--interactive", "--name", &name, "--label", &session.label(), "--pull", "never"]);
        command.args([
            "--log-driver",
            "none",
            "--read-only",
            "--cap-drop",
            "all",
            "--security-opt",
            "no-new-privileges",
        ]);
        command.args(["--network", if job.network { "host" } else { "none" }, "--user", &self.user(job)]);
        command.args(["--ulimit", "nofile=4096:4096", "--ulimit", "nproc=4096:4096", "--hostname", "sandbox"]);
        command.args(["--entrypoint", "", "--shm-size", &SHARED_MEMORY.to_string(), "--workdir"]).arg(&job.directory);
        if is_podman {
            command.args(["--http-proxy=false", "--read-only-tmpfs=false", "--image-volume", "ignore"]);
            command.args(["--stop-timeout", "0"]).args((!job.network).then_some("--no-hosts"));
            command.args(is_gvisor.then_some("--runtime-flag=network=none"));
        }
        let watch = if self.has_cgroups {
            // gVisor takes up to eight of the host's threads for a process, and dies without a word when they run
            // out. So it is given room, and enforces a lower cap itself.
            let (memory, tasks) = (job.memory.to_string(), if is_gvisor { 8 * MOST_TASKS } else { MOST_TASKS });
            command.args(["--memory", &memory, "--memory-swap", &memory, "--pids-limit", &tasks.to_string()]);
            Watch::Kernel
        } else {
            let file = session.folder.join(&name);
            command.arg("--pidfile").arg(&file);
            Watch::PidFile(file)
        };
        command.args(["--tmpfs", &format!("/tmp:exec,mode=1777,size={}", job.disk)]);
        for folder in &job.scratch {
            command.args(["--tmpfs", &format!("{}:mode=1777,size={SHARED_MEMORY}", plain(folder)?)]);
        }
        let etc = ETC
            .iter()
            .filter(|_| !job.network)
            .map(|(name, _)| Mount::read_only(session.folder.join(name), format!("/etc/{name}")));
        for mount in etc.chain(job.mounts.iter().cloned()) {
            let mode = if mount.writable { "rw" } else { "ro" };
            command.args(["--volume", &format!("{}:{}:{mode}", plain(&mount.source)?, plain(&mount.target)?)]);
        }
        command.arg("--").arg(&self.image).args(job.confined(is_gvisor.then_some(MOST_TASKS / 2)));

        let mut removal = vec![self.program.to_string_lossy().into_owned(), "rm".into(), "--force".into(), name];
        removal.extend(is_podman.then(|| "--time=0".to_owned()));
        Ok(Plan { command, watch, removal: Some(removal) })
    }

    /// An installer must be who owns the cache, which under a rootless engine is the container's root.
    fn user(&self, job: &Job) -> String {
        match (job.network && !is_root(), self.rootless) {
            (false, _) => format!("{NOBODY}:{NOBODY}"),
            (true, true) => "0:0".to_owned(),
            (true, false) => format!("{}:{}", rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw()),
        }
    }
}

/// A colon in a path would be read as the start of options.
fn plain(path: &std::path::Path) -> io::Result<&str> {
    let text = path.to_str().filter(|path| !path.contains(':'));
    text.ok_or_else(|| {
        io::Error::other(format!("{} cannot be mounted, as it has a colon or is not text", path.display()))
    })
}

fn last_line(text: String) -> String {
    text.trim().lines().last().unwrap_or("it does not answer").to_owned()
}
