//! Culls triangles, and works out what rasterizing the others needs, 16 at a time.

use bytemuck::{Pod, Zeroable};
use cranepipe_ir::PrimitiveClass as Class;
use cranepipe_texel::simd::*;
use cranepipe_texel::{dispatch, each};
use fearless_simd::u32x4;

use super::assemble::Primitive;
use super::vertices::{GROUP_STRIDE, record_offsets};
use super::{SUBPIXELS, Work, rectangles};
use crate::limits::SUBPIXEL_BITS;
use crate::pass::Bounds;
use crate::state::{BiasUnit, CullMode, FrontFace};

/// A triangle whose corners go clockwise on the screen. It is four records of four words.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Triangle {
    /// In subpixels. The first is the provoking vertex.
    pub corners: [[i32; 2]; 3],
    /// The first and the last pixel that it may touch.
    bounds: [[u16; 2]; 2],
    /// At the first corner.
    pub depth: f32,
    /// For each subpixel along x and y.
    pub depth_slopes: [f32; 2],
    /// The inverse of twice its area in subpixels.
    pub inverse_area: f32,
    /// The byte offsets of the corners' groups in the chunk's vertices.
    pub vertices: [u32; 3],
    /// The index of its [`Source`] times [`SOURCE`], with the flags below that.
    tag: u32,
}

const BACK: u32 = 1;
const FILLS_BOUNDS: u32 = 2;
const SOURCE: u32 = 4;

/// What some of a chunk's triangles came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Source {
    pub item: usize,
    pub viewport: usize,
}

impl Triangle {
    /// It only has bounds.
    pub fn for_clear(bounds: Bounds, source: usize) -> Triangle {
        Triangle {
            bounds: [bounds.min, bounds.max].map(|pixel| pixel.map(|at| at as u16)),
            tag: source as u32 * SOURCE + FILLS_BOUNDS,
            ..Triangle::default()
        }
    }

    #[inline(always)]
    pub fn bounds(&self) -> Bounds {
        let [min, max] = self.bounds;
        Bounds { min: [min[0].into(), min[1].into()], max: [max[0].into(), max[1].into()] }
    }

    #[inline(always)]
    pub fn source(&self) -> usize {
        (self.tag / SOURCE) as usize
    }

    #[inline(always)]
    pub fn faces_back(&self) -> bool {
        self.tag & BACK != 0
    }

    /// It stands for a rectangle, and covers all of its bounds whatever its edges.
    #[inline(always)]
    pub fn fills_bounds(&self) -> bool {
        self.tag & FILLS_BOUNDS != 0
    }

    /// The function of an edge: `a * x + b * y + c` in subpixels from `origin`, which is not negative on the inside.
    /// On the edge itself, it is negative unless that is a top or a left edge.
    #[inline(always)]
    pub fn edge(&self, index: usize, origin: [i32; 2]) -> (i32, i32, i64) {
        let ([x0, y0], [x1, y1]) = (self.corners[index], self.corners[(index + 1) % 3]);
        let (a, b) = (y0 - y1, x1 - x0);
        let excluded = 2 * a + i32::from(b > 0) <= 0;
        (
            a,
            b,
            i64::from(a) * i64::from(origin[0] - x0) + i64::from(b) * i64::from(origin[1] - y0) - i64::from(excluded),
        )
    }
}

/// `a * b - c * d` with the right sign, which rounding the products would lose.
#[inline(always)]
fn difference_of_products<S: Simd>(a: f32x16<S>, b: f32x16<S>, c: f32x16<S>, d: f32x16<S>) -> f32x16<S> {
    let rounded = c * d;
    a.mul_add_precise(b, -rounded) + (-c).mul_add_precise(d, rounded)
}

/// The first record of each of 16 triangles, then the second, and so on.
type Records = [[[u32; 4]; LANES]; 4];

