//! What can be checked without servers' text.

use std::collections::{HashMap, HashSet};

use tooltrail_records::{Cell, Change, Observation, Row, Target, tables, transitions};

use crate::{Edition, Error, Result, Snapshot};

/// About this many observations are in memory at a time.
const OBSERVATIONS_AT_ONCE: u64 = 250_000;

impl Snapshot {
    /// Checks that a snapshot of the hashes edition has none of the text that the edition leaves out, and exactly the
    /// changes that its observations imply. Their labels cannot be checked.
    pub async fn check_hashes_edition(&self) -> Result<()> {
        for table in tables() {
            let stand_ins = Edition::Hashes.stand_ins(table);
            for file in self.files(table.name).filter(|_| stand_ins.iter().any(Option::is_some)) {
                let mut clean = true;
                let is_withheld = |(cell, stand_in): (&Cell<'_>, &Option<Cell<'_>>)| {
                    stand_in.as_ref().is_none_or(|stand_in| stand_in == cell)
                };
                file.each_row(table, Edition::Full, |row| clean &= row.iter().zip(&stand_ins).all(is_withheld)).await?;
                if !clean {
                    return Err(file.damaged("has servers' text, which the hashes edition leaves out"));
                }
            }
        }
        self.check_transitions().await
    }

    async fn check_transitions(&self) -> Result<()> {
        let damaged = |fault: String| Error::damaged(self.location().join(Change::table().name), fault);
        let (targets, mut implied_in_all) = (self.all::<Target>().await?, 0);
        let rounds = self.manifest().rows(Observation::table().name) / OBSERVATIONS_AT_ONCE + 1;
        for targets in targets.chunks(targets.len() / rounds as usize + 1) {
            let ids = Vec::from_iter(targets.iter().map(|target| target.target_id));
            let mut observations = HashMap::<_, Vec<_>>::new();
            for observation in self.find::<Observation>("target_id", &ids).await? {
                observations.entry(observation.target_id).or_default().push(observation);
            }
            let mut implied = HashSet::new();
            for target in targets {
                let mut own = observations.remove(&target.target_id).unwrap_or_default();
                own.sort_by_key(|observation| observation.observed_at);
                let steps = transitions(target.kind, &own).into_iter();
                implied.extend(
                    steps.map(|step| {
                        (step.change_id, step.target_id, step.changed_at, step.from_toolset, step.to_toolset)
                    }),
                );
            }
            implied_in_all += implied.len() as u64;
            for Change { change_id, target_id, changed_at, from_toolset, to_toolset, .. } in
                self.find("target_id", &ids).await?
            {
                if !implied.remove(&(change_id, target_id, changed_at, from_toolset, to_toolset)) {
                    return Err(damaged(format!("has the change {change_id}, which the observations do not imply")));
                }
            }
            if let Some((change_id, ..)) = implied.into_iter().min() {
                return Err(damaged(format!("lacks the change {change_id}, which the observations imply")));
            }
        }
        if implied_in_all == self.manifest().rows(Change::table().name) {
            Ok(())
        } else {
            Err(damaged("has changes of targets that are not in the snapshot".to_owned()))
        }
    }
}
