//! Textures.

use cranepipe_render::Recorder;
use cranepipe_render::texel::{
    Aspect, Capabilities, Image, ImageShape, Layout, Numeric, Surface, Transfer, View, ViewDesc, ViewKind,
};

use crate::{Buffer, Device, Error, Filter, Format, Picture, Pod, Result};

/// The format and shape of a texture.
///
/// ```
/// use cranepipe::{Format, TextureDesc};
/// let sky = TextureDesc::new(Format::R16G16B16A16Sfloat, 256, 256).cube().mipmapped();
/// assert_eq!(cranepipe::Device::new().blank_texture(sky)?.levels(), 9);
/// # Ok::<(), cranepipe::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextureDesc {
    format: Format,
    kind: ViewKind,
    size: [u32; 3],
    mipmapped: bool,
}

impl TextureDesc {
    /// A 2D texture with one level.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// assert_eq!(device.blank_texture(TextureDesc::new(Format::R8Unorm, 4, 2))?.read::<u8>()?.len(), 8);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn new(format: Format, width: u32, height: u32) -> TextureDesc {
        TextureDesc { format, kind: ViewKind::D2, size: [width, height, 1], mipmapped: false }
    }

    /// An array of this many layers.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// assert_eq!(device.blank_texture(TextureDesc::new(Format::R8Unorm, 1, 1).array(3))?.read::<u8>()?.len(), 3);
    /// # Ok::<(), Error>(())
    /// ```
    #[must_use]
    pub fn array(self, layers: u32) -> TextureDesc {
        self.stacked(ViewKind::D2Array, layers)
    }

    /// A 3D texture of this depth.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// assert_eq!(device.blank_texture(TextureDesc::new(Format::R8Unorm, 2, 2).volume(2))?.read::<u8>()?.len(), 8);
    /// # Ok::<(), Error>(())
    /// ```
    #[must_use]
    pub fn volume(self, depth: u32) -> TextureDesc {
        self.stacked(ViewKind::D3, depth)
    }

    /// A cube map, whose square faces are in the order +x, -x, +y, -y, +z, -z.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// assert_eq!(device.blank_texture(TextureDesc::new(Format::R8Unorm, 1, 1).cube())?.read::<u8>()?.len(), 6);
    /// # Ok::<(), Error>(())
    /// ```
    #[must_use]
    pub fn cube(self) -> TextureDesc {
        self.stacked(ViewKind::Cube, 6)
    }

    /// With all mipmap levels.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// assert_eq!(device.blank_texture(TextureDesc::new(Format::R8Unorm, 8, 2).mipmapped())?.levels(), 4);
    /// # Ok::<(), Error>(())
    /// ```
    #[must_use]
    pub fn mipmapped(self) -> TextureDesc {
        TextureDesc { mipmapped: true, ..self }
    }

    fn stacked(self, kind: ViewKind, slices: u32) -> TextureDesc {
        TextureDesc { kind, size: [self.size[0], self.size[1], slices], ..self }
    }

    fn layout(self) -> Option<Layout> {
        let [width, height, slices] = self.size;
        let (depth, layers) = if self.kind == ViewKind::D3 { (slices, 1) } else { (1, slices) };
        let levels = if self.mipmapped { width.max(height).max(depth).checked_ilog2()? + 1 } else { 1 };
        let shape = ImageShape { format: self.format, extent: [width, height, depth], levels, layers, samples: 1 };
        Layout::new(shape).filter(|_| self.kind != ViewKind::Cube || width == height)
    }
}

/// An image that shaders sample or store into, and that passes draw into.
///
/// Its texels go in and out tightly packed: rows from the top, then layers. Of depth and stencil, they are the depth.
///
/// ```
/// use cranepipe::{Device, Format, TextureDesc};
/// let texture = Device::new().texture(TextureDesc::new(Format::R8Unorm, 2, 2).mipmapped(), &[0u8, 40, 80, 120])?;
/// assert_eq!(texture.read_level::<u8>(1)?, [60]);
/// # Ok::<(), cranepipe::Error>(())
/// ```
#[derive(Debug)]
pub struct Texture {
    pub(crate) storage: Buffer,
    pub(crate) image: Image,
    pub(crate) view: View,
}

