//! Images and their views.

use std::sync::Arc;

use ash::vk;
use cranepipe_render::BufferRange;
use cranepipe_texel::{self as texel, Aspect, Aspects, IMAGE_ALIGNMENT, ImageShape, Layout, Surface};
use cranepipe_texel::{PlanarView, View, ViewDesc, ViewKind};
use smallvec::SmallVec;

use crate::device::Device;
use crate::ffi::{Allocator, Object, Out, Owned, Result, array, complain, entry_points, find, find_mut, listed};
use crate::memory::{bind_each, needed_bytes, report_requirements};
use crate::pages::Pages;
use crate::physical::formats::{planar_format, plane_formats};
use crate::sampler::swizzle;

/// An image with several planes is its first, and holds the others.
pub struct Image {
    pub layout: Layout,
    base: Option<*mut u8>,
    pages: Option<Arc<Pages>>,
    chroma_planes: Vec<Image>,
    /// Where it starts in the memory of the whole image: 0 if each plane is bound alone.
    offset: usize,
    external: Option<vk::ExternalMemoryHandleTypeFlags>,
    /// Shaders or render passes can write its compressed blocks, through a view that sees them as texels.
    pub blocks_are_writable: bool,
}

fn plane_index(mask: vk::ImageAspectFlags) -> Option<usize> {
    use vk::ImageAspectFlags as Flags;
    [Flags::PLANE_0, Flags::PLANE_1, Flags::PLANE_2].iter().position(|&plane| mask.contains(plane))
}

/// A plane of luma or chroma counts as colour.
pub fn aspects(mask: vk::ImageAspectFlags) -> Aspects {
    plane_index(mask).map_or(Aspects::from_bits_truncate(mask.as_raw() as u8), |_| Aspects::COLOR)
}

pub fn first_aspect(mask: vk::ImageAspectFlags) -> Aspect {
    aspects(mask).each().next().unwrap_or(Aspect::Color)
}

pub fn extent(extent: vk::Extent3D) -> [u32; 3] {
    [extent.width, extent.height, extent.depth]
}

unsafe fn may_be_viewed_as(info: &vk::ImageCreateInfo, format: texel::Format) -> bool {
    let list = find::<vk::ImageFormatListCreateInfo>(info);
    let list = list.map_or(&[][..], |list| array(list.view_format_count, list.p_view_formats));
    info.flags.contains(vk::ImageCreateFlags::MUTABLE_FORMAT)
        && (list.is_empty() || list.contains(&vk::Format::from_raw(format as i32)))
}

impl Image {
    pub fn new(shape: ImageShape) -> Result<Image> {
        Ok(Image {
            layout: Layout::new(shape).ok_or(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)?,
            base: None,
            pages: None,
            chroma_planes: Vec::new(),
            offset: 0,
            external: None,
            blocks_are_writable: false,
        })
    }

    unsafe fn from_info(info: &vk::ImageCreateInfo) -> Result<Image> {
        let external = find::<vk::ExternalMemoryImageCreateInfo>(info).map(|info| info.handle_types);
        let blocks_are_writable = info.flags.contains(vk::ImageCreateFlags::BLOCK_TEXEL_VIEW_COMPATIBLE)
            && info.usage.intersects(vk::ImageUsageFlags::STORAGE | vk::ImageUsageFlags::COLOR_ATTACHMENT);
        let (mut planes, mut end) = (Vec::new(), 0);
        for (format, [across, down]) in plane_formats(info.format)? {
            let mut plane = Image::new(ImageShape {
                format,
                extent: [info.extent.width.div_ceil(across), info.extent.height.div_ceil(down), info.extent.depth],
                levels: info.mip_levels,
                layers: info.array_layers,
                samples: info.samples.as_raw(),
            })?;
            if format.twin().is_some_and(|twin| may_be_viewed_as(info, twin)) {
                plane.layout = plane.layout.with_twin().ok_or(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)?;
            }
            let offset = if info.flags.contains(vk::ImageCreateFlags::DISJOINT) { 0 } else { end };
            end += plane.layout.size();
            planes.push(Image { offset, external, blocks_are_writable, ..plane });
        }
        let first = planes.remove(0);
        Ok(Image { chroma_planes: planes, ..first })
    }

    /// The plane that a mask names, or else the first.
    pub fn plane(&self, mask: vk::ImageAspectFlags) -> &Image {
        plane_index(mask).and_then(|index| self.chroma_planes.get(index.checked_sub(1)?)).unwrap_or(self)
    }

    /// With the planes that follow it in its memory.
    fn size(&self) -> usize {
        let last = self.chroma_planes.last().filter(|plane| plane.offset > 0);
        last.map_or(self.layout.size(), |last| last.offset + last.layout.size())
    }

