//! Section "Blending" of the Vulkan specification, and its logical operations.

use cranepipe_texel::each;
use cranepipe_texel::simd::*;

use crate::state::{Blend, BlendEquation, BlendFactor, BlendOp, LogicOp};

pub type Color<S> = [f32x16<S>; 4];

/// What the factors are made of.
#[derive(Clone, Copy)]
pub struct Operands<'a, S: Simd> {
    pub source: Color<S>,
    /// Before it is clamped, since few equations need it.
    pub second: [&'a Lanes; 4],
    pub range: Option<[f32; 2]>,
    pub destination: Color<S>,
    pub constant: &'a [f32; 4],
}

/// Reads a channel of a source, within the format's range if it has one.
#[inline(always)]
pub fn source_channel<S: Simd>(simd: S, channel: &Lanes, range: Option<[f32; 2]>) -> f32x16<S> {
    match range {
        Some([0.0, 1.0]) => saturate(channel.floats(simd)),
        Some([low, high]) => clamp(channel.floats(simd), low, high),
        None => channel.floats(simd),
    }
}

const fn sum(src: BlendFactor, dst: BlendFactor) -> BlendEquation {
    BlendEquation { src, dst, op: BlendOp::Add }
}

/// Common equations, for which the factors are folded into the code.
const OVER: BlendEquation = sum(BlendFactor::SrcAlpha, BlendFactor::OneMinusSrcAlpha);
const PREMULTIPLIED: BlendEquation = sum(BlendFactor::One, BlendFactor::OneMinusSrcAlpha);
const ADD: BlendEquation = sum(BlendFactor::One, BlendFactor::One);
const MULTIPLY: BlendEquation = sum(BlendFactor::DstColor, BlendFactor::Zero);
const GLOW: BlendEquation = sum(BlendFactor::SrcAlpha, BlendFactor::One);
pub const REPLACE: BlendEquation = sum(BlendFactor::One, BlendFactor::Zero);

/// An equation in a form that one jump tells apart.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Equation {
    Over,
    Premultiplied,
    Add,
    Multiply,
    Glow,
    Replace,
    Other(BlendEquation),
}

impl From<BlendEquation> for Equation {
    fn from(equation: BlendEquation) -> Equation {
        match equation {
            OVER => Equation::Over,
            PREMULTIPLIED => Equation::Premultiplied,
            ADD => Equation::Add,
            MULTIPLY => Equation::Multiply,
            GLOW => Equation::Glow,
            REPLACE => Equation::Replace,
            other => Equation::Other(other),
        }
    }
}

/// A blend into four normalized bytes that adds, with factors that depend on the source's alpha at most. Most blending
/// is of this kind, and it needs neither branches nor the destination as fractions.
#[derive(Clone, Copy)]
pub struct AlphaBlend {
    /// For the colours and for alpha, the source's and the destination's factor as `[slope, constant]` of the source's
    /// alpha. The source's includes the scale to bytes.
    factors: [[[f32; 2]; 2]; 2],
}

impl AlphaBlend {
    pub fn new(blend: Blend) -> Option<AlphaBlend> {
        let line = |factor, scale: f32| match factor {
            BlendFactor::Zero => Some([0.0, 0.0]),
            BlendFactor::One => Some([0.0, scale]),
            BlendFactor::SrcAlpha => Some([scale, 0.0]),
            BlendFactor::OneMinusSrcAlpha => Some([-scale, scale]),
            _ => None,
        };
        let lines =
            |BlendEquation { src, dst, op }| Some([line(src, 255.0)?, line(dst, 1.0)?]).filter(|_| op == BlendOp::Add);
        Some(AlphaBlend { factors: [lines(blend.color)?, lines(blend.alpha)?] })
    }

