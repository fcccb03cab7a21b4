//! Fetches, shades and stores vertices.
//!
//! Stored vertices are records of four words, so that one load gets a vertex's group. They lie as
//! [`transpose_quads`] leaves them, which takes whole-vector stores only: see [`record`].

use std::ops::Range;

use cranepipe_jit::BatchHeader;
use cranepipe_texel::simd::*;
use cranepipe_texel::{dispatch, each, fetch_vertices};

use super::clip::{CULL_DISTANCES, Frustum, NOT_A_NUMBER, USER_PLANES};
use super::viewport::snap;
use super::{Scratch, Work};
use crate::pipeline::VertexStage;
use crate::pipeline::rows::Rows;

/// The bytes from one group of a vertex to its next.
pub const GROUP_STRIDE: usize = size_of::<Lanes>();
/// The rows that one call of the shader works on. They should stay in the first-level cache.
pub const CALL_ROWS: usize = 192;

/// The index of a slot's first record, when each has `groups` of them. Its next is 4 further.
#[inline(always)]
pub fn record(slot: u32, groups: usize) -> usize {
    let slot = slot as usize;
    ((slot & !15) + 4 * (slot & 3)) * groups + (slot >> 2 & 3)
}

/// [`record`] for each lane, in bytes.
#[inline(always)]
pub fn record_offsets<S: Simd>(slots: u32x16<S>, groups: u32) -> u32x16<S> {
    (((slots & !15) + ((slots & 3) << 2)) << 4) * groups + ((slots & 12) << 2)
}

pub fn records(rows: &mut [Lanes]) -> &mut [[u32; 4]] {
    bytemuck::cast_slice_mut(rows)
}

pub fn grow(rows: &mut Vec<Lanes>, count: usize) {
    if rows.len() < count {
        rows.resize(count, Lanes::ZERO);
    }
}

/// The outputs that one stage passes to the next, as `groups` records for each slot.
#[derive(Default)]
pub struct Records {
    pub rows: Vec<Lanes>,
    pub groups: usize,
    pub slots: u32,
}

impl Records {
    pub fn get(&self, slot: u32, group: usize) -> [u32; 4] {
        bytemuck::cast_slice(&self.rows)[record(slot, self.groups) + 4 * group]
    }
}

/// Stores the vertices of a batch as records.
#[inline(always)]
fn store_records<S: Simd>(simd: S, groups: &[[usize; 4]], batch: &[Lanes], stored: &mut [Lanes]) {
    for (group, rows) in groups.iter().enumerate() {
        let records = transpose_quads(each!(slot in 4 => batch[rows[slot]].uints(simd)));
        let _ = each!(corner in 4 => stored[corner * groups.len() + group].store(records[corner]));
    }
}

/// What the fixed function needs of a piece's vertices.
#[derive(Default)]
pub struct Positions {
    /// A record for each slot: x and y in subpixels, the depth and 1/w.
    pub screen: Vec<Lanes>,
    /// For each 16 slots, `stride` rows: the planes that the vertex is outside of, its position in clip space, and
    /// then the shader's other outputs in [`Work::extra_rows`].
    pub clip: Vec<Lanes>,
    pub stride: usize,
    pub slots: u32,
    /// The planes that any vertex is outside of.
    pub outside: u32,
    /// The depth slope of the polygon whose outline waits for its set-up, if depth bias needs it.
    pub outlined_slope: f32,
    /// For shading varyings after culling: the vertices that survived, and the new slot of each old one.
    survivors: Vec<u32>,
    new_slots: Vec<u32>,
}

pub const OUTSIDE_ROW: usize = 0;
pub const POSITION_ROW: usize = 1;
pub const EXTRA_ROW: usize = 5;

impl Positions {
    pub fn word(&self, slot: u32, row: usize) -> u32 {
        self.clip[slot as usize / LANES * self.stride + row].0[slot as usize % LANES]
    }

    pub fn float(&self, slot: u32, row: usize) -> f32 {
        f32::from_bits(self.word(slot, row))
    }
}

/// Up to 16 words, with the last repeated to fill the lanes.
#[inline(always)]
pub fn padded(words: &[u32]) -> Lanes {
    words
        .first_chunk()
        .map_or_else(|| Lanes(std::array::from_fn(|lane| words[lane.min(words.len() - 1)])), |words| Lanes(*words))
}

