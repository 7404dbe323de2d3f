//! The files of `queries/`.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::Scope;

macro_rules! queries {
    ($($name:literal),+ $(,)?) => {
        [$(Query::parse($name, include_str!(concat!("../queries/", $name, ".sql")))),+].into()
    };
}

static QUERIES: LazyLock<Vec<Query>> = LazyLock::new(|| {
    queries![
        "headline",
        "by_day",
        "by_label",
        "by_kind",
        "by_source",
        "by_operator",
        "without_largest",
        "time_between",
        "first_sight",
        "outcomes",
        "reported/counts",
        "reported/descriptions",
        "reported/rewording",
        "examples/changed_paths",
        "examples/common_tool_names",
        "examples/copied_tool_lists",
        "examples/dropped_safety_hints",
        "examples/flip_flops",
        "examples/gone_quiet",
        "examples/largest_tool_lists",
        "examples/never_ask",
        "examples/new_addresses",
        "examples/new_directives",
        "examples/new_required_parameters",
        "examples/package_releases",
        "examples/shared_edits",
        "examples/silent_changes",
        "examples/widened_limits",
    ]
});

/// A comment that names an option, and the value after it that holds without the option.
static SLOT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"/\*([a-z]+)\*/('[^']*'|[a-z0-9]+)").expect("the pattern is valid"));

/// One SQL file. It opens with a comment in paragraphs: a title, any note, and each column's meaning.
#[derive(Debug, PartialEq, Eq)]
pub struct Query {
    /// Its path under `queries/`, without `.sql`.
    pub name: &'static str,
    /// What it shows.
    pub title: String,
    /// What a reader has to know. It may be empty.
    pub note: String,
    /// The whole file.
    pub text: &'static str,
    columns: Vec<(&'static str, &'static str)>,
}

impl Query {
    /// Every query.
    pub fn all() -> &'static [Self] {
        &QUERIES
    }

    /// Those that `stats` shows, which take a [`Scope`].
    pub fn figures() -> impl Iterator<Item = &'static Self> {
        QUERIES.iter().filter(|query| !query.name.contains('/'))
    }

    /// The query with this name, in any letter case, and with hyphens for underscores or not.
    pub fn named(name: &str) -> Option<&'static Self> {
        let name = name.trim().to_ascii_lowercase().replace('-', "_");
        QUERIES.iter().find(|query| query.name == name)
    }

    /// Its path in the project and in a snapshot.
    pub fn path(&self) -> String {
        format!("queries/{}.sql", self.name)
    }

    /// The names of its columns, in order.
    pub fn columns(&self) -> impl Iterator<Item = &'static str> {
        self.columns.iter().map(|(name, _)| *name)
    }

    /// What a column holds. For a share, this names its base.
    pub fn meaning(&self, column: &str) -> Option<&'static str> {
        self.columns.iter().find(|(name, _)| *name == column).map(|(_, meaning)| *meaning)
    }

    /// The file with the scope's values written in.
    pub fn sql(&self, scope: &Scope) -> String {
        fill(self.text, scope)
    }

    fn parse(name: &'static str, text: &'static str) -> Self {
        let comment: Vec<_> = text.lines().map_while(|line| line.strip_prefix("--")).map(str::trim).collect();
        let mut paragraphs = comment.split(|line| line.is_empty());
        let (title, columns) = (paragraphs.next().unwrap_or_default(), paragraphs.next_back().unwrap_or_default());
        Self {
            name,
            title: title.join(" "),
            note: Vec::from_iter(paragraphs.flatten().copied()).join(" "),
            text,
            columns: columns.iter().filter_map(|line| line.split_once(": ")).collect(),
        }
    }
}

/// Values are written in rather than bound, so that the SQL that is shown is the SQL that ran.
pub(crate) fn fill(sql: &str, scope: &Scope) -> String {
    SLOT.replace_all(sql, |slot: &Captures<'_>| scope.literal(&slot[1]).unwrap_or_else(|| slot[2].to_owned())).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_query_has_a_title_and_says_what_each_share_is_of() {
        for query in Query::all() {
            assert!(!query.title.is_empty() && query.columns().count() > 1, "{}", query.name);
            for share in query.columns().filter(|column| column.ends_with("share")) {
                assert!(query.meaning(share).unwrap().starts_with("Of "), "{}: {share}", query.name);
            }
        }
    }

    #[test]
    fn every_figure_takes_the_whole_scope() {
        for query in Query::figures() {
            let slots: Vec<_> = SLOT.captures_iter(query.text).map(|slot| slot[1].to_owned()).collect();
            // An attempt to read a server has no labels.
            let core = (query.name != "outcomes").then_some("core");
            for slot in ["source", "kind", "from", "to", "without"].into_iter().chain(core) {
                assert!(slots.iter().any(|found| found == slot), "{} lacks {slot}", query.name);
            }
        }
    }

    #[test]
    fn a_value_is_never_taken_for_sql_or_for_a_slot() {
        let scope = Scope { source: Some("it's /*top*/1".into()), top: Some(3), ..Scope::default() };
        assert_eq!(fill("/*source*/source, /*top*/10, /*to*/'x'", &scope), "'it''s /*top*/1', 3, 'x'");
    }
}
