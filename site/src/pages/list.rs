//! Lists of changes to any server: the recent ones, each label's and each day's.

use askama::Template;
use itertools::Itertools;
use jiff::{SignedDuration, civil::Date};
use tooltrail_definitions::{Label, Labels};

use super::Files;
use crate::{
    block::Block,
    catalog::Item,
    excerpt::Size,
    feed::Feed,
    file::{Head, MAIN_FEED, Page, Pager},
    filters,
    wording::capitalized,
};

/// A list of recent changes has the whole of the last two nights, within these bounds, so that someone who reads
/// its feed daily misses nothing.
const RECENT: SignedDuration = SignedDuration::from_hours(36);
const FEWEST: usize = 100;
const MOST: usize = 1500;

/// How many of a day's changes go on one page.
const DAY_PAGE: usize = 1000;

#[derive(Clone, Copy, Hash)]
enum Subject {
    Recent,
    Label(Label),
    /// A day, and which of its pages this is.
    Day(Date, usize),
}

impl Subject {
    fn path(self) -> String {
        match self {
            Self::Recent => "changes/index.html".to_owned(),
            Self::Label(label) => format!("labels/{label}.html"),
            Self::Day(date, 0) => format!("days/{date}.html"),
            Self::Day(date, page) => format!("days/{date}-{}.html", page + 1),
        }
    }

    fn feed_path(self) -> String {
        if let Self::Label(label) = self { format!("labels/{label}.atom") } else { MAIN_FEED.to_owned() }
    }

    fn title(self) -> String {
        match self {
            Self::Recent => "Recent changes".to_owned(),
            Self::Label(label) => capitalized(&label.title()),
            Self::Day(date, 0) => date.strftime("%A, %-d %B %Y").to_string(),
            Self::Day(date, page) => format!("{}, page {}", Self::Day(date, 0).title(), page + 1),
        }
    }

    fn size(self) -> Size {
        Size::Gist(if let Self::Label(label) = self { Some(label) } else { None })
    }
}

pub fn files<'a>(newest_first: &[Item<'a>]) -> Files<'a> {
    let mut files: Files<'a> = Vec::new();
    let mut days = Vec::new();
    for day in newest_first.chunk_by(|one, next| one.change.changed_on == next.change.changed_on) {
        let pages = day.chunks(DAY_PAGE).enumerate();
        days.extend(pages.map(|(page, items)| (Subject::Day(day[0].change.changed_on, page), items)));
    }
    for (place, (subject, items)) in days.iter().enumerate().rev() {
        let path = |place: Option<usize>| Some(days.get(place?)?.0.path());
        let pager = Pager { previous: path(place.checked_sub(1)), next: path(Some(place + 1)) };
        files.push(Box::new(List { subject: *subject, items: items.to_vec(), pager }));
    }
    for label in Label::ALL.iter().copied().map(Some).chain([None]) {
        let subject = label.map_or(Subject::Recent, Subject::Label);
        let items = recent(newest_first.iter().filter(|item| label.is_none_or(|label| item.labels.contains(label))));
        let (path, page, title, size) = (subject.feed_path(), subject.path(), subject.title(), subject.size());
        files.push(Box::new(List { subject, items: items.clone(), pager: Pager::default() }));
        files.push(Box::new(Feed { path, page, title, items, size }));
    }
    files
}

fn recent<'a, 'i>(newest_first: impl Iterator<Item = &'i Item<'a>>) -> Vec<Item<'a>>
where
    'a: 'i,
{
    let mut items: Vec<_> = newest_first.take(MOST).copied().collect();
    let lately =
        items.partition_point(|item| items[0].change.changed_at.duration_since(item.change.changed_at) <= RECENT);
    items.truncate(lately.max(FEWEST));
    items
}

#[derive(Template, Hash)]
#[template(path = "list.html")]
struct List<'a> {
    subject: Subject,
    items: Vec<Item<'a>>,
    pager: Pager,
}

impl List<'_> {
    /// The filters that could tell this page's changes apart, each with its values and their titles.
    fn choices(&self) -> Vec<(&'static str, Vec<(String, String)>)> {
        let labels = self.items.iter().fold(Labels::default(), |labels, item| labels | item.change.labels);
        let distinct = |of: fn(&Item<'_>) -> String| {
            self.items.iter().map(of).sorted().dedup().map(|value| (value.clone(), value)).collect_vec()
        };
        let mut choices = vec![
            ("label", labels.shown().map(|label| (label.to_string(), label.title())).collect()),
            ("kind", distinct(|item| item.target.kind.to_string())),
            ("source", distinct(|item| item.target.source.clone())),
        ];
        choices.retain(|(name, values)| *name == "label" || values.len() > 1);
        choices
    }
}

impl Page for List<'_> {
    fn location(&self) -> String {
        self.subject.path()
    }

    fn head(&self) -> Head {
        let (section, description) = match self.subject {
            Subject::Label(label) => ("Labels", label.rule()),
            _ => ("Changes", "Changes to the tool definitions of MCP servers, with word diffs."),
        };
        Head { feed: self.subject.feed_path(), ..Head::new(section, self.subject.title(), description) }
    }

    fn needs(&self) -> Vec<Block> {
        self.items.iter().map(|item| item.diff(self.subject.size())).collect()
    }
}
