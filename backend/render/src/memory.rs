//! Device memory, which is host memory.

use cranepipe_texel::PADDING;
use memmap2::MmapRaw;

use crate::Error;

/// Below this, memory comes from the heap, since a mapping costs two system calls and a whole page.
const SMALLEST_MAPPING: usize = 64 << 10;
const HUGE_PAGE: usize = 2 << 20;

#[derive(Debug)]
enum Storage {
    Heap(std::alloc::Layout),
    Mapping(MmapRaw),
}

/// Zeroed bytes that are aligned to [`Memory::ALIGNMENT`], with the padding after them that wide loads need.
#[derive(Debug)]
pub struct Memory {
    range: BufferRange,
    storage: Storage,
}

impl Memory {
    pub const ALIGNMENT: usize = 64;

    pub fn new(size: usize) -> Result<Memory, Error> {
        let padded = size.checked_add(PADDING).ok_or(Error::OutOfMemory)?;
        if padded < SMALLEST_MAPPING {
            let layout =
                std::alloc::Layout::from_size_align(padded, Self::ALIGNMENT).map_err(|_| Error::OutOfMemory)?;
            // SAFETY: the padding makes the size more than zero.
            let base = unsafe { std::alloc::alloc_zeroed(layout) };
            let memory =
                (!base.is_null()).then(|| Memory { range: BufferRange { base, size }, storage: Storage::Heap(layout) });
            return memory.ok_or(Error::OutOfMemory);
        }
        let pages = MmapRaw::from(memmap2::MmapMut::map_anon(padded).map_err(|_| Error::OutOfMemory)?);
        #[cfg(target_os = "linux")]
        if padded >= HUGE_PAGE {
            // Tiles and texture footprints touch a new page in each row. It is only a hint, which a kernel may refuse.
            pages.advise(memmap2::Advice::HugePage).ok();
        }
        Ok(Memory { range: BufferRange { base: pages.as_mut_ptr(), size }, storage: Storage::Mapping(pages) })
    }

    pub fn range(&self) -> BufferRange {
        self.range
    }

    /// Gives its pages back to the system. Its addresses stay valid.
    pub fn discard(&self) {
        if let Storage::Mapping(pages) = &self.storage {
            // SAFETY: its bytes are only reached by address, so no reference sees them change.
            unsafe { pages.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) }.ok();
        }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if let Storage::Heap(layout) = self.storage {
            // SAFETY: `new` allocated it with this layout.
            unsafe { std::alloc::dealloc(self.range.base, layout) }
        }
    }
}

/// Bytes of a [`Memory`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferRange {
    pub base: *mut u8,
    pub size: usize,
}

// SAFETY: it is only an address; every access through it is unsafe.
unsafe impl Send for BufferRange {}
// SAFETY: as above.
unsafe impl Sync for BufferRange {}

static NO_BYTES: [cranepipe_texel::Lanes; 2] = [cranepipe_texel::Lanes::ZERO; 2];

impl BufferRange {
    /// No bytes, but the padding can be read.
    pub const EMPTY: BufferRange = BufferRange { base: (&raw const NO_BYTES).cast_mut().cast(), size: 0 };

    /// A part, cut to fit, so that `VK_WHOLE_SIZE` means the rest.
    #[must_use]
    pub fn slice(self, offset: u64, size: u64) -> BufferRange {
        let offset = offset.min(self.size as u64) as usize;
        BufferRange { base: self.base.wrapping_add(offset), size: size.min((self.size - offset) as u64) as usize }
    }

    /// The value at a byte offset, if all of it is within the range.
    ///
    /// # Safety
    /// The memory must be alive.
    pub(crate) unsafe fn read<T: bytemuck::Pod>(self, offset: u64) -> Option<T> {
        let part = self.slice(offset, size_of::<T>() as u64);
        // SAFETY: the part is within the range, and any bits make a `T`.
        (part.size == size_of::<T>()).then(|| unsafe { part.base.cast::<T>().read_unaligned() })
    }

    /// Copies as many of the bytes as fit.
    ///
    /// # Safety
    /// The memory must be alive.
    pub(crate) unsafe fn write(self, bytes: &[u8]) {
        // SAFETY: the count is within both.
        unsafe { self.base.copy_from(bytes.as_ptr(), bytes.len().min(self.size)) }
    }
}
