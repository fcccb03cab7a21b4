//! Pipeline caches. They keep no pipelines, which Vulkan allows: their data is the header alone.

use ash::vk;

use crate::device::Device;
use crate::ffi::{Allocator, Out, Owned, Result, entry_points};
use crate::physical::properties::{DEVICE_ID, VENDOR_ID, uuid};

pub struct PipelineCache;

fn header() -> Vec<u8> {
    let (size, version) = (size_of::<vk::PipelineCacheHeaderVersionOne>(), vk::PipelineCacheHeaderVersion::ONE);
    let words = [size as u32, version.as_raw() as u32, VENDOR_ID, DEVICE_ID];
    words.into_iter().flat_map(u32::to_le_bytes).chain(uuid()).collect()
}

entry_points!(
    fn vkCreatePipelineCache(
        _device: &Device,
        _info: &vk::PipelineCacheCreateInfo,
        _allocator: Allocator,
        out: Out<PipelineCache>,
    ) -> Result {
        out.put(Ok(PipelineCache))
    }

    fn vkDestroyPipelineCache(_device: &Device, _cache: Option<Owned<PipelineCache>>, _allocator: Allocator) {}

    fn vkMergePipelineCaches(_device: &Device) -> Result {
        Ok(())
    }

    fn vkGetPipelineCacheData(_device: &Device, _cache: &PipelineCache, size: &mut usize, out: *mut u8) -> Result {
        let data = header();
        if !out.is_null() {
            if *size < data.len() {
                *size = 0;
                return Err(vk::Result::INCOMPLETE);
            }
            out.copy_from(data.as_ptr(), data.len());
        }
        *size = data.len();
        Ok(())
    }
);
