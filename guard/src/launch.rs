//! How a server is started or reached.

use std::{collections::BTreeMap, fmt};

use itertools::Itertools;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde::Serialize;
use tooltrail_definitions::{Id, visible_line};
use tooltrail_records::is_secret_name;
use url::Url;

use crate::secrets::{self, MASK};

/// A hash of a launch without its credentials, so that it gives none away and a rotated key changes nothing.
pub type LaunchId = Id<16>;

/// How a server is started or reached. It displays with its credentials masked.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Launch {
    /// A process that speaks on its standard input and output.
    Program(Program),
    /// A URL.
    Remote(Remote),
}

/// A command line and its surroundings.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Program {
    /// The executable.
    pub command: String,
    /// Its arguments.
    pub args: Vec<String>,
    /// The variables that are set for it.
    pub env: BTreeMap<String, String>,
    /// The folder that it starts in.
    pub cwd: Option<String>,
}

/// A URL and what is sent to it.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Remote {
    /// The endpoint.
    pub url: String,
    /// Headers for every request.
    pub headers: BTreeMap<String, String>,
}

impl Launch {
    /// The launch that a command line's `words` name: a lone HTTP URL, or else a program.
    pub fn of_words(words: &[String], headers: BTreeMap<String, String>) -> Option<Self> {
        let (first, args) = words.split_first()?;
        let is_url =
            first.split_once("://").is_some_and(|(scheme, _)| ["http", "https"].contains(&&*scheme.to_lowercase()));
        Some(if is_url && args.is_empty() {
            Self::Remote(Remote { url: first.clone(), headers })
        } else {
            Self::Program(Program { command: first.clone(), args: args.to_vec(), ..Program::default() })
        })
    }

    /// What tells this launch from any that runs or reaches something else.
    pub fn id(&self) -> LaunchId {
        // Which variable a credential is taken from is no secret, and decides what the server is handed.
        let variables = |secret: &str| {
            secret
                .split("${")
                .skip(1)
                .filter_map(|rest| rest.split_once('}'))
                .map(|(name, _)| name.split(":-").next().unwrap_or(name))
                .join(",")
        };
        LaunchId::of(serde_json::to_vec(&self.with_secrets(variables)).expect("strings serialize"))
    }

    /// The credentials in it: by name, and by looking like a key.
    pub(crate) fn secrets(&self) -> Vec<String> {
        let mut found = Vec::new();
        let rest = self.with_secrets(|secret| {
            // Of `Bearer abc`, a server would repeat only the second word.
            found.extend(
                [Some(secret), secret.split_once(' ').map(|(_, key)| key)].into_iter().flatten().map(str::to_owned),
            );
            String::new()
        });
        found.extend(secrets::key_like(&rest.to_line()).map(str::to_owned));
        found
    }

    /// The same launch, with what `replace` makes of each value that is named as a credential.
    fn with_secrets(&self, mut replace: impl FnMut(&str) -> String) -> Self {
        let mut value = |name: &str, value: &str| {
            if is_secret_name(name) { replace(value) } else { secrets::in_urls(value, &mut replace).into_owned() }
        };
        let mut launch = self.clone();
        let named = match &mut launch {
            Self::Remote(Remote { url, headers }) => {
                *url = value("", url);
                headers
            }
            Self::Program(Program { args, env, .. }) => {
                let mut flag = String::new();
                for arg in args {
                    let is_flag = arg.starts_with('-');
                    let split = arg.find(['=', ':']).filter(|at| is_name(&arg[..*at]) && is_secret_name(&arg[..*at]));
                    let replaced = match split {
                        // In a shell's script, what follows an assignment is a command.
                        Some(at) if arg[at..].starts_with('=') && arg.contains(' ') => {
                            let (secret, script) = arg[at + 1..].split_once(' ').unwrap_or_default();
                            format!("{}{} {script}", &arg[..=at], value(&arg[..at], secret))
                        }
                        Some(at) => format!("{}{}", &arg[..=at], value(&arg[..at], arg[at + 1..].trim_start())),
                        None => value(if is_flag { "" } else { &flag }, arg),
                    };
                    flag = if is_flag && is_name(arg) { arg.clone() } else { String::new() };
                    *arg = replaced;
                }
                env
            }
        };
        named.iter_mut().for_each(|(name, text)| *text = value(name, text));
        launch
    }

