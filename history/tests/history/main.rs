//! Timelines, changes and search, on snapshots published from a real store.

mod changes;
mod search;
mod timelines;

use jiff::Timestamp;
use serde_json::{Value, json};
use tempfile::TempDir;
use tooltrail_definitions::Toolset;
use tooltrail_records::{Attempt, Entry, Listing, OWN_SOURCE, Target};
use tooltrail_snapshots::Snapshot;
use tooltrail_store::{Batch, Store};

const NAME: &str = "com.example/weather";
const OLD: &str = "https://old.example/mcp";
const NEW: &str = "https://new.example/mcp";
const PACKAGE: &str = "npm:@example/weather";

/// The registry is listed at midnight on each day of 2026, and servers are read at three.
fn midnight(day: u16) -> Timestamp {
    "2026-01-01T00:00:00Z".parse::<Timestamp>().unwrap() + jiff::SignedDuration::from_hours(24 * (i64::from(day) - 1))
}

fn night(day: u16) -> Timestamp {
    midnight(day) + jiff::SignedDuration::from_hours(3)
}

fn saying(description: &str) -> Toolset {
    listing(json!([{"name": "forecast", "description": description}]), None)
}

fn listing(tools: Value, instructions: Option<&str>) -> Toolset {
    Toolset::parse(&tools.to_string(), instructions.map(str::to_owned)).unwrap()
}

struct Story<'a>(Batch<'a>);

impl Story<'_> {
    /// An address keeps the first name that it is given.
    fn target(&mut self, address: &str, server: Option<&str>) -> Target {
        let target = Target::new(OWN_SOURCE, address, server);
        self.0.add_target(&target).unwrap();
        target
    }

    fn list(&mut self, server: &str, address: &str, from: u16, until: Option<u16>) {
        let entry = Entry {
            server: server.to_owned(),
            target_id: self.target(address, Some(server)).target_id,
            version: Some(format!("1.0.{from}")),
            status: "active".to_owned(),
            repository: None,
            declared_transport: None,
            declared_launch: None,
        };
        self.0.add_listing(&Listing { entry, listed_from: midnight(from), listed_until: until.map(midnight) }).unwrap();
    }

    fn observe(&mut self, address: &str, day: u16, toolset: Option<&Toolset>, attempt: Attempt) {
        let id = self.target(address, None).target_id;
        match toolset {
            Some(toolset) => self.0.add_reading(id, night(day), toolset, attempt),
            None => {
                self.0.add_observation(id, night(day), None, None, Attempt { outcome: "timeout".into(), ..attempt })
            }
        }
        .unwrap();
    }

    fn read(&mut self, address: &str, day: u16, description: &str) {
        self.observe(address, day, Some(&saying(description)), Attempt::ok());
    }

    /// A version that came out on one day and was tried on another.
    fn release(&mut self, version: &str, [released, tried]: [u16; 2], description: Option<&str>) {
        let attempt = Attempt { version: Some(version.into()), released_at: Some(night(released)), ..Attempt::ok() };
        self.observe(PACKAGE, tried, description.map(saying).as_ref(), attempt);
    }
}

async fn published(tell: impl FnOnce(&mut Story<'_>)) -> (Snapshot, TempDir) {
    let folder = TempDir::new().unwrap();
    let mut store = Store::open(&folder.path().join("store.sqlite")).unwrap();
    {
        let mut story = Story(store.batch().unwrap());
        tell(&mut story);
        story.0.commit().unwrap();
    }
    (tooltrail_snapshots::publish(&store.view().unwrap(), &folder.path().join("snapshots")).await.unwrap(), folder)
}
