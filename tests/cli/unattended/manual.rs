//! The help and the manual stay in step with the commands.

use std::{fs, path::Path};

use regex::Regex;
use walkdir::WalkDir;

use crate::support::Tracker;

fn captures(pattern: &str, text: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

fn commands(tracker: &Tracker) -> Vec<String> {
    let names = captures(r"(?m)^  ([a-z]+)  +[A-Z]", &tracker.ok(&["--help"]));
    assert!(names.len() > 20, "{names:?}");
    names.into_iter().filter(|name| name != "help").collect()
}

/// Each page's path and text.
fn pages() -> Vec<(std::path::PathBuf, String)> {
    let top = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = WalkDir::new(top.join("docs")).into_iter().map(|entry| entry.unwrap().into_path());
    let paths = docs.chain([top.join("README.md")]).filter(|path| path.extension().is_some_and(|end| end == "md"));
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn every_command_has_examples_completions_and_a_place_in_the_manual() {
    let (tracker, manual) = (Tracker::new(), pages().into_iter().map(|(_, text)| text).collect::<String>());
    let scripts = ["bash", "zsh", "fish"].map(|shell| tracker.ok(&["completions", shell]));
    for command in commands(&tracker) {
        assert!(tracker.ok(&[&command, "--help"]).contains("Examples:"), "{command} has no examples");
        assert!(manual.contains(&format!("tooltrail {command}")), "the manual never shows {command}");
        assert!(scripts.iter().all(|script| script.contains(&command)), "{command} is not completed");
    }
}

#[test]
fn every_flag_that_the_manual_shows_exists() {
    let (tracker, mut seen) = (Tracker::new(), 0);
    for command in commands(&tracker) {
        let help = tracker.ok(&[&command, "--help"]);
        let subcommands = captures(r"(?m)^  ([a-z]+)  +[A-Z]", &help).into_iter().filter(|name| name != "help");
        let help: String =
            subcommands.map(|name| tracker.ok(&[&command, &name, "--help"])).chain([help.clone()]).collect();
        for (path, text) in pages() {
            for line in captures(&format!(r"tooltrail {command}( [^\n`|#;&]*)"), &text) {
                for flag in captures(r" (--[a-z-]+)", line.split(" -- ").next().unwrap()) {
                    assert!(help.contains(&flag), "{}: `{command}` has no {flag}", path.display());
                    seen += 1;
                }
            }
        }
    }
    assert!(seen > 50);
}

#[test]
fn every_link_within_the_manual_leads_somewhere() {
    for (path, text) in pages() {
        for link in captures(r"\]\(([\w./-]+)[#)]", &text) {
            assert!(path.with_file_name(&link).exists(), "{}: {link}", path.display());
        }
    }
}
