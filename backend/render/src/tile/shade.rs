//! Takes batches of fragments through the shader to the attachments.

use cranepipe_jit::BatchHeader;
use cranepipe_texel::dispatch;
use cranepipe_texel::simd::*;

use super::batches::{Batch, Batching, Call};
use super::depth_stencil::{Samples, Tests, batch_depths};
use super::{Coverage, Drawing, EVERY_SAMPLE, Fragments, Tile, covered_lanes, sample_lanes};
use crate::pass::setup::Shading;
use crate::pipeline::FragmentStage;
use crate::pipeline::rows::Rows;
use crate::profile::Stage;
use crate::query::Counter;
use crate::state::LineMode;

/// A packed batch costs more to test than a block, which only pays if most blocks are cut by edges.
fn are_of_small_triangles(fragments: &[Fragments]) -> bool {
    const MOST_BLOCKS: usize = 8;
    fragments.len() < MOST_BLOCKS * fragments.windows(2).filter(|pair| pair[0].triangle != pair[1].triangle).count()
}

impl Tile<'_> {
    /// # Safety
    /// What the draw names must be alive.
    pub(super) unsafe fn shade(&mut self, drawing: &Drawing, mut fragments: &[Fragments]) {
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
        self.interpolator.prepare(stage);
        let batching = Batching {
            rows: stage.rows.count(),
            shares_rows: setup.solid,
            packs: drawing.shading != Shading::BeforeTests
                || (!setup.tests_more_than_depth() && are_of_small_triangles(fragments)),
            per_sample: setup.per_sample,
            // The visible fragments of an opaque draw do not overlap, so their order does not matter.
            ordered: !(setup.opaque && drawing.shading == Shading::Deferred),
            helpers: stage.info.derivatives || stage.info.subgroups,
        };
        let Some(batches) = self.batches.take() else { return };
        while !fragments.is_empty() {
            fragments = dispatch!(self.cpu, _ => batches.fill(batching, fragments));
            // SAFETY: the workspace is bound.
            unsafe { self.run(drawing, stage, batches.call()) };
        }
        self.batches = Some(batches);
    }

    /// The thread's workspace must be bound to the stage.
    unsafe fn run(&mut self, drawing: &Drawing, stage: &FragmentStage, mut call: Call) {
        if call.list.is_empty() {
            return;
        }
        self.buffers.prefetch_destinations(call.list.len());
        // SAFETY: the stage is prepared, and the batches are of the drawing's fragments.
        unsafe { self.interpolator.run(self.cpu, drawing, (self.origin, self.layer), &mut call) };
        let (setup, Call { list, rows, .. }) = (drawing.setup, call);
        self.thread.stopwatch.lap(Some(drawing.item), Stage::Inputs);
        self.thread.progress.advance();
        let count = if setup.solid { 1 } else { list.len() };
        // SAFETY: the caller bound the workspace, and the batches have the stage's rows.
        unsafe { stage.code.program.run_batches(&mut self.thread.workspace, rows.as_mut_ptr().cast(), count) };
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
            color.merge(self.cpu, self.buffers.color(color.attachment), list, rows, setup.solid);
        }
        self.thread.stopwatch.lap(Some(drawing.item), Stage::Merge);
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

    /// The batches are whole blocks, unless only depths are tested.
    fn test_late(&mut self, drawing: &Drawing, stage: &FragmentStage, list: &mut [Batch], rows: &[Lanes]) {
        let samples = drawing.setup.samples;
        if let Some(mut tests) = Tests::new(self.cpu, drawing, self.buffers) {
            dispatch!(self.cpu, simd => {
                for (batch, rows) in list.iter_mut().zip(rows.chunks_exact(stage.rows.count())) {
                    let covered = std::mem::take(&mut batch.coverage);
                    for (sample, &offset) in drawing.samples.offsets[..samples].iter().enumerate() {
                        let depth = match stage.rows.depth {
                            Some(row) => rows[row].floats(simd),
                            None => batch_depths(simd, drawing, self.origin, batch, offset),
                        };
                        let lanes = sample_lanes(covered, sample);
                        let passed = if batch.whole {
                            let back = drawing.triangle(batch.triangles[0]).faces_back();
                            let at = Samples { sample, block: batch.block(), lanes, back };
                            tests.run(depth, at, stage.rows.stencil_reference.map(|row| &rows[row]))
                        } else {
                            tests.run_packed(depth, batch, sample, lanes)
                        };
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
