//! Settings: a flag wins over an environment variable, which wins over the TOML file.
//!
//! All three have the same names, so each setting is declared once, as a flag of `run`.

use std::{
    collections::HashMap,
    env,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use clap::{
    Arg, ArgAction, ArgMatches, Command, CommandFactory, FromArgMatches, builder::BoolishValueParser, error::ErrorKind,
};
use itertools::Itertools;
use toml::Value;

use crate::{cli::Cli, text};

/// Each of these takes those of the settings that it has a flag for.
const NIGHTLY: [&str; 6] = ["run", "crawl", "packages", "publish", "site", "status"];

/// The whole command line, with its environment variables.
pub fn command() -> Command {
    let command = Cli::command();
    let flags: Vec<_> = settings(&command).map(|(flag, _)| flag.to_owned()).collect();
    change_settings(command, |arg| match arg.get_long().filter(|flag| flags.iter().any(|known| known == flag)) {
        Some(flag) if arg.get_env().is_none() => {
            let name = format!("TOOLTRAIL_{}", flag.to_uppercase().replace('-', "_"));
            let arg = arg.env(name).hide_env(true);
            if is_switch(&arg) { arg.value_parser(BoolishValueParser::new()) } else { arg }
        }
        _ => arg,
    })
}

/// Exits with status 2, as for any wrong usage, if the settings are wrong.
pub fn parse() -> Cli {
    let mut matches = command().get_matches();
    if let Some(path) = matches.get_one::<PathBuf>("config") {
        matches = with_file(path).unwrap_or_else(|error| {
            clap::Error::raw(ErrorKind::InvalidValue, format!("{}: {error:#}\n", path.display())).exit()
        });
    }
    Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}

/// The data folder and the flags of `run`.
fn settings(command: &Command) -> impl Iterator<Item = (&str, &Arg)> {
    let data = command.get_arguments().filter(|arg| arg.get_id() == "data");
    let of_run = command.find_subcommand("run").into_iter().flat_map(Command::get_arguments);
    data.chain(of_run).filter(|arg| !arg.is_hide_set()).filter_map(|arg| Some((arg.get_long()?, arg)))
}

fn change_settings(command: Command, change: impl Fn(Arg) -> Arg) -> Command {
    let command = command.mut_arg("data", &change);
    NIGHTLY.into_iter().fold(command, |command, name| command.mut_subcommand(name, |stage| stage.mut_args(&change)))
}

/// Parses the command line again, with the file's settings as its defaults.
fn with_file(path: &Path) -> Result<ArgMatches> {
    let command = command();
    let defaults = defaults(&command, &text::read(path)?)?;
    let command = change_settings(command, |arg| match arg.get_long().and_then(|flag| defaults.get(flag)) {
        Some(values) => arg.default_values(values.clone()),
        None => arg,
    });
    command.try_get_matches().map_err(|error| {
        anyhow!("{}", error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: "))
    })
}

/// The words that each of the file's settings stands for, by flag.
fn defaults(command: &Command, text: &str) -> Result<HashMap<String, Vec<String>>> {
    // The parser's own message quotes the line, which may hold a secret.
    let table = text.parse::<toml::Table>().map_err(|error| {
        let line = text.bytes().take(error.span().map_or(0, |span| span.start)).filter(|byte| *byte == b'\n').count();
        anyhow!("line {}: {}", line + 1, error.message())
    })?;
    let mut defaults = HashMap::new();
    for (key, value) in &table {
        let Some((flag, arg)) = settings(command).find(|(flag, _)| flag.eq_ignore_ascii_case(&key.replace('_', "-")))
        else {
            let keys = settings(command).map(|(flag, _)| flag).sorted().join(", ");
            bail!("unknown key `{}`; the keys are {keys}", key.escape_debug());
        };
        let words = words(arg, value).with_context(|| format!("`{key}`"))?;
        ensure!(defaults.insert(flag.to_owned(), words).is_none(), "`{flag}` is set twice, in two spellings");
    }
    Ok(defaults)
}

fn words(arg: &Arg, value: &Value) -> Result<Vec<String>> {
    Ok(match value {
        Value::String(text) => match (text.strip_prefix("~/"), env::home_dir()) {
            (Some(below), Some(home)) => vec![home.join(below).display().to_string()],
            _ => vec![text.clone()],
        },
        Value::Array(items) if matches!(arg.get_action(), ArgAction::Append) => {
            items.iter().map(|item| words(arg, item)).flatten_ok().try_collect()?
        }
        Value::Array(_) | Value::Table(_) => bail!("it takes one value"),
        other => vec![other.to_string()],
    })
}

fn is_switch(arg: &Arg) -> bool {
    matches!(arg.get_action(), ArgAction::SetTrue)
}
