//! Fences, semaphores and events, which are all one thing here: a number that can be waited for.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// Changed by [`Device::signal`](crate::Device::signal) and awaited by [`Device::wait`](crate::Device::wait). Fences,
/// events and binary semaphores use 0 and 1.
#[derive(Debug, Default)]
pub struct Signal(pub(crate) AtomicU64);

impl Signal {
    pub fn new(value: u64) -> Arc<Signal> {
        Arc::new(Signal(AtomicU64::new(value)))
    }

    pub fn value(&self) -> u64 {
        self.0.load(Ordering::Acquire)
    }
}

/// A queue's wait until a signal has at least a value.
#[derive(Clone, Debug)]
pub struct SignalWait {
    pub signal: Arc<Signal>,
    pub value: u64,
    /// Sets it back to zero afterwards, as for a binary semaphore.
    pub reset: bool,
}
