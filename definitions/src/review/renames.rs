//! Tools that went and came back under another name. The counts and labels still take them as removed and added.

use std::collections::{BTreeMap, HashSet};

use super::{Detail, Section, most_consequential};
use crate::{Content, Status, ToolDiff, diff::walk, json::Value};

/// Takes each removed and added tool that alone share a description out of `tools`, and gives what differs in them.
pub(super) fn take(tools: &mut Vec<&ToolDiff<'_>>) -> Vec<Section> {
    let mut by_description = BTreeMap::<_, Vec<_>>::new();
    for (index, tool) in tools.iter().enumerate() {
        let definition = tool.edits.first().and_then(|edit| edit.old.as_ref().or(edit.new.as_ref()));
        if let Some(Content::Json(definition)) = definition
            && let Some(description) = definition.get("description").and_then(Value::as_text)
            && !description.escaped().is_empty()
        {
            by_description.entry(description).or_default().push((tool.status, index, definition));
        }
    }
    let (mut renamed, mut taken) = (Vec::new(), HashSet::new());
    for alike in by_description.values_mut() {
        alike.sort_by_key(|(status, ..)| *status);
        if let [(Status::Added, came, new), (Status::Removed, went, old)] = alike[..] {
            let mut edits = walk::edits(old, new);
            edits.retain(|edit| edit.path.to_string() != "name");
            let (shown, hidden) = most_consequential(&edits, Detail::Brief);
            let mut section = Section::of(vec![tools[came].name.clone()], &shown, &hidden, Detail::Brief);
            section.labels |= tools[came].labels();
            renamed.push(Section { renamed_from: Some(tools[went].name.clone()), ..section });
            taken.extend([came, went]);
        }
    }
    *tools = tools.iter().enumerate().filter(|(index, _)| !taken.contains(index)).map(|(_, tool)| *tool).collect();
    renamed.sort_by(|first, second| first.tools.cmp(&second.tools));
    renamed
}
