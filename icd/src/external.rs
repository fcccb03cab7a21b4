//! Memory that other processes can map, and the opaque file descriptors that name it. A semaphore is one word of such
//! memory.

use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd, RawFd};
use std::sync::atomic::AtomicU64;

use ash::vk;
use cranepipe_render::SharedWord;
use memmap2::{MmapOptions, MmapRaw};

use crate::ffi::{Result, complain};

#[derive(Debug)]
pub struct SharedMemory {
    pub file: File,
    pub mapping: MmapRaw,
}

impl SharedMemory {
    pub fn new(size: usize) -> Result<SharedMemory> {
        const EXHAUSTED: vk::Result = vk::Result::ERROR_OUT_OF_HOST_MEMORY;
        // SAFETY: the name is a C string.
        let file =
            match unsafe { libc::memfd_create(c"cranepipe".as_ptr(), libc::MFD_CLOEXEC | libc::MFD_ALLOW_SEALING) } {
                -1 => return Err(EXHAUSTED),
                // SAFETY: the descriptor is new.
                descriptor => unsafe { File::from_raw_fd(descriptor) },
            };
        let mapping = file.set_len(size as u64).and_then(|()| MmapRaw::map_raw(&file)).map_err(|_| EXHAUSTED)?;
        // SAFETY: the descriptor is open.
        let sealed = unsafe { libc::fcntl(file.as_raw_fd(), libc::F_ADD_SEALS, libc::F_SEAL_SHRINK) } == 0;
        if sealed { Ok(SharedMemory { file, mapping }) } else { Err(EXHAUSTED) }
    }

    /// Takes the descriptor over, unless it fails. A file that could shrink under its mapping is refused.
    pub unsafe fn import(descriptor: RawFd, size: usize) -> Result<SharedMemory> {
        let invalid = || {
            complain(vk::Result::ERROR_INVALID_EXTERNAL_HANDLE, "a descriptor is not an exported object of this size")
        };
        let seals = libc::fcntl(descriptor, libc::F_GET_SEALS);
        if seals == -1 || seals & libc::F_SEAL_SHRINK == 0 {
            return Err(invalid());
        }
        let mapping =
            MmapOptions::new().map_raw(descriptor).ok().filter(|mapping| mapping.len() >= size).ok_or_else(invalid)?;
        Ok(SharedMemory { file: File::from_raw_fd(descriptor), mapping })
    }

    /// A new descriptor for an object's memory, if it has such memory.
    pub fn export(file: Option<&File>) -> Result<RawFd> {
        let file = file.ok_or_else(|| complain(vk::Result::ERROR_UNKNOWN, "an object was not made to be exported"))?;
        file.try_clone().map(File::into_raw_fd).map_err(|_| vk::Result::ERROR_TOO_MANY_OBJECTS)
    }
}

impl SharedWord for SharedMemory {
    fn word(&self) -> &AtomicU64 {
        // SAFETY: a mapping starts with a whole page, and lasts as long as this.
        unsafe { AtomicU64::from_ptr(self.mapping.as_mut_ptr().cast()) }
    }
}
