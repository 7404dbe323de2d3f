//! The parts of pages that need definitions.
//!
//! Finding an old definition means searching all history, so each block is made once. A page keeps its blocks
//! between marks, and its next version takes them from there.

use std::collections::HashMap;

use askama::Template;
use itertools::Itertools;
use rayon::prelude::*;
use tooltrail_definitions::{Detail, Diff, Id, Review, ToolsetId};
use tooltrail_snapshots::{Edition, Snapshot};

use crate::{
    Error, Result,
    excerpt::{Excerpt, Size, ToolList},
};

/// Escaping keeps these out of any text.
const OPEN: &str = "<!--[";
const OPENED: &str = "-->";
const CLOSE: &str = "<!--]-->";

#[derive(Clone, Copy)]
pub enum Block {
    /// From one reading to another.
    Diff([ToolsetId; 2], Size),
    /// The names and descriptions in a reading.
    Tools(ToolsetId),
}

/// The same for blocks that read the same.
type BlockId = Id<12>;

impl Block {
    /// The readings that it is made from, before and after.
    fn sides(self) -> [ToolsetId; 2] {
        match self {
            Self::Diff(sides, _) => sides,
            Self::Tools(toolset) => [toolset; 2],
        }
    }
}

/// The HTML of the blocks that some pages need.
pub struct Blocks {
    /// Blocks from a build with another style are of no use.
    style: u64,
    html: HashMap<BlockId, String>,
}

impl Blocks {
    /// Its name among a template's values.
    pub const NAME: &str = "blocks";

    pub fn new(style: u64) -> Self {
        Self { style, html: HashMap::new() }
    }

    fn id(&self, block: &Block) -> BlockId {
        let shape = match block {
            Block::Diff(_, size) => format!("{size:?}"),
            Block::Tools(_) => "Tools".to_owned(),
        };
        let [before, after] = block.sides();
        Id::of_parts([&self.style.to_le_bytes(), shape.as_bytes(), before.as_ref(), after.as_ref()])
    }

    /// `None` in the edition without text.
    pub fn get(&self, block: &Block) -> Option<&str> {
        self.html.get(&self.id(block)).map(String::as_str)
    }

    /// The block between the marks that [`harvest`](Self::harvest) looks for.
    pub fn marked(&self, block: &Block) -> String {
        let id = self.id(block);
        self.html.get(&id).map(|html| [OPEN, &id.to_string(), OPENED, html, CLOSE].concat()).unwrap_or_default()
    }

    /// Takes the blocks of a page that an earlier build wrote.
    pub fn harvest(&mut self, page: &str) {
        self.html.extend(page.split(OPEN).skip(1).filter_map(|rest| {
            let (id, html) = rest.split_once(CLOSE)?.0.split_once(OPENED)?;
            Some((id.parse().ok()?, html.to_owned()))
        }));
    }

    /// Makes those of the `needed` blocks that are not here yet.
    pub async fn complete(&mut self, snapshot: &Snapshot, needed: Vec<Block>) -> Result<()> {
        if snapshot.manifest().edition == Edition::Hashes {
            return Ok(());
        }
        let needed: HashMap<_, _> = needed.into_par_iter().map(|block| (self.id(&block), block)).collect();
        let missing = needed.into_iter().filter(|(id, _)| !self.html.contains_key(id));
        let by_sides = missing.into_group_map_by(|(_, block)| block.sides());
        let toolsets = snapshot.toolsets(&by_sides.keys().flatten().copied().unique().collect_vec()).await?;
        let made = by_sides.into_par_iter().map(|([before, after], blocks)| {
            let toolset = |id| toolsets.get(&id).ok_or_else(|| Error::Damaged(format!("it lacks the tool list {id}")));
            let (before, after) = (toolset(before)?, toolset(after)?);
            let diff = Diff::between(before, after).map_err(|error| Error::Damaged(error.to_string()))?;
            let review = Review::new(&diff, Detail::Brief);
            let html = |block| match block {
                Block::Diff(_, size) => Excerpt::new(&review, size).render(),
                Block::Tools(_) => ToolList::new(after).render(),
            };
            blocks.into_iter().map(|(id, block)| Ok((id, html(block)?))).collect::<Result<Vec<_>>>()
        });
        self.html.extend(made.collect::<Result<Vec<_>>>()?.into_iter().flatten());
        Ok(())
    }
}
