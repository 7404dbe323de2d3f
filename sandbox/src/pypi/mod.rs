//! PyPI packages, through the user's own indexes.

mod indexes;
mod simple;
mod venv;

use std::{
    env,
    path::{Path, PathBuf},
    sync::LazyLock,
    time::Duration,
};

use indexes::{Indexes, QUESTION};
use itertools::Itertools;
use regex::Regex;
use reqwest::Client;
use tokio::sync::OnceCell;

use crate::{
    Failure, Package, Reason, Releases, Stage,
    cache::DOWNLOADS,
    container::exports,
    failure::diagnose,
    installed::{Installed, Order},
    machine::{Machine, proxy_variables},
    redact::redact,
    toolchain::{ask, unshimmed, which},
};

/// Takes its variables from stdin, since they may hold credentials. uv starts the environment's Python only while it
/// is still empty, and compiles nothing, because that would run `.pth` files.
const INSTALL: &str = r#"eval "$(cat)"; python=$1 tree=$2; shift 2
uv venv --quiet --relocatable --python "$python" "$tree" && exec uv pip install --quiet --no-build --python "$tree" "$@""#;

/// How many packages of one version may be taken from after the cutoff.
const MOST_LATER: usize = 4;
const PRERELEASES: &str = "--prerelease=allow";

const SIGNS: [(Reason, &[&str]); 9] = [
    (Reason::DiskFull, &["no space left", "quota exceeded"]),
    (Reason::InstallTooLarge, &["file too large"]),
    (
        Reason::SandboxError,
        &["permission denied", "unexpected argument", "failed to inspect python", "failed to query python"],
    ),
    (
        Reason::IndexError,
        &[
            "failed to fetch",
            "error sending request",
            "could not be queried",
            "hash mismatch",
            "timed out",
            "network timeout",
            "http status",
        ],
    ),
    (Reason::ForeignDependency, &["url dependenc"]),
    (
        Reason::RuntimeMismatch,
        &[
            "does not satisfy python",
            "requires python",
            "python abi tag",
            "python implementation tag",
            "python version tag",
        ],
    ),
    (Reason::UnsupportedPlatform, &["matching platform tag"]),
    (Reason::NeedsBuild, &["no usable wheels", "building from source is disabled"]),
    (Reason::Unresolvable, &["no solution found"]),
];

static WITHOUT_WHEEL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"Wheels\s+are\s+required\s+for\s+`([a-z0-9][a-z0-9-]*)`").expect("it is valid"));

#[derive(Default)]
pub struct Pypi {
    setup: OnceCell<Setup>,
}

struct Setup {
    uv: PathBuf,
    indexes: Indexes,
    client: Client,
}

impl Pypi {
    pub async fn releases(&self, machine: &Machine, package: &Package) -> Result<Releases, Failure> {
        let Setup { client, indexes, .. } = self.setup(machine, Stage::Index).await?;
        simple::releases(client, &indexes.0, package).await
    }

    /// Installs with the first Python that will do.
    pub async fn install(&self, machine: &Machine, order: &Order) -> Result<Installed, Failure> {
        let setup = self.setup(machine, Stage::Install).await?;
        let mut mismatch = Failure::new(Stage::Install, Reason::ToolchainMissing, "there is no Python");
        for (index, python) in machine.engine.toolchain.pythons.iter().enumerate() {
            match setup.install(machine, order, python).await {
                Err(failure) if failure.reason == Reason::RuntimeMismatch && index == 0 => mismatch = failure,
                Err(failure) if failure.reason == Reason::RuntimeMismatch => {}
                result => return result,
            }
        }
        Err(mismatch)
    }

    async fn setup(&self, machine: &Machine, stage: Stage) -> Result<&Setup, Failure> {
        let setup = self.setup.get_or_try_init(|| Setup::new(machine)).await;
        setup.map_err(|problem| Failure::new(stage, Reason::IndexError, problem))
    }
}

