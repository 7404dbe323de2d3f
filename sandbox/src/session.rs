//! What one sandbox puts on the machine, and the process that takes it away again.

use std::{
    fs::{self, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Stdio,
    sync::atomic::{AtomicU64, Ordering},
};

use tokio::{
    io::AsyncWriteExt,
    process::{Child, Command},
    sync::Mutex,
};

use crate::{container::Mount, toolchain::file_name};

/// The user and group that servers run as.
pub const NOBODY: u32 = 65534;

/// What stands in for the host's `/etc`. Servers look up `localhost` and their own user.
pub const ETC: [(&str, &str); 3] = [
    ("hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n"),
    ("passwd", "nobody:x:65534:65534::/tmp:/bin/sh\n"),
    ("group", "nogroup:x:65534:\n"),
];

/// Collects what to remove until its input ends, which it does however we end. Unless we ended in good order, a
/// container may still be in the making and an installer still writing, so it goes over everything a few times.
const JANITOR: &str = r#"
trap '' HUP INT TERM PIPE
label=$1; shift
passes='1 2 3 4'
while IFS=' ' read -r kind value; do
    case $kind in folder) set -- "$@" "$value";; engine) engine=$value;; done) passes=1;; esac
done
for pass in $passes; do
    [ "$pass" = 1 ] || sleep "$pass"
    if [ -n "$engine" ]; then
        for container in $("$engine" ps --all --quiet --filter "label=$label"); do
            "$engine" kill "$container"
            "$engine" rm --force "$container"
        done
    fi
    rm -rf -- "$@"
done"#;

pub struct Session {
    /// Only we can enter it, and no container can write to it.
    pub folder: PathBuf,
    janitor: Mutex<Child>,
    numbers: AtomicU64,
}

impl Session {
    pub fn start() -> io::Result<Self> {
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("tooltrail-").rand_bytes(10).permissions(private).tempdir()?;
        let mut janitor = Command::new("/bin/sh");
        janitor.args(["-c", JANITOR, "tooltrail-janitor", &label(folder.path())]).arg(folder.path());
        janitor.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).current_dir("/").process_group(0);
        let janitor = Mutex::new(janitor.spawn()?);
        let session = Self { folder: folder.keep(), janitor, numbers: AtomicU64::new(0) };
        for (name, content) in ETC {
            session.share(name, content)?;
        }
        Ok(session)
    }

    pub fn id(&self) -> &str {
        file_name(&self.folder)
    }

    /// What marks this session's containers.
    pub fn label(&self) -> String {
        label(&self.folder)
    }

    /// A name that nothing else on the machine has.
    pub fn new_name(&self) -> String {
        format!("{}-{}", self.id(), self.new_number())
    }

    pub fn new_number(&self) -> u64 {
        self.numbers.fetch_add(1, Ordering::Relaxed)
    }

    /// A file of ours for containers to read. One name always has one content.
    pub fn share(&self, name: &str, content: impl AsRef<[u8]>) -> io::Result<Mount> {
        let path = self.folder.join(name);
        if !path.exists() {
            let draft = self.folder.join(self.new_name());
            fs::write(&draft, content)?;
            fs::set_permissions(&draft, Permissions::from_mode(0o644))?;
            // Replacing a file would pull it from under a container that is just mounting it.
            fs::hard_link(&draft, &path).or_else(|error| if path.exists() { Ok(()) } else { Err(error) })?;
        }
        Ok(Mount::read_only(path, Path::new("/opt").join(name)))
    }

    /// Has `folder` removed when the session ends.
    pub async fn own_folder(&self, folder: &Path) -> io::Result<()> {
        match folder.to_str().filter(|path| !path.contains('\n')) {
            Some(path) => self.tell(&format!("folder {path}\n")).await,
            None => Err(io::Error::other("the path is not one line of text")),
        }
    }

    /// Has the containers with this session's label removed from `engine` when the session ends.
    pub async fn own_containers(&self, engine: &Path) -> io::Result<()> {
        self.tell(&format!("engine {}\n", engine.display())).await
    }

    async fn tell(&self, line: &str) -> io::Result<()> {
        self.janitor.lock().await.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(line.as_bytes()).await
    }

    /// Returns when everything is gone.
    pub async fn end(&self) {
        let _ = self.tell("done\n").await;
        let _ = self.janitor.lock().await.wait().await;
    }
}

fn label(folder: &Path) -> String {
    format!("tooltrail.session={}", file_name(folder))
}

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}
