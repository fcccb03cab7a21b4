//! The triangles of a batch, as each lane needs them. Varyings come straight from the vertices, by barycentric weights,
//! so a triangle needs no set-up for them.
//!
//! [`One`] and [`Four`] give the same bits, since which of them a quad gets depends on its neighbours in the queue.

use std::ops::Range;

use cranepipe_texel::each;
use cranepipe_texel::simd::*;
use fearless_simd::f32x4;

use super::batches::Batch;
use super::rows::{Records, load_quads};
use super::{BLOCKS_ACROSS, LANE_X, LANE_Y};
use crate::geometry::{Chunk, GROUP_STRIDE, SUBPIXELS, Triangle};

/// A word at a triangle's first corner, and its differences to the other two.
pub type Slopes<T> = [T; 3];

#[inline(always)]
pub fn mix<S: Simd>([first, to_second, to_third]: Slopes<f32x16<S>>, weights: [f32x16<S>; 2]) -> f32x16<S> {
    weights[1].fused(to_third, weights[0].fused(to_second, first))
}

pub trait Triangles<S: Simd> {
    /// From the first corner to the centre of each lane's pixel, in subpixels.
    fn centres(&self, batch: &Batch) -> [f32x16<S>; 2];
    /// From the first corner to the others, by axis.
    fn sides(&self) -> [[f32x16<S>; 2]; 2];
    /// The depth, its two slopes, and the inverse of twice the area.
    fn depth_and_area(&self) -> [f32x16<S>; 4];
    /// The vertices' first word. It may be `None` if that is 1 in all, since perspective then changes no bit.
    fn inverse_w(&self) -> Option<Slopes<f32x16<S>>>;
    /// Stores what `value` makes of each of these words. Word `w` of group `g` is number `4 * g + w`, and goes to that
    /// row after `rows`.
    ///
    /// # Safety
    /// The vertices must have the words, and the rows must be writable.
    unsafe fn store_words(&self, words: Range<usize>, rows: *mut Lanes, value: impl Fn(Slopes<f32x16<S>>) -> f32x16<S>);

    /// The weights of the second and the third corner at some subpixels from the first.
    #[inline(always)]
    fn weights(&self, [x, y]: [f32x16<S>; 2]) -> [f32x16<S>; 2] {
        let ([dx, dy], [.., inverse_area]) = (self.sides(), self.depth_and_area());
        [x.fused(dy[1], -(y * dx[1])) * inverse_area, y.fused(dx[0], -(x * dy[0])) * inverse_area]
    }
}

/// The address of a vertex's first group.
#[inline(always)]
pub fn first_group(chunk: &Chunk, triangle: &Triangle, corner: usize) -> *const [u32; 4] {
    chunk.vertices.as_ptr().wrapping_byte_add(triangle.vertices[corner] as usize).cast()
}

/// For each axis and each column or row of blocks, the subpixels from the tile's first pixel to each lane's.
static BLOCK_SUBPIXELS: [[Lanes; BLOCKS_ACROSS]; 2] = {
    let mut table = [[Lanes::ZERO; BLOCKS_ACROSS]; 2];
    let mut entry = 0;
    while entry < 2 * BLOCKS_ACROSS * LANES {
        let (axis, block, lane) = (entry / (BLOCKS_ACROSS * LANES), entry / LANES % BLOCKS_ACROSS, entry % LANES);
        table[axis][block].0[lane] = (4 * block as u32 + [LANE_X, LANE_Y][axis].0[lane]) * SUBPIXELS as u32;
        entry += 1;
    }
    table
};

/// One triangle for all lanes. It is worked out once, for all the blocks that it has in a row.
pub struct One<'a, S: Simd> {
    /// From the first corner to the tile's first pixel.
    to_tile: [i32x16<S>; 2],
    sides: [[f32; 2]; 2],
    depth_and_area: [f32; 4],
    /// By group.
    slopes: &'a [Slopes<[f32; 4]>],
    inverse_w: Option<Slopes<f32>>,
}

impl<'a, S: Simd> One<'a, S> {
    /// # Safety
    /// The vertices must have as many groups as `slopes`.
    #[inline(always)]
    pub unsafe fn new(
        simd: S,
        chunk: &Chunk,
        triangle: &Triangle,
        origin: [i32; 2],
        slopes: &'a mut [Slopes<[f32; 4]>],
    ) -> Self {
        let groups = each!(corner in 3 => first_group(chunk, triangle, corner));
        for (index, slopes) in slopes.iter_mut().enumerate() {
            // SAFETY: passed on to the caller.
            let [first, second, third] = each!(corner in 3 => f32x4::load_array_ref(simd, unsafe { &*groups[corner].byte_add(index * GROUP_STRIDE).cast() }));
            *slopes = [first.to_array(), (second - first).to_array(), (third - first).to_array()];
        }
        let Triangle { corners, depth, depth_slopes: [x_slope, y_slope], inverse_area, .. } = *triangle;
        let inverse_w = slopes.first().map(|slopes| each!(kind in 3 => slopes[kind][0]));
        One {
            to_tile: each!(axis in 2 => i32x16::splat(simd, origin[axis] * SUBPIXELS - corners[0][axis])),
            sides: each!(axis in 2 => each!(side in 2 => (corners[side + 1][axis] - corners[0][axis]) as f32)),
            depth_and_area: [depth, x_slope, y_slope, inverse_area],
            slopes,
            inverse_w: inverse_w.filter(|w| (w[0].to_bits() ^ 1f32.to_bits()) | w[1].to_bits() | w[2].to_bits() != 0),
        }
    }

    #[inline(always)]
    fn splat(&self, value: f32) -> f32x16<S> {
        f32x16::splat(self.to_tile[0].simd, value)
    }
}

