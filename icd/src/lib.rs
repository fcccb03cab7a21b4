//! The Vulkan entry points of cranepipe: handles and create-infos in, calls on `cranepipe_render` out.
//!
//! Start at `ffi` for how an entry point is written, and at `physical` for what the driver offers. Each entry point is
//! implemented in its newest form, and the older forms are translated to that.

#![allow(
    unsafe_op_in_unsafe_fn,
    reason = "all unsafe functions here share one contract: their arguments follow Vulkan's rules of valid usage"
)]

mod address;
mod commands;
mod descriptor;
mod device;
mod external;
mod ffi;
mod host_copy;
mod image;
mod instance;
mod memory;
mod messages;
mod pages;
mod physical;
mod pipeline;
mod query;
mod queue;
mod regions;
mod render_pass;
mod sampler;
mod sync;
mod time;
mod wsi;

use ash::vk;
pub use instance::{
    vk_icdGetInstanceProcAddr, vk_icdGetPhysicalDeviceProcAddr, vk_icdNegotiateLoaderICDInterfaceVersion,
};

#[cfg(feature = "own-allocator")]
#[global_allocator]
static ALLOCATOR: cranepipe_render::reserve::Allocator = cranepipe_render::reserve::Allocator;

const ENTRY_POINTS: &[&[ffi::EntryPoint]] = &[
    address::ENTRY_POINTS,
    commands::ENTRY_POINTS,
    commands::bind::ENTRY_POINTS,
    commands::draw::ENTRY_POINTS,
    commands::feedback::ENTRY_POINTS,
    commands::rendering::ENTRY_POINTS,
    commands::state::ENTRY_POINTS,
    commands::sync::ENTRY_POINTS,
    commands::transfer::ENTRY_POINTS,
    descriptor::ENTRY_POINTS,
    descriptor::update::ENTRY_POINTS,
    device::ENTRY_POINTS,
    host_copy::ENTRY_POINTS,
    image::ENTRY_POINTS,
    instance::ENTRY_POINTS,
    memory::ENTRY_POINTS,
    messages::ENTRY_POINTS,
    physical::ENTRY_POINTS,
    physical::formats::ENTRY_POINTS,
    pipeline::ENTRY_POINTS,
    pipeline::cache::ENTRY_POINTS,
    query::ENTRY_POINTS,
    queue::ENTRY_POINTS,
    render_pass::ENTRY_POINTS,
    sampler::ENTRY_POINTS,
    sync::ENTRY_POINTS,
    time::ENTRY_POINTS,
    wsi::ENTRY_POINTS,
    wsi::swapchain::ENTRY_POINTS,
];

macro_rules! objects {
    ($($handle:ident => $object:ty,)*) => {$(
        impl ffi::Object for vk::$handle {
            type Target = $object;
        }
    )*};
}

objects! {
    Buffer => memory::Buffer,
    BufferView => memory::BufferView,
    CommandBuffer => commands::CommandBuffer,
    CommandPool => commands::CommandPool,
    DescriptorPool => descriptor::DescriptorPool,
    DescriptorSet => descriptor::DescriptorSet,
    DescriptorSetLayout => std::sync::Arc<descriptor::SetLayout>,
    DescriptorUpdateTemplate => descriptor::update::Template,
    DeviceMemory => memory::DeviceMemory,
    Fence => sync::Flag,
    Framebuffer => render_pass::Framebuffer,
    Image => image::Image,
    ImageView => image::ImageView,
    Instance => instance::Instance,
    Pipeline => pipeline::Pipeline,
    PipelineLayout => descriptor::PipelineLayout,
    RenderPass => std::sync::Arc<render_pass::RenderPass>,
    Sampler => std::sync::Arc<cranepipe_texel::Sampler>,
    SamplerYcbcrConversion => cranepipe_texel::Conversion,
    Semaphore => sync::Semaphore,
    ShaderModule => std::sync::Arc<cranepipe_render::Module>,
    SurfaceKHR => wsi::Surface,
    SwapchainKHR => wsi::swapchain::Swapchain,
}
