//! What is in a virtual environment, learnt from its files: starting its Python would run its packages' code.

use std::path::Path;

use tooltrail_records::pypi_name;

use crate::{
    Package,
    cache::Tree,
    installed::{Installed, Program, TREE, sdk_version},
    toolchain::{entries, file_name, head},
};

const SDKS: [&str; 2] = ["mcp", "fastmcp"];
const LARGEST_RECORD: u64 = 16 << 20;

pub fn survey(tree: Tree, package: &Package, python: &Path, later: Vec<String>) -> Option<Installed> {
    let folders = entries(&tree.path.join("lib").join(file_name(python)).join("site-packages"));
    let distributions = folders.iter().filter_map(|folder| {
        let (name, version) = file_name(folder).strip_suffix(".dist-info")?.rsplit_once('-')?;
        Some(((pypi_name(name), version.to_owned()), folder))
    });
    let (own, others): (Vec<_>, Vec<_>) = distributions.partition(|((name, _), _)| name == package.name());
    let ((_, version), folder) = own.into_iter().next()?;
    let text = |path: &Path| String::from_utf8_lossy(&head(path, LARGEST_RECORD)).into_owned();
    let settings = text(&tree.path.join("pyvenv.cfg"));
    let runtime = settings.lines().find_map(|line| line.strip_prefix("version_info = "));
    Some(Installed {
        version,
        programs: programs(&text(&folder.join("RECORD"))),
        interpreter: ("python3", python.to_owned()),
        bin: "bin",
        runtime: runtime.map_or_else(|| file_name(python).to_owned(), |version| format!("python {version}")),
        fits_runtime: true,
        sdk_version: sdk_version(others.into_iter().map(|(distribution, _)| distribution), &SDKS),
        later,
        tree,
    })
}

/// A distribution's scripts, and then the modules that look made to be run.
fn programs(record: &str) -> Vec<Program> {
    let files = || record.lines().filter_map(|line| line.split(',').next());
    let scripts = files().filter_map(|file| file.strip_prefix("../../../bin/")).filter(|name| !name.contains('/'));
    let scripts = scripts.map(|name| Program { name: name.to_owned(), command: vec![format!("{TREE}/bin/{name}")] });
    let modules = files().filter(|file| file.matches('/').count() <= 1).filter_map(|file| {
        let module = file.strip_suffix(".py")?.replace('/', ".");
        let module = module.strip_suffix(".__main__").or(module.ends_with("server").then_some(&module))?;
        let command = [&format!("{TREE}/bin/python"), "-m", module].map(str::to_owned).into();
        Some(Program { name: format!("python -m {module}"), command })
    });
    scripts.chain(modules).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn scripts_come_before_modules() {
        let record =
            "a/__main__.py,sha256=x,1\r\na/server.py,,\r\na/util.py,,\r\na/b/__main__.py,,\r\n../../../bin/a-mcp,,\r\n";
        let names: Vec<_> = super::programs(record).into_iter().map(|program| program.name).collect();
        assert_eq!(names, ["a-mcp", "python -m a", "python -m a.server"]);
    }
}
