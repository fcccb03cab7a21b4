//! Basic induction variables, and the terminators that test them.

use cranepipe_ir::{AluOp, Block, Exit, Function, Loop, Node, Scalar, Value};

/// A loop's parameter that starts at a constant and grows by a constant, modulo its size. Other steps (floats,
/// products, shifts) have no closed form that survives rounding and overflow; `trips` steps through those.
#[derive(Clone, Copy)]
pub struct Counter {
    pub param: Value,
    pub start: Scalar,
    pub step: i64,
}

impl Counter {
    /// Its value after so many trips.
    pub fn after(self, trips: u32) -> Scalar {
        Scalar::of(self.start.size, self.start.bits.wrapping_add((self.step as u64).wrapping_mul(trips.into())))
    }
}

/// Splits a value into another and a constant that is added to it.
pub fn split_addend(function: &Function, value: Value) -> (Value, i64) {
    match function.as_alu(value) {
        Some((AluOp::IAdd, &[base, addend])) => {
            function.as_scalar(addend).map_or((value, 0), |addend| (base, addend.signed()))
        }
        _ => (value, 0),
    }
}

pub fn counters(function: &Function, repeat: &Loop) -> Vec<Counter> {
    let (Exit::Continue(next), 1) = (&repeat.body.exit, repeat.body.count_exits(Exit::is_continue)) else {
        return Vec::new();
    };
    let counter = |(index, &param): (usize, &Value)| {
        let (base, step) = split_addend(function, next[index]);
        (base == param && step != 0).then_some(Counter { param, start: function.as_scalar(repeat.inits[index])?, step })
    };
    repeat.params.iter().enumerate().filter_map(counter).collect()
}

/// An `if` at the top of a loop's body with a break in one branch.
#[derive(Clone, Copy)]
pub struct Terminator {
    pub condition: Value,
    pub breaks_when: bool,
}

pub fn terminators(repeat: &Loop) -> impl Iterator<Item = Terminator> + '_ {
    repeat.body.nodes.iter().filter_map(|node| {
        let Node::If(branch) = node else { return None };
        let breaks = |block: &Block| block.exit.is_break();
        (breaks(&branch.then_block) != breaks(&branch.else_block))
            .then_some(Terminator { condition: branch.condition, breaks_when: breaks(&branch.then_block) })
    })
}

impl Terminator {
    /// The trips before it fires, if it compares a counter with a constant, and the counter does not wrap before then.
    pub fn trips(self, function: &Function, counters: &[Counter]) -> Option<u32> {
        use AluOp::*;
        let (op @ (ILt | ILe | ULt | ULe | IEq | INe), &[left, right]) = function.as_alu(self.condition)? else {
            return None;
        };
        let counter_is_left = function.as_constant(right).is_some();
        let (moving, limit) = if counter_is_left { (left, right) } else { (right, left) };
        let ((param, addend), limit) = (split_addend(function, moving), function.as_scalar(limit)?);
        let counter = counters.iter().find(|counter| counter.param == param)?;
        let counter = Counter { start: Counter { step: addend, ..*counter }.after(1), ..*counter };

        let number =
            |scalar: Scalar| if matches!(op, ULt | ULe) { i128::from(scalar.bits) } else { scalar.signed().into() };
        let fires = |trips| {
            let operands = if counter_is_left { [counter.after(trips), limit] } else { [limit, counter.after(trips)] };
            op.evaluate(1, &operands).is_some_and(|result| (result.bits != 0) == self.breaks_when)
        };
        let (start, step) = (number(counter.start), i128::from(counter.step));
        let estimate = u32::try_from(((number(limit) - start) / step).max(0)).ok()?;
        let trips = [0, 1, estimate, estimate.checked_add(1)?].into_iter().find(|&trips| fires(trips))?;
        (number(counter.after(trips)) == start + step * i128::from(trips)).then_some(trips)
    }
}
