//! Lists the blocks of a tile that triangles cover, with their samples.

use cranepipe_texel::simd::*;
use cranepipe_texel::{Cpu, dispatch, each};

use super::barycentric::first_group;
use super::depth_stencil::{DepthScale, Tests};
use super::edges::{Edges, NearEdges};
use super::horizon::Horizon;
use super::{BLOCKS, BLOCKS_ACROSS, Coverage, Drawing, EVERY_SAMPLE, Fragments, LANE_X, LANE_Y, Tile};
use crate::geometry::Triangle;
use crate::limits::GROUP_SAMPLES;
use crate::pass::Bounds;
use crate::pass::samples::{CENTRED, SampleOffsets};
use crate::pass::setup::Shading;
use crate::query::Counter;
use crate::state::LineMode;

/// How many triangles ahead their loads start.
pub const PREFETCH_DISTANCE: usize = 8;
/// Fragments are tested after about this many blocks, while their triangles are in the first-level cache.
const BLOCKS_PER_TEST: usize = 128;
/// The vertices of triangles with fewer blocks than this are prefetched for their shading.
const BLOCKS_WORTH_PREFETCHING: usize = 16;
/// Measuring the horizon costs as much as testing a tenth of this many blocks.
const BLOCKS_PER_HORIZON: usize = 2 * BLOCKS;
/// Multiplies the bits of a row of blocks into four rows.
const EVERY_ROW: u64 = 0x0001_0001_0001_0001;

/// For each axis and each set of a block's four columns or rows, their lanes.
const LANES_OF: [[u16; 16]; 2] = {
    let mut table = [[0; 16]; 2];
    let mut entry = 0;
    while entry < 2 * 16 * LANES {
        let (axis, set, lane) = (entry / (16 * LANES), entry / LANES % 16, entry % LANES);
        table[axis][set] |= (set as u16 >> [LANE_X, LANE_Y][axis].0[lane] & 1) << lane;
        entry += 1;
    }
    table
};

/// Some pixels of a tile, as a bit for each of their columns and rows.
#[derive(Clone, Copy)]
pub struct Window([u64; 2]);

impl Window {
    #[inline(always)]
    pub fn new(Bounds { min, max }: Bounds) -> Window {
        Window(
            each!(axis in 2 => u64::MAX.wrapping_shl(min[axis] as u32) & u64::MAX.wrapping_shr(63 - max[axis] as u32)),
        )
    }

    /// The samples of a block that are in it.
    #[inline(always)]
    pub fn coverage(self, column: i32, row: i32) -> Coverage {
        let [x, y] =
            each!(axis in 2 => LANES_OF[axis][self.0[axis].wrapping_shr(4 * [column, row][axis] as u32) as usize % 16]);
        Coverage::from(x & y) * EVERY_SAMPLE
    }
}

/// What the triangles of one draw share in a tile.
#[derive(Clone, Copy)]
struct Raster<'a> {
    origin: [i32; 2],
    area: Bounds,
    sample_mask: Coverage,
    offsets: &'static SampleOffsets,
    horizon: Option<(&'a Horizon, DepthScale)>,
}

/// Where the fragments of one triangle go.
struct Output<'a> {
    room: &'a mut [Fragments; BLOCKS],
    count: usize,
    triangle: u32,
}

impl Output<'_> {
    /// `blocks` has a bit for each block of the four rows from `top`.
    #[inline(always)]
    fn add(&mut self, top: i32, mut blocks: u64, coverage: impl Fn(i32, i32) -> Coverage) {
        while blocks != 0 {
            let block = top * BLOCKS_ACROSS as i32 + blocks.trailing_zeros() as i32;
            blocks &= blocks - 1;
            let coverage = coverage(block & (BLOCKS_ACROSS as i32 - 1), block >> BLOCKS_ACROSS.ilog2());
            self.room[self.count % BLOCKS] = Fragments { coverage, triangle: self.triangle, block: block as u8 };
            self.count += usize::from(coverage != 0);
        }
    }
}

/// The blocks of up to four rows, from the first column to the last.
#[inline(always)]
fn block_bits(columns: [i32; 2], rows: i32) -> u64 {
    ((2 << columns[1]) - (1u64 << columns[0])) * (EVERY_ROW >> (64 - 16 * rows))
}

