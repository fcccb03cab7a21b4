//! What derefs point to.

use crate::{DataType, Function, Op, Type, TypeId, Types, Value, VariableId};

/// The type behind a deref.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pointee {
    Data(TypeId),
    /// One component of a vector, which has no [`TypeId`] of its own.
    Component(Type),
}

impl Types {
    /// What an [`Op::Member`] or [`Op::Element`] of `parent` points to, if there is such a part.
    pub fn part(&self, parent: Pointee, step: &Op) -> Option<Pointee> {
        let Pointee::Data(parent) = parent else { return None };
        match (&self[parent], step) {
            (DataType::Struct { members }, &Op::Member(index)) => Some(Pointee::Data(members.get(index as usize)?.ty)),
            (DataType::Array { element, .. }, Op::Element) => Some(Pointee::Data(*element)),
            (DataType::Numeric { ty, .. }, Op::Element) => Some(Pointee::Component(ty.component())),
            _ => None,
        }
    }

    /// The type that a load gives, if it is a scalar or a vector.
    pub fn loaded(&self, pointee: Pointee) -> Option<Type> {
        match pointee {
            Pointee::Component(ty) => Some(ty),
            Pointee::Data(id) => match self[id] {
                DataType::Numeric { ty, .. } => Some(ty),
                _ => None,
            },
        }
    }

    /// Whether the two differ at most in their layout, their lengths and what their numbers mean.
    pub fn same_shape(&self, a: TypeId, b: TypeId) -> bool {
        use DataType::*;
        a == b
            || match (&self[a], &self[b]) {
                (Numeric { ty: a, .. }, Numeric { ty: b, .. }) => a == b,
                (Array { element: a, .. }, Array { element: b, .. }) => self.same_shape(*a, *b),
                (Struct { members: a }, Struct { members: b }) => {
                    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| self.same_shape(a.ty, b.ty))
                }
                _ => false,
            }
    }

    /// The end of the last byte, by its offsets and strides.
    pub fn extent(&self, ty: TypeId) -> u32 {
        let last =
            |count: u32, stride: u32, size: u32| count.saturating_sub(1).saturating_mul(stride).saturating_add(size);
        match &self[ty] {
            DataType::Numeric { ty, stride, .. } => last(ty.components.into(), *stride, u32::from(ty.bits).div_ceil(8)),
            DataType::Array { element, length, stride } => last(length.unwrap_or(0), *stride, self.extent(*element)),
            DataType::Struct { members } => {
                let member = members.iter().max_by_key(|member| member.offset);
                member.map_or(0, |member| member.offset.saturating_add(self.extent(member.ty)))
            }
            _ => 0,
        }
    }

    /// The type inside all arrays at the top of `ty`.
    pub fn innermost_element(&self, mut ty: TypeId) -> TypeId {
        while let DataType::Array { element, .. } = self[ty] {
            ty = element;
        }
        ty
    }
}

impl Function {
    /// The variable that a deref starts from, unless it starts from a parameter.
    pub fn root(&self, mut deref: Value) -> Option<VariableId> {
        loop {
            match self[deref].op {
                Op::Variable(variable) => return Some(variable),
                Op::Member(_) | Op::Element | Op::Move => deref = self[deref].args[0],
                _ => return None,
            }
        }
    }
}
