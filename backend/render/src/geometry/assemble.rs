//! Lists the vertices that a segment needs, each once, and its primitives.

use std::ops::Range;

use cranepipe_ir::PrimitiveClass as Class;
use cranepipe_texel::{Cpu, dispatch};

use crate::limits::MAX_PATCH_VERTICES;
use crate::pass::QueuedDraw;
use crate::pass::plan::Segment;
use crate::state::{GraphicsState, Topology};
use crate::{BufferRange, IndexType};

/// Stands for the restart value of any index type.
const RESTART: u32 = u32::MAX;
/// The entries of the cache that finds repeated indices.
const CACHE: usize = 4096;

#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Primitive {
    /// Indices into the segment's vertices. A triangle's provoking vertex is first; a line's or a point's is last.
    pub slots: [u32; 3],
    /// Its number in the instance, with the flags below.
    pub id: u32,
}

impl Primitive {
    /// It is not culled, and faces the front unless [`Primitive::BACK`] is set.
    pub const FACING_KNOWN: u32 = 1 << 31;
    pub const BACK: u32 = 1 << 30;
    /// A line that goes on from the one before.
    pub const CONTINUES: u32 = 1 << 29;
    /// The same bit in a line's triangles, whose first corner is at its end if this is set.
    pub const REVERSED: u32 = Self::CONTINUES;
    pub const NUMBER: u32 = Self::CONTINUES - 1;

    /// The one that ends a strip of `length` vertices, of which these are the last three.
    #[inline(always)]
    pub fn in_strip(class: Class, [a, b, c]: [u32; 3], length: u32, provoking_last: bool) -> Primitive {
        let slots = match (class, provoking_last, length % 2 == 1) {
            (Class::Points, ..) => [c; 3],
            (Class::Lines, ..) => [b, c, if provoking_last { c } else { b }],
            (_, false, true) => [a, b, c],
            (_, false, false) => [a, c, b],
            (_, true, true) => [c, a, b],
            (_, true, false) => [c, b, a],
        };
        Primitive { slots, id: if length > class as u32 { Primitive::CONTINUES } else { 0 } }
    }

    /// Its vertices as shaders and transform feedback see them, with the provoking one first or last.
    #[inline(always)]
    pub fn in_order(self, class: Class, provoking_last: bool) -> impl Iterator<Item = u32> {
        let [a, b, c] = self.slots;
        if class == Class::Triangles && provoking_last { [b, c, a] } else { [a, b, c] }.into_iter().take(class as usize)
    }
}

/// What is left of a topology's primitives without their adjacent vertices. Patches count as points.
pub fn class_of(topology: Topology) -> Class {
    use Topology::*;
    match topology {
        PointList | PatchList => Class::Points,
        LineList | LineStrip | LineListWithAdjacency | LineStripWithAdjacency => Class::Lines,
        _ => Class::Triangles,
    }
}

/// A draw's stream of vertex numbers.
#[derive(Clone, Copy)]
pub struct Indices {
    /// From the draw's first index on. `None` if the stream just counts.
    buffer: Option<(BufferRange, IndexType)>,
    count: u32,
    /// Added to each.
    base: u32,
    restart: bool,
    topology: Topology,
    patch_vertices: u32,
    provoking_last: bool,
}

impl Indices {
    /// # Safety
    /// The draw's index buffer must stay alive.
    pub unsafe fn new(queued: &QueuedDraw, state: &GraphicsState) -> Indices {
        let buffer = queued.draw.indexed.then(|| {
            let (buffer, index_type) = queued.list.index_buffers[queued.bindings.index_buffer as usize];
            (buffer.slice(u64::from(queued.draw.first) * index_type as u64, u64::MAX), index_type)
        });
        // Past the buffer all indices are zero, and a segment's worth of those draws all that more would.
        let reach = buffer.map_or(u32::MAX, |(buffer, index_type)| {
            (buffer.size / index_type as usize + 6 * CACHE).try_into().unwrap_or(u32::MAX)
        });
        Indices {
            buffer,
            count: queued.draw.count.min(reach),
            base: queued.values.base_vertex,
            restart: state.primitive_restart && buffer.is_some(),
            topology: state.topology,
            patch_vertices: state.patch_vertices.clamp(1, MAX_PATCH_VERTICES),
            provoking_last: state.provoking_last,
        }
    }

