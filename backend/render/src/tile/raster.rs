//! Finds the samples of a tile that triangles cover, by their edges' functions in fixed point.

use cranepipe_texel::simd::*;
use cranepipe_texel::{dispatch, each};

use super::depth_stencil::{DepthPlane, Tests};
use super::{BLOCKS, BLOCKS_ACROSS, Coverage, Drawing, EVERY_SAMPLE, Fragments, LANE_X, LANE_Y, SAMPLE_OFFSETS, Tile};
use crate::geometry::{SUBPIXELS, Triangle};
use crate::limits::{MAX_SAMPLES, SUBPIXEL_BITS};
use crate::pass::Bounds;
use crate::pass::setup::Shading;
use crate::query::Counter;
use crate::state::LineMode;

/// An edge's value at the tile's origin is clamped to this. It changes by less across a tile, so no sign changes.
const FAR: i64 = (1 << 30) - 1;

/// How many triangles ahead their loads start.
const PREFETCH_DISTANCE: usize = 4;

/// Multiplies the bits of a row of blocks into four rows.
const EVERY_ROW: u64 = 0x0001_0001_0001_0001;

/// The lanes of a block from a column (or row) on, and those up to one.
const FROM: [[u32; 4]; 2] = [[0xffff, 0xfafa, 0xf0f0, 0xa0a0], [0xffff, 0xffcc, 0xff00, 0xcc00]];
const UP_TO: [[u32; 4]; 2] = [[0x0505, 0x0f0f, 0x5f5f, 0xffff], [0x0033, 0x00ff, 0x33ff, 0xffff]];

/// The lanes of a column (axis 0) or row of blocks that are within the bounds.
#[inline(always)]
pub fn lanes_within(bounds: Bounds, axis: usize, block: i32) -> u32 {
    let (from, to) = ((bounds.min[axis] - 4 * block).max(0), (bounds.max[axis] - 4 * block).min(3));
    FROM[axis][from as usize % 4] & UP_TO[axis][to as usize % 4]
}

/// The three edges, for whole pixels from the tile's origin. A sample is inside where all three are not negative.
struct Edges<S: Simd, const SAMPLES: usize> {
    x_steps: [i32; 3],
    y_steps: [i32; 3],
    at_origin: [[i32; SAMPLES]; 3],
    /// From a block's first pixel to each lane.
    lane_steps: [i32x16<S>; 3],
}

impl<S: Simd, const SAMPLES: usize> Edges<S, SAMPLES> {
    #[inline(always)]
    fn new(simd: S, triangle: &Triangle, origin: [i32; 2], centred: bool) -> Self {
        let edges = each!(index in 3 => triangle.edge(index, [origin[0] * SUBPIXELS, origin[1] * SUBPIXELS]));
        Edges {
            x_steps: each!(index in 3 => edges[index].0),
            y_steps: each!(index in 3 => edges[index].1),
            at_origin: each!(index in 3 => {
                let (a, b, c) = edges[index];
                let mut values = [0; SAMPLES];
                for (value, [x, y]) in values.iter_mut().zip(if SAMPLES == 1 || centred { [[0; 2]; MAX_SAMPLES] } else { SAMPLE_OFFSETS }) {
                    // Steps are whole pixels, so the subpixel bits cannot change the sign.
                    *value = ((c + i64::from(a) * i64::from(x) + i64::from(b) * i64::from(y)) >> SUBPIXEL_BITS).clamp(-FAR, FAR) as i32;
                }
                values
            }),
            lane_steps: each!(index in 3 => LANE_X.ints(simd) * edges[index].0 + LANE_Y.ints(simd) * edges[index].1),
        }
    }

