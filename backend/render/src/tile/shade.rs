//! Makes batches of fragments, and takes those through the shader to the attachments.

use cranepipe_jit::BatchHeader;
use cranepipe_texel::simd::*;
use cranepipe_texel::{dispatch, each};

use super::depth_stencil::{Samples, Tests, block_depths};
use super::interpolate;
use super::pack::Packer;
use super::{
    BLOCKS_ACROSS, Coverage, Drawing, EVERY_SAMPLE, Fragments, LANE_X, LANE_Y, Tile, covered_lanes, sample_lanes,
};
use crate::limits::GROUP_SAMPLES;
use crate::pass::setup::Shading;
use crate::pipeline::FragmentStage;
use crate::pipeline::rows::Rows;
use crate::profile::Stage;
use crate::query::Counter;
use crate::state::LineMode;

/// The rows that one call of the shader works on. They should stay in the first-level cache.
const CALL_ROWS: usize = 192;

/// Four quads that are shaded together.
#[derive(Clone, Copy, Default)]
pub struct Batch {
    pub coverage: Coverage,
    /// For each quad: its triangle, and its place as 4 times its block plus its place in there.
    pub triangles: [u32; 4],
    pub quads: [u16; 4],
    /// It is one block of one triangle, so each array only repeats or counts on from its first.
    pub whole: bool,
    /// The only sample that it is for, when each is shaded alone.
    pub sample: Option<u8>,
}

impl Batch {
    #[inline(always)]
    pub fn block(&self) -> u8 {
        (self.quads[0] / 4) as u8
    }

    /// The column and row in the framebuffer of each lane, in a tile at `origin`.
    #[inline(always)]
    pub fn pixels<S: Simd>(&self, simd: S, origin: [i32; 2]) -> [i32x16<S>; 2] {
        let across = BLOCKS_ACROSS as i32;
        let [a, b, c, d] = each!(quad in 4 => fearless_simd::i32x4::splat(simd, self.quads[quad].into()));
        let quads = a.combine(b).combine(c.combine(d));
        [
            (quads & (4 * across - 4)) + ((quads & 1) << 1) + ((LANE_X.ints(simd) & 1) + origin[0]),
            ((quads >> across.ilog2()) & !3) + (quads & 2) + ((LANE_Y.ints(simd) & 1) + origin[1]),
        ]
    }
}

#[derive(Default)]
pub struct Batches {
    list: Vec<Batch>,
    rows: Vec<Lanes>,
    packer: Packer,
    pub interpolation: interpolate::Scratch,
}

/// A bit at the first lane of each quad that has any.
#[inline(always)]
pub fn used_quads(lanes: u32) -> u32 {
    (lanes | lanes >> 1 | lanes >> 2 | lanes >> 3) & 0x1111
}

