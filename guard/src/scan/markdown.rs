//! A scan's report for a pull request. A server's words are always in code spans.

use itertools::Itertools;
use tooltrail_definitions::{Review, markdown_code as code};

use super::Report;

impl Report {
    /// The report as Markdown.
    pub fn to_markdown(&self) -> String {
        let mut blocks = vec![format!("## tooltrail scan\n\n**{}**", self.summary())];
        let unreadable = self
            .unreadable
            .iter()
            .map(|file| format!("- Unreadable: {}", code(&format!("{}: {}", file.file.display(), file.problem))));
        let missing = self
            .coverage
            .iter()
            .flat_map(|coverage| &coverage.missing)
            .map(|name| format!("- Missing: {}", code(name)));
        blocks.push(unreadable.chain(missing).join("\n"));
        for server in &self.servers {
            blocks.push(format!("### {}\n\n{}", code(&server.entry.name), code(&server.state())));
            blocks.extend(server.gap.as_ref().map(|gap| code(&gap.detail)));
            let findings = server.findings.iter().map(|finding| {
                format!(
                    "- **{}** `{}` in {}: {}",
                    finding.severity,
                    finding.rule,
                    code(&finding.place()),
                    code(&finding.excerpt)
                )
            });
            blocks.push({ findings }.join("\n"));
            blocks.extend(server.drift.map(|drift| format!("**`{drift}`** {}", drift.statement())));
            blocks.extend(server.changes.as_ref().map(Review::to_markdown));
            if let Some(record) = &server.record {
                blocks.push(record.to_string());
                blocks.extend(record.difference.as_ref().map(Review::to_markdown));
            }
        }
        blocks.extend(self.advice().map(str::to_owned));
        blocks.iter().map(|block| block.trim_end()).filter(|block| !block.is_empty()).join("\n\n")
    }
}
