//! A stdio command from a client's configuration.

mod local;
mod runner;

use std::{
    collections::BTreeMap,
    fmt::Display,
    path::{Path, PathBuf},
};

use itertools::Itertools;
pub use local::local_job;
use tooltrail_records::{is_secret_name, pypi_name};
use url::Url;

use crate::{
    Ecosystem, Failure, Package, Reason, Spec, Stage,
    container::{Job, exports},
    installed::{Installed, Order, Program, TREE},
    launch::{is_ours_to_set, placeholder},
    session::Session,
    toolchain::file_name,
};

/// Where people keep the folders that they give to servers. Elsewhere, an empty one could hide part of the system.
const USER_FOLDERS: [&str; 9] = ["/home", "/root", "/Users", "/tmp", "/mnt", "/media", "/srv", "/data", "/workspaces"];

/// A command that a client would start.
#[derive(Debug, Clone, Default)]
pub struct Configured {
    /// The program: a name on the PATH, or a path.
    pub command: String,
    /// Its arguments. A folder that one names is there in the container, and empty.
    pub args: Vec<String>,
    /// Its variables. Those that look like credentials are replaced by placeholders.
    pub variables: BTreeMap<String, String>,
    /// The folder that relative paths start from.
    pub directory: PathBuf,
}

/// What it takes to run a command.
pub enum Plan {
    Package { order: Order, program: Option<String>, args: Vec<String> },
    Local,
}

impl Configured {
    /// The package that it fetches and runs, with the version if it names an exact one.
    pub fn package(&self) -> Option<Spec> {
        Some(self.call()?.ok()?.spec)
    }

    pub(crate) fn plan(&self) -> Result<Plan, Failure> {
        let is_source = |name: &String| {
            let name = name.to_uppercase();
            (name.starts_with("NPM_CONFIG_") && name.ends_with("REGISTRY"))
                || (name.starts_with("UV_") && name.contains("INDEX"))
        };
        match (self.call(), self.variables.keys().find(|name| is_source(name))) {
            (Some(_), Some(name)) => Err(refusal(format_args!("the sandbox cannot follow the variable {name}"))),
            (Some(call), None) => Ok(call?.plan),
            (None, _) => Ok(Plan::Local),
        }
    }

    fn call(&self) -> Option<Result<runner::Call, Failure>> {
        let words = [file_name(self.command.as_ref())].into_iter().chain(self.args.iter().map(String::as_str));
        runner::parse(&words.collect::<Vec<_>>())
    }

    /// Gives `job` the variables, and an empty stand-in for each folder that the command names.
    pub(crate) fn equip(&self, job: &mut Job, session: &Session) -> Result<(), Failure> {
        let passed = self.variables.iter().filter(|(name, _)| is_ours_to_set(name) && !name.contains(['-', '.']));
        let variables = passed.map(|(name, value)| {
            let value = match Url::parse(value).ok().filter(Url::has_host) {
                _ if is_secret_name(name) => placeholder(name),
                Some(url) if tooltrail_records::without_credentials(&url) != url => {
                    tooltrail_records::without_credentials(&url).into()
                }
                _ => value.clone(),
            };
            (name.clone(), value)
        });
        // A credential may have any name, so they go by a file that only we can reach, not by the command line.
        let file = session.share(&session.new_name(), exports(variables));
        let file = file.map_err(|error| Failure::of_machine(Stage::Launch, error))?;
        let reading = ["/bin/sh", "-c", r#". "$0" && exec "$@""#, &file.target.to_string_lossy()].map(str::to_owned);
        job.command.splice(..0, reading);
        job.mounts.push(file);

        let words = self.args.iter().chain(self.variables.values());
        let paths = words.map(|word| Path::new(word.rsplit('=').next().unwrap_or_default()));
        let is_free = |path: &Path| {
            let is_users = USER_FOLDERS.iter().any(|folder| path.starts_with(folder))
                || path.starts_with(&self.directory) && self.directory.parent().is_some();
            is_users && path != Path::new("/tmp") && !job.mounts.iter().any(|mount| path.starts_with(&mount.target))
        };
        let folders = paths.filter(|path| path.is_absolute() && path.is_dir() && is_free(path));
        let folders: Vec<_> = folders.map(Path::to_owned).chain(job.scratch.clone()).sorted().dedup().collect();
        job.scratch = folders;
        Ok(())
    }
}

/// The program that a runner would start: the one named, or the only one, or the one named like the package.
pub fn program(installed: &Installed, package: &Package, named: Option<&str>) -> Result<Program, Failure> {
    if let Some(name) = named {
        return Ok(Program { name: name.to_owned(), command: vec![format!("{TREE}/{}/{name}", installed.bin)] });
    }
    let programs = || {
        installed.programs.iter().filter(|program| package.ecosystem() == Ecosystem::Npm || program.command.len() == 1)
    };
    let own = programs().find(|program| pypi_name(&program.name) == pypi_name(package.short_name()));
    let only = || programs().unique_by(|program| &program.command).exactly_one().ok();
    own.or_else(only).cloned().ok_or_else(|| refusal(format_args!("{package} has no program of its own name")))
}

fn refusal(why: impl Display) -> Failure {
    Failure::new(Stage::Launch, Reason::NoEntryPoint, why)
}
