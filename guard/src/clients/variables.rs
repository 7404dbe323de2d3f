//! Variables in a configuration, in each client's spelling.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regex::{Captures, Regex};

use super::Client;
use crate::files;

static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{(?<name>[^{}]+?)(:-(?<default>[^{}]*))?\}").expect("the pattern is valid"));
static BARE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$([A-Za-z_][A-Za-z0-9_]*)").expect("the pattern is valid"));

/// `text` with the value of each `${NAME}` or `${NAME:-default}`, and the first name that had neither and was left.
pub fn expand(text: &str, mut value_of: impl FnMut(&str) -> Option<String>) -> (String, Option<String>) {
    let mut unresolved = None;
    let expanded = REFERENCE.replace_all(text, |found: &Captures<'_>| {
        let default = found.name("default").map(|default| default.as_str().to_owned());
        value_of(&found["name"]).filter(|value| !value.is_empty() || default.is_none()).or(default).unwrap_or_else(
            || {
                unresolved.get_or_insert(found["name"].to_owned());
                found[0].to_owned()
            },
        )
    });
    (expanded.into_owned(), unresolved)
}

/// What the variables in one file stand for.
pub(super) struct Variables<'a> {
    pub clients: &'a [Client],
    pub environment: &'a dyn Fn(&str) -> Option<String>,
    pub home: &'a Path,
    pub project: &'a Path,
    pub plugin: Option<&'a Path>,
}

impl Variables<'_> {
    /// As [`expand`], where the file's clients would. What is taken from this machine is noted in `borrowed`.
    pub fn fill(&self, text: &str, borrowed: &mut BTreeMap<String, String>) -> (String, Option<String>) {
        match self.clients {
            [Client::ClaudeDesktop | Client::Codex | Client::Zed] if self.plugin.is_none() => (text.to_owned(), None),
            [Client::Gemini] => expand(&BARE.replace_all(text, "$${$1}"), |name| self.value(name, borrowed)),
            _ => expand(text, |name| self.value(name, borrowed)),
        }
    }

    fn value(&self, name: &str, borrowed: &mut BTreeMap<String, String>) -> Option<String> {
        let path = |path: &Path| Some(path.to_string_lossy().into_owned());
        let value = match name.split_once(':').unwrap_or(("", name)) {
            ("", "userHome" | "HOME") => return path(self.home),
            ("", "workspaceFolder" | "workspacePath" | "CLAUDE_PROJECT_DIR") => return path(self.project),
            ("", "workspaceFolderBasename") => return path(self.project.file_name()?.as_ref()),
            ("", "pathSeparator" | "/") => return Some("/".to_owned()),
            ("", "extensionPath" | "__dirname") => return path(self.plugin?),
            ("", name) if name.ends_with("PLUGIN_ROOT") && self.plugin.is_some() => return path(self.plugin?),
            ("" | "env", name) => (self.environment)(name)?,
            ("file", file) if matches!(self.clients, [] | [Client::Windsurf]) => self.read(file)?.trim().to_owned(),
            _ => return None,
        };
        borrowed.insert(name.to_owned(), value.clone());
        Some(value)
    }

    pub fn locate(&self, path: &str) -> PathBuf {
        path.strip_prefix("~/").map_or_else(|| self.project.join(path), |rest| self.home.join(rest))
    }

    pub fn read(&self, path: &str) -> Option<String> {
        files::read_text(&Some(self.locate(path)).filter(|path| path.is_file())?).ok()
    }
}

/// The variables in an `envFile`.
pub(super) fn dotenv(text: &str) -> impl Iterator<Item = (String, String)> {
    text.lines().map(str::trim).filter(|line| !line.starts_with('#')).filter_map(|line| {
        let (name, value) = line.trim_start_matches("export ").split_once('=')?;
        let value = value.trim();
        let quoted = ['"', '\''].into_iter().find_map(|quote| Some(value.strip_prefix(quote)?.rsplit_once(quote)?.0));
        Some((name.trim().to_owned(), quoted.or(value.split(" #").next())?.trim_end().to_owned()))
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn defaults_fill_in_and_the_rest_is_left() {
        let value_of =
            |name: &str| [("A", "${B}"), ("EMPTY", "")].iter().find(|pair| pair.0 == name).map(|pair| pair.1.into());
        let expanded = expand("${A} ${EMPTY:-x} ${C:-http://a:1} ${input:key} $A", value_of);
        assert_eq!(expanded, ("${B} x http://a:1 ${input:key} $A".into(), Some("input:key".into())));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn text_with_no_value_stays(text in "[${}a:é ]{0,20}") {
            prop_assert_eq!(expand(&text, |_| None).0, text);
        }

        #[test]
        fn a_quoted_value_is_read_whole(value in "[ -~]{0,20}[!-~]") {
            let read: Vec<_> = dotenv(&format!("# A=b\r\n\nexport KEY = \"{value}\"\r\n")).collect();
            prop_assert_eq!(read, [("KEY".to_owned(), value)]);
        }
    }
}
