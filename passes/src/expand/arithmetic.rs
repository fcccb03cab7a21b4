//! Replaces each 32-bit operation that is not native. What it emits is exact, so that no later rewrite changes its
//! error, and it folds to the same bits as it computes.

use cranepipe_ir::{AluOp, Op, Shader, Type, Value};

use super::{integer, transcendental};
use crate::Context;
use crate::emit::{Emitter, rewrite_where};

pub fn run(shader: &mut Shader, _: &mut Context) -> bool {
    rewrite_where(shader.main_mut(), |op| matches!(op, Op::Alu(op) if !op.is_native()), expand)
}

pub fn expand(e: &mut Emitter, value: Value) -> Option<Value> {
    let (op, args) = e.function.as_alu(value)?;
    let (a, b) = (args[0], args[args.len() - 1]);
    if e.ty(a) != Type::B32 || e.ty(value) != Type::B32 {
        return None;
    }
    Some(exactly(e, |e| emit(e, op, a, b)))
}

pub fn exactly(e: &mut Emitter, emit: impl FnOnce(&mut Emitter) -> Value) -> Value {
    let outer = std::mem::replace(&mut e.exact, true);
    let result = emit(e);
    e.exact = outer;
    result
}

fn emit(e: &mut Emitter, op: AluOp, a: Value, b: Value) -> Value {
    use AluOp::*;
    match op {
        FSin => transcendental::sin(e, a),
        FCos => transcendental::cos(e, a),
        FExp2 => transcendental::exp2(e, a),
        FLog2 => transcendental::log2(e, a, f32::NEG_INFINITY),
        FPow => transcendental::pow(e, a, b),
        UDiv => integer::divide_unsigned(e, a, b).0,
        URem => integer::divide_unsigned(e, a, b).1,
        IDiv => integer::divide_signed(e, a, b).0,
        IRem => integer::divide_signed(e, a, b).1,
        BitCount => integer::bit_count(e, a),
        BitReverse => integer::bit_reverse(e, a),
        UFindMsb => integer::find_msb(e, a),
        FToU => integer::float_to_unsigned(e, a),
        UToF => integer::unsigned_to_float(e, a),
        _ => a,
    }
}
