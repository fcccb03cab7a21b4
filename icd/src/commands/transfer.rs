//! Copies, blits, resolves, fills and clears.

use std::ffi::c_void;

use ash::vk;
use cranepipe_texel::{Resolve, Surface, Transfer};

use super::CommandBuffer;
use super::rendering::clear_value;
use crate::ffi::{Object, array, bytes, entry_points};
use crate::image::{Image, aspects};
use crate::memory::{Buffer, rest};
use crate::regions::Copier;
use crate::sampler::filter;

/// The two versions of a region name their fields alike.
macro_rules! newer {
    ($old:expr => $new:ident { $($field:ident),* }) => {
        $old.iter().map(|old| vk::$new { $($field: old.$field,)* ..Default::default() })
    };
}

impl Copier for CommandBuffer {
    fn transfer(&mut self, transfer: Transfer) {
        self.recorder.transfer(transfer);
    }
}

impl CommandBuffer {
    fn copy_buffer(&mut self, source: &Buffer, destination: &Buffer, region: &vk::BufferCopy2) {
        self.recorder.copy_buffer(
            source.range.slice(region.src_offset, region.size),
            rest(Some(destination), region.dst_offset),
        );
    }

    fn blit(&mut self, source: &Image, destination: &Image, region: &vk::ImageBlit2, mode: vk::Filter) {
        let side = |image: &Image, layers: &vk::ImageSubresourceLayers, aspect, corners: [vk::Offset3D; 2]| {
            let mut surface = image.texels().blit_source(aspect, layers.mip_level);
            let mut corners = corners.map(|corner| [corner.x, corner.y, corner.z]);
            if image.layout.shape().layers > 1 {
                surface = surface.layers(layers.base_array_layer, layers.layer_count);
                (corners[0][2], corners[1][2]) = (0, surface.extent[2] as i32);
            }
            (surface, corners)
        };
        for aspect in aspects(region.src_subresource.aspect_mask).each() {
            let (source, from) = side(source, &region.src_subresource, aspect, region.src_offsets);
            let (destination, to) = side(destination, &region.dst_subresource, aspect, region.dst_offsets);
            self.recorder.transfer(Transfer::blit(source, from, destination, to, filter(mode.as_raw())));
        }
    }

    unsafe fn clear_image(&mut self, image: &Image, value: &vk::ClearValue, ranges: &[vk::ImageSubresourceRange]) {
        for range in ranges {
            for level in image.levels(range) {
                for aspect in aspects(range.aspect_mask).each() {
                    let surface =
                        image.texels().surface(aspect, level).layers(range.base_array_layer, image.layers(range));
                    self.recorder.transfer(Transfer::clear(surface, clear_value(value, aspect)));
                }
            }
        }
    }
}

fn resolve(source: Surface, destination: Surface) -> Transfer {
    Transfer::resolve(source, destination, Resolve::Average)
}

fn buffer_image_regions(regions: &[vk::BufferImageCopy]) -> impl Iterator<Item = vk::BufferImageCopy2<'static>> {
    newer!(regions => BufferImageCopy2 {
        buffer_offset, buffer_row_length, buffer_image_height, image_subresource, image_offset, image_extent
    })
}

macro_rules! image_regions {
    ($regions:expr) => {
        newer!($regions => ImageCopy2 { src_subresource, src_offset, dst_subresource, dst_offset, extent })
    };
}

