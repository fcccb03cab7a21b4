//! Makes inputs and outputs ordinary local variables: inputs are filled from their ports at the start, and outputs sent
//! to theirs at the end. Outputs that the next stage does not read are left out.
//!
//! Built-in arrays such as the clip distances are compact: an element takes a component, not a location.

use cranelift_entity::EntitySet;
use cranepipe_ir::{
    AluOp, Builder, Builtin, DataType, Interface, Interpolation, Mode, Number, Op, Port, Sampling, Shader, Stage, Type,
    TypeId, Types, Value, Values, Variable, VariableId,
};

use super::interpolation::{View, lower_reads};
use super::parts::{element, member};
use crate::Context;
use crate::analysis::layout::component_words;

pub fn run(shader: &mut Shader, context: &mut Context) -> bool {
    let Shader { types, variables, functions, entry, stage, modes, .. } = shader;
    let function = &mut functions[*entry];
    let (mut used, mut names_point_size) = (EntitySet::new(), false);
    function.body.for_each_inst(&mut |value| match function[value].op {
        Op::Variable(id) if matches!(variables[id].mode, Mode::Input | Mode::Output) => {
            used.insert(id);
            names_point_size |= is_point_size(variables[id].interface);
        }
        Op::Member(index) => {
            if let Op::Variable(id) = function[function[value].args[0]].op
                && let DataType::Struct { members } = &types[variables[id].ty]
            {
                names_point_size |= is_point_size(members.get(index as usize).and_then(|member| member.interface));
            }
        }
        _ => {}
    });
    let copies =
        if *stage == Stage::Fragment { lower_reads(function, types, variables, context.target) } else { Vec::new() };

    let (mut start, mut end) = (Vec::new(), Vec::new());
    let ports = Ports { types, stage: *stage, workgroup_size: modes.workgroup_size };
    let mut written = rustc_hash::FxHashSet::default();
    for (id, view, holder) in used.iter().map(|id| (id, View::Declared, id)).chain(copies) {
        let variable = &variables[id];
        if variable.mode == Mode::Output && names_point_size {
            ports.preset(&mut Builder::new(function, &mut start), id, variable);
        }
        let b = &mut Builder::new(function, if variable.mode == Mode::Input { &mut start } else { &mut end });
        let deref = b.inst(Op::Variable(holder), Type::DEREF, &[]);
        ports.walk(b, deref, variable.ty, &mut variable.interface.clone(), &mut |b, leaf| {
            if variable.mode == Mode::Input {
                return ports.fill(b, leaf, view);
            }
            let live = context.target.live_outputs.as_ref();
            let value = b.inst(Op::Load, leaf.ty, &[leaf.deref]);
            let wanted = |port| live.is_none_or(|live| live.contains(&port)) && written.insert(port);
            leaf.send(b, value, wanted, |b, port, word| b.inst(Op::Output(port), Type::VOID, &[word]));
        });
    }
    let changed = !start.is_empty() || !end.is_empty();
    function.body.nodes.splice(0..0, start);
    function.body.nodes.extend(end);
    changed
}

fn is_point_size(interface: Option<Interface>) -> bool {
    interface.is_some_and(|interface| interface.port == Port::Builtin(Builtin::PointSize, 0))
}

pub fn builtin(b: &mut Builder, builtin: Builtin, component: u8) -> Value {
    b.inst(input_op(builtin, component), Type::B32, &[])
}

pub fn input_op(builtin: Builtin, component: u8) -> Op {
    Op::Input(Port::Builtin(builtin, component), Interpolation::default(), Sampling::default())
}

/// A scalar or vector in an input or output.
#[derive(Clone, Copy)]
pub struct Leaf {
    pub deref: Value,
    pub number: Number,
    pub ty: Type,
    pub interface: Interface,
}

pub struct Ports<'a> {
    pub types: &'a Types,
    pub stage: Stage,
    pub workgroup_size: [u32; 3],
}

impl Ports<'_> {
    /// `next` is where the next leaf lies.
    pub fn walk(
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
                interface.port = interface.port.after(words);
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

    /// Gives an output the size of a point for which the shader writes none.
    pub fn preset(&self, b: &mut Builder, id: VariableId, variable: &Variable) {
        let deref = b.inst(Op::Variable(id), Type::DEREF, &[]);
        self.walk(b, deref, variable.ty, &mut variable.interface.clone(), &mut |b, leaf| {
            if is_point_size(Some(leaf.interface)) && leaf.ty == Type::B32 {
                let one = b.f32(1.0);
                b.inst(Op::Store, Type::VOID, &[leaf.deref, one]);
            }
        });
    }

    fn fill(&self, b: &mut Builder, leaf: Leaf, view: View) {
        let value = leaf.receive(b, |b, port| self.word(b, Interface { port, ..leaf.interface }, view));
        b.inst(Op::Store, Type::VOID, &[leaf.deref, value]);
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
            (Port::Builtin(Builtin::InvocationId, _), _) if self.stage == Stage::TessControl => {
                builtin(b, Builtin::SubgroupId, 0)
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

impl Leaf {
    /// Puts the value together from the words of its ports.
    pub fn receive(self, b: &mut Builder, mut read: impl FnMut(&mut Builder, Port) -> Value) -> Value {
        let component = |component: u32| {
            let port = self.interface.port.advanced(component * component_words(self.ty));
            let word = read(b, port);
            match (self.ty.bits, self.number) {
                (32, _) => word,
                (1, _) => {
                    let zero = b.u32(0);
                    b.alu(AluOp::INe, &[word, zero])
                }
                (64, _) if !matches!(port, Port::Builtin(..)) => {
                    let high = read(b, port.advanced(1));
                    let (low, high, shift) =
                        (b.convert(AluOp::UToU, 64, word), b.convert(AluOp::UToU, 64, high), b.u32(32));
                    let high = b.alu(AluOp::Shl, &[high, shift]);
                    b.alu(AluOp::Or, &[low, high])
                }
                (bits, number) => b.convert(resize(number), bits, word),
            }
        };
        let components: Values = (0..u32::from(self.ty.components)).map(component).collect();
        b.vector(&components)
    }

    /// Takes the value apart. `write` returns the instruction that sends a word to its port.
    pub fn send(
        self,
        b: &mut Builder,
        value: Value,
        mut wanted: impl FnMut(Port) -> bool,
        mut write: impl FnMut(&mut Builder, Port, Value) -> Value,
    ) {
        let words = component_words(self.ty);
        for index in 0..words * u32::from(self.ty.components) {
            let port = self.interface.port.advanced(index);
            if !wanted(port) {
                continue;
            }
            let part = b.extract(value, (index / words) as u8);
            let word = match self.ty.bits {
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
                _ => b.convert(resize(self.number), 32, part),
            };
            let output = write(b, port, word);
            b.function[output].exact = self.interface.invariant;
        }
    }
}
