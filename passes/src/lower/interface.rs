//! Makes inputs and outputs ordinary local variables: inputs are filled from their ports at the start, and outputs sent
//! to theirs at the end. Outputs that the next stage does not read are left out.
//!
//! Built-in arrays such as the clip distances are compact: an element takes a component, not a location.

use cranelift_entity::EntitySet;
use cranepipe_ir::{
    AluOp, Builder, Builtin, DataType, Interface, Interpolation, Mode, Number, Op, Port, Sampling, Shader, Stage, Type,
    TypeId, Types, Value, Values,
};

use super::interpolation::{View, lower_reads};
use super::parts::{element, member};
use crate::Context;
use crate::analysis::layout::component_words;

pub fn run(shader: &mut Shader, context: &mut Context) -> bool {
    let Shader { types, variables, functions, entry, stage, modes, .. } = shader;
    let function = &mut functions[*entry];
    let mut used = EntitySet::new();
    function.body.for_each_inst(&mut |value| {
        if let Op::Variable(id) = function[value].op
            && matches!(variables[id].mode, Mode::Input | Mode::Output)
        {
            used.insert(id);
        }
    });
    let copies =
        if *stage == Stage::Fragment { lower_reads(function, types, variables, context.target) } else { Vec::new() };

    let (mut start, mut end) = (Vec::new(), Vec::new());
    let ports = Ports { types, stage: *stage, workgroup_size: modes.workgroup_size };
    let mut written = rustc_hash::FxHashSet::default();
    for (id, view, holder) in used.iter().map(|id| (id, View::Declared, id)).chain(copies) {
        let variable = &variables[id];
        let b = &mut Builder::new(function, if variable.mode == Mode::Input { &mut start } else { &mut end });
        let deref = b.inst(Op::Variable(holder), Type::DEREF, &[]);
        ports.walk(b, deref, variable.ty, &mut variable.interface.clone(), &mut |b, leaf| {
            if variable.mode == Mode::Input {
                return ports.fill(b, leaf, view);
            }
            let live = context.target.live_outputs.as_ref();
            send(b, leaf, |port| live.is_none_or(|live| live.contains(&port)) && written.insert(port));
        });
    }
    let changed = !start.is_empty() || !end.is_empty();
    function.body.nodes.splice(0..0, start);
    function.body.nodes.extend(end);
    changed
}

pub fn builtin(b: &mut Builder, builtin: Builtin, component: u8) -> Value {
    b.inst(input_op(builtin, component), Type::B32, &[])
}

pub fn input_op(builtin: Builtin, component: u8) -> Op {
    Op::Input(Port::Builtin(builtin, component), Interpolation::default(), Sampling::default())
}

/// A scalar or vector in an input or output.
#[derive(Clone, Copy)]
struct Leaf {
    deref: Value,
    number: Number,
    ty: Type,
    interface: Interface,
}

/// The port so many components further on.
fn advance(port: Port, by: u32) -> Port {
    let by = by as u8;
    match port {
        Port::Location { location, component } => {
            let component = component.saturating_add(by);
            Port::Location { location: location.saturating_add(component / 4), component: component % 4 }
        }
        Port::SecondColor { component } => Port::SecondColor { component: component.saturating_add(by) },
        Port::Builtin(builtin, component) => Port::Builtin(builtin, component.saturating_add(by)),
    }
}

struct Ports<'a> {
    types: &'a Types,
    stage: Stage,
    workgroup_size: [u32; 3],
}

