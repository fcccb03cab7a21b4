//! Sampling: from coordinates to the offsets and weights of texels, which the format's kernels then read.
//!
//! It follows the specification's "Image Operations". A lane's result never depends on lanes outside its quad.

mod address;
mod cube;
mod lod;
mod rare;

use std::mem::MaybeUninit;

use self::address::{Axis, WEIGHT_BITS, bilinear_weights, split_weight, straddle, straddle_inside, to_texels, wrap};
pub use self::address::{Footprint, WEIGHT_ONE};
pub use self::lod::query_lod;
use crate::kernels::{filter_bytes, read};
use crate::route::Path;
use crate::simd::*;
use crate::view::Level;
use crate::{
    AddressMode, Cpu, Filter, Format, FormatInfo, Has, Kind, Numeric, Operands, Reduction, Request, Sampler, View,
    ViewKind, dispatch, each,
};

const RGBA8: &FormatInfo = Format::R8G8B8A8Unorm.info();

/// Which code serves a kind of view.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Line,
    Flat,
    Volume,
    Cube,
}

impl Shape {
    pub fn of(kind: ViewKind) -> Shape {
        match kind {
            ViewKind::D3 => Shape::Volume,
            ViewKind::Cube | ViewKind::CubeArray => Shape::Cube,
            ViewKind::D2 | ViewKind::D2Array => Shape::Flat,
            ViewKind::D1 | ViewKind::D1Array => Shape::Line,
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
    /// Unless it is the general one, the request is the path's.
    pub path: Path,
    /// The format is known to be `R8G8B8A8Unorm`, the commonest, so its filter is inlined.
    pub rgba8: bool,
}

#[inline(never)]
pub unsafe fn any(cpu: Cpu, call: Call, operands: &mut Operands) {
    // SAFETY: passed on to the caller.
    dispatch!(cpu, simd => unsafe { Call { path: Path::General, rgba8: false, ..call }.sample(simd, operands) })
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
    /// `None` is level 0.
    first: Option<u32x16<S>>,
    next_weight: Option<i32x16<S>>,
    /// All ones in the lanes whose filter is linear.
    linear: i32x16<S>,
}

impl<'a> Call<'a> {
    #[inline(always)]
    pub fn general(view: &'a View, sampler: &'a Sampler, request: Request, mask: u32) -> Call<'a> {
        Call { view, sampler, request, mask, shape: Shape::of(view.kind), path: Path::General, rgba8: false }
    }

    #[inline(always)]
    fn texel_bytes(self) -> u32 {
        if self.rgba8 { 4 } else { self.view.info.bytes.into() }
    }

    #[inline(always)]
    fn is_plain(self) -> bool {
        self.path != Path::General
    }

    #[inline(always)]
    fn dimensions(self) -> usize {
        match self.shape {
            Shape::Line => 1,
            Shape::Flat => 2,
            Shape::Volume | Shape::Cube => 3,
        }
    }

    #[inline(always)]
    fn gathers(self) -> bool {
        self.path == Path::Gather || !self.is_plain() && self.request.kind() != Kind::Sample
    }

    #[inline(always)]
    fn bordered(self) -> bool {
        self.path.address_mode().is_none() && self.sampler.bordered && self.shape != Shape::Cube
    }

    #[inline(always)]
    fn is_any<S: Simd>(self, lanes: mask32x16<S>) -> bool {
        sign_bits(lanes.to_vector()) & self.mask != 0
    }

    #[inline(always)]
    pub unsafe fn sample<S: Simd>(self, simd: S, operands: &mut Operands) {
        let Call { view, sampler, request, .. } = self;
        let integer = !self.rgba8 && view.info.is_integer();
        let nearest = matches!(self.path, Path::NearestRepeat | Path::NearestClampToEdge);
        if !nearest
            && sampler.anisotropic
            && !request.has(Has::LOD)
            && !self.gathers()
            && !integer
            && self.is_any(self.stretch(self.squared_lengths(simd, operands)).0)
        {
            // SAFETY: passed on to the caller.
            return unsafe { rare::anisotropic(Cpu::of(simd), view, sampler, operands, request, self.mask) };
        }
        let mipmaps = self.mipmaps(simd, operands);
        let position = self.position(simd, operands);
        let one_level = sampler.desc.mipmap_filter == Filter::Nearest || view.levels == 1;
        // SAFETY: the caller vouches for the view's memory, and addressing keeps every offset inside it.
        unsafe {
            if nearest && mipmaps.first.is_none() {
                // A copy of the code for level 0 folds to a fraction of the other.
                self.read_nearest(&position, view.one_level(simd, None), operands);
            } else if nearest
                || self.path.address_mode().is_none() && (sampler.nearest && one_level || integer) && !self.gathers()
            {
                self.read_nearest(&position, view.level(simd, mipmaps.first), operands);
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
        let mixed = self.path.address_mode().is_none() && sampler.mixed;
        if (view.levels == 1 || sampler.lod_limits[1] == 0) && !mixed || self.gathers() {
            return mipmaps;
        }
        let lod = self.clamp_lod(self.biased_lod(simd, operands), operands);
        if mixed {
            mipmaps.linear = lod.simd_gt(0).select(!linear, linear);
        }
        // As a branch, this lets the CPU go on to the texels before it has the level of detail.
        if !self.is_any(lod.simd_gt(0)) {
            return mipmaps;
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
        self.path.address_mode().is_none() && self.sampler.desc.unnormalized && self.shape != Shape::Cube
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

    /// A position in fixed-point texels of a level.
    #[inline(always)]
    fn in_level<S: Simd>(
        self,
        axis: usize,
        position: &Position<S>,
        level: &Level<S>,
        operands: &Operands,
    ) -> i32x16<S> {
        let Some(halvings) = level.halvings else { return position.texels[axis] };
        if self.view.halves_exactly && !self.has_offset() {
            return position.texels[axis] >> halvings[axis].bitcast::<i32x16<S>>();
        }
        self.in_texels(axis, position.coords[axis], level.extent[axis].bitcast::<i32x16<S>>().to_float(), operands)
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
        wrap(self.address_mode(axis), self.in_level(axis, position, level, operands), level.extent[axis], linear)
    }

    #[inline(always)]
    unsafe fn read_nearest<S: Simd>(self, position: &Position<S>, level: Level<S>, operands: &mut Operands) {
        let (view, simd) = (self.view, level.offset.simd);
        let nearest = i32x16::splat(simd, 0);
        let [x, y] = each!(axis in 2 => self.axis(axis, position, &level, nearest, operands));
        let mut offsets = level.offset + y.texels[0] * level.row_pitch + x.texels[0] * self.texel_bytes();
        let mut outside = x.outside[0] | y.outside[0];
        if self.shape == Shape::Volume {
            let z = self.axis(2, position, &level, nearest, operands);
            offsets += z.texels[0] * level.slice_pitch;
            outside |= z.outside[0];
        } else if let Some(slice) = self.slice(position) {
            offsets += slice * level.slice_pitch;
        }
        // SAFETY: the caller vouches for the view's memory, and the offsets are inside it.
        unsafe {
            match self.rgba8 {
                true => read(simd, RGBA8, view.surface.base, &Lanes::of(offsets), &mut operands.texel),
                false => (view.kernels.read)(view, view.surface.base, &Lanes::of(offsets), &mut operands.texel),
            }
        }
        if level.halvings.is_some() {
            self.prefetch(offsets);
        }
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

    /// For each slice that a level is read in: its offset, its share of the weight, and the lanes in which it is the
    /// border. Only a volume has a second.
    #[inline(always)]
    fn slices<S: Simd>(
        self,
        position: &Position<S>,
        level: &Level<S>,
        [weight, linear]: [i32x16<S>; 2],
        operands: &Operands,
    ) -> [(u32x16<S>, i32x16<S>, mask32x16<S>); 2] {
        if self.shape == Shape::Volume {
            let z = self.axis(2, position, level, linear, operands);
            let weights = split_weight(weight, z.fraction);
            return each!(side in 2 => (level.offset + z.texels[side] * level.slice_pitch, weights[side], z.outside[side]));
        }
        let offset = match self.slice(position) {
            Some(slice) => level.offset + slice * level.slice_pitch,
            None => level.offset,
        };
        [(offset, weight, mask32x16::splat(weight.simd, false)); 2]
    }

    /// Starts to load what the batches after the next are likely to read, since they follow to the right.
    #[inline(always)]
    fn prefetch<S: Simd>(self, offsets: u32x16<S>) {
        let offsets = std::hint::black_box(Lanes::of(offsets));
        let ahead = 3 * offsets.0[5].wrapping_sub(offsets.0[0]) as i32 as isize;
        let base = self.view.surface.base.wrapping_offset(ahead);
        let _ = each!(pixel in 4 => prefetch(base.wrapping_add(offsets.0[[1, 6, 12, 15][pixel]] as usize)));
    }

    /// [`Call::footprints`] for lanes that share a level. Returns false if any of them needs the address mode.
    #[inline(always)]
    fn square_footprints<S: Simd>(
        self,
        position: &Position<S>,
        number: Option<u32>,
        [weight, linear]: [i32x16<S>; 2],
        operands: &Operands,
        out: &mut [MaybeUninit<Footprint>],
    ) -> bool {
        let level = self.view.one_level(weight.simd, number);
        let at = each!(axis in 2 => self.in_level(axis, position, &level, operands));
        let (x, y);
        let (flat, is_line) = ([i32x16::splat(weight.simd, 0); 2], self.shape == Shape::Line);
        let one_row = is_line || self.path == Path::ClampToEdge && level.extent[1][0] == 1;
        if self.path == Path::ClampToEdge {
            if level.extent[0][0] < 2 {
                return false;
            }
            x = straddle_inside(at[0], level.extent[0]);
            y = if one_row { flat } else { straddle_inside(at[1], level.extent[1]) };
        } else {
            (x, y) = (straddle(at[0], linear), if is_line { flat } else { straddle(at[1], linear) });
            let [right, below] = each!(axis in 2 => level.extent[axis].bitcast::<i32x16<S>>() - 2 - [x, y][axis][0]);
            let below = if is_line { flat[0] } else { below };
            if (x[0] | y[0] | right | below).simd_lt(0).any_true() || (self.shape == Shape::Volume && self.bordered()) {
                return false;
            }
        }
        let [column, row]: [u32x16<S>; 2] = [x[0].bitcast(), y[0].bitcast()];
        let corners = row * level.row_pitch + column * self.texel_bytes();
        if number.is_some() {
            self.prefetch(level.offset + corners);
        }
        let row_pitch =
            if one_row { 0 } else { self.view.row_pitches.0[number.unwrap_or(0) as usize % LANES] as usize };
        for (place, (start, weight, _)) in out.iter_mut().zip(self.slices(position, &level, [weight, linear], operands))
        {
            place.write(Footprint::square(Lanes::of(start + corners), row_pitch, bilinear_weights(weight, x[1], y[1])));
        }
        true
    }

    /// Writes the footprints of one level: two for a volume, or else one.
    #[inline(always)]
    fn footprints<S: Simd>(
        self,
        position: &Position<S>,
        levels: u32x16<S>,
        [weight, linear]: [i32x16<S>; 2],
        operands: &Operands,
        out: &mut [MaybeUninit<Footprint>],
    ) {
        let (simd, bytes) = (weight.simd, self.texel_bytes());
        let level = self.view.level(simd, Some(levels));
        let [x, y] = each!(axis in 2 => self.axis(axis, position, &level, linear, operands));
        let columns = each!(column in 2 => x.texels[column] * bytes);
        let rows = each!(row in 2 => y.texels[row] * level.row_pitch);
        let slices = self.slices(position, &level, [weight, linear], operands);
        for (place, (start, weight, outside)) in out.iter_mut().zip(slices) {
            let footprint = place.write(Footprint::scattered(
                each!(row in 2 => each!(column in 2 => Lanes::of(start + rows[row] + columns[column]))),
                !self.is_any(x.texels[1].simd_ne(x.texels[0] + 1)),
                bilinear_weights(weight, x.fraction, y.fraction),
            ));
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
        // SAFETY: the caller vouches for the view's memory, and just the footprints that are written are combined.
        unsafe {
            // A copy of the code for level 0 folds to a fraction of the other.
            if first.is_none()
                && self.is_plain()
                && self.square_footprints(position, None, [whole, linear], operands, near)
            {
                return self.combine(simd, near.assume_init_mut(), operands);
            }
            let levels = first.unwrap_or(u32x16::splat(simd, 0));
            let shared = first.is_some() && self.is_plain() && levels.simd_eq(levels[0]).all_true();
            let weights = [whole - next_weight.unwrap_or(i32x16::splat(simd, 0)), linear];
            if !(shared && self.square_footprints(position, Some(levels[0]), weights, operands, near)) {
                std::hint::cold_path();
                self.footprints(position, levels, weights, operands, near);
            }
            if let Some(weight) = next_weight {
                let (weights, last) = ([weight, linear], view.levels - 1);
                if !(shared && self.square_footprints(position, Some(last.min(levels[0] + 1)), weights, operands, far))
                {
                    std::hint::cold_path();
                    self.footprints(position, (levels + 1).min(last), weights, operands, far);
                }
            }
            self.combine(simd, storage[..per_level << usize::from(next_weight.is_some())].assume_init_mut(), operands);
        }
    }

    #[inline(always)]
    unsafe fn combine<S: Simd>(self, simd: S, footprints: &mut [Footprint], operands: &mut Operands) {
        // SAFETY: passed on to the caller.
        unsafe {
            if self.gathers() {
                return self.gather(simd, &footprints[0], operands);
            } else if !self.is_plain() && self.sampler.desc.reduction != Reduction::Average {
                self.reduce(simd, footprints, operands);
            } else {
                self.average(simd, footprints, operands);
            }
        }
        self.view.apply_swizzle(&mut operands.texel);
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
                if view.swizzle.is_some() {
                    // "Conversion to RGBA", since the swizzle may pick another component.
                    operands.texel[1..].copy_from_slice(&[0.0, 0.0, 1f32].map(|value| Lanes::splat(value.to_bits())));
                }
            } else if self.rgba8 {
                match footprints {
                    // Text and images that are drawn at their own size. Both ways give the same bits.
                    [only] if only.is_on_centres(simd) => {
                        let (base, offsets) = only.texel(view, 0, 0);
                        read(simd, RGBA8, base, offsets, &mut operands.texel);
                    }
                    _ => filter_bytes(simd, RGBA8, view, footprints, &mut operands.texel),
                }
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
