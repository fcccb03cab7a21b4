//! Names each texture and each sampler by a constant slot. Arrays of arrays are flattened, and indices clamped.
//!
//! An index that is still not constant is *rebound*: a loop takes the distinct indices among the active invocations in
//! turn, puts that descriptor into a spare slot, and samples for those that asked for it. Derivatives are taken first.
//!
//! ```text
//! %r = sample maps[%i], %uv   =>   %r = loop {
//!                                      %first = read_first %i
//!                                      if %i == %first { rebind spare(0), %first; break (sample spare(0), %uv, %ddx, %ddy) }
//!                                      continue
//!                                  }
//! ```
//!
//! The same loop makes the index of a buffer's descriptor the same in all invocations. An index that is known to be so
//! needs no loop.

use cranepipe_ir::{Axis, Binding, Exit, Function, Node, Op, Shader, Slot, Source, SubgroupOp, Type, Value, Values};
use smallvec::SmallVec;

use super::textures::Operation;
use crate::analysis::layout::{Layout, Step, StepKind, last_index};
use crate::analysis::uniformity::Uniformity;
use crate::control::{guarded, phis_like, plain_loop};
use crate::emit::{Emitter, alu, rewrite};
use crate::{Context, Target};

/// The index within its binding of the descriptor that `steps` lead to.
pub fn flat_index(e: &mut Emitter, steps: &[Step], binding: Binding, target: &Target) -> Value {
    let mut flat = alu!(e, 0);
    for (depth, step) in steps.iter().enumerate() {
        let StepKind::Element { index, length, .. } = step.kind else { continue };
        let inner = |step: &Step| if let StepKind::Element { length, .. } = step.kind { length } else { None };
        let stride = steps[depth + 1..].iter().filter_map(inner).fold(1, u32::saturating_mul).max(1);
        let length = length.or_else(|| Some(target.descriptor_counts.get(&binding)? / stride));
        flat = alu!(e, IAdd(flat, IMul(UMin(index, { last_index(length) }), stride)));
    }
    flat
}

/// The index of the descriptor that a buffer access reads.
fn buffer_index(function: &Function, value: Value) -> Option<Value> {
    let (Op::Read(memory) | Op::Write(memory) | Op::Atomic(memory, _) | Op::BufferSize(memory)) = function[value].op
    else {
        return None;
    };
    function[value].args.last().copied().filter(|&index| memory.is_buffer() && !function.is_floating(index))
}

pub fn run(shader: &mut Shader, context: &mut Context) -> bool {
    let (layout, function) = (Layout::of(&shader.types), &mut shader.functions[shader.entry]);
    let (mut textures, mut dynamic) = (false, Vec::new());
    function.body.for_each_inst(&mut |value| {
        let inst = &function[value];
        dynamic.extend(buffer_index(function, value).map(|index| (value, index)));
        if let Op::Texture(_) = inst.op {
            textures = true;
            let paths = inst.args.iter().take(2).filter_map(|&arg| layout.path(function, &shader.variables, arg));
            paths.for_each(|path| dynamic.extend(path.indirects(function).map(|(_, index, _)| (value, index))));
        }
    });
    if !textures && dynamic.is_empty() {
        return false;
    }
    let uniformity = std::cell::LazyCell::new(|| Uniformity::of(function));
    let divergent: rustc_hash::FxHashSet<_> =
        dynamic.into_iter().filter(|&(_, index)| !uniformity.is_uniform(index)).map(|(value, _)| value).collect();

    rewrite(function, |e, value| {
        let uniform = !divergent.contains(&value);
        if let Some(index) = buffer_index(e.function, value).filter(|_| !uniform) {
            let mut inst = e.function[value].clone();
            return Some(for_each_distinct(e, &[index], |e, first| {
                inst.args.pop();
                inst.args.push(first[0]);
                e.inst(inst.op, inst.ty, &inst.args)
            }));
        }
        let mut operation = Operation::of(e, value)?;
        let mut rebinds = SmallVec::<[(Binding, Value); 2]>::new();
        for source in [Source::Texture, Source::Sampler] {
            let Some(deref) = operation.take(source) else { continue };
            let path = layout.path(e.function, &shader.variables, deref)?;
            let binding = shader.variables[path.variable].binding?;
            let index = flat_index(e, &path.steps, binding, context.target);
            let slot = e.function.as_constant(index).map_or_else(
                || {
                    rebinds.extend(Some((binding, index)).filter(|rebind| rebinds.first() != Some(rebind)));
                    Slot::Spare(rebinds.len() as u8 - 1)
                },
                |index| Slot::Bound(binding, index as u32),
            );
            *(if source == Source::Texture { &mut operation.op.texture } else { &mut operation.op.sampler }) =
                Some(slot);
        }
        if !uniform && !rebinds.is_empty() {
            take_derivatives(e, &mut operation);
        }
        let indices: Values = rebinds.iter().map(|&(_, index)| index).collect();
        let rebound = |e: &mut Emitter, indices: &[Value]| {
            for (spare, (&(binding, _), &index)) in (0..).zip(rebinds.iter().zip(indices)) {
                e.inst(Op::Rebind(Slot::Spare(spare), binding), Type::VOID, &[index]);
            }
            operation.emit(e)
        };
        Some(if uniform || indices.is_empty() { rebound(e, &indices) } else { for_each_distinct(e, &indices, rebound) })
    })
}

/// Inside the loop, the other invocations of the quad may be missing.
fn take_derivatives(e: &mut Emitter, operation: &mut Operation) {
    let Some(coordinates) = operation.get(Source::Coord).filter(|_| operation.op.has_implicit_lod()) else { return };
    for (source, axis) in [(Source::Ddx, Axis::X), (Source::Ddy, Axis::Y)] {
        let gradient = e.gather(operation.op.image.dim.coordinates(), |e, component| {
            let coordinate = e.extract(coordinates, component);
            e.inst(Op::Derivative { axis, fine: false }, Type::B32, &[coordinate])
        });
        operation.set(source, gradient);
    }
}

/// Runs `body` once for each distinct combination of the indices, for the invocations that have it.
fn for_each_distinct(e: &mut Emitter, indices: &[Value], body: impl FnOnce(&mut Emitter, &[Value]) -> Value) -> Value {
    let mut parts = Values::new();
    let repeated = e.block(|e| {
        let first: Values =
            indices.iter().map(|&index| e.inst(Op::Subgroup(SubgroupOp::ReadFirst), Type::B32, &[index])).collect();
        let pairs = indices.iter().zip(&first);
        let mine = pairs.fold(alu!(e, true), |all, (&index, &first)| alu!(e, And(all, IEq(index, first))));
        let served = e.block(|e| {
            let result = body(e, &first);
            parts = e.components(result);
            Exit::Break(parts.clone())
        });
        e.push(Node::If(Box::new(guarded(mine, served))));
        Exit::Continue(Values::new())
    });
    let results = phis_like(e.function, &parts);
    e.push(Node::Loop(Box::new(plain_loop(repeated, results.clone()))));
    if results.is_empty() { e.nothing() } else { e.vector(&results) }
}
