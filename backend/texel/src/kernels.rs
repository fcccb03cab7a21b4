//! The part of a texture operation that depends on the format: reading texels at given offsets, and weighting them.
//!
//! Common formats get the generic code compiled with their row of the format table as a constant.

#[cfg(target_arch = "x86_64")]
mod avx2;

use fearless_simd::{u32x4, u64x2};

use crate::codec::{gather_texels, read_texels};
use crate::cpu::entry;
use crate::route::{general_routine, routine};
use crate::sample::{Footprint, WEIGHT_ONE};
use crate::simd::*;
use crate::{
    CompareOp, Cpu, Format, FormatInfo, Numeric, Routine, View, ViewKind, access, decode, decode_channel, dispatch,
    each, encode, encode_lanes,
};

type Texels = [Lanes; 4];

/// Each needs offsets of texels inside the view. None applies the view's swizzle.
#[derive(Clone, Copy, Debug)]
pub struct Kernels {
    /// The texel at each lane's offset from an address.
    pub read: unsafe fn(&View, *const u8, &Lanes, &mut Texels),
    /// Serves fetches from a 2D view, swizzle and all, if the format has code of its own for them.
    pub fetch: Option<Routine>,
    /// The weighted sum of the footprints' texels.
    pub filter: unsafe fn(&View, &[Footprint], &mut Texels),
    /// The sum of the weights of the texels that pass a comparison with the reference.
    pub compare: unsafe fn(&View, &[Footprint], CompareOp, &Lanes, &mut Lanes),
    /// Turns components into words, in place.
    pub encode: unsafe fn(&View, &mut Texels),
}

/// Picks `$kernel`, with `$info` a constant, for the listed formats.
macro_rules! specialize {
    ($format:expr, $info:ident in [$($name:ident)*] => $kernel:expr, else $general:expr) => {
        match $format {
            $(Format::$name => {
                const $info: &FormatInfo = Format::$name.info();
                $kernel
            })*
            _ => $general,
        }
    };
}

impl Kernels {
    pub const NONE: Kernels = Kernels {
        read: |_, _, _, _| {},
        fetch: None,
        filter: |_, _, _| {},
        compare: |_, _, _, _, _| {},
        encode: |_, _| {},
    };

    pub fn new(cpu: Cpu, format: Format) -> Kernels {
        let general = Kernels::general(cpu);
        let format = match format {
            Format::A8B8G8R8Unorm => Format::R8G8B8A8Unorm,
            Format::A8B8G8R8Srgb => Format::R8G8B8A8Srgb,
            Format::D16Unorm => Format::R16Unorm,
            Format::D32Sfloat => Format::R32Sfloat,
            Format::R32Sint => Format::R32Uint,
            Format::R32G32Sint => Format::R32G32Uint,
            Format::R32G32B32A32Sint => Format::R32G32B32A32Uint,
            other => other,
        };
        let (read, fetch) = specialize!(format, INFO in [
            R8Unorm R8Uint R8G8Unorm R8G8B8A8Unorm B8G8R8A8Unorm R8G8B8A8Srgb B8G8R8A8Srgb R8G8B8A8Snorm R8G8B8A8Uint
            R5G6B5Unorm A2B10G10R10Unorm B10G11R11Ufloat X8D24Unorm R16Unorm R16G16Unorm R16G16B16A16Unorm R16Uint
            R16Sfloat R16G16Sfloat R16G16B16A16Sfloat R32Uint R32G32Uint R32G32B32A32Uint R32Sfloat R32G32Sfloat
            R32G32B32A32Sfloat
        ] => (
            entry!(cpu, ["Rust"] |simd, _view: &View, base: *const u8, offsets: &Lanes, out: &mut Texels| {
                // SAFETY: the offsets are inside the view.
                unsafe { read(simd, INFO, base, offsets, out) }
            } else general.read),
            Some(routine!(cpu, |simd, view, _sampler, operands, request, mask| {
                if const { INFO.bytes >= 4 } && let Some(pairs) = access::locate_pairs(simd, INFO.bytes, view, operands, request) {
                    return store_decoded(INFO, load_pairs(simd, INFO.bytes, view.surface.base, pairs), &mut operands.texel);
                }
                let located = access::locate(simd, ViewKind::D2, INFO.bytes, view, operands, request);
                read(simd, INFO, view.surface.base, &located.offsets, &mut operands.texel);
                access::finish_fetch(view, &located, operands, mask)
            }, else general_routine(cpu))),
        ), else (general.read, None));

        let filter = specialize!(format, INFO in [
            R8Unorm R8G8Unorm R8G8B8A8Unorm B8G8R8A8Unorm R8G8B8A8Srgb B8G8R8A8Srgb A2B10G10R10Unorm B10G11R11Ufloat
            R8Snorm R8G8Snorm R8G8B8A8Snorm R5G6B5Unorm R4G4B4A4Unorm A1R5G5B5Unorm E5B9G9R9Ufloat X8D24Unorm
            R16Unorm R16G16Unorm R16G16B16A16Unorm R16G16Snorm R16Sfloat R16G16Sfloat R16G16B16A16Sfloat
            R32Sfloat R32G32Sfloat R32G32B32A32Sfloat
        ] => entry!(cpu, ["Rust"] |simd, view: &View, footprints: &[Footprint], out: &mut Texels| {
            // SAFETY: the footprints are inside the view.
            unsafe {
                if const { is_byte_unorm(INFO) || INFO.is_srgb() } {
                    filter_bytes(simd, INFO, view, footprints, out)
                } else {
                    filter_floats(simd, INFO, view, footprints, out)
                }
            }
        } else general.filter), else general.filter);

        let compare = specialize!(format, INFO in [R16Unorm X8D24Unorm R32Sfloat] => entry!(
            cpu, ["Rust"] |simd, view: &View, footprints: &[Footprint], op: CompareOp, reference: &Lanes, out: &mut Lanes| {
                // SAFETY: the footprints are inside the view.
                out.store(unsafe { compare(INFO, view, footprints, op, reference.floats(simd)) });
            } else general.compare
        ), else general.compare);

        let encode = specialize!(format, INFO in [
            R8Unorm R8G8Unorm R8G8B8A8Unorm B8G8R8A8Unorm A2B10G10R10Unorm B10G11R11Ufloat R16Sfloat R16G16Sfloat
            R16G16B16A16Sfloat R32Uint R32G32Uint R32G32B32A32Uint R32Sfloat R32G32Sfloat R32G32B32A32Sfloat
        ] => entry!(
            cpu, ["Rust"] |simd, _view: &View, texels: &mut Texels| {
                let words = encode(simd, INFO, each!(index in 4 => texels[index].uints(simd)));
                let _ = each!(word in 4 => if word < INFO.words() { texels[word].store(words[word]) });
            } else general.encode
        ), else general.encode);

        Kernels { read, fetch, filter, compare, encode }
    }

