//! Unrolls the loops that the loop analysis picks, inner ones first.
//!
//! The copies follow each other inside a loop that runs once, and keep their breaks. `simplify` folds those that are
//! decided (a *simple* loop has no others), and `wrappers` nests the copies behind the rest (a *complex* loop).
//!
//! ```text
//! loop (%i = 0) { A(%i); continue %i + 1 }   =>   loop { A(0); A(1); …; A(n) }
//! ```
//!
//! *Partial* unrolling puts the original loop after the copies. Its counter is past the end of the local arrays that it
//! indexes, so those accesses go, and the arrays can live in registers.

use cranepipe_ir::{Block, Cloner, Exit, Function, Loop, Node, Op, Shader, Unroll, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::continues::early_continues;
use super::jumps::{Jump, has_room};
use super::{move_all, move_into, phis_like, plain_loop};
use crate::analysis::loops::{LoopInfo, Plan};
use crate::emit::Operand;
use crate::{Context, LoopDecision, Reason};

pub fn run(shader: &mut Shader, context: &mut Context) -> bool {
    let loops = context.analyses.loops(shader, &context.target.unrolling);
    let reason = |info: &LoopInfo| if matches!(info.plan, Plan::Keep) { info.reason } else { Reason::OverGrowthCap };
    context.kept_loops = loops.iter().filter_map(|info| info.decision(false, reason(info))).collect();
    if loops.is_empty() {
        return false;
    }
    let function = shader.main_mut();
    let mut body = std::mem::take(&mut function.body);
    let changed = Unroller { function, context, loops: loops.iter() }.block(&mut body);
    function.body = body;
    changed
}

/// What became of each loop of the source, once no more are unrolled.
pub fn decisions(context: &mut Context) -> Vec<LoopDecision> {
    let mut decisions = std::mem::take(&mut context.loop_decisions);
    let in_part = decisions.iter().filter(|done| done.reason == Reason::GuessedFromArray);
    let in_part: FxHashSet<_> = in_part.map(|done| done.source).collect();
    decisions.extend(context.kept_loops.iter().filter(|kept| !in_part.contains(&kept.source)));
    decisions.sort_unstable();
    decisions.dedup();
    decisions
}

struct Unroller<'a, 'c> {
    function: &'a mut Function,
    context: &'a mut Context<'c>,
    /// In the order in which the loops start.
    loops: std::slice::Iter<'a, LoopInfo>,
}

impl Unroller<'_, '_> {
    fn block(&mut self, block: &mut Block) -> bool {
        let mut changed = false;
        for node in block.nodes.iter_mut().filter(|node| !matches!(node, Node::Inst(_))) {
            let info = matches!(node, Node::Loop(_)).then(|| self.loops.next()).flatten();
            let inner_changed = node.blocks_mut().into_iter().fold(false, |any, inner| self.block(inner) | any);
            changed |= inner_changed;
            if let (Node::Loop(repeat), Some(info), false) = (node, info, inner_changed) {
                changed |= self.apply(repeat, info);
            }
        }
        changed
    }

    fn apply(&mut self, repeat: &mut Loop, info: &LoopInfo) -> bool {
        let copies = match info.plan {
            Plan::Keep => return self.decide(&mut repeat.body, &info.idle_terminators),
            Plan::Complete { trips, .. } | Plan::Partial { trips, .. } => trips,
        };
        let forced = matches!(info.reason, Reason::IndexesSamplers | Reason::IndexesForcedMode);
        let growth = &mut self.context.growth[usize::from(forced)];
        let grown = growth.saturating_add(copies.saturating_mul(info.cost));
        if grown > self.context.target.unrolling.max_growth || !has_room(&repeat.body, early_continues(repeat)) {
            return false;
        }
        *growth = grown;
        self.context.loop_decisions.extend(info.decision(true, info.reason));

        Jump::Continue.merge(self.function, &mut repeat.body);
        let results = std::mem::take(&mut repeat.results);
        let mut original = std::mem::replace(repeat, plain_loop(Block::default(), results));
        let nodes = &mut repeat.body.nodes;
        let mut cloner = Cloner::within(self.function);
        for _ in 0..copies {
            cloner.bind(&original.params, &original.inits);
            let mut copy = cloner.block(&original.body);
            nodes.append(&mut copy.nodes);
            original.inits = copy.exit.values().into();
        }
        repeat.body.exit = match &info.plan {
            Plan::Complete { last_conditions, .. } => {
                self.decide(&mut original.body, last_conditions);
                move_all(self.function, &original.params, &original.inits, nodes);
                nodes.append(&mut original.body.nodes);
                if original.body.exit.is_continue() { Exit::Unreachable } else { original.body.exit }
            }
            plan => {
                if let Plan::Partial { overruns, .. } = plan {
                    overruns.iter().for_each(|&access| drop_access(self.function, access));
                }
                (original.results, original.unroll) = (phis_like(self.function, &repeat.results), Unroll::Never);
                let exit = Exit::Break(original.results.clone());
                nodes.push(Node::Loop(Box::new(original)));
                exit
            }
        };
        true
    }

    /// Makes the `if`s on these conditions constant.
    fn decide(&mut self, body: &mut Block, conditions: &FxHashMap<Value, bool>) -> bool {
        if conditions.is_empty() {
            return false;
        }
        body.for_each_block_mut(&mut |block| {
            for node in &mut block.nodes {
                if let Node::If(branch) = node
                    && let Some(holds) = conditions.get(&branch.condition)
                {
                    branch.condition = holds.value(self.function);
                }
            }
        });
        true
    }
}

/// Makes a load give zeros, and a store do nothing.
fn drop_access(function: &mut Function, access: Value) {
    let ty = function[access].ty;
    if function[access].op == Op::Store {
        function[access].args[1] = function.undef(function[function[access].args[1]].ty);
    } else if ty.components == 1 {
        let zero = function.constant(ty, 0);
        move_into(function, access, zero);
    } else {
        let zero = function.constant(ty.component(), 0);
        function[access].op = Op::Vector;
        function[access].args = std::iter::repeat_n(zero, ty.components.into()).collect();
    }
}
