//! Telling a credential from the rest of a launch, and keeping it out of what is shown.

use std::{borrow::Cow, sync::LazyLock};

use itertools::Itertools;
use regex::{Captures, Regex};
use tooltrail_definitions::{Tool, Toolset};
use tooltrail_records::is_secret_name;

pub(crate) const MASK: &str = "***";

/// Shorter values are in too much ordinary text to be taken out of it.
const SHORTEST_REDACTED: usize = 6;

/// A URL's password, or a value in its query.
static IN_URL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?<before>://[^/:@ ]*:)(?<password>[^/ ]+)@|(?<key>[?&][A-Za-z0-9_.-]+)=(?<value>[^&# ]+)")
        .expect("the pattern is valid")
});

static LONG_WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new("[A-Za-z0-9_-]{20,}").expect("the pattern is valid"));

/// Whether a tool's parameter takes a credential. Among those a bare key or token is as a rule a record's or a page's.
pub(crate) fn is_credential_parameter(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace(['_', '-'], "");
    let endings = [
        "password",
        "passphrase",
        "secret",
        "apikey",
        "privatekey",
        "accesstoken",
        "authtoken",
        "mnemonic",
        "seedphrase",
    ];
    endings.iter().any(|ending| name.ends_with(ending))
}

/// `text` with what `replace` makes of each credential in a URL.
pub(crate) fn in_urls<'a>(text: &'a str, replace: &mut impl FnMut(&str) -> String) -> Cow<'a, str> {
    if !text.contains("://") {
        return text.into();
    }
    IN_URL.replace_all(text, |found: &Captures<'_>| match found.name("password") {
        Some(password) => format!("{}{}@", &found["before"], replace(password.as_str())),
        None if is_secret_name(&found["key"]) => format!("{}={}", &found["key"], replace(&found["value"])),
        None => found[0].to_owned(),
    })
}

/// The words that look like generated keys, whatever they are called: long, with digits all among the letters.
pub(crate) fn key_like(text: &str) -> impl Iterator<Item = &str> {
    let turns = |word: &str| word.bytes().map(|byte| byte.is_ascii_digit()).dedup().count();
    LONG_WORD.find_iter(text).map(|word| word.as_str()).filter(move |word| turns(word) > 4 || is_prefixed_key(word))
}

fn is_prefixed_key(word: &str) -> bool {
    ["sk-", "sk_", "ghp_", "gho_", "github_pat_", "glpat-", "xox", "AKIA", "AIza", "eyJ"]
        .iter()
        .any(|prefix| word.starts_with(prefix))
}

/// `text` with a mask for each of `secrets`.
pub(crate) fn redact(text: &str, secrets: &[String]) -> String {
    let secrets = secrets.iter().filter(|secret| secret.len() >= SHORTEST_REDACTED);
    secrets.sorted_by_key(|secret| secret.len()).rev().fold(text.to_owned(), |text, secret| text.replace(secret, MASK))
}

/// `toolset` with a mask wherever it repeats one of `secrets`.
pub(crate) fn redact_toolset(toolset: &Toolset, secrets: &[String]) -> Toolset {
    let in_json = |secret: &String| {
        let quoted = serde_json::Value::from(secret.as_str()).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    };
    let escaped = secrets.iter().map(in_json).collect_vec();
    // What is no longer JSON had the secret's digits in a number, or across an escape, by chance.
    let redacted = |tool: &Tool| Tool::parse(&redact(tool.definition(), &escaped)).unwrap_or_else(|_| tool.clone());
    Toolset::new(
        toolset.tools().iter().map(redacted).collect(),
        toolset.instructions().map(|text| redact(text, secrets)),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_told_from_long_names() {
        let text = "server-filesystem-2026 /s/3f9a1c77e0b24d5586aa01ff/mcp ghp_abcdefghijklmnopqrstuv";
        assert_eq!(key_like(text).collect_vec(), ["3f9a1c77e0b24d5586aa01ff", "ghp_abcdefghijklmnopqrstuv"]);
    }
}
