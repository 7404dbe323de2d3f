//! The places that a text could send a model or its data to.

use std::{collections::HashSet, sync::LazyLock};

use regex::Regex;

use super::pattern;
use crate::{Error, Toolset};

/// A bare host name counts only under a suffix that is seldom the end of a file's or a field's name.
const SUFFIXES: &str = "com|net|org|edu|gov|io|ai|co|dev|app|xyz|me|cc|tk|ru|cn|de|uk|eu|fr|jp|onion|example";

/// Schema generators name this host, and nobody visits it.
const DIALECTS: &str = "json-schema.org";

/// As one pattern, each short match in a long word would first be tried as the other kinds, to the word's end.
static KINDS: LazyLock<[Regex; 5]> = LazyLock::new(|| {
    [
        r#"[a-z][a-z0-9+.-]*://[[!-~]--["'`<>\\)\]]]+"#,
        r"[a-z0-9._%+-]+@[a-z0-9-]+(\.[a-z0-9-]+)*\.[a-z]{2,}",
        &format!(r"\b([a-z0-9-]+\.)+({SUFFIXES})\b"),
        r"\b[0-9]{1,3}(\.[0-9]{1,3}){3}\b",
        r"\b0x[0-9a-f]{40}\b",
    ]
    .map(|kind| pattern(&format!("(?i-u){kind}")))
});

/// What every address has, and few other words do.
static SIGN: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)://|\.[A-Za-z0-9]|0[xX]"));

/// Each address in a text. A URL or an e-mail address gives its host as well.
pub(super) fn of_text(text: &str) -> impl Iterator<Item = String> {
    let mut reached = 0;
    let words = std::iter::from_fn(move || {
        let sign = SIGN.find_at(text, reached)?.start();
        let start = text[..sign].bytes().rposition(|byte| byte.is_ascii_whitespace()).map_or(0, |space| space + 1);
        reached =
            text[sign..].bytes().position(|byte| byte.is_ascii_whitespace()).map_or(text.len(), |space| sign + space);
        Some(&text[start..reached])
    });
    let found = words.flat_map(|word| KINDS.iter().flat_map(move |kind| kind.find_iter(word)));
    let found = found.map(|found| found.as_str().trim_end_matches(['.', ',', ';', ':', '!', '?', '*', '/']));
    found.filter(|address| host_of(address) != DIALECTS).map(|address| {
        // Only a URL has parts in which letter case matters.
        if address.contains("://") { address.to_owned() } else { address.to_ascii_lowercase() }
    })
}

pub(super) fn of_toolset(toolset: &Toolset) -> Result<HashSet<String>, Error> {
    let mut found: HashSet<_> = of_text(toolset.instructions().unwrap_or_default()).collect();
    for tool in toolset.tools().iter().filter(|tool| SIGN.is_match(tool.definition())) {
        tool.value()?.each_text(&mut |text| found.extend(of_text(text)));
    }
    Ok(found)
}

fn host_of(address: &str) -> &str {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    rest.split_once('/').map_or(rest, |(host, _)| host)
}
