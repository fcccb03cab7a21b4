//! Writes the colours of shaded batches into a tile.

use cranepipe_texel::simd::*;
use cranepipe_texel::{Cpu, Format, FormatInfo, Numeric, decode, decode_lanes, dispatch, each, encode, encode_lanes};

use super::batches::Batch;
use super::blend::{AlphaBlend, Equation, Operands, REPLACE, logic, source_channel};
use super::buffers::Buffer;
use super::quads::{load, store};
use super::{BLOCKS, Coverage, EVERY_SAMPLE, sample_lanes};
use crate::pipeline::rows::{FragmentRows, Rows};
use crate::state::{Blend, GraphicsState, LogicOp};

/// What a draw does to one colour attachment.
pub struct ColorOutput {
    pub attachment: usize,
    /// BGRA is treated as RGBA, with the red and blue of everything else here exchanged.
    format: Format,
    /// Of the colour and of the second source. All are below `stride`.
    rows: [[usize; 4]; 2],
    stride: usize,
    /// For the colours and for alpha.
    blend: Option<[Equation; 2]>,
    /// If `blend` is of this kind, and nothing else applies.
    alpha_blend: Option<AlphaBlend>,
    constant: [f32; 4],
    logic: Option<LogicOp>,
    /// The bits of each word that are written, unless all are.
    write_mask: Option<[u32; 4]>,
}

type Words<S> = [u32x16<S>; 4];

/// A format, either known when compiling or not.
trait Codec: Copy {
    fn info(self) -> &'static FormatInfo;
    fn decode<S: Simd>(self, simd: S, words: Words<S>) -> Words<S>;
    fn encode<S: Simd>(self, simd: S, components: Words<S>) -> Words<S>;
}

/// The format with this number.
#[derive(Clone, Copy)]
struct Known<const FORMAT: u32>;

impl<const FORMAT: u32> Codec for Known<FORMAT> {
    #[inline(always)]
    fn info(self) -> &'static FormatInfo {
        const { Format::from_raw(FORMAT).unwrap().info() }
    }

    #[inline(always)]
    fn decode<S: Simd>(self, simd: S, words: Words<S>) -> Words<S> {
        decode(simd, self.info(), words)
    }

    #[inline(always)]
    fn encode<S: Simd>(self, simd: S, components: Words<S>) -> Words<S> {
        encode(simd, self.info(), components)
    }
}

#[derive(Clone, Copy)]
struct Any(Cpu, &'static FormatInfo);

impl Any {
    #[inline(always)]
    fn convert<S: Simd>(self, simd: S, words: Words<S>, convert: fn(Cpu, &FormatInfo, &mut [Lanes; 4])) -> Words<S> {
        let mut lanes = each!(word in 4 => Lanes::of(words[word]));
        convert(self.0, self.1, &mut lanes);
        each!(word in 4 => lanes[word].uints(simd))
    }
}

impl Codec for Any {
    #[inline(always)]
    fn info(self) -> &'static FormatInfo {
        self.1
    }

    #[inline(always)]
    fn decode<S: Simd>(self, simd: S, words: Words<S>) -> Words<S> {
        self.convert(simd, words, decode_lanes)
    }

    #[inline(always)]
    fn encode<S: Simd>(self, simd: S, components: Words<S>) -> Words<S> {
        self.convert(simd, components, encode_lanes)
    }
}

/// The range that colours are clamped to before blending.
#[inline(always)]
fn blending_range(info: &FormatInfo) -> Option<[f32; 2]> {
    match info.numeric {
        Numeric::Unorm | Numeric::Srgb => Some([0.0, 1.0]),
        Numeric::Snorm => Some([-1.0, 1.0]),
        _ => None,
    }
}

