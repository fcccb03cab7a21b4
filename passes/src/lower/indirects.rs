//! Turns run-time indices into small local arrays and vectors into selects, so that they can leave memory.
//!
//! ```text
//! %a = load %v[%i]   =>   %a = select (%i == 0), (load %v[0]), (select (%i == 1), (load %v[1]), (load %v[2]))
//! ```

use std::cell::LazyCell;

use cranelift_entity::EntitySet;
use cranepipe_ir::{Inst, Op, Shader, Type, Value};

use crate::Context;
use crate::analysis::layout::{Layout, Path, Step, StepKind, is_local};
use crate::analysis::uniformity::Uniformity;
use crate::emit::{Emitter, Operand, alu, rewrite_where};

/// The most components that one access may choose among.
const MAX_CHOICES: u32 = 16;
/// The same where all invocations have the same index, which makes an access to memory one plain load or store.
const MAX_UNIFORM_CHOICES: u32 = 4;

pub fn run(shader: &mut Shader, _: &mut Context) -> bool {
    let is_access = |op: &Op| matches!(op, Op::Load | Op::Store);
    if !shader.main().any_op(is_access) {
        return false;
    }
    let (layout, function) = (Layout::of(&shader.types), &mut shader.functions[shader.entry]);
    // One large access keeps an array in memory, and then selects gain nothing for the others.
    let (mut small, mut large) = (EntitySet::new(), EntitySet::new());
    let (mut divergent, mut wide) = (EntitySet::new(), EntitySet::new());
    let uniformity = LazyCell::new(|| Uniformity::of(function));
    function.body.for_each_inst(&mut |value| {
        if is_access(&function[value].op)
            && let Some(path) = layout.path(function, &shader.variables, function[value].args[0])
            && is_local(shader.variables[path.variable].mode)
            && path.indirects(function).next().is_some()
        {
            let components = shader.types.loaded(path.pointee).map_or(1, |ty| ty.components.into());
            let choices = path
                .indirects(function)
                .fold(components, |all: u32, (.., length)| all.saturating_mul(length.unwrap_or(0)));
            if (1..=MAX_CHOICES).contains(&choices) { &mut small } else { &mut large }.insert(path.variable);
            if choices <= MAX_CHOICES {
                let is_uniform = path.indirects(function).all(|(_, index, _)| uniformity.is_uniform(index));
                divergent.extend((!is_uniform).then_some(path.variable));
                wide.extend((choices > MAX_UNIFORM_CHOICES).then_some(path.variable));
            }
        }
    });
    large.extend(wide.iter().filter(|&variable| !divergent.contains(variable)));
    small.iter().any(|variable| !large.contains(variable))
        && rewrite_where(function, is_access, |e, value| {
            let Path { variable, steps, .. } = layout.path(e.function, &shader.variables, e.function[value].args[0])?;
            (small.contains(variable) && !large.contains(variable)).then(|| {
                let (root, always) = (e.inst(Op::Variable(variable), Type::DEREF, &[]), true.value(e.function));
                expand(e, &e.function[value].clone(), root, &steps, always)
            })
        })
}

/// Does the access at each place that `steps` can lead to from `deref`. A store takes effect where `chosen` holds.
fn expand(e: &mut Emitter, access: &Inst, deref: Value, steps: &[Step], chosen: Value) -> Value {
    let Some((step, rest)) = steps.split_first() else {
        let Some(&new) = access.args.get(1) else { return e.inst(Op::Load, access.ty, &[deref]) };
        let old = e.inst(Op::Load, e.ty(new), &[deref]);
        let merged = select(e, chosen, new, old);
        return e.inst(Op::Store, Type::VOID, &[deref, merged]);
    };
    let (index, last) = match step.kind {
        StepKind::Element { index, length: Some(length), .. } if e.function.as_constant(index).is_none() => {
            (index, length - 1)
        }
        _ => {
            let Inst { op, mut args, .. } = e.function[step.deref].clone();
            args[0] = deref;
            let part = e.inst(op, Type::DEREF, &args);
            return expand(e, access, part, rest, chosen);
        }
    };
    let mut result = None;
    for candidate in (0..=last).rev() {
        let is_it = if candidate == last { alu!(e, ULe(last, index)) } else { alu!(e, IEq(index, candidate)) };
        let (constant, chosen) = (candidate.value(e.function), alu!(e, And(chosen, is_it)));
        let part = e.inst(Op::Element, Type::DEREF, &[deref, constant]);
        let loaded = expand(e, access, part, rest, chosen);
        result =
            Some(result.filter(|_| access.op == Op::Load).map_or(loaded, |others| select(e, is_it, loaded, others)));
    }
    result.unwrap_or(deref)
}

fn select(e: &mut Emitter, condition: Value, chosen: Value, other: Value) -> Value {
    e.gather(e.ty(chosen).components, |e, component| {
        alu!(e, Select(condition, { e.extract(chosen, component) }, { e.extract(other, component) }))
    })
}
