//! Sampling: from coordinates to the offsets and weights of texels, which the format's kernels then read.
//!
//! It follows the specification's "Image Operations". A lane's result never depends on lanes outside its quad.

mod address;
mod cube;
mod lod;
mod rare;

use std::mem::MaybeUninit;

use self::address::{Axis, WEIGHT_BITS, bilinear_weights, split_weight, wrap};
pub use self::address::{Footprint, WEIGHT_ONE};
use crate::cpu::entry;
use crate::simd::*;
use crate::{
    AddressMode, Cpu, Filter, Has, Kind, Numeric, Operands, Reduction, Request, Routine, Sampler, View, ViewKind,
    access, dispatch, each,
};

/// Which code serves a kind of view. A 1D image is a flat one with one row.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    Flat,
    Volume,
    Cube,
}

impl Shape {
    fn of(kind: ViewKind) -> Shape {
        match kind {
            ViewKind::D3 => Shape::Volume,
            ViewKind::Cube | ViewKind::CubeArray => Shape::Cube,
            _ => Shape::Flat,
        }
    }
}

/// The arguments of a routine, and what is known about them when it is compiled.
#[derive(Clone, Copy)]
struct Call<'a> {
    view: &'a View,
    sampler: &'a Sampler,
    request: Request,
    mask: u32,
    shape: Shape,
    /// The sampler is plain, the view is not 1D, and the request is a sample without offsets.
    plain: bool,
}

pub fn routine(cpu: Cpu, kind: ViewKind) -> Routine {
    macro_rules! with_fast_path {
        ($shape:expr) => {
            entry!(cpu, ["C"] |simd, view: *const View, sampler: *const Sampler, operands: *mut Operands, request: u32, mask: u32| {
                // SAFETY: the caller of a routine vouches for the pointers and the view's memory.
                unsafe {
                    let request = Request(request);
                    if request.kind() == Kind::Sample && (*sampler).plain && !request.has(Has::OFFSET) {
                        let call = Call { view: &*view, sampler: &*sampler, request, mask, shape: $shape, plain: true };
                        call.sample(simd, &mut *operands);
                    } else {
                        serve(Cpu::of(simd), &*view, sampler, &mut *operands, request, mask);
                    }
                }
            } else general(cpu))
        };
    }
    match kind {
        ViewKind::D1 | ViewKind::D1Array => general(cpu),
        ViewKind::D2 | ViewKind::D2Array => with_fast_path!(Shape::Flat),
        ViewKind::D3 => with_fast_path!(Shape::Volume),
        ViewKind::Cube | ViewKind::CubeArray => with_fast_path!(Shape::Cube),
    }
}

fn general(cpu: Cpu) -> Routine {
    entry!(cpu, ["C"] |simd, view: *const View, sampler: *const Sampler, operands: *mut Operands, request: u32, mask: u32| {
        // SAFETY: the caller of a routine vouches for the pointers and the view's memory.
        unsafe { serve(Cpu::of(simd), &*view, sampler, &mut *operands, Request(request), mask) }
    })
}

/// Serves any request. Those that need no sampler do not read it.
unsafe fn serve(cpu: Cpu, view: &View, sampler: *const Sampler, operands: &mut Operands, request: Request, mask: u32) {
    // SAFETY: the caller of a routine vouches for the sampler and the view's memory.
    unsafe {
        let call = || Call { view, sampler: &*sampler, request, mask, shape: Shape::of(view.kind), plain: false };
        match request.kind() {
            Kind::Sample | Kind::Gather(_) => sample_any(cpu, call(), operands),
            Kind::QueryLod => lod::query(cpu, call(), operands),
            Kind::Fetch => access::fetch(cpu, view, operands, request, mask),
            Kind::Write => access::write(cpu, view, operands, request, mask),
            Kind::Atomic(op) => access::atomic(cpu, view, operands, request, mask, op),
            Kind::Size => access::size(view, operands, request),
            Kind::Levels => operands.texel[0] = Lanes::splat(view.levels),
            Kind::Samples => operands.texel[0] = Lanes::splat(view.surface.samples),
        }
    }
}

