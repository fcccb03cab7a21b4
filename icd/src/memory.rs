//! Device memory, buffers and their views.

use std::ffi::c_void;
use std::fs::File;
use std::sync::{Arc, Weak};

use ash::vk;
use cranepipe_render::{BufferRange, Memory};
use cranepipe_texel::{PADDING, View};
use parking_lot::Mutex;

use crate::address::Address;
use crate::device::Device;
use crate::external::SharedMemory;
use crate::ffi::{
    Allocator, Object, Out, Outcome, Owned, Result, array, complain, entry_points, failed, find, find_mut,
    if_memory_lasts,
};
use crate::image::ShaderView;
use crate::pages::Pages;
use crate::physical::formats::format;
use crate::physical::heap_size;
use crate::physical::properties::{BUFFER_ALIGNMENT, MAX_ALLOCATION};

pub const OPAQUE_MEMORY: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;
pub const HOST_MEMORY: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT;

pub struct DeviceMemory {
    /// Those of the buffers in it, which must lead nowhere once it is freed.
    addresses: Mutex<Vec<Weak<Address>>>,
    pub pages: Arc<Pages>,
    range: BufferRange,
    /// If it is shared with other processes.
    file: Option<File>,
}

impl Drop for DeviceMemory {
    fn drop(&mut self) {
        self.addresses
            .get_mut()
            .iter()
            .filter_map(Weak::upgrade)
            .for_each(|address| address.point_at(BufferRange::EMPTY));
        if Arc::strong_count(&self.pages) > 1 {
            self.pages.discard();
        }
    }
}

impl DeviceMemory {
    unsafe fn new(info: &vk::MemoryAllocateInfo) -> Result<DeviceMemory> {
        let size = info.allocation_size as usize;
        let padded = size.saturating_add(PADDING);
        let descriptor = find::<vk::ImportMemoryFdInfoKHR>(info).filter(|import| !import.handle_type.is_empty());
        let host = find::<vk::ImportMemoryHostPointerInfoEXT>(info).filter(|import| !import.handle_type.is_empty());
        let exported = find::<vk::ExportMemoryAllocateInfo>(info)
            .is_some_and(|export| export.handle_types.contains(OPAQUE_MEMORY));
        let shared = |SharedMemory { file, mapping }| (Pages::Shared(mapping), Some(file));
        let (pages, file) = match (descriptor, host) {
            (Some(import), _) => shared(SharedMemory::import(if_memory_lasts(import.fd)?, padded)?),
            (_, Some(import)) => (Pages::Imported(BufferRange { base: import.p_host_pointer.cast(), size }), None),
            _ if size as u64 > heap_size() => return Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY),
            _ if exported => shared(SharedMemory::new(padded)?),
            _ => (Pages::Own(Memory::new(size).map_err(failed)?), None),
        };
        let range = pages.range().slice(0, info.allocation_size);
        Ok(DeviceMemory { addresses: Mutex::default(), pages: Arc::new(pages), range, file })
    }

    /// What a resource at this offset can take.
    pub fn room(&self, offset: u64) -> BufferRange {
        let rest = self.range.slice(offset, vk::WHOLE_SIZE);
        rest.slice(0, rest.size.saturating_sub(padding(matches!(*self.pages, Pages::Imported(_)))) as u64)
    }
}

fn padding(imported: bool) -> usize {
    if imported { PADDING } else { 0 }
}

/// The memory that a resource needs, if it can be bound to these kinds of external memory.
pub fn needed_bytes(size: u64, external: Option<vk::ExternalMemoryHandleTypeFlags>) -> u64 {
    size.saturating_add(padding(external.is_some_and(|types| types.contains(HOST_MEMORY))) as u64)
}

pub fn external_properties(handle_type: vk::ExternalMemoryHandleTypeFlags) -> vk::ExternalMemoryProperties {
    use vk::ExternalMemoryFeatureFlags as Features;
    let none = vk::ExternalMemoryProperties::default().compatible_handle_types(handle_type);
    match handle_type {
        HOST_MEMORY => none.external_memory_features(Features::IMPORTABLE),
        OPAQUE_MEMORY => none
            .external_memory_features(Features::IMPORTABLE | Features::EXPORTABLE)
            .export_from_imported_handle_types(handle_type),
        _ => none,
    }
}

/// Tries each binding, and returns the first error.
pub unsafe fn bind_each<I: vk::TaggedStructure>(infos: &[I], bind: impl Fn(&I) -> Result) -> Result {
    let bind = |info| {
        let outcome = bind(info);
        find::<vk::BindMemoryStatusKHR>(info).inspect(|status| *status.p_result = outcome.raw());
        outcome
    };
    infos.iter().map(bind).fold(Ok(()), Result::and)
}

pub struct Buffer {
    size: u64,
    needed_bytes: u64,
    /// Empty until memory is bound.
    pub range: BufferRange,
    pub pages: Option<Arc<Pages>>,
    pub address: Option<Arc<Address>>,
}

impl Buffer {
    unsafe fn new(device: &Device, info: &vk::BufferCreateInfo) -> Result<Buffer> {
        if info.size > MAX_ALLOCATION {
            return Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
        }
        let usage = find::<vk::BufferUsageFlags2CreateInfoKHR>(info)
            .map_or(info.usage, |wide| vk::BufferUsageFlags::from_raw(wide.usage.as_raw() as u32));
        let addresses =
            device.addresses.as_ref().filter(|_| usage.contains(vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS));
        Ok(Buffer {
            size: info.size,
            needed_bytes: Buffer::needed_bytes(info),
            range: BufferRange::EMPTY,
            pages: None,
            address: addresses.map(|table| table.reserve().map(Arc::new)).transpose()?,
        })
    }

