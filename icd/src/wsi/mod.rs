//! Surfaces: X11 and Wayland windows, and headless ones that show nothing.

pub mod swapchain;
mod wayland;
mod x11;

use std::ffi::c_void;
use std::sync::Arc;

use ash::vk;

use self::x11::{Display, Window};
use crate::device::Device;
use crate::ffi::{Allocator, Object, Out, Owned, Result, entry_points, enumerate, enumerate_with, find_mut};
use crate::instance::Instance;
use crate::physical::PhysicalDevice;
use crate::physical::properties::MAX_IMAGE_EXTENT;

const MIN_IMAGES: u32 = 2;
const LARGEST: vk::Extent2D = vk::Extent2D { width: MAX_IMAGE_EXTENT, height: MAX_IMAGE_EXTENT };

/// Only Wayland tells of a display's refresh. Elsewhere, all modes show each image as soon as it is ready.
const PRESENT_MODES: [vk::PresentModeKHR; 4] = {
    use vk::PresentModeKHR as Mode;
    [Mode::FIFO, Mode::FIFO_RELAXED, Mode::MAILBOX, Mode::IMMEDIATE]
};

fn lost<E>(_: E) -> vk::Result {
    vk::Result::ERROR_SURFACE_LOST_KHR
}

pub enum Surface {
    Headless,
    Wayland(wayland::Window),
    X11(Arc<Window>),
}

impl Surface {
    unsafe fn x11(connection: *mut c_void, id: u32) -> Result<Surface> {
        Ok(Surface::X11(Arc::new(Window { display: Display::new(connection)?, id })))
    }

    /// `None` if the swapchain decides.
    fn extent(&self) -> Result<Option<vk::Extent2D>> {
        match self {
            Surface::Headless | Surface::Wayland(_) => Ok(None),
            Surface::X11(window) => Ok(Some(window.geometry()?.0)),
        }
    }

    fn formats(&self) -> Vec<vk::SurfaceFormatKHR> {
        use vk::Format as F;
        let formats: &[F] = match self {
            Surface::Headless => &[F::B8G8R8A8_UNORM, F::B8G8R8A8_SRGB, F::R8G8B8A8_UNORM, F::R8G8B8A8_SRGB],
            Surface::X11(_) | Surface::Wayland(_) => &[F::B8G8R8A8_UNORM, F::B8G8R8A8_SRGB],
        };
        formats
            .iter()
            .map(|&format| vk::SurfaceFormatKHR { format, color_space: vk::ColorSpaceKHR::SRGB_NONLINEAR })
            .collect()
    }
}

