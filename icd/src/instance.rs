//! The loader's interface, the instance, and the look-up of entry points.

use std::ffi::{CStr, c_char};

use ash::vk;

use crate::device::Device;
use crate::ffi::{self, Allocator, LoaderData, Out, Owned, Result, entry_points, enumerate, enumerate_with};
use crate::physical::extensions::{self, Enabled};
use crate::physical::{API_VERSION, PhysicalDevice};

/// An older loader knows only Vulkan 1.0, and may pass surfaces of its own making.
const OLDEST_LOADER_INTERFACE: u32 = 5;
/// This one lets a program hand the driver to the loader, by `VK_LUNARG_direct_driver_loading`.
const NEWEST_LOADER_INTERFACE: u32 = 7;

#[repr(C)]
pub struct Instance {
    loader: LoaderData,
    physical: Owned<PhysicalDevice>,
    extensions: Enabled,
}

/// The entry points that need no instance.
const GLOBAL: [&str; 5] = [
    "vkCreateInstance",
    "vkEnumerateInstanceExtensionProperties",
    "vkEnumerateInstanceLayerProperties",
    "vkEnumerateInstanceVersion",
    "vkGetInstanceProcAddr",
];

/// The version of Vulkan that brought an entry point of devices.
fn core_version(name: &str) -> Option<u32> {
    let mut found = None;
    let mut note = |version, other: &CStr| {
        found = found.or((other.to_bytes() == name.as_bytes()).then_some(version));
        std::ptr::null()
    };
    note(0, c"vkGetDeviceProcAddr");
    ash::DeviceFnV1_0::load(|other| note(0, other));
    ash::DeviceFnV1_1::load(|other| note(vk::API_VERSION_1_1, other));
    ash::DeviceFnV1_2::load(|other| note(vk::API_VERSION_1_2, other));
    ash::DeviceFnV1_3::load(|other| note(vk::API_VERSION_1_3, other));
    found
}

fn device_offers(device: &Device, name: &str) -> bool {
    let strict = device.extensions.contains(ash::khr::maintenance5::NAME);
    match core_version(name) {
        Some(version) => version <= device.api_version || !strict,
        // Messengers and their messages belong to the instance.
        None if name.contains("DebugUtils") => !name.contains("DebugUtilsMess"),
        None => {
            !name.contains("PhysicalDevice")
                && extensions::provider(name).is_some_and(|needed| device.extensions.contains(needed.name))
        }
    }
}

/// An extension's name for an entry point that has since become core finds the core one.
unsafe fn look_up(name: *const c_char, offered: impl Fn(&str) -> bool) -> *const () {
    let Ok(name) = CStr::from_ptr(name).to_str() else { return std::ptr::null() };
    let core = extensions::split_suffix(name).0;
    let mut entry_points = crate::ENTRY_POINTS.iter().copied().flatten();
    let found = entry_points.find(|entry| entry.0 == name || (entry.0 == core && extensions::provider(name).is_some()));
    found.filter(|_| offered(name)).map_or(std::ptr::null(), |entry| entry.1)
}

/// # Safety
/// As for `vkGetInstanceProcAddr`.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn vk_icdGetInstanceProcAddr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    std::mem::transmute(ffi::guard(|| match CStr::from_ptr(name).to_bytes() {
        b"vk_icdNegotiateLoaderICDInterfaceVersion" => vk_icdNegotiateLoaderICDInterfaceVersion as *const (),
        b"vk_icdGetPhysicalDeviceProcAddr" => vk_icdGetPhysicalDeviceProcAddr as *const (),
        _ => vkGetInstanceProcAddr(ffi::Object::optional(instance), name),
    }))
}

/// # Safety
/// As for `vkGetInstanceProcAddr`.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn vk_icdGetPhysicalDeviceProcAddr(
    _: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    let takes_physical_device = |name: &str| {
        name.starts_with("vkGetPhysicalDevice") || name.starts_with("vkEnumerateDevice") || name == "vkCreateDevice"
    };
    std::mem::transmute(ffi::guard(|| look_up(name, takes_physical_device)))
}

#[unsafe(no_mangle)]
pub extern "system" fn vk_icdNegotiateLoaderICDInterfaceVersion(version: &mut u32) -> vk::Result {
    *version = NEWEST_LOADER_INTERFACE.min(*version);
    if *version < OLDEST_LOADER_INTERFACE { vk::Result::ERROR_INCOMPATIBLE_DRIVER } else { vk::Result::SUCCESS }
}

entry_points!(
    fn vkGetInstanceProcAddr(instance: Option<&Instance>, name: *const c_char) -> *const () {
        look_up(name, |name| match instance {
            Some(instance) => instance.extensions.offer(name, extensions::INSTANCE),
            None => GLOBAL.contains(&name),
        })
    }

    fn vkGetDeviceProcAddr(device: &Device, name: *const c_char) -> *const () {
        look_up(name, |name| device_offers(device, name))
    }

    fn vkEnumerateInstanceVersion(version: &mut u32) -> Result {
        *version = API_VERSION;
        Ok(())
    }

    fn vkEnumerateInstanceLayerProperties(count: &mut u32, out: *mut vk::LayerProperties) -> Result {
        enumerate(&[], count, out)
    }

    fn vkEnumerateInstanceExtensionProperties(
        layer: *const c_char,
        count: &mut u32,
        out: *mut vk::ExtensionProperties,
    ) -> Result {
        extensions::enumerate(extensions::INSTANCE, layer, count, out)
    }

    fn vkCreateInstance(info: &vk::InstanceCreateInfo, _allocator: Allocator, out: Out<Instance>) -> Result {
        if cfg!(feature = "own-allocator") {
            cranepipe_render::reserve::keep().map_err(ffi::failed)?;
        }
        let names = ffi::array(info.enabled_extension_count, info.pp_enabled_extension_names);
        out.put(Enabled::new(extensions::INSTANCE, names).map(|extensions| Instance {
            loader: LoaderData::default(),
            physical: Owned::new(PhysicalDevice::new(
                info.p_application_info.as_ref().map_or(0, |app| app.api_version),
            )),
            extensions,
        }))
    }

    fn vkDestroyInstance(_instance: Option<Owned<Instance>>, _allocator: Allocator) {}

    fn vkEnumeratePhysicalDevices(instance: &Instance, count: &mut u32, out: *mut vk::PhysicalDevice) -> Result {
        enumerate(&[instance.physical.handle()], count, out)
    }

    fn vkEnumeratePhysicalDeviceGroups(
        instance: &Instance,
        count: &mut u32,
        out: *mut vk::PhysicalDeviceGroupProperties,
    ) -> Result {
        enumerate_with(&[instance.physical.handle()], count, out, |&physical, group| {
            (group.physical_device_count, group.physical_devices[0]) = (1, physical);
            group.subset_allocation = vk::FALSE;
        })
    }
);
