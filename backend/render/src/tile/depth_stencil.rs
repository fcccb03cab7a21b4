//! The depth bounds, stencil and depth tests, on a block at a time.

use cranepipe_texel::simd::*;
use cranepipe_texel::{Cpu, dispatch, each};

use super::barycentric::{Four, Triangles};
use super::batches::Batch;
use super::buffers::{Buffers, Plane};
use super::edges::sample_offsets;
use super::horizon::{Horizon, direction};
use super::{Coverage, Drawing, Fragments, LANE_X, LANE_Y, block_origin, quads, sample_lanes};
use crate::geometry::{SUBPIXELS, Triangle};
use crate::pass::samples::SampleOffsets;
use crate::pass::setup::{Setup, Shading};
use crate::state::{CompareOp, StencilOp};

/// The depth at some subpixels from a triangle's first corner. All who need a depth get it here, and so agree.
#[inline(always)]
pub fn depth_at<S: Simd>([depth, x_slope, y_slope]: [f32x16<S>; 3], [x, y]: [f32x16<S>; 2]) -> f32x16<S> {
    x.fused(x_slope, y.fused(y_slope, depth))
}

/// A triangle's depths at one sample of a block of the tile at `origin`.
#[inline(always)]
fn block_depths<S: Simd>(simd: S, triangle: &Triangle, origin: [i32; 2], block: u8, offset: [i32; 2]) -> f32x16<S> {
    let (first, [x_slope, y_slope]) = (block_origin(block, origin), triangle.depth_slopes);
    depth_at(
        each!(word in 3 => f32x16::splat(simd, [triangle.depth, x_slope, y_slope][word])),
        each!(axis in 2 => {
            let lanes = [LANE_X, LANE_Y][axis].ints(simd) * SUBPIXELS + offset[axis];
            (lanes + (first[axis] * SUBPIXELS - triangle.corners[0][axis])).to_float()
        }),
    )
}

/// The depths of a batch's triangles at one sample.
#[inline(always)]
pub fn batch_depths<S: Simd>(
    simd: S,
    drawing: &Drawing,
    origin: [i32; 2],
    batch: &Batch,
    offset: [i32; 2],
) -> f32x16<S> {
    if batch.whole {
        return block_depths(simd, drawing.triangle(batch.triangles[0]), origin, batch.block(), offset);
    }
    let triangles = each!(quad in 4 => drawing.triangle(batch.triangles[quad]));
    // SAFETY: it is promised no group.
    let triangles = unsafe { Four::new(simd, drawing.chunk, triangles, origin, false) };
    let [depth, x_slope, y_slope, _] = triangles.depth_and_area();
    depth_at([depth, x_slope, y_slope], triangles.samples(batch, offset))
}

/// Turns depths into what the attachment stores.
#[derive(Clone, Copy)]
pub struct DepthScale {
    range: [f32; 2],
    /// The integer that stands for 1. `None` for floats.
    one: Option<f32>,
}

impl DepthScale {
    #[inline(always)]
    fn quantize<S: Simd>(self, depth: f32x16<S>) -> i32x16<S> {
        match self.one {
            Some(one) => (depth * one).round_ties_even().to_int(),
            None => depth.bitcast(),
        }
    }

    #[inline(always)]
    pub fn stored<S: Simd>(self, depth: f32x16<S>) -> i32x16<S> {
        self.quantize(clamp(depth, self.range[0], self.range[1]))
    }
}

pub struct Tests<'a> {
    cpu: Cpu,
    setup: &'a Setup<'a>,
    pub scale: DepthScale,
    mask: u32,
    compare: CompareOp,
    write_depth: bool,
    /// There is a stencil or a depth bounds test.
    more: bool,
    depth: &'a mut [Plane],
    stencil: &'a mut [Plane],
}

