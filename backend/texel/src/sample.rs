//! Sampling: from coordinates to the offsets and weights of texels, which the format's kernels then read.
//!
//! It follows the specification's "Image Operations". A lane's result never depends on lanes outside its quad.

mod address;
mod cube;
mod lod;
mod rare;

use std::mem::MaybeUninit;

use self::address::{Axis, WEIGHT_BITS, bilinear_weights, split_weight, to_texels, wrap};
pub use self::address::{Footprint, WEIGHT_ONE};
pub use self::lod::query_lod;
use crate::route::Path;
use crate::simd::*;
use crate::view::Level;
use crate::{
    AddressMode, Cpu, Filter, Has, Kind, Numeric, Operands, Reduction, Request, Sampler, View, ViewKind, dispatch, each,
};

/// Which code serves a kind of view. A 1D image is a flat one with one row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Flat,
    Volume,
    Cube,
}

impl Shape {
    pub fn of(kind: ViewKind) -> Shape {
        match kind {
            ViewKind::D3 => Shape::Volume,
            ViewKind::Cube | ViewKind::CubeArray => Shape::Cube,
            _ => Shape::Flat,
        }
    }
}

/// The arguments of a routine, and what is known about them when it is compiled.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub view: &'a View,
    pub sampler: &'a Sampler,
    pub request: Request,
    pub mask: u32,
    pub shape: Shape,
    /// Unless it is the general one, the view is not 1D and the request is a sample.
    pub path: Path,
}

#[inline(never)]
pub unsafe fn any(cpu: Cpu, call: Call, operands: &mut Operands) {
    // SAFETY: passed on to the caller.
    dispatch!(cpu, simd => unsafe { Call { path: Path::General, ..call }.sample(simd, operands) })
}

/// A point in normalized coordinates.
struct Position<S: Simd> {
    coords: [f32x16<S>; 3],
    /// In fixed-point texels of the first level.
    texels: [i32x16<S>; 3],
    /// The layer, or the first face of the cube.
    layer: Option<u32x16<S>>,
    face: u32x16<S>,
}

/// The first of the levels that each lane reads, and the weight of the next.
struct Mipmaps<S: Simd> {
    first: Option<u32x16<S>>,
    next_weight: Option<i32x16<S>>,
    /// All ones in the lanes whose filter is linear.
    linear: i32x16<S>,
}

