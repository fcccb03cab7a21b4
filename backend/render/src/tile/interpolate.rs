//! Fills in the inputs of the fragment shader. Varyings come straight from the vertices, by barycentric weights, so a
//! triangle needs no set-up for them.

use cranepipe_ir::{Builtin, Interpolation, Sampling};
use cranepipe_jit::BatchHeader;
use cranepipe_texel::simd::*;
use cranepipe_texel::{dispatch, each};

use super::depth_stencil::depth_at;
use super::rows::{Records, load_quads};
use super::shade::Batch;
use super::{BLOCKS_ACROSS, Drawing, LANE_X, LANE_Y, SAMPLE_OFFSETS, Tile, covered_lanes, sample_lanes};
use crate::geometry::{GROUP_STRIDE, SUBPIXELS, Triangle};
use crate::limits::MAX_SAMPLES;
use crate::pipeline::FragmentStage;
use crate::pipeline::rows::Rows;

/// A record for each quad, as a vector for each word. With `WHOLE`, the first serves for all.
///
/// # Safety
/// The records must be readable.
#[inline(always)]
unsafe fn spread<S: Simd, const WHOLE: bool>(simd: S, records: Records) -> [u32x16<S>; 4] {
    // SAFETY: passed on to the caller.
    unsafe {
        if WHOLE {
            return each!(word in 4 => u32x16::splat(simd, (*records[0])[word]));
        }
        let quads = load_quads(simd, records);
        each!(word in 4 => quad_broadcast(quads, word as u8))
    }
}

/// The weights of a triangle's second and third corner.
#[derive(Clone, Copy)]
struct Weights<S: Simd> {
    linear: [f32x16<S>; 2],
    perspective: [f32x16<S>; 2],
    inverse_w: f32x16<S>,
}

/// What each lane of a batch needs of its triangle.
struct Triangles<S: Simd, const WHOLE: bool> {
    /// From the first corner to the pixel's centre, in subpixels.
    centre: [f32x16<S>; 2],
    /// From the first corner to the others, by axis.
    sides: [[f32x16<S>; 2]; 2],
    depth: [f32x16<S>; 3],
    inverse_area: f32x16<S>,
    /// The first group of each corner.
    vertices: [Records; 3],
}

impl<S: Simd, const WHOLE: bool> Triangles<S, WHOLE> {
    #[inline(always)]
    fn new(simd: S, drawing: &Drawing, triangles: [&Triangle; 4], pixels: [i32x16<S>; 2]) -> Self {
        // SAFETY: a triangle is four records.
        let [[x0, y0, x1, y1], [x2, y2, ..], depth] = each!(record in 3 => unsafe {
            spread::<S, WHOLE>(simd, each!(quad in 4 => std::ptr::from_ref(triangles[quad]).cast::<[u32; 4]>().add(record)))
        });
        let (first, others) = ([x0, y0], [[x1, x2], [y1, y2]]);
        let base = drawing.chunk.vertices.as_ptr().cast::<[u32; 4]>();
        Triangles {
            centre: each!(axis in 2 => (pixels[axis] * SUBPIXELS - first[axis].bitcast::<i32x16<S>>()).to_float()),
            sides: each!(axis in 2 => each!(side in 2 => (others[axis][side] - first[axis]).bitcast::<i32x16<S>>().to_float())),
            depth: each!(word in 3 => depth[word].bitcast()),
            inverse_area: depth[3].bitcast(),
            vertices: each!(corner in 3 => each!(quad in 4 => base.wrapping_byte_add(triangles[quad].vertices[corner] as usize))),
        }
    }

    /// A group at the first corner, and its differences to the others.
    ///
    /// # Safety
    /// The vertices must have this group.
    #[inline(always)]
    unsafe fn group(&self, index: usize) -> [[f32x16<S>; 4]; 3] {
        let simd = self.inverse_area.simd;
        let records = each!(corner in 3 => each!(quad in 4 => self.vertices[corner][quad].wrapping_byte_add(index * GROUP_STRIDE)));
        // SAFETY: passed on to the caller.
        let [first, second, third] = each!(corner in 3 => unsafe {
            if WHOLE { u32x16::block_splat((*records[corner][0]).simd_into(simd)) } else { load_quads(simd, records[corner]) }.bitcast::<f32x16<S>>()
        });
        each!(kind in 3 => each!(word in 4 => quad_broadcast([first, second - first, third - first][kind], word as u8)))
    }