impl Raster<'_> {
    #[inline(always)]
    fn bounds(&self, triangle: &Triangle) -> Bounds {
        triangle.bounds().relative_to(self.origin).intersect(self.area)
    }

    #[inline(always)]
    fn hides_tile<S: Simd, const SAMPLES: usize>(&self, simd: S, triangle: &Triangle) -> bool {
        self.bounds(triangle) == self.area
            && (triangle.fills_bounds()
                || Edges::<S, SAMPLES>::new(simd, triangle, self.origin, self.offsets).cover(self.area))
    }

    /// Returns how many fragments it wrote.
    #[inline(always)]
    fn triangle<S: Simd, const SAMPLES: usize>(&self, simd: S, triangle: &Triangle, mut out: Output) -> usize {
        let bounds = self.bounds(triangle);
        let [columns, rows] = each!(axis in 2 => [bounds.min[axis] >> 2, bounds.max[axis] >> 2]);
        if ((columns[1] - columns[0]) | (rows[1] - rows[0])) as u32 <= 3 {
            let (window, blocks) = (Window::new(bounds), block_bits(columns, rows[1] - rows[0] + 1));
            macro_rules! add {
                (|$column:pat_param, $row:pat_param| $inside:expr) => {{
                    out.add(
                        rows[0],
                        blocks,
                        #[inline(always)]
                        |column, row| {
                            let ($column, $row) = (column, row);
                            $inside & window.coverage(column, row) & self.sample_mask
                        },
                    );
                    return out.count;
                }};
            }
            if SAMPLES == 1 && triangle.fills_bounds() {
                add!(|_, _| Coverage::MAX)
            } else if let Some(edges) = NearEdges::<S, SAMPLES>::new(simd, triangle, self.origin, self.offsets) {
                add!(|column, row| edges.coverage(column, row))
            }
        }
        self.out_of_line::<S, SAMPLES>(simd, triangle, out.room, out.triangle)
    }

    /// Keeps the set-up of large triangles out of the loop over small ones.
    #[inline(never)]
    fn out_of_line<S: Simd, const SAMPLES: usize>(
        &self,
        simd: S,
        triangle: &Triangle,
        room: &mut [Fragments; BLOCKS],
        index: u32,
    ) -> usize {
        let out = Output { room, count: 0, triangle: index };
        dispatch!(Cpu::of(simd), simd => match SAMPLES == 1 && triangle.fills_bounds() {
            true => self.large_triangle::<_, SAMPLES>(simd, triangle, None, out),
            false => {
                let edges = Edges::new(simd, triangle, self.origin, self.offsets);
                self.large_triangle::<_, SAMPLES>(simd, triangle, Some(&edges), out)
            }
        })
    }

    /// Without `edges`, it fills its bounds.
    #[inline(always)]
    fn large_triangle<S: Simd, const SAMPLES: usize>(
        self,
        simd: S,
        triangle: &Triangle,
        edges: Option<&Edges<S, SAMPLES>>,
        mut out: Output,
    ) -> usize {
        let bounds = self.bounds(triangle);
        let window = Window::new(bounds);
        let [columns, [first_row, last_row]] = each!(axis in 2 => [bounds.min[axis] >> 2, bounds.max[axis] >> 2]);
        // The columns and the rows of blocks that the bounds do not cut.
        let inner = each!(axis in 2 => (1u64 << ((bounds.max[axis] + 1) >> 2)).saturating_sub(1 << ((bounds.min[axis] + 3) >> 2)));
        // Four rows at a time, so that few loops end.
        for top in (first_row..last_row + 1).step_by(4) {
            let rows = (last_row + 1 - top).min(4);
            let [mut touched, mut covered] = [0; 2];
            for row in 0..rows {
                let [mut some, mut all] = match edges {
                    Some(edges) => edges.classify_row(simd, top + row),
                    None => [u32::MAX; 2],
                };
                if let Some((horizon, scale)) = self.horizon {
                    some &= !horizon.hidden(simd, scale, triangle, self.origin, top + row);
                    all &= some;
                }
                touched |= u64::from(some as u16) << (16 * row);
                covered |= (u64::from(all) & (inner[0] * (inner[1] >> (top + row) & 1))) << (16 * row);
            }
            out.add(
                top,
                touched & !covered & block_bits(columns, rows),
                #[inline(always)]
                |column, row| {
                    let inside = if let Some(edges) = edges { edges.coverage(column, row) } else { Coverage::MAX };
                    inside & window.coverage(column, row) & self.sample_mask
                },
            );
            out.add(
                top,
                covered,
                #[inline(always)]
                |_, _| self.sample_mask,
            );
        }
        out.count
    }
}

