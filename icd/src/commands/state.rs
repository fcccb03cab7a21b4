//! Dynamic state.

use ash::vk::{self, Bool32, FALSE, StencilFaceFlags as Faces};
use cranepipe_render::limits::MAX_VIEWPORTS;
use cranepipe_render::state::*;
use smallvec::SmallVec;

use super::CommandBuffer;
use crate::ffi::{array, entry_points, find, listed};
use crate::pipeline::state::{blend, depth_bias, rect, set_attachments, set_vertex_input, stencil_ops, viewport};
use crate::sampler::compare_op;

fn set_faces<T: Copy>(pair: &mut [T; 2], faces: Faces, value: T) {
    let chosen = pair.iter_mut().zip([Faces::FRONT, Faces::BACK]).filter(|(_, face)| faces.contains(*face));
    chosen.for_each(|(place, _)| *place = value);
}

fn set_from<T: Copy + Default>(list: &mut SmallVec<[T; 1]>, first: u32, items: impl Iterator<Item = T>) {
    for (index, item) in (first as usize..MAX_VIEWPORTS).zip(items) {
        list.resize(list.len().max(index + 1), T::default());
        list[index] = item;
    }
}

entry_points!(
    fn vkCmdSetViewport(commands: &mut CommandBuffer, first: u32, count: u32, viewports: *const vk::Viewport) {
        set_from(&mut commands.recorder.dynamic_state().viewports, first, array(count, viewports).iter().map(viewport));
    }

    fn vkCmdSetViewportWithCount(commands: &mut CommandBuffer, count: u32, viewports: *const vk::Viewport) {
        commands.recorder.dynamic_state().viewports = array(count, viewports).iter().map(viewport).collect();
    }

    fn vkCmdSetScissor(commands: &mut CommandBuffer, first: u32, count: u32, scissors: *const vk::Rect2D) {
        set_from(&mut commands.recorder.dynamic_state().scissors, first, array(count, scissors).iter().map(rect));
    }

    fn vkCmdSetScissorWithCount(commands: &mut CommandBuffer, count: u32, scissors: *const vk::Rect2D) {
        commands.recorder.dynamic_state().scissors = array(count, scissors).iter().map(rect).collect();
    }

    fn vkCmdSetLineWidth(commands: &mut CommandBuffer, width: f32) {
        commands.recorder.dynamic_state().line_width = width;
    }

    fn vkCmdSetLineStipple(commands: &mut CommandBuffer, factor: u32, pattern: u16) {
        commands.recorder.dynamic_state().line_stipple = LineStipple { factor, pattern };
    }

    fn vkCmdSetDepthBias(commands: &mut CommandBuffer, constant: f32, clamp: f32, slope: f32) {
        commands.recorder.dynamic_state().depth_bias = depth_bias([constant, clamp, slope], None);
    }

    fn vkCmdSetDepthBias2EXT(commands: &mut CommandBuffer, info: &vk::DepthBiasInfoEXT) {
        let factors = [info.depth_bias_constant_factor, info.depth_bias_clamp, info.depth_bias_slope_factor];
        commands.recorder.dynamic_state().depth_bias = depth_bias(factors, find(info));
    }

    fn vkCmdSetDepthBiasEnable(commands: &mut CommandBuffer, enable: Bool32) {
        commands.recorder.dynamic_state().depth_bias_enable = enable != FALSE;
    }

    fn vkCmdSetBlendConstants(commands: &mut CommandBuffer, constants: &[f32; 4]) {
        commands.recorder.dynamic_state().blend_constants = *constants;
    }

    fn vkCmdSetDepthBounds(commands: &mut CommandBuffer, min: f32, max: f32) {
        commands.recorder.dynamic_state().depth_bounds = [min, max];
    }

    fn vkCmdSetDepthBoundsTestEnable(commands: &mut CommandBuffer, enable: Bool32) {
        commands.recorder.dynamic_state().depth_bounds_test = enable != FALSE;
    }

    fn vkCmdSetDepthTestEnable(commands: &mut CommandBuffer, enable: Bool32) {
        commands.recorder.dynamic_state().depth_test = enable != FALSE;
    }

    fn vkCmdSetDepthWriteEnable(commands: &mut CommandBuffer, enable: Bool32) {
        commands.recorder.dynamic_state().depth_write = enable != FALSE;
    }

    fn vkCmdSetDepthCompareOp(commands: &mut CommandBuffer, op: vk::CompareOp) {
        commands.recorder.dynamic_state().depth_compare = compare_op(op);
    }

    fn vkCmdSetStencilTestEnable(commands: &mut CommandBuffer, enable: Bool32) {
        commands.recorder.dynamic_state().stencil_test = enable != FALSE;
    }

    fn vkCmdSetStencilOp(
        commands: &mut CommandBuffer,
        faces: Faces,
        fail: vk::StencilOp,
        pass: vk::StencilOp,
        depth_fail: vk::StencilOp,
        compare: vk::CompareOp,
    ) {
        set_faces(
            &mut commands.recorder.dynamic_state().stencil_ops,
            faces,
            stencil_ops(fail, pass, depth_fail, compare),
        );
    }

    fn vkCmdSetStencilCompareMask(commands: &mut CommandBuffer, faces: Faces, mask: u32) {
        set_faces(&mut commands.recorder.dynamic_state().stencil_compare_mask, faces, mask as u8);
    }

    fn vkCmdSetStencilWriteMask(commands: &mut CommandBuffer, faces: Faces, mask: u32) {
        set_faces(&mut commands.recorder.dynamic_state().stencil_write_mask, faces, mask as u8);
    }

    fn vkCmdSetStencilReference(commands: &mut CommandBuffer, faces: Faces, reference: u32) {
        set_faces(&mut commands.recorder.dynamic_state().stencil_reference, faces, reference as u8);
    }

    fn vkCmdSetCullMode(commands: &mut CommandBuffer, mode: i32) {
        commands.recorder.dynamic_state().cull_mode = listed(CullMode::ALL, mode);
    }

    fn vkCmdSetFrontFace(commands: &mut CommandBuffer, face: i32) {
        commands.recorder.dynamic_state().front_face = listed(FrontFace::ALL, face);
    }

    fn vkCmdSetPrimitiveTopology(commands: &mut CommandBuffer, topology: i32) {
        commands.recorder.dynamic_state().topology = listed(Topology::ALL, topology);
    }

    fn vkCmdSetPrimitiveRestartEnable(commands: &mut CommandBuffer, enable: Bool32) {
        commands.recorder.dynamic_state().primitive_restart = enable != FALSE;
    }

    fn vkCmdSetRasterizerDiscardEnable(commands: &mut CommandBuffer, enable: Bool32) {
        commands.recorder.dynamic_state().rasterizer_discard = enable != FALSE;
    }

    fn vkCmdSetVertexInputEXT(
        commands: &mut CommandBuffer,
        binding_count: u32,
        bindings: *const vk::VertexInputBindingDescription2EXT,
        attribute_count: u32,
        attributes: *const vk::VertexInputAttributeDescription2EXT,
    ) {
        set_vertex_input(
            commands.recorder.dynamic_state(),
            array(binding_count, bindings),
            array(attribute_count, attributes),
        );
    }

    fn vkCmdSetLogicOpEnableEXT(commands: &mut CommandBuffer, enable: Bool32) {
        commands.recorder.dynamic_state().logic_op_enable = enable != FALSE;
    }

    fn vkCmdSetDepthClampEnableEXT(commands: &mut CommandBuffer, enable: Bool32) {
        commands.recorder.dynamic_state().depth_clamp = enable != FALSE;
    }

    fn vkCmdSetDepthClipNegativeOneToOneEXT(commands: &mut CommandBuffer, enable: Bool32) {
        commands.recorder.dynamic_state().negative_one_to_one = enable != FALSE;
    }

    fn vkCmdSetLineStippleEnableEXT(commands: &mut CommandBuffer, enable: Bool32) {
        commands.recorder.dynamic_state().line_stipple_enable = enable != FALSE;
    }

    fn vkCmdSetAlphaToCoverageEnableEXT(commands: &mut CommandBuffer, enable: Bool32) {
        commands.recorder.dynamic_state().alpha_to_coverage = enable != FALSE;
    }

    fn vkCmdSetAlphaToOneEnableEXT(commands: &mut CommandBuffer, enable: Bool32) {
        commands.recorder.dynamic_state().alpha_to_one = enable != FALSE;
    }

    fn vkCmdSetDepthClipEnableEXT(commands: &mut CommandBuffer, enable: Bool32) {
        commands.recorder.dynamic_state().depth_clip = Some(enable != FALSE);
    }

    fn vkCmdSetLogicOpEXT(commands: &mut CommandBuffer, op: i32) {
        commands.recorder.dynamic_state().logic_op = listed(LogicOp::ALL, op);
    }

    fn vkCmdSetPolygonModeEXT(commands: &mut CommandBuffer, mode: i32) {
        commands.recorder.dynamic_state().polygon_mode = listed(PolygonMode::ALL, mode);
    }

    fn vkCmdSetLineRasterizationModeEXT(commands: &mut CommandBuffer, mode: i32) {
        commands.recorder.dynamic_state().line_mode = listed(LineMode::ALL, mode);
    }

    fn vkCmdSetProvokingVertexModeEXT(commands: &mut CommandBuffer, mode: vk::ProvokingVertexModeEXT) {
        commands.recorder.dynamic_state().provoking_last = mode == vk::ProvokingVertexModeEXT::LAST_VERTEX;
    }

    fn vkCmdSetSampleMaskEXT(commands: &mut CommandBuffer, _samples: u32, mask: &u32) {
        commands.recorder.dynamic_state().sample_mask = *mask;
    }

    fn vkCmdSetColorWriteEnableEXT(commands: &mut CommandBuffer, count: u32, enables: *const Bool32) {
        let places = &mut commands.recorder.dynamic_state().color_write_enable;
        set_attachments(places, 0, array(count, enables), |&enable| enable != FALSE);
    }

    fn vkCmdSetColorWriteMaskEXT(commands: &mut CommandBuffer, first: u32, count: u32, masks: *const u32) {
        let places = &mut commands.recorder.dynamic_state().color_write_mask;
        set_attachments(places, first, array(count, masks), |&mask| mask as u8);
    }

    fn vkCmdSetColorBlendEnableEXT(commands: &mut CommandBuffer, first: u32, count: u32, enables: *const Bool32) {
        let places = &mut commands.recorder.dynamic_state().blend_enable;
        set_attachments(places, first, array(count, enables), |&enable| enable != FALSE);
    }

    fn vkCmdSetColorBlendEquationEXT(
        commands: &mut CommandBuffer,
        first: u32,
        count: u32,
        equations: *const vk::ColorBlendEquationEXT,
    ) {
        set_attachments(&mut commands.recorder.dynamic_state().blend, first, array(count, equations), blend);
    }

    fn vkCmdSetPatchControlPointsEXT(commands: &mut CommandBuffer, count: u32) {
        commands.recorder.dynamic_state().patch_vertices = count;
    }

    fn vkCmdSetTessellationDomainOriginEXT(commands: &mut CommandBuffer, origin: vk::TessellationDomainOrigin) {
        commands.recorder.dynamic_state().lower_left_domain = origin == vk::TessellationDomainOrigin::LOWER_LEFT;
    }

    fn vkCmdSetRasterizationStreamEXT(commands: &mut CommandBuffer, stream: u32) {
        commands.recorder.dynamic_state().rasterization_stream = stream;
    }

    /// It comes with its extension, but needs a feature that is not offered.
    fn vkCmdSetRasterizationSamplesEXT(commands: &mut CommandBuffer) {
        commands.error = Some(vk::Result::ERROR_FEATURE_NOT_PRESENT);
    }
);
