//! A bound on memory when many servers send a lot at once.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Only so many readings at a time may go past each size. Every reading takes the tiers in this order, so those in
/// the last one can always finish.
const TIERS: [(usize, usize); 4] = [(128 << 10, 128), (512 << 10, 32), (2 << 20, 8), (8 << 20, 2)];

pub(crate) struct Memory([Arc<Semaphore>; TIERS.len()]);

/// A reading's leave to be large, which lasts until it is stored.
#[derive(Debug, Default)]
pub(crate) struct Room(Vec<OwnedSemaphorePermit>);

impl Memory {
    pub(crate) fn new() -> Self {
        Self(TIERS.map(|(_, readings)| Arc::new(Semaphore::new(readings))))
    }

    /// Waits until `room` holds `bytes`.
    pub(crate) async fn widen(&self, room: &mut Room, bytes: usize) {
        for ((size, _), tier) in TIERS.iter().zip(&self.0).skip(room.0.len()) {
            if bytes > *size {
                room.0.extend(tier.clone().acquire_owned().await);
            }
        }
    }
}
