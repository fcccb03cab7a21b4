//! Reads a graphics pipeline's fixed-function state. Commands that set the same state share its conversions.

use ash::vk::{self, DynamicState as D, FALSE, GraphicsPipelineLibraryFlagsEXT as Part};
use cranepipe_render::state::*;

use crate::ffi::{Object, array, find, listed};
use crate::physical::formats::format;
use crate::sampler::compare_op;

const DYNAMIC: &[(D, Dynamic)] = &[
    (D::VIEWPORT, Dynamic::VIEWPORTS),
    (D::VIEWPORT_WITH_COUNT, Dynamic::VIEWPORTS),
    (D::SCISSOR, Dynamic::SCISSORS),
    (D::SCISSOR_WITH_COUNT, Dynamic::SCISSORS),
    (D::LINE_WIDTH, Dynamic::LINE_WIDTH),
    (D::LINE_STIPPLE_EXT, Dynamic::LINE_STIPPLE),
    (D::DEPTH_BIAS, Dynamic::DEPTH_BIAS),
    (D::DEPTH_BIAS_ENABLE, Dynamic::DEPTH_BIAS_ENABLE),
    (D::BLEND_CONSTANTS, Dynamic::BLEND_CONSTANTS),
    (D::DEPTH_BOUNDS, Dynamic::DEPTH_BOUNDS),
    (D::DEPTH_BOUNDS_TEST_ENABLE, Dynamic::DEPTH_BOUNDS_TEST),
    (D::DEPTH_TEST_ENABLE, Dynamic::DEPTH_TEST),
    (D::DEPTH_WRITE_ENABLE, Dynamic::DEPTH_WRITE),
    (D::DEPTH_COMPARE_OP, Dynamic::DEPTH_COMPARE),
    (D::STENCIL_TEST_ENABLE, Dynamic::STENCIL_TEST),
    (D::STENCIL_OP, Dynamic::STENCIL_OPS),
    (D::STENCIL_COMPARE_MASK, Dynamic::STENCIL_COMPARE_MASK),
    (D::STENCIL_WRITE_MASK, Dynamic::STENCIL_WRITE_MASK),
    (D::STENCIL_REFERENCE, Dynamic::STENCIL_REFERENCE),
    (D::CULL_MODE, Dynamic::CULL_MODE),
    (D::FRONT_FACE, Dynamic::FRONT_FACE),
    (D::PRIMITIVE_TOPOLOGY, Dynamic::TOPOLOGY),
    (D::PRIMITIVE_RESTART_ENABLE, Dynamic::PRIMITIVE_RESTART),
    (D::RASTERIZER_DISCARD_ENABLE, Dynamic::RASTERIZER_DISCARD),
    (D::PATCH_CONTROL_POINTS_EXT, Dynamic::PATCH_VERTICES),
    (D::TESSELLATION_DOMAIN_ORIGIN_EXT, Dynamic::LOWER_LEFT_DOMAIN),
    (D::RASTERIZATION_STREAM_EXT, Dynamic::RASTERIZATION_STREAM),
    (D::LOGIC_OP_EXT, Dynamic::LOGIC_OP),
    (D::LOGIC_OP_ENABLE_EXT, Dynamic::LOGIC_OP_ENABLE),
    (D::COLOR_BLEND_ENABLE_EXT, Dynamic::BLEND_ENABLE),
    (D::COLOR_BLEND_EQUATION_EXT, Dynamic::BLEND),
    (D::COLOR_WRITE_ENABLE_EXT, Dynamic::COLOR_WRITE_ENABLE),
    (D::COLOR_WRITE_MASK_EXT, Dynamic::COLOR_WRITE_MASK),
    (D::DEPTH_CLAMP_ENABLE_EXT, Dynamic::DEPTH_CLAMP),
    (D::DEPTH_CLIP_ENABLE_EXT, Dynamic::DEPTH_CLIP),
    (D::DEPTH_CLIP_NEGATIVE_ONE_TO_ONE_EXT, Dynamic::NEGATIVE_ONE_TO_ONE),
    (D::POLYGON_MODE_EXT, Dynamic::POLYGON_MODE),
    (D::PROVOKING_VERTEX_MODE_EXT, Dynamic::PROVOKING_LAST),
    (D::LINE_RASTERIZATION_MODE_EXT, Dynamic::LINE_MODE),
    (D::LINE_STIPPLE_ENABLE_EXT, Dynamic::LINE_STIPPLE_ENABLE),
    (D::SAMPLE_MASK_EXT, Dynamic::SAMPLE_MASK),
    (D::ALPHA_TO_COVERAGE_ENABLE_EXT, Dynamic::ALPHA_TO_COVERAGE),
    (D::ALPHA_TO_ONE_ENABLE_EXT, Dynamic::ALPHA_TO_ONE),
    (D::VERTEX_INPUT_BINDING_STRIDE, Dynamic::STRIDES),
    (D::VERTEX_INPUT_EXT, Dynamic::STRIDES.union(Dynamic::ATTRIBUTES)),
];

