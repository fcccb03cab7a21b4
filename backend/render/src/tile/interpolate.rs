//! Fills in the inputs of the fragment shader. Varyings come straight from the vertices, by barycentric weights, so a
//! triangle needs no set-up for them.

use cranepipe_ir::{Builtin, Interpolation, Sampling};
use cranepipe_jit::BatchHeader;
use cranepipe_texel::simd::*;
use cranepipe_texel::{dispatch, each};
use fearless_simd::{f32x4, i32x4};

use super::depth_stencil::depth_at;
use super::rows::{Records, load_quads};
use super::shade::Batch;
use super::{BLOCKS_ACROSS, Drawing, LANE_X, LANE_Y, SAMPLE_OFFSETS, Tile, covered_lanes, sample_lanes};
use crate::geometry::{GROUP_STRIDE, SUBPIXELS, Triangle};
use crate::limits::MAX_SAMPLES;
use crate::pipeline::FragmentStage;
use crate::pipeline::rows::Rows;

/// One record for each quad, as a vector for each word.
///
/// # Safety
/// The records must be readable.
#[inline(always)]
unsafe fn spread<S: Simd>(simd: S, records: Records) -> [u32x16<S>; 4] {
    // SAFETY: passed on to the caller.
    let quads = unsafe { load_quads(simd, records) };
    each!(word in 4 => quad_broadcast(quads, word as u8))
}

/// The weights of a triangle's second and third corner.
#[derive(Clone, Copy)]
struct Weights<S: Simd> {
    linear: [f32x16<S>; 2],
    perspective: [f32x16<S>; 2],
    inverse_w: f32x16<S>,
}

/// Four words at a triangle's first corner, and their differences to the other two.
pub type Group = [[f32; 4]; 3];

/// The triangles of a batch, as each lane needs them.
trait Triangles<S: Simd> {
    /// The first corner, in subpixels.
    fn corner(&self) -> [i32x16<S>; 2];
    /// From the first corner to the others, by axis.
    fn sides(&self) -> [[f32x16<S>; 2]; 2];
    /// The depth, its two slopes, and the inverse of twice the area.
    fn depth_and_area(&self) -> [f32x16<S>; 4];
    /// See [`Group`].
    ///
    /// # Safety
    /// The vertices must have this group.
    unsafe fn group(&self, index: usize) -> [[f32x16<S>; 4]; 3];
    /// True only if every w is 1, so that perspective changes no bit.
    fn are_flat(&self) -> bool;

    /// `at` is from the first corner, and `inverse_w` is the first word of the first group.
    #[inline(always)]
    fn weights(&self, [x, y]: [f32x16<S>; 2], inverse_w: [f32x16<S>; 3]) -> Weights<S> {
        let ([dx, dy], [.., inverse_area]) = (self.sides(), self.depth_and_area());
        let linear = [
            x.mul_add_precise(dy[1], -(y * dx[1])) * inverse_area,
            y.mul_add_precise(dx[0], -(x * dy[0])) * inverse_area,
        ];
        if self.are_flat() {
            return Weights { linear, perspective: linear, inverse_w: inverse_w[0] };
        }
        let interpolated = mix(inverse_w, linear);
        let w = 1.0 / interpolated;
        let perspective = each!(side in 2 => linear[side] * (inverse_w[0] + inverse_w[side + 1]) * w);
        Weights { linear, perspective, inverse_w: interpolated }
    }
}

/// The address of a vertex's first group.
#[inline(always)]
fn first_group(drawing: &Drawing, triangle: &Triangle, corner: usize) -> *const [u32; 4] {
    drawing.chunk.vertices.as_ptr().wrapping_byte_add(triangle.vertices[corner] as usize).cast()
}

/// One triangle for all lanes. It is worked out once, for all the blocks that it has in a row.
struct One<'a, S> {
    simd: S,
    triangle: &'a Triangle,
    sides: [[f32; 2]; 2],
    groups: &'a [Group],
    flat: bool,
}

impl<'a, S: Simd> One<'a, S> {
    /// # Safety
    /// The vertices must have as many groups as `groups`.
    #[inline(always)]
    unsafe fn new(simd: S, drawing: &Drawing, triangle: &'a Triangle, groups: &'a mut [Group]) -> Self {
        for (index, group) in groups.iter_mut().enumerate() {
            // SAFETY: passed on to the caller.
            let [first, second, third] = each!(corner in 3 => unsafe {
                f32x4::load_array_ref(simd, &*first_group(drawing, triangle, corner).byte_add(index * GROUP_STRIDE).cast())
            });
            *group = [first.to_array(), (second - first).to_array(), (third - first).to_array()];
        }
        let corners = triangle.corners;
        let sides = each!(axis in 2 => each!(side in 2 => (corners[side + 1][axis] - corners[0][axis]) as f32));
        let flat = groups.first().is_some_and(|group| each!(kind in 3 => group[kind][0]) == [1.0, 0.0, 0.0]);
        One { simd, triangle, sides, groups, flat }
    }
}

