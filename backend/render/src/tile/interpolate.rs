//! Fills in the inputs of the fragment shader. Varyings come straight from the vertices, by barycentric weights, so a
//! triangle needs no set-up for them.

use std::ops::Range;

use cranepipe_ir::{Builtin, Interpolation, Sampling};
use cranepipe_jit::BatchHeader;
use cranepipe_texel::simd::*;
use cranepipe_texel::{dispatch, each};
use fearless_simd::f32x4;

use super::depth_stencil::depth_at;
use super::rows::{Records, load_quads};
use super::shade::Batch;
use super::{Drawing, LANE_X, LANE_Y, Tile, block_origin, covered_lanes, sample_lanes};
use crate::geometry::{GROUP_STRIDE, SUBPIXELS, Triangle};
use crate::limits::GROUP_SAMPLES;
use crate::pass::samples::{SampleGroup, SampleOffsets};
use crate::pipeline::FragmentStage;
use crate::pipeline::rows::Rows;

/// A word at a triangle's first corner, and its differences to the other two.
type Slopes<T> = [T; 3];

/// Words of the vertices that are interpolated alike. Word `w` of group `g` is number `4 * g + w`, and goes to the row
/// after that.
struct Span {
    sampling: Sampling,
    interpolation: Interpolation,
    words: Range<usize>,
}

#[derive(Default)]
pub struct Scratch {
    spans: Vec<Span>,
    /// The words of the triangle at hand, by kind of slope.
    slopes: Slopes<Vec<[f32; 4]>>,
}

/// The triangles of a batch, as each lane needs them.
trait Triangles<S: Simd> {
    /// The column and row in the framebuffer of each lane, and from the first corner to there in subpixels.
    fn place(&self, batch: &Batch) -> [[f32x16<S>; 2]; 2];
    /// From the first corner to the others, by axis.
    fn sides(&self) -> [[f32x16<S>; 2]; 2];
    /// The depth, its two slopes, and the inverse of twice the area.
    fn depth_and_area(&self) -> [f32x16<S>; 4];
    /// The vertices' first word. It may be `None` if that is 1 in all, since perspective then changes no bit.
    fn inverse_w(&self) -> Option<Slopes<f32x16<S>>>;
    /// Stores what `value` makes of each of these words.
    fn store_words(&self, words: Range<usize>, rows: &mut [Lanes], value: impl Fn(Slopes<f32x16<S>>) -> f32x16<S>);

    /// The weights of the second and the third corner at some subpixels from the first.
    #[inline(always)]
    fn weights(&self, [x, y]: [f32x16<S>; 2]) -> [f32x16<S>; 2] {
        let ([dx, dy], [.., inverse_area]) = (self.sides(), self.depth_and_area());
        [x.fused(dy[1], -(y * dx[1])) * inverse_area, y.fused(dx[0], -(x * dy[0])) * inverse_area]
    }

    /// Without `offsets`, the span's place is the pixel's centre.
    #[inline(always)]
    fn interpolate(&self, span: &Span, offsets: Option<&SampleOffsets>, batch: &Batch, rows: &mut [Lanes]) {
        if span.interpolation == Interpolation::Flat {
            return self.store_words(
                span.words.clone(),
                rows,
                #[inline(always)]
                |[first, ..]| first,
            );
        }
        let [_, mut at] = self.place(batch);
        if let Some(offsets) = offsets {
            let offset = offset_in_pixel(at[0].simd, batch, offsets, span.sampling);
            at = each!(axis in 2 => at[axis] + offset[axis]);
        }
        let mut weights = self.weights(at);
        if let (Interpolation::Perspective, Some(inverse_w)) = (span.interpolation, self.inverse_w()) {
            let w = 1.0 / mix(inverse_w, weights);
            weights = each!(side in 2 => weights[side] * (inverse_w[0] + inverse_w[side + 1]) * w);
        }
        self.store_words(
            span.words.clone(),
            rows,
            #[inline(always)]
            |slopes| mix(slopes, weights),
        );
    }

