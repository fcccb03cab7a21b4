//! A render pass: collects draws, then makes their triangles and draws their tiles, each on all threads.

mod bounds;
pub mod feedback;
pub mod plan;
pub mod samples;
pub mod setup;
pub mod target;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use cranepipe_jit::DrawValues;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::command::{DrawBindings, DrawState};
use crate::geometry::{self, Bins, Chunk};
use crate::limits::GROUP_SAMPLES;
use crate::pool::Pool;
use crate::tally::Tally;
use crate::{ClearRect, ClearTarget, CommandList, Debug, Device, Draw, Rendering, tile};
pub use bounds::Bounds;
use feedback::Feedback;
use plan::Plan;
use setup::Setup;
use target::Target;

/// When the triangles that wait take this much memory, their tiles are drawn.
const GEOMETRY_BYTES: usize = 48 << 20;
/// The pixels that a pass must have for each thread that draws it.
const PIXELS_PER_THREAD: usize = 4096;

/// What a queue keeps from pass to pass.
pub struct Renderer {
    pub device: Arc<Device>,
    pub pool: Pool,
    spare_chunks: Mutex<Vec<Chunk>>,
    bins: Bins,
}

impl Renderer {
    pub fn new(pool: Pool, device: Arc<Device>) -> Renderer {
        Renderer { device, pool, spare_chunks: Mutex::default(), bins: Bins::default() }
    }
}

/// A draw, for one view.
pub struct QueuedDraw<'a> {
    pub list: &'a CommandList,
    pub bindings: DrawBindings,
    pub draw: Draw,
    pub values: DrawValues,
    pub setup: usize,
    pub tally: Option<Arc<Tally>>,
    /// Transform feedback is active.
    pub captured: bool,
}

pub struct QueuedClear {
    pub attachment: usize,
    /// As the attachment stores it.
    pub words: [u32; 4],
    pub bounds: Bounds,
    pub layers: std::ops::Range<u32>,
}

pub enum Item<'a> {
    Draw(QueuedDraw<'a>),
    Clear(QueuedClear),
}

pub struct Pass<'a> {
    pub target: Target,
    pub items: Vec<Item<'a>>,
    pub setups: Vec<Setup<'a>>,
    setup_of_state: FxHashMap<usize, usize>,
    plan: Plan,
    pub feedback: Option<Feedback>,
}