impl Work<'_> {
    /// Without `layers`, they all go to the draw's view. With `by_slot`, the triangles name their vertices by slot, as
    /// their varyings are not stored yet.
    pub(super) fn set_up_triangles(
        &mut self,
        primitives: &[Primitive],
        layers: &[u32],
        viewport: usize,
        by_slot: bool,
    ) {
        if primitives.is_empty() || (layers.is_empty() && !self.target.has_layer(self.queued.values.view_index)) {
            return;
        }
        let source = Source { item: self.item, viewport };
        if self.chunk.sources.last() != Some(&source) {
            self.chunk.sources.push(source);
        }
        dispatch!(self.cpu, simd => {
            for (first, group) in (0..).step_by(LANES).zip(primitives.chunks(LANES)) {
                self.set_up_sixteen(simd, group, layers.get(first..).unwrap_or_default(), viewport, by_slot);
            }
        })
    }

    #[inline(always)]
    fn set_up_sixteen<S: Simd>(
        &mut self,
        simd: S,
        primitives: &[Primitive],
        layers: &[u32],
        viewport: usize,
        by_slot: bool,
    ) {
        let (setup, state) = (self.setup, self.setup.state);
        let mut partial;
        let all: &[Primitive; LANES] = match primitives.first_chunk() {
            Some(all) => all,
            None => {
                partial = [Primitive::default(); LANES];
                partial[..primitives.len()].copy_from_slice(primitives);
                &partial
            }
        };
        // Primitive `i` lands in lane `4 * (i % 4) + i / 4`, and the transposition at the end undoes that.
        let words: &[[u32; LANES]; 4] = bytemuck::cast_ref(all);
        let [first, second, third, ids] = transpose_quads(each!(row in 4 => u32x16::load_array_ref(simd, &words[row])));
        let (screen, last_slot) = (self.scratch.positions.screen.as_ptr().cast(), self.scratch.positions.slots - 1);
        let slots = if setup.shape == Class::Points { [first; 3] } else { [first, second, third] };
        // SAFETY: `screen` has a record for each slot up to the last.
        let records = each!(corner in 3 => unsafe { gather_words::<S, 4>(simd, screen, &Lanes::of(record_offsets(slots[corner].min(last_slot), 1))) });
        let mut corners = each!(axis in 2 => each!(corner in 3 => records[corner][axis].bitcast::<i32x16<S>>()));
        let mut ends = None;
        match setup.shape {
            Class::Points => ends = Some(self.spread_points(&mut corners, [first, second, third])),
            Class::Lines => self.spread_lines(&mut corners, slots, ids),
            Class::Triangles => {}
        }
        let [x, y] = corners;
        let ends = match ends {
            Some(ends) => ends,
            None => each!(axis in 2 => corners[axis][0].max(corners[axis][1]).max(corners[axis][2])),
        };
        let [dx, dy] =
            each!(axis in 2 => each!(side in 2 => ([x, y][axis][side + 1] - [x, y][axis][0]).to_float::<f32x16<S>>()));
        let area = difference_of_products(dx[0], dy[1], dx[1], dy[0]);

        let counter_clockwise = area.simd_lt(0.0);
        let facing_known = ids.bitcast::<i32x16<S>>().simd_lt(0);
        let by_area =
            if state.front_face == FrontFace::CounterClockwise { !counter_clockwise } else { counter_clockwise };
        let back = (facing_known & !(ids & Primitive::BACK).simd_eq(0)) | (!facing_known & by_area);
        let culled = match state.cull_mode {
            CullMode::None => mask32x16::splat(simd, false),
            CullMode::Front => !facing_known & !back,
            CullMode::Back => !facing_known & back,
            CullMode::Both => !facing_known,
        };

        let viewport = &setup.viewports[viewport];
        let area_bounds = if setup.shape == Class::Points { viewport.scissor } else { viewport.inside };
        let reach = setup.sample_reach;
        let [low, high] = [
            each!(axis in 2 => (([x, y][axis][0].min([x, y][axis][1]).min([x, y][axis][2]) + (SUBPIXELS - 1 - reach)) >> SUBPIXEL_BITS).max(area_bounds.min[axis])),
            // A sample on the right or the bottom of the box is outside, by the fill rule.
            each!(axis in 2 => ((ends[axis] + (reach - 1)) >> SUBPIXEL_BITS).min(area_bounds.max[axis])),
        ];
        let dropped = culled | area.simd_eq(0.0) | low[0].simd_gt(high[0]) | low[1].simd_gt(high[1]);
        let mut surviving = transpose_bits(!dropped.to_bitmask() as u32) & (u32::MAX >> (32 - primitives.len()));
        if surviving == 0 {
            return;
        }

        let z = each!(corner in 3 => records[corner][2].bitcast::<f32x16<S>>());
        let (dz, inverse_area) = ([z[1] - z[0], z[2] - z[0]], 1.0 / area);
        let slopes = [(dz[0] * dy[1] - dz[1] * dy[0]) * inverse_area, (dz[1] * dx[0] - dz[0] * dx[1]) * inverse_area];
        let depth = z[0] + self.depth_bias(slopes, z[0].abs().max(z[1].abs()).max(z[2].abs()));
        let first_byte = (GROUP_STRIDE * self.first_row) as u32;
        let vertices = each!(corner in 3 => if by_slot { slots[corner] } else { record_offsets(slots[corner], self.groups as u32) + first_byte });
        let [x, y] = each!(axis in 2 => each!(corner in 3 => corners[axis][corner].bitcast::<u32x16<S>>()));
        let [x, y, vertices] = each!(kind in 3 => {
            let [a, b, c] = [x, y, vertices][kind];
            [a, counter_clockwise.select(c, b), counter_clockwise.select(b, c)]
        });
        let one_sample = setup.samples == 1;
        let fills = if setup.shape == Class::Points && one_sample { FILLS_BOUNDS } else { 0 };
        let tag = u32x16::splat(simd, (self.chunk.sources.len() as u32 - 1) * SOURCE + fills);
        let tag = back.select(tag + BACK, tag);
        let fields = [
            [x[0], y[0], x[1], y[1]],
            [x[2], y[2], (low[0] | low[1] << 16).bitcast(), (high[0] | high[1] << 16).bitcast()],
            [depth.bitcast(), slopes[0].bitcast(), slopes[1].bitcast(), inverse_area.abs().bitcast()],
            [vertices[0], vertices[1], vertices[2], tag],
        ];
        let mut rows = each!(field in 4 => {
            let transposed = transpose_quads(fields[field]);
            each!(row in 4 => Lanes::of(transposed[row]))
        });
        let rows: &mut Records = bytemuck::cast_mut(&mut rows);
        let level = z[0].simd_eq(z[1]) & z[0].simd_eq(z[2]);
        let tells_halves_apart = by_slot || setup.needs_primitive_id || setup.sees_neighbours;
        if level.any_true() && setup.shape == Class::Triangles && one_sample && !tells_halves_apart {
            let w = each!(corner in 3 => records[corner][3]);
            let halves = level & w[0].simd_eq(w[1]) & w[0].simd_eq(w[2]) & rectangles::halves(&corners);
            surviving &= !self.join_halves(simd, rows, transpose_bits(halves.to_bitmask() as u32) & surviving, layers);
        }
        let first = self.chunk.triangles.len();
        self.chunk.triangles.reserve(LANES);
        let room: *mut [u32; 4] = self.chunk.triangles.spare_capacity_mut().as_mut_ptr().cast();
        // Record by record, since a load that spans two stores would wait for both to reach the cache.
        for (place, index) in active_lanes(surviving).enumerate() {
            // SAFETY: there is room for a triangle in each lane.
            let _ = each!(field in 4 => unsafe { room.add(4 * place + field).cast::<u32x4<S>>().write_volatile(rows[field][index % LANES].simd_into(simd)) });
        }
        // SAFETY: that many are written.
        unsafe { self.chunk.triangles.set_len(first + surviving.count_ones() as usize) };
        for (number, index) in (first..).zip(active_lanes(surviving)) {
            let layer = layers.get(index).copied().unwrap_or(self.queued.values.view_index);
            self.scratch.binner.add(self.target, &self.chunk.triangles[number], number, layer);
            if setup.needs_primitive_id {
                self.chunk.primitive_ids.resize(number, 0);
                self.chunk.primitive_ids.push(primitives[index].id & Primitive::NUMBER);
            }
        }
    }

    /// Makes rectangles of the triangles whose bits are in `halves`, and returns the bits of those that are left over.
    #[inline(always)]
    fn join_halves<S: Simd>(&self, simd: S, rows: &mut Records, halves: u32, layers: &[u32]) -> u32 {
        let groups = self.setup.fragment.map_or(&[][..], |fragment| &fragment.rows.groups);
        let (mut firsts, mut seconds) = (halves & halves >> 1, 0);
        while let Some(first) = active_lanes(firsts).next() {
            let pair = each!(half in 2 => bytemuck::cast(each!(field in 4 => rows[field][(first + half) % LANES])));
            // SAFETY: the varyings of this piece's vertices are stored.
            let joins =
                unsafe { rectangles::join(simd, &pair, &self.chunk.vertices, groups, self.setup.shows_last_bits) };
            if joins && layers.get(first) == layers.get(first + 1) {
                rows[3][first][3] |= FILLS_BOUNDS;
                seconds |= 2 << first;
            }
            firsts &= !(seconds | 1 << first);
        }
        seconds
    }

    /// Section "Depth Bias" of the Vulkan specification. `largest` is the greatest magnitude of the corners' depths.
    #[inline(always)]
    fn depth_bias<S: Simd>(&self, slopes: [f32x16<S>; 2], largest: f32x16<S>) -> f32x16<S> {
        let (state, simd) = (self.setup.state, largest.simd);
        let is_polygon = self.setup.class == Class::Triangles;
        let Some(format) = self.setup.depth_format.filter(|_| state.depth_bias_enable && is_polygon) else {
            return f32x16::splat(simd, 0.0);
        };
        let bias = state.depth_bias;
        let resolution = match (bias.unit, format.scale) {
            (BiasUnit::One, _) => f32x16::splat(simd, 1.0),
            (BiasUnit::Format, None) => {
                (largest.bitcast::<u32x16<S>>() & f32::INFINITY.to_bits()).bitcast::<f32x16<S>>() * f32::EPSILON
            }
            (_, scale) => {
                let steps = scale.unwrap_or(((1 << f32::MANTISSA_DIGITS) - 1) as f32);
                // One step of 24 bits can be lost when a float is rounded.
                f32x16::splat(simd, if bias.exact { 1.0 / (steps + 1.0) } else { f32::EPSILON.max(1.0 / steps) })
            }
        };
        let slope = match self.setup.shape {
            Class::Triangles => slopes[0].abs().max(slopes[1].abs()),
            _ => f32x16::splat(simd, self.scratch.positions.outlined_slope),
        };
        let offset = slope * (bias.slope * SUBPIXELS as f32) + resolution * bias.constant;
        match bias.clamp {
            limit if limit > 0.0 => offset.min(limit),
            limit if limit < 0.0 => offset.max(limit),
            _ => offset,
        }
    }
}

/// Transposes 16 bits as a 4x4 matrix.
#[inline(always)]
fn transpose_bits(bits: u32) -> u32 {
    let swap = |bits: u32, distance: u32, mask: u32| {
        let differing = (bits ^ bits >> distance) & mask;
        bits ^ differing ^ differing << distance
    };
    swap(swap(bits & 0xffff, 3, 0x0a0a), 6, 0x00cc)
}
