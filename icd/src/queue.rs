//! Submissions.

use std::sync::Arc;

use ash::vk;
use cranepipe_render::{self as render, Submission};

use crate::ffi::{LoaderData, Object, Result, array, entry_points, failed, find, if_memory_lasts};
use crate::sync::Flag;

#[repr(C)]
pub struct Queue {
    loader: LoaderData,
    render: render::Queue,
}

/// A semaphore, and its value if it is a timeline.
type Point = (vk::Semaphore, u64);

impl Queue {
    pub fn new(device: &Arc<render::Device>) -> Queue {
        Queue { loader: LoaderData::default(), render: render::Queue::new(device.clone()) }
    }

    pub unsafe fn submit(&self, submission: Submission) -> Result {
        self.render.submit(submission).map_err(|error| self.failed(error))
    }

    /// Whoever hears that the device is lost may free what it was working on, so this waits until that work has stopped.
    pub fn failed(&self, error: render::Error) -> vk::Result {
        if matches!(error, render::Error::DeviceLost(_)) {
            self.render.wait_idle().ok();
        }
        failed(error)
    }

    unsafe fn submit_all(&self, batches: impl Iterator<Item = Submission>, fence: Option<&Flag>) -> Result {
        let mut batches = if_memory_lasts(Vec::from_iter(batches))?;
        if let Some(fence) = fence {
            let mut last = batches.pop().unwrap_or_default();
            last.signals.push((fence.clone(), 1));
            batches.push(last);
        }
        batches.into_iter().try_for_each(|batch| self.submit(batch))
    }
}

unsafe fn submission(
    waits: impl Iterator<Item = Point>,
    buffers: impl Iterator<Item = vk::CommandBuffer>,
    signals: impl Iterator<Item = Point>,
) -> Submission {
    Submission {
        waits: waits.map(|(semaphore, value)| semaphore.get().wait(value)).collect(),
        lists: buffers.filter_map(|buffer| buffer.get().finished()).collect(),
        action: None,
        signals: signals.map(|(semaphore, value)| semaphore.get().signal(value)).collect(),
    }
}

entry_points!(
    fn vkQueueSubmit2(queue: &Queue, count: u32, submits: *const vk::SubmitInfo2, fence: Option<&Flag>) -> Result {
        let point = |info: &vk::SemaphoreSubmitInfo| (info.semaphore, info.value);
        let batches = array(count, submits).iter().map(|info| {
            submission(
                array(info.wait_semaphore_info_count, info.p_wait_semaphore_infos).iter().map(point),
                array(info.command_buffer_info_count, info.p_command_buffer_infos)
                    .iter()
                    .map(|info| info.command_buffer),
                array(info.signal_semaphore_info_count, info.p_signal_semaphore_infos).iter().map(point),
            )
        });
        queue.submit_all(batches, fence)
    }

    fn vkQueueSubmit(queue: &Queue, count: u32, submits: *const vk::SubmitInfo, fence: Option<&Flag>) -> Result {
        let points = |count, semaphores, value_count, values| {
            let values = array::<u64>(value_count, values).iter().copied().chain(std::iter::repeat(0));
            array::<vk::Semaphore>(count, semaphores).iter().copied().zip(values)
        };
        let batches = array(count, submits).iter().map(|info| {
            let values = find::<vk::TimelineSemaphoreSubmitInfo>(info).copied().unwrap_or_default();
            submission(
                points(
                    info.wait_semaphore_count,
                    info.p_wait_semaphores,
                    values.wait_semaphore_value_count,
                    values.p_wait_semaphore_values,
                ),
                array(info.command_buffer_count, info.p_command_buffers).iter().copied(),
                points(
                    info.signal_semaphore_count,
                    info.p_signal_semaphores,
                    values.signal_semaphore_value_count,
                    values.p_signal_semaphore_values,
                ),
            )
        });
        queue.submit_all(batches, fence)
    }

    /// The queue does not have the sparse binding bit.
    fn vkQueueBindSparse(_queue: &Queue) -> Result {
        Err(vk::Result::ERROR_FEATURE_NOT_PRESENT)
    }

    fn vkQueueWaitIdle(queue: &Queue) -> Result {
        queue.render.wait_idle().map_err(failed)
    }
);