impl<S: Simd> Triangles<S> for One<'_, S> {
    #[inline(always)]
    fn centres(&self, batch: &Batch) -> [f32x16<S>; 2] {
        let (block, simd) = (usize::from(batch.block()), self.to_tile[0].simd);
        let place = [block % BLOCKS_ACROSS, block / BLOCKS_ACROSS];
        let [x, y] = each!(axis in 2 => BLOCK_SUBPIXELS[axis][place[axis]].ints(simd));
        // Both halves of a block have the same columns, so narrower vectors work on them once.
        let x = if const { size_of::<S::f32s>() < size_of::<Lanes>() } { x.split().0.combine(x.split().0) } else { x };
        [(x + self.to_tile[0]).to_float(), (y + self.to_tile[1]).to_float()]
    }

    #[inline(always)]
    fn sides(&self) -> [[f32x16<S>; 2]; 2] {
        each!(axis in 2 => each!(side in 2 => self.splat(self.sides[axis][side])))
    }

    #[inline(always)]
    fn depth_and_area(&self) -> [f32x16<S>; 4] {
        each!(word in 4 => self.splat(self.depth_and_area[word]))
    }

    #[inline(always)]
    fn inverse_w(&self) -> Option<Slopes<f32x16<S>>> {
        let slopes = self.inverse_w?;
        Some(each!(kind in 3 => self.splat(slopes[kind])))
    }

    #[inline(always)]
    unsafe fn store_words(
        &self,
        words: Range<usize>,
        rows: *mut Lanes,
        value: impl Fn(Slopes<f32x16<S>>) -> f32x16<S>,
    ) {
        // SAFETY: passed on to the caller.
        unsafe {
            each_word!(words, index, group = self.slopes.get_unchecked(index), |word| {
                (*rows.add(4 * index + word)).store(value(each!(kind in 3 => self.splat(group[kind][word]))))
            })
        }
    }
}

/// Runs `$body` for the words of a range, with the place in its group as a constant. A range starts with a group, or
/// else after the very first word.
macro_rules! each_word {
    ($words:ident, $index:ident, $group:ident = $load:expr, |$word:ident| $body:block) => {{
        let mut $index = $words.start / 4;
        loop {
            let $group = $load;
            let _ = each!($word in 4 => if $word > 0 || $index > 0 {
                $body;
                if 4 * $index + $word + 1 >= $words.end {
                    break;
                }
            });
            $index += 1;
        }
    }};
}
use each_word;

/// A triangle for each quad.
pub struct Four<S: Simd> {
    origin: [i32; 2],
    /// The first three records of each quad's triangle.
    records: [u32x16<S>; 3],
    /// The first group of each corner.
    vertices: [Records; 3],
    has_groups: bool,
}

impl<S: Simd> Four<S> {
    /// # Safety
    /// With `has_groups`, the vertices must have one at least.
    #[inline(always)]
    pub unsafe fn new(simd: S, chunk: &Chunk, triangles: [&Triangle; 4], origin: [i32; 2], has_groups: bool) -> Self {
        Four {
            origin,
            // SAFETY: a triangle is four records.
            records: each!(record in 3 => unsafe {
                load_quads(simd, each!(quad in 4 => std::ptr::from_ref(triangles[quad]).cast::<[u32; 4]>().add(record)))
            }),
            vertices: each!(corner in 3 => each!(quad in 4 => first_group(chunk, triangles[quad], corner))),
            has_groups,
        }
    }

    /// Each quad has the four words of its triangle's group.
    ///
    /// # Safety
    /// The vertices must have this group.
    #[inline(always)]
    unsafe fn group(&self, index: usize) -> Slopes<f32x16<S>> {
        let records = each!(corner in 3 => each!(quad in 4 => self.vertices[corner][quad].wrapping_byte_add(index * GROUP_STRIDE)));
        // SAFETY: passed on to the caller.
        let corners = unsafe { each!(corner in 3 => load_quads(self.records[0].simd, records[corner])) };
        let [first, second, third] = each!(corner in 3 => corners[corner].bitcast::<f32x16<S>>());
        [first, second - first, third - first]
    }

    /// From the first corner to the same place in each lane's pixel, in subpixels.
    #[inline(always)]
    pub fn samples(&self, batch: &Batch, offset: [i32; 2]) -> [f32x16<S>; 2] {
        let pixels = batch.pixels(self.records[0].simd, self.origin);
        each!(axis in 2 => (pixels[axis] * SUBPIXELS + offset[axis] - self.corner(0, axis)).to_float())
    }

    /// A coordinate of a corner, in subpixels.
    #[inline(always)]
    fn corner(&self, corner: usize, axis: usize) -> i32x16<S> {
        quad_broadcast(self.records[corner / 2], (corner % 2 * 2 + axis) as u8).bitcast()
    }
}

impl<S: Simd> Triangles<S> for Four<S> {
    #[inline(always)]
    fn centres(&self, batch: &Batch) -> [f32x16<S>; 2] {
        self.samples(batch, [0; 2])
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
        // SAFETY: whoever made this vouched for the group.
        let group = if self.has_groups { unsafe { self.group(0) } } else { return None };
        Some(each!(kind in 3 => quad_broadcast(group[kind], 0)))
    }

    #[inline(always)]
    unsafe fn store_words(
        &self,
        words: Range<usize>,
        rows: *mut Lanes,
        value: impl Fn(Slopes<f32x16<S>>) -> f32x16<S>,
    ) {
        // SAFETY: passed on to the caller.
        unsafe {
            each_word!(words, index, group = self.group(index), |word| {
                (*rows.add(4 * index + word)).store(value(each!(kind in 3 => quad_broadcast(group[kind], word as u8))))
            })
        }
    }
}
