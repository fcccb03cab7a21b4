//! Vulkan 1.1 to 1.3, and the extensions that shape pipelines.

use cranepipe_harness::ash::{Device, ext, khr};
use cranepipe_harness::*;

use crate::common::*;

#[test]
fn dynamic_rendering_draws_each_view_across_a_suspended_pass() {
    let mut views = vk::PhysicalDeviceMultiviewFeatures::default().multiview(true);
    let features = vk::PhysicalDeviceVulkan13Features { p_next: (&raw mut views).cast(), ..Default::default() };
    let gpu = gpu_1_3(&features.dynamic_rendering(true), &[]);
    let mut canvas = Canvas::new(&gpu);
    canvas.fragment = fragment_shader("#extension GL_EXT_multiview : require", "result = color * (gl_ViewIndex + 1);");
    let target = gpu
        .texture(ImageDesc { kind: vk::ImageViewType::TYPE_2D_ARRAY, layers: 3, ..canvas.target.desc }, &[BLUE; 768]);
    let state = Graphics { dynamic: &[vk::DynamicState::CULL_MODE], ..canvas.state() };
    let pipeline = gpu.graphics_by(&canvas.pass, &state, |info| {
        let mut formats =
            vk::PipelineRenderingCreateInfo::default().view_mask(0b101).color_attachment_formats(&[FLOAT4]);
        gpu.create_graphics(state.cache, info.render_pass(vk::RenderPass::null()).push_next(&mut formats))
    });
    let vertices = gpu.buffer(&[everywhere(0.0, RED), everywhere(0.0, GREEN)]);
    let color = vk::RenderingAttachmentInfo::default().image_view(target.view).image_layout(vk::ImageLayout::GENERAL);
    let color = [color.load_op(vk::AttachmentLoadOp::CLEAR)];
    let info = vk::RenderingInfo::default().render_area(canvas.pass.area).view_mask(0b101).color_attachments(&color);
    gpu.run(|c| unsafe {
        c.bind(&pipeline, &[]);
        c.bind_vertices(0, vertices);
        c.device.cmd_set_viewport(c.raw, 0, &[vk::Viewport::default().width(16.0).height(16.0)]);
        c.device.cmd_set_scissor(c.raw, 0, &[canvas.pass.area]);
        for (flags, cull, first) in [
            (vk::RenderingFlags::SUSPENDING, vk::CullModeFlags::NONE, 0),
            (vk::RenderingFlags::RESUMING, vk::CullModeFlags::BACK, 6),
        ] {
            c.device.cmd_begin_rendering(c.raw, &info.flags(flags));
            c.device.cmd_set_cull_mode(c.raw, cull);
            c.device.cmd_draw(c.raw, 6, 1, first, 0);
            c.device.cmd_end_rendering(c.raw);
        }
        c.barrier();
    });
    expect_image(&gpu, &target, |_, y| [RED, BLUE, [3.0, 0.0, 0.0, 3.0]][y as usize / 16]);
}

#[test]
fn a_pipeline_takes_each_part_of_its_state_from_its_library() {
    use vk::GraphicsPipelineLibraryFlagsEXT as Part;
    let features = vk::PhysicalDeviceGraphicsPipelineLibraryFeaturesEXT::default().graphics_pipeline_library(true);
    let gpu = gpu_1_3(&features, &[khr::pipeline_library::NAME, ext::graphics_pipeline_library::NAME]);
    let canvas = Canvas::new(&gpu);
    let plain = canvas.state();
    let strip = Graphics { topology: vk::PrimitiveTopology::TRIANGLE_STRIP, ..plain };
    let masked = Graphics { blend: plain.blend.color_write_mask(vk::ColorComponentFlags::G), ..plain };
    let parts = [
        (strip, Part::VERTEX_INPUT_INTERFACE | Part::PRE_RASTERIZATION_SHADERS, 0),
        (masked, Part::FRAGMENT_SHADER | Part::FRAGMENT_OUTPUT_INTERFACE, 1),
    ];
    let libraries = parts.map(|(state, parts, stage)| {
        gpu.graphics_by(&canvas.pass, &state, |info| {
            let mut parts = vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(parts);
            let info =
                vk::GraphicsPipelineCreateInfo { stage_count: 1, p_stages: info.p_stages.wrapping_add(stage), ..info };
            gpu.create_graphics(state.cache, info.flags(vk::PipelineCreateFlags::LIBRARY_KHR).push_next(&mut parts))
        })
    });
    let handles = libraries.map(|library| library.raw);
    let mut linked = vk::PipelineLibraryCreateInfoKHR::default().libraries(&handles);
    let raw = gpu.create_graphics(
        plain.cache,
        vk::GraphicsPipelineCreateInfo::default().layout(libraries[0].layout).push_next(&mut linked),
    );
    let [a, b, c, _, _, d] = everywhere(0.0, [1.0; 4]);
    canvas.record(plain, &[a, b, c, d], |c| {
        c.bind(&Pipeline { raw, ..libraries[0] }, &[]);
        c.draw(4, 1);
    });
    canvas.expect(|_, _| [0.0, 1.0, 0.0, 0.0]);
}

