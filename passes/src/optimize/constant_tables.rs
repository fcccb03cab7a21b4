//! Finds local arrays that only ever hold constants, and folds their loads at constant indices.
//!
//! ```text
//! store %t[0], 7; store %t[1], 9; %a = load %t[%i]; %b = load %t[1]   =>   …; %a = load %t[%i]; %b = 9
//! ```
//!
//! It does not matter where the stores stand, since a load before them is undefined. `memory` later moves what is left
//! of such a table out of each invocation's own memory.

use cranepipe_ir::{Function, Op, Scalar, Shader, Value, VariableId};
use rustc_hash::FxHashMap;

use crate::Context;
use crate::analysis::layout::{Layout, component_words, is_local};
use crate::control::{move_into, replace_insts};

/// For each table, the component that starts at each word.
pub type Tables = FxHashMap<VariableId, FxHashMap<u32, Scalar>>;

pub fn find(shader: &Shader, layout: &Layout) -> Tables {
    let function = shader.main();
    let mut candidates = FxHashMap::<VariableId, Option<FxHashMap<u32, Scalar>>>::default();
    function.body.for_each_inst(&mut |value| {
        let inst = &function[value];
        if matches!(inst.op, Op::Store | Op::DerefAtomic(_))
            && let Some(place) = layout.place(function, &shader.variables, inst.args[0])
            && is_local(shader.variables[place.variable].mode)
        {
            let plain = inst.op == Op::Store && place.indirect.is_none();
            let candidate = candidates.entry(place.variable).or_insert_with(|| Some(FxHashMap::default()));
            candidate.take_if(|table| !(plain && record(function, table, place.start, inst.args[1])));
        }
    });
    candidates.into_iter().filter_map(|(variable, table)| Some((variable, table?))).collect()
}

/// Returns whether the value is constant and agrees with the table.
fn record(function: &Function, table: &mut FxHashMap<u32, Scalar>, start: u32, stored: Value) -> bool {
    let inst = &function[stored];
    let components = if inst.op == Op::Vector { &inst.args[..] } else { &[stored] };
    let mut words = (start..).step_by(component_words(inst.ty) as usize).zip(components);
    words.all(|(word, &part)| {
        function.as_scalar(part).is_some_and(|scalar| *table.entry(word).or_insert(scalar) == scalar)
    })
}

pub fn run(shader: &mut Shader, _: &mut Context) -> bool {
    if !shader.main().any_op(|op| *op == Op::Store) {
        return false;
    }
    let layout = Layout::of(&shader.types);
    let tables = find(shader, &layout);
    let entry = |function: &Function, deref| {
        let place = layout.place(function, &shader.variables, deref).filter(|place| place.indirect.is_none())?;
        Some((tables.get(&place.variable)?, place.start))
    };
    !tables.is_empty()
        && replace_insts(
            &mut shader.functions[shader.entry],
            |function, inst| inst.op == Op::Load && entry(function, inst.args[0]).is_some(),
            |b, load| {
                let Some((table, start)) = entry(b.function, b.function[load].args[0]) else { return };
                let ty = b.ty(load);
                let words = (start..).step_by(component_words(ty) as usize).take(ty.components.into());
                let parts: Vec<_> =
                    words.map(|word| b.int(ty.component(), table.get(&word).map_or(0, |part| part.bits))).collect();
                let constant = b.vector(&parts);
                b.nodes.push(move_into(b.function, load, constant));
            },
        )
}
