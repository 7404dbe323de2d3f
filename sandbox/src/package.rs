//! Packages and their versions.

use std::{fmt, str::FromStr, sync::LazyLock};

use jiff::{SignedDuration, Timestamp};
use regex::Regex;
use tooltrail_records::pypi_name;

/// Where a package is published.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Ecosystem {
    /// npm.
    Npm,
    /// PyPI.
    Pypi,
}

/// A package, by a name that is safe in a path, a URL and a command. It displays as its address.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Package {
    ecosystem: Ecosystem,
    name: String,
}

/// A package, and perhaps one of its versions: `npm:NAME`, `pypi:NAME@VERSION`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Spec {
    /// The package.
    pub package: Package,
    /// The version, as it was typed.
    pub version: Option<String>,
}

/// Text that names no package.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum InvalidSpec {
    /// It lacks its prefix.
    #[error("a package is npm:NAME or pypi:NAME, with @VERSION for just that one")]
    Form,
    /// The index would not take this name.
    #[error("{1:?} is not a valid {0} name")]
    Name(Ecosystem, String),
}

static NPM_NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?-u:@[\w~-][\w.~-]*/[\w~-]|[A-Za-z0-9~])(?-u:[\w.~-])*$").expect("it is valid"));
static PYPI_NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$").expect("it is valid"));
const LONGEST_NAME: usize = 214;

impl Package {
    /// Checks `name`, and spells a PyPI name the one way of PEP 503.
    pub fn new(ecosystem: Ecosystem, name: &str) -> Result<Self, InvalidSpec> {
        let valid = match ecosystem {
            _ if name.len() > LONGEST_NAME => None,
            Ecosystem::Npm => NPM_NAME.is_match(name).then(|| name.to_owned()),
            Ecosystem::Pypi => PYPI_NAME.is_match(name).then(|| pypi_name(name)),
        };
        valid.map(|name| Self { ecosystem, name }).ok_or_else(|| InvalidSpec::Name(ecosystem, name.to_owned()))
    }

    /// Where it is published.
    pub fn ecosystem(&self) -> Ecosystem {
        self.ecosystem
    }

    /// Its name there.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its name without an npm scope.
    pub(crate) fn short_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    /// Whether two spellings mean one version of it, as `v1.0.0` and `1.0.0` do.
    pub fn same_version(&self, one: &str, other: &str) -> bool {
        let python = |version: &str| version.parse::<pep440_rs::Version>().ok();
        one.trim_start_matches('v') == other.trim_start_matches('v')
            || (self.ecosystem == Ecosystem::Pypi && python(one).is_some_and(|one| Some(one) == python(other)))
    }
}

/// Splits `NAME@VERSION`, where an npm name can itself begin with `@`.
pub(crate) fn split_version(text: &str) -> (&str, Option<&str>) {
    match text.match_indices('@').find(|(at, _)| *at > 0) {
        Some((at, _)) => (&text[..at], Some(&text[at + 1..])),
        None => (text, None),
    }
}

impl fmt::Display for Package {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.ecosystem, self.name)
    }
}

impl FromStr for Spec {
    type Err = InvalidSpec;

    fn from_str(text: &str) -> Result<Self, InvalidSpec> {
        let (ecosystem, rest) = text.trim().split_once(':').ok_or(InvalidSpec::Form)?;
        let (name, version) = rest.split_once("==").map_or(split_version(rest), |(name, exact)| (name, Some(exact)));
        if version == Some("") {
            return Err(InvalidSpec::Form);
        }
        let package = Package::new(ecosystem.parse().or(Err(InvalidSpec::Form))?, name)?;
        Ok(Self { package, version: version.map(str::to_owned) })
    }
}

/// One version, as its index describes it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Release {
    /// Its number.
    pub version: String,
    /// When it was first uploaded.
    pub released_at: Timestamp,
    /// Whether its number marks it as a prerelease.
    pub prerelease: bool,
    /// `yanked` or `deprecated`, if it is.
    pub withdrawn: Option<&'static str>,
    /// The checksum of its archive.
    pub checksum: Option<String>,
}

impl Release {
    /// Dependencies are chosen among those released by this time. The day allows for ones that were published with it.
    pub(crate) fn cutoff(&self) -> Timestamp {
        self.released_at.checked_add(SignedDuration::from_hours(24)).unwrap_or(self.released_at)
    }
}

/// All that an index says of a package's versions.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Releases {
    /// Those that can be installed, oldest first.
    pub published: Vec<Release>,
    /// Those that were published and then removed.
    pub unpublished: Vec<String>,
    /// Those whose release time the index does not give, so that they have no place in the history.
    pub undated: Vec<String>,
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn specs_as_people_type_them() {
        for (typed, address, version) in [
            ("npm:@scope/name", "npm:@scope/name", None),
            (" NPM:@scope/name@1.0.0-rc.1\r", "npm:@scope/name", Some("1.0.0-rc.1")),
            ("PyPI:Mac_Letter.head@1", "pypi:mac-letter-head", Some("1")),
            ("pypi:time==0.6.2", "pypi:time", Some("0.6.2")),
        ] {
            let spec: Spec = typed.parse().unwrap();
            assert_eq!((spec.package.to_string().as_str(), spec.version.as_deref()), (address, version));
        }
    }

    #[test]
    fn only_names_of_an_index_are_packages() {
        for typed in
            ["time", "oci:x", "npm:", "npm:x@", "npm:../x", "npm:-g", "npm:a/b", "npm:@a/..", "pypi:a b", "pypi:."]
        {
            assert!(typed.parse::<Spec>().is_err(), "{typed}");
        }
    }

    proptest! {
        #[test]
        fn an_address_parses_back(text in r"(npm:|pypi:)?[@a-cA./=_é -]{0,12}") {
            if let Ok(Spec { package, .. }) = text.parse() {
                prop_assert_eq!(package.to_string().parse(), Ok(Spec { package, version: None }));
            }
        }
    }
}
