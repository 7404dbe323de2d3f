//! Commands whose code is already on this machine, as a client's configuration gives them.

use std::{fs, path::Path, process::Command};

use serde_json::{Value, json};
use tempfile::TempDir;
use tooltrail_sandbox::{Configured, Failure, Readiness, Reason, Sandbox, Settings};

/// Its instructions say what it can see.
const SERVER: &str = r#"
import json, os, sys
import helper
seen = {
    "helper": helper.NAME,
    "folder": os.listdir(sys.argv[1]),
    "neighbour": os.path.exists(sys.argv[1] + "/../secret"),
    "variables": [os.environ[name] for name in ["MODE", "API_TOKEN", "DATABASE_URL"]],
}
for request in map(json.loads, sys.stdin):
    if "id" in request:
        result = {"protocolVersion": "2025-06-18", "instructions": json.dumps(seen), "tools": [{"name": "t"}]}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"#;

async fn read(sandbox: &Sandbox, root: &Path, words: &[&str]) -> Result<Value, Failure> {
    let variables = [("MODE", "full"), ("API_TOKEN", "real"), ("DATABASE_URL", "postgres://ada:real@db/x")];
    let configured = Configured {
        command: words[0].to_owned(),
        args: words[1..]
            .iter()
            .map(|&word| word.into())
            .chain([root.join("documents").display().to_string()])
            .collect(),
        variables: variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect(),
        directory: root.to_owned(),
    };
    let listed = sandbox.read_configured(&configured).await.result?;
    Ok(serde_json::from_str(listed.toolset.instructions().unwrap()).unwrap())
}

#[tokio::test]
#[ignore = "needs bubblewrap and Python"]
async fn a_local_server_sees_its_project_and_no_more() {
    let root = TempDir::new().unwrap();
    let files = [
        ("project/pyproject.toml", ""),
        ("project/src/server.py", SERVER),
        ("project/src/helper.py", "NAME = 'found'"),
        ("documents/diary", ""),
        ("secret", ""),
    ];
    for (name, text) in files.map(|(name, text)| (root.path().join(name), text)) {
        fs::create_dir_all(name.parent().unwrap()).unwrap();
        fs::write(name, text).unwrap();
    }
    let venv =
        Command::new("python3").args(["-m", "venv", "--without-pip", "project/.venv"]).current_dir(&root).status();
    assert!(venv.unwrap().success());

    let sandbox = Sandbox::open(Settings::new(root.path().join("cache"))).await.unwrap();
    let variables = ["full", "placeholder00000000000000000000000000000", "postgres://db/x"];
    let wanted = json!({"helper": "found", "folder": [], "neighbour": false, "variables": variables});
    for words in [
        &["python3", "project/src/server.py"][..],
        &["project/.venv/bin/python", "project/src/server.py"],
        &["uv", "--directory", "project", "run", "src/server.py"],
    ] {
        assert_eq!(read(&sandbox, root.path(), words).await, Ok(wanted.clone()), "{words:?}");
    }
    for words in [&["docker", "run", "x"][..], &["no-such-program"], &["uv", "run", "--with", "x", "server.py"]] {
        assert_eq!(read(&sandbox, root.path(), words).await.unwrap_err().reason, Reason::NoEntryPoint, "{words:?}");
    }
    sandbox.close().await;
}

#[tokio::test]
#[ignore = "needs bubblewrap, podman, npm and uv"]
async fn readiness_says_what_is_missing_and_how_to_get_it() {
    let readiness = Readiness::check(&Settings { image: "localhost/absent".into(), ..Settings::new("unused") }).await;
    assert!(readiness.is_ready() && readiness.sandbox.as_deref() == Some("bubblewrap"), "{readiness:?}");
    let podman = readiness.needs.iter().find(|need| need.name == "podman").unwrap();
    assert!(!podman.is_met && podman.detail.contains("podman build --tag localhost/absent"), "{podman:?}");
}
