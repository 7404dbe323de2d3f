//! What a run needs to be left alone for years.

mod lock;
pub mod metrics;
pub mod night;
pub mod stopping;
pub mod webhook;

use anyhow::Result;

use crate::context::Context;

/// Keeps other runs out of the data folder while the result is held, and lets a signal stop this one.
pub fn begin(context: &Context) -> Result<lock::Lock> {
    stopping::on_signal(context.stop.clone())?;
    lock::Lock::take(context)
}