impl Setup {
    async fn new(machine: &Machine) -> Result<Self, String> {
        let Machine { engine, session, .. } = machine;
        let uv = engine.toolchain.uv.clone().unwrap_or_default();
        let real_uv = async {
            let asking = ["run", "--no-project", "--no-config", "--no-cache", "--offline", "printenv", "UV"];
            if engine.uses_host() { unshimmed(uv, &asking).await } else { Some(uv) }
        };
        let answer = async {
            if let Some(own) = which("uv") {
                return ask(&own, &QUESTION).await;
            }
            let mut job = machine.server();
            job.command = ["sh", "-c", r#"eval "$(cat)"; exec uv "$@""#, "sh"]
                .iter()
                .chain(&QUESTION)
                .map(|&word| word.into())
                .collect();
            let variables =
                env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
            engine
                .output(
                    &job,
                    &exports(variables.filter(|(name, _)| name.starts_with("UV_") && name.contains("INDEX"))),
                    session,
                )
                .await
        };
        let (uv, answer) = tokio::join!(real_uv, answer);
        // What uv says of a bad setting quotes it.
        let indexes = answer.ok().and_then(|answer| Indexes::new(&answer));
        let indexes = indexes.ok_or("uv's settings cannot be read; `uv pip list` shows what is wrong with them")?;
        let client = Client::builder().user_agent(concat!("tooltrail/", env!("CARGO_PKG_VERSION")));
        let client = client.timeout(Duration::from_secs(60)).build().map_err(|error| error.to_string())?;
        Ok(Self { uv: uv.ok_or("the uv on the PATH is a script that leads to no program")?, indexes, client })
    }

    /// Many small libraries went without a wheel for years. One that has gained one since is taken from after the
    /// cutoff, as the choice is between that and no reading.
    async fn install(&self, machine: &Machine, order: &Order, python: &Path) -> Result<Installed, Failure> {
        let (mut later, mut options) = (Vec::new(), Vec::new());
        loop {
            let tree = machine.new_tree()?;
            let Err(said) = self.run_uv(machine, order, python, &tree.inside, &options).await? else {
                let missing =
                    || Failure::new(Stage::Install, Reason::InstallFailed, "uv installed no such distribution");
                return venv::survey(tree, &order.package, python, later).ok_or_else(missing);
            };
            // pip takes a prerelease that a dependency asks for, and uv only one that we ask for.
            if said.contains(PRERELEASES) && !options.iter().any(|option| option == PRERELEASES) {
                options.push(PRERELEASES.to_owned());
                continue;
            }
            let names = WITHOUT_WHEEL.captures_iter(&said).map(|found| found[1].to_owned());
            let names: Vec<_> = names.filter(|name| !later.contains(name)).unique().collect();
            if order.cutoff.is_none() || names.is_empty() || later.len() >= MOST_LATER {
                let reason = diagnose(&said, &SIGNS).unwrap_or(Reason::InstallFailed);
                return Err(Failure::new(Stage::Install, reason, redact(&said, &self.indexes.secrets())));
            }
            options.extend(names.iter().map(|name| format!("--exclude-newer-package={name}=3000-01-01")));
            later.extend(names);
        }
    }

    async fn run_uv(
        &self,
        machine: &Machine,
        order: &Order,
        python: &Path,
        tree: &str,
        options: &[String],
    ) -> Result<Result<String, String>, Failure> {
        let ours = |error| Failure::of_machine(Stage::Install, error);
        let command = ["sh", "-c", INSTALL, "sh", &python.to_string_lossy(), tree].map(str::to_owned);
        let mut job = machine.installer(command, "SSL_CERT_FILE").map_err(ours)?;
        job.command.extend(order.cutoff.map(|cutoff| format!("--exclude-newer={cutoff}")));
        job.command.extend_from_slice(options);
        job.command.push("--".to_owned());
        job.command.extend(order.requirements.iter().cloned());
        job.programs.extend([("uv", self.uv.clone()), ("python3", python.to_owned())]);
        let cache = format!("{DOWNLOADS}/uv");
        // uv's threads would otherwise outnumber the cap on a large machine.
        let fixed = [
            ("UV_CACHE_DIR", cache.as_str()),
            ("UV_NO_CONFIG", "1"),
            ("UV_PYTHON_DOWNLOADS", "never"),
            ("UV_LINK_MODE", "hardlink"),
            ("UV_CONCURRENT_DOWNLOADS", "16"),
            ("UV_CONCURRENT_INSTALLS", "4"),
        ];
        job.variables.extend(fixed.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let container = machine.engine.start(&job, &machine.session).await.map_err(ours)?;
        Ok(container.finish(&exports(self.indexes.variables().into_iter().chain(proxy_variables()))).await)
    }
}
