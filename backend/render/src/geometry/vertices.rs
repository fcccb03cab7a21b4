//! Fetches, shades and stores vertices.
//!
//! Stored vertices are records of four words, so that one load gets a vertex's group. They lie as
//! [`transpose_quads`] leaves them, which takes whole-vector stores only: see [`record`].

use cranepipe_jit::BatchHeader;
use cranepipe_texel::simd::*;
use cranepipe_texel::{dispatch, each, fetch_vertices};

use super::Work;
use super::clip::{CULL_DISTANCES, Frustum, NOT_A_NUMBER, USER_PLANES};
use super::viewport::snap;
use crate::pipeline::VertexStage;
use crate::pipeline::rows::Rows;

/// The bytes from one group of a vertex to its next.
pub const GROUP_STRIDE: usize = size_of::<Lanes>();
/// The rows that one call of the shader works on. They should stay in the first-level cache.
const CALL_ROWS: usize = 192;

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

fn grow(rows: &mut Vec<Lanes>, count: usize) {
    if rows.len() < count {
        rows.resize(count, Lanes::ZERO);
    }
}

/// What the fixed function needs of a segment's vertices.
#[derive(Default)]
pub struct Positions {
    /// A record for each slot: x and y in subpixels, the depth and 1/w.
    pub screen: Vec<Lanes>,
    /// For each 16 slots, `stride` rows: the planes that the vertex is outside of, its position in clip space, and
    /// then the shader's other outputs in [`Work::extra_rows`].
    pub clip: Vec<Lanes>,
    pub stride: usize,
    pub slots: u32,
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
fn padded(words: &[u32]) -> Lanes {
    words
        .first_chunk()
        .map_or_else(|| Lanes(std::array::from_fn(|lane| words[lane.min(words.len() - 1)])), |words| Lanes(*words))
}

impl Work<'_> {
    /// The outputs that clipping and expansion need: the clip distances, then the point size, layer and viewport.
    pub(super) fn extra_rows(&self) -> impl Iterator<Item = usize> + use<'_> {
        let rows = &self.setup.pipeline.vertex.rows;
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

    /// Runs a stage on the assembly's vertices, and hands each batch to `consume` with its number.
    #[inline(always)]
    unsafe fn shade<S: Simd>(
        &mut self,
        simd: S,
        stage: &VertexStage,
        mut consume: impl FnMut(&mut Self, &mut [Lanes], usize),
    ) {
        let (queued, stride) = (self.queued, stage.rows.count());
        let mut batches = std::mem::take(&mut self.scratch.batches);
        let (total, per_call) = (self.scratch.assembly.vertex_ids.len().div_ceil(LANES), (CALL_ROWS / stride).max(1));
        grow(&mut batches, per_call * stride);
        // SAFETY: the caller vouches for what the draw names.
        unsafe {
            stage.code.bind(
                &mut self.thread.workspace,
                self.device,
                queued.list,
                queued.bindings.resources,
                queued.values,
            )
        };
        for first in (0..total).step_by(per_call) {
            let count = per_call.min(total - first);
            let batches = &mut batches[..count * stride];
            // SAFETY: as above.
            unsafe { self.fetch(simd, stage, batches, first) };
            self.thread.progress.advance();
            // SAFETY: the workspace is bound, and the batches have the stage's rows.
            unsafe { stage.code.program.run_batches(&mut self.thread.workspace, batches.as_mut_ptr().cast(), count) };
            for (number, batch) in (first..).zip(batches.chunks_exact_mut(stride)) {
                consume(self, batch, number);
            }
        }
        self.scratch.batches = batches;
    }

