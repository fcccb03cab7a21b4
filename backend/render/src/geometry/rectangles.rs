//! Joins two triangles that make an upright rectangle, as sprites, glyphs and panels do. That spares the edge tests, and
//! the quads along the diagonal are shaded once.
//!
//! The first triangle stands for both: it fills its bounds, and its varyings go on past its third side. That rounds
//! them differently, and programs may compare what two pipelines make of one varying. So where a last bit can show, only
//! constant varyings are joined.

use cranepipe_ir::Interpolation;
use cranepipe_texel::each;
use cranepipe_texel::simd::*;
use fearless_simd::u32x4;

use super::expand::Corners;
use super::{GROUP_STRIDE, Triangle};
use crate::pipeline::rows::Group;

/// The lanes whose triangle is half of an upright rectangle, if it has any area.
#[inline(always)]
pub fn halves<S: Simd>(corners: &Corners<S>) -> mask32x16<S> {
    let [upright, level] = each!(axis in 2 => {
        let [a, b, c] = corners[axis];
        a.simd_eq(b) | b.simd_eq(c) | c.simd_eq(a)
    });
    upright & level
}

/// The corners of a half, clockwise from its right angle.
#[inline(always)]
fn from_right_angle(triangle: &Triangle) -> [usize; 3] {
    let is_slanted = |[a, b]: [usize; 2]| (0..2).all(|axis| triangle.corners[a][axis] != triangle.corners[b][axis]);
    let first = usize::from(is_slanted([2, 0])) + 2 * usize::from(is_slanted([0, 1]));
    [[0, 1, 2], [1, 2, 0], [2, 0, 1], [0, 1, 2]][first]
}

/// Whether two [`halves`] of one depth each make a rectangle, over which every varying changes along one axis at most,
/// or not at all if it must be `exact`.
///
/// # Safety
/// The triangles' vertices must have the groups.
#[inline(always)]
pub unsafe fn join<S: Simd>(simd: S, pair: &[Triangle; 2], vertices: &[Lanes], groups: &[Group], exact: bool) -> bool {
    let ([one, other], [own, opposite]) = (pair, each!(half in 2 => from_right_angle(&pair[half])));
    // Both go clockwise, so they pass along their diagonal in opposite directions, and lie on its two sides.
    let mut joins = (one.corners[own[1]] == other.corners[opposite[2]])
        & (one.corners[own[2]] == other.corners[opposite[1]])
        & (one.depth.to_bits() == other.depth.to_bits())
        & (one.faces_back() == other.faces_back());
    for (index, group) in groups.iter().enumerate() {
        let words = |triangle: &Triangle, corner: usize| {
            let address =
                vertices.as_ptr().wrapping_byte_add(triangle.vertices[corner] as usize + index * GROUP_STRIDE);
            // SAFETY: passed on to the caller.
            u32x4::load_array_ref(simd, unsafe { &*address.cast() })
        };
        let ([a, b, c], [d, c_again, b_again]) =
            (each!(corner in 3 => words(one, own[corner])), each!(corner in 3 => words(other, opposite[corner])));
        let level = [a.simd_eq(b) & c.simd_eq(d), a.simd_eq(c) & b.simd_eq(d)];
        let plain = if exact { level[0] & level[1] } else { level[0] | level[1] };
        joins &= match group.interpolation {
            Interpolation::Flat => words(one, 0).simd_eq(words(other, 0)),
            _ => plain & b.simd_eq(b_again) & c.simd_eq(c_again),
        }
        .all_true();
    }
    joins
}
