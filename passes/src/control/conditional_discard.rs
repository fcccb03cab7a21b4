//! Turns a branch that only discards or demotes into one conditional instruction, so that the code stays straight.
//!
//! ```text
//! if %a { discard true; unreachable }   =>   discard %a
//! if %a { demote %b }                   =>   demote (%a and %b)
//! ```

use cranepipe_ir::{AluOp, Block, Builder, Exit, Function, If, Node, Op, Shader, Stage, Type, Value};

use super::{move_all, replace_nodes};
use crate::Context;

/// The block's only instruction, if it discards or demotes and the block passes nothing on.
fn lone_discard(function: &Function, block: &Block) -> Option<Value> {
    let [Node::Inst(value)] = block.nodes[..] else { return None };
    let inst = &function[value];
    match (inst.op, &block.exit) {
        (Op::Discard | Op::Demote, Exit::Yield(values)) if values.is_empty() => Some(value),
        (Op::Discard, Exit::Unreachable) => Some(value),
        _ => None,
    }
}

/// The side that discards and its instruction, if the other side does nothing.
fn discarding_side(function: &Function, branch: &If) -> Option<(usize, Value)> {
    let blocks = branch.branches();
    let idle = blocks.iter().position(|block| block.nodes.is_empty() && block.yields())?;
    Some((1 - idle, lone_discard(function, blocks[1 - idle])?))
}

pub fn run(shader: &mut Shader, _: &mut Context) -> bool {
    let wanted = |function: &Function, node: &Node| matches!(node, Node::If(branch) if discarding_side(function, branch).is_some());
    shader.stage == Stage::Fragment
        && replace_nodes(shader.main_mut(), wanted, |function, node, nodes| {
            let Node::If(branch) = node else { return };
            let Some((side, discard)) = discarding_side(function, &branch) else { return };
            let (op, inner) = (function[discard].op, function[discard].args[0]);
            let mut b = Builder::new(function, nodes);
            let taken = if side == 0 { branch.condition } else { b.alu(AluOp::Not, &[branch.condition]) };
            let both = b.alu(AluOp::And, &[taken, inner]);
            b.inst(op, Type::VOID, &[both]);
            move_all(function, &branch.results, branch.branches()[1 - side].exit.values(), nodes);
        })
}
