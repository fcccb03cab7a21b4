//! Arithmetic: on scalars where the operands are uniform integers, and otherwise on vectors.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use cranepipe_ir::{AluOp, Type, Value};
use smallvec::SmallVec;

use super::value::Rep;
use super::{Emitter, FLOATS, INTS};
use crate::Error;
use crate::analysis::takes_floats;
use crate::stand_in::StandIn;

const SIGN: u32 = 1 << 31;

fn comparison(op: AluOp) -> Option<IntCC> {
    Some(match op {
        AluOp::IEq => IntCC::Equal,
        AluOp::INe => IntCC::NotEqual,
        AluOp::ILt => IntCC::SignedLessThan,
        AluOp::ILe => IntCC::SignedLessThanOrEqual,
        AluOp::ULt => IntCC::UnsignedLessThan,
        AluOp::ULe => IntCC::UnsignedLessThanOrEqual,
        _ => return None,
    })
}

impl Emitter<'_> {
    pub(super) fn alu(&mut self, op: AluOp, args: &[Value]) -> Result<Rep, Error> {
        let reps: SmallVec<[Rep; 3]> = args.iter().map(|&arg| self.rep(arg)).collect();
        let boolean = self.function[args[op.sized_operand()]].ty == Type::BOOL;
        self.alu_on(op, &reps, boolean).ok_or_else(|| Error::NotLowered(format!("{op:?}")))
    }

    /// x86 overwrites an operand of a multiply-add. This picks one that is no longer needed, which spares a copy.
    pub(super) fn multiply_add(&mut self, value: Value, args: &[Value]) -> Result<Rep, Error> {
        let reps: [Rep; 3] = std::array::from_fn(|index| self.rep(args[index]));
        let [a, b, c] = [0, 1, 2]
            .map(|index| matches!(reps[index], Rep::Vector(_)) && self.analysis.last_user[args[index]] == Some(value));
        if c && !a && !b && self.is_wide() {
            let operands = reps.map(|rep| self.vectors(rep, FLOATS));
            return Ok(Rep::Vector(self.each_part(|this, part| {
                let [a, b, c] = operands.map(|rep| this.part(rep, part, FLOATS));
                // A stand-in: nothing else is negated in Cranelift's IR.
                let marked = this.ins().fneg(c);
                this.ins().fma(marked, a, b)
            })));
        }
        self.alu(AluOp::FFma, &if b && !a { [args[1], args[0], args[2]] } else { [args[0], args[1], args[2]] })
    }

    /// Returns `None` if the operation is not native.
    pub(super) fn alu_on(&mut self, op: AluOp, reps: &[Rep], boolean: bool) -> Option<Rep> {
        let uniform = reps.iter().all(|rep| rep.is_uniform());
        if uniform
            && !reps.iter().any(|rep| matches!(rep, Rep::Splat(_)))
            && let Some(scalar) = self.scalar_alu(op, reps, boolean)
        {
            return Some(Rep::Scalar(scalar));
        }
        if let [a, b] = *reps
            && reps.iter().any(|rep| matches!(rep, Rep::Affine(_)))
            && let Some(affine) = self.affine_alu(op, a, b)
        {
            return Some(affine);
        }
        let (op, reps): (AluOp, &[Rep]) = match (op, reps) {
            (AluOp::FNeg, &[x]) => (AluOp::Xor, &[x, Rep::Constant(SIGN)]),
            (AluOp::FAbs, &[x]) => (AluOp::And, &[x, Rep::Constant(!SIGN)]),
            _ => (op, reps),
        };
        let ty = if takes_floats(op) { FLOATS } else { INTS };
        let shift_by_constant = match (op, reps) {
            (AluOp::Shl | AluOp::IShr | AluOp::UShr, &[_, Rep::Constant(count)]) => Some(count),
            _ => None,
        };
        let vector_operands = if shift_by_constant.is_some() { &reps[..1] } else { reps };
        let operands: SmallVec<[Rep; 3]> = vector_operands.iter().map(|&rep| self.vectors(rep, ty)).collect();
        let mut results = SmallVec::<[clif::Value; 4]>::new();
        for part in 0..if uniform { 1 } else { self.parts } {
            let mut x: SmallVec<[clif::Value; 3]> = operands.iter().map(|&rep| self.part(rep, part, ty)).collect();
            results.push(match shift_by_constant {
                Some(count) => {
                    x.push(self.word_constant(count % 32));
                    self.integer_alu(op, &x)?
                }
                None => self.vector_alu(op, &x)?,
            });
        }
        Some(if uniform {
            Rep::Splat(results[0])
        } else {
            Rep::Vector(std::array::from_fn(|part| results[part % self.parts]))
        })
    }

    /// Returns `None` if the operation needs a vector register.
    pub(super) fn scalar_alu(&mut self, op: AluOp, reps: &[Rep], boolean: bool) -> Option<clif::Value> {
        if takes_floats(op) || op == AluOp::IToF {
            return None;
        }
        let mut x = SmallVec::<[clif::Value; 3]>::new();
        for (position, &rep) in reps.iter().enumerate() {
            x.push(if boolean || (op == AluOp::Select && position == 0) { self.flag(rep) } else { self.word(rep) });
        }
        Some(match op {
            AluOp::Not if boolean => self.ins().bxor_imm_u(x[0], 1),
            AluOp::Select => self.ins().select(x[0], x[1], x[2]),
            AluOp::IMulHigh => self.ins().smulhi(x[0], x[1]),
            AluOp::UMulHigh => self.ins().umulhi(x[0], x[1]),
            _ => self.integer_alu(op, &x)?,
        })
    }

    /// The operations that Cranelift writes alike for scalars and vectors. Shift counts are scalars.
    pub(super) fn integer_alu(&mut self, op: AluOp, x: &[clif::Value]) -> Option<clif::Value> {
        let ins = self.ins();
        Some(match op {
            AluOp::IAdd => ins.iadd(x[0], x[1]),
            AluOp::ISub => ins.isub(x[0], x[1]),
            AluOp::IMul => ins.imul(x[0], x[1]),
            AluOp::INeg => ins.ineg(x[0]),
            AluOp::IAbs => ins.iabs(x[0]),
            AluOp::IMin => ins.smin(x[0], x[1]),
            AluOp::IMax => ins.smax(x[0], x[1]),
            AluOp::UMin => ins.umin(x[0], x[1]),
            AluOp::UMax => ins.umax(x[0], x[1]),
            AluOp::And => ins.band(x[0], x[1]),
            AluOp::Or => ins.bor(x[0], x[1]),
            AluOp::Xor => ins.bxor(x[0], x[1]),
            AluOp::Not => ins.bnot(x[0]),
            AluOp::Shl => ins.ishl(x[0], x[1]),
            AluOp::IShr => ins.sshr(x[0], x[1]),
            AluOp::UShr => ins.ushr(x[0], x[1]),
            _ => ins.icmp(comparison(op)?, x[0], x[1]),
        })
    }

    pub(super) fn vector_alu(&mut self, op: AluOp, x: &[clif::Value]) -> Option<clif::Value> {
        Some(match op {
            AluOp::FAdd => self.ins().fadd(x[0], x[1]),
            AluOp::FSub => self.ins().fsub(x[0], x[1]),
            AluOp::FMul => self.ins().fmul(x[0], x[1]),
            AluOp::FDiv => self.ins().fdiv(x[0], x[1]),
            AluOp::FFma if self.target.fma => self.ins().fma(x[0], x[1], x[2]),
            AluOp::FFma => {
                let product = self.ins().fmul(x[0], x[1]);
                self.ins().fadd(product, x[2])
            }
            AluOp::FMin => self.pick_if_less(x[0], x[1], x),
            AluOp::FMax => self.pick_if_less(x[1], x[0], x),
            AluOp::FSqrt => self.ins().sqrt(x[0]),
            AluOp::FFloor => self.ins().floor(x[0]),
            AluOp::FCeil => self.ins().ceil(x[0]),
            AluOp::FTrunc => self.ins().trunc(x[0]),
            AluOp::FRoundEven => self.ins().nearest(x[0]),
            AluOp::FEq => self.ins().fcmp(FloatCC::Equal, x[0], x[1]),
            AluOp::FNe => self.ins().fcmp(FloatCC::NotEqual, x[0], x[1]),
            AluOp::FLt => self.ins().fcmp(FloatCC::LessThan, x[0], x[1]),
            AluOp::FLe => self.ins().fcmp(FloatCC::LessThanOrEqual, x[0], x[1]),
            AluOp::FToI => self.float_to_int(x[0]),
            AluOp::IToF => self.ins().fcvt_from_sint(FLOATS, x[0]),
            AluOp::Select => self.blend(x[0], x[1], x[2]),
            AluOp::IMulHigh | AluOp::UMulHigh => self.multiply_high(op == AluOp::IMulHigh, x[0], x[1]),
            AluOp::Shl => self.shift_each(op, StandIn::ShiftLeft, x[0], x[1]),
            AluOp::IShr => self.shift_each(op, StandIn::ShiftRightSigned, x[0], x[1]),
            AluOp::UShr => self.shift_each(op, StandIn::ShiftRight, x[0], x[1]),
            _ => self.integer_alu(op, x)?,
        })
    }

    /// Cranelift makes one `minps` or `maxps` of this.
    fn pick_if_less(&mut self, left: clif::Value, right: clif::Value, choices: &[clif::Value]) -> clif::Value {
        let less = self.ins().fcmp(FloatCC::LessThan, left, right);
        let mask = self.cast(less, FLOATS);
        self.ins().bitselect(mask, choices[0], choices[1])
    }

    fn float_to_int(&mut self, x: clif::Value) -> clif::Value {
        if self.target.x86 {
            return self.ins().x86_cvtt2dq(INTS, x);
        }
        let saturated = self.ins().fcvt_to_sint_sat(INTS, x);
        let (limit, invalid) = (self.constant_splat(FLOATS, (SIGN as f32).to_bits()), self.constant_splat(INTS, SIGN));
        let in_range = self.ins().fcmp(FloatCC::LessThan, x, limit);
        self.blend(in_range, saturated, invalid)
    }

    fn multiply_high(&mut self, signed: bool, a: clif::Value, b: clif::Value) -> clif::Value {
        let [low, high] = [false, true].map(|upper| {
            let [a, b] = [a, b].map(|x| match (signed, upper) {
                (true, false) => self.ins().swiden_low(x),
                (true, true) => self.ins().swiden_high(x),
                (false, false) => self.ins().uwiden_low(x),
                (false, true) => self.ins().uwiden_high(x),
            });
            self.ins().imul(a, b)
        });
        self.quad_shuffle(low, high, [1, 3, 5, 7])
    }

    fn shift_each(&mut self, op: AluOp, stand_in: StandIn, x: clif::Value, counts: clif::Value) -> clif::Value {
        if self.is_wide() {
            let mask = self.constant_splat(INTS, 31);
            let counts = self.ins().band(counts, mask);
            return self.stand_in(stand_in, x, counts);
        }
        self.by_lane(|this, lane| {
            let operands = [x, counts].map(|vector| this.ins().extractlane(vector, lane));
            this.integer_alu(op, &operands).unwrap_or(operands[0])
        })
    }

    pub(super) fn stand_in(&mut self, stand_in: StandIn, a: clif::Value, b: clif::Value) -> clif::Value {
        let ty = if matches!(stand_in, StandIn::ShiftLeft | StandIn::Permute) { types::I8X16 } else { types::I16X8 };
        let (a, b) = (self.cast(a, ty), self.cast(b, ty));
        let result = match stand_in {
            StandIn::ShiftLeft | StandIn::ShiftRight => self.ins().usub_sat(a, b),
            StandIn::ShiftRightSigned | StandIn::Permute => self.ins().ssub_sat(a, b),
        };
        self.cast(result, INTS)
    }
}
