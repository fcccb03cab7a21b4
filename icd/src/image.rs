//! Images and their views.

use ash::vk;
use cranepipe_render::BufferRange;
use cranepipe_texel::{self as texel, Aspect, Aspects, IMAGE_ALIGNMENT, ImageShape, Layout, Surface, Swizzle};
use cranepipe_texel::{View, ViewDesc, ViewKind};

use crate::device::Device;
use crate::ffi::{Allocator, Object, Out, Owned, Result, array, complain, entry_points, find, find_mut, listed};
use crate::memory::{bind_each, needed_bytes, report_requirements};
use crate::physical::formats::format;

pub struct Image {
    pub layout: Layout,
    base: Option<*mut u8>,
    external: Option<vk::ExternalMemoryHandleTypeFlags>,
    /// Shaders or render passes can write its compressed blocks, through a view that sees them as texels.
    pub blocks_are_writable: bool,
}

pub fn aspects(mask: vk::ImageAspectFlags) -> Aspects {
    Aspects::from_bits_truncate(mask.as_raw() as u8)
}

pub fn first_aspect(mask: vk::ImageAspectFlags) -> Aspect {
    aspects(mask).each().next().unwrap_or(Aspect::Color)
}

pub fn extent(extent: vk::Extent3D) -> [u32; 3] {
    [extent.width, extent.height, extent.depth]
}

impl Image {
    pub fn new(shape: ImageShape) -> Result<Image> {
        Ok(Image {
            layout: Layout::new(shape).ok_or(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)?,
            base: None,
            external: None,
            blocks_are_writable: false,
        })
    }

    unsafe fn from_info(info: &vk::ImageCreateInfo) -> Result<Image> {
        let image = Image::new(ImageShape {
            format: format(info.format)?,
            extent: extent(info.extent),
            levels: info.mip_levels,
            layers: info.array_layers,
            samples: info.samples.as_raw(),
        })?;
        let blocks_are_writable = info.flags.contains(vk::ImageCreateFlags::BLOCK_TEXEL_VIEW_COMPATIBLE)
            && info.usage.intersects(vk::ImageUsageFlags::STORAGE | vk::ImageUsageFlags::COLOR_ATTACHMENT);
        let external = find::<vk::ExternalMemoryImageCreateInfo>(info).map(|info| info.handle_types);
        Ok(Image { blocks_are_writable, external, ..image })
    }

    fn needed_bytes(&self) -> u64 {
        needed_bytes(self.layout.size() as u64, self.external)
    }

    pub fn bind(&mut self, memory: BufferRange) -> Result {
        if memory.size < self.layout.size() {
            return Err(complain(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY, "an image does not fit in its memory"));
        }
        self.base = Some(memory.base);
        Ok(())
    }

    pub fn levels(&self, range: &vk::ImageSubresourceRange) -> impl Iterator<Item = u32> + use<> {
        (range.base_mip_level..self.layout.shape().levels).take(range.level_count as usize)
    }

    /// The number of layers of a range, or else of depth slices, which it always has all of.
    pub fn layers(&self, range: &vk::ImageSubresourceRange) -> u32 {
        if self.layout.shape().extent[2] > 1 { u32::MAX } else { range.layer_count }
    }

    pub fn texels(&self) -> texel::Image {
        texel::Image { layout: self.layout, base: self.base.expect("an image is used before it has memory") }
    }
}

pub struct ImageView {
    /// What shaders see.
    pub view: Box<View>,
    /// What render passes see, by aspect.
    surfaces: [Option<Surface>; 3],
}

impl ImageView {
    unsafe fn new(device: &Device, info: &vk::ImageViewCreateInfo) -> Result<ImageView> {
        use Swizzle::*;
        use ViewKind::*;
        let (image, range) = (info.image.get().texels(), info.subresource_range);
        let vk::ComponentMapping { r, g, b, a } = info.components;
        let desc = ViewDesc {
            kind: listed(&[D1, D2, D3, Cube, D1Array, D2Array, CubeArray], info.view_type.as_raw()),
            format: format(info.format)?,
            aspect: first_aspect(range.aspect_mask),
            swizzle: [r, g, b, a].map(|swizzle| listed(&[Identity, Zero, One, R, G, B, A], swizzle.as_raw())),
            first_level: range.base_mip_level,
            levels: range.level_count,
            first_layer: range.base_array_layer,
            layers: range.layer_count,
        };
        let mut surfaces = [None; 3];
        for aspect in desc.format.info().aspects.each() {
            let level = image.surface(aspect, desc.first_level).layers(desc.first_layer, desc.layers);
            surfaces[aspect as usize] = level.reinterpret(desc.format.plane(aspect));
        }
        Ok(ImageView { view: Box::new(View::new(device.render.cpu(), &image, &desc)), surfaces })
    }

    pub fn surface(&self, aspect: Aspect) -> Option<Surface> {
        self.surfaces[aspect as usize]
    }
}

