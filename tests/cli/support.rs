//! The binary, with a data folder and a home of its own.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
};

use serde_json::Value;
use tempfile::TempDir;

pub struct Tracker {
    scratch: TempDir,
}

impl Tracker {
    pub fn new() -> Self {
        Self { scratch: TempDir::new().unwrap() }
    }

    /// A path in the scratch folder, which is also where commands run.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.scratch.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tooltrail"));
        command.current_dir(self.scratch.path()).env("TOOLTRAIL_DATA", self.path("data")).args(args);
        command.env("HOME", self.path("home")).env_remove("XDG_CONFIG_HOME").env_remove("XDG_DATA_HOME");
        command.env_remove("XDG_STATE_HOME").env_remove("XDG_CACHE_HOME").env_remove("RUST_BACKTRACE");
        // Looking for a sandbox must not reach this machine's own Docker daemon.
        command.env("DOCKER_HOST", format!("unix://{}", self.path("docker.sock").display()));
        command
    }

    /// Runs a command that must end with `status`, and gives its stdout and stderr.
    #[track_caller]
    pub fn ends(&self, status: i32, args: &[&str]) -> (String, String) {
        let Output { status: ended, stdout, stderr } = self.command(args).output().unwrap();
        let (stdout, stderr) = (String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap());
        assert_eq!(ended.code(), Some(status), "{args:?}\n{stdout}\n{stderr}");
        (stdout, stderr)
    }

    /// The stdout of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> String {
        self.ends(0, args).0
    }

    /// The stderr of a command that must fail.
    #[track_caller]
    pub fn fails(&self, args: &[&str]) -> String {
        self.ends(1, args).1
    }

    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[args, &["--json"]].concat())).unwrap()
    }

    /// Imports observations, each `{server, observed_at, tools, instructions?}`.
    #[track_caller]
    pub fn import(&self, lines: &[Value]) {
        self.write("lines.jsonl", lines.iter().map(|line| format!("{line}\n")).collect::<String>());
        self.ok(&["import", "lines.jsonl"]);
    }

    #[track_caller]
    pub fn publish(&self) -> PathBuf {
        self.path(self.ok(&["publish"]).trim_end())
    }

    /// The rows of a query on the newest snapshot, as CSV lines without the header.
    #[track_caller]
    pub fn rows(&self, sql: &str) -> Vec<String> {
        self.ok(&["query", sql, "--format", "csv"]).lines().skip(1).map(str::to_owned).collect()
    }
}
