//! Buffers.

use cranepipe_render::Memory;

use crate::{Device, Error, Pod, Result};

/// Bytes that serve as vertices, indices, uniforms or storage.
///
/// ```
/// let buffer = cranepipe::Device::new().buffer(&[1u16, 2])?;
/// buffer.write(&[3u16, 4])?;
/// assert_eq!(buffer.read::<u16>()?, [3, 4]);
/// # Ok::<(), cranepipe::Error>(())
/// ```
#[derive(Debug)]
pub struct Buffer {
    pub(crate) device: Device,
    pub(crate) memory: Memory,
}

impl Device {
    /// A buffer that holds a copy of `data`.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// assert_eq!(device.buffer(&[[1u8, 2], [3, 4]])?.read::<u8>()?, [1, 2, 3, 4]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn buffer<T: Pod>(&self, data: &[T]) -> Result<Buffer> {
        let buffer = self.blank_buffer(size_of_val(data))?;
        buffer.write(data)?;
        Ok(buffer)
    }

    /// A buffer of `size` zero bytes.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// assert_eq!(device.blank_buffer(8)?.read::<u32>()?, [0, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn blank_buffer(&self, size: usize) -> Result<Buffer> {
        Ok(Buffer { device: self.clone(), memory: Memory::new(size)? })
    }
}

impl Buffer {
    /// The size in bytes.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// assert_eq!(device.buffer(&[0.0f32; 3])?.size(), 12);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn size(&self) -> usize {
        self.memory.range().size
    }

    /// Replaces the contents with as many bytes.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// let buffer = device.blank_buffer(4)?;
    /// buffer.write(&[7u32])?;
    /// assert!(buffer.write(&[7u32, 8]).is_err());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn write<T: Pod>(&self, data: &[T]) -> Result<()> {
        Error::check_size("the data of a buffer", size_of_val(data), self.size())?;
        let _idle = self.device.lock();
        // SAFETY: the sizes are equal, and the lock keeps everyone else away.
        unsafe { self.memory.range().base.copy_from_nonoverlapping(data.as_ptr().cast(), self.size()) };
        Ok(())
    }

    /// A copy of the contents, which must be a whole number of `T`.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// let buffer = device.buffer(&[1u8, 2, 3])?;
    /// assert_eq!(buffer.read::<[u8; 3]>()?, [[1, 2, 3]]);
    /// assert!(buffer.read::<u16>().is_err());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn read<T: Pod>(&self) -> Result<Vec<T>> {
        let count = self.size().checked_div(size_of::<T>()).unwrap_or(0);
        Error::check_size("the elements that are read", count * size_of::<T>(), self.size())?;
        let mut data = bytemuck::try_zeroed_vec::<T>(count).map_err(|()| Error::OutOfMemory)?;
        let _idle = self.device.lock();
        // SAFETY: the sizes are equal, any bytes make a `T`, and the lock keeps writers away.
        unsafe { self.memory.range().base.copy_to_nonoverlapping(data.as_mut_ptr().cast(), self.size()) };
        Ok(data)
    }
}
