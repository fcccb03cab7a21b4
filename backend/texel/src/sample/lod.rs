//! "Scale Factor Operation, LOD Operation and Image Level(s) Selection".

use super::{Call, Shape, cube};
use crate::simd::*;
use crate::{Cpu, Filter, Has, MAX_LOD_BIAS, Operands, dispatch, each};

/// The base-2 logarithm of a square root. It is linear between powers of two of the square, so within 0.044.
#[inline(always)]
pub fn log2_of_root<S: Simd>(square: u32x16<S>) -> f32x16<S> {
    let bits = square.min(f32::INFINITY.to_bits()) - 1f32.to_bits();
    bits.bitcast::<i32x16<S>>().to_float::<f32x16<S>>() * (0.5 / (1 << 23) as f32)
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
    pub(super) fn bias<S: Simd>(self, simd: S, operands: &Operands) -> f32x16<S> {
        let bias = f32x16::splat(simd, self.sampler.desc.lod_bias);
        match self.request.has(Has::BIAS) {
            true => clamp(bias + operands.lod.floats(simd), -MAX_LOD_BIAS, MAX_LOD_BIAS),
            false => bias,
        }
    }

    #[inline(always)]
    pub(super) fn biased_lod<S: Simd>(self, simd: S, operands: &Operands) -> f32x16<S> {
        let lod = if self.request.has(Has::LOD) {
            operands.lod.floats(simd)
        } else {
            let [across, down] = self.squared_lengths(simd, operands);
            log2_of_root(across.max(down))
        };
        lod + self.bias(simd, operands)
    }

    #[inline(always)]
    pub(super) fn clamp_lod<S: Simd>(self, lod: f32x16<S>, operands: &Operands) -> f32x16<S> {
        let desc = &self.sampler.desc;
        let mut low = f32x16::splat(lod.simd, desc.min_lod);
        if self.request.has(Has::MIN_LOD) {
            low = at_least(operands.min_lod.floats(lod.simd), low);
        }
        clamp(lod, low, desc.max_lod)
    }
}

#[inline(never)]
pub(super) fn query(cpu: Cpu, call: Call, operands: &mut Operands) {
    dispatch!(cpu, simd => {
        let lod = call.biased_lod(simd, operands);
        let mut level = clamp(call.clamp_lod(lod, operands), 0.0, (call.view.levels - 1) as f32);
        if call.sampler.desc.mipmap_filter == Filter::Nearest {
            level = (level + 0.5).ceil() - 1.0;
        }
        operands.texel[0].store(level);
        operands.texel[1].store(lod);
    });
}
