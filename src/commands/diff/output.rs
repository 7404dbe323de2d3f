//! How `diff`, `show` and `log` write a diff.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;
use tooltrail_definitions::{Detail, Review, visible_line};

use crate::context::Context;

pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const ID: Style = AnsiColor::Magenta.on_default();

/// How much of a diff to show.
#[derive(Debug, clap::Args)]
pub struct Scope {
    /// Show only this tool; may be repeated
    #[arg(long, value_name = "NAME")]
    pub tool: Vec<String>,

    /// Hide nothing: no cap of 200 values a tool, no shortened text, and whole definitions of removed tools
    #[arg(long)]
    pub full: bool,
}

impl Scope {
    pub fn detail(&self) -> Detail {
        if self.full { Detail::Full } else { Detail::Brief }
    }

    /// The summary and the labels are still those of the whole.
    pub fn narrow(&self, review: &mut Review) {
        if !self.tool.is_empty() {
            review.keep_tools(|name| self.tool.iter().any(|wanted| wanted == name));
        }
    }
}

/// The options of a command whose result is one diff.
#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Options {
    #[command(flatten)]
    pub scope: Scope,

    /// Markdown suits a pull request or an issue
    #[arg(long, value_enum, default_value_t = Format::Text, ignore_case = true)]
    format: Format,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    #[value(alias = "md")]
    Markdown,
    Json,
}

/// A diff under a few named facts.
#[derive(Serialize)]
struct Page<'a, About> {
    #[serde(flatten)]
    about: About,
    #[serde(flatten)]
    review: Review,
    #[serde(skip)]
    facts: &'a [(&'static str, String)],
    #[serde(skip)]
    format: Format,
}

impl Options {
    /// Prints the `facts` above the diff, or in JSON the members of `about` beside its own.
    pub fn report(
        &self,
        context: &Context,
        about: impl Serialize,
        facts: &[(&'static str, String)],
        mut review: Review,
    ) -> Result<()> {
        let had_sections = !review.sections.is_empty();
        self.scope.narrow(&mut review);
        if had_sections && review.sections.is_empty() {
            tracing::warn!("no tool named {} differs", self.scope.tool.join(" or "));
        }
        let context = Context { json: context.json || self.format == Format::Json, ..context.clone() };
        context.report(&Page { about, review, facts, format: self.format })
    }
}

impl<About> Display for Page<'_, About> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let is_markdown = self.format == Format::Markdown;
        let width = self.facts.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
        for (name, value) in self.facts {
            if is_markdown {
                writeln!(formatter, "- {name}: {}", tooltrail_definitions::markdown_code(value))?;
            } else {
                writeln!(formatter, "{FAINT}{name:width$}{FAINT:#}  {}", visible_line(value))?;
            }
        }
        if !self.facts.is_empty() {
            writeln!(formatter)?;
        }
        if is_markdown { formatter.write_str(&self.review.to_markdown()) } else { self.review.fmt(formatter) }
    }
}

/// A time to the minute, in UTC.
pub fn minute(time: Timestamp) -> impl Display {
    time.strftime("%Y-%m-%d %H:%M")
}
