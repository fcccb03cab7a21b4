//! Gives each variable that is still accessed a place in private, shared or constant memory, and turns its derefs into
//! byte offsets with every index clamped. Tables of constants exist once, not once for each invocation.

use cranepipe_ir::{Memory, Mode, Op, Shader, VariableId};
use rustc_hash::FxHashMap;

use super::buffers::{self, Address, is_access};
use crate::Context;
use crate::analysis::layout::{Layout, StepKind, last_index};
use crate::emit::{alu, rewrite_where};
use crate::optimize::constant_tables;

pub fn run(shader: &mut Shader, context: &mut Context) -> bool {
    if !shader.main().any_op(is_access) {
        return false;
    }
    let layout = Layout::of(&shader.types);
    let tables = constant_tables::find(shader, &layout);
    let mut bases = FxHashMap::<VariableId, (Memory, u32)>::default();
    let mut known_data = FxHashMap::<Vec<u8>, u32>::default();
    rewrite_where(&mut shader.functions[shader.entry], is_access, |e, value| {
        let path = layout.path(e.function, &shader.variables, e.function[value].args[0]);
        let Some(path) = path else { return Some(e.function.undef(e.ty(value))) };
        if let Some(address) = buffers::address(e, &layout, &shader.variables, context.target, &path) {
            return Some(address.access(e, value));
        }
        let variable = &shader.variables[path.variable];
        let bytes = layout.words(variable.ty).saturating_mul(4);
        let allocate = |used: &mut u32| std::mem::replace(used, used.saturating_add(bytes.next_multiple_of(8)));
        let (memory, base) = *bases.entry(path.variable).or_insert_with(|| match tables.get(&path.variable) {
            Some(table) => {
                let mut data = vec![0; bytes as usize];
                for (&word, part) in table {
                    let source = &part.bits.to_le_bytes()[..usize::from(part.size.max(32) / 8)];
                    data.iter_mut().skip(word as usize * 4).zip(source).for_each(|(byte, source)| *byte = *source);
                }
                let base = known_data.entry(data).or_insert_with_key(|data| {
                    shader.constant_data.extend(data);
                    (shader.constant_data.len() - data.len()) as u32
                });
                (Memory::Constant, *base)
            }
            None if variable.mode == Mode::Shared => (Memory::Shared, allocate(&mut shader.shared_bytes)),
            None => (Memory::Private, allocate(&mut shader.private_bytes)),
        });
        // The back end keeps shared accesses within the workgroup's memory, and a clamp would hide their pattern.
        let clamps = memory != Memory::Shared;
        let offset = path.steps.iter().fold(alu!(e, base), |offset, step| match step.kind {
            StepKind::Member { start, .. } => alu!(e, IAdd(offset, { start.wrapping_mul(4) })),
            StepKind::Element { index, length, words } => {
                let index = if clamps { alu!(e, UMin(index, { last_index(length) })) } else { index };
                alu!(e, IAdd(offset, IMul(index, { words.wrapping_mul(4) })))
            }
        });
        let accessed = if e.function[value].op == Op::Store { e.function[value].args[1] } else { value };
        let stride = u32::from(e.ty(accessed).bits.max(32) / 8);
        Some(Address { memory, offset, stride, padded: true, descriptor: None }.access(e, value))
    })
}