    /// A built-in input that is a float.
    #[inline(always)]
    fn builtin(&self, builtin: Builtin, component: u8, samples: &SampleGroup, batch: &Batch) -> f32x16<S> {
        let ([pixel, centre], axis) = (self.place(batch), usize::from(component % 2));
        let offset = offset_in_pixel(pixel[0].simd, batch, samples.offsets, Sampling::Center);
        let in_pixel = offset[axis] * (1.0 / SUBPIXELS as f32) + 0.5;
        match (builtin, component, self.inverse_w()) {
            (Builtin::SamplePosition, ..) => in_pixel,
            // A point's triangles start at its top left. They are its halves, or one that is twice as wide.
            (Builtin::PointCoord, ..) => {
                (centre[axis] + offset[axis])
                    * (self.depth_and_area()[3].sqrt() * if samples.total > 1 { 1.0 } else { 2.0 })
            }
            (_, 0 | 1, _) => pixel[axis] + in_pixel,
            (_, 2, _) => {
                let [depth, x_slope, y_slope, _] = self.depth_and_area();
                depth_at([depth, x_slope, y_slope], each!(axis in 2 => centre[axis] + offset[axis]))
            }
            (.., Some(inverse_w)) => mix(inverse_w, self.weights(centre)),
            (.., None) => f32x16::splat(in_pixel.simd, 1.0),
        }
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
    origin: [i32; 2],
    sides: [[f32; 2]; 2],
    slopes: Slopes<&'a [f32]>,
    inverse_w: Option<Slopes<f32>>,
}

impl<'a, S: Simd> One<'a, S> {
    /// # Safety
    /// The vertices must have as many groups as `slopes`.
    #[inline(always)]
    unsafe fn new(
        simd: S,
        drawing: &Drawing,
        triangle: &'a Triangle,
        origin: [i32; 2],
        slopes: &'a mut Slopes<Vec<[f32; 4]>>,
    ) -> Self {
        let (groups, [a, b, c]) = (each!(corner in 3 => first_group(drawing, triangle, corner)), slopes);
        for (index, ((a, b), c)) in a.iter_mut().zip(&mut *b).zip(&mut *c).enumerate() {
            // SAFETY: passed on to the caller.
            let [first, second, third] = each!(corner in 3 => f32x4::load_array_ref(simd, unsafe { &*groups[corner].byte_add(index * GROUP_STRIDE).cast() }));
            (*a, *b, *c) = (first.to_array(), (second - first).to_array(), (third - first).to_array());
        }
        let (corners, slopes) = (triangle.corners, [a.as_flattened(), b.as_flattened(), c.as_flattened()]);
        let sides = each!(axis in 2 => each!(side in 2 => (corners[side + 1][axis] - corners[0][axis]) as f32));
        let inverse_w = each!(kind in 3 => slopes[kind].first().copied().unwrap_or(0.0));
        One { simd, triangle, origin, sides, slopes, inverse_w: Some(inverse_w).filter(|&w| w != [1.0, 0.0, 0.0]) }
    }
}

impl<S: Simd> Triangles<S> for One<'_, S> {
    #[inline(always)]
    fn place(&self, batch: &Batch) -> [[f32x16<S>; 2]; 2] {
        let first = block_origin(batch.block(), self.origin);
        let lanes = each!(axis in 2 => [LANE_X, LANE_Y][axis].ints(self.simd));
        [
            each!(axis in 2 => (lanes[axis] + first[axis]).to_float()),
            each!(axis in 2 => (lanes[axis] * SUBPIXELS + (first[axis] * SUBPIXELS - self.triangle.corners[0][axis])).to_float()),
        ]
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
    fn inverse_w(&self) -> Option<Slopes<f32x16<S>>> {
        let slopes = self.inverse_w?;
        Some(each!(kind in 3 => f32x16::splat(self.simd, slopes[kind])))
    }

    #[inline(always)]
    fn store_words(&self, words: Range<usize>, rows: &mut [Lanes], value: impl Fn(Slopes<f32x16<S>>) -> f32x16<S>) {
        let [a, b, c] = each!(kind in 3 => &self.slopes[kind][words.clone()]);
        for (index, row) in rows[1..][words].iter_mut().enumerate() {
            row.store(value(each!(kind in 3 => f32x16::splat(self.simd, [a, b, c][kind][index]))));
        }
    }
}

/// A triangle for each quad.
struct Four<S: Simd> {
    origin: [i32; 2],
    /// The first three records of each quad's triangle.
    records: [u32x16<S>; 3],
    /// The first group of each corner.
    vertices: [Records; 3],
    groups: usize,
}

impl<S: Simd> Four<S> {
    /// # Safety
    /// The vertices must have this many groups.
    #[inline(always)]
    unsafe fn new(simd: S, drawing: &Drawing, triangles: [&Triangle; 4], origin: [i32; 2], groups: usize) -> Self {
        Four {
            origin,
            // SAFETY: a triangle is four records.
            records: each!(record in 3 => unsafe {
                load_quads(simd, each!(quad in 4 => std::ptr::from_ref(triangles[quad]).cast::<[u32; 4]>().add(record)))
            }),
            vertices: each!(corner in 3 => each!(quad in 4 => first_group(drawing, triangles[quad], corner))),
            groups,
        }
    }

