//! What a hostile package can do, under each back end. Each one's appetite is bounded, should a cap fail.

use std::{
    fs::{self, Permissions},
    net::TcpListener,
    os::unix::fs::PermissionsExt,
    process::Command,
};

use serde_json::Value;
use walkdir::WalkDir;

use super::{Bench, assert_outcomes, index::TOKEN, installing, launches, report};

/// Made by `.ci/install.d/sandbox.sh`, with the image in its own store.
const USER: &str = "tooltrail-test";

fn holds(flags: &[&str], name: &str, user: Option<&str>) {
    let bench = Bench::new();
    let run = |args: &[&str]| {
        let mut command = bench.command(&[flags, args, &["--launch-timeout", "120"]].concat());
        command.env("PLANTED", "planted-variable-secret");
        let report = report(0, user.map(|user| as_user(user, &command, &bench)).unwrap_or(command).output().unwrap());
        assert!(report["sandbox"].as_str().unwrap().starts_with(name), "{report}");
        report
    };
    reaches_nothing(&bench, run);
    is_capped(&bench, run);
    installing::runs_no_code(&bench, run);
    launches::reads_http(&bench, run);
    for file in WalkDir::new(bench.tracker.path("data")).into_iter().flatten().filter(|file| file.file_type().is_file())
    {
        let content = fs::read(file.path()).unwrap();
        assert!(!String::from_utf8_lossy(&content).contains(TOKEN), "{}", file.path().display());
    }
}

fn reaches_nothing(bench: &Bench, run: impl Fn(&[&str]) -> Value) {
    let secret = bench.tracker.write("open/secret", "planted-file-secret");
    fs::set_permissions(bench.tracker.path("open"), Permissions::from_mode(0o777)).unwrap();
    let (outside, listener) = (bench.tracker.path("open/written"), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = listener.local_addr().unwrap().port().to_string();
    bench.index.npm("probe@1.0.0", 1, include_str!("servers/probe.js"));
    let args = ["npm:probe", "--arg", secret.to_str().unwrap(), "--arg", outside.to_str().unwrap(), "--arg", &port];
    assert_outcomes(&run(&args), &["npm:probe ok"]);
    let wanted = [
        "capabilities,none",
        "connect,refused",
        "secrets,none",
        "user,65534",
        "write_outside,refused",
        "write_package,refused",
        "write_root,refused",
        "write_tmp,done",
        "write_too_much,refused",
    ];
    assert_eq!(bench.tools(), wanted.map(|found| format!("npm:probe,{found}")));
    assert!(!outside.exists());
}

fn is_capped(bench: &Bench, run: impl Fn(&[&str]) -> Value) {
    // Each waits, as a cap may be enforced from outside a moment later, and lists a tool only if it got away.
    let got_away = "setTimeout(() => serve({t: 'got away'}), 20000)";
    let flood = "[print('x' * (1 << 20)) for _ in range(100)]; serve({'t': 'got away'})";
    bench.index.wheel("flood@1", 1, flood, "", &[]);
    bench.index.npm("memory@1.0.0", 1, &format!("globalThis.held = Buffer.alloc(400 << 20, 1); {got_away}"));
    let mapping = "import mmap, time; m = mmap.mmap(-1, 400 << 20); [m.write(bytes(1 << 20)) for _ in range(400)]";
    bench.index.wheel("mapping@1", 1, &format!("{mapping}; time.sleep(20); serve({{'t': 'got away'}})"), "", &[]);
    let report = run(&["npm:memory", "pypi:flood", "pypi:mapping", "--memory", "200M"]);
    assert_outcomes(&report, &["npm:memory out_of_memory", "pypi:flood too_much_output", "pypi:mapping out_of_memory"]);

    let fork = "import os, time; [os.posix_spawnp('sleep', ['sleep', '60'], {}) for _ in range(600)]";
    bench.index.wheel("fork@1", 1, &format!("{fork}; time.sleep(20); serve({{'t': 'got away'}})"), "", &[]);
    assert_outcomes(&run(&["pypi:fork"]), &["pypi:fork too_many_processes"]);
}

/// The same command as an ordinary user, who may be unable to reach root's copies of the binary and of uv.
fn as_user(user: &str, command: &Command, bench: &Bench) -> Command {
    let bin = bench.tracker.path("bin");
    if fs::create_dir(&bin).is_ok() {
        let uv = Command::new("uv").args(["run", "--no-project", "printenv", "UV"]).current_dir("/").output().unwrap();
        fs::copy(String::from_utf8(uv.stdout).unwrap().trim(), bin.join("uv")).unwrap();
        fs::copy(command.get_program(), bin.join("tooltrail")).unwrap();
    }
    assert!(Command::new("chown").args(["-R", user]).arg(bench.tracker.path("")).status().unwrap().success());
    let mut other = Command::new("setpriv");
    other.args(["--reuid", user, "--regid", user, "--init-groups"]).arg(bin.join("tooltrail")).args(command.get_args());
    other.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    other
        .env("PATH", format!("{}:/usr/local/bin:/usr/sbin:/usr/bin", bin.display()))
        .env("HOME", format!("/home/{user}"));
    other.current_dir(bench.tracker.path(""));
    other
}

#[test]
#[ignore = "needs bubblewrap, npm and uv"]
fn bubblewrap_holds() {
    holds(&[], "bubblewrap", None);
}

#[test]
#[ignore = "needs bubblewrap, npm, uv, and root to become the user tooltrail-test"]
fn bubblewrap_holds_for_an_ordinary_user() {
    holds(&["--sandbox", "bubblewrap"], "bubblewrap", Some(USER));
}

#[test]
#[ignore = "needs root, podman, runc and the image"]
fn podman_holds() {
    holds(&["--sandbox", "podman", "--oci-runtime", "runc"], "podman/runc", None);
}

#[test]
#[ignore = "needs root, podman, gVisor and the image"]
fn gvisor_is_chosen_and_holds() {
    holds(&["--sandbox", "podman"], "podman/runsc", None);
}

#[test]
#[ignore = "needs podman, the image, and root to become the user tooltrail-test"]
fn podman_holds_for_an_ordinary_user() {
    holds(&["--sandbox", "podman"], "podman", Some(USER));
}
