//! Hierarchical depth: the farthest depth of each block, so that a row of hidden blocks is dropped in one comparison.

use cranepipe_texel::each;
use cranepipe_texel::simd::*;

use super::BLOCKS_ACROSS;
use super::buffers::Plane;
use super::depth_stencil::{DepthScale, depth_at};
use crate::geometry::{SUBPIXELS, Triangle};
use crate::pass::samples::SAMPLE_REACH;
use crate::state::CompareOp;

/// Depths only come nearer while it is in use, so one that is out of date drops less, but nothing that is visible.
#[derive(Clone, Copy)]
pub struct Horizon {
    /// All ones if greater depths are nearer. Depths are kept with these bits inverted.
    flip: i32,
    /// A lane for each block.
    rows: [Lanes; BLOCKS_ACROSS],
}

/// The [`Horizon::flip`] of a comparison that only nearer depths pass.
pub fn direction(compare: CompareOp) -> Option<i32> {
    match compare {
        CompareOp::Less | CompareOp::LessOrEqual => Some(0),
        CompareOp::Greater | CompareOp::GreaterOrEqual => Some(-1),
        _ => None,
    }
}

impl Horizon {
    /// `samples` hold depths in the bits of `mask`.
    #[inline(always)]
    pub fn measure<S: Simd>(simd: S, samples: &[Plane], mask: u32, flip: i32) -> Horizon {
        let mut rows = [Lanes::ZERO; BLOCKS_ACROSS];
        for (group, farthest) in bytemuck::cast_slice_mut::<_, [i32; 4]>(&mut rows).iter_mut().enumerate() {
            let mut blocks = [i32x16::splat(simd, i32::MIN); 4];
            for plane in samples {
                blocks =
                    each!(block in 4 => blocks[block].max((plane[4 * group + block].ints(simd) & mask as i32) ^ flip));
            }
            let lanes = transpose_quads(each!(block in 4 => blocks[block].bitcast()));
            let [a, b, c, d] = each!(lane in 4 => lanes[lane].bitcast::<i32x16<S>>());
            let (upper, lower) = a.max(b).max(c.max(d)).split();
            let (left, right) = upper.max(lower).split();
            *farthest = left.max(right).to_array();
        }
        Horizon { flip, rows }
    }

    pub fn serves(&self, compare: CompareOp) -> bool {
        direction(compare) == Some(self.flip) || compare == CompareOp::Equal
    }

    /// The blocks of a row in which all of a triangle is too far away.
    #[inline(always)]
    pub fn hidden<S: Simd>(&self, simd: S, scale: DepthScale, triangle: &Triangle, origin: [i32; 2], row: i32) -> u32 {
        let [x_slope, y_slope] = triangle.depth_slopes;
        let blocks = [Lanes::INDICES.ints(simd), i32x16::splat(simd, row)];
        // Rounding keeps the order of depths, so none is nearer than the one at this corner of the block.
        let corner = each!(axis in 2 => {
            let at_start = (triangle.depth_slopes[axis] >= 0.0) == (self.flip == 0);
            let within = if at_start { -SAMPLE_REACH } else { 3 * SUBPIXELS + SAMPLE_REACH };
            (blocks[axis] * (4 * SUBPIXELS) + (origin[axis] * SUBPIXELS + within - triangle.corners[0][axis])).to_float()
        });
        let nearest =
            depth_at(each!(word in 3 => f32x16::splat(simd, [triangle.depth, x_slope, y_slope][word])), corner);
        let behind = (scale.stored(nearest) ^ self.flip).simd_gt(self.rows[row as usize % BLOCKS_ACROSS].ints(simd));
        sign_bits((behind & nearest.abs().simd_lt(f32::INFINITY)).to_vector())
    }
}