    fn general(cpu: Cpu) -> Kernels {
        Kernels {
            read: entry!(cpu, ["Rust"] |simd, view: &View, base: *const u8, offsets: &Lanes, out: &mut Texels| {
                // SAFETY: the offsets are inside the view.
                unsafe { read_texels(Cpu::of(simd), &view.info, base, offsets, out) }
            }),
            fetch: None,
            filter: entry!(cpu, ["Rust"] |simd, view: &View, footprints: &[Footprint], out: &mut Texels| {
                // SAFETY: the footprints are inside the view.
                unsafe { filter_any(Cpu::of(simd), view, footprints, out) }
            }),
            compare: entry!(
                cpu, ["Rust"] |simd, view: &View, footprints: &[Footprint], op: CompareOp, reference: &Lanes, out: &mut Lanes| {
                    // SAFETY: the footprints are inside the view.
                    out.store(unsafe { compare(&view.info, view, footprints, op, reference.floats(simd)) });
                }
            ),
            encode: entry!(cpu, ["Rust"] |simd, view: &View, texels: &mut Texels| {
                encode_lanes(Cpu::of(simd), &view.info, texels)
            }),
        }
    }
}

/// Whether every channel is a byte that stands for a fraction of 255.
pub const fn is_byte_unorm(info: &FormatInfo) -> bool {
    matches!(info.numeric, Numeric::Unorm) && info.channels[0].bits == 8
}

#[inline(always)]
pub unsafe fn read<S: Simd>(simd: S, info: &FormatInfo, base: *const u8, offsets: &Lanes, out: &mut Texels) {
    // SAFETY: passed on to the caller.
    store_decoded(info, unsafe { gather_texels(simd, info.bytes, base, offsets) }, out);
}

#[inline(always)]
fn store_decoded<S: Simd>(info: &FormatInfo, words: [u32x16<S>; 4], out: &mut Texels) {
    let simd = words[0].simd;
    let _ =
        each!(index in 4 => out[index].store(decode_channel(simd, info, index, words[info.channels[index].word()])));
}

