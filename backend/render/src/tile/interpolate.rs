//! Fills in the inputs of the fragment shader.

use std::ops::Range;

use cranepipe_ir::{Builtin, Interpolation, Sampling};
use cranepipe_texel::simd::*;
use cranepipe_texel::{Cpu, dispatch, each};

use super::barycentric::{Four, One, Slopes, Triangles, mix};
use super::batches::{Batch, Call};
use super::depth_stencil::depth_at;
use super::{Drawing, sample_lanes};
use crate::geometry::SUBPIXELS;
use crate::limits::GROUP_SAMPLES;
use crate::pass::samples::SampleOffsets;
use crate::pipeline::FragmentStage;
use crate::pipeline::rows::Rows;

/// Words of the vertices that are interpolated alike. Each goes to the row after its number.
struct Span {
    sampling: Sampling,
    interpolation: Interpolation,
    /// It is not empty.
    words: Range<usize>,
}

/// A built-in input that depends on where in its triangle a fragment lies.
#[derive(Clone, Copy)]
enum Placed {
    Depth,
    InverseW,
    PointX,
    PointY,
}

#[derive(Default)]
pub struct Interpolator {
    spans: Vec<Span>,
    /// With their rows.
    placed: Vec<(Placed, usize)>,
    others: Vec<(Builtin, u8, usize)>,
    /// The groups of the triangle at hand.
    slopes: Vec<Slopes<[f32; 4]>>,
    stride: usize,
}

/// What the batches of a call share.
#[derive(Clone, Copy)]
struct Inputs<'a> {
    spans: &'a [Span],
    placed: &'a [(Placed, usize)],
    stride: usize,
    drawing: &'a Drawing<'a>,
}

