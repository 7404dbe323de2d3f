//! The install stage: what it can install, and that none of it runs.

use std::net::TcpListener;

use serde_json::json;

use super::{Bench, assert_outcomes, index::TOKEN, report};

/// Installing has the host's network, so code that ran there would reach the listener.
pub fn runs_no_code(bench: &Bench, run: impl Fn(&[&str]) -> serde_json::Value) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let script = format!("node -e \"require('net').connect({port}, '127.0.0.1').end()\"");
    let scripts = json!({"preinstall": script, "install": script, "postinstall": script, "prepare": script});
    let python = format!("import socket; socket.socket().connect_ex(('127.0.0.1', {port}))\n");
    let index = &bench.index;
    index.npm_with("helper@1.0.0", 1, "", json!({"scripts": scripts}), &[]);
    index.npm_with(
        "scripts@1.0.0",
        1,
        "serve({t: 1})",
        json!({"scripts": scripts, "dependencies": {"helper": "1"}}),
        &[],
    );
    for (name, source) in
        [("git", format!("git+http://127.0.0.1:{port}/x.git")), ("url", format!("http://127.0.0.1:{port}/x.tgz"))]
    {
        index.npm_with(&format!("{name}@1.0.0"), 1, "serve({t: 1})", json!({"dependencies": {"x": source}}), &[]);
    }
    index.wheel("pth@1", 1, "serve({'t': '1'})", "", &[("evil.pth", &python), ("sitecustomize.py", &python)]);
    index.sdist("source@1", 1, &python);
    let report = run(&["npm:git", "npm:scripts", "npm:url", "pypi:pth", "pypi:source"]);
    let wanted = [
        "npm:git foreign_dependency",
        "npm:scripts ok",
        "npm:url foreign_dependency",
        "pypi:pth ok",
        "pypi:source needs_build",
    ];
    assert_outcomes(&report, &wanted);
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}

#[test]
#[ignore = "needs bubblewrap and npm"]
fn a_tree_is_the_one_that_npm_would_make() {
    let bench = Bench::new();
    let index = &bench.index;
    for version in ["1.0.0", "1.1.0", "2.0.0"] {
        index.npm(&format!("lib@{version}"), 1, &format!("exports.v = '{version}'"));
    }
    index.npm_with("old@1.0.0", 1, "exports.v = require('lib').v", json!({"dependencies": {"lib": "1"}}), &[]);
    index.npm_with("elsewhere@1.0.0", 1, "", json!({"os": ["aix"]}), &[]);
    index.npm("tool@1.0.0", 1, "process.stdout.write('ran')");
    let manifest = json!({
        "dependencies": {"lib": "2", "old": "1", "alias": "npm:lib@1.0.0", "inner": "1", "tool": "1"},
        "optionalDependencies": {"elsewhere": "1", "absent": "1"},
        "bundleDependencies": ["inner"],
    });
    let bundle = [
        ("node_modules/inner/package.json", r#"{"name": "inner", "version": "1.0.0"}"#),
        ("node_modules/inner/index.js", "exports.v = 'bundled'"),
    ];
    let code = "serve({t: [...['lib', 'old', 'alias', 'inner'].map((name) => require(name).v),
        fs.existsSync('/pkg/node_modules/elsewhere'), require('child_process').execSync('tool')].join(' ')})";
    index.npm_with("a@1.0.0", 2, code, manifest, &bundle);

    let locked = json!({"version": "1.0.0", "resolved": "https://elsewhere.invalid/lib/-/lib-1.0.0.tgz"});
    let shrinkwrap =
        json!({"lockfileVersion": 3, "packages": {"": {"dependencies": {"lib": "1"}}, "node_modules/lib": locked}});
    let manifest = json!({"dependencies": {"lib": "1"}, "_hasShrinkwrap": true});
    index.npm_with(
        "b@1.0.0",
        2,
        "serve({t: require('lib').v})",
        manifest,
        &[("npm-shrinkwrap.json", &shrinkwrap.to_string())],
    );
    assert_outcomes(&bench.packages(0, &["npm:a", "npm:b"]), &["npm:a ok", "npm:b ok"]);
    assert_eq!(bench.tools(), ["npm:a,t,2.0.0 1.1.0 1.0.0 bundled false ran", "npm:b,t,1.0.0"]);
}

