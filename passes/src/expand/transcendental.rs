//! Sine, cosine, powers and logarithms as short polynomials. The coefficients are minimax fits for the relative error.

use std::f32::consts::{FRAC_1_PI, FRAC_1_SQRT_2, PI};

use cranepipe_ir::Value;

use crate::emit::{Emitter, Operand, alu};

/// `(sin(x) - x) / x³` in `x²`, on [-π/2, π/2]. Error 6e-9.
const SINE: [f32; 4] = [-0.166_666_6, 0.008_333_066_5, -0.000_198_096_02, 2.605_779_9e-6];
/// `2^x` on [0, 1]. Error 8e-8.
const EXP2: [f32; 6] = [1.0, 0.693_151_3, 0.240_164_44, 0.055_799_916, 0.009_017_027, 0.001_867_131_6];
/// `log2(1 + x) / x` on [√½ - 1, √2 - 1]. Error 2e-7.
const LOG2: [f32; 8] =
    [1.442_694_9, -0.721_352_8, 0.480_923_24, -0.360_239_62, 0.287_098_68, -0.248_876_88, 0.234_042_61, -0.145_811_95];

/// Adding it rounds a small float to an integer, and leaves that in the low bits.
const ROUNDER: f32 = 12_582_912.0;
/// What `PI` lacks of π.
const PI_REST: f32 = (std::f64::consts::PI - PI as f64) as f32;
/// Repeated squaring is shorter than the general power up to here.
const MAX_SQUARED_EXPONENT: f64 = 256.0;

fn polynomial(e: &mut Emitter, x: Value, coefficients: &[f32]) -> Value {
    let (highest, lower) = (coefficients[coefficients.len() - 1], &coefficients[..coefficients.len() - 1]);
    lower.iter().rfold(highest.value(e.function), |sum, &coefficient| alu!(e, FFma(x, sum, coefficient)))
}

pub fn sin(e: &mut Emitter, x: Value) -> Value {
    let rounded = alu!(e, FFma(x, FRAC_1_PI, ROUNDER));
    let half_turns = alu!(e, FSub(rounded, ROUNDER));
    reduced_sine(e, x, half_turns, rounded)
}

/// `cos(x) = ±sin(x - (n - ½)π)`
pub fn cos(e: &mut Emitter, x: Value) -> Value {
    let rounded = alu!(e, FAdd(FFma(x, FRAC_1_PI, 0.5), ROUNDER));
    let half_turns = alu!(e, FSub(FSub(rounded, ROUNDER), 0.5));
    reduced_sine(e, x, half_turns, rounded)
}

/// `sin(x - half_turns * π)`, negated if `parity` is odd.
fn reduced_sine(e: &mut Emitter, x: Value, half_turns: Value, parity: Value) -> Value {
    let reduced = alu!(e, FFma(half_turns, { -PI_REST }, FFma(half_turns, { -PI }, x)));
    let (square, signed) = (alu!(e, FMul(reduced, reduced)), alu!(e, Xor(reduced, Shl(parity, 31))));
    let sine = alu!(e, FFma(FMul(signed, square), { polynomial(e, square, &SINE) }, signed));
    // Rounding may overshoot one, and the reduction fails for huge angles.
    alu!(e, FMax({ -1.0 }, FMin(1.0, sine)))
}

pub fn exp2(e: &mut Emitter, x: Value) -> Value {
    // At the ends, the scale's exponent field makes it zero and infinity.
    let x = alu!(e, FMax({ -127.0 }, FMin(128.0, x)));
    let whole = alu!(e, FFloor(x));
    let (fraction, scale) = (alu!(e, FSub(x, whole)), alu!(e, Shl(FAdd(whole, { ROUNDER + 127.0 }), 23)));
    alu!(e, FMul({ polynomial(e, fraction, &EXP2) }, scale))
}

pub fn log2(e: &mut Emitter, x: Value, of_zero: f32) -> Value {
    let shifted = alu!(e, ISub(x, { FRAC_1_SQRT_2.to_bits() }));
    let near_zero = alu!(e, FSub(IAdd(And(shifted, 0x007f_ffff), { FRAC_1_SQRT_2.to_bits() }), 1.0));
    let logarithm = alu!(e, FFma(near_zero, { polynomial(e, near_zero, &LOG2) }, IToF(IShr(shifted, 23))));
    // The difference loses for every finite number, and passes infinity and NaN on.
    alu!(e, Select(FLe(x, 0.0), of_zero, FMax(logarithm, FSub(x, { f32::MAX }))))
}

pub fn pow(e: &mut Emitter, x: Value, y: Value) -> Value {
    let Some(exponent) = e
        .function
        .as_scalar(y)
        .map(|y| y.float())
        .filter(|y| y.abs() <= MAX_SQUARED_EXPONENT && (y * 2.0).fract() == 0.0)
    else {
        // A finite logarithm of zero makes 0⁰ one, not NaN.
        let scaled = alu!(e, FMul({ log2(e, x, f32::MIN) }, y));
        return exp2(e, scaled);
    };
    let mut power = if exponent.fract() == 0.0 { alu!(e, 1.0) } else { alu!(e, FSqrt(x)) };
    let (mut square, mut rest) = (x, exponent.abs() as u32);
    while rest > 0 {
        power = if rest & 1 == 1 { alu!(e, FMul(power, square)) } else { power };
        rest >>= 1;
        square = if rest > 0 { alu!(e, FMul(square, square)) } else { square };
    }
    if exponent < 0.0 { alu!(e, FDiv(1.0, power)) } else { power }
}
