//! Runs tessellation and geometry shaders.
//!
//! A lane is a patch in a control shader, a point of the domain in an evaluation shader, and one invocation for one
//! primitive in a geometry shader. The rows of the n-th vertex that the lanes emit are a batch of vertices as they are.

use cranepipe_ir::PrimitiveClass as Class;
use cranepipe_texel::simd::*;
use cranepipe_texel::{Cpu, dispatch};

use super::Work;
use super::assemble::Primitive;
use super::tessellator::Pattern;
use super::vertices::{CALL_ROWS, GROUP_STRIDE, Records, padded, record_offsets, start_batch};
use crate::limits::STREAMS;
use crate::pipeline::rows::{Rows, VertexRows};
use crate::pipeline::{GeometryStage, LaterStages, Tessellation};
use crate::query::Counter;

/// A chunk of this size is drawn before its segments go on.
const CHUNK_BYTES: usize = 24 << 20;
/// A piece of a geometry shader's output ends at this many slots, so that they stay in the cache.
const PIECE_SLOTS: u32 = 1024;

/// Patches or primitives that wait for a stage.
#[derive(Default)]
struct Inputs {
    vertices: Records,
    /// `size` for each.
    slots: Vec<u32>,
    size: usize,
    ids: Vec<u32>,
    /// How many lanes' worth have run.
    done: usize,
}

/// What is left to do of a segment.
#[derive(Default)]
pub struct Backlog {
    patches: Inputs,
    primitives: Inputs,
}

/// Memory that holds nothing between pieces.
#[derive(Default)]
pub struct Buffers {
    /// A batch of a control or geometry shader.
    batch: Vec<Lanes>,
    pattern: Pattern,
    /// For each point of a piece: u, v, and the lane of its patch.
    points: [Vec<u32>; 3],
    streams: [Vec<Primitive>; STREAMS],
}

impl Backlog {
    fn first(&mut self, later: &LaterStages) -> &mut Inputs {
        if later.tessellation.is_some() { &mut self.patches } else { &mut self.primitives }
    }

    /// Empties it, and returns a list for the next segment's slots.
    pub fn recycle(&mut self, later: &LaterStages) -> Vec<u32> {
        for inputs in [&mut self.patches, &mut self.primitives] {
            inputs.slots.clear();
            inputs.ids.clear();
        }
        std::mem::take(&mut self.first(later).slots)
    }
}

impl Inputs {
    /// The slots must be listed already.
    fn begin(&mut self, vertices: &mut Records, size: usize, primitives: &[Primitive]) {
        std::mem::swap(&mut self.vertices, vertices);
        (self.size, self.done) = (size, 0);
        self.ids.clear();
        self.ids.extend(primitives.iter().map(|primitive| primitive.id & Primitive::NUMBER));
    }

    /// Fills a batch with the next ones, each in `invocations` lanes. Returns how many lanes run.
    fn fill(&mut self, cpu: Cpu, rows: &VertexRows, invocations: usize, batch: &mut [Lanes]) -> usize {
        let lanes = LANES.min(self.ids.len() * invocations - self.done);
        start_batch(batch, lanes);
        let (mut numbers, mut invocation_ids) = ([0; LANES], Lanes::ZERO);
        let (mut number, mut invocation) = (self.done / invocations, self.done % invocations);
        for (lane, own_number) in numbers.iter_mut().enumerate() {
            (*own_number, invocation_ids.0[lane]) = (number, invocation as u32);
            // Spare lanes repeat the last.
            invocation += usize::from(lane + 1 < lanes);
            if invocation == invocations {
                (number, invocation) = (number + 1, 0);
            }
        }
        self.done += lanes;
        rows.primitive_id.iter().for_each(|&row| batch[row] = Lanes(numbers.map(|number| self.ids[number])));
        rows.invocation_id.iter().for_each(|&row| batch[row] = invocation_ids);
        rows.patch_vertices.iter().for_each(|&row| batch[row] = Lanes::splat(self.size as u32));
        let Records { rows: records, groups, slots } = &self.vertices;
        assert!(records.len() >= *slots as usize / 4 * groups && rows.received.len() <= 4 * groups);
        dispatch!(cpu, simd => for vertex in 0..self.size {
            let mut own = Lanes::ZERO;
            own.0.iter_mut().zip(numbers).for_each(|(slot, number)| *slot = self.slots[number * self.size + vertex]);
            let offsets = Lanes::of(record_offsets(own.uints(simd).min(slots - 1), *groups as u32));
            for (group, ports) in rows.received.chunks(4).enumerate() {
                // SAFETY: the slots are clamped to those that have records, and each has this group.
                let words = unsafe { gather_words::<_, 4>(simd, records.as_ptr().byte_add(group * GROUP_STRIDE).cast(), &offsets) };
                for (word, &(first, count)) in ports.iter().enumerate().take(4) {
                    batch[first + vertex.min(count - 1)].store(words[word]);
                }
            }
        });
        lanes
    }
}

