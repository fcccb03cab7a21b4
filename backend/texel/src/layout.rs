//! Where the texels of an image lie in its memory.
//!
//! An image is its planes, a plane its levels, a level its layers (or depth slices), a layer its samples, and a sample
//! plain rows. The second plane holds stencil beside depth, or the decompressed copy that a compressed image is sampled
//! from. A third holds the copy for its [`Format::twin`].

use crate::{Aspect, Aspects, Format};

/// Readable bytes that must follow every allocation, so that a wide load may start at its last texel.
pub const PADDING: usize = 64;
/// Enough for an extent of 32,768.
pub const MAX_LEVELS: u32 = 16;
/// The largest width, height, depth or number of layers.
pub const MAX_EXTENT: u32 = 1 << (MAX_LEVELS - 1);
/// The largest size of an image, whose texels are addressed with 32 bits.
pub const MAX_IMAGE_BYTES: usize = (1 << 32) - (1 << 16);
/// The alignment that an image's memory should have.
pub const IMAGE_ALIGNMENT: usize = CACHE_LINE;

const CACHE_LINE: usize = 64;

/// The shape of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageShape {
    pub format: Format,
    pub extent: [u32; 3],
    pub levels: u32,
    /// 1 if the depth is not.
    pub layers: u32,
    pub samples: u32,
}

impl ImageShape {
    /// A 2D image with one level, layer and sample.
    pub const fn flat(format: Format, width: u32, height: u32) -> ImageShape {
        ImageShape { format, extent: [width, height, 1], levels: 1, layers: 1, samples: 1 }
    }

    pub fn level_extent(&self, level: u32) -> [u32; 3] {
        self.extent.map(|size| size.unbounded_shr(level).max(1))
    }
}

/// The place of one level of one plane, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LevelLayout {
    pub offset: usize,
    /// Of all its layers.
    pub size: usize,
    pub row_pitch: usize,
    pub sample_pitch: usize,
    /// From one layer or depth slice to the next.
    pub slice_pitch: usize,
}

impl LevelLayout {
    fn new(shape: &ImageShape, format: Format, level: u32, offset: usize) -> LevelLayout {
        let info = format.info();
        let [width, height, depth] = shape.level_extent(level);
        let row = width.div_ceil(info.block[0].into()) as usize * usize::from(info.bytes);
        let rows = height.div_ceil(info.block[1].into()) as usize;
        // Rows that are a multiple of 512 bytes apart would share an eighth of the first-level cache, or less.
        let row_pitch = if rows > 1 && row.is_multiple_of(512) { row + CACHE_LINE } else { row };
        let sample_pitch = row_pitch * rows;
        let slice_pitch = sample_pitch * shape.samples as usize;
        let size = slice_pitch * (depth * shape.layers) as usize;
        LevelLayout { offset, size, row_pitch, sample_pitch, slice_pitch }
    }

    fn end(&self) -> usize {
        (self.offset + self.size).next_multiple_of(IMAGE_ALIGNMENT)
    }
}

/// A valid shape, and the memory that it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    shape: ImageShape,
    second_plane: usize,
    twin_plane: Option<(Format, usize)>,
    size: usize,
}

impl Layout {
    /// Returns `None` if a count is zero or past its limit, or the image would be larger than [`MAX_IMAGE_BYTES`].
    pub fn new(shape: ImageShape) -> Option<Layout> {
        let [width, height, depth] = shape.extent;
        let valid = [width, height, depth, shape.layers].iter().all(|size| (1..=MAX_EXTENT).contains(size))
            && (1..=MAX_LEVELS).contains(&shape.levels)
            && (1..=64).contains(&shape.samples)
            && (depth == 1 || shape.layers == 1);
        if !valid {
            return None;
        }
        let end = |format, start| plane_level(&shape, format, start, shape.levels - 1).end();
        let second_plane = end(shape.format, 0);
        let size = second_plane_format(shape.format).map_or(second_plane, |format| end(format, second_plane));
        (size <= MAX_IMAGE_BYTES).then_some(Layout { shape, second_plane, twin_plane: None, size })
    }

