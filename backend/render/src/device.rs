//! What all queues and pipelines of a device share.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use cranepipe_texel::Cpu;
use parking_lot::{Condvar, Mutex};

use crate::{Error, Settings, Signal};

#[derive(Debug)]
pub struct Device {
    settings: Settings,
    cpu: Cpu,
    started: Instant,
    /// Not zero once the device is lost. Loops in shaders poll it.
    pub(crate) stop: AtomicU32,
    loss: OnceLock<String>,
    lock: Mutex<()>,
    changed: Condvar,
}

impl Device {
    /// It starts no thread: a [`Queue`](crate::Queue) does, when it first has work.
    pub fn new(settings: Settings) -> Arc<Device> {
        Arc::new(Device {
            settings,
            cpu: Cpu::new(settings.simd_bits),
            started: Instant::now(),
            stop: AtomicU32::new(0),
            loss: OnceLock::new(),
            lock: Mutex::new(()),
            changed: Condvar::new(),
        })
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The level of SIMD that the device uses, for which views must be made.
    pub fn cpu(&self) -> Cpu {
        self.cpu
    }

    /// Nanoseconds since the device was made.
    pub fn timestamp(&self) -> u64 {
        self.started.elapsed().as_nanos() as u64
    }

    /// Fails if the device is lost.
    pub fn check(&self) -> Result<(), Error> {
        self.loss.get().map_or(Ok(()), |cause| Err(Error::DeviceLost(cause.clone())))
    }

    /// Ends all work, and makes every wait fail with this cause.
    pub fn lose(&self, cause: &str) {
        self.loss.get_or_init(|| cause.to_owned());
        self.stop.store(1, Ordering::Release);
        self.wake_waiters();
    }

    pub fn signal(&self, signal: &Signal, value: u64) {
        signal.0.store(value, Ordering::Release);
        self.wake_waiters();
    }

    pub(crate) fn wake_waiters(&self) {
        let _guard = self.lock.lock();
        self.changed.notify_all();
    }

    /// Waits until `done`, which looks at signals or queries of this device. Returns false if the time ran out.
    pub fn wait(&self, timeout: Duration, mut done: impl FnMut() -> bool) -> Result<bool, Error> {
        let deadline = Instant::now().checked_add(timeout);
        let mut guard = self.lock.lock();
        loop {
            self.check()?;
            if done() {
                return Ok(true);
            }
            match deadline {
                Some(deadline) if Instant::now() >= deadline => return Ok(false),
                Some(deadline) => drop(self.changed.wait_until(&mut guard, deadline)),
                None => self.changed.wait(&mut guard),
            }
        }
    }
}
