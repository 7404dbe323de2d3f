//! What every file of the site has in common, and the frame around each page.

use std::{any::Any, hash::Hash};

use askama::Template;

use crate::{
    Result, Settings,
    block::{Block, Blocks},
    filters,
    key::key_of,
};

/// The entries of the menu.
const SECTIONS: [(&str, &str); 6] = [
    ("Overview", "index.html"),
    ("Changes", "changes/index.html"),
    ("Servers", "servers/index.html"),
    ("Labels", "labels/index.html"),
    ("Coverage", "coverage.html"),
    ("Data", "data.html"),
];

pub const MAIN_FEED: &str = "all.atom";

/// A file that can say what it would be made from, without being made.
pub trait File: Send + Sync {
    /// Where it is, from the site's root. No text from a snapshot is ever part of that.
    fn path(&self) -> String;

    /// Differs whenever the content would, given the same settings.
    fn inputs(&self) -> u64;

    fn blocks(&self) -> Vec<Block> {
        Vec::new()
    }

    fn content(&self, settings: &Settings, blocks: &Blocks) -> Result<String>;
}

/// The template of what is inside a page's frame. It shows only what it hashes.
pub trait Page: Template + Hash + Send + Sync {
    fn location(&self) -> String;

    fn head(&self) -> Head;

    fn needs(&self) -> Vec<Block> {
        Vec::new()
    }

    /// The way to the site's root. Every link is relative, so the site works under any path.
    fn root(&self) -> String {
        root_from(&self.location())
    }
}

pub fn root_from(path: &str) -> String {
    "../".repeat(path.matches('/').count())
}

pub struct Head {
    pub title: String,
    pub description: String,
    /// Its entry in the menu.
    pub section: &'static str,
    pub feed: String,
}

impl Head {
    pub fn new(section: &'static str, title: impl Into<String>, description: impl Into<String>) -> Self {
        Self { title: title.into(), description: description.into(), section, feed: MAIN_FEED.to_owned() }
    }
}

/// Links to the pages on either side of one.
#[derive(Default, Hash)]
pub struct Pager {
    pub previous: Option<String>,
    pub next: Option<String>,
}

#[derive(Template)]
#[template(path = "layout.html")]
struct Layout<'a> {
    settings: &'a Settings,
    root: String,
    head: Head,
    body: String,
}

impl<P: Page> File for P {
    fn path(&self) -> String {
        self.location()
    }

    fn inputs(&self) -> u64 {
        key_of(self)
    }

    fn blocks(&self) -> Vec<Block> {
        self.needs()
    }

    fn content(&self, settings: &Settings, blocks: &Blocks) -> Result<String> {
        let body = self.render_with_values(&(Blocks::NAME, blocks as &dyn Any))?;
        Ok(Layout { settings, root: self.root(), head: self.head(), body }.render()?)
    }
}

/// A file whose content is at hand.
pub struct Plain(pub &'static str, pub &'static str);

impl File for Plain {
    fn path(&self) -> String {
        self.0.to_owned()
    }

    fn inputs(&self) -> u64 {
        key_of(&self.1)
    }

    fn content(&self, _: &Settings, _: &Blocks) -> Result<String> {
        Ok(self.1.to_owned())
    }
}
