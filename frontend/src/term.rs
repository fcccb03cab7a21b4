//! IR values with operators, so that formulas read as formulas.
//!
//! `+ - * /` and unary `-` work on floats, and `& | ^ << >> !` on bits. A scalar is spread over a vector's components
//! where the two meet.

use std::cell::RefCell;
use std::ops;

use cranepipe_ir::{AluOp, Builder, Op, Type, Value, Values};

use crate::translator::Translator;

pub trait Emit {
    fn with(&self, build: &mut dyn FnMut(&mut Builder) -> Value) -> Value;
    fn ty(&self, value: Value) -> Type;
    fn exact(&self) -> bool;
}

impl Emit for RefCell<Builder<'_>> {
    fn with(&self, build: &mut dyn FnMut(&mut Builder) -> Value) -> Value {
        build(&mut self.borrow_mut())
    }

    fn ty(&self, value: Value) -> Type {
        self.borrow().ty(value)
    }

    fn exact(&self) -> bool {
        self.borrow().exact
    }
}

#[derive(Clone, Copy)]
pub struct Term<'t> {
    emit: &'t dyn Emit,
    pub value: Value,
}

pub type Terms<'t> = smallvec::SmallVec<[Term<'t>; 4]>;

/// A term, or a constant (`f64` or `u64`) that takes the size of the term that it meets.
pub trait Operand<'t> {
    fn like(self, other: Term<'t>) -> Term<'t>;
}

impl<'t> Operand<'t> for Term<'t> {
    fn like(self, _: Term<'t>) -> Term<'t> {
        self
    }
}

impl<'t> Operand<'t> for f64 {
    fn like(self, other: Term<'t>) -> Term<'t> {
        let ty = other.ty();
        other.build(&mut |builder| builder.float(ty, self))
    }
}

impl<'t> Operand<'t> for u64 {
    fn like(self, other: Term<'t>) -> Term<'t> {
        let ty = other.ty();
        other.build(&mut |builder| builder.int(ty, self))
    }
}

impl Translator<'_> {
    pub fn compute<const N: usize>(
        &mut self,
        args: [Value; N],
        formula: impl for<'t> FnOnce([Term<'t>; N]) -> Term<'t>,
    ) -> Value {
        let emit = RefCell::new(self.builder());
        formula(args.map(|value| Term { emit: &emit, value })).value
    }

    /// For any number of operands and results.
    pub fn compute_all(&mut self, args: &[Value], formula: impl for<'t> FnOnce(&[Term<'t>]) -> Terms<'t>) -> Values {
        let emit = RefCell::new(self.builder());
        let terms: Terms = args.iter().map(|&value| Term { emit: &emit, value }).collect();
        formula(&terms).iter().map(|term| term.value).collect()
    }
}

