//! The extended instructions of `GLSL.std.450`.

use std::f64::consts::PI;

use cranepipe_ir::AluOp::*;
use cranepipe_ir::{self as ir, Mode, Type, Value, Values};
use spirv::GlslStd450Op as Glsl;

use crate::arithmetic::Formula::{self, *};
use crate::error::{Result, require, unsupported};
use crate::math::{self, dot, exp, extreme, ignoring_nan, log, with_sign_of};
use crate::object::Class::{self, Float, Integer};
use crate::object::Tree;
use crate::reader::Instruction;
use crate::term::Operand;
use crate::translator::Translator;
use crate::types::Ty;

/// The functions that 16-bit operands are widened for, since their steps would overflow or lose the result.
fn transcendental(op: Glsl) -> Option<Formula> {
    Some(match op {
        Glsl::Sin => Direct(FSin, 1),
        Glsl::Cos => Direct(FCos, 1),
        Glsl::Tan => Unary(|x| x.unary(FSin) / x.unary(FCos)),
        Glsl::Asin => Unary(|x| math::atan(x / math::cathetus(x))),
        Glsl::Acos => Unary(|x| math::atan2(math::cathetus(x), x)),
        Glsl::Atan => Unary(math::atan),
        Glsl::Atan2 => Binary(|y, x| math::nan_if(x.is_nan() | y.is_nan(), math::atan2(y, x))),
        Glsl::Sinh => Unary(|x| (exp(x) - exp(-x)) * 0.5),
        Glsl::Cosh => Unary(|x| (exp(x) + exp(-x)) * 0.5),
        Glsl::Tanh => Unary(math::tanh),
        Glsl::Asinh => Unary(|x| with_sign_of(log(x.abs() + x.fma(x, 1.0).sqrt()).abs(), x)),
        Glsl::Acosh => Unary(|x| log(x + x.fma(x, -1.0).sqrt())),
        Glsl::Atanh => Unary(|x| log((x + 1.0) / (1.0.like(x) - x)) * 0.5),
        Glsl::Pow => Direct(FPow, 2),
        Glsl::Exp => Unary(exp),
        Glsl::Log => Unary(log),
        Glsl::Exp2 => Direct(FExp2, 1),
        Glsl::Log2 => Unary(|x| math::nan_if(x.less(0.0), x.unary(FLog2))),
        _ => return None,
    })
}

