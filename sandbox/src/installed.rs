//! What an installer is asked for, and what it leaves.

use std::path::PathBuf;

use itertools::Itertools;
use jiff::Timestamp;

use crate::{
    Ecosystem, Package, Release,
    cache::Tree,
    container::{Job, Mount, PATH},
};

/// Where a server sees its own files.
pub const TREE: &str = "/pkg";

/// What to install.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Order {
    pub package: Package,
    /// The package and any companions, in the installer's own notation.
    pub requirements: Vec<String>,
    /// Nothing released after this is chosen.
    pub cutoff: Option<Timestamp>,
}

impl Order {
    /// One release, with the dependencies of its day.
    pub fn of_release(package: &Package, release: &Release) -> Self {
        let exactly = if package.ecosystem() == Ecosystem::Npm { "@" } else { "==" };
        let requirements = vec![format!("{}{exactly}{}", package.name(), release.version)];
        Self { package: package.clone(), requirements, cutoff: Some(release.cutoff()) }
    }
}

/// A version that is ready to run. Dropping it removes its files.
pub struct Installed {
    pub tree: Tree,
    pub version: String,
    pub programs: Vec<Program>,
    pub interpreter: (&'static str, PathBuf),
    /// The folder in the tree that joins the PATH.
    pub bin: &'static str,
    pub runtime: String,
    /// Whether every package in the tree claims to work on the runtime.
    pub fits_runtime: bool,
    pub sdk_version: Option<String>,
    /// Packages that were taken from after the cutoff, since they had no wheel before it.
    pub later: Vec<String>,
}

/// Something in a package that can be started.
#[derive(Debug, Clone)]
pub struct Program {
    pub name: String,
    pub command: Vec<String>,
}

impl Installed {
    /// Gives `job` the tree and its interpreter.
    pub fn equip(&self, job: &mut Job) {
        job.mounts.push(Mount::read_only(&self.tree.path, TREE));
        job.programs.push(self.interpreter.clone());
        job.variables.insert("PATH".to_owned(), format!("{TREE}/{}:{PATH}", self.bin));
    }
}

/// Those of `packages`, each a name and a version, that are among `sdks`: such as `fastmcp 2.3.0, mcp 1.8.0`.
pub fn sdk_version(packages: impl IntoIterator<Item = (String, String)>, sdks: &[&str]) -> Option<String> {
    let found = packages.into_iter().filter(|(name, _)| sdks.contains(&name.as_str())).sorted().dedup();
    Some(found.map(|(name, version)| format!("{name} {version}")).join(", ")).filter(|text| !text.is_empty())
}
