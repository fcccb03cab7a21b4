//! The instance and the device.

use std::cell::RefCell;
use std::ffi::{CStr, c_void};
use std::sync::Mutex;

use ash::ext::debug_utils;
use ash::vk;

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// Runs under the Khronos validation layer, whose errors fail the test when the [`Gpu`] is dropped.
    pub validate: bool,
    /// Zero is Vulkan 1.0.
    pub api_version: u32,
    pub instance_extensions: &'a [&'a CStr],
    pub device_extensions: &'a [&'a CStr],
    /// A chain of feature structures for the device, in place of all that Vulkan 1.2 added. Every Vulkan 1.0 feature
    /// but robust access is on anyway.
    pub features: Option<*const c_void>,
}

type Destructor = Box<dyn FnOnce(&Gpu)>;

/// The loader's first device.
pub struct Gpu {
    pub entry: ash::Entry,
    pub instance: ash::Instance,
    pub physical: vk::PhysicalDevice,
    /// The lower of the version that was asked for and the device's.
    pub api_version: u32,
    /// What the device has, if the version is 1.2 or later.
    pub features_1_2: vk::PhysicalDeviceVulkan12Features<'static>,
    pub device: ash::Device,
    pub queue: vk::Queue,
    pub pool: vk::CommandPool,
    messenger: Option<vk::DebugUtilsMessengerEXT>,
    errors: Box<Mutex<Vec<String>>>,
    destructors: RefCell<Vec<Destructor>>,
}

unsafe extern "system" fn note_error(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT,
    errors: *mut c_void,
) -> vk::Bool32 {
    let (message, errors) = unsafe { (CStr::from_ptr((*data).p_message), &*errors.cast::<Mutex<Vec<String>>>()) };
    errors.lock().unwrap().push(message.to_string_lossy().into());
    vk::FALSE
}

impl Gpu {
    pub fn new(options: &Options) -> Gpu {
        let pointers = |names: &[&CStr]| Vec::from_iter(names.iter().map(|name| name.as_ptr()));
        let (mut layers, mut extensions) = (Vec::new(), pointers(options.instance_extensions));
        if options.validate {
            layers.push(c"VK_LAYER_KHRONOS_validation".as_ptr());
            extensions.push(debug_utils::NAME.as_ptr());
        }
        let application = vk::ApplicationInfo::default().api_version(options.api_version.max(vk::API_VERSION_1_0));
        let info = vk::InstanceCreateInfo::default()
            .application_info(&application)
            .enabled_layer_names(&layers)
            .enabled_extension_names(&extensions);
        let entry = unsafe { ash::Entry::load() }.expect("the Vulkan loader should be installed");
        let instance = unsafe { entry.create_instance(&info, None) }.unwrap();

        let errors = Box::<Mutex<Vec<String>>>::default();
        let messenger = options.validate.then(|| {
            let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
                .message_severity(vk::DebugUtilsMessageSeverityFlagsEXT::ERROR)
                .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
                .pfn_user_callback(Some(note_error))
                .user_data((&raw const *errors).cast_mut().cast());
            unsafe { debug_utils::Instance::new(&entry, &instance).create_debug_utils_messenger(&info, None) }.unwrap()
        });

        let physical = unsafe { instance.enumerate_physical_devices() }.unwrap()[0];
        let features = unsafe { instance.get_physical_device_features(physical) }.robust_buffer_access(false);
        let api_version =
            unsafe { instance.get_physical_device_properties(physical) }.api_version.min(application.api_version);
        let (mut features_1_2, mut chain) = (vk::PhysicalDeviceVulkan12Features::default(), std::ptr::null());
        if api_version >= vk::API_VERSION_1_2 {
            let mut query = vk::PhysicalDeviceFeatures2::default().push_next(&mut features_1_2);
            unsafe { instance.get_physical_device_features2(physical, &mut query) };
            chain = (&raw const features_1_2).cast();
        }
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let extensions = pointers(options.device_extensions);
        let info = vk::DeviceCreateInfo { p_next: options.features.unwrap_or(chain), ..Default::default() }
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions)
            .enabled_features(&features);
        let device = unsafe { instance.create_device(physical, &info, None) }.unwrap();
        let queue = unsafe { device.get_device_queue(0, 0) };
        let pool = unsafe { device.create_command_pool(&vk::CommandPoolCreateInfo::default(), None) }.unwrap();
        Gpu {
            entry,
            instance,
            physical,
            api_version,
            features_1_2,
            device,
            queue,
            pool,
            messenger,
            errors,
            destructors: RefCell::default(),
        }
    }

    pub fn name(&self) -> String {
        let properties = unsafe { self.instance.get_physical_device_properties(self.physical) };
        properties.device_name_as_c_str().unwrap().to_string_lossy().into()
    }

    pub fn features(&self) -> vk::PhysicalDeviceFeatures {
        unsafe { self.instance.get_physical_device_features(self.physical) }
    }

    /// Destroys a new object along with the device: `gpu.keep(created, ash::Device::destroy_event)`.
    #[track_caller]
    pub fn keep<T: Copy + 'static>(
        &self,
        created: ash::prelude::VkResult<T>,
        destroy: unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks>),
    ) -> T {
        let handle = created.unwrap();
        self.destructors.borrow_mut().push(Box::new(move |gpu| unsafe { destroy(&gpu.device, handle, None) }));
        handle
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        unsafe {
            // A test may have lost the device on purpose.
            self.device.device_wait_idle().ok();
            self.device.destroy_command_pool(self.pool, None);
            self.destructors.take().into_iter().rev().for_each(|destroy| destroy(self));
            self.device.destroy_device(None);
            if let Some(messenger) = self.messenger {
                debug_utils::Instance::new(&self.entry, &self.instance).destroy_debug_utils_messenger(messenger, None);
            }
            self.instance.destroy_instance(None);
        }
        let errors = self.errors.get_mut().unwrap();
        errors.iter().for_each(|error| eprintln!("{error}"));
        assert!(errors.is_empty() || std::thread::panicking(), "the validation layer found errors");
    }
}