impl<'a> Pass<'a> {
    pub fn new(rendering: &Rendering) -> Pass<'a> {
        let (items, setups, setup_of_state, plan) = Default::default();
        Pass { target: Target::new(rendering), items, setups, setup_of_state, plan, feedback: None }
    }

    /// The number of views, which is 1 without multiview.
    pub fn views(&self) -> u32 {
        self.target.view_mask.count_ones().max(1)
    }

    fn setup(&mut self, state: &'a DrawState) -> usize {
        *self.setup_of_state.entry(std::ptr::from_ref(state).addr()).or_insert_with(|| {
            self.setups.push(Setup::new(state, &self.target));
            self.setups.len() - 1
        })
    }

    /// # Safety
    /// What the list names must be alive until the pass is flushed.
    pub unsafe fn draw(
        &mut self,
        renderer: &mut Renderer,
        list: &'a CommandList,
        bindings: DrawBindings,
        draw: Draw,
        draw_index: u32,
        tally: Option<&Arc<Tally>>,
    ) {
        let setup = self.setup(&list.states[bindings.state as usize]);
        let base_vertex = if draw.indexed { draw.vertex_offset as u32 } else { draw.first };
        for view_index in self.target.each_view() {
            let values = DrawValues {
                base_vertex,
                base_instance: draw.first_instance,
                draw_index,
                view_index,
                workgroups: [0; 3],
            };
            let captured = self.feedback.is_some();
            let queued = || QueuedDraw { list, bindings, draw, values, setup, tally: tally.cloned(), captured };
            // SAFETY: the caller vouches for the index buffer.
            let segments = unsafe { plan::segments(&queued(), &self.setups[setup]) };
            let mut item = None;
            for segment in segments {
                let index = *item.get_or_insert_with(|| {
                    self.items.push(Item::Draw(queued()));
                    self.items.len() - 1
                });
                self.plan.add(index, segment);
                if self.plan.is_full() {
                    // SAFETY: passed on to the caller.
                    unsafe { self.flush(renderer, false) };
                    item = None;
                    if renderer.device.is_lost() {
                        return;
                    }
                }
            }
        }
    }

    pub fn clear(&mut self, target: ClearTarget, value: [u32; 4], rect: &ClearRect) {
        let Some((attachment, words)) = self.target.clear_words(target, value) else { return };
        let bounds = Bounds::of(rect.rect).intersect(self.target.area);
        for view in self.target.each_view().filter(|_| !bounds.is_empty()) {
            let layers = if self.target.view_mask == 0 {
                rect.first_layer..rect.first_layer.saturating_add(rect.layers)
            } else {
                view..view + 1
            };
            self.plan.add(self.items.len(), plan::Segment::default());
            self.items.push(Item::Clear(QueuedClear { attachment, words, bounds, layers }));
        }
    }

    /// Draws all that waits. With `last`, the pass ends.
    ///
    /// # Safety
    /// What the draws and the attachments name must be alive.
    pub unsafe fn flush(&mut self, renderer: &mut Renderer, last: bool) {
        let chunks = self.plan.chunks();
        let mut done = 0;
        let mut pending = last || chunks > 0 || self.target.visits_every_tile(false);
        // Chunks that are made, but come after one that is not finished.
        let mut waiting = Vec::new();
        while pending && !renderer.device.is_lost() {
            let started = Instant::now();
            // SAFETY: passed on to the caller.
            let mut made = unsafe { self.make_geometry(renderer, done..chunks, std::mem::take(&mut waiting)) };
            let finished = made.iter().take_while(|chunk| chunk.is_finished()).count();
            waiting = made.split_off(made.len().min(finished + 1));
            done += finished;
            pending = done < chunks;
            // SAFETY: passed on to the caller.
            unsafe { self.write_feedback(&mut renderer.pool, &made) };
            let binned = Instant::now();
            // SAFETY: passed on to the caller.
            unsafe { self.draw_tiles(renderer, &made, last && !pending) };
            if renderer.device.settings().debug.contains(Debug::PROFILE) {
                let ([width, height], triangles) =
                    (self.target.area.size(), made.iter().map(|chunk| chunk.triangles.len()).sum::<usize>());
                eprintln!(
                    "cranepipe: pass of {width}x{height}, {} draws, {triangles} triangles after culling: geometry {:.2?}, tiles {:.2?}\n{}",
                    self.items.len(),
                    binned - started,
                    binned.elapsed(),
                    std::mem::take(renderer.pool.profile.get_mut()).table(),
                );
            }
            self.target.keep_contents();
            waiting.splice(0..0, made.drain(finished..));
            renderer.spare_chunks.get_mut().extend(made.into_iter().rev());
        }
        let spare = renderer.spare_chunks.get_mut();
        let mut bytes = 0;
        spare.retain(|chunk| {
            bytes += chunk.reserved_bytes();
            bytes < 3 * GEOMETRY_BYTES
        });
        self.items.clear();
        self.plan.clear();
    }

    /// Makes the first of these chunks, as many as memory allows. If some are `begun`, it only goes on with the first.
    unsafe fn make_geometry(
        &self,
        renderer: &mut Renderer,
        chunks: std::ops::Range<usize>,
        begun: Vec<Chunk>,
    ) -> Vec<Chunk> {
        let Renderer { device, pool, spare_chunks, .. } = renderer;
        if !begun.is_empty() {
            let begun = Mutex::new(begun);
            pool.run(1, 1, |worker, _| {
                // SAFETY: passed on to the caller.
                unsafe { geometry::make(device, self, self.plan.chunk(chunks.start), worker, &mut begun.lock()[0]) };
                true
            });
            return begun.into_inner();
        }
        let (made, bytes) = (Mutex::new(Vec::with_capacity(chunks.len())), AtomicUsize::new(0));
        pool.run(chunks.len(), usize::MAX, |worker, index| {
            let mut chunk = spare_chunks.lock().pop().unwrap_or_default();
            // SAFETY: passed on to the caller.
            unsafe { geometry::make(device, self, self.plan.chunk(chunks.start + index), worker, &mut chunk) };
            let taken = bytes.fetch_add(chunk.bytes(), Ordering::Relaxed);
            made.lock().push((index, chunk));
            taken < GEOMETRY_BYTES
        });
        let mut made = made.into_inner();
        made.sort_unstable_by_key(|&(index, _)| index);
        made.into_iter().map(|(_, chunk)| chunk).collect()
    }

    unsafe fn draw_tiles(&self, renderer: &mut Renderer, chunks: &[Chunk], last: bool) {
        let Renderer { device, pool, bins, .. } = renderer;
        bins.collect(chunks);
        let all = self.target.visits_every_tile(last);
        let count = if all { self.target.tiles() } else { bins.used_tiles().len() };
        let [width, height] = self.target.area.size();
        let threads = 1 + width as usize * height as usize * self.target.layers as usize / (PIXELS_PER_THREAD + 1);
        let of_draws = || self.setups.iter().map(|setup| setup.sample_groups.len()).max().unwrap_or(1);
        let groups = self.target.samples.map_or_else(of_draws, |samples| samples.div_ceil(GROUP_SAMPLES));
        pool.run(count, threads, |worker, index| {
            let number = if all { index as u32 } else { bins.used_tiles()[index] };
            for group in 0..groups {
                // SAFETY: passed on to the caller; no two tasks have the same tile.
                unsafe { tile::draw(device, self, number, group, bins.of_tile(number, chunks), worker, last) };
            }
            true
        });
    }
}