pub fn viewport(&vk::Viewport { x, y, width, height, min_depth, max_depth }: &vk::Viewport) -> Viewport {
    Viewport { x, y, width, height, min_depth, max_depth }
}

pub fn rect(&vk::Rect2D { offset, extent }: &vk::Rect2D) -> Rect {
    Rect { x: offset.x, y: offset.y, width: extent.width, height: extent.height }
}

pub fn stencil_ops(
    fail: vk::StencilOp,
    pass: vk::StencilOp,
    depth_fail: vk::StencilOp,
    compare: vk::CompareOp,
) -> StencilOps {
    let [fail, pass, depth_fail] = [fail, pass, depth_fail].map(|op| listed(StencilOp::ALL, op.as_raw()));
    StencilOps { fail, pass, depth_fail, compare: compare_op(compare) }
}

pub fn blend(info: &vk::ColorBlendEquationEXT) -> Blend {
    let equation = |src: vk::BlendFactor, dst: vk::BlendFactor, op: vk::BlendOp| BlendEquation {
        src: listed(BlendFactor::ALL, src.as_raw()),
        dst: listed(BlendFactor::ALL, dst.as_raw()),
        op: listed(BlendOp::ALL, op.as_raw()),
    };
    Blend {
        color: equation(info.src_color_blend_factor, info.dst_color_blend_factor, info.color_blend_op),
        alpha: equation(info.src_alpha_blend_factor, info.dst_alpha_blend_factor, info.alpha_blend_op),
    }
}

/// Sets the entries of a state that each colour attachment has, from `first` on.
pub fn set_attachments<T, I>(places: &mut [T], first: u32, items: &[I], convert: impl Fn(&I) -> T) {
    places.iter_mut().skip(first as usize).zip(items).for_each(|(place, item)| *place = convert(item));
}

pub fn depth_bias([constant, clamp, slope]: [f32; 3], info: Option<&vk::DepthBiasRepresentationInfoEXT>) -> DepthBias {
    let unit = listed(BiasUnit::ALL, info.map_or(0, |info| info.depth_bias_representation.as_raw()));
    DepthBias { constant, clamp, slope, unit, exact: info.is_some_and(|info| info.depth_bias_exact != FALSE) }
}

pub fn set_stride(state: &mut GraphicsState, binding: u32, stride: u64) {
    if let Some(place) = state.strides.get_mut(binding as usize) {
        *place = stride as u16;
    }
}

pub fn set_vertex_input(
    state: &mut GraphicsState,
    bindings: &[vk::VertexInputBindingDescription2EXT],
    attributes: &[vk::VertexInputAttributeDescription2EXT],
) {
    bindings.iter().for_each(|binding| set_stride(state, binding.binding, binding.stride.into()));
    let attribute = |&vk::VertexInputAttributeDescription2EXT { location, binding, format: raw, offset, .. }| {
        let source = bindings.iter().find(|source| source.binding == binding)?;
        let instance_divisor = (source.input_rate == vk::VertexInputRate::INSTANCE).then_some(source.divisor);
        Some(VertexAttribute { location, binding, format: format(raw).ok()?, offset, instance_divisor })
    };
    state.attributes = attributes.iter().filter_map(attribute).collect();
}

pub unsafe fn dynamic(info: &vk::GraphicsPipelineCreateInfo) -> Dynamic {
    let states =
        info.p_dynamic_state.as_ref().map_or(&[][..], |info| array(info.dynamic_state_count, info.p_dynamic_states));
    DYNAMIC.iter().filter(|entry| states.contains(&entry.0)).map(|entry| entry.1).collect()
}