entry_points!(
    fn vkCmdCopyBuffer2(commands: &mut CommandBuffer, info: &vk::CopyBufferInfo2) {
        for region in array(info.region_count, info.p_regions) {
            commands.copy_buffer(info.src_buffer.get(), info.dst_buffer.get(), region);
        }
    }

    fn vkCmdCopyBuffer(
        commands: &mut CommandBuffer,
        source: &Buffer,
        destination: &Buffer,
        count: u32,
        regions: *const vk::BufferCopy,
    ) {
        for region in newer!(array(count, regions) => BufferCopy2 { src_offset, dst_offset, size }) {
            commands.copy_buffer(source, destination, &region);
        }
    }

    fn vkCmdCopyImage2(commands: &mut CommandBuffer, info: &vk::CopyImageInfo2) {
        for region in array(info.region_count, info.p_regions) {
            commands.copy_image(info.src_image.get(), info.dst_image.get(), region, Transfer::copy);
        }
    }

    fn vkCmdCopyImage(
        commands: &mut CommandBuffer,
        source: &Image,
        _source_layout: i32,
        destination: &Image,
        _layout: i32,
        count: u32,
        regions: *const vk::ImageCopy,
    ) {
        image_regions!(array(count, regions))
            .for_each(|region| commands.copy_image(source, destination, &region, Transfer::copy));
    }

    fn vkCmdResolveImage2(commands: &mut CommandBuffer, info: &vk::ResolveImageInfo2) {
        for region in image_regions!(array(info.region_count, info.p_regions)) {
            commands.copy_image(info.src_image.get(), info.dst_image.get(), &region, resolve);
        }
    }

    fn vkCmdResolveImage(
        commands: &mut CommandBuffer,
        source: &Image,
        _source_layout: i32,
        destination: &Image,
        _layout: i32,
        count: u32,
        regions: *const vk::ImageResolve,
    ) {
        image_regions!(array(count, regions))
            .for_each(|region| commands.copy_image(source, destination, &region, resolve));
    }

    fn vkCmdCopyBufferToImage2(commands: &mut CommandBuffer, info: &vk::CopyBufferToImageInfo2) {
        for region in array(info.region_count, info.p_regions) {
            commands.copy_texels(info.src_buffer.get().range, info.dst_image.get(), region, true);
        }
    }

    fn vkCmdCopyBufferToImage(
        commands: &mut CommandBuffer,
        buffer: &Buffer,
        image: &Image,
        _layout: i32,
        count: u32,
        regions: *const vk::BufferImageCopy,
    ) {
        buffer_image_regions(array(count, regions))
            .for_each(|region| commands.copy_texels(buffer.range, image, &region, true));
    }

    fn vkCmdCopyImageToBuffer2(commands: &mut CommandBuffer, info: &vk::CopyImageToBufferInfo2) {
        for region in array(info.region_count, info.p_regions) {
            commands.copy_texels(info.dst_buffer.get().range, info.src_image.get(), region, false);
        }
    }

    fn vkCmdCopyImageToBuffer(
        commands: &mut CommandBuffer,
        image: &Image,
        _layout: i32,
        buffer: &Buffer,
        count: u32,
        regions: *const vk::BufferImageCopy,
    ) {
        buffer_image_regions(array(count, regions))
            .for_each(|region| commands.copy_texels(buffer.range, image, &region, false));
    }

    fn vkCmdBlitImage2(commands: &mut CommandBuffer, info: &vk::BlitImageInfo2) {
        for region in array(info.region_count, info.p_regions) {
            commands.blit(info.src_image.get(), info.dst_image.get(), region, info.filter);
        }
    }

    fn vkCmdBlitImage(
        commands: &mut CommandBuffer,
        source: &Image,
        _source_layout: i32,
        destination: &Image,
        _layout: i32,
        count: u32,
        regions: *const vk::ImageBlit,
        filter: vk::Filter,
    ) {
        for region in
            newer!(array(count, regions) => ImageBlit2 { src_subresource, src_offsets, dst_subresource, dst_offsets })
        {
            commands.blit(source, destination, &region, filter);
        }
    }

    fn vkCmdClearColorImage(
        commands: &mut CommandBuffer,
        image: &Image,
        _layout: i32,
        color: &vk::ClearColorValue,
        count: u32,
        ranges: *const vk::ImageSubresourceRange,
    ) {
        commands.clear_image(image, &vk::ClearValue { color: *color }, array(count, ranges));
    }

    fn vkCmdClearDepthStencilImage(
        commands: &mut CommandBuffer,
        image: &Image,
        _layout: i32,
        value: &vk::ClearDepthStencilValue,
        count: u32,
        ranges: *const vk::ImageSubresourceRange,
    ) {
        commands.clear_image(image, &vk::ClearValue { depth_stencil: *value }, array(count, ranges));
    }

    fn vkCmdFillBuffer(commands: &mut CommandBuffer, buffer: &Buffer, offset: u64, size: u64, word: u32) {
        commands.recorder.fill_buffer(buffer.range.slice(offset, size), word);
    }

    fn vkCmdUpdateBuffer(commands: &mut CommandBuffer, buffer: &Buffer, offset: u64, size: u64, data: *const c_void) {
        commands.recorder.update_buffer(buffer.range.slice(offset, size), bytes(size as usize, data));
    }
);
