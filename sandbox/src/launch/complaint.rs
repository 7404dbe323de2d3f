//! What a program asks for as it gives up.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::{is_ours_to_set, placeholder::placeholder};
use crate::{container::DATA, installed::TREE};

const MOST_VARIABLES: usize = 12;
/// In the order in which they are tried.
const SUBCOMMANDS: [&str; 7] = ["stdio", "mcp", "mcp-server", "serve", "server", "start", "run"];

macro_rules! patterns {
    ($($name:ident = $pattern:literal;)+) => {
        $(static $name: LazyLock<Regex> = LazyLock::new(|| Regex::new($pattern).expect("it is valid"));)+
    };
}

patterns! {
    COLOUR = r"\x1b\[[0-9;]*[A-Za-z]";
    LACK = r"(?i)missing|required|requires|not (been )?(set|found|defined|provided|configured)|must (be|set|provide)|please (set|provide)|environment|env var|KeyError|undefined|no \S+ (key|token)";
    VARIABLE = r"\b[A-Z][A-Z0-9]*(_[A-Z0-9]+)+\b";
    SETTINGS_FIELD = r"(?m)^(\w+)\r?\n\s+Field required";
    REQUIRED_LIST = r"(?i)(?:arguments are required|missing required (?:argument|option)s?|missing (?:option|argument)|required option):? +([^\n]+)";
    REQUIRED_OPTION = r"(?i)(--[a-z][\w-]*)[^\n]{0,30} (?:is|are) required|(?:provide|specify|pass)[^\n]{0,40}?(--[a-z][\w-]*)";
    NAME = r"-{0,2}[A-Za-z][\w-]*";
    USAGE = r"(?im)^\s*usage:\s*([^\n]+)";
    OPTIONAL = r"\[[^\]]*\]";
    OPERAND = r"(--[\w-]+[ =])?<([^>]+)>";
    TRANSPORT = r"--transport\b[^\n]*stdio";
}

/// The end of a program's stderr and stdout.
pub struct Complaint(String);

impl Complaint {
    /// Leaves out colours and the frames of a stack trace, which say nothing of the cause.
    pub fn new(said: &str) -> Self {
        let plain = COLOUR.replace_all(said, "");
        Self(plain.lines().filter(|line| !line.starts_with("    at ") && !line.trim().is_empty()).join("\n"))
    }

    pub fn text(&self) -> &str {
        &self.0
    }

    /// The variables that it seems to lack.
    pub fn variables(&self) -> Vec<String> {
        if !LACK.is_match(&self.0) {
            return Vec::new();
        }
        let named = VARIABLE.find_iter(&self.0).map(|name| name.as_str().to_owned());
        let fields = SETTINGS_FIELD.captures_iter(&self.0).map(|field| field[1].to_uppercase());
        let is_code = |name: &str| name.starts_with("ERR_") || name.ends_with("_NOT_FOUND") || name.ends_with("_ERROR");
        named
            .chain(fields)
            .filter(|name| is_ours_to_set(name) && !is_code(name))
            .unique()
            .take(MOST_VARIABLES)
            .collect()
    }

    /// Ways to go on with a command that has `args` so far, likeliest first.
    pub fn further_args(&self, args: &[String]) -> Vec<Vec<String>> {
        let is_new = |more: &Vec<String>| more.first().is_some_and(|first| !args.contains(first));
        let offered = |flag: &str| self.0.contains(flag).then(|| vec![flag.to_owned()]);
        let transport = TRANSPORT.is_match(&self.0).then(|| vec!["--transport".to_owned(), "stdio".to_owned()]);
        let ways = [
            self.subcommand(),
            Some(self.required()),
            offered("--stdio"),
            transport,
            Some(self.operands()),
            self.folder(),
        ];
        ways.into_iter().flatten().filter(is_new).unique().collect()
    }

    /// Whether it tried to write beside its own code.
    pub fn wants_to_write(&self) -> bool {
        let is_refusal =
            |line: &str| ["EROFS", "Read-only file system", "mkdir '"].iter().any(|sign| line.contains(sign));
        self.0.lines().any(|line| is_refusal(line) && line.contains(TREE))
    }

    fn subcommand(&self) -> Option<Vec<String>> {
        let is_help = USAGE.is_match(&self.0) || self.0.to_lowercase().contains("commands");
        let is_listed = |name: &&str| {
            // As most parsers list one, with or without the program's name before it; or as argparse does.
            let pattern = format!(r"(?m)^[ \t│]+(\S+ )?{name}( {{2}}|\t| [\[<]|\||$)|[{{,]{name}[,}}]");
            Regex::new(&pattern).is_ok_and(|listed| listed.is_match(&self.0))
        };
        SUBCOMMANDS.into_iter().filter(|_| is_help).find(is_listed).map(|name| vec![name.to_owned()])
    }