    pub fn count(&self) -> u32 {
        self.count
    }

    /// The vertices that the first primitive takes, and each further one.
    pub fn steps(&self) -> (u32, u32) {
        use Topology::*;
        match self.topology {
            PointList => (1, 1),
            LineList => (2, 2),
            LineStrip => (2, 1),
            TriangleList => (3, 3),
            TriangleStrip | TriangleFan => (3, 1),
            LineListWithAdjacency => (4, 4),
            LineStripWithAdjacency => (4, 1),
            TriangleListWithAdjacency => (6, 6),
            TriangleStripWithAdjacency => (6, 2),
            PatchList => (self.patch_vertices, self.patch_vertices),
        }
    }

    /// How many primitives a strip of this many vertices makes.
    fn primitives_in(&self, vertices: u32) -> u32 {
        let (first, further) = self.steps();
        vertices.checked_sub(first).map_or(0, |rest| rest / further + 1)
    }

    /// The positions within its strip of a primitive's vertices, in the order of [`Primitive::slots`].
    #[inline(always)]
    fn corners(&self, number: u32) -> [u32; 3] {
        use Topology::*;
        let (start, odd, last) = (number * self.steps().1, number % 2, self.provoking_last);
        let line = |a: u32| [a, a + 1, a + u32::from(last)];
        let triangle = |[a, b, c]: [u32; 3], provoking: u32| match provoking {
            _ if provoking == a => [a, b, c],
            _ if provoking == b => [b, c, a],
            _ => [c, a, b],
        };
        let spread =
            if matches!(self.topology, TriangleListWithAdjacency | TriangleStripWithAdjacency) { 2 } else { 1 };
        let provoking = start + if last { 2 * spread } else { 0 };
        match self.topology {
            PointList | PatchList => [start; 3],
            LineList | LineStrip => line(start),
            LineListWithAdjacency | LineStripWithAdjacency => line(start + 1),
            TriangleList | TriangleListWithAdjacency => {
                triangle([start, start + spread, start + 2 * spread], provoking)
            }
            TriangleStrip | TriangleStripWithAdjacency => {
                triangle([start, start + spread * (1 + odd), start + spread * (2 - odd)], provoking)
            }
            TriangleFan => triangle([start + 1, start + 2, 0], start + 1 + u32::from(last)),
        }
    }

    /// The positions within its strip of all of a primitive's vertices, as the stage after the vertex shader sees them.
    /// `more` says that the strip goes on.
    #[inline(always)]
    fn each_vertex(&self, number: u32, more: bool, mut visit: impl FnMut(u32)) {
        let (size, start) = (self.steps().0, number * self.steps().1);
        match self.topology {
            Topology::TriangleList | Topology::TriangleStrip | Topology::TriangleFan => {
                Primitive { slots: self.corners(number), id: 0 }
                    .in_order(Class::Triangles, self.provoking_last)
                    .for_each(visit)
            }
            Topology::TriangleStripWithAdjacency => {
                let (before, after) = (if number == 0 { 1 } else { start - 2 }, start + 5 + u32::from(more));
                let order = match (number % 2, self.provoking_last) {
                    (0, _) => [start, before, start + 2, after, start + 4, start + 3],
                    (_, false) => [start, start + 3, start + 4, after, start + 2, before],
                    (_, true) => [start + 2, before, start, start + 3, start + 4, after],
                };
                order.into_iter().for_each(visit)
            }
            _ => (start..start + size).for_each(&mut visit),
        }
    }

