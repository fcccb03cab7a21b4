//! Requests with integer coordinates: fetches, writes, atomics and sizes.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use crate::codec::scatter_texels;
use crate::simd::*;
use crate::vertex::zero_texel;
use crate::{Atomic, Cpu, Has, Operands, Request, View, ViewKind, dispatch, each};

/// Where each lane's texel lies. Lanes outside the view have the offset 0.
pub struct Located {
    pub offsets: Lanes,
    inside: u32,
}

#[inline(never)]
pub fn locate_any(cpu: Cpu, view: &View, operands: &Operands, request: Request) -> Located {
    dispatch!(cpu, simd => locate(simd, view.kind, view.info.bytes, view, operands, request))
}

/// `kind` is the view's, whether arrayed or not, and `bytes` the size of its texels.
#[inline(always)]
pub fn locate<S: Simd>(
    simd: S,
    kind: ViewKind,
    bytes: u8,
    view: &View,
    operands: &Operands,
    request: Request,
) -> Located {
    let mut inside = mask32x16::splat(simd, true);
    let mut levels = None;
    if request.has(Has::LOD) {
        inside = operands.lod.uints(simd).simd_lt(view.levels);
        if view.levels > 1 && operands.lod.uints(simd).simd_gt(0).any_true() {
            levels = Some(operands.lod.uints(simd).min(view.levels - 1));
        }
    }
    let level = view.level(simd, levels);
    let mut offset = level.offset;
    macro_rules! step {
        ($index:expr, $count:expr, $pitch:expr) => {{
            let index = $index;
            inside &= index.simd_lt($count);
            offset += index * $pitch;
        }};
    }
    macro_rules! coord {
        ($axis:expr) => {
            match request.has(Has::OFFSET) {
                true => operands.coord[$axis].uints(simd) + operands.offset[$axis].uints(simd),
                false => operands.coord[$axis].uints(simd),
            }
        };
    }
    let dimensions = kind.dimensions();
    step!(coord!(0), level.extent[0], u32::from(bytes));
    if dimensions > 1 {
        step!(coord!(1), level.extent[1], level.row_pitch);
    }
    if kind == ViewKind::D3 {
        step!(coord!(2), level.extent[2], level.slice_pitch);
    } else if request.has(Has::LAYER) || kind.is_cube() {
        step!(operands.coord[dimensions.min(2)].uints(simd), view.surface.extent[2], level.slice_pitch);
    }
    if request.has(Has::SAMPLE) {
        step!(operands.sample.uints(simd), view.surface.samples, view.surface.sample_pitch as u32);
    }
    Located { offsets: Lanes::of(inside.select(offset, u32x16::splat(simd, 0))), inside: inside.to_bitmask() as u32 }
}

/// For a 2D view without a swizzle: if each quad fetches four texels of level 0 that lie in a row or in a square, the
/// offsets of all their pairs of neighbours. Most fetches are such, and their loads need not wait for the checks.
#[inline(always)]
pub fn locate_pairs<S: Simd>(
    simd: S,
    bytes: u8,
    view: &View,
    operands: &Operands,
    request: Request,
) -> Option<[[usize; 2]; 4]> {
    if request.has(Has::OFFSET | Has::LAYER | Has::SAMPLE) || view.swizzle.is_some() {
        return None;
    }
    let ([x, y, ..], pitch, bytes) = (&operands.coord, view.surface.row_pitch, usize::from(bytes));
    let square = y.0[2] != y.0[0];
    let steps = if square {
        &const { [quads([0, 1, 0, 1]), quads([0, 0, 1, 1])] }
    } else {
        &const { [quads([0, 1, 2, 3]), Lanes::ZERO] }
    };
    let [across, down] = each!(axis in 2 => {
        let coords = operands.coord[axis].uints(simd);
        coords.simd_eq(quad_broadcast(coords, 0) + steps[axis].uints(simd)) & coords.simd_lt(view.surface.extent[axis])
    });
    if (across & down).any_false() || (request.has(Has::LOD) && operands.lod.uints(simd).simd_gt(0).any_true()) {
        return None;
    }
    Some(each!(quad in 4 => {
        let first = y.0[4 * quad] as usize * pitch + x.0[4 * quad] as usize * bytes;
        [first, first + if square { pitch } else { 2 * bytes }]
    }))
}

