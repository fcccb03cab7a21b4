//! "Scale Factor Operation, LOD Operation and Image Level(s) Selection".

use super::{Call, Shape, WEIGHT_BITS, WEIGHT_ONE, cube};
use crate::simd::*;
use crate::{Cpu, Filter, Has, MAX_LOD_BIAS, Operands, dispatch, each};

/// Beyond this, levels of detail are all alike.
const FAR_LOD: i32 = 48;

/// The base-2 logarithm of a square root, in fixed point. It is a parabola between powers of two of the square, and
/// within 0.005.
#[inline(always)]
pub fn log2_of_root<S: Simd>(square: u32x16<S>) -> i32x16<S> {
    const SHIFT: u32 = 24 - WEIGHT_BITS;
    const OCTAVE: u32 = 1 << (WEIGHT_BITS - 1);
    let linear = (square >> SHIFT) - (1f32.to_bits() >> SHIFT);
    let fraction = linear & (OCTAVE - 1);
    // log2(1 + f) is near f + 11/32 f (1 - f).
    (linear + ((fraction * (fraction * 11u32.wrapping_neg() + 11 * OCTAVE)) >> (WEIGHT_BITS + 4))).bitcast()
}

#[inline(always)]
fn to_fixed<S: Simd>(lod: f32x16<S>) -> i32x16<S> {
    (clamp(lod, -FAR_LOD as f32, FAR_LOD as f32) * WEIGHT_ONE as f32).to_int()
}

#[inline(always)]
pub fn from_fixed<S: Simd>(lod: i32x16<S>) -> f32x16<S> {
    lod.min(FAR_LOD * WEIGHT_ONE).to_float::<f32x16<S>>() * (1.0 / WEIGHT_ONE as f32)
}

impl Call<'_> {
    /// The changes of the coordinates from one pixel to the next, across and down.
    #[inline(always)]
    pub(super) fn gradients<S: Simd>(self, simd: S, operands: &Operands) -> [[f32x16<S>; 3]; 2] {
        if self.request.has(Has::GRADIENTS) {
            return each!(side in 2 => each!(axis in 3 => [&operands.ddx, &operands.ddy][side][axis].floats(simd)));
        }
        each!(side in 2 => each!(axis in 3 => {
            let coord = operands.coord[axis].floats(simd);
            quad_broadcast(coord, 1 + side as u8) - quad_broadcast(coord, 0)
        }))
    }

    /// The square of a step's length in texels. As unsigned integers, the bits order NaN too.
    #[inline(always)]
    fn squared_length<S: Simd>(self, step: [f32x16<S>; 3]) -> u32x16<S> {
        let [x, y, z] = each!(axis in 3 => step[axis] * self.view.scale[axis]);
        let mut sum = x * x;
        if self.dimensions() > 1 {
            sum = y.mul_add_precise(y, sum);
        }
        if self.shape == Shape::Volume {
            sum = z.mul_add_precise(z, sum);
        }
        sum.bitcast()
    }

    #[inline(always)]
    pub(super) fn squared_lengths<S: Simd>(self, simd: S, operands: &Operands) -> [u32x16<S>; 2] {
        let coords = each!(axis in 3 => operands.coord[axis].floats(simd));
        if self.shape != Shape::Cube && !self.request.has(Has::GRADIENTS) {
            // Even lanes work on the step across, and odd lanes on the step down.
            let steps = each!(axis in 3 => quad_shuffle(coords[axis], [1, 2, 1, 2]) - quad_broadcast(coords[axis], 0));
            let lengths = self.squared_length(steps);
            return each!(side in 2 => quad_broadcast(lengths, side as u8));
        }
        let mut gradients = self.gradients(simd, operands);
        if self.shape == Shape::Cube {
            gradients = cube::project_gradients(coords, gradients);
        }
        each!(side in 2 => self.squared_length(gradients[side]))
    }

    /// The sum of the sampler's and the shader's bias.
    #[inline(always)]
    pub(super) fn bias<S: Simd>(self, simd: S, operands: &Operands) -> i32x16<S> {
        const LIMIT: i32 = MAX_LOD_BIAS as i32 * WEIGHT_ONE;
        match self.request.has(Has::BIAS) {
            true => (to_fixed(operands.lod.floats(simd)) + self.sampler.lod_bias).max(-LIMIT).min(LIMIT),
            false => i32x16::splat(simd, self.sampler.lod_bias),
        }
    }

    #[inline(always)]
    pub(super) fn biased_lod<S: Simd>(self, simd: S, operands: &Operands) -> i32x16<S> {
        let lod = if self.request.has(Has::LOD) {
            to_fixed(operands.lod.floats(simd))
        } else {
            let [across, down] = self.squared_lengths(simd, operands);
            log2_of_root(across.max(down))
        };
        lod + self.bias(simd, operands)
    }

    /// The result is not negative.
    #[inline(always)]
    pub(super) fn clamp_lod<S: Simd>(self, mut lod: i32x16<S>, operands: &Operands) -> i32x16<S> {
        if self.request.has(Has::MIN_LOD) {
            lod = lod.max(to_fixed(operands.min_lod.floats(lod.simd)));
        }
        lod.max(self.sampler.lod_limits[0]).min(self.sampler.lod_limits[1])
    }

    #[inline(always)]
    pub(super) fn last_level(self) -> i32 {
        (self.view.levels as i32 - 1) << WEIGHT_BITS
    }
}

#[inline(never)]
pub fn query_lod(cpu: Cpu, call: Call, operands: &mut Operands) {
    dispatch!(cpu, simd => {
        let lod = call.biased_lod(simd, operands);
        let mut level = from_fixed(call.clamp_lod(lod, operands).min(call.last_level()));
        if call.sampler.desc.mipmap_filter == Filter::Nearest {
            level = (level + 0.5).ceil() - 1.0;
        }
        operands.texel[0].store(level);
        operands.texel[1].store(from_fixed(lod));
    });
}
