//! Marks all that an invariant output depends on as exact, so that every shader computes it to the same bits. Runs
//! before the first rewrite. `interface` hands such outputs over as exact instructions.

use cranepipe_ir::{Node, Op, Shader};

use crate::Context;

pub fn run(shader: &mut Shader, context: &mut Context) -> bool {
    let function = shader.main();
    let at_the_end = function.body.nodes.iter().flat_map(Node::results);
    let is_invariant = |&&value: &&_| matches!(function[value].op, Op::Output(_)) && function[value].exact;
    let outputs: Vec<_> = at_the_end.filter(is_invariant).map(|&output| output.into()).collect();
    if outputs.is_empty() {
        return false;
    }
    let slice = context.analyses.dependence(shader).slice(outputs);
    for (value, inst) in &mut shader.main_mut().values {
        inst.exact |= slice.contains(value.into()) && matches!(inst.op, Op::Alu(_));
    }
    true
}
