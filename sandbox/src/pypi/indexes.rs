//! The indexes of the user's uv, with their credentials.

use std::{env, fs, path::PathBuf};

use itertools::Itertools;
use percent_encoding::percent_decode_str;
use url::Url;

/// Makes uv print its indexes, passwords included, without asking any of them.
pub const QUESTION: [&str; 7] = ["pip", "compile", "--offline", "--no-cache", "--no-header", "--emit-index-url", "-"];

/// In the order in which uv asks them, so the default is last. Never log one.
pub struct Indexes(pub Vec<Url>);

impl Indexes {
    /// Reads the answer to [`QUESTION`], and adds the credentials that uv keeps apart from an address.
    pub fn new(answer: &str) -> Option<Self> {
        let given = |option| answer.lines().filter_map(move |line| Url::parse(line.strip_prefix(option)?.trim()).ok());
        let mut urls: Vec<_> = given("--extra-index-url").chain([given("--index-url").next()?]).collect();
        let netrc = env::var_os("NETRC").map(PathBuf::from).or(env::home_dir().map(|home| home.join(".netrc")));
        let (netrc, names) = (netrc.and_then(|path| fs::read_to_string(path).ok()).unwrap_or_default(), names());
        for url in urls.iter_mut().filter(|url| url.password().is_none()) {
            let name =
                names.iter().find(|(_, named)| named.trim_end_matches('/') == url.as_str().trim_end_matches('/'));
            let login = name.and_then(|(name, _)| login_in_variables(name));
            if let Some((user, password)) = login.or_else(|| login_in_netrc(&netrc, url.host_str()?)) {
                // The setters take a percent sign for an escape.
                let [user, password] = [user, password].map(|part| part.replace('%', "%25"));
                let _ = (url.set_username(&user), url.set_password(Some(&password)));
            }
        }
        Some(Self(urls))
    }

    /// The variables that give another uv the same indexes.
    pub fn variables(&self) -> Vec<(String, String)> {
        let Some((default, others)) = self.0.split_last() else { return Vec::new() };
        let others = (!others.is_empty()).then(|| ("UV_INDEX".to_owned(), others.iter().join(" ")));
        others.into_iter().chain([("UV_DEFAULT_INDEX".to_owned(), default.to_string())]).collect()
    }

    pub fn secrets(&self) -> Vec<String> {
        // A token can stand in the user's place.
        let secrets = self.0.iter().map(|url| url.password().unwrap_or(url.username()));
        secrets.flat_map(|secret| [secret.to_owned(), percent_decode_str(secret).decode_utf8_lossy().into()]).collect()
    }
}

/// The name and address of each index that has a name.
fn names() -> Vec<(String, String)> {
    let variables = ["UV_INDEX", "UV_DEFAULT_INDEX"].map(|name| env::var(name).unwrap_or_default()).join(" ");
    let pairs = variables.split_whitespace().filter_map(|index| index.split_once('='));
    let config = env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).or(env::home_dir().map(|home| home.join(".config")));
    let files = [
        env::var_os("UV_CONFIG_FILE").map(PathBuf::from),
        config.map(|config| config.join("uv/uv.toml")),
        Some("/etc/uv/uv.toml".into()),
    ];
    let tables = files.into_iter().filter_map(|file| fs::read_to_string(file?).ok()?.parse::<toml::Table>().ok());
    let indexes = tables.filter_map(|table| table.get("index")?.as_array().cloned()).flatten();
    let named = |index: toml::Value| Some((index.get("name")?.as_str()?.into(), index.get("url")?.as_str()?.into()));
    pairs.map(|(name, url)| (name.to_owned(), url.to_owned())).chain(indexes.filter_map(named)).collect()
}

fn login_in_variables(index: &str) -> Option<(String, String)> {
    let name = index.to_uppercase().replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    let [user, password] = ["USERNAME", "PASSWORD"].map(|part| env::var(format!("UV_INDEX_{name}_{part}")).ok());
    (user.is_some() || password.is_some()).then(|| (user.unwrap_or_default(), password.unwrap_or_default()))
}

fn login_in_netrc(netrc: &str, host: &str) -> Option<(String, String)> {
    let lines = netrc.lines().filter(|line| !line.trim_start().starts_with('#'));
    let words: Vec<_> = lines.flat_map(str::split_whitespace).map(|word| word.trim_matches('"')).collect();
    let start = words.windows(2).position(|pair| pair == ["machine", host])? + 2;
    let entry = || words[start..].iter().tuples().take_while(|(key, _)| !["machine", "default"].contains(key));
    let field = |name| entry().find(|(key, _)| **key == name).map(|(_, value)| (*value).to_owned());
    Some((field("login").unwrap_or_default(), field("password")?))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_login_is_its_own_machine_s_alone() {
        let netrc = "# machine a login x password y\nmachine a\n login ada\nmachine b login bo password \"pw\"\ndefault password z";
        assert_eq!(login_in_netrc(netrc, "a"), None);
        assert_eq!(login_in_netrc(netrc, "b"), Some(("bo".into(), "pw".into())));
        assert_eq!(login_in_netrc(netrc, "c"), None);
    }

    #[test]
    fn the_default_index_is_asked_last() {
        let indexes =
            Indexes::new("--index-url http://u:p%40w@a.test/\n--extra-index-url http://v:x@b.test/\n").unwrap();
        assert_eq!(indexes.0.iter().filter_map(Url::host_str).collect_vec(), ["b.test", "a.test"]);
        assert!(indexes.secrets().contains(&"p@w".to_owned()));
    }

    proptest! {
        #[test]
        fn a_password_is_a_word_of_the_file(netrc in "((machine|login|password|default|a|b|#)[ \n]){0,12}") {
            if let Some((_, password)) = login_in_netrc(&netrc, "a") {
                prop_assert!(netrc.split_whitespace().any(|word| word == password));
            }
        }
    }
}
