//! `tooltrail scan`.

use std::{
    env, fs,
    io::{self, Write},
    path::{self, PathBuf},
    time::Duration,
};

use anyhow::{Context as _, Result, bail, ensure};
use futures::FutureExt;
use tooltrail_guard::{
    clients::{Client, Places, Scope},
    findings::Severity,
    receipts::{Receipt, Scanner, Sources},
    scan::{self, Agreement, Ask, Ignored, Inventory, Lock, Question},
};
use tooltrail_snapshots::{Location, Snapshot};

use super::{
    crawl::parse_timeout,
    packages::options::{SandboxOptions, one_of},
    pins::{ask, has_terminal},
    receipt::{self, Folder},
    wrap::stop_on_signals,
};
use crate::context::{Context, Ending};

/// Find the servers that your clients are configured with, read their tools, and report on the text
///
/// A command runs in the sandbox, or on the host after you have seen it and agreed. No tool is called. The exit status
/// is 1 for a critical finding or a departure from the lock, and otherwise 3 if anything was not read.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  tooltrail scan
  tooltrail scan --expect servers.txt --snapshot https://record.example/snapshots
  tooltrail scan --lock tooltrail.lock.json --update-lock
  tooltrail scan --lock tooltrail.lock.json --sarif scan.sarif")]
pub struct Args {
    /// Configurations to read in place of looking for them
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Your own list of the servers that there should be, one name a line
    #[arg(long, value_name = "FILE")]
    expect: Option<PathBuf>,

    /// Fail on a server, launch or definition that this lock file does not have
    #[arg(long, value_name = "FILE")]
    lock: Option<PathBuf>,

    /// Write what is read into the lock file
    #[arg(long, requires = "lock")]
    update_lock: bool,

    /// Say how often each server changes in this snapshot, and whether you are served what it saw
    #[arg(long, value_name = "PATH or URL")]
    snapshot: Option<Location>,

    /// The least severity that fails
    #[arg(long, value_name = "SEVERITY", default_value = "critical", value_parser = one_of::<Severity>(), ignore_case = true)]
    fail_on: Severity,

    /// Accept a rule's findings, everywhere or on one server
    #[arg(long, value_name = "[SERVER:]RULE")]
    ignore: Vec<Ignored>,

    /// How to print the report
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,

    /// Also write the report as SARIF
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,

    #[command(flatten)]
    receipts: Folder,

    #[command(flatten, next_help_heading = "Where to look")]
    looking: Looking,

    #[command(flatten, next_help_heading = "How to read")]
    reading: Reading,
}

#[derive(Debug, Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Sarif,
    Markdown,
}

#[derive(Debug, clap::Args)]
struct Looking {
    /// Only these clients
    #[arg(long, value_delimiter = ',', value_parser = one_of::<Client>(), ignore_case = true)]
    client: Vec<Client>,

    /// Only these scopes [default: all, but with --lock only project]
    #[arg(long, value_delimiter = ',', value_parser = one_of::<Scope>(), ignore_case = true)]
    scope: Vec<Scope>,

    /// Only this project [default: the current folder and, without --lock, all that clients remember]
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,

    /// Another home folder than yours
    #[arg(long, value_name = "DIR")]
    home: Option<PathBuf>,

    /// The folder that system paths such as /etc are under
    #[arg(long, value_name = "DIR", default_value = "/", env = "TOOLTRAIL_SYSTEM_ROOT")]
    system_root: PathBuf,
}

#[derive(Debug, clap::Args)]
struct Reading {
    /// Agree in advance to the server that a question showed with this code
    #[arg(long, value_name = "CODE")]
    agree: Vec<Agreement>,

    /// Do not try the sandbox, and ask about each command
    #[arg(long)]
    host: bool,

    /// Run no command at all
    #[arg(long, conflicts_with = "host")]
    no_launch: bool,

    /// Contact no URL at a private or loopback address
    #[arg(long)]
    public_only: bool,

    /// Also read servers that are switched off
    #[arg(long)]
    include_disabled: bool,

    /// The time for one server
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = parse_timeout)]
    timeout: Duration,

    /// How many servers are read at once
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..))]
    concurrency: u16,

    #[command(flatten)]
    sandbox: SandboxOptions,
}

