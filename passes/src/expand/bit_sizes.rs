//! Leaves only components of 1 and 32 bits. One of 8 or 16 bits becomes a word with zeros above it, and one of 64 bits
//! two words, the low one first. Needs `memory` first.
//!
//! ```text
//! %c: 16 = iadd %a, %b   =>   %c: 32 = and (iadd %a, %b), 0xffff
//! ```

use cranelift_entity::SecondaryMap;
use cranepipe_ir::{
    AluOp, AtomicOp, Builder, Builtin, Function, Inst, Node, Op, Scan, Shader, Shape, SubgroupOp, Type, Value, Values,
};

use super::arithmetic::exactly;
use super::double;
use super::narrow::{self, Halves};
use super::wide::{self, Pair};
use crate::emit::{Emitter, alu, rewrite};
use crate::limits::is_overgrown;
use crate::lower::interface::input_op;
use crate::optimize::scalarize::split_phis;
use crate::{Context, Error};

fn is_odd(ty: Type) -> bool {
    matches!(ty.bits, 8 | 16 | 64)
}

fn in_words(ty: Type) -> Type {
    match ty.bits {
        8 | 16 => Type::vector(32, ty.components),
        64 => Type::vector(32, 2 * ty.components),
        _ => ty,
    }
}

pub fn run(shader: &mut Shader, context: &mut Context) -> bool {
    let function = shader.main_mut();
    if !function.values.values().any(|inst| is_odd(inst.ty)) {
        return false;
    }
    // The type of the operand that says what each instruction works on.
    let mut sources = SecondaryMap::<Value, Option<Type>>::new();
    let mut body = std::mem::take(&mut function.body);
    body.for_each_block_mut(&mut |block| place_constants(function, block));
    body.for_each_inst(&mut |value| {
        let inst = &function[value];
        let sized = if let Op::Alu(op) = inst.op { op.sized_operand() } else { 0 };
        let source = inst.args.get(sized).map_or(inst.ty, |&arg| function[arg].ty);
        sources[value] = (is_odd(source) || is_odd(inst.ty)).then_some(source);
    });
    function.body = body;
    function.values.values_mut().filter(|inst| inst.op == Op::Phi).for_each(|phi| phi.ty = in_words(phi.ty));

    let mut halves = Halves::default();
    rewrite(function, |e, value| {
        let source = sources[value]?;
        let mut inst = e.function[value].clone();
        inst.args.iter_mut().for_each(|arg| *arg = constant_in_words(e, *arg));
        let lowered = lower(e, &inst, source, &mut halves)
            .inspect_err(|&feature| context.failure = Some(Error::Unsupported(feature)));
        Some(lowered.unwrap_or_else(|_| e.function.undef(in_words(inst.ty))))
    });
    if !is_overgrown(function) && split_phis(function) {
        rewrite(function, |_, _| None);
    }
    true
}

/// Gives each odd constant that is passed to a phi an instruction, where the rewrite will meet it.
fn place_constants(function: &mut Function, block: &mut cranepipe_ir::Block) {
    let mut place = |values: &mut [Value], nodes: &mut Vec<Node>| {
        for value in values {
            let ty = function[*value].ty;
            if is_odd(ty) && function.is_floating(*value) {
                *value = Builder::new(function, nodes).inst(Op::Move, ty, &[*value]);
            }
        }
    };
    for mut node in std::mem::take(&mut block.nodes) {
        if let Node::Loop(repeat) = &mut node {
            place(&mut repeat.inits, &mut block.nodes);
        }
        block.nodes.push(node);
    }
    place(block.exit.values_mut(), &mut block.nodes);
}

fn constant_in_words(e: &mut Emitter, value: Value) -> Value {
    let ty = e.ty(value);
    if !is_odd(ty) || !e.function.is_floating(value) {
        return value;
    }
    let bits = e.function.as_constant(value).unwrap_or(0);
    e.gather(in_words(ty).components, |e, word| alu!(e, { (bits >> (32 * (word % 2))) as u32 }))
}

pub fn pair(e: &mut Emitter, words: Value) -> Pair {
    [e.extract(words, 0), e.extract(words, 1)]
}

