//! Nothing is left behind, however a run ends.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
    thread::sleep,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process};

use super::{Bench, assert_outcomes, report};

/// Leaves a child in a session of its own, and never ends.
const STUBBORN: &str = "const mark = process.argv[2];
    require('child_process').spawn('sh', ['-c', 'sleep 200; :', mark + '-child'], {detached: true, stdio: 'ignore'});
    process.on('SIGTERM', () => {}); setTimeout(() => {}, 200000);";

fn processes_with(text: &str) -> Vec<String> {
    let commands =
        fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| fs::read(entry.path().join("cmdline")).ok());
    commands
        .map(|command| String::from_utf8_lossy(&command).into_owned())
        .filter(|command| command.contains(text))
        .collect()
}

fn names_in(folder: &Path) -> Vec<String> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

fn podman(args: &[&str]) -> String {
    let output = Command::new("podman").args(args).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn wait_until(is_so: impl Fn() -> Result<(), String>) {
    let start = Instant::now();
    while let Err(state) = is_so() {
        assert!(start.elapsed() < Duration::from_secs(120), "{state}");
        sleep(Duration::from_millis(100));
    }
}

fn leaves_nothing(flags: &[&str]) {
    let bench = Bench::new();
    let (temporary, trees) = (bench.tracker.path("tmp"), bench.tracker.path("data/package-cache/shared/trees"));
    fs::create_dir(&temporary).unwrap();
    // Every process of the run has the scratch folder among its arguments.
    let mark = bench.tracker.path("").display().to_string();
    bench.index.npm("mute@1.0.0", 1, STUBBORN);
    bench.index.npm("polite@1.0.0", 1, &format!("{STUBBORN} serve({{t: 1}})"));
    let command = |args: &[&str]| {
        let mut command = bench.command(&[flags, args, &["--arg", &mark, "--again", "all"]].concat());
        command.env("TMPDIR", &temporary);
        command
    };
    let is_clean = || {
        let left = [processes_with(&mark), names_in(&temporary), names_in(&trees)].concat();
        if left.is_empty() { Ok(()) } else { Err(format!("left behind: {left:?}")) }
    };

    assert_outcomes(&report(0, command(&["npm:polite"]).output().unwrap()), &["npm:polite ok"]);
    wait_until(is_clean);
    assert_outcomes(
        &report(0, command(&["npm:mute", "--launch-timeout", "1"]).output().unwrap()),
        &["npm:mute timeout"],
    );
    wait_until(is_clean);
    for (signal, status) in [(Signal::INT, Some(3)), (Signal::KILL, None)] {
        let mut run = command(&["npm:mute", "--launch-timeout", "200"]).stdout(Stdio::null()).spawn().unwrap();
        // The host cannot see the processes that gVisor runs.
        let has_started = || match flags.contains(&"runsc") {
            true => podman(&["ps", "--no-trunc", "--format", "{{.Command}}"]).contains(&mark),
            false => !processes_with(&format!("{mark}-child")).is_empty(),
        };
        wait_until(|| has_started().then_some(()).ok_or("it never started".into()));
        let session = names_in(&trees).remove(0);
        kill_process(Pid::from_child(&run), signal).unwrap();
        assert_eq!(run.wait().unwrap().code(), status);
        wait_until(is_clean);
        if flags.contains(&"podman") {
            assert!(!podman(&["ps", "--all", "--format", "{{.Names}}"]).contains(&session));
        }
    }
    assert_eq!(bench.rows("SELECT outcome FROM observations ORDER BY 1"), ["ok", "timeout"]);
}

#[test]
#[ignore = "needs bubblewrap and npm"]
fn bubblewrap_leaves_nothing() {
    leaves_nothing(&["--sandbox", "bubblewrap"]);
}

#[test]
#[ignore = "needs root, podman, runc and the image"]
fn podman_leaves_nothing() {
    leaves_nothing(&["--sandbox", "podman", "--oci-runtime", "runc"]);
}

#[test]
#[ignore = "needs root, podman, runsc and the image"]
fn gvisor_leaves_nothing() {
    leaves_nothing(&["--sandbox", "podman", "--oci-runtime", "runsc"]);
}