impl Tile<'_> {
    /// # Safety
    /// What the draw names must be alive.
    pub(super) unsafe fn shade(&mut self, drawing: &Drawing, fragments: &[Fragments]) {
        let (setup, queued) = (drawing.setup, drawing.queued);
        let Some(stage) = setup.fragment.filter(|_| fragments.iter().any(|fragments| fragments.coverage != 0)) else {
            return;
        };
        setup.colors.iter().for_each(|color| self.buffers.open(color.attachment, true));
        self.thread.stopwatch.lap(None, Stage::LoadStore);
        // SAFETY: passed on to the caller.
        unsafe {
            stage.code.bind(
                &mut self.thread.workspace,
                self.device,
                queued.list,
                queued.bindings.resources,
                queued.values,
            )
        };
        self.batches.interpolation.prepare(stage);
        let per_call = (CALL_ROWS / stage.rows.count()).max(4);
        let (packs, per_sample) = (drawing.shading != Shading::BeforeTests, setup.per_sample);
        // The visible fragments of an opaque draw do not overlap, so their order does not matter.
        let ordered = !(setup.opaque && drawing.shading == Shading::Deferred);
        let (mut list, mut rest) = (std::mem::take(&mut self.batches.list), fragments);
        // A block of fragments adds at most a batch for each sample.
        list.resize(list.len().max(per_call + GROUP_SAMPLES), Batch::default());
        while !rest.is_empty() {
            let (packer, list, mut count) = (&mut self.batches.packer, &mut list[..], 0);
            dispatch!(self.cpu, _ => {
                let (mut left, mut filled) = (rest, 0);
                macro_rules! push {
                    ($batch:expr) => {
                        if let Some(batch) = $batch {
                            list[filled] = batch;
                            filled += 1;
                        }
                    };
                }
                while filled < per_call && let Some(&fragments) = left.split_off_first() {
                    let Fragments { coverage, triangle, block } = fragments;
                    let quads = each!(quad in 4 => 4 * u16::from(block) + quad as u16);
                    let whole = Batch { coverage, triangles: [triangle; 4], quads, whole: true, sample: None };
                    if coverage == 0 {
                        continue;
                    } else if ordered && packer.overlaps(fragments) {
                        push!(packer.flush());
                    }
                    if per_sample {
                        for sample in 0..GROUP_SAMPLES {
                            let coverage = coverage & 0xffff << (16 * sample);
                            push!((coverage != 0).then_some(Batch { coverage, sample: Some(sample as u8), ..whole }));
                        }
                    } else if coverage as u16 == u16::MAX || !packs || used_quads(covered_lanes(coverage)) == 0x1111 {
                        push!(Some(whole));
                    } else {
                        push!(packer.add(fragments));
                    }
                }
                if left.is_empty() {
                    push!(packer.flush());
                }
                (rest, count) = (left, filled);
            });
            // SAFETY: the workspace is bound.
            unsafe { self.run_batches(drawing, stage, &mut list[..count]) };
        }
        self.batches.list = list;
    }

    /// The thread's workspace must be bound to the stage.
    unsafe fn run_batches(&mut self, drawing: &Drawing, stage: &FragmentStage, list: &mut [Batch]) {
        let mut rows = std::mem::take(&mut self.batches.rows);
        let (setup, used) = (drawing.setup, list.len() * stage.rows.count());
        if rows.len() < used {
            rows.resize(used, Lanes::ZERO);
        }
        if used > 0 {
            let rows = &mut rows[..used];
            self.interpolate(drawing, stage, list, rows);
            self.thread.stopwatch.lap(Some(drawing.item), Stage::Inputs);
            self.thread.progress.advance();
            // SAFETY: the caller bound the workspace, and the batches have the stage's rows.
            unsafe { stage.code.program.run_batches(&mut self.thread.workspace, rows.as_mut_ptr().cast(), list.len()) };
            self.thread.stopwatch.lap(Some(drawing.item), Stage::Shader);
            if let Some(tally) = &drawing.queued.tally {
                tally.add(
                    Counter::FragmentInvocations,
                    list.iter().map(|batch| u64::from(covered_lanes(batch.coverage).count_ones())).sum(),
                );
            }
            if setup.line_mode == LineMode::Smooth {
                self.fade_smooth_lines(drawing, stage, list, rows);
            }
            if setup.drops_samples || setup.state.alpha_to_one {
                self.apply_coverage(drawing, stage, list, rows);
            }
            if drawing.shading == Shading::BeforeTests {
                self.test_late(drawing, stage, list, rows);
            }
            for color in &setup.colors {
                color.merge(self.cpu, self.buffers.color(color.attachment), list, rows, stage.rows.count());
            }
            self.thread.stopwatch.lap(Some(drawing.item), Stage::Merge);
        }
        self.batches.rows = rows;
    }

    /// Drops the samples that the shader discarded or masked, or that its alpha does not cover.
    fn apply_coverage(&self, drawing: &Drawing, stage: &FragmentStage, list: &mut [Batch], rows: &mut [Lanes]) {
        let (state, samples) = (drawing.setup.state, drawing.setup.samples);
        dispatch!(self.cpu, simd => {
            for (batch, rows) in list.iter_mut().zip(rows.chunks_exact_mut(stage.rows.count())) {
                batch.coverage &= Coverage::from(BatchHeader::read(&rows[0].0).covered) * EVERY_SAMPLE;
                for (sample, number) in (0..samples).zip(drawing.samples.first..) {
                    if let Some(row) = stage.rows.sample_mask {
                        batch.coverage &= !((rows[row].uints(simd) & (1 << number)).simd_eq(0).to_bitmask() << (16 * sample));
                    }
                    if let Some([.., alpha]) = stage.rows.colors[0].filter(|_| state.alpha_to_coverage) {
                        let covers = rows[alpha].floats(simd).simd_ge((number as f32 + 0.5) / drawing.samples.total as f32);
                        batch.coverage &= !((!covers).to_bitmask() << (16 * sample));
                    }
                }
                for color in drawing.setup.colors.iter().filter(|color| state.alpha_to_one && !color.is_integer()) {
                    rows[color.alpha_row()] = Lanes::splat(1f32.to_bits());
                }
            }
        })
    }

    /// The batches are whole blocks.
    fn test_late(&mut self, drawing: &Drawing, stage: &FragmentStage, list: &mut [Batch], rows: &[Lanes]) {
        let samples = drawing.setup.samples;
        if let Some(mut tests) = Tests::new(self.cpu, drawing, self.buffers) {
            dispatch!(self.cpu, simd => {
                for (batch, rows) in list.iter_mut().zip(rows.chunks_exact(stage.rows.count())) {
                    let (triangle, block) = (drawing.triangle(batch.triangles[0]), batch.block());
                    let covered = std::mem::take(&mut batch.coverage);
                    for (sample, &offset) in drawing.samples.offsets[..samples].iter().enumerate() {
                        let depth = match stage.rows.depth {
                            Some(row) => rows[row].floats(simd),
                            None => block_depths(simd, triangle, self.origin, block, offset),
                        };
                        let at = Samples { sample, block, lanes: sample_lanes(covered, sample), back: triangle.faces_back() };
                        let passed = tests.run(depth, at, stage.rows.stencil_reference.map(|row| &rows[row]));
                        batch.coverage |= Coverage::from(passed) << (16 * sample);
                    }
                }
            })
        }
        if let Some(tally) = &drawing.queued.tally {
            tally.add(Counter::SamplesPassed, list.iter().map(|batch| u64::from(batch.coverage.count_ones())).sum());
        }
    }
}
