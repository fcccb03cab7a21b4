//! Arithmetic, comparisons, conversions and derivatives.

use cranepipe_ir::AluOp::{self, *};
use cranepipe_ir::{self as ir, Axis, Type, Value, Values};
use spirv::Op;

use crate::error::{Result, require, unsupported};
use crate::math;
use crate::object::Class::{self, Bool, Float, Integer};
use crate::object::{Tree, WRONG_RESULT};
use crate::reader::Instruction;
use crate::term::{Operand, Term};
use crate::translator::Translator;
use crate::types::Ty;

/// An instruction whose operands all have one type.
#[derive(Clone, Copy)]
pub enum Formula {
    /// One operation on this many operands.
    Direct(AluOp, usize),
    Unary(for<'t> fn(Term<'t>) -> Term<'t>),
    Binary(for<'t> fn(Term<'t>, Term<'t>) -> Term<'t>),
    Ternary(for<'t> fn(Term<'t>, Term<'t>, Term<'t>) -> Term<'t>),
}

impl Formula {
    pub fn arity(self) -> usize {
        match self {
            Formula::Direct(_, arity) => arity,
            Formula::Unary(_) => 1,
            Formula::Binary(_) => 2,
            Formula::Ternary(_) => 3,
        }
    }
}

fn derivative(x: Term, axis: Axis, fine: bool) -> Term {
    x.inst(ir::Op::Derivative { axis, fine }, x.ty(), &[])
}

fn width(x: Term, fine: bool) -> Term {
    derivative(x, Axis::X, fine).abs() + derivative(x, Axis::Y, fine).abs()
}

fn formula(op: Op) -> Option<(Class, Formula)> {
    use Formula::*;
    Some(match op {
        Op::FAdd => (Float, Direct(FAdd, 2)),
        Op::FSub => (Float, Direct(FSub, 2)),
        Op::FMul => (Float, Direct(FMul, 2)),
        Op::FDiv => (Float, Direct(FDiv, 2)),
        Op::FNegate => (Float, Direct(FNeg, 1)),
        Op::FRem => (Float, Binary(|a, b| a - b * (a / b).unary(FTrunc))),
        Op::FMod => (Float, Binary(|a, b| a - b * (a / b).unary(FFloor))),
        Op::Dot => (Float, Binary(math::dot)),
        Op::QuantizeToF16 => (Float, Unary(math::quantize_to_half)),
        Op::IsNan => (Float, Unary(|x| x.is_nan())),
        Op::IsInf => (Float, Unary(math::is_infinite)),
        Op::IsFinite => (Float, Unary(|x| x.abs().less(f64::INFINITY))),
        Op::SignBitSet => (Float, Unary(|x| x.op(ILt, 0u64))),
        Op::Ordered => (Float, Binary(|a, b| !(a.is_nan() | b.is_nan()))),
        Op::Unordered => (Float, Binary(|a, b| a.is_nan() | b.is_nan())),
        Op::FOrdEqual => (Float, Direct(FEq, 2)),
        Op::FOrdNotEqual | Op::LessOrGreater => (Float, Binary(|a, b| a.less(b) | b.less(a))),
        Op::FOrdLessThan => (Float, Direct(FLt, 2)),
        Op::FOrdLessThanEqual => (Float, Direct(FLe, 2)),
        Op::FOrdGreaterThan => (Float, Binary(|a, b| b.less(a))),
        Op::FOrdGreaterThanEqual => (Float, Binary(|a, b| b.op(FLe, a))),
        Op::FUnordEqual => (Float, Binary(|a, b| !(a.less(b) | b.less(a)))),
        Op::FUnordNotEqual => (Float, Direct(FNe, 2)),
        Op::FUnordLessThan => (Float, Binary(|a, b| !b.op(FLe, a))),
        Op::FUnordLessThanEqual => (Float, Binary(|a, b| !b.less(a))),
        Op::FUnordGreaterThan => (Float, Binary(|a, b| !a.op(FLe, b))),
        Op::FUnordGreaterThanEqual => (Float, Binary(|a, b| !a.less(b))),
        Op::DPdx | Op::DPdxFine => (Float, Unary(|x| derivative(x, Axis::X, true))),
        Op::DPdy | Op::DPdyFine => (Float, Unary(|x| derivative(x, Axis::Y, true))),
        Op::DPdxCoarse => (Float, Unary(|x| derivative(x, Axis::X, false))),
        Op::DPdyCoarse => (Float, Unary(|x| derivative(x, Axis::Y, false))),
        Op::Fwidth | Op::FwidthFine => (Float, Unary(|x| width(x, true))),
        Op::FwidthCoarse => (Float, Unary(|x| width(x, false))),
        Op::IAdd => (Integer, Direct(IAdd, 2)),
        Op::ISub => (Integer, Direct(ISub, 2)),
        Op::IMul => (Integer, Direct(IMul, 2)),
        Op::SNegate => (Integer, Direct(INeg, 1)),
        Op::SDiv => (Integer, Direct(IDiv, 2)),
        Op::UDiv => (Integer, Direct(UDiv, 2)),
        Op::SRem => (Integer, Direct(IRem, 2)),
        Op::UMod => (Integer, Direct(URem, 2)),
        Op::SMod => (Integer, Binary(signed_modulo)),
        Op::BitwiseAnd => (Integer, Direct(And, 2)),
        Op::BitwiseOr => (Integer, Direct(Or, 2)),
        Op::BitwiseXor => (Integer, Direct(Xor, 2)),
        Op::Not => (Integer, Direct(Not, 1)),
        Op::BitReverse => (Integer, Direct(BitReverse, 1)),
        Op::IEqual => (Integer, Direct(IEq, 2)),
        Op::INotEqual => (Integer, Direct(INe, 2)),
        Op::SLessThan => (Integer, Direct(ILt, 2)),
        Op::SLessThanEqual => (Integer, Direct(ILe, 2)),
        Op::SGreaterThan => (Integer, Binary(|a, b| b.op(ILt, a))),
        Op::SGreaterThanEqual => (Integer, Binary(|a, b| b.op(ILe, a))),
        Op::ULessThan => (Integer, Direct(ULt, 2)),
        Op::ULessThanEqual => (Integer, Direct(ULe, 2)),
        Op::UGreaterThan => (Integer, Binary(|a, b| b.op(ULt, a))),
        Op::UGreaterThanEqual => (Integer, Binary(|a, b| b.op(ULe, a))),
        Op::LogicalAnd => (Bool, Direct(And, 2)),
        Op::LogicalOr => (Bool, Direct(Or, 2)),
        Op::LogicalNot => (Bool, Direct(Not, 1)),
        Op::LogicalEqual => (Bool, Direct(IEq, 2)),
        Op::LogicalNotEqual => (Bool, Direct(INe, 2)),
        Op::Any => (Bool, Unary(|x| x.reduce(Or))),
        Op::All => (Bool, Unary(|x| x.reduce(And))),
        _ => return None,
    })
}

