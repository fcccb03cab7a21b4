//! Converts between texels in memory and the four 32-bit components that shaders see.
//!
//! A texel is up to four little-endian *words*; bits past its size are ignored. Components are the bits of floats or,
//! for integer formats, of integers. With a constant [`FormatInfo`], the inlined functions fold into a fast path.

use crate::simd::*;
use crate::{Channel, Cpu, FormatInfo, Numeric, dispatch, each};

/// Adding this to a float of magnitude under 2^22 leaves the nearest integer in the low bits.
pub(crate) const ROUNDER: f32 = 12_582_912.0;

/// Unpacks texels to RGBA. Missing colours are 0, and missing alpha is 1.
#[inline(always)]
pub fn decode<S: Simd>(simd: S, info: &FormatInfo, words: [u32x16<S>; 4]) -> [u32x16<S>; 4] {
    each!(index in 4 => decode_channel(simd, info, index, words[info.channels[index].word()]))
}

/// Packs RGBA into texels, clamping and rounding to nearest. NaN becomes 0 in formats that lack it.
#[inline(always)]
pub fn encode<S: Simd>(simd: S, info: &FormatInfo, components: [u32x16<S>; 4]) -> [u32x16<S>; 4] {
    let mut words = [u32x16::splat(simd, 0); 4];
    if info.numeric == Numeric::SharedExponent {
        words[0] = encode_shared_exponent(components);
    } else {
        let _ =
            each!(index in 4 => words[info.channels[index].word()] |= encode_channel(info, index, components[index]));
    }
    words
}

/// [`decode`] in place, for a format that is not a constant.
#[inline(never)]
pub fn decode_lanes(cpu: Cpu, info: &FormatInfo, texels: &mut [Lanes; 4]) {
    dispatch!(cpu, simd => {
        let words = each!(word in 4 => texels[word].uints(simd));
        for (index, component) in texels.iter_mut().enumerate() {
            component.store(decode_channel(simd, info, index, words[info.channels[index].word()]));
        }
    });
}

/// [`encode`] in place, for a format that is not a constant.
#[inline(never)]
pub fn encode_lanes(cpu: Cpu, info: &FormatInfo, texels: &mut [Lanes; 4]) {
    dispatch!(cpu, simd => {
        let components = each!(index in 4 => texels[index].uints(simd));
        *texels = [Lanes::ZERO; 4];
        if info.numeric == Numeric::SharedExponent {
            return texels[0].store(encode_shared_exponent(components));
        }
        for (index, &component) in components.iter().enumerate() {
            let word = &mut texels[info.channels[index].word()];
            word.store(word.uints(simd) | encode_channel(info, index, component));
        }
    });
}

/// Packs one texel, such as a clear value.
pub fn encode_one(info: &FormatInfo, components: [u32; 4]) -> [u32; 4] {
    let mut texels = components.map(Lanes::splat);
    encode_lanes(Cpu::BASELINE, info, &mut texels);
    texels.map(|word| word.0[0])
}

/// Unpacks one texel.
pub fn decode_one(info: &FormatInfo, words: [u32; 4]) -> [u32; 4] {
    let mut texels = words.map(Lanes::splat);
    decode_lanes(Cpu::BASELINE, info, &mut texels);
    texels.map(|component| component.0[0])
}

#[inline(always)]
fn numeric_of(info: &FormatInfo, index: usize) -> Numeric {
    if index == 3 && info.is_srgb() { Numeric::Unorm } else { info.numeric }
}

/// Component `index` of the texels, from the word that holds it.
#[inline(always)]
pub fn decode_channel<S: Simd>(simd: S, info: &FormatInfo, index: usize, word: u32x16<S>) -> u32x16<S> {
    let channel = info.channels[index];
    let bits = u32::from(channel.bits);
    match bits {
        0 => return u32x16::splat(simd, if index == 3 { info.one() } else { 0 }),
        32 => return word,
        _ => {}
    }
    let numeric = numeric_of(info, index);
    let field: i32x16<S> = if matches!(numeric, Numeric::Snorm | Numeric::Sscaled | Numeric::Sint) {
        (word << (32 - bits - channel.shift())).bitcast::<i32x16<S>>() >> (32 - bits)
    } else {
        ((word >> channel.shift()) & channel.max()).bitcast()
    };
    let number: f32x16<S> = field.to_float();
    let value = match numeric {
        Numeric::Uint | Numeric::Sint => return field.bitcast(),
        Numeric::Uscaled | Numeric::Sscaled => number,
        // A product with the reciprocal can be off by a whole step at 24 bits.
        Numeric::Unorm if bits > 16 => number / channel.max() as f32,
        Numeric::Unorm => number * (1.0 / channel.max() as f32),
        Numeric::Snorm => (number * (1.0 / (channel.max() >> 1) as f32)).max(-1.0),
        Numeric::Srgb => srgb_to_linear(number),
        Numeric::Float => from_half((field << 15u32.saturating_sub(bits)).bitcast()),
        Numeric::SharedExponent => number * (((word >> 27) + (127 - SHARED_BIAS)) << 23).bitcast::<f32x16<S>>(),
    };
    value.bitcast()
}