impl Device {
    /// A texture with these texels in its first level, and their means in any others.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// assert_eq!(device.texture(TextureDesc::new(Format::R8Unorm, 2, 1), &[1u8, 2])?.read::<u8>()?, [1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn texture<T: Pod>(&self, desc: TextureDesc, texels: &[T]) -> Result<Texture> {
        let texture = self.blank_texture(desc)?;
        texture.write_level(0, texels)?;
        texture.update_mipmaps()?;
        Ok(texture)
    }

    /// A texture of zero bytes.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// assert_eq!(device.blank_texture(TextureDesc::new(Format::R32Sfloat, 1, 1))?.read::<f32>()?, [0.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn blank_texture(&self, desc: TextureDesc) -> Result<Texture> {
        require(desc.format, Capabilities::SAMPLED, "used for a texture")?;
        self.allocate(desc.layout().ok_or(Error::Shape(desc))?, desc.kind)
    }

    pub(crate) fn allocate(&self, layout: Layout, kind: ViewKind) -> Result<Texture> {
        let storage = self.blank_buffer(layout.size())?;
        let image = Image { layout, base: storage.memory.range().base };
        let view = View::new(self.cpu(), &image, &ViewDesc { kind, ..ViewDesc::whole(layout.shape()) });
        Ok(Texture { storage, image, view })
    }
}

pub(crate) fn require(format: Format, capability: Capabilities, usage: &'static str) -> Result<()> {
    if format.info().capabilities().contains(capability) { Ok(()) } else { Err(Error::Format { format, usage }) }
}