    /// Each quad has the four words of its triangle's group.
    #[inline(always)]
    fn group(&self, index: usize) -> Slopes<f32x16<S>> {
        assert!(index < self.groups);
        let records = each!(corner in 3 => each!(quad in 4 => self.vertices[corner][quad].wrapping_byte_add(index * GROUP_STRIDE)));
        // SAFETY: the vertices have this group.
        let corners = unsafe { each!(corner in 3 => load_quads(self.records[0].simd, records[corner])) };
        let [first, second, third] = each!(corner in 3 => corners[corner].bitcast::<f32x16<S>>());
        [first, second - first, third - first]
    }

    /// A coordinate of a corner, in subpixels.
    #[inline(always)]
    fn corner(&self, corner: usize, axis: usize) -> i32x16<S> {
        quad_broadcast(self.records[corner / 2], (corner % 2 * 2 + axis) as u8).bitcast()
    }
}

impl<S: Simd> Triangles<S> for Four<S> {
    #[inline(always)]
    fn place(&self, batch: &Batch) -> [[f32x16<S>; 2]; 2] {
        let [x, y] = batch.pixels(self.records[0].simd, self.origin);
        [[x.to_float(), y.to_float()], each!(axis in 2 => ([x, y][axis] * SUBPIXELS - self.corner(0, axis)).to_float())]
    }

    #[inline(always)]
    fn sides(&self) -> [[f32x16<S>; 2]; 2] {
        each!(axis in 2 => each!(side in 2 => (self.corner(side + 1, axis) - self.corner(0, axis)).to_float()))
    }

    #[inline(always)]
    fn depth_and_area(&self) -> [f32x16<S>; 4] {
        each!(word in 4 => quad_broadcast(self.records[2], word as u8).bitcast())
    }

    #[inline(always)]
    fn inverse_w(&self) -> Option<Slopes<f32x16<S>>> {
        let group = if self.groups > 0 { self.group(0) } else { return None };
        Some(each!(kind in 3 => quad_broadcast(group[kind], 0)))
    }

