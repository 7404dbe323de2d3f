//! Variables in a configuration, in each client's spelling.

use std::sync::LazyLock;

use regex::Regex;

static REFERENCE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$\{([^{}]+)\}").expect("the pattern is valid"));

/// `text` with the value of each `${NAME}` or `${NAME:-default}`, or else the first name that has neither.
pub fn expand(text: &str, value_of: impl Fn(&str) -> Option<String>) -> Result<String, String> {
    let (mut out, mut copied) = (String::new(), 0);
    for found in REFERENCE.captures_iter(text) {
        let (name, default) =
            found[1].split_once(":-").map_or((&found[1], None), |(name, default)| (name, Some(default)));
        let value = value_of(name).filter(|value| !value.is_empty() || default.is_none());
        out.push_str(&text[copied..found.get_match().start()]);
        out.push_str(value.as_deref().or(default).ok_or(name)?);
        copied = found.get_match().end();
    }
    Ok(out + &text[copied..])
}
