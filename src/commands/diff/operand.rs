//! One side of `diff`: a saved list, or a place in a server's history.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result, ensure};
use jiff::{civil::Time, tz::Offset};
use tooltrail_definitions::Toolset;
use tooltrail_history::When;
use tooltrail_records::utc_date;

use crate::{
    text,
    times::{InvalidTime, parse_time},
};

const LARGEST_FILE: u64 = 64 << 20;

#[derive(Debug, PartialEq, Eq)]
pub enum Operand {
    Stdin,
    File(PathBuf),
    Recorded { server: String, when: When },
}

impl Operand {
    /// Whatever is a file is read as one.
    pub fn parse(text: &str) -> Result<Self> {
        let looks_like_a_file = text.starts_with(['.', '/', '~'])
            || !text.contains(':') && Path::new(text).extension().is_some_and(|it| it == "json" || it == "jsonl");
        if text == "-" {
            return Ok(Self::Stdin);
        } else if looks_like_a_file || fs::metadata(text).is_ok_and(|found| !found.is_dir()) {
            return Ok(Self::File(text.into()));
        }
        // An npm scope starts with `@`, and a URL may have one before its host or in its path.
        let split = text.rsplit_once('@').filter(|(server, when)| {
            !(server.is_empty() || server.ends_with([':', '/']) || when.contains('/') && parse_time(when).is_err())
        });
        let (server, when) = split.unwrap_or((text, "latest"));
        Self::recorded(server, when)
    }

    pub fn recorded(server: &str, when: &str) -> Result<Self> {
        Ok(Self::Recorded { server: server.to_owned(), when: parse_when(when.trim().trim_start_matches('@'))? })
    }
}

/// A date means the end of that day. `2025.4.8` and `20250408` are versions, as packages use both.
fn parse_when(text: &str) -> Result<When, InvalidTime> {
    if text.eq_ignore_ascii_case("latest") {
        return Ok(When::Latest);
    } else if !text.contains(['-', '/', ' ', ':']) {
        return Ok(When::Version(text.to_owned()));
    }
    match parse_time(text) {
        Ok(time) if text.contains(':') => Ok(When::Time(time)),
        Ok(time) => Ok(When::Time(Offset::UTC.to_timestamp(utc_date(time).to_datetime(Time::MAX)).unwrap_or(time))),
        Err(ambiguous @ InvalidTime::Ambiguous(_)) if !text.contains('.') => Err(ambiguous),
        Err(_) => Ok(When::Version(text.to_owned())),
    }
}

pub fn read_file(path: &Path) -> Result<Toolset> {
    let read = || read(File::open(path)?);
    read().with_context(|| path.display().to_string())
}

pub fn read_stdin() -> Result<Toolset> {
    read(io::stdin()).context("standard input")
}

fn read(file: impl Read) -> Result<Toolset> {
    let mut limited = file.take(LARGEST_FILE + 1);
    let text = text::decode(&mut limited);
    ensure!(limited.limit() > 0, "larger than the limit of {} MiB", LARGEST_FILE >> 20);
    Ok(Toolset::from_saved(&text?)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_is_told_from_its_version_or_date() {
        let version = |text: &str| When::Version(text.to_owned());
        let time = |text: &str| When::Time(text.parse().unwrap());
        for (text, server, when) in [
            ("npm:@acme/files@1.2.0", "npm:@acme/files", version("1.2.0")),
            ("npm:@acme/files", "npm:@acme/files", When::Latest),
            ("@acme/files@1.0.0-rc.1", "@acme/files", version("1.0.0-rc.1")),
            ("pypi:fetch@2025.4.7", "pypi:fetch", version("2025.4.7")),
            ("https://example.com/@ada/mcp", "https://example.com/@ada/mcp", When::Latest),
            ("https://ada@example.com/mcp@latest", "https://ada@example.com/mcp", When::Latest),
            ("com.example/a@2026-09-29", "com.example/a", time("2026-09-29T23:59:59.999999999Z")),
            ("com.example/a@2026/9/29", "com.example/a", time("2026-09-29T23:59:59.999999999Z")),
            ("com.example/a@2026-09-29T03:00:00+02:00", "com.example/a", time("2026-09-29T01:00:00Z")),
        ] {
            assert_eq!(Operand::parse(text).unwrap(), Operand::Recorded { server: server.to_owned(), when }, "{text}");
        }
    }

    #[test]
    fn a_doubtful_date_is_refused() {
        assert!(Operand::recorded("a", "01/02/2026").unwrap_err().to_string().contains("day or the month first"));
    }
}
