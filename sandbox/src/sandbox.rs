//! The two stages, put together.

use std::{io, path::PathBuf, time::Duration};

use tokio::{sync::RwLock, time::sleep};

use crate::{
    Configured, Ecosystem, Failure, Hints, Launch, Outcome, Package, Reason, Release, Releases, Settings, Stage,
    cache::{Cache, LARGEST_INSTALL},
    configured::{self, Plan},
    container::Engine,
    installed::{Installed, Order},
    launch::Entry,
    machine::Machine,
    npm::Npm,
    pypi::Pypi,
    run::{self, search},
    session::Session,
};

const LONGEST_INSTALL: Duration = Duration::from_secs(300);

/// Why there is no sandbox.
#[derive(Debug, thiserror::Error)]
pub enum Unavailable {
    /// No back end works. Each item says what is wrong with one, and what to do.
    #[error("there is no usable sandbox, and packages are never run without one: {}", .0.join("; "))]
    NoBackend(Vec<String>),
    /// A folder of our own could not be made.
    #[error("the sandbox cannot use {}: {error}", folder.display())]
    Folder {
        /// The cache, or the folder for temporary files.
        folder: PathBuf,
        /// What went wrong.
        error: io::Error,
    },
}

/// A way to run packages that has been seen to work. Its methods may run concurrently.
pub struct Sandbox {
    machine: Machine,
    npm: Npm,
    pypi: Pypi,
    /// Shared by installations, except one that has to be alone.
    installing: RwLock<()>,
}

impl Sandbox {
    /// Chooses a back end. Whatever becomes of this process, its containers and installed versions are removed.
    pub async fn open(settings: Settings) -> Result<Self, Unavailable> {
        let session = Session::start().map_err(|error| Unavailable::Folder { folder: std::env::temp_dir(), error })?;
        let parts = async {
            let engine = Engine::choose(&settings, &session).await.map_err(Unavailable::NoBackend)?;
            let cache = Cache::open(&settings.cache, settings.cache_size, &session).await;
            Ok((engine, cache.map_err(|error| Unavailable::Folder { folder: settings.cache.clone(), error })?))
        };
        match parts.await {
            Ok((engine, cache)) => Ok(Self {
                machine: Machine { settings, session, engine, cache },
                npm: Npm::new(),
                pypi: Pypi::default(),
                installing: RwLock::default(),
            }),
            Err(unavailable) => {
                session.end().await;
                Err(unavailable)
            }
        }
    }

    /// Such as `bubblewrap` or `podman/runsc`.
    pub fn name(&self) -> String {
        self.machine.engine.name()
    }

    /// The interpreters on offer, such as `node 22.1.0` or `python3.11, python3.12`.
    pub fn runtimes(&self, ecosystem: Ecosystem) -> String {
        self.machine.engine.toolchain.runtimes(ecosystem)
    }

    /// What is missing to run an ecosystem's packages, and how to get it.
    pub fn lacks(&self, ecosystem: Ecosystem) -> Option<&'static str> {
        self.machine.engine.toolchain.lacks(ecosystem)
    }

    /// Asks the user's index for a package's versions.
    pub async fn releases(&self, package: &Package) -> Result<Releases, Failure> {
        let listing = async {
            match package.ecosystem() {
                Ecosystem::Npm => self.npm.releases(&self.machine, package).await,
                Ecosystem::Pypi => self.pypi.releases(&self.machine, package).await,
            }
        };
        let mut releases = self.with_index(Stage::Index, package, listing).await?;
        match (releases.published.is_empty(), releases.undated.is_empty()) {
            (true, true) => Err(Failure::new(Stage::Index, Reason::NotFound, "it has no versions left")),
            (true, false) => {
                Err(Failure::new(Stage::Index, Reason::NoReleaseTimes, "the index gives no release times"))
            }
            (false, _) => {
                releases.published.sort_by_key(|release| release.released_at);
                Ok(releases)
            }
        }
    }

    /// Installs a release with the dependencies of its day, and lists its tools.
    pub async fn read(&self, package: &Package, release: &Release, hints: &Hints) -> Outcome {
        let mut outcome = match self.install(&Order::of_release(package, release)).await {
            Ok(installed) => {
                let (launch, result) = search::search(&self.machine, package, &installed, hints).await;
                Outcome::of_installed(installed, launch, result)
            }
            Err(failure) => {
                let runtime = (failure.reason == Reason::RuntimeMismatch).then(|| self.runtimes(package.ecosystem()));
                Outcome { runtime, ..failure.into() }
            }
        };
        (outcome.version, outcome.release) = (Some(release.version.clone()), Some(release.clone()));
        outcome
    }

    /// Lists the tools of a command from a client's configuration. A package that it names is installed as it would
    /// be today.
    pub async fn read_configured(&self, configured: &Configured) -> Outcome {
        let reading = async {
            let list =
                async |job| run::list(&self.machine, &job, &Entry::parse(None)).await.map_err(|miss| miss.failure);
            match configured.plan()? {
                Plan::Package { order, program, args } => {
                    let installed = self.install(&order).await?;
                    let program = configured::program(&installed, &order.package, program.as_deref())?;
                    let launch = Launch { command: program.name.clone(), args, ..Launch::default() };
                    let mut job = search::job(&self.machine, &installed, &program, &launch);
                    configured.equip(&mut job, &self.machine.session)?;
                    let result = list(job).await;
                    Ok(Outcome::of_installed(installed, None, result))
                }
                Plan::Local => Ok(Outcome::of_result(list(configured::local_job(configured, &self.machine)?).await)),
            }
        };
        reading.await.unwrap_or_else(|failure: Failure| failure.into())
    }

    /// Returns when every container and installed version is gone, and the cache is within its limit.
    pub async fn close(&self) {
        self.npm.close().await;
        self.machine.engine.settle().await;
        if let Err(error) = self.machine.cache.trim().await {
            tracing::warn!("the package cache {} cannot be emptied: {error}", self.machine.settings.cache.display());
        }
        self.machine.session.end().await;
    }

    async fn install(&self, order: &Order) -> Result<Installed, Failure> {
        let installing = async || match order.package.ecosystem() {
            Ecosystem::Npm => self.npm.install(&self.machine, order).await,
            Ecosystem::Pypi => self.pypi.install(&self.machine, order).await,
        };
        let attempt = || self.with_index(Stage::Install, &order.package, installing());
        let shared = self.installing.read().await;
        match attempt().await {
            // Only the whole cache can be measured, so another package may be to blame.
            Err(failure) if failure.reason == Reason::InstallTooLarge => {
                drop(shared);
                let _alone = self.installing.write().await;
                attempt().await
            }
            result => result,
        }
    }

    /// Does work that downloads, within the limits of time and disk.
    async fn with_index<T>(
        &self,
        stage: Stage,
        package: &Package,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        if let Some(lack) = self.lacks(package.ecosystem()) {
            return Err(Failure::new(stage, Reason::ToolchainMissing, lack));
        }
        let cache = &self.machine.cache;
        let _held = cache.hold().await.map_err(|error| Failure::of_machine(stage, error))?;
        let late = if stage == Stage::Index { Reason::IndexError } else { Reason::InstallTimeout };
        tokio::select! {
            result = Box::pin(work) => result,
            () = sleep(LONGEST_INSTALL) => Err(Failure::new(stage, late, format_args!("it took over {} s", LONGEST_INSTALL.as_secs()))),
            () = cache.overrun(), if stage == Stage::Install => {
                Err(Failure::new(stage, Reason::InstallTooLarge, format_args!("the cache grew by over {} GiB", LARGEST_INSTALL >> 30)))
            }
        }
    }
}
