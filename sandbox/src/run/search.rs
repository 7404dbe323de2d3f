//! Trying launches of an installed version until one lists its tools.

use tooltrail_protocol::Outcome;

use super::{Miss, list};
use crate::{
    Failure, Hints, Launch, Listed, Package, Reason, Stage,
    container::Job,
    installed::{Installed, Program, TREE},
    launch::{Entry, Search},
    machine::Machine,
};

const MOST_TIMEOUTS: usize = 2;
const COPY: &str = "/tmp/pkg";

/// The first launch that lists any tools; or else the first that lists none; or else the failure that says most.
pub async fn search(
    machine: &Machine,
    package: &Package,
    installed: &Installed,
    hints: &Hints,
) -> (Option<Launch>, Result<Listed, Failure>) {
    let entry = Entry::parse(hints.entry.as_deref());
    let names = installed.programs.iter().map(|program| program.name.as_str()).collect();
    let mut search = Search::new(package, names, hints, &entry);
    let nothing = Failure::new(Stage::Launch, Reason::NoEntryPoint, "it has no bin, script or module to run");
    let (mut best, mut follow_ups, mut timeouts) = ((None, Err(nothing)), Vec::new(), 0);
    while let Some(launch) = search.next()
        && let Some(program) = installed.programs.iter().find(|program| program.name == launch.command)
    {
        let Miss { failure, complaint } = match list(machine, &job(machine, installed, program, &launch), &entry).await
        {
            Ok(listed) if !listed.toolset.tools().is_empty() => return (Some(launch), Ok(listed)),
            Ok(empty) => {
                best = if best.1.is_ok() { best } else { (Some(launch), Ok(empty)) };
                continue;
            }
            // With a launch untried through our fault, nothing is known of the others' worth.
            Err(Miss { failure, .. }) if failure.reason.is_ours() => return (Some(launch), Err(failure)),
            Err(miss) => miss,
        };
        timeouts += usize::from(failure.reason == Reason::Server(Outcome::Timeout));
        let is_over = timeouts == MOST_TIMEOUTS || failure.reason.is_limit();
        let learnt = search.learn(&launch, &complaint);
        // What goes wrong once a program has what it asked for is nearer the cause.
        if best.1.is_err() && (best.0.is_none() || follow_ups.first() == Some(&launch)) {
            (best, follow_ups) = ((Some(launch), Err(failure)), learnt);
        }
        if is_over {
            break;
        }
    }
    if let Err(failure) = &mut best.1
        && failure.reason == Reason::Server(Outcome::Exited)
        && !installed.fits_runtime
    {
        failure.reason = Reason::RuntimeMismatch;
    }
    best
}

pub fn job(machine: &Machine, installed: &Installed, program: &Program, launch: &Launch) -> Job {
    let mut job = machine.server();
    installed.equip(&mut job);
    let place = |word: &String| if launch.copied { word.replacen(TREE, COPY, 1) } else { word.clone() };
    job.command = program.command.iter().map(place).chain(launch.args.iter().cloned()).collect();
    job.variables.extend(launch.env.clone());
    if launch.copied {
        job.disk = Job::ROOMY;
        job.wrap(&format!(r#"cp -RP {TREE} {COPY} && exec "$@""#), []);
    }
    job
}
