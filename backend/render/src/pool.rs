//! The threads that share a queue's work.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use cranepipe_jit::Workspace;
use parking_lot::{Condvar, Mutex};

use crate::profile::{Profile, Stopwatch};
use crate::watchdog::{Progress, Watchdog};
use crate::{Debug, Device, Error, float_mode, geometry, reserve, thread, tile};

/// How long a thread polls before it sleeps. The gaps between the phases of a frame are shorter, and waking is slower.
const SPIN: Duration = Duration::from_micros(100);
const STACK_BYTES: usize = cranepipe_jit::STACK_BYTES + (2 << 20);

/// What a thread needs to call shaders.
pub struct ShaderThread {
    pub workspace: Workspace,
    pub progress: Arc<Progress>,
    pub stopwatch: Stopwatch,
}

/// The memory that a thread keeps between tasks.
pub struct Worker {
    pub shaders: ShaderThread,
    pub geometry: geometry::Scratch,
    pub tile: tile::Scratch,
}

impl Worker {
    /// Also sets up the calling thread.
    fn new(watchdog: &Watchdog) -> Worker {
        float_mode::set_for_shaders();
        let shaders = ShaderThread {
            workspace: Workspace::default(),
            progress: watchdog.watch_this_thread(),
            stopwatch: Stopwatch::default(),
        };
        Worker { shaders, geometry: Default::default(), tile: Default::default() }
    }
}

type Job<'a> = dyn Fn(&mut Worker) + Sync + 'a;

struct Shared {
    device: Arc<Device>,
    watchdog: Watchdog,
    job: Mutex<Option<&'static Job<'static>>>,
    /// Counts the jobs. It changes under the lock of `job`, as `helping` grows.
    posted: AtomicU64,
    helping: AtomicUsize,
    quit: AtomicBool,
    work_posted: Condvar,
    help_ended: Condvar,
}

/// The thread that makes it takes part in all work. The others start when there first is enough for them.
pub struct Pool {
    shared: Arc<Shared>,
    helpers: Vec<JoinHandle<()>>,
    own: Worker,
    /// When profiling: what the threads' stopwatches measured, and how long work ran that several could share.
    pub profile: Mutex<Profile>,
    pub shared_time: Duration,
}

/// Starts a thread that can run shaders.
pub fn spawn(work: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>, Error> {
    thread::start("cranepipe", STACK_BYTES, |builder| builder.spawn(work))
}

/// Polls for a short time, and returns whether `done` came true.
pub fn spin_until(mut done: impl FnMut() -> bool) -> bool {
    let mut deadline = None;
    loop {
        for _ in 0..32 {
            if done() {
                return true;
            }
            std::hint::spin_loop();
        }
        if Instant::now() > *deadline.get_or_insert_with(|| Instant::now() + SPIN) {
            return false;
        }
        std::thread::yield_now();
    }
}

/// A bug in the driver loses the device, not the process.
pub fn contain(device: &Device, work: impl FnOnce()) {
    if catch_unwind(AssertUnwindSafe(work)).is_err() {
        device.lose("the driver failed");
    }
}

impl Pool {
    pub fn new(device: Arc<Device>) -> Pool {
        let watchdog = Watchdog::new(device.clone());
        let own = Worker::new(&watchdog);
        let (job, posted, helping, quit, work_posted, help_ended) = Default::default();
        let shared = Arc::new(Shared { device, watchdog, job, posted, helping, quit, work_posted, help_ended });
        Pool { shared, helpers: Vec::new(), own, profile: Mutex::default(), shared_time: Duration::ZERO }
    }

    pub fn watchdog(&self) -> &Watchdog {
        &self.shared.watchdog
    }

    pub fn threads(&self) -> usize {
        self.shared.device.settings().threads.get()
    }

    /// Runs `task` for the indices below `count`, on at most `threads` threads. Indices are taken in order, and no more
    /// are taken once a task returns false. Returns how many ran.
    pub fn run(&mut self, count: usize, threads: usize, task: impl Fn(&mut Worker, usize) -> bool + Sync) -> usize {
        let (next, stopped) = (AtomicUsize::new(0), AtomicBool::new(false));
        let helpers = threads.min(count).min(self.threads()).saturating_sub(1);
        self.start_helpers(helpers);
        let (shared, profile) = (&*self.shared, &self.profile);
        let started = shared.device.settings().debug.contains(Debug::PROFILE).then(Instant::now);
        let job = |worker: &mut Worker| {
            started.iter().for_each(|_| worker.shaders.stopwatch.start());
            contain(&shared.device, || {
                while !stopped.load(Ordering::Relaxed) && !shared.device.is_lost() {
                    let index = next.fetch_add(1, Ordering::Relaxed);
                    worker.shaders.progress.advance();
                    if index >= count || !task(worker, index) {
                        stopped.store(true, Ordering::Relaxed);
                    }
                    if let Err(error) = reserve::check_for_work() {
                        shared.device.lose(&error.to_string());
                    }
                }
            });
            started.iter().for_each(|_| worker.shaders.stopwatch.stop(&mut profile.lock()));
        };
        if helpers > 0 {
            // SAFETY: it is withdrawn below, and all who took it have finished, before `job` goes out of scope.
            // Nothing in between can unwind.
            let lasting = unsafe { std::mem::transmute::<&Job, &'static Job<'static>>(&job) };
            let mut posted = shared.job.lock();
            *posted = Some(lasting);
            shared.posted.fetch_add(1, Ordering::Release);
            drop(posted);
            (0..helpers).take_while(|_| shared.work_posted.notify_one()).for_each(drop);
        }
        job(&mut self.own);
        if helpers > 0 {
            *shared.job.lock() = None;
            let alone = || shared.helping.load(Ordering::Acquire) == 0;
            if !spin_until(alone) {
                shared.help_ended.wait_while(&mut shared.job.lock(), |_| !alone());
            }
        }
        self.shared_time +=
            started.filter(|_| threads.min(count) > 1).map_or(Duration::ZERO, |started| started.elapsed());
        next.into_inner().min(count)
    }

    /// If the system has no more threads to give, the work is shared among fewer.
    fn start_helpers(&mut self, count: usize) {
        while self.helpers.len() < count && reserve::check().is_ok() {
            let shared = self.shared.clone();
            let Ok(helper) = spawn(move || shared.help()) else { return };
            self.helpers.push(helper);
        }
    }
}

impl Shared {
    fn help(&self) {
        let mut worker = Worker::new(&self.watchdog);
        let mut seen = 0;
        while !self.quit.load(Ordering::Acquire) {
            let has_news = || self.posted.load(Ordering::Acquire) != seen;
            worker.shaders.progress.advance();
            spin_until(has_news);
            let mut posted = self.job.lock();
            self.work_posted.wait_while(&mut posted, |_| !has_news() && !self.quit.load(Ordering::Acquire));
            seen = self.posted.load(Ordering::Acquire);
            let Some(job) = *posted else { continue };
            self.helping.fetch_add(1, Ordering::Relaxed);
            drop(posted);
            job(&mut worker);
            if self.helping.fetch_sub(1, Ordering::AcqRel) == 1 {
                let _guard = self.job.lock();
                self.help_ended.notify_one();
            }
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.shared.watchdog.stop();
        let guard = self.shared.job.lock();
        self.shared.quit.store(true, Ordering::Release);
        drop(guard);
        self.shared.work_posted.notify_all();
        self.helpers.drain(..).for_each(|helper| drop(helper.join()));
    }
}