fn lower(e: &mut Emitter, inst: &Inst, source: Type, halves: &mut Halves) -> Result<Value, &'static str> {
    let (args, ty) = (&inst.args[..], inst.ty);
    let with_offset = |e: &mut Emitter, position: usize, bytes: u32| {
        let mut args = inst.args.clone();
        args[position] = alu!(e, IAdd({ args[position] }, bytes));
        args
    };
    Ok(match inst.op {
        Op::Move => args[0],
        Op::Vector => {
            let words: Values = args.iter().flat_map(|&arg| e.components(arg)).collect();
            e.vector(&words)
        }
        Op::Extract(component) => {
            let words = in_words(ty).components;
            e.gather(words, |e, word| e.extract(args[0], component * words + word))
        }
        Op::Read(_) if ty.bits == 64 => {
            let mut words = Values::new();
            for first in (0..ty.components).step_by(2) {
                let args = with_offset(e, 0, 8 * u32::from(first));
                let part = e.inst(inst.op, Type::vector(32, 2 * (ty.components - first).min(2)), &args);
                words.extend(e.components(part));
            }
            e.vector(&words)
        }
        Op::Write(_) if source.bits == 64 => {
            for (index, words) in (0..).zip(e.components(args[0]).chunks(4)) {
                let mut args = with_offset(e, 1, 16 * index);
                args[0] = e.vector(words);
                e.inst(inst.op, Type::VOID, &args);
            }
            e.nothing()
        }
        Op::Read(memory) => narrow::read(e, memory, ty, args),
        Op::Write(memory) => narrow::write(e, memory, source, args),
        Op::Alu(AluOp::Select) | Op::Subgroup(SubgroupOp::ReadFirst | SubgroupOp::Shuffle) => word_by_word(e, inst),
        Op::Subgroup(SubgroupOp::Combine(op, scan)) if ty.bits == 64 => combine(e, op, scan, args[0]),
        Op::Alu(op) if op.info().result == Shape::Chosen => {
            exactly(e, |e| convert(e, op, source.bits, ty.bits, args[0], halves))
        }
        Op::Alu(op) => match (op.info().operands[0], source.bits) {
            (Shape::Float, 64) => double::alu(e, op, args),
            (_, 64) => wide::alu(e, op, args),
            (Shape::Float, _) => halves.compute(e, inst),
            _ => narrow::integer(e, op, source.bits, args),
        },
        Op::Derivative { .. } if ty.bits == 16 => halves.compute(e, inst),
        Op::Subgroup(SubgroupOp::Combine(op, _)) if ty.bits < 32 => match op.info().operands[0] {
            Shape::Float => halves.compute(e, inst),
            _ => narrow::combine(e, op, inst),
        },
        Op::Atomic(_, AtomicOp::FAdd | AtomicOp::FMin | AtomicOp::FMax) => return Err("atomic arithmetic on doubles"),
        Op::Atomic(..) => {
            let whole = |&arg: &Value| {
                let words = e.components(arg);
                e.vector(&words)
            };
            let args: Values = args.iter().map(whole).collect();
            e.inst(inst.op, in_words(ty), &args)
        }
        Op::Derivative { .. } => {
            let single = double::resize(e, args[0]);
            let slope = e.inst(inst.op, Type::B32, &[single]);
            double::resize(e, slope)
        }
        _ => return Err("this operation on numbers of that size"),
    })
}

/// Subgroup arithmetic on 64 bits visits the invocations one by one.
fn combine(e: &mut Emitter, op: AluOp, scan: Scan, operand: Value) -> Value {
    use AluOp::*;
    let identity = match op {
        IMul => 1,
        FMul => 1f64.to_bits(),
        FMin => f64::INFINITY.to_bits(),
        FMax => f64::NEG_INFINITY.to_bits(),
        IMin => i64::MAX as u64,
        IMax => i64::MIN as u64,
        UMin | And => u64::MAX,
        _ => 0,
    };
    let me = e.inst(input_op(Builtin::SubgroupLocalInvocationId, 0), Type::B32, &[]);
    let included = match scan {
        Scan::Reduce(cluster) => {
            alu!(e, Shl({ u32::MAX >> (32 - cluster.clamp(1, 32)) }, And(me, { u32::from(cluster).wrapping_neg() })))
        }
        Scan::Inclusive => alu!(e, ISub(Shl(2, me), 1)),
        Scan::Exclusive => alu!(e, ISub(Shl(1, me), 1)),
    };
    let always = alu!(e, true);
    let included = alu!(e, And(included, { e.inst(Op::Subgroup(SubgroupOp::Ballot), Type::B32, &[always]) }));
    let start = [identity as u32, (identity >> 32) as u32].map(|word| alu!(e, word));
    let total = e.count(16, &start, |e, invocation, so_far| {
        let theirs =
            pair(e, operand).map(|word| e.inst(Op::Subgroup(SubgroupOp::Shuffle), Type::B32, &[word, invocation]));
        let args = [e.vector(&theirs), e.vector(so_far)];
        let combined =
            if op.info().operands[0] == Shape::Float { double::alu(e, op, &args) } else { wide::alu(e, op, &args) };
        let (counts, combined) = (alu!(e, INe(And(UShr(included, invocation), 1), 0)), pair(e, combined));
        wide::select(e, counts, combined, [so_far[0], so_far[1]])[..].into()
    });
    e.vector(&total)
}

fn word_by_word(e: &mut Emitter, inst: &Inst) -> Value {
    e.gather(in_words(inst.ty).components, |e, word| {
        let args: Values = inst.args.iter().map(|&arg| e.extract(arg, word)).collect();
        e.inst(inst.op, Type::B32, &args)
    })
}

/// Goes through 32 bits where that loses nothing.
fn convert(e: &mut Emitter, op: AluOp, from: u8, to: u8, value: Value, halves: &mut Halves) -> Value {
    use AluOp::*;
    let (signed, float_source) = (matches!(op, IToI | IToF | FToI), matches!(op, FToF | FToI | FToU));
    let value = match from {
        16 if float_source => halves.widen(e, value),
        8 | 16 if signed => narrow::extend_sign(e, value, from),
        _ => value,
    };
    let converted = match (op, from == 64, to == 64) {
        (IToI | UToU | FToF, true, true) => value,
        (IToI | UToU, true, false) => e.extract(value, 0),
        (IToI | UToU, false, true) => {
            let words = wide::extend(e, value, signed);
            e.vector(&words)
        }
        (_, false, false) => e.alu(op, &[value]),
        (IToF | UToF, true, false) => wide::to_single(e, value, signed),
        (IToF | UToF, ..) => double::from_integer(e, value, signed),
        (FToF, true, _) if to == 16 => double::narrow_to_odd(e, value),
        (FToF, ..) => double::resize(e, value),
        _ => double::to_integer(e, value, signed, to.max(32)),
    };
    match to {
        16 if matches!(op, FToF | IToF | UToF) => narrow::float_to_half(e, converted),
        8 | 16 => narrow::truncate(e, converted, to),
        _ => converted,
    }
}
