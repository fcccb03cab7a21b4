//! Takes apart the `if` that tells a loop's first trip from the others, which is what a continue construct becomes.
//! The test and the step are then in the order that the loop analysis knows.
//!
//! ```text
//! loop (%first = true) { if %first { A } else { B }; C; continue false }   =>   A; loop { C; B; continue }
//! ```

use cranepipe_ir::{Block, Cloner, Exit, Function, Loop, Node, Shader, Value, Values};

use super::continues::early_continues;
use super::replace_nodes;
use crate::Context;

/// Which branch of the opening `if` the first trip takes, if all others take the other one.
fn first_side(function: &Function, repeat: &Loop) -> Option<usize> {
    let (Some(Node::If(branch)), Exit::Continue(next)) = (repeat.body.nodes.first(), &repeat.body.exit) else {
        return None;
    };
    let flag = repeat.params.iter().position(|&param| param == branch.condition)?;
    let (first, later) = (function.as_constant(repeat.inits[flag])?, function.as_constant(next[flag])?);
    let side = usize::from(first == 0);
    let stays = branch.branches()[side].count_exits(|exit| exit.is_break()) == 0;
    (first != later && stays && branch.branches().iter().all(|block| block.yields()) && early_continues(repeat) == 0)
        .then_some(side)
}

pub fn run(shader: &mut Shader, _: &mut Context) -> bool {
    let wanted =
        |function: &Function, node: &Node| matches!(node, Node::Loop(repeat) if first_side(function, repeat).is_some());
    replace_nodes(shader.main_mut(), wanted, |function, node, nodes| {
        let Node::Loop(mut repeat) = node else { return };
        let (Some(side), Node::If(branch)) = (first_side(function, &repeat), repeat.body.nodes.remove(0)) else {
            return;
        };
        let Loop { params, inits, body: Block { nodes: body, exit: Exit::Continue(next) }, .. } = &mut *repeat else {
            return;
        };
        let (first, later) = (branch.branches()[side], branch.branches()[1 - side]);
        inits.extend(copy_into(function, first, params, &inits.clone(), nodes));
        next.extend(copy_into(function, later, params, &next.clone(), body));
        params.extend(branch.results);
        nodes.push(Node::Loop(repeat));
    })
}

/// Appends a copy of a branch in which `phis` are `values`, and returns what it yields.
pub fn copy_into(
    function: &mut Function,
    branch: &Block,
    phis: &[Value],
    values: &[Value],
    nodes: &mut Vec<Node>,
) -> Values {
    let mut cloner = Cloner::within(function);
    cloner.bind(phis, values);
    let copy = cloner.block(branch);
    nodes.extend(copy.nodes);
    copy.exit.values().into()
}
