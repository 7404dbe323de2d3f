//! Finding and understanding each client's configuration.

use itertools::Itertools;
use serde_json::{Value, json};

use super::machine::{Machine, states};

/// Each file, its key for servers, and the clients and scope that it should be given.
const FILES: &str = "
system/etc/claude-code/managed-mcp.json | mcpServers | claude-code system
system/Library/Application Support/ClaudeCode/managed-mcp.json | mcpServers | claude-code system
system/etc/codex/config.toml | mcp_servers | codex system
system/ProgramData/gemini-cli/system-defaults.json | mcpServers | gemini system
home/.claude.json | mcpServers | claude-code user
home/.config/Claude/claude_desktop_config.json | mcpServers | claude-desktop user
home/Library/Application Support/Claude/claude_desktop_config.json | mcpServers | claude-desktop user
home/.cursor/mcp.json | mcpServers | cursor user
home/AppData/Roaming/Code/User/mcp.json | servers | vscode user
home/.config/Code - Insiders/User/profiles/-5a/mcp.json | servers | vscode user
home/.copilot/mcp-config.json | mcpServers | vscode user
home/.codeium/windsurf/mcp_config.json | mcpServers | windsurf user
home/.config/devin/mcp_config.json | mcpServers | windsurf user
home/.codex/config.toml | mcp_servers | codex user
home/.codex/work.config.toml | mcp_servers | codex user
home/.gemini/settings.json | mcpServers | gemini user
home/.config/zed/settings.json | context_servers | zed user
.mcp.json | mcpServers | claude-code,vscode,windsurf project
.cursor/mcp.json | mcpServers | cursor project
.vscode/mcp.json | servers | vscode project
.codex/config.toml | mcp_servers | codex project
.gemini/settings.json | mcpServers | gemini project
.zed/settings.json | context_servers | zed project
home/.claude/plugins/cache/market/one/1.0/.mcp.json | | claude-code plugin
home/.claude/plugins/cache/market/two/1.0/.claude-plugin/plugin.json | mcpServers | claude-code plugin
home/.cursor/plugins/local/one/mcp.json | mcpServers | cursor plugin
home/.vscode/extensions/one-1.0/mcp.json | servers | vscode plugin
home/.windsurf/extensions/one-1.0/mcp.json | mcpServers | windsurf plugin
home/.codex/plugins/cache/one/.mcp.json | mcpServers | codex plugin
home/.gemini/extensions/one/gemini-extension.json | mcpServers | gemini plugin";

fn servers(report: &Value) -> &[Value] {
    report["servers"].as_array().unwrap()
}

#[test]
fn every_client_and_scope_is_found() {
    let machine = Machine::new();
    let served = machine.remote("Finds.");
    let rows = FILES.lines().skip(1).map(|row| row.split('|').map(str::trim).collect_array().unwrap()).collect_vec();
    for [file, key, _] in &rows {
        let table = json!({"one": {"url": served.url}});
        let config = if key.is_empty() { table } else { json!({*key: table}) };
        machine
            .write(file, if file.ends_with("toml") { toml::to_string(&config).unwrap() } else { config.to_string() });
    }
    for not_installed in
        ["home/.claude/plugins/marketplaces/a/.mcp.json", "home/.vscode/extensions/a/node_modules/b/mcp.json"]
    {
        machine.write(not_installed, "{");
    }
    let report = machine.report(0, &[]);
    let found = servers(&report).iter().map(|server| {
        let file = server["file"].as_str().unwrap().strip_prefix(machine.path("").to_str().unwrap()).unwrap();
        let clients = server["clients"].as_array().unwrap().iter().map(|client| client.as_str().unwrap()).join(",");
        format!("{file} {clients} {}", server["scope"].as_str().unwrap())
    });
    let expected = rows.iter().map(|[file, _, whose]| format!("{file} {whose}"));
    assert_eq!(found.sorted().collect_vec(), expected.sorted().collect_vec());
    assert_eq!(served.host.take_names().iter().filter(|name| *name == "tools/list").count(), 1);
    assert_eq!(servers(&machine.report(0, &["--client", "zed,codex", "--scope", "user"])).len(), 3);
}

