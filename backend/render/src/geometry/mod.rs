//! Turns the segments of draws into binned triangles.
//!
//! For each segment: `assemble` lists its vertices and primitives, `vertices` shades and projects the vertices, `clip`
//! and `expand` turn what is not a plain triangle into some, and `triangles` culls and sets up 16 at a time.

mod assemble;
mod bins;
mod clip;
mod expand;
mod triangles;
mod vertices;
mod viewport;

use cranepipe_texel::{Cpu, Lanes};

use crate::Device;
use crate::pass::plan::Segment;
use crate::pass::setup::Setup;
use crate::pass::target::Target;
use crate::pass::{Item, Pass, QueuedDraw};
use crate::pool::{ShaderThread, Worker};
use crate::query::Counter;
use crate::state::PolygonMode;
pub use assemble::Indices;
use assemble::{Assembly, Class};
pub use bins::Bins;
use bins::{Binner, Run};
use triangles::Route;
pub use triangles::{Source, Triangle};
pub use vertices::GROUP_STRIDE;
use vertices::Positions;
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
}

impl Chunk {
    pub fn bytes(&self) -> usize {
        size_of_val(&self.triangles[..])
            + size_of_val(&self.vertices[..self.vertex_rows])
            + size_of_val(&self.entries[..])
            + 2 * size_of_val(&self.runs[..])
    }

    pub fn reserved_bytes(&self) -> usize {
        (self.triangles.capacity() + self.vertices.capacity()) * size_of::<Lanes>() + 4 * self.entries.capacity()
    }
}

#[derive(Default)]
pub struct Scratch {
    assembly: Assembly,
    positions: Positions,
    batches: Vec<Lanes>,
    binner: Binner,
    clipped: Vec<assemble::Primitive>,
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
    /// Where the segment's vertices start in the chunk, and how many groups each has.
    first_row: usize,
    groups: usize,
}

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
    for &(item, ref segment) in segments {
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
                unsafe { work.run(segment) };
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
}

impl Work<'_> {
    unsafe fn run(&mut self, segment: &Segment) {
        let (state, pipeline) = (self.setup.state, self.setup.pipeline);
        // SAFETY: passed on to the caller.
        let indices = unsafe { Indices::new(self.queued, state) };
        let exact = pipeline.vertex.side_effects;
        let assembly = &mut self.scratch.assembly;
        let inputs = assembly.assemble(self.cpu, &indices, segment, self.queued.draw.first_instance, exact);
        let (class, primitives, vertices) = (indices.class(), assembly.primitives.len(), assembly.vertex_ids.len());
        let rasterizes = !state.rasterizer_discard && !self.setup.viewports.is_empty();
        if let Some(tally) = &self.queued.tally {
            let clipped = if rasterizes { primitives } else { 0 };
            let counts = [
                (Counter::InputVertices, inputs),
                (Counter::InputPrimitives, primitives),
                (Counter::VertexInvocations, vertices),
                (Counter::ClippingInvocations, clipped),
                (Counter::ClippingPrimitives, clipped),
            ];
            counts.into_iter().for_each(|(counter, count)| tally.add(counter, count as u64));
        }
        if primitives == 0 || !(rasterizes || exact) {
            return;
        }
        // SAFETY: passed on to the caller.
        let outside = unsafe { self.shade_positions() };
        if !rasterizes {
            return;
        }
        let rows = &pipeline.vertex.rows;
        let plain = class == Class::Triangles && state.polygon_mode == PolygonMode::Fill && outside == 0;
        let routed = rows.layer.is_some() || rows.viewport.is_some();
        let late_varyings = pipeline.varyings.as_ref().filter(|_| plain && !routed);
        if let (Some(stage), None) = (&pipeline.varyings, late_varyings) {
            // SAFETY: passed on to the caller.
            unsafe { self.shade_varyings(stage, &Vec::from_iter(0..vertices as u32)) };
        }
        let first_triangle = self.chunk.triangles.len();
        if plain && !routed {
            let primitives = std::mem::take(&mut self.scratch.assembly.primitives);
            let route = Route { viewport: 0, layer: self.queued.values.view_index };
            self.set_up_triangles(&primitives, route, late_varyings.is_some());
            self.scratch.assembly.primitives = primitives;
        } else {
            self.clip_and_set_up(class);
        }
        if let Some(stage) = late_varyings {
            // SAFETY: passed on to the caller.
            unsafe { self.shade_surviving_varyings(stage, first_triangle) };
        }
    }
}
