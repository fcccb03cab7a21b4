//! How generated code sees a bound resource.

/// A buffer (its address and size) or an image (the addresses of its view and its sampler).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(16))]
pub struct Descriptor {
    /// A buffer's first byte, or a view. A view starts with a pointer to the routine that accesses it.
    pub address: *const u8,
    /// A buffer's size, or a sampler's address.
    pub extra: *const u8,
}

impl Descriptor {
    pub fn buffer(address: *const u8, size: usize) -> Descriptor {
        Descriptor { address, extra: std::ptr::without_provenance(size) }
    }

    pub fn buffer_size(self) -> usize {
        self.extra.addr()
    }
}

// SAFETY: it is only an address; every access through it is unsafe.
unsafe impl Send for Descriptor {}
// SAFETY: as above.
unsafe impl Sync for Descriptor {}

/// The most bytes of a buffer that a shader reaches, since offsets must be positive 32-bit integers.
pub const MAX_BUFFER_RANGE: usize = 1 << 31;
