//! Turns derefs of buffers and push constants into byte offsets. It runs early, so that their reads are shared and
//! moved like arithmetic. Modes whose indices force unrolling wait for `memory`. In a shader that writes
//! to nothing that others see, storage buffers count as uniform ones.
//!
//! ```text
//! %a = load lights[%i].color   =>   %a = read(uniform(0.1)) %i * 32 + 16, 0
//! ```

use cranepipe_ir::{AluOp, Class, DataType, Inst, Memory, Mode, Node, Op, Pointee, Shader, Type, Value, Values};

use super::descriptors::flat_index;
use crate::analysis::layout::{Layout, Path, Step, StepKind};
use crate::control::registers::Variables;
use crate::emit::{Emitter, alu, rewrite_where};
use crate::{Context, Target};

pub fn run(shader: &mut Shader, context: &mut Context) -> bool {
    let forced = &context.target.unrolling.force_indirect_unrolling;
    let layout = Layout::of(&shader.types);
    let reads_only = shader.variables.values().any(|variable| variable.mode == Mode::Storage) && !communicates(shader);
    rewrite_where(&mut shader.functions[shader.entry], is_access, |e, value| {
        let path = layout.path(e.function, &shader.variables, e.function[value].args[0])?;
        if forced.contains(&shader.variables[path.variable].mode) {
            return None;
        }
        let mut address = address(e, &layout, &shader.variables, context.target, &path)?;
        if let (Memory::Storage(binding), true) = (address.memory, reads_only) {
            address.memory = Memory::Uniform(binding);
        }
        Some(address.access(e, value))
    })
}

/// Whether the shader writes to a buffer or an image, or orders its accesses with those of others.
fn communicates(shader: &Shader) -> bool {
    let function = shader.main();
    function.body.any_node(&mut |node| {
        let &Node::Inst(value) = node else { return false };
        match function[value].op {
            Op::Store => function
                .root(function[value].args[0])
                .is_none_or(|variable| shader.variables[variable].mode == Mode::Storage),
            op @ Op::Texture(_) => op.class() == Class::Effect,
            op => matches!(
                op,
                Op::DerefAtomic(_) | Op::Write(Memory::Storage(_)) | Op::Atomic(..) | Op::Barrier | Op::Fence
            ),
        }
    })
}

pub fn is_access(op: &Op) -> bool {
    matches!(op, Op::Load | Op::Store | Op::DerefAtomic(_) | Op::ArrayLength)
}

pub struct Address {
    pub memory: Memory,
    pub offset: Value,
    /// Between the components of a vector, or the elements of an array.
    pub stride: u32,
    /// Components of 8 and 16 bits take a whole word.
    pub padded: bool,
    pub descriptor: Option<Value>,
}

/// Absent unless the path leads into a buffer or the push constants.
pub fn address(
    e: &mut Emitter,
    layout: &Layout,
    variables: &Variables,
    target: &Target,
    path: &Path,
) -> Option<Address> {
    let variable = &variables[path.variable];
    let memory = match variable.mode {
        Mode::Uniform => Memory::Uniform(variable.binding?),
        Mode::Storage => Memory::Storage(variable.binding?),
        Mode::PushConstant => Memory::PushConstant,
        _ => return None,
    };
    let is_element = |step: &&Step| matches!(layout.types[step.parent], DataType::Array { .. });
    let arrays = if memory.is_buffer() { path.steps.iter().take_while(is_element).count() } else { 0 };
    let (outer, inner) = path.steps.split_at(arrays);
    let descriptor =
        variable.binding.filter(|_| memory.is_buffer()).map(|binding| flat_index(e, outer, binding, target));
    let stride_of = |ty| match layout.types[ty] {
        DataType::Array { stride, .. } | DataType::Numeric { stride, .. } => stride,
        _ => 0,
    };
    let offset = inner.iter().fold(alu!(e, 0), |offset, step| match (step.kind, &layout.types[step.parent]) {
        (StepKind::Member { index, .. }, DataType::Struct { members }) => {
            alu!(e, IAdd(offset, { members[index as usize].offset }))
        }
        (StepKind::Element { index, .. }, _) => alu!(e, IAdd(offset, IMul(index, { stride_of(step.parent) }))),
        _ => offset,
    });
    let stride = if let Pointee::Data(ty) = path.pointee { stride_of(ty) } else { 0 };
    Some(Address { memory, offset, stride, padded: false, descriptor })
}

impl Address {
    /// Emits what the deref instruction does here.
    pub fn access(&self, e: &mut Emitter, value: Value) -> Value {
        let Inst { op, ty, args, .. } = e.function[value].clone();
        match op {
            Op::Load => self.read(e, ty),
            Op::Store if !self.memory.is_read_only() => self.write(e, args[1]),
            Op::DerefAtomic(op) if !self.memory.is_read_only() => {
                self.emit(e, Op::Atomic(self.memory, op), ty, &args[1..], 0)
            }
            Op::ArrayLength if let Some(descriptor) = self.descriptor => {
                let (size, offset) = (e.inst(Op::BufferSize(self.memory), Type::B32, &[descriptor]), self.offset);
                alu!(e, UDiv(ISub(UMax(size, offset), offset), { self.stride }))
            }
            _ => e.function.undef(ty),
        }
    }

    fn emit(&self, e: &mut Emitter, op: Op, ty: Type, data: &[Value], component: u8) -> Value {
        let offset = alu!(e, IAdd({ self.offset }, { self.stride.wrapping_mul(component.into()) }));
        let args: Values = data.iter().copied().chain([offset]).chain(self.descriptor).collect();
        e.inst(op, ty, &args)
    }

    /// The type in memory.
    fn stored(&self, ty: Type) -> Type {
        if ty.bits == 1 || self.padded { Type { bits: ty.bits.max(32), ..ty } } else { ty }
    }

    fn is_packed(&self, stored: Type) -> bool {
        stored.components <= 4 && self.stride == (stored.bits / 8).into()
    }

    fn read(&self, e: &mut Emitter, ty: Type) -> Value {
        let stored = self.stored(ty);
        // Apart, the components at a constant address can each be dropped, or be read just where they are needed.
        let together = self.is_packed(stored) && !(self.memory.is_read_only() && e.function.is_floating(self.offset));
        let whole = together.then(|| self.emit(e, Op::Read(self.memory), stored, &[], 0));
        e.gather(ty.components, |e, component| {
            let part = match whole {
                Some(whole) => e.extract(whole, component),
                None => self.emit(e, Op::Read(self.memory), stored.component(), &[], component),
            };
            if ty.bits == 1 { alu!(e, INe(part, 0)) } else { e.convert(AluOp::UToU, ty.bits, part) }
        })
    }

    fn write(&self, e: &mut Emitter, value: Value) -> Value {
        let stored = self.stored(e.ty(value));
        let mut parts = e.components(value);
        for part in &mut parts {
            let source = *part;
            *part = if e.ty(source).bits == 1 {
                alu!(e, Select(source, 1, 0))
            } else {
                e.convert(AluOp::UToU, stored.bits, source)
            };
        }
        if self.is_packed(stored) {
            parts = Values::from_slice(&[e.vector(&parts)]);
        }
        for (component, part) in (0..).zip(parts) {
            self.emit(e, Op::Write(self.memory), Type::VOID, &[part], component);
        }
        e.nothing()
    }
}
