//! Writing the next snapshot of a record.

mod parquet;
mod periods;

use std::{collections::BTreeMap, path::Path};

use jiff::{SignedDuration, Timestamp, civil::Date};
use tooltrail_definitions::Id;
use tooltrail_records::{
    Dataset, Observation, RULES_VERSION, Record, Row, Run, Table, Target, UNDATED, tables, to_microsecond, utc_date,
};

use self::periods::Period;
use crate::{
    Edition, Error, FORMAT_VERSION, MANIFEST, Manifest, Part, PublicKey, Result, Shelf, SigningKey, Snapshot,
    index::Entry,
    manifest::{next_name, to_json},
    shelf::Workbench,
    storage::Storage,
    sums::{SIGNATURE, SUMS, Sums, trusted_comment},
};

/// What a snapshot says of itself that does not come from the record.
#[derive(Clone)]
pub struct Imprint {
    /// The date in its name.
    pub date: Date,
    /// The time of writing.
    pub now: Timestamp,
    /// Whether it has servers' text.
    pub edition: Edition,
    /// Who publishes it.
    pub publisher: Option<String>,
    /// The licence of the publisher's own work in it.
    pub license: Option<String>,
    /// The snapshot that it follows, whose observations it must still have.
    pub previous: Option<Snapshot>,
    /// Names that it must not have, beside those on its shelf.
    pub taken_names: Vec<String>,
}

/// A snapshot whose tables are written, and which is not yet signed or seen by anyone. Dropping it deletes it.
pub struct Draft {
    workbench: Workbench,
    snapshot: Snapshot,
    /// The parts that were written, and not shared with the snapshot before.
    pub written: Vec<Part>,
}

impl Draft {
    /// Writes the tables of `record`. Parts that `earlier`, a snapshot on this machine, has already are not read.
    pub fn write(
        shelf: &Shelf,
        record: &dyn Record,
        imprint: Imprint,
        earlier: Option<&Snapshot>,
        key: &PublicKey,
    ) -> Result<Self> {
        let Imprint { date, now, edition, publisher, license, previous, taken_names } = imprint;
        let observed = record.days(Observation::table()).map_err(Error::Record)?;
        previous.iter().try_for_each(|previous| keeps_history(&observed, previous))?;
        let today = observed.last().map_or(UNDATED, |(day, _)| *day);
        let (workbench, mut parts, mut written) = (shelf.workbench()?, BTreeMap::new(), Vec::new());
        for table in tables() {
            let mut own = Vec::new();
            for period in periods::cut(&record.days(table).map_err(Error::Record)?, today) {
                let fingerprint = fingerprint(table, &period, edition);
                let same = earlier.and_then(|earlier| {
                    Some((
                        earlier,
                        earlier.manifest().parts(table.name).iter().find(|part| part.fingerprint == fingerprint)?,
                    ))
                });
                own.push(match same {
                    Some((earlier, part)) if workbench.share(earlier, part)? => part.clone(),
                    _ => {
                        let part = parquet::write(&workbench, record, (table, &period), edition, fingerprint)?;
                        written.push(part.clone());
                        part
                    }
                });
            }
            parts.insert(table.name.to_owned(), own);
        }

        // Snapshots are ordered by this time, so it rises even if the clock has gone back.
        let before = shelf.index.snapshots.last().map(|entry| entry.created_at);
        let before = before.max(previous.as_ref().map(|previous| previous.manifest().created_at));
        let earliest = before.and_then(|time| time.checked_add(SignedDuration::from_micros(1)).ok());
        let mut sources = BTreeMap::new();
        for target in undated::<Target>(record)? {
            *sources.entry(target.source).or_default() += 1;
        }
        let newest_runs: BTreeMap<_, _> = undated::<Run>(record)?.into_iter().map(|run| (run.job, run)).collect();
        let manifest = Manifest {
            format: FORMAT_VERSION,
            name: next_name(date, shelf.taken_names()?.iter().chain(&taken_names)),
            date,
            created_at: to_microsecond(now).max(earliest.unwrap_or(Timestamp::MIN)),
            tooltrail_version: env!("CARGO_PKG_VERSION").to_owned(),
            rules_version: RULES_VERSION,
            edition,
            publisher,
            license,
            public_key: key.to_string(),
            previous: previous.map(|previous| Entry::new(previous.manifest(), previous.id()).link()),
            sources,
            runs: newest_runs.into_values().collect(),
            datasets: undated::<Dataset>(record)?,
            tables: parts,
        };
        let (folder, id) = (Storage::new(&workbench.folder.clone().into())?, Id::of(to_json(&manifest)));
        Ok(Self { snapshot: Snapshot::new(folder.clone(), folder, manifest, id), workbench, written })
    }

