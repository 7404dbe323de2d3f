//! Opting out through `robots.txt` (RFC 9309).
//!
//! Only rules that name tooltrail count. A server in the registry has asked for clients, and the `Disallow: /` that
//! keeps search engines off an API does not take that back.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use texting_robots::Robot;
use tooltrail_protocol::Failure;
use url::Url;

pub(crate) const MAX_BYTES: usize = 512 << 10;
const AGENT: &str = "tooltrail";
/// Under the RFC's 24 hours, so that a nightly crawl always asks again.
const ABSENCE_LASTS: SignedDuration = SignedDuration::from_hours(20);
/// Each wildcard rule is compiled, so a file that names us and has more is simply taken as a refusal.
const MAX_WILDCARDS: usize = 1000;

/// What is worth remembering of an origin's `robots.txt`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RobotsNote {
    /// There was none at this Unix time.
    AbsentAt(i64),
    /// It does not name tooltrail.
    Silent,
    /// It names tooltrail, so while it cannot be fetched, nothing there is read.
    NamesUs,
}

pub(crate) enum Rules {
    AllowAll,
    RefuseAll,
    Some(Box<Robot>),
}

impl RobotsNote {
    pub(crate) fn spares_asking(self) -> bool {
        let Self::AbsentAt(second) = self else { return false };
        (0..ABSENCE_LASTS.as_secs()).contains(&Timestamp::now().as_second().saturating_sub(second))
    }
}

impl Rules {
    /// The rules that follow from asking, and what to note for next time.
    pub(crate) fn new(fetched: Result<Vec<u8>, Failure>, earlier: Option<RobotsNote>) -> (Self, Option<RobotsNote>) {
        match fetched {
            Ok(file) => match Self::parse(&String::from_utf8_lossy(&file)) {
                Some(rules) => (rules, Some(RobotsNote::NamesUs)),
                None => (Self::AllowAll, Some(RobotsNote::Silent)),
            },
            Err(Failure { http_status: Some(400..=428 | 430..500), .. }) => {
                (Self::AllowAll, Some(RobotsNote::AbsentAt(Timestamp::now().as_second())))
            }
            Err(_) if earlier == Some(RobotsNote::NamesUs) => (Self::RefuseAll, None),
            Err(_) => (Self::AllowAll, None),
        }
    }

    /// The rules for us, if the file names us.
    fn parse(file: &str) -> Option<Self> {
        let lines = || file.trim_start_matches('\u{feff}').split(['\n', '\r']);
        if !lines().any(names_us) {
            return None;
        }
        let ours = format!("User-agent: {AGENT}");
        let file: Vec<_> = lines().map(|line| if names_us(line) { &ours } else { line }).collect();
        let is_small = file.iter().filter(|line| line.contains(['*', '$'])).count() <= MAX_WILDCARDS;
        let robot = is_small.then(|| Robot::new(AGENT, file.join("\n").as_bytes()).ok()).flatten();
        Some(robot.map_or(Self::RefuseAll, |robot| Self::Some(Box::new(robot))))
    }

    pub(crate) fn allow(&self, url: &Url) -> bool {
        match self {
            Self::AllowAll => true,
            Self::RefuseAll => false,
            Self::Some(robot) => robot.allowed(url.as_str()),
        }
    }
}

/// People paste the whole `User-Agent`, version and all.
fn names_us(line: &str) -> bool {
    line.split_once(':').is_some_and(|(key, value)| {
        let product = value.trim().split(['/', ' ', '\t', '#']).next().unwrap_or_default();
        key.trim().eq_ignore_ascii_case("user-agent") && product.eq_ignore_ascii_case(AGENT)
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn allows(file: &str) -> bool {
        Rules::new(Ok(file.into()), None).0.allow(&"https://example.com/a/mcp".parse().unwrap())
    }

    #[test]
    fn only_a_rule_that_names_us_and_the_path_refuses() {
        assert!(allows("User-agent: *\nDisallow: /"));
        assert!(allows("User-agent: tooltrail-other\nDisallow: /"));
        assert!(allows("User-agent: *\nDisallow: /\n\nUser-agent: tooltrail\nDisallow: /b"));
        assert!(allows("User-agent: tooltrail\nDisallow: /\nAllow: /a/"));
        assert!(!allows("\u{feff}user-agent: ToolTrail/0.1 (+x)\r\ndisallow: /*/mcp$\r\n"));
        assert!(!allows("User-agent: other\rUser-agent: tooltrail # please\rDisallow: /a"));
    }

    #[test]
    fn an_absence_is_trusted_for_less_than_a_day() {
        let hours_ago = |hours: i64| RobotsNote::AbsentAt(Timestamp::now().as_second() - hours * 3600).spares_asking();
        assert_eq!([-1, 1, 23].map(hours_ago), [false, true, false]);
    }

    proptest! {
        #[test]
        fn a_file_that_does_not_name_us_never_refuses(file in "((User-agent|Disallow|Allow): ?[*/a$]{0,3}|\\PC{0,5}|[\r\n]){0,12}") {
            prop_assert!(allows(&file));
            allows(&format!("User-agent: tooltrail\n{file}"));
        }
    }
}