/// A batch whose rows are all zero, so that what a shader leaves unwritten does not depend on the thread.
fn cleared(batch: &mut Vec<Lanes>, rows: &VertexRows) {
    batch.clear();
    batch.resize(rows.count(), Lanes::ZERO);
}

impl Work<'_> {
    /// Hands the assembly's primitives, of `size` vertices each, to the stage after the vertex shader.
    pub(super) fn begin_later_stages(&mut self, size: usize) {
        let (inputs, assembly) = (self.scratch.backlog.first(&self.setup.pipeline.later), &mut self.scratch.assembly);
        inputs.slots = assembly.whole.take().unwrap_or_default();
        inputs.begin(&mut self.scratch.passed, size, &assembly.primitives);
    }

    /// Returns false if the chunk filled up first.
    ///
    /// # Safety
    /// What the draw names must be alive.
    pub(super) unsafe fn run_later_stages(&mut self) -> bool {
        let (later, mut buffers) = (&self.setup.pipeline.later, std::mem::take(&mut self.scratch.buffers));
        let finished = loop {
            let Backlog { patches, primitives } = &*self.scratch.backlog;
            let geometry = later
                .geometry
                .as_ref()
                .filter(|stage| primitives.done < primitives.ids.len() * stage.invocations as usize);
            let tessellation = later.tessellation.as_ref().filter(|_| patches.done < patches.ids.len());
            // SAFETY: passed on to the caller.
            unsafe {
                match (geometry, tessellation) {
                    _ if self.device.is_lost() => break true,
                    (None, None) => break true,
                    _ if self.chunk.bytes() > CHUNK_BYTES => break false,
                    (Some(geometry), _) => self.run_geometry(geometry, &mut buffers),
                    (_, Some(tessellation)) => self.tessellate(tessellation, &mut buffers),
                }
            }
        };
        self.scratch.buffers = buffers;
        finished
    }

    /// Takes the next batch of patches as a piece.
    unsafe fn tessellate(&mut self, stages: &Tessellation, buffers: &mut Buffers) {
        let (control, state) = (&stages.control, self.setup.state);
        let Buffers { batch, pattern, points, streams: [primitives, ..] } = buffers;
        cleared(batch, &control.rows);
        let patches = &mut self.scratch.backlog.patches;
        let ids = padded(&patches.ids[patches.done..]);
        let count = patches.fill(self.cpu, &control.rows, 1, batch);
        // SAFETY: passed on to the caller.
        unsafe {
            self.bind(control);
            self.call(control, batch);
        }
        let levels = &control.rows.passed.as_flattened()[stages.evaluation.rows.received.len()..];
        points.iter_mut().for_each(Vec::clear);
        primitives.clear();
        for lane in 0..count {
            if !pattern.prepare(
                stages,
                state.lower_left_domain,
                std::array::from_fn(|level| f32::from_bits(batch[levels[level]].0[lane])),
            ) {
                continue;
            }
            let (first, id) = (points[0].len() as u32, ids.0[lane]);
            primitives
                .extend(pattern.primitives.iter().map(|slots| Primitive { slots: slots.map(|slot| first + slot), id }));
            points
                .iter_mut()
                .zip(&pattern.coordinates)
                .for_each(|(all, own)| all.extend(own.iter().map(|share| share.to_bits())));
            points[2].resize(first as usize + pattern.coordinates[0].len(), lane as u32);
        }
        self.count(Counter::ControlPatches, count);
        self.count(Counter::EvaluationInvocations, points[0].len());
        if primitives.is_empty() {
            return;
        }
        self.begin_piece();
        // SAFETY: passed on to the caller.
        unsafe { self.evaluate(stages, batch, ids, points) };
        if self.setup.pipeline.later.geometry.is_none() {
            // SAFETY: passed on to the caller.
            return unsafe { self.finish_piece(primitives, 0) };
        }
        let inputs = &mut self.scratch.backlog.primitives;
        inputs.slots.clear();
        inputs.slots.extend(primitives.iter().flat_map(|primitive| primitive.in_order(stages.output, false)));
        inputs.begin(&mut self.scratch.passed, stages.output as usize, primitives);
    }

    /// `patches` is the control shader's batch.
    unsafe fn evaluate(&mut self, stages: &Tessellation, patches: &[Lanes], ids: Lanes, points: &[Vec<u32>; 3]) {
        let (stage, rows) = (&stages.evaluation, &stages.evaluation.rows);
        let (stride, sources) = (rows.count(), stages.control.rows.passed.as_flattened());
        let has_w = stages.domain == cranepipe_ir::Domain::Triangles;
        // For each batch of a call, the patch that all its lanes had last time, whose rows can stay.
        let mut held = [u32::MAX; CALL_ROWS];
        let fill = |this: &Self, batches: &mut [Lanes], first: usize| {
            dispatch!(this.cpu, simd => for ((number, batch), held) in (first..).zip(batches.chunks_exact_mut(stride)).zip(&mut held) {
                start_batch(batch, points[0].len() - number * LANES);
                let [u, v, lanes] = cranepipe_texel::each!(kind in 3 => padded(&points[kind][number * LANES..]));
                let w = if has_w { Lanes::of(1.0 - u.floats(simd) - v.floats(simd)) } else { Lanes::ZERO };
                for (row, share) in rows.tess_coord.into_iter().zip([u, v, w]) {
                    row.into_iter().for_each(|row| batch[row] = share);
                }
                let (low, high) = (lanes.0[0], lanes.0[LANES - 1]);
                if std::mem::replace(held, if low == high { low } else { u32::MAX }) == low && low == high {
                    continue;
                }
                if let Some(row) = rows.primitive_id {
                    batch[row].store(look_up(&ids, lanes.uints(simd)));
                }
                rows.patch_vertices.iter().for_each(|&row| batch[row] = Lanes::splat(stages.vertices));
                for (&(first, count), &source) in rows.received.iter().zip(sources) {
                    for (row, source) in batch[first..first + count].iter_mut().zip(&patches[source..]) {
                        row.store(look_up(source, lanes.uints(simd)));
                    }
                }
            })
        };
        let keep =
            |this: &mut Self, batches: &mut [Lanes], _| this.keep(stage, batches, stride, batches.len() / stride);
        // SAFETY: passed on to the caller.
        unsafe { self.shade(stage, points[0].len().div_ceil(LANES), fill, keep) }
    }

    /// Runs batches of the geometry shader until they have made a piece.
    unsafe fn run_geometry(&mut self, geometry: &GeometryStage, Buffers { batch, streams, .. }: &mut Buffers) {
        let (stage, rows, invocations) = (&geometry.stage, &geometry.stage.rows, geometry.invocations as usize);
        cleared(batch, rows);
        streams.iter_mut().for_each(Vec::clear);
        self.begin_piece();
        // SAFETY: passed on to the caller.
        unsafe { self.bind(stage) };
        loop {
            let (inputs, first_slot) = (&mut self.scratch.backlog.primitives, self.scratch.passed.slots);
            if first_slot >= PIECE_SLOTS || inputs.done == inputs.ids.len() * invocations {
                break;
            }
            let lanes = inputs.fill(self.cpu, rows, invocations, batch);
            self.count(Counter::GeometryInvocations, lanes);
            // SAFETY: it is bound.
            unsafe { self.call(stage, batch) };
            let emitted = batch[rows.emitted].0.map(|count| count.min(geometry.max_vertices) as usize);
            let most = emitted[..lanes].iter().copied().max().unwrap_or(0);
            let strips = Strips { class: geometry.output, provoking_last: self.setup.state.provoking_last, first_slot };
            strips.list(&batch[rows.emit_tag..][..most], &emitted[..lanes], streams);
            self.keep(stage, batch, 1, most);
        }
        for (stream, primitives) in streams.iter().enumerate().filter(|(_, primitives)| !primitives.is_empty()) {
            self.count(Counter::GeometryPrimitives, primitives.len());
            // SAFETY: passed on to the caller.
            unsafe { self.finish_piece(primitives, stream) };
        }
    }
}