impl Call<'_> {
    #[inline(always)]
    fn is_plain(self) -> bool {
        self.path != Path::General
    }

    #[inline(always)]
    fn dimensions(self) -> usize {
        match self.shape {
            Shape::Flat if self.is_plain() => 2,
            Shape::Flat => self.view.kind.dimensions(),
            _ => 3,
        }
    }

    #[inline(always)]
    fn gathers(self) -> bool {
        !self.is_plain() && self.request.kind() != Kind::Sample
    }

    #[inline(always)]
    fn bordered(self) -> bool {
        match self.path.address_mode() {
            Some(mode) => mode == AddressMode::ClampToBorder,
            None => self.sampler.bordered && self.shape != Shape::Cube,
        }
    }

    #[inline(always)]
    fn is_any<S: Simd>(self, lanes: mask32x16<S>) -> bool {
        lanes.to_bitmask() as u32 & self.mask != 0
    }

    #[inline(always)]
    pub unsafe fn sample<S: Simd>(self, simd: S, operands: &mut Operands) {
        let Call { view, sampler, request, .. } = self;
        let integer = view.info.is_integer();
        if sampler.anisotropic
            && !request.has(Has::LOD)
            && !self.gathers()
            && !integer
            && self.is_any(self.stretch(self.squared_lengths(simd, operands)).0)
        {
            // SAFETY: passed on to the caller.
            return unsafe { rare::anisotropic(Cpu::of(simd), self, operands) };
        }
        let mipmaps = self.mipmaps(simd, operands);
        let position = self.position(simd, operands);
        let one_level = sampler.desc.mipmap_filter == Filter::Nearest || view.levels == 1;
        // SAFETY: the caller vouches for the view's memory, and addressing keeps every offset inside it.
        unsafe {
            if self.path.address_mode().is_none() && (sampler.nearest && one_level || integer) && !self.gathers() {
                self.read_nearest(simd, &position, mipmaps.first, operands);
            } else {
                self.filter(simd, &position, &mipmaps, operands);
            }
        }
    }

    #[inline(always)]
    fn position<S: Simd>(self, simd: S, operands: &Operands) -> Position<S> {
        let mut coords = each!(axis in 3 => operands.coord[axis].floats(simd));
        let mut face = u32x16::splat(simd, 0);
        let faces = if self.shape == Shape::Cube { 6 } else { 1 };
        if self.shape == Shape::Cube {
            (face, coords) = cube::project(coords);
        }
        let mut layer = None;
        if self.request.has(Has::LAYER) && self.shape != Shape::Volume {
            let last = (self.view.surface.extent[2] / faces - 1) as f32;
            let nearest = clamp(operands.coord[self.dimensions()].floats(simd), 0.0, last).round_ties_even();
            layer = Some(nearest.to_int::<i32x16<S>>().bitcast::<u32x16<S>>() * faces);
        }
        let texels = each!(axis in 3 => self.in_texels(axis, coords[axis], f32x16::splat(simd, self.view.scale[axis]), operands));
        Position { coords, texels, layer, face }
    }

    /// "Image Level(s) Selection".
    #[inline(always)]
    fn mipmaps<S: Simd>(self, simd: S, operands: &Operands) -> Mipmaps<S> {
        let Call { view, sampler, .. } = self;
        let all_ones = |filter| -i32::from(filter == Filter::Linear);
        let always_linear = self.gathers() || self.path.address_mode().is_some();
        let linear = i32x16::splat(simd, if always_linear { -1 } else { all_ones(sampler.desc.mag_filter) });
        let mut mipmaps = Mipmaps { first: None, next_weight: None, linear };
        let mixed = !self.is_plain() && sampler.mixed;
        if view.levels == 1 && !mixed || self.gathers() {
            return mipmaps;
        }
        let lod = self.clamp_lod(self.biased_lod(simd, operands), operands);
        if mixed {
            mipmaps.linear = lod.simd_gt(0).select(!linear, linear);
        }
        let fixed = lod.min(self.last_level());
        if sampler.desc.mipmap_filter == Filter::Nearest {
            mipmaps.first = Some(((fixed + (WEIGHT_ONE / 2 - 1)) >> WEIGHT_BITS).bitcast());
        } else {
            let weight = fixed & (WEIGHT_ONE - 1);
            mipmaps.first = Some((fixed >> WEIGHT_BITS).bitcast());
            if self.is_any(weight.simd_gt(0)) {
                mipmaps.next_weight = Some(weight);
            }
        }
        mipmaps
    }

    #[inline(always)]
    fn address_mode(self, axis: usize) -> AddressMode {
        match self.shape {
            // This marks the texels that lie on another face.
            Shape::Cube => AddressMode::ClampToBorder,
            _ => self.path.address_mode().unwrap_or(self.sampler.desc.address[axis]),
        }
    }

    #[inline(always)]
    fn is_unnormalized(self) -> bool {
        !self.is_plain() && self.sampler.desc.unnormalized && self.shape != Shape::Cube
    }

    #[inline(always)]
    fn has_offset(self) -> bool {
        self.request.has(Has::OFFSET) && self.shape != Shape::Cube
    }

    #[inline(always)]
    fn in_texels<S: Simd>(self, axis: usize, mut coord: f32x16<S>, size: f32x16<S>, operands: &Operands) -> i32x16<S> {
        let scale = if self.is_unnormalized() { f32x16::splat(size.simd, 1.0) } else { size };
        if self.has_offset() {
            coord += operands.offset[axis].ints(size.simd).to_float::<f32x16<S>>() / scale;
        }
        to_texels(self.address_mode(axis), coord, scale)
    }

    #[inline(always)]
    fn axis<S: Simd>(
        self,
        axis: usize,
        position: &Position<S>,
        level: &Level<S>,
        linear: i32x16<S>,
        operands: &Operands,
    ) -> Axis<S> {
        if axis >= self.dimensions() {
            return Axis::flat(linear.simd);
        }
        let size = level.extent[axis];
        let texels = match level.halvings {
            None => position.texels[axis],
            Some(halvings) if self.view.halves_exactly && !self.has_offset() => {
                position.texels[axis] >> halvings[axis].bitcast::<i32x16<S>>()
            }
            Some(_) => self.in_texels(axis, position.coords[axis], size.bitcast::<i32x16<S>>().to_float(), operands),
        };
        wrap(self.address_mode(axis), texels, size, linear)
    }

    #[inline(always)]
    unsafe fn read_nearest<S: Simd>(
        self,
        simd: S,
        position: &Position<S>,
        level: Option<u32x16<S>>,
        operands: &mut Operands,
    ) {
        let view = self.view;
        let level = view.level(simd, level);
        let nearest = i32x16::splat(simd, 0);
        let [x, y] = each!(axis in 2 => self.axis(axis, position, &level, nearest, operands));
        let mut offsets = level.offset + y.texels[0] * level.row_pitch + x.texels[0] * u32::from(view.info.bytes);
        let mut outside = x.outside[0] | y.outside[0];
        if self.shape == Shape::Volume {
            let z = self.axis(2, position, &level, nearest, operands);
            offsets += z.texels[0] * level.slice_pitch;
            outside |= z.outside[0];
        } else if let Some(slice) = self.slice(position) {
            offsets += slice * level.slice_pitch;
        }
        // SAFETY: the caller vouches for the view's memory, and the offsets are inside it.
        unsafe { (view.kernels.read)(view, &Lanes::of(offsets), &mut operands.texel) };
        self.finish_texel(outside, operands);
        view.apply_swizzle(&mut operands.texel);
    }

    #[inline(always)]
    fn slice<S: Simd>(self, position: &Position<S>) -> Option<u32x16<S>> {
        match (self.shape, position.layer) {
            (Shape::Cube, Some(layer)) => Some(layer + position.face),
            (Shape::Cube, None) => Some(position.face),
            (_, layer) => layer,
        }
    }

    /// Writes the footprints of one level: two for a volume, or else one.
    #[inline(always)]
    fn footprints<S: Simd>(
        self,
        position: &Position<S>,
        levels: Option<u32x16<S>>,
        weight: i32x16<S>,
        linear: i32x16<S>,
        operands: &Operands,
        out: &mut [MaybeUninit<Footprint>],
    ) {
        let (simd, bytes) = (weight.simd, u32::from(self.view.info.bytes));
        let level = self.view.level(simd, levels);
        let [x, y] = each!(axis in 2 => self.axis(axis, position, &level, linear, operands));
        let columns = each!(column in 2 => x.texels[column] * bytes);
        let rows = each!(row in 2 => level.offset + y.texels[row] * level.row_pitch);
        let mut slices = [(self.slice(position), weight, mask32x16::splat(simd, false)); 2];
        if self.shape == Shape::Volume {
            let z = self.axis(2, position, &level, linear, operands);
            let weights = split_weight(weight, z.fraction);
            slices = each!(side in 2 => (Some(z.texels[side]), weights[side], z.outside[side]));
        }
        for (place, (slice, weight, outside)) in out.iter_mut().zip(slices) {
            let mut rows = rows;
            if let Some(slice) = slice {
                let offset = slice * level.slice_pitch;
                rows = each!(row in 2 => rows[row] + offset);
            }
            let footprint = place.write(Footprint {
                offsets: each!(row in 2 => each!(column in 2 => Lanes::of(rows[row] + columns[column]))),
                weights: bilinear_weights(weight, x.fraction, y.fraction),
                outside: [[0; 2]; 2],
                adjacent: !self.is_any(x.texels[1].simd_ne(x.texels[0] + 1)),
            });
            let reaches_out = x.outside[0] | x.outside[1] | y.outside[0] | y.outside[1] | outside;
            if self.bordered() && self.is_any(reaches_out) {
                footprint.outside = each!(row in 2 => each!(column in 2 => {
                    (x.outside[column] | y.outside[row] | outside).to_bitmask() as u16
                }));
            } else if self.shape == Shape::Cube && self.is_any(reaches_out) {
                let seam = cube::Seam {
                    corner: [Lanes::of(x.unwrapped), Lanes::of(y.unwrapped)],
                    face: Lanes::of(position.face),
                    size: Lanes::of(level.extent[0]),
                    start: Lanes::of(
                        level.offset + position.layer.unwrap_or(u32x16::splat(simd, 0)) * level.slice_pitch,
                    ),
                    pitches: [Lanes::splat(bytes), Lanes::of(level.row_pitch), Lanes::of(level.slice_pitch)],
                };
                seam.cross(Cpu::of(simd), footprint);
            }
        }
    }

    #[inline(always)]
    unsafe fn filter<S: Simd>(self, simd: S, position: &Position<S>, mipmaps: &Mipmaps<S>, operands: &mut Operands) {
        let &Mipmaps { first, next_weight, linear } = mipmaps;
        let (view, whole) = (self.view, i32x16::splat(simd, WEIGHT_ONE));
        let per_level = 1 + usize::from(self.shape == Shape::Volume);
        let mut storage = [const { MaybeUninit::uninit() }; 4];
        let (near, far) = storage[..2 * per_level].split_at_mut(per_level);
        if first.is_none() && self.is_plain() {
            // A copy of the code for one level folds to a fraction of the other.
            self.footprints(position, None, whole, linear, operands, near);
        } else {
            let next_weight = next_weight.unwrap_or(i32x16::splat(simd, 0));
            self.footprints(position, first, whole - next_weight, linear, operands, near);
        }
        let mut count = per_level;
        if let (Some(first), Some(weight)) = (first, next_weight) {
            self.footprints(position, Some((first + 1).min(view.levels - 1)), weight, linear, operands, far);
            count += per_level;
        }
        // SAFETY: that many have been written.
        let footprints = unsafe { storage[..count].assume_init_mut() };
        // SAFETY: the caller vouches for the view's memory, and the footprints are inside it.
        unsafe {
            if self.gathers() {
                return self.gather(simd, &footprints[0], operands);
            } else if !self.is_plain() && self.sampler.desc.reduction != Reduction::Average {
                self.reduce(simd, footprints, operands);
            } else {
                self.average(simd, footprints, operands);
            }
        }
        view.apply_swizzle(&mut operands.texel);
    }

    #[inline(always)]
    unsafe fn average<S: Simd>(self, simd: S, footprints: &mut [Footprint], operands: &mut Operands) {
        let view = self.view;
        let border_weight = if self.bordered() { rare::take_border_weight(simd, footprints) } else { None };
        let compares = self.request.has(Has::REFERENCE);
        // SAFETY: passed on to the caller.
        unsafe {
            if compares {
                let reference = Lanes::of(self.reference(simd, operands));
                (view.kernels.compare)(view, footprints, self.sampler.compare, &reference, &mut operands.texel[0]);
            } else {
                (view.kernels.filter)(view, footprints, &mut operands.texel);
            }
        }
        if let Some(weight) = border_weight {
            self.add_border(weight, operands);
        }
    }

    #[inline(always)]
    fn reference<S: Simd>(self, simd: S, operands: &Operands) -> f32x16<S> {
        let reference = operands.reference.floats(simd);
        if self.view.info.numeric == Numeric::Unorm { clamp(reference, 0.0, 1.0) } else { reference }
    }

    /// "Depth Compare Operation".
    #[inline(always)]
    fn passes<S: Simd>(self, depth: f32x16<S>, operands: &Operands) -> f32x16<S> {
        let simd = depth.simd;
        let passed = self.sampler.compare.test(self.reference(simd, operands), depth);
        passed.select(f32x16::splat(simd, 1.0), f32x16::splat(simd, 0.0))
    }
}
