//! The extensions that the driver offers, and the entry points that come with each.

use std::ffi::{CStr, c_char};

use ash::vk;

use crate::ffi::{Result, complain, enumerate_with};

pub struct Extension {
    pub name: &'static CStr,
    pub version: u32,
    /// Without `vk` and the vendor's suffix.
    commands: &'static [&'static str],
}

macro_rules! extensions {
    ($($vendor:ident::$name:ident $([$($command:ident)*])?,)*) => {
        &[$(Extension {
            name: ash::$vendor::$name::NAME,
            version: ash::$vendor::$name::SPEC_VERSION,
            commands: &[$($(stringify!($command)),*)?],
        }),*]
    };
}

pub const INSTANCE: &[Extension] = extensions! {
    ext::debug_utils [
        CreateDebugUtilsMessenger DestroyDebugUtilsMessenger SubmitDebugUtilsMessage SetDebugUtilsObjectName
        SetDebugUtilsObjectTag QueueBeginDebugUtilsLabel QueueEndDebugUtilsLabel QueueInsertDebugUtilsLabel
        CmdBeginDebugUtilsLabel CmdEndDebugUtilsLabel CmdInsertDebugUtilsLabel
    ],
    ext::headless_surface [CreateHeadlessSurface],
    khr::device_group_creation [EnumeratePhysicalDeviceGroups],
    khr::external_fence_capabilities [GetPhysicalDeviceExternalFenceProperties],
    khr::external_memory_capabilities [GetPhysicalDeviceExternalBufferProperties],
    khr::external_semaphore_capabilities [GetPhysicalDeviceExternalSemaphoreProperties],
    khr::get_physical_device_properties2 [
        GetPhysicalDeviceFeatures2 GetPhysicalDeviceProperties2 GetPhysicalDeviceFormatProperties2
        GetPhysicalDeviceImageFormatProperties2 GetPhysicalDeviceQueueFamilyProperties2
        GetPhysicalDeviceMemoryProperties2 GetPhysicalDeviceSparseImageFormatProperties2
    ],
    khr::get_surface_capabilities2 [GetPhysicalDeviceSurfaceCapabilities2 GetPhysicalDeviceSurfaceFormats2],
    khr::surface [
        DestroySurface GetPhysicalDeviceSurfaceSupport GetPhysicalDeviceSurfaceCapabilities
        GetPhysicalDeviceSurfaceFormats GetPhysicalDeviceSurfacePresentModes
    ],
    khr::wayland_surface [CreateWaylandSurface GetPhysicalDeviceWaylandPresentationSupport],
    khr::xcb_surface [CreateXcbSurface GetPhysicalDeviceXcbPresentationSupport],
    khr::xlib_surface [CreateXlibSurface GetPhysicalDeviceXlibPresentationSupport],
};

