//! Command pools and command buffers.

pub mod bind;
pub mod draw;
pub mod feedback;
pub mod rendering;
pub mod state;
pub mod sync;
pub mod transfer;

use std::sync::Arc;

use ash::vk;
use cranepipe_render::{CommandList, Recorder};

use crate::address::Addresses;
use crate::descriptor::DescriptorSet;
use crate::device::Device;
use crate::ffi::{
    Allocator, LoaderData, Object, Out, Owned, Pool, Result, array, array_mut, entry_points, failed, find,
};

pub type CommandPool = Pool<CommandBuffer>;

#[derive(Default)]
#[repr(C)]
pub struct CommandBuffer {
    loader: LoaderData,
    secondary: bool,
    addresses: Option<Arc<Addresses>>,
    pub recorder: Recorder,
    finished: Option<Arc<CommandList>>,
    /// Of the current render pass.
    view_mask: u32,
    render_pass: Option<rendering::ActivePass>,
    /// The push descriptors so far, by bind point.
    pushed: [Option<DescriptorSet>; 2],
    /// Why the recording will fail.
    error: Option<vk::Result>,
}

impl CommandBuffer {
    pub fn finished(&self) -> Option<Arc<CommandList>> {
        self.finished.clone()
    }

    pub fn views(&self) -> u32 {
        self.view_mask.count_ones().max(1)
    }

    fn reset(&mut self) {
        *self = CommandBuffer {
            loader: std::mem::take(&mut self.loader),
            secondary: self.secondary,
            addresses: self.addresses.take(),
            ..CommandBuffer::default()
        };
    }
}

entry_points!(
    fn vkCreateCommandPool(_device: &Device, _info: *const (), _allocator: Allocator, out: Out<CommandPool>) -> Result {
        out.put(Ok(CommandPool::default()))
    }

    fn vkDestroyCommandPool(_device: &Device, _pool: Option<Owned<CommandPool>>, _allocator: Allocator) {}

    fn vkResetCommandPool(_device: &Device, pool: &mut CommandPool) -> Result {
        pool.objects().for_each(CommandBuffer::reset);
        Ok(())
    }

    /// A pool keeps no memory that its buffers do not use.
    fn vkTrimCommandPool(_device: &Device) {}

    fn vkAllocateCommandBuffers(
        device: &Device,
        info: &vk::CommandBufferAllocateInfo,
        out: *mut vk::CommandBuffer,
    ) -> Result {
        let (pool, secondary) = (info.command_pool.get_mut(), info.level == vk::CommandBufferLevel::SECONDARY);
        pool.allocate(array_mut(info.command_buffer_count, out), |_| {
            Ok(CommandBuffer { secondary, addresses: device.addresses.clone(), ..Default::default() })
        })
    }

    fn vkFreeCommandBuffers(_device: &Device, pool: &mut CommandPool, count: u32, buffers: *const vk::CommandBuffer) {
        pool.free(array(count, buffers));
    }

    fn vkResetCommandBuffer(commands: &mut CommandBuffer) -> Result {
        commands.reset();
        Ok(())
    }

    fn vkBeginCommandBuffer(commands: &mut CommandBuffer, info: &vk::CommandBufferBeginInfo) -> Result {
        commands.reset();
        commands.addresses.iter().for_each(|addresses| addresses.bind(&mut commands.recorder));
        if commands.secondary && info.flags.contains(vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE) {
            let inherited = &*info.p_inheritance_info;
            commands.view_mask = match inherited.render_pass.optional() {
                Some(pass) => pass.subpasses[inherited.subpass as usize].view_mask,
                None => find::<vk::CommandBufferInheritanceRenderingInfo>(inherited).map_or(0, |info| info.view_mask),
            };
        }
        Ok(())
    }

    fn vkEndCommandBuffer(commands: &mut CommandBuffer) -> Result {
        commands.finished = Some(std::mem::take(&mut commands.recorder).finish().map_err(failed)?);
        commands.error.map_or(Ok(()), Err)
    }

    fn vkCmdExecuteCommands(commands: &mut CommandBuffer, count: u32, buffers: *const &CommandBuffer) {
        array(count, buffers)
            .iter()
            .filter_map(|buffer| buffer.finished())
            .for_each(|list| commands.recorder.execute(list));
    }

    /// The group has one device.
    fn vkCmdSetDeviceMask(_commands: &mut CommandBuffer) {}
);