impl<'a> Tests<'a> {
    /// All of a draw's tests. `None` if it has none.
    pub fn new(cpu: Cpu, drawing: &Drawing<'a>, buffers: &'a mut Buffers) -> Option<Tests<'a>> {
        let setup = drawing.setup;
        let [depth, stencil] = buffers.depth_and_stencil();
        setup.has_tests().then(|| Tests {
            cpu,
            setup,
            scale: DepthScale {
                range: drawing.viewport.depth_range,
                one: setup.depth_format.and_then(|format| format.scale),
            },
            mask: setup.depth_format.map_or(0, |format| format.mask),
            compare: setup.depth_test.unwrap_or(CompareOp::Always),
            write_depth: setup.depth_write,
            more: setup.tests_more_than_depth(),
            depth,
            stencil,
        })
    }

    /// The tests to run before shading. If the real ones must wait for the shader, this is at most a depth test that
    /// writes nothing, and drops only what is sure to fail later.
    pub fn early(cpu: Cpu, drawing: &Drawing<'a>, buffers: &'a mut Buffers, depths_settled: bool) -> Option<Tests<'a>> {
        use CompareOp::*;
        let tests = Tests::new(cpu, drawing, buffers)?;
        if drawing.shading != Shading::BeforeTests {
            return Some(tests);
        }
        let independent =
            drawing.setup.fragment.is_some_and(|fragment| fragment.rows.depth.is_none() && !fragment.info.side_effects);
        let monotonic = matches!(tests.compare, Less | LessOrEqual | Equal | Greater | GreaterOrEqual);
        (independent && monotonic && depths_settled && !tests.more).then_some(Tests { write_depth: false, ..tests })
    }

    /// Tests fragments of these triangles, and moves those that pass to the front. Returns how many they are.
    pub fn filter<const SAMPLES: usize>(
        &mut self,
        triangles: &[Triangle],
        origin: [i32; 2],
        offsets: &SampleOffsets,
        list: &mut [Fragments],
    ) -> usize {
        match self.more {
            true => self.filter_with::<SAMPLES, true>(triangles, origin, offsets, list),
            false => self.filter_with::<SAMPLES, false>(triangles, origin, offsets, list),
        }
    }

    fn filter_with<const SAMPLES: usize, const MORE: bool>(
        &mut self,
        triangles: &[Triangle],
        origin: [i32; 2],
        offsets: &SampleOffsets,
        list: &mut [Fragments],
    ) -> usize {
        dispatch!(self.cpu, simd => {
            // A copy can stay in registers.
            let (mut tests, origin, mut count) = (Tests { depth: &mut *self.depth, stencil: &mut *self.stencil, more: MORE, ..*self }, origin, 0);
            let offsets = sample_offsets::<SAMPLES>(offsets);
            for index in 0..list.len() {
                let (fragments, mut coverage) = (list[index], 0);
                let (triangle, block) = (&triangles[fragments.triangle as usize], fragments.block);
                for (sample, &offset) in offsets[..SAMPLES].iter().enumerate() {
                    let depths = block_depths(simd, triangle, origin, block, offset);
                    let lanes = sample_lanes(fragments.coverage, sample);
                    let passed = tests.run(depths, Samples { sample, block, lanes, back: triangle.faces_back() }, None);
                    coverage |= Coverage::from(passed) << (16 * sample);
                }
                list[count] = Fragments { coverage, ..fragments };
                count += usize::from(coverage != 0);
            }
            count
        })
    }

    /// The comparison, if a sample that fails it has no effect.
    pub fn plain_compare(&self) -> Option<CompareOp> {
        Some(self.compare).filter(|_| !self.more)
    }

    /// `None` unless only nearer depths pass.
    pub fn measure_horizon(&self) -> Option<Horizon> {
        let (flip, samples) = (direction(self.plain_compare()?)?, &self.depth[..self.setup.samples]);
        Some(dispatch!(self.cpu, simd => Horizon::measure(simd, samples, self.mask, flip)))
    }

    /// Returns the lanes that pass. `references` replaces the state's stencil reference.
    #[inline(always)]
    pub fn run<S: Simd>(&mut self, depth: f32x16<S>, at: Samples, references: Option<&Lanes>) -> u32 {
        let simd = depth.simd;
        let depth = self.scale.stored(depth);
        if self.more {
            return self.run_all(depth, at, references);
        }
        let old = self.depth[at.sample][usize::from(at.block)].ints(simd);
        let passing = self.passing(depth, old, at.lanes);
        if self.write_depth {
            self.depth[at.sample][usize::from(at.block)].store(passing.select(depth, old));
        }
        sign_bits(passing.to_vector())
    }

    /// The depth test alone, for a batch of quads from any blocks.
    #[inline(always)]
    pub fn run_packed<S: Simd>(&mut self, depth: f32x16<S>, batch: &Batch, sample: usize, lanes: u32) -> u32 {
        let (depth, old) = (self.scale.stored(depth), quads::load(depth.simd, &mut self.depth[sample], batch));
        let passing = sign_bits(self.passing(depth, old.bitcast(), lanes).to_vector());
        if self.write_depth {
            quads::store(&mut self.depth[sample], batch, passing, depth.bitcast::<u32x16<S>>());
        }
        passing
    }

    #[inline(always)]
    fn passing<S: Simd>(&self, depth: i32x16<S>, old: i32x16<S>, lanes: u32) -> mask32x16<S> {
        self.compare.test(depth, old & self.mask as i32) & mask32x16::from_bitmask(depth.simd, lanes.into())
    }

    #[inline(always)]
    fn run_all<S: Simd>(&mut self, depth: i32x16<S>, at: Samples, references: Option<&Lanes>) -> u32 {
        let (setup, state, block) = (self.setup, self.setup.state, usize::from(at.block));
        let simd = depth.simd;
        let mut passing = mask32x16::from_bitmask(simd, at.lanes.into());
        let old_depth =
            self.depth.get(at.sample).map_or(Lanes::ZERO, |plane| plane[block]).ints(simd) & self.mask as i32;
        if setup.depth_bounds {
            let [low, high] =
                each!(end in 2 => self.scale.quantize(at_least(f32x16::splat(simd, state.depth_bounds[end]), 0.0)));
            passing &= old_depth.simd_ge(low) & old_depth.simd_le(high);
        }
        let depth_passes = self.compare.test(depth, old_depth);
        if setup.stencil_test {
            let face = usize::from(at.back);
            let (ops, stored) = (state.stencil_ops[face], &mut self.stencil[at.sample][block]);
            let old = stored.ints(simd);
            let reference =
                references.copied().unwrap_or(Lanes::splat(state.stencil_reference[face].into())).ints(simd) & 0xff;
            let (compared, written) =
                (i32::from(state.stencil_compare_mask[face]), i32::from(state.stencil_write_mask[face]));
            let stencil_passes = ops.compare.test(reference & compared, old & compared);
            let [fail, pass, depth_fail] =
                each!(case in 3 => apply([ops.fail, ops.pass, ops.depth_fail][case], old, reference));
            let new = stencil_passes.select(depth_passes.select(pass, depth_fail), fail);
            stored.store(passing.select((new & written) | (old & !written), old));
            passing &= stencil_passes;
        }
        passing &= depth_passes;
        if self.write_depth {
            self.depth[at.sample][block].store(passing.select(depth, old_depth));
        }
        sign_bits(passing.to_vector())
    }
}

/// One sample of some lanes of a block.
#[derive(Clone, Copy)]
pub struct Samples {
    pub sample: usize,
    pub block: u8,
    pub lanes: u32,
    /// Their triangle faces the back.
    pub back: bool,
}

/// Only the low eight bits of the result count.
#[inline(always)]
fn apply<S: Simd>(op: StencilOp, old: i32x16<S>, reference: i32x16<S>) -> i32x16<S> {
    match op {
        StencilOp::Keep => old,
        StencilOp::Zero => i32x16::splat(old.simd, 0),
        StencilOp::Replace => reference,
        StencilOp::IncrementClamp => (old + 1).min(0xff),
        StencilOp::DecrementClamp => (old - 1).max(0),
        StencilOp::Invert => !old,
        StencilOp::IncrementWrap => old + 1,
        StencilOp::DecrementWrap => old - 1,
    }
}
