//! Walks the scalars and vectors inside variables.

use cranepipe_ir::{AluOp, Block, Builder, DataType, Exit, Loop, Node, Op, Type, TypeId, Value, Values};

use crate::analysis::layout::Layout;
use crate::control::{guarded, plain_loop};

pub fn element(b: &mut Builder, parent: Value, index: u32) -> Value {
    let index = b.u32(index);
    b.inst(Op::Element, Type::DEREF, &[parent, index])
}

pub fn member(b: &mut Builder, parent: Value, index: usize) -> Value {
    b.inst(Op::Member(index as u32), Type::DEREF, &[parent])
}

/// `for index in (first..end).step_by(step) { body }`
pub fn count(b: &mut Builder, first: Value, end: u32, step: u32, body: impl FnOnce(&mut Builder, Value)) {
    let mut nodes = Vec::new();
    let inner = &mut Builder::new(b.function, &mut nodes);
    let (index, end, step) = (inner.function.phi(Type::B32), inner.u32(end), inner.u32(step));
    let done = inner.alu(AluOp::ULe, &[end, index]);
    inner.nodes.push(Node::If(Box::new(guarded(done, Block::empty(Exit::Break(Values::new()))))));
    body(inner, index);
    let exit = Exit::Continue(Values::from_slice(&[inner.alu(AluOp::IAdd, &[index, step])]));
    let (params, inits) = (Values::from_slice(&[index]), Values::from_slice(&[first]));
    b.nodes.push(Node::Loop(Box::new(Loop { params, inits, ..plain_loop(Block { nodes, exit }, Values::new()) })));
}

/// Visits each scalar or vector in some derefs of the same shape, side by side. An array of more than `max_words` is
/// walked by a loop.
pub fn for_each_leaf<const N: usize>(
    b: &mut Builder,
    layout: &Layout,
    (derefs, ty): ([Value; N], TypeId),
    max_words: u32,
    visit: &mut impl FnMut(&mut Builder, [Value; N], Type),
) {
    match layout.types[ty] {
        _ if layout.words(ty) == 0 => {}
        DataType::Numeric { ty, .. } => visit(b, derefs, ty),
        DataType::Array { element, length, .. } => {
            let mut one = |b: &mut Builder, index| {
                let elements = derefs.map(|deref| b.inst(Op::Element, Type::DEREF, &[deref, index]));
                for_each_leaf(b, layout, (elements, element), max_words, visit);
            };
            let (zero, length) = (b.u32(0), length.unwrap_or(0));
            if layout.words(ty) > max_words {
                return count(b, zero, length, 1, one);
            }
            for index in 0..length {
                let index = b.u32(index);
                one(b, index);
            }
        }
        DataType::Struct { ref members } => {
            for (index, part) in members.iter().enumerate() {
                let parts = derefs.map(|deref| member(b, deref, index));
                for_each_leaf(b, layout, (parts, part.ty), max_words, visit);
            }
        }
        _ => {}
    }
}
