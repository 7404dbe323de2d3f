//! Keeps an index's credentials out of what its clients say.

use std::sync::LazyLock;

use regex::Regex;

/// Some indexes carry their token in the path, so no part of a URL is safe.
static URL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[A-Za-z][A-Za-z0-9+]*://[^\s`'\x22)]+").expect("it is valid"));

/// `text` without URLs and without any of `secrets`.
pub fn redact(text: &str, secrets: &[String]) -> String {
    let secrets = secrets.iter().filter(|secret| !secret.is_empty());
    URL.replace_all(&secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "***")), "<url>").into_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn urls_and_secrets_go() {
        let said = "401 for `https://me:pw@index.example/t0ken/simple/x/` with hunter2";
        assert_eq!(super::redact(said, &["hunter2".into(), String::new()]), "401 for `<url>` with ***");
    }
}
