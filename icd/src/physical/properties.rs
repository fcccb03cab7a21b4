//! The device's identity and limits.

use std::ffi::c_char;

use ash::vk::{self, TRUE};
use cranepipe_render::Memory;
use cranepipe_render::limits::*;
use cranepipe_texel::{MAX_ANISOTROPY, MAX_LOD_BIAS};

use super::API_VERSION;
use super::structures::{Structures, structures};

pub const MAX_IMAGE_EXTENT: u32 = MAX_FRAMEBUFFER_SIZE;
pub const MAX_CUBE_EXTENT: u32 = cranepipe_texel::MAX_EXTENT;
pub const MAX_IMAGE_EXTENT_3D: u32 = 4096;
pub const MAX_IMAGE_LAYERS: u32 = 2048;
pub const MAX_DESCRIPTORS: u32 = 1 << 20;
pub const MAX_INLINE_BLOCK: u32 = 1 << 20;
pub const MAX_ALLOCATION: u64 = 1 << 40;
pub const BUFFER_ALIGNMENT: u64 = 16;
pub const SAMPLE_COUNTS: vk::SampleCountFlags = {
    let [one, four, eight] = cranepipe_render::limits::SAMPLE_COUNTS;
    vk::SampleCountFlags::from_raw((one | four | eight) as u32)
};
const MAX_DYNAMIC_BUFFERS: u32 = MAX_DESCRIPTORS / 2;
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Khronos has given the driver no ids, so both are zero.
pub const VENDOR_ID: u32 = 0;
pub const DEVICE_ID: u32 = 0;

/// Padded with zeros.
pub fn text<const N: usize>(bytes: &[u8]) -> [c_char; N] {
    std::array::from_fn(|index| bytes.get(index).map_or(0, |&byte| byte as c_char))
}

pub fn uuid() -> [u8; vk::UUID_SIZE] {
    text(format!("cranepipe {VERSION}").as_bytes()).map(|byte: c_char| byte as u8)
}

pub fn core() -> vk::PhysicalDeviceProperties {
    let [major, minor, patch] =
        [0, 1, 2].map(|part| VERSION.split('.').nth(part).and_then(|n| n.parse().ok()).unwrap_or(0));
    vk::PhysicalDeviceProperties {
        api_version: API_VERSION,
        driver_version: vk::make_api_version(0, major, minor, patch),
        vendor_id: VENDOR_ID,
        device_id: DEVICE_ID,
        device_type: vk::PhysicalDeviceType::CPU,
        device_name: text(b"cranepipe"),
        pipeline_cache_uuid: crate::pipeline::cache::uuid(),
        limits: limits(),
        sparse_properties: vk::PhysicalDeviceSparseProperties::default(),
    }
}

