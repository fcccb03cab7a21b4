//! Batches of 16 lanes, and the operations on them that `fearless_simd` lacks.
//!
//! `use cranepipe_texel::simd::*` brings in the vector types and their traits too.

#[cfg(target_arch = "x86_64")]
pub(crate) mod x86;

use bytemuck::{Pod, Zeroable};
pub use fearless_simd::prelude::*;
pub use fearless_simd::{f32x16, i16x32, i32x16, mask32x16, u8x64, u16x32, u32x16};
use half::f16;

use crate::each;

/// A batch is four 2x2 quads. Lanes `4q..4q + 4` are the top left, top right, bottom left and bottom right of quad `q`.
pub const LANES: usize = 16;

/// One 32-bit value for each lane, in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Lanes(pub [u32; LANES]);

impl Lanes {
    pub const ZERO: Lanes = Lanes::splat(0);
    /// Each lane's own number.
    pub const INDICES: Lanes = Lanes([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]);

    #[inline(always)]
    pub const fn splat(bits: u32) -> Lanes {
        Lanes([bits; LANES])
    }

    #[inline(always)]
    pub fn uints<S: Simd>(&self, simd: S) -> u32x16<S> {
        u32x16::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn ints<S: Simd>(&self, simd: S) -> i32x16<S> {
        self.uints(simd).bitcast()
    }

    #[inline(always)]
    pub fn floats<S: Simd>(&self, simd: S) -> f32x16<S> {
        self.uints(simd).bitcast()
    }

    /// The bits of any 512-bit vector.
    #[inline(always)]
    pub fn of<S: Simd>(vector: impl Bytes<Bytes = u8x64<S>>) -> Lanes {
        Lanes(vector.bitcast::<u32x16<S>>().to_array())
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, vector: impl Bytes<Bytes = u8x64<S>>) {
        *self = Lanes::of(vector);
    }
}

#[doc(hidden)]
#[inline(always)]
pub fn call<T>(body: impl FnOnce() -> T) -> T {
    body()
}

/// A multiply-add that rounds once, on every CPU.
pub trait Fused<S: Simd> {
    fn fused(self, factor: impl SimdInto<f32x16<S>, S>, addend: impl SimdInto<f32x16<S>, S>) -> f32x16<S>;
}

impl<S: Simd> Fused<S> for f32x16<S> {
    #[inline(always)]
    fn fused(self, factor: impl SimdInto<f32x16<S>, S>, addend: impl SimdInto<f32x16<S>, S>) -> f32x16<S> {
        // Inlined, the emulation would be most of the driver's code, and of its build time.
        #[inline(never)]
        fn emulate<S: Simd>([a, b, c]: &[f32x16<S>; 3]) -> f32x16<S> {
            a.mul_add_precise(*b, *c)
        }
        if const { cfg!(target_arch = "x86_64") && size_of::<S::f32s>() == 16 } {
            emulate(&[self, factor.simd_into(self.simd), addend.simd_into(self.simd)])
        } else {
            self.mul_add_precise(factor, addend)
        }
    }
}

/// The numbers of the lanes whose bit is set.
#[inline(always)]
pub fn active_lanes(mask: u32) -> impl Iterator<Item = usize> {
    let mut rest = mask as u16;
    std::iter::from_fn(move || {
        let lane = std::num::NonZero::new(rest)?.trailing_zeros() as usize;
        rest &= rest - 1;
        Some(lane)
    })
}

/// A bit for each lane that is negative.
#[inline(always)]
pub fn sign_bits<S: Simd>(vector: i32x16<S>) -> u32 {
    #[cfg(target_arch = "x86_64")]
    if let (Some(avx2), None) = (vector.simd.level().as_avx2(), vector.simd.level().as_avx512()) {
        let (low, high) = vector.split();
        return x86::sign_bits(avx2, low.into()) | x86::sign_bits(avx2, high.into()) << 8;
    }
    vector.simd_lt(0).to_bitmask() as u32
}

/// Limits `value` to `low..=high`. NaN becomes `low`.
#[inline(always)]
pub fn clamp<S: Simd>(
    value: f32x16<S>,
    low: impl SimdInto<f32x16<S>, S>,
    high: impl SimdInto<f32x16<S>, S>,
) -> f32x16<S> {
    at_least(value, low).min(high)
}

/// [`clamp`] from 0 to 1. The upper limit compares bits as integers, which more of a CPU's ports can do.
#[inline(always)]
pub fn saturate<S: Simd>(value: f32x16<S>) -> f32x16<S> {
    at_least(value, 0.0).bitcast::<i32x16<S>>().min(1f32.to_bits() as i32).bitcast()
}

/// The greater of the two. NaN becomes `low`.
#[inline(always)]
pub fn at_least<S: Simd>(value: f32x16<S>, low: impl SimdInto<f32x16<S>, S>) -> f32x16<S> {
    // x86 returns the second operand when the two are unordered.
    if cfg!(target_arch = "x86_64") { value.max(low) } else { value.max_precise(low) }
}

/// Evaluates a polynomial, whose coefficients start at the highest power.
#[inline(always)]
pub fn polynomial<S: Simd, const N: usize>(x: f32x16<S>, coefficients: [f32; N]) -> f32x16<S> {
    let mut sum = f32x16::splat(x.simd, coefficients[0]);
    for &coefficient in &coefficients[1..] {
        sum = sum.fused(x, coefficient);
    }
    sum
}

/// Rearranges each quad: lane `i` of a quad takes the value of its lane `from[i]`.
#[inline(always)]
pub fn quad_shuffle<S: Simd, V: Bytes<Bytes = u8x64<S>>>(vector: V, from: [u8; 4]) -> V {
    let bytes = vector.to_bytes();
    let quad = each!(lane in 4 => u32::from(from[lane]) * 0x0404_0404 + 0x0302_0100);
    let indices = u32x16::block_splat(quad.simd_into(bytes.simd));
    V::from_bytes(bytes.swizzle_dyn_within_blocks(indices.to_bytes()))
}

/// Gives all lanes of each quad the value of its lane `corner`.
#[inline(always)]
pub fn quad_broadcast<S: Simd, V: Bytes<Bytes = u8x64<S>>>(vector: V, corner: u8) -> V {
    quad_shuffle(vector, [corner; 4])
}

/// Transposes the 4x4 matrix in each quad: lane `4q + i` of result `j` is lane `4q + j` of row `i`.
#[inline(always)]
pub fn transpose_quads<S: Simd>(rows: [u32x16<S>; 4]) -> [u32x16<S>; 4] {
    let simd = rows[0].simd;
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = simd.level().as_avx2() {
        let halves = each!(row in 4 => rows[row].split());
        let low = x86::transpose(avx2, each!(row in 4 => halves[row].0.into()));
        let high = x86::transpose(avx2, each!(row in 4 => halves[row].1.into()));
        return each!(column in 4 => x86::join(simd, low[column], high[column]));
    }
    each!(column in 4 => u32x16::from_fn(simd, |lane| rows[lane % 4][lane / 4 * 4 + column]))
}

/// Turns 16 consecutive records of four words into one vector for each word.
#[inline(always)]
pub fn deinterleave4<S: Simd>([a, b, c, d]: [u32x16<S>; 4]) -> [u32x16<S>; 4] {
    let ((even_low, odd_low), (even_high, odd_high)) = (a.deinterleave(b), c.deinterleave(d));
    let ((x, z), (y, w)) = (even_low.deinterleave(even_high), odd_low.deinterleave(odd_high));
    [x, y, z, w]
}

/// The inverse of [`deinterleave4`].
#[inline(always)]
pub fn interleave4<S: Simd>([x, y, z, w]: [u32x16<S>; 4]) -> [u32x16<S>; 4] {
    let ((even_low, even_high), (odd_low, odd_high)) = (x.interleave(z), y.interleave(w));
    let ((a, b), (c, d)) = (even_low.interleave(odd_low), even_high.interleave(odd_high));
    [a, b, c, d]
}

/// Reads `N` consecutive words (1, 2 or 4) at each lane's byte offset from `base`, as one vector for each word.
///
/// It uses plain loads, since hardware gathers are slow on AMD and on Intel with the Downfall mitigation.
///
/// # Safety
/// `4 * N` bytes must be readable at every offset. They need no alignment.
#[inline(always)]
pub unsafe fn gather_words<S: Simd, const N: usize>(simd: S, base: *const u8, offsets: &Lanes) -> [u32x16<S>; N] {
    const { assert!(N == 1 || N == 2 || N == 4) };
    let mut words = [u32x16::splat(simd, 0); N];
    #[cfg(target_arch = "x86_64")]
    if simd.level().as_avx2().is_some() {
        // SAFETY: the level has AVX2, and the caller vouches for the addresses.
        let [low, high] =
            unsafe { each!(half in 2 => x86::gather::<N>(base, &bytemuck::cast_ref::<_, [_; 2]>(offsets)[half])) };
        for word in 0..N {
            words[word] = x86::join(simd, low[word], high[word]);
        }
        return words;
    }
    for (lane, &offset) in offsets.0.iter().enumerate() {
        // SAFETY: the caller vouches for the address.
        let record = unsafe { base.add(offset as usize).cast::<[u32; N]>().read_unaligned() };
        for word in 0..N {
            words[word][lane] = record[word];
        }
    }
    words
}

/// Reads one word at each lane's byte offset from `base`.
///
/// # Safety
/// Four bytes must be readable at every offset.
#[inline(always)]
pub unsafe fn gather<S: Simd>(base: *const u8, offsets: u32x16<S>) -> u32x16<S> {
    // SAFETY: passed on to the caller.
    unsafe { gather_words::<S, 1>(offsets.simd, base, &Lanes::of(offsets))[0] }
}

/// Hints that memory will soon be read. Any address will do.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has the instruction, and it never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
}