/// The words of eight pairs of neighbouring texels of 4, 8 or 16 bytes.
#[inline(always)]
unsafe fn load_pairs<S: Simd>(simd: S, bytes: u8, base: *const u8, pairs: [[usize; 2]; 4]) -> [u32x16<S>; 4] {
    macro_rules! joined {
        ($quad:ident => $vector:expr) => {{
            let [a, b, c, d] = each!($quad in 4 => $vector);
            a.combine(b).combine(c.combine(d)).bitcast::<u32x16<S>>()
        }};
    }
    // SAFETY: the caller vouches for both texels of each pair.
    unsafe {
        macro_rules! four_words {
            ($offset:expr) => {
                u32x4::load_array(simd, base.add($offset).cast::<[u32; 4]>().read_unaligned())
            };
        }
        match bytes {
            4 => {
                [joined!(quad => u64x2::load_array(simd, each!(pair in 2 => base.add(pairs[quad][pair]).cast::<u64>().read_unaligned())));
                    4]
            }
            8 => {
                let [upper, lower] = each!(pair in 2 => joined!(quad => four_words!(pairs[quad][pair])));
                transpose_quads([upper, quad_shuffle(upper, [2, 3, 2, 3]), lower, quad_shuffle(lower, [2, 3, 2, 3])])
            }
            _ => {
                transpose_quads(each!(lane in 4 => joined!(quad => four_words!(pairs[quad][lane / 2] + lane % 2 * 16))))
            }
        }
    }
}

/// The words of the left and the right texel of one row of a footprint. Neighbours take one load for both.
#[inline(always)]
unsafe fn gather_row<S: Simd>(
    simd: S,
    bytes: u8,
    view: &View,
    footprint: &Footprint,
    row: usize,
) -> [[u32x16<S>; 4]; 2] {
    let texels = each!(column in 2 => footprint.texel(view, row, column));
    // SAFETY: the caller's footprint is inside the view, and the padding covers the rest of a load.
    unsafe {
        if footprint.adjacent && matches!(bytes, 1 | 2 | 4 | 8) {
            let both @ [a, b, c, d] = gather_texels(simd, 2 * bytes, texels[0].0, texels[0].1);
            let right = match bytes {
                4 => [b; 4],
                8 => [c, d, c, d],
                _ => [a >> (8 * u32::from(bytes)); 4],
            };
            [both, right]
        } else {
            each!(column in 2 => gather_texels(simd, bytes, texels[column].0, texels[column].1))
        }
    }
}

/// Filters in integers. One multiply-add weights a channel of a row's two texels.
#[inline(always)]
pub unsafe fn filter_bytes<S: Simd>(
    simd: S,
    info: &FormatInfo,
    view: &View,
    footprints: &[Footprint],
    out: &mut Texels,
) {
    let mut sums = [i32x16::splat(simd, 0); 4];
    for footprint in footprints {
        for row in 0..2 {
            // SAFETY: passed on to the caller.
            let [[left, ..], [right, ..]] = unsafe { gather_row(simd, info.bytes, view, footprint, row) };
            let weights: i16x32<S> = footprint.weights[row].uints(simd).bitcast();
            let halves = [(left & 0xffff) | (right << 16), (left >> 16) | (right & 0xffff_0000)];
            let _ = each!(byte in 4 => if byte < usize::from(info.bytes) {
                let half: u16x32<S> = halves[byte / 2].bitcast();
                let pair = if byte.is_multiple_of(2) { half & 0xff } else { half >> 8 };
                let pair = if info.is_srgb() && byte < 3 { srgb_to_fixed(pair) } else { pair.bitcast() };
                sums[byte] += pair.pairwise_dot_product(weights);
            });
        }
    }
    *out = each!(index in 4 => {
        let sum: f32x16<S> = sums[usize::from(info.channels[index].offset / 8) % 4].to_float();
        let one = if info.is_srgb() && index < 3 { i16::MAX as f32 } else { 255.0 };
        finish(info, index, sum * (1.0 / one / WEIGHT_ONE as f32))
    });
}

/// Takes sRGB codes to linear light, in which 32,767 is 1. The curve is the linear segment plus a minimax fit of the
/// rest, and is within a twelfth of the step to the next code.
#[inline(always)]
fn srgb_to_fixed<S: Simd>(codes: u16x32<S>) -> i16x32<S> {
    let [cubic, square, linear, slope] = each!(i in 4 => i16x32::splat(codes.simd, [-3941, 17001, -12297, 2546][i]));
    let past_knee: i16x32<S> = (codes << 7).saturating_sub(1332).bitcast();
    let factor = scale_rounded(scale_rounded(cubic, past_knee) + square, past_knee) + linear;
    let curve = scale_rounded(scale_rounded(factor, past_knee) + past_knee, past_knee);
    curve + scale_rounded((codes << 7).bitcast(), slope)
}

