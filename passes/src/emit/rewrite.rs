//! Rebuilds a function through an [`Emitter`], and lets a pass replace the instructions that it cares about.
//!
//! On the way it removes dead control flow and trivial phis, and brings jumps into one shape:
//!
//! ```text
//! if true { A } else { B }           =>  A
//! if %c { A; yield } else { break }  =>  if %c {} else { break }; A
//! ```

use cranepipe_ir::{AluOp, Block, Exit, Function, If, Loop, Node, Op, Value, Values};

use super::{Emitter, Operand};
use crate::control::{move_into, retain_exit_values, retain_loop_phis, retain_phis};
use crate::limits::is_overgrown;

/// Is shown each instruction, with its operands up to date. It may emit others and return a replacement.
pub type Hook<'h> = &'h mut dyn FnMut(&mut Emitter, Value) -> Option<Value>;

/// Returns whether anything changed.
pub fn rewrite(function: &mut Function, mut hook: impl FnMut(&mut Emitter, Value) -> Option<Value>) -> bool {
    let (changed, mut unsettled) = sweep(function, &mut hook, true);
    // A loop's parameter is found to be constant only after its uses were seen. A long chain of them is left.
    for sweeps_left in (0..4).rev() {
        unsettled = unsettled && sweep(function, &mut |_, _| None, sweeps_left > 0).1;
    }
    changed
}

/// As [`rewrite`], but it costs next to nothing if no operation passes `wanted`, and shows the hook no others.
pub fn rewrite_where(
    function: &mut Function,
    wanted: impl Fn(&Op) -> bool,
    mut hook: impl FnMut(&mut Emitter, Value) -> Option<Value>,
) -> bool {
    function.any_op(&wanted)
        && rewrite(function, |e, value| if wanted(&e.function[value].op) { hook(e, value) } else { None })
}

fn sweep(function: &mut Function, hook: Hook, removes_params: bool) -> (bool, bool) {
    let mut walker = Walker { hook, removes_params, unsettled: false };
    let mut e = Emitter::new(function);
    let body = std::mem::take(&mut e.function.body);
    let exit = walker.contents(&mut e, body);
    e.function.body = Block { nodes: e.nodes, exit };
    (e.changed, walker.unsettled)
}

impl Emitter<'_> {
    fn resolve(&self, mut value: Value) -> Value {
        while let Some(next) = self.replacements[value].expand() {
            value = next;
        }
        value
    }

    fn replace(&mut self, old: &[Value], new: &[Value]) {
        self.changed |= !old.is_empty();
        old.iter().zip(new).for_each(|(&old, &new)| self.replacements[old] = new.into());
    }

    fn assume(&mut self, condition: Value, holds: bool) {
        self.replacements[condition] = holds.value(self.function).into();
        self.assumptions.push(condition);
    }

    /// The one value that a phi of `sources` can have, if it can be used here.
    fn only_source(&mut self, phi: Value, sources: impl Iterator<Item = Value>) -> Option<Value> {
        let mut defined = sources.filter(|&source| source != phi && self.function[source].op != Op::Undef);
        match defined.next() {
            Some(first) => (defined.all(|source| source == first) && self.is_visible(first)).then_some(first),
            None => Some(self.function.undef(self.ty(phi))),
        }
    }

    /// Replaces each phi that has only one source. Returns which are left, unless all are.
    fn replace_trivial(&mut self, phis: &[Value], incoming: &[&[Value]]) -> Option<Vec<bool>> {
        let mut kept = None;
        for (index, &phi) in phis.iter().enumerate() {
            if let Some(source) = self.only_source(phi, incoming.iter().map(|values| values[index])) {
                self.replace(&[phi], &[source]);
                kept.get_or_insert_with(|| vec![true; phis.len()])[index] = false;
            }
        }
        kept
    }
}

struct Walker<'h> {
    hook: Hook<'h>,
    removes_params: bool,
    unsettled: bool,
}

