//! Takes primitives one at a time: routes them to their layer and viewport, and clips the few that reach past the guard
//! band, the depth range or a clip distance.

use std::borrow::Cow;

use cranepipe_ir::{Interpolation, PrimitiveClass as Class};
use cranepipe_texel::simd::*;
use cranepipe_texel::{dispatch, each};
use smallvec::SmallVec;

use super::Work;
use super::assemble::Primitive;
use super::vertices::{EXTRA_ROW, OUTSIDE_ROW, POSITION_ROW, Positions, record, records};
use super::viewport::{ViewportTransform, snap};
use crate::pass::setup::Setup;

/// The bits that say what a vertex is outside of. The frustum's planes come first.
const FRUSTUM_PLANES: usize = 7;
pub const NOT_A_NUMBER: u32 = 1 << 7;
pub const USER_PLANES: u32 = 8;
pub const CULL_DISTANCES: u32 = 16;
const CLIPPING: u32 = (1 << CULL_DISTANCES) - 1;
const SIDES: u32 = 0xf;

/// Keeps 1/w finite when depth is not clipped.
const SMALLEST_W: f32 = 1e-30;

/// Planes in clip space. A point is inside where `factor * position[axis] + w_factor * w >= minimum`.
#[derive(Clone, Copy)]
pub struct Frustum([Plane; FRUSTUM_PLANES]);

#[derive(Clone, Copy, Default)]
struct Plane {
    factor: f32,
    w_factor: f32,
    minimum: f32,
}

impl Frustum {
    /// Filled triangles may reach into the viewport's guard band.
    pub fn new(setup: &Setup, viewport: usize) -> Frustum {
        let [x, y] = if setup.shape == Class::Triangles { setup.viewports[viewport].guard } else { [[-1.0, 1.0]; 2] };
        let state = setup.state;
        let plane = |factor, w_factor| Plane { factor, w_factor, minimum: 0.0 };
        let clips_depth = state.depth_clip.unwrap_or(!state.depth_clamp);
        let [near, far] = if clips_depth {
            [plane(1.0, state.negative_one_to_one.into()), plane(-1.0, 1.0)]
        } else {
            [Plane::default(); 2]
        };
        let in_front = Plane { minimum: SMALLEST_W, ..plane(0.0, 1.0) };
        Frustum([plane(1.0, -x[0]), plane(-1.0, x[1]), plane(1.0, -y[0]), plane(-1.0, y[1]), near, far, in_front])
    }

    #[inline(always)]
    pub fn outside<S: Simd>(&self, position: [f32x16<S>; 4]) -> u32x16<S> {
        let mut outside = u32x16::splat(position[0].simd, 0);
        for (index, plane) in self.0.iter().enumerate() {
            let distance = position[index / 2] * plane.factor + position[3] * plane.w_factor;
            outside |= distance.simd_lt(plane.minimum).to_vector().bitcast::<u32x16<S>>() & (1 << index);
        }
        outside
    }

    fn distance(&self, index: usize, position: [f32; 4]) -> f32 {
        let plane = self.0[index];
        position[index / 2] * plane.factor + position[3] * plane.w_factor - plane.minimum
    }
}

/// A corner of a clipped primitive.
#[derive(Clone, Copy)]
struct Corner {
    position: [f32; 4],
    /// Of the primitive's own vertices.
    weights: [f32; 3],
    /// Its slot, if it is one of them.
    slot: Option<u32>,
}

impl Corner {
    /// Always from the inside outwards, so that neighbours cut their common edge at the same point.
    fn towards(self, outside: Corner, share: f32) -> Corner {
        let mix = |from: f32, to: f32| from + (to - from) * share;
        Corner {
            position: std::array::from_fn(|axis| mix(self.position[axis], outside.position[axis])),
            weights: std::array::from_fn(|vertex| mix(self.weights[vertex], outside.weights[vertex])),
            slot: None,
        }
    }
}

type Polygon = SmallVec<[Corner; 12]>;

/// What goes from one primitive to the next.
struct Context {
    viewport: usize,
    /// All the vertices of the primitive were projected into that viewport, and tested against its sides.
    projected: bool,
    size_row: Option<usize>,
    /// The length in pixels of the strip so far.
    stippled: f32,
}

