//! A scripted server, a client that a test drives by hand, and a terminal.

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    process::{Child, ChildStdin, Command, Stdio},
    sync::mpsc::{self, Receiver},
    thread,
    time::Duration,
};

use serde_json::{Value, json};

use crate::support::Tracker;

pub const SERVER: [&str; 3] = ["sh", "server.sh", "served"];
const PATIENCE: Duration = Duration::from_secs(60);

pub fn tool(name: &str, description: &str) -> Value {
    json!({"name": name, "description": description, "inputSchema": {"type": "object"}})
}

/// A tracker whose scratch folder has [`SERVER`], with the one tool `search`.
pub fn stage() -> Tracker {
    let tracker = Tracker::new();
    tracker.write("server.sh", include_str!("fixtures/server.sh"));
    tracker.write("served/result", r#"{"content":[{"type":"text","text":"found"}]}"#);
    serve(&tracker, "Finds up to 10 notes.");
    tracker
}

pub fn serve(tracker: &Tracker, description: &str) {
    tracker.write("served/page1", json!({"tools": [tool("search", description)]}).to_string());
}

pub fn instruct(tracker: &Tracker, instructions: &str) {
    tracker.write("served/greeting", format!(r#","instructions":{}"#, json!(instructions)));
}

/// How many of the lines that the server has heard, and of its starts, contain `text`.
pub fn heard(tracker: &Tracker, text: &str) -> usize {
    fs::read_to_string(tracker.path("served/heard")).unwrap_or_default().matches(text).count()
}

pub struct Client {
    child: Child,
    input: Option<ChildStdin>,
    lines: Receiver<String>,
    is_modern: bool,
    last_id: u32,
    pub greeting: Value,
    /// What came that was not the response awaited.
    pub aside: Vec<String>,
}

impl Client {
    /// Connects to [`SERVER`] through `wrap --id notes`.
    pub fn connect(tracker: &Tracker, is_modern: bool, flags: &[&str]) -> Self {
        Self::to(tracker.command(&[&["wrap", "--id", "notes"], flags, &["--"], &SERVER].concat()), is_modern)
    }

    pub fn to(mut command: Command, is_modern: bool) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let (input, output) = (child.stdin.take(), BufReader::new(child.stdout.take().unwrap()));
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));
        let mut client = Self { child, input, lines, is_modern, last_id: 0, greeting: Value::Null, aside: Vec::new() };
        if is_modern {
            client.greeting = client.ask("server/discover", json!({}));
        } else {
            client.greeting = client.ask("initialize", json!({"protocolVersion": "2025-11-25", "capabilities": {}}));
            client.send(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#);
        }
        client
    }

    pub fn send(&mut self, line: &str) {
        writeln!(self.input.as_ref().unwrap(), "{line}").unwrap();
    }

    #[track_caller]
    pub fn line(&mut self) -> String {
        self.lines.recv_timeout(PATIENCE).expect("the proxy says something")
    }

    /// Sends a request, and gives its id.
    pub fn request(&mut self, method: &str, mut params: Value) -> u32 {
        if self.is_modern {
            params["_meta"] = serde_json::from_str(&tooltrail_protocol::modern::meta()).unwrap();
        }
        self.last_id += 1;
        self.send(&tooltrail_protocol::message::request(self.last_id, method, &params.to_string()));
        self.last_id
    }

    #[track_caller]
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = self.request(method, params);
        loop {
            let line = self.line();
            match serde_json::from_str::<Value>(&line).unwrap() {
                response if response["id"] == id && response.get("method").is_none() => return response,
                _ => self.aside.push(line),
            }
        }
    }

    /// The first notification so far, or to come, that contains `text`.
    #[track_caller]
    pub fn notified(&mut self, text: &str) -> String {
        loop {
            if let Some(at) = self.aside.iter().position(|line| line.contains(text)) {
                return self.aside.remove(at);
            }
            let line = self.line();
            self.aside.push(line);
        }
    }

    #[track_caller]
    pub fn names(&mut self) -> Vec<String> {
        let response = self.ask("tools/list", json!({}));
        let tools = response["result"]["tools"].as_array().unwrap_or_else(|| panic!("{response}"));
        tools.iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
    }

    /// Calls `search`, and gives its text or else why it is blocked.
    #[track_caller]
    pub fn search(&mut self) -> String {
        let response = self.ask("tools/call", json!({"name": "search"}));
        let said = response.pointer("/result/content/0/text").or(response.pointer("/error/data/blocked"));
        said.and_then(Value::as_str).unwrap_or_else(|| panic!("{response}")).to_owned()
    }

    pub fn leave(mut self) -> i32 {
        self.input = None;
        self.child.wait().unwrap().code().unwrap()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.input = None;
        let _ = self.child.wait();
    }
}

/// A command on a pseudo-terminal, which util-linux's `script` provides.
pub struct Terminal {
    child: Child,
    pub screen: String,
}

impl Terminal {
    pub fn run(command: Command) -> Self {
        let words = [command.get_program()].into_iter().chain(command.get_args()).map(|word| word.to_str().unwrap());
        let mut script = Command::new("script");
        script.args(["-qefc", &shlex::try_join(words).unwrap(), "/dev/null"]);
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => script.env(name, value),
                None => script.env_remove(name),
            };
        }
        script.current_dir(command.get_current_dir().unwrap()).env("NO_COLOR", "1").env("SHELL", "/bin/sh");
        Self { child: script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap(), screen: String::new() }
    }

    /// Reads on until the screen ends with `prompt`, and says whether it did before the command ended.
    pub fn shows(&mut self, prompt: &str) -> bool {
        let mut bytes = [0; 4096];
        while let Ok(count @ 1..) = self.child.stdout.as_mut().unwrap().read(&mut bytes) {
            self.screen += &String::from_utf8_lossy(&bytes[..count]);
            if self.screen.ends_with(prompt) {
                return true;
            }
        }
        false
    }

    pub fn type_line(&mut self, line: &str) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    /// The exit status, and all that was shown.
    pub fn end(mut self) -> (i32, String) {
        self.shows("\0");
        (self.child.wait().unwrap().code().unwrap(), self.screen)
    }
}

/// Approves in a terminal, and gives what was shown.
#[track_caller]
pub fn approve(tracker: &Tracker, id: &str) -> String {
    let mut terminal = Terminal::run(tracker.command(&["pins", "approve", "--id", id]));
    assert!(terminal.shows("exactly this: "), "{}", terminal.screen);
    terminal.type_line(&format!("approve {id}"));
    let (status, screen) = terminal.end();
    assert_eq!(status, 0, "{screen}");
    screen
}
