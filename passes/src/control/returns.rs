//! Leaves each function one return, at its end. Early returns become breaks from a loop that runs once, which
//! `wrappers` then turns into branches. Only a return inside a real loop needs a flag.
//!
//! ```text
//! if %c { return %a }; B; return %b   =>   %r = loop { if %c { break %a }; B; break %b }; return %r
//! ```

use cranepipe_ir::{Block, Exit, Function, Loop, Node, Shader, Type, Value, Values};

use super::{guarded, phis_like, plain_loop, replace_nodes, undefs_like};
use crate::Context;
use crate::emit::Operand;

pub fn run(shader: &mut Shader, _: &mut Context) -> bool {
    shader.functions.values_mut().fold(false, |changed, function| lower(function) | changed)
}

/// What one of the block's returns gives, not counting those in loops.
fn returned(block: &Block) -> Option<Option<Value>> {
    let mut found = None;
    block.for_each_exit(&mut |exit| {
        if let Exit::Return(value) = exit {
            found = Some(*value);
        }
    });
    found
}

fn lower(function: &mut Function) -> bool {
    let loop_returns =
        |_: &Function, node: &Node| matches!(node, Node::Loop(repeat) if returned(&repeat.body).is_some());
    replace_nodes(function, loop_returns, |function, node, nodes| {
        if let Node::Loop(repeat) = node {
            return_after(function, repeat, nodes);
        }
    });
    let Some(value) = function.body.nodes.iter().flat_map(Node::blocks).find_map(returned) else { return false };
    let mut body = std::mem::take(&mut function.body);
    body.for_each_exit_mut(&mut |exit| {
        if let Exit::Return(value) = exit {
            *exit = Exit::Break(Values::from_slice(value.as_slice()));
        }
    });
    let results = phis_like(function, value.as_slice());
    let exit = Exit::Return(results.first().copied());
    function.body = Block { nodes: vec![Node::Loop(Box::new(plain_loop(body, results)))], exit };
    true
}

/// Makes the returns of a loop leave it with a flag set, and returns after it on that flag.
fn return_after(function: &mut Function, mut repeat: Box<Loop>, nodes: &mut Vec<Node>) {
    let result = phis_like(function, returned(&repeat.body).flatten().as_slice());
    let (no_results, no_value) = (undefs_like(function, &repeat.results), undefs_like(function, &result));
    let (yes, no) = (true.value(function), false.value(function));
    repeat.body.for_each_exit_mut(&mut |exit| match exit {
        Exit::Break(values) => values.extend([no].into_iter().chain(no_value.clone())),
        Exit::Return(value) => *exit = Exit::Break(no_results.iter().copied().chain([yes]).chain(*value).collect()),
        _ => {}
    });
    let flag = function.phi(Type::BOOL);
    repeat.results.extend([flag].into_iter().chain(result.clone()));
    nodes.push(Node::Loop(repeat));
    nodes.push(Node::If(Box::new(guarded(flag, Block::empty(Exit::Return(result.first().copied()))))));
}
