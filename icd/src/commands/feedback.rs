//! Transform feedback.

use ash::vk;
use cranepipe_render::{ByteCounters, CapturedDraw};

use super::CommandBuffer;
use crate::ffi::{array, entry_points};
use crate::memory::{Buffer, rest};

/// Either array may be null, and so may each buffer.
unsafe fn counters(first: u32, count: u32, buffers: *const Option<&Buffer>, offsets: *const u64) -> ByteCounters {
    std::array::from_fn(|binding| {
        let index = binding.checked_sub(first as usize)?;
        let buffer = (*array(count, buffers).get(index)?)?;
        Some(rest(Some(buffer), array(count, offsets).get(index).copied().unwrap_or(0)))
    })
}

entry_points!(
    fn vkCmdBindTransformFeedbackBuffersEXT(
        commands: &mut CommandBuffer,
        first: u32,
        count: u32,
        buffers: *const Option<&Buffer>,
        offsets: *const u64,
        sizes: *const u64,
    ) {
        for (index, (&buffer, &offset)) in array(count, buffers).iter().zip(array(count, offsets)).enumerate() {
            let size = array(count, sizes).get(index).copied().unwrap_or(vk::WHOLE_SIZE);
            commands
                .recorder
                .bind_feedback_buffer(first.saturating_add(index as u32), rest(buffer, offset).slice(0, size));
        }
    }

    fn vkCmdBeginTransformFeedbackEXT(
        commands: &mut CommandBuffer,
        first: u32,
        count: u32,
        buffers: *const Option<&Buffer>,
        offsets: *const u64,
    ) {
        commands.recorder.begin_feedback(counters(first, count, buffers, offsets));
    }

    fn vkCmdEndTransformFeedbackEXT(
        commands: &mut CommandBuffer,
        first: u32,
        count: u32,
        buffers: *const Option<&Buffer>,
        offsets: *const u64,
    ) {
        commands.recorder.end_feedback(counters(first, count, buffers, offsets));
    }

    fn vkCmdDrawIndirectByteCountEXT(
        commands: &mut CommandBuffer,
        instances: u32,
        first_instance: u32,
        counter: Option<&Buffer>,
        counter_offset: u64,
        offset: u32,
        stride: u32,
    ) {
        let counter = rest(counter, counter_offset);
        commands.recorder.draw_captured(CapturedDraw { counter, offset, stride, instances, first_instance });
    }
);
