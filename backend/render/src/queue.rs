//! A queue: a thread that runs submissions in order.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::Mutex;

use crate::execute::Executor;
use crate::pool::{self, contain, spin_until};
use crate::{CommandList, Device, Error, Signal, SignalWait};

/// Its parts happen in the order of the fields.
#[derive(Default)]
pub struct Submission {
    pub waits: Vec<SignalWait>,
    pub lists: Vec<Arc<CommandList>>,
    /// Runs on the queue's thread, to present an image for example.
    pub action: Option<Box<dyn FnOnce() + Send>>,
    /// Signals, and the values that they get.
    pub signals: Vec<(Arc<Signal>, u64)>,
}

struct Running {
    sender: Sender<Submission>,
    thread: JoinHandle<()>,
    submitted: u64,
}

/// Dropping it ends the work in flight, and with it the device.
pub struct Queue {
    device: Arc<Device>,
    running: Mutex<Option<Running>>,
    finished: Arc<Signal>,
}

impl Queue {
    pub fn new(device: Arc<Device>) -> Queue {
        Queue { device, running: Mutex::new(None), finished: Signal::new(0) }
    }

    /// Returns at once.
    ///
    /// # Safety
    /// All memory, descriptor sets, views and samplers that the commands name must stay alive and in place until the
    /// submission has finished, or the queue is dropped or was found idle.
    pub unsafe fn submit(&self, submission: Submission) -> Result<(), Error> {
        self.device.check()?;
        let mut running = self.running.lock();
        let running = match &mut *running {
            Some(running) => running,
            None => {
                let (sender, receiver) = channel();
                let (device, finished) = (self.device.clone(), self.finished.clone());
                let thread = pool::spawn(move || serve(device, &receiver, &finished))?;
                running.insert(Running { sender, thread, submitted: 0 })
            }
        };
        running.submitted += 1;
        running.sender.send(submission).map_err(|_| Error::DeviceLost("its queue has ended".to_owned()))
    }

    /// Waits until the queue touches nothing that was submitted, even if the device is lost.
    pub fn wait_idle(&self) -> Result<(), Error> {
        let submitted = self.running.lock().as_ref().map_or(0, |running| running.submitted);
        self.device.wait_even_if_lost(|| self.finished.value() >= submitted);
        self.device.check()
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if let Some(Running { sender, thread, submitted }) = self.running.get_mut().take() {
            if self.finished.value() < submitted {
                self.device.lose("its queue was destroyed with work in flight");
            }
            drop(sender);
            drop(thread.join());
        }
    }
}

fn serve(device: Arc<Device>, submissions: &Receiver<Submission>, finished: &Signal) {
    let mut executor = Executor::new(device.clone());
    loop {
        let mut next = None;
        spin_until(|| {
            next = submissions.try_recv().ok();
            next.is_some()
        });
        let Some(mut submission) = next.or_else(|| submissions.recv().ok()) else { return };
        let signals = std::mem::take(&mut submission.signals);
        contain(&device, || run(&device, &mut executor, submission));
        // Whoever sees a signal may destroy the queue at once, so it must already count as idle.
        let counted = (finished, finished.value() + 1);
        let signals = signals.iter().map(|(signal, value)| (&**signal, *value)).filter(|_| device.check().is_ok());
        device.signal_all(std::iter::once(counted).chain(signals));
    }
}

fn run(device: &Device, executor: &mut Executor, submission: Submission) {
    for wait in &submission.waits {
        if device.wait(Duration::MAX, || wait.signal.value() >= wait.value).is_ok() && wait.reset {
            device.signal(&wait.signal, 0);
        }
    }
    // SAFETY: whoever submitted the lists vouched for what they name.
    unsafe { executor.run(&submission.lists) };
    if let (Some(action), Ok(())) = (submission.action, device.check()) {
        action();
    }
}