    /// Appends the indices at some positions, without the base.
    #[inline(always)]
    fn read(&self, positions: Range<u32>, out: &mut Vec<u32>) {
        let Some((buffer, index_type)) = self.buffer else { return out.extend(positions) };
        let (size, end) = (index_type as u64, out.len() + positions.len());
        let part = buffer.slice(u64::from(positions.start) * size, positions.len() as u64 * size);
        // SAFETY: whoever made this vouched for the buffer.
        let bytes = unsafe { std::slice::from_raw_parts(part.base, part.size) };
        let restart = if self.restart { RESTART >> (32 - 8 * size) } else { RESTART };
        let widen = |index: u32| if index == restart { RESTART } else { index };
        match index_type {
            IndexType::U8 => out.extend(bytes.iter().map(|&index| widen(index.into()))),
            IndexType::U16 => {
                out.extend(bytes.as_chunks().0.iter().map(|&index| widen(u16::from_ne_bytes(index).into())))
            }
            IndexType::U32 => out.extend(bytes.as_chunks().0.iter().map(|&index| u32::from_ne_bytes(index))),
        }
        out.resize(end, 0);
    }

    /// The `strip_start` and `first_primitive` of the segment that follows this one.
    pub fn after(&self, segment: &Segment) -> (u32, u32) {
        let Range { start, end } = segment.positions;
        let mut strip_start = segment.strip_start;
        let mut primitives = segment.first_primitive - self.primitives_in(start - strip_start);
        if self.restart {
            let mut indices = Vec::new();
            self.read(start..end, &mut indices);
            for (position, _) in (start..).zip(indices).filter(|&(_, index)| index == RESTART) {
                primitives += self.primitives_in(position - strip_start);
                strip_start = position + 1;
            }
        }
        (strip_start, primitives + self.primitives_in(end - strip_start))
    }
}

#[derive(Default)]
pub struct Assembly {
    pub primitives: Vec<Primitive>,
    /// If a later stage takes them, the slots of all the vertices of each primitive.
    pub whole: Option<Vec<u32>>,
    /// For each slot.
    pub vertex_ids: Vec<u32>,
    pub instance_ids: Vec<u32>,
    /// The stream, which becomes slots: the strip's first position, the few before the segment, then the segment's.
    stream: Vec<u32>,
    /// The slot that an index had last. An entry counts only if that slot still has the index.
    cache: Vec<u32>,
}

impl Assembly {
    /// With `exact`, no vertex is listed that the stream does not name. Returns how many vertices the stream has.
    pub fn assemble(
        &mut self,
        cpu: Cpu,
        indices: &Indices,
        segment: &Segment,
        first_instance: u32,
        exact: bool,
    ) -> usize {
        dispatch!(cpu, _ => {
            let vertices = self.assemble_one(indices, segment, exact);
            self.repeat(segment.instances.start.wrapping_add(first_instance), segment.instances.len());
            vertices * segment.instances.len()
        })
    }

    #[inline(always)]
    fn assemble_one(&mut self, indices: &Indices, segment: &Segment, exact: bool) -> usize {
        let Range { start, end } = segment.positions;
        let plain_list = indices.topology == Topology::TriangleList && !indices.restart && !indices.provoking_last;
        // In a strip with adjacency, a triangle also has vertices of the one before it and the one after it.
        let reach =
            if self.whole.is_some() && indices.topology == Topology::TriangleStripWithAdjacency { 2 } else { 0 };
        let done = indices.primitives_in(start - segment.strip_start) * indices.steps().1;
        let (first, last) =
            (segment.strip_start + done.saturating_sub(reach), end.saturating_add(reach).min(indices.count));
        // A fan needs its centre, however long ago that was.
        let lead = usize::from(indices.topology == Topology::TriangleFan && segment.strip_start < first);
        self.stream.clear();
        indices.read(segment.strip_start..segment.strip_start + lead as u32, &mut self.stream);
        indices.read(first..last, &mut self.stream);
        self.find_vertices(indices, exact);

        self.primitives.clear();
        if plain_list {
            self.whole.iter_mut().for_each(|whole| whole.extend(self.stream.as_chunks::<3>().0.as_flattened()));
            let triangles = self.stream.as_chunks().0.iter().zip(segment.first_primitive..);
            self.primitives.extend(triangles.map(|(&slots, id)| Primitive { slots, id: id & Primitive::NUMBER }));
            return segment.positions.len();
        }
        let stream = &self.stream;
        let slot = |position: u32| stream[position.checked_sub(first).map_or(0, |offset| offset as usize + lead)];
        let (mut strip_start, mut id, mut restarts) = (segment.strip_start, segment.first_primitive, 0);
        let is_strip = indices.steps().1 == 1;
        while strip_start < end {
            let from = strip_start.max(start);
            let strip_end = if indices.restart {
                (from..end).find(|&position| slot(position) == RESTART).unwrap_or(end)
            } else {
                end
            };
            for number in indices.primitives_in(from - strip_start)..indices.primitives_in(strip_end - strip_start) {
                let flags = if is_strip && number > 0 { Primitive::CONTINUES } else { 0 };
                self.primitives.push(Primitive {
                    slots: indices.corners(number).map(|corner| slot(strip_start + corner)),
                    id: id & Primitive::NUMBER | flags,
                });
                id = id.wrapping_add(1);
                if let Some(whole) = &mut self.whole {
                    let goes_on = |position| position < last && !(indices.restart && slot(position) == RESTART);
                    let more =
                        reach > 0 && (6..8).all(|ahead| goes_on((strip_start + 2 * number).saturating_add(ahead)));
                    indices.each_vertex(number, more, |position| whole.push(slot(strip_start + position)));
                }
            }
            restarts += usize::from(strip_end < end);
            strip_start = strip_end.saturating_add(1);
        }
        segment.positions.len() - restarts
    }

