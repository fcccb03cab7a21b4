//! One sweep of all that the emitter does: copy propagation, constant folding, algebraic rules, common subexpressions,
//! undefined values, trivial phis and dead control flow.

use cranepipe_ir::Shader;

use crate::Context;
use crate::emit::rewrite;

pub fn run(shader: &mut Shader, _: &mut Context) -> bool {
    rewrite(shader.main_mut(), |_, _| None)
}
