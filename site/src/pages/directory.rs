//! Finding a server: by search, or in lists that need no script.

use std::{
    cmp::Reverse,
    hash::{Hash, Hasher},
};

use askama::Template;
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::json;
use tooltrail_records::Kind;

use super::Files;
use crate::{
    Result, Settings,
    block::Blocks,
    catalog::Server,
    file::{File, Head, Page},
    filters,
    key::key_of,
    wording::{day, line},
};

const BUSIEST: usize = 50;
const LIST: usize = 1000;

#[derive(Hash)]
struct Row {
    /// From the folder `servers/`.
    page: String,
    name: String,
    address: String,
    kind: Kind,
    changes: usize,
    last: String,
}

impl Row {
    fn new(server: &Server) -> Self {
        Self {
            page: server.path().replace("servers/", ""),
            name: line(&server.target.server),
            address: line(&server.target.address),
            kind: server.target.kind,
            changes: server.changes.len(),
            last: server.last_changed_on.map(day).unwrap_or_default(),
        }
    }
}

/// Rows are made when they are hashed or shown. Kept, they would double the memory of a build.
struct Rows<'a>(Vec<&'a Server>);

impl Rows<'_> {
    fn each(&self) -> impl Iterator<Item = Row> {
        self.0.iter().map(|server| Row::new(server))
    }
}

impl Hash for Rows<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.each().for_each(|row| row.hash(hasher));
    }
}

#[derive(Template, Hash)]
#[template(path = "directory.html")]
struct Directory<'a> {
    /// Which list it is, unless it is the page with the search.
    number: Option<usize>,
    rows: Rows<'a>,
    /// The first name on each list.
    lists: Vec<String>,
}

/// What the script searches.
struct Index<'a>(&'a [Server]);

impl Index<'_> {
    /// In the order of `Server` in `site.js`.
    fn line(server: &Server) -> String {
        let Row { page, name, address, kind, changes, last } = Row::new(server);
        json!([page, name, address, kind, changes, last, server.names().skip(1).map(line).join(" ")]).to_string()
    }
}

impl File for Index<'_> {
    fn path(&self) -> String {
        "servers/search.json".to_owned()
    }

    fn inputs(&self) -> u64 {
        key_of(&self.0.par_iter().map(|server| key_of(&Self::line(server))).collect::<Vec<_>>())
    }

    fn content(&self, _: &Settings, _: &Blocks) -> Result<String> {
        Ok(format!("[{}]", self.0.iter().map(Self::line).format(",\n")))
    }
}

pub fn files(servers: &[Server]) -> Files<'_> {
    let mut files: Files<'_> = vec![Box::new(Index(servers))];
    for (list, number) in servers.chunks(LIST).zip(1..) {
        files.push(Box::new(Directory { number: Some(number), rows: Rows(list.iter().collect()), lists: Vec::new() }));
    }
    files.push(Box::new(Directory {
        number: None,
        rows: Rows(servers.iter().sorted_by_key(|server| Reverse(server.changes.len())).take(BUSIEST).collect()),
        lists: servers.iter().step_by(LIST).map(|server| line(&server.target.server)).collect(),
    }));
    files
}

impl Page for Directory<'_> {
    fn location(&self) -> String {
        self.number.map_or_else(|| "servers/index.html".to_owned(), |number| format!("servers/list-{number}.html"))
    }

    fn head(&self) -> Head {
        Head::new("Servers", "Servers", "Find an MCP server, and see how its tool definitions have changed.")
    }
}
