//! The language of algebraic rules, and its matcher.
//!
//! A pattern is `(Op operands…)`, a variable (`a` to `d` match any value; `k`, `l` and `m` only constants), an integer
//! `[1]` or a float `{1.0}`. Commutative operations match in both orders. A rule written with `~>` may change the bits
//! of a result, and leaves exact instructions alone; one with `=>` holds for every input, up to a NaN's payload.

use cranepipe_ir::{AluOp, Function, Op, Scalar, Shape, Type, Value};
use smallvec::SmallVec;

use super::Emitter;

#[derive(Debug)]
pub enum Pattern {
    Variable(usize),
    Int(i64),
    Float(f64),
    Op(AluOp, &'static [Pattern]),
}

const FIRST_CONSTANT: usize = 4;
type Bindings = [Value; 7];
/// Which variables are bound so far.
type Bound = u8;

pub struct Rule {
    pub search: Pattern,
    pub replace: Pattern,
    pub inexact: bool,
    /// A test of `k`, `l` and `m`.
    pub guard: fn([Scalar; 3]) -> bool,
}

#[rustfmt::skip]
macro_rules! pattern {
    (a) => { Pattern::Variable(0) };
    (b) => { Pattern::Variable(1) };
    (c) => { Pattern::Variable(2) };
    (d) => { Pattern::Variable(3) };
    (k) => { Pattern::Variable(4) };
    (l) => { Pattern::Variable(5) };
    (m) => { Pattern::Variable(6) };
    ([$int:expr]) => { Pattern::Int($int) };
    ({$float:expr}) => { Pattern::Float($float) };
    (($op:ident $($operand:tt)+)) => { Pattern::Op(cranepipe_ir::AluOp::$op, &[$($crate::emit::pattern::pattern!($operand)),+]) };
}

macro_rules! rules {
    ($name:ident: $($search:tt $(=> $exact:tt)? $(~> $inexact:tt)? $(if $guard:expr)?;)+) => {
        pub static $name: std::sync::LazyLock<$crate::emit::pattern::Rules> = std::sync::LazyLock::new(|| {
            use $crate::emit::pattern::{Pattern, Rule, Rules, pattern, rules};
            static RULES: &[Rule] = &[$(Rule {
                search: pattern!($search),
                replace: pattern!($($exact)? $($inexact)?),
                inexact: !stringify!($($inexact)?).is_empty(),
                guard: rules!(@guard $($guard)?),
            }),+];
            Rules::index(RULES)
        });
    };
    (@guard) => { |_| true };
    (@guard $guard:expr) => { $guard };
}
pub(crate) use {pattern, rules};

/// A set of the operations that an instruction's operands come from, with one more bit for constants.
type Producers = u128;
const CONSTANT: Producers = 1 << 127;

/// For each operation its rules, each with the producers that it needs.
pub struct Rules(pub(super) Vec<Vec<(Producers, &'static Rule)>>);

impl Rules {
    pub fn index(rules: &'static [Rule]) -> Rules {
        let mut index = vec![Vec::new(); AluOp::ALL.len()];
        for rule in rules {
            let Pattern::Op(op, operands) = rule.search else { continue };
            let producer = |operand: &Pattern| match *operand {
                Pattern::Op(op, _) => 1 << op as u32,
                _ => {
                    if operand.is_constant() {
                        CONSTANT
                    } else {
                        0
                    }
                }
            };
            index[op as usize].push((operands.iter().map(producer).fold(0, |set, bit| set | bit), rule));
        }
        Rules(index)
    }

    /// Emits the replacement of the first rule that matches.
    pub fn apply(&self, e: &mut Emitter, value: Value) -> Option<Value> {
        let function = &*e.function;
        let (op, args) = function.as_alu(value)?;
        let producers = args.iter().fold(0, |set, &arg| match function[arg].op {
            Op::Alu(op) => set | 1 << op as u32,
            Op::Constant(_) => set | CONSTANT,
            _ => set,
        });
        let mut matcher = Matcher { function, bindings: [value; 7], inexact: false };
        let &(_, rule) =
            self.0[op as usize].iter().find(|(needed, rule)| needed & !producers == 0 && matcher.rule(rule, value))?;
        let bindings = matcher.bindings;
        let (ty, exact) = (function[value].ty, function[value].exact);
        let outer = std::mem::replace(&mut e.exact, exact);
        let replacement = build(e, &rule.replace, &bindings, ty);
        e.exact = outer;
        Some(replacement)
    }
}

impl Pattern {
    fn is_constant(&self) -> bool {
        matches!(self, Pattern::Int(_) | Pattern::Float(_) | Pattern::Variable(FIRST_CONSTANT..))
    }
}

struct Matcher<'a> {
    function: &'a Function,
    bindings: Bindings,
    inexact: bool,
}

impl Matcher<'_> {
    fn rule(&mut self, rule: &Rule, value: Value) -> bool {
        self.inexact = rule.inexact;
        self.pattern(&rule.search, value, 0).is_some() && {
            let constant = |index: usize| self.function.as_scalar(self.bindings[FIRST_CONSTANT + index]);
            (rule.guard)(std::array::from_fn(|index| constant(index).unwrap_or(Scalar::of(32, 0u64))))
        }
    }

    #[inline(always)]
    fn pattern(&mut self, pattern: &Pattern, value: Value, bound: Bound) -> Option<Bound> {
        let matches = match *pattern {
            Pattern::Variable(variable) if bound & 1 << variable != 0 => self.bindings[variable] == value,
            Pattern::Variable(variable) => {
                self.bindings[variable] = value;
                return (variable < FIRST_CONSTANT || self.function.as_constant(value).is_some())
                    .then_some(bound | 1 << variable);
            }
            Pattern::Int(int) => {
                self.function.as_scalar(value).is_some_and(|scalar| scalar == Scalar::of(scalar.size, int))
            }
            Pattern::Float(float) => {
                self.function.as_scalar(value).is_some_and(|scalar| scalar.float().to_bits() == float.to_bits())
            }
            Pattern::Op(op, operands) => return self.operation(op, operands, value, bound),
        };
        matches.then_some(bound)
    }

    fn operation(&mut self, op: AluOp, operands: &[Pattern], value: Value, bound: Bound) -> Option<Bound> {
        let inst = &self.function[value];
        if !matches!(inst.op, Op::Alu(actual) if actual == op) || self.inexact && inst.exact {
            return None;
        }
        // The emitter puts a constant second, so a pattern that has one there needs no other order.
        let orders = if op.info().commutative && !operands[1].is_constant() { 2 } else { 1 };
        [[0, 1, 2], [1, 0, 2]][..orders].iter().find_map(|order| {
            operands
                .iter()
                .zip(order)
                .try_fold(bound, |bound, (operand, &index)| self.pattern(operand, inst.args[index], bound))
        })
    }
}

/// `ty` is the type that the place wants, which literals and conversions take.
fn build(e: &mut Emitter, pattern: &Pattern, bindings: &Bindings, ty: Type) -> Value {
    match *pattern {
        Pattern::Variable(variable) => bindings[variable],
        Pattern::Int(int) => e.constant(Scalar::of(ty.bits, int)),
        Pattern::Float(float) => e.constant(Scalar::of(ty.bits, float)),
        Pattern::Op(op, operands) => {
            let shapes = op.info().operands;
            let mut sized = ty;
            let mut args = SmallVec::<[Value; 3]>::new();
            for (index, operand) in operands.iter().enumerate() {
                args.push(build(e, operand, bindings, shapes[index].of(sized)));
                sized = if index == op.sized_operand() { e.ty(args[index]) } else { sized };
            }
            if op.info().result == Shape::Chosen { e.inst(Op::Alu(op), ty, &args) } else { e.alu(op, &args) }
        }
    }
}
