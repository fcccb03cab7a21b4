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

/// Elements that lie `stride` bytes apart.
unsafe fn strided<T>(count: u32, first: *const T, stride: u32) -> impl Iterator<Item = T> {
    (0..count as usize).map(move |index| first.byte_add(index * stride as usize).read_unaligned())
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

    fn vkCmdDrawMultiEXT(
        commands: &mut CommandBuffer,
        count: u32,
        infos: *const vk::MultiDrawInfoEXT,
        instances: u32,
        first_instance: u32,
        stride: u32,
    ) {
        let draw = |vk::MultiDrawInfoEXT { first_vertex: first, vertex_count: count }| Draw {
            indexed: false,
            count,
            first,
            vertex_offset: 0,
            instances,
            first_instance,
        };
        commands.recorder.draw_many(strided(count, infos, stride).map(draw).collect());
    }

    /// With a common offset, the elements may end before their own.
    fn vkCmdDrawMultiIndexedEXT(
        commands: &mut CommandBuffer,
        count: u32,
        infos: *const vk::MultiDrawIndexedInfoEXT,
        instances: u32,
        first_instance: u32,
        stride: u32,
        common_offset: Option<&i32>,
    ) {
        let draw = |first, count, vertex_offset| Draw {
            indexed: true,
            count,
            first,
            vertex_offset,
            instances,
            first_instance,
        };
        commands.recorder.draw_many(match common_offset {
            Some(&offset) => strided::<[u32; 2]>(count, infos.cast(), stride)
                .map(|[first, count]| draw(first, count, offset))
                .collect(),
            None => strided(count, infos, stride)
                .map(|info| draw(info.first_index, info.index_count, info.vertex_offset))
                .collect(),
        });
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