/// The bits that component `index` contributes to its word.
#[inline(always)]
fn encode_channel<S: Simd>(info: &FormatInfo, index: usize, component: u32x16<S>) -> u32x16<S> {
    let channel = info.channels[index];
    match channel.bits {
        0 => return u32x16::splat(component.simd, 0),
        32 => return component,
        _ => {}
    }
    let value: f32x16<S> = component.bitcast();
    let (max, signed_max) = (channel.max(), (channel.max() >> 1) as i32);
    let field: u32x16<S> = match numeric_of(info, index) {
        Numeric::Uint => component.min(max),
        Numeric::Sint => component.bitcast::<i32x16<S>>().max(!signed_max).min(signed_max).bitcast(),
        Numeric::Unorm if channel.bits > 16 => {
            (clamp(value, 0.0, 1.0) * max as f32).round_ties_even().to_int::<i32x16<S>>().bitcast()
        }
        Numeric::Unorm => saturate(value).fused(max as f32, ROUNDER).bitcast(),
        Numeric::Snorm => clamp(zero_nan(value), -1.0, 1.0).fused(signed_max as f32, ROUNDER).bitcast(),
        Numeric::Uscaled => (clamp(value, 0.0, max as f32) + ROUNDER).bitcast(),
        Numeric::Sscaled => (clamp(zero_nan(value), !signed_max as f32, signed_max as f32) + ROUNDER).bitcast(),
        Numeric::Srgb => (linear_to_srgb(value) + ROUNDER).bitcast(),
        Numeric::Float if channel.bits == 16 => to_half(value),
        Numeric::Float | Numeric::SharedExponent => encode_unsigned_float(channel, value),
    };
    (field & max) << channel.shift()
}

#[inline(always)]
fn zero_nan<S: Simd>(value: f32x16<S>) -> f32x16<S> {
    value.simd_eq(value).select(value, f32x16::splat(value.simd, 0.0))
}

/// Takes a code from 0 to 255 to linear light, within 3e-5. The curve is a minimax fit that is exact at 255.
#[inline(always)]
fn srgb_to_linear<S: Simd>(code: f32x16<S>) -> f32x16<S> {
    let curve = polynomial(
        code,
        [
            -2.776_286_4e-16,
            2.711_791e-13,
            -1.205_004_7e-10,
            4.565_133_7e-8,
            7.711_093e-6,
            1.340_981_7e-4,
            8.807_868_5e-4,
        ],
    );
    code.simd_lt(10.5).select(code * (1.0 / (255.0 * 12.92)), curve)
}

/// Takes linear light to a code from 0 to 255, within 0.02. The curve is a minimax fit in the square root.
#[inline(always)]
fn linear_to_srgb<S: Simd>(value: f32x16<S>) -> f32x16<S> {
    let value = saturate(value);
    let curve = polynomial(
        value.sqrt(),
        [470.223_7, -1_927.228_2, 3_275.209_7, -3_012.284_2, 1_664.743, -618.583_1, 414.101_9, -11.164_71],
    );
    value.simd_lt(0.003_130_8).select(value * (255.0 * 12.92), curve)
}