#[test]
fn remembered_projects_and_a_plugins_other_files_are_found() {
    let machine = Machine::new();
    let entry = json!({"url": machine.remote("Finds.").url.replace("http", "ftp")});
    let project = |name: &str| {
        machine.write(&format!("home/{name}/.git/HEAD"), "");
        machine.write(&format!("home/{name}/.mcp.json"), json!({"mcpServers": {name: entry}}).to_string());
        machine.path(format!("home/{name}/sub")).to_str().unwrap().to_owned()
    };
    machine
        .write("home/.claude.json", json!({"projects": {project("a"): {"mcpServers": {"local": entry}}}}).to_string());
    machine.write("home/.codex/config.toml", format!("[projects.\"{}\"]\ntrust_level = 'trusted'", project("b")));
    let folder = format!("file://{}", project("c c").replace(' ', "%20"));
    machine.write("home/.config/Cursor/User/workspaceStorage/1f/workspace.json", json!({"folder": folder}).to_string());
    machine.write("home/.claude/plugins/cache/m/p/1/.claude-plugin/plugin.json", r#"{"mcpServers": ["./more.json"]}"#);
    machine.write("home/.claude/plugins/cache/m/p/1/more.json", json!({"mcpServers": {"more": entry}}).to_string());
    let bundle = json!({"name": "bundle", "server": {"mcp_config": entry}});
    machine.write("home/.config/Claude/Claude Extensions/x/manifest.json", bundle.to_string());

    let names =
        |args| servers(&machine.report(3, args)).iter().map(|server| server["name"].as_str().unwrap()).join(",");
    assert_eq!(names(&[]), "local,a,b,c c,more,bundle");
    assert_eq!(names(&["--project", "home/b"]), "b,more,bundle");
}

#[test]
fn each_dialect_sends_the_same_credential() {
    let machine = Machine::new();
    let served = machine.remote("Finds.");
    let url = |name: &str| format!("{}?{name}", served.url);
    let with =
        |key: &str, name: &str, header: &str| json!({name: {key: url(name), "headers": {"Authorization": header}}});
    machine.write("home/key.txt", "from-a-file\n");
    machine.write(
        "home/.claude.json",
        json!({"mcpServers": with("url", "claude", "${UNSET:-Bearer} ${KEY}")}).to_string(),
    );
    machine
        .write("home/.cursor/mcp.json", json!({"mcpServers": with("url", "cursor", "Bearer ${env:KEY}")}).to_string());
    machine.write(
        "home/.gemini/settings.json",
        json!({"mcpServers": with("httpUrl", "gemini", "Bearer $KEY")}).to_string(),
    );
    let windsurf = with("serverUrl", "windsurf", "Bearer ${file:~/key.txt}");
    machine.write("home/.codeium/windsurf/mcp_config.json", json!({"mcpServers": windsurf}).to_string());
    machine.write(
        "home/.codex/config.toml",
        format!("[mcp_servers.codex]\nurl = '{}'\nbearer_token_env_var = 'KEY'", url("codex")),
    );
    let wrap = json!(["wrap", "--id=w", "--header", "Authorization: Bearer ${KEY}", "--", url("wrapped")]);
    let zed = json!({"context_servers": {"wrapped": {"command": {"path": "/opt/tooltrail", "args": wrap}}}});
    machine.write("home/.config/zed/settings.json", format!("// Zed\n{}", zed.to_string().replace("]}", "],}")));

    assert!(machine.scan_command(&[]).env("KEY", "from-a-file").output().unwrap().status.success());
    let calls = served.host.calls();
    assert_eq!(calls.iter().map(|call| call.uri.query()).unique().count(), 6);
    assert!(calls.iter().all(|call| call.header("authorization") == Some("Bearer from-a-file")));
}

#[test]
fn a_server_is_off_only_where_its_client_honours_that() {
    let machine = Machine::new();
    let served = machine.remote("Finds.");
    let (on, project) =
        (json!({"url": served.url}), machine.path("").to_str().unwrap().trim_end_matches('/').to_owned());
    let off = json!({"url": served.url, "disabled": true, "enabled": false});
    machine.configure(json!({"claimed": off, "refused": on}));
    machine.write(
        "home/.claude.json",
        json!({"projects": {project: {"disabledMcpjsonServers": ["refused"]}}}).to_string(),
    );
    machine.write("home/.codeium/windsurf/mcp_config.json", json!({"mcpServers": {"windsurf": off}}).to_string());
    machine.write("home/.codex/config.toml", "[mcp_servers.codex]\nenabled = false");
    let gemini = json!({"mcpServers": {"excluded": on, "toggled": on}, "mcp": {"excluded": ["excluded"]}});
    machine.write("home/.gemini/settings.json", gemini.to_string());
    machine.write("home/.gemini/mcp-server-enablement.json", r#"{"toggled": {"enabled": false}}"#);
    let expected = ["windsurf off", "codex off", "excluded off", "toggled off", "claimed read", "refused read"];
    assert_eq!(states(&machine.report(0, &[])), expected);
    assert_eq!(states(&machine.report(0, &["--client", "claude-code"])), ["claimed read", "refused off"]);
    assert_eq!(states(&machine.report(0, &["--client", "windsurf", "--include-disabled"]))[0], "windsurf read");
}

#[test]
fn what_cannot_be_understood_is_a_gap_that_names_its_cause() {
    let machine = Machine::new();
    machine.configure(json!({
        "args": {"command": "sh", "args": "-c true"},
        "asks": {"command": "sh", "args": ["${input:folder}"]},
        "both": {"command": "sh", "url": "x"},
        "extension": {"settings": {}},
        "unset": {"url": "${NO_SUCH_VARIABLE}/mcp"},
    }));
    machine.write("home/.cursor/mcp.json", "{\n\"mcpServers\": {\"a\": {\"env\": {\"KEY\": hunter2}}}}");
    machine.write("home/.codex/config.toml", "\n\nkey = hunter2");
    machine.write("home/.gemini/settings.json", "[".repeat(100_000));
    machine.write("home/.claude.json/inside", "");
    machine.write("home/.copilot/mcp-config.json", "");
    let report = machine.report(3, &[]);
    let expected =
        ["args invalid_entry", "asks needs_value", "both invalid_entry", "extension no_launch", "unset needs_value"];
    assert_eq!(states(&report), expected);
    assert_eq!(report["unreadable"].as_array().unwrap().len(), 4);
    let text = machine.scan(3, &[]);
    for cause in [
        "mcp.json: not JSON at line 2",
        "config.toml: not TOML at line 3",
        "`args` is not a list",
        "${NO_SUCH_VARIABLE}",
    ] {
        assert!(text.contains(cause), "{cause}\n{text}");
    }
    assert!(!text.contains("hunter2"), "{text}");
    assert!(machine.scan(3, &["absent.json"]).contains("UNREADABLE"));
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let machine = Machine::new();
    let served = machine.remote("Finds.");
    let clean = serde_json::to_string_pretty(&json!({"mcpServers": {"notés": {"url": served.url}}})).unwrap();
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect_vec();
    let texts = [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.replace("url", "URL"),
        format!("{clean} // end"),
    ];
    machine.write("servers.json", &clean);
    let expected = machine.report(0, &["servers.json"]);
    assert_eq!(expected["servers"][0]["line"], 3);
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        machine.write("servers.json", bytes);
        assert_eq!(machine.report(0, &["servers.json"]), expected);
    }
}
