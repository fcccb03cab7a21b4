//! Division, bit counts and unsigned conversions.

use cranepipe_ir::Value;

use crate::emit::{Emitter, alu};

const TWO_TO_31: f32 = 2_147_483_648.0;
/// Just under 2³², so that a reciprocal scaled by it is never too large.
const RECIPROCAL_SCALE: f32 = 4_294_966_784.0;

pub fn float_to_unsigned(e: &mut Emitter, x: Value) -> Value {
    alu!(e, Select(FLe(TWO_TO_31, x), Xor(FToI(FSub(x, TWO_TO_31)), 0x8000_0000), FToI(x)))
}

/// Both halves convert exactly, so the sum is rounded once.
pub fn unsigned_to_float(e: &mut Emitter, x: Value) -> Value {
    alu!(e, FFma(IToF(UShr(x, 16)), 65536.0, IToF(And(x, 0xffff))))
}

/// The quotient and the remainder. What depends on the divisor alone stands apart, so that it can leave a loop.
pub fn divide_unsigned(e: &mut Emitter, dividend: Value, divisor: Value) -> (Value, Value) {
    if let Some(constant) = e.function.as_constant(divisor) {
        let constant = (constant as u32).max(1);
        let quotient = divide_by_constant(e, dividend, constant, 32);
        return (quotient, alu!(e, ISub(dividend, IMul(quotient, constant))));
    }
    let divisor = alu!(e, UMax(divisor, 1));
    let scaled = alu!(e, FDiv(RECIPROCAL_SCALE, { unsigned_to_float(e, divisor) }));
    let estimate = float_to_unsigned(e, scaled);
    // After one Newton step on 2³² / divisor, the quotient is at most two too small.
    let reciprocal = alu!(e, IAdd(estimate, UMulHigh(estimate, IMul(INeg(divisor), estimate))));
    let mut quotient = alu!(e, UMulHigh(dividend, reciprocal));
    let mut remainder = alu!(e, ISub(dividend, IMul(quotient, divisor)));
    for _ in 0..2 {
        quotient = alu!(e, Select(ULe(divisor, remainder), IAdd(quotient, 1), quotient));
        remainder = alu!(e, UMin(remainder, ISub(remainder, divisor)));
    }
    (quotient, remainder)
}

/// For a dividend of at most 2 to the `bits`, by Granlund and Montgomery's multiplication.
fn divide_by_constant(e: &mut Emitter, dividend: Value, divisor: u32, bits: u32) -> Value {
    let floor_log = divisor.ilog2();
    if divisor.is_power_of_two() {
        return alu!(e, UShr(dividend, floor_log));
    }
    let multiplier = |shift: u32| (1u128 << (32 + shift)).div_ceil(divisor.into());
    let excess = multiplier(floor_log) * u128::from(divisor) - (1 << (32 + floor_log));
    if excess << bits < 1 << (32 + floor_log) {
        return alu!(e, UShr(UMulHigh(dividend, { multiplier(floor_log) as u32 }), floor_log));
    }
    // The multiplier has 33 bits. Its top bit adds the dividend, in a way that cannot overflow.
    let high = alu!(e, UMulHigh(dividend, { multiplier(floor_log + 1) as u32 }));
    alu!(e, UShr(IAdd(UShr(ISub(dividend, high), 1), high), floor_log))
}

pub fn divide_signed(e: &mut Emitter, dividend: Value, divisor: Value) -> (Value, Value) {
    let magnitude = alu!(e, IAbs(dividend));
    let (quotient, remainder) = match e.function.as_scalar(divisor) {
        Some(constant) => {
            let constant = (constant.signed().unsigned_abs() as u32).max(1);
            let quotient = divide_by_constant(e, magnitude, constant, 31);
            let remainder = if constant.is_power_of_two() {
                alu!(e, And(magnitude, { constant - 1 }))
            } else {
                alu!(e, ISub(magnitude, IMul(quotient, constant)))
            };
            (quotient, remainder)
        }
        None => {
            let divisor = alu!(e, IAbs(divisor));
            divide_unsigned(e, magnitude, divisor)
        }
    };
    let dividend_sign = alu!(e, IShr(dividend, 31));
    let quotient_sign = alu!(e, Xor(dividend_sign, IShr(divisor, 31)));
    (
        alu!(e, ISub(Xor(quotient, quotient_sign), quotient_sign)),
        alu!(e, ISub(Xor(remainder, dividend_sign), dividend_sign)),
    )
}

pub fn bit_count(e: &mut Emitter, x: Value) -> Value {
    let pairs = alu!(e, ISub(x, And(UShr(x, 1), 0x5555_5555)));
    let nibbles = alu!(e, IAdd(And(pairs, 0x3333_3333), And(UShr(pairs, 2), 0x3333_3333)));
    alu!(e, UShr(IMul(And(IAdd(nibbles, UShr(nibbles, 4)), 0x0f0f_0f0f), 0x0101_0101), 24))
}

pub fn bit_reverse(e: &mut Emitter, x: Value) -> Value {
    let swaps = [(1, 0x5555_5555), (2, 0x3333_3333), (4, 0x0f0f_0f0f), (8, 0x00ff_00ff)];
    let x = swaps
        .iter()
        .fold(x, |x, &(shift, mask): &(u32, u32)| alu!(e, Or(And(UShr(x, shift), mask), Shl(And(x, mask), shift))));
    alu!(e, Or(UShr(x, 16), Shl(x, 16)))
}

/// Reads it from the exponent of a float. With no two adjacent bits set, rounding cannot carry into that.
pub fn find_msb(e: &mut Emitter, x: Value) -> Value {
    let float = alu!(e, IToF(And(x, Not(UShr(x, 1)))));
    // Zero gives -127. A set top bit makes the float negative, which gives more than 31.
    alu!(e, IMin(IMax(ISub(UShr(float, 23), 127), { u32::MAX }), 31))
}