    #[inline(always)]
    pub fn apply<S: Simd>(&self, source: [&Lanes; 4], old: u32x16<S>) -> u32x16<S> {
        let alpha = saturate(source[3].floats(old.simd));
        pack_bytes(each!(channel in 4 => {
            let [own, behind] = each!(side in 2 => {
                let [slope, constant] = self.factors[channel / 3][side];
                alpha.fused(slope, constant)
            });
            let byte: f32x16<S> = ((old >> (8 * channel as u32)) & 0xff).bitcast::<i32x16<S>>().to_float();
            saturate(source[channel].floats(old.simd)).fused(own, byte * behind)
        }))
    }
}

impl<S: Simd> Operands<'_, S> {
    #[inline(always)]
    fn factor(&self, factor: BlendFactor, channel: usize) -> f32x16<S> {
        use BlendFactor::*;
        let simd = self.source[0].simd;
        let value = match factor {
            Zero | One => f32x16::splat(simd, 0.0),
            SrcColor | OneMinusSrcColor => self.source[channel],
            DstColor | OneMinusDstColor => self.destination[channel],
            SrcAlpha | OneMinusSrcAlpha => self.source[3],
            DstAlpha | OneMinusDstAlpha => self.destination[3],
            ConstantColor | OneMinusConstantColor => f32x16::splat(simd, self.constant[channel]),
            ConstantAlpha | OneMinusConstantAlpha => f32x16::splat(simd, self.constant[3]),
            Src1Color | OneMinusSrc1Color => source_channel(simd, self.second[channel], self.range),
            Src1Alpha | OneMinusSrc1Alpha => source_channel(simd, self.second[3], self.range),
            SrcAlphaSaturate if channel == 3 => f32x16::splat(simd, 1.0),
            SrcAlphaSaturate => self.source[3].min(1.0 - self.destination[3]),
        };
        let inverted =
            matches!(factor, One | OneMinusSrcColor | OneMinusDstColor | OneMinusSrcAlpha | OneMinusDstAlpha)
                || matches!(
                    factor,
                    OneMinusConstantColor | OneMinusConstantAlpha | OneMinusSrc1Color | OneMinusSrc1Alpha
                );
        if inverted { 1.0 - value } else { value }
    }

    #[inline(always)]
    fn channel(&self, equation: BlendEquation, channel: usize) -> f32x16<S> {
        let (source, destination) = (self.source[channel], self.destination[channel]);
        let (weight, behind) = (self.factor(equation.src, channel), destination * self.factor(equation.dst, channel));
        match equation.op {
            BlendOp::Add if equation.dst == BlendFactor::Zero => source * weight,
            BlendOp::Add => source.fused(weight, behind),
            BlendOp::Subtract => source.fused(weight, -behind),
            BlendOp::ReverseSubtract => (-source).fused(weight, behind),
            BlendOp::Min => source.min(destination),
            BlendOp::Max => source.max(destination),
        }
    }

    #[inline(always)]
    pub fn blend(&self, [color, alpha]: &[Equation; 2]) -> Color<S> {
        macro_rules! folded {
            ($equation:ident, |$known:ident| $value:expr) => {
                folded!(@each $equation, $known, $value, Over OVER, Premultiplied PREMULTIPLIED, Add ADD, Multiply MULTIPLY, Glow GLOW, Replace REPLACE)
            };
            (@each $equation:ident, $known:ident, $value:expr, $($variant:ident $constant:ident),*) => {
                match *$equation {
                    $(Equation::$variant => { let $known = $constant; $value })*
                    Equation::Other($known) => { std::hint::cold_path(); $value }
                }
            };
        }
        let [red, green, blue] = folded!(color, |equation| each!(channel in 3 => self.channel(equation, channel)));
        let alpha = folded!(alpha, |equation| self.channel(equation, 3));
        [red, green, blue, alpha]
    }
}

#[inline(always)]
pub fn logic<S: Simd>(op: LogicOp, source: u32x16<S>, destination: u32x16<S>) -> u32x16<S> {
    let cases = [source & destination, source & !destination, !source & destination, !(source | destination)];
    let [a, b, c, d] = each!(case in 4 => cases[case] & (op as u32 >> case & 1).wrapping_neg());
    a | b | c | d
}