impl<S: Simd> Triangles<S> for One<'_, S> {
    #[inline(always)]
    fn corner(&self) -> [i32x16<S>; 2] {
        each!(axis in 2 => i32x16::splat(self.simd, self.triangle.corners[0][axis]))
    }

    #[inline(always)]
    fn sides(&self) -> [[f32x16<S>; 2]; 2] {
        each!(axis in 2 => each!(side in 2 => f32x16::splat(self.simd, self.sides[axis][side])))
    }

    #[inline(always)]
    fn depth_and_area(&self) -> [f32x16<S>; 4] {
        let Triangle { depth, depth_slopes: [x_slope, y_slope], inverse_area, .. } = *self.triangle;
        each!(word in 4 => f32x16::splat(self.simd, [depth, x_slope, y_slope, inverse_area][word]))
    }

    #[inline(always)]
    unsafe fn group(&self, index: usize) -> [[f32x16<S>; 4]; 3] {
        each!(kind in 3 => each!(word in 4 => f32x16::splat(self.simd, self.groups[index][kind][word])))
    }

    #[inline(always)]
    fn are_flat(&self) -> bool {
        self.flat
    }
}

/// A triangle for each quad.
struct Four<S: Simd> {
    /// The first three records of the triangles.
    records: [[u32x16<S>; 4]; 3],
    /// The first group of each corner.
    vertices: [Records; 3],
}

impl<S: Simd> Four<S> {
    #[inline(always)]
    fn new(simd: S, drawing: &Drawing, triangles: [&Triangle; 4]) -> Self {
        Four {
            // SAFETY: a triangle is four records.
            records: each!(record in 3 => unsafe {
                spread(simd, each!(quad in 4 => std::ptr::from_ref(triangles[quad]).cast::<[u32; 4]>().add(record)))
            }),
            vertices: each!(corner in 3 => each!(quad in 4 => first_group(drawing, triangles[quad], corner))),
        }
    }
}

impl<S: Simd> Triangles<S> for Four<S> {
    #[inline(always)]
    fn corner(&self) -> [i32x16<S>; 2] {
        each!(axis in 2 => self.records[0][axis].bitcast())
    }

    #[inline(always)]
    fn sides(&self) -> [[f32x16<S>; 2]; 2] {
        let [[x0, y0, x1, y1], [x2, y2, ..], _] = self.records;
        let (first, others) = ([x0, y0], [[x1, x2], [y1, y2]]);
        each!(axis in 2 => each!(side in 2 => (others[axis][side] - first[axis]).bitcast::<i32x16<S>>().to_float()))
    }

    #[inline(always)]
    fn depth_and_area(&self) -> [f32x16<S>; 4] {
        each!(word in 4 => self.records[2][word].bitcast())
    }

    #[inline(always)]
    unsafe fn group(&self, index: usize) -> [[f32x16<S>; 4]; 3] {
        let simd = self.records[0][0].simd;
        let records = each!(corner in 3 => each!(quad in 4 => self.vertices[corner][quad].wrapping_byte_add(index * GROUP_STRIDE)));
        // SAFETY: passed on to the caller.
        let [first, second, third] =
            each!(corner in 3 => unsafe { load_quads(simd, records[corner]) }.bitcast::<f32x16<S>>());
        each!(kind in 3 => each!(word in 4 => quad_broadcast([first, second - first, third - first][kind], word as u8)))
    }

