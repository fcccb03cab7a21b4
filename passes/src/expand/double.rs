//! 64-bit floats as pairs of words, for [`Op::Double`], and the conversions between floats and 64-bit integers.

use cranepipe_ir::{AluOp, Op, Shape, Type, Value, Values};

use super::bit_sizes::pair;
use super::wide;
use crate::emit::{Emitter, alu};

const WORD: f64 = 4_294_967_296.0;
/// The low word of its sum with a whole number below 2³² is that number.
const UNIT_ROUNDER: f64 = (1u64 << 52) as f64;

pub fn alu(e: &mut Emitter, op: AluOp, args: &[Value]) -> Value {
    use AluOp::*;
    let [low, high] = pair(e, args[0]);
    let words = match op {
        FNeg => [low, alu!(e, Xor(high, 0x8000_0000))],
        FAbs => [low, alu!(e, And(high, 0x7fff_ffff))],
        FMin | FMax => {
            let first_wins = if op == FMin { alu(e, FLt, args) } else { alu(e, FLt, &[args[1], args[0]]) };
            let second = pair(e, args[1]);
            wide::select(e, first_wins, [low, high], second)
        }
        _ if op.is_native() => {
            let words: Values = args.iter().flat_map(|&arg| pair(e, arg)).collect();
            let ty = if op.info().result == Shape::Bool { Type::BOOL } else { Type::vector(32, 2) };
            return e.inst(Op::Double(op), ty, &words);
        }
        // Vulkan has no transcendental functions of doubles, so these have the precision of singles.
        _ => {
            let singles: Values = args.iter().map(|&arg| resize(e, arg)).collect();
            let single = e.alu(op, &singles);
            return resize(e, single);
        }
    };
    e.vector(&words)
}

/// Widens a single, or narrows a double to the nearest. Subnormal singles count as zero.
pub fn resize(e: &mut Emitter, float: Value) -> Value {
    const REBIAS: u32 = (1023 - 127) << 20;
    let [low, high] = pair(e, float);
    let (magnitude, sign) = (alu!(e, And(high, 0x7fff_ffff)), alu!(e, And(high, 0x8000_0000)));
    if e.ty(float).components == 1 {
        let is_zero = alu!(e, ILt(magnitude, 0x0080_0000));
        let top = alu!(e, IAdd(UShr(magnitude, 3), Select(ILt(magnitude, { f32::INFINITY }), REBIAS, { 2 * REBIAS })));
        let words = [alu!(e, Select(is_zero, 0, Shl(magnitude, 29))), alu!(e, Or(Select(is_zero, 0, top), sign))];
        return e.vector(&words);
    }
    let truncated = alu!(e, Or(Shl(ISub(IMin(magnitude, { REBIAS + (255 << 20) }), REBIAS), 3), UShr(low, 29)));
    let carry = alu!(e, UShr(IAdd(IAdd(And(low, 0x1fff_ffff), And(truncated, 1)), 0x0fff_ffff), 29));
    let number =
        alu!(e, Select(ILt(magnitude, { REBIAS + (1 << 20) }), 0, IMin(IAdd(truncated, carry), { f32::INFINITY })));
    alu!(e, Or(Select({ alu(e, AluOp::FNe, &[float, float]) }, 0x7fc0_0000, number), sign))
}

/// A single whose last bit stands for all that it drops, so that it rounds to the same half as the double does.
pub fn narrow_to_odd(e: &mut Emitter, double: Value) -> Value {
    const DROPPED: u32 = (1 << 29) - 1;
    let [low, high] = pair(e, double);
    let words = [alu!(e, And(Or(low, IAdd(And(low, DROPPED), DROPPED)), { !DROPPED })), high];
    let exact = e.vector(&words);
    resize(e, exact)
}

fn constant(e: &mut Emitter, value: f64) -> Value {
    e.gather(2, |e, word| alu!(e, { (value.to_bits() >> (32 * word)) as u32 }))
}

/// Arithmetic on a single or a double, whichever `first` is, with a constant as any second operand.
fn compute(e: &mut Emitter, op: AluOp, first: Value, second: Option<f64>, third: Option<Value>) -> Value {
    let is_single = e.ty(first).components == 1;
    let second = second.map(|number| if is_single { alu!(e, { number as f32 }) } else { constant(e, number) });
    let args: Values = [first].into_iter().chain(second).chain(third).collect();
    if is_single { e.alu(op, &args) } else { alu(e, op, &args) }
}

fn from_word(e: &mut Emitter, word: Value, signed: bool) -> Value {
    let bias = u32::from(signed) << 31;
    let biased = [alu!(e, Xor(word, bias)), alu!(e, { (UNIT_ROUNDER.to_bits() >> 32) as u32 })];
    let biased = e.vector(&biased);
    compute(e, AluOp::FSub, biased, Some(UNIT_ROUNDER + f64::from(bias)), None)
}

/// Takes one word or two.
pub fn from_integer(e: &mut Emitter, integer: Value, signed: bool) -> Value {
    let [low, high] = e.components(integer)[..] else { return from_word(e, integer, signed) };
    let (low, high) = (from_word(e, low, false), from_word(e, high, signed));
    compute(e, AluOp::FFma, high, Some(WORD), Some(low))
}

/// Takes a single or a double, and gives 32 or 64 bits, as [`AluOp::FToI`] and [`AluOp::FToU`] define them.
pub fn to_integer(e: &mut Emitter, float: Value, signed: bool, bits: u8) -> Value {
    use AluOp::*;
    let magnitude = compute(e, FAbs, float, None, None);
    let whole = compute(e, FTrunc, magnitude, None, None);
    let scaled = compute(e, FMul, whole, Some(1.0 / WORD), None);
    let high = compute(e, FTrunc, scaled, None, None);
    let words = [compute(e, FFma, high, Some(-WORD), Some(whole)), high].map(|part| {
        if e.ty(part).components == 1 {
            return alu!(e, FToU(part));
        }
        let aligned = compute(e, FAdd, part, Some(UNIT_ROUNDER), None);
        e.extract(aligned, 0)
    });
    let sign = pair(e, float)[1];
    let mut words = wide::negate_by(e, words, sign);

    let limit = (1u64 << (bits - 1)) as f64;
    let mut fits = compute(e, FLt, magnitude, Some(limit), None);
    let mut top_if_not = alu!(e, 0x8000_0000);
    if !signed {
        let below = compute(e, FLt, magnitude, Some(2.0 * limit), None);
        let positive = alu!(e, And(ILe(0, sign), { compute(e, FLe, magnitude, Some(f64::INFINITY), None) }));
        (fits, top_if_not) = (alu!(e, Or(fits, And(positive, below))), alu!(e, Select(positive, 0, top_if_not)));
    }
    let top = usize::from(bits == 64);
    for (index, word) in words.iter_mut().enumerate() {
        let otherwise = if index == top { top_if_not } else { alu!(e, 0) };
        *word = alu!(e, Select(fits, { *word }, otherwise));
    }
    e.vector(&words[..=top])
}