#[inline(never)]
unsafe fn sample_any(cpu: Cpu, call: Call, operands: &mut Operands) {
    // SAFETY: passed on to the caller.
    dispatch!(cpu, simd => unsafe { Call { plain: false, ..call }.sample(simd, operands) })
}

/// A point in normalized coordinates.
struct Position<S: Simd> {
    coords: [f32x16<S>; 3],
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
    fn dimensions(self) -> usize {
        match self.shape {
            Shape::Flat if self.plain => 2,
            Shape::Flat => self.view.kind.dimensions(),
            _ => 3,
        }
    }

    #[inline(always)]
    fn gathers(self) -> bool {
        !self.plain && self.request.kind() != Kind::Sample
    }

    #[inline(always)]
    fn bordered(self) -> bool {
        !self.plain && self.sampler.bordered && self.shape != Shape::Cube
    }

    #[inline(always)]
    fn is_any<S: Simd>(self, lanes: mask32x16<S>) -> bool {
        lanes.to_bitmask() as u32 & self.mask != 0
    }

    #[inline(always)]
    unsafe fn sample<S: Simd>(self, simd: S, operands: &mut Operands) {
        let Call { view, sampler, request, .. } = self;
        let integer = view.info.is_integer();
        if sampler.anisotropic && !request.has(Has::LOD) && !self.gathers() && !integer {
            // SAFETY: passed on to the caller.
            return unsafe { rare::anisotropic(Cpu::of(simd), self, operands) };
        }
        let mipmaps = self.mipmaps(simd, operands);
        let position = self.position(simd, operands);
        let one_level = sampler.desc.mipmap_filter == Filter::Nearest || view.levels == 1;
        // SAFETY: the caller vouches for the view's memory, and addressing keeps every offset inside it.
        unsafe {
            if (sampler.nearest && one_level || integer) && !self.gathers() {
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
        Position { coords, layer, face }
    }

    /// "Image Level(s) Selection".
    #[inline(always)]
    fn mipmaps<S: Simd>(self, simd: S, operands: &Operands) -> Mipmaps<S> {
        let Call { view, sampler, .. } = self;
        let all_ones = |filter| -i32::from(filter == Filter::Linear);
        let linear = i32x16::splat(simd, if self.gathers() { -1 } else { all_ones(sampler.desc.mag_filter) });
        let mut mipmaps = Mipmaps { first: None, next_weight: None, linear };
        let mixed = !self.plain && sampler.mixed;
        if view.levels == 1 && !mixed || self.gathers() {
            return mipmaps;
        }
        let lod = self.clamp_lod(self.biased_lod(simd, operands), operands);
        if mixed {
            mipmaps.linear = lod.simd_gt(0.0).select(!linear, linear);
        }
        let fixed: i32x16<S> = (clamp(lod, 0.0, (view.levels - 1) as f32) * WEIGHT_ONE as f32).to_int();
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

    /// The two texels along an axis. With `linear` zero, the first is the nearest and has all the weight.
    #[inline(always)]
    fn axis<S: Simd>(
        self,
        axis: usize,
        position: &Position<S>,
        extent: &[u32x16<S>; 3],
        linear: i32x16<S>,
        operands: &Operands,
    ) -> Axis<S> {
        let simd = linear.simd;
        if axis >= self.dimensions() {
            return Axis::flat(simd);
        }
        let mut coord = position.coords[axis];
        let mut scale: f32x16<S> = extent[axis].bitcast::<i32x16<S>>().to_float();
        let mut mode = self.sampler.desc.address[axis];
        if self.shape == Shape::Cube {
            // This marks the texels that lie on another face.
            mode = AddressMode::ClampToBorder;
        } else if !self.plain {
            if self.sampler.desc.unnormalized {
                scale = f32x16::splat(simd, 1.0);
            }
            if self.request.has(Has::OFFSET) {
                coord += operands.offset[axis].ints(simd).to_float::<f32x16<S>>() / scale;
            }
        }
        wrap(mode, coord, scale, extent[axis], linear)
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
        let [x, y] = each!(axis in 2 => self.axis(axis, position, &level.extent, nearest, operands));
        let mut offsets = level.offset + y.texels[0] * level.row_pitch + x.texels[0] * u32::from(view.info.bytes);
        let mut outside = x.outside[0] | y.outside[0];
        if self.shape == Shape::Volume {
            let z = self.axis(2, position, &level.extent, nearest, operands);
            offsets += z.texels[0] * level.slice_pitch;
            outside |= z.outside[0];
        } else if let Some(slice) = self.slice(position) {
            offsets += slice * level.slice_pitch;
        }
        // SAFETY: the caller vouches for the view's memory, and the offsets are inside it.
        unsafe { (view.kernels.read)(view, &Lanes::of(offsets), &mut operands.texel) };
        if self.bordered() {
            self.replace_border(outside, &mut operands.texel);
        }
        if self.request.has(Has::REFERENCE) {
            let passed = self.passes(operands.texel[0].floats(simd), operands);
            operands.texel[0].store(passed);
        }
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

    #[inline(always)]
    unsafe fn filter<S: Simd>(self, simd: S, position: &Position<S>, mipmaps: &Mipmaps<S>, operands: &mut Operands) {
        let view = self.view;
        let mut storage = [const { MaybeUninit::<Footprint>::uninit() }; 4];
        let mut count = 0;
        let mut levels = mipmaps.first;
        let mut weight = i32x16::splat(simd, WEIGHT_ONE);
        if let Some(next) = mipmaps.next_weight {
            weight -= next;
        }
        for _ in 0..1 + usize::from(mipmaps.next_weight.is_some()) {
            let level = view.level(simd, levels);
            let [x, y] = each!(axis in 2 => self.axis(axis, position, &level.extent, mipmaps.linear, operands));
            let bytes = u32::from(view.info.bytes);
            let adjacent = !self.is_any(x.texels[1].simd_ne(x.texels[0] + 1));
            let columns = each!(column in 2 => x.texels[column] * bytes);
            let rows = each!(row in 2 => level.offset + y.texels[row] * level.row_pitch);
            let mut slices = [(self.slice(position), weight, mask32x16::splat(simd, false)); 2];
            if self.shape == Shape::Volume {
                let z = self.axis(2, position, &level.extent, mipmaps.linear, operands);
                let weights = split_weight(weight, z.fraction);
                slices = each!(side in 2 => (Some(z.texels[side]), weights[side], z.outside[side]));
            }
            for &(slice, weight, outside) in &slices[..1 + usize::from(self.shape == Shape::Volume)] {
                let mut rows = rows;
                if let Some(slice) = slice {
                    let offset = slice * level.slice_pitch;
                    rows = each!(row in 2 => rows[row] + offset);
                }
                let footprint = storage[count % 4].write(Footprint {
                    offsets: each!(row in 2 => each!(column in 2 => Lanes::of(rows[row] + columns[column]))),
                    weights: bilinear_weights(weight, x.fraction, y.fraction),
                    outside: [[0; 2]; 2],
                    adjacent,
                });
                count += 1;
                if self.bordered() {
                    footprint.outside = each!(row in 2 => each!(column in 2 => {
                        (x.outside[column] | y.outside[row] | outside).to_bitmask() as u16
                    }));
                } else if self.shape == Shape::Cube
                    && self.is_any(x.outside[0] | x.outside[1] | y.outside[0] | y.outside[1])
                {
                    let start = level.offset + position.layer.unwrap_or(u32x16::splat(simd, 0)) * level.slice_pitch;
                    let seam = cube::Seam {
                        corner: [Lanes::of(x.unwrapped), Lanes::of(y.unwrapped)],
                        face: Lanes::of(position.face),
                        size: Lanes::of(level.extent[0]),
                        start: Lanes::of(start),
                        pitches: [Lanes::splat(bytes), Lanes::of(level.row_pitch), Lanes::of(level.slice_pitch)],
                    };
                    seam.cross(Cpu::of(simd), footprint);
                }
            }
            if let Some(first) = levels {
                levels = Some((first + 1).min(view.levels - 1));
            }
            weight = i32x16::splat(simd, WEIGHT_ONE) - weight;
        }
        // SAFETY: that many have been written.
        let footprints = unsafe { storage[..count].assume_init_mut() };
        // SAFETY: the caller vouches for the view's memory, and the footprints are inside it.
        unsafe {
            if self.gathers() {
                return self.gather(simd, &footprints[0], operands);
            } else if !self.plain && self.sampler.desc.reduction != Reduction::Average {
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
