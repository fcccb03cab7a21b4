//! The device, and the private data that applications keep with its objects.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use ash::vk;
use cranepipe_render::{self as render, Settings};

use crate::address::{ADDRESS_SET, Addresses};
use crate::descriptor::SetLayout;
use crate::ffi::{Allocator, LoaderData, Out, Owned, PrivateData, Result, array, entry_points, find};
use crate::physical::extensions::{self, Enabled};
use crate::physical::{PhysicalDevice, features};
use crate::queue::Queue;

#[repr(C)]
pub struct Device {
    loader: LoaderData,
    pub queue: Owned<Queue>,
    pub render: Arc<render::Device>,
    pub extensions: Enabled,
    pub api_version: u32,
    /// Only with the `bufferDeviceAddress` feature.
    pub addresses: Option<Arc<Addresses>>,
    private_slots: AtomicU64,
}

impl Device {
    unsafe fn new(gpu: &PhysicalDevice, info: &vk::DeviceCreateInfo) -> Result<Device> {
        let names = array(info.enabled_extension_count, info.pp_enabled_extension_names);
        let extensions = Enabled::new(extensions::DEVICE, names)?;
        features::check(info)?;
        let addressable = find::<vk::PhysicalDeviceVulkan12Features>(info)
            .is_some_and(|on| on.buffer_device_address != vk::FALSE)
            || find::<vk::PhysicalDeviceBufferDeviceAddressFeatures>(info)
                .is_some_and(|on| on.buffer_device_address != vk::FALSE);
        let addresses = addressable.then(Addresses::new).transpose()?;
        let anisotropy = features::asked(info).is_some_and(|on| on.sampler_anisotropy != vk::FALSE);
        let render = render::Device::new(Settings { anisotropy, ..Settings::from_env() });
        let queue = Owned::new(Queue::new(&render));
        Ok(Device {
            loader: LoaderData::default(),
            queue,
            render,
            extensions,
            api_version: gpu.api_version,
            addresses,
            private_slots: AtomicU64::new(0),
        })
    }

    /// The layout that pipelines with these sets are compiled for.
    pub fn layout(&self, sets: &[Option<Arc<SetLayout>>]) -> render::PipelineLayout {
        let mut sets =
            Vec::from_iter(sets.iter().map(|set| set.as_ref().map_or_else(Arc::default, |set| set.render.clone())));
        if let Some(addresses) = &self.addresses {
            sets.resize(ADDRESS_SET, Arc::default());
            sets.push(addresses.layout());
        }
        render::PipelineLayout { sets }
    }

    pub fn check(&self) -> Result {
        self.render.check().map_err(|error| self.queue.failed(error))
    }

    pub fn wait(&self, nanoseconds: u64, done: &dyn Fn() -> bool) -> Result {
        let in_time =
            self.render.wait(Duration::from_nanos(nanoseconds), done).map_err(|error| self.queue.failed(error))?;
        if in_time { Ok(()) } else { Err(vk::Result::TIMEOUT) }
    }
}

/// A number that no other slot of the device ever has.
pub struct PrivateDataSlot(u64);

entry_points!(
    fn vkCreateDevice(
        gpu: &PhysicalDevice,
        info: &vk::DeviceCreateInfo,
        _allocator: Allocator,
        out: Out<Device>,
    ) -> Result {
        out.put(Device::new(gpu, info))
    }

    fn vkDestroyDevice(_device: Option<Owned<Device>>, _allocator: Allocator) {}

    fn vkDeviceWaitIdle(device: &Device) -> Result {
        crate::queue::vkQueueWaitIdle(&device.queue)
    }

    fn vkGetDeviceQueue2(device: &Device, info: &vk::DeviceQueueInfo2, out: &mut vk::Queue) {
        *out = if info.flags.is_empty() { device.queue.handle() } else { vk::Queue::null() };
    }

    fn vkGetDeviceQueue(device: &Device, _family: u32, _index: u32, out: &mut vk::Queue) {
        *out = device.queue.handle();
    }

    fn vkGetDeviceGroupPeerMemoryFeatures(
        _device: &Device,
        _heap: u32,
        _local: u32,
        _remote: u32,
        out: &mut vk::PeerMemoryFeatureFlags,
    ) {
        use vk::PeerMemoryFeatureFlags as Peer;
        *out = Peer::COPY_SRC | Peer::COPY_DST | Peer::GENERIC_SRC | Peer::GENERIC_DST;
    }

    fn vkCreatePrivateDataSlot(
        device: &Device,
        _info: *const (),
        _allocator: Allocator,
        out: Out<PrivateDataSlot>,
    ) -> Result {
        out.put(Ok(PrivateDataSlot(device.private_slots.fetch_add(1, Ordering::Relaxed))))
    }

    fn vkDestroyPrivateDataSlot(_device: &Device, _slot: Option<Owned<PrivateDataSlot>>, _allocator: Allocator) {}

    fn vkSetPrivateData(
        _device: &Device,
        _ty: vk::ObjectType,
        object: u64,
        slot: &PrivateDataSlot,
        value: u64,
    ) -> Result {
        let mut data = PrivateData::of(object).0.lock();
        data.retain(|entry| entry.0 != slot.0);
        data.push((slot.0, value));
        Ok(())
    }

    fn vkGetPrivateData(_device: &Device, _ty: vk::ObjectType, object: u64, slot: &PrivateDataSlot, out: &mut u64) {
        *out = PrivateData::of(object).0.lock().iter().find(|entry| entry.0 == slot.0).map_or(0, |entry| entry.1);
    }
);
