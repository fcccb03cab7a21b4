//! 64-bit integers as pairs of words.

use cranepipe_ir::{AluOp, Exit, If, Node, Value, Values};

use super::bit_sizes::pair;
use crate::control::phis_like;
use crate::emit::{Emitter, Operand, alu};

/// The low word, then the high one.
pub type Pair = [Value; 2];

pub fn alu(e: &mut Emitter, op: AluOp, args: &[Value]) -> Value {
    use AluOp::*;
    let (a @ [low, high], b) = (pair(e, args[0]), pair(e, args[args.len() - 1]));
    let result = match op {
        IEq => return alu!(e, And(IEq(low, { b[0] }), IEq(high, { b[1] }))),
        INe => return alu!(e, Or(INe(low, { b[0] }), INe(high, { b[1] }))),
        ILt | ULt => return less(e, a, b, op),
        ILe => return alu!(e, Not({ less(e, b, a, ILt) })),
        ULe => return alu!(e, Not({ less(e, b, a, ULt) })),
        BitCount => return alu!(e, IAdd(BitCount(low), BitCount(high))),
        UFindMsb => return alu!(e, Select(IEq(high, 0), UFindMsb(low), IAdd(UFindMsb(high), 32))),
        IAdd => add(e, a, b),
        ISub => subtract(e, a, b),
        IMul => [
            alu!(e, IMul(low, { b[0] })),
            alu!(e, IAdd(IAdd(UMulHigh(low, { b[0] }), IMul(low, { b[1] })), IMul(high, { b[0] }))),
        ],
        UMulHigh => multiply_high(e, a, b),
        IMulHigh => [(a, b), (b, a)].into_iter().fold(multiply_high(e, a, b), |product, (one, other)| {
            let excess = other.map(|word| alu!(e, And(word, IShr({ one[1] }, 31))));
            subtract(e, product, excess)
        }),
        INeg => negate_by(e, a, u32::MAX),
        IAbs => negate_by(e, a, high),
        IMin | IMax | UMin | UMax => {
            let is_less = less(e, a, b, if matches!(op, IMin | IMax) { ILt } else { ULt });
            if matches!(op, IMin | UMin) { select(e, is_less, a, b) } else { select(e, is_less, b, a) }
        }
        Shl | IShr | UShr => shift(e, op, a, b[0]),
        UDiv | URem => divide(e, a, b)[usize::from(op == URem)],
        IDiv | IRem => {
            let (dividend, divisor) = (negate_by(e, a, high), negate_by(e, b, b[1]));
            let [quotient, remainder] = divide(e, dividend, divisor);
            let signs = alu!(e, Xor(high, { b[1] }));
            if op == IDiv { negate_by(e, quotient, signs) } else { negate_by(e, remainder, high) }
        }
        BitReverse => [alu!(e, BitReverse(high)), alu!(e, BitReverse(low))],
        _ => [0, 1].map(|word| e.alu(op, &[a[word], b[word]][..args.len()])),
    };
    e.vector(&result)
}

pub fn extend(e: &mut Emitter, word: Value, signed: bool) -> Pair {
    [word, if signed { alu!(e, IShr(word, 31)) } else { alu!(e, 0) }]
}

pub fn select(e: &mut Emitter, condition: Value, a: Pair, b: Pair) -> Pair {
    [0, 1].map(|word| alu!(e, Select(condition, { a[word] }, { b[word] })))
}

fn less(e: &mut Emitter, a: Pair, b: Pair, high_less: AluOp) -> Value {
    alu!(e, Or({ e.alu(high_less, &[a[1], b[1]]) }, And(IEq({ a[1] }, { b[1] }), ULt({ a[0] }, { b[0] }))))
}

fn add(e: &mut Emitter, a: Pair, b: Pair) -> Pair {
    let low = alu!(e, IAdd({ a[0] }, { b[0] }));
    [low, alu!(e, IAdd(IAdd({ a[1] }, { b[1] }), Select(ULt(low, { b[0] }), 1, 0)))]
}

fn subtract(e: &mut Emitter, a: Pair, b: Pair) -> Pair {
    [alu!(e, ISub({ a[0] }, { b[0] })), alu!(e, ISub(ISub({ a[1] }, { b[1] }), Select(ULt({ a[0] }, { b[0] }), 1, 0)))]
}