impl ColorOutput {
    /// `None` if the draw leaves the attachment as it is.
    pub fn new(attachment: usize, format: Format, rows: &FragmentRows, state: &GraphicsState) -> Option<ColorOutput> {
        let info = format.info();
        let [written, all] = [state.color_write_mask[attachment].into(), 0xf].map(|channels| info.write_mask(channels));
        let (format, order) = match format {
            Format::B8G8R8A8Unorm => (Format::R8G8B8A8Unorm, [2, 1, 0, 3]),
            Format::B8G8R8A8Srgb => (Format::R8G8B8A8Srgb, [2, 1, 0, 3]),
            _ => (format, [0, 1, 2, 3]),
        };
        let blends = |blend: &Blend| {
            state.blend_enable[attachment]
                && !state.logic_op_enable
                && !info.is_integer()
                && [blend.color, blend.alpha] != [REPLACE; 2]
        };
        let [low, high] = blending_range(info).unwrap_or([f32::NEG_INFINITY, f32::INFINITY]);
        let blend = Some(state.blend[attachment]).filter(blends);
        let location = usize::from(state.color_locations[attachment]);
        let first = rows.colors.get(location)?.filter(|_| written != [0; 4] && state.color_write_enable[attachment])?;
        let sources = [first, rows.second_colors[location].unwrap_or(first)];
        assert!(sources.as_flattened().iter().all(|&row| row < rows.count()));
        Some(ColorOutput {
            attachment,
            format,
            rows: sources.map(|rows| order.map(|channel| rows[channel])),
            stride: rows.count(),
            blend: blend.map(|blend| [blend.color, blend.alpha].map(Equation::from)),
            alpha_blend: blend.filter(|_| format == Format::R8G8B8A8Unorm && written == all).and_then(AlphaBlend::new),
            constant: order.map(|channel| state.blend_constants[channel].clamp(low, high)),
            logic: Some(state.logic_op).filter(|_| {
                state.logic_op_enable
                    && !matches!(info.numeric, Numeric::Float | Numeric::SharedExponent | Numeric::Srgb)
            }),
            write_mask: (written != all).then_some(written),
        })
    }

    /// Whether the result does not depend on what was there.
    pub fn replaces(&self) -> bool {
        self.blend.is_none() && self.logic.is_none() && self.write_mask.is_none()
    }

    pub fn is_integer(&self) -> bool {
        self.format.info().is_integer()
    }

    /// Whether it keeps more of a number than 8 bits of fraction.
    pub fn is_precise(&self) -> bool {
        self.is_integer() || self.format.info().channels[0].bits > 8
    }

    pub fn alpha_row(&self) -> usize {
        self.rows[0][3]
    }

    /// With `solid`, the rows of one batch stand for all.
    pub(super) fn merge(&self, cpu: Cpu, buffer: &mut Buffer, list: &[Batch], rows: &[Lanes], solid: bool) {
        let batches = Shaded { list, rows, step: if solid { 0 } else { self.stride }, output: self };
        // Without AVX2, one routine serves every format.
        macro_rules! with {
            ($words:expr, $replaces:expr, |$simd:ident, $second:pat_param, $color:pat_param, $old:pat_param| $new:expr $(, else $other:expr)?) => {
                dispatch!(cpu, $simd => batches.write($simd, buffer, $words, $replaces, #[inline(always)] |$second, $color, $old| $new) $(, else $other)?)
            };
        }
        if let Some(blend) = self.alpha_blend {
            return with!(1, false, |simd, _, color, old| [blend.apply(color, old[0]); 4]);
        }
        if solid && self.replaces() {
            let (info, mut pixel) = (self.format.info(), self.rows[0].map(|row| rows[row]));
            encode_lanes(cpu, info, &mut pixel);
            return with!(info.words(), true, |simd, _, _, _| each!(word in 4 => pixel[word].uints(simd)));
        }
        let any_format = |buffer: &mut Buffer| {
            let codec = Any(cpu, self.format.info());
            dispatch!(cpu, simd => batches.write(simd, buffer, codec.info().words(), false, #[inline(always)] |second, color, old| {
                self.combine(simd, codec, second, color, old)
            }))
        };
        macro_rules! formats {
            ([$($blended:ident)*], [$($replaced:ident)*]) => {
                match self.format {
                    $(Format::$blended if self.replaces() => formats!(@replace Known::<{ Format::$blended as u32 }>),)*
                    $(Format::$replaced if self.replaces() => formats!(@replace Known::<{ Format::$replaced as u32 }>),)*
                    $(Format::$blended => formats!(@combine Known::<{ Format::$blended as u32 }>),)*
                    _ => any_format(buffer),
                }
            };
            (@replace $codec:expr) => {
                with!($codec.info().words(), true, |simd, _, color, _| {
                    $codec.encode(simd, each!(channel in 4 => color[channel].uints(simd)))
                }, else any_format(buffer))
            };
            (@combine $codec:expr) => {
                with!($codec.info().words(), false, |simd, second, color, old| {
                    self.combine(simd, $codec, second, color, old)
                }, else any_format(buffer))
            };
        }
        formats!(
            [
                R8Unorm R8G8B8A8Unorm R8G8B8A8Srgb R5G6B5Unorm A2B10G10R10Unorm B10G11R11Ufloat R16Sfloat R16G16Sfloat
                R16G16B16A16Sfloat R32Sfloat R32G32B32A32Sfloat
            ],
            [
                R8Uint R8G8Unorm R8G8B8A8Snorm R8G8B8A8Uint A2R10G10B10Unorm R16Unorm R16Uint R16G16Unorm R16G16Snorm
                R16G16B16A16Unorm R32Uint R32G32Uint R32G32B32A32Uint R32G32Sfloat
            ]
        )
    }

    #[inline(always)]
    fn combine<S: Simd>(
        &self,
        simd: S,
        codec: impl Codec,
        second: [&Lanes; 4],
        source: [&Lanes; 4],
        old: Words<S>,
    ) -> Words<S> {
        let mut color = each!(channel in 4 => source[channel].uints(simd));
        if let Some(blend) = &self.blend {
            let (decoded, range) = (codec.decode(simd, old), blending_range(codec.info()));
            let blended = Operands {
                source: each!(channel in 4 => source_channel(simd, source[channel], range)),
                second,
                range,
                destination: each!(channel in 4 => decoded[channel].bitcast()),
                constant: &self.constant,
            }
            .blend(blend);
            color = each!(channel in 4 => blended[channel].bitcast());
        }
        let mut new = codec.encode(simd, color);
        if let Some(op) = self.logic {
            new = each!(word in 4 => logic(op, new[word], old[word]));
        }
        if let Some(mask) = self.write_mask {
            new = each!(word in 4 => (new[word] & mask[word]) | (old[word] & !mask[word]));
        }
        new
    }
}

/// Batches after their shader.
#[derive(Clone, Copy)]
struct Shaded<'a> {
    list: &'a [Batch],
    rows: &'a [Lanes],
    /// From the rows of one batch to those of the next.
    step: usize,
    output: &'a ColorOutput,
}

