//! The flags of `packages`, and those of them that `run` and `scan` share.

use std::{fmt, num::NonZeroUsize, path::PathBuf, str::FromStr, thread::available_parallelism, time::Duration};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;
use tooltrail_sandbox::{Again, Backend, Settings, Wanted};

use crate::{commands::crawl::parse_timeout, context::Context, times::parse_duration};

/// Much of a reading is waiting, for the index or for tools that come late.
const JOBS_FOR_A_CORE: usize = 3;
const MOST_DEFAULT_JOBS: usize = 16;

#[derive(Debug, Clone, clap::Args)]
#[group(skip)]
pub struct Options {
    /// How long to spend on packages, such as 45m [default: 1h for the registry's, and no limit for a SPEC]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    pub budget: Option<Duration>,

    /// How many versions to read at once [default: three for each core, and at most 16]
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,

    /// Read prereleases too
    #[arg(long)]
    pub prereleases: bool,

    /// Run these versions although they have been run before
    #[arg(long, value_name = "WHICH", value_parser = one_of::<Again>(), ignore_case = true)]
    pub again: Option<Again>,

    /// The time that one launch of a package has to list its tools
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = parse_timeout)]
    pub launch_timeout: Duration,

    #[command(flatten)]
    pub sandbox: SandboxOptions,
}

#[derive(Debug, Clone, clap::Args)]
#[group(skip)]
pub struct SandboxOptions {
    /// What makes the containers
    #[arg(long, value_name = "BACKEND", default_value = "auto", value_parser = one_of::<Backend>(), ignore_case = true)]
    sandbox: Backend,

    /// The image for podman or Docker; it is never pulled
    #[arg(long, value_name = "NAME", default_value = Settings::IMAGE)]
    image: String,

    /// The OCI runtime that servers run under [default: runsc (gVisor) if it works, else the engine's own]
    #[arg(long, value_name = "NAME")]
    oci_runtime: Option<String>,

    /// The memory of one running server
    #[arg(long, value_name = "SIZE", default_value = "1G", value_parser = parse_memory)]
    memory: u64,

    /// Where downloaded packages are kept [default: package-cache in the data folder]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,

    /// The size past which they are thrown away
    #[arg(long, value_name = "SIZE", default_value = "4G", value_parser = parse_size)]
    cache_size: u64,
}

pub fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse::<T>())
}

fn parse_size(text: &str) -> Result<u64, &'static str> {
    parse_size::Config::new().with_binary().parse_size(text.trim()).or(Err("give a size such as 512M or 4G"))
}

fn parse_memory(text: &str) -> Result<u64, &'static str> {
    Some(parse_size(text)?).filter(|bytes| *bytes >= 64 << 20).ok_or("give at least 64M")
}

impl SandboxOptions {
    pub fn settings(&self, context: &Context) -> Settings {
        let Self { sandbox: backend, image, oci_runtime, memory, cache, cache_size } = self.clone();
        let cache = cache.unwrap_or_else(|| context.data.join("package-cache"));
        Settings { backend, image, oci_runtime, memory, cache_size, ..Settings::new(cache) }
    }
}

impl Options {
    pub const NIGHTLY_BUDGET: Duration = Duration::from_secs(3600);

    pub fn settings(&self, context: &Context) -> Settings {
        Settings { timeout: self.launch_timeout, ..self.sandbox.settings(context) }
    }

    pub(super) fn jobs(&self) -> usize {
        let for_cores = || available_parallelism().map_or(1, NonZeroUsize::get) * JOBS_FOR_A_CORE;
        self.jobs.map_or_else(|| for_cores().min(MOST_DEFAULT_JOBS), NonZeroUsize::get)
    }

    /// No version yet, and the rules for any that are added.
    pub(super) fn wanted(&self) -> Wanted {
        Wanted { prereleases: self.prereleases, again: self.again, ..Wanted::default() }
    }
}

/// The options that decide what is read and how, each after a space.
impl fmt::Display for Options {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (timeout, memory) = (self.launch_timeout.as_secs_f64(), self.sandbox.memory >> 20);
        write!(formatter, " --launch-timeout {timeout} --memory {memory}M")?;
        self.budget.map_or(Ok(()), |budget| write!(formatter, " --budget {}s", budget.as_secs()))?;
        self.again.map_or(Ok(()), |again| write!(formatter, " --again {again}"))?;
        formatter.write_str(if self.prereleases { " --prereleases" } else { "" })
    }
}
