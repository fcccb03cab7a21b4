//! Conversions between numbers, with their rounding modes and saturation.

use cranepipe_ir::AluOp::{self, *};
use cranepipe_ir::Value;
use spirv::{Decoration, FPRoundingMode, Op};

use crate::error::{Cause, Result, require};
use crate::math::round_to;
use crate::object::Class::{self, Float, Integer};
use crate::object::WRONG_RESULT;
use crate::term::{Operand, Term};
use crate::translator::Translator;
use crate::types::Ty;

/// The operand's class, the operation, and the result's class.
pub fn conversion(op: Op) -> Option<(Class, AluOp, Class)> {
    Some(match op {
        Op::ConvertFToS => (Float, FToI, Integer),
        Op::ConvertFToU => (Float, FToU, Integer),
        Op::ConvertSToF => (Integer, IToF, Float),
        Op::ConvertUToF => (Integer, UToF, Float),
        Op::FConvert => (Float, FToF, Float),
        Op::SConvert | Op::SatConvertSToU => (Integer, IToI, Integer),
        Op::UConvert | Op::SatConvertUToS => (Integer, UToU, Integer),
        _ => return None,
    })
}

fn largest(bits: u8, signed: bool) -> u64 {
    u64::MAX >> (64 - bits + u8::from(signed))
}

/// NaN gives zero.
fn saturate_float(x: Term, op: AluOp, bits: u8) -> Term {
    let (x, high) = (x.convert(FToF, x.ty().bits.max(32)), largest(bits, op == FToI));
    let past_high = high as f64 + 1.0;
    let converted = x.op(FMax, if op == FToI { -past_high } else { 0.0 }).convert(op, bits);
    x.is_nan().select(0u64, past_high.like(x).op(FLe, x).select(high, converted))
}

fn saturate_integer(x: Term, from_signed: bool, bits: u8, to_signed: bool) -> Term {
    let from = x.ty().bits;
    let high = largest(bits, to_signed).min(largest(from, from_signed));
    let clamped =
        if from_signed { x.op(IMax, if to_signed { !high } else { 0 }).op(IMin, high) } else { x.op(UMin, high) };
    clamped.convert(if from_signed { IToI } else { UToU }, bits)
}

impl Translator<'_> {
    /// `id` is the result's, whose decorations say how to convert.
    pub fn convert(
        &mut self,
        op: Op,
        (from, conversion, to): (Class, AluOp, Class),
        ty: Ty,
        [id, operand]: [u32; 2],
    ) -> Result<Value> {
        let (number, shape) = self.types.numeric(ty)?;
        require(Class::of(number) == to, WRONG_RESULT)?;
        let value = self.value(operand, from)?;
        let rounding = self.decorations.get(id, Decoration::FPRoundingMode).and_then(FPRoundingMode::from_u32);
        let changes_sign = matches!(op, Op::SatConvertSToU | Op::SatConvertUToS);
        let saturates = changes_sign || self.decorations.has(id, Decoration::SaturatedConversion);
        if (from, to) == (Integer, Float) && rounding.is_some_and(|mode| mode != FPRoundingMode::RTE) {
            return Err(Cause::Unsupported("rounding an integer to a float other than the nearest".into()));
        }
        Ok(self.compute([value], |[x]| match conversion {
            FToF => round_to(x, shape.bits, rounding),
            FToI | FToU => {
                let x = match rounding {
                    Some(FPRoundingMode::RTE) => x.unary(FRoundEven),
                    Some(FPRoundingMode::RTP) => x.unary(FCeil),
                    Some(FPRoundingMode::RTN) => x.unary(FFloor),
                    _ => x,
                };
                if saturates { saturate_float(x, conversion, shape.bits) } else { x.convert(conversion, shape.bits) }
            }
            IToI | UToU if saturates => {
                saturate_integer(x, conversion == IToI, shape.bits, (conversion == IToI) != changes_sign)
            }
            _ => x.convert(conversion, shape.bits),
        }))
    }
}
