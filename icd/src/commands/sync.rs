//! Barriers and events. Commands run in order and images have one layout, so stages and accesses do not matter.

use ash::vk;

use super::CommandBuffer;
use crate::ffi::{Object, array, entry_points};
use crate::sync::Flag;

impl CommandBuffer {
    unsafe fn barrier(&mut self, images: &[vk::ImageMemoryBarrier]) {
        self.recorder.barrier();
        images.iter().for_each(|barrier| self.image_barrier(barrier.image, &barrier.subresource_range));
    }

    /// Compressed images are sampled from a decompressed plane, which must follow what was written into their blocks.
    unsafe fn image_barrier(&mut self, image: vk::Image, range: &vk::ImageSubresourceRange) {
        let image = image.get();
        if image.blocks_are_writable {
            let parts = image
                .levels(range)
                .flat_map(|level| image.texels().decompress(level, range.base_array_layer, image.layers(range)));
            parts.for_each(|transfer| self.recorder.transfer(transfer));
        }
    }
}

entry_points!(
    fn vkCmdPipelineBarrier2(commands: &mut CommandBuffer, info: &vk::DependencyInfo) {
        commands.recorder.barrier();
        for barrier in array(info.image_memory_barrier_count, info.p_image_memory_barriers) {
            commands.image_barrier(barrier.image, &barrier.subresource_range);
        }
    }

    fn vkCmdPipelineBarrier(
        commands: &mut CommandBuffer,
        _source_stages: u32,
        _stages: u32,
        _flags: u32,
        _memory_count: u32,
        _memory: *const (),
        _buffer_count: u32,
        _buffers: *const (),
        image_count: u32,
        images: *const vk::ImageMemoryBarrier,
    ) {
        commands.barrier(array(image_count, images));
    }

    fn vkCmdSetEvent2(commands: &mut CommandBuffer, event: &Flag) {
        commands.recorder.signal(event, 1);
    }

    fn vkCmdSetEvent(commands: &mut CommandBuffer, event: &Flag) {
        vkCmdSetEvent2(commands, event);
    }

    fn vkCmdResetEvent2(commands: &mut CommandBuffer, event: &Flag) {
        commands.recorder.signal(event, 0);
    }

    fn vkCmdResetEvent(commands: &mut CommandBuffer, event: &Flag) {
        vkCmdResetEvent2(commands, event);
    }

    fn vkCmdWaitEvents2(
        commands: &mut CommandBuffer,
        count: u32,
        events: *const &Flag,
        infos: *const vk::DependencyInfo,
    ) {
        array(count, events).iter().for_each(|event| commands.recorder.wait_for_signal(event, 1));
        array(count, infos).iter().for_each(|info| vkCmdPipelineBarrier2(commands, info));
    }

    fn vkCmdWaitEvents(
        commands: &mut CommandBuffer,
        count: u32,
        events: *const &Flag,
        _source_stages: u32,
        _stages: u32,
        _memory_count: u32,
        _memory: *const (),
        _buffer_count: u32,
        _buffers: *const (),
        image_count: u32,
        images: *const vk::ImageMemoryBarrier,
    ) {
        vkCmdWaitEvents2(commands, count, events, std::ptr::null());
        commands.barrier(array(image_count, images));
    }
);