entry_points!(
    fn vkCreateHeadlessSurfaceEXT(
        _instance: &Instance,
        _info: *const (),
        _allocator: Allocator,
        out: Out<Surface>,
    ) -> Result {
        out.put(Ok(Surface::Headless))
    }

    fn vkCreateXcbSurfaceKHR(
        _instance: &Instance,
        info: &vk::XcbSurfaceCreateInfoKHR,
        _allocator: Allocator,
        out: Out<Surface>,
    ) -> Result {
        out.put(Surface::x11(info.connection.cast(), info.window))
    }

    fn vkCreateXlibSurfaceKHR(
        _instance: &Instance,
        info: &vk::XlibSurfaceCreateInfoKHR,
        _allocator: Allocator,
        out: Out<Surface>,
    ) -> Result {
        out.put(Surface::x11(x11::connection_of(info.dpy.cast())?, info.window as u32))
    }

    fn vkCreateWaylandSurfaceKHR(
        _instance: &Instance,
        info: &vk::WaylandSurfaceCreateInfoKHR,
        _allocator: Allocator,
        out: Out<Surface>,
    ) -> Result {
        out.put(Ok(Surface::Wayland(wayland::Window { display: info.display.cast(), surface: info.surface.cast() })))
    }

    /// Every compositor takes shared memory.
    fn vkGetPhysicalDeviceWaylandPresentationSupportKHR(_gpu: &PhysicalDevice) -> u32 {
        vk::TRUE
    }

    fn vkDestroySurfaceKHR(_instance: &Instance, _surface: Option<Owned<Surface>>, _allocator: Allocator) {}

    fn vkGetPhysicalDeviceXcbPresentationSupportKHR(
        _gpu: &PhysicalDevice,
        _family: u32,
        connection: *mut c_void,
        visual: u32,
    ) -> u32 {
        Display::new(connection).is_ok_and(|display| display.can_show(visual)).into()
    }

    fn vkGetPhysicalDeviceXlibPresentationSupportKHR(
        gpu: &PhysicalDevice,
        family: u32,
        display: *mut c_void,
        visual: u64,
    ) -> u32 {
        let supports =
            |connection| vkGetPhysicalDeviceXcbPresentationSupportKHR(gpu, family, connection, visual as u32);
        x11::connection_of(display).map_or(vk::FALSE, supports)
    }

    fn vkGetPhysicalDeviceSurfaceSupportKHR(
        _gpu: &PhysicalDevice,
        _family: u32,
        surface: &Surface,
        out: &mut vk::Bool32,
    ) -> Result {
        *out = match surface {
            Surface::Headless | Surface::Wayland(_) => vk::TRUE,
            Surface::X11(window) => window.is_supported()?.into(),
        };
        Ok(())
    }

    fn vkGetPhysicalDeviceSurfaceCapabilitiesKHR(
        _gpu: &PhysicalDevice,
        surface: &Surface,
        out: &mut vk::SurfaceCapabilitiesKHR,
    ) -> Result {
        use vk::ImageUsageFlags as Usage;
        let (extent, square) = (surface.extent()?, |size| vk::Extent2D { width: size, height: size });
        let transfers = Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        *out = vk::SurfaceCapabilitiesKHR {
            min_image_count: MIN_IMAGES,
            max_image_count: 0,
            current_extent: extent.unwrap_or(square(u32::MAX)),
            min_image_extent: extent.unwrap_or(square(1)),
            max_image_extent: extent.unwrap_or(LARGEST),
            max_image_array_layers: 1,
            supported_transforms: vk::SurfaceTransformFlagsKHR::IDENTITY,
            current_transform: vk::SurfaceTransformFlagsKHR::IDENTITY,
            supported_composite_alpha: vk::CompositeAlphaFlagsKHR::OPAQUE | vk::CompositeAlphaFlagsKHR::INHERIT,
            supported_usage_flags: transfers
                | Usage::SAMPLED
                | Usage::STORAGE
                | Usage::COLOR_ATTACHMENT
                | Usage::INPUT_ATTACHMENT,
        };
        Ok(())
    }

    fn vkGetPhysicalDeviceSurfaceCapabilities2KHR(
        gpu: &PhysicalDevice,
        info: &vk::PhysicalDeviceSurfaceInfo2KHR,
        out: &mut vk::SurfaceCapabilities2KHR,
    ) -> Result {
        if let Some(protected) = find_mut::<vk::SurfaceProtectedCapabilitiesKHR>(out) {
            protected.supports_protected = vk::FALSE;
        }
        vkGetPhysicalDeviceSurfaceCapabilitiesKHR(gpu, info.surface.get(), &mut out.surface_capabilities)
    }

    fn vkGetPhysicalDeviceSurfaceFormatsKHR(
        _gpu: &PhysicalDevice,
        surface: &Surface,
        count: &mut u32,
        out: *mut vk::SurfaceFormatKHR,
    ) -> Result {
        enumerate(&surface.formats(), count, out)
    }

    fn vkGetPhysicalDeviceSurfaceFormats2KHR(
        _gpu: &PhysicalDevice,
        info: &vk::PhysicalDeviceSurfaceInfo2KHR,
        count: &mut u32,
        out: *mut vk::SurfaceFormat2KHR,
    ) -> Result {
        enumerate_with(&info.surface.get().formats(), count, out, |&format, out| out.surface_format = format)
    }

    fn vkGetPhysicalDeviceSurfacePresentModesKHR(
        _gpu: &PhysicalDevice,
        _surface: &Surface,
        count: &mut u32,
        out: *mut vk::PresentModeKHR,
    ) -> Result {
        enumerate(&PRESENT_MODES, count, out)
    }

    fn vkGetPhysicalDevicePresentRectanglesKHR(
        _gpu: &PhysicalDevice,
        surface: &Surface,
        count: &mut u32,
        out: *mut vk::Rect2D,
    ) -> Result {
        enumerate(&[surface.extent()?.unwrap_or(LARGEST).into()], count, out)
    }

    fn vkGetDeviceGroupPresentCapabilitiesKHR(
        _device: &Device,
        out: &mut vk::DeviceGroupPresentCapabilitiesKHR,
    ) -> Result {
        out.present_mask = std::array::from_fn(|device| u32::from(device == 0));
        out.modes = vk::DeviceGroupPresentModeFlagsKHR::LOCAL;
        Ok(())
    }

    fn vkGetDeviceGroupSurfacePresentModesKHR(
        _device: &Device,
        _surface: &Surface,
        out: &mut vk::DeviceGroupPresentModeFlagsKHR,
    ) -> Result {
        *out = vk::DeviceGroupPresentModeFlagsKHR::LOCAL;
        Ok(())
    }
);
