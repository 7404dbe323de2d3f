//! The list of owners who have asked not to be read.

use std::{collections::HashSet, str::FromStr};

use url::{Host, Url};

/// Hosts, addresses and registry names that are not read, one a line.
///
/// ```
/// let list: tooltrail_crawler::OptOuts = "example.com  # and its subdomains\nio.github.ada/*".parse()?;
/// assert!(list.covers_url(&"https://mcp.example.com/v1".parse()?));
/// assert!(list.covers_name("io.github.ada/weather"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct OptOuts {
    hosts: HashSet<String>,
    /// Each a host and a path.
    places: HashSet<String>,
    names: HashSet<String>,
}

/// A line that is no opt-out.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {0} is not a host, a URL or a registry name")]
pub struct InvalidOptOut(usize);

impl OptOuts {
    /// Whether nobody is listed.
    pub fn is_empty(&self) -> bool {
        self.hosts.is_empty() && self.places.is_empty()
    }

    /// Whether `url` is on a listed host or a subdomain of one, or at or under a listed URL.
    pub fn covers_url(&self, url: &Url) -> bool {
        let host = host_of(url);
        let mut parents = std::iter::successors(Some(host), |name| Some(name.split_once('.')?.1));
        let mut folders = std::iter::successors(Some(url.path()), |path| Some(path.rsplit_once('/')?.0));
        parents.any(|name| self.hosts.contains(name))
            || !self.places.is_empty() && folders.any(|path| self.places.contains(&format!("{host}{path}")))
    }

    /// Whether a registry name, or its whole namespace, is listed.
    pub fn covers_name(&self, name: &str) -> bool {
        if self.names.is_empty() {
            return false;
        }
        let name = name.to_lowercase();
        self.names.contains(&name)
            || name.split_once('/').is_some_and(|(namespace, _)| self.names.contains(&format!("{namespace}/*")))
    }

    fn add(&mut self, line: &str) -> Option<()> {
        if line.contains(char::is_whitespace) {
            return None;
        }
        let line = line.trim_end_matches('/');
        if line.contains('/') {
            // Without a scheme, `example.com/mcp` could be a registry name or an address, so it is both.
            let url = if line.contains("://") { line.to_owned() } else { format!("https://{line}") };
            let url = Url::parse(&url).ok().filter(Url::has_host)?;
            self.places.insert(format!("{}{}", host_of(&url), url.path().trim_end_matches(['/', '*'])));
            self.names.insert(line.to_lowercase());
        } else {
            let host = Host::parse(line.trim_start_matches(['*', '.']).trim_end_matches('.')).ok()?.to_string();
            host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_:[]".contains(&byte)).then_some(())?;
            self.hosts.insert(host);
        }
        Some(())
    }
}

fn host_of(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_end_matches('.')
}

impl FromStr for OptOuts {
    type Err = InvalidOptOut;

    fn from_str(text: &str) -> Result<Self, InvalidOptOut> {
        let mut list = Self::default();
        for (index, line) in text.replace("\r\n", "\n").split(['\n', '\r']).enumerate() {
            let line = line.split('#').next().unwrap_or_default().trim();
            if !line.is_empty() {
                list.add(line).ok_or(InvalidOptOut(index + 1))?;
            }
        }
        Ok(list)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn a_line_covers_what_is_under_it_and_nothing_beside_it() {
        let list: OptOuts =
            "Example.COM.\r\n\r\nhttps://shared.test/ada/\r*.wild.test\nio.github.Ada/One".parse().unwrap();
        let covers = |url: &str| list.covers_url(&url.parse().unwrap());
        for url in
            ["http://a.example.com.:8/x", "https://shared.test/ada", "http://shared.test/ada/mcp", "http://a.wild.test"]
        {
            assert!(covers(url), "{url}");
        }
        for url in ["https://notexample.com", "https://shared.test/adam", "https://shared.test/"] {
            assert!(!covers(url), "{url}");
        }
        assert!(list.covers_name("io.github.ada/one") && !list.covers_name("io.github.ada/two"));
    }

    #[test]
    fn a_line_that_would_cover_nothing_is_an_error() {
        for line in ["a.test b.test", "a.test,b.test", "a.test:8080", "https://"] {
            assert_eq!(format!("# owners\n{line}").parse::<OptOuts>().unwrap_err(), InvalidOptOut(2), "{line}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), ..ProptestConfig::default() })]

        #[test]
        fn no_other_line_undoes_an_opt_out(noise in "[a-z.:/*#\\[\\]é \r\n]{0,30}") {
            if let Ok(list) = format!("{noise}\nexample.com").parse::<OptOuts>() {
                prop_assert!(list.covers_url(&"https://example.com/".parse().unwrap()));
            }
        }
    }
}
