//! Images of luma and chroma planes.

use cranepipe_harness::ash::Device;
use cranepipe_harness::*;

use crate::common::*;

const FORMAT: vk::Format = vk::Format::G8_B8R8_2PLANE_420_UNORM;
const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

fn planar_image(gpu: &Gpu, planes: [&[u8]; 2]) -> vk::Image {
    let extent = |side| vk::Extent3D { width: side, height: side, depth: 1 };
    let info = vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(FORMAT)
        .extent(extent(SIZE))
        .mip_levels(1)
        .array_layers(1)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::TRANSFER_DST);
    let image = gpu.keep(unsafe { gpu.device.create_image(&info, None) }, Device::destroy_image);
    let memory = gpu.memory(unsafe { gpu.device.get_image_memory_requirements(image) }, Default::default());
    unsafe { gpu.device.bind_image_memory(image, memory, 0) }.unwrap();
    let buffers = planes.map(|bytes| gpu.buffer(bytes));
    gpu.run(|c| {
        c.transition(image, ImageDesc::texture(RGBA8, [SIZE; 2]).range(), vk::ImageLayout::UNDEFINED, GENERAL);
        let parts = [(vk::ImageAspectFlags::PLANE_0, SIZE), (vk::ImageAspectFlags::PLANE_1, SIZE / 2)];
        for (buffer, (plane, side)) in buffers.iter().zip(parts) {
            let layers = vk::ImageSubresourceLayers::default().aspect_mask(plane).layer_count(1);
            let region = vk::BufferImageCopy::default().image_subresource(layers).image_extent(extent(side));
            unsafe { c.device.cmd_copy_buffer_to_image(c.raw, buffer.raw, image, GENERAL, &[region]) };
        }
        c.barrier();
    });
    image
}

/// A conversion needs its sampler to be part of the layout.
fn set_with_immutable_sampler(gpu: &Gpu, image_view: vk::ImageView, sampler: vk::Sampler) -> Set {
    let (device, ty, samplers) = (&gpu.device, vk::DescriptorType::COMBINED_IMAGE_SAMPLER, [sampler]);
    let binding = vk::DescriptorSetLayoutBinding::default().stage_flags(vk::ShaderStageFlags::FRAGMENT);
    let bindings = [binding.descriptor_type(ty).immutable_samplers(&samplers)];
    let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
    let layout =
        gpu.keep(unsafe { device.create_descriptor_set_layout(&info, None) }, Device::destroy_descriptor_set_layout);
    let set = gpu.empty_set(layout, &[vk::DescriptorPoolSize { ty, descriptor_count: 3 }]);
    let images = [vk::DescriptorImageInfo { sampler, image_view, image_layout: GENERAL }];
    let write = vk::WriteDescriptorSet::default().dst_set(set.raw).descriptor_type(ty).image_info(&images);
    unsafe { device.update_descriptor_sets(&[write], &[]) };
    set
}

#[test]
fn video_in_two_planes_is_sampled_as_rgb() {
    let gpu = gpu_1_3(&vk::PhysicalDeviceVulkan11Features::default().sampler_ycbcr_conversion(true), &[]);
    let luma = Vec::from_iter((0..=255).map(|texel| 40 + texel / 2));
    let chroma = Vec::from_iter((0..64).flat_map(|texel| [100 + 8 * (texel % 8), 140]));
    let image = planar_image(&gpu, [&luma, &chroma]);

    let info = vk::SamplerYcbcrConversionCreateInfo::default()
        .format(FORMAT)
        .ycbcr_model(vk::SamplerYcbcrModelConversion::YCBCR_709)
        .ycbcr_range(vk::SamplerYcbcrRange::ITU_NARROW)
        .x_chroma_offset(vk::ChromaLocation::COSITED_EVEN)
        .chroma_filter(vk::Filter::LINEAR);
    let conversion = unsafe { gpu.device.create_sampler_ycbcr_conversion(&info, None) };
    let conversion = gpu.keep(conversion, Device::destroy_sampler_ycbcr_conversion);
    let mut chained = vk::SamplerYcbcrConversionInfo::default().conversion(conversion);
    let (edge, linear) = (vk::SamplerAddressMode::CLAMP_TO_EDGE, vk::Filter::LINEAR);
    let info = vk::SamplerCreateInfo::default().address_mode_u(edge).address_mode_v(edge).address_mode_w(edge);
    let sampler = gpu.sampler(&info.min_filter(linear).mag_filter(linear).push_next(&mut chained));
    let canvas = Canvas::new(&gpu);
    let info = vk::ImageViewCreateInfo::default().image(image).view_type(vk::ImageViewType::TYPE_2D).format(FORMAT);
    let info = info.subresource_range(canvas.target.desc.range()).push_next(&mut chained);
    let view = gpu.keep(unsafe { gpu.device.create_image_view(&info, None) }, Device::destroy_image_view);

    let sets = [set_with_immutable_sampler(&gpu, view, sampler)];
    let fragment = fragment_shader("layout(binding = 0) uniform sampler2D video;", "result = texture(video, p / 16);");
    canvas.draw(&[(Graphics { fragment: &fragment, sets: &sets, ..canvas.state() }, &everywhere(0.0, BLANK))]);
    canvas.expect(|x, y| {
        let light = (f32::from(luma[y as usize * 16 + x as usize]) - 16.0) / 219.0;
        let [blue, red] = [100.0 + 4.0 * x.floor().min(14.0), 140.0].map(|value| (value - 128.0) / 224.0);
        // The matrix of BT.709.
        [light + 1.5748 * red, light - 0.1873 * blue - 0.4681 * red, light + 1.8556 * blue, 1.0]
    });
}