fn formula(op: Glsl) -> Option<(Class, Formula)> {
    Some(match op {
        Glsl::Round | Glsl::RoundEven => (Float, Direct(FRoundEven, 1)),
        Glsl::Trunc => (Float, Direct(FTrunc, 1)),
        Glsl::Floor => (Float, Direct(FFloor, 1)),
        Glsl::Ceil => (Float, Direct(FCeil, 1)),
        Glsl::Fract => (Float, Unary(|x| x - x.unary(FFloor))),
        Glsl::FAbs => (Float, Direct(FAbs, 1)),
        Glsl::FSign => (Float, Unary(|x| x.op(FEq, 0.0).select(x, with_sign_of(1.0.like(x), x)))),
        Glsl::Radians => (Float, Unary(|x| x * (PI / 180.0))),
        Glsl::Degrees => (Float, Unary(|x| x * (180.0 / PI))),
        Glsl::Sqrt => (Float, Direct(FSqrt, 1)),
        Glsl::InverseSqrt => (Float, Unary(math::inverse_sqrt)),
        Glsl::FMin => (Float, Binary(|a, b| extreme(FMin, a, b))),
        Glsl::FMax => (Float, Binary(|a, b| extreme(FMax, a, b))),
        Glsl::FClamp => (Float, Ternary(|x, low, high| extreme(FMin, extreme(FMax, x, low), high))),
        Glsl::NMin => (Float, Binary(|a, b| ignoring_nan(FMin, a, b))),
        Glsl::NMax => (Float, Binary(|a, b| ignoring_nan(FMax, a, b))),
        Glsl::NClamp => (Float, Ternary(|x, low, high| ignoring_nan(FMin, ignoring_nan(FMax, x, low), high))),
        Glsl::FMix => (Float, Ternary(|x, y, a| y.mad(a, x * (1.0.like(a) - a)))),
        Glsl::Step => (Float, Binary(|edge, x| x.less(edge).select(0.0, 1.0.like(x)))),
        Glsl::SmoothStep => (Float, Ternary(math::smoothstep)),
        Glsl::Fma => (Float, Direct(FFma, 3)),
        Glsl::Length => (Float, Unary(math::length)),
        Glsl::Distance => (Float, Binary(|a, b| math::length(a - b))),
        Glsl::Normalize => (Float, Unary(|x| x * math::inverse_sqrt(dot(x, x)))),
        Glsl::FaceForward => {
            (Float, Ternary(|n, incident, reference| dot(reference, incident).less(0.0).select(n, -n)))
        }
        Glsl::Reflect => (Float, Binary(|incident, n| n.mad(dot(n, incident) * -2.0, incident))),
        Glsl::SAbs => (Integer, Direct(IAbs, 1)),
        Glsl::SSign => (Integer, Unary(|x| x.op(IMax, u64::MAX).op(IMin, 1u64))),
        Glsl::SMin => (Integer, Direct(IMin, 2)),
        Glsl::SMax => (Integer, Direct(IMax, 2)),
        Glsl::UMin => (Integer, Direct(UMin, 2)),
        Glsl::UMax => (Integer, Direct(UMax, 2)),
        Glsl::SClamp => (Integer, Ternary(|x, low, high| x.op(IMax, low).op(IMin, high))),
        Glsl::UClamp => (Integer, Ternary(|x, low, high| x.op(UMax, low).op(UMin, high))),
        Glsl::FindILsb => (Integer, Unary(|x| math::find_lsb(x).convert(IToI, x.ty().bits))),
        Glsl::FindUMsb => (Integer, Direct(UFindMsb, 1)),
        Glsl::FindSMsb => (Integer, Unary(|x| (x ^ x.op(IShr, x.bits() - 1)).unary(UFindMsb))),
        _ => return None,
    })
}

/// The instructions whose operand has one fixed type.
fn packing(op: Glsl) -> Option<(Type, Formula)> {
    let (two, four) = (Type::vector(32, 2), Type::vector(32, 4));
    Some(match op {
        Glsl::PackSnorm4x8 => (four, Unary(|x| math::pack_norm(x, true))),
        Glsl::PackUnorm4x8 => (four, Unary(|x| math::pack_norm(x, false))),
        Glsl::PackSnorm2x16 => (two, Unary(|x| math::pack_norm(x, true))),
        Glsl::PackUnorm2x16 => (two, Unary(|x| math::pack_norm(x, false))),
        Glsl::PackHalf2x16 => (two, Unary(|x| math::bitcast(x.convert(FToF, 16), 32))),
        Glsl::PackDouble2x32 => (two, Unary(|x| math::bitcast(x, 64))),
        Glsl::UnpackSnorm4x8 => (Type::B32, Unary(|x| math::unpack_norm(x, 4, true))),
        Glsl::UnpackUnorm4x8 => (Type::B32, Unary(|x| math::unpack_norm(x, 4, false))),
        Glsl::UnpackSnorm2x16 => (Type::B32, Unary(|x| math::unpack_norm(x, 2, true))),
        Glsl::UnpackUnorm2x16 => (Type::B32, Unary(|x| math::unpack_norm(x, 2, false))),
        Glsl::UnpackHalf2x16 => (Type::B32, Unary(|x| math::bitcast(x, 16).convert(FToF, 32))),
        Glsl::UnpackDouble2x32 => (Type::B64, Unary(|x| math::bitcast(x, 32))),
        _ => return None,
    })
}

