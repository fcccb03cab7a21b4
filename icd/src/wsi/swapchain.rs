//! Swapchains. Images lie in memory that a window system can map, so presenting copies nothing here.

use std::fs::File;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use ash::vk;
use cranepipe_render::{Signal, Submission};
use cranepipe_texel::{Aspect, ImageShape, PADDING};
use parking_lot::Mutex;

use super::{Surface, wayland, x11};
use crate::device::Device;
use crate::external::SharedMemory;
use crate::ffi::{Allocator, Object, Out, Owned, Result, array, array_mut, entry_points, enumerate};
use crate::image::Image;
use crate::pages::Pages;
use crate::physical::formats::format;
use crate::queue::Queue;

struct Slot {
    image: Owned<Image>,
    /// 1 while the application can acquire the image.
    available: Arc<Signal>,
}

enum Painter {
    X11(x11::Painter),
    Wayland(wayland::Painter),
}

/// What the queue needs to present.
struct Presenter {
    extent: vk::Extent2D,
    memory: Vec<Arc<Pages>>,
    /// Taken when the swapchain is destroyed, after which the application may close its connection.
    painter: Mutex<Option<Painter>>,
    /// The `VkResult` that the last presentation ended in.
    status: AtomicI32,
}

impl Presenter {
    unsafe fn show(&self, index: usize, texels: &cranepipe_texel::Surface) {
        let painted = self.painter.lock().as_mut().map(|painter| match painter {
            Painter::X11(painter) => painter.paint(index, texels),
            Painter::Wayland(painter) => painter.paint(texels),
        });
        let status = match painted {
            Some(Ok(extent)) if extent != self.extent => vk::Result::SUBOPTIMAL_KHR,
            Some(Err(error)) => error,
            _ => vk::Result::SUCCESS,
        };
        self.status.store(status.as_raw(), Ordering::Relaxed);
    }

    fn status(&self) -> vk::Result {
        vk::Result::from_raw(self.status.load(Ordering::Relaxed))
    }
}

pub struct Swapchain {
    slots: Vec<Slot>,
    presenter: Arc<Presenter>,
    /// Images are handed out in turn, from this one on.
    next: usize,
    /// Wayland's requests must be sent before `vkQueuePresentKHR` returns, to keep their order with the application's.
    synchronous: bool,
}

impl Swapchain {
    unsafe fn new(info: &vk::SwapchainCreateInfoKHR) -> Result<Swapchain> {
        let extent = info.image_extent;
        let (mut slots, mut files, mut memory) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..info.min_image_count {
            let mut image = Image::new(ImageShape::flat(format(info.image_format)?, extent.width, extent.height))?;
            let SharedMemory { file, mapping } = SharedMemory::new(image.layout.size() + PADDING)?;
            let pages = Arc::new(Pages::Shared(mapping));
            image.bind(&pages, pages.range())?;
            slots.push(Slot { image: Owned::new(image), available: Signal::new(1) });
            files.push(file);
            memory.push(pages);
        }
        let painter = match info.surface.get() {
            Surface::Headless => None,
            Surface::X11(window) => {
                Some(Painter::X11(x11::Painter::new(window.clone(), &Vec::from_iter(files.iter().map(File::as_fd)))?))
            }
            Surface::Wayland(window) => Some(Painter::Wayland(wayland::Painter::new(window, info.present_mode)?)),
        };
        let presenter = Presenter { extent, memory, painter: Mutex::new(painter), status: AtomicI32::new(0) };
        Ok(Swapchain {
            slots,
            presenter: Arc::new(presenter),
            next: 0,
            synchronous: matches!(info.surface.get(), Surface::Wayland(_)),
        })
    }

    pub fn memory(&self, index: u32) -> &Arc<Pages> {
        &self.presenter.memory[index as usize]
    }

    fn available(&self) -> Option<usize> {
        let count = self.slots.len();
        (self.next..self.next + count)
            .map(|index| index % count)
            .find(|&index| self.slots[index].available.value() != 0)
    }

