//! A triangle's edges as functions in fixed point, which tell the samples that it covers.

use cranepipe_texel::each;
use cranepipe_texel::simd::*;
use fearless_simd::i32x4;

use super::{Coverage, LANE_X, LANE_Y};
use crate::geometry::{SUBPIXELS, Triangle};
use crate::limits::SUBPIXEL_BITS;
use crate::pass::Bounds;
use crate::pass::samples::{CENTRED, SampleOffsets};
use crate::pass::target::TILE;

/// An edge's value at the tile's origin is clamped to this. It changes by less across a tile, so no sign changes.
const FAR: i64 = (1 << 30) - 1;

/// Lets the offset of a single sample fold away.
#[inline(always)]
pub fn sample_offsets<const SAMPLES: usize>(offsets: &SampleOffsets) -> SampleOffsets {
    if SAMPLES == 1 { CENTRED } else { *offsets }
}

/// The three edges, for whole pixels from the tile's origin. A sample is inside where all three are not negative.
pub struct Edges<S: Simd, const SAMPLES: usize> {
    x_steps: [i32; 3],
    y_steps: [i32; 3],
    at_origin: [[i32; SAMPLES]; 3],
    /// From a block's first pixel to each lane.
    lane_steps: [i32x16<S>; 3],
}

impl<S: Simd, const SAMPLES: usize> Edges<S, SAMPLES> {
    #[inline(always)]
    pub fn new(simd: S, triangle: &Triangle, origin: [i32; 2], offsets: &SampleOffsets) -> Self {
        let edges = each!(index in 3 => triangle.edge(index, [origin[0] * SUBPIXELS, origin[1] * SUBPIXELS]));
        Edges {
            x_steps: each!(index in 3 => edges[index].0),
            y_steps: each!(index in 3 => edges[index].1),
            at_origin: each!(index in 3 => {
                let (a, b, c) = edges[index];
                let mut values = [0; SAMPLES];
                for (value, [x, y]) in values.iter_mut().zip(sample_offsets::<SAMPLES>(offsets)) {
                    // Steps are whole pixels, so the subpixel bits cannot change the sign.
                    *value = ((c + i64::from(a) * i64::from(x) + i64::from(b) * i64::from(y)) >> SUBPIXEL_BITS).clamp(-FAR, FAR) as i32;
                }
                values
            }),
            lane_steps: each!(index in 3 => LANE_X.ints(simd) * edges[index].0 + LANE_Y.ints(simd) * edges[index].1),
        }
    }

    #[inline(always)]
    pub fn coverage(&self, column: i32, row: i32) -> Coverage {
        let moved = each!(index in 3 => 4 * (self.x_steps[index] * column + self.y_steps[index] * row));
        let mut outside = 0;
        for sample in 0..SAMPLES {
            let [a, b, c] =
                each!(index in 3 => self.lane_steps[index] + (self.at_origin[index][sample] + moved[index]));
            outside |= Coverage::from(sign_bits(a | b | c)) << (16 * sample);
        }
        !outside
    }

    /// The least and the greatest value of an edge at the samples of some pixels.
    #[inline(always)]
    fn extremes(&self, index: usize, Bounds { min, max }: Bounds) -> [i32; 2] {
        let [a, b] =
            each!(axis in 2 => each!(end in 2 => [self.x_steps, self.y_steps][axis][index] * [min, max][end][axis]));
        let (least, greatest) = self.at_origin[index]
            .iter()
            .fold((i32::MAX, i32::MIN), |(low, high), &value| (low.min(value), high.max(value)));
        [least + a[0].min(a[1]) + b[0].min(b[1]), greatest + a[0].max(a[1]) + b[0].max(b[1])]
    }

    #[inline(always)]
    pub fn cover(&self, pixels: Bounds) -> bool {
        (0..3).all(|index| self.extremes(index, pixels)[0] >= 0)
    }

    /// Which blocks of a row the triangle may touch, and which it covers.
    #[inline(always)]
    pub fn classify_row(&self, simd: S, row: i32) -> [u32; 2] {
        let values =
            each!(index in 3 => Lanes::INDICES.ints(simd) * (4 * self.x_steps[index]) + 4 * self.y_steps[index] * row);
        each!(kind in 2 => {
            let [a, b, c] = each!(index in 3 => values[index] + self.extremes(index, Bounds { min: [0; 2], max: [3; 2] })[1 - kind]);
            !sign_bits(a | b | c)
        })
    }
}

/// The same functions for a triangle near the tile, whose steps fit 16 bits. All three are set up in one vector, which
/// takes a fraction of the time.
pub struct NearEdges<S: Simd, const SAMPLES: usize> {
    /// Pairs of the steps along x and y.
    steps: [i16x32<S>; 3],
    at_centre: [[i32x16<S>; 3]; SAMPLES],
}

impl<S: Simd, const SAMPLES: usize> NearEdges<S, SAMPLES> {
    /// Corners must be less than this many subpixels from the tile's centre.
    const REACH: i32 = 1 << 14;

    #[inline(always)]
    pub fn new(simd: S, triangle: &Triangle, origin: [i32; 2], offsets: &SampleOffsets) -> Option<Self> {
        let [x, y] = each!(axis in 2 => {
            let corners = i32x4::load_array(simd, each!(corner in 4 => triangle.corners[corner % 3][axis]));
            i32x16::block_splat(corners) - (origin[axis] + TILE / 2) * SUBPIXELS
        });
        if sign_bits((Self::REACH - 1) - x.abs().max(y.abs())) != 0 {
            return None;
        }
        // As in `Triangle::edge`.
        let (a, b) = (y - quad_shuffle(y, [1, 2, 0, 1]), quad_shuffle(x, [1, 2, 0, 1]) - x);
        let included = (a + a - b.simd_gt(0).to_vector()).simd_gt(0).to_vector();
        let steps = pairs(a, b);
        let mut at_centre = [[x; 3]; SAMPLES];
        for (values, [across, down]) in at_centre.iter_mut().zip(sample_offsets::<SAMPLES>(offsets)) {
            let all = (steps.pairwise_dot_product(pairs(across - x, down - y)) - 1 - included) >> SUBPIXEL_BITS;
            *values = each!(edge in 3 => quad_broadcast(all, edge as u8));
        }
        Some(NearEdges { steps: each!(edge in 3 => quad_broadcast(steps, edge as u8)), at_centre })
    }

    #[inline(always)]
    pub fn coverage(&self, column: i32, row: i32) -> Coverage {
        let simd = self.steps[0].simd;
        let first: i16x32<S> = i32x16::splat(simd, 4 * (column + (row << 16))).bitcast();
        let pixels = first + pairs(LANE_X.ints(simd) - TILE / 2, LANE_Y.ints(simd) - TILE / 2);
        let moved = each!(edge in 3 => self.steps[edge].pairwise_dot_product(pixels));
        let mut outside = 0;
        for (sample, values) in self.at_centre.iter().enumerate() {
            let [a, b, c] = each!(edge in 3 => values[edge] + moved[edge]);
            outside |= Coverage::from(sign_bits(a | b | c)) << (16 * sample);
        }
        !outside
    }
}

#[inline(always)]
fn pairs<S: Simd>(low: i32x16<S>, high: i32x16<S>) -> i16x32<S> {
    ((low & 0xffff) | (high << 16)).bitcast()
}