const fn quads([a, b, c, d]: [u32; 4]) -> Lanes {
    Lanes([a, b, c, d, a, b, c, d, a, b, c, d, a, b, c, d])
}

/// # Safety
/// The view's memory must be alive.
#[inline(always)]
pub unsafe fn fetch(view: &View, located: Located, operands: &mut Operands, mask: u32) {
    // SAFETY: the offsets are inside the view.
    unsafe { (view.kernels.read)(view, view.surface.base, &located.offsets, &mut operands.texel) };
    finish_fetch(view, &located, operands, mask);
}

/// Replaces what the lanes outside the view have read, and applies the swizzle.
#[inline(always)]
pub fn finish_fetch(view: &View, located: &Located, operands: &mut Operands, mask: u32) {
    for lane in active_lanes(mask & !located.inside) {
        std::hint::cold_path();
        for (component, zero) in operands.texel.iter_mut().zip(zero_texel(&view.info)) {
            component.0[lane] = zero;
        }
    }
    view.apply_swizzle(&mut operands.texel);
}

/// # Safety
/// The view's memory must be alive.
#[inline(always)]
pub unsafe fn write(view: &View, Located { offsets, inside }: Located, operands: &mut Operands, mask: u32) {
    // SAFETY: the offsets of the lanes that write are inside the view.
    unsafe {
        (view.kernels.encode)(view, &mut operands.texel);
        scatter_texels(view.info.bytes, view.surface.base, &offsets, &operands.texel, mask & inside);
    }
}

/// # Safety
/// The view's memory must be alive.
pub unsafe fn atomic(
    view: &View,
    Located { offsets, inside }: Located,
    operands: &mut Operands,
    mask: u32,
    op: Atomic,
) {
    let data = std::mem::take(&mut operands.texel[0]);
    for lane in active_lanes(mask & inside) {
        let address = view.surface.base.wrapping_add(offsets.0[lane] as usize).cast::<u32>();
        if view.info.bytes == 4 && address.is_aligned() {
            // SAFETY: it is an aligned texel of the view.
            let texel = unsafe { AtomicU32::from_ptr(address) };
            operands.texel[0].0[lane] = op.apply(texel, data.0[lane], operands.expected.0[lane]);
        }
    }
}

impl Atomic {
    /// Returns the old value.
    #[inline(always)]
    pub fn apply(self, word: &AtomicU32, data: u32, expected: u32) -> u32 {
        let update = |new: &dyn Fn(u32) -> u32| word.update(SeqCst, SeqCst, new);
        let float = |new: fn(f32, f32) -> f32| update(&|old| new(f32::from_bits(old), f32::from_bits(data)).to_bits());
        match self {
            Atomic::Load => word.load(SeqCst),
            Atomic::Exchange => word.swap(data, SeqCst),
            Atomic::CompareExchange => word.compare_exchange(expected, data, SeqCst, SeqCst).unwrap_or_else(|old| old),
            Atomic::IAdd => word.fetch_add(data, SeqCst),
            Atomic::IMin => update(&|old| (old as i32).min(data as i32) as u32),
            Atomic::IMax => update(&|old| (old as i32).max(data as i32) as u32),
            Atomic::UMin => word.fetch_min(data, SeqCst),
            Atomic::UMax => word.fetch_max(data, SeqCst),
            Atomic::And => word.fetch_and(data, SeqCst),
            Atomic::Or => word.fetch_or(data, SeqCst),
            Atomic::Xor => word.fetch_xor(data, SeqCst),
            Atomic::FAdd => float(|old, data| old + data),
            Atomic::FMin => float(f32::min),
            Atomic::FMax => float(f32::max),
        }
    }
}

pub fn size(view: &View, operands: &mut Operands, request: Request) {
    let [.., slices] = view.surface.extent;
    let (dimensions, layers) = if view.kind.is_cube() { (2, slices / 6) } else { (view.kind.dimensions(), slices) };
    let levels = if request.has(Has::LOD) { operands.lod } else { Lanes::ZERO };
    let first_level = levels.0.iter().fold(0, |all, level| all | level) == 0;
    for (result, size) in operands.texel.iter_mut().zip(view.surface.extent).take(dimensions) {
        *result = match first_level {
            true => Lanes::splat(size),
            false => Lanes(levels.0.map(|level| if level < view.levels { (size >> level).max(1) } else { 0 })),
        };
    }
    operands.texel[dimensions] = Lanes::splat(layers);
}