fn signed_modulo<'t>(a: Term<'t>, b: Term<'t>) -> Term<'t> {
    let remainder = a.op(IRem, b);
    (remainder.op(INe, 0u64) & (remainder ^ b).op(ILt, 0u64)).select(remainder.op(IAdd, b), remainder)
}

pub fn saturating_add<'t>(a: Term<'t>, b: Term<'t>, signed: bool) -> Term<'t> {
    let sum = a.op(IAdd, b);
    if !signed {
        return sum.op(ULt, a).select(u64::MAX, sum);
    }
    let limit = a.op(IShr, a.bits() - 1) ^ (u64::MAX >> (65 - a.bits()));
    ((sum ^ a) & (sum ^ b)).op(ILt, 0u64).select(limit, sum)
}

impl Translator<'_> {
    pub fn apply(&mut self, formula: Formula, args: &[Value]) -> Value {
        match formula {
            Formula::Direct(op, _) => self.builder().alu(op, args),
            Formula::Unary(f) => self.compute([args[0]], |[x]| f(x)),
            Formula::Binary(f) => self.compute([args[0], args[1]], |[a, b]| f(a, b)),
            Formula::Ternary(f) => self.compute([args[0], args[1], args[2]], |[a, b, c]| f(a, b, c)),
        }
    }

    pub fn arithmetic(&mut self, op: Op, ty: Ty, mut inst: Instruction) -> Result<Tree> {
        if let Some((class, formula)) = formula(op) {
            if (Op::DPdx as u32..=Op::FwidthCoarse as u32).contains(&(op as u32)) {
                self.require_fragment()?;
            }
            let args = self.values(inst.operands, class, formula.arity())?;
            return Ok(Tree::Leaf(self.apply(formula, &args)));
        }
        Ok(Tree::Leaf(match op {
            Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => return self.extended(op, ty, inst),
            Op::VectorTimesScalar => {
                let vector = self.value(inst.word()?, Float)?;
                let scalar = self.shaped(inst.word()?, Float, self.shape(vector).component())?;
                self.compute([vector, scalar], |[vector, scalar]| vector * scalar)
            }
            Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => {
                let value = self.value(inst.word()?, Integer)?;
                let count = self.counted(inst.word()?, Integer, self.shape(value).components)?;
                self.compute([value, count], |[value, count]| match op {
                    Op::ShiftLeftLogical => value << count,
                    Op::ShiftRightLogical => value >> count,
                    _ => value.op(IShr, count),
                })
            }
            Op::Bitcast => {
                let (value, (_, to)) = (self.value(inst.word()?, Class::Any)?, self.types.numeric(ty)?);
                self.bitcast(value, to)?
            }
            Op::BitCount => {
                let (value, (_, to)) = (self.value(inst.word()?, Integer)?, self.types.numeric(ty)?);
                require(to.bits > 1, WRONG_RESULT)?;
                self.compute([value], |[x]| x.unary(BitCount).resize_unsigned(to.bits))
            }
            Op::BitFieldSExtract | Op::BitFieldUExtract => {
                let [value, offset, count] = inst.words()?;
                let args = [self.value(value, Integer)?, self.index(offset)?, self.index(count)?];
                self.compute(args, |[x, offset, count]| {
                    math::extract_field(x, offset, count, op == Op::BitFieldSExtract)
                })
            }
            Op::BitFieldInsert => {
                let [base, field, offset, count] = inst.words()?;
                let values = self.values(&[base, field], Integer, 2)?;
                let args = [values[0], values[1], self.index(offset)?, self.index(count)?];
                self.compute(args, |[base, field, offset, count]| math::insert_field(base, field, offset, count))
            }
            Op::SDot | Op::UDot | Op::SUDot | Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat => {
                self.integer_dot(op, self.types.numeric(ty)?.1, inst)?
            }
            Op::IsHelperInvocationEXT => {
                self.require_fragment()?;
                self.builder().inst(ir::Op::IsHelper, Type::BOOL, &[])
            }
            _ => return Err(unsupported("instruction", op)),
        }))
    }

    pub fn bitcast(&mut self, value: Value, to: Type) -> Result<Value> {
        let size = |ty: Type| u32::from(ty.bits) * u32::from(ty.components);
        let from = self.shape(value);
        require(size(from) == size(to) && from.bits > 1 && to.bits > 1, WRONG_RESULT)?;
        Ok(if from == to { value } else { self.compute([value], |[x]| math::bitcast(x, to.bits)) })
    }

    /// The operations that give a low and a high word.
    fn extended(&mut self, op: Op, ty: Ty, inst: Instruction) -> Result<Tree> {
        let args = self.values(inst.operands, Integer, 2)?;
        let words = self.compute_all(&args, |args| {
            let (a, b) = (args[0], args[1]);
            let zero = 0u64.like(a);
            let words = match op {
                Op::IAddCarry => [a.op(IAdd, b), (!a).op(ULt, b).select(1u64, zero)],
                Op::ISubBorrow => [a.op(ISub, b), a.op(ULt, b).select(1u64, zero)],
                Op::UMulExtended => [a.op(IMul, b), a.op(UMulHigh, b)],
                _ => [a.op(IMul, b), a.op(IMulHigh, b)],
            };
            words.as_slice().into()
        });
        self.checked_parts(ty, &words)
    }

    fn integer_dot(&mut self, op: Op, result: Type, mut inst: Instruction) -> Result<Value> {
        require(result.bits > 1 && result.components == 1, WRONG_RESULT)?;
        let signed = [!matches!(op, Op::UDot | Op::UDotAccSat), matches!(op, Op::SDot | Op::SDotAccSat)];
        let mut factors: Values = self.values(&inst.words::<2>()?, Integer, 2)?;
        for (factor, signed) in factors.iter_mut().zip(signed) {
            *factor = self.compute([*factor], |[x]| {
                let byte = |i: u64| (x << (24 - 8 * i)).op(if signed { IShr } else { UShr }, 24u64);
                let unpacked = if x.ty() == Type::B32 { Term::vector((0..4).map(byte)) } else { x };
                unpacked.convert(if signed { IToI } else { UToU }, result.bits)
            });
        }
        let sum = self.compute([factors[0], factors[1]], |[a, b]| a.op(IMul, b).reduce(IAdd));
        if matches!(op, Op::SDot | Op::UDot | Op::SUDot) {
            return Ok(sum);
        }
        let accumulator = self.shaped(inst.word()?, Integer, result)?;
        Ok(self.compute([sum, accumulator], |[sum, accumulator]| saturating_add(sum, accumulator, signed[0])))
    }
}