    #[inline(always)]
    fn store_words(&self, words: Range<usize>, rows: &mut [Lanes], value: impl Fn(Slopes<f32x16<S>>) -> f32x16<S>) {
        for index in words.start / 4..words.end.div_ceil(4) {
            let (group, rows) = (self.group(index), &mut rows[1 + 4 * index..][..4]);
            let _ = each!(word in 4 => if index + word > 0 && 4 * index + word < words.end {
                rows[word].store(value(each!(kind in 3 => quad_broadcast(group[kind], word as u8))));
            });
        }
    }
}

#[inline(always)]
fn mix<S: Simd>([first, to_second, to_third]: [f32x16<S>; 3], weights: [f32x16<S>; 2]) -> f32x16<S> {
    weights[1].fused(to_third, weights[0].fused(to_second, first))
}

/// Where in the pixel to interpolate, in subpixels from its centre.
#[inline(always)]
fn offset_in_pixel<S: Simd>(simd: S, batch: &Batch, offsets: &SampleOffsets, sampling: Sampling) -> [f32x16<S>; 2] {
    let mut offset = [f32x16::splat(simd, 0.0); 2];
    if let Some(sample) = batch.sample {
        offset = each!(axis in 2 => f32x16::splat(simd, offsets[usize::from(sample) % GROUP_SAMPLES][axis] as f32));
    } else if sampling == Sampling::Centroid {
        // The centre if all samples are covered, and otherwise the first that is.
        let complete = (0..GROUP_SAMPLES).fold(u32::MAX, |all, sample| all & sample_lanes(batch.coverage, sample));
        for sample in (0..GROUP_SAMPLES).rev() {
            let lanes = mask32x16::from_bitmask(simd, (sample_lanes(batch.coverage, sample) & !complete).into());
            offset = each!(axis in 2 => lanes.select(f32x16::splat(simd, offsets[sample][axis] as f32), offset[axis]));
        }
    }
    offset
}

impl Tile<'_> {
    pub(super) fn interpolate(&mut self, drawing: &Drawing, stage: &FragmentStage, list: &[Batch], rows: &mut [Lanes]) {
        let (stride, needs_helpers) = (stage.rows.count(), stage.info.derivatives || stage.info.subgroups);
        for (index, batch) in list.iter().enumerate() {
            let covered = covered_lanes(batch.coverage);
            let running = if needs_helpers { 0xf * super::shade::used_quads(covered) } else { covered };
            BatchHeader { running, covered, resume: 0 }.write(&mut rows[index * stride].0);
        }
        let (groups, builtins) = (stage.rows.groups.len(), &stage.rows.builtins[..]);
        if groups == 0 && builtins.is_empty() {
            return;
        }
        let Scratch { spans, slopes } = &mut self.batches.interpolation;
        let (origin, layer, multisampled) = (self.origin, self.layer, drawing.setup.samples > 1);
        dispatch!(self.cpu, simd => {
            macro_rules! fill {
                ($triangles:expr, $range:expr) => {{
                    let (triangles, batches, rows) = ($triangles, &list[$range], &mut rows[$range.start * stride..]);
                    for span in &*spans {
                        let offsets = (multisampled && span.sampling != Sampling::Center).then_some(drawing.samples.offsets);
                        for (index, batch) in batches.iter().enumerate() {
                            triangles.interpolate(span, offsets, batch, &mut rows[index * stride..]);
                        }
                    }
                    for &(builtin, component, row) in builtins {
                        for (index, batch) in batches.iter().enumerate() {
                            rows[index * stride + row] = match builtin {
                                Builtin::FragCoord | Builtin::PointCoord | Builtin::SamplePosition => {
                                    Lanes::of(triangles.builtin(builtin, component, drawing.samples, batch))
                                }
                                _ => integer_builtin(builtin, drawing, layer, batch),
                            };
                        }
                    }
                }};
            }
            let mut next = 0;
            while let Some(first) = list.get(next) {
                let mut end = next + 1;
                if first.whole {
                    while list.get(end).is_some_and(|batch| batch.whole && batch.triangles[0] == first.triangles[0]) {
                        end += 1;
                    }
                    // SAFETY: the geometry stored the stage's groups for the vertices of this draw's triangles.
                    fill!(unsafe { One::new(simd, drawing, drawing.triangle(first.triangles[0]), origin, slopes) }, next..end);
                } else {
                    let triangles = each!(quad in 4 => drawing.triangle(first.triangles[quad]));
                    // SAFETY: as above.
                    fill!(unsafe { Four::new(simd, drawing, triangles, origin, groups) }, next..next + 1);
                }
                next = end;
            }
        })
    }
}

impl Scratch {
    /// Must be called before a stage's batches are interpolated.
    pub fn prepare(&mut self, stage: &FragmentStage) {
        self.spans.clear();
        for (index, group) in stage.rows.groups.iter().enumerate() {
            // The first word is 1/w, which no shader reads from its row.
            let words = (4 * index).max(1)..4 * index + group.ports.len();
            match self.spans.last_mut() {
                Some(span) if (span.sampling, span.interpolation) == (group.sampling, group.interpolation) => {
                    span.words.end = words.end
                }
                _ if words.is_empty() => {}
                _ => self.spans.push(Span { sampling: group.sampling, interpolation: group.interpolation, words }),
            }
        }
        self.slopes.iter_mut().for_each(|slopes| slopes.resize(stage.rows.groups.len(), [0.0; 4]));
    }
}

fn integer_builtin(builtin: Builtin, drawing: &Drawing, layer: u32, batch: &Batch) -> Lanes {
    let by_triangle = |value: &dyn Fn(u32) -> u32| {
        let values = batch.triangles.map(value);
        Lanes(std::array::from_fn(|lane| values[lane / 4]))
    };
    match builtin {
        Builtin::FrontFacing => by_triangle(&|index| u32::from(!drawing.triangle(index).faces_back())),
        Builtin::PrimitiveId => by_triangle(&|index| drawing.chunk.primitive_ids[index as usize]),
        Builtin::SampleId => Lanes::splat(drawing.samples.first as u32 + u32::from(batch.sample.unwrap_or(0))),
        Builtin::SampleMask => Lanes(std::array::from_fn(|lane| {
            (0..GROUP_SAMPLES)
                .map(|sample| (sample_lanes(batch.coverage, sample) >> lane & 1) << (drawing.samples.first + sample))
                .sum()
        })),
        Builtin::Layer => Lanes::splat(layer),
        Builtin::ViewportIndex => Lanes::splat(drawing.viewport_index as u32),
        _ => Lanes::ZERO,
    }
}
