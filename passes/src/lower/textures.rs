//! Removes the forms of texture operations that the sampler lacks: projection and input attachments.
//!
//! ```text
//! sample %uv, projector %q   =>   sample %uv / %q
//! fetch subpass %offset      =>   fetch 2d arrayed (FragCoord.xy + %offset, Layer)
//! ```

use cranepipe_ir::{Builtin, Dim, Op, Shader, Source, TextureOp, Type, Value, Values};

use super::interface::input_op;
use crate::Context;
use crate::emit::{Emitter, alu, rewrite_where};

/// A texture instruction whose operands can be changed by their roles.
pub struct Operation {
    pub op: TextureOp,
    pub ty: Type,
    args: Values,
}

impl Operation {
    pub fn of(e: &Emitter, value: Value) -> Option<Operation> {
        let inst = &e.function[value];
        let Op::Texture(op) = inst.op else { return None };
        Some(Operation { op, ty: inst.ty, args: inst.args.clone() })
    }

    pub fn get(&self, source: Source) -> Option<Value> {
        self.op.operand(&self.args, source)
    }

    pub fn take(&mut self, source: Source) -> Option<Value> {
        let position = self.op.sources.position(source)?;
        self.op.sources = self.op.sources.without(source);
        Some(self.args.remove(position))
    }

    pub fn set(&mut self, source: Source, value: Value) {
        self.take(source);
        self.op.sources = self.op.sources.with(source);
        self.args.insert(self.op.sources.position(source).unwrap_or(0), value);
    }

    pub fn emit(&self, e: &mut Emitter) -> Value {
        e.inst(Op::Texture(self.op), self.ty, &self.args)
    }
}

pub fn run(shader: &mut Shader, _: &mut Context) -> bool {
    let wanted = |op: &Op| matches!(op, Op::Texture(op) if op.sources.contains(Source::Projector) || op.image.dim == Dim::Subpass);
    rewrite_where(shader.main_mut(), wanted, |e, value| {
        let mut operation = Operation::of(e, value)?;
        if let Some(projector) = operation.take(Source::Projector) {
            for source in [Source::Coord, Source::Reference] {
                let Some(old) = operation.get(source) else { continue };
                let new = e.gather(e.ty(old).components, |e, component| {
                    alu!(e, FDiv({ e.extract(old, component) }, projector))
                });
                operation.set(source, new);
            }
        }
        if operation.op.image.dim == Dim::Subpass {
            (operation.op.image.dim, operation.op.image.arrayed) = (Dim::D2, true);
            let Some(offset) = operation.get(Source::Coord) else { return Some(operation.emit(e)) };
            let position = e.gather(3, |e, axis| match axis {
                2 => e.inst(input_op(Builtin::Layer, 0), Type::B32, &[]),
                _ => alu!(
                    e,
                    IAdd(FToI({ e.inst(input_op(Builtin::FragCoord, axis), Type::B32, &[]) }), {
                        e.extract(offset, axis)
                    })
                ),
            });
            operation.set(Source::Coord, position);
        }
        Some(operation.emit(e))
    })
}
