//! Integers of 8 and 16 bits and half floats, each in the low bits of a word.

use cranepipe_ir::{AluOp, Inst, Memory, Op, Shape, Type, Value, Values};
use rustc_hash::FxHashMap;

use super::arithmetic::exactly;
use crate::analysis::induction::split_addend;
use crate::emit::{Emitter, alu};

/// The difference between the exponent biases of singles and halves, in a single's exponent field.
const REBIAS: u32 = (127 - 15) << 23;

pub fn truncate(e: &mut Emitter, word: Value, bits: u8) -> Value {
    alu!(e, And(word, { Type::scalar(bits).mask() as u32 }))
}

pub fn extend_sign(e: &mut Emitter, word: Value, bits: u8) -> Value {
    let unused = 32 - u32::from(bits);
    alu!(e, IShr(Shl(word, unused), unused))
}

pub fn integer(e: &mut Emitter, op: AluOp, bits: u8, args: &[Value]) -> Value {
    use AluOp::*;
    let signed = matches!(op, IMulHigh | IAbs | IMin | IMax | IShr | ILt | ILe | IDiv | IRem);
    let size = u32::from(bits);
    let operand = |(&arg, &shape): (&Value, &Shape)| match shape {
        Shape::Word => alu!(e, And(arg, { size - 1 })),
        _ if signed => extend_sign(e, arg, bits),
        _ => arg,
    };
    let args: Values = args.iter().zip(op.info().operands).map(operand).collect();
    let result = match op {
        IMulHigh | UMulHigh => alu!(e, UShr(IMul({ args[0] }, { args[1] }), size)),
        BitReverse => alu!(e, UShr(BitReverse({ args[0] }), { 32 - size })),
        _ => e.alu(op, &args),
    };
    let fits = matches!(op.info().result, Shape::Bool | Shape::Word)
        || matches!(op, And | Or | Xor | UShr | UMin | UMax | UDiv | URem);
    if fits { result } else { truncate(e, result, bits) }
}

/// Signed extremes are taken in the high bits, where the identity of a word truncates to that of the narrow type.
pub fn combine(e: &mut Emitter, op: AluOp, inst: &Inst) -> Value {
    let shift = if matches!(op, AluOp::IMin | AluOp::IMax) { 32 - u32::from(inst.ty.bits) } else { 0 };
    let operand = alu!(e, Shl({ inst.args[0] }, shift));
    let combined = alu!(e, UShr({ e.inst(inst.op, Type::B32, &[operand]) }, shift));
    truncate(e, combined, inst.ty.bits)
}

/// Computes halves as singles. Unless it is exact, a chain of operations is rounded only at its end.
#[derive(Default)]
pub struct Halves {
    unrounded: FxHashMap<Value, Value>,
}

impl Halves {
    pub fn widen(&self, e: &mut Emitter, half: Value) -> Value {
        exactly(e, |e| half_to_float(e, half))
    }

    pub fn compute(&mut self, e: &mut Emitter, inst: &Inst) -> Value {
        let single = |&half: &Value| {
            self.unrounded.get(&half).copied().filter(|_| !inst.exact).unwrap_or_else(|| self.widen(e, half))
        };
        let args: Values = inst.args.iter().map(single).collect();
        if inst.ty == Type::BOOL {
            return e.inst(inst.op, inst.ty, &args);
        }
        let result = e.inst(inst.op, Type::B32, &args);
        let half = exactly(e, |e| float_to_half(e, result));
        if !inst.exact && !e.function.is_floating(half) {
            self.unrounded.insert(half, result);
        }
        half
    }
}

fn half_to_float(e: &mut Emitter, half: Value) -> Value {
    let magnitude = alu!(e, And(half, 0x7fff));
    let normal = alu!(e, IAdd(Shl(magnitude, 13), Select(ILt(magnitude, 0x7c00), REBIAS, { 2 * REBIAS })));
    let subnormal = alu!(e, FMul(IToF(magnitude), { 1.0 / 16_777_216.0 }));
    alu!(e, Or(Select(ILt(magnitude, 0x400), subnormal, normal), Shl(Xor(half, magnitude), 16)))
}

