//! Turns the segments of draws into binned triangles.
//!
//! For each segment: `assemble` lists its vertices and primitives, `vertices` shades and projects the vertices, `clip`
//! and `expand` turn what is not a plain triangle into some, and `triangles` culls and sets up 16 at a time.
//!
//! With tessellation or a geometry shader, `stages` takes the segment through them in *pieces*, each of which goes on
//! from the projection as a whole segment would.

mod assemble;
mod bins;
mod clip;
mod expand;
mod rectangles;
mod stages;
mod tessellator;
mod triangles;
mod vertices;
mod viewport;

use cranepipe_ir::PrimitiveClass as Class;
use cranepipe_texel::{Cpu, Lanes};

use crate::Device;
use crate::pass::plan::Segment;
use crate::pass::setup::Setup;
use crate::pass::target::Target;
use crate::pass::{Item, Pass, QueuedDraw};
use crate::pool::{ShaderThread, Worker};
use crate::profile::Stage;
use crate::query::Counter;
use crate::state::Topology;
use assemble::{Assembly, Primitive};
pub use assemble::{Indices, class_of};
pub use bins::Bins;
use bins::{Binner, Run};
use stages::{Backlog, Buffers};
pub use triangles::{Source, Triangle};
pub use vertices::GROUP_STRIDE;
use vertices::{Positions, Records};
pub use viewport::{SUBPIXELS, ViewportTransform};

/// The triangles of some segments, with their vertices and bins.
#[derive(Default)]
pub struct Chunk {
    pub triangles: Vec<Triangle>,
    pub sources: Vec<Source>,
    /// For each triangle, if a shader needs them.
    pub primitive_ids: Vec<u32>,
    /// The groups of varyings. It only grows; `vertex_rows` of it are in use.
    pub vertices: Vec<Lanes>,
    vertex_rows: usize,
    /// Indices of triangles, by tile.
    entries: Vec<u32>,
    runs: Vec<Run>,
    pub captured: Captured,
    /// If it grew too large: the segment to go on with once it is drawn, and what is left of that.
    unfinished: Option<(usize, Box<Backlog>)>,
}

/// The vertices of the primitives that transform feedback captures, each with all that the last stage passes.
#[derive(Default)]
pub struct Captured {
    pub words: Vec<u32>,
    pub runs: Vec<CapturedRun>,
}

pub struct CapturedRun {
    pub item: usize,
    pub stream: usize,
    pub primitives: usize,
    pub first_word: usize,
}

impl Chunk {
    pub fn is_finished(&self) -> bool {
        self.unfinished.is_none()
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.triangles[..])
            + size_of_val(&self.vertices[..self.vertex_rows])
            + size_of_val(&self.entries[..])
            + size_of_val(&self.captured.words[..])
            + 2 * size_of_val(&self.runs[..])
    }

    pub fn reserved_bytes(&self) -> usize {
        (self.triangles.capacity() + self.vertices.capacity()) * size_of::<Lanes>()
            + 4 * (self.entries.capacity() + self.captured.words.capacity())
    }
}

#[derive(Default)]
pub struct Scratch {
    assembly: Assembly,
    positions: Positions,
    batches: Vec<Lanes>,
    binner: Binner,
    /// Triangles that wait for their set-up, and the layer of each.
    clipped: Vec<Primitive>,
    layers: Vec<u32>,
    /// What the stage that ran last passes on.
    passed: Records,
    backlog: Box<Backlog>,
    buffers: Buffers,
}

/// One segment on its way through the stages.
struct Work<'a> {
    device: &'a Device,
    cpu: Cpu,
    target: &'a Target,
    item: usize,
    queued: &'a QueuedDraw<'a>,
    setup: &'a Setup<'a>,
    thread: &'a mut ShaderThread,
    scratch: &'a mut Scratch,
    chunk: &'a mut Chunk,
    /// Where the piece's vertices start in the chunk, and how many groups each has.
    first_row: usize,
    groups: usize,
}

/// Makes a chunk, or the next part of one that is not finished.
///
/// # Safety
/// What the segments' draws name must be alive.
pub unsafe fn make(
    device: &Device,
    pass: &Pass,
    segments: &[(usize, Segment)],
    worker: &mut Worker,
    chunk: &mut Chunk,
) {
    let Worker { shaders: thread, geometry: scratch, .. } = worker;
    chunk.triangles.clear();
    chunk.sources.clear();
    chunk.primitive_ids.clear();
    chunk.vertex_rows = 0;
    chunk.captured.words.clear();
    chunk.captured.runs.clear();
    let resumed = chunk.unfinished.take().map(|(index, backlog)| {
        scratch.backlog = backlog;
        index
    });
    for (index, &(item, ref segment)) in segments.iter().enumerate().skip(resumed.unwrap_or(0)) {
        match &pass.items[item] {
            Item::Draw(queued) => {
                let setup = &pass.setups[queued.setup];
                let (first_row, groups) =
                    (chunk.vertex_rows, setup.fragment.map_or(0, |fragment| fragment.rows.groups.len()));
                let target = &pass.target;
                let mut work = Work {
                    device,
                    cpu: device.cpu(),
                    target,
                    item,
                    queued,
                    setup,
                    thread,
                    scratch,
                    chunk,
                    first_row,
                    groups,
                };
                // SAFETY: passed on to the caller.
                let finished =
                    unsafe { if resumed == Some(index) { work.run_later_stages() } else { work.run(segment) } };
                if !finished {
                    chunk.unfinished = Some((index, std::mem::take(&mut scratch.backlog)));
                    break;
                }
            }
            Item::Clear(clear) => {
                let triangle = Triangle::for_clear(clear.bounds, chunk.sources.len());
                chunk.sources.push(Source { item, viewport: 0 });
                for layer in clear.layers.clone().take_while(|&layer| layer < pass.target.layers) {
                    scratch.binner.add(&pass.target, &triangle, chunk.triangles.len(), layer);
                }
                chunk.triangles.push(triangle);
            }
        }
    }
    scratch.binner.finish(chunk);
    thread.stopwatch.lap(None, Stage::SetUp);
}