    #[inline(always)]
    fn coverage(&self, column: i32, row: i32) -> Coverage {
        let moved = each!(index in 3 => 4 * (self.x_steps[index] * column + self.y_steps[index] * row));
        let mut outside = 0;
        for sample in 0..SAMPLES {
            let [a, b, c] =
                each!(index in 3 => self.lane_steps[index] + (self.at_origin[index][sample] + moved[index]));
            outside |= (a | b | c).simd_lt(0).to_bitmask() << (16 * sample);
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
    fn cover(&self, pixels: Bounds) -> bool {
        (0..3).all(|index| self.extremes(index, pixels)[0] >= 0)
    }

    /// Which blocks of a row the triangle may touch, and which it covers.
    #[inline(always)]
    fn classify_row(&self, simd: S, row: i32) -> [u32; 2] {
        let values =
            each!(index in 3 => Lanes::INDICES.ints(simd) * (4 * self.x_steps[index]) + 4 * self.y_steps[index] * row);
        each!(kind in 2 => {
            let [a, b, c] = each!(index in 3 => values[index] + self.extremes(index, Bounds { min: [0; 2], max: [3; 2] })[1 - kind]);
            !(a | b | c).simd_lt(0).to_bitmask() as u32
        })
    }
}

impl<'a> Tile<'a> {
    /// Adds the fragments of triangles to those that wait, until there is no room. Returns the triangles that are left.
    pub(super) fn rasterize<'t>(&mut self, drawing: &Drawing<'a>, triangles: &'t [u32]) -> &'t [u32] {
        self.waiting.begin(drawing);
        let done = match drawing.setup.samples {
            1 => dispatch!(self.cpu, simd => self.rasterize_with::<_, 1>(simd, drawing, triangles)),
            _ => dispatch!(self.cpu, simd => self.rasterize_with::<_, MAX_SAMPLES>(simd, drawing, triangles)),
        };
        &triangles[done..]
    }

    #[inline(always)]
    fn rasterize_with<S: Simd, const SAMPLES: usize>(
        &mut self,
        simd: S,
        drawing: &Drawing<'a>,
        triangles: &[u32],
    ) -> usize {
        let setup = drawing.setup;
        let mut tests = Tests::early(self.cpu, drawing, self.buffers, self.waiting.tests_only_with(setup.depth_test));
        let keeps = drawing.shading != Shading::Never;
        let counts = drawing.queued.tally.as_ref().filter(|_| drawing.shading != Shading::BeforeTests);
        let all_samples = setup.sample_mask.count_ones() as usize == 16 * SAMPLES;
        let hides_all = setup.opaque && all_samples && tests.is_none() && self.waiting.can_drop_all() && keeps;
        // These lines cover all the samples of a pixel or none.
        let centred = matches!(setup.line_mode, LineMode::Bresenham | LineMode::Smooth);
        let (mut passed, mut done) = (0, 0);
        // What comes before a triangle that hides the whole tile need not be rasterized.
        for (position, &index) in triangles.iter().enumerate().rev().take_while(|_| hides_all) {
            let triangle = drawing.triangle(index);
            if triangle.bounds().relative_to(self.origin).intersect(self.area) == self.area
                && Edges::<S, SAMPLES>::new(simd, triangle, self.origin, centred).cover(self.area)
            {
                self.waiting.cover_all(drawing, index);
                done = position + 1;
                break;
            }
        }
        while done < triangles.len() && !self.waiting.is_full() {
            let (index, triangle) = (triangles[done], drawing.triangle(triangles[done]));
            done += 1;
            if let Some(&later) = triangles.get(done + PREFETCH_DISTANCE) {
                prefetch(drawing.chunk.triangles.as_ptr().wrapping_add(later as usize).cast());
            }
            let bounds = triangle.bounds().relative_to(self.origin).intersect(self.area);
            let edges = Edges::<S, SAMPLES>::new(simd, triangle, self.origin, centred);
            let plane = DepthPlane::new(simd, triangle, self.origin);
            let ([first_column, first_row], [last_column, last_row]) =
                ([bounds.min[0] >> 2, bounds.min[1] >> 2], [bounds.max[0] >> 2, bounds.max[1] >> 2]);
            let columns = (2 << last_column) - (1u64 << first_column);
            // The blocks that the bounds do not cut.
            let inner = [0, 1]
                .map(|axis| (1u64 << ((bounds.max[axis] + 1) >> 2)).saturating_sub(1 << ((bounds.min[axis] + 3) >> 2)));
            let (out, mut count) = (self.waiting.room(), 0);
            // Four rows at a time, so that few loops end.
            for top in (first_row..last_row + 1).step_by(4) {
                let rows = (last_row + 1 - top).min(4);
                let (mut touched, mut covered) = (columns * (EVERY_ROW >> (64 - 16 * rows)), 0);
                if last_column - first_column >= 3 {
                    let [mut reached, mut filled] = [0; 2];
                    for row in 0..rows {
                        let [some, all] = edges.classify_row(simd, top + row);
                        reached |= u64::from(some as u16) << (16 * row);
                        filled |= (u64::from(all) & inner[0] * (inner[1] >> (top + row) & 1)) << (16 * row);
                    }
                    (touched, covered) = (touched & reached & !filled, filled);
                }
                macro_rules! add {
                    ($blocks:ident, |$column:pat_param, $row:pat_param| $coverage:expr) => {
                        while $blocks != 0 {
                            let block = top * BLOCKS_ACROSS as i32 + $blocks.trailing_zeros() as i32;
                            $blocks &= $blocks - 1;
                            let ($column, $row) = (block & (BLOCKS_ACROSS as i32 - 1), block >> BLOCKS_ACROSS.ilog2());
                            let mut coverage = setup.sample_mask & $coverage;
                            if let Some(tests) = &mut tests {
                                coverage = tests.run_on_plane::<S, SAMPLES>(&plane, triangle, block as u8, coverage);
                            }
                            passed += u64::from(coverage.count_ones());
                            out[count % BLOCKS] = Fragments { coverage, triangle: index, block: block as u8 };
                            count += usize::from(coverage != 0);
                        }
                    };
                }
                add!(touched, |column, row| {
                    let lanes = Coverage::from(lanes_within(bounds, 0, column) & lanes_within(bounds, 1, row));
                    edges.coverage(column, row) & if SAMPLES == 1 { lanes } else { lanes * EVERY_SAMPLE }
                });
                add!(covered, |_, _| Coverage::MAX);
            }
            self.waiting.commit(if keeps { count } else { 0 });
        }
        counts.iter().for_each(|tally| tally.add(Counter::SamplesPassed, passed));
        done
    }
}