impl Walker<'_> {
    /// Emits a block's nodes where the emitter stands, and returns how they end.
    fn contents(&mut self, e: &mut Emitter, block: Block) -> Exit {
        let Block { nodes, mut exit } = block;
        let mut nodes = nodes.into_iter();
        while let Some(node) = nodes.next() {
            if is_overgrown(e.function) {
                return Exit::Unreachable;
            }
            let end = match node {
                Node::Inst(value) => {
                    self.inst(e, value);
                    continue;
                }
                Node::If(branch) => self.branch(e, branch),
                Node::Loop(repeat) => self.repeat(e, repeat),
            };
            if let Some(end) = end {
                e.changed |= nodes.len() > 0 || end != exit;
                return end;
            }
        }
        for value in exit.values_mut() {
            let new = e.resolve(*value);
            e.changed |= std::mem::replace(value, new) != new;
        }
        exit
    }

    fn inst(&mut self, e: &mut Emitter, value: Value) {
        for index in 0..e.function[value].args.len() {
            let old = e.function[value].args[index];
            if e.replacements[old].is_some() {
                e.function[value].args[index] = e.resolve(old);
                e.changed = true;
            }
        }
        e.exact = e.function[value].exact;
        let new = (self.hook)(e, value).unwrap_or_else(|| e.place(value));
        if new != value {
            e.replace(&[value], &[new]);
        }
    }

    /// Returns the exit of the enclosing block if nothing after the `if` can run.
    fn branch(&mut self, e: &mut Emitter, mut branch: Box<If>) -> Option<Exit> {
        let mut condition = e.resolve(branch.condition);
        if let Some((AluOp::Not, &[inverse])) = e.function.as_alu(condition) {
            std::mem::swap(&mut branch.then_block, &mut branch.else_block);
            condition = e.resolve(inverse);
        }
        e.changed |= std::mem::replace(&mut branch.condition, condition) != condition;
        if e.function.is_floating(condition) {
            e.changed = true;
            let taken =
                if e.function.as_constant(condition) == Some(1) { branch.then_block } else { branch.else_block };
            let exit = self.contents(e, taken);
            return conclude(e, &branch.results, exit);
        }
        for (side, block) in branch.branches_mut().into_iter().enumerate() {
            *block = e.block(|e| {
                e.assume(condition, side == 0);
                self.contents(e, std::mem::take(block))
            });
        }
        if branch.branches().iter().all(|block| block.yields()) {
            if let Some(kept) = e.replace_trivial(&branch.results, &branch.branches().map(|block| block.exit.values()))
            {
                retain_phis(&mut branch.results, &kept);
                branch.branches_mut().into_iter().for_each(|block| retain_exit_values(&mut block.exit, &kept));
            }
            e.push(Node::If(branch));
            return None;
        }

        // One branch jumps, so the other can follow the `if`.
        let rank = |block: &Block| (block.yields(), block.exit.is_continue(), block.exit != Exit::Unreachable);
        let side = usize::from(rank(&branch.else_block) >= rank(&branch.then_block));
        let going_on = std::mem::replace(branch.branches_mut()[side], Block::empty(Exit::Yield(Values::new())));
        let results = std::mem::take(&mut branch.results);
        e.changed |= !going_on.nodes.is_empty() || !going_on.yields();
        if *branch.branches()[1 - side] == Block::empty(Exit::Unreachable) {
            e.changed = true;
        } else {
            e.push(Node::If(branch));
        }
        going_on.nodes.into_iter().for_each(|node| e.push(node));
        e.assume(condition, side == 0);
        conclude(e, &results, going_on.exit)
    }

    fn repeat(&mut self, e: &mut Emitter, mut repeat: Box<Loop>) -> Option<Exit> {
        repeat.inits.iter_mut().for_each(|init| *init = e.resolve(*init));
        let body = std::mem::take(&mut repeat.body);
        repeat.body = e.block(|e| {
            repeat.params.iter().for_each(|&param| e.scope_of[param] = e.scope);
            self.contents(e, body)
        });
        let (mut entries, mut breaks) = (vec![&repeat.inits[..]], Vec::new());
        repeat.body.for_each_exit(&mut |exit| match exit {
            Exit::Continue(values) => entries.push(values),
            Exit::Break(values) => breaks.push(&values[..]),
            _ => {}
        });
        let mut kept_params = vec![true; repeat.params.len()];
        for (index, &param) in repeat.params.iter().enumerate().filter(|_| self.removes_params) {
            if let Some(source) = e.only_source(param, entries.iter().map(|values| values[index])) {
                let node = move_into(e.function, param, source);
                e.push(node);
                (kept_params[index], self.unsettled, e.changed) = (false, true, true);
            }
        }
        let ends = !breaks.is_empty();
        let kept_results = e.replace_trivial(&repeat.results, &breaks);
        if kept_results.is_some() || kept_params.contains(&false) {
            let kept_results = kept_results.unwrap_or_else(|| vec![true; repeat.results.len()]);
            retain_loop_phis(&mut repeat, &kept_params, &kept_results);
        }
        e.push(Node::Loop(repeat));
        (!ends).then_some(Exit::Unreachable)
    }
}

/// Ends an `if` of which one branch was emitted in its place.
fn conclude(e: &mut Emitter, results: &[Value], exit: Exit) -> Option<Exit> {
    let Exit::Yield(values) = exit else { return Some(exit) };
    e.replace(results, &values);
    None
}
