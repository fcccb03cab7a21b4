//! Combines the samples of a multisampled row.

use super::{Row, load_vector, mean_of_bytes, store_texels, store_vector};
use crate::codec::read_texels;
use crate::kernels::is_byte_unorm;
use crate::simd::*;
use crate::{Cpu, Surface, dispatch, each, encode_lanes};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Resolve {
    First,
    /// Integer formats take the first sample.
    Average,
    Min,
    Max,
}

impl Resolve {
    pub(super) unsafe fn run(self, cpu: Cpu, source: &Surface, destination: &Surface, row: Row) {
        let info = destination.format.info();
        let (from, to) = (row.of(source), row.of(destination));
        let (width, bytes) = (destination.blocks()[0] as usize, usize::from(info.bytes));
        // SAFETY: the caller's row is in both surfaces, and loads start inside it.
        dispatch!(cpu, simd => unsafe {
            if self == Resolve::Average && source.samples == 4 && is_byte_unorm(info) {
                for start in (0..width * bytes).step_by(64) {
                    let samples = each!(sample in 4 => load_vector(simd, from.add(sample * source.sample_pitch + start)));
                    store_vector(to.add(start), mean_of_bytes(samples), width * bytes - start);
                }
                return;
            }
            let (mut result, mut next) = ([Lanes::ZERO; 4], [Lanes::ZERO; 4]);
            for x in (0..width).step_by(LANES) {
                let count = LANES.min(width - x);
                let offsets = Lanes::of((Lanes::INDICES.uints(simd).min(count as u32 - 1) + x as u32) * bytes as u32);
                read_texels(cpu, info, from, &offsets, &mut result);
                for sample in 1..source.samples as usize {
                    read_texels(cpu, info, from.add(sample * source.sample_pitch), &offsets, &mut next);
                    for (result, next) in result.iter_mut().zip(&next) {
                        *result = self.combine(simd, info.is_integer(), result, next);
                    }
                }
                if self == Resolve::Average {
                    result = each!(index in 4 => Lanes::of(result[index].floats(simd) * (1.0 / source.samples as f32)));
                }
                encode_lanes(cpu, info, &mut result);
                store_texels(cpu, info.bytes, to.add(x * bytes), &result, count);
            }
        })
    }

    #[inline(always)]
    fn combine<S: Simd>(self, simd: S, integer: bool, a: &Lanes, b: &Lanes) -> Lanes {
        let less = if integer { a.uints(simd).simd_lt(b.uints(simd)) } else { a.floats(simd).simd_lt(b.floats(simd)) };
        match self {
            Resolve::First => *a,
            Resolve::Average => Lanes::of(a.floats(simd) + b.floats(simd)),
            Resolve::Min => Lanes::of(less.select(a.uints(simd), b.uints(simd))),
            Resolve::Max => Lanes::of(less.select(b.uints(simd), a.uints(simd))),
        }
    }
}
