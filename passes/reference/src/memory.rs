//! Where derefs and offsets lead. Every variable is a row of bytes.

use cranepipe_ir::{Binding, DataType, Initializer, Memory, Mode, Op, Pointee, Shader, TypeId, Types, VariableId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Buffer(Binding, u32),
    Variable(VariableId),
    Other(Memory),
}

#[derive(Clone, Copy, Debug)]
pub struct Pointer {
    pub variable: VariableId,
    pub pointee: Pointee,
    /// The flattened index among the descriptors of the binding.
    pub descriptor: u32,
    pub offset: u32,
    in_block: bool,
}

/// Where no layout is declared, each component takes this many bytes.
const CELL: u32 = 8;

pub fn size(types: &Types, ty: TypeId) -> u32 {
    match &types[ty] {
        DataType::Numeric { ty, .. } => CELL * u32::from(ty.components),
        DataType::Array { element, length, .. } => size(types, *element) * length.unwrap_or(0),
        DataType::Struct { members } => members.iter().map(|member| size(types, member.ty)).sum(),
        _ => 0,
    }
}

impl Pointer {
    pub fn to(shader: &Shader, variable: VariableId) -> Pointer {
        Pointer {
            variable,
            pointee: Pointee::Data(shader.variables[variable].ty),
            descriptor: 0,
            offset: 0,
            in_block: false,
        }
    }

    fn has_layout(&self, shader: &Shader) -> bool {
        matches!(shader.variables[self.variable].mode, Mode::Uniform | Mode::Storage | Mode::PushConstant)
    }

    pub fn space(&self, shader: &Shader) -> Space {
        match &shader.variables[self.variable] {
            variable if variable.mode == Mode::PushConstant => Space::Other(Memory::PushConstant),
            variable => {
                variable.binding.map_or(Space::Variable(self.variable), |at| Space::Buffer(at, self.descriptor))
            }
        }
    }

    /// The member or element with this index. Indices are clamped, except inside a buffer.
    pub fn part(mut self, shader: &Shader, index: u32) -> Pointer {
        let (types, has_layout) = (&shader.types, self.has_layout(shader));
        let Pointee::Data(ty) = self.pointee else { panic!("a component has no parts") };
        let clamped = |length: Option<u32>| length.map_or(index, |length| index.min(length - 1));
        let (step, distance) = match types[ty] {
            DataType::Struct { ref members } => {
                self.in_block = true;
                let before = members[..index as usize].iter().map(|member| size(types, member.ty));
                (Op::Member(index), if has_layout { members[index as usize].offset } else { before.sum() })
            }
            DataType::Array { length, .. } if !self.in_block && shader.variables[self.variable].binding.is_some() => {
                self.descriptor = self.descriptor * length.unwrap_or(1) + clamped(length);
                (Op::Element, 0)
            }
            DataType::Array { stride, .. } | DataType::Numeric { stride, .. } if has_layout => {
                (Op::Element, index.wrapping_mul(stride))
            }
            DataType::Array { element, length, .. } => (Op::Element, clamped(length) * size(types, element)),
            DataType::Numeric { ty, .. } => (Op::Element, clamped(Some(ty.components.into())) * CELL),
            _ => panic!("a descriptor has no parts"),
        };
        Pointer {
            pointee: types.part(self.pointee, &step).expect("it verifies"),
            offset: self.offset.wrapping_add(distance),
            ..self
        }
    }

    pub fn parts(self, shader: &Shader) -> Vec<Pointer> {
        let count = match self.pointee {
            Pointee::Component(_) => 0,
            Pointee::Data(ty) => match &shader.types[ty] {
                DataType::Numeric { ty, .. } => ty.components.into(),
                DataType::Array { length, .. } => length.unwrap_or(0),
                DataType::Struct { members } => members.len() as u32,
                _ => 0,
            },
        };
        (0..count).map(|index| self.part(shader, index)).collect()
    }

    /// Each scalar in it, with the bits that `initializer` gives it.
    pub fn components(self, shader: &Shader, initializer: &Initializer) -> Vec<(Pointer, u64)> {
        if let Pointee::Component(_) = self.pointee {
            return vec![(self, if let &Initializer::Scalar(bits) = initializer { bits } else { 0 })];
        }
        let parts = self.parts(shader).into_iter().enumerate();
        let of_part = |index| if let Initializer::Composite(parts) = initializer { &parts[index] } else { initializer };
        parts.flat_map(|(index, part)| part.components(shader, of_part(index))).collect()
    }
}