    /// Fills the inputs of consecutive batches.
    #[inline(always)]
    unsafe fn fetch<S: Simd>(&self, simd: S, stage: &VertexStage, batches: &mut [Lanes], first: usize) {
        let (assembly, rows, state) = (&self.scratch.assembly, &stage.rows, self.setup.state);
        let buffers = &self.queued.list.vertex_buffers[self.queued.bindings.vertex_buffers as usize..];
        for (number, batch) in (first..).zip(batches.chunks_exact_mut(rows.count())) {
            let ids = &assembly.vertex_ids[number * LANES..];
            let (vertices, instances) = (padded(ids), padded(&assembly.instance_ids[number * LANES..]));
            let running = u32::MAX >> (32 - ids.len().min(LANES));
            BatchHeader { running, covered: running, resume: 0 }.write(&mut batch[0].0);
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
        let groups = stage.rows.groups.len();
        let stored = &mut self.chunk.vertices[self.first_row + 4 * number * groups..][..4 * groups];
        for (group, rows) in stage.rows.groups.iter().enumerate() {
            let records = transpose_quads(each!(slot in 4 => batch[rows[slot]].uints(simd)));
            let _ = each!(corner in 4 => stored[corner * groups + group].store(records[corner]));
        }
    }

    /// Runs the vertex shader, or its first part. Returns the planes that any vertex is outside of.
    ///
    /// # Safety
    /// What the draw names must be alive.
    pub(super) unsafe fn shade_positions(&mut self) -> u32 {
        let (setup, count) = (self.setup, self.scratch.assembly.vertex_ids.len());
        let (stage, rows) = (&setup.pipeline.vertex, &setup.pipeline.vertex.rows);
        let extra: smallvec::SmallVec<[usize; 12]> = self.extra_rows().collect();
        let stride = EXTRA_ROW + extra.len();
        self.reserve_slots(count as u32);
        self.scratch.positions.stride = stride;
        grow(&mut self.scratch.positions.clip, count.div_ceil(LANES) * stride);
        let (viewport, frustum) = (setup.viewports.first(), Frustum::new(setup));
        dispatch!(self.cpu, simd => {
            let mut any_outside = u32x16::splat(simd, 0);
            // SAFETY: passed on to the caller.
            unsafe {
                self.shade(simd, stage, #[inline(always)] |this, batch, number| {
                    let Some(viewport) = viewport else { return };
                    let position = each!(axis in 4 => batch[rows.position[axis]].floats(simd));
                    let mut outside = frustum.outside(position);
                    for (first_bit, distances) in [(USER_PLANES, &rows.clip_distances), (CULL_DISTANCES, &rows.cull_distances)] {
                        for (bit, &row) in (first_bit..).zip(distances) {
                            outside = batch[row].floats(simd).simd_ge(0.0).select(outside, outside | (1 << bit));
                        }
                    }
                    // Zero times infinity or NaN is not zero.
                    let zero = position[0].mul_add_precise(0.0, position[1].mul_add_precise(0.0, (position[2] + position[3]) * 0.0));
                    outside = zero.simd_eq(0.0).select(outside, outside | NOT_A_NUMBER);
                    any_outside |= outside;

                    let positions = &mut this.scratch.positions;
                    let kept = &mut positions.clip[number * stride..][..stride];
                    kept[OUTSIDE_ROW].store(outside);
                    let _ = each!(axis in 4 => kept[POSITION_ROW + axis].store(position[axis]));
                    kept[EXTRA_ROW..].iter_mut().zip(&extra).for_each(|(kept, &row)| *kept = batch[row]);
                    let [x, y, z, inverse_w] = viewport.project(position);
                    let screen = transpose_quads([snap(x).bitcast(), snap(y).bitcast(), z.bitcast(), inverse_w.bitcast()]);
                    let _ = each!(corner in 4 => positions.screen[4 * number + corner].store(screen[corner]));
                    batch[rows.inverse_w].store(inverse_w);
                    this.store_groups(simd, stage, batch, number);
                });
            }
            any_outside.to_array().into_iter().fold(0, |all, lane| all | lane)
        })
    }

    /// Runs the second part of a split shader on the assembly's vertices. `slots` are the ones that they had in the first.
    ///
    /// # Safety
    /// What the draw names must be alive.
    pub(super) unsafe fn shade_varyings(&mut self, stage: &VertexStage, slots: &[u32]) {
        dispatch!(self.cpu, simd => {
            // SAFETY: passed on to the caller.
            unsafe {
                self.shade(simd, stage, #[inline(always)] |this, batch, number| {
                    let screen = records(&mut this.scratch.positions.screen);
                    batch[stage.rows.inverse_w] = Lanes(padded(&slots[number * LANES..]).0.map(|slot| screen[record(slot, 1)][3]));
                    this.store_groups(simd, stage, batch, number);
                });
            }
        })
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
