//! Tries each algebraic rule on many values of every size.

use cranepipe_ir::{AluOp, Builder, Exit, Function, Op, Scalar, Shape, Type, Value};
use fastrand::Rng;

use super::pattern::{Pattern, Rule};
use super::{rewrite, rules};

struct Trial<'a> {
    random: &'a mut Rng,
    /// Takes ordinary positive floats, on which even an inexact rule is nearly right.
    tame: bool,
    /// The size of what is compared or converted.
    size: u8,
    variables: [Option<(Value, Scalar)>; 7],
}

impl Trial<'_> {
    fn number(&mut self, shape: Shape, size: u8) -> Scalar {
        let floats = [1.0, 2.0, 0.25, 1.5, 3.0, 0.0, -0.0, -1.0, -2.5, f64::INFINITY, f64::NAN];
        let power = 1u64 << self.random.u8(..size);
        let integers =
            [self.random.u64(..4), self.random.u64(..40), power, power - 1, power.wrapping_neg(), self.random.u64(..)];
        match shape {
            Shape::Float => Scalar::of(size, floats[self.random.usize(..if self.tame { 5 } else { floats.len() })]),
            _ => Scalar::of(size, integers[self.random.usize(..integers.len())]),
        }
    }

    /// Absent if the pattern cannot have this size.
    fn build(&mut self, b: &mut Builder, pattern: &Pattern, shape: Shape, size: u8) -> Option<Value> {
        let ty = shape.allows(size).then_some(Type::scalar(size))?;
        match *pattern {
            Pattern::Int(int) => Some(b.int(ty, int as u64)),
            Pattern::Float(float) => Shape::Float.allows(size).then(|| b.float(ty, float)),
            Pattern::Variable(index) => {
                let number = self.number(shape, size);
                let value = if index < 4 { b.function.phi(ty) } else { b.int(ty, number.bits) };
                Some(self.variables[index].get_or_insert((value, number)).0).filter(|&value| b.ty(value) == ty)
            }
            Pattern::Op(op, operands) => {
                let info = op.info();
                let sized =
                    Type::scalar(if matches!(info.result, Shape::Bool | Shape::Chosen) { self.size } else { size });
                let build = |(operand, &own): (&Pattern, &Shape)| {
                    self.build(
                        b,
                        operand,
                        if own == Shape::Any && shape == Shape::Float { shape } else { own },
                        own.of(sized).bits,
                    )
                };
                let args = operands.iter().zip(info.operands).map(build).collect::<Option<Vec<_>>>()?;
                (if matches!(op, AluOp::IToF | AluOp::UToF) { Shape::Float } else { info.result })
                    .allows(size)
                    .then(|| b.inst(Op::Alu(op), ty, &args))
            }
        }
    }

    fn evaluate(&self, function: &Function, value: Value) -> Scalar {
        let Some((op, args)) = function.as_alu(value) else {
            let given = self.variables.iter().flatten().find(|variable| variable.0 == value);
            return function.as_scalar(value).unwrap_or_else(|| given.unwrap().1);
        };
        let (size, operands) =
            (function[value].ty.bits, Vec::from_iter(args.iter().map(|&arg| self.evaluate(function, arg))));
        Scalar { size, bits: cranepipe_reference::evaluate(op, size, operands.into_iter()) }
    }
}

/// Returns whether anything was rewritten.
fn try_once(rule: &Rule, random: &mut Rng) -> bool {
    let [size, result_size] = [(); 2].map(|()| if rule.inexact { 32 } else { [1, 8, 16, 32, 64][random.usize(..5)] });
    let mut trial = Trial { random, tame: rule.inexact, size, variables: [None; 7] };
    let (mut function, mut nodes) = (Function::new(""), Vec::new());
    let b = &mut Builder { exact: !rule.inexact, ..Builder::new(&mut function, &mut nodes) };
    let Some(root) = trial.build(b, &rule.search, Shape::Any, result_size) else { return false };
    let (before, is_float) = (
        trial.evaluate(&function, root),
        function.as_alu(root).is_some_and(|(op, _)| op.info().result == Shape::Float),
    );
    (function.body.nodes, function.body.exit) = (nodes, Exit::Return(Some(root)));
    rewrite(&mut function, |_, _| None);
    let simplified = function.body.exit.values()[0];
    let after = trial.evaluate(&function, simplified);
    let both_nan = is_float && before.float().is_nan() && after.float().is_nan();
    let close = rule.inexact && (before.float() - after.float()).abs() <= 1e-5 * before.float().abs();
    assert!(
        before == after || both_nan || close,
        "{:?} goes from {before:?} to {after:?} with {:?}",
        rule.search,
        trial.variables
    );
    simplified != root
}

#[test]
fn every_rule_applies_and_keeps_the_value() {
    let mut random = Rng::with_seed(3);
    for &(_, rule) in rules::ALGEBRA.0.iter().flatten() {
        let applied = (0..600).filter(|_| try_once(rule, &mut random)).count();
        assert!(applied > 0, "{:?} never applies", rule.search);
    }
}
