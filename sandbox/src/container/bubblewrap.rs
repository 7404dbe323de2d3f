//! Containers made of namespaces around the host's own programs.

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

use itertools::Itertools;
use tokio::process::Command;

use super::{
    Job, LINKS, MOST_TASKS, Mount, SHARED_MEMORY,
    process::{Plan, Watch},
    watchdog,
};
use crate::{
    session::{ETC, NOBODY, Session, is_root},
    toolchain::{prefix, which},
};

pub const ADVICE: &str = "it needs version 0.8 or later, and a kernel that lets it make user namespaces";

/// Installed software. The rest of `/usr` can hold settings, such as the tokens in `/usr/etc/npmrc`.
const SYSTEM: [&str; 11] = [
    "/usr/bin",
    "/usr/sbin",
    "/usr/lib",
    "/usr/lib64",
    "/usr/libexec",
    "/usr/share",
    "/bin",
    "/lib",
    "/lib64",
    "/etc/alternatives",
    "/etc/ld.so.cache",
];
const SECCOMP_FILE: &str = "seccomp";

pub struct Bubblewrap {
    program: PathBuf,
}

impl Bubblewrap {
    pub fn find(session: &Session) -> Result<Self, String> {
        let program = which("bwrap").ok_or("it is not installed (apt-get install bubblewrap)")?;
        watchdog::check()?;
        #[cfg(target_os = "linux")]
        fs::write(session.folder.join(SECCOMP_FILE), super::seccomp::filter()?).map_err(|error| error.to_string())?;
        Ok(Self { program })
    }

    pub fn plan(&self, job: &Job, session: &Session) -> Plan {
        let mut mounts = mounts(job, session);
        // Only a shell can hand over a file as a descriptor without unsafe code. Process 1 shows its environment to
        // the container, so there is none.
        let mut command = Command::new("/bin/sh");
        command.env_clear().current_dir("/").args(["-c", r#"unset PWD; exec "$@" 3<"$0""#]);
        command.arg(session.folder.join(SECCOMP_FILE));
        if is_root() {
            self.become_nobody(&mut command, &mut mounts);
        }
        let nobody = NOBODY.to_string();
        command.arg(&self.program).args(["--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"]);
        command.args(["--die-with-parent", "--new-session", "--seccomp", "3", "--hostname", "sandbox"]);
        command.args(["--uid", &nobody, "--gid", &nobody, "--proc", "/proc", "--dev", "/dev"]);
        command.args(job.network.then_some("--share-net")).args(["--setenv", "PATH", super::PATH]);
        for path in SYSTEM {
            match fs::read_link(path) {
                Ok(target) => command.arg("--symlink").arg(target).arg(path),
                Err(_) => command.args(["--ro-bind-try", path, path]),
            };
        }
        command.args(tmpfs("/tmp", job.disk)).args(tmpfs("/dev/shm", SHARED_MEMORY));
        command.args(job.scratch.iter().flat_map(|folder| tmpfs(folder, SHARED_MEMORY)));
        command.args(mounts.iter().flat_map(bind));
        for (name, program) in &job.programs {
            command.arg("--symlink").arg(program).arg(Path::new(LINKS).join(name));
        }
        command.args(["--remount-ro", "/dev", "--remount-ro", "/", "--chdir"]).arg(&job.directory);
        command.arg("--").args(job.confined(Some(MOST_TASKS)));
        Plan { command, watch: Watch::Child, removal: None }
    }

    /// Root is exempt from the cap on processes and owns the host's files, but nobody else may be able to reach the
    /// mounts. So an outer bubblewrap puts them within reach, and gives up root before the real one starts.
    fn become_nobody(&self, command: &mut Command, mounts: &mut [Mount]) {
        command.arg(&self.program).args(["--die-with-parent", "--dev-bind", "/", "/", "--tmpfs", "/tmp"]);
        for (index, mount) in mounts.iter_mut().enumerate() {
            let staged = PathBuf::from(format!("/tmp/{index}"));
            command.args(bind(&Mount { target: staged.clone(), ..mount.clone() }));
            mount.source = staged;
        }
        let nobody = NOBODY.to_string();
        // bubblewrap gives up the right to signal another user's process, so its death alone would end nothing.
        command.args(["--", "/usr/bin/unshare", "--pid", "--mount-proc", "--kill-child"]);
        command.args(["/usr/bin/setpriv", "--reuid", &nobody, "--regid", &nobody, "--clear-groups"]);
        command.args(["--no-new-privs", "--inh-caps", "-all", "--pdeathsig", "KILL"]);
    }
}

fn mounts(job: &Job, session: &Session) -> Vec<Mount> {
    let own = ETC.iter().filter(|(name, _)| !(job.network && *name == "hosts"));
    let own = own.map(|(name, _)| Mount::read_only(session.folder.join(name), Path::new("/etc").join(name)));
    let resolver =
        ["/etc/hosts", "/etc/resolv.conf"].map(Path::new).into_iter().filter(|path| job.network && path.exists());
    let programs = job.programs.iter().flat_map(|(name, program)| {
        let libraries = prefix(program).map(|prefix| prefix.join("lib")).filter(|lib| *name != "uv" && lib.is_dir());
        [Some(program.clone()), libraries].into_iter().flatten().map(|path| Mount::in_place(&path))
    });
    let is_there =
        |mount: &Mount| mount.source == mount.target && SYSTEM.iter().any(|path| mount.target.starts_with(path));
    let all = own.chain(resolver.map(Mount::in_place)).chain(programs).chain(job.mounts.iter().cloned());
    all.filter(|mount| !is_there(mount)).unique_by(|mount| mount.target.clone()).collect()
}

fn bind(mount: &Mount) -> [OsString; 3] {
    let option = if mount.writable { "--bind" } else { "--ro-bind" };
    [option.into(), mount.source.clone().into(), mount.target.clone().into()]
}

fn tmpfs(folder: impl AsRef<Path>, size: u64) -> [OsString; 4] {
    ["--size".into(), size.to_string().into(), "--tmpfs".into(), folder.as_ref().into()]
}
