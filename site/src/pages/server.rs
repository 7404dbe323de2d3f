//! A server's timeline, its feed, and a page for each of its changes.

use std::hash::{Hash, Hasher};

use askama::Template;
use tooltrail_records::Kind;
use url::Url;

use super::Files;
use crate::{
    block::Block,
    catalog::{Item, Server, server_path},
    excerpt::Size,
    feed::Feed,
    file::{Head, Page, Pager},
    filters,
    standing::{Reading, Standing},
    wording::{counted, day, line},
};

/// Older changes go into pages of this many, counted from the oldest, so that a new change leaves those alone.
const ARCHIVED: usize = 10;
/// How many changes the server's own page and feed keep at least.
const KEPT: usize = 5;

/// `items` are the server's changes, the oldest first.
pub fn files<'a>(server: &'a Server, items: &'a [Item<'a>], has_text: bool) -> Files<'a> {
    let mut files: Files<'a> = Vec::with_capacity(items.len() + 2);
    for (place, item) in items.iter().enumerate() {
        files.push(Box::new(ChangePage { item, earlier: items[..place].last(), has_text }));
    }
    let archives = items.len().saturating_sub(KEPT) / ARCHIVED;
    let path = |page| if page < archives { archive_path(server, page) } else { server.path() };
    for page in 0..=archives {
        let archive = (page < archives).then_some(page);
        let rest = &items[page * ARCHIVED..];
        files.push(Box::new(Timeline {
            server: About { server, in_full: archive.is_none() },
            archive,
            items: if archive.is_some() { &rest[..ARCHIVED] } else { rest },
            first: server.standing.as_ref().and_then(|standing| standing.first.as_ref()).filter(|_| page == 0),
            pager: Pager { previous: archive.map(|page| path(page + 1)), next: page.checked_sub(1).map(path) },
        }));
    }
    files.push(Box::new(Feed {
        path: server.feed_path(),
        page: server.path(),
        title: line(&server.target.server),
        items: items[archives * ARCHIVED..].iter().rev().copied().collect(),
        size: Size::Excerpt,
    }));
    files
}

fn archive_path(server: &Server, page: usize) -> String {
    server.path().replace(".html", &format!("-{}.html", page + 1))
}

/// As much of a server as a page shows: an archive does not show how it stands now.
struct About<'a> {
    server: &'a Server,
    in_full: bool,
}

impl Hash for About<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let Server { target, listings, namesakes, moved_from, standing, changes, last_changed_on: _ } = self.server;
        (target, moved_from, self.in_full.then_some((listings, namesakes, standing, changes.len()))).hash(hasher);
    }
}

impl std::ops::Deref for About<'_> {
    type Target = Server;

    fn deref(&self) -> &Server {
        self.server
    }
}

#[derive(Template, Hash)]
#[template(path = "server.html")]
struct Timeline<'a> {
    server: About<'a>,
    /// Which page of older changes it is, unless it is the server's own.
    archive: Option<usize>,
    items: &'a [Item<'a>],
    /// The first reading, on the page that goes back to it.
    first: Option<&'a Reading>,
    pager: Pager,
}

impl Timeline<'_> {
    fn kind(&self) -> &'static str {
        match self.server.target.kind {
            Kind::Remote => "Remote server",
            Kind::Npm => "npm package",
            Kind::Pypi => "PyPI package",
        }
    }

    /// From the tools at the address that the name left, to the first here, unless those are the same.
    fn across_move(&self) -> Option<Block> {
        let sides = [self.server.moved_from.as_ref()?.toolset, self.first?.toolset];
        (sides[0] != sides[1]).then_some(Block::Diff(sides, Size::Excerpt))
    }

    /// A package's last attempt may have been on any old version, so it tells something only if none was read.
    fn standing(&self) -> Option<&Standing> {
        self.server.standing.as_ref().filter(|it| self.server.target.kind == Kind::Remote || it.first.is_none())
    }

    fn latest(&self) -> Option<&Reading> {
        self.server.standing.as_ref()?.latest.as_ref().filter(|_| self.archive.is_none())
    }
}

/// An address from the registry, if following it could only open a web page.
fn web_address(text: Option<&str>) -> Option<Url> {
    Url::parse(text?).ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.username().is_empty())
}

impl Page for Timeline<'_> {
    fn location(&self) -> String {
        self.archive.map_or_else(|| self.server.path(), |page| archive_path(&self.server, page))
    }

    fn head(&self) -> Head {
        let name = &self.server.target.server;
        let description = format!("How the tool definitions of the MCP server {} have changed.", line(name));
        Head { feed: self.server.feed_path(), ..Head::new("Servers", name, description) }
    }

    fn needs(&self) -> Vec<Block> {
        let diffs = self.items.iter().map(|item| item.diff(Size::Excerpt));
        diffs.chain(self.across_move()).chain(self.latest().map(|latest| Block::Tools(latest.toolset))).collect()
    }
}

#[derive(Template, Hash)]
#[template(path = "change.html")]
struct ChangePage<'a> {
    item: &'a Item<'a>,
    earlier: Option<&'a Item<'a>>,
    has_text: bool,
}

impl Page for ChangePage<'_> {
    fn location(&self) -> String {
        self.item.path()
    }

    fn head(&self) -> Head {
        let Item { target, change, .. } = self.item;
        let title = format!("{} on {}", target.server, day(change.changed_on));
        let description = format!("{}; {} in all.", self.item.summary(), counted(change.values_changed, "value"));
        Head::new("Changes", title, description)
    }

    fn needs(&self) -> Vec<Block> {
        vec![self.item.diff(Size::Whole)]
    }
}
