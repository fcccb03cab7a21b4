//! Loses the device when one call of a shader has used too much CPU time. Loops poll for that, and end.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::Device;

/// How many times in one timeout the threads are looked at.
const CHECKS: u32 = 16;
const STACK_BYTES: usize = 2 << 20;

/// Changes whenever its thread starts a task or calls a shader.
#[derive(Default)]
#[repr(align(128))]
pub struct Progress(AtomicU64);

impl Progress {
    #[inline(always)]
    pub fn advance(&self) {
        self.0.store(self.0.load(Ordering::Relaxed) + 1, Ordering::Relaxed);
    }
}

struct Watched {
    progress: Arc<Progress>,
    clock: libc::clockid_t,
    /// The progress that was seen last, and the CPU time when it was first seen.
    stuck: Option<(u64, Duration)>,
}

#[derive(Default)]
struct State {
    threads: Vec<Watched>,
    busy: bool,
    /// The thread is waiting for `busy`.
    asleep: bool,
    quit: bool,
}

struct Shared {
    device: Arc<Device>,
    state: Mutex<State>,
    changed: Condvar,
}

pub struct Watchdog {
    shared: Arc<Shared>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

fn cpu_time(clock: libc::clockid_t) -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes to `time` alone, and leaves it as it is if the clock is gone.
    unsafe { libc::clock_gettime(clock, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

impl Watchdog {
    pub fn new(device: Arc<Device>) -> Watchdog {
        Watchdog {
            shared: Arc::new(Shared { device, state: Mutex::default(), changed: Condvar::new() }),
            thread: Mutex::new(None),
        }
    }

    pub fn watch_this_thread(&self) -> Arc<Progress> {
        let mut clock = libc::CLOCK_MONOTONIC;
        // SAFETY: the thread is alive, and the call writes to `clock` alone.
        unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) };
        let progress = Arc::<Progress>::default();
        self.shared.state.lock().threads.push(Watched { progress: progress.clone(), clock, stuck: None });
        progress
    }

    /// Says whether shaders that have loops may be running. While none are, the watchdog sleeps.
    pub fn set_busy(&self, busy: bool) {
        let Some(timeout) = self.shared.device.settings().timeout else { return };
        let mut state = self.shared.state.lock();
        state.busy = busy;
        if busy && state.asleep {
            self.shared.changed.notify_one();
        }
        let mut thread = self.thread.lock();
        if busy && thread.is_none() {
            let shared = self.shared.clone();
            let watch = move || shared.watch(timeout);
            *thread = crate::thread::start("cranepipe-watch", STACK_BYTES, |builder| builder.spawn(watch)).ok();
        }
    }

    pub fn stop(&self) {
        self.shared.state.lock().quit = true;
        self.shared.changed.notify_one();
        drop(self.thread.lock().take().map(JoinHandle::join));
    }
}

impl Shared {
    fn watch(&self, timeout: Duration) {
        let mut state = self.state.lock();
        while !state.quit {
            state.asleep = !state.busy;
            if state.asleep {
                self.changed.wait(&mut state);
                continue;
            }
            for thread in &mut state.threads {
                let (progress, now) = (thread.progress.0.load(Ordering::Relaxed), cpu_time(thread.clock));
                let (_, since) =
                    *thread.stuck.insert(thread.stuck.filter(|&(seen, _)| seen == progress).unwrap_or((progress, now)));
                if now.saturating_sub(since) > timeout {
                    self.device.lose(&format!("a shader ran for more than {timeout:?} (see CRANEPIPE_TIMEOUT)"));
                }
            }
            self.changed.wait_for(&mut state, (timeout / CHECKS).max(Duration::from_millis(1)));
        }
    }
}
