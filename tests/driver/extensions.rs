//! Extensions for state, draws, memory and time.

use std::ffi::CStr;

use cranepipe_harness::ash::{Device, ext, khr};
use cranepipe_harness::*;

use crate::common::*;

#[test]
fn commands_set_blending_and_write_masks() {
    use vk::DynamicState as State;
    let mut writes = vk::PhysicalDeviceColorWriteEnableFeaturesEXT::default().color_write_enable(true);
    let features =
        vk::PhysicalDeviceExtendedDynamicState3FeaturesEXT { p_next: (&raw mut writes).cast(), ..Default::default() }
            .extended_dynamic_state3_color_blend_enable(true)
            .extended_dynamic_state3_color_write_mask(true);
    let gpu = gpu_1_3(&features, &[ext::extended_dynamic_state3::NAME, ext::color_write_enable::NAME]);
    let state = ext::extended_dynamic_state3::Device::new(&gpu.instance, &gpu.device);
    let writes = ext::color_write_enable::Device::new(&gpu.instance, &gpu.device);
    let canvas = Canvas::new(&gpu);
    let dynamic = &[State::COLOR_BLEND_ENABLE_EXT, State::COLOR_WRITE_MASK_EXT, State::COLOR_WRITE_ENABLE_EXT];
    canvas.record(Graphics { dynamic, ..canvas.state() }, &everywhere(0.0, [1.0, 1.0, 1.0, 0.25]), |c| unsafe {
        use vk::ColorComponentFlags as Mask;
        for (blend, mask, write) in [(0, Mask::R, 1), (1, Mask::G, 1), (0, Mask::B, 0)] {
            state.cmd_set_color_blend_enable(c.raw, 0, &[blend]);
            state.cmd_set_color_write_mask(c.raw, 0, &[mask]);
            (writes.fp().cmd_set_color_write_enable_ext)(c.raw, 1, &write);
            c.draw(6, 1);
        }
    });
    canvas.expect(|_, _| [1.0, 0.25, 0.0, 0.0]);
}

#[test]
fn each_of_many_draws_sees_its_index() {
    let mut index = vk::PhysicalDeviceShaderDrawParametersFeatures::default().shader_draw_parameters(true);
    let features = vk::PhysicalDeviceMultiDrawFeaturesEXT { p_next: (&raw mut index).cast(), ..Default::default() };
    let gpu = gpu_1_3(&features.multi_draw(true), &[ext::multi_draw::NAME]);
    let mut canvas = Canvas::new(&gpu);
    canvas.vertex = glsl(
        "vert",
        "#version 460
        layout(location = 0) in vec4 position; layout(location = 0) out vec4 color;
        void main() { gl_Position = position; color = vec4(gl_DrawID + 1); }",
    );
    let halves = [0.0, 8.0].map(|left| rectangle([left, 0.0, left + 8.0, 16.0], 0.0, BLANK));
    let draws = [6, 0].map(|first_vertex| vk::MultiDrawInfoEXT { first_vertex, vertex_count: 6 });
    let draw = ext::multi_draw::Device::new(&gpu.instance, &gpu.device).fp().cmd_draw_multi_ext;
    canvas.record(canvas.state(), halves.as_flattened(), |c| unsafe { draw(c.raw, 2, draws.as_ptr(), 1, 0, 8) });
    canvas.expect(|x, _| [if x < 8.0 { 2.0 } else { 1.0 }; 4]);
}

#[test]
fn the_host_copies_texels_without_a_queue() {
    let features = vk::PhysicalDeviceHostImageCopyFeaturesEXT::default().host_image_copy(true);
    let gpu = unvalidated(vk::API_VERSION_1_3, &features, ext::host_image_copy::NAME);
    let host = ext::host_image_copy::Device::new(&gpu.instance, &gpu.device);
    let desc = ImageDesc { usage: vk::ImageUsageFlags::HOST_TRANSFER_EXT, ..ImageDesc::texture(RGBA8, [3, 2]) };
    let (image, rows) = (gpu.texture(desc, &[0u32; 6]), [1u32, 2, 9, 9, 3, 4]);
    let regions = [vk::MemoryToImageCopyEXT::default()
        .host_pointer(rows.as_ptr().cast())
        .memory_row_length(4)
        .image_subresource(desc.subresource(0))
        .image_offset(vk::Offset3D { x: 1, y: 0, z: 0 })
        .image_extent(vk::Extent3D { width: 2, height: 2, depth: 1 })];
    let info = vk::CopyMemoryToImageInfoEXT::default().dst_image(image.raw).dst_image_layout(vk::ImageLayout::GENERAL);
    unsafe { host.copy_memory_to_image(&info.regions(&regions)) }.unwrap();
    assert_eq!(gpu.download::<u32>(&image, 0), [0, 1, 2, 0, 3, 4]);
}

