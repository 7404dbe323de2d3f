//! A diff as rows of `field_changes`.

use tooltrail_definitions::{Content, Diff, Edit, Label, Status, ToolDiff};

use super::{ChangeId, FieldChange};

/// The rows that one change may have. The definitions themselves are always whole.
const MOST_ROWS: usize = 10_000;

/// The bytes of a tool's name that each of its rows repeats. The protocol asks for at most 128.
const LONGEST_NAME: usize = 512;

pub(super) fn rows(change_id: ChangeId, diff: &Diff<'_>) -> Vec<FieldChange> {
    let of_tools = diff.tools.iter().flat_map(|tool| tool.edits.iter().map(move |edit| (Some(tool), edit)));
    let edits = diff.instructions.iter().map(|edit| (None, edit)).chain(of_tools);
    edits.take(MOST_ROWS).map(|(tool, edit)| row(change_id, tool, edit)).collect()
}

fn row(change_id: ChangeId, tool: Option<&ToolDiff<'_>>, edit: &Edit<'_>) -> FieldChange {
    let name = tool.map(|tool| &tool.name[..tool.name.floor_char_boundary(LONGEST_NAME)]);
    // The definition of a tool that came or went is in `tools`, so its name stands for it.
    let stand_in = name.filter(|_| tool.is_some_and(|tool| tool.status != Status::Modified));
    let stand_in = stand_in.map(|name| Content::Text(name.into()));
    let json = |side: &Option<Content<'_>>| side.as_ref().map(|side| stand_in.as_ref().unwrap_or(side).to_json());
    FieldChange {
        change_id,
        tool: name.map(str::to_owned),
        path: if stand_in.is_some() { "name".to_owned() } else { edit.path.to_string() },
        old_value: json(&edit.old),
        new_value: json(&edit.new),
        labels: Vec::from_iter(edit.labels.iter().map(Label::name)).join(" "),
    }
}