/// Like [`prefetch`], for memory that is needed later and should not crowd the first-level cache.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn prefetch_far(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has the instruction, and it never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
}

/// Each lane's entry of a table. Indices wrap.
#[inline(always)]
pub fn look_up<S: Simd>(table: &Lanes, indices: u32x16<S>) -> u32x16<S> {
    let simd = indices.simd;
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = simd.level().as_avx512() {
        return x86::look_up_512(avx512, table.uints(simd).into(), indices.into()).simd_into(simd);
    } else if let Some(avx2) = simd.level().as_avx2() {
        let (table, (low, high)) = (table.uints(simd).split(), indices.split());
        let table = [table.0.into(), table.1.into()];
        return x86::join(simd, x86::look_up(avx2, table, low.into()), x86::look_up(avx2, table, high.into()));
    }
    u32x16::from_fn(simd, |lane| table.0[indices[lane] as usize % LANES])
}

/// Widens the half-precision float in each lane, whose upper 16 bits must be zero.
#[inline(always)]
pub fn from_half<S: Simd>(bits: u32x16<S>) -> f32x16<S> {
    let simd = bits.simd;
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = simd.level().as_avx512() {
        return x86::from_half_512(avx512, bits.into()).simd_into(simd);
    } else if let Some(avx2) = simd.level().as_avx2() {
        let (low, high) = bits.split();
        let [low, high] = x86::from_half(avx2, low.into(), high.into());
        return x86::join(simd, low, high).bitcast();
    }
    bits.to_array().map(|bits| f16::from_bits(bits as u16).to_f32_const()).simd_into(simd)
}