impl<'t> Term<'t> {
    fn build(self, build: &mut dyn FnMut(&mut Builder) -> Value) -> Term<'t> {
        Term { value: self.emit.with(build), ..self }
    }

    pub fn ty(self) -> Type {
        self.emit.ty(self.value)
    }

    pub fn is_exact(self) -> bool {
        self.emit.exact()
    }

    pub fn bits(self) -> u64 {
        self.ty().bits.into()
    }

    pub fn inst(self, op: Op, ty: Type, more: &[Term<'t>]) -> Term<'t> {
        let args: Values = [self].iter().chain(more).map(|term| term.value).collect();
        self.build(&mut |builder| builder.inst(op, ty, &args))
    }

    fn alu(op: AluOp, terms: &[Term<'t>]) -> Term<'t> {
        let components = terms.iter().map(|term| term.ty().components).max().unwrap_or(1);
        let args: Values = terms.iter().map(|term| term.spread(components).value).collect();
        terms[0].build(&mut |builder| builder.alu(op, &args))
    }

    pub fn spread(self, components: u8) -> Term<'t> {
        if self.ty().components == components { self } else { self.build(&mut |b| b.splat(self.value, components)) }
    }

    pub fn unary(self, op: AluOp) -> Term<'t> {
        Term::alu(op, &[self])
    }

    pub fn op(self, op: AluOp, other: impl Operand<'t>) -> Term<'t> {
        let is_shift = matches!(op, AluOp::Shl | AluOp::IShr | AluOp::UShr);
        let other = if is_shift { other.like(self.word(0)).resize_unsigned(32) } else { other.like(self) };
        Term::alu(op, &[self, other])
    }

    /// A 32-bit scalar constant.
    pub fn word(self, value: u32) -> Term<'t> {
        self.build(&mut |builder| builder.u32(value))
    }

    pub fn fma(self, factor: impl Operand<'t>, addend: impl Operand<'t>) -> Term<'t> {
        Term::alu(AluOp::FFma, &[self, factor.like(self), addend.like(self)])
    }

    /// `self * factor + addend`, fused unless the instruction forbids that.
    pub fn mad(self, factor: Term<'t>, addend: Term<'t>) -> Term<'t> {
        if self.is_exact() { self * factor + addend } else { self.fma(factor, addend) }
    }

    pub fn select(self, if_true: impl Operand<'t>, if_false: Term<'t>) -> Term<'t> {
        Term::alu(AluOp::Select, &[self, if_true.like(if_false), if_false])
    }

    pub fn less(self, other: impl Operand<'t>) -> Term<'t> {
        self.op(AluOp::FLt, other)
    }

    pub fn is_nan(self) -> Term<'t> {
        self.op(AluOp::FNe, self)
    }

    pub fn abs(self) -> Term<'t> {
        self.unary(AluOp::FAbs)
    }

    pub fn sqrt(self) -> Term<'t> {
        self.unary(AluOp::FSqrt)
    }

    /// NaN gives `low`.
    pub fn clamp(self, low: impl Operand<'t>, high: impl Operand<'t>) -> Term<'t> {
        self.op(AluOp::FMax, low).op(AluOp::FMin, high)
    }

    pub fn convert(self, op: AluOp, bits: u8) -> Term<'t> {
        let resizes = matches!(op, AluOp::FToF | AluOp::IToI | AluOp::UToU);
        if resizes && self.ty().bits == bits { self } else { self.build(&mut |b| b.convert(op, bits, self.value)) }
    }

    pub fn resize_unsigned(self, bits: u8) -> Term<'t> {
        self.convert(AluOp::UToU, bits)
    }

    pub fn at(self, component: u8) -> Term<'t> {
        self.build(&mut |builder| builder.extract(self.value, component))
    }

    pub fn scalars(self) -> impl Iterator<Item = Term<'t>> {
        (0..self.ty().components).map(move |component| self.at(component))
    }

    /// Joins one or more scalars.
    pub fn vector(scalars: impl IntoIterator<Item = Term<'t>>) -> Term<'t> {
        let scalars: Terms = scalars.into_iter().collect();
        let values: Values = scalars.iter().map(|scalar| scalar.value).collect();
        scalars[0].build(&mut |builder| builder.vector(&values))
    }

    pub fn map(self, change: impl Fn(u8, Term<'t>) -> Term<'t>) -> Term<'t> {
        Term::vector((0..).zip(self.scalars()).map(|(component, scalar)| change(component, scalar)))
    }

    /// Combines the components.
    pub fn reduce(self, op: AluOp) -> Term<'t> {
        (1..self.ty().components).fold(self.at(0), |all, component| all.op(op, self.at(component)))
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident,)*) => {$(
        impl<'t, T: Operand<'t>> ops::$trait<T> for Term<'t> {
            type Output = Term<'t>;

            fn $method(self, other: T) -> Term<'t> {
                self.op(AluOp::$op, other)
            }
        }
    )*};
}

operators! {
    Add add FAdd,
    Sub sub FSub,
    Mul mul FMul,
    Div div FDiv,
    BitAnd bitand And,
    BitOr bitor Or,
    BitXor bitxor Xor,
    Shl shl Shl,
    Shr shr UShr,
}

impl<'t> ops::Neg for Term<'t> {
    type Output = Term<'t>;

    fn neg(self) -> Term<'t> {
        self.unary(AluOp::FNeg)
    }
}

impl<'t> ops::Not for Term<'t> {
    type Output = Term<'t>;

    fn not(self) -> Term<'t> {
        self.unary(AluOp::Not)
    }
}
