//! The common part of `OpenCL.std`. Its transcendental functions have the precision of Vulkan's, not of OpenCL's.

use std::f64::consts::{FRAC_1_PI, LOG2_10, LOG10_2, PI};

use cranepipe_ir::AluOp::*;
use cranepipe_ir::{Type, Value};
use spirv::{FPRoundingMode, GlslStd450Op as Glsl, OpenclStd100Op as Cl};

use crate::addresses::Place;
use crate::arithmetic::Formula::{self, *};
use crate::arithmetic::saturating_add;
use crate::error::{Cause, Result, require, unsupported};
use crate::math::{self, with_sign_of};
use crate::object::Class::{self, Any, Float, Integer};
use crate::object::Tree;
use crate::reader::Instruction;
use crate::term::{Operand, Term, Terms};
use crate::translator::Translator;
use crate::types::Ty;

/// The functions that GLSL has too.
fn in_glsl(op: Cl) -> Option<Glsl> {
    use Cl::*;
    Some(match op {
        acos => Glsl::Acos,
        acosh => Glsl::Acosh,
        asin => Glsl::Asin,
        asinh => Glsl::Asinh,
        atan => Glsl::Atan,
        atan2 => Glsl::Atan2,
        atanh => Glsl::Atanh,
        ceil => Glsl::Ceil,
        cos | half_cos | native_cos => Glsl::Cos,
        cosh => Glsl::Cosh,
        exp | half_exp | native_exp => Glsl::Exp,
        exp2 | half_exp2 | native_exp2 => Glsl::Exp2,
        fabs => Glsl::FAbs,
        floor => Glsl::Floor,
        fma | mad => Glsl::Fma,
        fmax => Glsl::NMax,
        fmin => Glsl::NMin,
        ldexp => Glsl::Ldexp,
        log | half_log | native_log => Glsl::Log,
        log2 | half_log2 | native_log2 => Glsl::Log2,
        powr | half_powr | native_powr => Glsl::Pow,
        rint => Glsl::RoundEven,
        rsqrt | half_rsqrt | native_rsqrt => Glsl::InverseSqrt,
        sin | half_sin | native_sin => Glsl::Sin,
        sinh => Glsl::Sinh,
        sqrt | half_sqrt | native_sqrt => Glsl::Sqrt,
        tan | half_tan | native_tan => Glsl::Tan,
        tanh => Glsl::Tanh,
        trunc => Glsl::Trunc,
        fclamp => Glsl::NClamp,
        degrees => Glsl::Degrees,
        fmax_common => Glsl::FMax,
        fmin_common => Glsl::FMin,
        mix => Glsl::FMix,
        radians => Glsl::Radians,
        step => Glsl::Step,
        smoothstep => Glsl::SmoothStep,
        sign => Glsl::FSign,
        distance | fast_distance => Glsl::Distance,
        length | fast_length => Glsl::Length,
        s_abs => Glsl::SAbs,
        s_clamp => Glsl::SClamp,
        u_clamp => Glsl::UClamp,
        s_max => Glsl::SMax,
        u_max => Glsl::UMax,
        s_min => Glsl::SMin,
        u_min => Glsl::UMin,
        _ => return None,
    })
}

