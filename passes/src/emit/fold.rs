//! Finds a simpler value for one instruction: copies, undefined values, constants, then the algebraic rules.

use cranepipe_ir::{AluOp, Op, Scalar, Shape, SubgroupOp, Value};
use smallvec::SmallVec;

use super::{Emitter, rules};

impl Emitter<'_> {
    /// A component that needs no instruction.
    pub(super) fn see_through(&mut self, vector: Value, component: u8) -> Option<Value> {
        let inst = &self.function[vector];
        match inst.op {
            _ if inst.ty.components == 1 => Some(vector),
            Op::Vector => Some(inst.args[usize::from(component)]),
            Op::Undef => Some(self.function.undef(inst.ty.component())),
            _ => None,
        }
    }

    fn is_undef(&self, value: Value) -> bool {
        let inst = &self.function[value];
        inst.op == Op::Undef || inst.op == Op::Vector && inst.args.iter().all(|&part| self.is_undef(part))
    }

    pub(super) fn simplify(&mut self, value: Value) -> Option<Value> {
        let inst = &self.function[value];
        let first = *inst.args.first()?;
        match inst.op {
            Op::Alu(op) if inst.ty.components == 1 => self.simplify_alu(op, value),
            Op::Move => Some(first),
            Op::Extract(component) => self.see_through(first, component),
            Op::Store if self.is_undef(inst.args[1]) => Some(self.nothing()),
            Op::Output(_) if self.is_undef(first) => Some(self.nothing()),
            Op::Discard | Op::Demote if self.function.as_constant(first) == Some(0) => Some(self.nothing()),
            Op::Derivative { .. } if self.function.as_constant(first).is_some() => {
                Some(self.function.constant(inst.ty, 0))
            }
            Op::Subgroup(SubgroupOp::ReadFirst | SubgroupOp::Shuffle) if self.function.is_floating(first) => {
                Some(first)
            }
            _ => None,
        }
    }

    fn simplify_alu(&mut self, op: AluOp, value: Value) -> Option<Value> {
        let (function, inst) = (&*self.function, &self.function[value]);
        if inst.args.iter().all(|&arg| function.is_floating(arg)) && op != AluOp::Select {
            let scalar =
                |&arg: &Value| Scalar { size: function[arg].ty.bits, bits: function.as_constant(arg).unwrap_or(0) };
            let operands: SmallVec<[Scalar; 3]> = inst.args.iter().map(scalar).collect();
            return match op.evaluate(inst.ty.bits, &operands) {
                Some(result) => folds_faithfully(op, &operands, result).then(|| self.constant(result)),
                None => crate::expand::arithmetic::expand(self, value),
            };
        }
        if matches!(op, AluOp::FToF | AluOp::IToI | AluOp::UToU) && function[inst.args[0]].ty == inst.ty {
            return Some(inst.args[0]);
        } else if op == AluOp::Select {
            match inst.args.iter().position(|&arg| function[arg].op == Op::Undef) {
                Some(1) => return Some(inst.args[2]),
                Some(_) => return Some(inst.args[1]),
                None => {}
            }
        } else if let (AluOp::Shl | AluOp::IShr | AluOp::UShr, Some(count)) =
            (op, inst.args.get(1).and_then(|&count| function.as_constant(count)))
        {
            let size = u64::from(inst.ty.bits);
            if count >= size {
                self.function[value].args[1] = self.constant(Scalar::of(32, count % size));
            }
        } else if op.info().commutative && function.is_floating(inst.args[0]) && !function.is_floating(inst.args[1]) {
            self.function[value].args.swap(0, 1);
        }
        rules::ALGEBRA.apply(self, value)
    }
}

/// Whether the machine gives the same bits. It may flush subnormal singles and doubles to zero.
fn folds_faithfully(op: AluOp, operands: &[Scalar], result: Scalar) -> bool {
    let is_subnormal = |scalar: &Scalar| match scalar.size {
        32 => f32::from_bits(scalar.bits as u32).is_subnormal(),
        size => size == 64 && scalar.float().is_subnormal(),
    };
    let info = op.info();
    info.operands[0] != Shape::Float
        || matches!(op, AluOp::FNeg | AluOp::FAbs)
        || !(operands.iter().any(is_subnormal) || info.result == Shape::Float && is_subnormal(&result))
}
