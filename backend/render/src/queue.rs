//! A queue: a thread that runs submissions in order.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::Mutex;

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
    pub unsafe fn submit(&self, mut submission: Submission) -> Result<(), Error> {
        self.device.check()?;
        let mut running = self.running.lock();
        let running = match &mut *running {
            Some(running) => running,
            None => {
                let (sender, receiver) = channel();
                let (device, finished) = (self.device.clone(), self.finished.clone());
                let thread = std::thread::Builder::new().spawn(move || serve(&device, &receiver, &finished));
                running.insert(Running { sender, thread: thread.map_err(|_| Error::OutOfMemory)?, submitted: 0 })
            }
        };
        running.submitted += 1;
        submission.signals.shrink_to_fit();
        running.sender.send(submission).map_err(|_| Error::DeviceLost("its queue has ended".to_owned()))
    }

    /// Waits until the queue touches nothing that was submitted, even if the device is lost.
    pub fn wait_idle(&self) -> Result<(), Error> {
        let submitted = self.running.lock().as_ref().map_or(0, |running| running.submitted);
        self.device.wait(Duration::MAX, || self.finished.value() >= submitted).map(drop)
    }
}

fn serve(device: &Device, submissions: &Receiver<Submission>, finished: &Signal) {
    for submission in submissions {
        if !submission.lists.is_empty() {
            device.lose("this build cannot run commands");
        }
        for (signal, value) in &submission.signals {
            device.signal(signal, *value);
        }
        device.signal(finished, finished.value() + 1);
    }
}
