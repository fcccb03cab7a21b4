//! Pipeline caches: Vulkan's header, then the device's own bytes.

use ash::vk;
pub use cranepipe_render::PipelineCache;

use crate::device::Device;
use crate::ffi::{Allocator, Out, Owned, Result, array, bytes, entry_points};
use crate::physical::properties::{DEVICE_ID, VENDOR_ID};

pub fn uuid() -> [u8; vk::UUID_SIZE] {
    PipelineCache::build().unwrap_or(0).to_le_bytes()
}

fn header() -> Vec<u8> {
    let (size, version) = (size_of::<vk::PipelineCacheHeaderVersionOne>(), vk::PipelineCacheHeaderVersion::ONE);
    let words = [size as u32, version.as_raw() as u32, VENDOR_ID, DEVICE_ID];
    words.into_iter().flat_map(u32::to_le_bytes).chain(uuid()).collect()
}

entry_points!(
    fn vkCreatePipelineCache(
        _device: &Device,
        info: &vk::PipelineCacheCreateInfo,
        _allocator: Allocator,
        out: Out<PipelineCache>,
    ) -> Result {
        let data = bytes(info.initial_data_size, info.p_initial_data).strip_prefix(&header()[..]);
        out.put(Ok(PipelineCache::from_bytes(data.unwrap_or_default())))
    }

    fn vkDestroyPipelineCache(_device: &Device, _cache: Option<Owned<PipelineCache>>, _allocator: Allocator) {}

    fn vkMergePipelineCaches(
        _device: &Device,
        cache: &PipelineCache,
        count: u32,
        others: *const &PipelineCache,
    ) -> Result {
        array(count, others).iter().for_each(|other| cache.merge(other));
        Ok(())
    }

    /// Where all does not fit, the header alone is a valid, empty cache.
    fn vkGetPipelineCacheData(_device: &Device, cache: &PipelineCache, size: &mut usize, out: *mut u8) -> Result {
        let data = [header(), cache.to_bytes()].concat();
        if out.is_null() {
            *size = data.len();
            return Ok(());
        }
        *size = [data.len(), header().len()].into_iter().find(|&length| length <= *size).unwrap_or(0);
        out.copy_from(data.as_ptr(), *size);
        if *size == data.len() { Ok(()) } else { Err(vk::Result::INCOMPLETE) }
    }
);
