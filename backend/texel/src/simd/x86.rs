//! The x86 instructions behind the helpers of the parent module.

use std::arch::asm;
use std::arch::x86_64::*;

use fearless_simd::prelude::*;
use fearless_simd::{kernel, u32x8, u32x16};

use crate::each;

#[inline(always)]
pub fn join<S: Simd>(simd: S, low: __m256i, high: __m256i) -> u32x16<S> {
    u32x8::simd_from(simd, low).combine(u32x8::simd_from(simd, high))
}

/// # Safety
/// The host must have AVX2, and `4 * N` bytes must be readable at every offset. Each number holds two offsets.
#[inline(always)]
pub unsafe fn gather<const N: usize>(base: *const u8, offsets: &[u64; 4]) -> [__m256i; N] {
    // SAFETY: passed on to the caller.
    unsafe {
        // Loads of what a vector store has just written are slow, so each takes two offsets.
        let twos = each!(two in 4 => load_opaquely(offsets, two));
        macro_rules! offset {
            ($lane:expr) => {
                (twos[$lane >> 1] >> ($lane % 2 * 32)) as u32 as usize
            };
        }
        macro_rules! at {
            ($lane:expr) => {
                base.add(offset!($lane))
            };
        }
        // Broadcasting loads need no shuffle unit, and blends run on every port.
        macro_rules! word {
            ($lane:expr) => {
                broadcast_word(base, offset!($lane))
            };
        }
        macro_rules! pair {
            ($lane:expr) => {
                _mm256_set1_epi64x(at!($lane).cast::<i64>().read_unaligned())
            };
        }
        let mut words = [_mm256_setzero_si256(); N];
        match words.as_mut_slice() {
            [only] => {
                let [a, b, c, d] = each!(i in 4 => _mm256_blend_epi32::<0xaa>(word!(2 * i), word!(2 * i + 1)));
                *only = _mm256_blend_epi32::<0xf0>(_mm256_blend_epi32::<0xcc>(a, b), _mm256_blend_epi32::<0xcc>(c, d));
            }
            [first, second] => {
                let [a, b, c, d] = each!(i in 4 => _mm256_blend_epi32::<0xcc>(pair!(2 * i), pair!(2 * i + 1)));
                let low = _mm256_castsi256_ps(_mm256_blend_epi32::<0xf0>(a, c));
                let high = _mm256_castsi256_ps(_mm256_blend_epi32::<0xf0>(b, d));
                *first = _mm256_castps_si256(_mm256_shuffle_ps::<0x88>(low, high));
                *second = _mm256_castps_si256(_mm256_shuffle_ps::<0xdd>(low, high));
            }
            all => {
                let rows = each!(i in 4 => _mm256_loadu2_m128i(at!(i + 4).cast(), at!(i).cast()));
                all.copy_from_slice(&transpose(fearless_simd::Avx2::assume_supported(), rows));
            }
        }
        words
    }
}

/// The compiler would extract the value from the vector that was stored there, which costs more than a load.
#[inline(always)]
fn load_opaquely(offsets: &[u64; 4], two: usize) -> u64 {
    // SAFETY: it is a part of the array.
    unsafe { (&raw const offsets[two]).read_volatile() }
}

/// The compiler would make a chain of insertions of several such loads.
#[inline]
#[target_feature(enable = "avx2")]
unsafe fn broadcast_word(base: *const u8, offset: usize) -> __m256i {
    let vector;
    // SAFETY: the caller vouches for the address, and the instruction only changes its result.
    unsafe {
        asm!(
            "vpbroadcastd {}, dword ptr [{} + {}]", out(ymm_reg) vector, in(reg) base, in(reg) offset,
            options(pure, readonly, nostack, preserves_flags),
        )
    };
    vector
}

kernel!(
    #[inline(always)]
    pub fn transpose(_avx2: Avx2, rows: [__m256i; 4]) -> [__m256i; 4] {
        let [a, c] = each!(i in 2 => _mm256_unpacklo_epi32(rows[2 * i], rows[2 * i + 1]));
        let [b, d] = each!(i in 2 => _mm256_unpackhi_epi32(rows[2 * i], rows[2 * i + 1]));
        [
            _mm256_unpacklo_epi64(a, c),
            _mm256_unpackhi_epi64(a, c),
            _mm256_unpacklo_epi64(b, d),
            _mm256_unpackhi_epi64(b, d),
        ]
    }
);

