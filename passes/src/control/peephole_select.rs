//! Flattens small `if`s without effects. Their lanes would mostly run both sides anyway, and pay for masks besides.
//!
//! ```text
//! %r = if %c { %a = …; yield %a } else { yield %b }   =>   %a = …; %r = select %c, %a, %b
//! ```

use cranepipe_ir::{AluOp, Class, Function, Inst, Node, Op, Shader, Values};

use super::replace_nodes;
use crate::Context;
use crate::analysis::loops::cost;

/// The most that both branches together may cost.
const MAX_COST: u32 = 14;

fn is_small(function: &Function, node: &Node) -> bool {
    let Node::If(branch) = node else { return false };
    let mut nodes = branch.then_block.nodes.iter().chain(&branch.else_block.nodes);
    let within_cost = nodes.try_fold(0, |total, node| match node {
        &Node::Inst(value) if function[value].op.class() == Class::Pure => {
            Some(total + cost(function, value)).filter(|&total| total <= MAX_COST)
        }
        _ => None,
    });
    within_cost.is_some() && branch.branches().iter().all(|block| block.yields())
}

pub fn run(shader: &mut Shader, _: &mut Context) -> bool {
    replace_nodes(shader.main_mut(), is_small, |function, node, nodes| {
        let Node::If(mut branch) = node else { return };
        branch.branches_mut().into_iter().for_each(|block| nodes.append(&mut block.nodes));
        for (index, &result) in branch.results.iter().enumerate() {
            let [chosen, other] = branch.branches().map(|block| block.exit.values()[index]);
            let args = Values::from_slice(&[branch.condition, chosen, other]);
            function[result] = Inst { op: Op::Alu(AluOp::Select), args, ..function[result] };
            nodes.push(Node::Inst(result));
        }
    })
}