/// Rounds to nearest, ties to even.
pub fn float_to_half(e: &mut Emitter, float: Value) -> Value {
    let magnitude = alu!(e, And(float, 0x7fff_ffff));
    // Beside 0.5, a single's last bit is worth what that of a subnormal half is.
    let subnormal = alu!(e, ISub(FAdd(magnitude, 0.5), 0.5));
    let rounded =
        alu!(e, UShr(IAdd(IAdd(magnitude, And(UShr(magnitude, 13), 1)), { 0xfff_u32.wrapping_sub(REBIAS) }), 13));
    let number = alu!(e, Select(ILt(magnitude, { REBIAS + (1 << 23) }), subnormal, IMin(rounded, 0x7c00)));
    alu!(e, Or(Select(ILt({ f32::INFINITY }, magnitude), 0x7e00, number), UShr(Xor(float, magnitude), 16)))
}

fn is_word_aligned(e: &Emitter, offset: Value, depth: u32) -> bool {
    let aligned = |value| depth > 0 && is_word_aligned(e, value, depth - 1);
    match e.function.as_alu(offset) {
        Some((AluOp::IAdd, &[a, b])) => aligned(a) && aligned(b),
        Some((AluOp::IMul | AluOp::And, &[a, b])) => aligned(b) || aligned(a),
        Some((AluOp::Shl, &[_, count])) => e.function.as_constant(count).is_some_and(|count| count % 32 >= 2),
        _ => e.function.as_constant(offset).is_some_and(|offset| offset % 4 == 0),
    }
}

/// The offset of the word that holds a component, and the component's first bit in it.
fn locate(e: &mut Emitter, offset: Value, bits: u8, component: u8) -> (Value, Value) {
    let offset = alu!(e, IAdd(offset, { u32::from(bits / 8 * component) }));
    match split_addend(e.function, offset) {
        (base, addend) if is_word_aligned(e, base, 4) => {
            (alu!(e, IAdd(base, { addend as u32 & !3 })), alu!(e, { addend as u32 % 4 * 8 }))
        }
        _ => (alu!(e, And(offset, { !3 })), alu!(e, Shl(And(offset, 3), 3))),
    }
}

pub fn read(e: &mut Emitter, memory: Memory, ty: Type, args: &[Value]) -> Value {
    let mut last = None;
    e.gather(ty.components, |e, component| {
        let (offset, shift) = locate(e, args[0], ty.bits, component);
        last.take_if(|&mut (at, _)| at != offset);
        let (_, word) = *last
            .get_or_insert_with(|| (offset, e.inst(Op::Read(memory), Type::B32, &[&[offset], &args[1..]].concat())));
        let shifted = alu!(e, UShr(word, shift));
        truncate(e, shifted, ty.bits)
    })
}

/// Components that are known to fill a word are written as one.
pub fn write(e: &mut Emitter, memory: Memory, ty: Type, args: &[Value]) -> Value {
    let per_word = 32 / ty.bits;
    let whole_words = if is_word_aligned(e, args[1], 4) { ty.components / per_word } else { 0 };
    let parts = e.components(args[0]);
    let (joined, rest) = parts.split_at(usize::from(whole_words * per_word));
    let access = |e: &mut Emitter, op, data, bytes: u32| {
        let offset = alu!(e, IAdd({ args[1] }, bytes));
        e.inst(op, Type::VOID, &[&[data, offset], &args[2..]].concat());
    };
    for (word, parts) in (0..).zip(joined.chunks(per_word.into())) {
        let shifts = (0u32..).step_by(ty.bits.into());
        let data = shifts.zip(parts).fold(alu!(e, 0), |low, (shift, &part)| alu!(e, Or(low, Shl(part, shift))));
        access(e, Op::Write(memory), data, 4 * word);
    }
    for (component, &part) in (joined.len() as u8..).zip(rest) {
        if memory == Memory::Private {
            // The words of the invocations are interleaved there, and no other one writes to this.
            let (offset, shift) = locate(e, args[1], ty.bits, component);
            let others =
                alu!(e, And({ e.inst(Op::Read(memory), Type::B32, &[offset]) }, Not(Shl({ ty.mask() as u32 }, shift))));
            let merged = alu!(e, Or(others, Shl(part, shift)));
            e.inst(Op::Write(memory), Type::VOID, &[merged, offset]);
        } else {
            access(e, Op::WriteNarrow(memory, ty.bits), part, u32::from(component * (ty.bits / 8)));
        }
    }
    e.nothing()
}
