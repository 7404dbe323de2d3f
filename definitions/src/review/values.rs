//! A value that came or went, with its prose out of JSON's quotes and escapes.

use std::mem;

use super::{Piece, Role, entry::is_prose};
use crate::{Content, Path, diff::Step, json::Value};

/// The keywords whose members are schemas with a name.
pub(super) const NAMED_SCHEMAS: [&str; 3] = ["properties", "$defs", "definitions"];

/// A schema of more bytes than this has a line for each schema with a name inside it.
const LONGEST_LINE: usize = 120;

pub(super) fn opened<'a>(role: Role, json: &'a str) -> Vec<Piece<'a>> {
    let Ok(mut value) = Value::parse(json) else { return vec![Piece::json(role, json)] };
    let mut inner = Vec::new();
    if json.len() > LONGEST_LINE {
        lift(&Path::default(), &mut value, &mut inner);
    }
    let mut pieces = line(role, value);
    for (path, schema) in inner {
        pieces.extend([Piece::note("\n"), Piece::json(Role::Kept, path.to_string()), Piece::note(": ")]);
        pieces.extend(line(role, schema));
    }
    pieces
}

/// A string's own words, or a schema and then its description.
fn line(role: Role, value: Value<'_>) -> Vec<Piece<'static>> {
    let words = |value: &Value<'_>| match Content::from(value.clone()) {
        Content::Text(text) if is_prose(&text) => Some(Piece::prose(role, text.into_owned())),
        _ => None,
    };
    match value {
        Value::String(_) if let Some(words) = words(&value) => vec![words],
        Value::Object(ref members) if let Some(words) = value.get("description").and_then(words) => {
            let others = members.iter().filter(|(key, _)| key.escaped() != "description").cloned().collect();
            vec![Piece::json(role, Value::Object(others).to_string()), Piece::note(" · "), words]
        }
        _ => vec![Piece::json(role, value.to_string())],
    }
}

/// Moves each schema with a name out of `value`, with those inside it after it.
fn lift<'a>(path: &Path<'a>, value: &mut Value<'a>, lifted: &mut Vec<(Path<'a>, Value<'a>)>) {
    match value {
        Value::Array(items) => {
            items.iter_mut().enumerate().for_each(|(index, item)| lift(&path.then(Step::Index(index)), item, lifted));
        }
        Value::Object(members) => members.retain_mut(|(key, member)| {
            let path = path.then(Step::Key(key.clone()));
            match member {
                Value::Object(schemas) if !schemas.is_empty() && NAMED_SCHEMAS.contains(&key.escaped()) => {
                    for (name, mut schema) in mem::take(schemas) {
                        let (path, place) = (path.then(Step::Key(name)), lifted.len());
                        lifted.push((path.clone(), Value::Null));
                        lift(&path, &mut schema, lifted);
                        lifted[place].1 = schema;
                    }
                    false
                }
                _ => {
                    lift(&path, member, lifted);
                    true
                }
            }
        }),
        _ => {}
    }
}