pub const DEVICE: &[Extension] = extensions! {
    ext::_4444_formats,
    ext::attachment_feedback_loop_layout,
    ext::border_color_swizzle,
    ext::calibrated_timestamps [GetPhysicalDeviceCalibrateableTimeDomains GetCalibratedTimestamps],
    ext::color_write_enable [CmdSetColorWriteEnable],
    ext::conditional_rendering [CmdBeginConditionalRendering CmdEndConditionalRendering],
    ext::custom_border_color,
    ext::depth_bias_control [CmdSetDepthBias2],
    ext::depth_clip_control,
    ext::depth_clip_enable,
    ext::descriptor_indexing,
    ext::dynamic_rendering_unused_attachments,
    ext::extended_dynamic_state [
        CmdSetCullMode CmdSetFrontFace CmdSetPrimitiveTopology CmdSetViewportWithCount CmdSetScissorWithCount
        CmdBindVertexBuffers2 CmdSetDepthTestEnable CmdSetDepthWriteEnable CmdSetDepthCompareOp
        CmdSetDepthBoundsTestEnable CmdSetStencilTestEnable CmdSetStencilOp
    ],
    ext::extended_dynamic_state2 [
        CmdSetRasterizerDiscardEnable CmdSetDepthBiasEnable CmdSetPrimitiveRestartEnable CmdSetLogicOp
        CmdSetPatchControlPoints
    ],
    ext::extended_dynamic_state3 [
        CmdSetDepthClampEnable CmdSetPolygonMode CmdSetRasterizationSamples CmdSetSampleMask CmdSetAlphaToCoverageEnable
        CmdSetAlphaToOneEnable CmdSetLogicOpEnable CmdSetColorBlendEnable CmdSetColorBlendEquation CmdSetColorWriteMask
        CmdSetTessellationDomainOrigin CmdSetRasterizationStream CmdSetDepthClipEnable CmdSetProvokingVertexMode
        CmdSetLineRasterizationMode CmdSetLineStippleEnable CmdSetDepthClipNegativeOneToOne
    ],
    ext::external_memory_host [GetMemoryHostPointerProperties],
    ext::graphics_pipeline_library,
    ext::host_image_copy [
        CopyMemoryToImage CopyImageToMemory CopyImageToImage TransitionImageLayout GetImageSubresourceLayout2
    ],
    ext::host_query_reset [ResetQueryPool],
    ext::image_2d_view_of_3d,
    ext::image_robustness,
    ext::index_type_uint8,
    ext::inline_uniform_block,
    ext::line_rasterization [CmdSetLineStipple],
    ext::load_store_op_none,
    ext::multi_draw [CmdDrawMulti CmdDrawMultiIndexed],
    ext::nested_command_buffer,
    ext::pipeline_creation_cache_control,
    ext::pipeline_creation_feedback,
    ext::pipeline_robustness,
    ext::primitive_topology_list_restart,
    ext::primitives_generated_query,
    ext::private_data [CreatePrivateDataSlot DestroyPrivateDataSlot SetPrivateData GetPrivateData],
    ext::provoking_vertex,
    ext::queue_family_foreign,
    ext::robustness2,
    ext::sampler_filter_minmax,
    ext::scalar_block_layout,
    ext::separate_stencil_usage,
    ext::shader_atomic_float,
    ext::shader_atomic_float2,
    ext::shader_demote_to_helper_invocation,
    ext::shader_stencil_export,
    ext::shader_subgroup_ballot,
    ext::shader_subgroup_vote,
    ext::shader_viewport_index_layer,
    ext::subgroup_size_control,
    ext::texel_buffer_alignment,
    ext::tooling_info [GetPhysicalDeviceToolProperties],
    ext::transform_feedback [
        CmdBindTransformFeedbackBuffers CmdBeginTransformFeedback CmdEndTransformFeedback CmdBeginQueryIndexed
        CmdEndQueryIndexed CmdDrawIndirectByteCount
    ],
    ext::vertex_attribute_divisor,
    ext::vertex_input_dynamic_state [CmdSetVertexInput],
    ext::ycbcr_2plane_444_formats,
    ext::ycbcr_image_arrays,
    google::decorate_string,
    google::hlsl_functionality1,
    google::user_type,
    khr::_16bit_storage,
    khr::_8bit_storage,
    khr::bind_memory2 [BindBufferMemory2 BindImageMemory2],
    khr::buffer_device_address [
        GetBufferDeviceAddress GetBufferOpaqueCaptureAddress GetDeviceMemoryOpaqueCaptureAddress
    ],
    khr::calibrated_timestamps [GetPhysicalDeviceCalibrateableTimeDomains GetCalibratedTimestamps],
    khr::copy_commands2 [
        CmdCopyBuffer2 CmdCopyImage2 CmdCopyBufferToImage2 CmdCopyImageToBuffer2 CmdBlitImage2 CmdResolveImage2
    ],
    khr::create_renderpass2 [CreateRenderPass2 CmdBeginRenderPass2 CmdNextSubpass2 CmdEndRenderPass2],
    khr::dedicated_allocation,
    khr::depth_stencil_resolve,
    khr::descriptor_update_template [
        CreateDescriptorUpdateTemplate DestroyDescriptorUpdateTemplate UpdateDescriptorSetWithTemplate
    ],
    khr::device_group [GetDeviceGroupPeerMemoryFeatures CmdSetDeviceMask CmdDispatchBase],
    khr::draw_indirect_count [CmdDrawIndirectCount CmdDrawIndexedIndirectCount],
    khr::driver_properties,
    khr::dynamic_rendering [CmdBeginRendering CmdEndRendering],
    khr::dynamic_rendering_local_read [CmdSetRenderingAttachmentLocations CmdSetRenderingInputAttachmentIndices],
    khr::external_fence,
    khr::external_memory,
    khr::external_memory_fd [GetMemoryFd GetMemoryFdProperties],
    khr::external_semaphore,
    khr::external_semaphore_fd [GetSemaphoreFd ImportSemaphoreFd],
    khr::format_feature_flags2,
    khr::get_memory_requirements2 [
        GetImageMemoryRequirements2 GetBufferMemoryRequirements2 GetImageSparseMemoryRequirements2
    ],
    khr::image_format_list,
    khr::imageless_framebuffer,
    khr::incremental_present,
    khr::index_type_uint8,
    khr::line_rasterization [CmdSetLineStipple],
    khr::load_store_op_none,
    khr::maintenance1 [TrimCommandPool],
    khr::maintenance2,
    khr::maintenance3 [GetDescriptorSetLayoutSupport],
    khr::maintenance4 [
        GetDeviceBufferMemoryRequirements GetDeviceImageMemoryRequirements GetDeviceImageSparseMemoryRequirements
    ],
    khr::maintenance5 [
        CmdBindIndexBuffer2 GetRenderingAreaGranularity GetDeviceImageSubresourceLayout GetImageSubresourceLayout2
    ],
    khr::maintenance6 [CmdBindDescriptorSets2 CmdPushConstants2 CmdPushDescriptorSet2 CmdPushDescriptorSetWithTemplate2],
    khr::map_memory2 [MapMemory2 UnmapMemory2],
    khr::multiview,
    khr::pipeline_library,
    khr::push_descriptor [CmdPushDescriptorSet CmdPushDescriptorSetWithTemplate],
    khr::relaxed_block_layout,
    khr::sampler_mirror_clamp_to_edge,
    khr::sampler_ycbcr_conversion [CreateSamplerYcbcrConversion DestroySamplerYcbcrConversion],
    khr::separate_depth_stencil_layouts,
    khr::shader_atomic_int64,
    khr::shader_draw_parameters,
    khr::shader_expect_assume,
    khr::shader_float16_int8,
    khr::shader_float_controls,
    khr::shader_float_controls2,
    khr::shader_integer_dot_product,
    khr::shader_non_semantic_info,
    khr::shader_subgroup_extended_types,
    khr::shader_subgroup_rotate,
    khr::shader_subgroup_uniform_control_flow,
    khr::shader_terminate_invocation,
    khr::spirv_1_4,
    khr::storage_buffer_storage_class,
    khr::swapchain [
        CreateSwapchain DestroySwapchain GetSwapchainImages AcquireNextImage AcquireNextImage2 QueuePresent
        GetDeviceGroupPresentCapabilities GetDeviceGroupSurfacePresentModes GetPhysicalDevicePresentRectangles
    ],
    khr::swapchain_mutable_format,
    khr::synchronization2 [
        CmdSetEvent2 CmdResetEvent2 CmdWaitEvents2 CmdPipelineBarrier2 CmdWriteTimestamp2 QueueSubmit2
    ],
    khr::timeline_semaphore [GetSemaphoreCounterValue WaitSemaphores SignalSemaphore],
    khr::uniform_buffer_standard_layout,
    khr::variable_pointers,
    khr::vertex_attribute_divisor,
    khr::vulkan_memory_model,
    khr::workgroup_memory_explicit_layout,
    khr::zero_initialize_workgroup_memory,
};

