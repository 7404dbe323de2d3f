//! A made-up machine to scan: `home`, `system` and `project` in a scratch folder, and servers on loopback.

use std::{fs, ops::Deref, process::Command};

use serde_json::{Value, json};

use super::stage::{Terminal, stage, tool};
use crate::{
    fleet::{Fleet, Host, Mcp, Speaks},
    support::Tracker,
};

const PLACES: [&str; 5] = ["scan", "--home", "home", "--system-root", "system"];

pub struct Machine {
    tracker: Tracker,
    pub fleet: Fleet,
}

impl Deref for Machine {
    type Target = Tracker;

    fn deref(&self) -> &Tracker {
        &self.tracker
    }
}

pub struct Served {
    pub mcp: Mcp,
    pub host: Host,
    pub url: String,
}

impl Served {
    pub fn describe(&self, description: &str) {
        self.mcp.set_definitions(&json!([tool("search", description)]).to_string());
    }
}

impl Machine {
    /// The scratch folder is the project, and the top of its repository.
    pub fn new() -> Self {
        let tracker = stage();
        ["home", "system", ".git"].iter().for_each(|folder| fs::create_dir(tracker.path(folder)).unwrap());
        Self { tracker, fleet: Fleet::new() }
    }

    /// A remote server with the one tool `search`.
    pub fn remote(&self, description: &str) -> Served {
        let mcp = Mcp::new(Speaks::Sessions, &[]);
        let host = self.fleet.host(mcp.handler());
        let served = Served { mcp, url: host.url("/mcp"), host };
        served.describe(description);
        served
    }

    /// Writes the project's `.mcp.json`.
    pub fn configure(&self, servers: Value) {
        self.write(".mcp.json", serde_json::to_string_pretty(&json!({"mcpServers": servers})).unwrap());
    }

    pub fn scan_command(&self, args: &[&str]) -> Command {
        self.command(&[&PLACES, args].concat())
    }

    /// What a scan prints, which must end with `status`.
    #[track_caller]
    pub fn scan(&self, status: i32, args: &[&str]) -> String {
        let (stdout, stderr) = self.ends(status, &[&PLACES, args].concat());
        stdout + &stderr
    }

    #[track_caller]
    pub fn report(&self, status: i32, args: &[&str]) -> Value {
        serde_json::from_str(&self.ends(status, &[&PLACES, args, &["--json"]].concat()).0).unwrap()
    }

    /// Scans in a terminal without the sandbox, and answers its one question.
    #[track_caller]
    pub fn scan_answering(&self, answer: &str, args: &[&str]) -> (i32, String) {
        let mut terminal = Terminal::run(self.scan_command(&[&["--host"], args].concat()));
        assert!(terminal.shows("[y/N] "), "{}", terminal.screen);
        terminal.type_line(answer);
        terminal.end()
    }
}

/// The entry of the scripted server.
pub fn local() -> Value {
    json!({"command": "sh", "args": ["server.sh", "served"]})
}

/// Each server's name, and its gap's code, `off` or `read`.
pub fn states(report: &Value) -> Vec<String> {
    let state = |server: &Value| {
        let read = if server["tools"].is_null() { "off" } else { "read" };
        format!("{} {}", server["name"].as_str().unwrap(), server["gap"]["code"].as_str().unwrap_or(read))
    };
    report["servers"].as_array().unwrap().iter().map(state).collect()
}