impl Inputs<'_> {
    /// Fills the rows of consecutive batches of the same triangles.
    ///
    /// # Safety
    /// The vertices must have the spans' words, and the batches must have their rows from `rows` on.
    #[inline(always)]
    unsafe fn fill<S: Simd>(self, triangles: &impl Triangles<S>, batches: &[Batch], rows: *mut Lanes) {
        let samples = self.drawing.samples;
        // Each choice is made outside of its loop.
        macro_rules! each_batch {
            (|$batch:pat_param, $rows:ident| $body:expr) => {
                for (index, $batch) in batches.iter().enumerate() {
                    let $rows = rows.wrapping_add(index * self.stride);
                    // SAFETY: passed on to the caller.
                    unsafe { $body }
                }
            };
        }
        macro_rules! moved {
            ($batch:ident, $sampling:expr) => {{
                let at = triangles.centres($batch);
                let offset = offset_in_pixel(at[0].simd, $batch, samples.offsets, $sampling);
                each!(axis in 2 => at[axis] + offset[axis])
            }};
        }
        for span in self.spans {
            macro_rules! interpolate {
                (|$batch:ident| $at:expr, $inverse_w:expr) => {
                    each_batch!(|$batch, rows| {
                        let mut weights = triangles.weights($at);
                        if let Some(inverse_w) = $inverse_w {
                            let w = 1.0 / mix(inverse_w, weights);
                            weights = each!(side in 2 => weights[side] * (inverse_w[0] + inverse_w[side + 1]) * w);
                        }
                        triangles.store_words(span.words.clone(), rows.add(1), #[inline(always)] |slopes| mix(slopes, weights))
                    })
                };
            }
            let inverse_w = if span.interpolation == Interpolation::Perspective { triangles.inverse_w() } else { None };
            if span.interpolation == Interpolation::Flat {
                each_batch!(|_, rows| triangles.store_words(
                    span.words.clone(),
                    rows.add(1),
                    #[inline(always)]
                    |[first, ..]| first
                ))
            } else if span.sampling != Sampling::Center && self.drawing.setup.samples > 1 {
                std::hint::cold_path();
                interpolate!(|batch| moved!(batch, span.sampling), inverse_w)
            } else if let Some(inverse_w) = inverse_w {
                interpolate!(|batch| triangles.centres(batch), Some(inverse_w))
            } else {
                interpolate!(|batch| triangles.centres(batch), None::<Slopes<f32x16<S>>>)
            }
        }
        for &(placed, row) in self.placed {
            let [depth, x_slope, y_slope, inverse_area] = triangles.depth_and_area();
            macro_rules! store {
                (|$batch:ident| $value:expr) => {
                    each_batch!(|$batch, rows| (*rows.add(row)).store($value))
                };
            }
            match placed {
                Placed::Depth => store!(|batch| depth_at([depth, x_slope, y_slope], moved!(batch, Sampling::Center))),
                Placed::InverseW => store!(|batch| match triangles.inverse_w() {
                    Some(inverse_w) => mix(inverse_w, triangles.weights(triangles.centres(batch))),
                    None => f32x16::splat(depth.simd, 1.0),
                }),
                Placed::PointX | Placed::PointY => {
                    // A point's triangles start at its top left. They are its halves, or one that is twice as wide.
                    let scale = inverse_area.sqrt() * if samples.total > 1 { 1.0 } else { 2.0 };
                    store!(|batch| {
                        let [x, y] = moved!(batch, Sampling::Center);
                        (if matches!(placed, Placed::PointX) { x } else { y }) * scale
                    })
                }
            }
        }
    }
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

impl Interpolator {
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
        self.slopes.resize(stage.rows.groups.len(), Slopes::default());
        self.stride = stage.rows.count();
        self.placed.clear();
        self.others.clear();
        for &(builtin, component, row) in &stage.rows.builtins {
            match (builtin, component) {
                (Builtin::FragCoord, 2) => self.placed.push((Placed::Depth, row)),
                (Builtin::FragCoord, 3) => self.placed.push((Placed::InverseW, row)),
                (Builtin::PointCoord, 0) => self.placed.push((Placed::PointX, row)),
                (Builtin::PointCoord, _) => self.placed.push((Placed::PointY, row)),
                _ => self.others.push((builtin, component, row)),
            }
        }
    }

    /// # Safety
    /// The call must be of the stage that was prepared, and of triangles of the drawing.
    pub unsafe fn run(&mut self, cpu: Cpu, drawing: &Drawing, (origin, layer): ([i32; 2], u32), call: &mut Call) {
        let Interpolator { ref spans, ref placed, ref others, ref mut slopes, stride } = *self;
        let (inputs, chunk) = (Inputs { spans, placed, stride, drawing }, drawing.chunk);
        let (list, rows, needed) = (&*call.list, call.rows.as_mut_ptr(), !spans.is_empty() || !placed.is_empty());
        let (runs, packed) = (call.runs, call.packed);
        if needed && !runs.is_empty() {
            // SAFETY: the geometry stored the stage's groups for the vertices of this draw's triangles.
            dispatch!(cpu, simd => unsafe {
                let (inputs, slopes) = (inputs, &mut slopes[..]);
                for run in runs {
                    let triangle = One::new(simd, chunk, drawing.triangle(run.triangle), origin, slopes);
                    let start = usize::from(run.start);
                    inputs.fill(&triangle, &list[start..run.end.into()], rows.add(start * stride));
                }
            })
        }
        if needed && !packed.is_empty() {
            // SAFETY: as above.
            dispatch!(cpu, simd => unsafe {
                let (inputs, has_groups) = (inputs, !slopes.is_empty());
                for &index in packed {
                    let batch = &list[usize::from(index)];
                    let triangles = each!(quad in 4 => drawing.triangle(batch.triangles[quad]));
                    let triangles = Four::new(simd, chunk, triangles, origin, has_groups);
                    inputs.fill(&triangles, std::slice::from_ref(batch), rows.add(usize::from(index) * stride));
                }
            })
        }
        for &(builtin, component, row) in others {
            let places = call.rows[row..].iter_mut().step_by(stride).zip(list);
            if !matches!(builtin, Builtin::FragCoord | Builtin::SamplePosition) {
                places.for_each(|(place, batch)| *place = integer_builtin(builtin, drawing, layer, batch));
                continue;
            }
            dispatch!(cpu, simd => {
                let (axis, counts_pixels) = (usize::from(component % 2), builtin == Builtin::FragCoord);
                for (place, batch) in places {
                    let offset = batch.sample.map_or(0, |sample| drawing.samples.offsets[usize::from(sample) % GROUP_SAMPLES][axis]);
                    let in_pixel = f32x16::splat(simd, offset as f32 * (1.0 / SUBPIXELS as f32) + 0.5);
                    let [x, y] = batch.pixels(simd, origin);
                    let pixel: f32x16<_> = if axis == 0 { x } else { y }.to_float();
                    place.store(if counts_pixels { pixel + in_pixel } else { in_pixel });
                }
            })
        }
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
