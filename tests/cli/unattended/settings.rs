//! The file, the environment and flags.

use assert_cmd::assert::OutputAssertExt;
use serde_json::Value;

use super::World;

fn options(world: &World, flags: &[&str], variables: &[(&str, &str)]) -> String {
    let mut command = world.tracker.command(&[&["crawl", "--json", "--config", "settings.toml"], flags].concat());
    let stdout = command.envs(variables.iter().copied()).assert().success().get_output().stdout.clone();
    serde_json::from_slice::<Value>(&stdout).unwrap()["options"].as_str().unwrap().to_owned()
}

#[test]
fn a_flag_wins_over_a_variable_which_wins_over_the_file() {
    let world = World::new(0);
    let url = world.fleet.url();
    world.tracker.write("settings.toml", format!("registry = '{url}'\nper-host = 3\nallow-private = true"));
    let variables = [("TOOLTRAIL_PER_HOST", "4"), ("TOOLTRAIL_ALLOW_PRIVATE", "no")];
    assert!(options(&world, &[], &[]).ends_with("--per-host 3 --allow-private"));
    assert!(options(&world, &[], &variables).ends_with("--per-host 4"));
    assert!(options(&world, &["--per-host", "5"], &variables).ends_with("--per-host 5"));
}

#[test]
fn a_file_as_people_save_it_gives_the_same_settings() {
    let world = World::new(0);
    let clean = format!("registry = \"{}\"\nper-host = 3\nallow-private = true\n", world.fleet.url());
    for variant in [
        format!("\u{feff}\n\n{clean}").replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        clean.replace("per-host = 3", "Per_Host = '3'").replace("true", "'Yes'").into_bytes(),
    ] {
        world.tracker.write("settings.toml", variant);
        assert!(options(&world, &[], &[]).ends_with("--per-host 3 --allow-private"));
    }
}

#[test]
fn a_wrong_setting_is_named_and_nothing_runs() {
    let world = World::new(0);
    for (text, cause) in [
        ("dedline = '1h'", "unknown key `dedline`; the keys are "),
        ("[crawl]\nlimit = 1", "unknown key `crawl`"),
        ("deadline = 6", "give a unit"),
        ("limit = [1, 2]", "`limit`: it takes one value"),
        ("per-host = 1\nper_host = 2", "set twice"),
        ("skip = ['everything']", "invalid value 'everything' for '--skip"),
        ("\nwebhook = https://chat.invalid/secret", "line 2"),
    ] {
        world.tracker.write("wrong.toml", text);
        let (_, errors) = world.tracker.ends(2, &["run", "--registry", &world.fleet.url(), "--config", "wrong.toml"]);
        assert!(errors.contains("wrong.toml: ") && errors.contains(cause) && !errors.contains("secret"), "{errors}");
    }
    assert!(!world.tracker.path("data").exists());
}

#[test]
fn the_file_names_the_data_folder_for_every_command() {
    let world = World::new(1);
    world.tracker.write("home.toml", format!("data = '~/kept'\nregistry = '{}'", world.fleet.url()));
    for command in ["run", "status", "stats"] {
        world
            .tracker
            .command(&[command])
            .env_remove("TOOLTRAIL_DATA")
            .env("TOOLTRAIL_CONFIG", "home.toml")
            .assert()
            .success();
    }
    assert!(world.tracker.path("home/kept/store.sqlite").exists());
}

#[test]
fn the_example_file_is_valid_with_every_line_switched_on() {
    let world = World::new(0);
    let example = include_str!("../../../deploy/tooltrail.toml");
    let settings = example.lines().map(|line| line.trim_start_matches("# ")).filter(|line| line.contains(" = "));
    world.tracker.write("example.toml", settings.collect::<Vec<_>>().join("\n"));
    let (_, errors) = world.tracker.ends(1, &["status", "--config", "example.toml"]);
    assert_eq!(errors, "");
}