    fn presentation(&self, index: usize) -> Submission {
        let (slot, presenter) = (&self.slots[index], self.presenter.clone());
        let texels = slot.image.texels().surface(Aspect::Color, 0);
        Submission {
            // SAFETY: the presenter owns the image's memory.
            action: Some(Box::new(move || unsafe { presenter.show(index, &texels) })),
            signals: vec![(slot.available.clone(), 1)],
            ..Submission::default()
        }
    }
}

impl Drop for Swapchain {
    fn drop(&mut self) {
        self.presenter.painter.lock().take();
        self.presenter.memory.iter().for_each(|pages| pages.discard());
    }
}

fn outcome(code: vk::Result) -> Result {
    if code == vk::Result::SUCCESS { Ok(()) } else { Err(code) }
}

entry_points!(
    fn vkCreateSwapchainKHR(
        _device: &Device,
        info: &vk::SwapchainCreateInfoKHR,
        _allocator: Allocator,
        out: Out<Swapchain>,
    ) -> Result {
        out.put(Swapchain::new(info))
    }

    fn vkDestroySwapchainKHR(_device: &Device, _swapchain: Option<Owned<Swapchain>>, _allocator: Allocator) {}

    fn vkGetSwapchainImagesKHR(
        _device: &Device,
        swapchain: &Swapchain,
        count: &mut u32,
        out: *mut vk::Image,
    ) -> Result {
        enumerate(&Vec::from_iter(swapchain.slots.iter().map(|slot| slot.image.handle())), count, out)
    }

    fn vkAcquireNextImage2KHR(device: &Device, info: &vk::AcquireNextImageInfoKHR, out: &mut u32) -> Result {
        let swapchain = info.swapchain.get_mut();
        match device.wait(info.timeout, &|| swapchain.available().is_some()) {
            Err(vk::Result::TIMEOUT) if info.timeout == 0 => return Err(vk::Result::NOT_READY),
            waited => waited?,
        }
        let status = swapchain.presenter.status();
        if status.as_raw() >= 0
            && let Some(index) = swapchain.available()
        {
            (*out, swapchain.next) = (index as u32, index + 1);
            device.render.signal(&swapchain.slots[index].available, 0);
            let semaphore = info.semaphore.optional().map(|semaphore| semaphore.signal(1).0);
            semaphore.iter().chain(info.fence.optional()).for_each(|signal| device.render.signal(signal, 1));
        }
        outcome(status)
    }

    fn vkAcquireNextImageKHR(
        device: &Device,
        swapchain: vk::SwapchainKHR,
        timeout: u64,
        semaphore: vk::Semaphore,
        fence: vk::Fence,
        out: &mut u32,
    ) -> Result {
        vkAcquireNextImage2KHR(
            device,
            &vk::AcquireNextImageInfoKHR { swapchain, timeout, semaphore, fence, ..Default::default() },
            out,
        )
    }

    fn vkQueuePresentKHR(queue: &Queue, info: &vk::PresentInfoKHR) -> Result {
        let waits =
            array(info.wait_semaphore_count, info.p_wait_semaphores).iter().map(|semaphore| semaphore.get().wait(1));
        let mut waits = Vec::from_iter(waits);
        let mut statuses = Vec::new();
        for (swapchain, &index) in
            array(info.swapchain_count, info.p_swapchains).iter().zip(array(info.swapchain_count, info.p_image_indices))
        {
            statuses.push(swapchain.get().presenter.status());
            queue.submit(Submission {
                waits: std::mem::take(&mut waits),
                ..swapchain.get().presentation(index as usize)
            })?;
            if swapchain.get().synchronous {
                crate::queue::vkQueueWaitIdle(queue)?;
            }
        }
        array_mut(info.swapchain_count, info.p_results)
            .iter_mut()
            .zip(&statuses)
            .for_each(|(out, status)| *out = *status);
        statuses.into_iter().filter(|&status| status != vk::Result::SUCCESS).min().map_or(Ok(()), Err)
    }
);
