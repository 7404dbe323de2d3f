//! Logs and progress, on stderr.

use std::{
    io::{self, Write},
    sync::Mutex,
    time::{Duration, Instant},
};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use tooltrail_definitions::visible;
use tracing::Level;
use tracing_subscriber::{Layer, filter::Targets, fmt, layer::SubscriberExt, util::SubscriberInitExt};

use crate::context::Context;

const BETWEEN_PROGRESS_LINES: Duration = Duration::from_secs(30);

pub fn start(context: &Context) {
    let bars = context.bars.clone();
    let ours = Targets::new().with_target("tooltrail", if context.quiet { Level::WARN } else { Level::INFO });
    let lines = fmt::layer().with_target(false).with_writer(move || AboveBars(bars.clone()));
    tracing_subscriber::registry().with(lines.with_filter(ours)).init();
}

struct AboveBars(MultiProgress);

impl Write for AboveBars {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.0.suspend(|| io::stderr().write_all(visible(&String::from_utf8_lossy(line)).as_bytes()))?;
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// How far a long job is: a bar on a terminal, and elsewhere a log line now and then.
pub struct Progress {
    bar: ProgressBar,
    last_line: Mutex<Instant>,
}

impl Progress {
    /// `counted` is what the numbers count, such as "servers tried".
    pub fn new(context: &Context, counted: &'static str, total: u64) -> Self {
        let style = ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} {msg} ({elapsed})");
        let bar = context.bars.add(ProgressBar::new(total));
        let bar = bar.with_style(style.expect("the template is valid")).with_message(counted);
        Self { bar, last_line: Mutex::new(Instant::now()) }
    }

    /// Adds to the total, for work that is found along the way.
    pub fn expect(&self, more: u64) {
        self.bar.inc_length(more);
    }

    pub fn advance(&self, done: u64) {
        self.bar.inc(done);
        if let Ok(mut last_line) = self.last_line.try_lock()
            && last_line.elapsed() > BETWEEN_PROGRESS_LINES
            && self.bar.is_hidden()
        {
            *last_line = Instant::now();
            let (done, total) = (self.bar.position(), self.bar.length().unwrap_or_default());
            tracing::info!("{done} of {total} {}", self.bar.message());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
