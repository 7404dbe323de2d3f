//! Real servers, on the official TypeScript and Python SDKs of both eras.

use std::{
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use crate::{
    fleet::{Fleet, known},
    support::Tracker,
};

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

fn sdks() -> PathBuf {
    PathBuf::from(std::env::var_os("CI_TOOLS").unwrap_or_else(|| "/opt/tooltrail-ci".into())).join("mcp-sdks")
}

fn script(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/crawl/sdk").join(name)
}

/// Starts a server that prints its URL, and reads each path on two nights, over the transport beside it.
fn check(server: &mut Command, paths: &[(&str, &str)]) {
    let mut server = Running(server.stdout(Stdio::piped()).spawn().expect("run .ci/install.d/crawl.sh"));
    let url =
        BufReader::new(server.0.stdout.take().unwrap()).lines().next().expect("run .ci/install.d/crawl.sh").unwrap();
    let (fleet, tracker) = (Fleet::new(), Tracker::new());
    paths.iter().for_each(|(path, _)| fleet.list(path, &format!("{url}{path}")));
    for _ in 0..2 {
        assert_eq!(fleet.crawl(&tracker, &["--timeout", "120"])["changes"], 0);
        let (known, mut store) = (known(&tracker), crate::fleet::store(&tracker));
        for (path, transport) in paths {
            let attempt = &known[*path].tried.as_ref().unwrap().attempt;
            let version = if *transport == "stateless-http" { "2026-07-28" } else { "2025-11-25" };
            let spoken = (attempt.transport.as_deref(), attempt.protocol_version.as_deref());
            assert_eq!(spoken, (Some(*transport), Some(version)), "{path}: {attempt:?}");
            assert!(attempt.server_version.is_some(), "{path}");
            let id = known[*path].read.as_ref().unwrap().toolset_id;
            let toolset = &store.batch().unwrap().toolsets(&[id]).unwrap()[&id];
            let described = Vec::from_iter(toolset.tools().iter().filter_map(|tool| tool.text("description")));
            assert_eq!(
                (toolset.instructions(), described),
                (Some("Ask first."), vec!["Adds 1 €.".to_owned()]),
                "{path}"
            );
        }
    }
}

#[test]
#[ignore = "needs node and the TypeScript SDKs"]
fn typescript() {
    let paths = [
        ("/1/sessions", "streamable-http"),
        ("/1/resumable", "streamable-http"),
        ("/1/json", "streamable-http"),
        ("/1/sse", "sse"),
        ("/2/both", "stateless-http"),
        ("/2/modern", "stateless-http"),
    ];
    check(Command::new("node").arg(script("server.cjs")).env("NODE_PATH", sdks().join("node/node_modules")), &paths);
}

#[test]
#[ignore = "needs the Python SDKs"]
fn python() {
    for (folder, newest) in [("python-1", "streamable-http"), ("python-2", "stateless-http")] {
        let paths = [("/sessions/mcp", newest), ("/sessions/mcp/", newest), ("/json/mcp", newest), ("/old/sse", "sse")];
        check(Command::new(sdks().join(folder).join("bin/python")).arg(script("server.py")), &paths);
    }
}
