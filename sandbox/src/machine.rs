//! What both stages work with.

use std::{collections::BTreeMap, env, fs, io, path::PathBuf, time::Duration};

use crate::{
    Failure, Settings, Stage,
    cache::{Cache, Tree},
    container::{Engine, Job},
    session::Session,
};

const INSTALLER_MEMORY: u64 = 2 << 30;
/// Where distributions keep the certificate authorities.
const BUNDLES: [&str; 3] =
    ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];

pub struct Machine {
    pub settings: Settings,
    pub session: Session,
    pub engine: Engine,
    pub cache: Cache,
}

impl Machine {
    /// A job with a network and the cache. It trusts the authorities in the file that the user's `trust` variable
    /// names, or else the system's.
    pub fn installer(&self, command: impl IntoIterator<Item = impl Into<String>>, trust: &str) -> io::Result<Job> {
        let job = Job::new(command, INSTALLER_MEMORY, Duration::ZERO);
        let mut job = Job { network: true, disk: Job::ROOMY, mounts: vec![self.cache.mount()], ..job };
        let mut bundles = env::var_os(trust).map(PathBuf::from).into_iter().chain(BUNDLES.map(PathBuf::from));
        if let Some(authorities) = bundles.find_map(|bundle| fs::read(bundle).ok()) {
            let copy = self.session.share(trust, authorities)?;
            job.variables.insert(trust.to_owned(), copy.target.to_string_lossy().into_owned());
            job.mounts.push(copy);
        }
        Ok(job)
    }

    /// A job within the limits of the run stage.
    pub fn server(&self) -> Job {
        Job::new(Vec::<String>::new(), self.settings.memory, 2 * self.settings.timeout + Duration::from_secs(30))
    }

    pub fn new_tree(&self) -> Result<Tree, Failure> {
        self.cache.new_tree(&self.session.new_name()).map_err(|error| Failure::of_machine(Stage::Install, error))
    }
}

/// The user's proxy settings, which may hold a password.
pub fn proxy_variables() -> BTreeMap<String, String> {
    let names = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"].into_iter();
    let names = names.flat_map(|name| [name.to_owned(), name.to_lowercase()]);
    names.filter_map(|name| env::var(&name).ok().map(|value| (name, value))).collect()
}
