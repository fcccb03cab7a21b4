//! Turns accesses to the variables of a whole primitive or patch into reads and writes of their ports. Unlike other
//! inputs and outputs they are not copied: there are many vertices, and control invocations see each other's outputs.
//!
//! ```text
//! %a = load corners[%i].color.y   =>   %a = read(input(location(1, 1))) %i * 4
//! ```
//!
//! The vertex may be chosen at run time. Any other index that is not constant selects among the ports that it can reach.

use cranepipe_ir::{AluOp, Builder, DataType, Interface, Memory, Mode, Op, Shader, Stage, Type, Value, VariableId};
use rustc_hash::FxHashMap;

use super::interface::{Leaf, Ports};
use crate::Context;
use crate::analysis::layout::{Layout, Step, StepKind, component_words, last_index};
use crate::control::{move_into, replace_insts};

struct Arrayed {
    per_vertex: bool,
    /// For each word of one vertex's part, its leaf, moved to the word's port.
    words: Vec<Leaf>,
}

pub fn run(shader: &mut Shader, _: &mut Context) -> bool {
    if !shader.stage.is_arrayed(Mode::Input) {
        return false;
    }
    let arrayed = survey(shader);
    let Shader { types, variables, functions, entry, .. } = shader;
    let layout = Layout::of(types);
    let changed = replace_insts(
        &mut functions[*entry],
        |function, inst| {
            matches!(inst.op, Op::Load | Op::Store)
                && function.root(inst.args[0]).is_some_and(|id| arrayed.contains_key(&id))
        },
        |b, access| {
            let inst = b.function[access].clone();
            let stored = inst.args.get(1).copied();
            let ty = stored.map_or(inst.ty, |value| b.ty(value));
            let mut loaded = b.function.undef(ty);
            if let Some(path) = layout.path(b.function, variables, inst.args[0]) {
                let (variable, is_input) = (&arrayed[&path.variable], variables[path.variable].mode == Mode::Input);
                let (vertex, steps) = match path.steps.split_first() {
                    Some((&Step { kind: StepKind::Element { index, .. }, .. }, rest)) if variable.per_vertex => {
                        (index, rest)
                    }
                    _ => (b.u32(0), &path.steps[..]),
                };
                let offset = word_offset(b, vertex);
                let memory = if is_input { Memory::Input } else { Memory::Output };
                for (number, (word, chosen)) in choices(b, steps).into_iter().enumerate() {
                    let Some(leaf) = variable.words.get(word as usize).map(|&leaf| Leaf { ty, ..leaf }) else {
                        continue;
                    };
                    let read = |b: &mut Builder| {
                        leaf.receive(b, |b, port| b.inst(Op::Read(memory(port)), Type::B32, &[offset]))
                    };
                    match stored {
                        None => {
                            let value = read(b);
                            loaded =
                                chosen.filter(|_| number > 0).map_or(value, |chosen| select(b, chosen, value, loaded));
                        }
                        Some(_) if is_input => {}
                        // The invocations of a patch take turns, so none sees another's write undone.
                        Some(new) => {
                            let value = chosen.map_or(new, |chosen| {
                                let old = read(b);
                                select(b, chosen, new, old)
                            });
                            leaf.send(
                                b,
                                value,
                                |_| true,
                                |b, port, word| b.inst(Op::Write(memory(port)), Type::VOID, &[word, offset]),
                            );
                        }
                    }
                }
            }
            if stored.is_none() {
                b.nodes.push(move_into(b.function, access, loaded));
            }
        },
    );
    arrayed.keys().for_each(|&id| variables[id].mode = Mode::Private);
    changed
}

/// The byte offset of a vertex's word.
pub fn word_offset(b: &mut Builder, vertex: Value) -> Value {
    let size = b.u32(4);
    b.alu(AluOp::IMul, &[vertex, size])
}

fn survey(shader: &mut Shader) -> FxHashMap<VariableId, Arrayed> {
    let Shader { types, variables, functions, entry, stage, modes, .. } = shader;
    let ports = Ports { types, stage: *stage, workgroup_size: modes.workgroup_size };
    let mut arrayed = FxHashMap::default();
    for (id, variable) in variables.iter().filter(|(_, variable)| stage.is_arrayed(variable.mode)) {
        let first = variable.interface.or_else(|| match &types[types.innermost_element(variable.ty)] {
            DataType::Struct { members } => members.first()?.interface,
            _ => None,
        });
        let Some(Interface { port, .. }) = first else { continue };
        let ty = match types[variable.ty] {
            DataType::Array { element, .. } if port.is_per_vertex() => element,
            _ if port.is_per_patch() && *stage != Stage::Geometry => variable.ty,
            _ => continue,
        };
        // Only the ports are wanted, so the derefs are not placed anywhere.
        let (mut words, mut unplaced) = (Vec::new(), Vec::new());
        let b = &mut Builder::new(&mut functions[*entry], &mut unplaced);
        let deref = b.inst(Op::Variable(id), Type::DEREF, &[]);
        ports.walk(b, deref, ty, &mut variable.interface.clone(), &mut |_, leaf| {
            let at = |word| Leaf {
                interface: Interface { port: leaf.interface.port.advanced(word), ..leaf.interface },
                ..leaf
            };
            words.extend((0..component_words(leaf.ty) * u32::from(leaf.ty.components)).map(at));
        });
        arrayed.insert(id, Arrayed { per_vertex: port.is_per_vertex(), words });
    }
    arrayed
}

/// Each word that the steps can lead to, and the condition under which they do.
fn choices(b: &mut Builder, steps: &[Step]) -> Vec<(u32, Option<Value>)> {
    steps.iter().fold(vec![(0, None)], |choices, step| {
        let moved = |by: u32| choices.iter().map(|&(word, chosen)| (word + by, chosen)).collect();
        let (index, length, words) = match step.kind {
            StepKind::Member { start, .. } => return moved(start),
            StepKind::Element { index, length, words } => (index, length, words),
        };
        if let Some(constant) = b.function.as_constant(index) {
            return moved((constant as u32).min(last_index(length)) * words);
        }
        let mut more = Vec::new();
        for element in 0..length.unwrap_or(0) {
            let constant = b.u32(element);
            let is_it = b.alu(AluOp::IEq, &[index, constant]);
            for &(word, chosen) in &choices {
                more.push((
                    word + element * words,
                    Some(chosen.map_or(is_it, |outer| b.alu(AluOp::And, &[outer, is_it]))),
                ));
            }
        }
        more
    })
}

fn select(b: &mut Builder, condition: Value, chosen: Value, other: Value) -> Value {
    let condition = b.splat(condition, b.ty(chosen).components);
    b.alu(AluOp::Select, &[condition, chosen, other])
}
