//! The features that the driver offers.

use ash::vk;

use super::structures::{Structures, structures};
use crate::ffi::{Result, find};

macro_rules! features {
    (
        core { $($core:ident),* $(,)? }
        $($whole:ident { $($field:ident),* $(,)? } $(=> $parts:tt)?)*
    ) => {
        pub fn core() -> vk::PhysicalDeviceFeatures {
            vk::PhysicalDeviceFeatures { $($core: vk::TRUE,)* ..Default::default() }
        }

        pub(super) fn structures() -> Structures {
            structures!($($whole { $($field: vk::TRUE),* } $(=> $parts)?)*)
        }
    };
}

features! {
    core {
        robust_buffer_access,
        full_draw_index_uint32,
        image_cube_array,
        independent_blend,
        geometry_shader,
        tessellation_shader,
        shader_tessellation_and_geometry_point_size,
        sample_rate_shading,
        dual_src_blend,
        logic_op,
        depth_clamp,
        depth_bias_clamp,
        fill_mode_non_solid,
        depth_bounds,
        wide_lines,
        large_points,
        alpha_to_one,
        multi_viewport,
        pipeline_statistics_query,
        shader_clip_distance,
        shader_cull_distance,
        multi_draw_indirect,
        draw_indirect_first_instance,
        sampler_anisotropy,
        texture_compression_etc2,
        texture_compression_astc_ldr,
        texture_compression_bc,
        occlusion_query_precise,
        vertex_pipeline_stores_and_atomics,
        fragment_stores_and_atomics,
        shader_image_gather_extended,
        shader_storage_image_extended_formats,
        shader_storage_image_multisample,
        shader_storage_image_read_without_format,
        shader_storage_image_write_without_format,
        shader_uniform_buffer_array_dynamic_indexing,
        shader_sampled_image_array_dynamic_indexing,
        shader_storage_buffer_array_dynamic_indexing,
        shader_storage_image_array_dynamic_indexing,
        shader_float64,
        shader_int64,
        shader_int16,
        shader_resource_min_lod,
        variable_multisample_rate,
        inherited_queries,
    }
    PhysicalDeviceVulkan11Features {
        storage_buffer16_bit_access,
        uniform_and_storage_buffer16_bit_access,
        storage_push_constant16,
        storage_input_output16,
        multiview,
        variable_pointers_storage_buffer,
        variable_pointers,
        multiview_geometry_shader,
        multiview_tessellation_shader,
        sampler_ycbcr_conversion,
        shader_draw_parameters,
    } => [
        PhysicalDevice16BitStorageFeatures from storage_buffer16_bit_access,
        PhysicalDeviceMultiviewFeatures from multiview,
        PhysicalDeviceVariablePointersFeatures from variable_pointers_storage_buffer,
        PhysicalDeviceProtectedMemoryFeatures from protected_memory,
        PhysicalDeviceSamplerYcbcrConversionFeatures from sampler_ycbcr_conversion,
        PhysicalDeviceShaderDrawParametersFeatures from shader_draw_parameters,
    ]
    PhysicalDeviceVulkan12Features {
        sampler_mirror_clamp_to_edge,
        draw_indirect_count,
        storage_buffer8_bit_access,
        uniform_and_storage_buffer8_bit_access,
        storage_push_constant8,
        shader_buffer_int64_atomics,
        shader_shared_int64_atomics,
        shader_float16,
        shader_int8,
        descriptor_indexing,
        shader_input_attachment_array_dynamic_indexing,
        shader_uniform_texel_buffer_array_dynamic_indexing,
        shader_storage_texel_buffer_array_dynamic_indexing,
        shader_uniform_buffer_array_non_uniform_indexing,
        shader_sampled_image_array_non_uniform_indexing,
        shader_storage_buffer_array_non_uniform_indexing,
        shader_storage_image_array_non_uniform_indexing,
        shader_input_attachment_array_non_uniform_indexing,
        shader_uniform_texel_buffer_array_non_uniform_indexing,
        shader_storage_texel_buffer_array_non_uniform_indexing,
        descriptor_binding_uniform_buffer_update_after_bind,
        descriptor_binding_sampled_image_update_after_bind,
        descriptor_binding_storage_buffer_update_after_bind,
        descriptor_binding_storage_image_update_after_bind,
        descriptor_binding_uniform_texel_buffer_update_after_bind,
        descriptor_binding_storage_texel_buffer_update_after_bind,
        descriptor_binding_update_unused_while_pending,
        descriptor_binding_partially_bound,
        descriptor_binding_variable_descriptor_count,
        runtime_descriptor_array,
        sampler_filter_minmax,
        scalar_block_layout,
        imageless_framebuffer,
        uniform_buffer_standard_layout,
        shader_subgroup_extended_types,
        separate_depth_stencil_layouts,
        host_query_reset,
        timeline_semaphore,
        buffer_device_address,
        vulkan_memory_model,
        vulkan_memory_model_device_scope,
        vulkan_memory_model_availability_visibility_chains,
        shader_output_viewport_index,
        shader_output_layer,
        subgroup_broadcast_dynamic_id,
    } => [
        PhysicalDevice8BitStorageFeatures from storage_buffer8_bit_access,
        PhysicalDeviceShaderAtomicInt64Features from shader_buffer_int64_atomics,
        PhysicalDeviceShaderFloat16Int8Features from shader_float16,
        PhysicalDeviceDescriptorIndexingFeatures from shader_input_attachment_array_dynamic_indexing,
        PhysicalDeviceScalarBlockLayoutFeatures from scalar_block_layout,
        PhysicalDeviceImagelessFramebufferFeatures from imageless_framebuffer,
        PhysicalDeviceUniformBufferStandardLayoutFeatures from uniform_buffer_standard_layout,
        PhysicalDeviceShaderSubgroupExtendedTypesFeatures from shader_subgroup_extended_types,
        PhysicalDeviceSeparateDepthStencilLayoutsFeatures from separate_depth_stencil_layouts,
        PhysicalDeviceHostQueryResetFeatures from host_query_reset,
        PhysicalDeviceTimelineSemaphoreFeatures from timeline_semaphore,
        PhysicalDeviceBufferDeviceAddressFeatures from buffer_device_address,
        PhysicalDeviceVulkanMemoryModelFeatures from vulkan_memory_model,
    ]
    PhysicalDeviceVulkan13Features {
        robust_image_access,
        inline_uniform_block,
        descriptor_binding_inline_uniform_block_update_after_bind,
        pipeline_creation_cache_control,
        private_data,
        shader_demote_to_helper_invocation,
        shader_terminate_invocation,
        subgroup_size_control,
        compute_full_subgroups,
        synchronization2,
        shader_zero_initialize_workgroup_memory,
        dynamic_rendering,
        shader_integer_dot_product,
        maintenance4,
    } => [
        PhysicalDeviceImageRobustnessFeatures from robust_image_access,
        PhysicalDeviceInlineUniformBlockFeatures from inline_uniform_block,
        PhysicalDevicePipelineCreationCacheControlFeatures from pipeline_creation_cache_control,
        PhysicalDevicePrivateDataFeatures from private_data,
        PhysicalDeviceShaderDemoteToHelperInvocationFeatures from shader_demote_to_helper_invocation,
        PhysicalDeviceShaderTerminateInvocationFeatures from shader_terminate_invocation,
        PhysicalDeviceSubgroupSizeControlFeatures from subgroup_size_control,
        PhysicalDeviceSynchronization2Features from synchronization2,
        PhysicalDeviceTextureCompressionASTCHDRFeatures from texture_compression_astc_hdr,
        PhysicalDeviceZeroInitializeWorkgroupMemoryFeatures from shader_zero_initialize_workgroup_memory,
        PhysicalDeviceDynamicRenderingFeatures from dynamic_rendering,
        PhysicalDeviceShaderIntegerDotProductFeatures from shader_integer_dot_product,
        PhysicalDeviceMaintenance4Features from maintenance4,
    ]
    PhysicalDeviceExtendedDynamicStateFeaturesEXT { extended_dynamic_state }
    PhysicalDeviceExtendedDynamicState2FeaturesEXT {
        extended_dynamic_state2,
        extended_dynamic_state2_logic_op,
        extended_dynamic_state2_patch_control_points,
    }
    PhysicalDeviceExtendedDynamicState3FeaturesEXT {
        extended_dynamic_state3_tessellation_domain_origin,
        extended_dynamic_state3_rasterization_stream,
        extended_dynamic_state3_depth_clamp_enable,
        extended_dynamic_state3_polygon_mode,
        extended_dynamic_state3_sample_mask,
        extended_dynamic_state3_alpha_to_coverage_enable,
        extended_dynamic_state3_alpha_to_one_enable,
        extended_dynamic_state3_logic_op_enable,
        extended_dynamic_state3_color_blend_enable,
        extended_dynamic_state3_color_blend_equation,
        extended_dynamic_state3_color_write_mask,
        extended_dynamic_state3_depth_clip_enable,
        extended_dynamic_state3_provoking_vertex_mode,
        extended_dynamic_state3_line_rasterization_mode,
        extended_dynamic_state3_line_stipple_enable,
        extended_dynamic_state3_depth_clip_negative_one_to_one,
    }
    PhysicalDeviceAttachmentFeedbackLoopLayoutFeaturesEXT { attachment_feedback_loop_layout }
    PhysicalDeviceColorWriteEnableFeaturesEXT { color_write_enable }
    PhysicalDeviceDynamicRenderingLocalReadFeaturesKHR { dynamic_rendering_local_read }
    PhysicalDeviceDynamicRenderingUnusedAttachmentsFeaturesEXT { dynamic_rendering_unused_attachments }
    PhysicalDeviceHostImageCopyFeaturesEXT { host_image_copy }
    PhysicalDeviceMaintenance5FeaturesKHR { maintenance5 }
    PhysicalDeviceMaintenance6FeaturesKHR { maintenance6 }
    PhysicalDeviceMultiDrawFeaturesEXT { multi_draw }
    PhysicalDeviceNestedCommandBufferFeaturesEXT {
        nested_command_buffer,
        nested_command_buffer_rendering,
        nested_command_buffer_simultaneous_use,
    }
    PhysicalDevicePipelineRobustnessFeaturesEXT { pipeline_robustness }
    PhysicalDeviceShaderAtomicFloatFeaturesEXT {
        shader_buffer_float32_atomics,
        shader_buffer_float32_atomic_add,
        shader_shared_float32_atomics,
        shader_shared_float32_atomic_add,
        shader_image_float32_atomics,
        shader_image_float32_atomic_add,
    }
    PhysicalDeviceShaderAtomicFloat2FeaturesEXT {
        shader_buffer_float32_atomic_min_max,
        shader_shared_float32_atomic_min_max,
        shader_image_float32_atomic_min_max,
    }
    PhysicalDeviceShaderExpectAssumeFeaturesKHR { shader_expect_assume }
    PhysicalDeviceShaderSubgroupRotateFeaturesKHR { shader_subgroup_rotate, shader_subgroup_rotate_clustered }
    PhysicalDeviceShaderFloatControls2FeaturesKHR { shader_float_controls2 }
    PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR { shader_subgroup_uniform_control_flow }
    PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR {
        workgroup_memory_explicit_layout,
        workgroup_memory_explicit_layout_scalar_block_layout,
        workgroup_memory_explicit_layout8_bit_access,
        workgroup_memory_explicit_layout16_bit_access,
    }
    PhysicalDeviceConditionalRenderingFeaturesEXT { conditional_rendering, inherited_conditional_rendering }
    PhysicalDeviceCustomBorderColorFeaturesEXT { custom_border_colors, custom_border_color_without_format }
    PhysicalDeviceDepthBiasControlFeaturesEXT {
        depth_bias_control,
        least_representable_value_force_unorm_representation,
        float_representation,
        depth_bias_exact,
    }
    PhysicalDeviceDepthClipControlFeaturesEXT { depth_clip_control }
    PhysicalDeviceDepthClipEnableFeaturesEXT { depth_clip_enable }
    PhysicalDevice4444FormatsFeaturesEXT { format_a4r4g4b4, format_a4b4g4r4 }
    PhysicalDeviceBorderColorSwizzleFeaturesEXT { border_color_swizzle, border_color_swizzle_from_image }
    PhysicalDeviceGraphicsPipelineLibraryFeaturesEXT { graphics_pipeline_library }
    PhysicalDeviceImage2DViewOf3DFeaturesEXT { image2_d_view_of3_d, sampler2_d_view_of3_d }
    PhysicalDevicePrimitiveTopologyListRestartFeaturesEXT {
        primitive_topology_list_restart,
        primitive_topology_patch_list_restart,
    }
    PhysicalDevicePrimitivesGeneratedQueryFeaturesEXT {
        primitives_generated_query,
        primitives_generated_query_with_rasterizer_discard,
        primitives_generated_query_with_non_zero_streams,
    }
    PhysicalDeviceTransformFeedbackFeaturesEXT { transform_feedback, geometry_streams }
    PhysicalDeviceRobustness2FeaturesEXT { robust_buffer_access2, robust_image_access2, null_descriptor }
    PhysicalDeviceTexelBufferAlignmentFeaturesEXT { texel_buffer_alignment }
    PhysicalDeviceIndexTypeUint8FeaturesKHR { index_type_uint8 }
    PhysicalDeviceLineRasterizationFeaturesKHR {
        rectangular_lines,
        bresenham_lines,
        smooth_lines,
        stippled_rectangular_lines,
        stippled_bresenham_lines,
        stippled_smooth_lines,
    }
    PhysicalDeviceProvokingVertexFeaturesEXT { provoking_vertex_last, transform_feedback_preserves_provoking_vertex }
    PhysicalDeviceVertexAttributeDivisorFeaturesKHR {
        vertex_attribute_instance_rate_divisor,
        vertex_attribute_instance_rate_zero_divisor,
    }
    PhysicalDeviceVertexInputDynamicStateFeaturesEXT { vertex_input_dynamic_state }
    PhysicalDeviceYcbcr2Plane444FormatsFeaturesEXT { ycbcr2plane444_formats }
    PhysicalDeviceYcbcrImageArraysFeaturesEXT { ycbcr_image_arrays }
}

/// The Vulkan 1.0 features that a device asks for.
pub unsafe fn asked<'a>(info: &'a vk::DeviceCreateInfo) -> Option<&'a vk::PhysicalDeviceFeatures> {
    find::<vk::PhysicalDeviceFeatures2>(info).map(|all| &all.features).or(info.p_enabled_features.as_ref())
}

/// Refuses a device that asks for a feature that is not offered.
pub unsafe fn check(info: &vk::DeviceCreateInfo) -> Result {
    let missing = |offered: *const vk::Bool32, asked: *const vk::Bool32, size: usize| {
        (0..size / size_of::<vk::Bool32>())
            .any(|i| *asked.add(i) != vk::FALSE && offered.add(i).read_unaligned() == vk::FALSE)
    };
    let (core, structures) = (core(), structures());
    if asked(info)
        .is_some_and(|asked| missing((&raw const core).cast(), std::ptr::from_ref(asked).cast(), size_of_val(asked)))
        || structures
            .matches(info)
            .any(|(offered, asked)| missing(offered.as_ptr().cast(), asked.cast(), offered.len()))
    {
        return Err(vk::Result::ERROR_FEATURE_NOT_PRESENT);
    }
    Ok(())
}
