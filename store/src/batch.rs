//! One transaction of writes.

use std::fmt;

use rusqlite::Transaction;
use serde::Serialize;
use tooltrail_definitions::{ToolId, ToolsetId};
use tooltrail_records::{Attempt, RunId, TargetId};

use crate::{
    HashMap, Result,
    codec::Statements,
    observations::Interner,
    packs::{Located, Packer},
    tallies::Tallies,
    targets::Head,
    toolsets::Stored,
};

/// Writes that are kept together or not at all. Dropping it undoes them.
pub struct Batch<'a> {
    pub(crate) db: Transaction<'a>,
    pub(crate) tallies: Tallies,
    pub(crate) packer: Packer,
    /// Definitions that are new, or now known to be older, and whose rows are not written yet.
    pub(crate) unsaved_tools: HashMap<ToolId, Located>,
    /// A first import has nothing to look up.
    pub(crate) has_saved_tools: bool,
    /// The reading that was last looked up. A target's observations come together, and most have the same one.
    pub(crate) last_toolset: Option<(ToolsetId, Stored)>,
    /// The targets that this batch has observations of.
    pub(crate) heads: HashMap<TargetId, Head>,
    pub(crate) attempts: Interner<Attempt>,
    pub(crate) runs: Interner<RunId>,
    /// The keys of reported changes that wait for labels.
    pub(crate) unlabelled: Vec<Vec<u8>>,
    pub(crate) added: Added,
}

/// What a batch added.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Added {
    /// New observations.
    pub observations: u64,
    /// Observations that the store already had.
    pub already_known: u64,
    /// New targets.
    pub targets: u64,
    /// New distinct readings.
    pub toolsets: u64,
    /// New distinct definitions.
    pub tools: u64,
    /// Changes that were derived.
    pub changes: u64,
    /// Changes that late data has replaced.
    pub changes_withdrawn: u64,
    /// New changes that a dataset itself reports.
    pub reported_changes: u64,
}

impl<'a> Batch<'a> {
    pub(crate) fn new(db: Transaction<'a>) -> Result<Self> {
        Ok(Self {
            packer: Packer::new(&db)?,
            has_saved_tools: db.one::<(i64,)>("SELECT 1 FROM tools LIMIT 1", [])?.is_some(),
            db,
            tallies: Tallies::default(),
            unsaved_tools: HashMap::default(),
            last_toolset: None,
            heads: HashMap::default(),
            attempts: Interner::default(),
            runs: Interner::default(),
            unlabelled: Vec::new(),
            added: Added::default(),
        })
    }

    /// Derives the changes that the new observations imply, and keeps everything.
    pub fn commit(mut self) -> Result<Added> {
        self.packer.finish(&self.db)?;
        self.save_tools()?;
        self.derive()?;
        self.heads.values().try_for_each(|head| head.save(&self.db))?;
        self.tallies.save(&self.db)?;
        self.db.commit()?;
        Ok(self.added)
    }
}

impl std::ops::AddAssign for Added {
    fn add_assign(&mut self, other: Self) {
        self.observations += other.observations;
        self.already_known += other.already_known;
        self.targets += other.targets;
        self.toolsets += other.toolsets;
        self.tools += other.tools;
        self.changes += other.changes;
        self.changes_withdrawn += other.changes_withdrawn;
        self.reported_changes += other.reported_changes;
    }
}

impl fmt::Display for Added {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { observations, targets, toolsets, tools, changes, .. } = self;
        write!(formatter, "New observations: {observations}; servers: {targets}; tool lists: {toolsets}; ")?;
        write!(formatter, "definitions: {tools}; changes: {changes}.")?;
        let seldom = [
            ("Observations already known", self.already_known),
            ("Changes replaced by late data", self.changes_withdrawn),
            ("Changes that the dataset itself reports", self.reported_changes),
        ];
        seldom
            .iter()
            .filter(|(_, count)| *count > 0)
            .try_for_each(|(what, count)| write!(formatter, "\n{what}: {count}."))
    }
}
