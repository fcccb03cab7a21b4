//! Draws points and lines as triangles.
//!
//! They need no vertices of their own: a triangle names the vertices of its point or line, and its corners are moved
//! away from those during the set-up, 16 triangles at a time.

use cranepipe_ir::{Interpolation, PrimitiveClass as Class};
use cranepipe_texel::each;
use cranepipe_texel::simd::*;

use super::assemble::Primitive;
use super::vertices::{POSITION_ROW, record, records};
use super::{SUBPIXELS, Work};
use crate::limits::{MAX_LINE_WIDTH, MAX_POINT_SIZE};
use crate::state::{CullMode, FrontFace, LineMode};

const PIXEL: f32 = SUBPIXELS as f32;
/// How many triangles of points or lines wait for their set-up at most.
const WAITING: usize = 256;

/// The x and the y of three corners, in subpixels.
pub type Corners<S> = [[i32x16<S>; 3]; 2];

impl Work<'_> {
    /// Sets up primitives that need no clipping. `by_slot` is as for [`Work::set_up_triangles`].
    pub(super) fn set_up_plain(&mut self, primitives: &[Primitive], by_slot: bool) {
        if self.setup.shape == Class::Triangles {
            return self.set_up_triangles(primitives, &[], 0, by_slot);
        }
        let size_row = self.kept_row(self.setup.pipeline.last_stage().rows.point_size);
        for primitives in primitives.chunks(WAITING / 2) {
            for &Primitive { slots: [start, end, provoking], id } in primitives {
                match self.setup.shape {
                    Class::Lines => self.add_line([start, end], provoking, id & Primitive::NUMBER),
                    _ => self.add_point(start, self.point_size(start, size_row), id & Primitive::NUMBER),
                }
            }
            self.set_up_waiting(0, by_slot);
        }
    }

    pub(super) fn set_up_waiting(&mut self, viewport: usize, by_slot: bool) {
        let (mut triangles, mut layers) =
            (std::mem::take(&mut self.scratch.clipped), std::mem::take(&mut self.scratch.layers));
        self.set_up_triangles(&triangles, &layers, viewport, by_slot);
        triangles.clear();
        layers.clear();
        (self.scratch.clipped, self.scratch.layers) = (triangles, layers);
    }

    #[inline(always)]
    pub(super) fn point_size(&self, slot: u32, row: Option<usize>) -> f32 {
        row.map_or(1.0, |row| self.scratch.positions.float(slot, row))
    }

    /// In place of other vertices, a point's triangles have its size and their number.
    #[inline(always)]
    pub(super) fn add_point(&mut self, slot: u32, size: f32, id: u32) {
        let triangle = |number| Primitive { slots: [slot, size.to_bits(), number], id: id | Primitive::FACING_KNOWN };
        self.scratch.clipped.push(triangle(0));
        if self.setup.samples > 1 {
            self.scratch.clipped.push(triangle(1));
        }
    }

    /// Both triangles start at the end that has the flat values, which is the first unless the second is `provoking`.
    #[inline(always)]
    pub(super) fn add_line(&mut self, [start, end]: [u32; 2], provoking: u32, id: u32) {
        let (near, far, id) = if end == provoking { (end, start, id | Primitive::REVERSED) } else { (start, end, id) };
        let id = id | Primitive::FACING_KNOWN;
        self.scratch
            .clipped
            .extend([Primitive { slots: [near, far, far], id }, Primitive { slots: [near, far, near], id }]);
    }

    /// Moves the corners of points' triangles away from their centres, and returns the right and the bottom of the
    /// squares. With one sample in a pixel, a square is one triangle of twice its size, which its bounds cut.
    #[inline(always)]
    pub(super) fn spread_points<S: Simd>(
        &self,
        corners: &mut Corners<S>,
        [_, size, number]: [u32x16<S>; 3],
    ) -> [i32x16<S>; 2] {
        let half: i32x16<S> = (clamp(size.bitcast(), 0.0, MAX_POINT_SIZE) * (PIXEL / 2.0)).round_ties_even().to_int();
        let ([left, top], [right, bottom]) =
            (each!(axis in 2 => corners[axis][0] - half), each!(axis in 2 => corners[axis][0] + half));
        let upper = number.simd_eq(0);
        *corners = match self.setup.samples {
            1 => [[left, right + half + half, left], [top, top, bottom + half + half]],
            _ => [[left, right, upper.select(right, left)], [top, upper.select(top, bottom), bottom]],
        };
        [right, bottom]
    }

    /// Moves the corners of lines' triangles to the sides of the lines.
    #[inline(always)]
    pub(super) fn spread_lines<S: Simd>(&self, corners: &mut Corners<S>, slots: [u32x16<S>; 3], ids: u32x16<S>) {
        let [dx, dy] = each!(axis in 2 => (corners[axis][1] - corners[axis][0]).to_float::<f32x16<S>>());
        let (zero, width) = (i32x16::splat(dx.simd, 0), 1f32.max(self.setup.state.line_width).min(MAX_LINE_WIDTH));
        let (side, ends) = if self.setup.line_mode == LineMode::Bresenham {
            // A parallelogram has one pixel in each column (or row). The fill rule gives it the pixel at its left (or
            // top) end, so a line that starts at the other one moves by a subpixel.
            let x_major = dx.abs().simd_ge(dy.abs());
            let half = zero + width.round() as i32 * (SUBPIXELS / 2);
            let backwards = x_major.select(dx, dy).simd_lt(0.0) ^ !(ids & Primitive::REVERSED).simd_eq(0);
            let nudge = backwards.select(zero + 1, zero);
            let nudge = [x_major.select(nudge, zero), x_major.select(zero, nudge)];
            ([x_major.select(zero, half), x_major.select(half, zero)], [nudge; 2])
        } else {
            // A smooth line fades out over a pixel around its outline.
            let margin = if self.setup.line_mode == LineMode::Smooth { PIXEL / 2.0 } else { 0.0 };
            let inverse_length = 1.0 / at_least(dx.fused(dx, dy * dy).sqrt(), 1.0);
            let [side, along]: [[i32x16<S>; 2]; 2] = each!(kind in 2 => {
                let (direction, length) = [([-dy, dx], width * (PIXEL / 2.0) + margin), ([dx, dy], margin)][kind];
                each!(axis in 2 => (direction[axis] * inverse_length * length).round_ties_even().to_int())
            });
            (side, [[zero - along[0], zero - along[1]], along])
        };
        let second = slots[2].simd_eq(slots[0]);
        *corners = each!(axis in 2 => {
            let (near, far, side) = (corners[axis][0] + ends[0][axis], corners[axis][1] + ends[1][axis], side[axis]);
            [near - side, second.select(far + side, far - side), second.select(near, far) + side]
        });
    }

    /// A vertex at a share of the way along a line on the screen.
    fn add_along(&mut self, ends: [u32; 2], share: f32, provoking: u32) -> u32 {
        let [start, end] = ends.map(|slot| records(&mut self.scratch.positions.screen)[record(slot, 1)]);
        let mix = |from: f32, to: f32, share: f32| if share == 1.0 { to } else { from + (to - from) * share };
        let [x, y] = [0, 1]
            .map(|axis| mix(start[axis] as i32 as f32, end[axis] as i32 as f32, share).round_ties_even() as i32 as u32);
        let [depth, inverse_w] = [2, 3].map(|word| mix(f32::from_bits(start[word]), f32::from_bits(end[word]), share));
        self.add_vertex([x, y, depth.to_bits(), inverse_w.to_bits()], |this, index| {
            let share = match this.interpolation(index) {
                Interpolation::Flat => return *this.group(provoking, index),
                Interpolation::Linear => share,
                Interpolation::Perspective => share * f32::from_bits(end[3]) / inverse_w,
            };
            let [from, to] = ends.map(|slot| this.group(slot, index).map(f32::from_bits));
            std::array::from_fn(|word| mix(from[word], to[word], share).to_bits())
        })
    }

    /// `stippled` is the length in pixels of the strip so far.
    pub(super) fn add_dashes(&mut self, ends: [u32; 2], provoking: u32, id: u32, stippled: &mut f32) {
        let [start, end] = ends.map(|slot| records(&mut self.scratch.positions.screen)[record(slot, 1)]);
        let [dx, dy] = [0, 1].map(|axis| (end[axis] as i32 - start[axis] as i32) as f32 / PIXEL);
        let (stipple, bresenham) = (self.setup.state.line_stipple, self.setup.line_mode == LineMode::Bresenham);
        let pixels = if bresenham { dx.abs().max(dy.abs()) } else { (dx * dx + dy * dy).sqrt() };
        if pixels == 0.0 {
            return;
        }
        let (factor, before) = (stipple.factor.clamp(1, 256) as f32, *stippled);
        let is_drawn = |step: u32| stipple.pattern >> (step % 16) & 1 != 0;
        let (mut step, last) = ((before / factor) as u32, ((before + pixels) / factor).ceil() as u32);
        while let Some(first) = (step..last).find(|&step| is_drawn(step)) {
            step = (first..last).find(|&step| !is_drawn(step)).unwrap_or(last);
            let dash = [first, step].map(|step| {
                self.add_along(ends, ((step as f32 * factor - before) / pixels).clamp(0.0, 1.0), provoking)
            });
            self.add_line(dash, provoking, id);
        }
        *stippled = (before + if bresenham { pixels.round() } else { pixels }) % (16.0 * factor);
    }

    /// Of three axes of a triangle's positions in clip space. What follows from these holds for any part of it that
    /// clipping leaves.
    fn determinant(&self, slots: [u32; 3], axes: [usize; 3]) -> f64 {
        let [a, b, c] =
            slots.map(|slot| axes.map(|axis| f64::from(self.scratch.positions.float(slot, POSITION_ROW + axis))));
        a[0] * (b[1] * c[2] - c[1] * b[2]) - b[0] * (a[1] * c[2] - c[1] * a[2]) + c[0] * (a[1] * b[2] - b[1] * a[2])
    }

    pub(super) fn depth_slope(&self, slots: [u32; 3], viewport: usize) -> f32 {
        let [area, x, y] = [[0, 1, 3], [2, 1, 3], [0, 2, 3]].map(|axes| self.determinant(slots, axes));
        if area == 0.0 {
            0.0
        } else {
            self.setup.viewports[viewport].depth_slope([x, y].map(|change| (change / area) as f32))
        }
    }

    /// The flag for the side that a triangle shows, unless that is culled.
    pub(super) fn facing(&self, slots: [u32; 3], viewport: usize) -> Option<u32> {
        let state = self.setup.state;
        let counter_clockwise = self.determinant(slots, [0, 1, 3]) * f64::from(state.viewports[viewport].height) < 0.0;
        let back = counter_clockwise != (state.front_face == FrontFace::CounterClockwise);
        let culled = [CullMode::Both, if back { CullMode::Back } else { CullMode::Front }].contains(&state.cull_mode);
        (!culled).then_some(if back { Primitive::BACK } else { 0 })
    }
}