impl Translator<'_> {
    pub fn glsl(&mut self, op: Glsl, ty: Ty, mut inst: Instruction) -> Result<Tree> {
        if let Some((class, formula)) = formula(op) {
            let args = self.values(inst.operands, class, formula.arity())?;
            return Ok(Tree::Leaf(self.apply(formula, &args)));
        }
        if let Some(formula) = transcendental(op) {
            let args = self.values(inst.operands, Float, formula.arity())?;
            let bits = self.shape(args[0]).bits;
            require(bits <= 32, "this function takes floats of 16 or 32 bits")?;
            let args = self.compute_all(&args, |args| args.iter().map(|arg| arg.convert(FToF, 32)).collect());
            let result = self.apply(formula, &args);
            return Ok(Tree::Leaf(self.compute([result], |[x]| x.convert(FToF, bits))));
        }
        let first = inst.word()?;
        if let Some((shape, formula)) = packing(op) {
            let value = self.shaped(first, Class::Any, shape)?;
            return Ok(Tree::Leaf(self.apply(formula, &[value])));
        }
        Ok(Tree::Leaf(match op {
            Glsl::Cross => {
                let args = self.values(&[first, inst.word()?], Float, 2)?;
                require(self.shape(args[0]).components == 3, "a cross product takes three components")?;
                self.apply(Binary(math::cross), &args)
            }
            Glsl::Refract => {
                let args = self.values(&[first, inst.word()?], Float, 2)?;
                let args = [args[0], args[1], self.counted(inst.word()?, Float, 1)?];
                self.compute(args, |[incident, n, eta]| math::refract(incident, n, eta.convert(FToF, n.ty().bits)))
            }
            Glsl::Ldexp => {
                let x = self.value(first, Float)?;
                let exponent = self.counted(inst.word()?, Integer, self.shape(x).components)?;
                self.apply(Binary(math::ldexp), &[x, exponent])
            }
            Glsl::Determinant | Glsl::MatrixInverse => {
                let columns = self.columns(first)?;
                require(columns.len() == self.shape(columns[0]).components.into(), "the matrix is not square")?;
                if op == Glsl::MatrixInverse {
                    let columns = self.compute_all(&columns, math::inverse);
                    return self.checked_parts(ty, &columns);
                }
                self.compute_all(&columns, |columns| [math::determinant(columns)].as_slice().into())[0]
            }
            Glsl::ModfStruct | Glsl::FrexpStruct => {
                let parts = self.split_float(op == Glsl::FrexpStruct, first, self.types.part(ty, 1)?)?;
                return self.checked_parts(ty, &parts);
            }
            Glsl::Modf | Glsl::Frexp => {
                let target = inst.word()?;
                let pointee = self.pointee(target)?;
                let parts = self.split_float(op == Glsl::Frexp, first, pointee)?;
                let second = self.checked(pointee, Tree::Leaf(parts[1]))?;
                self.store_through(target, &second.tree)?;
                parts[0]
            }
            Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset => {
                self.interpolate(op, first, inst)?
            }
            _ => return Err(unsupported("extended instruction", op)),
        }))
    }

    /// `frexp` or `modf`, whose second result has the type `second`.
    fn split_float(&mut self, frexp: bool, id: u32, second: Ty) -> Result<Values> {
        let (x, bits) = (self.value(id, Float)?, self.types.numeric(second)?.1.bits.max(8));
        Ok(self.compute_all(&[x], |args| {
            let [first, second] = if frexp { math::frexp(args[0]) } else { math::modf(args[0]) };
            [first, if frexp { second.convert(IToI, bits) } else { second }].as_slice().into()
        }))
    }

    fn interpolate(&mut self, op: Glsl, pointer: u32, mut inst: Instruction) -> Result<Value> {
        self.require_fragment()?;
        let (deref, pointee) = self.pointer(pointer)?;
        require(self.mode(deref) == Some(Mode::Input), "only inputs can be interpolated")?;
        let (_, shape) = self.types.numeric(pointee)?;
        let (op, operand) = match op {
            Glsl::InterpolateAtSample => (ir::Op::InterpolateAtSample, self.index(inst.word()?)?),
            Glsl::InterpolateAtOffset => {
                let offset = self.counted(inst.word()?, Float, 2)?;
                (ir::Op::InterpolateAtOffset, self.compute([offset], |[offset]| offset.convert(FToF, 32)))
            }
            _ => return Ok(self.builder().inst(ir::Op::InterpolateAtCentroid, shape, &[deref])),
        };
        Ok(self.builder().inst(op, shape, &[deref, operand]))
    }
}
