//! Compacts the arena of values, so that the back end has small tables and walks memory in order.

use cranepipe_ir::Shader;

use crate::Context;

pub fn run(shader: &mut Shader, _: &mut Context) -> bool {
    shader.main_mut().sweep();
    true
}
