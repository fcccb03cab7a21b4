//! The device, and the one place where commands are run.

use std::fmt;
use std::sync::Arc;

use cranepipe_render::texel::Cpu;
use cranepipe_render::{BindPoint, Queue, Recorder, Submission};
use parking_lot::{Mutex, MutexGuard};

use crate::{Bindings, ComputePipeline, Error, Result, Settings};

/// The most workgroups along each axis of a dispatch.
const MAX_GROUPS: usize = 65_535;

/// A pool of threads that draws and computes. Clones share it, and calls from several threads take turns.
///
/// ```
/// let device = cranepipe::Device::new();
/// assert_eq!(device.buffer(&[1u32, 2, 3])?.read::<u32>()?, [1, 2, 3]);
/// # Ok::<(), cranepipe::Error>(())
/// ```
#[derive(Clone)]
pub struct Device {
    pub(crate) core: Arc<cranepipe_render::Device>,
    /// Whoever touches the memory of a buffer or a texture holds this lock.
    queue: Arc<Mutex<Queue>>,
}

impl Device {
    /// A device with the settings of the `CRANEPIPE_*` environment variables.
    ///
    /// ```
    /// # use cranepipe::*;
    /// assert!(Device::new().simd_bits() >= 128);
    /// ```
    pub fn new() -> Device {
        Device::with_settings(Settings::from_env())
    }

    /// A device that ignores the environment.
    ///
    /// ```
    /// use cranepipe::{Device, Settings};
    /// let device = Device::with_settings(Settings { simd_bits: 128, ..Settings::default() });
    /// assert_eq!(device.simd_bits(), 128);
    /// ```
    pub fn with_settings(settings: Settings) -> Device {
        let core = cranepipe_render::Device::new(settings);
        Device { queue: Arc::new(Mutex::new(Queue::new(core.clone()))), core }
    }

    /// The settings that the device was made with.
    ///
    /// ```
    /// # use cranepipe::*;
    /// let device = Device::with_settings(Settings { simd_bits: 256, ..Settings::default() });
    /// assert_eq!(device.settings().simd_bits, 256);
    /// ```
    pub fn settings(&self) -> &Settings {
        self.core.settings()
    }

    /// The width of the vectors in use.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// assert!([128, 256, 512].contains(&device.simd_bits()));
    /// ```
    pub fn simd_bits(&self) -> u32 {
        self.cpu().bits()
    }

    /// The extensions of the instruction set that the device uses.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// println!("using {}", device.cpu_features().join(", "));
    /// ```
    pub fn cpu_features(&self) -> Vec<&'static str> {
        #[cfg(target_arch = "x86_64")]
        let features = [
            ("sse4.1", is_x86_feature_detected!("sse4.1")),
            ("avx", is_x86_feature_detected!("avx")),
            ("fma", is_x86_feature_detected!("fma")),
            ("avx2", self.simd_bits() >= 256),
            ("avx512", self.simd_bits() >= 512),
        ];
        #[cfg(not(target_arch = "x86_64"))]
        let features = [("neon", true)];
        features.into_iter().filter_map(|(name, used)| used.then_some(name)).collect()
    }

    /// Runs this many workgroups along x, y and z.
    ///
    /// ```
    /// use cranepipe::{Bindings, Device, Shader};
    ///
    /// let device = Device::new();
    /// let scale = device.compute_pipeline(&Shader::open("examples/shaders/scale.comp.spv")?)?;
    /// let numbers = device.buffer(&[1.0f32, 2.0, 3.0])?;
    /// device.dispatch(&scale, [1, 1, 1], &Bindings::new().bind("Numbers", &numbers).push(&10.0f32))?;
    /// assert_eq!(numbers.read::<f32>()?, [10.0, 20.0, 30.0]);
    /// # Ok::<(), cranepipe::Error>(())
    /// ```
    pub fn dispatch(&self, pipeline: &ComputePipeline, groups: [u32; 3], bindings: &Bindings) -> Result<()> {
        groups
            .iter()
            .try_for_each(|&count| Error::check_limit("workgroups along an axis", count as usize, MAX_GROUPS))?;
        let mut recorder = Recorder::default();
        recorder.bind_compute_pipeline(&pipeline.core);
        let _kept = bindings.record(self, &pipeline.interface, BindPoint::Compute, &mut recorder)?;
        recorder.dispatch([0; 3], groups);
        // SAFETY: the commands name only what `bindings` borrows, which `record` found to be this device's, and `_kept`.
        unsafe { self.run(recorder) }
    }

    pub(crate) fn cpu(&self) -> Cpu {
        self.core.cpu()
    }

    pub(crate) fn check_owns(&self, owner: &Device) -> Result<()> {
        if Arc::ptr_eq(&self.core, &owner.core) { Ok(()) } else { Err(Error::OtherDevice) }
    }

    /// Keeps commands, and other threads, away from all memory of the device.
    pub(crate) fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock()
    }

    /// Runs commands to their end.
    ///
    /// # Safety
    /// All that they name must outlive the call, and be this device's or the caller's alone.
    pub(crate) unsafe fn run(&self, recorder: Recorder) -> Result<()> {
        let queue = self.lock();
        // SAFETY: the queue is idle again before the call returns.
        unsafe { queue.submit(Submission { lists: vec![recorder.finish()?], ..Submission::default() }) }?;
        Ok(queue.wait_idle()?)
    }
}

impl Default for Device {
    fn default() -> Device {
        Device::new()
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Device").field(self.settings()).finish()
    }
}