    /// `inverse_w` is the first word of the first group.
    #[inline(always)]
    fn weights(&self, [x, y]: [f32x16<S>; 2], inverse_w: [f32x16<S>; 3]) -> Weights<S> {
        let [dx, dy] = self.sides;
        let linear = [
            x.mul_add_precise(dy[1], -(y * dx[1])) * self.inverse_area,
            y.mul_add_precise(dx[0], -(x * dy[0])) * self.inverse_area,
        ];
        let interpolated = mix(inverse_w, linear);
        let w = 1.0 / interpolated;
        let perspective = each!(side in 2 => linear[side] * (inverse_w[0] + inverse_w[side + 1]) * w);
        Weights { linear, perspective, inverse_w: interpolated }
    }
}

#[inline(always)]
fn mix<S: Simd>([first, to_second, to_third]: [f32x16<S>; 3], weights: [f32x16<S>; 2]) -> f32x16<S> {
    weights[1].mul_add_precise(to_third, weights[0].mul_add_precise(to_second, first))
}

/// Where in the pixel to interpolate, in subpixels from its centre.
#[inline(always)]
fn offset_in_pixel<S: Simd>(simd: S, batch: &Batch, sampling: Sampling) -> [f32x16<S>; 2] {
    let mut offset = [f32x16::splat(simd, 0.0); 2];
    if let Some(sample) = batch.sample {
        offset =
            each!(axis in 2 => f32x16::splat(simd, SAMPLE_OFFSETS[usize::from(sample) % MAX_SAMPLES][axis] as f32));
    } else if sampling == Sampling::Centroid {
        // The centre if all samples are covered, and otherwise the first that is.
        let complete = (0..MAX_SAMPLES).fold(u32::MAX, |all, sample| all & sample_lanes(batch.coverage, sample));
        for sample in (0..MAX_SAMPLES).rev() {
            let lanes = mask32x16::from_bitmask(simd, (sample_lanes(batch.coverage, sample) & !complete).into());
            offset = each!(axis in 2 => lanes.select(f32x16::splat(simd, SAMPLE_OFFSETS[sample][axis] as f32), offset[axis]));
        }
    }
    offset
}