    /// The tables, to work out figures from.
    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    /// Adds the manifest and `documents`, each a path and its text, signs everything, and puts it on the shelf.
    pub async fn seal(
        self,
        shelf: &mut Shelf,
        mut documents: Vec<(String, String)>,
        key: &SigningKey,
    ) -> Result<Snapshot> {
        let Self { workbench, snapshot, .. } = self;
        let manifest = snapshot.manifest();
        documents.extend([(MANIFEST.into(), to_json(manifest)), ("minisign.pub".into(), key.public().file())]);
        let mut sums = Sums(manifest.all_parts().map(|part| (part.path.clone(), part.sha256)).collect());
        for (path, text) in documents {
            workbench.write(&path, text.as_bytes())?;
            sums.0.insert(path, Id::of(text));
        }
        let sums = sums.to_string();
        workbench.write(SUMS, sums.as_bytes())?;
        workbench.write(SIGNATURE, key.sign(sums.as_bytes(), &trusted_comment(&manifest.name))?.as_bytes())?;
        let entry = Entry::new(manifest, snapshot.id());
        shelf.add(workbench, entry.clone())?;
        shelf.open(&entry.link()).await
    }
}

/// Writes today's snapshot of `record` into `folder`, with no figures, signed by a key that is then forgotten.
pub async fn publish(record: &dyn Record, folder: &Path) -> Result<Snapshot> {
    let (mut shelf, key, now) = (Shelf::lock(folder)?, SigningKey::generate()?, Timestamp::now());
    let previous = shelf.latest().await?;
    let imprint = Imprint {
        date: utc_date(now),
        now,
        edition: Edition::Full,
        publisher: None,
        license: None,
        previous: previous.clone(),
        taken_names: Vec::new(),
    };
    Draft::write(&shelf, record, imprint, previous.as_ref(), key.public())?.seal(&mut shelf, Vec::new(), &key).await
}

/// Equal exactly when writing the period again would give the same rows.
fn fingerprint(table: &Table, period: &Period, edition: Edition) -> Id<16> {
    let Period { name, first_day, last_day, tally } = period;
    let shape = table.columns.iter().map(|column| {
        format!("{} {:?} {} {}", column.name, column.kind, column.nullable, edition.stand_in(table, column).is_some())
    });
    let rows = format!("{FORMAT_VERSION} {name} {first_day} {last_day} {} {}", tally.rows, tally.fingerprint);
    Id::of_parts(shape.chain([rows]))
}

/// Refuses to follow `previous` with a record that has plainly lost some of it, as one on a new disk has.
fn keeps_history(observed: &[(Date, tooltrail_records::Tally)], previous: &Snapshot) -> Result<()> {
    let lost = |part: &Part| {
        let kept: i64 = observed.iter().filter(|(day, _)| part.days().contains(day)).map(|(_, tally)| tally.rows).sum();
        part.rows.saturating_sub(kept.unsigned_abs())
    };
    match previous.manifest().parts(Observation::table().name).iter().map(lost).fold(0, u64::saturating_add) {
        0 => Ok(()),
        lost => Err(Error::Refused(format!(
            "the store lacks at least {lost} of the observations in {0}, so the next snapshot would lose them; \
             restore them with `tooltrail import {0}`, or publish somewhere else",
            previous.location()
        ))),
    }
}

fn undated<R: Row>(record: &dyn Record) -> Result<Vec<R>> {
    let mut rows = Vec::new();
    let read = record.read(R::table(), UNDATED..=UNDATED, &mut |cells| {
        rows.push(R::from_cells(cells.iter().cloned())?);
        Ok(())
    });
    read.map(|()| rows).map_err(Error::Record)
}
