//! Buffers, images and samplers.

use ash::{Device, vk};
use bytemuck::Pod;
use cranepipe_texel::{Format, Surface};

use crate::Gpu;

/// A mapped buffer with every usage.
#[derive(Clone, Copy)]
pub struct Buffer {
    pub raw: vk::Buffer,
    pub size: usize,
    pub mapped: *mut u8,
}

#[derive(Clone, Copy)]
pub struct ImageDesc {
    pub format: vk::Format,
    pub kind: vk::ImageViewType,
    pub extent: [u32; 3],
    pub levels: u32,
    pub layers: u32,
    pub samples: u32,
    /// Transfers are always allowed.
    pub usage: vk::ImageUsageFlags,
    /// With another format here, the image is mutable, and its view has that one.
    pub view_format: Option<vk::Format>,
}

impl ImageDesc {
    /// A sampled 2D image.
    pub fn texture(format: vk::Format, [width, height]: [u32; 2]) -> ImageDesc {
        let (kind, usage) = (vk::ImageViewType::TYPE_2D, vk::ImageUsageFlags::SAMPLED);
        ImageDesc {
            format,
            kind,
            extent: [width, height, 1],
            levels: 1,
            layers: 1,
            samples: 1,
            usage,
            view_format: None,
        }
    }

    /// A 2D image that can be rendered to and sampled.
    pub fn attachment(format: vk::Format, size: [u32; 2]) -> ImageDesc {
        let mut desc = ImageDesc::texture(format, size);
        desc.usage |= match desc.aspects() {
            vk::ImageAspectFlags::COLOR => vk::ImageUsageFlags::COLOR_ATTACHMENT,
            _ => vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT,
        };
        desc
    }

    pub fn image_info(&self) -> vk::ImageCreateInfo<'static> {
        use vk::{ImageCreateFlags as Flags, ImageType, ImageViewType as Kind};
        let (image_type, flags) = match self.kind {
            Kind::TYPE_1D | Kind::TYPE_1D_ARRAY => (ImageType::TYPE_1D, Flags::empty()),
            Kind::TYPE_3D => (ImageType::TYPE_3D, Flags::empty()),
            Kind::CUBE | Kind::CUBE_ARRAY => (ImageType::TYPE_2D, Flags::CUBE_COMPATIBLE),
            _ => (ImageType::TYPE_2D, Flags::empty()),
        };
        let [width, height, depth] = self.extent;
        vk::ImageCreateInfo::default()
            .flags(self.view_format.map_or(flags, |_| flags | Flags::MUTABLE_FORMAT))
            .image_type(image_type)
            .format(self.format)
            .extent(vk::Extent3D { width, height, depth })
            .mip_levels(self.levels)
            .array_layers(self.layers)
            .samples(vk::SampleCountFlags::from_raw(self.samples))
            .usage(self.usage | vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST)
    }

    pub fn view_info(&self, image: vk::Image) -> vk::ImageViewCreateInfo<'static> {
        vk::ImageViewCreateInfo::default()
            .image(image)
            .view_type(self.kind)
            .format(self.view_format.unwrap_or(self.format))
            .subresource_range(self.range())
    }

    /// With all mipmap levels.
    #[must_use]
    pub fn mipmapped(self) -> ImageDesc {
        ImageDesc { levels: self.extent.into_iter().fold(1, u32::max).ilog2() + 1, ..self }
    }

    pub fn aspects(&self) -> vk::ImageAspectFlags {
        vk::ImageAspectFlags::from_raw(self.texel_format().info().aspects.bits().into())
    }

    pub fn level_extent(&self, level: u32) -> [u32; 3] {
        self.extent.map(|size| (size >> level).max(1))
    }

    /// The size of one level's first aspect in a buffer.
    pub fn level_bytes(&self, level: u32) -> usize {
        let [width, height, depth] = self.level_extent(level);
        Surface::in_buffer(std::ptr::null_mut(), self.texel_format(), [width, height, depth * self.layers], 0, 0).span()
    }

    /// All layers of one level's first aspect.
    pub fn subresource(&self, level: u32) -> vk::ImageSubresourceLayers {
        let first = vk::ImageAspectFlags::from_raw(1 << self.aspects().as_raw().trailing_zeros());
        vk::ImageSubresourceLayers::default().aspect_mask(first).mip_level(level).layer_count(self.layers)
    }

    pub fn range(&self) -> vk::ImageSubresourceRange {
        vk::ImageSubresourceRange::default()
            .aspect_mask(self.aspects())
            .level_count(self.levels)
            .layer_count(self.layers)
    }

    fn texel_format(&self) -> Format {
        Format::from_raw(self.format.as_raw() as u32).expect("a format of the table")
    }
}

/// An image in the general layout, and a view of all of it.
#[derive(Clone, Copy)]
pub struct Image {
    pub raw: vk::Image,
    pub view: vk::ImageView,
    pub desc: ImageDesc,
}

