//! Where and when servers said something.

use std::collections::HashMap;

use itertools::Itertools;
use jiff::Timestamp;
use regex::Regex;
use serde::{Deserialize, Serialize};
use tooltrail_definitions::{Tool, ToolId, ToolsetId};
use tooltrail_records::{Cell, Change, ChangeId, TargetId, ToolRow, ToolsetRow};
use tooltrail_snapshots::{Edition, Snapshot};

use crate::{Error, Result};

pub(crate) const LONGEST_TEXT: usize = 1000;

/// The bytes that are kept on each side of a match.
const CONTEXT: usize = 80;

/// What to look for.
#[derive(Debug, Clone, Copy)]
pub struct Search<'a> {
    /// Found in any letter case, with any white space between its words, and with either apostrophe.
    pub text: &'a str,
    /// Only this source's readings.
    pub source: Option<&'a str>,
    /// Only what a target said when it was last read.
    pub only_current: bool,
    /// The most hits to give.
    pub limit: usize,
}

/// What a search found.
#[derive(Debug, Clone, Serialize)]
pub struct Hits {
    /// How many there are, given or not.
    pub total: u64,
    /// Those that began to say it last come first.
    pub hits: Vec<Hit>,
}

/// One target's tool, or its instructions, that has held the text.
#[derive(Debug, Clone, Serialize)]
pub struct Hit {
    /// The target's first registry name.
    pub server: String,
    /// Its address.
    pub address: String,
    /// Who read it.
    pub source: String,
    /// The tool's name; none for the instructions.
    pub tool: Option<String>,
    /// The first reading or release with the text.
    pub first_at: Timestamp,
    /// The last.
    pub last_at: Timestamp,
    /// Whether that is the target's newest.
    pub is_current: bool,
    /// The change that brought it; none if it was there when the target was first read.
    pub change_id: Option<ChangeId>,
    /// Where in the tool the text last was.
    pub path: String,
    /// A little of what comes before it there, the text as the server wrote it, and a little of what follows.
    pub excerpt: [String; 3],
}

/// A row of `search.sql`.
#[derive(Deserialize)]
struct Place {
    target_id: TargetId,
    server: String,
    address: String,
    source: String,
    tool: Option<String>,
    first_at: Timestamp,
    last_at: Timestamp,
    is_current: bool,
    toolset_id: ToolsetId,
    tool_id: Option<ToolId>,
    total: u64,
}

/// Looks through every key and value of every definition, and all instructions, past and present.
pub async fn search(snapshot: &Snapshot, search: Search<'_>) -> Result<Hits> {
    if search.text.trim().is_empty() || search.text.chars().count() > LONGEST_TEXT {
        return Err(Error::SearchText);
    }
    if snapshot.manifest().edition != Edition::Full {
        return Err(tooltrail_snapshots::Error::NoText.into());
    }
    let in_text = pattern(search.text, r"\s+", |character| regex::escape(&character.to_string()));
    let regex = Regex::new(&in_text).map_err(|_| Error::SearchText)?;
    let parameters = [
        ("in_text", Cell::Text(in_text.into())),
        ("in_json", Cell::Text(in_json(search.text).into())),
        ("source", search.source.map_or(Cell::Null, |source| Cell::Text(source.into()))),
        ("only_current", Cell::Boolean(search.only_current)),
    ];
    let sql = format!("{} LIMIT {}", include_str!("search.sql"), search.limit.min(i64::MAX as usize));
    let places: Vec<Place> = snapshot.query(&sql, &parameters).await?;

    let (tools, toolsets, changes) = futures::try_join!(
        snapshot.find::<ToolRow>("tool_id", places.iter().filter_map(|place| place.tool_id)),
        snapshot
            .find::<ToolsetRow>("toolset_id", places.iter().filter(|it| it.tool_id.is_none()).map(|it| it.toolset_id)),
        snapshot.find::<Change>("target_id", places.iter().map(|place| place.target_id)),
    )?;
    let mut in_tools = HashMap::new();
    for row in tools {
        in_tools.insert(row.tool_id, in_tool(&Tool::stored(row.tool_id, row.definition.into()), &regex)?);
    }
    let instructions: HashMap<_, _> =
        toolsets.into_iter().filter_map(|it| Some((it.toolset_id, it.instructions?))).collect();
    let changes: HashMap<_, _> = changes.iter().map(|it| ((it.target_id, it.changed_at), it.change_id)).collect();
    let total = places.first().map_or(0, |place| place.total);
    let hit = |place: Place| {
        let (path, excerpt) = match place.tool_id {
            Some(id) => in_tools.get(&id)?.clone()?,
            None => ("instructions".to_owned(), excerpt(instructions.get(&place.toolset_id)?, &regex)?),
        };
        let Place { target_id, server, address, source, tool, first_at, last_at, is_current, .. } = place;
        let change_id = changes.get(&(target_id, first_at)).copied();
        Some(Hit { server, address, source, tool, first_at, last_at, is_current, change_id, path, excerpt })
    };
    Ok(Hits { total, hits: places.into_iter().filter_map(hit).collect() })
}

fn pattern(text: &str, space: &str, spelled: impl Fn(char) -> String) -> String {
    let character =
        |character| if matches!(character, '\'' | '’') { "['’]".to_owned() } else { spelled(character) };
    format!("(?i:{})", text.split_whitespace().map(|word| word.chars().map(character).join("")).join(space))
}

/// The same text inside canonical JSON, which is how definitions are kept.
fn in_json(text: &str) -> String {
    let words = pattern(text, r"(?:\s|(?-i:\\[nrtf]|\\u000b))+", |character| match character {
        '"' | '\\' => regex::escape(&format!("\\{character}")),
        '\u{8}' => r"\\b".to_owned(),
        ..' ' => format!(r"\\u{:04x}", u32::from(character)),
        _ => regex::escape(&character.to_string()),
    });
    // Without this, "never" would be found in a line that starts with "ever".
    let could_end_an_escape =
        text.trim_start().starts_with(|first: char| "bfnrtu".contains(first.to_ascii_lowercase()));
    if could_end_an_escape { format!(r"[^\\](?:\\\\)*{words}") } else { words }
}

/// The match that a reader would look for first: in the description, or else nearest the top.
fn in_tool(tool: &Tool, regex: &Regex) -> Result<Option<(String, [String; 3])>> {
    let found = tool.find_texts(|text| regex.is_match(text))?;
    let best = found.into_iter().min_by_key(|(path, _)| (path != "description", path.len()));
    // What is left is a match across JSON's own marks, such as `:{`.
    let (path, text) = best.unwrap_or_else(|| ("(definition)".to_owned(), tool.definition().to_owned()));
    Ok(excerpt(&text, regex).map(|excerpt| (path, excerpt)))
}

fn excerpt(text: &str, regex: &Regex) -> Option<[String; 3]> {
    let found = regex.find(text)?;
    let (before, after) = (&text[..found.start()], &text[found.end()..]);
    let head = &before[before.ceil_char_boundary(before.len().saturating_sub(CONTEXT))..];
    let tail = &after[..after.floor_char_boundary(CONTEXT)];
    let head = if head.len() < before.len() {
        format!("…{}", &head[head.find(' ').unwrap_or(0)..])
    } else {
        head.to_owned()
    };
    let tail = if tail.len() < after.len() {
        format!("{}…", &tail[..tail.rfind(' ').map_or(tail.len(), |space| space + 1)])
    } else {
        tail.to_owned()
    };
    Some([head, found.as_str().to_owned(), tail])
}