/// Negates `a` where the top bit of `sign` is set.
pub fn negate_by(e: &mut Emitter, a: Pair, sign: impl Operand) -> Pair {
    let mask = alu!(e, IShr(sign, 31));
    let flipped = a.map(|word| alu!(e, Xor(word, mask)));
    subtract(e, flipped, [mask; 2])
}

fn multiply_high(e: &mut Emitter, a: Pair, b: Pair) -> Pair {
    let zero = alu!(e, 0);
    let [lows, first, second, highs] = [(0, 0), (0, 1), (1, 0), (1, 1)]
        .map(|(i, j)| [alu!(e, IMul({ a[i] }, { b[j] })), alu!(e, UMulHigh({ a[i] }, { b[j] }))]);
    let first = add(e, first, [lows[1], zero]);
    let second = add(e, second, [first[0], zero]);
    [first[1], second[1]].into_iter().fold(highs, |sum, carried| add(e, sum, [carried, zero]))
}

/// The bits that cross between the words move in two steps, since a word cannot be shifted by 32.
fn shift(e: &mut Emitter, op: AluOp, [low, high]: Pair, count: Value) -> Pair {
    let (far, rest) = (alu!(e, INe(And(count, 32), 0)), alu!(e, Xor(count, 31)));
    if op == AluOp::Shl {
        let (moved, joined) = (alu!(e, Shl(low, count)), alu!(e, Or(Shl(high, count), UShr(UShr(low, 1), rest))));
        return [alu!(e, Select(far, 0, moved)), alu!(e, Select(far, moved, joined))];
    }
    let (moved, joined) = (e.alu(op, &[high, count]), alu!(e, Or(UShr(low, count), Shl(Shl(high, 1), rest))));
    let [_, fill] = extend(e, high, op == AluOp::IShr);
    select(e, far, [moved, fill], [joined, moved])
}

/// The quotient and the remainder. Operands that fit a word, as most do, are spared the long division.
fn divide(e: &mut Emitter, dividend: Pair, divisor: Pair) -> [Pair; 2] {
    let zero = alu!(e, 0);
    let divisor = [alu!(e, UMax({ divisor[0] }, Select(IEq({ divisor[1] }, 0), 1, 0))), divisor[1]];
    let condition = alu!(e, IEq(Or({ dividend[1] }, { divisor[1] }), 0));
    let then_block = e.block(|e| {
        let (quotient, remainder) = super::integer::divide_unsigned(e, dividend[0], divisor[0]);
        Exit::Yield([quotient, zero, remainder, zero].into())
    });
    let else_block = e.block(|e| Exit::Yield(long_division(e, dividend, divisor)));
    let results = phis_like(e.function, &[zero; 4]);
    let pairs = [[results[0], results[1]], [results[2], results[3]]];
    e.push(Node::If(Box::new(If { condition, then_block, else_block, results })));
    pairs
}

/// One bit a trip: the dividend moves out of its pair at the top as the quotient moves in.
fn long_division(e: &mut Emitter, dividend: Pair, divisor: Pair) -> Values {
    let (zero, one) = (alu!(e, 0), alu!(e, 1));
    e.count(64, &[dividend[0], dividend[1], zero, zero], |e, _, words| {
        let [low, high] = shift(e, AluOp::Shl, [words[0], words[1]], one);
        let mut partial = shift(e, AluOp::Shl, [words[2], words[3]], one);
        partial[0] = alu!(e, Or({ partial[0] }, UShr({ words[1] }, 31)));
        let (too_small, reduced) = (less(e, partial, divisor, AluOp::ULt), subtract(e, partial, divisor));
        let remainder = select(e, too_small, partial, reduced);
        [alu!(e, Or(low, Select(too_small, 0, 1))), high, remainder[0], remainder[1]].into()
    })
}

/// Keeps the top 32 bits, and lets the last of them stand for all below, so that it is rounded once.
pub fn to_single(e: &mut Emitter, words: Value, signed: bool) -> Value {
    let words = pair(e, words);
    let sign = if signed { alu!(e, And({ words[1] }, 0x8000_0000)) } else { alu!(e, 0) };
    let magnitude = negate_by(e, words, sign);
    let dropped = alu!(e, IAdd(UFindMsb({ magnitude[1] }), 1));
    let top = shift(e, AluOp::UShr, magnitude, dropped);
    let inexact = alu!(e, INe({ shift(e, AluOp::Shl, top, dropped)[0] }, { magnitude[0] }));
    alu!(e, Or(FMul(UToF(Or({ top[0] }, Select(inexact, 1, 0))), Shl(IAdd(dropped, 127), 23)), sign))
}