/// An entry point's name without its vendor's suffix, and that suffix.
pub fn split_suffix(name: &str) -> (&str, &str) {
    name.split_at(name.len() - if name.ends_with("KHR") || name.ends_with("EXT") { 3 } else { 0 })
}

/// The extension that has an entry point of this name.
pub fn provider(name: &str) -> Option<&'static Extension> {
    let (command, vendor) = split_suffix(name.strip_prefix("vk")?);
    INSTANCE.iter().chain(DEVICE).find(|extension| {
        extension.name.to_bytes().get(3..6) == Some(vendor.as_bytes()) && extension.commands.contains(&command)
    })
}

/// The extensions that an instance or a device was created with.
pub struct Enabled(Vec<&'static CStr>);

impl Enabled {
    pub unsafe fn new(offered: &[Extension], names: &[*const c_char]) -> Result<Enabled> {
        let find = |&name: &*const c_char| {
            let name = CStr::from_ptr(name);
            let found = offered.iter().find(|extension| extension.name == name).map(|extension| extension.name);
            found.ok_or_else(|| {
                complain(vk::Result::ERROR_EXTENSION_NOT_PRESENT, format_args!("{name:?} is not supported"))
            })
        };
        names.iter().map(find).collect::<Result<_>>().map(Enabled)
    }

    pub fn contains(&self, name: &CStr) -> bool {
        self.0.contains(&name)
    }

    /// False for an entry point of one of the `offered` extensions that is not enabled.
    pub fn offer(&self, name: &str, offered: &[Extension]) -> bool {
        provider(name)
            .is_none_or(|needed| self.contains(needed.name) || offered.iter().all(|other| other.name != needed.name))
    }
}

pub unsafe fn enumerate(
    offered: &[Extension],
    layer: *const c_char,
    count: &mut u32,
    out: *mut vk::ExtensionProperties,
) -> Result {
    if !layer.is_null() {
        return Err(vk::Result::ERROR_LAYER_NOT_PRESENT);
    }
    enumerate_with(offered, count, out, |extension, out| {
        *out = vk::ExtensionProperties {
            extension_name: super::properties::text(extension.name.to_bytes()),
            spec_version: extension.version,
        };
    })
}
