//! The physical device: tables of what the driver offers, and the queries that read them.

pub mod extensions;
pub mod features;
pub mod formats;
pub mod properties;
mod structures;

use std::ffi::c_char;

use ash::vk;

use crate::ffi::{LoaderData, Result, entry_points, enumerate, enumerate_with, find_mut};
use crate::host_copy::LAYOUTS;
use crate::memory::external_properties;

pub const API_VERSION: u32 = vk::make_api_version(0, 1, 3, vk::HEADER_VERSION);
pub const QUEUE_COUNT: u32 = 1;

#[repr(C)]
pub struct PhysicalDevice {
    loader: LoaderData,
    /// The version that the application asked its instance for.
    pub api_version: u32,
}

impl PhysicalDevice {
    pub fn new(api_version: u32) -> PhysicalDevice {
        PhysicalDevice { loader: LoaderData::default(), api_version }
    }
}

fn queue_family() -> vk::QueueFamilyProperties {
    vk::QueueFamilyProperties {
        queue_flags: vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE | vk::QueueFlags::TRANSFER,
        queue_count: QUEUE_COUNT,
        timestamp_valid_bits: 64,
        min_image_transfer_granularity: vk::Extent3D { width: 1, height: 1, depth: 1 },
    }
}

/// The size of the one heap: all of the host's memory.
pub fn heap_size() -> u64 {
    // SAFETY: it only reads a number.
    unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) as u64 * libc::sysconf(libc::_SC_PAGESIZE) as u64 }
}

entry_points!(
    fn vkEnumerateDeviceLayerProperties(
        _gpu: &PhysicalDevice,
        count: &mut u32,
        out: *mut vk::LayerProperties,
    ) -> Result {
        enumerate(&[], count, out)
    }

    fn vkEnumerateDeviceExtensionProperties(
        _gpu: &PhysicalDevice,
        layer: *const c_char,
        count: &mut u32,
        out: *mut vk::ExtensionProperties,
    ) -> Result {
        extensions::enumerate(extensions::DEVICE, layer, count, out)
    }

    fn vkGetPhysicalDeviceFeatures2(_gpu: &PhysicalDevice, out: &mut vk::PhysicalDeviceFeatures2) {
        out.features = features::core();
        features::structures().fill(out);
    }

    fn vkGetPhysicalDeviceFeatures(_gpu: &PhysicalDevice, out: &mut vk::PhysicalDeviceFeatures) {
        *out = features::core();
    }

    fn vkGetPhysicalDeviceProperties2(_gpu: &PhysicalDevice, out: &mut vk::PhysicalDeviceProperties2) {
        out.properties = properties::core();
        properties::structures().fill(out);
        if let Some(copies) = find_mut::<vk::PhysicalDeviceHostImageCopyPropertiesEXT>(out) {
            enumerate(&LAYOUTS, &mut copies.copy_src_layout_count, copies.p_copy_src_layouts).ok();
            enumerate(&LAYOUTS, &mut copies.copy_dst_layout_count, copies.p_copy_dst_layouts).ok();
            (copies.optimal_tiling_layout_uuid, copies.identical_memory_type_requirements) =
                (properties::uuid(), vk::TRUE);
        }
    }

    fn vkGetPhysicalDeviceProperties(_gpu: &PhysicalDevice, out: &mut vk::PhysicalDeviceProperties) {
        *out = properties::core();
    }

    fn vkGetPhysicalDeviceQueueFamilyProperties2(
        _gpu: &PhysicalDevice,
        count: &mut u32,
        out: *mut vk::QueueFamilyProperties2,
    ) {
        enumerate_with(&[queue_family()], count, out, |&family, out| out.queue_family_properties = family).ok();
    }

    fn vkGetPhysicalDeviceQueueFamilyProperties(
        _gpu: &PhysicalDevice,
        count: &mut u32,
        out: *mut vk::QueueFamilyProperties,
    ) {
        enumerate(&[queue_family()], count, out).ok();
    }

    fn vkGetPhysicalDeviceMemoryProperties2(gpu: &PhysicalDevice, out: &mut vk::PhysicalDeviceMemoryProperties2) {
        vkGetPhysicalDeviceMemoryProperties(gpu, &mut out.memory_properties);
    }

    fn vkGetPhysicalDeviceMemoryProperties(_gpu: &PhysicalDevice, out: &mut vk::PhysicalDeviceMemoryProperties) {
        use vk::MemoryPropertyFlags as Flags;
        let property_flags = Flags::DEVICE_LOCAL | Flags::HOST_VISIBLE | Flags::HOST_COHERENT | Flags::HOST_CACHED;
        *out = vk::PhysicalDeviceMemoryProperties::default()
            .memory_types(&[vk::MemoryType { property_flags, heap_index: 0 }])
            .memory_heaps(&[vk::MemoryHeap { size: heap_size(), flags: vk::MemoryHeapFlags::DEVICE_LOCAL }]);
    }

    fn vkGetPhysicalDeviceToolProperties(
        _gpu: &PhysicalDevice,
        count: &mut u32,
        out: *mut vk::PhysicalDeviceToolProperties,
    ) -> Result {
        enumerate(&[], count, out)
    }

    fn vkGetPhysicalDeviceExternalBufferProperties(
        _gpu: &PhysicalDevice,
        info: &vk::PhysicalDeviceExternalBufferInfo,
        out: &mut vk::ExternalBufferProperties,
    ) {
        out.external_memory_properties = external_properties(info.handle_type);
    }

    fn vkGetPhysicalDeviceExternalFenceProperties(
        _gpu: &PhysicalDevice,
        _info: *const (),
        out: &mut vk::ExternalFenceProperties,
    ) {
        *out = vk::ExternalFenceProperties { p_next: out.p_next, ..Default::default() };
    }

    fn vkGetPhysicalDeviceExternalSemaphoreProperties(
        _gpu: &PhysicalDevice,
        info: &vk::PhysicalDeviceExternalSemaphoreInfo,
        out: &mut vk::ExternalSemaphoreProperties,
    ) {
        use vk::ExternalSemaphoreFeatureFlags as Features;
        let types = info.handle_type & crate::sync::OPAQUE_SEMAPHORE;
        (out.compatible_handle_types, out.export_from_imported_handle_types) = (types, types);
        out.external_semaphore_features =
            if types.is_empty() { Features::empty() } else { Features::EXPORTABLE | Features::IMPORTABLE };
    }
);
