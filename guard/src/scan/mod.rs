//! Reading every configured server, and saying what was found and what was not covered.

mod consent;
mod inventory;
mod lock;
mod markdown;
mod reading;
mod record;
mod report;
mod sarif;
mod text;

use std::{collections::HashMap, fmt::Display, path::Path, str::FromStr, time::Duration};

pub use consent::{Agreement, Question};
use futures::{StreamExt, future::BoxFuture, stream};
pub use inventory::Inventory;
use itertools::Itertools;
pub use lock::{Drift, Lock};
pub use reading::Place;
pub use record::{Record, Served};
pub use report::{Coverage, Gap, Report, Server, Unreadable};
use tokio::sync::OnceCell;
use tooltrail_sandbox::{Sandbox, Unavailable};
use tooltrail_snapshots::Snapshot;

use self::reading::Attempt;
use crate::{
    Launch,
    clients::{Entry, Found, Setup},
    findings::{Rule, Severity},
};

/// How to scan.
#[derive(Debug, Clone)]
pub struct Options {
    /// The time for one server, not counting the installation of its package.
    pub timeout: Duration,
    /// How many servers are read at once.
    pub concurrency: usize,
    /// Where commands run. Without it, a person is asked about each.
    pub sandbox: Option<tooltrail_sandbox::Settings>,
    /// What a person has agreed to in advance.
    pub agreed: Vec<Agreement>,
    /// Whether no command is run at all.
    pub no_launch: bool,
    /// Whether URLs at private and loopback addresses are left alone.
    pub public_only: bool,
    /// Whether servers that are switched off are read too.
    pub include_disabled: bool,
    /// The least severity that fails.
    pub fail_on: Severity,
    /// Rules that a person has accepted.
    pub ignored: Vec<Ignored>,
    /// The servers that there should be.
    pub inventory: Option<Inventory>,
    /// What to hold the servers to.
    pub lock: Option<Lock>,
    /// Whether the lock is about to be rewritten, so that departing from it is no failure.
    pub updating: bool,
}

/// `RULE`, or `SERVER:RULE` for one server only.
#[derive(Debug, Clone)]
pub struct Ignored {
    server: Option<String>,
    rule: Rule,
}

impl FromStr for Ignored {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (server, rule) =
            text.rsplit_once(':').map_or((None, text), |(server, rule)| (Some(server.to_owned()), rule));
        let unknown = |_| format!("the rules are {}", <Rule as strum::VariantArray>::VARIANTS.iter().join(", "));
        Ok(Self { server, rule: rule.parse().map_err(unknown)? })
    }
}

/// Puts a question to a person, and says whether they agreed.
pub type Ask<'a> = &'a (dyn Fn(&Question<'_>) -> BoxFuture<'static, bool> + Sync);

/// Reads what was `found`. Without someone to `ask`, whatever needs agreement and has none counts as declined.
pub async fn run(
    found: Found,
    options: &Options,
    snapshot: Option<&Snapshot>,
    ask: Option<Ask<'_>>,
) -> Result<Report, tooltrail_snapshots::Error> {
    let plans = found.entries.iter().map(|entry| plan(entry, options)).collect_vec();
    // Several clients often have the same server. It is read, and asked about, once.
    let jobs = plans.iter().flatten().flatten().unique_by(|job| job.key()).collect_vec();
    let sandbox = OnceCell::new();
    let unasked = stream::iter(&jobs).map(|job| job.unasked(options, &sandbox));
    let mut attempts: Vec<_> = unasked.buffered(options.concurrency).collect().await;
    if let Some(Ok(sandbox)) = sandbox.into_inner() {
        sandbox.close().await;
    }
    for (job, attempt) in jobs.iter().zip(&mut attempts) {
        let (Err(gap), Some(ask)) = (&attempt.result, ask) else { continue };
        if matches!(attempt.place, None | Some(Place::Sandbox)) {
            let agrees = ask(&Question { entry: job.entry, setup: job.setup, reason: &gap.detail }).await;
            let declined = || Attempt::untried(Gap::new(Gap::DECLINED, "you did not agree to it"));
            *attempt = if agrees { job.agreed(options).await } else { declined() };
        }
    }
    let attempts: HashMap<_, _> = jobs.iter().map(|job| job.key()).zip(attempts).collect();
    let attempt = |plan: &Result<Job<'_>, Gap>| match plan {
        Ok(job) => attempts[&job.key()].clone(),
        Err(gap) => Attempt::untried(gap.clone()),
    };
    let servers =
        found.entries.iter().zip(&plans).map(|(entry, plan)| Server::new(entry, plan.as_ref().map(attempt), options));
    let mut report = Report::new(&found, servers.collect(), options);
    if let Some(snapshot) = snapshot {
        record::look_up(snapshot, &mut report.servers).await?;
        report.snapshot = Some(snapshot.manifest().name.clone());
    }
    Ok(report)
}

/// None for a server that is switched off.
fn plan<'a>(entry: &'a Entry, options: &Options) -> Option<Result<Job<'a>, Gap>> {
    if entry.disabled && !options.include_disabled {
        return None;
    }
    let is_unreviewed =
        !options.updating && options.lock.as_ref().is_some_and(|lock| lock.launch_drift(entry).is_some());
    Some(match &entry.setup {
        Err(unusable) => Err(unusable.into()),
        Ok(_) if is_unreviewed => Err(Gap::new("not_locked", "a launch that is not in the lock is not used")),
        Ok(Setup { launch: Launch::Program(_), .. }) if options.no_launch => {
            Err(Gap::new("not_launched", "--no-launch was given"))
        }
        Ok(setup) => Ok(Job { entry, setup, is_agreed: options.agreed.contains(&consent::agreement(entry)) }),
    })
}

struct Job<'a> {
    entry: &'a Entry,
    setup: &'a Setup,
    is_agreed: bool,
}

impl<'a> Job<'a> {
    fn key(&self) -> (&'a Launch, Option<&'a Path>, bool, bool) {
        let is_program = matches!(self.setup.launch, Launch::Program(_));
        let would_disclose = !is_program && consent::would_disclose(self.entry, self.setup);
        (&self.setup.launch, is_program.then_some(&self.setup.directory), self.is_agreed, would_disclose)
    }

    /// As much as can be done without asking.
    async fn unasked(&self, options: &Options, sandbox: &OnceCell<Result<Sandbox, Unavailable>>) -> Attempt {
        let declined = |why: &dyn Display| Attempt::untried(Gap::new(Gap::DECLINED, why));
        match (&self.setup.launch, &options.sandbox) {
            _ if self.is_agreed => self.agreed(options).await,
            (Launch::Remote(_), _) if consent::would_disclose(self.entry, self.setup) => {
                declined(&"a project's server would be sent values from this machine")
            }
            (Launch::Remote(_), _) => self.agreed(options).await,
            (Launch::Program(_), None) => declined(&"--host was given"),
            (Launch::Program(program), Some(settings)) => {
                let settings = tooltrail_sandbox::Settings { timeout: options.timeout, ..settings.clone() };
                match sandbox.get_or_init(|| Sandbox::open(settings)).await {
                    Ok(sandbox) => reading::sandboxed(sandbox, program, self.setup).await,
                    Err(unavailable) => declined(unavailable),
                }
            }
        }
    }

    async fn agreed(&self, options: &Options) -> Attempt {
        match &self.setup.launch {
            Launch::Program(program) => reading::on_host(program, self.setup, options.timeout).await,
            Launch::Remote(remote) => {
                reading::remote(remote, self.setup.is_sse, options.timeout, options.public_only).await
            }
        }
    }
}
