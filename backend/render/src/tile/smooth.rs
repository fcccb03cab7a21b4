//! Multiplies the alpha of smooth lines by how much of each pixel they cover.

use cranepipe_texel::simd::*;
use cranepipe_texel::{dispatch, each};

use super::batches::Batch;
use super::{Drawing, Tile};
use crate::geometry::{SUBPIXELS, Triangle};
use crate::pipeline::FragmentStage;
use crate::pipeline::rows::Rows;

/// The two sides of the rectangle that a triangle is half of, in pixels from its first corner.
fn sides(triangle: &Triangle) -> [[f32; 2]; 2] {
    let [first, others @ ..] = triangle.corners;
    let [a, b] = others.map(|corner| [0, 1].map(|axis| (corner[axis] - first[axis]) as f32 / SUBPIXELS as f32));
    let (side, diagonal) = if a[0] * a[0] + a[1] * a[1] < b[0] * b[0] + b[1] * b[1] { (a, b) } else { (b, a) };
    [side, [diagonal[0] - side[0], diagonal[1] - side[1]]]
}

impl Tile<'_> {
    /// A line is drawn half a pixel larger all round, so its coverage rises from 0 to 1 within a pixel of the outline.
    pub(super) fn fade_smooth_lines(
        &self,
        drawing: &Drawing,
        stage: &FragmentStage,
        list: &[Batch],
        rows: &mut [Lanes],
    ) {
        let is_float = drawing.setup.colors.first().is_some_and(|color| color.attachment == 0 && !color.is_integer());
        let Some([.., alpha]) = stage.rows.colors[0].filter(|_| is_float) else { return };
        for (batch, rows) in list.iter().zip(rows.chunks_exact_mut(stage.rows.count())) {
            let [xs, ys] = dispatch!(self.cpu, simd => {
                let pixels = batch.pixels(simd, self.origin);
                each!(axis in 2 => pixels[axis].to_array())
            });
            for (quad, &index) in batch.triangles.iter().enumerate() {
                let triangle = drawing.triangle(index);
                let sides = sides(triangle).map(|[x, y]| (x, y, (x * x + y * y).sqrt().max(f32::MIN_POSITIVE)));
                for lane in 4 * quad..4 * quad + 4 {
                    let [x, y] = [0, 1].map(|axis| {
                        ([xs, ys][axis][lane] * SUBPIXELS - triangle.corners[0][axis]) as f32 / SUBPIXELS as f32
                    });
                    let [along, across] = sides.map(|(dx, dy, length)| {
                        let distance = (x * dx + y * dy) / length;
                        distance.min(length - distance).clamp(0.0, 1.0)
                    });
                    rows[alpha].0[lane] = (f32::from_bits(rows[alpha].0[lane]) * along * across).to_bits();
                }
            }
        }
    }
}
