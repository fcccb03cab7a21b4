//! The loader's interface to drivers, as its document LoaderDriverInterface.md states it.

use std::ffi::CStr;

use cranepipe_harness::*;

use crate::common::*;

fn look_up(name: &CStr) -> vk::PFN_vkVoidFunction {
    unsafe { (without_loader().static_fn().get_instance_proc_addr)(vk::Instance::null(), name.as_ptr()) }
}

#[test]
fn versions_five_to_seven_are_agreed_on() {
    let negotiate: unsafe extern "system" fn(&mut u32) -> vk::Result =
        unsafe { std::mem::transmute(look_up(c"vk_icdNegotiateLoaderICDInterfaceVersion").unwrap()) };
    let agreed = |mut version| unsafe { negotiate(&mut version) }.result_with_success(version);
    assert_eq!([4, 5, 6, 7, 99].map(agreed), [Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER), Ok(5), Ok(6), Ok(7), Ok(7)]);
}

#[test]
fn exactly_the_entry_points_of_physical_devices_are_found_as_such() {
    let find: vk::PFN_vkGetInstanceProcAddr =
        unsafe { std::mem::transmute(look_up(c"vk_icdGetPhysicalDeviceProcAddr").unwrap()) };
    let found = |name: &CStr| unsafe { find(vk::Instance::null(), name.as_ptr()) }.is_some();
    let of_physical_devices =
        [c"vkGetPhysicalDeviceFeatures2KHR", c"vkCreateDevice", c"vkEnumerateDeviceExtensionProperties"];
    assert_eq!(of_physical_devices.map(found), [true; 3]);
    assert_eq!([c"vkEnumeratePhysicalDevices", c"vkCmdDraw", c"vkGetPhysicalDeviceNothing"].map(found), [false; 3]);
}

#[test]
fn a_device_offers_none_of_the_entry_points_of_messengers() {
    let names = [ash::ext::debug_utils::NAME.as_ptr()];
    unsafe {
        let info = vk::InstanceCreateInfo::default().enabled_extension_names(&names);
        let instance = without_loader().create_instance(&info, None).unwrap();
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
        let device = instance.create_device(instance.enumerate_physical_devices().unwrap()[0], &info, None).unwrap();
        let found = [c"vkCmdEndDebugUtilsLabelEXT", c"vkSubmitDebugUtilsMessageEXT", c"vkCreateDebugUtilsMessengerEXT"]
            .map(|name| instance.get_device_proc_addr(device.handle(), name.as_ptr()).is_some());
        assert_eq!(found, [true, false, false]);
        device.destroy_device(None);
        instance.destroy_instance(None);
    }
}
