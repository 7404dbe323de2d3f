//! A scan's report for a terminal.

use std::fmt::{self, Write};

use anstyle::Style;
use itertools::Itertools;
use tooltrail_definitions::{Review, counted, visible_line};

use super::{Gap, Place, Report, Server};
use crate::findings::Severity;

const BOLD: Style = Style::new().bold();

impl Server {
    /// What became of it, in a few words that are all ours.
    pub(super) fn state(&self) -> String {
        let place = match self.place {
            Some(Place::Sandbox) => " in the sandbox",
            Some(Place::Host) => " on the host",
            _ => "",
        };
        let state = match (&self.gap, self.tools) {
            (Some(gap), _) => format!("NOT READ{place} ({})", gap.code),
            (None, Some(tools)) => format!("{} read{place}", counted(tools, "tool")),
            (None, None) => "switched off".to_owned(),
        };
        let wrapped = self.entry.pin.as_ref().map(|pin| format!("wrapped as {pin}"));
        let unexpected = (self.expected == Some(false)).then(|| "not in the inventory".to_owned());
        [Some(state), wrapped, unexpected].into_iter().flatten().join(", ")
    }

    fn write(&self, out: &mut fmt::Formatter<'_>, has_snapshot: bool) -> fmt::Result {
        writeln!(out, "  {BOLD}{}{BOLD:#}: {}", visible_line(&self.entry.name), self.state())?;
        if let Some(gap) = &self.gap {
            writeln!(out, "    {}", visible_line(&gap.detail))?;
        }
        for (rule, findings) in &self.findings.iter().chunk_by(|finding| finding.rule) {
            let findings = findings.collect_vec();
            let shown = if rule.severity() == Severity::Critical { findings.len() } else { 1 };
            findings[..shown].iter().try_for_each(|finding| writeln!(out, "    {finding}"))?;
            if findings.len() > shown {
                writeln!(out, "      and in {}", counted(findings.len() - shown, "more tool"))?;
            }
        }
        if let Some(drift) = self.drift {
            writeln!(out, "    {BOLD}{drift}{BOLD:#} {}", drift.statement())?;
        }
        indented(out, self.changes.as_ref())?;
        match &self.record {
            Some(record) => {
                writeln!(out, "    {record} It is known there as {}.", visible_line(&record.server))?;
                indented(out, record.difference.as_ref())
            }
            None if has_snapshot && !self.is_switched_off() => writeln!(out, "    The record has no reading of it."),
            None => Ok(()),
        }
    }
}

fn indented(out: &mut impl Write, review: Option<&Review>) -> fmt::Result {
    let text = review.map(Review::to_string).unwrap_or_default();
    text.lines().filter(|line| !line.is_empty()).try_for_each(|line| writeln!(out, "      {line}"))
}

impl Report {
    /// Whether it passed, and of what.
    pub(super) fn summary(&self) -> String {
        let read = self.servers.iter().filter(|server| server.tools.is_some()).count();
        let switched_on = self.servers.iter().filter(|server| !server.is_switched_off()).count();
        let covered = match &self.coverage {
            Some(coverage) => format!("read {} of {}", coverage.read, counted(coverage.expected, "expected server")),
            None => format!("read {read} of the {} found", counted(switched_on, "server")),
        };
        let findings = self.servers.iter().flat_map(|server| &server.findings).counts_by(|finding| finding.severity);
        let findings = findings.iter().sorted().rev().map(|(severity, count)| format!("{count} {severity}")).join(", ");
        let verdict = match (self.failures(), self.gaps()) {
            (0, 0) if switched_on == 0 => "Nothing to scan",
            (0, 0) => "Passed",
            (0, _) => "Incomplete",
            _ => "Failed",
        };
        format!(
            "{verdict}: {covered}; {}; findings: {}.",
            counted(self.gaps(), "gap"),
            if findings.is_empty() { "none" } else { &findings }
        )
    }

    /// What a person can do next.
    pub(super) fn advice(&self) -> impl Iterator<Item = &'static str> {
        let any = |test: fn(&Server) -> bool| self.servers.iter().any(test);
        let advice = [
            (any(|server| server.failing_findings > 0), "Read the findings. To accept one, pass --ignore SERVER:RULE."),
            (
                any(|server| server.failing_findings > 0) && self.updating_lock,
                "A server with a failing finding was not locked.",
            ),
            (
                any(|server| server.drift.is_some()) && !self.updating_lock,
                "If the changes are wanted, scan again with --update-lock.",
            ),
            (
                any(|server| {
                    server
                        .gap
                        .as_ref()
                        .is_some_and(|gap| gap.code == Gap::DECLINED || server.place == Some(Place::Sandbox))
                }),
                "A scan in a terminal shows each command that the sandbox did not read, and asks whether to run it.",
            ),
        ];
        advice.into_iter().filter_map(|(applies, words)| applies.then_some(words))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (_, servers) in &self.servers.iter().chunk_by(|server| &server.entry.file) {
            let servers = servers.collect_vec();
            let entry = &servers[0].entry;
            let about = entry
                .clients
                .iter()
                .map(ToString::to_string)
                .chain(entry.scope.map(|scope| scope.to_string()))
                .join(", ");
            let about = if about.is_empty() { about } else { format!(" ({about})") };
            writeln!(out, "{}{about}", visible_line(&entry.file.to_string_lossy()))?;
            servers.iter().try_for_each(|server| server.write(out, self.snapshot.is_some()))?;
            writeln!(out)?;
        }
        for file in &self.unreadable {
            writeln!(out, "UNREADABLE {}", visible_line(&format!("{}: {}", file.file.display(), file.problem)))?;
        }
        for name in self.coverage.iter().flat_map(|coverage| &coverage.missing) {
            writeln!(out, "MISSING {}: it is in the inventory, and no client has it switched on", visible_line(name))?;
        }
        for name in &self.unused_in_lock {
            writeln!(out, "{} is in the lock file, and is no longer configured", visible_line(name))?;
        }
        writeln!(out, "{BOLD}{}{BOLD:#}", self.summary())?;
        self.advice().try_for_each(|advice| writeln!(out, "{advice}"))
    }
}
