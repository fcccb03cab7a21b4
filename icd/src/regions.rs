//! Turns the regions of copies into transfers, for commands and for the host alike.

use ash::vk;
use cranepipe_render::BufferRange;
use cranepipe_texel::{Aspect, Surface, Transfer};

use crate::image::{Image, aspects, extent, first_aspect};

/// Layers and depth slices share the third coordinate, which lets 2D arrays and 3D images be copied into each other.
fn origin(layers: &vk::ImageSubresourceLayers, offset: vk::Offset3D) -> [u32; 3] {
    [offset.x as u32, offset.y as u32, (offset.z as u32).saturating_add(layers.base_array_layer)]
}

fn part(
    image: &Image,
    layers: &vk::ImageSubresourceLayers,
    aspect: Aspect,
    offset: vk::Offset3D,
    size: [u32; 3],
) -> Surface {
    image
        .texels()
        .surface(aspect, layers.mip_level)
        .region(origin(layers, offset), [size[0], size[1], size[2].max(layers.layer_count)])
}

/// What records transfers, or runs them.
pub trait Copier {
    fn transfer(&mut self, transfer: Transfer);

    /// Follows a copy from `source` into an image, since compressed ones are sampled from a decompressed plane.
    fn decompress(
        &mut self,
        image: &Image,
        layers: &vk::ImageSubresourceLayers,
        offset: vk::Offset3D,
        source: Surface,
    ) {
        let ([columns, rows, slices], [width, height]) = (source.blocks(), image.layout.shape().format.info().block);
        let size = [columns * u32::from(width), rows * u32::from(height), slices];
        for transfer in image.texels().decompress_region(layers.mip_level, origin(layers, offset), size) {
            self.transfer(transfer);
        }
    }

    fn copy_image(
        &mut self,
        source: &Image,
        destination: &Image,
        region: &vk::ImageCopy2,
        transfer: fn(Surface, Surface) -> Transfer,
    ) {
        let source = source.plane(region.src_subresource.aspect_mask);
        let destination = destination.plane(region.dst_subresource.aspect_mask);
        let pairs =
            aspects(region.src_subresource.aspect_mask).each().zip(aspects(region.dst_subresource.aspect_mask).each());
        for (from, to) in pairs {
            let [width, height, depth] = extent(region.extent);
            let depth = if source.layout.shape().extent[2] > 1 { depth } else { 1 };
            let source = part(source, &region.src_subresource, from, region.src_offset, [width, height, depth]);
            self.transfer(transfer(
                source,
                part(destination, &region.dst_subresource, to, region.dst_offset, [u32::MAX; 3]),
            ));
            self.decompress(destination, &region.dst_subresource, region.dst_offset, source);
        }
    }

    fn copy_texels(&mut self, memory: BufferRange, image: &Image, region: &vk::BufferImageCopy2, to_image: bool) {
        let image = image.plane(region.image_subresource.aspect_mask);
        let aspect = first_aspect(region.image_subresource.aspect_mask);
        let texels = part(image, &region.image_subresource, aspect, region.image_offset, extent(region.image_extent));
        let memory = memory.slice(region.buffer_offset, vk::WHOLE_SIZE);
        let rows = Surface::in_buffer(
            memory.base,
            texels.format,
            texels.extent,
            region.buffer_row_length,
            region.buffer_image_height,
        );
        if rows.span() > memory.size {
            return;
        }
        if to_image {
            self.transfer(Transfer::copy(rows, texels));
            self.decompress(image, &region.image_subresource, region.image_offset, rows);
        } else {
            self.transfer(Transfer::copy(texels, rows));
        }
    }
}
