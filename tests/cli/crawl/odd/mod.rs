//! Servers that bend the protocol, by kind.

mod caps;
mod framing;
mod handshakes;
mod pages;
mod sessions;

use std::collections::BTreeMap;

use crate::{
    fleet::{Call, Fleet, Host, Mcp, Reply, Speaks, findings, tools},
    support::Tracker,
};

/// Odd servers, each with what a crawl must find: a number of tools, or an outcome.
struct Cases {
    fleet: Fleet,
    expected: BTreeMap<String, String>,
}

impl Cases {
    fn new() -> Self {
        Self { fleet: Fleet::new(), expected: BTreeMap::new() }
    }

    /// A server with one tool, which behaves wherever `fault` gives no reply.
    fn add(
        &mut self,
        name: &str,
        finding: impl ToString,
        speaks: Speaks,
        fault: impl FnMut(&Call) -> Option<Reply> + Send + 'static,
    ) -> Host {
        self.expect(name, finding);
        self.fleet.add(name, Mcp::new(speaks, &["a"]).except(fault))
    }

    /// A plain server that gives `reply` to each request of one name.
    fn on(
        &mut self,
        request: &'static str,
        name: &str,
        finding: impl ToString,
        mut reply: impl FnMut(&Call) -> Reply + Send + 'static,
    ) -> Host {
        self.add(name, finding, Speaks::Json, move |call| (call.name() == request).then(|| reply(call)))
    }

    fn listing(&mut self, name: &str, finding: impl ToString, reply: impl FnMut(&Call) -> Reply + Send + 'static) {
        self.on("tools/list", name, finding, reply);
    }

    /// A plain server whose `tools/list` has this result.
    fn result(&mut self, name: &str, finding: impl ToString, mut result: impl FnMut(&Call) -> String + Send + 'static) {
        self.listing(name, finding, move |call| Reply::json(call.result(&result(call))));
    }

    fn expect(&mut self, name: &str, finding: impl ToString) {
        assert_eq!(self.expected.insert(name.to_owned(), finding.to_string()), None, "{name}");
    }

    /// A second night starts from what the first one remembered, and must find the same.
    #[track_caller]
    fn check(&self, nights: usize, timeout: &str) {
        let tracker = Tracker::new();
        for night in 0..nights {
            assert_eq!(self.fleet.crawl(&tracker, &["--timeout", timeout])["changes"], 0);
            let found = findings(&tracker);
            let wrong = Vec::from_iter(found.iter().filter(|(name, finding)| self.expected[*name] != **finding));
            assert!(wrong.is_empty() && found.len() == self.expected.len(), "night {night}: {wrong:#?}");
        }
    }
}

/// The result of a `tools/list`, with `more` members.
fn page(names: &[&str], more: &str) -> String {
    format!(r#"{{"tools":{}{more}}}"#, tools(names))
}

/// The response to a `tools/list`, with two tools.
fn two(call: &Call) -> String {
    call.result(&page(&["a", "ü"], ""))
}
