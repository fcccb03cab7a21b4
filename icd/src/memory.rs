//! Device memory, buffers and their views.

use std::ffi::c_void;

use ash::vk;
use cranepipe_render::{BufferRange, Memory};
use cranepipe_texel::View;

use crate::address::Address;
use crate::device::Device;
use crate::ffi::{Allocator, Object, Out, Owned, Result, array, entry_points, failed, find_mut};
use crate::physical::formats::format;
use crate::physical::heap_size;
use crate::physical::properties::{BUFFER_ALIGNMENT, MAX_ALLOCATION};

pub type DeviceMemory = Memory;

pub struct Buffer {
    size: u64,
    /// Empty until memory is bound.
    pub range: BufferRange,
    pub address: Option<Address>,
}

/// The rest of a buffer, which may be null.
pub fn rest(buffer: Option<&Buffer>, offset: u64) -> BufferRange {
    buffer.map_or(BufferRange::EMPTY, |buffer| buffer.range.slice(offset, vk::WHOLE_SIZE))
}

pub type BufferView = Box<View>;

pub unsafe fn report_requirements(size: u64, alignment: u64, out: &mut vk::MemoryRequirements2) {
    out.memory_requirements = vk::MemoryRequirements { size, alignment, memory_type_bits: 1 };
    if let Some(dedicated) = find_mut::<vk::MemoryDedicatedRequirements>(out) {
        *dedicated = dedicated.prefers_dedicated_allocation(false).requires_dedicated_allocation(false);
    }
}

entry_points!(
    fn vkAllocateMemory(
        _device: &Device,
        info: &vk::MemoryAllocateInfo,
        _allocator: Allocator,
        out: Out<DeviceMemory>,
    ) -> Result {
        out.put(match info.allocation_size <= heap_size() {
            true => Memory::new(info.allocation_size as usize).map_err(failed),
            false => Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY),
        })
    }

    fn vkFreeMemory(_device: &Device, _memory: Option<Owned<DeviceMemory>>, _allocator: Allocator) {}

    fn vkMapMemory(
        _device: &Device,
        memory: &DeviceMemory,
        offset: u64,
        size: u64,
        _flags: u32,
        out: &mut *mut c_void,
    ) -> Result {
        *out = memory.range().slice(offset, size).base.cast();
        Ok(())
    }

    /// Memory is always mapped and coherent, so this and the next two have nothing to do.
    fn vkUnmapMemory(_device: &Device) {}

    fn vkFlushMappedMemoryRanges(_device: &Device) -> Result {
        Ok(())
    }

    fn vkInvalidateMappedMemoryRanges(_device: &Device) -> Result {
        Ok(())
    }

    fn vkGetDeviceMemoryCommitment(_device: &Device, memory: &DeviceMemory, out: &mut u64) {
        *out = memory.range().size as u64;
    }

    fn vkCreateBuffer(device: &Device, info: &vk::BufferCreateInfo, _allocator: Allocator, out: Out<Buffer>) -> Result {
        let addresses =
            device.addresses.as_ref().filter(|_| info.usage.contains(vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS));
        let buffer = Buffer {
            size: info.size,
            range: BufferRange::EMPTY,
            address: addresses.map(|table| table.reserve()).transpose()?,
        };
        out.put(if info.size <= MAX_ALLOCATION { Ok(buffer) } else { Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY) })
    }

    fn vkDestroyBuffer(_device: &Device, _buffer: Option<Owned<Buffer>>, _allocator: Allocator) {}

    fn vkGetDeviceBufferMemoryRequirements(
        _device: &Device,
        info: &vk::DeviceBufferMemoryRequirements,
        out: &mut vk::MemoryRequirements2,
    ) {
        report_requirements((*info.p_create_info).size, BUFFER_ALIGNMENT, out);
    }

    fn vkGetBufferMemoryRequirements2(
        _device: &Device,
        info: &vk::BufferMemoryRequirementsInfo2,
        out: &mut vk::MemoryRequirements2,
    ) {
        report_requirements(info.buffer.get().size, BUFFER_ALIGNMENT, out);
    }

    fn vkGetBufferMemoryRequirements(device: &Device, buffer: vk::Buffer, out: &mut vk::MemoryRequirements) {
        let mut needs = vk::MemoryRequirements2::default();
        vkGetBufferMemoryRequirements2(
            device,
            &vk::BufferMemoryRequirementsInfo2::default().buffer(buffer),
            &mut needs,
        );
        *out = needs.memory_requirements;
    }

    fn vkBindBufferMemory2(_device: &Device, count: u32, infos: *const vk::BindBufferMemoryInfo) -> Result {
        for info in array(count, infos) {
            let buffer = info.buffer.get_mut();
            buffer.range = info.memory.get().range().slice(info.memory_offset, buffer.size);
            buffer.address.iter().for_each(|address| address.point_at(buffer.range));
        }
        Ok(())
    }

    fn vkBindBufferMemory(device: &Device, buffer: vk::Buffer, memory: vk::DeviceMemory, memory_offset: u64) -> Result {
        vkBindBufferMemory2(
            device,
            1,
            &vk::BindBufferMemoryInfo { buffer, memory, memory_offset, ..Default::default() },
        )
    }

    fn vkCreateBufferView(
        device: &Device,
        info: &vk::BufferViewCreateInfo,
        _allocator: Allocator,
        out: Out<BufferView>,
    ) -> Result {
        let BufferRange { base, size } = info.buffer.get().range.slice(info.offset, info.range);
        out.put(format(info.format).map(|format| Box::new(View::of_buffer(device.render.cpu(), format, base, size))))
    }

    fn vkDestroyBufferView(_device: &Device, _view: Option<Owned<BufferView>>, _allocator: Allocator) {}
);
