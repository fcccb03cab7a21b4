//! Draws and dispatches.

use ash::vk;
use cranepipe_render::{BufferRange, Draw, IndirectDraws};

use super::CommandBuffer;
use crate::ffi::{Object, entry_points};
use crate::memory::{Buffer, rest};

impl CommandBuffer {
    fn draw_indirect(
        &mut self,
        indexed: bool,
        buffer: BufferRange,
        count_buffer: Option<BufferRange>,
        count: u32,
        stride: u32,
    ) {
        self.recorder.draw_indirect(IndirectDraws { indexed, buffer, stride, count, count_buffer });
    }
}

entry_points!(
    fn vkCmdDraw(commands: &mut CommandBuffer, count: u32, instances: u32, first: u32, first_instance: u32) {
        commands.recorder.draw(Draw { indexed: false, count, first, vertex_offset: 0, instances, first_instance });
    }

    fn vkCmdDrawIndexed(
        commands: &mut CommandBuffer,
        count: u32,
        instances: u32,
        first: u32,
        vertex_offset: i32,
        first_instance: u32,
    ) {
        commands.recorder.draw(Draw { indexed: true, count, first, vertex_offset, instances, first_instance });
    }

    fn vkCmdDrawIndirect(commands: &mut CommandBuffer, buffer: Option<&Buffer>, offset: u64, count: u32, stride: u32) {
        commands.draw_indirect(false, rest(buffer, offset), None, count, stride);
    }

    fn vkCmdDrawIndexedIndirect(
        commands: &mut CommandBuffer,
        buffer: Option<&Buffer>,
        offset: u64,
        count: u32,
        stride: u32,
    ) {
        commands.draw_indirect(true, rest(buffer, offset), None, count, stride);
    }

    fn vkCmdDrawIndirectCount(
        commands: &mut CommandBuffer,
        buffer: Option<&Buffer>,
        offset: u64,
        counter: Option<&Buffer>,
        counter_offset: u64,
        most: u32,
        stride: u32,
    ) {
        commands.draw_indirect(false, rest(buffer, offset), Some(rest(counter, counter_offset)), most, stride);
    }

    fn vkCmdDrawIndexedIndirectCount(
        commands: &mut CommandBuffer,
        buffer: Option<&Buffer>,
        offset: u64,
        counter: Option<&Buffer>,
        counter_offset: u64,
        most: u32,
        stride: u32,
    ) {
        commands.draw_indirect(true, rest(buffer, offset), Some(rest(counter, counter_offset)), most, stride);
    }

    fn vkCmdDispatchBase(commands: &mut CommandBuffer, base_x: u32, base_y: u32, base_z: u32, x: u32, y: u32, z: u32) {
        commands.recorder.dispatch([base_x, base_y, base_z], [x, y, z]);
    }

    fn vkCmdDispatch(commands: &mut CommandBuffer, x: u32, y: u32, z: u32) {
        vkCmdDispatchBase(commands, 0, 0, 0, x, y, z);
    }

    fn vkCmdDispatchIndirect(commands: &mut CommandBuffer, buffer: Option<&Buffer>, offset: u64) {
        commands.recorder.dispatch_indirect(rest(buffer, offset));
    }

    fn vkCmdBeginConditionalRenderingEXT(commands: &mut CommandBuffer, info: &vk::ConditionalRenderingBeginInfoEXT) {
        let inverted = info.flags.contains(vk::ConditionalRenderingFlagsEXT::INVERTED);
        commands.recorder.begin_condition(rest(info.buffer.optional(), info.offset), inverted);
    }

    fn vkCmdEndConditionalRenderingEXT(commands: &mut CommandBuffer) {
        commands.recorder.end_condition();
    }
);
