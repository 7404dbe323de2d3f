//! What this machine has and lacks.

use futures::future::join_all;
use serde::Serialize;

use crate::{Backend, Ecosystem, Settings, container::Engine, session::Session, toolchain::Toolchain};

/// Whether packages can be run here.
#[derive(Debug, Clone, Serialize)]
pub struct Readiness {
    /// The sandbox that would be chosen.
    pub sandbox: Option<String>,
    /// Each back end, of which one is enough, and then the tools for npm and for PyPI.
    pub needs: Vec<Need>,
    #[serde(skip)]
    has_tools: bool,
}

/// Something that running packages can need.
#[derive(Debug, Clone, Serialize)]
pub struct Need {
    /// `bubblewrap`, `podman`, `docker`, `npm` or `pypi`.
    pub name: String,
    /// Whether it works here.
    pub is_met: bool,
    /// What was found, or what is wrong and what to do.
    pub detail: String,
}

impl Need {
    fn new(name: impl ToString, found: Result<String, String>) -> Self {
        Self { name: name.to_string(), is_met: found.is_ok(), detail: found.unwrap_or_else(|problem| problem) }
    }
}

impl Readiness {
    /// Starts a container with each back end that the settings allow. It uses neither the network nor the cache.
    pub async fn check(settings: &Settings) -> Self {
        let session = Session::start().map_err(|error| format!("no temporary folder can be made: {error}"));
        let probe = async |backend: Backend| {
            (backend, async { Engine::probe(backend, settings, session.as_ref()?).await }.await)
        };
        let probes = join_all(settings.backend.candidates().into_iter().map(probe)).await;
        let working = probes.iter().filter_map(|(_, engine)| engine.as_ref().ok());
        let chosen = working.min_by_key(|engine| !engine.toolchain.is_complete());
        let toolchain = match chosen {
            Some(engine) => engine.toolchain.clone(),
            None => Toolchain::on_host().await,
        };
        let backends = probes
            .iter()
            .map(|(backend, engine)| Need::new(backend, engine.as_ref().map(Engine::name).map_err(Clone::clone)));
        let tools = [Ecosystem::Npm, Ecosystem::Pypi].map(|ecosystem| {
            Need::new(
                ecosystem,
                toolchain.lacks(ecosystem).map_or(Ok(toolchain.runtimes(ecosystem)), |lack| Err(lack.into())),
            )
        });
        let needs = backends.chain(tools).collect();
        if let Ok(session) = &session {
            session.end().await;
        }
        Self { sandbox: chosen.map(Engine::name), needs, has_tools: toolchain.is_complete() }
    }

    /// Whether both npm and PyPI packages can be run.
    pub fn is_ready(&self) -> bool {
        self.sandbox.is_some() && self.has_tools
    }
}
