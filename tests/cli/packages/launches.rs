//! Finding out how to start a package, and what is said when nothing works.

use serde_json::json;

use super::{Bench, assert_outcomes};

#[test]
#[ignore = "needs bubblewrap, npm and uv"]
fn a_launch_is_worked_out_from_the_entry_and_the_package() {
    let bench = Bench::new();
    let index = &bench.index;
    let args = "process.argv.slice(2).join(' ')";
    let key = json!({"environmentVariables": [{"name": "KEY", "isRequired": true}]});
    let declared = json!({
        "packageArguments": [{"type": "named", "name": "--mode", "value": "full"}],
        "environmentVariables": [{"name": "SITE-URL", "isRequired": true}],
    });
    let packages = [
        ("asks", "process.env.ACME_TOKEN ? serve({t: 'asked'}) : quit('ACME_TOKEN is not set')".to_owned(), json!({})),
        ("declared", format!("serve({{t: process.env['SITE-URL'] + ' ' + {args}}})"), declared),
        ("keyless", "process.env.KEY ? quit('bad key') : serve({t: 'no key'})".into(), key),
        (
            "shy",
            "serve(process.env.API_KEY ? {t: 'keyed'} : {})".into(),
            json!({"environmentVariables": [{"name": "API_KEY"}]}),
        ),
        (
            "subcommand",
            format!("{args} ? serve({{t: {args}}}) : quit('Commands:\\n  login  Sign in\\n  mcp    Serve')"),
            json!({}),
        ),
        ("writer", "fs.mkdirSync(__dirname + '/logs'); serve({t: 'wrote'})".into(), json!({})),
    ];
    for (name, code, mut entry) in packages {
        index.npm(&format!("{name}@1.0.0"), 1, &code);
        (entry["registryType"], entry["identifier"]) = ("npm".into(), name.into());
        index.register(entry);
    }
    let bins = json!({"bin": {"two": "cli.js", "two-mcp": "index.js"}});
    index.npm_with("two@1.0.0", 1, "serve({t: 'server'})", bins, &[("cli.js", "console.log('a tool')")]);
    index.register(json!({"registryType": "npm", "identifier": "two"}));
    let module = [("inner/__main__.py", "from module import serve\nserve({'t': 'module'})")];
    index.wheel("module@1", 1, "sys.exit('a tool')", "", &module);
    index.register(json!({"registryType": "pypi", "identifier": "module"}));

    bench.packages(0, &[]);
    let wanted = [
        "npm:asks,t,asked",
        "npm:declared,t,https://placeholder.invalid --mode full",
        "npm:keyless,t,no key",
        "npm:shy,t,keyed",
        "npm:subcommand,t,mcp",
        "npm:two,t,server",
        "npm:writer,t,wrote",
        "pypi:module,t,module",
    ];
    assert_eq!(bench.tools(), wanted);
    let recorded =
        r#"SELECT count(*) FROM observations WHERE launch = '{"command":"subcommand","args":["mcp"],"env":{}}'"#;
    assert_eq!(bench.tracker.rows(recorded), ["1"]);
}

pub fn reads_http(bench: &Bench, run: impl Fn(&[&str]) -> serde_json::Value) {
    bench.index.npm(
        "web@1.0.0",
        1,
        "console.log('at http://localhost:1/v1/rpc'); serveHttp('/v1/rpc', {t: 'x'.repeat(1e6)})",
    );
    bench.index.wheel("events@1", 1, "serve_sse({'t': 'x' * 1000000})", "", &[]);
    assert_outcomes(&run(&["npm:web", "pypi:events"]), &["npm:web ok", "pypi:events ok"]);
}

#[test]
#[ignore = "needs bubblewrap and npm"]
fn a_server_with_a_port_as_well_is_read_over_stdio() {
    let bench = Bench::new();
    bench.index.npm("both@1.0.0", 1, "serveHttp('/status', {}); setTimeout(() => serve({t: 1}), 1500)");
    bench.index.npm("web@1.0.0", 1, "serveHttp('/mcp', {t: 1})");
    bench.packages(0, &["npm:both", "npm:web"]);
    assert_eq!(
        bench.rows("SELECT transport FROM observations JOIN targets USING (target_id) ORDER BY address"),
        ["stdio", "streamable-http"]
    );
}

#[test]
#[ignore = "needs bubblewrap and npm"]
fn a_failure_has_a_stage_a_reason_and_the_end_of_stderr() {
    let bench = Bench::new();
    let index = &bench.index;
    index.npm("crash@1.0.0", 1, "fs.writeSync(2, 'noise\\n'.repeat(5000)); throw new Error('the cause')");
    index.npm("keyed@1.0.0", 1, "quit('a valid API key is required')");
    index.npm_with("library@1.0.0", 1, "", json!({"bin": {}}), &[]);
    index.npm("online@1.0.0", 1, "process.env.A_KEY ? fetch('http://localhost:81') : quit('A_KEY is required')");
    let report = bench.packages(0, &["npm:crash", "npm:keyed", "npm:library", "npm:online"]);
    assert_outcomes(
        &report,
        &[
            "npm:crash exited",
            "npm:keyed needs_configuration",
            "npm:library no_entry_point",
            "npm:online needs_network",
        ],
    );
    let [crash, library] = [0, 2].map(|place| &report["versions"][place]);
    let detail = crash["detail"].as_str().unwrap();
    assert!(detail.len() <= 1000 && detail.contains("Error: the cause") && detail.ends_with("status 1"), "{detail}");
    assert_eq!((&crash["stage"], &library["stage"]), (&json!("run"), &json!("launch")));
}