kernel!(
    #[inline(always)]
    pub fn sign_bits(_avx2: Avx2, vector: __m256i) -> u32 {
        let bits;
        // The compiler would merge two of these into a chain of packs that takes twice as long.
        // SAFETY: the token proves AVX, and the instruction only changes its result.
        unsafe {
            asm!("vmovmskps {:e}, {}", out(reg) bits, in(ymm_reg) vector, options(pure, nomem, nostack, preserves_flags))
        };
        bits
    }
);

kernel!(
    #[inline(always)]
    pub fn look_up(_avx2: Avx2, table: [__m256i; 2], indices: __m256i) -> __m256i {
        let [low, high] = each!(half in 2 => _mm256_castsi256_ps(_mm256_permutevar8x32_epi32(table[half], indices)));
        _mm256_castps_si256(_mm256_blendv_ps(low, high, _mm256_castsi256_ps(_mm256_slli_epi32::<28>(indices))))
    }
);

kernel!(
    #[inline(always)]
    pub fn look_up_512(_avx512: Avx512, table: __m512i, indices: __m512i) -> __m512i {
        _mm512_permutexvar_epi32(indices, table)
    }
);

kernel!(
    #[inline(always)]
    pub fn from_half(_avx2: Avx2, low: __m256i, high: __m256i) -> [__m256i; 2] {
        let packed = _mm256_permute4x64_epi64::<0xd8>(_mm256_packus_epi32(low, high));
        let halves = [_mm256_castsi256_si128(packed), _mm256_extracti128_si256::<1>(packed)];
        each!(half in 2 => _mm256_castps_si256(_mm256_cvtph_ps(halves[half])))
    }
);

kernel!(
    #[inline(always)]
    pub fn from_half_512(_avx512: Avx512, bits: __m512i) -> __m512 {
        _mm512_cvtph_ps(_mm512_cvtepi32_epi16(bits))
    }
);

kernel!(
    #[inline(always)]
    pub fn to_half(_avx2: Avx2, value: __m256) -> __m256i {
        _mm256_cvtepu16_epi32(_mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(value))
    }
);

kernel!(
    #[inline(always)]
    pub fn to_half_512(_avx512: Avx512, value: __m512) -> __m512i {
        _mm512_cvtepu16_epi32(_mm512_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(value))
    }
);

/// Transposes the bytes of a quad.
const BYTES_BY_LANE: [u8; 16] = [0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15];

kernel!(
    #[inline(always)]
    pub fn pack_bytes(_avx2: Avx2, channels: [__m256; 4]) -> __m256i {
        let [a, b, c, d] = each!(channel in 4 => _mm256_cvtps_epi32(channels[channel]));
        let bytes = _mm256_packus_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d));
        _mm256_shuffle_epi8(bytes, bytemuck::cast([BYTES_BY_LANE; 2]))
    }
);

kernel!(
    #[inline(always)]
    pub fn pack_bytes_512(_avx512: Avx512, channels: [__m512; 4]) -> __m512i {
        let [a, b, c, d] = each!(channel in 4 => _mm512_cvtps_epi32(channels[channel]));
        let bytes = _mm512_packus_epi16(_mm512_packs_epi32(a, b), _mm512_packs_epi32(c, d));
        _mm512_shuffle_epi8(bytes, _mm512_broadcast_i32x4(bytemuck::cast(BYTES_BY_LANE)))
    }
);

kernel!(
    #[inline(always)]
    pub fn scale_rounded(_avx2: Avx2, values: __m256i, fractions: __m256i) -> __m256i {
        _mm256_mulhrs_epi16(values, fractions)
    }
);

kernel!(
    #[inline(always)]
    pub fn scale_rounded_512(_avx512: Avx512, values: __m512i, fractions: __m512i) -> __m512i {
        _mm512_mulhrs_epi16(values, fractions)
    }
);
