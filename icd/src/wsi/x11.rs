//! Windows of the X server, through the application's own connection. The libraries are loaded on first use.

use std::ffi::c_void;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::LazyLock;

use ash::vk;
use cranepipe_texel::Surface;
use x11rb::connection::{Connection, RequestConnection};
use x11rb::protocol::shm::{self, ConnectionExt as _};
use x11rb::protocol::xproto::{ConnectionExt as _, CreateGCAux, ImageFormat, VisualClass};
use x11rb::xcb_ffi::{XCBConnection, load_libxcb};

use super::lost;
use crate::ffi::{Result, complain};

const BYTES_PER_PIXEL: usize = 4;

fn missing(library: &str) -> vk::Result {
    complain(vk::Result::ERROR_SURFACE_LOST_KHR, format_args!("{library} cannot be loaded"))
}

/// The xcb connection under an Xlib display.
pub unsafe fn connection_of(display: *mut c_void) -> Result<*mut c_void> {
    const NAME: &str = "libX11-xcb.so.1";
    // SAFETY: the library runs no code when it is loaded.
    static LIBRARY: LazyLock<Option<libloading::Library>> =
        LazyLock::new(|| unsafe { libloading::Library::new(NAME) }.ok());
    let library = LIBRARY.as_ref().ok_or_else(|| missing(NAME))?;
    let get = library.get::<unsafe extern "C" fn(*mut c_void) -> *mut c_void>(b"XGetXCBConnection\0");
    Ok(get.map_err(|_| missing(NAME))?(display))
}

pub struct Display(XCBConnection);

impl Display {
    pub unsafe fn new(connection: *mut c_void) -> Result<Display> {
        load_libxcb().map_err(|_| missing("libxcb.so.1"))?;
        XCBConnection::from_raw_xcb_connection(connection, false).map(Display).map_err(lost)
    }

    /// Whether the visual's pixels are blue, green and red bytes.
    pub fn can_show(&self, visual: u32) -> bool {
        let visuals =
            self.0.setup().roots.iter().flat_map(|screen| &screen.allowed_depths).flat_map(|depth| &depth.visuals);
        visuals.filter(|candidate| candidate.visual_id == visual).any(|visual| {
            matches!(visual.class, VisualClass::TRUE_COLOR | VisualClass::DIRECT_COLOR)
                && [visual.red_mask, visual.green_mask, visual.blue_mask] == [0xff_0000, 0xff00, 0xff]
        })
    }

    /// Passing a descriptor over any other kind of socket would break the application's connection.
    fn is_local(&self) -> bool {
        let (mut family, mut size) = (0, size_of::<libc::c_int>() as libc::socklen_t);
        let out = (&raw mut family).cast();
        // SAFETY: `out` has room for `size` bytes.
        let status = unsafe { libc::getsockopt(self.0.as_raw_fd(), libc::SOL_SOCKET, libc::SO_DOMAIN, out, &mut size) };
        status == 0 && family == libc::AF_UNIX
    }
}

pub struct Window {
    pub display: Display,
    pub id: u32,
}

impl Window {
    pub fn is_supported(&self) -> Result<bool> {
        let attributes = self.display.0.get_window_attributes(self.id).map_err(lost)?.reply().map_err(lost)?;
        Ok(self.display.can_show(attributes.visual))
    }

    /// The size, and the bits of a pixel. The reply also shows that the server has done all earlier requests.
    pub fn geometry(&self) -> Result<(vk::Extent2D, u8)> {
        let geometry = self.display.0.get_geometry(self.id).map_err(lost)?.reply().map_err(lost)?;
        Ok((vk::Extent2D { width: geometry.width.into(), height: geometry.height.into() }, geometry.depth))
    }
}

/// Draws a swapchain's images into a window.
pub struct Painter {
    window: std::sync::Arc<Window>,
    context: u32,
    depth: u8,
    /// For each image, the server's mapping of its memory.
    segments: Vec<Option<u32>>,
}

impl Painter {
    pub fn new(window: std::sync::Arc<Window>, files: &[BorrowedFd]) -> Result<Painter> {
        let connection = &window.display.0;
        let (context, (_, depth)) = (connection.generate_id().map_err(lost)?, window.geometry()?);
        let values = CreateGCAux::new().graphics_exposures(0);
        connection.create_gc(context, window.id, &values).map_err(lost)?.check().map_err(lost)?;
        let shares = window.display.is_local()
            && matches!(connection.extension_information(shm::X11_EXTENSION_NAME), Ok(Some(_)));
        let attach = |file: &BorrowedFd| {
            let segment = connection.generate_id().ok()?;
            connection.shm_attach_fd(segment, file.try_clone_to_owned().ok()?, true).ok()?.check().ok()?;
            Some(segment)
        };
        let segments = files.iter().map(|file| shares.then(|| attach(file)).flatten()).collect();
        Ok(Painter { window, context, depth, segments })
    }

    /// Returns the window's size, once the server has read the pixels.
    pub unsafe fn paint(&self, index: usize, image: &Surface) -> Result<vk::Extent2D> {
        let Painter { ref window, context, depth, .. } = *self;
        let connection = &window.display.0;
        let [width, height, _] = image.extent.map(|size| size as u16);
        if let Some(segment) = self.segments[index] {
            let (pitch, format) = ((image.row_pitch / BYTES_PER_PIXEL) as u16, ImageFormat::Z_PIXMAP.into());
            connection
                .shm_put_image(
                    window.id, context, pitch, height, 0, 0, width, height, 0, 0, depth, format, false, segment, 0,
                )
                .map_err(lost)?
                .ignore_error();
        } else {
            const REQUEST_HEADER: usize = 64;
            let row_bytes = usize::from(width) * BYTES_PER_PIXEL;
            let band = ((connection.maximum_request_bytes() - REQUEST_HEADER) / row_bytes).clamp(1, 256) as u16;
            for top in (0..height).step_by(band.into()) {
                let rows = band.min(height - top);
                let row = |y: u16| std::slice::from_raw_parts(image.row(y.into(), 0, 0), row_bytes);
                let pixels = Vec::from_iter((top..top + rows).map(row)).concat();
                connection
                    .put_image(ImageFormat::Z_PIXMAP, window.id, context, width, rows, 0, top as i16, 0, depth, &pixels)
                    .map_err(lost)?
                    .ignore_error();
            }
        }
        Ok(window.geometry()?.0)
    }
}

impl Drop for Painter {
    fn drop(&mut self) {
        let connection = &self.window.display.0;
        let detached = self.segments.iter().flatten().map(|&segment| connection.shm_detach(segment));
        detached.chain([connection.free_gc(self.context)]).flatten().for_each(|request| request.ignore_error());
        connection.flush().ok();
    }
}