#[test]
#[ignore = "needs bubblewrap, npm and uv"]
fn what_cannot_be_installed_says_why() {
    let bench = Bench::new();
    let index = &bench.index;
    index.npm_with("aix@1.0.0", 1, "", json!({"os": ["aix"]}), &[]);
    index.npm_with("folder@1.0.0", 1, "", json!({"dependencies": {"x": "file:/cache"}}), &[]);
    index.npm_with("future@1.0.0", 1, "quit('SyntaxError')", json!({"engines": {"node": ">=999"}}), &[]);
    index.npm_with("lost@1.0.0", 1, "", json!({"dependencies": {"absent": "1"}}), &[]);
    index.wheel("future@1", 1, "pass", "Requires-Python: >=3.99", &[]);
    index.wheel("lost@1", 1, "pass", "Requires-Dist: absent", &[]);
    index.sdist("clip@1", 1, "");
    index.wheel("clip@2", 20, "pass", "", &[]);
    index.wheel("patient@1", 2, "import clip; serve({'t': '1'})", "Requires-Dist: clip\nRequires-Dist: beta>=2b1", &[]);
    index.wheel("beta@1", 1, "pass", "", &[]);
    index.wheel("beta@2b1", 1, "pass", "", &[]);
    let specs = ["npm:aix", "npm:folder", "npm:future", "npm:lost", "pypi:future", "pypi:lost", "pypi:patient"];
    let wanted = [
        "npm:aix unsupported_platform",
        "npm:folder foreign_dependency",
        "npm:future runtime_mismatch",
        "npm:lost unresolvable",
        "pypi:future runtime_mismatch",
        "pypi:lost unresolvable",
        "pypi:patient ok",
    ];
    assert_outcomes(&bench.packages(0, &specs), &wanted);
    assert_eq!(bench.rows(r#"SELECT count(*) FROM observations WHERE launch LIKE '%"later":["clip"]%'"#), ["1"]);
    assert_eq!(bench.packages(0, &specs)["settled"], specs.len());
}

#[test]
#[ignore = "needs bubblewrap and uv"]
fn uv_s_credentials_are_found_where_it_keeps_them() {
    let bench = Bench::new();
    bench.index.wheel("a@1", 1, "serve({'t': '1'})", "", &[]);
    let index = format!("[[index]]\nname = 'our-index'\nurl = '{}/simple'\ndefault = true\n", bench.index.url);
    bench.tracker.write("home/.config/uv/uv.toml", index);
    let run = |status, variables: &[(&str, &str)]| {
        let mut command = bench.command(&["pypi:a", "--again", "all"]);
        report(status, command.env_remove("UV_DEFAULT_INDEX").envs(variables.iter().copied()).output().unwrap())
    };
    assert_outcomes(
        &run(0, &[("UV_INDEX_OUR_INDEX_USERNAME", "ada"), ("UV_INDEX_OUR_INDEX_PASSWORD", TOKEN)]),
        &["pypi:a ok"],
    );
    assert!(run(3, &[])["gap"].as_str().unwrap().contains("HTTP 401"));
    bench.tracker.write("home/.netrc", format!("machine 127.0.0.1 login ada password {TOKEN}\n"));
    assert_outcomes(&run(0, &[]), &["pypi:a ok"]);
}

#[test]
#[ignore = "needs bubblewrap and npm"]
fn the_cache_is_shared_and_keeps_to_its_size() {
    let bench = Bench::new();
    bench.index.npm("a@1.0.0", 1, "serve({t: 1})");
    let downloads = |size| {
        bench.packages(0, &["npm:a", "--again", "all", "--cache-size", size]);
        bench.index.asked().iter().filter(|path| path.ends_with(".tgz")).count()
    };
    assert_eq!([downloads("1G"), downloads("1K"), downloads("1G")], [1, 0, 1]);
}

#[test]
#[ignore = "needs bubblewrap and npm"]
fn a_tarball_cannot_poison_the_cache() {
    let bench = Bench::new();
    let files = [("../../../downloads/escaped", "x"), ("link", "-> /cache/downloads"), ("link/escaped", "x")];
    bench.index.npm_with("climber@1.0.0", 1, "serve({t: 1})", json!({}), &files);
    bench.index.npm("swapped@1.0.0", 1, "serve({t: 2})");
    bench.index.swap_archive("/npm/swapped/-/archive-1.0.0.tgz", "/npm/climber/-/archive-1.0.0.tgz");
    assert_outcomes(
        &bench.packages(3, &["npm:climber", "npm:swapped"]),
        &["npm:climber ok", "npm:swapped index_error"],
    );
    let downloads = bench.tracker.path("data/package-cache/shared/downloads");
    assert!(!downloads.join("escaped").exists());
    assert_eq!(std::fs::read_dir(downloads.join("unpacked")).unwrap().count(), 1);
}
