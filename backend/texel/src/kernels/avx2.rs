//! Filters texels of four floats without transposing them first.
//!
//! One register holds a lane's left and right texel, so a row costs one load, one shuffle and one multiply-add.

use std::arch::x86_64::*;

use fearless_simd::Avx2;

use crate::sample::{Footprint, WEIGHT_ONE};
use crate::simd::*;
use crate::{View, each};

/// The weighted sums of texels of four halves (8 bytes) or four floats (16 bytes).
///
/// # Safety
/// The footprints must be of such texels in the view.
#[inline(always)]
pub unsafe fn sum<S: Simd>(simd: S, avx2: Avx2, bytes: u8, view: &View, footprints: &[Footprint]) -> [f32x16<S>; 4] {
    // SAFETY: passed on to the caller.
    let [low, high] = each!(half in 2 => unsafe { sum_half(avx2, bytes, view, footprints, half) });
    each!(channel in 4 => x86::join(simd, low[channel], high[channel]).bitcast())
}

#[inline(always)]
unsafe fn sum_half(avx2: Avx2, bytes: u8, view: &View, footprints: &[Footprint], half: usize) -> [__m256i; 4] {
    // SAFETY: the token proves AVX2, FMA and F16C, and the caller vouches for the offsets.
    unsafe {
        let mut sums = [[_mm256_setzero_ps(); 4]; 2];
        for footprint in footprints {
            for row in 0..2 {
                let pairs = _mm256_load_si256(footprint.weights[row].0[8 * half..].as_ptr().cast());
                let sides = [_mm256_and_si256(pairs, _mm256_set1_epi32(0xffff)), _mm256_srli_epi32::<16>(pairs)];
                let [left, right] = each!(side in 2 => {
                    _mm256_mul_ps(_mm256_cvtepi32_ps(sides[side]), _mm256_set1_ps(1.0 / WEIGHT_ONE as f32))
                });
                let quads = [_mm256_permute2f128_ps::<0x20>(left, right), _mm256_permute2f128_ps::<0x31>(left, right)];
                let texels = each!(side in 2 => footprint.texel(view, row, side));
                macro_rules! add {
                    (|$left:ident, $right:pat_param| $load:expr) => {
                        each!(quad in 2 => each!(corner in 4 => {
                            let lane = 8 * half + 4 * quad + corner;
                            let [$left, $right] = each!(side in 2 => texels[side].0.add(texels[side].1.0[lane] as usize));
                            let weights = _mm256_permutevar_ps(quads[quad], _mm256_set1_epi32(corner as i32));
                            _mm256_fmadd_ps($load, weights, sums[quad][corner])
                        }))
                    };
                }
                sums = match (bytes, footprint.adjacent) {
                    (8, true) => add!(|left, _| _mm256_cvtph_ps(_mm_loadu_si128(left.cast()))),
                    (8, false) => add!(|left, right| _mm256_cvtph_ps(_mm_unpacklo_epi64(
                        _mm_loadu_si64(left),
                        _mm_loadu_si64(right)
                    ))),
                    (_, true) => add!(|left, _| _mm256_loadu_ps(left.cast())),
                    (_, false) => add!(|left, right| _mm256_loadu2_m128(right.cast(), left.cast())),
                };
            }
        }
        let texels = each!(corner in 4 => {
            let (first, second) = (sums[0][corner], sums[1][corner]);
            let sides = [_mm256_permute2f128_ps::<0x20>(first, second), _mm256_permute2f128_ps::<0x31>(first, second)];
            _mm256_castps_si256(_mm256_add_ps(sides[0], sides[1]))
        });
        x86::transpose(avx2, texels)
    }
}
