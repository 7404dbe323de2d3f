//! A review as GitHub Flavored Markdown, for a pull request or an issue.

use super::{Entry, Review, Role};
use crate::{Status, visible_line};

impl Review {
    /// The review as Markdown in which a server's text is never a link, a mention, an image or markup.
    pub fn to_markdown(&self) -> String {
        let mut out = format!("**{}**{}\n", self.summary(), aside(&self.labels.titles()));
        for section in &self.sections {
            out += &format!("\n### {}", section.heading_with(markdown_code));
            if section.status != Status::Modified {
                out += &format!(", {}{}", section.status, aside(&section.labels.titles()));
            }
            out += "\n\n";
            out.extend(section.entries.iter().map(item));
            out.extend(section.hidden_note().map(|note| format!("- *{note}*\n")));
        }
        out
    }
}

fn item(entry: &Entry) -> String {
    let mut out = format!("- {}: ", markdown_code(&entry.path));
    for piece in entry.pieces() {
        let text = if piece.is_prose { prose(&piece.to_string()) } else { markdown_code(&piece.text) };
        out += &match piece.role {
            Role::Removed if piece.is_prose => format!("<del>{text}</del>"),
            Role::Added if piece.is_prose => format!("<ins>{text}</ins>"),
            _ => text,
        };
    }
    out + &aside(&entry.note()) + "\n"
}

fn aside(note: &str) -> String {
    if note.is_empty() { String::new() } else { format!(" *({note})*") }
}

/// Any text as a Markdown code span, on one line and with its invisible characters spelled out.
pub fn markdown_code(text: &str) -> String {
    let text = visible_line(text);
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    let padding = if longest_run > 0 || text.is_empty() || text.starts_with(' ') { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

fn prose(text: &str) -> String {
    let mut out = String::new();
    for run in text.split_inclusive([' ', '\n']) {
        let word = run.trim_end_matches([' ', '\n']);
        // Links and mentions are found after escapes are read, so only a code span stops them.
        if word.contains(['@', '#']) || word.contains("://") || word.to_ascii_lowercase().contains("www.") {
            out += &markdown_code(word);
        } else {
            for character in word.chars() {
                out.extend(r"\`*_[]<>&~|$!".contains(character).then_some('\\'));
                out.push(character);
            }
        }
        out += &run[word.len()..].replace('\n', "<br>");
    }
    out
}