    /// For a person who is to agree to it: every argument as it is. Elsewhere, only what is named as a credential
    /// is masked.
    pub(crate) fn exactly(&self) -> String {
        match (self, self.with_secrets(|_| MASK.to_owned())) {
            (Self::Program(ours), Self::Program(masked)) => Self::Program(Program { env: masked.env, ..ours.clone() }),
            (_, masked) => masked,
        }
        .to_line()
    }

    /// As a shell would take it, on one line and with nothing masked.
    fn to_line(&self) -> String {
        let words = match self {
            Self::Remote(Remote { url, headers }) => {
                let headers =
                    headers.iter().map(|(name, value)| format!("--header {}", quote(&format!("{name}: {value}"))));
                [quote(url)].into_iter().chain(headers).collect_vec()
            }
            Self::Program(Program { command, args, env, cwd }) => {
                let cwd = cwd.iter().map(|cwd| format!("cd {} &&", quote(cwd)));
                let env = env.iter().map(|(name, value)| format!("{}={}", quote(name), quote(value)));
                cwd.chain(env).chain([command].into_iter().chain(args).map(|word| quote(word))).collect_vec()
            }
        };
        visible_line(&words.join(" ")).into_owned()
    }
}

fn is_name(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

fn quote(word: &str) -> String {
    let word = visible_line(word);
    shlex::try_quote(&word).map_or_else(|_| word.to_string(), String::from)
}

impl fmt::Display for Launch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&secrets::redact(&self.with_secrets(|_| MASK.to_owned()).to_line(), &self.secrets()))
    }
}

impl fmt::Debug for Launch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// An HTTP client for `url`. Loopback needs no proxy and, unless it has TLS, not the time to load certificates.
pub(crate) fn client_for(url: &Url) -> reqwest::ClientBuilder {
    let client = tooltrail_protocol::http::client();
    match (tooltrail_crawler::is_loopback(url), url.scheme()) {
        (true, "http") => client.no_proxy().tls_certs_only([]),
        (true, _) => client.no_proxy(),
        (false, _) => client,
    }
}

impl Remote {
    /// The URL and headers as HTTP takes them. An error quotes neither.
    pub(crate) fn parse(&self) -> Result<(Url, HeaderMap), String> {
        let url = Url::parse(&self.url).map_err(|error| format!("the URL is not valid: {error}"))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err("the URL is neither http nor https".to_owned());
        }
        let headers = self.headers.iter().map(|(name, value)| {
            let name = HeaderName::try_from(name).map_err(|_| "a header's name is not valid".to_owned())?;
            let mut value = HeaderValue::try_from(value.trim())
                .map_err(|_| format!("the header {name} has a character that is not printable ASCII"))?;
            value.set_sensitive(true);
            Ok((name, value))
        });
        Ok((url, headers.collect::<Result<_, String>>()?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn launch(line: &str) -> Launch {
        Launch::of_words(&shlex::split(line).unwrap(), BTreeMap::new()).unwrap()
    }

    #[test]
    fn credentials_are_masked_and_do_not_move_the_id() {
        for line in [
            "server --api-key SECRET --port 1",
            "server --token=SECRET",
            "docker run -e GITHUB_TOKEN=SECRET image",
            "bridge --header 'Authorization: Bearer SECRET'",
            "server postgres://me:SECRET@db/main",
            "https://example.com/mcp?profile=a&api_key=SECRET",
        ] {
            let (one, other) = (launch(&line.replace("SECRET", "hunter2")), launch(&line.replace("SECRET", "pw")));
            assert_eq!((one.id(), one.to_string()), (other.id(), other.to_string()), "{line}");
            assert!(one.secrets().contains(&"hunter2".to_owned()), "{line}");
        }
    }

    #[test]
    fn everything_else_moves_the_id() {
        let lines = [
            "server a b",
            "server 'a b'",
            "server --token x a",
            "server --token x b",
            "server --token --unsafe",
            "server --token '${ONE}'",
            "server --token '${OTHER}'",
            "sh -c 'API_KEY=x good'",
            "sh -c 'API_KEY=x evil'",
            "https://example.com/3f9a1c77e0b24d5586aa01ff",
            "https://example.com/3f9a1c77e0b24d5586aa01fe",
            "https://me:pw@example.com/",
            "https://me:pw@example.org/",
        ];
        assert_eq!(lines.iter().map(|line| launch(line).id()).unique().count(), lines.len());
    }
}
