//! Writing the next snapshot of a record.

mod layout;
mod parquet;
mod periods;

use std::{collections::BTreeMap, path::Path};

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp, civil::Date};
pub(crate) use periods::Effort;
use tooltrail_definitions::Id;
use tooltrail_records::{
    Dataset, Observation, RULES_VERSION, Record, Row, Run, Table, Tally, Target, UNDATED, tables, to_microsecond,
    utc_date,
};

use self::parquet::Unfinished;
use crate::{
    Copied, Edition, Error, FORMAT_VERSION, MANIFEST, Manifest, Part, PublicKey, Result, Shelf, SigningKey, Snapshot,
    describe,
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
    /// Who publishes it, if not as before.
    pub publisher: Option<String>,
    /// The licence of the publisher's own work in it, if not as before.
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
    /// How much of it was written, and how much is shared with the snapshot before.
    pub written: Copied,
}

impl Draft {
    /// Writes the tables of `record`. Parts that `earlier`, a snapshot on this machine, has already are not read.
    pub async fn write(
        shelf: &Shelf,
        record: &dyn Record,
        imprint: Imprint,
        earlier: Option<&Snapshot>,
        key: &PublicKey,
    ) -> Result<Self> {
        let Imprint { date, now, edition, publisher, license, previous, taken_names } = imprint;
        for before in previous.iter().chain(earlier).dedup_by(|one, other| one.id() == other.id()) {
            if !before.is_held_by(record).await? {
                return Err(Error::Refused(format!(
                    "the store lacks observations that {0} has, so the next snapshot would lose them; restore them with \
                     `tooltrail import {0}`, or to start afresh, move the old snapshots aside",
                    before.location()
                )));
            }
        }
        let workbench = shelf.workbench()?;
        let (parts, written) = write_parts(&workbench, record, edition, earlier, utc_date(now))?;

        // Snapshots are ordered by this time, so it rises even if the clock has gone back.
        let before = shelf.index.snapshots.last().map(|entry| entry.created_at);
        let before = before.max(previous.as_ref().map(|previous| previous.manifest().created_at));
        let earliest = before.and_then(|time| time.checked_add(SignedDuration::from_micros(1)).ok());
        let Summary { sources, runs, datasets } = Summary::of(record)?;
        let manifest = Manifest {
            format: FORMAT_VERSION,
            name: next_name(date, shelf.taken_names()?.iter().chain(&taken_names)),
            date,
            created_at: to_microsecond(now).max(earliest.unwrap_or(Timestamp::MIN)),
            tooltrail_version: env!("CARGO_PKG_VERSION").to_owned(),
            rules_version: RULES_VERSION,
            edition,
            publisher: publisher.or_else(|| previous.as_ref()?.manifest().publisher.clone()),
            license: license.or_else(|| previous.as_ref()?.manifest().license.clone()),
            public_key: key.to_string(),
            previous: previous.map(|previous| previous.entry().link()),
            sources,
            runs,
            datasets,
            tables: parts,
        };
        let (folder, id) = (Storage::new(&workbench.folder.clone().into())?, Id::of(to_json(&manifest)));
        let snapshot = Snapshot::new(folder.clone(), folder, manifest, id);
        Ok(Self { written: Copied::of(&snapshot, &written), snapshot, workbench })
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
        documents.extend(describe::documents(manifest, snapshot.id()));
        let mut sums = Sums(manifest.all_parts().map(|part| (part.path.clone(), part.sha256)).collect());
        for (path, text) in documents {
            workbench.write(&path, text.as_bytes())?;
            sums.0.insert(path, Id::of(text));
        }
        let sums = sums.to_string();
        workbench.write(SUMS, sums.as_bytes())?;
        workbench.write(SIGNATURE, key.sign(sums.as_bytes(), &trusted_comment(&manifest.name))?.as_bytes())?;
        let entry = snapshot.entry();
        shelf.add(workbench, entry.clone())?;
        shelf.open(&entry.link()).await
    }
}

type PartsByTable = BTreeMap<String, Vec<Part>>;

/// Each table's parts, and those among them that `earlier` did not have.
fn write_parts(
    workbench: &Workbench,
    record: &dyn Record,
    edition: Edition,
    earlier: Option<&Snapshot>,
    by_the_clock: Date,
) -> Result<(PartsByTable, Vec<Part>)> {
    let days_of = |table| record.days(table).map_err(Error::Record);
    // One observation that is dated years ahead must not end the present month, which would then be rewritten nightly.
    let observed_on = days_of(Observation::table())?.into_iter().map(|(day, _)| day);
    let today = observed_on.rev().find(|day| *day <= by_the_clock).unwrap_or(UNDATED);
    let days: Vec<_> = tables().into_iter().map(days_of).try_collect()?;
    let record_bytes = days.iter().flatten().map(|(_, tally)| tally.bytes).sum();
    let (mut shared, mut written, mut unfinished) = (Vec::new(), Vec::new(), None);
    for (table, days) in tables().into_iter().zip(&days) {
        for period in periods::cut(days, today, record_bytes) {
            let fingerprint = fingerprint(table, period.tally, edition, period.effort);
            let is_same = |part: &&Part| {
                part.fingerprint == fingerprint && part.path == Part::path_of(table, &period.name, part.sha256)
            };
            let same = earlier.and_then(|earlier| earlier.manifest().parts(table.name).iter().find(is_same));
            match earlier.zip(same) {
                Some((earlier, part)) if workbench.share(earlier, part)? => shared.push((table, part.clone())),
                _ => {
                    // A part's last rows are compressed while the next part is read.
                    let next = Unfinished::read(workbench, record, (table, period), edition, fingerprint)?;
                    written.extend(unfinished.replace(next).map(|last| last.finish(workbench)).transpose()?);
                }
            }
        }
    }
    written.extend(unfinished.map(|last| last.finish(workbench)).transpose()?);
    let mut parts = BTreeMap::<_, Vec<_>>::new();
    for (table, part) in shared.iter().chain(&written).sorted_by_key(|(_, part)| part.first_day) {
        parts.entry(table.name.to_owned()).or_default().push(part.clone());
    }
    Ok((parts, written.into_iter().map(|(_, part)| part).collect()))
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
    Draft::write(&shelf, record, imprint, previous.as_ref(), key.public())
        .await?
        .seal(&mut shelf, Vec::new(), &key)
        .await
}

/// Equal exactly when a table's rows with this tally would be written the same.
pub(crate) fn fingerprint(table: &Table, tally: Tally, edition: Edition, effort: Effort) -> Id<16> {
    let shape = table.columns.iter().map(|column| {
        format!("{} {:?} {} {}", column.name, column.kind, column.nullable, edition.stand_in(table, column).is_some())
    });
    Id::of_parts(shape.chain([format!("{} {} {effort:?}", tally.rows, tally.fingerprint)]))
}

/// What a manifest repeats from the tables.
#[derive(PartialEq, Eq)]
pub(crate) struct Summary {
    pub(crate) sources: BTreeMap<String, u64>,
    pub(crate) runs: Vec<Run>,
    pub(crate) datasets: Vec<Dataset>,
}

impl Summary {
    pub(crate) fn of(record: &dyn Record) -> Result<Self> {
        let mut sources = BTreeMap::new();
        for target in undated::<Target>(record)? {
            *sources.entry(target.source).or_default() += 1;
        }
        let newest: BTreeMap<_, _> = undated::<Run>(record)?.into_iter().map(|run| (run.job, run)).collect();
        Ok(Self { sources, runs: newest.into_values().collect(), datasets: undated(record)? })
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
