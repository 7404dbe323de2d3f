//! Which versions of a package are still to be read.

use std::collections::HashMap;

use itertools::Itertools;
use tooltrail_records::{OK, Observation};

use crate::{Launch, Package, Reason, Release, Releases};

/// An installation that has run out of time this often is taken to be too large.
const MOST_TIMEOUTS: usize = 3;

/// Which versions to run although they have been run before.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString, strum::VariantNames, strum::Display)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Again {
    /// Those that gave no tool list.
    Failed,
    /// Every one.
    All,
}

/// What the user asks for.
#[derive(Debug, Clone, Default)]
pub struct Wanted {
    /// Whether to read its whole history.
    pub history: bool,
    /// Versions to read in any case.
    pub versions: Vec<String>,
    /// Whether its history includes prereleases.
    pub prereleases: bool,
    /// Which versions to run again.
    pub again: Option<Again>,
    /// The user's arguments. A version that failed with others is run again.
    pub args: Vec<String>,
}

/// A package's versions, sorted by what is to be done. Each list has the newest first.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Due {
    /// Those released since the newest one that was tried; of a package never tried, its newest.
    pub new: Vec<Release>,
    /// The others that were never tried.
    pub history: Vec<Release>,
    /// Those to be tried again.
    pub again: Vec<Release>,
    /// How many need no further try.
    pub settled: u32,
    /// Versions asked for by name that cannot be read.
    pub missing: Vec<String>,
    /// How many other versions cannot be read, by the reason.
    pub skipped: Vec<(&'static str, u32)>,
}

impl Due {
    /// `past` is the package's observations, oldest first, and `runtimes` what the sandbox
    /// [offers](crate::Sandbox::runtimes) now.
    pub fn new(package: &Package, releases: Releases, past: &[Observation], wanted: &Wanted, runtimes: &str) -> Self {
        let tries: HashMap<_, _> =
            past.iter().filter_map(|row| Some((row.attempt.version.as_ref()?, row))).into_group_map();
        let newest_tried = past.iter().filter_map(|row| row.attempt.released_at).max();
        let Releases { published, unpublished, undated } = releases;
        let is_published =
            |name: &&String| published.iter().any(|release| package.same_version(name, &release.version));
        let missing = wanted.versions.iter().filter(|name| !is_published(name)).cloned().collect();
        let (mut due, mut prereleases) = (Self { missing, ..Self::default() }, 0);
        for release in published.into_iter().rev() {
            let is_named = wanted.versions.iter().any(|name| package.same_version(name, &release.version));
            match tries.get(&release.version) {
                _ if !is_named && !wanted.history => {}
                _ if !is_named && release.prerelease && !wanted.prereleases => prereleases += 1,
                Some(tries) if deserves_another(tries, &release, wanted, runtimes) => due.again.push(release),
                Some(_) => due.settled += 1,
                None if newest_tried.map_or(due.new.is_empty(), |tried| release.released_at > tried) => {
                    due.new.push(release)
                }
                None => due.history.push(release),
            }
        }
        if wanted.history {
            let untried =
                |versions: Vec<String>| versions.iter().filter(|version| !tries.contains_key(version)).count() as u32;
            due.skipped =
                vec![("prerelease", prereleases), ("unpublished", untried(unpublished)), ("undated", untried(undated))];
        }
        due
    }
}

