//! Fences, semaphores and events, which are all one thing here: a number that can be waited for.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// Changed by [`Device::signal`](crate::Device::signal) and awaited by [`Device::wait`](crate::Device::wait). Fences,
/// events and binary semaphores use 0 and 1.
#[derive(Debug, Default)]
pub struct Signal {
    own: AtomicU64,
    shared: Option<Arc<dyn SharedWord>>,
}

/// Where a signal has its value if other devices or processes see it too.
pub trait SharedWord: std::fmt::Debug + Send + Sync {
    fn word(&self) -> &AtomicU64;
}

impl Signal {
    pub fn new(value: u64) -> Arc<Signal> {
        Arc::new(Signal { own: AtomicU64::new(value), shared: None })
    }

    /// Others cannot wake the device's waits, so from now on those look at their signals at short intervals.
    pub fn shared(device: &crate::Device, word: Arc<dyn SharedWord>) -> Arc<Signal> {
        device.polls.store(true, Ordering::Relaxed);
        Arc::new(Signal { own: AtomicU64::new(0), shared: Some(word) })
    }

    pub(crate) fn word(&self) -> &AtomicU64 {
        self.shared.as_ref().map_or(&self.own, |shared| shared.word())
    }

    pub fn value(&self) -> u64 {
        self.word().load(Ordering::Acquire)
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
