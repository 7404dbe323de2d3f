//! A scan's report as SARIF 2.1.0, for code scanning. A gap is a result too, so that it cannot look like a pass.

use std::path::Path;

use serde_json::{Value, json};
use strum::VariantArray;
use tooltrail_definitions::{Id, visible};
use url::Url;

use super::{Drift, Report, Served};
use crate::findings::{Rule, Severity};

const GAP: &str = "NOT_COVERED";
const OFF_RECORD: &str = "NOT_ON_RECORD";

impl Report {
    /// The report as a SARIF log. Files under `root` are given relative to it.
    pub fn to_sarif(&self, root: &Path) -> Value {
        let mut results = Vec::new();
        for server in &self.servers {
            let (name, place) = (&server.entry.name, Some((server.entry.file.as_path(), server.entry.line)));
            let mut add = |rule: &str, level, about: &str, text: String| {
                results.push(result(rule, level, &format!("{name} {about}"), &format!("{name}: {text}"), place, root));
            };
            for finding in &server.findings {
                let text = format!("{} In {}: {}", finding.rule.statement(), finding.place(), finding.excerpt);
                add(&finding.rule.to_string(), level(finding.severity), &finding.place(), text);
            }
            if let Some(drift) = server.drift.filter(|_| !self.updating_lock) {
                let changes = server.changes.as_ref().map(ToString::to_string).unwrap_or_default();
                add(
                    &drift.to_string(),
                    "error",
                    "",
                    format!("{}\n{}", drift.statement(), anstream::adapter::strip_str(&changes)),
                );
            }
            if let Some(gap) = &server.gap {
                add(GAP, "warning", "", format!("not read ({}): {}", gap.code, gap.detail));
            }
            if let Some(record) = server.record.as_ref().filter(|record| record.served == Some(Served::Different)) {
                add(OFF_RECORD, "warning", "", record.to_string());
            }
        }
        for file in &self.unreadable {
            results.push(result(GAP, "warning", "", &file.problem, Some((&file.file, 1)), root));
        }
        // Code scanning refuses a result that is in no file.
        let anywhere = self.servers.first().map(|server| (server.entry.file.as_path(), 1));
        for name in self.coverage.iter().flat_map(|coverage| &coverage.missing) {
            results.push(result(
                GAP,
                "warning",
                name,
                &format!("{name} is expected, and not configured"),
                anywhere,
                root,
            ));
        }

        let rule = |id: String, level, text| json!({"id": id, "shortDescription": {"text": text}, "defaultConfiguration": {"level": level}});
        let rules = Rule::VARIANTS.iter().map(|it| rule(it.to_string(), level(it.severity()), it.statement()));
        let rules = rules
            .chain(Drift::VARIANTS.iter().map(|drift| rule(drift.to_string(), "error", drift.statement())))
            .chain([
                rule(GAP.to_owned(), "warning", "A server or a configuration was not read."),
                rule(OFF_RECORD.to_owned(), "warning", "The public record has never seen these definitions."),
            ]);
        json!({
            "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
            "version": "2.1.0",
            "runs": [{
                "tool": {"driver": {"name": "tooltrail", "version": env!("CARGO_PKG_VERSION"), "rules": Vec::from_iter(rules)}},
                "invocations": [{"executionSuccessful": self.gaps() == 0}],
                "results": results,
            }],
        })
    }
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Critical => "error",
        Severity::Warning => "warning",
        Severity::Note => "note",
    }
}

/// `identity` is what stays the same about the result from one scan to the next.
fn result(rule: &str, level: &str, identity: &str, text: &str, place: Option<(&Path, usize)>, root: &Path) -> Value {
    let location = place.and_then(|(file, line)| {
        let (file, root) = (Url::from_file_path(file).ok()?, Url::from_directory_path(root).ok()?);
        let uri = file.as_str().strip_prefix(root.as_str()).unwrap_or(file.as_str());
        Some(json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}}))
    });
    // In a message, brackets make a link and braces a placeholder.
    let text = visible(text.trim_end()).replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]");
    json!({
        "ruleId": rule,
        "level": level,
        "message": {"text": text.replace('{', "{{").replace('}', "}}")},
        "locations": Vec::from_iter(location),
        "partialFingerprints": {"tooltrail/v1": Id::<16>::of_parts([rule, identity])},
    })
}
