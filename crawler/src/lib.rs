//! Lists the MCP registry, and reads remote servers politely.
//!
//! [`registry::walk`] gives what the registry says. [`crawl`] reads each [`Remote`] once and sends a [`Visit`] for
//! it. Every request, redirects and retries included, takes one path, which holds the limit for an operator, the
//! rule against private addresses, opt-outs and `Retry-After`. The crate stores nothing.
//!
//! ```
//! use tooltrail_crawler::{Network, Remote, Settings, crawl};
//! use tooltrail_records::{OWN_SOURCE, Target};
//!
//! # tokio::runtime::Runtime::new().unwrap().block_on(async {
//! let remote = Remote::new(Target::new(OWN_SOURCE, "http://localhost:9/mcp", None));
//! let (sender, mut visits) = tokio::sync::mpsc::channel(1);
//! crawl(Network::new(None), Settings::default(), vec![remote], sender).await.unwrap();
//! let finding = visits.recv().await.unwrap().finding.unwrap();
//! assert_eq!(finding.attempt.outcome, "private_address");
//! # });
//! ```

mod address;
mod lane;
mod memory;
mod network;
mod operator;
mod opt_out;
pub mod registry;
mod robots;
mod schedule;
mod visit;

use std::{net::IpAddr, time::Duration};

pub use address::{is_loopback, is_not_metadata, is_public};
pub use network::{Contact, InvalidContact, Network, Resolver};
pub use opt_out::{InvalidOptOut, OptOuts};
pub use schedule::crawl;
pub use visit::{Finding, List, Previous, Remote, Skip, Visit};

/// How to crawl.
#[derive(Debug, Clone)]
pub struct Settings {
    /// The time for one reading of one server.
    pub timeout: Duration,
    /// How many servers of one operator are spoken to at once.
    pub per_host: usize,
    /// Whether a request may go to an address. A name with any address that fails this is refused.
    pub may_reach: fn(IpAddr) -> bool,
    /// The addresses that must not be read.
    pub opt_outs: OptOuts,
}

impl Default for Settings {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(30), per_host: 2, may_reach: is_public, opt_outs: OptOuts::default() }
    }
}

/// No lock here guards anything that a panic could leave half-changed.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
