//! Lays variables out as rows of 32-bit words, and finds where in one a deref points.
//!
//! This is the layout of private and shared memory: no padding, one word for each component and two for a 64-bit one.

use cranelift_entity::SecondaryMap;
use cranepipe_ir::{DataType, Function, Mode, Op, Pointee, Type, TypeId, Types, Value, VariableId};
use smallvec::SmallVec;

use crate::control::registers::Variables;

/// Whether each invocation has the variable to itself. Inputs and outputs are copied at the start and at the end.
pub fn is_local(mode: Mode) -> bool {
    matches!(mode, Mode::Function | Mode::Private | Mode::Input | Mode::Output)
}

pub fn component_words(ty: Type) -> u32 {
    if ty.bits == 64 { 2 } else { 1 }
}

pub struct Layout<'a> {
    pub types: &'a Types,
    /// Saturates. A descriptor takes one word, and an array without a length none.
    words: SecondaryMap<TypeId, u32>,
    member_starts: SecondaryMap<TypeId, Vec<u32>>,
}

/// One link of a deref chain.
#[derive(Clone, Copy)]
pub struct Step {
    pub deref: Value,
    /// The struct, array or vector that it looks into.
    pub parent: TypeId,
    pub kind: StepKind,
}

#[derive(Clone, Copy)]
pub enum StepKind {
    Member { index: u32, start: u32 },
    Element { index: Value, length: Option<u32>, words: u32 },
}

pub struct Path {
    pub variable: VariableId,
    pub steps: SmallVec<[Step; 4]>,
    pub pointee: Pointee,
}

/// The words of a variable that an access may touch.
#[derive(Clone, Copy)]
pub struct Place {
    pub variable: VariableId,
    pub start: u32,
    /// With an index that is not constant, the place is that whole array, of this many words.
    pub indirect: Option<u32>,
}

impl<'a> Layout<'a> {
    pub fn of(types: &'a Types) -> Layout<'a> {
        let mut layout = Layout { types, words: SecondaryMap::new(), member_starts: SecondaryMap::new() };
        for (id, ty) in types.iter() {
            layout.words[id] = match ty {
                DataType::Numeric { ty, .. } => component_words(*ty) * u32::from(ty.components),
                DataType::Array { element, length, .. } => layout.words[*element].saturating_mul(length.unwrap_or(0)),
                DataType::Struct { members } => members.iter().fold(0, |start: u32, member| {
                    layout.member_starts[id].push(start);
                    start.saturating_add(layout.words[member.ty])
                }),
                _ => 1,
            };
        }
        layout
    }

    pub fn words(&self, ty: TypeId) -> u32 {
        self.words[ty]
    }

    pub fn path(&self, function: &Function, variables: &Variables, deref: Value) -> Option<Path> {
        let inst = &function[deref];
        if let Op::Variable(variable) = inst.op {
            return Some(Path { variable, steps: SmallVec::new(), pointee: Pointee::Data(variables[variable].ty) });
        }
        let mut path = self.path(function, variables, *inst.args.first()?)?;
        if inst.op == Op::Move {
            return Some(path);
        }
        let Pointee::Data(parent) = path.pointee else { return None };
        let kind = match (&self.types[parent], inst.op) {
            (_, Op::Member(index)) => {
                StepKind::Member { index, start: *self.member_starts[parent].get(index as usize)? }
            }
            (&DataType::Array { element, length, .. }, _) => {
                StepKind::Element { index: inst.args[1], length, words: self.words[element] }
            }
            (&DataType::Numeric { ty, .. }, _) => StepKind::Element {
                index: inst.args[1],
                length: Some(ty.components.into()),
                words: component_words(ty),
            },
            _ => return None,
        };
        path.pointee = self.types.part(path.pointee, &inst.op)?;
        path.steps.push(Step { deref, parent, kind });
        Some(path)
    }

    pub fn place(&self, function: &Function, variables: &Variables, deref: Value) -> Option<Place> {
        self.path(function, variables, deref).map(|path| path.place(function))
    }
}

impl Path {
    /// Constant indices are clamped, as those at run time are.
    pub fn place(&self, function: &Function) -> Place {
        let mut place = Place { variable: self.variable, start: 0, indirect: None };
        for step in &self.steps {
            let offset = match step.kind {
                StepKind::Member { start, .. } => start,
                StepKind::Element { index, length, words } => match function.as_constant(index) {
                    Some(index) => (index as u32).min(last_index(length)).saturating_mul(words),
                    None => return Place { indirect: Some(words.saturating_mul(length.unwrap_or(0))), ..place },
                },
            };
            place.start = place.start.saturating_add(offset);
        }
        place
    }

    /// The elements whose index is not constant: the deref, its index and the array's length.
    pub fn indirects<'a>(&'a self, function: &'a Function) -> impl Iterator<Item = (Value, Value, Option<u32>)> + 'a {
        self.steps.iter().filter_map(|step| match step.kind {
            StepKind::Element { index, length, .. } if function.as_constant(index).is_none() => {
                Some((step.deref, index, length))
            }
            _ => None,
        })
    }
}

pub fn last_index(length: Option<u32>) -> u32 {
    length.unwrap_or(1).saturating_sub(1)
}