/// Reads some parts, and returns those of them that matter. Pointers to state that cannot matter may be invalid.
pub unsafe fn read(
    info: &vk::GraphicsPipelineCreateInfo,
    parts: Part,
    state: &mut GraphicsState,
    dynamic: Dynamic,
) -> Part {
    if parts.contains(Part::VERTEX_INPUT_INTERFACE) {
        if !dynamic.contains(Dynamic::ATTRIBUTES) {
            info.p_vertex_input_state.as_ref().inspect(|info| read_vertex_input(state, info));
        }
        if let Some(info) = info.p_input_assembly_state.as_ref() {
            state.topology = listed(Topology::ALL, info.topology.as_raw());
            state.primitive_restart = info.primitive_restart_enable != FALSE;
        }
    }
    if parts.contains(Part::PRE_RASTERIZATION_SHADERS) {
        info.p_rasterization_state.as_ref().inspect(|info| read_rasterization(state, info));
        let stages = array(info.stage_count, info.p_stages);
        if stages.iter().any(|stage| stage.stage == vk::ShaderStageFlags::TESSELLATION_CONTROL)
            && !dynamic.contains(Dynamic::PATCH_VERTICES | Dynamic::LOWER_LEFT_DOMAIN)
        {
            info.p_tessellation_state.as_ref().inspect(|info| read_tessellation(state, info));
        }
    }
    if state.rasterizer_discard && !dynamic.contains(Dynamic::RASTERIZER_DISCARD) {
        return parts & (Part::VERTEX_INPUT_INTERFACE | Part::PRE_RASTERIZATION_SHADERS);
    }
    if parts.contains(Part::PRE_RASTERIZATION_SHADERS) {
        info.p_viewport_state.as_ref().inspect(|info| read_viewports(state, info, dynamic));
    }
    let has_output = parts.contains(Part::FRAGMENT_OUTPUT_INTERFACE);
    if parts.contains(Part::FRAGMENT_SHADER) && attachments(info, has_output).1 {
        info.p_depth_stencil_state.as_ref().inspect(|info| read_depth_stencil(state, info));
    }
    if has_output {
        if let Some(map) = find::<vk::RenderingAttachmentLocationInfoKHR>(info) {
            let locations = array(map.color_attachment_count, map.p_color_attachment_locations);
            set_attachments(&mut state.color_locations, 0, locations, |&location| location as u8);
        }
        info.p_multisample_state.as_ref().inspect(|info| read_multisample(state, info));
        if attachments(info, has_output).0 {
            info.p_color_blend_state.as_ref().inspect(|info| read_blend(state, info, dynamic));
        }
    }
    parts
}

/// Whether there may be colour attachments, and one for depth or stencil.
unsafe fn attachments(info: &vk::GraphicsPipelineCreateInfo, has_formats: bool) -> (bool, bool) {
    match info.render_pass.optional() {
        Some(pass) => {
            let subpass = &pass.subpasses[info.subpass as usize];
            (subpass.draws_color(), subpass.depth_stencil.attachment != vk::ATTACHMENT_UNUSED)
        }
        None if !has_formats => (true, true),
        None => find::<vk::PipelineRenderingCreateInfo>(info).map_or((false, false), |formats| {
            let depth_stencil = [formats.depth_attachment_format, formats.stencil_attachment_format];
            (formats.color_attachment_count > 0, depth_stencil != [vk::Format::UNDEFINED; 2])
        }),
    }
}

unsafe fn read_vertex_input(state: &mut GraphicsState, info: &vk::PipelineVertexInputStateCreateInfo) {
    let divisors = find::<vk::PipelineVertexInputDivisorStateCreateInfoKHR>(info)
        .map_or(&[][..], |info| array(info.vertex_binding_divisor_count, info.p_vertex_binding_divisors));
    let binding = |&vk::VertexInputBindingDescription { binding, stride, input_rate }| {
        let divisor = divisors.iter().find(|entry| entry.binding == binding).map_or(1, |entry| entry.divisor);
        vk::VertexInputBindingDescription2EXT { binding, stride, input_rate, divisor, ..Default::default() }
    };
    let attribute = |&vk::VertexInputAttributeDescription { location, binding, format, offset }| {
        vk::VertexInputAttributeDescription2EXT { location, binding, format, offset, ..Default::default() }
    };
    let bindings = array(info.vertex_binding_description_count, info.p_vertex_binding_descriptions).iter().map(binding);
    let attributes =
        array(info.vertex_attribute_description_count, info.p_vertex_attribute_descriptions).iter().map(attribute);
    set_vertex_input(state, &Vec::from_iter(bindings), &Vec::from_iter(attributes));
}

unsafe fn read_tessellation(state: &mut GraphicsState, info: &vk::PipelineTessellationStateCreateInfo) {
    state.patch_vertices = info.patch_control_points;
    state.lower_left_domain = find::<vk::PipelineTessellationDomainOriginStateCreateInfo>(info)
        .is_some_and(|info| info.domain_origin == vk::TessellationDomainOrigin::LOWER_LEFT);
}

