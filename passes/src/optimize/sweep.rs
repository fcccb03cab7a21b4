//! Compacts the arena of values, so that the back end has small tables and walks memory in order.

use cranepipe_ir::{Function, Shader};

use crate::Context;

pub fn run(shader: &mut Shader, _: &mut Context) -> bool {
    shader.main_mut().sweep();
    true
}

/// Whether the arena has outgrown the nearest caches, and is mostly dead.
pub fn is_sparse(function: &Function) -> bool {
    const CACHED_VALUES: usize = 1 << 14;
    let mut live = 0;
    if function.values.len() > CACHED_VALUES {
        function.body.for_each_node(&mut |node| live += node.results().len());
    }
    function.values.len() > CACHED_VALUES.max(3 * live)
}
