//! Readings of the device's clock beside the host's.

use ash::vk::{self, TimeDomainKHR as Domain};

use crate::device::Device;
use crate::ffi::{Result, array, array_mut, entry_points, enumerate};
use crate::physical::PhysicalDevice;

fn nanoseconds(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it only writes `time`.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

entry_points!(
    fn vkGetPhysicalDeviceCalibrateableTimeDomains(_gpu: &PhysicalDevice, count: &mut u32, out: *mut Domain) -> Result {
        enumerate(&[Domain::DEVICE, Domain::CLOCK_MONOTONIC, Domain::CLOCK_MONOTONIC_RAW], count, out)
    }

    fn vkGetCalibratedTimestamps(
        device: &Device,
        count: u32,
        infos: *const vk::CalibratedTimestampInfoKHR,
        out: *mut u64,
        deviation: &mut u64,
    ) -> Result {
        let started = device.render.timestamp();
        for (info, out) in array(count, infos).iter().zip(array_mut(count, out)) {
            *out = match info.time_domain {
                Domain::CLOCK_MONOTONIC => nanoseconds(libc::CLOCK_MONOTONIC),
                Domain::CLOCK_MONOTONIC_RAW => nanoseconds(libc::CLOCK_MONOTONIC_RAW),
                _ => device.render.timestamp(),
            };
        }
        *deviation = device.render.timestamp() - started + 1;
        Ok(())
    }
);
