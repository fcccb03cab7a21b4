//! Cuts draws into segments, and groups the segments into chunks that each make a task for one thread.

use std::ops::Range;

use super::QueuedDraw;
use super::setup::Setup;
use crate::geometry::Indices;

/// The vertices or indices of a segment. It is a multiple of every primitive's, and its vertices stay in the cache.
const SEGMENT_POSITIONS: u32 = 6 * 1024;
/// What starting a segment costs, in positions.
const SEGMENT_OVERHEAD: u32 = 64;
/// A patch can become thousands of triangles, and how many is not known beforehand.
const SEGMENT_PATCHES: u32 = 32;
/// The vertices that the geometry shaders of a segment may emit, unless that leaves less than a batch of primitives.
const SEGMENT_EMITS: u32 = 8 * 1024;
/// A pass is flushed at this many chunks, so that its plan has a bounded size.
const MAX_CHUNKS: usize = 4096;

/// The primitives of some instances of a draw that end at some positions in its stream of vertices or indices.
#[derive(Clone, Debug, Default)]
pub struct Segment {
    pub positions: Range<u32>,
    /// Counted from the draw's first.
    pub instances: Range<u32>,
    /// The position after the last restart before `positions`.
    pub strip_start: u32,
    /// How many primitives of the instance come before.
    pub first_primitive: u32,
    /// What a position costs, if one that only the vertex shader sees costs 1.
    weight: u32,
}

#[derive(Default)]
pub struct Plan {
    /// With the index of their item.
    segments: Vec<(usize, Segment)>,
    chunk_starts: Vec<usize>,
    /// What still fits into the last chunk.
    room: u32,
}

impl Plan {
    pub fn add(&mut self, item: usize, segment: Segment) {
        let cost = (segment.positions.len() * segment.instances.len()) as u32 * segment.weight + SEGMENT_OVERHEAD;
        if cost > self.room {
            self.chunk_starts.push(self.segments.len());
            self.room = SEGMENT_POSITIONS + SEGMENT_OVERHEAD;
        }
        self.room -= cost;
        self.segments.push((item, segment));
    }

    pub fn is_full(&self) -> bool {
        self.chunks() >= MAX_CHUNKS
    }

    pub fn chunks(&self) -> usize {
        self.chunk_starts.len()
    }

    pub fn chunk(&self, index: usize) -> &[(usize, Segment)] {
        &self.segments
            [self.chunk_starts[index]..self.chunk_starts.get(index + 1).copied().unwrap_or(self.segments.len())]
    }

    pub fn clear(&mut self) {
        self.segments.clear();
        self.chunk_starts.clear();
        self.room = 0;
    }
}

/// The segments of a draw, in order.
///
/// # Safety
/// The draw's index buffer must stay alive.
pub unsafe fn segments(queued: &QueuedDraw, setup: &Setup) -> impl Iterator<Item = Segment> + use<> {
    // SAFETY: passed on to the caller.
    let indices = unsafe { Indices::new(queued, setup.state) };
    let (count, instances) = (indices.count(), queued.draw.instances);
    let later = &setup.pipeline.later;
    let primitives = match (&later.tessellation, &later.geometry) {
        (Some(_), _) => SEGMENT_PATCHES,
        (_, Some(geometry)) => (SEGMENT_EMITS / (geometry.invocations * geometry.max_vertices).max(1)).max(16),
        _ => SEGMENT_POSITIONS,
    };
    let positions = SEGMENT_POSITIONS.min(primitives * indices.steps().1);
    let (together, weight) = ((positions / count.max(1)).max(1), SEGMENT_POSITIONS / positions);
    let mut next = Segment { weight, ..Segment::default() };
    std::iter::from_fn(move || {
        let (start, first_instance) = (next.positions.end, next.instances.start);
        if count == 0 || first_instance >= instances {
            return None;
        }
        if start > 0 {
            (next.strip_start, next.first_primitive) = indices.after(&next);
        }
        next.positions = start..count.min(start.saturating_add(positions));
        next.instances.end = instances.min(first_instance.saturating_add(together));
        let segment = next.clone();
        if segment.positions.end == count {
            next = Segment { instances: segment.instances.end..segment.instances.end, weight, ..Segment::default() };
        }
        Some(segment)
    })
}