#[test]
fn imported_memory_is_written_in_place_and_must_be_as_large_as_asked() {
    #[repr(align(4096))]
    struct Page([u32; 1024]);
    const HOST: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT;
    let mut page = Box::new(Page([0; 1024]));
    let features = vk::PhysicalDeviceVulkan13Features::default();
    let gpu = unvalidated(vk::API_VERSION_1_3, &features, ext::external_memory_host::NAME);
    let mut import =
        vk::ImportMemoryHostPointerInfoEXT::default().handle_type(HOST).host_pointer((&raw mut page.0).cast());
    let info = vk::MemoryAllocateInfo::default().allocation_size(4096).push_next(&mut import);
    let memory = gpu.keep(unsafe { gpu.device.allocate_memory(&info, None) }, Device::free_memory);
    let bound = [8, 4096].map(|size| {
        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(HOST);
        let info = vk::BufferCreateInfo::default().size(size).usage(vk::BufferUsageFlags::TRANSFER_DST);
        let buffer = unsafe { gpu.device.create_buffer(&info.push_next(&mut external), None) };
        let buffer = gpu.keep(buffer, Device::destroy_buffer);
        let fits = unsafe { gpu.device.get_buffer_memory_requirements(buffer) }.size <= 4096;
        assert_eq!(unsafe { gpu.device.bind_buffer_memory(buffer, memory, 0) }.is_ok(), fits);
        buffer
    });
    gpu.run(|c| unsafe { c.device.cmd_fill_buffer(c.raw, bound[0], 0, 8, 7) });
    assert_eq!(page.0[..3], [7, 7, 0]);
}

#[test]
fn entry_points_of_later_versions_and_other_extensions_are_withheld() {
    let features = vk::PhysicalDeviceMaintenance5FeaturesKHR::default().maintenance5(true);
    let gpu = unvalidated(vk::API_VERSION_1_2, &features, khr::maintenance5::NAME);
    let offered =
        |name: &CStr| unsafe { gpu.instance.get_device_proc_addr(gpu.device.handle(), name.as_ptr()) }.is_some();
    assert_eq!([c"vkWaitSemaphores", c"vkCmdBindIndexBuffer2KHR"].map(offered), [true; 2]);
    assert_eq!([c"vkQueueSubmit2", c"vkCmdDrawMultiEXT", c"vkGetImageSubresourceLayout2"].map(offered), [false; 3]);
}

#[test]
fn floats_are_added_atomically() {
    let features = vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT::default().shader_buffer_float32_atomic_add(true);
    let gpu = gpu_1_3(&features, &[ext::shader_atomic_float::NAME]);
    let source = "#extension GL_EXT_shader_atomic_float : require
        layout(binding = 0) buffer B { float sum; }; layout(local_size_x = 100) in;
        void main() { atomicAdd(sum, 0.5 * gl_LocalInvocationIndex); }";
    let buffer = gpu.buffer(&[0.25f32]);
    run_workgroup(&gpu, source, &[gpu.set(&[Descriptor::Storage(buffer)])]);
    assert_eq!(gpu.read::<f32>(buffer), [2475.25]);
}

#[test]
fn a_shader_reaches_the_end_of_a_range_of_two_gibibytes() {
    const SIZE: u64 = 1 << 31;
    let gpu = gpu_1_3(&vk::PhysicalDeviceVulkan13Features::default(), &[]);
    let info = vk::BufferCreateInfo::default().size(SIZE).usage(vk::BufferUsageFlags::STORAGE_BUFFER);
    let mut large = gpu.buffer(&[0u32]);
    large.raw = gpu.keep(unsafe { gpu.device.create_buffer(&info, None) }, Device::destroy_buffer);
    let memory = gpu.memory(unsafe { gpu.device.get_buffer_memory_requirements(large.raw) }, Default::default());
    unsafe { gpu.device.bind_buffer_memory(large.raw, memory, 0) }.unwrap();
    let source = "layout(binding = 0) buffer B { uint v[]; }; layout(local_size_x = 2) in;
        void main() { v[v.length() - 1 - gl_LocalInvocationIndex] = v.length() + gl_LocalInvocationIndex; }";
    run_workgroup(&gpu, source, &[gpu.set(&[Descriptor::Storage(large)])]);
    let end = unsafe { gpu.device.map_memory(memory, SIZE - 8, 8, Default::default()) }.unwrap();
    assert_eq!(unsafe { end.cast::<[u32; 2]>().read() }, [(1 << 29) + 1, 1 << 29]);
}