impl Work<'_> {
    fn count(&self, counter: Counter, count: usize) {
        self.queued.tally.iter().for_each(|tally| tally.add(counter, count as u64));
    }

    fn lap(&mut self, stage: Stage) {
        self.thread.stopwatch.lap(Some(self.item), stage);
    }

    fn rasterizes(&self) -> bool {
        !self.setup.state.rasterizer_discard && !self.setup.viewports.is_empty()
    }

    /// Returns false if the chunk filled up before the segment was done.
    unsafe fn run(&mut self, segment: &Segment) -> bool {
        let (state, pipeline) = (self.setup.state, self.setup.pipeline);
        if (state.topology == Topology::PatchList) != pipeline.later.tessellation.is_some() {
            return true;
        }
        // SAFETY: passed on to the caller.
        let indices = unsafe { Indices::new(self.queued, state) };
        let (exact, alone) = (pipeline.vertex.side_effects, pipeline.later.output().is_none());
        let Scratch { assembly, backlog, .. } = self.scratch;
        assembly.whole = (!alone).then(|| backlog.recycle(&pipeline.later));
        let inputs = assembly.assemble(self.cpu, &indices, segment, self.queued.draw.first_instance, exact);
        let (count, vertices) = (assembly.primitives.len(), assembly.vertex_ids.len());
        self.count(Counter::InputVertices, inputs);
        self.count(Counter::InputPrimitives, count);
        self.count(Counter::VertexInvocations, vertices);
        if count == 0 {
            return true;
        }
        self.begin_piece();
        if self.rasterizes() || exact || !alone || self.queued.captured {
            // SAFETY: passed on to the caller.
            unsafe { self.shade_vertices() };
        }
        if !alone {
            self.begin_later_stages(indices.steps().0 as usize);
            // SAFETY: passed on to the caller.
            return unsafe { self.run_later_stages() };
        }
        let primitives = std::mem::take(&mut self.scratch.assembly.primitives);
        // SAFETY: passed on to the caller.
        unsafe { self.finish_piece(&primitives, 0) };
        self.scratch.assembly.primitives = primitives;
        true
    }

    /// Counts, captures and sets up the primitives of one stream.
    ///
    /// # Safety
    /// What the draw names must be alive.
    unsafe fn finish_piece(&mut self, primitives: &[Primitive], stream: usize) {
        let (setup, pipeline) = (self.setup, self.setup.pipeline);
        self.lap(Stage::Vertices);
        if let Some(tally) = &self.queued.tally {
            tally.add_in_stream(Counter::PrimitivesGenerated, stream, primitives.len() as u64);
        }
        if self.queued.captured {
            self.capture(primitives, stream);
        }
        if !self.rasterizes() || stream != setup.state.rasterization_stream as usize {
            return;
        }
        self.count(Counter::ClippingInvocations, primitives.len());
        self.count(Counter::ClippingPrimitives, primitives.len());
        let rows = &pipeline.last_stage().rows;
        let stippled = setup.shape == Class::Lines && setup.state.line_stipple_enable;
        let routed = rows.layer.is_some() || rows.viewport.is_some();
        let plain = setup.shape == setup.class && self.scratch.positions.outside == 0 && !routed && !stippled;
        let first_triangle = self.chunk.triangles.len();
        // SAFETY: passed on to the caller.
        unsafe {
            match (plain, &pipeline.varyings) {
                (true, late) => {
                    self.set_up_plain(primitives, late.is_some());
                    self.lap(Stage::SetUp);
                    late.iter().for_each(|stage| self.shade_surviving_varyings(stage, first_triangle));
                    self.lap(Stage::Vertices);
                }
                (false, early) => {
                    let count = self.scratch.assembly.vertex_ids.len() as u32;
                    early.iter().for_each(|stage| self.shade_varyings(stage, &Vec::from_iter(0..count)));
                    self.lap(Stage::Vertices);
                    self.clip_and_set_up(primitives);
                    self.lap(Stage::SetUp);
                }
            }
        }
    }

    fn capture(&mut self, primitives: &[Primitive], stream: usize) {
        let (Captured { words, runs }, passed) = (&mut self.chunk.captured, &self.scratch.passed);
        runs.push(CapturedRun { item: self.item, stream, primitives: primitives.len(), first_word: words.len() });
        for primitive in primitives {
            for slot in primitive.in_order(self.setup.class, self.setup.state.provoking_last) {
                (0..passed.groups).for_each(|group| words.extend(passed.get(slot, group)));
            }
        }
    }
}
