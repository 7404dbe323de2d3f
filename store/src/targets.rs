//! Targets, and where each one's history ends.

use std::collections::hash_map::Entry;

use rusqlite::Connection;
use tooltrail_definitions::Id;
use tooltrail_records::{Kind, Target, TargetId, UNDATED};

use crate::{Batch, Error, Result, codec::Statements, tallies};

pub(crate) const COLUMNS: &str = "target_id, source, kind, address, server, operator";

pub(crate) type Stored = ([u8; 16], String, String, String, String, String);

pub(crate) fn from_stored((id, source, kind, address, server, operator): Stored) -> Result<Target> {
    Ok(Target { target_id: Id(id), source, kind: kind.parse().map_err(Error::damaged)?, address, server, operator })
}

pub(crate) fn get(db: &Connection, id: TargetId) -> Result<Option<Target>> {
    db.one(&format!("SELECT {COLUMNS} FROM targets WHERE target_id = ?"), [id.0])?.map(from_stored).transpose()
}

/// A target's newest observations, by their numbers in SQLite.
pub(crate) struct Head {
    pub(crate) target: i64,
    pub(crate) kind: Kind,
    pub(crate) tried: Option<Tried>,
    pub(crate) read: Option<Read>,
    /// Its changes have to be derived again.
    pub(crate) stale: bool,
}

pub(crate) struct Tried {
    pub(crate) at: i64,
    pub(crate) run: Option<i64>,
    pub(crate) attempt: i64,
}

pub(crate) struct Read {
    pub(crate) at: i64,
    pub(crate) toolset: i64,
    pub(crate) attempt: i64,
    pub(crate) wire_digest: Option<[u8; 32]>,
}

impl Head {
    fn load(db: &Connection, id: TargetId) -> Result<Self> {
        let sql =
            "SELECT target, kind, tried_at, tried_run, tried_attempt, read_at, read_toolset, read_attempt, wire_digest
                   FROM targets LEFT JOIN heads USING (target) WHERE target_id = ?";
        type Number = Option<i64>;
        type Stored = (i64, String, Number, Number, Number, Number, Number, Number, Option<[u8; 32]>);
        let (target, kind, tried_at, run, tried_attempt, read_at, toolset, read_attempt, wire_digest): Stored =
            db.one(sql, [id.0])?.ok_or_else(|| Error::unknown("target", id))?;
        Ok(Self {
            target,
            kind: kind.parse().map_err(Error::damaged)?,
            tried: tried_at.zip(tried_attempt).map(|(at, attempt)| Tried { at, run, attempt }),
            read: (read_at.zip(toolset).zip(read_attempt)).map(|((at, toolset), attempt)| Read {
                at,
                toolset,
                attempt,
                wire_digest,
            }),
            stale: false,
        })
    }

    pub(crate) fn save(&self, db: &Connection) -> Result<()> {
        let (Some(tried), read) = (&self.tried, self.read.as_ref()) else { return Ok(()) };
        let row = (
            self.target,
            tried.at,
            tried.run,
            tried.attempt,
            read.map(|read| read.at),
            read.map(|read| read.toolset),
            read.map(|read| read.attempt),
            read.and_then(|read| read.wire_digest),
        );
        db.run("REPLACE INTO heads VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row).map(drop)
    }
}

impl Batch<'_> {
    /// Adds a target. One that is already there stays as it is, unless it gains its first registry name.
    pub fn add_target(&mut self, target: &Target) -> Result<()> {
        let Target { target_id, source, kind, address, server, operator } = target;
        let added = match get(&self.db, *target_id)? {
            None => {
                let row = (target_id.0, source, kind.to_string(), address, server, operator);
                self.db.run(&format!("INSERT INTO targets ({COLUMNS}) VALUES (?, ?, ?, ?, ?, ?)"), row)?;
                self.added.targets += 1;
                tallies::of(target)
            }
            Some(known) if known.server == known.address && *server != known.server => {
                self.db.run("UPDATE targets SET server = ? WHERE target_id = ?", (server, target_id.0))?;
                self.tallies.add::<Target>(UNDATED, -tallies::of(&known));
                tallies::of(&Target { server: server.clone(), ..known })
            }
            Some(_) => return Ok(()),
        };
        self.tallies.add::<Target>(UNDATED, added);
        Ok(())
    }

    pub(crate) fn head(&mut self, id: TargetId) -> Result<&mut Head> {
        Ok(match self.heads.entry(id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(Head::load(&self.db, id)?),
        })
    }
}