    /// With room for views in the format's twin, if it has one. `None` if that is past [`MAX_IMAGE_BYTES`].
    pub fn with_twin(self) -> Option<Layout> {
        let Some(twin) = self.shape.format.twin() else { return Some(self) };
        let size = plane_level(&self.shape, second_plane_format(twin)?, self.size, self.shape.levels - 1).end();
        (size <= MAX_IMAGE_BYTES).then_some(Layout { twin_plane: Some((twin, self.size)), size, ..self })
    }

    /// The formats that have a decompressed copy, and where each starts.
    fn copies(&self) -> impl Iterator<Item = (Format, usize)> + use<> {
        let own = self.shape.format.info().is_compressed().then_some((self.shape.format, self.second_plane));
        own.into_iter().chain(self.twin_plane)
    }

    pub(crate) fn decompressed_formats(&self) -> impl Iterator<Item = Format> + use<> {
        self.copies().map(|(format, _)| format)
    }

    pub fn shape(&self) -> &ImageShape {
        &self.shape
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// A level past the last stands for the last, and an aspect that the format lacks for its first.
    pub fn level(&self, aspect: Aspect, level: u32) -> LevelLayout {
        let format = self.shape.format;
        let second = aspect == Aspect::Stencil && format.plane(aspect) != format;
        let start = if second { self.second_plane } else { 0 };
        plane_level(&self.shape, format.plane(aspect), start, level.min(self.shape.levels - 1))
    }
}

fn second_plane_format(format: Format) -> Option<Format> {
    let stencil = format.info().aspects.contains(Aspects::DEPTH | Aspects::STENCIL).then_some(Format::S8Uint);
    stencil.or(format.info().compression.map(|(_, decompressed)| decompressed))
}

fn plane_level(shape: &ImageShape, format: Format, start: usize, level: u32) -> LevelLayout {
    let offset = (0..level).fold(start, |offset, level| LevelLayout::new(shape, format, level, offset).end());
    LevelLayout::new(shape, format, level, offset)
}

/// A layout and the memory that holds it. Whoever reads or writes through it vouches that `base` has
/// [`Layout::size`] bytes and the [`PADDING`].
#[derive(Clone, Copy, Debug)]
pub struct Image {
    pub layout: Layout,
    pub base: *mut u8,
}

// SAFETY: it is only an address; every access through it is unsafe.
unsafe impl Send for Image {}
// SAFETY: as above.
unsafe impl Sync for Image {}

impl Image {
    /// All layers of one level and aspect.
    pub fn surface(&self, aspect: Aspect, level: u32) -> Surface {
        self.surface_at(self.layout.shape.format.plane(aspect), self.layout.level(aspect, level), level)
    }

    /// The decompressed copy of a level that a compressed format sees, if the image has one.
    pub(crate) fn decompressed(&self, viewed: Format, level: u32) -> Option<Surface> {
        let (shape, (_, wanted)) = (self.layout.shape(), viewed.info().compression?);
        let (copied, start) = self.layout.copies().find(|&(format, _)| format == viewed || viewed.twin().is_none())?;
        let format = second_plane_format(copied)?;
        self.surface_at(format, plane_level(shape, format, start, level.min(shape.levels - 1)), level)
            .reinterpret(wanted)
    }

    fn surface_at(&self, format: Format, place: LevelLayout, level: u32) -> Surface {
        let shape = self.layout.shape();
        let [width, height, depth] = shape.level_extent(level.min(shape.levels - 1));
        Surface {
            base: self.base.wrapping_add(place.offset),
            format,
            extent: [width, height, depth * shape.layers],
            samples: shape.samples,
            row_pitch: place.row_pitch,
            sample_pitch: place.sample_pitch,
            slice_pitch: place.slice_pitch,
        }
    }
}

/// One level and aspect of an image, or a buffer that is laid out like one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Surface {
    pub base: *mut u8,
    /// The format of the plane.
    pub format: Format,
    /// The width and height in texels, and the number of layers or depth slices.
    pub extent: [u32; 3],
    pub samples: u32,
    pub row_pitch: usize,
    pub sample_pitch: usize,
    pub slice_pitch: usize,
}