    #[inline(always)]
    fn are_flat(&self) -> bool {
        false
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
    pub(super) fn interpolate(&mut self, drawing: &Drawing, stage: &FragmentStage, list: &[Batch], rows: &mut [Lanes]) {
        let (stride, needs_helpers) = (stage.rows.count(), stage.info.derivatives || stage.info.subgroups);
        for (batch, rows) in list.iter().zip(rows.chunks_mut(stride)) {
            let covered = covered_lanes(batch.coverage);
            let running = if needs_helpers { 0xf * super::shade::used_quads(covered) } else { covered };
            BatchHeader { running, covered, resume: 0 }.write(&mut rows[0].0);
        }
        if stage.rows.groups.is_empty() && stage.rows.builtins.is_empty() {
            return;
        }
        let mut groups = std::mem::take(&mut self.batches.groups);
        groups.resize(stage.rows.groups.len(), Group::default());
        dispatch!(self.cpu, simd => {
            let mut next = 0;
            while let Some(first) = list.get(next) {
                if !first.whole {
                    let triangles = Four::new(simd, drawing, each!(quad in 4 => drawing.triangle(first.triangles[quad])));
                    self.fill(&triangles, self.quad_pixels(simd, first), drawing, stage, first, &mut rows[next * stride..]);
                    next += 1;
                    continue;
                }
                // SAFETY: the geometry stored these groups for the vertices of this draw's triangles.
                let triangle = unsafe { One::new(simd, drawing, drawing.triangle(first.triangles[0]), &mut groups) };
                while let Some(batch) = list.get(next).filter(|batch| batch.whole && batch.triangles[0] == first.triangles[0]) {
                    self.fill(&triangle, self.block_pixels(simd, batch), drawing, stage, batch, &mut rows[next * stride..]);
                    next += 1;
                }
            }
        });
        self.batches.groups = groups;
    }

    /// The column and row in the framebuffer of each lane of a whole batch.
    #[inline(always)]
    fn block_pixels<S: Simd>(&self, simd: S, batch: &Batch) -> [i32x16<S>; 2] {
        let (block, across) = (i32::from(batch.block()), BLOCKS_ACROSS as i32);
        [
            LANE_X.ints(simd) + (self.origin[0] + block % across * 4),
            LANE_Y.ints(simd) + (self.origin[1] + block / across * 4),
        ]
    }

    /// The same for a batch of single quads.
    #[inline(always)]
    fn quad_pixels<S: Simd>(&self, simd: S, batch: &Batch) -> [i32x16<S>; 2] {
        let across = BLOCKS_ACROSS as i32;
        let [a, b, c, d] = each!(quad in 4 => i32x4::splat(simd, batch.quads[quad].into()));
        let quads = a.combine(b).combine(c.combine(d));
        let x = (quads & (4 * across - 4)) + ((quads & 1) << 1) + (LANE_X.ints(simd) & 1);
        let y = ((quads >> across.ilog2()) & !3) + (quads & 2) + (LANE_Y.ints(simd) & 1);
        [x + self.origin[0], y + self.origin[1]]
    }

    #[inline(always)]
    fn fill<S: Simd>(
        &self,
        triangles: &impl Triangles<S>,
        pixels: [i32x16<S>; 2],
        drawing: &Drawing,
        stage: &FragmentStage,
        batch: &Batch,
        rows: &mut [Lanes],
    ) {
        let (simd, corner) = (pixels[0].simd, triangles.corner());
        let centre: [f32x16<S>; 2] = each!(axis in 2 => (pixels[axis] * SUBPIXELS - corner[axis]).to_float());
        // Groups that are sampled alike follow each other.
        let mut index = 0;
        while let Some(first) = stage.rows.groups.get(index) {
            let mut at = centre;
            if drawing.setup.samples > 1 && first.sampling != Sampling::Center {
                let offset = offset_in_pixel(simd, batch, first.sampling);
                at = each!(axis in 2 => centre[axis] + offset[axis]);
            }
            // SAFETY: the geometry stored these groups for the vertices of this draw's triangles.
            let weights = triangles.weights(at, each!(kind in 3 => unsafe { triangles.group(0) }[kind][0]));
            if index == 0 {
                rows[1].store(weights.inverse_w);
            }
            let chosen =
                if first.interpolation == Interpolation::Linear { weights.linear } else { weights.perspective };
            let kind = (first.sampling, first.interpolation);
            while let Some(group) =
                stage.rows.groups.get(index).filter(|group| (group.sampling, group.interpolation) == kind)
            {
                // SAFETY: as above.
                let (values, rows) = (unsafe { triangles.group(index) }, &mut rows[1 + 4 * index..][..4]);
                if group.interpolation == Interpolation::Flat {
                    let _ = each!(word in 4 => rows[word].store(values[0][word]));
                } else {
                    let _ = each!(word in 4 => if word < group.ports.len() && index + word > 0 {
                        rows[word].store(mix(each!(kind in 3 => values[kind][word]), chosen));
                    });
                }
                index += 1;
            }
        }
        for &(builtin, component, row) in &stage.rows.builtins {
            let axis = usize::from(component % 2);
            let offset = offset_in_pixel(simd, batch, Sampling::Center);
            let in_pixel = offset[axis] * (1.0 / SUBPIXELS as f32) + 0.5;
            rows[row] = match (builtin, component) {
                (Builtin::FragCoord, 0 | 1) => Lanes::of(pixels[axis].to_float::<f32x16<S>>() + in_pixel),
                (Builtin::FragCoord, 2) => {
                    let [depth, x_slope, y_slope, _] = triangles.depth_and_area();
                    Lanes::of(depth_at([depth, x_slope, y_slope], each!(axis in 2 => centre[axis] + offset[axis])))
                }
                (Builtin::FragCoord, _) => rows[1],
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