impl Ports<'_> {
    /// `next` is where the next leaf lies.
    fn walk(
        &self,
        b: &mut Builder,
        deref: Value,
        ty: TypeId,
        next: &mut Option<Interface>,
        visit: &mut dyn FnMut(&mut Builder, Leaf),
    ) {
        match self.types[ty] {
            DataType::Numeric { number, ty, .. } => {
                let Some(interface) = next else { return };
                visit(b, Leaf { deref, number, ty, interface: *interface });
                let words = component_words(ty) * u32::from(ty.components);
                let compact = matches!(interface.port, Port::Builtin(..));
                interface.port = advance(interface.port, if compact { words } else { words.next_multiple_of(4) });
            }
            DataType::Array { element: ty, length, .. } => {
                for index in 0..length.unwrap_or(0) {
                    let deref = element(b, deref, index);
                    self.walk(b, deref, ty, next, visit);
                }
            }
            DataType::Struct { ref members } => {
                for (index, part) in members.iter().enumerate() {
                    *next = match (part.interface, *next) {
                        // In an array of blocks, the later elements follow the first.
                        (Some(own), Some(following @ Interface { port: Port::Location { location, .. }, .. }))
                            if index == 0
                                && matches!(own.port, Port::Location { location: first, .. } if first < location) =>
                        {
                            Some(Interface { port: following.port, ..own })
                        }
                        (own, following) => own.or(following),
                    };
                    let deref = member(b, deref, index);
                    self.walk(b, deref, part.ty, next, visit);
                }
            }
            _ => {}
        }
    }

    fn fill(&self, b: &mut Builder, leaf: Leaf, view: View) {
        let components: Values =
            (0..u32::from(leaf.ty.components)).map(|component| self.component(b, leaf, component, view)).collect();
        let value = b.vector(&components);
        b.inst(Op::Store, Type::VOID, &[leaf.deref, value]);
    }

    fn component(&self, b: &mut Builder, leaf: Leaf, component: u32, view: View) -> Value {
        let port = advance(leaf.interface.port, component * component_words(leaf.ty));
        let word = self.word(b, Interface { port, ..leaf.interface }, view);
        match (leaf.ty.bits, leaf.number) {
            (32, _) => word,
            (1, _) => {
                let zero = b.u32(0);
                b.alu(AluOp::INe, &[word, zero])
            }
            (64, _) if !matches!(port, Port::Builtin(..)) => {
                let high = self.word(b, Interface { port: advance(port, 1), ..leaf.interface }, view);
                let (low, high, shift) =
                    (b.convert(AluOp::UToU, 64, word), b.convert(AluOp::UToU, 64, high), b.u32(32));
                let high = b.alu(AluOp::Shl, &[high, shift]);
                b.alu(AluOp::Or, &[low, high])
            }
            (bits, number) => b.convert(resize(number), bits, word),
        }
    }

    fn word(&self, b: &mut Builder, interface: Interface, view: View) -> Value {
        let Interface { port, interpolation, sampling, .. } = interface;
        let read = |b: &mut Builder, sampling| b.inst(Op::Input(port, interpolation, sampling), Type::B32, &[]);
        match (port, view) {
            (Port::Builtin(Builtin::GlobalInvocationId, axis), _) => {
                let (group, size) =
                    (builtin(b, Builtin::WorkgroupId, axis), b.u32(self.workgroup_size[usize::from(axis) % 3]));
                let (first, local) = (b.alu(AluOp::IMul, &[group, size]), builtin(b, Builtin::LocalInvocationId, axis));
                b.alu(AluOp::IAdd, &[first, local])
            }
            (_, View::Slope(axis)) => {
                let mut value = read(b, Sampling::Center);
                if interpolation == Interpolation::Perspective {
                    let w = builtin(b, Builtin::FragCoord, 3);
                    value = b.alu(AluOp::FMul, &[value, w]);
                }
                b.inst(Op::Derivative { axis, fine: true }, Type::B32, &[value])
            }
            (Port::Location { .. }, _) if self.stage == Stage::Fragment => match view {
                _ if interpolation == Interpolation::Flat => read(b, Sampling::default()),
                View::At(sampling) => read(b, sampling),
                _ => read(b, sampling),
            },
            _ => b.inst(Op::Input(port, Interpolation::default(), Sampling::default()), Type::B32, &[]),
        }
    }
}

/// The conversion that keeps a number's value.
fn resize(number: Number) -> AluOp {
    match number {
        Number::Float => AluOp::FToF,
        Number::Signed => AluOp::IToI,
        _ => AluOp::UToU,
    }
}

fn send(b: &mut Builder, leaf: Leaf, mut wanted: impl FnMut(Port) -> bool) {
    let (value, words) = (b.inst(Op::Load, leaf.ty, &[leaf.deref]), component_words(leaf.ty));
    for index in 0..words * u32::from(leaf.ty.components) {
        let port = advance(leaf.interface.port, index);
        if !wanted(port) {
            continue;
        }
        let part = b.extract(value, (index / words) as u8);
        let word = match leaf.ty.bits {
            32 => part,
            1 => {
                let (one, zero) = (b.u32(1), b.u32(0));
                b.alu(AluOp::Select, &[part, one, zero])
            }
            64 => {
                let shift = b.u32(32 * (index % 2));
                let half = b.alu(AluOp::UShr, &[part, shift]);
                b.convert(AluOp::UToU, 32, half)
            }
            _ => b.convert(resize(leaf.number), 32, part),
        };
        let output = b.inst(Op::Output(port), Type::VOID, &[word]);
        b.function[output].exact = leaf.interface.invariant;
    }
}