fn deserves_another(tries: &[&Observation], release: &Release, wanted: &Wanted, runtimes: &str) -> bool {
    let Some(Observation { attempt, observed_at, .. }) = tries.last() else { return true };
    let is = |reason: Reason| attempt.outcome == reason.to_string();
    let launch = attempt.launch.as_ref().and_then(|json| serde_json::from_str::<Launch>(json).ok());
    match wanted.again {
        Some(Again::All) => true,
        _ if tries.iter().any(|row| row.attempt.outcome == OK) => false,
        Some(Again::Failed) => true,
        None if !wanted.args.is_empty() && launch.is_some_and(|launch| launch.args != wanted.args) => true,
        None if is(Reason::RuntimeMismatch) => attempt.runtime.as_deref() != Some(runtimes),
        None if is(Reason::InstallTimeout) => tries.len() < MOST_TIMEOUTS,
        // We came before its day was over, and what it lacked may have been published since.
        None if is(Reason::Unresolvable) || is(Reason::NeedsBuild) => *observed_at < release.cutoff(),
        None => Reason::OURS.into_iter().any(is),
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use tooltrail_definitions::Id;
    use tooltrail_records::{Attempt, utc_date};

    use super::*;
    use crate::Ecosystem;

    fn day(number: i64) -> Timestamp {
        Timestamp::from_second(number * 86_400).unwrap()
    }

    /// Version N.0.0 is released on day 10 N.
    fn tried(major: i64, outcome: &str, on: i64) -> Observation {
        let attempt = Attempt {
            outcome: outcome.to_owned(),
            version: Some(format!("{major}.0.0")),
            released_at: Some(day(10 * major)),
            runtime: Some("node 20".to_owned()),
            launch: Some(r#"{"command": "a", "args": []}"#.to_owned()),
            ..Attempt::default()
        };
        let (observed_at, observed_on) = (day(on), utc_date(day(on)));
        Observation {
            target_id: Id::of(""),
            observed_at,
            observed_on,
            run_id: None,
            toolset_id: None,
            tool_count: None,
            attempt,
        }
    }

    /// The major numbers that are new, history and to be tried again. Version 5 is a prerelease.
    fn due(past: &[Observation], wanted: &Wanted, runtimes: &str) -> [String; 3] {
        let release = |major: i64| Release {
            version: format!("{major}.0.0"),
            released_at: day(10 * major),
            prerelease: major == 5,
            withdrawn: None,
            checksum: None,
        };
        let releases = Releases { published: (1..=5).map(release).collect(), ..Releases::default() };
        let due = Due::new(&Package::new(Ecosystem::Npm, "a").unwrap(), releases, past, wanted, runtimes);
        [due.new, due.history, due.again].map(|list| list.iter().map(|release| &release.version[..1]).collect())
    }

    fn history() -> Wanted {
        Wanted { history: true, ..Wanted::default() }
    }

    #[test]
    fn new_versions_come_before_history() {
        assert_eq!(due(&[], &history(), ""), ["4", "321", ""]);
        assert_eq!(due(&[tried(2, OK, 99)], &history(), ""), ["43", "1", ""]);
        assert_eq!(due(&[], &Wanted { versions: vec!["v5.0.0".into()], ..Wanted::default() }, ""), ["5", "", ""]);
    }

    #[test]
    fn only_our_own_failures_are_tried_again_unasked() {
        let past =
            [tried(1, "exited", 99), tried(2, "index_error", 99), tried(3, "runtime_mismatch", 99), tried(4, OK, 99)];
        assert_eq!(due(&past, &history(), "node 20")[2], "2");
        assert_eq!(due(&past, &history(), "node 24")[2], "32");
        assert_eq!(due(&past, &Wanted { again: Some(Again::Failed), ..history() }, "node 20")[2], "321");
        assert_eq!(due(&past, &Wanted { args: vec!["/tmp".into()], ..history() }, "node 20")[2], "321");
        assert_eq!(due(&past, &Wanted { again: Some(Again::All), ..history() }, "node 20")[2], "4321");
    }

    #[test]
    fn tries_that_cannot_get_better_stop() {
        let early = [tried(1, "unresolvable", 10), tried(2, "unresolvable", 22), tried(3, "install_timeout", 99)];
        assert_eq!(due(&early, &history(), "")[2], "31");
        assert_eq!(due(&[0; MOST_TIMEOUTS].map(|_| tried(3, "install_timeout", 99)), &history(), "")[2], "");
    }
}