/// Sums each column on its own, then adds the two.
#[inline(always)]
unsafe fn filter_floats<S: Simd>(simd: S, info: &FormatInfo, view: &View, footprints: &[Footprint], out: &mut Texels) {
    // SAFETY: passed on to the caller.
    let sums = unsafe { sum_floats(simd, info, view, footprints) };
    let [red, green, blue, alpha] = each!(index in 4 => sums[index].simd_eq(sums[index]));
    if info.numeric == Numeric::Float && (red & green & blue & alpha).any_false() {
        // It may come from an infinite texel without weight, which must not count.
        // SAFETY: passed on to the caller.
        return unsafe { filter_any(Cpu::of(simd), view, footprints, out) };
    }
    *out = each!(index in 4 => finish(info, index, sums[index]));
}

#[inline(always)]
unsafe fn sum_floats<S: Simd>(simd: S, info: &FormatInfo, view: &View, footprints: &[Footprint]) -> [f32x16<S>; 4] {
    #[cfg(target_arch = "x86_64")]
    if let (Some(token), Numeric::Float, 16..) = (simd.level().as_avx2(), info.numeric, info.channels[3].bits) {
        // SAFETY: passed on to the caller.
        return unsafe { avx2::sum(simd, token, info.bytes, view, footprints) };
    }
    let mut sums = [[f32x16::splat(simd, 0.0); 4]; 2];
    for footprint in footprints {
        for row in 0..2 {
            // SAFETY: passed on to the caller.
            let words = unsafe { gather_row(simd, info.bytes, view, footprint, row) };
            sums = each!(column in 2 => {
                add_weighted(sums[column], decode(simd, info, words[column]), footprint.weight(simd, row, column))
            });
        }
    }
    each!(index in 4 => sums[0][index] + sums[1][index])
}

/// Gives the same bits as the filters above, for any format.
#[inline(never)]
unsafe fn filter_any(cpu: Cpu, view: &View, footprints: &[Footprint], out: &mut Texels) {
    let bytes = is_byte_unorm(&view.info);
    let info = FormatInfo { numeric: if bytes { Numeric::Uscaled } else { view.info.numeric }, ..view.info };
    // SAFETY: passed on to the caller.
    dispatch!(cpu, simd => unsafe {
        if info.is_srgb() {
            return filter_bytes(simd, &info, view, footprints, out);
        }
        let mut sums = [[f32x16::splat(simd, 0.0); 4]; 2];
        for footprint in footprints {
            for tap in 0..4 {
                let (base, offsets) = footprint.texel(view, tap / 2, tap % 2);
                read_texels(cpu, &info, base, offsets, out);
                let weight = footprint.weight(simd, tap / 2, tap % 2);
                let texel = each!(index in 4 => weight.simd_gt(0).select(out[index].uints(simd), weight.bitcast()));
                sums[tap % 2] = add_weighted(sums[tap % 2], texel, weight);
            }
        }
        *out = each!(index in 4 => {
            let sum = (sums[0][index] + sums[1][index]) * if bytes { 1.0 / 255.0 } else { 1.0 };
            // Which operand's NaN comes out of a sum depends on the instruction that the compiler picks.
            finish(&info, index, sum.simd_eq(sum).select(sum, f32x16::splat(simd, f32::NAN)))
        });
    })
}

#[inline(always)]
fn add_weighted<S: Simd>(sums: [f32x16<S>; 4], texel: [u32x16<S>; 4], weight: i32x16<S>) -> [f32x16<S>; 4] {
    let fraction = weight.to_float::<f32x16<S>>() * (1.0 / WEIGHT_ONE as f32);
    each!(index in 4 => texel[index].bitcast::<f32x16<S>>().fused(fraction, sums[index]))
}

/// A filtered channel, or the constant for a missing one.
#[inline(always)]
fn finish<S: Simd>(info: &FormatInfo, index: usize, sum: f32x16<S>) -> Lanes {
    match info.channels[index].bits {
        0 => Lanes::splat(if index == 3 { info.one() } else { 0 }),
        _ => Lanes::of(sum),
    }
}

#[inline(always)]
unsafe fn compare<S: Simd>(
    info: &FormatInfo,
    view: &View,
    footprints: &[Footprint],
    op: CompareOp,
    reference: f32x16<S>,
) -> f32x16<S> {
    let simd = reference.simd;
    let mut sum = i32x16::splat(simd, 0);
    for footprint in footprints {
        for row in 0..2 {
            // SAFETY: passed on to the caller.
            let words = unsafe { gather_row(simd, info.bytes.min(4), view, footprint, row) };
            for (column, [word, ..]) in words.into_iter().enumerate() {
                let passed = op.test(reference, decode_channel(simd, info, 0, word).bitcast());
                sum = passed.select(sum + footprint.weight(simd, row, column), sum);
            }
        }
    }
    sum.to_float::<f32x16<S>>() * (1.0 / WEIGHT_ONE as f32)
}
