//! From a coordinate to texel numbers and weights: "Wrapping Operation" and "Texel Linear Filtering".

use std::mem::MaybeUninit;

use crate::simd::*;
use crate::{AddressMode, View, each};

/// Filters round positions to this many bits within a texel, so that a texel's centre reads that texel alone.
pub const SUBTEXEL_BITS: u32 = 8;
pub const WEIGHT_BITS: u32 = 14;
/// The weights of a sample's texels are integers whose sum is exactly this, so a flat colour stays as it is.
pub const WEIGHT_ONE: i32 = 1 << WEIGHT_BITS;
const STEP: i32 = WEIGHT_ONE >> SUBTEXEL_BITS;

/// The 2x2 texels that each lane reads in one slice of one level, by row and column.
pub struct Footprint {
    /// With `row_pitch`, only the first is written.
    offsets: [[MaybeUninit<Lanes>; 2]; 2],
    /// The texels of every lane are a square in one level, whose rows are this far apart.
    row_pitch: Option<usize>,
    /// The left texel's weight is in the lower 16 bits, and the right one's in the upper.
    pub weights: [Lanes; 2],
    /// A bit for each lane whose texel is the border, or the missing corner of a cube.
    pub outside: [[u16; 2]; 2],
    /// In all lanes that count, the right texels follow the left ones in memory.
    pub adjacent: bool,
}

impl Footprint {
    #[inline(always)]
    pub fn square(corners: Lanes, row_pitch: usize, weights: [Lanes; 2]) -> Footprint {
        let unused = MaybeUninit::uninit();
        let offsets = [[MaybeUninit::new(corners), unused], [unused; 2]];
        Footprint { offsets, row_pitch: Some(row_pitch), weights, outside: [[0; 2]; 2], adjacent: true }
    }

    #[inline(always)]
    pub fn scattered(offsets: [[Lanes; 2]; 2], adjacent: bool, weights: [Lanes; 2]) -> Footprint {
        let offsets = each!(row in 2 => each!(column in 2 => MaybeUninit::new(offsets[row][column])));
        Footprint { offsets, row_pitch: None, weights, outside: [[0; 2]; 2], adjacent }
    }

    /// Whether each lane's first texel has all the weight.
    #[inline(always)]
    pub fn is_on_centres<S: Simd>(&self, simd: S) -> bool {
        self.weights[0].ints(simd).simd_eq(WEIGHT_ONE).all_true()
    }

    /// Where one of the four texels is: an address in the view, and each lane's offset from it.
    #[inline(always)]
    pub fn texel(&self, view: &View, row: usize, column: usize) -> (*const u8, &Lanes) {
        let (skipped, offsets) = match self.row_pitch {
            Some(pitch) => (row * pitch + column * usize::from(view.info.bytes), &self.offsets[0][0]),
            None => (0, &self.offsets[row][column]),
        };
        // SAFETY: both constructors write these.
        (view.surface.base.wrapping_add(skipped), unsafe { offsets.assume_init_ref() })
    }

    /// Changes a texel of a scattered footprint.
    #[inline(always)]
    pub fn move_texel(&mut self, row: usize, column: usize, offsets: Lanes) {
        (self.offsets[row][column], self.adjacent) = (MaybeUninit::new(offsets), false);
    }

    #[inline(always)]
    pub fn weight<S: Simd>(&self, simd: S, row: usize, column: usize) -> i32x16<S> {
        let pair = self.weights[row].ints(simd);
        if column == 0 { pair & 0xffff } else { pair >> 16 }
    }

    #[inline(always)]
    pub fn is_outside<S: Simd>(&self, simd: S, row: usize, column: usize) -> mask32x16<S> {
        mask32x16::from_bitmask(simd, self.outside[row][column].into())
    }

    /// Takes the weight away from the texels that are outside, and returns it.
    #[inline(always)]
    pub fn take_outside_weight<S: Simd>(&mut self, simd: S) -> i32x16<S> {
        let zero = i32x16::splat(simd, 0);
        let mut taken = zero;
        for row in 0..2 {
            let [left, right] =
                each!(column in 2 => self.is_outside(simd, row, column).select(self.weight(simd, row, column), zero));
            taken += left + right;
            self.weights[row].store(self.weights[row].ints(simd) - (left | (right << 16)));
        }
        taken
    }
}

/// Two neighbouring texels along an axis.
pub struct Axis<S: Simd> {
    /// Always inside the level.
    pub texels: [u32x16<S>; 2],
    /// Whether they stand for the border.
    pub outside: [mask32x16<S>; 2],
    /// The first texel before wrapping.
    pub unwrapped: i32x16<S>,
    /// The share of the second texel, below [`WEIGHT_ONE`].
    pub fraction: i32x16<S>,
}

