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
    let Configured { command, args, directory, .. } = configured;
    let (toolchain, name) = (&machine.engine.toolchain, file_name(command.as_ref()));
    if NEED_THE_HOST.contains(&name) {
        return Err(refusal(format_args!("{name} cannot work inside the sandbox")));
    }
    let folders = if command.contains('/') { vec![directory.clone()] } else { search_path() };
    let found = folders.into_iter().map(|folder| folder.join(command)).find(|path| path.is_file());
    let found = found.and_then(|path| Some(path.parent()?.canonicalize().ok()?.join(name)));
    let venv = found.as_deref().and_then(prefix).filter(|folder| folder.join("pyvenv.cfg").is_file());

    let mut job = machine.server();
    let is_python = name.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.') == "python";
    let own_python = venv.map(|venv| venv.join("bin/python")).or(found.clone().filter(|_| is_python));
    let own_python = own_python.and_then(|python| python.canonicalize().ok()).filter(|python| is_binary(python));
    let python = own_python.filter(|_| machine.engine.uses_host()).or(toolchain.pythons.first().cloned());
    job.programs.extend(toolchain.node.clone().map(|node| ("node", node)));
    job.programs.extend(python.map(|python| ("python3", python)));
    let program = match (name, &found, venv) {
        (_, Some(found), Some(venv)) => {
            job.mounts.push(Mount::in_place(venv));
            found.clone()
        }
        ("node" | "nodejs", ..) => "node".into(),
        _ if is_python => "python3".into(),
        (_, found, _) => {
            let real = found.as_ref().and_then(|found| found.canonicalize().ok());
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
    let is_project = PROJECT_FILES.iter().any(|file| directory.join(file).is_file()) && !is_too_wide(directory);
    job.mounts.extend((is_project && args.iter().any(|arg| arg == "-m")).then(|| Mount::in_place(directory)));
    if job.mounts.iter().any(|mount| directory.starts_with(&mount.target)) {
        job.directory.clone_from(directory);
    }
    configured.equip(&mut job);
    Ok(job)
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
    let project = || folders().find(|folder| PROJECT_FILES.iter().any(|file| folder.join(file).is_file()));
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