#[test]
fn pushed_descriptors_and_inline_blocks_reach_the_shader() {
    use vk::DescriptorType as Type;
    let gpu = gpu_1_3(
        &vk::PhysicalDeviceVulkan13Features::default().inline_uniform_block(true),
        &[khr::push_descriptor::NAME],
    );
    let (device, pusher) = (&gpu.device, khr::push_descriptor::Device::new(&gpu.instance, &gpu.device));
    let layout = |flags, ty, count| {
        let binding = vk::DescriptorSetLayoutBinding::default().stage_flags(vk::ShaderStageFlags::COMPUTE);
        let bindings = [binding.descriptor_type(ty).descriptor_count(count)];
        let info = vk::DescriptorSetLayoutCreateInfo::default().flags(flags).bindings(&bindings);
        gpu.keep(unsafe { device.create_descriptor_set_layout(&info, None) }, Device::destroy_descriptor_set_layout)
    };
    let layouts = [
        layout(Default::default(), Type::INLINE_UNIFORM_BLOCK, 8),
        layout(vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR, Type::STORAGE_BUFFER, 1),
    ];
    let mut blocks = vk::DescriptorPoolInlineUniformBlockCreateInfo::default().max_inline_uniform_block_bindings(1);
    let sizes = [vk::DescriptorPoolSize { ty: Type::INLINE_UNIFORM_BLOCK, descriptor_count: 8 }];
    let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes).push_next(&mut blocks);
    let pool = gpu.keep(unsafe { device.create_descriptor_pool(&info, None) }, Device::destroy_descriptor_pool);
    let raw = unsafe {
        device.allocate_descriptor_sets(
            &vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts[..1]),
        )
    }
    .unwrap()[0];
    let mut data = vk::WriteDescriptorSetInlineUniformBlock::default().data(&[40, 0, 0, 0]);
    let write =
        vk::WriteDescriptorSet::default().dst_set(raw).descriptor_type(Type::INLINE_UNIFORM_BLOCK).dst_array_element(4);
    unsafe { device.update_descriptor_sets(&[write.descriptor_count(4).push_next(&mut data)], &[]) };

    let source = "layout(binding = 0) uniform U { int unused, step; }; layout(set = 1, binding = 0) buffer B { int v; }; void main() { v += step; }";
    let sets = layouts.map(|layout| Set { raw, layout });
    let (pipeline, buffers) = (gpu.compute(&glsl("comp", source), &sets), [1, 2].map(|value| gpu.buffer(&[value])));
    gpu.run(|c| {
        c.bind(&pipeline, &sets[..1]);
        for buffer in buffers {
            let info = [vk::DescriptorBufferInfo { buffer: buffer.raw, offset: 0, range: 4 }];
            let write = vk::WriteDescriptorSet::default().descriptor_type(Type::STORAGE_BUFFER).buffer_info(&info);
            unsafe { pusher.cmd_push_descriptor_set(c.raw, pipeline.bind_point, pipeline.layout, 1, &[write]) };
            c.dispatch([1; 3]);
        }
    });
    assert_eq!(buffers.map(|buffer| gpu.read::<i32>(buffer)[0]), [41, 42]);
}

