//! Counts a loop's trips by running it on what is constant, with the real operations. So any kind of step and test
//! works, and wrap-around and rounding come out right.

use cranelift_entity::SecondaryMap;
use cranepipe_ir::{AluOp, Block, Exit, Function, Loop, Node, Scalar, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// How deep an expression is followed before it counts as unknown.
const MAX_DEPTH: u32 = 32;

pub struct Trips {
    /// How often the loop continues, at most.
    pub count: u32,
    /// It may break before that.
    pub upper_bound: bool,
    /// The conditions that are known in the last pass through the body.
    pub last_conditions: FxHashMap<Value, bool>,
}

/// What is known of the values that a kind of exit passes, if one can be reached.
type Passed = Option<SmallVec<[Option<Scalar>; 8]>>;

#[derive(Default)]
struct Reached {
    breaks: Passed,
    continues: Passed,
}

pub struct Simulator<'a> {
    function: &'a Function,
    /// An entry holds only in the pass that it names.
    known: SecondaryMap<Value, (u32, Option<Scalar>)>,
    pass: u32,
    conditions: Vec<(Value, bool)>,
    /// The last pass in which a comparison had both its sides, or bounds on them.
    last_comparison: u32,
}

impl<'a> Simulator<'a> {
    pub fn new(function: &'a Function) -> Simulator<'a> {
        Simulator { function, known: SecondaryMap::new(), pass: 0, conditions: Vec::new(), last_comparison: 0 }
    }

    /// Gives up after `limit` trips.
    pub fn count(&mut self, repeat: &Loop, limit: u32) -> Option<Trips> {
        let mut params: SmallVec<_> = repeat.inits.iter().map(|&init| self.function.as_scalar(init)).collect();
        let mut upper_bound = false;
        for count in 0..=limit {
            self.pass += 1;
            self.conditions.clear();
            self.set(&repeat.params, &params);
            let mut reached = Reached::default();
            self.block(&repeat.body, &mut None, &mut reached);
            match reached.continues {
                None => {
                    return Some(Trips { count, upper_bound, last_conditions: self.conditions.drain(..).collect() });
                }
                Some(next) if next == params => return None,
                Some(_) if count > 0 && self.conditions.is_empty() && self.last_comparison != self.pass => return None,
                Some(next) => params = next,
            }
            upper_bound |= reached.breaks.is_some();
        }
        None
    }

    fn set(&mut self, phis: &[Value], values: &[Option<Scalar>]) {
        phis.iter().zip(values).for_each(|(&phi, &value)| self.known[phi] = (self.pass, value));
    }

    fn block(&mut self, block: &Block, yields: &mut Passed, reached: &mut Reached) {
        for node in &block.nodes {
            let results = match node {
                Node::Inst(_) => continue,
                Node::If(branch) => {
                    let condition = self.value(branch.condition, MAX_DEPTH).map(|condition| condition.bits != 0);
                    self.conditions.extend(condition.map(|holds| (branch.condition, holds)));
                    let mut results = None;
                    for (side, taken_when) in branch.branches().into_iter().zip([true, false]) {
                        if condition != Some(!taken_when) {
                            self.block(side, &mut results, reached);
                        }
                    }
                    results
                }
                Node::Loop(inner) => {
                    let mut reached = Reached::default();
                    self.block(&inner.body, &mut None, &mut reached);
                    reached.breaks
                }
            };
            let Some(results) = results else { return };
            self.set(node.results(), &results);
        }
        let passed = match block.exit {
            Exit::Yield(_) => yields,
            Exit::Break(_) => &mut reached.breaks,
            Exit::Continue(_) => &mut reached.continues,
            _ => return,
        };
        let values = block.exit.values().iter().map(|&value| self.value(value, MAX_DEPTH));
        match passed {
            None => *passed = Some(values.collect()),
            Some(others) => {
                others.iter_mut().zip(values).for_each(|(other, value)| *other = value.filter(|_| value == *other))
            }
        }
    }

    fn value(&mut self, value: Value, depth: u32) -> Option<Scalar> {
        if self.known[value].0 == self.pass {
            return self.known[value].1;
        }
        let Some((op, args)) = self.function.as_alu(value) else { return self.function.as_scalar(value) };
        let result = self.alu(op, self.function[value].ty.bits, args, depth.checked_sub(1)?);
        self.known[value] = (self.pass, result);
        result
    }

    fn alu(&mut self, op: AluOp, size: u8, args: &[Value], depth: u32) -> Option<Scalar> {
        use AluOp::*;
        let mut operands = SmallVec::<[Scalar; 3]>::new();
        operands.extend(args.iter().map_while(|&arg| self.value(arg, depth)));
        match op {
            Select => {
                let condition = operands.first()?.bits != 0;
                self.value(args[if condition { 1 } else { 2 }], depth)
            }
            _ if operands.len() == args.len() => op.evaluate(size, &operands).inspect(|_| {
                if size == 1 {
                    self.last_comparison = self.pass
                }
            }),
            And | Or if size == 1 => {
                let decisive = Scalar::of(1, op == Or);
                args.iter().any(|&arg| self.value(arg, depth) == Some(decisive)).then_some(decisive)
            }
            ILt | ILe | ULt | ULe | FLt | FLe => self.compare_with_bound(op, args, depth),
            _ => None,
        }
    }

    /// Decides a comparison with `min(constant, x)` or `max(constant, x)`, if the constant alone does.
    fn compare_with_bound(&mut self, op: AluOp, args: &[Value], depth: u32) -> Option<Scalar> {
        use AluOp::*;
        let (min, max) = match op {
            ILt | ILe => (IMin, IMax),
            ULt | ULe => (UMin, UMax),
            _ => (FMin, FMax),
        };
        // Each side at its lowest, or at its highest.
        let mut bound = |value: Value, limiter: AluOp| {
            self.value(value, depth)
                .or_else(|| self.limit(value, limiter, if limiter == min { max } else { min }, depth))
        };
        let mut holds_for =
            |left, right| Some(op.evaluate(1, &[bound(args[0], left)?, bound(args[1], right)?])?.bits != 0);
        match holds_for(max, min) {
            Some(false) => Some(Scalar::of(1, false)),
            _ => holds_for(min, max).filter(|&holds| holds).map(|holds| Scalar::of(1, holds)),
        }
    }

    /// The bound that `limiter` puts on a value, which may then be clamped from the other side by `opposite`.
    fn limit(&mut self, value: Value, limiter: AluOp, opposite: AluOp, depth: u32) -> Option<Scalar> {
        let (op, &[a, b]) = self.function.as_alu(value)? else { return None };
        let (constant, other) = self.value(b, depth).map(|b| (b, a)).or_else(|| Some((self.value(a, depth)?, b)))?;
        if op == opposite {
            op.evaluate(constant.size, &[self.limit(other, limiter, opposite, depth.checked_sub(1)?)?, constant])
        } else {
            (op == limiter).then_some(constant).inspect(|_| self.last_comparison = self.pass)
        }
    }
}