impl<'a> Tile<'a> {
    /// Adds the fragments of triangles to those that wait, until there is no room. Returns the triangles that are left.
    pub(super) fn rasterize<'t>(&mut self, drawing: &Drawing<'a>, triangles: &'t [u32]) -> &'t [u32] {
        self.waiting.begin(drawing);
        match drawing.setup.samples {
            1 => self.rasterize_with::<1>(drawing, triangles),
            _ => self.rasterize_with::<GROUP_SAMPLES>(drawing, triangles),
        }
    }

    fn rasterize_with<'t, const SAMPLES: usize>(&mut self, drawing: &Drawing<'a>, mut rest: &'t [u32]) -> &'t [u32] {
        let setup = drawing.setup;
        let mut tests = Tests::early(self.cpu, drawing, self.buffers, self.waiting.tests_only_with(setup.depth_test));
        // These lines cover all the samples of a pixel or none.
        let centred = matches!(setup.line_mode, LineMode::Bresenham | LineMode::Smooth);
        let offsets = if centred { &CENTRED } else { drawing.samples.offsets };
        let raster =
            Raster { origin: self.origin, area: self.area, sample_mask: drawing.samples.mask, offsets, horizon: None };
        let (keeps, all) = (drawing.shading != Shading::Never, &drawing.chunk.triangles[..]);
        let all_samples = drawing.samples.mask.count_ones() as usize == 16 * SAMPLES;
        if setup.opaque && all_samples && tests.is_none() && self.waiting.can_drop_all() && keeps {
            // What comes before a triangle that hides the whole tile need not be rasterized.
            let last = dispatch!(self.cpu, simd => {
                rest.iter().rposition(#[inline(always)] |&index| raster.hides_tile::<_, SAMPLES>(simd, &all[index as usize]))
            });
            if let Some(last) = last {
                self.waiting.cover_all(drawing, rest[last]);
                rest = &rest[last + 1..];
            }
        }
        while !rest.is_empty() && !self.waiting.is_full() {
            let horizon = self.horizon.as_ref().zip(tests.as_ref());
            let horizon =
                horizon.filter(|(horizon, tests)| tests.plain_compare().is_some_and(|compare| horizon.serves(compare)));
            let raster = Raster { horizon: horizon.map(|(horizon, tests)| (horizon, tests.scale)), ..raster };
            let room = self.waiting.room();
            let (done, mut count) = dispatch!(self.cpu, simd => {
                let (raster, triangles, mut done, mut count) = (raster, rest, 0, 0);
                while let (Some(&index), ..BLOCKS_PER_TEST) = (triangles.get(done), count)
                    && let Some(room) = room[count..].first_chunk_mut()
                {
                    if let Some(&later) = triangles.get(done + PREFETCH_DISTANCE) {
                        prefetch(all.as_ptr().wrapping_add(later as usize).cast());
                    }
                    count += raster.triangle::<_, SAMPLES>(simd, &all[index as usize], Output { room, count: 0, triangle: index });
                    done += 1;
                }
                (done, count)
            });
            rest = &rest[done..];
            if let Some(tests) = &mut tests {
                // Only large triangles look at the horizon.
                self.horizon_age += if count >= 8 * done { count } else { 0 };
                count = tests.filter::<SAMPLES>(all, self.origin, drawing.samples.offsets, &mut room[..count]);
                if self.horizon_age >= BLOCKS_PER_HORIZON {
                    (self.horizon, self.horizon_age) = (tests.measure_horizon().or(self.horizon), 0);
                }
            }
            if let Some(tally) = drawing.queued.tally.as_ref().filter(|_| drawing.shading != Shading::BeforeTests) {
                let samples = room[..count].iter().map(|fragments| u64::from(fragments.coverage.count_ones()));
                tally.add(Counter::SamplesPassed, samples.sum());
            }
            if keeps && count < BLOCKS_WORTH_PREFETCHING * done {
                for fragments in &room[..count] {
                    let triangle = drawing.triangle(fragments.triangle);
                    let _ = each!(corner in 3 => prefetch_far(first_group(drawing.chunk, triangle, corner).cast()));
                }
            }
            self.waiting.commit(if keeps { count } else { 0 });
        }
        rest
    }
}
