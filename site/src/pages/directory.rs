//! Finding a server: by search, or in lists that need no script.

use std::cmp::Reverse;

use askama::Template;
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::json;
use tooltrail_records::Kind;

use super::Files;
use crate::{
    catalog::Server,
    file::{Head, Page, Plain},
    filters,
    wording::{day, line},
};

const BUSIEST: usize = 50;
const LIST: usize = 1000;

#[derive(Clone, Hash)]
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

    /// In the order of `Server` in `site.js`.
    fn for_search(&self, server: &Server) -> String {
        let other_names = server.names().skip(1).map(line).join(" ");
        json!([self.page, self.name, self.address, self.kind, self.changes, self.last, other_names]).to_string()
    }
}

#[derive(Template, Hash)]
#[template(path = "directory.html")]
struct Directory {
    /// Which list it is, unless it is the page with the search.
    number: Option<usize>,
    rows: Vec<Row>,
    /// The first name on each list.
    lists: Vec<String>,
}

pub fn files(servers: &[Server]) -> Files<'static> {
    let rows: Vec<_> = servers.par_iter().map(Row::new).collect();
    let index: Vec<_> = rows.par_iter().zip(servers).map(|(row, server)| row.for_search(server)).collect();
    let mut files: Files<'static> = vec![Box::new(Plain("servers/search.json", format!("[{}]", index.join(",\n"))))];
    for (list, number) in rows.chunks(LIST).zip(1..) {
        files.push(Box::new(Directory { number: Some(number), rows: list.to_vec(), lists: Vec::new() }));
    }
    files.push(Box::new(Directory {
        number: None,
        rows: rows.iter().sorted_by_key(|row| Reverse(row.changes)).take(BUSIEST).cloned().collect(),
        lists: rows.iter().step_by(LIST).map(|row| row.name.clone()).collect(),
    }));
    files
}

impl Page for Directory {
    fn location(&self) -> String {
        self.number.map_or_else(|| "servers/index.html".to_owned(), |number| format!("servers/list-{number}.html"))
    }

    fn head(&self) -> Head {
        Head::new("Servers", "Servers", "Find an MCP server, and see how its tool definitions have changed.")
    }
}