/// Finds the primitives in what a batch emitted.
struct Strips {
    class: Class,
    provoking_last: bool,
    first_slot: u32,
}

impl Strips {
    fn list(&self, tags: &[Lanes], emitted: &[usize], streams: &mut [Vec<Primitive>; STREAMS]) {
        let lanes = emitted.len();
        let alike = emitted.iter().all(|&count| count == tags.len())
            && tags.iter().all(|row| row.0[..lanes].iter().fold(0, |differing, tag| differing | tag ^ row.0[0]) == 0);
        if !alike {
            return emitted.iter().enumerate().for_each(|(lane, &count)| self.list_lane(&tags[..count], lane, streams));
        }
        let before = streams.each_ref().map(Vec::len);
        self.list_lane(tags, 0, streams);
        for (primitives, first) in streams.iter_mut().zip(before) {
            let own = first..primitives.len();
            for lane in (1..lanes as u32).take_while(|_| !own.is_empty()) {
                for index in own.clone() {
                    let Primitive { slots, id } = primitives[index];
                    primitives.push(Primitive { slots: slots.map(|slot| slot + lane), id });
                }
            }
        }
    }

    fn list_lane(&self, tags: &[Lanes], lane: usize, streams: &mut [Vec<Primitive>; STREAMS]) {
        // For each stream, the last slots and the length of its strip.
        let mut strips = [([0; 3], 0); STREAMS];
        for (slot, row) in (self.first_slot + lane as u32..).step_by(LANES).zip(tags) {
            let tag = row.0[lane] as usize;
            let (stream, (last, length)) = (tag % STREAMS, &mut strips[tag % STREAMS]);
            (*last, *length) = ([last[1], last[2], slot], if tag & STREAMS << stream == 0 { 1 } else { *length + 1 });
            if *length >= self.class as u32 {
                streams[stream].push(Primitive::in_strip(self.class, *last, *length, self.provoking_last));
            }
        }
    }
}