pub fn limits() -> vk::PhysicalDeviceLimits {
    vk::PhysicalDeviceLimits {
        max_image_dimension1_d: MAX_IMAGE_EXTENT,
        max_image_dimension2_d: MAX_IMAGE_EXTENT,
        max_image_dimension3_d: MAX_IMAGE_EXTENT_3D,
        max_image_dimension_cube: MAX_CUBE_EXTENT,
        max_image_array_layers: MAX_IMAGE_LAYERS,
        max_texel_buffer_elements: 1 << 27,
        max_uniform_buffer_range: 1 << 30,
        max_storage_buffer_range: MAX_BUFFER_RANGE as u32,
        max_push_constants_size: MAX_PUSH_CONSTANT_BYTES as u32,
        max_memory_allocation_count: u32::MAX,
        max_sampler_allocation_count: MAX_DESCRIPTORS,
        buffer_image_granularity: 1,
        max_bound_descriptor_sets: crate::address::ADDRESS_SET as u32,
        max_per_stage_descriptor_samplers: MAX_DESCRIPTORS,
        max_per_stage_descriptor_uniform_buffers: MAX_DESCRIPTORS,
        max_per_stage_descriptor_storage_buffers: MAX_DESCRIPTORS,
        max_per_stage_descriptor_sampled_images: MAX_DESCRIPTORS,
        max_per_stage_descriptor_storage_images: MAX_DESCRIPTORS,
        max_per_stage_descriptor_input_attachments: MAX_DESCRIPTORS,
        max_per_stage_resources: MAX_DESCRIPTORS,
        max_descriptor_set_samplers: MAX_DESCRIPTORS,
        max_descriptor_set_uniform_buffers: MAX_DESCRIPTORS,
        max_descriptor_set_uniform_buffers_dynamic: MAX_DYNAMIC_BUFFERS,
        max_descriptor_set_storage_buffers: MAX_DESCRIPTORS,
        max_descriptor_set_storage_buffers_dynamic: MAX_DYNAMIC_BUFFERS,
        max_descriptor_set_sampled_images: MAX_DESCRIPTORS,
        max_descriptor_set_storage_images: MAX_DESCRIPTORS,
        max_descriptor_set_input_attachments: MAX_DESCRIPTORS,
        max_vertex_input_attributes: MAX_LOCATIONS as u32,
        max_vertex_input_bindings: MAX_VERTEX_BINDINGS as u32,
        max_vertex_input_attribute_offset: 2047,
        max_vertex_input_binding_stride: 2048,
        max_vertex_output_components: 4 * MAX_LOCATIONS as u32,
        max_tessellation_generation_level: MAX_TESSELLATION_LEVEL,
        max_tessellation_patch_size: MAX_PATCH_VERTICES,
        max_tessellation_control_per_vertex_input_components: 4 * MAX_LOCATIONS as u32,
        max_tessellation_control_per_vertex_output_components: 4 * MAX_LOCATIONS as u32,
        max_tessellation_control_per_patch_output_components: 4 * MAX_LOCATIONS as u32,
        max_tessellation_control_total_output_components: 4 * MAX_LOCATIONS as u32 * MAX_PATCH_VERTICES,
        max_tessellation_evaluation_input_components: 4 * MAX_LOCATIONS as u32,
        max_tessellation_evaluation_output_components: 4 * MAX_LOCATIONS as u32,
        max_geometry_shader_invocations: MAX_GEOMETRY_INVOCATIONS,
        max_geometry_input_components: 4 * MAX_LOCATIONS as u32,
        max_geometry_output_components: 4 * MAX_LOCATIONS as u32,
        max_geometry_output_vertices: MAX_GEOMETRY_VERTICES,
        max_geometry_total_output_components: MAX_GEOMETRY_VERTICES,
        max_fragment_input_components: 4 * MAX_LOCATIONS as u32,
        max_fragment_output_attachments: MAX_COLOR_ATTACHMENTS as u32,
        max_fragment_dual_src_attachments: MAX_COLOR_ATTACHMENTS as u32,
        max_fragment_combined_output_resources: MAX_DESCRIPTORS,
        max_compute_shared_memory_size: MAX_SHARED_BYTES,
        max_compute_work_group_count: [cranepipe_render::limits::MAX_WORKGROUP_COUNT; 3],
        max_compute_work_group_invocations: MAX_WORKGROUP_INVOCATIONS,
        max_compute_work_group_size: [MAX_WORKGROUP_INVOCATIONS; 3],
        sub_pixel_precision_bits: SUBPIXEL_BITS,
        sub_texel_precision_bits: 8,
        mipmap_precision_bits: 6,
        max_draw_indexed_index_value: u32::MAX,
        max_draw_indirect_count: u32::MAX,
        max_sampler_lod_bias: MAX_LOD_BIAS,
        max_sampler_anisotropy: MAX_ANISOTROPY,
        max_viewports: MAX_VIEWPORTS as u32,
        max_viewport_dimensions: [MAX_IMAGE_EXTENT; 2],
        viewport_bounds_range: [-2.0 * MAX_IMAGE_EXTENT as f32, 2.0 * MAX_IMAGE_EXTENT as f32],
        min_memory_map_alignment: 64,
        min_texel_buffer_offset_alignment: BUFFER_ALIGNMENT,
        min_uniform_buffer_offset_alignment: BUFFER_ALIGNMENT,
        min_storage_buffer_offset_alignment: BUFFER_ALIGNMENT,
        min_texel_offset: -32,
        max_texel_offset: 31,
        min_texel_gather_offset: -32,
        max_texel_gather_offset: 31,
        min_interpolation_offset: -2.0,
        max_interpolation_offset: 2.0,
        sub_pixel_interpolation_offset_bits: SUBPIXEL_BITS,
        max_framebuffer_width: MAX_IMAGE_EXTENT,
        max_framebuffer_height: MAX_IMAGE_EXTENT,
        max_framebuffer_layers: MAX_IMAGE_LAYERS,
        framebuffer_color_sample_counts: SAMPLE_COUNTS,
        framebuffer_depth_sample_counts: SAMPLE_COUNTS,
        framebuffer_stencil_sample_counts: SAMPLE_COUNTS,
        framebuffer_no_attachments_sample_counts: SAMPLE_COUNTS,
        max_color_attachments: MAX_COLOR_ATTACHMENTS as u32,
        sampled_image_color_sample_counts: SAMPLE_COUNTS,
        sampled_image_integer_sample_counts: SAMPLE_COUNTS,
        sampled_image_depth_sample_counts: SAMPLE_COUNTS,
        sampled_image_stencil_sample_counts: SAMPLE_COUNTS,
        storage_image_sample_counts: SAMPLE_COUNTS,
        max_sample_mask_words: 1,
        timestamp_compute_and_graphics: TRUE,
        timestamp_period: 1.0,
        max_clip_distances: MAX_CLIP_DISTANCES as u32,
        max_cull_distances: MAX_CLIP_DISTANCES as u32,
        max_combined_clip_and_cull_distances: MAX_CLIP_DISTANCES as u32,
        discrete_queue_priorities: 2,
        point_size_range: [0.0, MAX_POINT_SIZE],
        line_width_range: [1.0, MAX_LINE_WIDTH],
        point_size_granularity: 0.125,
        line_width_granularity: 2.0 / (1 << SUBPIXEL_BITS) as f32,
        strict_lines: TRUE,
        standard_sample_locations: TRUE,
        optimal_buffer_copy_offset_alignment: 1,
        optimal_buffer_copy_row_pitch_alignment: 1,
        non_coherent_atom_size: 64,
        ..Default::default()
    }
}

