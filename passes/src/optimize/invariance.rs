//! Marks all that an invariant output depends on as exact, so that every shader computes it to the same bits. Runs
//! before the first rewrite. `interface` hands such outputs over as exact instructions.

use cranepipe_ir::{Memory, Op, Shader};

use crate::Context;

pub fn run(shader: &mut Shader, context: &mut Context) -> bool {
    let function = shader.main();
    let mut outputs = Vec::new();
    function.body.for_each_inst(&mut |value| {
        if function[value].exact && matches!(function[value].op, Op::Output(_) | Op::Write(Memory::Output(_))) {
            outputs.push(value.into());
        }
    });
    if outputs.is_empty() {
        return false;
    }
    let slice = context.analyses.dependence(shader).slice(outputs);
    for (value, inst) in &mut shader.main_mut().values {
        inst.exact |= slice.contains(value.into()) && matches!(inst.op, Op::Alu(_));
    }
    true
}
