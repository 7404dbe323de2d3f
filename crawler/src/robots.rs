//! Opting out through `robots.txt` (RFC 9309).
//!
//! Only rules that name tooltrail count. A server in the registry has asked for clients, and the `Disallow: /` that
//! keeps search engines off an API does not take that back.

use texting_robots::Robot;
use tooltrail_protocol::Failure;
use url::Url;

pub(crate) const MAX_BYTES: usize = 512 << 10;
const AGENT: &str = "tooltrail";
/// Each wildcard rule is compiled, so a file that names us and has more is simply taken as a refusal.
const MAX_WILDCARDS: usize = 1000;

pub(crate) enum Rules {
    AllowAll,
    RefuseAll,
    /// The file could not be fetched.
    Unknown,
    Some(Box<Robot>),
}

impl Rules {
    /// The rules that follow from asking.
    pub(crate) fn new(fetched: Result<Vec<u8>, Failure>) -> Self {
        match fetched {
            Ok(file) => Self::parse(&String::from_utf8_lossy(&file)).unwrap_or(Self::AllowAll),
            Err(Failure { http_status: Some(400..=428 | 430..500), .. }) => Self::AllowAll,
            Err(_) => Self::Unknown,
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

    /// Whether `url` may be read, if that is known.
    pub(crate) fn allow(&self, url: &Url) -> Option<bool> {
        match self {
            Self::AllowAll => Some(true),
            Self::RefuseAll => Some(false),
            Self::Unknown => None,
            Self::Some(robot) => Some(robot.allowed(url.as_str())),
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
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn allows(file: &str) -> bool {
        Rules::new(Ok(file.into())).allow(&"https://example.com/a/mcp".parse().unwrap()).unwrap()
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

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), ..ProptestConfig::default() })]

        #[test]
        fn a_file_that_does_not_name_us_never_refuses(file in "((User-agent|Disallow|Allow): ?[*/a$]{0,3}|\\PC{0,5}|[\r\n]){0,12}") {
            prop_assert!(allows(&file));
            allows(&format!("User-agent: tooltrail\n{file}"));
        }
    }
}