pub(super) fn structures() -> Structures {
    use vk::{PipelineRobustnessBufferBehaviorEXT as Buffers, ResolveModeFlags as Resolve, ShaderStageFlags as Stages};
    const EVERY_CORE_SUBGROUP_OPERATION: u32 = 0xff;
    structures! {
        PhysicalDeviceVulkan11Properties {
            device_uuid: uuid(),
            driver_uuid: uuid(),
            subgroup_size: SUBGROUP_SIZE,
            subgroup_supported_stages: Stages::ALL_GRAPHICS | Stages::COMPUTE,
            subgroup_supported_operations: vk::SubgroupFeatureFlags::from_raw(EVERY_CORE_SUBGROUP_OPERATION)
                | vk::SubgroupFeatureFlags::ROTATE_KHR
                | vk::SubgroupFeatureFlags::ROTATE_CLUSTERED_KHR,
            subgroup_quad_operations_in_all_stages: TRUE,
            point_clipping_behavior: vk::PointClippingBehavior::ALL_CLIP_PLANES,
            max_multiview_view_count: 16,
            max_multiview_instance_index: i32::MAX as u32,
            max_per_set_descriptors: MAX_DESCRIPTORS,
            max_memory_allocation_size: MAX_ALLOCATION,
        } => [
            PhysicalDeviceIDProperties from device_uuid,
            PhysicalDeviceSubgroupProperties from subgroup_size,
            PhysicalDevicePointClippingProperties from point_clipping_behavior,
            PhysicalDeviceMultiviewProperties from max_multiview_view_count,
            PhysicalDeviceProtectedMemoryProperties from protected_no_fault,
            PhysicalDeviceMaintenance3Properties from max_per_set_descriptors,
        ]
        PhysicalDeviceVulkan12Properties {
            driver_name: text(b"cranepipe"),
            driver_info: text(VERSION.as_bytes()),
            denorm_behavior_independence: vk::ShaderFloatControlsIndependence::NONE,
            rounding_mode_independence: vk::ShaderFloatControlsIndependence::NONE,
            shader_signed_zero_inf_nan_preserve_float16: TRUE,
            shader_signed_zero_inf_nan_preserve_float32: TRUE,
            shader_signed_zero_inf_nan_preserve_float64: TRUE,
            shader_rounding_mode_rte_float16: TRUE,
            shader_rounding_mode_rte_float32: TRUE,
            shader_rounding_mode_rte_float64: TRUE,
            max_update_after_bind_descriptors_in_all_pools: u32::MAX,
            robust_buffer_access_update_after_bind: TRUE,
            max_per_stage_descriptor_update_after_bind_samplers: MAX_DESCRIPTORS,
            max_per_stage_descriptor_update_after_bind_uniform_buffers: MAX_DESCRIPTORS,
            max_per_stage_descriptor_update_after_bind_storage_buffers: MAX_DESCRIPTORS,
            max_per_stage_descriptor_update_after_bind_sampled_images: MAX_DESCRIPTORS,
            max_per_stage_descriptor_update_after_bind_storage_images: MAX_DESCRIPTORS,
            max_per_stage_descriptor_update_after_bind_input_attachments: MAX_DESCRIPTORS,
            max_per_stage_update_after_bind_resources: MAX_DESCRIPTORS,
            max_descriptor_set_update_after_bind_samplers: MAX_DESCRIPTORS,
            max_descriptor_set_update_after_bind_uniform_buffers: MAX_DESCRIPTORS,
            max_descriptor_set_update_after_bind_uniform_buffers_dynamic: MAX_DYNAMIC_BUFFERS,
            max_descriptor_set_update_after_bind_storage_buffers: MAX_DESCRIPTORS,
            max_descriptor_set_update_after_bind_storage_buffers_dynamic: MAX_DYNAMIC_BUFFERS,
            max_descriptor_set_update_after_bind_sampled_images: MAX_DESCRIPTORS,
            max_descriptor_set_update_after_bind_storage_images: MAX_DESCRIPTORS,
            max_descriptor_set_update_after_bind_input_attachments: MAX_DESCRIPTORS,
            supported_depth_resolve_modes: Resolve::SAMPLE_ZERO | Resolve::AVERAGE | Resolve::MIN | Resolve::MAX,
            supported_stencil_resolve_modes: Resolve::SAMPLE_ZERO | Resolve::MIN | Resolve::MAX,
            independent_resolve_none: TRUE,
            independent_resolve: TRUE,
            filter_minmax_single_component_formats: TRUE,
            filter_minmax_image_component_mapping: TRUE,
            max_timeline_semaphore_value_difference: u64::MAX,
            framebuffer_integer_color_sample_counts: SAMPLE_COUNTS,
        } => [
            PhysicalDeviceDriverProperties from driver_id,
            PhysicalDeviceFloatControlsProperties from denorm_behavior_independence,
            PhysicalDeviceDescriptorIndexingProperties from max_update_after_bind_descriptors_in_all_pools,
            PhysicalDeviceDepthStencilResolveProperties from supported_depth_resolve_modes,
            PhysicalDeviceSamplerFilterMinmaxProperties from filter_minmax_single_component_formats,
            PhysicalDeviceTimelineSemaphoreProperties from max_timeline_semaphore_value_difference,
        ]
        PhysicalDeviceVulkan13Properties {
            min_subgroup_size: SUBGROUP_SIZE,
            max_subgroup_size: SUBGROUP_SIZE,
            max_compute_workgroup_subgroups: MAX_WORKGROUP_INVOCATIONS / SUBGROUP_SIZE,
            required_subgroup_size_stages: Stages::ALL_GRAPHICS | Stages::COMPUTE,
            max_inline_uniform_block_size: MAX_INLINE_BLOCK,
            max_per_stage_descriptor_inline_uniform_blocks: 32,
            max_per_stage_descriptor_update_after_bind_inline_uniform_blocks: 32,
            max_descriptor_set_inline_uniform_blocks: 32,
            max_descriptor_set_update_after_bind_inline_uniform_blocks: 32,
            max_inline_uniform_total_size: 64 * MAX_INLINE_BLOCK,
            storage_texel_buffer_offset_alignment_bytes: BUFFER_ALIGNMENT,
            storage_texel_buffer_offset_single_texel_alignment: TRUE,
            uniform_texel_buffer_offset_alignment_bytes: BUFFER_ALIGNMENT,
            uniform_texel_buffer_offset_single_texel_alignment: TRUE,
            max_buffer_size: MAX_ALLOCATION,
        } => [
            PhysicalDeviceSubgroupSizeControlProperties from min_subgroup_size,
            PhysicalDeviceInlineUniformBlockProperties from max_inline_uniform_block_size,
            PhysicalDeviceShaderIntegerDotProductProperties from integer_dot_product8_bit_unsigned_accelerated,
            PhysicalDeviceTexelBufferAlignmentProperties from storage_texel_buffer_offset_alignment_bytes,
            PhysicalDeviceMaintenance4Properties from max_buffer_size,
        ]
        PhysicalDeviceCustomBorderColorPropertiesEXT { max_custom_border_color_samplers: MAX_DESCRIPTORS }
        PhysicalDeviceExtendedDynamicState3PropertiesEXT { dynamic_primitive_topology_unrestricted: TRUE }
        PhysicalDeviceExternalMemoryHostPropertiesEXT { min_imported_host_pointer_alignment: Memory::ALIGNMENT as u64 }
        PhysicalDeviceMaintenance5PropertiesKHR { depth_stencil_swizzle_one_support: TRUE, polygon_mode_point_size: TRUE }
        PhysicalDeviceMaintenance6PropertiesKHR {
            block_texel_view_compatible_multiple_layers: TRUE,
            max_combined_image_sampler_descriptor_count: 1,
        }
        PhysicalDeviceMultiDrawPropertiesEXT { max_multi_draw_count: u32::MAX }
        PhysicalDeviceNestedCommandBufferPropertiesEXT { max_command_buffer_nesting_level: 64 }
        PhysicalDevicePipelineRobustnessPropertiesEXT {
            default_robustness_storage_buffers: Buffers::ROBUST_BUFFER_ACCESS_2,
            default_robustness_uniform_buffers: Buffers::ROBUST_BUFFER_ACCESS_2,
            default_robustness_vertex_inputs: Buffers::ROBUST_BUFFER_ACCESS_2,
            default_robustness_images: vk::PipelineRobustnessImageBehaviorEXT::ROBUST_IMAGE_ACCESS_2,
        }
        PhysicalDeviceVertexAttributeDivisorPropertiesKHR {
            max_vertex_attrib_divisor: u32::MAX,
            supports_non_zero_first_instance: TRUE,
        }
        PhysicalDeviceGraphicsPipelineLibraryPropertiesEXT {
            graphics_pipeline_library_independent_interpolation_decoration: TRUE,
        }
        PhysicalDeviceLineRasterizationPropertiesKHR { line_sub_pixel_precision_bits: SUBPIXEL_BITS }
        PhysicalDeviceProvokingVertexPropertiesEXT {
            provoking_vertex_mode_per_pipeline: TRUE,
            transform_feedback_preserves_triangle_fan_provoking_vertex: TRUE,
        }
        PhysicalDeviceTransformFeedbackPropertiesEXT {
            max_transform_feedback_streams: STREAMS as u32,
            max_transform_feedback_buffers: STREAMS as u32,
            max_transform_feedback_buffer_size: u32::MAX.into(),
            max_transform_feedback_stream_data_size: 2048,
            max_transform_feedback_buffer_data_size: 2048,
            max_transform_feedback_buffer_data_stride: 2048,
            transform_feedback_queries: TRUE,
            transform_feedback_streams_lines_triangles: TRUE,
            transform_feedback_rasterization_stream_select: TRUE,
            transform_feedback_draw: TRUE,
        }
        PhysicalDevicePushDescriptorPropertiesKHR { max_push_descriptors: 32 }
        PhysicalDeviceRobustness2PropertiesEXT {
            robust_storage_buffer_access_size_alignment: 4,
            robust_uniform_buffer_access_size_alignment: 4,
        }
        PhysicalDeviceVertexAttributeDivisorPropertiesEXT { max_vertex_attrib_divisor: u32::MAX }
    }
}
