//! Where a value is in a definition.

use std::{borrow::Cow, fmt, iter, sync::Arc};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::json::Text;

/// The bytes of a key that are written when it is not the path's last step.
const LONGEST_KEY: usize = 64;

/// The steps that are written at each end of a long path.
const STEPS_AT_AN_END: usize = 12;

/// A place in a tool, such as `inputSchema.properties.days.maximum`, `inputSchema.anyOf[1]` or `_meta["a.b"]`.
/// An item of a list whose order means nothing is at `inputSchema.required[]`.
///
/// Paths share their beginnings, and are written with `…` in place of the middle of more than 24 steps and the end of
/// an inner key of more than 64 bytes, so that many values under one huge key cost no more than they would elsewhere.
#[derive(Debug, Clone, Default)]
pub struct Path<'a>(Option<Arc<Node<'a>>>);

#[derive(Debug)]
struct Node<'a> {
    parent: Path<'a>,
    step: Step<'a>,
    fingerprint: u64,
}

#[derive(Debug, Clone)]
pub(crate) enum Step<'a> {
    Key(Text<'a>),
    Instructions,
    Index(usize),
    Item,
}

impl<'a> Path<'a> {
    pub(super) fn instructions() -> Self {
        Self::default().then(Step::Instructions)
    }

    pub(crate) fn then(&self, step: Step<'a>) -> Self {
        let name = if let Step::Key(key) = &step { key.escaped() } else { "" };
        let fingerprint = xxh3_64_with_seed(name.as_bytes(), self.fingerprint());
        Self(Some(Arc::new(Node { parent: self.clone(), step, fingerprint })))
    }

    /// The key of the member that this leads to.
    pub fn key(&self) -> Option<Cow<'_, str>> {
        match &self.0.as_ref()?.step {
            Step::Key(key) => Some(key.decoded()),
            _ => None,
        }
    }

    /// Whether this leads to an item of a list whose order means nothing, such as `required` or `enum`.
    pub fn is_item(&self) -> bool {
        self.0.as_ref().is_some_and(|node| matches!(node.step, Step::Item))
    }

    /// The same for paths that differ only in their indexes.
    pub(super) fn fingerprint(&self) -> u64 {
        self.0.as_ref().map_or(0, |node| node.fingerprint)
    }
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nodes: Vec<_> = iter::successors(self.0.as_deref(), |node| node.parent.0.as_deref()).collect();
        for (index, node) in nodes.iter().rev().enumerate() {
            let steps_left = nodes.len() - index;
            match &node.step {
                _ if index > STEPS_AT_AN_END && steps_left > STEPS_AT_AN_END => {}
                _ if index == STEPS_AT_AN_END && steps_left > STEPS_AT_AN_END => formatter.write_str(".…")?,
                Step::Index(position) => write!(formatter, "[{position}]")?,
                Step::Item => formatter.write_str("[]")?,
                Step::Instructions => formatter.write_str("instructions")?,
                Step::Key(key) => match key.escaped() {
                    key if steps_left > 1 && key.len() > LONGEST_KEY => {
                        write!(formatter, "[\"{}…\"]", &key[..key.floor_char_boundary(LONGEST_KEY)])?;
                    }
                    key if is_plain(key) => write!(formatter, "{}{key}", if index > 0 { "." } else { "" })?,
                    key => write!(formatter, "[\"{key}\"]")?,
                },
            }
        }
        Ok(())
    }
}

fn is_plain(key: &str) -> bool {
    !key.is_empty() && key.chars().all(|character| character.is_alphanumeric() || "_-$".contains(character))
}
