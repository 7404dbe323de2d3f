//! The parts of pages that need definitions.
//!
//! Finding an old definition means searching all history, so each block is made once. A page keeps its blocks
//! between marks, and its next version takes them from there.

use std::collections::HashMap;

use askama::Template;
use itertools::Itertools;
use memchr::memmem;
use rayon::prelude::*;
use tooltrail_definitions::{Detail, Diff, Id, Review, Toolset, ToolsetId};
use tooltrail_snapshots::{Edition, Snapshot};

use crate::{
    Error, Result,
    excerpt::{Excerpt, Size, ToolList},
    key::key_of,
};

/// Escaping keeps these out of any text.
const OPEN: &str = "<!--[";
const OPENED: &str = "-->";
const CLOSE: &str = "<!--]-->";

/// How many pairs of readings are in memory at a time.
const DIFFS_AT_ONCE: usize = 3000;
const MOST_BYTES_AHEAD: usize = 128 << 20;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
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
    /// Blocks that other code made are of no use.
    look: u64,
    html: HashMap<BlockId, String>,
    /// The gists that lists will need, which are made as soon as their readings are loaded for any page.
    coming: HashMap<[ToolsetId; 2], Vec<Size>>,
    ahead: HashMap<BlockId, String>,
    bytes_ahead: usize,
}

impl Blocks {
    /// Its name among a template's values.
    pub const NAME: &str = "blocks";

    /// `coming` are those that all the pages of this build need.
    pub fn new(look: u64, coming: impl IntoIterator<Item = Block>) -> Self {
        let gists = coming.into_iter().filter_map(|block| match block {
            Block::Diff(sides, size @ Size::Gist(_)) => Some((sides, size)),
            _ => None,
        });
        Self { look, html: HashMap::new(), coming: gists.into_group_map(), ahead: HashMap::new(), bytes_ahead: 0 }
    }

    fn id(&self, block: Block) -> BlockId {
        let [before, after] = block.sides();
        Id::of([&key_of(&(self.look, block)).to_le_bytes(), before.as_ref(), after.as_ref()].concat())
    }

    /// `None` in the edition without text.
    pub fn get(&self, block: Block) -> Option<&str> {
        self.find(self.id(block))
    }

    fn find(&self, id: BlockId) -> Option<&str> {
        self.html.get(&id).or_else(|| self.ahead.get(&id)).map(String::as_str)
    }

    /// The block between the marks that [`harvest`](Self::harvest) looks for.
    pub fn marked(&self, block: Block) -> String {
        let id = self.id(block);
        self.find(id).map(|html| [OPEN, &id.to_string(), OPENED, html, CLOSE].concat()).unwrap_or_default()
    }

    /// Forgets what the pages so far needed.
    pub fn clear(&mut self) {
        self.html.clear();
    }

    /// Takes the blocks of a page that an earlier build wrote.
    pub fn harvest(&mut self, page: &str) {
        let (opens, close) = (memmem::find_iter(page.as_bytes(), OPEN), memmem::Finder::new(CLOSE));
        self.html.extend(opens.filter_map(|start| {
            let rest = &page[start + OPEN.len()..];
            let (id, html) = rest[..close.find(rest.as_bytes())?].split_once(OPENED)?;
            Some((id.parse().ok()?, html.to_owned()))
        }));
    }

    /// Makes those of the `needed` blocks that are not here yet.
    pub async fn complete(&mut self, snapshot: &Snapshot, needed: Vec<Block>) -> Result<()> {
        if snapshot.manifest().edition == Edition::Hashes {
            return Ok(());
        }
        let missing: Vec<_> = needed.into_par_iter().filter(|block| self.get(*block).is_none()).collect();
        let mut by_sides = missing.iter().copied().into_group_map_by(|block| block.sides());
        // In the order of the pages, which keeps a server's readings together.
        let in_order = missing.iter().filter_map(|block| by_sides.remove_entry(&block.sides())).collect_vec();
        for some in in_order.chunks(DIFFS_AT_ONCE) {
            let toolsets = snapshot.toolsets(&some.iter().flat_map(|(sides, _)| *sides).unique().collect_vec()).await?;
            let make = |(sides, blocks): &([ToolsetId; 2], Vec<Block>)| {
                let coming = self.coming.get(sides).filter(|_| self.bytes_ahead < MOST_BYTES_AHEAD);
                let coming = coming.into_iter().flatten().map(|size| Block::Diff(*sides, *size));
                let blocks = blocks.iter().copied().chain(coming).unique().collect_vec();
                let html = render(&toolsets, *sides, &blocks)?;
                Ok(blocks.into_iter().zip(html).map(|(block, html)| (block, self.id(block), html)).collect_vec())
            };
            for (block, id, html) in some.par_iter().map(make).collect::<Result<Vec<_>>>()?.into_iter().flatten() {
                if matches!(block, Block::Diff(_, Size::Gist(_))) && self.bytes_ahead < MOST_BYTES_AHEAD {
                    self.bytes_ahead += html.len();
                    self.ahead.insert(id, html);
                } else {
                    self.html.insert(id, html);
                }
            }
        }
        Ok(())
    }
}

/// The HTML of blocks that all have these `sides`.
fn render(toolsets: &HashMap<ToolsetId, Toolset>, sides: [ToolsetId; 2], blocks: &[Block]) -> Result<Vec<String>> {
    let toolset = |id| toolsets.get(&id).ok_or_else(|| Error::Damaged(format!("it lacks the tool list {id}")));
    let (before, after) = (toolset(sides[0])?, toolset(sides[1])?);
    let diff = Diff::between(before, after).map_err(|error| Error::Damaged(error.to_string()))?;
    let review = Review::new(&diff, Detail::Brief);
    let html = |block: &Block| match block {
        Block::Diff(_, size) => Excerpt::new(&review, *size).render(),
        Block::Tools(_) => ToolList::new(after).render(),
    };
    // A template reserves more than it fills, and many of these are kept.
    Ok(blocks.iter().map(|block| html(block).map(|html| html.as_str().to_owned())).try_collect()?)
}
