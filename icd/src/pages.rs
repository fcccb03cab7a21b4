//! What device memory is made of.
//!
//! An array of descriptors may validly hold some whose resources are destroyed, and a wild index can pick one. So the
//! addresses of freed memory stay reserved for as long as anything names them, and only its contents are given back.

use cranepipe_render::{BufferRange, Memory};
use cranepipe_texel::PADDING;
use memmap2::MmapRaw;

pub enum Pages {
    Own(Memory),
    /// Of a file, with the padding that wide loads need.
    Shared(MmapRaw),
    /// The application's. Wide loads read past the end of a resource, so resources that are made for such memory ask
    /// for that much more of it.
    Imported(BufferRange),
}

impl Pages {
    pub fn range(&self) -> BufferRange {
        match self {
            Pages::Own(memory) => memory.range(),
            Pages::Shared(mapping) => BufferRange { base: mapping.as_mut_ptr(), size: mapping.len() - PADDING },
            Pages::Imported(range) => *range,
        }
    }

    pub fn discard(&self) {
        match self {
            Pages::Own(memory) => memory.discard(),
            Pages::Shared(mapping) => {
                let access = libc::PROT_READ | libc::PROT_WRITE;
                let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
                // SAFETY: it replaces exactly this mapping, whose bytes are only reached by address.
                unsafe { libc::mmap(mapping.as_mut_ptr().cast(), mapping.len(), access, flags, -1, 0) };
            }
            Pages::Imported(_) => {}
        }
    }
}