    fn report_requirements(&self, plane: vk::ImageAspectFlags, out: &mut vk::MemoryRequirements2) {
        let size = needed_bytes(self.plane(plane).size() as u64, self.external);
        // SAFETY: the application vouches for the chain.
        unsafe { report_requirements(size, IMAGE_ALIGNMENT as u64, out) }
    }

    pub fn bind(&mut self, pages: &Arc<Pages>, memory: BufferRange) -> Result {
        if memory.size < self.size() {
            return Err(complain(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY, "an image does not fit in its memory"));
        }
        (self.base, self.pages) = (Some(memory.base), Some(pages.clone()));
        for plane in self.chroma_planes.iter_mut().filter(|plane| plane.offset > 0) {
            plane.base = Some(memory.base.wrapping_add(plane.offset));
        }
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

enum Planes {
    One(Box<View>),
    Several(Box<PlanarView>),
}

/// What a descriptor points to.
pub struct ShaderView {
    planes: Planes,
    _pages: SmallVec<[Arc<Pages>; 1]>,
}

impl ShaderView {
    pub fn plain(view: View, pages: Option<Arc<Pages>>) -> Arc<ShaderView> {
        Arc::new(ShaderView { planes: Planes::One(Box::new(view)), _pages: pages.into_iter().collect() })
    }

    pub fn view(&self) -> &View {
        match &self.planes {
            Planes::One(view) => view,
            Planes::Several(planes) => planes.view(),
        }
    }
}

pub struct ImageView {
    pub for_shaders: Arc<ShaderView>,
    /// What render passes see, by aspect.
    surfaces: [Option<Surface>; 3],
}

impl ImageView {
    unsafe fn new(device: &Device, info: &vk::ImageViewCreateInfo) -> Result<ImageView> {
        use ViewKind::*;
        let (whole, range) = (info.image.get(), info.subresource_range);
        let image = whole.plane(range.aspect_mask).texels();
        let desc = ViewDesc {
            kind: listed(&[D1, D2, D3, Cube, D1Array, D2Array, CubeArray], info.view_type.as_raw()),
            format: plane_formats(info.format)?[0].0,
            aspect: first_aspect(range.aspect_mask),
            swizzle: swizzle(info.components),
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
        let all_planes = || [whole].into_iter().chain(&whole.chroma_planes);
        let planes = match planar_format(info.format).zip(find::<vk::SamplerYcbcrConversionInfo>(info)) {
            Some((format, chained)) => {
                let texels = Vec::from_iter(all_planes().map(Image::texels));
                Planes::Several(PlanarView::new(device.render.cpu(), format, &texels, &desc, chained.conversion.get()))
            }
            None => Planes::One(Box::new(View::new(device.render.cpu(), &image, &desc))),
        };
        let _pages = all_planes().filter_map(|plane| plane.pages.clone()).collect();
        Ok(ImageView { for_shaders: Arc::new(ShaderView { planes, _pages }), surfaces })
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
        match Image::from_info(&*info.p_create_info) {
            Ok(image) => {
                let disjoint = (*info.p_create_info).flags.contains(vk::ImageCreateFlags::DISJOINT);
                image.report_requirements(if disjoint { info.plane_aspect } else { Default::default() }, out);
            }
            Err(_) => report_requirements(u64::MAX, IMAGE_ALIGNMENT as u64, out),
        }
    }

    fn vkGetImageMemoryRequirements2(
        _device: &Device,
        info: &vk::ImageMemoryRequirementsInfo2,
        out: &mut vk::MemoryRequirements2,
    ) {
        let plane = find::<vk::ImagePlaneMemoryRequirementsInfo>(info).map(|plane| plane.plane_aspect);
        info.image.get().report_requirements(plane.unwrap_or_default(), out);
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
            let plane = find::<vk::BindImagePlaneMemoryInfo>(info).and_then(|plane| plane_index(plane.plane_aspect));
            let image = match plane {
                Some(index @ 1..) => &mut info.image.get_mut().chroma_planes[index - 1],
                _ => info.image.get_mut(),
            };
            let chained = find::<vk::BindImageMemorySwapchainInfoKHR>(info);
            match chained.and_then(|chained| Some(chained.swapchain.optional()?.memory(chained.image_index))) {
                Some(pages) => image.bind(pages, pages.range()),
                None => image.bind(&info.memory.get().pages, info.memory.get().room(info.memory_offset)),
            }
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
        let image = image.plane(part.aspect_mask);
        let (aspect, shape) = (first_aspect(part.aspect_mask), image.layout.shape());
        let level = image.layout.level(aspect, part.mip_level);
        out.subresource_layout = vk::SubresourceLayout {
            offset: (image.offset + level.offset + level.slice_pitch * part.array_layer as usize) as u64,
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