#[test]
fn the_clocks_of_the_device_and_the_host_keep_pace() {
    let gpu = gpu_1_3(&vk::PhysicalDeviceVulkan13Features::default(), &[ext::calibrated_timestamps::NAME]);
    let clocks = ext::calibrated_timestamps::Device::new(&gpu.instance, &gpu.device);
    let infos = [vk::TimeDomainEXT::DEVICE, vk::TimeDomainEXT::CLOCK_MONOTONIC]
        .map(|domain| vk::CalibratedTimestampInfoEXT::default().time_domain(domain));
    let (before, first_deviation) = unsafe { clocks.get_calibrated_timestamps(&infos) }.unwrap();
    std::thread::sleep(std::time::Duration::from_millis(5));
    let (after, deviation) = unsafe { clocks.get_calibrated_timestamps(&infos) }.unwrap();
    let [device, host] = [0, 1].map(|clock| after[clock] - before[clock]);
    assert!(device >= 5_000_000 && device.abs_diff(host) <= first_deviation + deviation, "{device} and {host}");
}

#[test]
fn a_draw_reads_the_cleared_attachment_and_writes_it_from_another_location() {
    let mut rendering = vk::PhysicalDeviceDynamicRenderingFeatures::default().dynamic_rendering(true);
    let features = vk::PhysicalDeviceDynamicRenderingLocalReadFeaturesKHR {
        p_next: (&raw mut rendering).cast(),
        ..Default::default()
    };
    let (features, name) = (features.dynamic_rendering_local_read(true), khr::dynamic_rendering_local_read::NAME);
    let gpu = unvalidated(vk::API_VERSION_1_3, &features, name);
    let canvas = Canvas::new(&gpu);
    let usage = canvas.target.desc.usage | vk::ImageUsageFlags::INPUT_ATTACHMENT;
    let target = gpu.texture(ImageDesc { usage, ..canvas.target.desc }, &[GREEN; 256]);
    let fragment = fragment_shader(
        "layout(binding = 0, input_attachment_index = 0) uniform subpassInput old; layout(location = 3) out vec4 moved;",
        "result = vec4(9); moved = subpassLoad(old) + color;",
    );
    let (sets, locations) = ([gpu.set(&[Descriptor::InputAttachment(&target)])], [3]);
    let map = vk::RenderingAttachmentLocationInfoKHR::default().color_attachment_locations(&locations);
    let pipeline =
        gpu.graphics_by(&canvas.pass, &Graphics { fragment: &fragment, sets: &sets, ..canvas.state() }, |info| {
            let (mut formats, mut map) =
                (vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&[FLOAT4]), map);
            gpu.create_graphics(
                Default::default(),
                info.render_pass(Default::default()).push_next(&mut formats).push_next(&mut map),
            )
        });
    let color = vk::RenderingAttachmentInfo::default().image_view(target.view).image_layout(vk::ImageLayout::GENERAL);
    let clear = vk::ClearValue { color: vk::ClearColorValue { float32: BLUE } };
    let color = [color.load_op(vk::AttachmentLoadOp::CLEAR).clear_value(clear)];
    let info = vk::RenderingInfo::default().render_area(canvas.pass.area).layer_count(1).color_attachments(&color);
    let vertices = gpu.buffer(&everywhere(0.0, RED));
    gpu.run(|c| unsafe {
        c.device.cmd_begin_rendering(c.raw, &info);
        khr::dynamic_rendering_local_read::Device::new(&gpu.instance, c.device)
            .cmd_set_rendering_attachment_locations(c.raw, &map);
        c.bind(&pipeline, &sets);
        c.bind_vertices(0, vertices);
        c.device.cmd_set_viewport(c.raw, 0, &[vk::Viewport::default().width(16.0).height(16.0)]);
        c.device.cmd_set_scissor(c.raw, 0, &[canvas.pass.area]);
        let (output, shader) =
            (vk::PipelineStageFlags::COLOR_ATTACHMENT_OUTPUT, vk::PipelineStageFlags::FRAGMENT_SHADER);
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::COLOR_ATTACHMENT_WRITE)
            .dst_access_mask(vk::AccessFlags::INPUT_ATTACHMENT_READ);
        c.device.cmd_pipeline_barrier(c.raw, output, shader, vk::DependencyFlags::BY_REGION, &[barrier], &[], &[]);
        c.draw(6, 1);
        c.device.cmd_end_rendering(c.raw);
        c.barrier();
    });
    expect_image(&gpu, &target, |_, _| [1.0, 0.0, 1.0, 2.0]);
}