/// A negative base is allowed with a whole exponent.
fn pow<'t>(x: Term<'t>, y: Term<'t>) -> Term<'t> {
    let (magnitude, is_whole) = (x.abs().op(FPow, y), |y: Term<'t>| y.unary(FTrunc).op(FEq, y));
    let negative = is_whole(y).select(is_whole(y * 0.5).select(magnitude, -magnitude), f64::NAN.like(x));
    x.less(0.0).select(negative, magnitude)
}

/// Halves go away from zero.
fn round(x: Term) -> Term {
    let whole = x.abs().unary(FFloor);
    with_sign_of((x.abs() - whole).less(0.5).select(whole, whole + 1.0), x)
}

fn saturating_subtract<'t>(a: Term<'t>, b: Term<'t>) -> Term<'t> {
    let difference = a.op(ISub, b);
    let limit = a.op(IShr, a.bits() - 1) ^ (u64::MAX >> (65 - a.bits()));
    ((a ^ b) & (a ^ difference)).op(ILt, 0u64).select(limit, difference)
}

fn leading_zeros(x: Term) -> Term {
    (x.bits() - 1).like(x).op(ISub, x.unary(UFindMsb).convert(IToI, x.ty().bits))
}

fn formula(op: Cl) -> Option<(Class, Formula)> {
    Some(match op {
        Cl::pow => (Float, Binary(pow)),
        Cl::round => (Float, Unary(round)),
        Cl::copysign => (Float, Binary(|x, sign| with_sign_of(x.abs(), sign))),
        Cl::fdim => (Float, Binary(|a, b| 0.0.like(a).op(FMax, a - b))),
        Cl::fmod => (Float, Binary(|a, b| (-b).fma((a / b).unary(FTrunc), a))),
        Cl::remainder => (Float, Binary(|a, b| (-b).fma((a / b).unary(FRoundEven), a))),
        Cl::hypot => (Float, Binary(|a, b| a.fma(a, b * b).sqrt())),
        Cl::cbrt => (Float, Unary(|x| with_sign_of(x.abs().op(FPow, 1.0 / 3.0), x))),
        Cl::exp10 | Cl::half_exp10 | Cl::native_exp10 => (Float, Unary(|x| (x * LOG2_10).unary(FExp2))),
        Cl::log10 | Cl::half_log10 | Cl::native_log10 => (Float, Unary(|x| x.unary(FLog2) * LOG10_2)),
        Cl::sinpi => (Float, Unary(|x| (x * PI).unary(FSin))),
        Cl::cospi => (Float, Unary(|x| (x * PI).unary(FCos))),
        Cl::atanpi => (Float, Unary(|x| math::atan(x) * FRAC_1_PI)),
        Cl::atan2pi => (Float, Binary(|y, x| math::atan2(y, x) * FRAC_1_PI)),
        Cl::half_divide | Cl::native_divide => (Float, Direct(FDiv, 2)),
        Cl::half_recip | Cl::native_recip => (Float, Unary(|x| 1.0.like(x) / x)),
        Cl::normalize | Cl::fast_normalize => {
            (Float, Unary(|x| math::length(x).op(FEq, 0.0).select(x, x / math::length(x))))
        }
        Cl::u_abs => (Integer, Unary(|x| x)),
        Cl::s_abs_diff => (Integer, Binary(|a, b| a.op(IMax, b).op(ISub, a.op(IMin, b)))),
        Cl::u_abs_diff => (Integer, Binary(|a, b| a.op(UMax, b).op(ISub, a.op(UMin, b)))),
        Cl::s_add_sat => (Integer, Binary(|a, b| saturating_add(a, b, true))),
        Cl::u_add_sat => (Integer, Binary(|a, b| saturating_add(a, b, false))),
        Cl::s_sub_sat => (Integer, Binary(saturating_subtract)),
        Cl::u_sub_sat => (Integer, Binary(|a, b| a.op(UMax, b).op(ISub, b))),
        Cl::s_hadd => (Integer, Binary(|a, b| (a & b).op(IAdd, (a ^ b).op(IShr, 1u64)))),
        Cl::u_hadd => (Integer, Binary(|a, b| (a & b).op(IAdd, (a ^ b) >> 1u64))),
        Cl::s_rhadd => (Integer, Binary(|a, b| (a | b).op(ISub, (a ^ b).op(IShr, 1u64)))),
        Cl::u_rhadd => (Integer, Binary(|a, b| (a | b).op(ISub, (a ^ b) >> 1u64))),
        Cl::s_mul_hi => (Integer, Direct(IMulHigh, 2)),
        Cl::u_mul_hi => (Integer, Direct(UMulHigh, 2)),
        Cl::s_mad_hi => (Integer, Ternary(|a, b, c| a.op(IMulHigh, b).op(IAdd, c))),
        Cl::u_mad_hi => (Integer, Ternary(|a, b, c| a.op(UMulHigh, b).op(IAdd, c))),
        Cl::s_mul24 | Cl::u_mul24 => (Integer, Direct(IMul, 2)),
        Cl::s_mad24 | Cl::u_mad24 => (Integer, Ternary(|a, b, c| a.op(IMul, b).op(IAdd, c))),
        Cl::clz => (Integer, Unary(leading_zeros)),
        Cl::ctz => (Integer, Unary(|x| (!x & x.op(ISub, 1u64)).unary(BitCount).resize_unsigned(x.ty().bits))),
        Cl::popcount => (Integer, Unary(|x| x.unary(BitCount).resize_unsigned(x.ty().bits))),
        Cl::rotate => (Integer, Binary(|x, count| (x << count) | (x >> count.unary(INeg)))),
        Cl::s_upsample | Cl::u_upsample => (
            Integer,
            Binary(|high, low| {
                let bits = (2 * high.ty().bits).min(64);
                (high.resize_unsigned(bits) << high.bits()) | low.resize_unsigned(bits)
            }),
        ),
        Cl::bitselect => (Any, Ternary(|a, b, mask| (a & !mask) | (b & mask))),
        // A scalar chooses by all its bits, and a component of a vector by its highest.
        Cl::select => (
            Any,
            Ternary(|a, b, c| if c.ty().components == 1 { c.op(INe, 0u64) } else { c.op(ILt, 0u64) }.select(b, a)),
        ),
        _ => return None,
    })
}

impl Translator<'_> {
    pub fn opencl(&mut self, ty: Ty, mut inst: Instruction) -> Result<Tree> {
        use Cl::*;
        let op = inst.enumerant(Cl::from_u32)?;
        if let Some(op) = in_glsl(op) {
            return self.glsl(op, ty, inst);
        }
        if let Some((class, formula)) = formula(op) {
            let args = self.values(inst.operands, class, formula.arity())?;
            return Ok(Tree::Leaf(self.apply(formula, &args)));
        }
        Ok(Tree::Leaf(match op {
            prefetch => return Ok(Tree::Zero),
            vstoren | vstore_half | vstore_half_r | vstore_halfn | vstore_halfn_r | vstorea_halfn | vstorea_halfn_r => {
                return self.store_vector(op, inst).map(|()| Tree::Zero);
            }
            vloadn | vload_half | vload_halfn | vloada_halfn => {
                let shape = self.types.numeric(ty)?.1;
                let stored = Type { bits: if op == vloadn { shape.bits } else { 16 }, ..shape };
                let place = self.vector_place(inst.words()?, stored, op == vloada_halfn)?;
                let value = self.read_vector(place, stored, u32::from(stored.bits / 8))?;
                self.compute([value], |[x]| x.convert(FToF, shape.bits))
            }
            cross => {
                let args = self.values(inst.operands, Float, 2)?;
                let count = self.shape(args[0]).components;
                require(matches!(count, 3 | 4), "a cross product takes three or four components")?;
                self.compute([args[0], args[1]], |[a, b]| {
                    Term::vector(math::cross(a, b).scalars().chain([0.0.like(a.at(0))]).take(count.into()))
                })
            }
            shuffle | shuffle2 => {
                let (&mask, vectors) = inst.operands.split_last().ok_or(Cause::Invalid("too few operands"))?;
                let mut args = self.values(vectors, Any, 1 + usize::from(op == shuffle2))?;
                args.push(self.value(mask, Integer)?);
                self.compute_all(&args, |args| {
                    let choices: Terms = args[..args.len() - 1].iter().flat_map(|vector| vector.scalars()).collect();
                    let indices = args[args.len() - 1] & (choices.len() as u64 - 1);
                    Terms::from_elem(
                        indices.map(|_, index| {
                            (1u64..).zip(&choices[1..]).fold(choices[0], |other, (number, &choice)| {
                                index.op(IEq, number).select(choice, other)
                            })
                        }),
                        1,
                    )
                })[0]
            }
            pown => {
                let x = self.value(inst.word()?, Float)?;
                let n = self.counted(inst.word()?, Integer, self.shape(x).components)?;
                self.compute([x, n], |[x, n]| self::pow(x, n.convert(IToF, x.ty().bits)))
            }
            fract | modf | frexp | sincos => self.two_results(op, inst.words()?)?,
            _ => return Err(unsupported("OpenCL function", op)),
        }))
    }

    /// `pointer + index * components`, where an `aligned` vector of three takes the room of four.
    fn vector_place(&mut self, [index, pointer]: [u32; 2], ty: Type, aligned: bool) -> Result<Place> {
        let (index, pointer) = (self.index(index)?, self.required_address(pointer)?);
        let components = if aligned { ty.components.next_power_of_two() } else { ty.components };
        Ok(self.moved(pointer.place, index, u32::from(components) * u32::from(ty.bits / 8)))
    }

    fn store_vector(&mut self, op: Cl, mut inst: Instruction) -> Result<()> {
        let (mut data, at) = (self.value(inst.word()?, if op == Cl::vstoren { Any } else { Float })?, inst.words()?);
        if op != Cl::vstoren {
            let rounding = inst.optional().and_then(FPRoundingMode::from_u32);
            data = self.compute([data], |[x]| math::round_to(x, 16, rounding));
        }
        let place = self.vector_place(at, self.shape(data), matches!(op, Cl::vstorea_halfn | Cl::vstorea_halfn_r))?;
        self.write_vector(place, data, u32::from(self.shape(data).bits / 8))
    }

    /// Returns the first, and stores the second.
    fn two_results(&mut self, op: Cl, [x, pointer]: [u32; 2]) -> Result<Value> {
        let (x, pointer) = (self.value(x, Float)?, self.required_address(pointer)?);
        let results = self.compute_all(&[x], |args| {
            let (x, floor) = (args[0], args[0].unary(FFloor));
            let results = match op {
                Cl::fract => [(x - floor).op(FMin, 1.0.like(x).op(ISub, 1u64)), floor],
                Cl::modf => math::modf(x),
                Cl::frexp => math::frexp(x),
                _ => [x.unary(FSin), x.unary(FCos)],
            };
            results.as_slice().into()
        });
        let second = self.checked(pointer.pointee, Tree::Leaf(results[1]))?;
        self.write(pointer, &second.tree).map(|()| results[0])
    }
}
