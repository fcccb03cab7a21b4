//! Draws one tile, in memory of the thread's own.
//!
//! A tile is 16x16 *blocks* of 4x4 pixels. A block's pixels are in the order of a batch's lanes, so that it is one
//! vector. `raster` finds the samples that triangles cover, and `depth_stencil` those that pass the tests.
//! These [`Fragments`] wait until the tile is done; then `visibility` drops the hidden ones, and `batches` and `pack`
//! make batches of the rest. `interpolate` fills in their inputs, `shade` runs them, and `merge` writes their colours.

mod barycentric;
mod batches;
mod blend;
mod buffers;
mod depth_stencil;
mod edges;
mod horizon;
mod interpolate;
mod merge;
mod pack;
mod quads;
mod raster;
mod rows;
mod shade;
mod smooth;
mod visibility;

use cranepipe_texel::simd::prefetch;
use cranepipe_texel::{Cpu, Lanes};
use smallvec::SmallVec;

use crate::Device;
use crate::geometry::{Chunk, Triangle, ViewportTransform};
use crate::pass::samples::SampleGroup;
use crate::pass::setup::{Setup, Shading};
use crate::pass::target::{DEPTH, STENCIL, TILE};
use crate::pass::{Bounds, Item, Pass, QueuedDraw};
use crate::pool::{ShaderThread, Worker};
use crate::profile::Stage;
use batches::Batches;
use buffers::Buffers;
use horizon::Horizon;
use interpolate::Interpolator;
pub use merge::ColorOutput;
use visibility::Waiting;

/// The blocks in a row of a tile, and in all of it.
const BLOCKS_ACROSS: usize = TILE as usize / 4;
const BLOCKS: usize = BLOCKS_ACROSS * BLOCKS_ACROSS;

/// The place of each lane in its block.
const LANE_X: Lanes = Lanes([0, 1, 0, 1, 2, 3, 2, 3, 0, 1, 0, 1, 2, 3, 2, 3]);
const LANE_Y: Lanes = Lanes([0, 0, 1, 1, 0, 0, 1, 1, 2, 2, 3, 3, 2, 2, 3, 3]);

/// Samples of a block: 16 bits for each sample, one for each lane.
type Coverage = u64;
/// Multiplies the bits of lanes into all their samples.
const EVERY_SAMPLE: Coverage = 0x0001_0001_0001_0001;

/// The lanes that have any sample.
#[inline(always)]
fn covered_lanes(coverage: Coverage) -> u32 {
    let halves = (coverage | coverage >> 32) as u32;
    (halves | halves >> 16) & 0xffff
}

#[inline(always)]
fn sample_lanes(coverage: Coverage, sample: usize) -> u32 {
    (coverage >> (16 * sample)) as u32 & 0xffff
}

/// The first pixel of a block of the tile at `origin`.
#[inline(always)]
fn block_origin(block: u8, origin: [i32; 2]) -> [i32; 2] {
    let (block, across) = (i32::from(block), BLOCKS_ACROSS as i32);
    [origin[0] + block % across * 4, origin[1] + block / across * 4]
}

/// The samples of one block that one triangle covers.
#[derive(Clone, Copy)]
struct Fragments {
    coverage: Coverage,
    /// An index into its chunk's triangles.
    triangle: u32,
    block: u8,
}

#[derive(Default)]
pub struct Scratch {
    buffers: Buffers,
    fragments: Vec<Fragments>,
    batches: Batches,
    interpolator: Interpolator,
}

/// A draw, as some triangles of one chunk need it.
#[derive(Clone, Copy)]
struct Drawing<'a> {
    /// Its number in the pass.
    item: usize,
    queued: &'a QueuedDraw<'a>,
    setup: &'a Setup<'a>,
    samples: &'a SampleGroup,
    viewport_index: usize,
    viewport: &'a ViewportTransform,
    shading: Shading,
    chunk: &'a Chunk,
}

impl<'a> Drawing<'a> {
    #[inline(always)]
    fn triangle(&self, index: u32) -> &'a Triangle {
        &self.chunk.triangles[index as usize]
    }
}

struct Tile<'a> {
    device: &'a Device,
    cpu: Cpu,
    /// Its first pixel.
    origin: [i32; 2],
    layer: u32,
    sample_group: usize,
    /// The part of it that is in the render area, from `origin`.
    area: Bounds,
    thread: &'a mut ShaderThread,
    buffers: &'a mut Buffers,
    /// It is taken out while a draw is shaded.
    batches: Option<&'a mut Batches>,
    interpolator: &'a mut Interpolator,
    waiting: Waiting<'a>,
    horizon: Option<Horizon>,
    /// The blocks of large triangles that were tested since the horizon was measured.
    horizon_age: usize,
}