/// Rounds each lane to the nearest half-precision float.
#[inline(always)]
pub fn to_half<S: Simd>(value: f32x16<S>) -> u32x16<S> {
    let simd = value.simd;
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = simd.level().as_avx512() {
        return x86::to_half_512(avx512, value.into()).simd_into(simd);
    } else if let Some(avx2) = simd.level().as_avx2() {
        let (low, high) = value.split();
        return x86::join(simd, x86::to_half(avx2, low.into()), x86::to_half(avx2, high.into()));
    }
    value.to_array().map(|value| u32::from(f16::from_f32_const(value).to_bits())).simd_into(simd)
}

/// Rounds four floats to bytes of one word. They must be from 0 to 32,767, and saturate at 255.
#[inline(always)]
pub fn pack_bytes<S: Simd>(channels: [f32x16<S>; 4]) -> u32x16<S> {
    let simd = channels[0].simd;
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = simd.level().as_avx512() {
        return x86::pack_bytes_512(avx512, each!(channel in 4 => channels[channel].into())).simd_into(simd);
    } else if let Some(avx2) = simd.level().as_avx2() {
        let halves = each!(channel in 4 => channels[channel].split());
        let low = x86::pack_bytes(avx2, each!(channel in 4 => halves[channel].0.into()));
        return x86::join(simd, low, x86::pack_bytes(avx2, each!(channel in 4 => halves[channel].1.into())));
    }
    let [a, b, c, d] = each!(channel in 4 => {
        ((channels[channel].min(255.0) + crate::codec::ROUNDER).bitcast::<u32x16<S>>() & 0xff) << (8 * channel as u32)
    });
    a | b | c | d
}

/// Multiplies 16-bit numbers by fractions of 2^15, rounding to nearest.
#[inline(always)]
pub fn scale_rounded<S: Simd>(values: i16x32<S>, fractions: i16x32<S>) -> i16x32<S> {
    let simd = values.simd;
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = simd.level().as_avx512() {
        return x86::scale_rounded_512(avx512, values.into(), fractions.into()).simd_into(simd);
    } else if let Some(avx2) = simd.level().as_avx2() {
        let (values, fractions) = (values.split(), fractions.split());
        let low = x86::scale_rounded(avx2, values.0.into(), fractions.0.into());
        return x86::join(simd, low, x86::scale_rounded(avx2, values.1.into(), fractions.1.into())).bitcast();
    }
    let (low, high) = values.widening_mul(fractions);
    ((low + (1 << 14)) >> 15).narrow((high + (1 << 14)) >> 15)
}
