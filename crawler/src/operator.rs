//! What a crawl knows of each operator and its hosts.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

use tokio::{
    sync::{OnceCell, Semaphore},
    time::Instant,
};
use url::Url;

use crate::{lock, robots::Rules};

/// An operator that has answered nothing is given up for the night after this many long silences.
const MAX_SILENCES: u32 = 20;
/// A host is left alone for the night after this many readings in a row that it throttled to the end.
const MAX_THROTTLED_READINGS: u32 = 5;

/// Every origin that the crawl has met, listed or redirected to.
pub(crate) struct Origins {
    per_operator: usize,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    origins: HashMap<Box<str>, Arc<Origin>>,
    operators: HashMap<Box<str>, Arc<Operator>>,
}

/// A registrable domain or an IP address.
pub(crate) struct Operator {
    pub(crate) turns: Arc<Semaphore>,
    has_answered: AtomicBool,
    silences: AtomicU32,
}

/// A scheme, host and port.
pub(crate) struct Origin {
    pub(crate) operator: Arc<Operator>,
    pub(crate) robots: OnceCell<Rules>,
    paused_until: Mutex<Option<Instant>>,
    throttled_readings: AtomicU32,
}

impl Origins {
    pub(crate) fn new(per_operator: usize) -> Self {
        Self { per_operator, known: Mutex::default() }
    }

    pub(crate) fn of(&self, url: &Url) -> Arc<Origin> {
        let name = url.origin().ascii_serialization();
        let mut known = lock(&self.known);
        if let Some(origin) = known.origins.get(name.as_str()) {
            return origin.clone();
        }
        let operator = tooltrail_records::operator_of(url).unwrap_or_default();
        let operator = known.operators.entry(operator.into()).or_insert_with(|| {
            let turns = Arc::new(Semaphore::new(self.per_operator));
            Arc::new(Operator { turns, has_answered: AtomicBool::new(false), silences: AtomicU32::new(0) })
        });
        let origin = Arc::new(Origin {
            operator: operator.clone(),
            robots: OnceCell::new(),
            paused_until: Mutex::default(),
            throttled_readings: AtomicU32::new(0),
        });
        known.origins.insert(name.into(), origin.clone());
        origin
    }
}

impl Operator {
    pub(crate) fn note_answer(&self) {
        self.has_answered.store(true, Relaxed);
    }

    pub(crate) fn note_silence(&self) {
        self.silences.fetch_add(1, Relaxed);
    }

    pub(crate) fn is_unresponsive(&self) -> bool {
        !self.has_answered.load(Relaxed) && self.silences.load(Relaxed) >= MAX_SILENCES
    }
}

impl Origin {
    pub(crate) fn pause(&self, wait: Duration) {
        let mut until = lock(&self.paused_until);
        *until = (*until).max(Some(Instant::now() + wait));
    }

    pub(crate) fn pause_left(&self) -> Duration {
        lock(&self.paused_until).map_or(Duration::ZERO, |until| until.saturating_duration_since(Instant::now()))
    }

    pub(crate) fn note_reading(&self, was_throttled: bool) {
        if was_throttled {
            self.throttled_readings.fetch_add(1, Relaxed);
        } else {
            self.throttled_readings.store(0, Relaxed);
        }
    }

    /// Whether it wants us gone for longer than we would wait.
    pub(crate) fn is_throttled(&self, patience: Duration) -> bool {
        self.pause_left() > patience || self.throttled_readings.load(Relaxed) >= MAX_THROTTLED_READINGS
    }
}
