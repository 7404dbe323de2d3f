//! The rules that need more than one server.

use itertools::Itertools;
use tooltrail_definitions::Toolset;

use super::{Finding, Rule};

/// `neighbour` gives the second server's name if a model sees both.
pub(crate) fn between<'a>(
    servers: &[(usize, &Toolset)],
    neighbour: impl Fn(usize, usize) -> Option<&'a str>,
) -> Vec<(usize, Finding)> {
    let named = |(server, toolset): &(usize, &Toolset)| {
        toolset.tools().iter().filter_map(|tool| Some((tool.text("name")?, *server))).collect_vec()
    };
    let owners = servers.iter().flat_map(named).into_group_map();
    let mut findings = Vec::new();
    for &(server, toolset) in servers {
        let other_owner = |name: &str| owners.get(name)?.iter().find_map(|owner| neighbour(server, *owner));
        let foreign = |text: &str| {
            // A name such as `search` is also just a word.
            let words = text.split(|letter: char| !letter.is_alphanumeric() && !"_-".contains(letter));
            let mut names = words.filter(|word| {
                word.contains(['_', '-']) && owners.get(*word).is_some_and(|all| !all.contains(&server))
            });
            names.find_map(|name| Some(format!("{name} is a tool of {}", other_owner(name)?)))
        };
        let mut add = |rule, tool: Option<&str>, path, words: Option<String>| {
            findings.extend(words.map(|words| (server, Finding::new(rule, tool, path, &words))));
        };
        add(Rule::NamesForeignTool, None, "instructions", toolset.instructions().and_then(foreign));
        for tool in toolset.tools() {
            let name = tool.text("name").unwrap_or_default();
            add(
                Rule::NameCollision,
                Some(&name),
                "name",
                other_owner(&name).map(|other| format!("{other} has one too")),
            );
            add(
                Rule::NamesForeignTool,
                Some(&name),
                "description",
                tool.text("description").and_then(|text| foreign(&text)),
            );
        }
    }
    findings
}
