//! Wayland surfaces, through the application's own connection. The library is loaded on first use.

use std::ffi::c_void;
use std::os::fd::{AsFd, AsRawFd};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use ash::vk;
use cranepipe_texel::Surface;
use memmap2::MmapRaw;
use wayland_client::backend::{Backend, ObjectId};
use wayland_client::globals::{GlobalListContents, registry_queue_init};
use wayland_client::protocol::wl_buffer::WlBuffer;
use wayland_client::protocol::wl_callback::WlCallback;
use wayland_client::protocol::wl_registry::WlRegistry;
use wayland_client::protocol::wl_shm::{Format, WlShm};
use wayland_client::protocol::wl_shm_pool::WlShmPool;
use wayland_client::protocol::wl_surface::WlSurface;
use wayland_client::{Connection, Dispatch, EventQueue, Proxy, QueueHandle, delegate_noop};

use super::lost;
use crate::external::SharedMemory;
use crate::ffi::Result;

/// The application's `wl_display` and `wl_surface`.
pub struct Window {
    pub display: *mut c_void,
    pub surface: *mut c_void,
}

/// A compositor sends no frame event for a hidden window, and presenting must still end.
const LONGEST_REFRESH: Duration = Duration::from_millis(100);

/// The receiver of the painter's events, which do not mix with the application's.
#[derive(Default)]
struct Events {
    /// The compositor has yet to say that it has shown the last image.
    awaits_frame: bool,
}

impl Dispatch<WlCallback, ()> for Events {
    fn event(
        events: &mut Events,
        _: &WlCallback,
        _: <WlCallback as Proxy>::Event,
        _: &(),
        _: &Connection,
        _: &QueueHandle<Events>,
    ) {
        events.awaits_frame = false;
    }
}

delegate_noop!(Events: ignore WlShm);
delegate_noop!(Events: WlShmPool);

impl Dispatch<WlRegistry, GlobalListContents> for Events {
    fn event(
        _: &mut Events,
        _: &WlRegistry,
        _: <WlRegistry as Proxy>::Event,
        _: &GlobalListContents,
        _: &Connection,
        _: &QueueHandle<Events>,
    ) {
    }
}

/// A buffer's only event is its release, and its data says whether the compositor holds it.
impl Dispatch<WlBuffer, AtomicBool> for Events {
    fn event(
        _: &mut Events,
        _: &WlBuffer,
        _: <WlBuffer as Proxy>::Event,
        held: &AtomicBool,
        _: &Connection,
        _: &QueueHandle<Events>,
    ) {
        held.store(false, Ordering::Relaxed);
    }
}

/// Copies images into buffers of its own, since a compositor may hold a buffer for as long as it likes.
pub struct Painter {
    buffers: Vec<(WlBuffer, MmapRaw)>,
    surface: WlSurface,
    shm: WlShm,
    queue: EventQueue<Events>,
    events: Events,
    /// It shows at most one image in each refresh.
    paced: bool,
}

impl Painter {
    pub unsafe fn new(window: &Window, mode: vk::PresentModeKHR) -> Result<Painter> {
        let connection = Connection::from_backend(Backend::from_foreign_display(window.display.cast()));
        let (globals, queue) = registry_queue_init::<Events>(&connection).map_err(lost)?;
        let shm = globals.bind(&queue.handle(), 1..=1, ()).map_err(lost)?;
        let id = ObjectId::from_ptr(WlSurface::interface(), window.surface.cast()).map_err(lost)?;
        let surface = WlSurface::from_id(&connection, id).map_err(lost)?;
        let paced = matches!(mode, vk::PresentModeKHR::FIFO | vk::PresentModeKHR::FIFO_RELAXED);
        Ok(Painter { buffers: Vec::new(), surface, shm, queue, events: Events::default(), paced })
    }

    fn wait_for_refresh(&mut self) -> Result {
        let started = Instant::now();
        loop {
            self.queue.dispatch_pending(&mut self.events).map_err(lost)?;
            let left = LONGEST_REFRESH.saturating_sub(started.elapsed());
            if !self.events.awaits_frame || left.is_zero() {
                return Ok(());
            }
            let Some(reading) = self.queue.prepare_read() else { continue };
            let mut socket = libc::pollfd { fd: reading.connection_fd().as_raw_fd(), events: libc::POLLIN, revents: 0 };
            // SAFETY: it writes to `socket` alone.
            if unsafe { libc::poll(&mut socket, 1, left.as_millis() as i32 + 1) } > 0 {
                reading.read().map_err(lost)?;
            }
        }
    }

    /// The index of a buffer that the compositor does not hold, now marked as held.
    fn take_buffer(&mut self, image: &Surface) -> Result<usize> {
        let take =
            |buffer: &WlBuffer| buffer.data::<AtomicBool>().is_some_and(|held| !held.swap(true, Ordering::Relaxed));
        if let Some(index) = self.buffers.iter().position(|(buffer, _)| take(buffer)) {
            return Ok(index);
        }
        let (SharedMemory { file, mapping: memory }, events) =
            (SharedMemory::new(image.slice_pitch)?, self.queue.handle());
        let pool = self.shm.create_pool(file.as_fd(), image.slice_pitch as i32, &events, ());
        let [width, height, _] = image.extent.map(|size| size as i32);
        let buffer = pool.create_buffer(
            0,
            width,
            height,
            image.row_pitch as i32,
            Format::Xrgb8888,
            &events,
            AtomicBool::new(true),
        );
        pool.destroy();
        self.buffers.push((buffer, memory));
        Ok(self.buffers.len() - 1)
    }

    /// Returns the image's size, which the window takes.
    pub unsafe fn paint(&mut self, image: &Surface) -> Result<vk::Extent2D> {
        self.wait_for_refresh()?;
        if self.paced && !std::mem::replace(&mut self.events.awaits_frame, true) {
            self.surface.frame(&self.queue.handle(), ());
        }
        let index = self.take_buffer(image)?;
        let (buffer, memory) = &self.buffers[index];
        memory.as_mut_ptr().copy_from(image.base, image.slice_pitch);
        self.surface.attach(Some(buffer), 0, 0);
        self.surface.damage(0, 0, i32::MAX, i32::MAX);
        self.surface.commit();
        self.queue.roundtrip(&mut self.events).map_err(lost)?;
        Ok(vk::Extent2D { width: image.extent[0], height: image.extent[1] })
    }
}

impl Drop for Painter {
    fn drop(&mut self) {
        self.buffers.iter().for_each(|(buffer, _)| buffer.destroy());
        self.queue.flush().ok();
    }
}