impl Work<'_> {
    /// The row in `Positions::clip` of one of the shader's outputs.
    pub(super) fn kept_row(&self, row: Option<usize>) -> Option<usize> {
        self.extra_rows().position(|extra| Some(extra) == row).map(|index| EXTRA_ROW + index)
    }

    pub(super) fn clip_and_set_up(&mut self, primitives: &[Primitive]) {
        let (setup, rows) = (self.setup, &self.setup.pipeline.last_stage().rows);
        let (layer_row, viewport_row) =
            (self.kept_row(rows.layer).filter(|_| self.target.view_mask == 0), self.kept_row(rows.viewport));
        let viewport_row = viewport_row.filter(|_| setup.viewports.len() > 1);
        let viewport_of = |positions: &Positions, slot| {
            viewport_row.map_or(0, |row| (positions.word(slot, row) as usize).min(setup.viewports.len() - 1))
        };
        let provoking_corner = if setup.class == Class::Triangles { 0 } else { 2 };
        let mut primitives = Cow::Borrowed(primitives);
        if let Some(row) = viewport_row {
            self.project_into_own_viewports(row);
            if self.viewports_are_apart() {
                primitives.to_mut().sort_by_cached_key(|primitive| {
                    viewport_of(&self.scratch.positions, primitive.slots[provoking_corner]) as u8
                });
            }
        }
        let mut context =
            Context { viewport: 0, projected: true, size_row: self.kept_row(rows.point_size), stippled: 0.0 };
        for &Primitive { slots, id } in primitives.iter() {
            let positions = &self.scratch.positions;
            let provoking = slots[provoking_corner];
            let layer = layer_row.map_or(self.queued.values.view_index, |row| positions.word(provoking, row));
            let viewport = viewport_of(positions, provoking);
            context.projected = slots.iter().all(|&slot| viewport_of(positions, slot) == viewport);
            let outside = slots.map(|slot| positions.word(slot, OUTSIDE_ROW));
            if !self.target.has_layer(layer) || (outside[0] & outside[1] & outside[2]) >> CULL_DISTANCES != 0 {
                continue;
            }
            if viewport != context.viewport {
                self.set_up_waiting(std::mem::replace(&mut context.viewport, viewport), false);
            }
            if id & Primitive::CONTINUES == 0 || setup.class == Class::Triangles {
                context.stippled = 0.0;
            }
            let id = id & Primitive::NUMBER;
            if setup.shape == setup.class {
                self.clip_one(Primitive { slots, id }, outside, &mut context);
            } else if let Some(facing) = self.facing(slots, viewport) {
                for (here, next) in [(0, 1), (1, 2), (2, 0)] {
                    let next = if setup.shape == Class::Lines { next } else { here };
                    let part = Primitive { slots: [slots[here], slots[next], provoking], id: id | facing };
                    self.clip_one(part, [outside[here], outside[next], outside[next]], &mut context);
                }
            }
            self.scratch.layers.resize(self.scratch.clipped.len(), layer);
            if setup.shape != setup.class && setup.state.depth_bias_enable {
                self.scratch.positions.outlined_slope = self.depth_slope(slots, viewport);
                self.set_up_waiting(viewport, false);
            }
        }
        self.set_up_waiting(context.viewport, false);
    }

    /// Whether no pixel is in two viewports, so that the order of primitives only matters within each.
    fn viewports_are_apart(&self) -> bool {
        let (viewports, shape) = (&self.setup.viewports, self.setup.shape);
        let pixels =
            |index: usize| if shape == Class::Points { viewports[index].scissor } else { viewports[index].inside };
        (0..viewports.len()).all(|first| (0..first).all(|second| pixels(first).intersect(pixels(second)).is_empty()))
    }

    /// All vertices start out in the first viewport. This moves those whose `row` names another.
    fn project_into_own_viewports(&mut self, row: usize) {
        let (setup, Positions { clip, screen, stride, slots, .. }) = (self.setup, &mut self.scratch.positions);
        let batches =
            clip.chunks_exact_mut(*stride).zip(screen.as_chunks_mut::<4>().0).take((*slots as usize).div_ceil(LANES));
        dispatch!(self.cpu, simd => for (kept, records) in batches {
            let indices = kept[row].uints(simd).min(setup.viewports.len() as u32 - 1);
            let position = each!(axis in 4 => kept[POSITION_ROW + axis].floats(simd));
            let (mut words, mut outside) = (transpose_quads(each!(corner in 4 => records[corner].uints(simd))), kept[OUTSIDE_ROW].uints(simd));
            let mut left = !indices.simd_eq(0).to_bitmask() as u32;
            while let Some(lane) = active_lanes(left).next() {
                let (index, own) = (indices[lane] as usize, indices.simd_eq(indices[lane]));
                let [x, y, z, _] = setup.viewports[index].project(position);
                let moved: [u32x16<_>; 3] = [snap(x).bitcast(), snap(y).bitcast(), z.bitcast()];
                let _ = each!(word in 3 => words[word] = own.select(moved[word], words[word]));
                outside = own.select((outside & !SIDES) | (Frustum::new(setup, index).outside(position) & SIDES), outside);
                left &= !own.to_bitmask() as u32;
            }
            kept[OUTSIDE_ROW].store(outside);
            let words = transpose_quads(words);
            let _ = each!(corner in 4 => records[corner].store(words[corner]));
        })
    }

    /// Adds the triangles for what is left of a primitive in the shape that it is drawn as.
    #[inline(always)]
    fn clip_one(&mut self, primitive: Primitive, [a, b, c]: [u32; 3], context: &mut Context) {
        let (shape, Primitive { slots, id }) = (self.setup.shape, primitive);
        let other_sides = if context.projected { 0 } else { SIDES };
        let (all, any) = (a & b & c & !other_sides & CLIPPING, (a | b | c | other_sides) & CLIPPING);
        if all != 0 || any & NOT_A_NUMBER != 0 {
            return;
        }
        let provoking = slots[if shape == Class::Triangles { 0 } else { 2 }];
        // Where an outline's part lacks the provoking vertex, a copy of its first gets the flat values.
        let lacks_provoking = slots[0] != provoking && slots[1] != provoking;
        let clipped: SmallVec<[u32; 12]>;
        let corners = if any == 0
            && !(lacks_provoking && (0..self.groups).any(|group| self.interpolation(group) == Interpolation::Flat))
        {
            &slots[..shape as usize]
        } else {
            clipped = self.clip_and_add(primitive, provoking, any, context);
            &clipped
        };
        match (shape, corners) {
            (Class::Points, &[slot]) => self.add_point(slot, self.point_size(slots[0], context.size_row), id),
            (Class::Lines, &[start, end]) if self.setup.state.line_stipple_enable => {
                self.add_dashes([start, end], provoking, id, &mut context.stippled)
            }
            (Class::Lines, &[start, end]) => self.add_line([start, end], provoking, id),
            (Class::Triangles, &[first, ref rest @ ..]) => {
                self.scratch
                    .clipped
                    .extend(rest.windows(2).map(|pair| Primitive { slots: [first, pair[0], pair[1]], id }));
            }
            _ => {}
        }
    }

    /// The slots of the corners that are left.
    fn clip_and_add(
        &mut self,
        primitive: Primitive,
        provoking: u32,
        planes: u32,
        &Context { viewport, projected, .. }: &Context,
    ) -> SmallVec<[u32; 12]> {
        let setup = self.setup;
        let polygon = self.clip(primitive, setup.shape, &Frustum::new(setup, viewport), planes);
        let slot = |(index, corner): (usize, &Corner)| {
            // The first corner has the flat values for all that is made of them.
            let reusable = |&slot: &u32| projected && (index > 0 || slot == provoking);
            corner
                .slot
                .filter(reusable)
                .unwrap_or_else(|| self.add_corner(corner, primitive, provoking, &setup.viewports[viewport]))
        };
        polygon.iter().enumerate().map(slot).collect()
    }

    /// What is left of a primitive inside the planes whose bits are set.
    fn clip(&self, primitive: Primitive, class: Class, frustum: &Frustum, planes: u32) -> Polygon {
        let positions = &self.scratch.positions;
        let corner = |vertex: usize| Corner {
            position: std::array::from_fn(|axis| positions.float(primitive.slots[vertex], POSITION_ROW + axis)),
            weights: std::array::from_fn(|other| f32::from(other == vertex)),
            slot: Some(primitive.slots[vertex]),
        };
        let mut polygon: Polygon = (0..class as usize).map(corner).collect();
        for plane in active_lanes(planes) {
            let distance = |corner: &Corner| match plane.checked_sub(USER_PLANES as usize) {
                Some(user) => (0..3)
                    .map(|vertex| corner.weights[vertex] * positions.float(primitive.slots[vertex], EXTRA_ROW + user))
                    .sum(),
                None => frustum.distance(plane, corner.position),
            };
            if polygon.iter().all(|corner| distance(corner) >= 0.0) {
                continue;
            }
            let mut kept = Polygon::new();
            for (index, here) in polygon.iter().enumerate() {
                let from = distance(here);
                kept.extend((from >= 0.0).then_some(*here));
                let Some(next) = polygon.get(index + 1).or(polygon.first().filter(|_| class == Class::Triangles))
                else {
                    break;
                };
                match (from >= 0.0, distance(next)) {
                    (true, to) if to < 0.0 => kept.push(here.towards(*next, from / (from - to))),
                    (false, to) if to >= 0.0 && from < 0.0 => kept.push(next.towards(*here, to / (to - from))),
                    _ => {}
                }
            }
            polygon = kept;
        }
        polygon
    }

    /// Makes a vertex from a record of [`Positions::screen`](super::vertices::Positions), and returns its slot.
    pub(super) fn add_vertex(&mut self, screen: [u32; 4], mut group: impl FnMut(&mut Self, usize) -> [u32; 4]) -> u32 {
        let slot = self.scratch.positions.slots;
        self.reserve_slots(slot + 1);
        records(&mut self.scratch.positions.screen)[record(slot, 1)] = screen;
        for index in 0..self.groups {
            let mut words = group(self, index);
            if index == 0 {
                words[0] = screen[3];
            }
            *self.group(slot, index) = words;
        }
        slot
    }

    pub(super) fn group(&mut self, slot: u32, index: usize) -> &mut [u32; 4] {
        &mut records(&mut self.chunk.vertices[self.first_row..])[record(slot, self.groups) + 4 * index]
    }

    pub(super) fn interpolation(&self, group: usize) -> Interpolation {
        self.setup.fragment.map_or(Interpolation::Flat, |fragment| fragment.rows.groups[group].interpolation)
    }

    fn add_corner(
        &mut self,
        corner: &Corner,
        primitive: Primitive,
        provoking: u32,
        viewport: &ViewportTransform,
    ) -> u32 {
        let mut position = corner.position;
        position[3] = position[3].max(SMALLEST_W);
        let screen = dispatch!(self.cpu, simd => {
            let [x, y, z, inverse_w] = viewport.project(each!(axis in 4 => f32x16::splat(simd, position[axis])));
            [snap(x)[0] as u32, snap(y)[0] as u32, z[0].to_bits(), inverse_w[0].to_bits()]
        });
        let on_screen: [f32; 3] = std::array::from_fn(|vertex| {
            corner.weights[vertex] * self.scratch.positions.float(primitive.slots[vertex], POSITION_ROW + 3)
                / position[3]
        });
        self.add_vertex(screen, |this, index| {
            let weights = match (this.interpolation(index), corner.slot) {
                (Interpolation::Flat, _) => return *this.group(provoking, index),
                (_, Some(slot)) => return *this.group(slot, index),
                (Interpolation::Perspective, _) => corner.weights,
                (Interpolation::Linear, _) => on_screen,
            };
            let [a, b, c] = primitive.slots.map(|slot| this.group(slot, index).map(f32::from_bits));
            std::array::from_fn(|word| {
                (a[word] + (b[word] - a[word]) * weights[1] + (c[word] - a[word]) * weights[2]).to_bits()
            })
        })
    }
}
