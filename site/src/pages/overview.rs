//! The front page, one like it for each other source, and the list of labels.

use askama::Template;
use itertools::Itertools;
use jiff::civil::Date;
use tooltrail_definitions::{Id, Label, Labels};

use super::Files;
use crate::{
    block::Block,
    catalog::Item,
    counted::Counted,
    excerpt::Size,
    file::{Head, Page},
    filters,
};

const GIST: Size = Size::Gist(None);
const LATEST: usize = 5;
/// Among how many of the newest changes the one at the top of the page is chosen.
const CANDIDATES: usize = 100;

/// `sources` begins with the one for the front page.
pub fn files<'a>(sources: &'a [Counted], newest_first: &[Item<'a>], date: Date) -> Files<'a> {
    let path = |(place, counted): (usize, &'a Counted)| {
        let path =
            if place == 0 { "index.html".into() } else { format!("sources/{}.html", Id::<8>::of(&counted.source)) };
        (counted.source.as_str(), path)
    };
    let paths = sources.iter().enumerate().map(path).collect_vec();
    let mut files: Files<'a> = vec![Box::new(LabelList { counted: &sources[0] })];
    for (counted, (_, path)) in sources.iter().zip(&paths).rev() {
        let newest = newest_first.iter().filter(|item| item.target.source == counted.source).take(CANDIDATES).copied();
        let featured = newest.clone().min_by_key(|item| plainness(item));
        let others = newest.filter(|item| featured.is_none_or(|featured| featured.change != item.change));
        let latest = varied(others.collect());
        files.push(Box::new(Overview { path: path.clone(), date, counted, sources: paths.clone(), featured, latest }));
    }
    files
}

/// A few of the newest. A few operators make most changes, so each operator, and then each server, gets its turn first.
fn varied(newest_first: Vec<Item<'_>>) -> Vec<Item<'_>> {
    let all = newest_first.iter().enumerate();
    let of_operators = all.clone().unique_by(|(_, item)| &item.target.operator);
    let of_servers = all.clone().unique_by(|(_, item)| item.target.target_id);
    let places = of_operators.chain(of_servers).chain(all).map(|(place, _)| place).unique().take(LATEST);
    places.sorted().map(|place| newest_first[place]).collect()
}

/// Least for the change that best shows what the record is for: words that tell a model what to do, and few of them.
fn plainness(item: &Item<'_>) -> (bool, bool, bool) {
    let has = |label| item.change.labels.contains(label);
    (
        !has(Label::DirectiveIncrease),
        !has(Label::DescriptionChanged) || item.is_slight(),
        item.change.values_changed > 2,
    )
}

fn is_shown(label: &Label) -> bool {
    Labels::from_iter([*label]).shown().next().is_some()
}

#[derive(Template, Hash)]
#[template(path = "overview.html")]
struct Overview<'a> {
    path: String,
    date: Date,
    counted: &'a Counted,
    /// Each source, and its page.
    sources: Vec<(&'a str, String)>,
    featured: Option<Item<'a>>,
    latest: Vec<Item<'a>>,
}

impl Page for Overview<'_> {
    fn location(&self) -> String {
        self.path.clone()
    }

    fn head(&self) -> Head {
        let description = "The public record of MCP servers' tool definitions: every change, with figures to check.";
        Head::new("Overview", "How MCP tool definitions change", description)
    }

    fn needs(&self) -> Vec<Block> {
        self.featured.iter().chain(&self.latest).map(|item| item.diff(GIST)).collect()
    }
}

#[derive(Template, Hash)]
#[template(path = "labels.html")]
struct LabelList<'a> {
    counted: &'a Counted,
}

impl Page for LabelList<'_> {
    fn location(&self) -> String {
        "labels/index.html".to_owned()
    }

    fn head(&self) -> Head {
        Head::new("Labels", "Labels", "The rules by which changes to tool definitions are labelled, each with a feed.")
    }
}
