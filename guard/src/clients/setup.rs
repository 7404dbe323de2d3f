//! From one server's entry, in any client's dialect, to its launch.

use std::{collections::BTreeMap, path::Path};

use itertools::Itertools;
use serde_json::Value;

use super::{
    Setup, Unusable,
    document::{member, members},
    variables::{Variables, dotenv, expand},
};
use crate::{Launch, Program, Remote, pins::PinId};

const URL_KEYS: [&str; 3] = ["httpUrl", "serverUrl", "url"];

pub(super) fn looks_like_one(entry: &Value) -> bool {
    URL_KEYS.iter().chain(&["command"]).any(|key| member(entry, key).is_some())
}

/// The launch as it is written, with its variables' names.
pub(super) fn written(entry: &Value) -> Result<Launch, Unusable> {
    if !entry.is_object() {
        return Err(Unusable::Invalid("it is not an object".to_owned()));
    }
    let url = URL_KEYS.iter().map(|key| text(entry, key)).flatten_ok().next().transpose()?;
    let command = member(entry, "command").filter(|command| *command != "");
    let is_stdio = text(entry, "type")?.map(|kind| kind.eq_ignore_ascii_case("stdio"));
    match (command, url, is_stdio) {
        (Some(_), Some(_), None) => Err(Unusable::Invalid("it has both a command and a URL, and no `type`".to_owned())),
        (Some(command), None, _) | (Some(command), _, Some(true)) => {
            // Zed used to keep all of it inside `command`.
            let (entry, key) = if command.is_object() { (command, "path") } else { (entry, "command") };
            let args = match member(entry, "args") {
                None => Vec::new(),
                Some(Value::Array(args)) => args.iter().map(|arg| scalar(arg, "args")).try_collect()?,
                Some(_) => return Err(Unusable::Invalid("`args` is not a list".to_owned())),
            };
            let command = text(entry, key)?.ok_or(Unusable::NoLaunch)?;
            Ok(Launch::Program(Program { command, args, env: texts(entry, "env")?, cwd: text(entry, "cwd")? }))
        }
        (_, Some(url), _) => {
            let headers = texts(entry, "headers")?.into_iter().chain(texts(entry, "http_headers")?);
            let named = named_headers(entry)?
                .into_iter()
                .map(|(header, prefix, name)| (header, format!("{prefix}${{{name}}}")));
            Ok(Launch::Remote(Remote { url, headers: headers.chain(named).collect() }))
        }
        (None, None, _) => Err(Unusable::NoLaunch),
    }
}

/// Codex names variables in keys of their own. Gives each header, its value's start, and the variable.
fn named_headers(entry: &Value) -> Result<Vec<(String, &'static str, String)>, Unusable> {
    let bearer = text(entry, "bearer_token_env_var")?.map(|name| ("Authorization".to_owned(), "Bearer ", name));
    Ok(texts(entry, "env_http_headers")?.into_iter().map(|(header, name)| (header, "", name)).chain(bearer).collect())
}

/// The file that more variables come from.
pub(super) fn env_file(entry: &Value) -> Option<String> {
    text(entry, "envFile").ok().flatten()
}