#[test]
fn addresses_lead_each_invocation_to_its_own_buffer() {
    let gpu = gpu_1_3(&vk::PhysicalDeviceVulkan12Features::default().buffer_device_address(true), &[]);
    let buffers = [10, 20].map(|value| {
        gpu.buffer_with(
            &[value; 3],
            vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS,
            vk::MemoryAllocateFlags::DEVICE_ADDRESS,
        )
    });
    let addresses = buffers.map(|buffer| unsafe { gpu.device.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(buffer.raw)) } + 4);
    let source = "#extension GL_EXT_buffer_reference : require
        layout(buffer_reference, buffer_reference_align = 4) buffer Words { int v[]; };
        layout(binding = 0) buffer B { Words words[2]; }; layout(local_size_x = 4) in;
        void main() { int i = int(gl_LocalInvocationIndex); words[i % 2].v[i / 2] += i + 1; }";
    run_workgroup(&gpu, source, &[gpu.set(&[Descriptor::Storage(gpu.buffer(&addresses))])]);
    assert_eq!(buffers.map(|buffer| gpu.read::<i32>(buffer)), [[10, 11, 13], [20, 22, 24]]);
}

#[test]
fn subgroups_have_sixteen_invocations_and_wide_and_narrow_types_compute() {
    let gpu = gpu_1_3(&vk::PhysicalDeviceVulkan12Features::default().shader_float16(true).shader_int8(true), &[]);
    let source = "#extension GL_KHR_shader_subgroup_arithmetic : require
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(binding = 0) buffer B { ivec4 v[]; }; layout(local_size_x = 32) in;
        void main() {
            int i = int(gl_LocalInvocationIndex);
            v[i] = ivec4(subgroupInclusiveAdd(1), int8_t(i) * int8_t(9), (int64_t(i) << 40) / (3l << 35), (1e12lf + i) - 1e12lf);
        }";
    let buffer = gpu.buffer(&[[0; 4]; 32]);
    run_workgroup(&gpu, source, &[gpu.set(&[Descriptor::Storage(buffer)])]);
    assert_eq!(
        gpu.read::<[i32; 4]>(buffer),
        Vec::from_iter((0..32).map(|i| [i % 16 + 1, ((i * 9) as i8).into(), i * 32 / 3, i]))
    );
}

#[test]
fn a_pipeline_cache_carries_machine_code_to_another_device_unless_it_is_damaged() {
    let features = vk::PhysicalDeviceVulkan13Features::default().pipeline_creation_cache_control(true);
    let draw = |data: &[u8], flags, scale: f32| {
        let gpu = gpu_1_3(&features, &[]);
        let mut canvas = Canvas::new(&gpu);
        canvas.fragment = fragment_shader("layout(constant_id = 0) const float SCALE = 1;", "result = color * SCALE;");
        let cache = unsafe {
            gpu.device.create_pipeline_cache(&vk::PipelineCacheCreateInfo::default().initial_data(data), None)
        };
        let cache = gpu.keep(cache, Device::destroy_pipeline_cache);
        let pipeline =
            gpu.graphics_by(&canvas.pass, &Graphics { specialization: &[scale.to_bits()], ..canvas.state() }, |info| {
                let created = unsafe { gpu.device.create_graphics_pipelines(cache, &[info.flags(flags)], None) };
                gpu.keep(Ok(created.unwrap_or_else(|(null, _)| null)[0]), Device::destroy_pipeline)
            });
        (pipeline.raw != vk::Pipeline::null()).then(|| {
            canvas.record(canvas.state(), &everywhere(0.0, RED), |c| {
                c.bind(&pipeline, &[]);
                c.draw(6, 1);
            });
            canvas.expect(|_, _| [scale, 0.0, 0.0, scale]);
            unsafe { gpu.device.get_pipeline_cache_data(cache) }.unwrap()
        })
    };
    let cached_only = vk::PipelineCreateFlags::FAIL_ON_PIPELINE_COMPILE_REQUIRED;
    let mut data = draw(&[], vk::PipelineCreateFlags::empty(), 2.0).unwrap();
    assert_eq!(draw(&data, cached_only, 2.0).as_ref(), Some(&data));
    assert_eq!(draw(&data, cached_only, 3.0), None);
    *data.last_mut().unwrap() ^= 1;
    assert_eq!(draw(&data, cached_only, 2.0), None);
}