/// "Unsigned 11-Bit Floating-Point Numbers" and their 10-bit kin: five bits of exponent and no sign.
#[inline(always)]
fn encode_unsigned_float<S: Simd>(channel: Channel, value: f32x16<S>) -> u32x16<S> {
    let simd = value.simd;
    let mantissa_bits = u32::from(channel.bits) - 5;
    let infinity = 31 << mantissa_bits;
    let finite = clamp(value, 0.0, (65536 - (32768 >> mantissa_bits)) as f32);
    // Adding a power of two whose last place is the result's lets the hardware round, denormals included.
    let exponent = (finite.bitcast::<u32x16<S>>() >> 23).max(127 - 14);
    let rounder = (exponent + (23 - mantissa_bits)) << 23;
    let steps = (finite + rounder.bitcast::<f32x16<S>>()).bitcast::<u32x16<S>>() - rounder;
    let field = ((exponent - (127 - 14)) << mantissa_bits) + steps;
    let field = value.simd_eq(f32::INFINITY).select(u32x16::splat(simd, infinity), field);
    value.simd_eq(value).select(field, u32x16::splat(simd, channel.max()))
}

/// The bias of a shared exponent, plus the bits of a mantissa.
const SHARED_BIAS: u32 = 15 + 9;

/// "RGB to Shared Exponent Conversion".
#[inline(always)]
fn encode_shared_exponent<S: Simd>(components: [u32x16<S>; 4]) -> u32x16<S> {
    let colors = each!(index in 3 => clamp(components[index].bitcast(), 0.0, 65408.0));
    let largest: u32x16<S> = colors[0].max(colors[1]).max(colors[2]).bitcast();
    // Rounding the largest colour to nine bits may carry into its exponent.
    let exponent = ((largest + (1 << 14)) >> 23).max(127 - 16) - (127 - 16);
    let scale: f32x16<S> = ((u32x16::splat(largest.simd, 127 + SHARED_BIAS) - exponent) << 23).bitcast();
    let [red, green, blue] =
        each!(index in 3 => (colors[index] * scale + 0.5).to_int::<i32x16<S>>().bitcast::<u32x16<S>>());
    red | (green << 9) | (blue << 18) | (exponent << 27)
}

/// Reads the texels of `bytes` bytes at each lane's offset from `base`, as words.
///
/// # Safety
/// 16 bytes must be readable at every offset.
#[inline(always)]
pub(crate) unsafe fn gather_texels<S: Simd>(simd: S, bytes: u8, base: *const u8, offsets: &Lanes) -> [u32x16<S>; 4] {
    let zero = u32x16::splat(simd, 0);
    // SAFETY: passed on to the caller.
    unsafe {
        match bytes {
            ..=4 => [gather_words::<S, 1>(simd, base, offsets)[0], zero, zero, zero],
            5..=8 => {
                let [low, high] = gather_words(simd, base, offsets);
                [low, high, zero, zero]
            }
            _ => gather_words(simd, base, offsets),
        }
    }
}

/// Reads and decodes the texel at each lane's offset from `base`.
///
/// # Safety
/// 16 bytes must be readable at every offset.
#[inline(never)]
pub(crate) unsafe fn read_texels(cpu: Cpu, info: &FormatInfo, base: *const u8, offsets: &Lanes, out: &mut [Lanes; 4]) {
    dispatch!(cpu, simd => {
        // SAFETY: passed on to the caller.
        let words = unsafe { gather_texels(simd, info.bytes, base, offsets) };
        for (index, component) in out.iter_mut().enumerate() {
            component.store(decode_channel(simd, info, index, words[info.channels[index].word()]));
        }
    });
}

/// Writes the texels of `bytes` bytes in the lanes of `mask`, each at its offset from `base`.
///
/// # Safety
/// Those texels must be writable.
pub(crate) unsafe fn scatter_texels(bytes: u8, base: *mut u8, offsets: &Lanes, words: &[Lanes; 4], mask: u32) {
    macro_rules! sizes {
        ($($size:literal)*) => {
            match bytes {
                $($size => {
                    let write = |lane: usize| {
                        let (texel, offset) = (each!(word in 4 => words[word].0[lane % LANES]), offsets.0[lane % LANES]);
                        // SAFETY: passed on to the caller.
                        unsafe { base.add(offset as usize).copy_from_nonoverlapping(texel.as_ptr().cast(), $size) }
                    };
                    if mask as u16 == u16::MAX { (0..LANES).for_each(write) } else { active_lanes(mask).for_each(write) }
                })*
                _ => unreachable!("no format has texels of {bytes} bytes"),
            }
        };
    }
    sizes!(1 2 3 4 6 8 12 16)
}
