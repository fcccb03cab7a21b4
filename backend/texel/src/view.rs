//! What a shader sees of an image or a texel buffer.

use crate::kernels::Kernels;
use crate::route::{Routes, answer_zero, route};
use crate::simd::*;
use crate::{Aspect, Cpu, Format, FormatInfo, Image, ImageShape, MAX_IMAGE_BYTES, Operands, Sampler, Surface, each};

/// Serves a [`Request`](crate::Request) for the lanes whose bit is set in `mask`.
///
/// The pointers must be valid, `view` must be the one that the routine came from, and its memory must be alive. Any
/// request and any operands are then safe.
pub type Routine =
    unsafe extern "C" fn(view: *const View, sampler: *const Sampler, operands: *mut Operands, request: u32, mask: u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ViewKind {
    D1,
    D2,
    D3,
    Cube,
    D1Array,
    D2Array,
    CubeArray,
}

impl ViewKind {
    /// The number of coordinates before the layer.
    pub(crate) const fn dimensions(self) -> usize {
        match self {
            ViewKind::D1 | ViewKind::D1Array => 1,
            ViewKind::D2 | ViewKind::D2Array => 2,
            ViewKind::D3 | ViewKind::Cube | ViewKind::CubeArray => 3,
        }
    }

    pub(crate) const fn is_cube(self) -> bool {
        matches!(self, ViewKind::Cube | ViewKind::CubeArray)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Swizzle {
    #[default]
    Identity,
    Zero,
    One,
    R,
    G,
    B,
    A,
}

/// Ranges are cut to fit the image, so a count of `u32::MAX` means the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ViewDesc {
    pub kind: ViewKind,
    pub format: Format,
    pub aspect: Aspect,
    pub swizzle: [Swizzle; 4],
    pub first_level: u32,
    pub levels: u32,
    pub first_layer: u32,
    pub layers: u32,
}

impl ViewDesc {
    /// All of an image's first aspect, as a 2D image, a 2D array or a 3D image.
    pub fn whole(shape: &ImageShape) -> ViewDesc {
        ViewDesc {
            kind: match (shape.extent[2], shape.layers) {
                (1, 1) => ViewKind::D2,
                (1, _) => ViewKind::D2Array,
                _ => ViewKind::D3,
            },
            format: shape.format,
            aspect: shape.format.info().aspects.each().next().unwrap_or(Aspect::Color),
            swizzle: [Swizzle::Identity; 4],
            first_level: 0,
            levels: shape.levels,
            first_layer: 0,
            layers: u32::MAX,
        }
    }
}

/// Texels that are simple enough for shader code to read them itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Packing {
    Other,
    /// One channel of 32 bits.
    OneWord,
    /// `R8G8B8A8Unorm`.
    FourBytes,
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct View {
    /// Shader code calls this.
    pub routine: Routine,
    pub packing: Packing,
    pub(crate) routes: Routes,
    /// The first level. Its third extent counts layers, faces or depth slices.
    pub(crate) surface: Surface,
    pub(crate) info: FormatInfo,
    pub(crate) kernels: Kernels,
    pub(crate) kind: ViewKind,
    pub(crate) levels: u32,
    /// For each component, an index into red, green, blue, alpha, zero and one. `None` is the identity.
    pub(crate) swizzle: Option<[u8; 4]>,
    /// The width, height and depth of the first level.
    pub(crate) scale: [f32; 3],
    /// How often each of them can be halved.
    pub(crate) halvings: [u32; 3],
    /// Every level is exactly half of the one before.
    pub(crate) halves_exactly: bool,
    /// For each level, in bytes. Entries past the last level repeat it.
    pub(crate) offsets: Lanes,
    pub(crate) row_pitches: Lanes,
    pub(crate) slice_pitches: Lanes,
}

/// Reads as zero, ignores writes and has no size.
pub static NULL_VIEW: View = {
    let (base, format) = (std::ptr::null_mut(), Format::R8G8B8A8Unorm);
    View {
        routine: answer_zero,
        packing: Packing::Other,
        routes: Routes::NULL,
        surface: Surface { base, format, extent: [0; 3], samples: 1, row_pitch: 0, sample_pitch: 0, slice_pitch: 0 },
        info: *format.info(),
        kernels: Kernels::NONE,
        kind: ViewKind::D2,
        levels: 0,
        swizzle: None,
        scale: [0.0; 3],
        halvings: [0; 3],
        halves_exactly: true,
        offsets: Lanes::ZERO,
        row_pitches: Lanes::ZERO,
        slice_pitches: Lanes::ZERO,
    }
};

impl View {
    /// Where the first level is described.
    pub const SURFACE_OFFSET: usize = std::mem::offset_of!(View, surface);

    /// A view that is empty, or whose format or kind does not fit the image, is the [`NULL_VIEW`].
    pub fn new(cpu: Cpu, image: &Image, desc: &ViewDesc) -> View {
        let shape = image.layout.shape();
        let format = desc.format.plane(desc.aspect);
        let level = |level: u32| {
            let level = desc.first_level.saturating_add(level);
            let surface = match format.info().is_compressed() {
                true => image.decompressed(format, level)?,
                false => image.surface(desc.aspect, level).reinterpret(format)?,
            };
            Some(if desc.kind == ViewKind::D3 { surface } else { surface.layers(desc.first_layer, desc.layers) })
        };
        // Levels do not halve as the view expects when it sees blocks as texels, slices as layers or layers as slices.
        let slices = if desc.kind == ViewKind::D3 { shape.layers } else { shape.extent[2] };
        let single = slices > 1 || shape.samples > 1 || format.info().block != shape.format.info().block;
        let levels = shape.levels.saturating_sub(desc.first_level).min(if single { 1 } else { desc.levels });
        let Some(first) = level(0).filter(|_| levels > 0) else { return NULL_VIEW };
        let mut view = View::of_surface(cpu, first, desc.kind);
        if view.levels == 0 {
            return view;
        }
        view.levels = levels;
        view.info.channels = format.info().channels;
        for (index, surface) in (1..levels).filter_map(level).enumerate() {
            view.offsets.0[index + 1..].fill((surface.base.addr() - first.base.addr()) as u32);
            view.row_pitches.0[index + 1..].fill(surface.row_pitch as u32);
            view.slice_pitches.0[index + 1..].fill(surface.slice_pitch as u32);
        }
        let swizzle = std::array::from_fn(|index| match desc.swizzle[index] {
            Swizzle::Identity => index as u8,
            Swizzle::Zero => 4,
            Swizzle::One => 5,
            channel => channel as u8 - Swizzle::R as u8,
        });
        view.swizzle = Some(swizzle).filter(|&swizzle| swizzle != [0, 1, 2, 3]);
        if view.swizzle.is_some() || view.info.channels != first.format.info().channels {
            view.packing = Packing::Other;
        }
        view
    }

    /// A texel buffer of `size` bytes.
    pub fn of_buffer(cpu: Cpu, format: Format, base: *mut u8, size: usize) -> View {
        let texels = size.min(MAX_IMAGE_BYTES) / usize::from(format.info().bytes);
        View::of_surface(cpu, Surface::in_buffer(base, format, [texels as u32, 1, 1], 0, 0), ViewKind::D1)
    }

    pub(crate) fn of_surface(cpu: Cpu, surface: Surface, kind: ViewKind) -> View {
        let [width, height, slices] = surface.extent;
        let fits = !kind.is_cube() || width == height && slices >= 6;
        if !fits || !(1..=MAX_IMAGE_BYTES).contains(&surface.span()) || surface.format.info().is_compressed() {
            return NULL_VIEW;
        }
        let kernels = Kernels::new(cpu, surface.format);
        View {
            routine: route,
            packing: match surface.format {
                Format::R32Uint | Format::R32Sint | Format::R32Sfloat | Format::D32Sfloat => Packing::OneWord,
                Format::R8G8B8A8Unorm => Packing::FourBytes,
                _ => Packing::Other,
            },
            routes: Routes::new(cpu, kind, surface.format, &kernels),
            surface,
            info: *surface.format.info(),
            kernels,
            kind,
            levels: 1,
            swizzle: None,
            scale: surface.extent.map(|size| size as f32),
            halvings: surface.extent.map(u32::ilog2),
            halves_exactly: [width, height, if kind == ViewKind::D3 { slices } else { 1 }]
                .iter()
                .all(|size| size.is_power_of_two()),
            offsets: Lanes::ZERO,
            row_pitches: Lanes::splat(surface.row_pitch as u32),
            slice_pitches: Lanes::splat(surface.slice_pitch as u32),
        }
    }

    /// The layers of the first level, in the view's format or in the one that it is decompressed to.
    pub fn surface(&self) -> Surface {
        self.surface
    }

    /// The geometry of each lane's level, or of the first. Levels must be below [`View::levels`].
    #[inline(always)]
    pub(crate) fn level<S: Simd>(&self, simd: S, levels: Option<u32x16<S>>) -> Level<S> {
        let Some(levels) = levels else { return self.one_level(simd, None) };
        let halvings = each!(axis in 3 => levels.min(self.halvings[axis]));
        let [offset, row_pitch, slice_pitch] = each!(table in 3 => look_up(self.tables()[table], levels));
        let extent = each!(axis in 3 => u32x16::splat(simd, self.surface.extent[axis]) >> halvings[axis]);
        Level { extent, halvings: Some(halvings), offset, row_pitch, slice_pitch }
    }

    /// [`View::level`] where all lanes have the same.
    #[inline(always)]
    pub(crate) fn one_level<S: Simd>(&self, simd: S, number: Option<u32>) -> Level<S> {
        let halvings = each!(axis in 3 => number.unwrap_or(0).min(self.halvings[axis]));
        let [offset, row_pitch, slice_pitch] =
            each!(table in 3 => u32x16::splat(simd, self.tables()[table].0[number.unwrap_or(0) as usize % LANES]));
        let extent = each!(axis in 3 => u32x16::splat(simd, self.surface.extent[axis] >> halvings[axis]));
        match number {
            Some(_) => {
                let halvings = Some(each!(axis in 3 => u32x16::splat(simd, halvings[axis])));
                Level { extent, halvings, offset, row_pitch, slice_pitch }
            }
            None => Level { extent, halvings: None, offset: u32x16::splat(simd, 0), row_pitch, slice_pitch },
        }
    }

    #[inline(always)]
    fn tables(&self) -> [&Lanes; 3] {
        [&self.offsets, &self.row_pitches, &self.slice_pitches]
    }

    #[inline(always)]
    pub(crate) fn apply_swizzle(&self, texel: &mut [Lanes; 4]) {
        if let Some(swizzle) = self.swizzle {
            std::hint::cold_path();
            let choices = [texel[0], texel[1], texel[2], texel[3], Lanes::ZERO, Lanes::splat(self.info.one())];
            *texel = each!(index in 4 => choices[usize::from(swizzle[index]).min(5)]);
        }
    }
}

/// Where each lane's mipmap level lies.
pub(crate) struct Level<S: Simd> {
    /// The third only means something for a 3D view.
    pub extent: [u32x16<S>; 3],
    /// How often each extent was halved, unless this is the first level.
    pub halvings: Option<[u32x16<S>; 3]>,
    pub offset: u32x16<S>,
    pub row_pitch: u32x16<S>,
    pub slice_pitch: u32x16<S>,
}
