//! What a night needs to know of the nights before it.

use std::sync::Arc;

use jiff::Timestamp;
use tooltrail_definitions::{Id, ToolsetId};
use tooltrail_records::{Attempt, RunId, Target};

use crate::{Error, Result, View, codec, observations::Resolver, targets};

/// A target, and where its history ends.
#[derive(Debug, Clone)]
pub struct Known {
    /// The target.
    pub target: Target,
    /// Its newest observation.
    pub tried: Option<LastTried>,
    /// Its newest complete reading.
    pub read: Option<LastRead>,
}

/// A target's newest observation.
#[derive(Debug, Clone)]
pub struct LastTried {
    /// When it was made.
    pub at: Timestamp,
    /// The run that made it.
    pub run_id: Option<RunId>,
    /// How it went.
    pub attempt: Arc<Attempt>,
}

/// A target's newest complete reading.
#[derive(Debug, Clone)]
pub struct LastRead {
    /// When it was made.
    pub at: Timestamp,
    /// What it found.
    pub toolset_id: ToolsetId,
    /// How many tools that is.
    pub tool_count: u32,
    /// How it was made.
    pub attempt: Arc<Attempt>,
    /// The digest that it was recorded with. A restored store has none.
    pub wire_digest: Option<[u8; 32]>,
}

impl View<'_> {
    /// Hands over each target of a source, in the order in which they were added.
    pub fn each_known(&self, source: &str, mut each: impl FnMut(Known)) -> Result<()> {
        let sql = format!(
            "SELECT {}, tried_at, tried_run, tried_attempt, read_at, toolset_id, tool_count, read_attempt, wire_digest
             FROM targets LEFT JOIN heads USING (target) LEFT JOIN toolsets ON toolset = read_toolset
             WHERE source = ? ORDER BY target",
            targets::COLUMNS
        );
        let (mut attempts, mut runs) = (Resolver::<Arc<Attempt>>::default(), Resolver::<RunId>::default());
        let mut statement = self.db.prepare(&sql)?;
        let mut rows = statement.query([source])?;
        while let Some(row) = rows.next()? {
            let time = |column: usize| row.get::<_, Option<i64>>(column)?.map(codec::time).transpose();
            let tried = time(6)?.map(|at| {
                let run_id = row.get::<_, Option<i64>>(7)?.map(|run| runs.value(&self.db, run)).transpose()?;
                Ok::<_, Error>(LastTried { at, run_id, attempt: attempts.value(&self.db, row.get(8)?)? })
            });
            let read = time(9)?.map(|at| {
                let (toolset_id, tool_count, wire_digest) = (Id(row.get(10)?), row.get(11)?, row.get(13)?);
                let attempt = attempts.value(&self.db, row.get(12)?)?;
                Ok::<_, Error>(LastRead { at, toolset_id, tool_count, attempt, wire_digest })
            });
            let target = targets::from_stored(row.try_into()?)?;
            each(Known { target, tried: tried.transpose()?, read: read.transpose()? });
        }
        Ok(())
    }
}
