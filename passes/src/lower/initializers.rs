//! Turns the initializers of variables into stores at the start of the entry point, so that no other pass sees one.
//!
//! The invocations of a workgroup share the work of clearing a shared array, and then meet at a barrier.

use cranepipe_ir::{Builder, Builtin, DataType, Initializer, Mode, Op, Shader, Type, TypeId, Value, Values};

use super::parts::{count, element, for_each_leaf, member};
use crate::Context;
use crate::analysis::layout::Layout;

/// A longer array is cleared by a loop.
const MAX_CLEARED_WORDS: u32 = 128;

pub fn run(shader: &mut Shader, _: &mut Context) -> bool {
    if shader.variables.values().all(|variable| variable.initializer.is_none()) {
        return false;
    }
    let layout = Layout::of(&shader.types);
    let invocations = shader.modes.workgroup_size.iter().fold(1, |product: u32, &size| product.saturating_mul(size));
    let mut nodes = Vec::new();
    let b = &mut Builder::new(&mut shader.functions[shader.entry], &mut nodes);
    let mut shared = false;
    for (id, variable) in &mut shader.variables {
        let Some(initializer) = variable.initializer.take() else { continue };
        let deref = b.inst(Op::Variable(id), Type::DEREF, &[]);
        shared |= variable.mode == Mode::Shared || shader.stage.is_arrayed(variable.mode);
        match (variable.mode, &layout.types[variable.ty], &initializer) {
            (Mode::Shared, &DataType::Array { element, length: Some(length), .. }, Initializer::Zero) => {
                let first = super::interface::builtin(b, Builtin::LocalInvocationIndex, 0);
                count(b, first, length, invocations.max(1), |b, index| {
                    let part = b.inst(Op::Element, Type::DEREF, &[deref, index]);
                    store(b, &layout, part, element, &initializer);
                });
            }
            _ => store(b, &layout, deref, variable.ty, &initializer),
        }
    }
    if shared {
        b.inst(Op::Barrier, Type::VOID, &[]);
    }
    shader.main_mut().body.nodes.splice(0..0, nodes);
    true
}

fn store(b: &mut Builder, layout: &Layout, deref: Value, ty: TypeId, initializer: &Initializer) {
    match (&layout.types[ty], initializer) {
        (&DataType::Numeric { ty, .. }, _) => {
            let parts =
                if let Initializer::Composite(parts) = initializer { parts } else { std::slice::from_ref(initializer) };
            let bits =
                |index: u8| if let Some(&Initializer::Scalar(bits)) = parts.get(usize::from(index)) { bits } else { 0 };
            let components: Values = (0..ty.components).map(|index| b.int(ty.component(), bits(index))).collect();
            let value = b.vector(&components);
            b.inst(Op::Store, Type::VOID, &[deref, value]);
        }
        (&DataType::Array { element: ty, .. }, Initializer::Composite(parts)) => {
            for (index, part) in (0..).zip(parts) {
                let deref = element(b, deref, index);
                store(b, layout, deref, ty, part);
            }
        }
        (DataType::Struct { members }, Initializer::Composite(parts)) => {
            for (index, (declared, part)) in members.iter().zip(parts).enumerate() {
                let deref = member(b, deref, index);
                store(b, layout, deref, declared.ty, part);
            }
        }
        _ => for_each_leaf(b, layout, ([deref], ty), MAX_CLEARED_WORDS, &mut |b, [leaf], ty| {
            let zero = b.int(ty, 0);
            b.inst(Op::Store, Type::VOID, &[leaf, zero]);
        }),
    }
}