entry_points!(
    fn vkCreateImage(_device: &Device, info: &vk::ImageCreateInfo, _allocator: Allocator, out: Out<Image>) -> Result {
        out.put(Image::from_info(info))
    }

    fn vkDestroyImage(_device: &Device, _image: Option<Owned<Image>>, _allocator: Allocator) {}

    fn vkGetDeviceImageMemoryRequirements(
        _device: &Device,
        info: &vk::DeviceImageMemoryRequirements,
        out: &mut vk::MemoryRequirements2,
    ) {
        let size = Image::from_info(&*info.p_create_info).map_or(u64::MAX, |image| image.needed_bytes());
        report_requirements(size, IMAGE_ALIGNMENT as u64, out);
    }

    fn vkGetImageMemoryRequirements2(
        _device: &Device,
        info: &vk::ImageMemoryRequirementsInfo2,
        out: &mut vk::MemoryRequirements2,
    ) {
        report_requirements(info.image.get().needed_bytes(), IMAGE_ALIGNMENT as u64, out);
    }

    fn vkGetImageMemoryRequirements(device: &Device, image: vk::Image, out: &mut vk::MemoryRequirements) {
        let mut needs = vk::MemoryRequirements2::default();
        vkGetImageMemoryRequirements2(device, &vk::ImageMemoryRequirementsInfo2::default().image(image), &mut needs);
        *out = needs.memory_requirements;
    }

    fn vkGetDeviceImageSparseMemoryRequirements(_device: &Device, _info: *const (), count: &mut u32) {
        *count = 0;
    }

    fn vkGetImageSparseMemoryRequirements2(_device: &Device, _info: *const (), count: &mut u32) {
        *count = 0;
    }

    fn vkGetImageSparseMemoryRequirements(_device: &Device, _image: &Image, count: &mut u32) {
        *count = 0;
    }

    fn vkBindImageMemory2(_device: &Device, count: u32, infos: *const vk::BindImageMemoryInfo) -> Result {
        bind_each(array(count, infos), |info| {
            info.image.get_mut().bind(match find::<vk::BindImageMemorySwapchainInfoKHR>(info) {
                Some(chained) => chained.swapchain.get().memory(chained.image_index),
                None => info.memory.get().room(info.memory_offset),
            })
        })
    }

    fn vkBindImageMemory(device: &Device, image: vk::Image, memory: vk::DeviceMemory, memory_offset: u64) -> Result {
        vkBindImageMemory2(device, 1, &vk::BindImageMemoryInfo { image, memory, memory_offset, ..Default::default() })
    }

    fn vkGetImageSubresourceLayout2(
        _device: &Device,
        image: &Image,
        part: &vk::ImageSubresource2KHR,
        out: &mut vk::SubresourceLayout2KHR,
    ) {
        let part = part.image_subresource;
        let (aspect, shape) = (first_aspect(part.aspect_mask), image.layout.shape());
        let level = image.layout.level(aspect, part.mip_level);
        out.subresource_layout = vk::SubresourceLayout {
            offset: (level.offset + level.slice_pitch * part.array_layer as usize) as u64,
            size: (level.size / shape.layers as usize) as u64,
            row_pitch: level.row_pitch as u64,
            array_pitch: level.slice_pitch as u64,
            depth_pitch: level.slice_pitch as u64,
        };
        if let Some(copied) = find_mut::<vk::SubresourceHostMemcpySizeEXT>(out) {
            let (format, extent) = (shape.format.plane(aspect), shape.level_extent(part.mip_level));
            copied.size = Surface::in_buffer(std::ptr::null_mut(), format, extent, 0, 0).span() as u64;
        }
    }

    fn vkGetImageSubresourceLayout(
        device: &Device,
        image: &Image,
        part: &vk::ImageSubresource,
        out: &mut vk::SubresourceLayout,
    ) {
        let mut layout = vk::SubresourceLayout2KHR::default();
        vkGetImageSubresourceLayout2(
            device,
            image,
            &vk::ImageSubresource2KHR::default().image_subresource(*part),
            &mut layout,
        );
        *out = layout.subresource_layout;
    }

    fn vkGetDeviceImageSubresourceLayoutKHR(
        device: &Device,
        info: &vk::DeviceImageSubresourceInfoKHR,
        out: &mut vk::SubresourceLayout2KHR,
    ) {
        if let Ok(image) = Image::from_info(&*info.p_create_info) {
            vkGetImageSubresourceLayout2(device, &image, &*info.p_subresource, out);
        }
    }

    fn vkCreateImageView(
        device: &Device,
        info: &vk::ImageViewCreateInfo,
        _allocator: Allocator,
        out: Out<ImageView>,
    ) -> Result {
        out.put(ImageView::new(device, info))
    }

    fn vkDestroyImageView(_device: &Device, _view: Option<Owned<ImageView>>, _allocator: Allocator) {}
);
