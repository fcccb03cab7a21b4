//! Cube maps: "Cube Map Face Selection", "Cube Map Derivative Selection" and "Cube Map Edge Handling".

use super::Footprint;
use crate::simd::*;
use crate::{Cpu, dispatch, each};

type Vector<S> = [f32x16<S>; 3];

const SIGN: u32 = 1 << 31;

/// The face that each lane looks at.
pub struct Face<S: Simd> {
    is_y: mask32x16<S>,
    is_z: mask32x16<S>,
    /// The sign bit of the major axis.
    sign: u32x16<S>,
}

impl<S: Simd> Face<S> {
    #[inline(always)]
    pub fn facing(direction: Vector<S>) -> Face<S> {
        let [x, y, z] = each!(axis in 3 => direction[axis].abs());
        let is_z = z.simd_ge(x) & z.simd_ge(y);
        let is_y = y.simd_ge(x) & !is_z;
        let major = is_z.select(direction[2], is_y.select(direction[1], direction[0]));
        Face { is_y, is_z, sign: major.bitcast::<u32x16<S>>() & SIGN }
    }

    #[inline(always)]
    fn numbered(index: u32x16<S>) -> Face<S> {
        Face { is_y: (index >> 1).simd_eq(1), is_z: (index >> 1).simd_eq(2), sign: index << 31 }
    }

    #[inline(always)]
    fn number(&self) -> u32x16<S> {
        let negative = self.sign >> 31;
        self.is_z.select(negative + 4, self.is_y.select(negative + 2, negative))
    }

    #[inline(always)]
    fn signed(&self, value: f32x16<S>) -> f32x16<S> {
        (value.bitcast::<u32x16<S>>() ^ self.sign).bitcast()
    }

    /// A vector's components across, down and out of the face.
    #[inline(always)]
    pub fn to_face(&self, [x, y, z]: Vector<S>) -> Vector<S> {
        [
            self.is_y.select(x, self.signed(self.is_z.select(x, -z))),
            self.is_y.select(self.signed(z), -y),
            self.signed(self.is_z.select(z, self.is_y.select(y, x))),
        ]
    }

    #[inline(always)]
    fn to_world(&self, [across, down, out]: Vector<S>) -> Vector<S> {
        [
            self.is_y.select(across, self.signed(self.is_z.select(across, out))),
            self.is_y.select(self.signed(out), -down),
            self.signed(self.is_z.select(out, self.is_y.select(down, -across))),
        ]
    }
}

/// The face of a direction, and the normalized coordinates on it.
#[inline(always)]
pub fn project<S: Simd>(direction: Vector<S>) -> (u32x16<S>, Vector<S>) {
    let face = Face::facing(direction);
    let [across, down, out] = face.to_face(direction);
    let scale = f32x16::splat(out.simd, 0.5) / out;
    // Staying below 1 keeps the nearest texel on the face.
    let [s, t] = each!(axis in 2 => clamp([across, down][axis].fused(scale, 0.5), 0.0, 1f32.next_down()));
    (face.number(), [s, t, out])
}

/// The gradients of the coordinates on the face, from those of the direction.
#[inline(always)]
pub fn project_gradients<S: Simd>(direction: Vector<S>, gradients: [Vector<S>; 2]) -> [Vector<S>; 2] {
    let face = Face::facing(direction);
    let point = face.to_face(direction);
    let scale = f32x16::splat(point[2].simd, 0.5) / point[2];
    each!(side in 2 => {
        let step = face.to_face(gradients[side]);
        let shrink = step[2] * (scale * -2.0);
        each!(axis in 3 => point[axis].fused(shrink, step[axis]) * scale)
    })
}

/// A footprint that may reach over the edge of its face.
pub struct Seam {
    /// The top left texel, from -1 to `size - 1`.
    pub corner: [Lanes; 2],
    pub face: Lanes,
    pub size: Lanes,
    /// The offset of the cube's first face.
    pub start: Lanes,
    /// Of a texel, a row and a face.
    pub pitches: [Lanes; 3],
}

impl Seam {
    /// Moves texels to the neighbouring faces. The other three share the weight of one beyond a corner.
    #[inline(never)]
    pub fn cross(&self, cpu: Cpu, footprint: &mut Footprint) {
        dispatch!(cpu, simd => self.cross_at(simd, footprint));
    }

    #[inline(always)]
    fn cross_at<S: Simd>(&self, simd: S, footprint: &mut Footprint) {
        let home = Face::numbered(self.face.uints(simd));
        // In half texels from the cube's centre, faces lie at `size` and their outermost texels at `size - 1`.
        let size: f32x16<S> = self.size.ints(simd).to_float();
        let inner = size - 1.0;
        for tap in 0..4 {
            let (row, column) = (tap / 2, tap % 2);
            let [x, y] = each!(axis in 2 => {
                ((self.corner[axis].ints(simd) + [column, row][axis] as i32) << 1).to_float::<f32x16<S>>() - inner
            });
            let (over_x, over_y) = (x.abs().simd_gt(size), y.abs().simd_gt(size));
            let reach = over_x.select(inner, size);
            let folded = [x.max(-size).min(size), y.max(-reach).min(reach), (over_x | over_y).select(inner, size)];
            let direction = home.to_world(folded);
            let face = Face::facing(direction);
            let point = face.to_face(direction);
            let [x, y] = each!(axis in 2 => {
                ((point[axis] + inner) * 0.5).to_int::<i32x16<S>>().bitcast::<u32x16<S>>().min(self.size.uints(simd) - 1)
            });
            let pitches = each!(axis in 3 => self.pitches[axis].uints(simd));
            let offset = self.start.uints(simd) + x * pitches[0] + y * pitches[1] + face.number() * pitches[2];
            footprint.move_texel(row, column, Lanes::of(offset));
            footprint.outside[row][column] = (over_x & over_y).to_bitmask() as u16;
        }
        if footprint.outside != [[0; 2]; 2] {
            let spare = footprint.take_outside_weight(simd);
            let third = (spare * 21846) >> 16;
            // What does not divide by three goes to the texel opposite the corner.
            let remainder = spare - third * 3;
            let zero = i32x16::splat(simd, 0);
            for row in 0..2 {
                let [left, right] = each!(column in 2 => {
                    let share = third + footprint.is_outside(simd, 1 - row, 1 - column).select(remainder, zero);
                    footprint.is_outside(simd, row, column).select(zero, share)
                });
                footprint.weights[row].store(footprint.weights[row].ints(simd) + (left | (right << 16)));
            }
        }
    }
}