impl<S: Simd> Axis<S> {
    /// An axis that the view lacks.
    #[inline(always)]
    pub fn flat(simd: S) -> Axis<S> {
        let zero = i32x16::splat(simd, 0);
        Axis {
            texels: [zero.bitcast(); 2],
            outside: [mask32x16::splat(simd, false); 2],
            unwrapped: zero,
            fraction: zero,
        }
    }
}

/// The position `coord * scale` in fixed-point texels, rounded down. A mode that repeats keeps it within one period.
#[inline(always)]
pub fn to_texels<S: Simd>(mode: AddressMode, coord: f32x16<S>, scale: f32x16<S>) -> i32x16<S> {
    const FAR: f32 = (1 << 30) as f32;
    let scale = scale * WEIGHT_ONE as f32;
    match mode {
        AddressMode::Repeat => at_least((coord - coord.floor()) * scale, 0.0),
        AddressMode::MirroredRepeat => at_least((coord * 0.5 - (coord * 0.5).floor()) * (scale + scale), 0.0),
        _ => clamp(coord * scale, -FAR, FAR).floor(),
    }
    .to_int()
}

/// The first of the texels around a position, and the share of the second. With `linear` zero, the first is the nearest
/// and has all the weight.
#[inline(always)]
pub fn straddle<S: Simd>(position: i32x16<S>, linear: i32x16<S>) -> [i32x16<S>; 2] {
    let position = position - (linear & (WEIGHT_ONE / 2 - STEP / 2));
    [position >> WEIGHT_BITS, position & (WEIGHT_ONE - STEP) & linear]
}

/// [`straddle`] for a linear filter that clamps to the edge, on an axis of two texels or more. Both texels are inside,
/// and past the last, the share of the second is all of [`WEIGHT_ONE`].
#[inline(always)]
pub fn straddle_inside<S: Simd>(position: i32x16<S>, size: u32x16<S>) -> [i32x16<S>; 2] {
    let last: i32x16<S> = (size - 1).bitcast();
    let position = (position - (WEIGHT_ONE / 2 - STEP / 2)).max(0).min(last << WEIGHT_BITS) & -STEP;
    let first = (position >> WEIGHT_BITS).min(last - 1);
    [first, position - (first << WEIGHT_BITS)]
}

/// Finds the texels around a position on an axis of `size` texels.
#[inline(always)]
pub fn wrap<S: Simd>(mode: AddressMode, position: i32x16<S>, size: u32x16<S>, linear: i32x16<S>) -> Axis<S> {
    let (simd, [unwrapped, mut fraction]) = (position.simd, straddle(position, linear));
    let mut outside = [mask32x16::splat(simd, false); 2];
    let texels;
    if let AddressMode::Repeat | AddressMode::MirroredRepeat = mode {
        let mirrored = mode == AddressMode::MirroredRepeat;
        let last = if mirrored { size + size - 1 } else { size - 1 };
        // As an unsigned number, -1 wraps to the last texel.
        let first = unwrapped.bitcast::<u32x16<S>>().min(last);
        let pair = [first, first.simd_eq(last).select(u32x16::splat(simd, 0), first + 1)];
        texels = if mirrored { each!(side in 2 => pair[side].min(last - pair[side])) } else { pair };
    } else {
        let mut pair = [unwrapped, unwrapped + 1];
        if mode == AddressMode::MirrorClampToEdge {
            pair = each!(side in 2 => pair[side] ^ (pair[side] >> 31));
        }
        texels = each!(side in 2 => pair[side].max(0).bitcast::<u32x16<S>>().min(size - 1));
        if mode == AddressMode::ClampToEdge {
            // As in `straddle_inside`, one of two equal texels gets all the weight.
            fraction &= texels[0].simd_ne(texels[1]).to_vector();
        } else if mode == AddressMode::ClampToBorder {
            outside = each!(side in 2 => texels[side].simd_ne(pair[side].bitcast::<u32x16<S>>()));
        }
    }
    Axis { texels, outside, unwrapped, fraction }
}

/// Shares a weight between two texels, in each 16-bit half of a lane.
#[inline(always)]
pub fn split_weight<S: Simd>(weight: i32x16<S>, fraction: i32x16<S>) -> [i32x16<S>; 2] {
    // The greatest fraction that 16 bits hold still gives the whole weight.
    let fraction: i16x32<S> = fraction.bitcast();
    let second: i32x16<S> = scale_rounded(weight.bitcast(), fraction.saturating_add(fraction)).bitcast();
    [weight - second, second]
}

/// Shares a weight among the texels of a [`Footprint`].
#[inline(always)]
pub fn bilinear_weights<S: Simd>(weight: i32x16<S>, x: i32x16<S>, y: i32x16<S>) -> [Lanes; 2] {
    let [left, right] = split_weight(weight, x);
    let rows = split_weight(left | (right << 16), y | (y << 16));
    each!(row in 2 => Lanes::of(rows[row]))
}
