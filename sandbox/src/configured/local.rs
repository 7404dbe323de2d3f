//! A server whose code is already on this machine.

use std::{
    env,
    path::{Path, PathBuf},
};

use super::{Configured, refusal};
use crate::{
    Failure,
    container::{Job, Mount},
    machine::Machine,
    toolchain::{file_name, is_binary, prefix, search_path},
};

const PROJECT_FILES: [&str; 3] = ["package.json", "pyproject.toml", "pyvenv.cfg"];
/// These do nothing without a daemon, a network or the user's own settings.
const NEED_THE_HOST: [&str; 9] = ["docker", "podman", "ssh", "wsl", "uv", "npm", "pnpm", "yarn", "go"];

/// A job that sees the command's program and the projects of the scripts among its arguments, read-only.
pub fn local_job(configured: &Configured, machine: &Machine) -> Result<Job, Failure> {
    let configured = &without_uv(configured).unwrap_or_else(|| configured.clone());
    let Configured { command, args, directory, .. } = configured;
    let (toolchain, name) = (&machine.engine.toolchain, file_name(command.as_ref()));
    if NEED_THE_HOST.contains(&name) {
        return Err(refusal(format_args!("{name} cannot work inside the sandbox")));
    }
    let folders = if command.contains('/') { vec![directory.clone()] } else { search_path() };
    let found = folders.into_iter().map(|folder| folder.join(command)).find(|path| path.is_file());
    // A virtual environment's Python is a link that must not be followed, and a tool's script one that must.
    let found = found.and_then(|path| Some(path.parent()?.canonicalize().ok()?.join(name)));
    let real = found.as_ref().and_then(|found| found.canonicalize().ok());
    let in_venv = [found, real.clone()].into_iter().flatten().find(|path| venv_of(path).is_some());

    let mut job = machine.server();
    let is_python = name.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.') == "python";
    let own_python =
        in_venv.as_deref().and_then(base_python).or(real.clone().filter(|real| is_python && is_binary(real)));
    let python = own_python.filter(|_| machine.engine.uses_host()).or(toolchain.pythons.first().cloned());
    job.programs.extend(toolchain.node.clone().map(|node| ("node", node)));
    job.programs.extend(python.into_iter().flat_map(|python| [("python3", python.clone()), ("python", python)]));
    let program = match (in_venv, name) {
        (Some(program), _) => {
            // An editable install leads back to the project around the environment.
            let venv = venv_of(&program).unwrap_or(&program);
            job.mounts.push(Mount::in_place(venv.parent().filter(|folder| is_project(folder)).unwrap_or(venv)));
            program
        }
        (None, "node" | "nodejs") => "node".into(),
        (None, _) if is_python => "python3".into(),
        (None, _) => {
            let real = real.ok_or_else(|| refusal(format_args!("there is no program {command}")))?;
            job.mounts.push(Mount::in_place(&if is_binary(&real) { real.clone() } else { project(&real) }));
            real
        }
    };
    job.command = vec![program.to_string_lossy().into_owned()];
    for arg in args {
        let script = directory.join(arg).canonicalize().ok().filter(|path| is_script(path));
        job.mounts.extend(script.as_deref().map(|script| Mount::in_place(&project(script))));
        job.command.push(script.map_or_else(|| arg.clone(), |script| script.to_string_lossy().into_owned()));
    }
    // A module is looked for in the working folder.
    let runs_module = is_project(directory) && args.iter().any(|arg| arg == "-m");
    job.mounts.extend(runs_module.then(|| Mount::in_place(directory)));
    if job.mounts.iter().any(|mount| directory.starts_with(&mount.target)) {
        job.directory.clone_from(directory);
    }
    configured.equip(&mut job, &machine.session)?;
    Ok(job)
}

/// What `uv run` comes to in a project whose environment has been made.
fn without_uv(configured: &Configured) -> Option<Configured> {
    let (mut words, mut directory, mut project) = (configured.args.iter(), configured.directory.clone(), None);
    let mut runs = false;
    let first = loop {
        match words.next().filter(|_| file_name(configured.command.as_ref()) == "uv")?.as_str() {
            "--directory" => directory.push(words.next()?),
            "--project" => project = Some(directory.join(words.next()?)),
            "--frozen" | "--locked" | "--no-sync" | "--quiet" | "-q" => {}
            "run" if !runs => runs = true,
            word => break Some(word).filter(|word| runs && !word.starts_with('-'))?,
        }
    };
    let bin = project.as_ref().unwrap_or(&directory).join(".venv/bin");
    let (program, script) = if first.ends_with(".py") { ("python", Some(first.to_owned())) } else { (first, None) };
    let command = Some(bin.join(program)).filter(|path| path.is_file())?.to_str()?.to_owned();
    let (args, variables) = (script.into_iter().chain(words.cloned()).collect(), configured.variables.clone());
    Some(Configured { command, args, variables, directory })
}

fn venv_of(program: &Path) -> Option<&Path> {
    prefix(program).filter(|folder| folder.join("pyvenv.cfg").is_file())
}

/// The interpreter of a virtual environment's program, by the path that the environment knows it by.
fn base_python(program: &Path) -> Option<PathBuf> {
    let mut links = ["python", "python3"].into_iter().filter_map(|name| program.with_file_name(name).read_link().ok());
    links.find(|target| target.is_absolute())
}

fn is_project(folder: &Path) -> bool {
    PROJECT_FILES.iter().any(|file| folder.join(file).is_file()) && !is_too_wide(folder)
}

fn is_script(path: &Path) -> bool {
    let extension = path.extension().and_then(|extension| extension.to_str()).unwrap_or_default();
    path.is_file() && ["js", "mjs", "cjs", "ts", "mts", "py", "sh"].contains(&extension)
}

/// What a script needs around it: its project, or else its folder, or else only itself.
fn project(script: &Path) -> PathBuf {
    let folders = || script.ancestors().skip(1).take_while(|folder| !is_too_wide(folder));
    // A package's dependencies lie beside it.
    let modules = folders().filter(|folder| folder.ends_with("node_modules")).last();
    let project = || folders().find(|folder| is_project(folder));
    modules.or_else(project).or_else(|| folders().next()).unwrap_or(script).to_owned()
}

/// Whether a folder holds far more than one project.
fn is_too_wide(folder: &Path) -> bool {
    let holds = |path: Option<PathBuf>| {
        path.and_then(|path| path.canonicalize().ok()).is_some_and(|path| path.starts_with(folder))
    };
    folder.components().count() <= 2 && !folder.join("package.json").is_file()
        || holds(env::home_dir())
        || holds(Some(env::temp_dir()))
}