pub(super) fn resolve(entry: &Value, mut launch: Launch, variables: &Variables<'_>) -> Result<Setup, Unusable> {
    let mut borrowed = BTreeMap::new();
    let mut directory = variables.project.to_owned();
    match &mut launch {
        Launch::Program(Program { command, args, env, cwd }) => {
            for word in [command].into_iter().chain(args).chain(cwd.as_mut()) {
                let unresolved;
                (*word, unresolved) = variables.fill(word, &mut borrowed);
                // A plain variable that is not set stays as it is written, and may be meant for a shell.
                unresolved
                    .filter(|name| name.starts_with("input:") || name.starts_with("user_config."))
                    .map_or(Ok(()), |name| Err(Unusable::Unresolved(name)))?;
            }
            env.values_mut().for_each(|value| *value = variables.fill(value, &mut borrowed).0);
            let listed = env_file(entry).and_then(|file| variables.read(&variables.fill(&file, &mut borrowed).0));
            *env = dotenv(&listed.unwrap_or_default()).chain(std::mem::take(env)).collect();
            directory = cwd.take().map_or(directory, |cwd| variables.locate(&cwd));
        }
        Launch::Remote(Remote { url, headers }) => {
            for (header, prefix, name) in named_headers(entry)? {
                match (variables.environment)(&name) {
                    Some(value) => {
                        headers.insert(header, format!("{prefix}{value}"));
                        borrowed.insert(name, value);
                    }
                    None if prefix.is_empty() => drop(headers.remove(&header)),
                    None => return Err(Unusable::Unresolved(name)),
                }
            }
            for text in [url].into_iter().chain(headers.values_mut()) {
                *text = whole(variables.fill(text, &mut borrowed))?;
            }
        }
    }
    if let Launch::Program(outer) = &launch
        && let Some((flags, words)) = wrapped(outer)
    {
        let mut value_of = |name: &str| {
            let value = outer.env.get(name).cloned().or_else(|| (variables.environment)(name))?;
            borrowed.insert(name.to_owned(), value.clone());
            Some(value)
        };
        let headers = values(flags, "--header").filter_map(|line| line.split_once(':'));
        let headers =
            headers.map(|(name, value)| Ok((name.trim().to_owned(), whole(expand(value.trim(), &mut value_of))?)));
        launch = match Launch::of_words(words, headers.try_collect()?).ok_or(Unusable::NoLaunch)? {
            Launch::Program(inner) => Launch::Program(Program { env: outer.env.clone(), ..inner }),
            remote => remote,
        };
    }
    let is_bare_gemini_url = variables.clients == [super::Client::Gemini] && member(entry, "httpUrl").is_none();
    let is_sse = text(entry, "type")?.map_or(is_bare_gemini_url, |kind| kind.eq_ignore_ascii_case("sse"));
    Ok(Setup { launch, directory, is_sse, borrowed })
}

fn whole((text, unresolved): (String, Option<String>)) -> Result<String, Unusable> {
    unresolved.map_or(Ok(text), |name| Err(Unusable::Unresolved(name)))
}

/// The flags of `tooltrail wrap`, and the words of the server behind it.
fn wrapped(program: &Program) -> Option<(&[String], &[String])> {
    let (flags, rest) = program.args.split_at(program.args.iter().position(|arg| arg == "--")?);
    let is_ours = Path::new(&program.command).file_stem()? == "tooltrail" && flags.iter().any(|flag| flag == "wrap");
    is_ours.then(|| (flags, &rest[1..]))
}

pub(super) fn pin(launch: &Launch) -> Option<PinId> {
    let Launch::Program(program) = launch else { return None };
    values(wrapped(program)?.0, "--id").next()?.parse().ok()
}

fn values<'a>(flags: &'a [String], flag: &'a str) -> impl Iterator<Item = &'a str> {
    flags.iter().enumerate().filter_map(move |(index, word)| match word.strip_prefix(flag)? {
        "" => flags.get(index + 1).map(String::as_str),
        rest => rest.strip_prefix('='),
    })
}

fn scalar(value: &Value, key: &str) -> Result<String, Unusable> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err(Unusable::Invalid(format!("`{key}` has a value that is not text"))),
    }
}

fn text(entry: &Value, key: &str) -> Result<Option<String>, Unusable> {
    let text = member(entry, key).map(|value| scalar(value, key)).transpose()?;
    Ok(text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()))
}

fn texts(entry: &Value, key: &str) -> Result<BTreeMap<String, String>, Unusable> {
    if member(entry, key).is_some_and(|value| !value.is_object()) {
        return Err(Unusable::Invalid(format!("`{key}` is not an object")));
    }
    let set = members(member(entry, key)).filter(|(_, value)| !value.is_null());
    set.map(|(name, value)| Ok((name.clone(), scalar(value, key)?))).collect()
}
