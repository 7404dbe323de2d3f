//! The interpreters and installers that a container can use.

use std::{
    collections::BTreeMap,
    env,
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
    process::Stdio,
};

use tokio::process::Command;

use crate::Ecosystem;

/// The minor versions of Python 3 in the order in which they are tried. Old dependencies have no wheels for a new
/// Python, and many packages that claim 3.10 need 3.11.
const PYTHON_MINORS: [u32; 8] = [11, 12, 13, 14, 15, 16, 17, 10];

/// Prints what [`Toolchain::in_image`] reads.
pub const IMAGE_SURVEY: &str = r#"for name in node npm uv; do echo "$name $(readlink -f "$(command -v $name)")"; done
echo "version $(node --version)"
for path in /usr/bin/python3.?? /usr/local/bin/python3.??; do [ ! -x "$path" ] || echo "python $(readlink -f "$path")"; done"#;

/// Paths that hold inside the containers.
#[derive(Debug, Clone, Default)]
pub struct Toolchain {
    pub node: Option<PathBuf>,
    node_version: String,
    /// npm's own folder.
    pub npm: Option<PathBuf>,
    /// On the host, this may be a version manager's shim.
    pub uv: Option<PathBuf>,
    pub pythons: Vec<PathBuf>,
}

impl Toolchain {
    pub async fn on_host() -> Self {
        let node = match which("node") {
            Some(node) => unshimmed(node, &["--print", "process.execPath"]).await,
            None => None,
        };
        let beside_node = node.as_deref().and_then(prefix).map(|prefix| prefix.join("lib/node_modules/npm"));
        let npm = which("npm").and_then(|script| npm_folder(&script)).or(beside_node.filter(|npm| npm.is_dir()));
        // The system's come first, so that cron and a login shell choose alike.
        let folders = [PathBuf::from("/usr/bin")].into_iter().chain(search_path()).chain(managed_pythons());
        let named = |folder: PathBuf| PYTHON_MINORS.map(|minor| folder.join(format!("python3.{minor}")));
        let pythons =
            folders.flat_map(named).filter_map(|path| path.canonicalize().ok()).filter(|path| is_binary(path));
        let node_version = ask(node.as_deref().unwrap_or("node".as_ref()), &["--version"]).await.unwrap_or_default();
        Self { node, node_version, npm, uv: which("uv"), pythons: one_of_each_minor(pythons) }
    }

    pub fn in_image(survey: &str) -> Self {
        let all = |name: &'static str| {
            let lines = survey.lines().filter_map(|line| line.split_once(' '));
            lines.filter(move |(found, path)| *found == name && !path.is_empty()).map(|(_, path)| PathBuf::from(path))
        };
        Self {
            node: all("node").next(),
            node_version: all("version").map(|version| version.display().to_string()).collect(),
            npm: all("npm").next().and_then(|script| npm_folder(&script)),
            uv: all("uv").next(),
            pythons: one_of_each_minor(all("python")),
        }
    }

    /// What is missing for `ecosystem`, and how to get it.
    pub fn lacks(&self, ecosystem: Ecosystem) -> Option<&'static str> {
        match ecosystem {
            Ecosystem::Npm if self.node.is_none() || self.npm.is_none() => {
                Some("npm packages need Node.js and npm on the PATH, or in the image (apt-get install nodejs npm)")
            }
            Ecosystem::Pypi if self.uv.is_none() => {
                Some("PyPI packages need uv on the PATH, or in the image (pipx install uv)")
            }
            Ecosystem::Pypi if self.pythons.is_empty() => {
                Some("PyPI packages need Python 3.10 or later (uv python install 3.12)")
            }
            _ => None,
        }
    }

    pub fn is_complete(&self) -> bool {
        self.lacks(Ecosystem::Npm).or(self.lacks(Ecosystem::Pypi)).is_none()
    }

    /// Such as "node 22.1.0" or "python3.11, python3.12".
    pub fn runtimes(&self, ecosystem: Ecosystem) -> String {
        match ecosystem {
            Ecosystem::Npm => format!("node {}", self.node_version.trim().trim_start_matches('v')),
            Ecosystem::Pypi => self.pythons.iter().map(|python| file_name(python)).collect::<Vec<_>>().join(", "),
        }
    }
}

fn one_of_each_minor(pythons: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut ranked = BTreeMap::new();
    for python in pythons {
        if let Some(rank) = PYTHON_MINORS.iter().position(|minor| file_name(&python) == format!("python3.{minor}")) {
            ranked.entry(rank).or_insert(python);
        }
    }
    ranked.into_values().collect()
}

/// The `bin` folders of the Pythons that uv and pyenv have installed.
fn managed_pythons() -> Vec<PathBuf> {
    let variable = |name| env::var_os(name).map(PathBuf::from);
    let home = env::home_dir().unwrap_or_default();
    let data = variable("XDG_DATA_HOME").unwrap_or(home.join(".local/share"));
    let uv = variable("UV_PYTHON_INSTALL_DIR").unwrap_or(data.join("uv/python"));
    let pyenv = variable("PYENV_ROOT").unwrap_or(home.join(".pyenv")).join("versions");
    let mut folders: Vec<_> = [uv, pyenv].iter().flat_map(|root| entries(root)).map(|one| one.join("bin")).collect();
    folders.sort();
    folders
}

/// What is in a folder, by name; nothing if it cannot be read.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

pub fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn npm_folder(script: &Path) -> Option<PathBuf> {
    script.ends_with("bin/npm-cli.js").then(|| prefix(script).map(Path::to_owned))?
}

/// The folder above a program's `bin`.
pub fn prefix(program: &Path) -> Option<&Path> {
    program.parent()?.parent()
}

pub fn search_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).filter(|folder| folder.is_absolute()).collect()
}

/// The file that `name` stands for on the PATH, with links followed.
pub fn which(name: &str) -> Option<PathBuf> {
    search_path().into_iter().map(|folder| folder.join(name)).find(|path| path.is_file())?.canonicalize().ok()
}

/// The first bytes of a file.
pub fn head(path: &Path, length: u64) -> Vec<u8> {
    let mut head = Vec::new();
    if path.is_file() {
        let _ = File::open(path).and_then(|file| file.take(length).read_to_end(&mut head));
    }
    head
}

pub fn is_binary(path: &Path) -> bool {
    head(path, 4) == b"\x7fELF"
}

/// The program behind a version manager's shim, which `asking` makes it print.
pub async fn unshimmed(program: PathBuf, asking: &[&str]) -> Option<PathBuf> {
    let is_itself = is_binary(&program) && ["node", "nodejs", "uv"].contains(&file_name(&program));
    if is_itself { Some(program) } else { Path::new(ask(&program, asking).await.ok()?.trim()).canonicalize().ok() }
}

/// The stdout of one of the user's own tools, run away from any project's settings; or else its stderr.
pub async fn ask(program: &Path, args: &[&str]) -> Result<String, String> {
    let mut command = Command::new(program);
    let output = command.args(args).current_dir("/").stdin(Stdio::null()).kill_on_drop(true).output().await;
    let output = output.map_err(|error| format!("{}: {error}", file_name(program)))?;
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}