/// Lets the first `invocations` of a batch run, or all.
#[inline(always)]
pub fn start_batch(batch: &mut [Lanes], invocations: usize) {
    let running = u32::MAX >> (32 - invocations.min(LANES));
    BatchHeader { running, covered: running, resume: 0 }.write(&mut batch[0].0);
}

impl Work<'_> {
    /// The outputs that clipping and expansion need: the clip distances, then the point size, layer and viewport.
    pub(super) fn extra_rows(&self) -> impl Iterator<Item = usize> + use<'_> {
        let rows = &self.setup.pipeline.last_stage().rows;
        rows.clip_distances.iter().copied().chain([rows.point_size, rows.layer, rows.viewport].into_iter().flatten())
    }

    /// Makes room for this many slots.
    pub(super) fn reserve_slots(&mut self, slots: u32) {
        let rows = 4 * (slots as usize).div_ceil(LANES);
        self.scratch.positions.slots = slots;
        grow(&mut self.scratch.positions.screen, rows);
        self.chunk.vertex_rows = self.first_row + rows * self.groups;
        grow(&mut self.chunk.vertices, self.chunk.vertex_rows);
    }

    /// # Safety
    /// What the draw names must be alive.
    pub(super) unsafe fn bind(&mut self, stage: &VertexStage) {
        let (queued, workspace) = (self.queued, &mut self.thread.workspace);
        // SAFETY: passed on to the caller.
        unsafe { stage.code.bind(workspace, self.device, queued.list, queued.bindings.resources, queued.values) };
    }

    /// # Safety
    /// The stage must be bound.
    pub(super) unsafe fn call(&mut self, stage: &VertexStage, batches: &mut [Lanes]) {
        let count = batches.len() / stage.rows.count();
        self.thread.progress.advance();
        // SAFETY: the caller bound the workspace, and that many batches are there.
        unsafe { stage.code.program.run_batches(&mut self.thread.workspace, batches.as_mut_ptr().cast(), count) };
    }

    /// Runs a stage on `total` batches, some at a time. `fill` and `consume` get those, with the number of the first.
    ///
    /// # Safety
    /// What the draw names must be alive.
    pub(super) unsafe fn shade(
        &mut self,
        stage: &VertexStage,
        total: usize,
        mut fill: impl FnMut(&Self, &mut [Lanes], usize),
        mut consume: impl FnMut(&mut Self, &mut [Lanes], usize),
    ) {
        let (stride, mut batches) = (stage.rows.count(), std::mem::take(&mut self.scratch.batches));
        let per_call = (CALL_ROWS / stride).max(1);
        grow(&mut batches, per_call * stride);
        // SAFETY: passed on to the caller.
        unsafe { self.bind(stage) };
        for first in (0..total).step_by(per_call) {
            let batches = &mut batches[..per_call.min(total - first) * stride];
            fill(self, batches, first);
            // SAFETY: it is bound.
            unsafe { self.call(stage, batches) };
            consume(self, batches, first);
        }
        self.scratch.batches = batches;
    }

    /// [`Work::shade`] for the assembly's vertices.
    unsafe fn shade_assembly(&mut self, stage: &VertexStage, consume: impl FnMut(&mut Self, &mut [Lanes], usize)) {
        let total = self.scratch.assembly.vertex_ids.len().div_ceil(LANES);
        // SAFETY: passed on to the caller.
        unsafe { self.shade(stage, total, |this, batches, first| this.fetch(stage, batches, first), consume) }
    }

    unsafe fn fetch(&self, stage: &VertexStage, batches: &mut [Lanes], first: usize) {
        // SAFETY: passed on to the caller.
        dispatch!(self.cpu, simd => unsafe { self.fetch_with(simd, stage, batches, first) })
    }

    /// Fills the inputs of consecutive batches.
    #[inline(always)]
    unsafe fn fetch_with<S: Simd>(&self, simd: S, stage: &VertexStage, batches: &mut [Lanes], first: usize) {
        let (assembly, rows, state) = (&self.scratch.assembly, &stage.rows, self.setup.state);
        let buffers = &self.queued.list.vertex_buffers[self.queued.bindings.vertex_buffers as usize..];
        for (number, batch) in (first..).zip(batches.chunks_exact_mut(rows.count())) {
            let ids = &assembly.vertex_ids[number * LANES..];
            let (vertices, instances) = (padded(ids), padded(&assembly.instance_ids[number * LANES..]));
            start_batch(batch, ids.len());
            for (row, ids) in [(rows.vertex_index, &vertices), (rows.instance_index, &instances)] {
                if let Some(row) = row {
                    batch[row] = *ids;
                }
            }
            for (&(_, row), &index) in rows.attributes.iter().zip(self.setup.attributes(stage)) {
                let Some(out) = batch[row..].first_chunk_mut() else { continue };
                let Some(attribute) = state.attributes.get(usize::from(index)) else {
                    *out = [0.0, 0.0, 0.0, 1f32].map(|default| Lanes::splat(default.to_bits()));
                    continue;
                };
                let base = self.queued.draw.first_instance;
                let elements = match attribute.instance_divisor {
                    None => vertices,
                    Some(1) => instances,
                    Some(divisor) => Lanes(
                        instances
                            .0
                            .map(|id| base.wrapping_add(id.wrapping_sub(base).checked_div(divisor).unwrap_or(0))),
                    ),
                };
                let stride = state.strides.get(attribute.binding as usize).map_or(0, |&stride| u32::from(stride));
                // An offset that would wrap around stays out of bounds instead.
                let offsets = Lanes::of(elements.uints(simd).min(u32::MAX.checked_div(stride).unwrap_or(0)) * stride);
                let buffer = buffers[usize::from(index)].slice(attribute.offset.into(), u64::MAX);
                // SAFETY: the caller vouches for the buffer, and memory has the padding.
                unsafe { fetch_vertices(self.cpu, attribute.format, buffer.base, buffer.size, &offsets, out) };
            }
        }
    }

    #[inline(always)]
    fn store_groups<S: Simd>(&mut self, simd: S, stage: &VertexStage, batch: &[Lanes], number: usize) {
        let groups = &stage.rows.groups;
        store_records(simd, groups, batch, &mut self.chunk.vertices[self.first_row + 4 * number * groups.len()..]);
    }

    /// Forgets the vertices so far, apart from what the chunk has of them.
    pub(super) fn begin_piece(&mut self) {
        let Scratch { positions, passed, .. } = self.scratch;
        (self.first_row, positions.slots, positions.outside, passed.slots) = (self.chunk.vertex_rows, 0, 0, 0);
    }

    /// Runs the vertex shader, or its first part.
    ///
    /// # Safety
    /// What the draw names must be alive.
    pub(super) unsafe fn shade_vertices(&mut self) {
        let stage = &self.setup.pipeline.vertex;
        let stride = stage.rows.count();
        // SAFETY: passed on to the caller.
        unsafe {
            self.shade_assembly(stage, |this, batches, _| this.keep(stage, batches, stride, batches.len() / stride))
        }
    }

    /// Gives the next slots to the vertices of `count` batches, which are `stride` rows apart.
    pub(super) fn keep(&mut self, stage: &VertexStage, batches: &mut [Lanes], stride: usize, count: usize) {
        let (passed, groups) = (&mut self.scratch.passed, &stage.rows.passed);
        let first = passed.slots as usize / LANES;
        (passed.groups, passed.slots) = (groups.len(), ((first + count) * LANES) as u32);
        let is_last = std::ptr::eq(stage, self.setup.pipeline.last_stage());
        if !is_last || self.queued.captured {
            grow(&mut passed.rows, 4 * (first + count) * groups.len());
            dispatch!(self.cpu, simd => for index in 0..count {
                store_records(simd, groups, &batches[index * stride..], &mut passed.rows[4 * (first + index) * groups.len()..]);
            });
        }
        if is_last && self.rasterizes() {
            self.project(stage, batches, stride, first..first + count);
        }
    }

    fn project(&mut self, stage: &VertexStage, batches: &mut [Lanes], batch_stride: usize, numbers: Range<usize>) {
        let (rows, viewport, frustum) = (&stage.rows, &self.setup.viewports[0], Frustum::new(self.setup, 0));
        let extra: smallvec::SmallVec<[usize; 12]> = self.extra_rows().collect();
        let stride = EXTRA_ROW + extra.len();
        self.reserve_slots((numbers.end * LANES) as u32);
        self.scratch.positions.stride = stride;
        grow(&mut self.scratch.positions.clip, numbers.end * stride);
        self.scratch.positions.outside |= dispatch!(self.cpu, simd => {
            let mut any_outside = u32x16::splat(simd, 0);
            for (index, number) in numbers.enumerate() {
                let batch = &mut batches[index * batch_stride..];
                let position = each!(axis in 4 => batch[rows.position[axis]].floats(simd));
                let mut outside = frustum.outside(position);
                for (first_bit, distances) in [(USER_PLANES, &rows.clip_distances), (CULL_DISTANCES, &rows.cull_distances)] {
                    for (bit, &row) in (first_bit..).zip(distances) {
                        outside = batch[row].floats(simd).simd_ge(0.0).select(outside, outside | (1 << bit));
                    }
                }
                // Zero times infinity or NaN is not zero.
                let zero = position[0].fused(0.0, position[1].fused(0.0, (position[2] + position[3]) * 0.0));
                outside = zero.simd_eq(0.0).select(outside, outside | NOT_A_NUMBER);
                any_outside |= outside;

                let positions = &mut self.scratch.positions;
                let kept = &mut positions.clip[number * stride..][..stride];
                kept[OUTSIDE_ROW].store(outside);
                let _ = each!(axis in 4 => kept[POSITION_ROW + axis].store(position[axis]));
                kept[EXTRA_ROW..].iter_mut().zip(&extra).for_each(|(kept, &row)| *kept = batch[row]);
                let [x, y, z, inverse_w] = viewport.project(position);
                let screen = transpose_quads([snap(x).bitcast(), snap(y).bitcast(), z.bitcast(), inverse_w.bitcast()]);
                let _ = each!(corner in 4 => positions.screen[4 * number + corner].store(screen[corner]));
                batch[rows.inverse_w].store(inverse_w);
                self.store_groups(simd, stage, batch, number);
            }
            any_outside.to_array().into_iter().fold(0, |all, lane| all | lane)
        });
    }

    /// Runs the second part of a split shader on the assembly's vertices. `slots` are the ones that they had in the first.
    ///
    /// # Safety
    /// What the draw names must be alive.
    pub(super) unsafe fn shade_varyings(&mut self, stage: &VertexStage, slots: &[u32]) {
        let store = |this: &mut Self, batches: &mut [Lanes], first: usize| {
            dispatch!(this.cpu, simd => for (number, batch) in (first..).zip(batches.chunks_exact_mut(stage.rows.count())) {
                let screen = records(&mut this.scratch.positions.screen);
                batch[stage.rows.inverse_w] = Lanes(padded(&slots[number * LANES..]).0.map(|slot| screen[record(slot, 1)][3]));
                this.store_groups(simd, stage, batch, number);
            })
        };
        // SAFETY: passed on to the caller.
        unsafe { self.shade_assembly(stage, store) }
    }

    /// Shades the varyings of the vertices that triangles from `first_triangle` on use, which name them by slot until now.
    ///
    /// # Safety
    /// What the draw names must be alive.
    pub(super) unsafe fn shade_surviving_varyings(&mut self, stage: &VertexStage, first_triangle: usize) {
        let positions = &mut self.scratch.positions;
        let mut survivors = std::mem::take(&mut positions.survivors);
        survivors.clear();
        positions.new_slots.clear();
        positions.new_slots.resize(positions.slots as usize, u32::MAX);
        let triangles = &mut self.chunk.triangles[first_triangle..];
        triangles.iter().flat_map(|triangle| triangle.vertices).for_each(|slot| positions.new_slots[slot as usize] = 0);
        for (slot, new_slot) in (0..).zip(&mut positions.new_slots).filter(|(_, new_slot)| **new_slot == 0) {
            *new_slot = (GROUP_STRIDE * self.first_row + 16 * record(survivors.len() as u32, self.groups)) as u32;
            survivors.push(slot);
        }
        triangles
            .iter_mut()
            .flat_map(|triangle| &mut triangle.vertices)
            .for_each(|slot| *slot = positions.new_slots[*slot as usize]);
        let assembly = &mut self.scratch.assembly;
        for ids in [&mut assembly.vertex_ids, &mut assembly.instance_ids] {
            survivors.iter().enumerate().for_each(|(new_slot, &slot)| ids[new_slot] = ids[slot as usize]);
            ids.truncate(survivors.len());
        }
        self.reserve_slots(survivors.len() as u32);
        // SAFETY: passed on to the caller.
        unsafe { self.shade_varyings(stage, &survivors) };
        self.scratch.positions.survivors = survivors;
    }
}
