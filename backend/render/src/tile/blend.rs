//! Section "Blending" of the Vulkan specification, and its logical operations.

use cranepipe_texel::each;
use cranepipe_texel::simd::*;

use crate::state::{Blend, BlendEquation, BlendFactor, BlendOp, LogicOp};

pub type Color<S> = [f32x16<S>; 4];

/// What the factors are made of.
#[derive(Clone, Copy)]
pub struct Operands<S: Simd> {
    pub source: Color<S>,
    pub second: Color<S>,
    pub destination: Color<S>,
    pub constant: [f32; 4],
}

const fn sum(src: BlendFactor, dst: BlendFactor) -> BlendEquation {
    BlendEquation { src, dst, op: BlendOp::Add }
}

/// Common equations, for which the factors are folded into the code.
const OVER: BlendEquation = sum(BlendFactor::SrcAlpha, BlendFactor::OneMinusSrcAlpha);
const PREMULTIPLIED: BlendEquation = sum(BlendFactor::One, BlendFactor::OneMinusSrcAlpha);
const ADD: BlendEquation = sum(BlendFactor::One, BlendFactor::One);
pub const REPLACE: BlendEquation = sum(BlendFactor::One, BlendFactor::Zero);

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
        let alpha = clamp(source[3].floats(old.simd), 0.0, 1.0);
        pack_bytes(each!(channel in 4 => {
            let [own, behind] = each!(side in 2 => {
                let [slope, constant] = self.factors[channel / 3][side];
                alpha.fused(slope, constant)
            });
            let byte: f32x16<S> = ((old >> (8 * channel as u32)) & 0xff).bitcast::<i32x16<S>>().to_float();
            clamp(source[channel].floats(old.simd), 0.0, 1.0).fused(own, byte * behind)
        }))
    }
}

impl<S: Simd> Operands<S> {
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
            Src1Color | OneMinusSrc1Color => self.second[channel],
            Src1Alpha | OneMinusSrc1Alpha => self.second[3],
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
    pub fn blend(&self, blend: Blend) -> Color<S> {
        let [red, green, blue] = match blend.color {
            OVER => each!(channel in 3 => self.channel(OVER, channel)),
            PREMULTIPLIED => each!(channel in 3 => self.channel(PREMULTIPLIED, channel)),
            ADD => each!(channel in 3 => self.channel(ADD, channel)),
            other => each!(channel in 3 => self.channel(other, channel)),
        };
        let alpha = match blend.alpha {
            OVER => self.channel(OVER, 3),
            PREMULTIPLIED => self.channel(PREMULTIPLIED, 3),
            REPLACE => self.channel(REPLACE, 3),
            other => self.channel(other, 3),
        };
        [red, green, blue, alpha]
    }
}

#[inline(always)]
pub fn logic<S: Simd>(op: LogicOp, source: u32x16<S>, destination: u32x16<S>) -> u32x16<S> {
    let cases = [source & destination, source & !destination, !source & destination, !(source | destination)];
    let [a, b, c, d] = each!(case in 4 => cases[case] & (op as u32 >> case & 1).wrapping_neg());
    a | b | c | d
}
