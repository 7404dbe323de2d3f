//! Atom feeds.

use atom_syndication::{Category, Content, Entry, FixedDateTime, Link, Person};
use jiff::Timestamp;

use crate::{
    Result, Settings,
    block::{Block, Blocks},
    catalog::Item,
    excerpt::Size,
    file::{File, root_from},
    key::key_of,
    wording::line,
};

#[derive(Hash)]
pub struct Feed<'a> {
    pub path: String,
    /// The page that shows the same changes.
    pub page: String,
    pub title: String,
    /// The newest first.
    pub items: Vec<Item<'a>>,
    pub size: Size,
}

impl File for Feed<'_> {
    fn path(&self) -> String {
        self.path.clone()
    }

    fn inputs(&self) -> u64 {
        key_of(self)
    }

    fn blocks(&self) -> Vec<Block> {
        self.items.iter().map(|item| item.diff(self.size)).collect()
    }

    fn content(&self, settings: &Settings, blocks: &Blocks) -> Result<String> {
        // A relative link is resolved against the feed's own address (RFC 4287, section 2).
        let root = settings.url.as_ref().map_or_else(|| root_from(&self.path), |url| url.to_string());
        let link =
            |rel: &str, path: &str| Link { rel: rel.to_owned(), href: [&root, path].concat(), ..Link::default() };
        let entry = |item: &Item<'_>| {
            let labels = item.change.labels;
            let labelled =
                if labels.shown().next().is_some() { format!(" ({})", labels.titles()) } else { String::new() };
            let source = item.shown_source().map(|source| format!(" [{}]", line(source))).unwrap_or_default();
            let html = |html: &str| Content {
                value: Some(html.to_owned()),
                content_type: Some("html".to_owned()),
                ..Content::default()
            };
            Entry {
                id: format!("urn:tooltrail:change:{}", item.change.change_id),
                title: format!("{}{source}: {}{labelled}", line(&item.target.server), item.summary()).into(),
                updated: atom_time(item.change.changed_at),
                links: vec![link("alternate", &item.path())],
                categories: labels
                    .iter()
                    .map(|label| Category { term: label.to_string(), ..Category::default() })
                    .collect(),
                content: blocks.get(item.diff(self.size)).map(html),
                ..Entry::default()
            }
        };
        let feed = atom_syndication::Feed {
            id: settings
                .url
                .as_ref()
                .map_or_else(|| format!("urn:tooltrail:feed:{}", self.path), |url| format!("{url}{}", self.path)),
            title: format!("{} · {}", self.title, line(&settings.title)).into(),
            updated: atom_time(self.items.first().map_or(Timestamp::UNIX_EPOCH, |item| item.change.changed_at)),
            authors: vec![Person { name: line(&settings.title), ..Person::default() }],
            links: vec![link("self", &self.path), link("alternate", &self.page)],
            entries: self.items.iter().map(entry).collect(),
            ..atom_syndication::Feed::default()
        };
        // Of the characters that XML cannot hold, these two are not spelled out already.
        Ok(feed.to_string().replace(['\u{FFFE}', '\u{FFFF}'], "\u{FFFD}"))
    }
}

fn atom_time(time: Timestamp) -> FixedDateTime {
    format!("{time:.0}").parse().unwrap_or_default()
}