    /// Fills `vertex_ids`, and turns the stream's indices into slots.
    #[inline(always)]
    fn find_vertices(&mut self, indices: &Indices, exact: bool) {
        self.vertex_ids.clear();
        let (low, high) =
            self.stream.iter().fold((u32::MAX, 0), |(low, high), &index| (low.min(index), high.max(index)));
        let length = self.stream.len() as u32;
        // Shading a few vertices in vain costs less than looking each index up.
        let dense = if indices.buffer.is_none() {
            length
        } else if exact {
            0
        } else {
            (length / 3 * 2).max(16)
        };
        if high != RESTART && high.wrapping_sub(low) < dense {
            self.vertex_ids.extend((low..high + 1).map(|index| index.wrapping_add(indices.base)));
            self.stream.iter_mut().for_each(|index| *index -= low);
            return;
        }
        self.cache.resize(CACHE, 0);
        self.vertex_ids.resize(self.stream.len() + 1, 0);
        let (ids, cache) = (&mut self.vertex_ids[..], &mut self.cache[..CACHE]);
        let mut count = 0;
        for index in self.stream.iter_mut().filter(|index| !(indices.restart && **index == RESTART)) {
            let id = index.wrapping_add(indices.base);
            let entry = &mut cache[(*index ^ *index >> 12) as usize % CACHE];
            // Without a branch, which could not be predicted.
            ids[count as usize] = id;
            let known = (*entry).min(count);
            *index = std::hint::select_unpredictable(ids[known as usize] == id, known, count);
            *entry = *index;
            count += u32::from(*index == count);
        }
        self.vertex_ids.truncate(count as usize);
    }

    /// Repeats the vertices and primitives for further instances.
    #[inline(always)]
    fn repeat(&mut self, first: u32, instances: usize) {
        let (vertices, primitives) = (self.vertex_ids.len(), self.primitives.len());
        self.instance_ids.clear();
        self.instance_ids.resize(vertices, first);
        let listed = self.whole.as_ref().map_or(0, Vec::len);
        for instance in 1..instances {
            if let Some(whole) = &mut self.whole {
                whole.extend_from_within(..listed);
                whole[instance * listed..].iter_mut().for_each(|slot| *slot += (instance * vertices) as u32);
            }
            self.vertex_ids.extend_from_within(..vertices);
            self.instance_ids.resize((instance + 1) * vertices, first.wrapping_add(instance as u32));
            for index in 0..primitives {
                let Primitive { slots, id } = self.primitives[index];
                self.primitives.push(Primitive { slots: slots.map(|slot| slot + (instance * vertices) as u32), id });
            }
        }
    }
}