    unsafe fn needed_bytes(info: &vk::BufferCreateInfo) -> u64 {
        needed_bytes(info.size, find::<vk::ExternalMemoryBufferCreateInfo>(info).map(|info| info.handle_types))
    }

    fn bind(&mut self, memory: &DeviceMemory, offset: u64) -> Result {
        let room = memory.room(offset);
        if (room.size as u64) < self.size {
            return Err(complain(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY, "a buffer does not fit in its memory"));
        }
        (self.range, self.pages) = (room.slice(0, self.size), Some(memory.pages.clone()));
        if let Some(address) = &self.address {
            address.point_at(self.range);
            let mut addresses = memory.addresses.lock();
            // Sweeping only when the list would grow keeps binding cheap.
            if addresses.len() == addresses.capacity() {
                addresses.retain(|address| address.strong_count() > 0);
            }
            addresses.push(Arc::downgrade(address));
        }
        Ok(())
    }
}

/// The rest of a buffer, which may be null.
pub fn rest(buffer: Option<&Buffer>, offset: u64) -> BufferRange {
    buffer.map_or(BufferRange::EMPTY, |buffer| buffer.range.slice(offset, vk::WHOLE_SIZE))
}

pub type BufferView = Arc<ShaderView>;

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
        out.put(DeviceMemory::new(info))
    }

    fn vkFreeMemory(_device: &Device, _memory: Option<Owned<DeviceMemory>>, _allocator: Allocator) {}

    fn vkGetMemoryHostPointerPropertiesEXT(
        _device: &Device,
        handle_type: vk::ExternalMemoryHandleTypeFlags,
        _pointer: *const c_void,
        out: &mut vk::MemoryHostPointerPropertiesEXT,
    ) -> Result {
        out.memory_type_bits = 1;
        if handle_type == HOST_MEMORY { Ok(()) } else { Err(vk::Result::ERROR_INVALID_EXTERNAL_HANDLE) }
    }

    fn vkGetMemoryFdKHR(_device: &Device, info: &vk::MemoryGetFdInfoKHR, out: &mut i32) -> Result {
        *out = SharedMemory::export(info.memory.get().file.as_ref())?;
        Ok(())
    }

    /// It is only for descriptors that are not opaque.
    fn vkGetMemoryFdPropertiesKHR(_device: &Device) -> Result {
        Err(vk::Result::ERROR_INVALID_EXTERNAL_HANDLE)
    }

    fn vkMapMemory2KHR(_device: &Device, info: &vk::MemoryMapInfoKHR, out: &mut *mut c_void) -> Result {
        *out = info.memory.get().range.slice(info.offset, info.size).base.cast();
        Ok(())
    }

    fn vkMapMemory(
        device: &Device,
        memory: vk::DeviceMemory,
        offset: u64,
        size: u64,
        _flags: u32,
        out: &mut *mut c_void,
    ) -> Result {
        vkMapMemory2KHR(device, &vk::MemoryMapInfoKHR { memory, offset, size, ..Default::default() }, out)
    }

    /// Memory is always mapped and coherent, so this and the next three have nothing to do.
    fn vkUnmapMemory2KHR(_device: &Device) -> Result {
        Ok(())
    }

    fn vkUnmapMemory(_device: &Device) {}

    fn vkFlushMappedMemoryRanges(_device: &Device) -> Result {
        Ok(())
    }

    fn vkInvalidateMappedMemoryRanges(_device: &Device) -> Result {
        Ok(())
    }

    fn vkGetDeviceMemoryCommitment(_device: &Device, memory: &DeviceMemory, out: &mut u64) {
        *out = memory.range.size as u64;
    }

    fn vkCreateBuffer(device: &Device, info: &vk::BufferCreateInfo, _allocator: Allocator, out: Out<Buffer>) -> Result {
        out.put(Buffer::new(device, info))
    }

    fn vkDestroyBuffer(_device: &Device, _buffer: Option<Owned<Buffer>>, _allocator: Allocator) {}

    fn vkGetDeviceBufferMemoryRequirements(
        _device: &Device,
        info: &vk::DeviceBufferMemoryRequirements,
        out: &mut vk::MemoryRequirements2,
    ) {
        report_requirements(Buffer::needed_bytes(&*info.p_create_info), BUFFER_ALIGNMENT, out);
    }

    fn vkGetBufferMemoryRequirements2(
        _device: &Device,
        info: &vk::BufferMemoryRequirementsInfo2,
        out: &mut vk::MemoryRequirements2,
    ) {
        report_requirements(info.buffer.get().needed_bytes, BUFFER_ALIGNMENT, out);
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
        bind_each(array(count, infos), |info| info.buffer.get_mut().bind(info.memory.get(), info.memory_offset))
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
        let buffer = info.buffer.get();
        let BufferRange { base, size } = buffer.range.slice(info.offset, info.range);
        let view = format(info.format).map(|format| View::of_buffer(device.render.cpu(), format, base, size));
        out.put(view.map(|view| ShaderView::plain(view, buffer.pages.clone())))
    }

    fn vkDestroyBufferView(_device: &Device, _view: Option<Owned<BufferView>>, _allocator: Allocator) {}
);