    fn required(&self) -> Vec<String> {
        let lists = REQUIRED_LIST.captures_iter(&self.0).filter_map(|found| found.get(1));
        let items = lists.flat_map(|list| list.as_str().split(", ")).filter_map(|item| {
            let names = || NAME.find_iter(item).map(|name| name.as_str());
            // A short option is followed by its long spelling.
            let is_short = item.trim_start_matches('\'').len() == 2 && item.contains('-');
            names().find(|name| name.starts_with("--")).or(names().next().filter(|_| !is_short))
        });
        let options = REQUIRED_OPTION.captures_iter(&self.0).filter_map(|found| found.get(1).or(found.get(2)));
        let names = items.chain(options.map(|option| option.as_str())).unique();
        let filled = |name: &str| name.starts_with('-').then(|| name.to_owned()).into_iter().chain([placeholder(name)]);
        names.filter(|name| !name.eq_ignore_ascii_case("command")).flat_map(filled).collect()
    }

    /// A folder that the usage line calls optional, which servers of files then insist on.
    fn folder(&self) -> Option<Vec<String>> {
        let usage = USAGE.captures(&self.0)?;
        let mut operands = OPTIONAL.find_iter(&usage[1]).map(|part| part.as_str()).filter(|part| !part.contains("[-"));
        operands.any(|operand| placeholder(operand) == DATA).then(|| vec![DATA.to_owned()])
    }

    /// What the usage line has in angle brackets, outside square ones.
    fn operands(&self) -> Vec<String> {
        let Some(usage) = USAGE.captures(&self.0) else { return Vec::new() };
        let usage = OPTIONAL.replace_all(&usage[1], "");
        let operands = OPERAND.captures_iter(&usage).filter(|found| &found[2] != "command");
        let filled = |found: regex::Captures<'_>| {
            let option = found.get(1).map(|option| option.as_str().trim_end_matches([' ', '=']).to_owned());
            option.into_iter().chain([placeholder(&found[2])])
        };
        operands.flat_map(filled).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn missing_variables_are_recognised() {
        for (said, wanted) in [
            ("\x1b[31mError: ACME_API_KEY environment variable is required\x1b[0m", &["ACME_API_KEY"][..]),
            ("Please set ACME_TOKEN and ACME_TEAM_ID", &["ACME_TOKEN", "ACME_TEAM_ID"]),
            ("KeyError: 'ACME_URL'", &["ACME_URL"]),
            ("1 validation error for Settings\nacme_key\n  Field required [type=missing]", &["ACME_KEY"]),
            ("Error [ERR_MODULE_NOT_FOUND]: required package\n    at NOT_THIS (x.js)", &[]),
            ("LOG_LEVEL is info", &[]),
        ] {
            assert_eq!(Complaint::new(said).variables(), wanted, "{said}");
        }
    }

    #[test]
    fn missing_arguments_are_recognised() {
        for (said, wanted) in [
            ("Usage: files <allowed-directory> [more <x>...]", "/tmp/data"),
            ("Usage: files [--read-only] [folder]", "/tmp/data"),
            ("Usage: db --db-path <file>", "--db-path /tmp/data/placeholder"),
            ("error: required option '-r, --root <dir>' not specified", "--root /tmp/data"),
            ("error: missing required argument 'url'", "https://placeholder.invalid"),
            ("x: error: the following arguments are required: -p/--port, folder", "--port 8080 /tmp/data"),
            ("Error: Missing option '--host'.", "--host localhost"),
            ("Error: --region is required", "--region us-east-1"),
            ("Usage: x [options] [command]\n\nCommands:\n  init   Set up\n  serve [options]  Start", "serve"),
            ("x <command>\n\nCommands:\n  x login  Sign in\n  x mcp    Serve tools", "mcp"),
            ("usage: x [-h] {init,start} ...\nx: error: the following arguments are required: command", "start"),
            ("Choose one of --http and --stdio", "--stdio"),
        ] {
            let ways = Complaint::new(said).further_args(&[]);
            assert_eq!(ways.first().map(|way| way.join(" ")).as_deref(), Some(wanted), "{said}");
        }
        assert!(Complaint::new("TypeError: the server could not start").further_args(&[]).is_empty());
    }

    proptest! {
        #[test]
        fn whatever_is_said_can_be_passed(said in "(Usage: |required option |missing |--|A_B|<|>|é|\\x00|, |\n| ){0,12}") {
            let complaint = Complaint::new(&said);
            prop_assert!(!complaint.further_args(&[]).concat().concat().contains('\0'));
            prop_assert!(complaint.variables().iter().all(|name| is_ours_to_set(name)));
        }
    }
}
