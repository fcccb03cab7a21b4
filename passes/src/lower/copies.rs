//! Splits copies of structs and arrays into loads and stores. A very large array is copied by a loop.

use cranepipe_ir::{Op, Pointee, Shader, Type};

use super::parts::for_each_leaf;
use crate::Context;
use crate::analysis::layout::{Layout, is_local};
use crate::control::replace_insts;
use crate::optimize::vars_to_ssa;

/// Outside local variables, the parts of a longer array gain nothing from being apart.
const MAX_WORDS_IN_MEMORY: u32 = 128;

pub fn run(shader: &mut Shader, _: &mut Context) -> bool {
    let layout = std::cell::LazyCell::new(|| Layout::of(&shader.types));
    replace_insts(
        &mut shader.functions[shader.entry],
        |_, inst| inst.op == Op::Copy,
        |b, copy| {
            let derefs = [0, 1].map(|index| b.function[copy].args[index]);
            let [Some(to), Some(from)] = derefs.map(|deref| layout.path(b.function, &shader.variables, deref)) else {
                return;
            };
            let mut copy_leaf = |b: &mut cranepipe_ir::Builder, [to, from]: [_; 2], ty| {
                let value = b.inst(Op::Load, ty, &[from]);
                b.inst(Op::Store, Type::VOID, &[to, value]);
            };
            let local = [&to, &from].iter().all(|path| is_local(shader.variables[path.variable].mode));
            let max_words = if local { vars_to_ssa::MAX_WORDS } else { MAX_WORDS_IN_MEMORY };
            match (to.pointee, from.pointee) {
                (Pointee::Data(to), Pointee::Data(from)) if shader.types.same_shape(to, from) => {
                    for_each_leaf(b, &layout, (derefs, to), max_words, &mut copy_leaf);
                }
                (to, from) => shader
                    .types
                    .loaded(to)
                    .filter(|&ty| shader.types.loaded(from) == Some(ty))
                    .into_iter()
                    .for_each(|ty| copy_leaf(b, derefs, ty)),
            }
        },
    )
}
