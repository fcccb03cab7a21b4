//! Fragments wait here before they are shaded, so that those which later opaque ones hide are never shaded at all.

use smallvec::SmallVec;

use super::raster::Window;
use super::{BLOCKS, BLOCKS_ACROSS, Coverage, Drawing, Fragments, Tile};
use crate::pass::setup::Shading;
use crate::pass::target::TILE;
use crate::profile::Stage;
use crate::state::CompareOp;

/// How many blocks of fragments may wait: 64 layers of a tile.
const CAPACITY: usize = 64 * BLOCKS;
/// Fewer wait if their tests do too, so that the depths that early tests see are not too old.
const CAPACITY_BEFORE_TESTS: usize = BLOCKS;

pub struct Waiting<'a> {
    /// Of which the first `count` are in use.
    fragments: &'a mut [Fragments],
    count: usize,
    /// Each drawing, and the index of its first fragments.
    runs: SmallVec<[(Drawing<'a>, usize); 8]>,
    /// An opaque triangle that covers the whole tile, behind all that is in `runs`.
    backdrop: Option<(Drawing<'a>, u32)>,
    /// Some of the fragments must be shaded even if they are hidden.
    has_effects: bool,
    /// The depth tests that wait for their shaders.
    late_tests: SmallVec<[Option<CompareOp>; 2]>,
}

impl<'a> Waiting<'a> {
    pub fn new(fragments: &'a mut Vec<Fragments>) -> Waiting<'a> {
        // The first blocks are kept for the backdrop, and a triangle may start at the capacity.
        fragments.resize(CAPACITY + 2 * BLOCKS, Fragments { coverage: 0, triangle: 0, block: 0 });
        Waiting {
            fragments,
            count: BLOCKS,
            runs: SmallVec::new(),
            backdrop: None,
            has_effects: false,
            late_tests: SmallVec::new(),
        }
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.count > BLOCKS + if self.has_tests_to_run() { CAPACITY_BEFORE_TESTS } else { CAPACITY }
    }

    #[inline(always)]
    pub fn has_tests_to_run(&self) -> bool {
        !self.late_tests.is_empty()
    }

    /// Whether all tests that wait compare depths in this way.
    pub fn tests_only_with(&self, compare: Option<CompareOp>) -> bool {
        self.late_tests.iter().all(|&waiting| waiting == compare)
    }

    pub fn begin(&mut self, drawing: &Drawing<'a>) {
        if self.runs.last().is_some_and(|&(_, first)| first == self.count) {
            self.runs.pop();
        }
        self.runs.push((*drawing, self.count));
        self.has_effects |= matches!(drawing.shading, Shading::InOrder | Shading::BeforeTests);
        if drawing.shading == Shading::BeforeTests && !self.late_tests.contains(&drawing.setup.depth_test) {
            self.late_tests.push(drawing.setup.depth_test);
        }
    }

    /// Where the next fragments go. Unless it is full, they may be as many as the tile's blocks.
    #[inline(always)]
    pub fn room(&mut self) -> &mut [Fragments] {
        &mut self.fragments[self.count..]
    }

    #[inline(always)]
    pub fn commit(&mut self, count: usize) {
        self.count += count;
    }

    #[inline(always)]
    pub fn can_drop_all(&self) -> bool {
        !self.has_effects
    }

    /// Replaces all that waits by a triangle that hides it.
    pub fn cover_all(&mut self, drawing: &Drawing<'a>, triangle: u32) {
        (self.count, self.backdrop) = (BLOCKS, Some((*drawing, triangle)));
        self.runs.clear();
        self.begin(drawing);
    }

    /// Takes from each block of fragments the samples that later opaque ones cover. Returns all that those cover.
    fn drop_hidden(&mut self) -> [Coverage; BLOCKS] {
        let mut hidden = [0; BLOCKS];
        let (mut end, mut any_opaque) = (self.count, false);
        for &(drawing, first) in self.runs.iter().rev() {
            any_opaque |= drawing.setup.opaque;
            let deferred = drawing.shading == Shading::Deferred && any_opaque;
            let hides = if drawing.setup.opaque { Coverage::MAX } else { 0 };
            for fragments in self.fragments[first..end].iter_mut().rev().filter(|_| deferred) {
                let hidden = &mut hidden[usize::from(fragments.block)];
                fragments.coverage &= !*hidden;
                *hidden |= fragments.coverage & hides;
            }
            end = first;
        }
        hidden
    }
}

impl Tile<'_> {
    /// Shades what is visible of the fragments that wait.
    ///
    /// # Safety
    /// What their draws name must be alive.
    pub(super) unsafe fn shade_waiting(&mut self) {
        let waiting = &mut self.waiting;
        let hidden = if waiting.count > BLOCKS { waiting.drop_hidden() } else { [0; BLOCKS] };
        if let Some((drawing, triangle)) = waiting.backdrop.take() {
            let [columns, rows] = [0, 1].map(|axis| self.area.min[axis] >> 2..(self.area.max[axis] >> 2) + 1);
            let (first, window) = (BLOCKS - columns.len() * rows.len(), Window::new(self.area));
            let (is_cut, mask) = (self.area.size() != [TILE as u32; 2], drawing.samples.mask);
            for (row, places) in rows.zip(waiting.fragments[first..BLOCKS].chunks_exact_mut(columns.len())) {
                for (column, place) in columns.clone().zip(places) {
                    let block = (row * BLOCKS_ACROSS as i32 + column) as u8;
                    let inside = if is_cut { window.coverage(column, row) & mask } else { mask };
                    *place = Fragments { coverage: inside & !hidden[usize::from(block)], triangle, block };
                }
            }
            // Nothing will be left of what the attachments held.
            drawing.setup.colors.iter().for_each(|color| self.buffers.forget(color.attachment));
            waiting.runs.insert(0, (drawing, first));
        }
        let (runs, fragments) = (std::mem::take(&mut waiting.runs), std::mem::take(&mut waiting.fragments));
        self.thread.stopwatch.lap(None, Stage::Raster);
        let waiting = &self.waiting;
        let ends = runs.iter().skip(1).map(|&(_, first)| first).chain([waiting.count]);
        for ((drawing, first), end) in runs.iter().zip(ends) {
            // SAFETY: passed on to the caller.
            unsafe { self.shade(drawing, &fragments[*first..end]) };
        }
        let waiting = &mut self.waiting;
        (waiting.fragments, waiting.count, waiting.has_effects) = (fragments, BLOCKS, false);
        waiting.late_tests.clear();
    }
}