// SAFETY: it is only an address; every access through it is unsafe.
unsafe impl Send for Surface {}
// SAFETY: as above.
unsafe impl Sync for Surface {}

impl Surface {
    /// Texels in a buffer, in rows of `row_length` texels and slices of `image_height` rows. Zero means tightly packed.
    pub fn in_buffer(base: *mut u8, format: Format, extent: [u32; 3], row_length: u32, image_height: u32) -> Surface {
        let info = format.info();
        let row_pitch = row_length.max(extent[0]).div_ceil(info.block[0].into()) as usize * usize::from(info.bytes);
        let slice_pitch = row_pitch.saturating_mul(image_height.max(extent[1]).div_ceil(info.block[1].into()) as usize);
        Surface { base, format, extent, samples: 1, row_pitch, sample_pitch: slice_pitch, slice_pitch }
    }

    /// The bytes from the first texel to the end of the last. It saturates.
    pub fn span(&self) -> usize {
        let [columns, rows, slices] = self.blocks();
        let bytes = usize::from(self.format.info().bytes);
        [(columns, bytes), (rows, self.row_pitch), (self.samples, self.sample_pitch), (slices, self.slice_pitch)]
            .into_iter()
            .try_fold(bytes, |sum, (count, pitch)| {
                Some(sum.saturating_add(pitch.saturating_mul(count.checked_sub(1)? as usize)))
            })
            .unwrap_or(0)
    }

    /// The extent in blocks, which are texels unless the format is compressed.
    pub fn blocks(&self) -> [u32; 3] {
        let [width, height] = self.format.info().block.map(u32::from);
        [self.extent[0].div_ceil(width), self.extent[1].div_ceil(height), self.extent[2]]
    }

    /// The start of a row of blocks.
    #[inline(always)]
    pub fn row(&self, y: u32, slice: u32, sample: u32) -> *mut u8 {
        let offset = y as usize * self.row_pitch + slice as usize * self.slice_pitch;
        self.base.wrapping_add(offset + sample as usize * self.sample_pitch)
    }

    /// The part that starts at `origin` (x, y, and layer or slice), cut to fit.
    #[must_use]
    pub fn region(&self, origin: [u32; 3], extent: [u32; 3]) -> Surface {
        let info = self.format.info();
        let [x, y, z] = std::array::from_fn(|axis| origin[axis].min(self.extent[axis]));
        let row = self.row(y / u32::from(info.block[1]), z, 0);
        let base = row.wrapping_add((x / u32::from(info.block[0])) as usize * usize::from(info.bytes));
        let extent = std::array::from_fn(|axis| extent[axis].min(self.extent[axis].saturating_sub(origin[axis])));
        Surface { base, extent, ..*self }
    }

    /// A range of layers or slices, cut to fit.
    #[must_use]
    pub fn layers(&self, first: u32, count: u32) -> Surface {
        self.region([0, 0, first], [u32::MAX, u32::MAX, count])
    }

    /// The same memory in another format. Returns `None` unless their blocks have the same size in bytes.
    pub fn reinterpret(&self, format: Format) -> Option<Surface> {
        let (old, new) = (self.format.info(), format.info());
        let [columns, rows, slices] = self.blocks();
        let rescaled = [columns * u32::from(new.block[0]), rows * u32::from(new.block[1]), slices];
        let extent = if old.block == new.block { self.extent } else { rescaled };
        (old.bytes == new.bytes).then_some(Surface { format, extent, ..*self })
    }
}
