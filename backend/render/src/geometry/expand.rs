//! Turns points and lines into pairs of triangles.

use cranepipe_ir::{Builtin, Interpolation, Port};

use super::assemble::Primitive;
use super::vertices::{record, records};
use super::{SUBPIXELS, Work};
use crate::limits::{MAX_LINE_WIDTH, MAX_POINT_SIZE};
use crate::state::{CullMode, FrontFace, LineMode, PolygonMode};

const PIXEL: f32 = SUBPIXELS as f32;

/// A vertex on the screen, in subpixels.
#[derive(Clone, Copy)]
struct Spot {
    slot: u32,
    at: [f32; 2],
    depth: f32,
    inverse_w: f32,
}

/// A place along a line: its share of the way, and how far it is moved from there.
#[derive(Clone, Copy)]
struct Along {
    share: f32,
    moved: [f32; 2],
}

impl Work<'_> {
    fn spot(&mut self, slot: u32) -> Spot {
        let [x, y, depth, inverse_w] = records(&mut self.scratch.positions.screen)[record(slot, 1)];
        Spot {
            slot,
            at: [x as i32 as f32, y as i32 as f32],
            depth: f32::from_bits(depth),
            inverse_w: f32::from_bits(inverse_w),
        }
    }

    /// The corners go around the quad.
    fn add_quad(&mut self, [a, b, c, d]: [u32; 4], id: u32) {
        self.scratch
            .clipped
            .extend([[a, b, c], [a, c, d]].map(|slots| Primitive { slots, id: id | Primitive::FACING_KNOWN }));
    }

    fn add_along(&mut self, [start, end]: [Spot; 2], Along { share, moved }: Along, provoking: u32) -> u32 {
        let mix = |from: f32, to: f32, share: f32| if share == 1.0 { to } else { from + (to - from) * share };
        let [x, y] =
            [0, 1].map(|axis| (mix(start.at[axis], end.at[axis], share) + moved[axis]).round_ties_even() as i32 as u32);
        let inverse_w = mix(start.inverse_w, end.inverse_w, share);
        self.add_vertex([x, y, mix(start.depth, end.depth, share).to_bits(), inverse_w.to_bits()], |this, index| {
            let share = match this.interpolation(index) {
                Interpolation::Flat => return *this.group(provoking, index),
                _ if share == 0.0 => return *this.group(start.slot, index),
                Interpolation::Linear => share,
                Interpolation::Perspective => share * end.inverse_w / inverse_w,
            };
            let [from, to] = [start, end].map(|spot| this.group(spot.slot, index).map(f32::from_bits));
            std::array::from_fn(|word| mix(from[word], to[word], share).to_bits())
        })
    }

    /// `provoking` is one of the shader's own vertices, and also has the size.
    pub(super) fn expand_point(&mut self, slot: u32, provoking: u32, id: u32) {
        let size_row = self.kept_row(self.setup.pipeline.vertex.rows.point_size);
        let size = size_row.map_or(1.0, |row| self.scratch.positions.float(provoking, row));
        let (centre, size) = (self.spot(slot), 1f32.max(size).min(MAX_POINT_SIZE));
        let groups = self.setup.fragment.map_or(&[][..], |fragment| &fragment.rows.groups);
        let corners = [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0f32]].map(|coord| {
            let moved = coord.map(|share| (share - 0.5) * size * PIXEL);
            let corner = self.add_along([centre; 2], Along { share: 0.0, moved }, provoking);
            for (index, group) in groups.iter().enumerate() {
                for (word, port) in group.ports.iter().enumerate() {
                    if let Port::Builtin(Builtin::PointCoord, axis) = *port {
                        self.group(corner, index)[word] = coord[usize::from(axis) % 2].to_bits();
                    }
                }
            }
            corner
        });
        self.add_quad(corners, id);
    }

    /// `stippled` is the length in pixels of the strip so far.
    pub(super) fn expand_line(&mut self, ends: [u32; 2], provoking: u32, id: u32, stippled: &mut f32) {
        let (state, ends) = (self.setup.state, ends.map(|slot| self.spot(slot)));
        let [dx, dy] = [0, 1].map(|axis| ends[1].at[axis] - ends[0].at[axis]);
        let width = 1f32.max(state.line_width).min(MAX_LINE_WIDTH);
        let rectangular = match state.line_mode {
            LineMode::Default => self.setup.samples > 1,
            mode => mode != LineMode::Bresenham,
        };
        let length = if rectangular { (dx * dx + dy * dy).sqrt() } else { dx.abs().max(dy.abs()) };
        if length == 0.0 {
            return;
        }
        // A parallelogram has one pixel in each column (or row), as Bresenham's line does.
        let half = PIXEL / 2.0 * if rectangular { width } else { width.round() };
        let side = match rectangular {
            true => [-dy / length * half, dx / length * half],
            false if dx.abs() >= dy.abs() => [0.0, half],
            false => [half, 0.0],
        };
        let pixels = length / PIXEL;
        let mut dash = |from: f32, to: f32| {
            let corners = [(from, -1.0), (to, -1.0), (to, 1.0), (from, 1.0f32)].map(|(share, sign)| {
                self.add_along(ends, Along { share, moved: side.map(|offset| offset * sign) }, provoking)
            });
            self.add_quad(corners, id);
        };
        if !state.line_stipple_enable {
            return dash(0.0, 1.0);
        }
        let (factor, start) = (state.line_stipple.factor.clamp(1, 256) as f32, *stippled);
        for step in (start / factor) as u32..((start + pixels) / factor).ceil() as u32 {
            if state.line_stipple.pattern >> (step % 16) & 1 != 0 {
                let [from, to] = [step, step + 1].map(|step| ((step as f32 * factor - start) / pixels).clamp(0.0, 1.0));
                dash(from, to);
            }
        }
        *stippled = (start + if rectangular { pixels } else { pixels.round() }) % (16.0 * factor);
    }

    /// Draws the edges or the corners of a polygon, unless it is culled.
    pub(super) fn expand_outline(&mut self, slots: &[u32], provoking: u32, id: u32) {
        let state = self.setup.state;
        let edges = || slots.iter().zip(slots.iter().cycle().skip(1)).map(|(&start, &end)| [start, end]);
        let twice_area: f64 = edges()
            .map(|edge| {
                let [a, b] = edge.map(|slot| self.spot(slot).at.map(f64::from));
                a[0] * b[1] - b[0] * a[1]
            })
            .sum();
        let back = (twice_area < 0.0) != (state.front_face == FrontFace::CounterClockwise);
        if [CullMode::Both, if back { CullMode::Back } else { CullMode::Front }].contains(&state.cull_mode) {
            return;
        }
        let (id, mut stippled) = (id | if back { Primitive::BACK } else { 0 }, 0.0);
        for edge in edges() {
            match state.polygon_mode {
                PolygonMode::Point => self.expand_point(edge[0], provoking, id),
                _ => self.expand_line(edge, provoking, id, &mut stippled),
            }
        }
    }
}
