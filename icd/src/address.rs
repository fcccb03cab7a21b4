//! Buffer device addresses. An address is a buffer's number in its high word and a byte offset in its low one, and
//! shaders look the number up in a descriptor set that follows the application's own. So every access is checked.

use std::sync::Arc;

use ash::vk;
use cranepipe_ir::Binding;
use cranepipe_render::{BindPoint, BindingLayout, BufferRange, DescriptorKind, DescriptorSet, Recorder, SetLayout};
use parking_lot::Mutex;

use crate::device::Device;
use crate::ffi::{Object, Result, complain, entry_points, failed};

/// The index of the set.
pub const ADDRESS_SET: usize = Binding::ALLOCATIONS.set as usize;
const MAX_ADDRESSABLE_BUFFERS: u32 = Binding::MAX_ALLOCATIONS;

struct Table {
    set: DescriptorSet,
    /// Numbers are taken in turn, so that a stale address finds nothing for as long as possible. Zero stays null.
    unused: std::collections::VecDeque<u32>,
}

pub struct Addresses(Mutex<Table>);

/// A buffer's entry in the table.
pub struct Address {
    table: Arc<Addresses>,
    number: u32,
}

impl Addresses {
    pub fn new() -> Result<Arc<Addresses>> {
        let layout = SetLayout::new([BindingLayout {
            binding: Binding::ALLOCATIONS.binding,
            kind: DescriptorKind::Buffer,
            count: MAX_ADDRESSABLE_BUFFERS,
        }]);
        let set = DescriptorSet::new(Arc::new(layout), None).map_err(failed)?;
        Ok(Arc::new(Addresses(Mutex::new(Table { set, unused: (1..MAX_ADDRESSABLE_BUFFERS).collect() }))))
    }

    pub fn layout(&self) -> Arc<SetLayout> {
        self.0.lock().set.layout().clone()
    }

    pub fn bind(&self, recorder: &mut Recorder) {
        let table = self.0.lock();
        [BindPoint::Graphics, BindPoint::Compute]
            .into_iter()
            .for_each(|point| recorder.bind_set(point, ADDRESS_SET as u32, &table.set, &[]));
    }

    pub fn reserve(self: &Arc<Addresses>) -> Result<Address> {
        let too_many = || {
            complain(
                vk::Result::ERROR_OUT_OF_DEVICE_MEMORY,
                format_args!("{MAX_ADDRESSABLE_BUFFERS} buffers have addresses already"),
            )
        };
        Ok(Address { number: self.0.lock().unused.pop_front().ok_or_else(too_many)?, table: self.clone() })
    }
}

impl Address {
    pub fn point_at(&self, range: BufferRange) {
        self.table.0.lock().set.write_buffer(self.number as usize, range, 0, vk::WHOLE_SIZE);
    }
}

impl Drop for Address {
    fn drop(&mut self) {
        self.point_at(BufferRange::EMPTY);
        self.table.0.lock().unused.push_back(self.number);
    }
}

entry_points!(
    fn vkGetBufferDeviceAddress(_device: &Device, info: &vk::BufferDeviceAddressInfo) -> u64 {
        info.buffer.get().address.as_ref().map_or(0, |address| u64::from(address.number) << 32)
    }

    /// Zero, here and below, says that capture and replay are not offered.
    fn vkGetBufferOpaqueCaptureAddress(_device: &Device) -> u64 {
        0
    }

    fn vkGetDeviceMemoryOpaqueCaptureAddress(_device: &Device) -> u64 {
        0
    }
);
