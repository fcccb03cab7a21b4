//! Makes one `if` of two: neighbours on the same condition, and one that is all that another holds.
//!
//! ```text
//! if %c { A } else { B }; if %c { C } else { D }   =>   if %c { A; C } else { B; D }
//! if %a { if %b { A } }                            =>   if %a and %b { A }
//! ```

use cranepipe_ir::{AluOp, Block, Builder, Exit, Function, If, Node, Shader};

use super::peel_if::copy_into;
use super::replace_nodes;
use crate::Context;

pub fn run(shader: &mut Shader, _: &mut Context) -> bool {
    let function = shader.main_mut();
    let mut body = std::mem::take(&mut function.body);
    let mut changed = false;
    body.for_each_block_mut(&mut |block| {
        block.nodes.dedup_by(|second, first| {
            let (Node::If(first), Node::If(second)) = (first, second) else { return false };
            let merges = first.condition == second.condition
                && first.branches().into_iter().chain(second.branches()).all(Block::yields);
            if merges {
                join(function, first, second);
            }
            changed |= merges;
            merges
        });
    });
    function.body = body;
    replace_nodes(function, |_, node| matches!(node, Node::If(outer) if only_holds_an_if(outer)), unnest) | changed
}

fn join(function: &mut Function, first: &mut If, second: &If) {
    for (block, rest) in [&mut first.then_block, &mut first.else_block].into_iter().zip(second.branches()) {
        if let Exit::Yield(values) = &mut block.exit {
            values.extend(copy_into(function, rest, &first.results, &values.clone(), &mut block.nodes));
        }
    }
    first.results.extend_from_slice(&second.results);
}

fn only_holds_an_if(outer: &If) -> bool {
    let has_no_else =
        |branch: &If| branch.results.is_empty() && branch.else_block.nodes.is_empty() && branch.else_block.yields();
    has_no_else(outer)
        && outer.then_block.yields()
        && matches!(&outer.then_block.nodes[..], [Node::If(inner)] if has_no_else(inner))
}

fn unnest(function: &mut Function, node: Node, nodes: &mut Vec<Node>) {
    if let Node::If(mut outer) = node
        && let Some(Node::If(mut inner)) = outer.then_block.nodes.pop()
    {
        inner.condition = Builder::new(function, nodes).alu(AluOp::And, &[outer.condition, inner.condition]);
        nodes.push(Node::If(inner));
    }
}
