//! The language of algebraic rules, and its matcher.
//!
//! A pattern is `(Op operands…)`, a variable (`a` to `d` match any value; `k`, `l` and `m` only constants), an integer
//! `[1]` or a float `{1.0}`. Commutative operations match in both orders. A rule written with `~>` may change the bits
//! of a result, and leaves exact instructions alone; one with `=>` holds for every input, up to a NaN's payload.

use cranepipe_ir::{AluOp, Function, Op, Scalar, Shape, Type, Value};
use smallvec::SmallVec;

use super::Emitter;

pub enum Pattern {
    Variable(usize),
    Int(i64),
    Float(f64),
    Op(AluOp, &'static [Pattern]),
}

const FIRST_CONSTANT: usize = 4;
type Bindings = [Option<Value>; 7];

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
                Pattern::Variable(variable) if variable < FIRST_CONSTANT => 0,
                _ => CONSTANT,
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
        let mut candidates = self.0[op as usize].iter().filter(|(needed, _)| needed & !producers == 0);
        let (rule, bindings) = candidates.find_map(|&(_, rule)| {
            let bindings = bind(function, &rule.search, value, rule.inexact, Bindings::default())?;
            let constant = |index: usize| bindings[FIRST_CONSTANT + index].and_then(|value| function.as_scalar(value));
            (rule.guard)(std::array::from_fn(|index| constant(index).unwrap_or(Scalar::of(32, 0u64))))
                .then_some((rule, bindings))
        })?;
        let (ty, exact) = (function[value].ty, function[value].exact);
        let outer = std::mem::replace(&mut e.exact, exact);
        let replacement = build(e, &rule.replace, &bindings, ty);
        e.exact = outer;
        Some(replacement)
    }
}

fn bind(function: &Function, pattern: &Pattern, value: Value, inexact: bool, mut bound: Bindings) -> Option<Bindings> {
    let matches = match *pattern {
        Pattern::Variable(variable) => {
            (variable < FIRST_CONSTANT || function.as_constant(value).is_some())
                && *bound[variable].get_or_insert(value) == value
        }
        Pattern::Int(int) => function.as_scalar(value).is_some_and(|scalar| scalar == Scalar::of(scalar.size, int)),
        Pattern::Float(float) => function
            .as_scalar(value)
            .is_some_and(|scalar| scalar.size >= 16 && scalar == Scalar::of(scalar.size, float)),
        Pattern::Op(op, operands) => {
            let inst = &function[value];
            if !matches!(inst.op, Op::Alu(actual) if actual == op) || inexact && inst.exact {
                return None;
            }
            let in_order = |order: [usize; 3]| {
                let mut pairs = operands.iter().zip(order);
                pairs.try_fold(bound, |bound, (operand, index)| {
                    bind(function, operand, inst.args[index], inexact, bound)
                })
            };
            return in_order([0, 1, 2]).or_else(|| op.info().commutative.then(|| in_order([1, 0, 2]))?);
        }
    };
    matches.then_some(bound)
}

/// `ty` is the type that the place wants, which literals and conversions take.
fn build(e: &mut Emitter, pattern: &Pattern, bindings: &Bindings, ty: Type) -> Value {
    match *pattern {
        Pattern::Variable(variable) => bindings[variable].expect("a rule's search binds each of its variables"),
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
