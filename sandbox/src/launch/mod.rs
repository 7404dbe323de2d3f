//! Which launches to try, and in what order. It depends on nothing but the version and the hints, so that two
//! machines, or two nights, choose alike.

mod complaint;
mod entry;
mod placeholder;

use std::collections::{BTreeMap, VecDeque};

pub use complaint::Complaint;
pub use entry::Entry;
use entry::Extent;
pub use placeholder::placeholder;
use serde::{Deserialize, Serialize};

use crate::Package;

const MOST_TRIES: usize = 8;
const MOST_PROGRAMS: usize = 3;

/// What is known of how to start a package.
#[derive(Debug, Clone, Default)]
pub struct Hints {
    /// The user's arguments. If there are any, they are passed as they are, and no others.
    pub args: Vec<String>,
    /// Its entry among the `packages` of a `server.json`, as JSON.
    pub entry: Option<String>,
}

/// One way to start a package.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Launch {
    /// The name of its bin or script, or `python -m MODULE`.
    pub command: String,
    /// Its arguments.
    pub args: Vec<String>,
    /// Its variables, besides those that every container has.
    pub env: BTreeMap<String, String>,
    /// It ran from a copy of its files in `/tmp`, as it writes beside them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub copied: bool,
    /// Packages that were taken from after the cutoff, since they had no wheel before it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub later: Vec<String>,
}

/// The launches that are still to be tried.
pub struct Search {
    queue: VecDeque<Launch>,
    tried: Vec<Launch>,
    may_add_args: bool,
}

impl Search {
    pub fn new(package: &Package, mut programs: Vec<&str>, hints: &Hints, entry: &Entry) -> Self {
        programs.sort_by_key(|name| unlikeliness(name, package));
        let declared = |name: &str, extent| Launch {
            command: name.to_owned(),
            args: if hints.args.is_empty() { entry.args(extent) } else { hints.args.clone() },
            env: entry.variables(extent),
            ..Launch::default()
        };
        let mut queue = VecDeque::new();
        for (place, name) in programs.into_iter().take(MOST_PROGRAMS).enumerate() {
            let first = declared(name, Extent::Required);
            let keyless = Launch { env: BTreeMap::new(), ..first.clone() };
            let bare = Launch { args: hints.args.clone(), ..first.clone() };
            let barest = Launch { env: BTreeMap::new(), ..bare.clone() };
            queue.push_back(first);
            queue.extend([declared(name, Extent::Generous), keyless, bare, barest].into_iter().filter(|_| place == 0));
        }
        Self { queue, tried: Vec::new(), may_add_args: hints.args.is_empty() }
    }

    pub fn next(&mut self) -> Option<Launch> {
        self.queue.retain(|launch| !self.tried.contains(launch));
        let launch = self.queue.pop_front().filter(|_| self.tried.len() < MOST_TRIES)?;
        self.tried.push(launch.clone());
        Some(launch)
    }

    /// Puts first the launches that give `failed` what it asked for, and returns them.
    pub fn learn(&mut self, failed: &Launch, complaint: &Complaint) -> Vec<Launch> {
        let mut with_variables = failed.clone();
        for name in complaint.variables() {
            with_variables.env.entry(name).or_insert_with_key(|name| placeholder(name));
        }
        let copied = Launch { copied: failed.copied || complaint.wants_to_write(), ..failed.clone() };
        let further = complaint.further_args(&failed.args).into_iter().filter(|_| self.may_add_args);
        let with_args = further.map(|more| Launch { args: [failed.args.clone(), more].concat(), ..failed.clone() });
        // A page of help names every variable that there is, so its arguments say more.
        let mut learnt: Vec<_> = [copied].into_iter().chain(with_args).chain([with_variables]).collect();
        learnt.retain(|launch| !self.tried.contains(launch));
        learnt.iter().rev().for_each(|launch| self.queue.push_front(launch.clone()));
        learnt
    }
}

/// Lower is likelier to be the server. The package's own name may be a command-line tool's.
fn unlikeliness(program: &str, package: &Package) -> impl Ord + use<> {
    let name = program.to_lowercase().replace('_', "-");
    let has = |words: &[&str]| words.iter().any(|word| name.contains(word) && !package.name().contains(word));
    let is_aside =
        has(&["http", "sse", "setup", "install", "config", "init", "auth", "login", "test", "client", "cli"]);
    let is_module = name.starts_with("python -m ");
    (
        is_module,
        is_aside,
        !name.contains("mcp"),
        !name.contains("stdio"),
        name != package.short_name(),
        !name.contains("server"),
    )
}

/// Whether a stranger may choose a variable's value. The others are the container's, or would send a server astray.
pub fn is_ours_to_set(name: &str) -> bool {
    const KEPT: [&str; 8] = ["PATH", "HOME", "TZ", "LANG", "LC_ALL", "TMPDIR", "NODE_OPTIONS", "NODE_PATH"];
    let upper = name.to_uppercase();
    let is_kept =
        KEPT.contains(&&*upper) || upper.starts_with("LD_") || upper.starts_with("PYTHON") || upper.ends_with("_PROXY");
    let is_name = name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-.".contains(letter));
    is_name && !is_kept
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Ecosystem;

    fn search(programs: &[&str], hints: &Hints) -> Search {
        let package = Package::new(Ecosystem::Npm, "@acme/acme").unwrap();
        Search::new(&package, programs.to_vec(), hints, &Entry::parse(hints.entry.as_deref()))
    }

    #[test]
    fn a_name_with_mcp_is_tried_before_the_package_s_own() {
        let mut search = search(&["a-tool", "acme", "acme-mcp-http", "acme-mcp"], &Hints::default());
        let order: Vec<_> = std::iter::from_fn(|| search.next()).map(|launch| launch.command).collect();
        assert_eq!(order, ["acme-mcp", "acme", "a-tool"]);
    }

    #[test]
    fn a_program_that_always_wants_more_is_given_up() {
        let (mut search, mut tries) = (search(&["acme"], &Hints::default()), 0);
        while let Some(launch) = search.next() {
            tries += 1;
            search.learn(&launch, &Complaint::new(&format!("KEY_{tries} is required")));
        }
        assert_eq!(tries, MOST_TRIES);
    }

    #[test]
    fn the_user_s_arguments_are_the_only_ones() {
        let entry = Some(r#"{"packageArguments": [{"value": "serve"}]}"#.to_owned());
        let mut search = search(&["acme"], &Hints { args: vec!["/tmp".into()], entry });
        let first = search.next().unwrap();
        search.learn(&first, &Complaint::new("Usage: acme <url>"));
        assert_eq!((first.args, search.next()), (vec!["/tmp".to_owned()], None));
    }
}