impl Texture {
    /// The format of the texels.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// assert_eq!(device.blank_texture(TextureDesc::new(Format::R8Unorm, 4, 2))?.format(), Format::R8Unorm);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn format(&self) -> Format {
        self.image.layout.shape().format
    }

    /// The width and height of the first level.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// assert_eq!(device.blank_texture(TextureDesc::new(Format::R8Unorm, 4, 2))?.size(), [4, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn size(&self) -> [u32; 2] {
        let [width, height, _] = self.image.layout.shape().extent;
        [width, height]
    }

    /// The number of mipmap levels.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// assert_eq!(device.blank_texture(TextureDesc::new(Format::R8Unorm, 4, 2))?.levels(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn levels(&self) -> u32 {
        self.image.layout.shape().levels
    }

    /// Replaces the texels of a level.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// let layers = device.blank_texture(TextureDesc::new(Format::R8Unorm, 2, 1).array(2).mipmapped())?;
    /// layers.write_level(0, &[10u8, 30, 100, 200])?;
    /// layers.update_mipmaps()?;
    /// assert_eq!(layers.read_level::<u8>(1)?, [20, 150]);
    /// # Ok::<(), cranepipe::Error>(())
    /// ```
    pub fn write_level<T: Pod>(&self, level: u32, texels: &[T]) -> Result<()> {
        let surface = self.surface(level)?;
        Error::check_size("the texels of a level", size_of_val(texels), packed(&surface, std::ptr::null_mut()).span())?;
        let staging = self.storage.device.buffer(texels)?;
        let copy = Transfer::copy(packed(&surface, staging.memory.range().base), surface);
        // SAFETY: the transfers are from `staging` and within `self`.
        unsafe { self.transfer([copy].into_iter().chain(self.image.decompress(level, 0, u32::MAX))) }
    }

    /// The texels of the first level.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// assert_eq!(device.texture(TextureDesc::new(Format::R8G8Unorm, 1, 1), &[1u8, 2])?.read::<[u8; 2]>()?, [[1, 2]]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn read<T: Pod>(&self) -> Result<Vec<T>> {
        self.read_level(0)
    }

    /// The texels of a level.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// let ramp = device.texture(TextureDesc::new(Format::R8Unorm, 2, 1).mipmapped(), &[10u8, 30])?;
    /// assert_eq!(ramp.read_level::<u8>(1)?, [20]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn read_level<T: Pod>(&self, level: u32) -> Result<Vec<T>> {
        let surface = self.surface(level)?;
        self.download(surface, |staging| Transfer::copy(surface, staging))
    }

    /// Makes each level after the first from the one before.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// let sky = device.blank_texture(TextureDesc::new(Format::R8Unorm, 2, 2).mipmapped())?;
    /// device.render(&Pass::new(&sky).clear([1.0; 4]), &[])?;
    /// sky.update_mipmaps()?;
    /// assert_eq!(sky.read_level::<u8>(1)?, [255]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn update_mipmaps(&self) -> Result<()> {
        let mut blits = Vec::new();
        for level in 1..self.levels() {
            require(self.format(), Capabilities::FILTER | Capabilities::BLIT_DESTINATION, "scaled into mipmaps")?;
            blits.push(stretch(self.surface(level - 1)?, self.surface(level)?, Filter::Linear));
        }
        // SAFETY: the transfers are within `self`.
        unsafe { self.transfer(blits) }
    }

    /// The first layer of the first level, with 8 bits a channel. Values are clamped, and stay sRGB or linear.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// let bright = device.texture(TextureDesc::new(Format::R32Sfloat, 1, 1), &[7.0f32])?;
    /// assert_eq!(bright.picture()?.pixels(), [[255, 0, 0, 255]]);
    /// # Ok::<(), cranepipe::Error>(())
    /// ```
    pub fn picture(&self) -> Result<Picture> {
        let format = match self.format().info().numeric {
            Numeric::Uint | Numeric::Sint => {
                return Err(Error::Format { format: self.format(), usage: "made a picture" });
            }
            Numeric::Srgb => Format::R8G8B8A8Srgb,
            _ => Format::R8G8B8A8Unorm,
        };
        let (source, [width, height]) = (self.view.surface().layers(0, 1), self.size());
        let pixels =
            self.download(Surface { format, ..source }, |staging| stretch(source, staging, Filter::Nearest))?;
        Picture::new(width, height, pixels)
    }

    pub(crate) fn aspects(&self) -> impl Iterator<Item = Aspect> {
        self.format().info().aspects.each()
    }

    fn surface(&self, level: u32) -> Result<Surface> {
        Error::check_limit("levels", level as usize + 1, self.levels() as usize)?;
        Ok(self.image.surface(ViewDesc::whole(self.image.layout.shape()).aspect, level))
    }

    /// Reads what `fill` transfers from `self` into packed texels with the format and extent of `like`.
    fn download<T: Pod>(&self, like: Surface, fill: impl FnOnce(Surface) -> Transfer) -> Result<Vec<T>> {
        let staging = self.storage.device.blank_buffer(packed(&like, std::ptr::null_mut()).span())?;
        // SAFETY: the transfer is from `self` to `staging`.
        unsafe { self.transfer([fill(packed(&like, staging.memory.range().base))]) }?;
        staging.read()
    }

    /// # Safety
    /// The transfers must be between live surfaces of this texture's device.
    unsafe fn transfer(&self, transfers: impl IntoIterator<Item = Transfer>) -> Result<()> {
        let mut recorder = Recorder::default();
        transfers.into_iter().for_each(|transfer| recorder.transfer(transfer));
        // SAFETY: passed on to the caller.
        unsafe { self.storage.device.run(recorder) }
    }
}

fn packed(like: &Surface, base: *mut u8) -> Surface {
    Surface::in_buffer(base, like.format, like.extent, 0, 0)
}

fn stretch(source: Surface, destination: Surface, filter: Filter) -> Transfer {
    let corners = |surface: Surface| [[0; 3], surface.extent.map(|size| size as i32)];
    Transfer::blit(source, corners(source), destination, corners(destination), filter)
}
