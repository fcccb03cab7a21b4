//! From clip space to the fixed-point coordinates that are rasterized.

use cranepipe_texel::simd::*;

use crate::limits::SUBPIXEL_BITS;
use crate::pass::Bounds;
use crate::state::{GraphicsState, Rect, Viewport};

/// In a pixel. The centres of pixels are at its multiples.
pub const SUBPIXELS: i32 = 1 << SUBPIXEL_BITS;
/// The pixels that triangles may reach without being clipped. Within it, an edge's function varies by less than 2^30
/// across a tile.
const GUARD_BAND: [f32; 2] = [-8190.0, 24574.0];

#[derive(Clone, Copy, Debug)]
pub struct ViewportTransform {
    /// Of x and y in subpixels, and of depth.
    scale: [f32; 3],
    offset: [f32; 3],
    /// For x and y, the guard band in normalised device coordinates.
    pub guard: [[f32; 2]; 2],
    /// The pixels that points may touch.
    pub scissor: Bounds,
    /// Those of them that are in the viewport, which so clips triangles and lines.
    pub inside: Bounds,
    /// What the depths of fragments are clamped to.
    pub depth_range: [f32; 2],
}

impl ViewportTransform {
    pub fn new(viewport: &Viewport, scissor: Rect, state: &GraphicsState, area: Bounds) -> ViewportTransform {
        let half = [viewport.width / 2.0, viewport.height / 2.0];
        let centre = [viewport.x + half[0], viewport.y + half[1]];
        let ordered = |[a, b]: [f32; 2]| [a.min(b), a.max(b)];
        let (near, far) = (viewport.min_depth, viewport.max_depth);
        let depth =
            if state.negative_one_to_one { ((far - near) / 2.0, (far + near) / 2.0) } else { (far - near, near) };
        let subpixels = SUBPIXELS as f32;
        let first_pixel = |edge: f32| (edge - 0.5).ceil().clamp(-1.0, GUARD_BAND[1]) as i32;
        let pixels = Bounds {
            min: [0, 1].map(|axis| first_pixel(centre[axis] - half[axis].abs())),
            max: [0, 1].map(|axis| first_pixel(centre[axis] + half[axis].abs()) - 1),
        };
        let scissor = Bounds::of(scissor).intersect(area);
        ViewportTransform {
            scale: [half[0] * subpixels, half[1] * subpixels, depth.0],
            offset: [(centre[0] - 0.5) * subpixels, (centre[1] - 0.5) * subpixels, depth.1],
            guard: [0, 1].map(|axis| ordered(GUARD_BAND.map(|pixel| (pixel - centre[axis]) / half[axis]))),
            scissor,
            inside: scissor.intersect(pixels),
            depth_range: if state.depth_clamp {
                ordered([near, far]).map(|depth| 0f32.max(depth).min(1.0))
            } else {
                [0.0, 1.0]
            },
        }
    }

    /// The greater change of depth for a subpixel along x or y, given those in normalised device coordinates.
    pub fn depth_slope(&self, [x, y]: [f32; 2]) -> f32 {
        (x / self.scale[0]).abs().max((y / self.scale[1]).abs()) * self.scale[2].abs()
    }

    /// Returns x and y in subpixels, the depth, and 1/w.
    #[inline(always)]
    pub fn project<S: Simd>(&self, [x, y, z, w]: [f32x16<S>; 4]) -> [f32x16<S>; 4] {
        let inverse_w = 1.0 / w;
        let [x, y, z] = [x * inverse_w, y * inverse_w, z * inverse_w];
        [
            x.fused(self.scale[0], self.offset[0]),
            y.fused(self.scale[1], self.offset[1]),
            z.fused(self.scale[2], self.offset[2]),
            inverse_w,
        ]
    }
}

/// Rounds to whole subpixels within the guard band.
#[inline(always)]
pub fn snap<S: Simd>(subpixels: f32x16<S>) -> i32x16<S> {
    let [low, high] = [GUARD_BAND[0] - 1.0, GUARD_BAND[1] + 1.0];
    clamp(subpixels, low * SUBPIXELS as f32, high * SUBPIXELS as f32).round_ties_even().to_int()
}