impl Image {
    /// Between a whole level and the start of a buffer.
    pub fn region(&self, level: u32) -> vk::BufferImageCopy {
        let [width, height, depth] = self.desc.level_extent(level);
        vk::BufferImageCopy::default().image_subresource(self.desc.subresource(level)).image_extent(vk::Extent3D {
            width,
            height,
            depth,
        })
    }
}

impl Gpu {
    /// Host-visible, coherent memory.
    pub fn memory(&self, needs: vk::MemoryRequirements, flags: vk::MemoryAllocateFlags) -> vk::DeviceMemory {
        let types = unsafe { self.instance.get_physical_device_memory_properties(self.physical) }.memory_types;
        let wanted = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        let fits = |&index: &u32| {
            needs.memory_type_bits >> index & 1 == 1 && types[index as usize].property_flags.contains(wanted)
        };
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index((0..32).find(fits).unwrap());
        let mut extra = vk::MemoryAllocateFlagsInfo::default().flags(flags);
        let info = if flags.is_empty() { info } else { info.push_next(&mut extra) };
        self.keep(unsafe { self.device.allocate_memory(&info, None) }, Device::free_memory)
    }

    pub fn buffer<T: Pod>(&self, data: &[T]) -> Buffer {
        self.buffer_with(data, vk::BufferUsageFlags::empty(), vk::MemoryAllocateFlags::empty())
    }

    /// With further usages, in memory that has these flags.
    pub fn buffer_with<T: Pod>(
        &self,
        data: &[T],
        usage: vk::BufferUsageFlags,
        flags: vk::MemoryAllocateFlags,
    ) -> Buffer {
        const EVERY_CORE_USAGE: vk::BufferUsageFlags = vk::BufferUsageFlags::from_raw(0x1ff);
        let size = size_of_val(data);
        let info = vk::BufferCreateInfo::default().size(size as u64).usage(EVERY_CORE_USAGE | usage);
        let raw = self.keep(unsafe { self.device.create_buffer(&info, None) }, Device::destroy_buffer);
        let memory = self.memory(unsafe { self.device.get_buffer_memory_requirements(raw) }, flags);
        unsafe { self.device.bind_buffer_memory(raw, memory, 0) }.unwrap();
        let mapped = unsafe { self.device.map_memory(memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty()) };
        let buffer = Buffer { raw, size, mapped: mapped.unwrap().cast() };
        self.write(buffer, data);
        buffer
    }

    pub fn write<T: Pod>(&self, buffer: Buffer, data: &[T]) {
        let contents = unsafe { std::slice::from_raw_parts_mut(buffer.mapped, buffer.size) };
        contents[..size_of_val(data)].copy_from_slice(bytemuck::cast_slice(data));
    }

    pub fn read<T: Pod>(&self, buffer: Buffer) -> Vec<T> {
        let bytes = unsafe { std::slice::from_raw_parts(buffer.mapped, buffer.size) };
        crate::tools::keep_result(bytes);
        bytemuck::pod_collect_to_vec(bytes)
    }

    pub fn image(&self, desc: ImageDesc) -> Image {
        let raw = self.keep(unsafe { self.device.create_image(&desc.image_info(), None) }, Device::destroy_image);
        let memory =
            self.memory(unsafe { self.device.get_image_memory_requirements(raw) }, vk::MemoryAllocateFlags::empty());
        unsafe { self.device.bind_image_memory(raw, memory, 0) }.unwrap();
        self.run(|commands| {
            commands.transition(raw, desc.range(), vk::ImageLayout::UNDEFINED, vk::ImageLayout::GENERAL)
        });
        let view =
            self.keep(unsafe { self.device.create_image_view(&desc.view_info(raw), None) }, Device::destroy_image_view);
        Image { raw, view, desc }
    }

    /// An image with these texels in its first level, and blits of them in the others.
    pub fn texture<T: Pod>(&self, desc: ImageDesc, texels: &[T]) -> Image {
        let image = self.image(desc);
        self.upload(&image, 0, texels);
        self.run(|commands| commands.fill_mipmaps(&image));
        image
    }

    pub fn upload<T: Pod>(&self, image: &Image, level: u32, texels: &[T]) {
        assert_eq!(size_of_val(texels), image.desc.level_bytes(level));
        let staging = self.buffer(texels);
        self.run(|commands| commands.copy_to_image(staging, image, level));
    }

    pub fn download<T: Pod>(&self, image: &Image, level: u32) -> Vec<T> {
        let staging = self.buffer(&vec![0u8; image.desc.level_bytes(level)]);
        self.run(|commands| commands.copy_to_buffer(image, level, staging));
        self.read(staging)
    }

    pub fn sampler(&self, info: &vk::SamplerCreateInfo) -> vk::Sampler {
        self.keep(unsafe { self.device.create_sampler(info, None) }, Device::destroy_sampler)
    }
}