impl Args {
    fn sources(&self) -> Result<Sources> {
        let Looking { client, scope, project, home, system_root } = &self.looking;
        for folder in [project, home].into_iter().flatten().chain([system_root]) {
            ensure!(folder.is_dir(), "{} is not a folder", folder.display());
        }
        let moved = Places::MOVING_VARIABLES.iter().filter(|_| home.is_none());
        let moved = moved.filter_map(|name| Some((name.to_string(), path::absolute(env::var_os(name)?).ok()?)));
        let places = Places {
            files: self.files.iter().map(path::absolute).collect::<io::Result<_>>()?,
            home: path::absolute(
                home.clone().or_else(env::home_dir).context("there is no home folder; pass --home DIR")?,
            )?,
            moved: moved.collect(),
            system_root: path::absolute(system_root)?,
            project: project.as_deref().unwrap_or(".".as_ref()).canonicalize()?,
            remembered_projects: project.is_none() && self.lock.is_none(),
            clients: client.clone(),
            // A lock file is committed, and a person's own servers are not the project's business.
            scopes: if scope.is_empty() && self.lock.is_some() { vec![Scope::Project] } else { scope.clone() },
        };
        Ok(Sources { places, inventory: self.expect.as_ref().map(path::absolute).transpose()? })
    }

    fn options(&self, context: &Context) -> Result<scan::Options> {
        let lock = self.lock.as_deref().map(|path| match Lock::read(path)? {
            None if !self.update_lock => bail!("there is no lock file {}; make it with --update-lock", path.display()),
            lock => Ok(lock.unwrap_or_default()),
        });
        let Reading { agree, host, no_launch, public_only, include_disabled, timeout, concurrency, sandbox } =
            &self.reading;
        Ok(scan::Options {
            timeout: *timeout,
            concurrency: (*concurrency).into(),
            sandbox: (!host).then(|| sandbox.settings(context)),
            agreed: agree.clone(),
            no_launch: *no_launch,
            public_only: *public_only,
            include_disabled: *include_disabled,
            fail_on: self.fail_on,
            ignored: self.ignore.clone(),
            inventory: self.expect.as_deref().map(Inventory::read).transpose()?,
            lock: lock.transpose()?,
            updating: self.update_lock,
        })
    }
}

pub async fn run(context: &Context, args: Args) -> Result<Ending> {
    let (sources, options, started) = (args.sources()?, args.options(context)?, context.now());
    let scanner = tokio::task::spawn_blocking(Scanner::running);
    let snapshot = match &args.snapshot {
        Some(location) => Some(Snapshot::open(location).await?),
        None => None,
    };
    let found = sources.places.search(&|name| env::var(name).ok());
    let has_nothing = found.entries.is_empty() && found.unreadable.is_empty();
    ensure!(
        !has_nothing || options.lock != Some(Lock::default()),
        "this project configures no server to lock; name a file, or widen the search with --scope or --project"
    );
    stop_on_signals(context)?;
    let agrees = |question: &Question<'_>| {
        ask(question.to_string())
            .map(|answer| answer.is_ok_and(|answer| ["y", "yes"].contains(&&*answer.to_lowercase())))
            .boxed()
    };
    let scan = scan::run(found, &options, snapshot.as_ref(), has_terminal().then_some(&agrees as Ask<'_>));
    let report = context.stop.run_until_cancelled(scan).await.context("the scan was stopped")??;

    if let (Some(lock), Some(path), true) = (&options.lock, &args.lock, args.update_lock) {
        lock.updated(&report).write(path)?;
    }
    let sarif = || serde_json::to_string_pretty(&report.to_sarif(&sources.places.project));
    if let Some(path) = &args.sarif {
        fs::write(path, sarif()? + "\n").with_context(|| format!("cannot write {}", path.display()))?;
    }
    let scanner = scanner.await?.context("cannot take this program's checksum for the receipt")?;
    let receipt = sources.receipt(&receipt::sources(context), &report, started, scanner)?;
    args.receipts.open(context).write(&Receipt::Scan(receipt))?;
    let printed = match args.format {
        Format::Text => context.report(&report),
        Format::Json => Context { json: true, ..context.clone() }.report(&report),
        Format::Sarif => Ok(writeln!(io::stdout(), "{}", sarif()?)?),
        Format::Markdown => Ok(writeln!(io::stdout(), "{}", report.to_markdown())?),
    };
    // `scan | head` must not turn a failure into a success.
    match (report.failures(), report.gaps()) {
        (0, 0) => printed.map(|()| Ending::Done),
        (0, _) => Ok(Ending::WithGaps),
        _ => Ok(Ending::Status(1)),
    }
}
