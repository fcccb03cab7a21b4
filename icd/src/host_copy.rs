//! Copies that the caller's thread does at once. For plain memory copies, an image's texels are packed tightly.

use ash::vk;
use cranepipe_render::BufferRange;
use cranepipe_texel::{Cpu, Transfer};

use crate::device::Device;
use crate::ffi::{Object, Result, array, entry_points};
use crate::regions::Copier;

/// Images are stored alike in all of them.
pub const LAYOUTS: [vk::ImageLayout; 19] = {
    use vk::ImageLayout as Layout;
    [
        Layout::GENERAL,
        Layout::COLOR_ATTACHMENT_OPTIMAL,
        Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
        Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL,
        Layout::SHADER_READ_ONLY_OPTIMAL,
        Layout::TRANSFER_SRC_OPTIMAL,
        Layout::TRANSFER_DST_OPTIMAL,
        Layout::DEPTH_READ_ONLY_STENCIL_ATTACHMENT_OPTIMAL,
        Layout::DEPTH_ATTACHMENT_STENCIL_READ_ONLY_OPTIMAL,
        Layout::DEPTH_ATTACHMENT_OPTIMAL,
        Layout::DEPTH_READ_ONLY_OPTIMAL,
        Layout::STENCIL_ATTACHMENT_OPTIMAL,
        Layout::STENCIL_READ_ONLY_OPTIMAL,
        Layout::READ_ONLY_OPTIMAL,
        Layout::ATTACHMENT_OPTIMAL,
        Layout::ATTACHMENT_FEEDBACK_LOOP_OPTIMAL_EXT,
        Layout::RENDERING_LOCAL_READ_KHR,
        Layout::PREINITIALIZED,
        Layout::PRESENT_SRC_KHR,
    ]
};

struct Host(Cpu);

impl Copier for Host {
    fn transfer(&mut self, transfer: Transfer) {
        // SAFETY: the application vouches for its memory during the call, and copies read no padding.
        unsafe { transfer.run(self.0, 0..transfer.rows()) }
    }
}

/// The regions of both directions name their fields alike.
macro_rules! copy_texels {
    ($device:ident, $info:ident, $image:expr, $to_image:expr) => {
        for region in array($info.region_count, $info.p_regions) {
            let memory = BufferRange { base: region.p_host_pointer as *mut u8, size: isize::MAX as usize };
            let region = vk::BufferImageCopy2 {
                buffer_row_length: region.memory_row_length,
                buffer_image_height: region.memory_image_height,
                image_subresource: region.image_subresource,
                image_offset: region.image_offset,
                image_extent: region.image_extent,
                ..Default::default()
            };
            Host($device.render.cpu()).copy_texels(memory, $image.get(), &region, $to_image);
        }
    };
}

entry_points!(
    fn vkCopyMemoryToImageEXT(device: &Device, info: &vk::CopyMemoryToImageInfoEXT) -> Result {
        copy_texels!(device, info, info.dst_image, true);
        Ok(())
    }

    fn vkCopyImageToMemoryEXT(device: &Device, info: &vk::CopyImageToMemoryInfoEXT) -> Result {
        copy_texels!(device, info, info.src_image, false);
        Ok(())
    }

    fn vkCopyImageToImageEXT(device: &Device, info: &vk::CopyImageToImageInfoEXT) -> Result {
        for region in array(info.region_count, info.p_regions) {
            Host(device.render.cpu()).copy_image(info.src_image.get(), info.dst_image.get(), region, Transfer::copy);
        }
        Ok(())
    }

    fn vkTransitionImageLayoutEXT(_device: &Device) -> Result {
        Ok(())
    }
);