/// Draws the triangles of a tile's bins into one group of samples, which must come in order. With `last`, the pass ends.
///
/// # Safety
/// What the pass names must be alive, and no other thread may be drawing this tile.
pub unsafe fn draw<'a>(
    device: &'a Device,
    pass: &'a Pass<'a>,
    number: u32,
    sample_group: usize,
    bins: impl Iterator<Item = (&'a Chunk, &'a [u32])>,
    worker: &'a mut Worker,
    last: bool,
) {
    let (origin, layer) = pass.target.tile_origin(number);
    if !pass.target.has_layer(layer) {
        return;
    }
    let Worker { shaders: thread, tile: Scratch { buffers, fragments, batches, interpolator }, .. } = worker;
    let area = pass.target.area.relative_to(origin).intersect(Bounds { min: [0; 2], max: [TILE - 1; 2] });
    // SAFETY: the caller vouches for the attachments.
    unsafe { buffers.begin(device.cpu(), &pass.target, origin, layer, sample_group, area) };
    let mut tile = Tile {
        device,
        cpu: device.cpu(),
        origin,
        layer,
        sample_group,
        area,
        thread,
        buffers,
        batches: Some(batches),
        interpolator,
        waiting: Waiting::new(fragments),
        horizon: None,
        horizon_age: 0,
    };
    // Where small triangles are scattered, each chunk has a few in the tile, and each of those misses the cache.
    let bins = SmallVec::<[_; 64]>::from_iter(bins.inspect(|(_, entries)| prefetch(entries.as_ptr().cast())));
    for (index, &(chunk, mut entries)) in bins.iter().enumerate() {
        if let Some((next, entries)) = bins.get(index + 1) {
            for &entry in entries.iter().take(raster::PREFETCH_DISTANCE).chain(entries.last()) {
                prefetch(next.triangles.as_ptr().wrapping_add(entry as usize).cast());
            }
        }
        while let Some(&first) = entries.first() {
            let source = chunk.triangles[first as usize].source();
            let is_same = |&entry: &u32| chunk.triangles[entry as usize].source() == source;
            // Each look at a triangle is likely to miss the cache.
            let all_same = chunk.sources.len() == 1 || entries.last().is_some_and(is_same);
            let same = if all_same { entries.len() } else { entries.iter().take_while(|entry| is_same(entry)).count() };
            // SAFETY: passed on to the caller.
            unsafe { tile.draw_item(pass, chunk, source, &entries[..same]) };
            entries = &entries[same..];
        }
    }
    // SAFETY: passed on to the caller.
    unsafe { tile.shade_waiting() };
    tile.buffers.end(last);
    tile.thread.stopwatch.lap(None, Stage::LoadStore);
}

impl<'a> Tile<'a> {
    unsafe fn draw_item(&mut self, pass: &'a Pass<'a>, chunk: &'a Chunk, source: usize, triangles: &[u32]) {
        let source = chunk.sources[source];
        match &pass.items[source.item] {
            Item::Clear(clear) => {
                // SAFETY: passed on to the caller.
                unsafe { self.shade_waiting() };
                self.horizon.take_if(|_| clear.attachment == DEPTH);
                self.buffers.clear(
                    clear.attachment,
                    clear.words,
                    clear.bounds.relative_to(self.origin).intersect(self.area),
                );
            }
            Item::Draw(queued) => {
                let setup = &pass.setups[queued.setup];
                let Some(samples) = setup.sample_groups.get(self.sample_group) else { return };
                if setup.depth_test.is_some() || setup.depth_bounds {
                    self.buffers.open(DEPTH, setup.depth_write);
                }
                if setup.stencil_test {
                    self.buffers.open(STENCIL, setup.stencil_write);
                }
                self.thread.stopwatch.lap(None, Stage::LoadStore);
                let comes_nearer = |horizon: &Horizon| setup.depth_test.is_some_and(|compare| horizon.serves(compare));
                if setup.depth_write && self.horizon.as_ref().is_some_and(|horizon| !comes_nearer(horizon)) {
                    self.horizon = None;
                }
                let (shading, viewport) = (setup.shading(queued.tally.is_some()), &setup.viewports[source.viewport]);
                let drawing = Drawing {
                    item: source.item,
                    queued,
                    setup,
                    samples,
                    viewport_index: source.viewport,
                    viewport,
                    shading,
                    chunk,
                };
                let mut rest = triangles;
                while !rest.is_empty() {
                    // Tests that wait for their shader must not be overtaken.
                    if self.waiting.is_full()
                        || (self.waiting.has_tests_to_run() && shading != Shading::BeforeTests && setup.has_tests())
                    {
                        // SAFETY: passed on to the caller.
                        unsafe { self.shade_waiting() };
                    }
                    rest = self.rasterize(&drawing, rest);
                    self.thread.stopwatch.lap(Some(drawing.item), Stage::Raster);
                }
            }
        }
    }
}
