//! Lists the versions of npm and PyPI servers, installs them, and reads their tools in a container.
//!
//! A [`Sandbox`] works in two stages. Installing has a network and runs none of a package's code. Running has no
//! network, none of the user's files or variables, and caps on memory, processes, time, disk and output. Nothing is
//! ever run on the host instead. A version that gives no tool list is an [`Outcome`] with a [`Failure`], which says
//! whose fault it was; [`Due`] works out from earlier attempts which versions are still to be read.
//!
//! ```no_run
//! use tooltrail_sandbox::{Hints, Sandbox, Settings, Spec};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let package = "pypi:mcp-server-time".parse::<Spec>()?.package;
//! let sandbox = Sandbox::open(Settings::new("cache")).await?;
//! for release in sandbox.releases(&package).await?.published {
//!     match sandbox.read(&package, &release, &Hints::default()).await.result {
//!         Ok(listed) => println!("{}: {} tools", release.version, listed.toolset.tools().len()),
//!         Err(failure) => println!("{}: {failure}", release.version),
//!     }
//! }
//! sandbox.close().await;
//! # Ok(()) }
//! ```

mod cache;
mod configured;
mod container;
mod due;
mod failure;
mod installed;
mod launch;
mod machine;
mod npm;
mod outcome;
mod package;
mod pypi;
mod readiness;
mod redact;
mod run;
mod sandbox;
mod session;
mod settings;
mod toolchain;

pub use configured::Configured;
pub use due::{Again, Due, Wanted};
pub use failure::{Failure, Reason, Stage};
pub use launch::{Hints, Launch};
pub use outcome::{Listed, Outcome};
pub use package::{Ecosystem, InvalidSpec, Package, Release, Releases, Spec};
pub use readiness::{Need, Readiness};
pub use sandbox::{Sandbox, Unavailable};
pub use settings::{Backend, Settings};
