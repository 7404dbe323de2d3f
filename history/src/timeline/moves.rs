//! What differs across a name's move from one address to another.

use itertools::Itertools;
use tooltrail_records::{Kind, Move, Transition, moves};
use tooltrail_snapshots::{Edition, Snapshot};

use super::{Event, Timeline, What};
use crate::{Result, changes::Toolsets};

/// A move takes the place of the old address's removal, and of the new one's first reading.
pub(super) async fn add(snapshot: &Snapshot, timelines: &mut [Timeline]) -> Result<()> {
    let moves = timelines.iter().map(of_timeline).collect_vec();
    let differs =
        |step: &&Transition| step.from_toolset != step.to_toolset && snapshot.manifest().edition == Edition::Full;
    let steps = moves.iter().flatten().filter_map(|(_, step)| step.as_ref()).filter(differs);
    let toolsets =
        Toolsets::load(snapshot, steps.flat_map(|step| [step.from_toolset, step.to_toolset]).collect()).await?;
    for (timeline, moves) in timelines.iter_mut().zip(&moves) {
        for (moved, step) in moves {
            let change = match step.as_ref().filter(differs) {
                Some(step) => Some(step.change(toolsets.get(step.from_toolset)?, toolsets.get(step.to_toolset)?)?.0),
                None => None,
            };
            let target_id = moved.to.target_id;
            timeline.events.retain(|event| match event.what {
                What::Unlisted => (event.target_id, event.at) != (moved.from, moved.left_at),
                What::FirstRead { .. } => {
                    step.as_ref().is_none_or(|step| (event.target_id, event.at) != (target_id, step.changed_at))
                }
                _ => true,
            });
            let same_tools = step.as_ref().map(|step| step.from_toolset == step.to_toolset);
            let what = What::Moved { from: moved.from, same_tools, change };
            timeline.events.push(Event { at: moved.at(), target_id, what });
        }
    }
    Ok(())
}

fn of_timeline(timeline: &Timeline) -> Vec<(Move, Option<Transition>)> {
    let stays = timeline.targets.iter().flat_map(|tracked| &tracked.stays).copied().collect_vec();
    moves(&stays).into_iter().map(|moved| (moved, step(timeline, moved))).collect()
}

/// From what the old address last listed to what the new one then did, if both were read.
fn step(timeline: &Timeline, moved: Move) -> Option<Transition> {
    let history = |id| Some(timeline.targets.iter().find(|tracked| tracked.target.target_id == id)?.history());
    let from = history(moved.from)?.into_iter().rfind(|reading| reading.at < moved.left_at)?;
    let history = history(moved.to.target_id)?;
    let (earlier, later) = history.split_at(history.partition_point(|reading| reading.at < moved.at()));
    let next = later.first().filter(|reading| moved.to.until.is_none_or(|end| reading.at < end));
    // A package gives the version that was already out, and a remote whatever it says next.
    let to = if moved.to.kind == Kind::Remote { next } else { earlier.last().or(next) }?;
    Some(Transition::between(moved.to.kind, from, *to))
}
