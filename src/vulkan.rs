//! The whole Vulkan driver, linked into the program.

use ash::vk;

/// The entry point of Vulkan on this driver. It needs no loader and no shared library, and so has no layers.
///
/// ```
/// use cranepipe::ash::vk;
///
/// unsafe {
///     let instance = cranepipe::vulkan().create_instance(&vk::InstanceCreateInfo::default(), None)?;
///     let properties = instance.get_physical_device_properties(instance.enumerate_physical_devices()?[0]);
///     assert!(properties.device_name_as_c_str()?.to_str()?.starts_with("cranepipe"));
///     instance.destroy_instance(None);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn vulkan() -> ash::Entry {
    let get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr = vulkan_cranepipe::vk_icdGetInstanceProcAddr;
    // SAFETY: the function is `vkGetInstanceProcAddr`, and lasts as long as the program.
    unsafe { ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr }) }
}
