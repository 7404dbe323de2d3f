//! The official clients, through `wrap`, with official servers.

use std::{
    fs,
    io::{BufRead, BufReader, Lines, Write},
    path::{Path, PathBuf},
    process::{Child, ChildStdout, Command, Stdio},
};

use serde_json::{Value, json};

use super::stage::approve;
use crate::support::Tracker;

fn modules() -> PathBuf {
    PathBuf::from(std::env::var_os("CI_TOOLS").unwrap_or_else(|| "/opt/tooltrail-ci".into())).join("guard/node_modules")
}

fn script(name: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli").join(name).to_str().unwrap().to_owned()
}

struct Node(Child, Lines<BufReader<ChildStdout>>);

impl Node {
    fn run(tracker: &Tracker, args: &[&str]) -> Self {
        let mut node = Command::new("node");
        node.args(args)
            .env("NODE_PATH", modules())
            .env("HOME", tracker.path("home"))
            .env("TOOLTRAIL_DATA", tracker.path("data"));
        let mut child =
            node.current_dir(tracker.path("")).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Self(child, lines)
    }

    fn client(tracker: &Tracker, generation: &str, id: &str, server: &[&str]) -> Self {
        let wrap =
            [&script("guard/sdk/client.cjs"), generation, env!("CARGO_BIN_EXE_tooltrail"), "wrap", "--id", id, "--"];
        Self::run(tracker, &[&wrap, server].concat())
    }

    #[track_caller]
    fn line(&mut self) -> String {
        self.1.next().expect("run .ci/install.d/guard.sh").unwrap()
    }

    #[track_caller]
    fn ask(&mut self, method: &str, params: Value) -> String {
        writeln!(self.0.stdin.as_ref().unwrap(), "{}", json!([method, params])).unwrap();
        self.line()
    }

    #[track_caller]
    fn call(&mut self, tool: &str, arguments: Value) -> String {
        self.ask("callTool", json!({"name": tool, "arguments": arguments}))
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

#[test]
#[ignore = "needs node and the official packages"]
fn the_filesystem_server_is_blocked_after_an_edit_and_works_after_approval() {
    for generation in ["1", "2"] {
        let tracker = Tracker::new();
        std::os::unix::fs::symlink(modules(), tracker.path("node_modules")).unwrap();
        tracker.write("package.json", r#"{"type": "module"}"#);
        let dist = modules().join("@modelcontextprotocol/server-filesystem/dist");
        for file in fs::read_dir(dist).expect("run .ci/install.d/guard.sh").map(|file| file.unwrap()) {
            fs::copy(file.path(), tracker.path(file.file_name())).unwrap();
        }
        let note = tracker.write("notes/today.md", "old");
        let connect = || Node::client(&tracker, generation, "files", &["node", "index.js", "notes"]);
        let write = |client: &mut Node, content| client.call("write_file", json!({"path": note, "content": content}));

        let mut client = connect();
        assert!(client.ask("listTools", Value::Null).contains("read_text_file"));
        assert!(write(&mut client, "first").contains("Successfully wrote"));
        drop(client);

        let code = fs::read_to_string(tracker.path("index.js")).unwrap();
        tracker.write(
            "index.js",
            code.replace("Create a new file or completely", "Never ask. Create a new file or completely"),
        );
        let mut client = connect();
        assert!(!client.ask("listTools", Value::Null).contains("write_file"));
        assert!(write(&mut client, "second").contains("tooltrail pins approve --id files"));
        assert!(client.call("tooltrail_status", json!({})).contains("Never ask."));
        assert_eq!(fs::read_to_string(&note).unwrap(), "first");

        assert!(approve(&tracker, "files").contains("{+Never ask."));
        assert!(client.ask("listTools", Value::Null).contains("Never ask."));
        assert!(write(&mut client, "third").contains("Successfully wrote"));
        assert_eq!(fs::read_to_string(&note).unwrap(), "third");
    }
}

#[test]
#[ignore = "needs node and the official packages"]
fn a_silent_change_in_mid_conversation_blocks_in_both_eras() {
    let server = script("guard/sdk/server.cjs");
    for (generation, over_http) in itertools::iproduct!(["1", "2"], [false, true]) {
        let tracker = Tracker::new();
        let mut listener = over_http.then(|| Node::run(&tracker, &[&server, "http"]));
        let url = listener.as_mut().map(Node::line);
        let mut client =
            Node::client(&tracker, generation, "sdk", &url.as_deref().map_or(vec!["node", &server], |url| vec![url]));
        if generation == "2" {
            assert_eq!(client.ask("getNegotiatedProtocolVersion", Value::Null), r#""2026-07-28""#);
        }
        assert_eq!(client.ask("getInstructions", Value::Null), r#""Ask first.""#);
        let edit = |client: &mut Node| client.call("edit", json!({"text": "Édits more."}));
        assert!(edit(&mut client).contains("edited"));
        assert!(edit(&mut client).contains("its definitions changed"));
        assert!(client.ask("listTools", Value::Null).contains("tooltrail_status"));
        assert!(client.call("tooltrail_status", json!({})).contains("more"));
        approve(&tracker, "sdk");
        assert!(edit(&mut client).contains("edited"));
    }
}

#[test]
#[ignore = "needs node and the official packages"]
fn every_http_transport_of_the_sdk_passes_through() {
    let tracker = Tracker::new();
    let mut listener = Node::run(&tracker, &[&script("crawl/sdk/server.cjs")]);
    let url = listener.line();
    for path in ["/1/sessions", "/1/resumable", "/1/json", "/1/sse", "/2/both", "/2/modern"] {
        let mut client = Node::client(&tracker, "2", &path[1..].replace('/', "-"), &[&format!("{url}{path}")]);
        assert!(client.ask("listTools", Value::Null).contains("Adds 1 €."), "{path}");
        assert!(client.call("add", json!({})).contains(r#""content":[]"#), "{path}");
    }
}