unsafe fn read_rasterization(state: &mut GraphicsState, info: &vk::PipelineRasterizationStateCreateInfo) {
    state.depth_clamp = info.depth_clamp_enable != FALSE;
    state.depth_clip =
        find::<vk::PipelineRasterizationDepthClipStateCreateInfoEXT>(info).map(|clip| clip.depth_clip_enable != FALSE);
    state.rasterizer_discard = info.rasterizer_discard_enable != FALSE;
    state.polygon_mode = listed(PolygonMode::ALL, info.polygon_mode.as_raw());
    state.cull_mode = listed(CullMode::ALL, info.cull_mode.as_raw() as i32);
    state.front_face = listed(FrontFace::ALL, info.front_face.as_raw());
    state.depth_bias_enable = info.depth_bias_enable != FALSE;
    let factors = [info.depth_bias_constant_factor, info.depth_bias_clamp, info.depth_bias_slope_factor];
    state.depth_bias = depth_bias(factors, find(info));
    state.line_width = info.line_width;
    state.rasterization_stream =
        find::<vk::PipelineRasterizationStateStreamCreateInfoEXT>(info).map_or(0, |info| info.rasterization_stream);
    state.provoking_last = find::<vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT>(info)
        .is_some_and(|info| info.provoking_vertex_mode == vk::ProvokingVertexModeEXT::LAST_VERTEX);
    if let Some(lines) = find::<vk::PipelineRasterizationLineStateCreateInfoKHR>(info) {
        state.line_mode = listed(LineMode::ALL, lines.line_rasterization_mode.as_raw());
        state.line_stipple_enable = lines.stippled_line_enable != FALSE;
        state.line_stipple = LineStipple { factor: lines.line_stipple_factor, pattern: lines.line_stipple_pattern };
    }
}

unsafe fn read_viewports(state: &mut GraphicsState, info: &vk::PipelineViewportStateCreateInfo, dynamic: Dynamic) {
    if !dynamic.contains(Dynamic::VIEWPORTS) {
        state.viewports = array(info.viewport_count, info.p_viewports).iter().map(viewport).collect();
    }
    if !dynamic.contains(Dynamic::SCISSORS) {
        state.scissors = array(info.scissor_count, info.p_scissors).iter().map(rect).collect();
    }
    state.negative_one_to_one = find::<vk::PipelineViewportDepthClipControlCreateInfoEXT>(info)
        .is_some_and(|info| info.negative_one_to_one != FALSE);
}

unsafe fn read_multisample(state: &mut GraphicsState, info: &vk::PipelineMultisampleStateCreateInfo) {
    state.samples = info.rasterization_samples.as_raw();
    state.sample_shading = info.sample_shading_enable != FALSE && info.min_sample_shading * state.samples as f32 > 1.0;
    state.sample_mask = info.p_sample_mask.as_ref().copied().unwrap_or(u32::MAX);
    state.alpha_to_coverage = info.alpha_to_coverage_enable != FALSE;
    state.alpha_to_one = info.alpha_to_one_enable != FALSE;
}

fn read_depth_stencil(state: &mut GraphicsState, info: &vk::PipelineDepthStencilStateCreateInfo) {
    state.depth_test = info.depth_test_enable != FALSE;
    state.depth_write = info.depth_write_enable != FALSE;
    state.depth_compare = compare_op(info.depth_compare_op);
    state.depth_bounds_test = info.depth_bounds_test_enable != FALSE;
    state.depth_bounds = [info.min_depth_bounds, info.max_depth_bounds];
    state.stencil_test = info.stencil_test_enable != FALSE;
    let faces = [info.front, info.back];
    state.stencil_ops = faces.map(|face| stencil_ops(face.fail_op, face.pass_op, face.depth_fail_op, face.compare_op));
    state.stencil_compare_mask = faces.map(|face| face.compare_mask as u8);
    state.stencil_write_mask = faces.map(|face| face.write_mask as u8);
    state.stencil_reference = faces.map(|face| face.reference as u8);
}

unsafe fn read_blend(state: &mut GraphicsState, info: &vk::PipelineColorBlendStateCreateInfo, dynamic: Dynamic) {
    state.logic_op_enable = info.logic_op_enable != FALSE;
    state.logic_op = listed(LogicOp::ALL, info.logic_op.as_raw());
    state.blend_constants = info.blend_constants;
    if let Some(writes) = find::<vk::PipelineColorWriteCreateInfoEXT>(info) {
        let enables = array(writes.attachment_count, writes.p_color_write_enables);
        set_attachments(&mut state.color_write_enable, 0, enables, |&enable| enable != FALSE);
    }
    if dynamic.contains(Dynamic::BLEND_ENABLE | Dynamic::BLEND | Dynamic::COLOR_WRITE_MASK) {
        return;
    }
    let infos = array(info.attachment_count, info.p_attachments);
    set_attachments(&mut state.color_write_mask, 0, infos, |info| info.color_write_mask.as_raw() as u8);
    set_attachments(&mut state.blend_enable, 0, infos, |info| info.blend_enable != FALSE);
    set_attachments(&mut state.blend, 0, infos, |info| {
        blend(&vk::ColorBlendEquationEXT {
            src_color_blend_factor: info.src_color_blend_factor,
            dst_color_blend_factor: info.dst_color_blend_factor,
            color_blend_op: info.color_blend_op,
            src_alpha_blend_factor: info.src_alpha_blend_factor,
            dst_alpha_blend_factor: info.dst_alpha_blend_factor,
            alpha_blend_op: info.alpha_blend_op,
        })
    });
}
