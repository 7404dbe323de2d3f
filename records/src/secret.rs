//! Telling by its name whether a variable, flag, header or query parameter holds a credential.

/// These count even when they run on from another word, as in `PGPASSWORD` and `apikey`.
const ENDINGS: [&str; 15] = [
    "auth",
    "authorization",
    "bearer",
    "cookie",
    "credential",
    "jwt",
    "key",
    "passphrase",
    "passwd",
    "password",
    "pwd",
    "secret",
    "sig",
    "signature",
    "token",
];
/// Too many ordinary words end in these, such as `compass` and `compat`.
const WHOLE_WORDS: [&str; 2] = ["pass", "pat"];
const ORDINARY_WORDS: [&str; 5] = ["donkey", "hockey", "hotkey", "monkey", "turkey"];

/// The lower-case words of `API_KEY`, `--api-key` or `apiKey`.
pub fn words_of_name(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for letter in name.chars() {
        if letter.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphanumeric() { letter } else { ' ' });
    }
    spaced.to_lowercase().split_whitespace().map(str::to_owned).collect()
}

/// Whether something of this name holds a credential. The last word decides, so `TOKEN_URL` does not.
pub fn is_secret_name(name: &str) -> bool {
    let mut words = words_of_name(name);
    // The second of several keys is `API_KEY_2` or `token2`.
    words.iter_mut().for_each(|word| word.truncate(word.trim_end_matches(char::is_numeric).len()));
    words.retain(|word| !word.is_empty());
    let Some((last, before)) = words.split_last() else { return false };
    let is_a_limit = last == "tokens" && before.iter().any(|word| word == "max");
    let singular = last.strip_suffix('s').unwrap_or(last);
    let has_an_ending = ENDINGS.iter().any(|ending| singular.ends_with(ending)) && !ORDINARY_WORDS.contains(&singular);
    WHOLE_WORDS.contains(&last.as_str()) || has_an_ending && !is_a_limit
}