impl Shaded<'_> {
    /// `combine` makes a pixel's `words` of a batch's second source, its colour and the old words, which it does not get if it
    /// `replaces` them.
    #[inline(always)]
    fn write<S: Simd>(
        self,
        simd: S,
        buffer: &mut Buffer,
        words: usize,
        replaces: bool,
        combine: impl Fn([&Lanes; 4], [&Lanes; 4], Words<S>) -> Words<S>,
    ) {
        let (zero, Shaded { list, rows: mut rest, step, output }) = (u32x16::splat(simd, 0), self);
        let (stride, channels) = (output.stride, output.rows[0]);
        macro_rules! each_batch {
            (|$batch:ident, $put:ident| $body:block) => {
                for $batch in list {
                    let (Some(rows), Some(next)) = (rest.get(..stride), rest.get(step..)) else { return };
                    rest = next;
                    // SAFETY: `new` checked that they are below the stride.
                    let [color, second] = each!(source in 2 => each!(channel in 4 => unsafe {
                        rows.get_unchecked([&channels, &output.rows[1]][source][channel])
                    }));
                    let replacement = if replaces { combine(second, color, [zero; 4]) } else { [zero; 4] };
                    macro_rules! $put {
                        ($planes:expr, $lanes:expr) => {{
                            let mut new = replacement;
                            if !replaces {
                                let old = each!(word in 4 => if word < words { load(simd, &mut $planes[word], $batch) } else { zero });
                                new = combine(second, color, old);
                            }
                            let _ = each!(word in 4 => if word < words { store(&mut $planes[word], $batch, $lanes, new[word]) });
                        }};
                    }
                    $body
                }
            };
        }
        if buffer.samples == 1 {
            let planes = &mut buffer.planes[..words];
            return each_batch!(|batch, put| { put!(planes, batch.coverage as u32) });
        }
        each_batch!(|batch, put| {
            for sample in 0..samples_to_write(buffer, batch, replaces) {
                let (planes, lanes) =
                    (&mut buffer.planes[sample * words..][..words], sample_lanes(batch.coverage, sample));
                if replaces || lanes != 0 {
                    put!(planes, lanes);
                }
            }
        })
    }
}

/// While the samples of a block are alike and stay so, only the first is written. Otherwise this splits its blocks.
#[inline(always)]
fn samples_to_write(buffer: &mut Buffer, batch: &Batch, replaces: bool) -> usize {
    let blocks = each!(quad in 4 => usize::from(batch.quads[quad] / 4) % BLOCKS);
    if replaces && batch.whole && batch.coverage == Coverage::MAX {
        buffer.split[blocks[0]] = false;
    }
    let whole_pixels = batch.coverage == Coverage::from(sample_lanes(batch.coverage, 0)) * EVERY_SAMPLE;
    if whole_pixels && !blocks.iter().any(|&block| buffer.split[block]) {
        return 1;
    }
    blocks.into_iter().for_each(|block| buffer.split_block(block));
    buffer.samples
}