impl Tile<'_> {
    pub(super) fn interpolate(&self, drawing: &Drawing, stage: &FragmentStage, list: &[Batch], rows: &mut [Lanes]) {
        let needs_triangles = !stage.rows.groups.is_empty() || !stage.rows.builtins.is_empty();
        let needs_helpers = stage.info.derivatives || stage.info.subgroups;
        dispatch!(self.cpu, simd => {
            for (batch, rows) in list.iter().zip(rows.chunks_exact_mut(stage.rows.count())) {
                let covered = covered_lanes(batch.coverage);
                let running = if needs_helpers { 0xf * super::shade::used_quads(covered) } else { covered };
                BatchHeader { running, covered, resume: 0 }.write(&mut rows[0].0);
                match (needs_triangles, batch.whole) {
                    (false, _) => {}
                    (_, true) => self.fill::<_, true>(simd, drawing, stage, batch, rows),
                    (_, false) => self.fill::<_, false>(simd, drawing, stage, batch, rows),
                }
            }
        })
    }

    /// The column and row in the framebuffer of each lane.
    #[inline(always)]
    pub(super) fn pixels<S: Simd, const WHOLE: bool>(&self, simd: S, batch: &Batch) -> [i32x16<S>; 2] {
        let across = BLOCKS_ACROSS as i32;
        if WHOLE {
            let block = i32::from(batch.block());
            return [
                LANE_X.ints(simd) + (self.origin[0] + block % across * 4),
                LANE_Y.ints(simd) + (self.origin[1] + block / across * 4),
            ];
        }
        let [a, b, c, d] = each!(quad in 4 => fearless_simd::i32x4::splat(simd, batch.quads[quad].into()));
        let quads = a.combine(b).combine(c.combine(d));
        let x = (quads & (4 * across - 4)) + ((quads & 1) << 1) + (LANE_X.ints(simd) & 1);
        let y = ((quads >> across.ilog2()) & !3) + (quads & 2) + (LANE_Y.ints(simd) & 1);
        [x + self.origin[0], y + self.origin[1]]
    }

    #[inline(always)]
    fn fill<S: Simd, const WHOLE: bool>(
        &self,
        simd: S,
        drawing: &Drawing,
        stage: &FragmentStage,
        batch: &Batch,
        rows: &mut [Lanes],
    ) {
        let own = each!(quad in 4 => drawing.triangle(batch.triangles[if WHOLE { 0 } else { quad }]));
        let pixels = self.pixels::<S, WHOLE>(simd, batch);
        let triangles = Triangles::<S, WHOLE>::new(simd, drawing, own, pixels);
        let mut inverse_w = triangles.inverse_area;
        if !stage.rows.groups.is_empty() {
            // SAFETY: the geometry stored these groups for the vertices of this draw's triangles.
            let first = unsafe { triangles.group(0) };
            let corner_ws = each!(kind in 3 => first[kind][0]);
            let (mut sampling, mut weights) = (Sampling::Center, triangles.weights(triangles.centre, corner_ws));
            inverse_w = weights.inverse_w;
            for (index, (group, rows)) in stage.rows.groups.iter().zip(rows[1..].as_chunks_mut::<4>().0).enumerate() {
                if group.sampling != sampling && drawing.setup.samples > 1 {
                    sampling = group.sampling;
                    let offset = if sampling == Sampling::Center {
                        [inverse_w.simd.splat_f32x16(0.0); 2]
                    } else {
                        offset_in_pixel(simd, batch, sampling)
                    };
                    weights = triangles.weights(each!(axis in 2 => triangles.centre[axis] + offset[axis]), corner_ws);
                }
                // SAFETY: as above.
                let values = unsafe { triangles.group(index) };
                let chosen =
                    if group.interpolation == Interpolation::Linear { weights.linear } else { weights.perspective };
                let _ = each!(word in 4 => if word < group.ports.len() && index + word > 0 {
                    let value = each!(kind in 3 => values[kind][word]);
                    rows[word].store(if group.interpolation == Interpolation::Flat { value[0] } else { mix(value, chosen) });
                });
            }
        }
        for &(builtin, component, row) in &stage.rows.builtins {
            let axis = usize::from(component % 2);
            let offset = offset_in_pixel(simd, batch, Sampling::Center);
            let in_pixel = offset[axis] * (1.0 / SUBPIXELS as f32) + 0.5;
            rows[row] = match (builtin, component) {
                (Builtin::FragCoord, 0 | 1) => Lanes::of(pixels[axis].to_float::<f32x16<S>>() + in_pixel),
                (Builtin::FragCoord, 2) => {
                    Lanes::of(depth_at(triangles.depth, each!(axis in 2 => triangles.centre[axis] + offset[axis])))
                }
                (Builtin::FragCoord, _) => Lanes::of(inverse_w),
                // A point's triangles start at its top left. They are its halves, or one that is twice as wide.
                (Builtin::PointCoord, _) => {
                    let inverse_size =
                        triangles.inverse_area.sqrt() * if drawing.setup.samples > 1 { 1.0 } else { 2.0 };
                    Lanes::of((triangles.centre[axis] + offset[axis]) * inverse_size)
                }
                (Builtin::SamplePosition, _) => Lanes::of(in_pixel),
                _ => self.integer_builtin(builtin, drawing, batch),
            };
        }
    }

    fn integer_builtin(&self, builtin: Builtin, drawing: &Drawing, batch: &Batch) -> Lanes {
        let by_triangle = |value: &dyn Fn(u32) -> u32| {
            let values = batch.triangles.map(value);
            Lanes(std::array::from_fn(|lane| values[lane / 4]))
        };
        match builtin {
            Builtin::FrontFacing => by_triangle(&|index| u32::from(!drawing.triangle(index).faces_back())),
            Builtin::PrimitiveId => by_triangle(&|index| drawing.chunk.primitive_ids[index as usize]),
            Builtin::SampleId => Lanes::splat(batch.sample.unwrap_or(0).into()),
            Builtin::SampleMask => Lanes(std::array::from_fn(|lane| {
                (0..MAX_SAMPLES).map(|sample| (sample_lanes(batch.coverage, sample) >> lane & 1) << sample).sum()
            })),
            Builtin::Layer => Lanes::splat(self.layer),
            Builtin::ViewportIndex => Lanes::splat(drawing.viewport_index as u32),
            _ => Lanes::ZERO,
        }
    }
}
