//! Passes that change control flow, and the small tools that they share.

pub mod conditional_discard;
pub mod continues;
pub mod inline;
mod jumps;
pub mod lcssa;
pub mod merge_ifs;
pub mod peel_if;
pub mod peephole_select;
pub mod registers;
pub mod returns;
pub mod unroll;
pub mod wrappers;

use cranepipe_ir::{Block, Builder, Exit, Function, If, Inst, Loop, Node, Op, Unroll, Value, Values};

use crate::limits::is_overgrown;

/// Turns `value`, most often a phi, into a copy of `source`. The caller places the node.
pub fn move_into(function: &mut Function, value: Value, source: Value) -> Node {
    function[value] = Inst { op: Op::Move, ty: function[value].ty, exact: false, args: Values::from_slice(&[source]) };
    Node::Inst(value)
}

pub fn move_all(function: &mut Function, phis: &[Value], sources: &[Value], nodes: &mut Vec<Node>) {
    nodes.extend(phis.iter().zip(sources).map(|(&phi, &source)| move_into(function, phi, source)));
}

pub fn phis_like(function: &mut Function, values: &[Value]) -> Values {
    values.iter().map(|&value| function.phi(function[value].ty)).collect()
}

pub fn undefs_like(function: &mut Function, values: &[Value]) -> Values {
    values.iter().map(|&value| function.undef(function[value].ty)).collect()
}

/// `if condition { block }`
pub fn guarded(condition: Value, block: Block) -> If {
    If { condition, then_block: block, else_block: Block::empty(Exit::Yield(Values::new())), results: Values::new() }
}

/// A loop of the compiler's own making, without parameters.
pub fn plain_loop(body: Block, results: Values) -> Loop {
    Loop { params: Values::new(), inits: Values::new(), body, results, unroll: Unroll::Unspecified, source: None }
}

pub fn retain_phis(values: &mut Values, kept: &[bool]) {
    let mut kept = kept.iter();
    values.retain(|_| kept.next() == Some(&true));
}

pub fn retain_exit_values(exit: &mut Exit, kept: &[bool]) {
    if let Exit::Yield(values) | Exit::Break(values) | Exit::Continue(values) = exit {
        retain_phis(values, kept);
    }
}

pub fn retain_loop_phis(repeat: &mut Loop, params: &[bool], results: &[bool]) {
    retain_phis(&mut repeat.params, params);
    retain_phis(&mut repeat.inits, params);
    retain_phis(&mut repeat.results, results);
    repeat.body.for_each_exit_mut(&mut |exit| match exit {
        Exit::Continue(values) => retain_phis(values, params),
        Exit::Break(values) => retain_phis(values, results),
        _ => {}
    });
}

/// Hands each `wanted` node, inner ones first, to `replace`, which appends what takes its place. Returns whether there
/// was one.
pub fn replace_nodes(
    function: &mut Function,
    wanted: impl Fn(&Function, &Node) -> bool,
    mut replace: impl FnMut(&mut Function, Node, &mut Vec<Node>),
) -> bool {
    let mut body = std::mem::take(&mut function.body);
    let mut changed = false;
    body.for_each_block_mut(&mut |block| {
        let Some(first) = block.nodes.iter().position(|node| wanted(function, node)) else { return };
        changed = true;
        for node in block.nodes.split_off(first) {
            let replaced = wanted(function, &node) && !is_overgrown(function);
            if replaced { replace(function, node, &mut block.nodes) } else { block.nodes.push(node) }
        }
    });
    function.body = body;
    changed
}

/// As [`replace_nodes`], for instructions.
pub fn replace_insts(
    function: &mut Function,
    wanted: impl Fn(&Function, &Inst) -> bool,
    mut replace: impl FnMut(&mut Builder, Value),
) -> bool {
    replace_nodes(
        function,
        |function, node| matches!(node, &Node::Inst(value) if wanted(function, &function[value])),
        |function, node, nodes| replace(&mut Builder::new(function, nodes), node.results()[0]),
    )
}
