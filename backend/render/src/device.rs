//! What all queues and pipelines of a device share.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use cranepipe_jit::Compiler;
use cranepipe_texel::Cpu;
use parking_lot::{Condvar, Mutex};

use crate::{Error, Settings, Signal};

const POLL_INTERVAL: Duration = Duration::from_micros(500);

#[derive(Debug)]
pub struct Device {
    settings: Settings,
    cpu: Cpu,
    compiler: OnceLock<Compiler>,
    started: Instant,
    /// Not zero once the device is lost. Loops in shaders poll it.
    pub(crate) stop: AtomicU32,
    loss: OnceLock<String>,
    lock: Mutex<()>,
    changed: Condvar,
    /// It has signals that change without `changed` being notified.
    pub(crate) polls: AtomicBool,
}

impl Device {
    /// It starts no thread: a [`Queue`](crate::Queue) does, when it first has work.
    pub fn new(settings: Settings) -> Arc<Device> {
        Arc::new(Device {
            settings,
            cpu: Cpu::new(settings.simd_bits),
            compiler: OnceLock::new(),
            started: Instant::now(),
            stop: AtomicU32::new(0),
            loss: OnceLock::new(),
            lock: Mutex::new(()),
            changed: Condvar::new(),
            polls: AtomicBool::new(false),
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

    #[inline]
    pub(crate) fn is_lost(&self) -> bool {
        self.stop.load(Ordering::Relaxed) != 0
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
        self.signal_all([(signal, value)]);
    }

    /// No waiter sees some of the values without the others.
    pub(crate) fn signal_all<'a>(&self, signals: impl IntoIterator<Item = (&'a Signal, u64)>) {
        let _guard = self.lock.lock();
        signals.into_iter().for_each(|(signal, value)| signal.word().store(value, Ordering::Release));
        self.changed.notify_all();
    }

    pub(crate) fn wait_even_if_lost(&self, done: impl Fn() -> bool) {
        self.changed.wait_while(&mut self.lock.lock(), |()| !done());
    }

    pub(crate) fn compiler(&self) -> Result<&Compiler, Error> {
        match self.compiler.get() {
            Some(compiler) => Ok(compiler),
            None => Ok(Compiler::new(self.settings.simd_bits).map(|compiler| self.compiler.get_or_init(|| compiler))?),
        }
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
                _ if self.polls.load(Ordering::Relaxed) => drop(self.changed.wait_for(&mut guard, POLL_INTERVAL)),
                Some(deadline) => drop(self.changed.wait_until(&mut guard, deadline)),
                None => self.changed.wait(&mut guard),
            }
        }
    }
}
